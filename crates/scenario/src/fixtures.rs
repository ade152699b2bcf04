//! Annotated records of an ideal CPU and GPU, for tests.

use crate::{AnnotatedRecord, AnnotatedStatistics, AnnotatedSummary, Mode, Settings};
use inflight_core::timing::{FrameRecord, fixtures};

fn under(mode: Mode, frames: Vec<FrameRecord>) -> Vec<AnnotatedRecord> {
    let annotate = |times: FrameRecord| {
        let settings = Settings {
            mode,
            frames_in_flight: times.config.depth,
            ..Settings::default()
        };
        AnnotatedRecord::new(times, settings)
    };
    frames.into_iter().map(annotate).collect()
}

/// As [`fixtures::pipeline`], under `fences`.
pub fn pipeline(depth: usize, costs: &[(f64, f64)]) -> Vec<AnnotatedRecord> {
    under(Mode::Fences, fixtures::pipeline(depth, costs))
}

/// As [`fixtures::steady`].
pub fn steady(mode: Mode, depth: usize, cpu_ms: f64, gpu_ms: f64) -> Vec<AnnotatedRecord> {
    under(mode, fixtures::steady(depth, cpu_ms, gpu_ms))
}

pub fn summarize(frames: &[AnnotatedRecord]) -> AnnotatedSummary {
    let mut statistics = AnnotatedStatistics::default();
    frames.iter().for_each(|frame| _ = statistics.push(frame));
    statistics.summary()
}
