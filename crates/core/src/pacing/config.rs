//! What the pacer is asked to do.

use std::fmt;
use std::ops::RangeInclusive;

/// Whose rule decides when a paced frame starts. All but the first are re-implementations of
/// published rules, simplified to one thread and one queue.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum PacerKind {
    /// Ours.
    #[default]
    Inflight,
    /// DXVK's latency sleep.
    Dxvk,
    /// The low-latency fork of DXVK.
    DxvkLowLatency,
    /// LatencyFleX 2.
    LatencyFlex2,
    /// Mesa's anti-lag layer.
    MesaAntiLag,
}

impl PacerKind {
    /// Every pacer.
    pub const ALL: [Self; 5] = [
        Self::Inflight,
        Self::Dxvk,
        Self::DxvkLowLatency,
        Self::LatencyFlex2,
        Self::MesaAntiLag,
    ];

    /// The name on the command line and in captures.
    pub fn name(self) -> &'static str {
        match self {
            Self::Inflight => "inflight",
            Self::Dxvk => "dxvk",
            Self::DxvkLowLatency => "dxvk-low-latency",
            Self::LatencyFlex2 => "latencyflex2",
            Self::MesaAntiLag => "mesa-anti-lag",
        }
    }

    /// What has to be said wherever the name is shown.
    pub fn caveat(self) -> Option<&'static str> {
        (self != Self::Inflight).then_some("a re-implementation of a published rule")
    }
}

/// What the pacer is asked to do. The default paces with our rule, at a budget of 1%.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PacerConfig {
    /// The rule that decides when frames start. With `None` they are only measured and capped.
    pub rule: Option<PacerKind>,
    /// The share of the frame rate that our rule may give up for lower latency.
    pub budget_percent: f64,
    /// Whether a recorded frame is held again, so that input can be read just before its submit.
    pub late_latch: bool,
    /// The most frames a second.
    pub fps_cap: Option<f64>,
    /// The display's refresh rate, for where it cannot be found. It takes the place of what is
    /// measured, and counts only while presents wait for the refresh.
    pub refresh_hz: Option<f64>,
}

impl Default for PacerConfig {
    fn default() -> Self {
        Self {
            rule: Some(PacerKind::Inflight),
            ..Self::UNPACED
        }
    }
}

impl PacerConfig {
    /// Frames are measured, and never held back.
    pub const UNPACED: Self = Self {
        rule: None,
        budget_percent: 1.0,
        late_latch: false,
        fps_cap: None,
        refresh_hz: None,
    };
    /// The valid values of `budget_percent`.
    pub const BUDGET_PERCENT: RangeInclusive<f64> = 0.0..=50.0;
    /// The valid values of `fps_cap`.
    pub const FPS_CAP: RangeInclusive<f64> = 0.1..=1e6;
    /// The valid values of `refresh_hz`.
    pub const REFRESH_HZ: RangeInclusive<f64> = 1.0..=10_000.0;

    /// Names the first value that is out of its range.
    pub fn validate(&self) -> Result<(), ConfigError> {
        let budget = Some(self.budget_percent);
        ConfigError::check("budget_percent", budget, Self::BUDGET_PERCENT)?;
        ConfigError::check("fps_cap", self.fps_cap, Self::FPS_CAP)?;
        ConfigError::check("refresh_hz", self.refresh_hz, Self::REFRESH_HZ)
    }
}

/// A value of a configuration that is out of its range.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ConfigError {
    /// The field's name.
    pub field: &'static str,
    /// What it was.
    pub value: f64,
    /// What it may be.
    pub valid: RangeInclusive<f64>,
}

impl ConfigError {
    pub(crate) fn check(
        field: &'static str,
        value: Option<f64>,
        valid: RangeInclusive<f64>,
    ) -> Result<(), Self> {
        match value {
            Some(value) if !valid.contains(&value) => Err(Self {
                field,
                value,
                valid,
            }),
            _ => Ok(()),
        }
    }
}

impl fmt::Display for ConfigError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            field,
            value,
            valid,
        } = self;
        let (least, most) = (valid.start(), valid.end());
        write!(
            f,
            "{field} is {value}, which is not in the range {least} to {most}"
        )
    }
}

impl std::error::Error for ConfigError {}
