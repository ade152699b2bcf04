//! The same work under several modes or pacers.

mod conclusion;

use super::Run;
use super::table::table;
use crate::timing::Mode;
use crate::timing::figures::{UNKNOWN, fps, mean_ms, ms, percent, percent_finely};
use conclusion::{Standing, conclude};
use serde_json::{Value, json};
use std::fmt::Write as _;

/// One strategy's repeats under one load.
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

    fn name(&self) -> String {
        let settings = &self.run.settings;
        settings.strategy_name()
            + if settings.mode.is_correct() {
                ""
            } else {
                " (wrong)"
            }
    }

    fn standing(&self) -> Option<Standing> {
        let summary = &self.run.summary;
        Some(Standing {
            name: self.name(),
            fps: summary.fps?,
            range: (*self.rates.first()?, *self.rates.last()?),
            latency_ms: summary
                .display_latency_ms
                .or(summary.input_latency_ms)
                .map(|latency| latency.mean),
        })
    }

    fn cells(&self) -> [(&'static str, String); 15] {
        let summary = &self.run.summary;
        let spread = self
            .standing()
            .filter(|_| self.rates.len() > 1)
            .map(|own| (own.range.1 - own.range.0) / own.fps);
        [
            ("mode", self.name()),
            ("depth", self.run.settings.depth().to_string()),
            ("rate", fps(summary.fps)),
            ("spread", percent_finely(spread)),
            ("latency", mean_ms(summary.latency_ms)),
            ("from input", mean_ms(summary.input_latency_ms)),
            ("to display", mean_ms(summary.display_latency_ms)),
            ("missed", percent_finely(summary.missed_refreshes)),
            ("queued", mean_ms(summary.queued_ms)),
            ("CPU", mean_ms(summary.cpu_ms)),
            ("GPU", mean_ms(summary.gpu_ms)),
            ("overlap", percent(summary.overlap)),
            (
                "limit",
                summary
                    .bottleneck
                    .map_or(UNKNOWN, |bottleneck| bottleneck.name())
                    .into(),
            ),
            ("stale", summary.stale_uniform_reads.to_string()),
            (
                "checksum",
                self.run
                    .checksum_text()
                    .map_or(UNKNOWN.into(), |checksum| checksum[..8].into()),
            ),
        ]
    }
}

/// The strategies under one load.
pub struct Comparison {
    pub entries: Vec<Entry>,
}

impl Comparison {
    fn conclusion(&self) -> String {
        let correct = self
            .entries
            .iter()
            .filter(|entry| entry.run.settings.mode.is_correct());
        conclude(&correct.filter_map(Entry::standing).collect::<Vec<_>>())
    }

    /// An entry's frame rate over that of `fences`, which is the same pipeline unpaced.
    fn throughput(&self, entry: &Entry) -> Option<f64> {
        let unpaced = self
            .entries
            .iter()
            .find(|entry| entry.run.settings.mode == Mode::Fences)?;
        Some(entry.run.summary.fps? / unpaced.run.summary.fps?)
    }

    /// Without the columns of which nothing is known.
    fn table(&self) -> String {
        let rows: Vec<_> = self.entries.iter().map(Entry::cells).collect();
        let known = |column: &usize| rows.iter().any(|row| row[*column].1 != UNKNOWN);
        let columns: Vec<_> = (0..rows.first().map_or(0, |row| row.len()))
            .filter(known)
            .collect();
        let head = columns
            .iter()
            .map(|&column| rows[0][column].0.into())
            .collect();
        let body = rows.iter().map(|row| {
            columns
                .iter()
                .map(|&column| row[column].1.clone())
                .collect()
        });
        table(&[head].into_iter().chain(body).collect::<Vec<_>>())
    }
}

pub fn json(comparisons: &[Comparison]) -> Value {
    let mut all = Vec::new();
    for comparison in comparisons {
        for entry in &comparison.entries {
            let summary = all.push_mut(entry.run.json());
            summary["repeat_fps"] = json!(entry.rates);
            summary["throughput"] = json!(comparison.throughput(entry));
            summary["conclusion"] = json!(comparison.conclusion());
        }
    }
    all.into()
}

pub fn text(comparisons: &[Comparison]) -> Result<String, std::fmt::Error> {
    let mut text = String::new();
    let entries = comparisons
        .first()
        .map_or(&[][..], |comparison| &comparison.entries);
    if let Some(Entry { run, rates }) = entries.first() {
        write!(text, "{}\n{}", run.origin, run.work())?;
        if rates.len() > 1 {
            write!(
                text,
                "\nA row is the median of {} interleaved runs; spread is the range of their rates.",
                rates.len()
            )?;
        }
    }
    let caveat = entries
        .iter()
        .find_map(|entry| entry.run.settings.active_pacer()?.caveat());
    if let Some(caveat) = caveat {
        write!(text, "\nEach pacer in brackets is {caveat}.")?;
    }
    for comparison in comparisons {
        let load = comparison
            .entries
            .first()
            .map(|entry| entry.run.load())
            .unwrap_or_default();
        write!(
            text,
            "\n\nWith {load}:\n{}{}",
            comparison.table(),
            comparison.conclusion()
        )?;
    }
    if entries
        .iter()
        .any(|entry| entry.run.load_file.is_some() || caveat.is_some())
    {
        write!(
            text,
            "\n\nOver all loads:\n{}",
            overall(comparisons, entries).trim_end()
        )?;
    }
    Ok(text)
}

fn overall(comparisons: &[Comparison], entries: &[Entry]) -> String {
    let mut rows = vec![
        ["mode", "worst throughput against fences", "mean queued"]
            .map(String::from)
            .to_vec(),
    ];
    for (index, first) in entries.iter().enumerate() {
        let each = || {
            comparisons
                .iter()
                .filter_map(|comparison| Some((comparison, comparison.entries.get(index)?)))
        };
        let worst = each()
            .filter_map(|(comparison, entry)| comparison.throughput(entry))
            .reduce(f64::min);
        let queued: Option<f64> = each()
            .map(|(_, entry)| Some(entry.run.summary.queued_ms?.mean))
            .sum();
        rows.push(vec![
            first.name(),
            percent_finely(worst),
            ms(queued.map(|sum| sum / each().count() as f64)),
        ]);
    }
    table(&rows)
}
