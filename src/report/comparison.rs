//! The same work under several modes.

use super::Run;
use super::devices::describe;
use super::table::table;
use crate::timing::figures::{UNKNOWN, fps, mean_ms, ms, percent};
use crate::timing::{Load, Mode};
use serde_json::{Value, json};
use std::fmt::Write as _;

/// Figures closer than this are called a tie.
const TIE: f64 = 0.02;

/// One mode's repeats under one load.
pub struct Entry {
    /// The repeat with the median frame rate, with the errors and stale reads of them all.
    pub run: Run,
    /// Every repeat's frame rate, lowest first.
    rates: Vec<f64>,
}

impl Entry {
    /// `None` without any run.
    pub fn new(mut runs: Vec<Run>) -> Option<Self> {
        runs.sort_by(|a, b| {
            a.summary
                .fps
                .unwrap_or(0.0)
                .total_cmp(&b.summary.fps.unwrap_or(0.0))
        });
        let mut run = runs.get(runs.len().checked_sub(1)? / 2)?.clone();
        run.validation_errors = runs.iter().map(|run| run.validation_errors).sum();
        run.summary.stale_uniform_reads =
            runs.iter().map(|run| run.summary.stale_uniform_reads).sum();
        run.summary.unexpected_stale_reads = runs
            .iter()
            .map(|run| run.summary.unexpected_stale_reads)
            .sum();
        Some(Self {
            run,
            rates: runs.iter().filter_map(|run| run.summary.fps).collect(),
        })
    }

    fn standing(&self) -> Option<Standing> {
        Some(Standing {
            mode: self.run.setup.settings.mode,
            fps: self.run.summary.fps?,
            range: (*self.rates.first()?, *self.rates.last()?),
            latency_ms: self.run.summary.latency_ms.map(|latency| latency.mean),
        })
    }

    fn row(&self) -> Vec<String> {
        let (summary, settings) = (&self.run.summary, self.run.setup.settings);
        let spread = self
            .standing()
            .filter(|_| self.rates.len() > 1)
            .map(|standing| {
                format!(
                    "{:.1}%",
                    (standing.range.1 - standing.range.0) / standing.fps * 100.0
                )
            });
        vec![
            format!(
                "{}{}",
                settings.mode,
                if settings.mode.is_correct() {
                    ""
                } else {
                    " (wrong)"
                }
            ),
            settings.depth().to_string(),
            fps(summary.fps),
            spread.unwrap_or(UNKNOWN.into()),
            mean_ms(summary.latency_ms),
            mean_ms(summary.queued_ms),
            mean_ms(summary.cpu_ms),
            mean_ms(summary.gpu_ms),
            percent(summary.overlap),
            summary
                .bottleneck
                .map_or(UNKNOWN, |bottleneck| bottleneck.name())
                .into(),
            summary.stale_uniform_reads.to_string(),
            self.run
                .checksum_text()
                .map_or(UNKNOWN.into(), |checksum| checksum[..8].into()),
        ]
    }
}

/// The modes under one load.
pub struct Comparison {
    pub load: Load,
    pub entries: Vec<Entry>,
}

impl Comparison {
    fn conclusion(&self) -> String {
        conclude(
            &self
                .entries
                .iter()
                .filter_map(Entry::standing)
                .collect::<Vec<_>>(),
        )
    }
}

pub fn json(comparisons: &[Comparison]) -> Value {
    let mut all = Vec::new();
    for comparison in comparisons {
        for entry in &comparison.entries {
            let summary = all.push_mut(entry.run.json());
            summary["repeat_fps"] = json!(entry.rates);
            summary["conclusion"] = json!(comparison.conclusion());
        }
    }
    all.into()
}

