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
}

/// A load file, as a capture's `#` lines have it.
pub struct LoadFile {
    pub name: String,
    /// What was assumed to replay it.
    pub notes: Vec<String>,
}

impl LoadFile {
    /// The notes share a line, since only so many may stand above a header.
    const BETWEEN_NOTES: &str = " | ";

    pub fn of_capture(capture: &Capture, number: u32) -> Option<Self> {
        let [name, notes] = Self::keys(number).map(|key| capture.fact(&[&key]));
        let notes = notes
            .iter()
            .flat_map(|notes| notes.split(Self::BETWEEN_NOTES));
        Some(Self {
            name: name?.into(),
            notes: notes.map(Into::into).collect(),
        })
    }

    pub fn facts(self, number: u32) -> impl Iterator<Item = (String, String)> {
        let values = [self.name, self.notes.join(Self::BETWEEN_NOTES)];
        (Self::keys(number).into_iter().zip(values)).filter(|(_, value)| !value.is_empty())
    }

    fn keys(number: u32) -> [String; 2] {
        ["", "_notes"].map(|suffix| format!("load_file_{number}{suffix}"))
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
