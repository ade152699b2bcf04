//! The recent past, from which the overlay draws. Its memory is bounded.

use super::hint::Attempt;
use crate::engine::ports::Setup;
use crate::lessons::Course;
use crate::timing::{AnnotatedRecord, AnnotatedStatistics, AnnotatedSummary, Load, Settings};
use inflight_hud::recent::Recent;
use std::time::Instant;

/// One mode at one depth, under the present load.
pub(super) struct Score {
    pub settings: Settings,
    pub statistics: AnnotatedStatistics,
}

#[derive(Default)]
pub struct History {
    pub(super) recent: Recent,
    /// In the order in which they were first tried.
    pub(super) scores: Vec<Score>,
    pub(super) notice: Option<(Instant, String)>,
    /// Rises with whatever should be shown without delay.
    pub(super) revision: u64,
    /// Whether a comparison chooses the settings, so that keys would change nothing.
    pub comparing: bool,
    /// Whether the R key's capture is being written.
    pub capturing: bool,
    /// How many times slower the GPU runs than when the load was calibrated.
    pub gpu_slowdown: Option<f64>,
    pub(super) automatic_load: bool,
    pub(super) course: Option<Course>,
    pub(super) attempt: Option<Attempt>,
    /// Whether the load has been automatic since the scoreboard began.
    scores_are_automatic: bool,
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

    /// The setup, and the figures of the latest frames under it.
    pub fn present(&self) -> Option<(Setup, AnnotatedSummary)> {
        let setup = self.setup.clone()?;
        let summary = self.recent.summary(&setup.settings);
        Some((setup, summary))
    }

    /// Takes the state of the automatic load and of the lessons.
    pub fn guided(&mut self, automatic_load: bool, course: Option<&Course>) {
        let outline = |automatic: bool, course: Option<&Course>| {
            (automatic, course.map(|own| (own.position, own.running())))
        };
        if outline(automatic_load, course) != outline(self.automatic_load, self.course.as_ref()) {
            self.revision += 1;
        }
        (self.automatic_load, self.course) = (automatic_load, course.cloned());
    }

    pub fn attempted(&mut self, attempt: Attempt) {
        self.attempt = Some(attempt);
        self.revision += 1;
    }

    pub fn notify(&mut self, text: String) {
        self.notice = Some((Instant::now(), text));
        self.revision += 1;
    }

    pub fn push(&mut self, record: &AnnotatedRecord) {
        let (previous, hitch) = (self.recent.settings(), self.recent.latest_hitch);
        // The automatic load changes only to keep the whole work the same.
        let is_automatic = self.automatic_load && self.course.is_none();
        let is_refitted = is_automatic && self.scores_are_automatic;
        if previous.is_none_or(|previous| !same_work(previous, record.settings, is_refitted)) {
            self.scores.clear();
            self.scores_are_automatic = true;
        }
        self.scores_are_automatic &= is_automatic;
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
        let score = match found {
            Some(index) => &mut self.scores[index],
            None => self.scores.push_mut(Score {
                settings: record.settings,
                statistics: AnnotatedStatistics::default(),
            }),
        };
        score.statistics.push(record);
    }
}

/// Whether scores under these settings can be compared.
fn same_work(a: Settings, b: Settings, is_refitted: bool) -> bool {
    let work = |own: Settings| {
        let load = match is_refitted {
            true => Load {
                cpu_ms: 0.0,
                gpu_ms: 0.0,
                ..own.load
            },
            false => own.load,
        };
        (load, own.workload, own.present_mode, own.fps_cap)
    };
    work(a) == work(b)
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;
    use crate::timing::{Mode, PresentMode};
    use inflight_scenario::fixtures;

    pub fn setup(settings: Settings) -> Setup {
        Setup {
            settings,
            asked: settings,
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
            [(Mode::WaitIdle, Some(125.0)), (Mode::Fences, Some(250.0))]
        );

        let mut heavier = fixtures::steady(Mode::Fences, 2, 4.0, 8.0)[0];
        heavier.settings.load.gpu_ms = 8.0;
        history.push(&heavier);
        assert_eq!(history.scores.len(), 1);
    }

    #[test]
    fn the_scoreboard_loses_no_row_to_more_modes_or_to_the_automatic_load() {
        let mut history = History::default();
        history.guided(true, None);
        for (mode, refitted_ms) in Mode::ALL.into_iter().zip(1..) {
            let mut frame = fixtures::steady(mode, 2, 4.0, 4.0)[0];
            frame.settings.load.gpu_ms = refitted_ms.into();
            history.push(&frame);
        }
        assert_eq!(history.scores.len(), Mode::ALL.len());
    }
}
