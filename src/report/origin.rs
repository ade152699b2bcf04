//! Where figures come from.

use super::printable;
use crate::capture::Capture;
use crate::engine::vulkan::Adapter;
use crate::timing::figures::UNKNOWN;
use std::fmt;

const SIMULATOR: &str = "simulator";
const SOFTWARE: &str = "software";

#[derive(Clone)]
pub struct Origin {
    /// Empty if a capture does not say, as `kind` is.
    pub device: String,
    pub kind: String,
    /// `None` for the simulator.
    pub driver: Option<String>,
    pub software: bool,
}

impl Origin {
    pub fn of(adapter: &Adapter) -> Self {
        Self {
            device: adapter.name.clone(),
            kind: adapter.kind_name().into(),
            driver: Some(adapter.driver.clone()),
            software: adapter.is_software(),
        }
    }

    pub fn simulator() -> Self {
        Self {
            device: SIMULATOR.into(),
            kind: SIMULATOR.into(),
            driver: None,
            software: false,
        }
    }

    /// By our own facts, or those of CapFrameX or MangoHud.
    pub fn of_capture(capture: &Capture) -> Self {
        let kind = capture.fact(&["device_type"]).unwrap_or_default();
        Self {
            device: capture.fact(&["device", "GPU"]).unwrap_or_default().into(),
            kind: kind.into(),
            driver: (capture.fact(&["driver", "Base Driver Version"])).map(Into::into),
            software: kind.eq_ignore_ascii_case(SOFTWARE),
        }
    }

    pub fn is_simulator(&self) -> bool {
        self.kind.eq_ignore_ascii_case(SIMULATOR)
    }

    /// What stands above a capture's header.
    pub fn facts(&self) -> [(String, String); 4] {
        [
            ("program", concat!("inflight ", env!("CARGO_PKG_VERSION"))),
            ("device", &self.device),
            ("device_type", &self.kind),
            ("driver", self.driver.as_deref().unwrap_or_default()),
        ]
        .map(|(key, value)| (key.into(), value.into()))
    }

    /// The fact that names the load file of this number.
    pub fn load_file_key(number: u32) -> String {
        format!("load_file_{number}")
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_simulator() {
            return f.write_str(
                "simulator (a model of one CPU thread and one queue, with no overheads)",
            );
        }
        let mut text = match &self.device[..] {
            "" => format!("device {UNKNOWN}"),
            device => device.into(),
        };
        text.extend(self.driver.iter().map(|driver| format!(", {driver}")));
        if self.software {
            text += " (software device: its GPU is CPU threads)";
        } else if !self.kind.is_empty() {
            text += &format!(" ({})", self.kind);
        }
        f.write_str(&printable(&text))
    }
}
