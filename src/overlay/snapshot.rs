//! The figures that the panels show until the next refresh.

use super::hint::Hint;
use super::history::History;
use crate::engine::ports::Setup;
use crate::lessons::Course;
use crate::timing::{AnnotatedSummary, Hitch, Settings, Verdict};
use inflight_hud::recent::Point;
use std::time::Duration;

const NOTICE_TIME: Duration = Duration::from_secs(6);

pub struct Snapshot {
    pub revision: u64,
    pub setup: Setup,
    pub summary: AnnotatedSummary,
    pub verdict: Option<Verdict>,
    pub comparing: bool,
    pub capturing: bool,
    /// Oldest first.
    pub points: Vec<Point>,
    pub hitches: Vec<Hitch>,
    pub scores: Vec<(Settings, AnnotatedSummary)>,
    pub notice: Option<String>,
    pub hint: Option<Hint>,
    pub automatic_load: bool,
    pub gpu_slowdown: Option<f64>,
    pub course: Option<Course>,
}

impl Snapshot {
    /// `None` until the engine has been set up.
    pub fn of(history: &History) -> Option<Self> {
        let (setup, summary) = history.present()?;
        let points = history.recent.points(&setup.settings);
        let mut scores: Vec<_> = history
            .scores
            .iter()
            .map(|score| (score.settings, score.statistics.summary()))
            .collect();
        scores
            .sort_by_key(|(settings, _)| (settings.mode, settings.depth(), settings.pacer.name()));
        let notice = history
            .notice
            .as_ref()
            .filter(|(since, _)| since.elapsed() < NOTICE_TIME);
        Some(Self {
            revision: history.revision,
            hint: (history.attempt)
                .and_then(|attempt| Hint::of(attempt, &setup, &summary, history.automatic_load)),
            automatic_load: history.automatic_load,
            gpu_slowdown: history.gpu_slowdown,
            course: history.course.clone(),
            setup,
            verdict: Verdict::of(&summary).map(|verdict| match history.comparing {
                true => Verdict {
                    advice: "Comparing modes; Esc stops.",
                    ..verdict
                },
                false => verdict,
            }),
            comparing: history.comparing,
            capturing: history.capturing,
            summary,
            points,
            hitches: history.recent.hitches.clone(),
            scores,
            notice: notice.map(|(_, text)| text.clone()),
        })
    }

    /// Keeps the `earlier` figures until there are new ones, if only the automatic load has changed.
    /// It changes by itself, and the figures should not blink then.
    pub fn bridging(self, earlier: Option<Self>) -> Self {
        let settings = self.setup.settings;
        let is_refit = |earlier: &Self| {
            earlier.automatic_load
                && settings
                    == Settings {
                        load: settings.load,
                        ..earlier.setup.settings
                    }
        };
        match earlier
            .filter(|earlier| self.automatic_load && self.verdict.is_none() && is_refit(earlier))
        {
            Some(Self {
                summary, verdict, ..
            }) => Self {
                summary,
                verdict,
                ..self
            },
            None => self,
        }
    }
}
