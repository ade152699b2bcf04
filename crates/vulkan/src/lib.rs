//! The frame ring, the GPU clock and the swapchain, on your own `ash` device.
//!
//! [`GpuClock`], [`Timestamps`] and [`DisplayWatcher`] also work without a ring, on your own command
//! buffers and swapchain.
//!
//! `docs/guide.md` leads here from the Vulkan tutorial's loop. Below, `step` is the program's own
//! pipeline, and its `uniforms` are a mapped buffer with a descriptor set.
//!
//! ```
//! # include!("../../../examples/common/doctest.rs");
//! # fn main() -> Result<()> {
//! # let gpu = Gpu::headless()?;
//! # let (context, step) = (&gpu.context, Step::new(&gpu)?);
//! use inflight::frames::{Depth, FrameRing};
//! use inflight::timing::Completion;
//!
//! let mut ring = FrameRing::new(context, Depth::Frames(2), Completion::Fences, |_slot| {
//!     step.uniforms(&gpu)
//! })?;
//! for seed in 0..600 {
//!     let mut frame = ring.begin()?; // Waits until the GPU is done with this slot.
//!     frame.data_mut().seed.write(seed);
//!     step.record(frame.commands()?, frame.data());
//!     frame.finish()?;
//!     while let Some(finished) = ring.pop_finished() {
//!         println!("frame {}: {:?}", finished.id, finished.spans());
//!     }
//! }
//! ring.drain()?;
//! assert_eq!(step.state.read(), expected(0..600));
//! # Ok(()) }
//! ```
#![allow(unsafe_code)]

mod callbacks;
mod clock;
mod completion;
mod context;
mod device_info;
mod display_times;
mod error;
#[doc(hidden)]
pub mod extensions;
mod features;
mod finished;
mod frame;
mod journal;
mod loader;
mod mark;
mod memory;
mod owned;
#[doc(hidden)]
pub mod pacer;
mod ring;
mod sleeper;
mod slot;
mod swapchain;
mod timeline;
mod timestamps;
mod waiting;

pub use clock::{GpuClock, GpuSpan};
pub use context::{Context, ContextDesc};
pub use device_info::DeviceInfo;
pub use display_times::{DisplaySources, DisplayTimes, DisplayWatcher, WaylandFeedback};
pub use error::{During, Error};
pub use features::{Features, Requirements, lists};
pub use finished::FinishedFrame;
pub use frame::{Frame, InFlight, Writable};
pub use loader::load_vulkan;
pub use mark::{MAX_MARKS, Mark};
pub use memory::{HostBuffer, ImportedPages, device_memory};
pub use owned::{Destroy, Owned};
pub use ring::{Depth, FrameRing};
pub use sleeper::{Sleeper, spin_until};
pub use slot::SlotIndex;
pub use swapchain::{ImageIndex, SurfaceSupport, Swapchain, SwapchainDesc};
pub use timestamps::{MAX_SPANS, Timestamps};

#[cfg(doctest)]
#[doc = include_str!("../../../docs/guide.md")]
struct Guide;

/// How long any wait for the GPU may take before it counts as hung.
const GPU_TIMEOUT: std::time::Duration = std::time::Duration::from_secs(10);
/// The same while the user is quitting.
const HURRIED_TIMEOUT: std::time::Duration = std::time::Duration::from_millis(1200);

/// A number that no other call gives.
fn next_serial() -> u64 {
    static NEXT: std::sync::atomic::AtomicU64 = std::sync::atomic::AtomicU64::new(0);
    NEXT.fetch_add(1, std::sync::atomic::Ordering::Relaxed)
}

fn nanos(timeout: std::time::Duration) -> u64 {
    // Vulkan reads `u64::MAX` as "for ever".
    u64::try_from(timeout.as_nanos()).unwrap_or(u64::MAX)
}

/// Ignores poisoning: a panic elsewhere has been reported, and objects still have to be destroyed.
#[doc(hidden)]
pub fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex
        .lock()
        .unwrap_or_else(std::sync::PoisonError::into_inner)
}
