//! Statistics over a stream of frame records.

use super::{
    Bottleneck, Distribution, Forecast, FrameClock, FrameRecord, Intervals, Phase, Queue, Samples,
    Settings, Span,
};
use std::collections::VecDeque;

/// What a run of frames comes to. Warm-up frames count only in `warmup_frames` and as stale reads.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Summary {
    /// The last frame's settings.
    pub settings: Option<Settings>,
    /// Whether any setting changed between measured frames.
    pub settings_changed: bool,
    /// Whether the mode changed between measured frames.
    pub mode_changed: bool,
    /// The number of measured frames.
    pub frames: u64,
    /// The number of frames left out.
    pub warmup_frames: u64,
    /// The frame thread's time in the measured frames.
    pub wall_ms: f64,
    /// 1000 over the mean frame time.
    pub fps: Option<f64>,
    /// 1000 over the mean of the worst 1% of frame times.
    pub one_percent_low_fps: Option<f64>,
    /// Frame times.
    pub frame_ms: Option<Distribution>,
    /// The least exact clock that any frame time came from.
    pub frame_clock: Option<FrameClock>,
    /// CPU work.
    pub cpu_ms: Option<Distribution>,
    /// GPU work on the scene.
    pub gpu_ms: Option<Distribution>,
    /// The part of `gpu_ms` that the added load took.
    pub gpu_load_ms: Option<Distribution>,
    /// The part of `gpu_ms` that the workload's steps took.
    pub gpu_step_ms: Option<Distribution>,
    /// The part of `gpu_ms` on each [`Queue`], in their order, of scenes that used several.
    pub stages_ms: [Option<Distribution>; Queue::ALL.len()],
    /// GPU work on the compose pass.
    pub compose_ms: Option<Distribution>,
    /// The frame thread's time in the overlay's code.
    pub overlay_cpu_ms: Option<Distribution>,
    /// Latency less CPU and GPU work.
    pub queued_ms: Option<Distribution>,
    /// From the start of CPU work to the end of the scene.
    pub latency_ms: Option<Distribution>,
    /// From the input sample to the end of the scene.
    pub input_latency_ms: Option<Distribution>,
    /// From the input sample to the display.
    pub display_latency_ms: Option<Distribution>,
    /// The share of refreshes that showed no new frame, less those that a cap skips.
    pub missed_refreshes: Option<f64>,
    /// The time that the pacer or the cap held frames back before their start.
    pub pace_wait_ms: Option<f64>,
    /// The time that recorded frames were held back before their submit.
    pub latch_wait_ms: Option<f64>,
    /// The time that recorded frames waited for a present to release the queue.
    pub queue_wait_ms: Option<f64>,
    /// How far from the pacer's forecast the GPU finished, either way.
    pub forecast_error_ms: Option<Distribution>,
    /// The pacer's forecast for the last frame.
    pub forecast: Option<Forecast>,
    /// The share of the time in which the frame thread was not waiting.
    pub cpu_busy: Option<f64>,
    /// The share of the time in which the GPU had nothing to do.
    pub gpu_idle: Option<f64>,
    /// The time in which both worked, over the smaller side's working time.
    pub overlap: Option<f64>,
    /// The wait that took most time, and its mean.
    pub longest_wait: Option<(Phase, f64)>,
    /// The largest error of the GPU clock's calibration.
    pub clock_error_ms: Option<f64>,
    /// What limits the frame rate.
    pub bottleneck: Option<Bottleneck>,
    /// Frames that read another frame's uniforms.
    pub stale_uniform_reads: u64,
    /// Those of them under a mode that should have prevented it.
    pub unexpected_stale_reads: u64,
}

