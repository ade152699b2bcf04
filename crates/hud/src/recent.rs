//! The latest frames, and the figures and graphs that come from them. Its memory is bounded.

use inflight_core::timing::{Hitch, HitchDetector, Interval, Intervals};
use inflight_scenario::{AnnotatedRecord, AnnotatedStatistics, AnnotatedSummary, Settings};
use std::collections::VecDeque;

const FRAMES_KEPT: usize = 4096;
const HITCHES_KEPT: usize = 6;
/// The stretch that the headline figures cover, unless it holds too few frames.
const FIGURES_MS: f64 = 2000.0;
const FEWEST_FRAMES: usize = 12;
const GRAPH_MS: f64 = 10_000.0;

#[derive(Clone, Copy)]
pub struct Entry {
    /// Its `warmup` is set on the few frames that a change disturbs.
    pub record: AnnotatedRecord,
    pub interval: Option<Interval>,
    /// Whether its settings differ from the previous frame's.
    pub changed: bool,
}

impl Entry {
    /// Its frame time, on the display if there are display times.
    fn frame_ms(&self) -> Option<f64> {
        match self.record.display_time_source {
            Some(_) => self.interval?.display_ms,
            None => Some(self.interval?.ms),
        }
    }
}

/// One frame in a graph.
pub struct Point {
    pub at_ms: f64,
    pub frame_ms: Option<f64>,
    pub latency_ms: Option<f64>,
    pub animation_error_ms: Option<f64>,
    pub changed: bool,
    /// Whether it ran under the present settings, undisturbed by their change.
    pub current: bool,
}

#[derive(Default)]
pub struct Recent {
    /// Oldest first.
    pub entries: VecDeque<Entry>,
    /// The worst first.
    pub hitches: Vec<Hitch>,
    pub latest_hitch: Option<Hitch>,
    intervals: Intervals,
    detector: HitchDetector<AnnotatedRecord>,
    display_detector: Option<HitchDetector<AnnotatedRecord>>,
    /// Frames since the pipeline was last emptied or its settings changed.
    settled_frames: u32,
}

impl Recent {
    /// The settings of the latest frame.
    pub fn settings(&self) -> Option<Settings> {
        self.entries.back().map(|entry| entry.record.settings)
    }

    /// Says that the pipeline has been emptied, which disturbs the next few frames.
    pub fn disturb(&mut self) {
        self.settled_frames = 0;
    }

    /// Adds the next frame, and returns it as it is kept.
    pub fn push(&mut self, record: &AnnotatedRecord) -> AnnotatedRecord {
        let changed = self.settings().is_some_and(|old| old != record.settings);
        self.settled_frames = if changed {
            0
        } else {
            self.settled_frames.saturating_add(1)
        };
        let mut record = *record;
        record.warmup = self.settled_frames <= record.settings.depth() + 2;

        let interval = self.intervals.push(&record);
        let entry = Entry {
            record,
            interval,
            changed,
        };
        let detector = match record.display_time_source {
            Some(_) => self
                .display_detector
                .get_or_insert_with(HitchDetector::on_display),
            None => &mut self.detector,
        };
        if let Some(hitch) = entry.frame_ms().and_then(|ms| detector.push(&record, ms)) {
            self.latest_hitch = Some(hitch);
            self.hitches.insert(
                self.hitches.partition_point(|worse| worse.ms >= hitch.ms),
                hitch,
            );
            self.hitches.truncate(HITCHES_KEPT);
        }
        if self.entries.len() == FRAMES_KEPT {
            self.entries.pop_front();
        }
        self.entries.push_back(entry);
        record
    }

    /// The headline figures: those of the latest frames that ran under `settings`.
    pub fn summary(&self, settings: &Settings) -> AnnotatedSummary {
        let current = self.first_under(settings);
        // A few frames before the measured ones give the first interval and overlap their start.
        let measured = (self.first_within(FIGURES_MS))
            .min(self.entries.len().saturating_sub(FEWEST_FRAMES))
            .max(current);
        let lead_in = measured
            .saturating_sub(settings.depth() as usize)
            .max(current);
        let mut statistics = AnnotatedStatistics::default();
        for (index, entry) in (lead_in..).zip(self.entries.range(lead_in..)) {
            let mut record = entry.record;
            record.warmup |= index < measured;
            record.stale_uniform &= !record.warmup;
            statistics.push(&record);
        }
        statistics.summary()
    }

    /// The frames that the graphs show, oldest first. `settings` are the present ones.
    pub fn points(&self, settings: &Settings) -> Vec<Point> {
        let (first, current) = (self.first_within(GRAPH_MS), self.first_under(settings));
        let shown = (first..).zip(self.entries.range(first..));
        let point = |(index, entry): (usize, &Entry)| Point {
            at_ms: entry.record.start_ms(),
            frame_ms: entry.frame_ms(),
            latency_ms: entry.record.latency_ms(),
            animation_error_ms: entry.interval.map(|interval| interval.animation_error_ms),
            changed: entry.changed,
            current: index >= current && !entry.record.warmup,
        };
        shown.map(point).collect()
    }

    fn first_within(&self, age_ms: f64) -> usize {
        let now_ms = (self.entries.back()).map_or(0.0, |entry| entry.record.end_ms());
        (self.entries).partition_point(|entry| entry.record.begin_ms < now_ms - age_ms)
    }

    /// The index from which all frames ran under `settings`.
    fn first_under(&self, settings: &Settings) -> usize {
        (self.entries.iter())
            .rposition(|entry| entry.record.settings != *settings)
            .map_or(0, |last| last + 1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use inflight_scenario::fixtures;

    #[test]
    fn only_the_latest_frames_and_the_worst_hitches_are_kept() {
        let cost = |frame: u32| match frame % 500 {
            499 => (1.0, f64::from(frame)),
            _ => (1.0, 4.0),
        };
        let mut recent = Recent::default();
        for frame in fixtures::pipeline(2, &(0..5000).map(cost).collect::<Vec<_>>()) {
            recent.push(&frame);
        }
        assert_eq!(recent.entries.len(), FRAMES_KEPT);
        let worst: Vec<_> = recent.hitches.iter().map(|hitch| hitch.frame.0).collect();
        assert_eq!(worst, [4999, 4499, 3999, 3499, 2999, 2499]);
    }
}
