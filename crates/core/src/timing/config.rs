//! How a frame loop is set up, as far as that decides what its times mean.

use super::{Refresh, RefreshSource};
use crate::pacing::PacerConfig;

/// The most frames that may be in flight, unless the swapchain's image count sets the depth.
pub const MAX_FRAMES_IN_FLIGHT: u32 = 4;
/// The most frames that may be in flight where the image count does set the depth.
pub const MAX_IMAGES: u32 = 32;
/// The most parts of a frame that a load can have, and that the pacer learns from.
pub const MAX_PARTS: usize = 64;

/// How the CPU learns that a frame has finished.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Completion {
    /// One fence for each frame in flight.
    Fences,
    /// One timeline semaphore for all frames.
    Timeline,
}

/// How finished images reach the display.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PresentMode {
    /// One image a refresh, in order.
    Fifo,
    /// As `Fifo`, but a late image is shown at once and may tear.
    FifoRelaxed,
    /// The newest image at each refresh.
    Mailbox,
    /// At once; may tear.
    Immediate,
}

impl PresentMode {
    /// Every present mode.
    pub const ALL: [Self; 4] = [
        Self::Fifo,
        Self::Mailbox,
        Self::Immediate,
        Self::FifoRelaxed,
    ];

    /// The name on the command line and in captures.
    pub fn name(self) -> &'static str {
        match self {
            Self::Fifo => "fifo",
            Self::FifoRelaxed => "fifo-relaxed",
            Self::Mailbox => "mailbox",
            Self::Immediate => "immediate",
        }
    }

    /// Whether the refresh rate limits the frame rate.
    pub fn waits_for_refresh(self) -> bool {
        matches!(self, Self::Fifo | Self::FifoRelaxed)
    }
}

/// How a frame loop is set up. The default is a paced loop with two frames in flight and no window.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LoopConfig {
    /// How many frames can be in flight.
    pub depth: u32,
    /// What signals the end of a frame.
    pub completion: Completion,
    /// Whether the loop idles its queue between frames.
    pub waits_idle: bool,
    /// The number of images that frames are drawn to, or 0.
    pub images: u32,
    /// `None` without a window.
    pub present_mode: Option<PresentMode>,
    /// The pacer, the cap and the refresh rate.
    pub pacing: PacerConfig,
}

impl Default for LoopConfig {
    fn default() -> Self {
        Self {
            depth: 2,
            completion: Completion::Fences,
            waits_idle: false,
            images: 0,
            present_mode: None,
            pacing: PacerConfig::default(),
        }
    }
}

impl LoopConfig {
    /// The refresh that the configuration itself names.
    pub fn refresh(&self) -> Option<Refresh> {
        let is_virtual = self.present_mode.is_none();
        Some(Refresh {
            hz: self.pacing.refresh_hz?,
            source: match is_virtual {
                true => RefreshSource::Virtual,
                false => RefreshSource::Given,
            },
            variable: is_virtual.then_some(false),
        })
    }

    /// The rate of the virtual display: a refresh rate without a window.
    pub fn virtual_refresh_hz(&self) -> Option<f64> {
        (self.pacing.refresh_hz).filter(|_| self.present_mode.is_none())
    }
}