/// Folds records, in frame order, into a [`Summary`]. Its memory is bounded.
#[derive(Clone, Debug, Default)]
pub struct Statistics {
    settings: Option<Settings>,
    settings_changed: bool,
    mode_changed: bool,
    frames: u64,
    warmup_frames: u64,
    intervals: Intervals,
    frame_clock: Option<FrameClock>,
    frame: Samples,
    cpu: Samples,
    gpu: Samples,
    gpu_load: Samples,
    gpu_step: Samples,
    stages: [Samples; Queue::ALL.len()],
    compose: Samples,
    overlay_cpu: Samples,
    queued: Samples,
    latency: Samples,
    input_latency: Samples,
    display_latency: Samples,
    forecast_error: Samples,
    forecast: Option<Forecast>,
    refreshes: Refreshes,
    phases_ms: [f64; Phase::ALL.len()],
    overlap: Overlap,
    clock_error_ms: Option<f64>,
    stale: u64,
    unexpected_stale: u64,
}

impl Statistics {
    /// Adds the next frame.
    pub fn push(&mut self, record: &FrameRecord) {
        self.measure(record);
    }

    /// Says that the next frame does not follow on from the last.
    pub(super) fn interrupt(&mut self) {
        self.intervals = Intervals::default();
        self.overlap.open.clear();
    }

    pub(super) fn frame_times(&self) -> &Samples {
        &self.frame
    }

    /// Adds the next frame, and returns its frame time.
    pub(super) fn measure(&mut self, record: &FrameRecord) -> Option<f64> {
        let interval = self.intervals.push(record);
        let interval_ms = interval.map(|interval| interval.ms);
        self.overlap.push(record);
        self.stale += u64::from(record.stale_uniform);
        self.unexpected_stale +=
            u64::from(record.stale_uniform && record.settings.mode.is_correct());
        let previous = self.settings.replace(record.settings);
        if record.warmup {
            self.warmup_frames += 1;
            return interval_ms;
        }
        if let Some(previous) = previous.filter(|_| self.frames > 0) {
            self.settings_changed |= previous != record.settings;
            self.mode_changed |= previous.mode != record.settings.mode;
        }
        self.frames += 1;
        self.frame.extend(interval_ms);
        self.frame_clock = self
            .frame_clock
            .max(interval.map(|interval| interval.clock));
        self.cpu.push(record.cpu_ms());
        self.gpu.extend(record.gpu_ms);
        self.gpu_load.extend(record.gpu_load_ms);
        self.gpu_step.extend(record.gpu_step_ms);
        for (samples, stage) in self.stages.iter_mut().zip(record.stages) {
            samples.extend(stage.map(|stage| stage.ms));
        }
        self.compose.extend(record.compose_ms);
        self.overlay_cpu.push(record.overlay_cpu_ms);
        self.queued.extend(record.queued_ms());
        self.latency.extend(record.latency_ms());
        self.input_latency.extend(record.input_latency_ms());
        self.display_latency.extend(record.display_latency_ms());
        self.forecast = record.forecast;
        let done = record.forecast.zip(record.gpu_done_ms());
        self.forecast_error
            .extend(done.map(|(forecast, done_ms)| (done_ms - forecast.gpu_done_ms).abs()));
        self.refreshes.push(
            &record.settings,
            interval.and_then(|interval| interval.shown_ms),
        );
        for (total, ms) in self.phases_ms.iter_mut().zip(record.phases_ms) {
            *total += ms;
        }
        if record.clock_error_ms > self.clock_error_ms {
            self.clock_error_ms = record.clock_error_ms;
        }
        interval_ms
    }

