//! The ways of holding frames back that the lessons and the study `frames-in-flight` both try.

use crate::timing::{Mode, Settings};

/// Enough images to tell a buffer for each image from one for each frame in flight.
pub const MANY_IMAGES: u32 = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Case {
    pub mode: Mode,
    pub frames_in_flight: u32,
    pub images: u32,
}

impl Case {
    pub const PER_IMAGE: Self = Self::new(Mode::PerImage, 2, MANY_IMAGES);
    pub const PER_FRAME: Self = Self::new(Mode::Fences, 2, MANY_IMAGES);
    /// One uniform buffer, and so many frames in flight that only acquire holds the CPU back.
    pub const TRUSTING_ACQUIRE: Self = Self::new(Mode::SharedUniform, 4, 3);

    pub const fn new(mode: Mode, frames_in_flight: u32, images: u32) -> Self {
        Self {
            mode,
            frames_in_flight,
            images,
        }
    }

    /// Two frames in flight and three images, as most programs have.
    pub const fn usual(mode: Mode) -> Self {
        Self::new(mode, 2, 3)
    }

    pub fn on(self, base: Settings) -> Settings {
        Settings {
            mode: self.mode,
            frames_in_flight: self.frames_in_flight,
            images: self.images,
            ..base
        }
    }
}
