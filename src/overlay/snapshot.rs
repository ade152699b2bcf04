//! The figures that the panels show until the next refresh.

use super::history::History;
use crate::engine::ports::Setup;
use crate::timing::{AnnotatedStatistics, AnnotatedSummary, Hitch, Settings, Verdict};
use std::time::Duration;

/// The stretch that the headline figures cover, unless it holds too few frames.
const FIGURES_MS: f64 = 2000.0;
const FEWEST_FRAMES: usize = 12;
const GRAPH_MS: f64 = 10_000.0;
const NOTICE_TIME: Duration = Duration::from_secs(6);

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
}

impl Snapshot {
    /// `None` until the engine has been set up.
    pub fn of(history: &History) -> Option<Self> {
        let setup = history.setup()?.clone();
        let entries = &history.entries;
        let now_ms = entries.back().map_or(0.0, |entry| entry.record.end_ms());
        let since =
            |age_ms: f64| entries.partition_point(|entry| entry.record.begin_ms < now_ms - age_ms);
        let current = entries
            .iter()
            .rposition(|entry| entry.record.settings != setup.settings)
            .map_or(0, |last| last + 1);

        // A few frames before the measured ones give the first interval and overlap their start.
        let measured = since(FIGURES_MS)
            .min(entries.len().saturating_sub(FEWEST_FRAMES))
            .max(current);
        let lead_in = measured
            .saturating_sub(setup.settings.depth() as usize)
            .max(current);
        let mut statistics = AnnotatedStatistics::default();
        for (index, entry) in (lead_in..).zip(entries.range(lead_in..)) {
            let mut record = entry.record;
            record.warmup |= index < measured;
            record.stale_uniform &= !record.warmup;
            statistics.push(&record);
        }
        let summary = statistics.summary();

        let first = since(GRAPH_MS);
        let points = (first..)
            .zip(entries.range(first..))
            .map(|(index, entry)| Point {
                at_ms: entry.record.start_ms(),
                frame_ms: entry.interval.map(|interval| interval.ms),
                latency_ms: entry.record.latency_ms(),
                animation_error_ms: entry.interval.map(|interval| interval.animation_error_ms),
                changed: entry.changed,
                current: index >= current && !entry.record.warmup,
            });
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
            points: points.collect(),
            hitches: history.hitches.clone(),
            scores,
            notice: notice.map(|(_, text)| text.clone()),
        })
    }
}
