//! The one error type of the ring and the swapchain.

use ash::{prelude::VkResult, vk};

/// Why a call on the ring or the swapchain failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A Vulkan call failed.
    #[error("{call} failed: {result:?}")]
    Vulkan {
        /// The function's name.
        call: &'static str,
        /// What it returned.
        result: vk::Result,
    },
    /// The GPU did not finish a frame in time.
    #[error("the GPU did not finish a frame within {:?}", super::GPU_TIMEOUT)]
    Timeout,
    /// The same, with less time because of [`super::Context::hurry_when`].
    #[error("the GPU did not finish a frame in its usual time, and quitting waits no longer")]
    Hurried,
    /// The number of slots is out of range.
    #[error("{asked} frames in flight is not in the range 1 to {max}")]
    Depth {
        /// The number that was asked for.
        asked: u32,
        /// The largest that is valid.
        max: u32,
    },
    /// The device or the surface lacks something, or a feature was not declared.
    #[error("{0} is not available")]
    Unavailable(&'static str),
    /// A feature was declared, but the instance or the device was made without it.
    #[error("`{feature}` needs {needs}, which is not enabled; `Requirements` says what to enable")]
    NotEnabled {
        /// The field of [`super::Features`], or the type that needs it.
        feature: &'static str,
        /// The extension or the version that is missing.
        needs: &'static str,
    },
    /// A value of the pacer's configuration is out of its range.
    #[error(transparent)]
    Config(#[from] inflight_core::pacing::ConfigError),
    /// Calls came in an order that cannot work.
    #[error("{0}")]
    Misuse(&'static str),
}

impl Error {
    /// Whether the device is lost or hung, so that nothing on it is worth trying again.
    pub fn is_fatal(&self) -> bool {
        matches!(self, Self::Timeout | Self::Hurried) || self.is(vk::Result::ERROR_DEVICE_LOST)
    }

    /// Whether the window needs a new surface: see [`super::Swapchain::set_surface`].
    pub fn is_surface_lost(&self) -> bool {
        self.is(vk::Result::ERROR_SURFACE_LOST_KHR)
    }

    fn is(&self, wanted: vk::Result) -> bool {
        matches!(self, Self::Vulkan { result, .. } if *result == wanted)
    }
}

/// Turns the result of a call of your own to `ash` into an [`Error`].
pub trait During<T> {
    /// Names the Vulkan function that the result came from.
    fn during(self, call: &'static str) -> Result<T, Error>;
}

impl<T> During<T> for VkResult<T> {
    fn during(self, call: &'static str) -> Result<T, Error> {
        self.map_err(|result| Error::Vulkan { call, result })
    }
}