    /// The figures so far.
    pub fn summary(&self) -> Summary {
        let (frame_ms, gpu_ms) = (self.frame.distribution(), self.gpu.distribution());
        let compose_ms = self.compose.distribution();
        let fps = frame_ms.and_then(|frame| rate(frame.mean));

        let wall_ms: f64 = self.phases_ms.iter().sum();
        let waits = || {
            Phase::ALL
                .into_iter()
                .zip(self.phases_ms)
                .filter(|(phase, _)| phase.is_wait())
        };
        let cpu_busy = share(wall_ms - waits().map(|(_, ms)| ms).sum::<f64>(), wall_ms);
        let gpu_busy = gpu_ms.and_then(|gpu| {
            let per_frame = gpu.mean + compose_ms.map_or(0.0, |compose| compose.mean);
            // By means, since a frame that follows no other has work but no frame time.
            let doubled_ms = self.overlap.doubled_ms()? / self.frames as f64;
            share(per_frame - doubled_ms, frame_ms?.mean)
        });
        let limits = self.settings.map_or((None, None), |settings| {
            (settings.fps_cap, settings.refresh_hz)
        });
        let mean_ms = |phase: Phase| {
            (self.frames > 0).then(|| self.phases_ms[phase as usize] / self.frames as f64)
        };

        Summary {
            settings: self.settings,
            settings_changed: self.settings_changed,
            mode_changed: self.mode_changed,
            frames: self.frames,
            warmup_frames: self.warmup_frames,
            wall_ms,
            fps,
            one_percent_low_fps: self.frame.worst_percent_mean().and_then(rate),
            frame_ms,
            frame_clock: self.frame_clock,
            cpu_ms: self.cpu.distribution(),
            gpu_ms,
            gpu_load_ms: self.gpu_load.distribution(),
            gpu_step_ms: self.gpu_step.distribution(),
            stages_ms: self.stages.each_ref().map(Samples::distribution),
            compose_ms,
            overlay_cpu_ms: self.overlay_cpu.distribution(),
            queued_ms: self.queued.distribution(),
            latency_ms: self.latency.distribution(),
            input_latency_ms: self.input_latency.distribution(),
            display_latency_ms: self.display_latency.distribution(),
            missed_refreshes: share(self.refreshes.missed, self.refreshes.all),
            pace_wait_ms: mean_ms(Phase::PaceWait),
            latch_wait_ms: mean_ms(Phase::LatchWait),
            queue_wait_ms: mean_ms(Phase::QueueWait),
            forecast_error_ms: self.forecast_error.distribution(),
            forecast: self.forecast,
            cpu_busy,
            gpu_idle: gpu_busy.map(|busy| 1.0 - busy),
            overlap: self.overlap.share(),
            longest_wait: waits()
                .filter(|&(_, ms)| ms > 0.0)
                .max_by(|a, b| a.1.total_cmp(&b.1))
                .map(|(phase, ms)| (phase, ms / self.frames as f64)),
            clock_error_ms: self.clock_error_ms,
            bottleneck: fps.and_then(|fps| Bottleneck::find(fps, limits, gpu_busy, cpu_busy)),
            stale_uniform_reads: self.stale,
            unexpected_stale_reads: self.unexpected_stale,
        }
    }
}

impl<'a> FromIterator<&'a FrameRecord> for Statistics {
    fn from_iter<I: IntoIterator<Item = &'a FrameRecord>>(records: I) -> Self {
        let mut statistics = Self::default();
        records
            .into_iter()
            .for_each(|record| statistics.push(record));
        statistics
    }
}

/// Frames a second, at this frame time.
pub fn rate(ms: f64) -> Option<f64> {
    (ms > 0.0).then(|| 1e3 / ms)
}

/// Capped at 1: the frames at a run's two ends stick out of it a little.
pub fn share(part: f64, whole: f64) -> Option<f64> {
    (whole > 0.0).then(|| (part / whole).clamp(0.0, 1.0))
}

/// Counts a display's refreshes.
#[derive(Clone, Debug, Default)]
struct Refreshes {
    all: f64,
    missed: f64,
}

impl Refreshes {
    fn push(&mut self, settings: &Settings, shown_ms: Option<f64>) {
        if let Some((hz, shown_ms)) = settings.refresh_hz.zip(shown_ms) {
            let refreshes = (shown_ms * hz / 1e3).round();
            self.all += refreshes;
            // Under a cap a frame is due only every so many refreshes, on average.
            self.missed += refreshes - settings.fps_cap.map_or(1.0, |cap| (hz / cap).max(1.0));
        }
    }
}