pub fn text(comparisons: &[Comparison]) -> Result<String, std::fmt::Error> {
    let mut text = String::new();
    if let Some(Entry { run, rates }) = comparisons
        .first()
        .and_then(|comparison| comparison.entries.first())
    {
        writeln!(text, "{}\n{}", describe(&run.adapter), run.work())?;
        write!(
            text,
            "Interleaved runs of each mode: {}. A row is the median run; spread is the range of their rates.",
            rates.len()
        )?;
    }
    for comparison in comparisons {
        let head = [
            "mode", "depth", "rate", "spread", "latency", "queued", "CPU", "GPU", "overlap",
            "limit", "stale", "checksum",
        ];
        let rows: Vec<_> = [head.map(String::from).to_vec()]
            .into_iter()
            .chain(comparison.entries.iter().map(Entry::row))
            .collect();
        write!(
            text,
            "\n\nWith {} added:\n{}{}",
            comparison.load,
            table(&rows),
            comparison.conclusion()
        )?;
    }
    Ok(text)
}

#[derive(Clone, Copy)]
struct Standing {
    mode: Mode,
    fps: f64,
    range: (f64, f64),
    latency_ms: Option<f64>,
}

/// Picks, of the correct modes at the top frame rate, the first with the least latency.
fn conclude(standings: &[Standing]) -> String {
    let correct = || {
        standings
            .iter()
            .filter(|standing| standing.mode.is_correct())
    };
    let by_rate = |a: &&Standing, b: &&Standing| a.fps.total_cmp(&b.fps);
    let (Some(fastest), Some(slowest), 2..) = (
        correct().max_by(by_rate),
        correct().min_by(by_rate),
        correct().count(),
    ) else {
        return "A conclusion needs two correct modes.".into();
    };
    let keeps_up = |standing: &&Standing| {
        standing.fps >= fastest.fps * (1.0 - TIE) || standing.range.1 >= fastest.range.0
    };
    let least = correct()
        .filter(keeps_up)
        .filter_map(|standing| standing.latency_ms)
        .reduce(f64::min);
    let winners: Vec<_> = correct()
        .filter(keeps_up)
        .filter(|standing| standing.latency_ms <= least.map(|ms| ms * (1.0 + TIE)))
        .collect();
    let names = winners
        .iter()
        .map(|winner| winner.mode.name())
        .collect::<Vec<_>>()
        .join(", ");
    let best = winners.first().unwrap_or(&fastest);
    if !keeps_up(&slowest) {
        let (gain, latency, against) = (
            best.fps / slowest.fps,
            ms(best.latency_ms),
            ms(slowest.latency_ms),
        );
        format!(
            "Best: {names}, at {gain:.2}x the frame rate of {}, with a latency of {latency} against {against}.",
            slowest.mode
        )
    } else if winners.len() < correct().count() {
        format!(
            "The frame rates tie. Least latency: {names}, at {}.",
            ms(best.latency_ms)
        )
    } else {
        "No difference between these modes on this device.".into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn standing(mode: Mode, fps: f64, latency_ms: f64) -> Standing {
        Standing {
            mode,
            fps,
            range: (fps - 1.0, fps + 1.0),
            latency_ms: Some(latency_ms),
        }
    }

    #[test]
    fn the_best_has_the_top_rate_and_then_the_least_latency_and_is_correct() {
        let standings = [
            standing(Mode::WaitIdle, 200.0, 5.0),
            standing(Mode::PerImage, 251.0, 12.0),
            standing(Mode::Fences, 250.0, 8.0),
            standing(Mode::Timeline, 249.0, 8.1),
            standing(Mode::SharedUniform, 400.0, 1.0),
        ];
        let best = "Best: fences, timeline, at 1.25x the frame rate of wait-idle, with a latency of 8.00 ms against 5.00 ms.";
        assert_eq!(conclude(&standings), best);
        assert_eq!(
            conclude(&standings[1..]),
            "The frame rates tie. Least latency: fences, timeline, at 8.00 ms."
        );
        assert_eq!(
            conclude(&standings[2..]),
            "No difference between these modes on this device."
        );
        assert_eq!(
            conclude(&standings[3..]),
            "A conclusion needs two correct modes."
        );
    }
}
