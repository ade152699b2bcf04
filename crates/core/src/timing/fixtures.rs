//! Records of an ideal CPU and GPU, for tests.

use super::*;
use crate::pacing::PacerConfig;

/// Frames with these CPU and GPU costs, `depth` in flight, and no overhead.
pub fn pipeline(depth: usize, costs: &[(f64, f64)]) -> Vec<FrameRecord> {
    let config = LoopConfig {
        depth: depth as u32,
        images: 3,
        pacing: PacerConfig::UNPACED,
        ..LoopConfig::default()
    };
    let mut frames: Vec<FrameRecord> = Vec::new();
    for (index, &(cpu, gpu)) in costs.iter().enumerate() {
        let (begin, gpu_free) = frames
            .last()
            .map_or((0.0, 0.0), |last| (last.end_ms(), last.done_ms));
        let slot_free = index
            .checked_sub(depth)
            .map_or(0.0, |earlier| frames[earlier].done_ms);
        let start = begin.max(slot_free);
        let gpu_begin = gpu_free.max(start + cpu);
        let mut frame = FrameRecord::new(FrameId(index as u64), config, begin);
        (frame.slot, frame.done_ms) = ((index % depth) as u32, gpu_begin + gpu);
        frame.sample_input(start);
        frame.add_gpu(GpuInterval::new(Queue::Graphics, Some(gpu_begin), gpu));
        frame.end_phase(Phase::SlotWait, start);
        frame.end_phase(Phase::Work, start + cpu);
        frame.add_phase(Phase::Submit, 0.0);
        frames.push(frame);
    }
    frames
}

/// 100 measured frames of one cost, after a warm-up.
pub fn steady(depth: usize, cpu_ms: f64, gpu_ms: f64) -> Vec<FrameRecord> {
    let mut frames = pipeline(depth, &[(cpu_ms, gpu_ms); 110]);
    frames[..10]
        .iter_mut()
        .for_each(|frame| frame.warmup = true);
    frames
}

pub fn summarize(frames: &[FrameRecord]) -> Summary {
    frames.iter().collect::<Statistics>().summary()
}
