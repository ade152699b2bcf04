//! What is known of a display, and where that knowledge comes from.

/// A display's refresh.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Refresh {
    /// The rate. If it is variable, this is the top rate.
    pub hz: f64,
    /// Where the rate comes from.
    pub source: RefreshSource,
    /// Whether display times follow the frames instead of a grid.
    pub variable: Option<bool>,
}

impl Refresh {
    /// The time from one refresh to the next.
    pub fn period_ms(&self) -> f64 {
        1e3 / self.hz
    }
}

/// Such as "59.95 Hz (measured)" or "up to 144 Hz".
impl std::fmt::Display for Refresh {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let variable = if self.variable == Some(true) {
            "up to "
        } else {
            ""
        };
        match self.source {
            RefreshSource::Measured => write!(f, "{variable}{:.2} Hz (measured)", self.hz),
            RefreshSource::Monitor => write!(f, "{variable}{:.2} Hz (nominal)", self.hz),
            RefreshSource::Given | RefreshSource::Virtual => write!(f, "{variable}{} Hz", self.hz),
        }
    }
}

/// Where a refresh rate comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RefreshSource {
    /// From display times, or else from the rhythm of presents that block.
    Measured,
    /// What the monitor or the driver says. It is a first guess.
    Monitor,
    /// The user's word.
    Given,
    /// A virtual display's own rate.
    Virtual,
}

impl RefreshSource {
    /// Every source.
    pub const ALL: [Self; 4] = [Self::Measured, Self::Monitor, Self::Given, Self::Virtual];

    /// The name in JSON and in captures.
    pub fn name(self) -> &'static str {
        match self {
            Self::Measured => "measured",
            Self::Monitor => "monitor",
            Self::Given => "given",
            Self::Virtual => "virtual",
        }
    }
}

/// What says when frames reach the display.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DisplayTimeSource {
    /// `VK_EXT_present_timing`.
    PresentTiming,
    /// A Wayland compositor's `wp_presentation`.
    WpPresentation,
    /// `VK_GOOGLE_display_timing`.
    GoogleDisplayTiming,
    /// A thread that waits in `VK_KHR_present_wait2`.
    PresentWait2,
    /// A thread that waits in `VK_KHR_present_wait`.
    PresentWait,
    /// A virtual display.
    Virtual,
}

impl DisplayTimeSource {
    /// Every source. Those of a real display are in order of preference.
    pub const ALL: [Self; 6] = [
        Self::PresentTiming,
        Self::WpPresentation,
        Self::GoogleDisplayTiming,
        Self::PresentWait2,
        Self::PresentWait,
        Self::Virtual,
    ];

    /// The name on screen, in JSON and in captures.
    pub fn name(self) -> &'static str {
        match self {
            Self::PresentTiming => "VK_EXT_present_timing",
            Self::WpPresentation => "wp_presentation",
            Self::GoogleDisplayTiming => "VK_GOOGLE_display_timing",
            Self::PresentWait2 => "VK_KHR_present_wait2",
            Self::PresentWait => "VK_KHR_present_wait",
            Self::Virtual => "virtual",
        }
    }
}
