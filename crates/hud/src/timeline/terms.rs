//! What the timeline's lanes and blocks mean.

use inflight_core::timing::{LoopConfig, Phase};

pub const CPU: &str =
    "The thread that prepares frames. Solid blocks are work, and hatched ones are waits.";
pub const BOTH_BUSY: &str = "The CPU works on one frame while the GPU works on an earlier one.";
pub const GPU: &str =
    "The GPU works on this frame's scene. Notches divide work that was timed in parts.";
pub const GPU_LANE: &str = "What a queue of the GPU works on, from its own timestamps.";
pub const COMPOSE: &str = "Compose is the last pass of a frame: it copies the scene into the swapchain image and draws the overlay.";
pub const QUEUED: &str =
    "The CPU has finished the frame, and the GPU has not begun it. That time is pure latency.";
pub const DISPLAY: &str =
    "The frame on the display. Without display times, it is the last frame that was presented.";
pub const BUFFER: &str = "A uniform buffer holds one frame's camera, cursor and time. The CPU may write it only after the fence of the last frame that read it.";
pub const WRITTEN: &str =
    "The CPU has written the frame's uniforms, and is recording its commands.";
pub const READABLE: &str =
    "From the submit until the fence signals, the GPU may read the buffer at any moment.";
pub const COLLISION: &str =
    "The CPU has written the next frame's values while the GPU was still drawing this frame.";
pub const IMAGE: &str = "An image that frames are drawn to. The display decides when it is free again, so its turns do not follow those of the uniform buffers.";
pub const ACQUIRED: &str =
    "The program has acquired the image, and the GPU has yet to finish drawing to it.";
pub const WAITS_FOR_DISPLAY: &str = "The image is finished, and waits for its turn on the display.";

pub fn phase(phase: Phase, config: &LoopConfig) -> &'static str {
    match phase {
        Phase::BetweenFrames => "The program's own time between two frames.",
        Phase::Reconfigure => "The program applies a new setting or size.",
        Phase::SlotWait if config.waits_idle => {
            "The CPU waits until the GPU has nothing left to do."
        }
        Phase::SlotWait => {
            "The CPU waits until the GPU has finished the last frame that used this uniform buffer."
        }
        Phase::IdleWait | Phase::QueueWait => {
            "The last present has not returned. This driver's present keeps the queue until its frame is drawn."
        }
        Phase::Collect => "The program reads the times of finished frames.",
        Phase::PaceWait => "The pacer or the frame cap delays the start, before any input is read.",
        Phase::Work => "The CPU reads input, writes the uniforms and records the commands.",
        Phase::LatchWait => {
            "The recorded frame is held back, so that input can be read again later."
        }
        Phase::Submit => "The CPU hands the frame's commands to the GPU.",
        Phase::AcquireWait => {
            "The CPU waits for a swapchain image. That says nothing about uniform buffers."
        }
        Phase::Compose => {
            "The CPU records and submits the pass that copies the scene into the swapchain image."
        }
        Phase::PresentWait => "The CPU is inside the present call.",
    }
}