/// Sums the time in which CPU work and GPU work coincide.
#[derive(Clone, Debug, Default)]
struct Overlap {
    /// The GPU's busy stretches that a later frame may still meet. None overlaps another.
    open: VecDeque<Span>,
    both_ms: f64,
    cpu_ms: f64,
    gpu_ms: f64,
    /// GPU work that ran beside another queue's.
    doubled_ms: f64,
    /// Frames on several queues whose work could not be placed, and all frames with GPU times.
    unplaced: (u64, u64),
}

impl Overlap {
    fn push(&mut self, record: &FrameRecord) {
        let work = record.span(Phase::Work);
        self.open.retain(|span| span.end_ms > work.begin_ms);
        if !record.warmup && record.scene().is_some() {
            let shared = self.open.iter().filter_map(|span| span.intersection(work));
            self.both_ms += shared.fold(0.0, |sum, span| sum + span.ms());
            self.cpu_ms += work.ms();
            self.gpu_ms += record.gpu_spans().map(Span::ms).sum::<f64>();
        }
        let doubled_ms: f64 = record.gpu_spans().map(|span| self.cover(span)).sum();
        if record.is_staged() && !record.warmup {
            self.doubled_ms += doubled_ms;
            self.unplaced.0 += u64::from(record.scene().is_none());
        }
        self.unplaced.1 += u64::from(!record.warmup);
    }

    /// Adds `span` to the busy stretches. Returns how much of it they held already.
    fn cover(&mut self, span: Span) -> f64 {
        let (mut union, mut held_ms) = (span, 0.0);
        self.open.retain(|&stretch| {
            let shared = stretch.intersection(span);
            if let Some(shared) = shared {
                held_ms += shared.ms();
                union = Span::new(
                    union.begin_ms.min(stretch.begin_ms),
                    union.end_ms.max(stretch.end_ms),
                );
            }
            shared.is_none()
        });
        self.open.push_back(union);
        // No ring is this deep, but a capture with a wrong clock must not make them pile up.
        if self.open.len() > 256 {
            self.open.pop_front();
        }
        held_ms
    }

    /// Unknown if more than a stray frame's queues may have overlapped unseen.
    fn doubled_ms(&self) -> Option<f64> {
        (self.unplaced.0 * 100 <= self.unplaced.1).then_some(self.doubled_ms)
    }

