//! A headless compute loop with two frames in flight, on a device that the program opened itself.
//!
//! `cargo run --example compute --no-default-features --features vulkan`

mod common;

use common::{gpu::Gpu, step};
use inflight::frames::{Depth, FrameRing};
use inflight::timing::Completion;

const FRAMES: u32 = 1000;

fn main() -> common::Result<()> {
    let gpu = Gpu::headless()?;
    let step = step::Step::new(&gpu)?;
    let mut ring = FrameRing::new(
        &gpu.context,
        Depth::Frames(2),
        Completion::Fences,
        |_slot| step.uniforms(&gpu),
    )?;

    for seed in 0..FRAMES {
        // Waits until the GPU has finished with this slot. The other frame keeps running.
        let mut frame = ring.begin()?;
        frame.data_mut().seed.write(seed);
        step.record(frame.commands()?, frame.data());
        frame.finish()?;

        while let Some(finished) = ring.pop_finished() {
            if let ([span], 0) = (finished.spans(), finished.id.0 % 200) {
                println!(
                    "frame {} took {:.1?} on the GPU",
                    finished.id, span.duration
                );
            }
        }
    }
    ring.drain()?;

    if step.state.read() != step::expected(0..FRAMES) {
        return Err("the GPU's result is not the CPU's".into());
    }
    let device = gpu.context.device_info().name;
    println!("{FRAMES} frames on {device}: the result is right");
    Ok(())
}
