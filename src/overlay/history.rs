//! The recent past, from which the overlay draws. Its memory is bounded.

use crate::engine::ports::Setup;
use crate::timing::{AnnotatedRecord, AnnotatedStatistics, Settings};
use inflight_hud::recent::Recent;
use std::time::Instant;

const SCORES_KEPT: usize = 6;

/// One mode at one depth, under the present load.
pub(super) struct Score {
    pub settings: Settings,
    pub statistics: AnnotatedStatistics,
}

#[derive(Default)]
pub struct History {
    pub(super) recent: Recent,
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
            self.recent.disturb();
        }
        self.setup = Some(setup);
        self.revision += 1;
    }

    pub fn notify(&mut self, text: String) {
        self.notice = Some((Instant::now(), text));
        self.revision += 1;
    }

    pub fn push(&mut self, record: &AnnotatedRecord) {
        let (previous, hitch) = (self.recent.settings(), self.recent.latest_hitch);
        if previous.is_some_and(|previous| !same_work(&previous, &record.settings)) {
            self.scores.clear();
        }
        let record = self.recent.push(record);
        self.revision += u64::from(self.recent.latest_hitch != hitch);
        self.score(&record);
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
}
