//! One library's loop at 1 ms of CPU and 4 ms of GPU, timed by its own clock. It knows nothing of a
//! pacer, and is for running under `inflight attach`.

use crate::Peer;
use crate::common::Result;
use inflight::frames::spin_until;
use std::time::{Duration, Instant};

const CPU: Duration = Duration::from_millis(1);
const GPU: Duration = Duration::from_millis(4);
const LONGEST_SIDE: f64 = 65_535.0;
const CALIBRATION_ROUNDS: u32 = 10;
const WARMUP_FRAMES: u32 = 150;
const RATE_FRAMES: u32 = 400;
/// A frame's end shows only to a wait for it, which empties the queue. So only a few frames are
/// waited for, each after the queue has filled again.
const LATENCY_SAMPLES: usize = 11;
const FRAMES_BETWEEN_SAMPLES: u32 = 25;

/// Returns when the last frame read its input.
fn frames(peer: &mut dyn Peer, count: u32, side: u32) -> Result<Instant> {
    let mut input = Instant::now();
    for seed in 0..count {
        peer.wait()?;
        input = Instant::now();
        // The library's own work comes on top.
        spin_until(input + CPU);
        peer.frame(seed, 1, side)?;
    }
    Ok(input)
}

/// The side of the square of workgroups that takes the GPU's time.
pub fn calibrate(peer: &mut dyn Peer) -> Result<u32> {
    let mut side = 2.0;
    for _ in 0..CALIBRATION_ROUNDS {
        let began = Instant::now();
        peer.wait()?;
        peer.frame(0, 1, side as u32)?;
        peer.drain()?;
        side = (side * GPU.div_duration_f64(began.elapsed()).sqrt()).clamp(2.0, LONGEST_SIDE);
    }
    Ok(side as u32)
}

/// Prints the frame time and the latency, in milliseconds.
pub fn run(peer: &mut dyn Peer, side: u32) -> Result<()> {
    let began = frames(peer, WARMUP_FRAMES, side)?;
    let period = (frames(peer, RATE_FRAMES, side)? - began) / RATE_FRAMES;
    let mut latencies = Vec::new();
    for _ in 0..LATENCY_SAMPLES {
        let input = frames(peer, FRAMES_BETWEEN_SAMPLES, side)?;
        peer.drain()?;
        latencies.push(input.elapsed());
    }
    latencies.sort();
    let [frame_ms, latency_ms] =
        [period, latencies[LATENCY_SAMPLES / 2]].map(inflight::timing::millis);
    println!(r#"{{"frame_ms": {frame_ms}, "latency_ms": {latency_ms}}}"#);
    Ok(())
}
