//! A frame's times and their statistics, with what only the demo knows beside them.

use crate::Settings;
use inflight_core::timing::{
    Distribution, FrameId, FrameRecord, Interval, Part, Profile, Profiler, Samples, Statistics,
    Summary, Timed,
};
use std::ops::{Deref, DerefMut};

/// A frame's times, which it dereferences to, and what the demo adds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct AnnotatedRecord {
    /// The times.
    pub times: FrameRecord,
    /// The settings that were in force.
    pub settings: Settings,
    /// The part of the GPU's time that the added load took.
    pub gpu_load_ms: Option<f64>,
    /// The part of the GPU's time that the workload's steps took.
    pub gpu_step_ms: Option<f64>,
    /// The part of the frame thread's time that the overlay took.
    pub overlay_cpu_ms: Option<f64>,
    /// Whether the GPU read another frame's uniforms.
    pub stale_uniform: bool,
}

impl AnnotatedRecord {
    /// A frame that ran under `settings`.
    pub fn new(mut times: FrameRecord, settings: Settings) -> Self {
        times.config.waits_idle = settings.mode.strategy().idle_device;
        Self {
            times,
            settings,
            gpu_load_ms: None,
            gpu_step_ms: None,
            overlay_cpu_ms: None,
            stale_uniform: false,
        }
    }

    /// Which of the [uniform buffers](Settings::uniform_buffers) the frame wrote.
    pub fn uniform_buffer(&self) -> u32 {
        match self.settings.mode.strategy().shared_uniform {
            true => 0,
            false => self.slot,
        }
    }
}

/// A frame of a user's own loop.
impl From<FrameRecord> for AnnotatedRecord {
    fn from(times: FrameRecord) -> Self {
        Self::new(times, Settings::of_loop(&times.config))
    }
}

impl Deref for AnnotatedRecord {
    type Target = FrameRecord;

    fn deref(&self) -> &FrameRecord {
        &self.times
    }
}

impl DerefMut for AnnotatedRecord {
    fn deref_mut(&mut self) -> &mut FrameRecord {
        &mut self.times
    }
}

impl Timed for AnnotatedRecord {
    fn id(&self) -> FrameId {
        self.frame
    }

    fn is_warmup(&self) -> bool {
        self.warmup
    }

    fn is_like(&self, other: &Self) -> bool {
        self.settings == other.settings
    }

    fn depth(&self) -> u32 {
        self.config.depth
    }

    fn parts(&self) -> Vec<Part> {
        self.times.parts()
    }

    fn displayed_ms(&self) -> Option<f64> {
        self.displayed_ms
    }

    fn latencies_ms(&self) -> [Option<f64>; 2] {
        self.times.latencies_ms()
    }
}

/// What a run's times come to, which it dereferences to, and what the demo adds.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct AnnotatedSummary {
    /// What the times come to.
    pub times: Summary,
    /// The last frame's settings.
    pub settings: Option<Settings>,
    /// Whether any setting changed between measured frames.
    pub settings_changed: bool,
    /// Whether the mode changed between measured frames.
    pub mode_changed: bool,
    /// The part of `gpu_ms` that the added load took.
    pub gpu_load_ms: Option<Distribution>,
    /// The part of `gpu_ms` that the workload's steps took.
    pub gpu_step_ms: Option<Distribution>,
    /// The frame thread's time in the overlay's code.
    pub overlay_cpu_ms: Option<Distribution>,
    /// Frames that read another frame's uniforms, the warm-up included.
    pub stale_uniform_reads: u64,
    /// Those of them under a mode that should have prevented it.
    pub unexpected_stale_reads: u64,
}

impl Deref for AnnotatedSummary {
    type Target = Summary;

    fn deref(&self) -> &Summary {
        &self.times
    }
}

/// Folds records, in frame order, into an [`AnnotatedSummary`]. Its memory is bounded.
#[derive(Clone, Debug, Default)]
pub struct AnnotatedStatistics {
    times: Statistics,
    /// The settings and the counts so far.
    so_far: AnnotatedSummary,
    has_measured: bool,
    gpu_load: Samples,
    gpu_step: Samples,
    overlay_cpu: Samples,
}

impl AnnotatedStatistics {
    /// Adds the next frame, and returns the interval that it ends.
    pub fn push(&mut self, record: &AnnotatedRecord) -> Option<Interval> {
        let (so_far, settings) = (&mut self.so_far, record.settings);
        so_far.stale_uniform_reads += u64::from(record.stale_uniform);
        so_far.unexpected_stale_reads +=
            u64::from(record.stale_uniform && settings.mode.is_correct());
        let previous = so_far.settings.replace(settings);
        if !record.warmup {
            if let Some(previous) = previous.filter(|_| self.has_measured) {
                so_far.settings_changed |= previous != settings;
                so_far.mode_changed |= previous.mode != settings.mode;
            }
            self.has_measured = true;
            self.gpu_load.extend(record.gpu_load_ms);
            self.gpu_step.extend(record.gpu_step_ms);
            self.overlay_cpu.extend(record.overlay_cpu_ms);
        }
        self.times.measure(record)
    }

    /// The figures so far.
    pub fn summary(&self) -> AnnotatedSummary {
        AnnotatedSummary {
            times: self.times.summary(),
            gpu_load_ms: self.gpu_load.distribution(),
            gpu_step_ms: self.gpu_step.distribution(),
            overlay_cpu_ms: self.overlay_cpu.distribution(),
            ..self.so_far
        }
    }
}

impl<'a> FromIterator<&'a AnnotatedRecord> for AnnotatedStatistics {
    fn from_iter<I: IntoIterator<Item = &'a AnnotatedRecord>>(records: I) -> Self {
        let mut statistics = Self::default();
        for record in records {
            statistics.push(record);
        }
        statistics
    }
}

/// Folds records, in frame order, into an [`AnnotatedSummary`] and a [`Profile`].
#[derive(Clone, Debug, Default)]
pub struct Analysis {
    statistics: AnnotatedStatistics,
    profiler: Profiler<AnnotatedRecord>,
    display_profiler: Option<Profiler<AnnotatedRecord>>,
}

impl Analysis {
    /// Adds the next frame.
    pub fn push(&mut self, record: &AnnotatedRecord) {
        let Some(interval) = self.statistics.push(record) else {
            return;
        };
        self.profiler.push(record, interval.ms);
        if let Some(display_ms) = interval.display_ms {
            (self
                .display_profiler
                .get_or_insert_with(Profiler::on_display))
            .push(record, display_ms);
        }
    }

    /// Says that the next frame does not follow on from the last, and so has no frame time.
    pub fn interrupt(&mut self) {
        self.statistics.times.interrupt();
    }

    /// What the frames come to.
    pub fn finish(self) -> (AnnotatedSummary, Profile) {
        let (summary, times) = (self.statistics.summary(), &self.statistics.times);
        let mut profile = self.profiler.finish(times.frame_times().clone());
        profile.displayed = (self
            .display_profiler
            .filter(|_| summary.displayed.is_some()))
        .map(|profiler| profiler.finish(times.display_intervals().clone()).into());
        (summary, profile)
    }
}

#[cfg(test)]
mod tests {
    use crate::Mode;
    use crate::fixtures::{steady, summarize};

    #[test]
    fn stale_reads_are_expected_only_of_shared_uniform() {
        let mut frames = steady(Mode::Fences, 2, 1.0, 4.0);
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
