//! Statistics over a stream of frame records.

use super::overlap::Overlap;
use super::{
    Bottleneck, DisplayTimeSource, Distribution, FrameClock, FrameRecord, Intervals, LoopConfig,
    Phase, Queue, Refresh, Samples,
};
use crate::pacing::Forecast;

/// What a run of frames comes to. Warm-up frames count only in `warmup_frames`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Summary {
    /// How the loop was set up for the last frame.
    pub config: Option<LoopConfig>,
    /// The display's refresh at the last frame.
    pub refresh: Option<Refresh>,
    /// Where the latest display time came from.
    pub display_time_source: Option<DisplayTimeSource>,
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
    /// The part of `gpu_ms` on each [`Queue`], in their order, of scenes that used several.
    pub stages_ms: [Option<Distribution>; Queue::ALL.len()],
    /// GPU work on the compose pass.
    pub compose_ms: Option<Distribution>,
    /// Latency less CPU and GPU work.
    pub queued_ms: Option<Distribution>,
    /// From the start of CPU work to the end of the scene.
    pub latency_ms: Option<Distribution>,
    /// From the input sample to the end of the scene.
    pub input_latency_ms: Option<Distribution>,
    /// From the input sample to the display.
    pub display_latency_ms: Option<Distribution>,
    /// The share of refreshes that showed no new frame, less those that a cap skips. A variable
    /// refresh has none to miss.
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
    /// The share of the time that passed between frames, which counts as busy.
    pub between_frames: Option<f64>,
    /// The wait that took most time, and its mean.
    pub longest_wait: Option<(Phase, f64)>,
    /// The largest error of the GPU clock's calibration.
    pub clock_error_ms: Option<f64>,
    /// What limits the frame rate.
    pub bottleneck: Option<Bottleneck>,
}

/// Folds records, in frame order, into a [`Summary`]. Its memory is bounded.
#[derive(Clone, Debug, Default)]
pub struct Statistics {
    config: Option<LoopConfig>,
    refresh: Option<Refresh>,
    display_time_source: Option<DisplayTimeSource>,
    frames: u64,
    warmup_frames: u64,
    intervals: Intervals,
    frame_clock: Option<FrameClock>,
    frame: Samples,
    cpu: Samples,
    gpu: Samples,
    stages: [Samples; Queue::ALL.len()],
    compose: Samples,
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
}

impl Statistics {
    /// Adds the next frame.
    pub fn push(&mut self, record: &FrameRecord) {
        self.measure(record);
    }

    /// Says that the next frame does not follow on from the last.
    pub fn interrupt(&mut self) {
        self.intervals = Intervals::default();
        self.overlap.interrupt();
    }

    /// The frame times of the measured frames.
    pub fn frame_times(&self) -> &Samples {
        &self.frame
    }

    /// Adds the next frame, and returns its frame time.
    pub fn measure(&mut self, record: &FrameRecord) -> Option<f64> {
        let interval = self.intervals.push(record);
        let interval_ms = interval.map(|interval| interval.ms);
        self.overlap.push(record);
        (self.config, self.refresh) = (Some(record.config), record.refresh);
        if record.displayed_ms.is_some() {
            self.display_time_source = record.display_time_source;
        }
        if record.warmup {
            self.warmup_frames += 1;
            return interval_ms;
        }
        self.frames += 1;
        self.frame.extend(interval_ms);
        self.frame_clock = self
            .frame_clock
            .max(interval.map(|interval| interval.clock));
        self.cpu.push(record.cpu_ms());
        self.gpu.extend(record.gpu_ms());
        if record.is_staged() {
            for (samples, queue) in self.stages.iter_mut().zip(Queue::ALL) {
                samples.extend(record.stage(queue).map(|stage| stage.ms));
            }
        }
        self.compose.extend(record.compose_ms());
        self.queued.extend(record.queued_ms());
        self.latency.extend(record.latency_ms());
        self.input_latency.extend(record.input_latency_ms());
        self.display_latency.extend(record.display_latency_ms());
        self.forecast = record.forecast;
        let done = record.forecast.zip(record.gpu_done_ms());
        self.forecast_error
            .extend(done.map(|(forecast, done_ms)| (done_ms - forecast.gpu_done_ms).abs()));
        self.refreshes
            .push(record, interval.and_then(|interval| interval.shown_ms));
        for &(phase, ms) in record.phases() {
            self.phases_ms[phase as usize] += ms;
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
        let limits = (
            self.config.and_then(|config| config.pacing.fps_cap),
            self.refresh.map(|refresh| refresh.hz),
        );
        let mean_ms = |phase: Phase| {
            (self.frames > 0).then(|| self.phases_ms[phase as usize] / self.frames as f64)
        };

        Summary {
            config: self.config,
            refresh: self.refresh,
            display_time_source: self.display_time_source,
            frames: self.frames,
            warmup_frames: self.warmup_frames,
            wall_ms,
            fps,
            one_percent_low_fps: self.frame.worst_percent_mean().and_then(rate),
            frame_ms,
            frame_clock: self.frame_clock,
            cpu_ms: self.cpu.distribution(),
            gpu_ms,
            stages_ms: self.stages.each_ref().map(Samples::distribution),
            compose_ms,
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
            between_frames: share(self.phases_ms[Phase::BetweenFrames as usize], wall_ms),
            longest_wait: waits()
                .filter(|&(_, ms)| ms > 0.0)
                .max_by(|a, b| a.1.total_cmp(&b.1))
                .map(|(phase, ms)| (phase, ms / self.frames as f64)),
            clock_error_ms: self.clock_error_ms,
            bottleneck: fps.and_then(|fps| Bottleneck::find(fps, limits, gpu_busy, cpu_busy)),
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
    fn push(&mut self, record: &FrameRecord, shown_ms: Option<f64>) {
        let fixed = record.refresh.filter(|own| own.variable != Some(true));
        if let Some((Refresh { hz, .. }, shown_ms)) = fixed.zip(shown_ms) {
            let pacing = record.config.pacing;
            let refreshes = (shown_ms * hz / 1e3).round();
            self.all += refreshes;
            // Under a cap a frame is due only every so many refreshes, on average.
            self.missed += refreshes - pacing.fps_cap.map_or(1.0, |cap| (hz / cap).max(1.0));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::timing::GpuInterval;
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
            frame.add_gpu(GpuInterval::compose(frame.gpu_end_ms(), 1.0));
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
        for frame in &mut frames {
            frame.clear_gpu();
            frame.add_gpu(GpuInterval::new(Queue::Graphics, None, 4.0));
        }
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
                frame.config.pacing.refresh_hz = Some(100.0);
                frame.refresh = frame.config.refresh();
                frame.config.pacing.fps_cap = fps_cap;
                frame.displayed_ms = Some(displayed);
            }
            assert_eq!(summarize(&frames).missed_refreshes, Some(expected));
        }
    }
}
