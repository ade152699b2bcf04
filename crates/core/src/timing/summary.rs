//! Statistics over a stream of frame records.

use super::costs::Costs;
use super::displayed::Refreshes;
use super::overlap::Overlap;
use super::{
    Bottleneck, DisplayTimeSource, Displayed, Distribution, FrameClock, FrameRecord, Interval,
    Intervals, LoopConfig, Phase, Queue, Refresh, Samples, UsualFrame,
};
use crate::pacing::Forecast;

/// Display times describe a run only if they cover this share of it.
const LEAST_DISPLAYED: f64 = 0.5;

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
    /// What the screen showed, where display times are known.
    pub displayed: Option<Displayed>,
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
    /// The share of refreshes that showed no new frame when one was due. A variable refresh has
    /// none to miss.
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
    /// The share of the frame rate that pacing cost.
    pub budget_spent: Option<f64>,
    /// The share of the time in which the frame thread was not waiting.
    pub cpu_busy: Option<f64>,
    /// The share of the time in which the GPU had nothing to do.
    pub gpu_idle: Option<f64>,
    /// The time in which both worked, over the smaller side's working time.
    pub overlap: Option<f64>,
    /// The share of the time that passed between frames, which counts as busy.
    pub between_frames: Option<f64>,
    /// The wait that takes most of the usual frame, and its mean.
    pub longest_wait: Option<(Phase, f64)>,
    /// The largest error of the GPU clock's calibration.
    pub clock_error_ms: Option<f64>,
    /// The frame that the verdict describes.
    pub usual: Option<UsualFrame>,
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
    displayed: Samples,
    costs: Costs,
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
    pacing_loss_ms: Option<f64>,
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
        self.costs.interrupt();
    }

    /// The frame times of the measured frames.
    pub fn frame_times(&self) -> &Samples {
        &self.frame
    }

    /// The intervals between the measured frames on the display.
    pub fn display_intervals(&self) -> &Samples {
        &self.displayed
    }

    /// Adds the next frame, and returns the interval that it ends.
    pub fn measure(&mut self, record: &FrameRecord) -> Option<Interval> {
        let interval = self.intervals.push(record);
        self.overlap.push(record);
        (self.config, self.refresh) = (Some(record.config), record.refresh);
        if record.displayed_ms.is_some() {
            self.display_time_source = record.display_time_source;
        }
        if record.warmup {
            self.warmup_frames += 1;
            return interval;
        }
        self.frames += 1;
        self.frame.extend(interval.map(|interval| interval.ms));
        self.displayed
            .extend(interval.and_then(|interval| interval.display_ms));
        self.costs.push(record);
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
        if let Some(loss_ms) = record.pacing_loss_ms {
            *self.pacing_loss_ms.get_or_insert(0.0) += loss_ms;
        }
        let done = record.forecast.zip(record.gpu_done_ms());
        self.forecast_error
            .extend(done.map(|(forecast, done_ms)| (done_ms - forecast.gpu_done_ms).abs()));
        if let Some(shown_ms) = interval.and_then(|interval| interval.shown_ms) {
            self.refreshes.push(record, shown_ms);
        }
        for &(phase, ms) in record.phases() {
            self.phases_ms[phase as usize] += ms;
        }
        if record.clock_error_ms > self.clock_error_ms {
            self.clock_error_ms = record.clock_error_ms;
        }
        interval
    }

    /// The figures so far.
    pub fn summary(&self) -> Summary {
        let (frame_ms, gpu_ms) = (self.frame.distribution(), self.gpu.distribution());
        let compose_ms = self.compose.distribution();
        let fps = frame_ms.and_then(|frame| rate(frame.mean));

        let wall_ms: f64 = self.phases_ms.iter().sum();
        let waits = Phase::ALL.into_iter().filter(|phase| phase.is_wait());
        let waited_ms: f64 = waits.map(|phase| self.phases_ms[phase as usize]).sum();
        let cpu_busy = share(wall_ms - waited_ms, wall_ms);
        // By means, since a frame that follows no other has work but no frame time.
        let gpu_share = |gpu_ms: Option<f64>, compose_ms: Option<f64>, frame_ms: f64| {
            let doubled_ms = self.overlap.doubled_ms()? / self.frames as f64;
            share(gpu_ms? + compose_ms.unwrap_or(0.0) - doubled_ms, frame_ms)
        };
        let [gpu_mean, compose_mean] = [gpu_ms, compose_ms].map(|times| Some(times?.mean));
        let gpu_busy = frame_ms.and_then(|frame| gpu_share(gpu_mean, compose_mean, frame.mean));
        let usual = self
            .costs
            .usual(&self.frame, &self.displayed)
            .map(|usual| UsualFrame {
                gpu_busy: gpu_share(
                    usual.mean_ms(&self.gpu),
                    usual.mean_ms(&self.compose),
                    usual.ms,
                ),
                ..usual
            });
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
            displayed: Displayed::of(&self.displayed)
                .filter(|_| self.displayed.sum() >= LEAST_DISPLAYED * self.frame.sum()),
            frame_clock: self.frame_clock,
            cpu_ms: self.cpu.distribution(),
            gpu_ms,
            stages_ms: self.stages.each_ref().map(Samples::distribution),
            compose_ms,
            queued_ms: self.queued.distribution(),
            latency_ms: self.latency.distribution(),
            input_latency_ms: self.input_latency.distribution(),
            display_latency_ms: self.display_latency.distribution(),
            missed_refreshes: self.refreshes.missed(),
            pace_wait_ms: mean_ms(Phase::PaceWait),
            latch_wait_ms: mean_ms(Phase::LatchWait),
            queue_wait_ms: mean_ms(Phase::QueueWait),
            forecast_error_ms: self.forecast_error.distribution(),
            forecast: self.forecast,
            // Captures of format version 1 have only the pacer's last word.
            budget_spent: (self.pacing_loss_ms)
                .and_then(|loss_ms| share(loss_ms.max(0.0), wall_ms))
                .or(self.forecast.map(|forecast| forecast.spent)),
            cpu_busy,
            gpu_idle: gpu_busy.map(|busy| 1.0 - busy),
            overlap: self.overlap.share(),
            between_frames: share(self.phases_ms[Phase::BetweenFrames as usize], wall_ms),
            longest_wait: (self.costs)
                .longest_wait(usual.map_or(f64::INFINITY, |usual| usual.stall_ms)),
            clock_error_ms: self.clock_error_ms,
            usual,
            bottleneck: usual.and_then(|usual| usual.bottleneck()),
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

    #[test]
    fn under_a_cap_a_frame_that_stays_too_long_is_missed_though_the_next_is_early() {
        for (cap, variable, expected) in [
            (50.0, false, Some(1.0 / 8.0)),
            // At 2.5 refreshes a frame, some frames have to stay for 3.
            (40.0, false, Some(0.0)),
            (50.0, true, None),
        ] {
            let mut frames = pipeline(2, &[(1.0, 1.0); 5]);
            for (frame, displayed) in frames.iter_mut().zip([10.0, 30.0, 60.0, 70.0, 90.0]) {
                frame.config.pacing.refresh_hz = Some(100.0);
                frame.config.pacing.fps_cap = Some(cap);
                let variable = Some(variable);
                frame.refresh = frame
                    .config
                    .refresh()
                    .map(|own| Refresh { variable, ..own });
                frame.displayed_ms = Some(displayed);
            }
            let summary = summarize(&frames);
            assert_eq!(summary.missed_refreshes, expected);
            let displayed = summary.displayed.map(|own| (own.fps, own.frame_ms.max));
            assert_eq!(displayed, Some((50.0, 30.0)));
        }
    }
}
