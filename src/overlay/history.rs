//! The recent past, from which the overlay draws. Its memory is bounded.

use crate::engine::ports::Setup;
use crate::timing::{
    AnnotatedRecord, AnnotatedStatistics, Hitch, HitchDetector, Interval, Intervals, Settings,
};
use std::collections::VecDeque;
use std::time::Instant;

const FRAMES_KEPT: usize = 4096;
const HITCHES_KEPT: usize = 6;
const SCORES_KEPT: usize = 6;

#[derive(Clone, Copy)]
pub(super) struct Entry {
    /// Its `warmup` is the overlay's own: set on the few frames that a change disturbs.
    pub record: AnnotatedRecord,
    pub interval: Option<Interval>,
    /// Whether its settings differ from the previous frame's.
    pub changed: bool,
}

/// One mode at one depth, under the present load.
pub(super) struct Score {
    pub settings: Settings,
    pub statistics: AnnotatedStatistics,
}

#[derive(Default)]
pub struct History {
    pub(super) entries: VecDeque<Entry>,
    /// The worst first.
    pub(super) hitches: Vec<Hitch>,
    pub(super) latest_hitch: Option<Hitch>,
    /// The one in use last.
    pub(super) scores: Vec<Score>,
    pub(super) notice: Option<(Instant, String)>,
    /// Rises with whatever should be shown without delay.
    pub(super) revision: u64,
    /// Whether a comparison chooses the settings, so that keys would change nothing.
    pub comparing: bool,
    /// Whether the R key's capture is being written.
    pub capturing: bool,
    setup: Option<Setup>,
    intervals: Intervals,
    detector: HitchDetector<AnnotatedRecord>,
    /// Frames since the pipeline was last emptied or its settings changed.
    settled_frames: u32,
}

impl History {
    pub fn setup(&self) -> Option<&Setup> {
        self.setup.as_ref()
    }

    pub fn configured(&mut self, setup: Setup) {
        if self
            .setup
            .as_ref()
            .is_some_and(|old| old.extent != setup.extent)
        {
            self.scores.clear();
            self.settled_frames = 0;
        }
        self.setup = Some(setup);
        self.revision += 1;
    }

    pub fn notify(&mut self, text: String) {
        self.notice = Some((Instant::now(), text));
        self.revision += 1;
    }

    pub fn push(&mut self, record: &AnnotatedRecord) {
        let settings = record.settings;
        let previous = self.entries.back().map(|entry| entry.record.settings);
        let changed = previous.is_some_and(|previous| previous != settings);
        if previous.is_some_and(|previous| !same_work(&previous, &settings)) {
            self.scores.clear();
        }
        self.settled_frames = if changed {
            0
        } else {
            self.settled_frames.saturating_add(1)
        };
        let mut record = *record;
        record.warmup = self.settled_frames <= settings.depth() + 2;

        let interval = self.intervals.push(&record);
        if let Some(hitch) = interval.and_then(|interval| self.detector.push(&record, interval.ms))
        {
            self.latest_hitch = Some(hitch);
            self.hitches.insert(
                self.hitches.partition_point(|worse| worse.ms >= hitch.ms),
                hitch,
            );
            self.hitches.truncate(HITCHES_KEPT);
            self.revision += 1;
        }
        self.score(&record);
        if self.entries.len() == FRAMES_KEPT {
            self.entries.pop_front();
        }
        self.entries.push_back(Entry {
            record,
            interval,
            changed,
        });
    }

    fn score(&mut self, record: &AnnotatedRecord) {
        let strategy = |settings: &Settings| {
            (
                settings.mode,
                settings.depth(),
                settings.active_pacer(),
                settings.active_budget_percent(),
            )
        };
        let found = self
            .scores
            .iter()
            .position(|score| strategy(&score.settings) == strategy(&record.settings));
        let mut score = match found {
            Some(index) => self.scores.remove(index),
            None => Score {
                settings: record.settings,
                statistics: AnnotatedStatistics::default(),
            },
        };
        score.statistics.push(record);
        if self.scores.len() == SCORES_KEPT {
            self.scores.remove(0);
        }
        self.scores.push(score);
    }
}

/// Whether scores under these settings can be compared.
fn same_work(a: &Settings, b: &Settings) -> bool {
    (a.load, a.workload, a.present_mode, a.fps_cap)
        == (b.load, b.workload, b.present_mode, b.fps_cap)
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;
    use crate::timing::{Mode, PresentMode};
    use inflight_scenario::fixtures;

    pub fn setup(settings: Settings) -> Setup {
        Setup {
            settings,
            asked_images: settings.images,
            extent: ash::vk::Extent2D {
                width: 1280,
                height: 720,
            },
            image_counts: Settings::IMAGES,
            present_modes: vec![PresentMode::Fifo, PresentMode::Immediate],
            present_holds_queue: false,
            display_times: false,
            slot_bytes: 0,
            workloads: vec!["particles", "none"],
            caption: String::new(),
            problem: None,
            workload_size: None,
        }
    }

    #[test]
    fn the_scoreboard_keeps_modes_apart_until_the_load_changes() {
        let mut history = History::default();
        for (depth, mode) in [(1, Mode::WaitIdle), (2, Mode::Fences), (1, Mode::WaitIdle)] {
            for frame in fixtures::steady(mode, depth, 4.0, 4.0) {
                history.push(&frame);
            }
        }
        let rates: Vec<_> = history
            .scores
            .iter()
            .map(|score| (score.settings.mode, score.statistics.summary().fps))
            .collect();
        assert_eq!(
            rates,
            [(Mode::Fences, Some(250.0)), (Mode::WaitIdle, Some(125.0))]
        );

        let mut heavier = fixtures::steady(Mode::Fences, 2, 4.0, 8.0)[0];
        heavier.settings.load.gpu_ms = 8.0;
        history.push(&heavier);
        assert_eq!(history.scores.len(), 1);
    }

    #[test]
    fn only_the_latest_frames_and_the_worst_hitches_are_kept() {
        let cost = |frame: u32| {
            (
                1.0,
                if frame % 500 == 499 {
                    f64::from(frame)
                } else {
                    4.0
                },
            )
        };
        let mut history = History::default();
        fixtures::pipeline(2, &(0..5000).map(cost).collect::<Vec<_>>())
            .iter()
            .for_each(|frame| history.push(frame));
        assert_eq!(history.entries.len(), FRAMES_KEPT);
        let worst: Vec<_> = history.hitches.iter().map(|hitch| hitch.frame.0).collect();
        assert_eq!(worst, [4999, 4499, 3999, 3499, 2999, 2499]);
    }
}
