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
    /// Calls came in an order that cannot work.
    #[error("{0}")]
    Misuse(&'static str),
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
