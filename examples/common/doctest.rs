// The documentation's examples include this, to have a device to run on.

#[path = "mod.rs"]
mod common;

use common::step::{Step, Uniforms, expected};
use common::{Result, buffer::Buffer, gpu::Gpu};

/// A device, a compute pipeline, and a ring of two slots with its uniforms.
fn ready() -> Result<(Gpu, Step, inflight::frames::FrameRing<Uniforms>)> {
    use inflight::{frames::Depth, frames::FrameRing, timing::Completion};
    let gpu = Gpu::headless()?;
    let step = Step::new(&gpu)?;
    let ring = FrameRing::new(&gpu.context, Depth::Frames(2), Completion::Fences, |_| {
        step.uniforms(&gpu)
    })?;
    Ok((gpu, step, ring))
}
