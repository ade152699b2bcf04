//! The compute loop again, with more work than the GPU keeps up with: unpaced, paced and late-latched.
//!
//! `cargo run --release --example paced --no-default-features --features vulkan`

mod common;

use common::{Result, gpu::Gpu, step::Step};
use inflight::frames::{Depth, FrameRing};
use inflight::pacing::{Pacer, PacerConfig};
use inflight::timing::{Completion, Statistics};
use std::time::{Duration, Instant};

fn main() -> Result<()> {
    let gpu = Gpu::headless()?;
    let step = Step::new(&gpu)?;
    let mut ring = FrameRing::new(
        &gpu.context,
        Depth::Frames(2),
        Completion::Fences,
        |_slot| step.uniforms(&gpu),
    )?;
    println!("{}", gpu.context.device_info().name);

    let late_latch = PacerConfig {
        late_latch: true,
        ..PacerConfig::default()
    };
    for (name, config) in [
        ("unpaced", PacerConfig::UNPACED),
        ("paced", PacerConfig::default()),
        ("late-latch", late_latch),
    ] {
        let mut pacer = Pacer::new(config)?;
        let (mut statistics, began) = (Statistics::default(), Instant::now());
        let input = || began.elapsed().subsec_micros();
        while began.elapsed() < Duration::from_secs(1) {
            let mut frame = pacer.begin(&mut ring)?;
            frame.data_mut().seed.write(input());
            step.record_many(frame.commands()?, frame.data(), 1000);
            if config.late_latch {
                pacer.latch(&mut frame)?;
                frame.data_mut().seed.write(input());
            }
            frame.finish()?;
            while let Some(record) = pacer.pop_record(&ring) {
                statistics.push(&record);
            }
        }
        ring.drain()?;

        let summary = statistics.summary();
        let shown = |value: Option<f64>| value.map_or("n/a".into(), |value| format!("{value:.2}"));
        let latency_ms = summary.input_latency_ms.map(|latency| latency.mean);
        println!(
            "{name}: {} fps, input latency {} ms",
            shown(summary.fps),
            shown(latency_ms)
        );
    }
    Ok(())
}