    fn share(&self) -> Option<f64> {
        share(self.both_ms, self.cpu_ms.min(self.gpu_ms - self.doubled_ms))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::timing::Mode;
    use crate::timing::fixtures::{pipeline, steady, summarize};

    fn mean(distribution: Option<Distribution>) -> Option<f64> {
        distribution.map(|distribution| distribution.mean)
    }

    #[test]
    fn taking_turns() {
        let summary = summarize(&steady(1, 4.0, 4.0));
        assert_eq!(
            (summary.frames, summary.warmup_frames, summary.wall_ms),
            (100, 10, 800.0)
        );
        assert_eq!(
            (summary.fps, summary.frame_clock),
            (Some(125.0), Some(FrameClock::GpuEnd))
        );
        assert_eq!(
            (mean(summary.latency_ms), mean(summary.queued_ms)),
            (Some(8.0), Some(0.0))
        );
        assert_eq!((summary.gpu_idle, summary.cpu_busy), (Some(0.5), Some(0.5)));
        assert_eq!(summary.overlap, Some(0.0));
        assert_eq!(summary.longest_wait, Some((Phase::SlotWait, 4.0)));
    }

    #[test]
    fn each_further_frame_in_flight_queues_one_gpu_frame_more() {
        for (depth, latency, queued) in [(2, 8.0, 3.0), (3, 12.0, 7.0)] {
            let summary = summarize(&steady(depth, 1.0, 4.0));
            assert_eq!(summary.fps, Some(250.0));
            assert_eq!(mean(summary.latency_ms), Some(latency));
            assert_eq!(mean(summary.input_latency_ms), Some(latency));
            assert_eq!(mean(summary.queued_ms), Some(queued));
            assert_eq!((summary.gpu_idle, summary.overlap), (Some(0.0), Some(1.0)));
        }
    }

    #[test]
    fn uneven_frames() {
        // CPU: 0-2 (warm-up), 2-8, 8-10, 12-14. GPU: 2-6, 8-12, 12-13, 14-19.
        let mut frames = pipeline(2, &[(2.0, 4.0), (6.0, 4.0), (2.0, 1.0), (2.0, 5.0)]);
        frames[0].warmup = true;
        let summary = summarize(&frames);
        let frame_ms = Distribution {
            mean: 13.0 / 3.0,
            p50: 6.0,
            p99: 6.0,
            max: 6.0,
        };
        assert_eq!(summary.frame_ms, Some(frame_ms));
        assert_eq!(summary.one_percent_low_fps, Some(1e3 / 6.0));
        assert_eq!(mean(summary.latency_ms), Some((10.0 + 5.0 + 7.0) / 3.0));
        assert_eq!(summary.overlap, Some((4.0 + 2.0 + 1.0) / 10.0));
        assert_eq!(summary.gpu_idle, Some(1.0 - 10.0 / 13.0));
        assert_eq!(summary.cpu_busy, Some(10.0 / 12.0));
    }

    #[test]
    fn the_compose_pass_keeps_the_gpu_busy_but_is_not_scene_time() {
        let mut frames = steady(2, 4.0, 2.0);
        for frame in &mut frames {
            (frame.compose_begin_ms, frame.compose_ms) = (frame.gpu_end_ms(), Some(1.0));
        }
        let summary = summarize(&frames);
        assert_eq!(
            (mean(summary.gpu_ms), summary.gpu_idle),
            (Some(2.0), Some(0.25))
        );
    }

    #[test]
    fn without_calibration_only_durations_are_known() {
        let mut frames = steady(2, 1.0, 4.0);
        frames
            .iter_mut()
            .for_each(|frame| frame.gpu_begin_ms = None);
        let summary = summarize(&frames);
        assert_eq!(
            (summary.fps, summary.frame_clock),
            (Some(250.0), Some(FrameClock::Done))
        );
        assert_eq!(
            (summary.latency_ms, summary.queued_ms, summary.overlap),
            (None, None, None)
        );
        assert_eq!(summary.bottleneck, Some(Bottleneck::Gpu));
    }

    #[test]
    fn refreshes_that_a_cap_skips_are_not_missed() {
        for (fps_cap, expected) in [(None, 6.0 / 10.0), (Some(50.0), 2.0 / 10.0)] {
            let mut frames = pipeline(2, &[(1.0, 1.0); 5]);
            for (frame, displayed) in frames.iter_mut().zip([10.0, 30.0, 50.0, 90.0, 110.0]) {
                frame.settings = Settings {
                    refresh_hz: Some(100.0),
                    fps_cap,
                    ..frame.settings
                };
                frame.displayed_ms = Some(displayed);
            }
            assert_eq!(summarize(&frames).missed_refreshes, Some(expected));
        }
    }

    #[test]
    fn stale_reads_are_expected_only_of_shared_uniform() {
        let mut frames = steady(2, 1.0, 4.0);
        (frames[3].stale_uniform, frames[50].stale_uniform) = (true, true);
        frames[50].settings.mode = Mode::SharedUniform;
        let summary = summarize(&frames);
        assert_eq!(
            (summary.stale_uniform_reads, summary.unexpected_stale_reads),
            (2, 1)
        );
        assert!(summary.mode_changed && summary.settings_changed);
    }
}
