//! Where figures come from.

use crate::engine::vulkan::Adapter;
use std::fmt;

#[derive(Clone)]
pub struct Origin {
    pub device: String,
    pub kind: &'static str,
    /// `None` for the simulator.
    pub driver: Option<String>,
    pub software: bool,
}

impl Origin {
    pub fn of(adapter: &Adapter) -> Self {
        Self {
            device: adapter.name.clone(),
            kind: adapter.kind_name(),
            driver: Some(adapter.driver.clone()),
            software: adapter.is_software(),
        }
    }

    pub fn simulator() -> Self {
        Self {
            device: "simulator".into(),
            kind: "simulator",
            driver: None,
            software: false,
        }
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.driver {
            None => f.write_str(
                "simulator (a model of one CPU thread and one queue, with no overheads)",
            ),
            Some(driver) if self.software => write!(
                f,
                "{}, {driver} (software device: its GPU is CPU threads)",
                self.device
            ),
            Some(driver) => write!(f, "{}, {driver} ({})", self.device, self.kind),
        }
    }
}
