//! The plan: which calls go wrong, and what is odd about the device.

use ash::vk;
use inflight_vulkan::extensions::ERROR_PRESENT_TIMING_QUEUE_FULL_EXT;
use std::collections::BTreeMap;
use std::ops::RangeInclusive;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fault {
    /// The call returns this. A lost device, a lost surface and a stale swapchain stay so.
    Returns(vk::Result),
    /// Nothing that the GPU was given ever finishes.
    Hang,
    /// The call does not return until there is a new plan.
    Block,
    /// The call returns 0.3 s late.
    Stall,
    /// The present's fence never signals.
    Silent,
    /// The surface has no area.
    NoArea,
}

impl Fault {
    fn named(name: &str) -> Option<Self> {
        Some(match name {
            "memory" => Self::Returns(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY),
            "failed" => Self::Returns(vk::Result::ERROR_INITIALIZATION_FAILED),
            "device-lost" => Self::Returns(vk::Result::ERROR_DEVICE_LOST),
            "surface-lost" => Self::Returns(vk::Result::ERROR_SURFACE_LOST_KHR),
            "out-of-date" => Self::Returns(vk::Result::ERROR_OUT_OF_DATE_KHR),
            "suboptimal" => Self::Returns(vk::Result::SUBOPTIMAL_KHR),
            "timeout" => Self::Returns(vk::Result::TIMEOUT),
            "not-ready" => Self::Returns(vk::Result::NOT_READY),
            "queue-full" => Self::Returns(ERROR_PRESENT_TIMING_QUEUE_FULL_EXT),
            "hang" => Self::Hang,
            "block" => Self::Block,
            "stall" => Self::Stall,
            "silent" => Self::Silent,
            "no-area" => Self::NoArea,
            _ => return None,
        })
    }
}

/// `SITE:FAULT@FIRST[..[LAST]][/STEP]`. A site's calls count from 1, anew with each plan.
pub struct Rule {
    pub site: String,
    pub fault: Fault,
    calls: RangeInclusive<u64>,
    step: u64,
}

impl Rule {
    fn parse(word: &str) -> Option<Self> {
        let (site, rest) = word.split_once(':')?;
        let (fault, when) = rest.split_once('@')?;
        let (calls, step) = when.split_once('/').unwrap_or((when, "1"));
        let (first, last) = calls.split_once("..").unwrap_or((calls, calls));
        let last = match last {
            "" => u64::MAX,
            last => last.parse().ok()?,
        };
        Some(Self {
            site: site.into(),
            fault: Fault::named(fault)?,
            calls: first.parse().ok()?..=last,
            step: step.parse().ok()?,
        })
    }

    pub fn covers(&self, call: u64) -> bool {
        self.calls.contains(&call) && (call - self.calls.start()).is_multiple_of(self.step)
    }
}

const QUIRKS: [&str; 21] = [
    "hardware",
    "queues",
    "without",
    "hybrid",
    "display",
    "variable",
    "lead",
    "drop",
    "block",
    "modes",
    "times",
    "stages",
    "time-domain",
    "shuffle",
    "vary-images",
    "fast-timeouts",
    "stamps",
    "calibration-off",
    "calibration-drift",
    "calibration-noise",
    "calibration-delay",
];

#[derive(Default)]
pub struct Plan {
    pub text: String,
    pub rules: Vec<Rule>,
    /// `NAME` or `NAME=VALUE`.
    pub quirks: BTreeMap<String, String>,
}

impl Plan {
    /// Panics at a word that it does not know, since a test would otherwise pass with no fault.
    pub fn parse(text: &str) -> Self {
        let mut plan = Self {
            text: text.into(),
            ..Self::default()
        };
        for word in text.split_whitespace() {
            let (name, value) = word.split_once('=').unwrap_or((word, ""));
            if QUIRKS.contains(&name) {
                plan.quirks.insert(name.into(), value.into());
            } else {
                let rule = Rule::parse(word);
                plan.rules
                    .push(rule.unwrap_or_else(|| panic!("{word} is not a rule")));
            }
        }
        plan
    }
}
