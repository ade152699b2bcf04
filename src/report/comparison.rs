//! The same work under several modes or pacers.

mod conclusion;
mod page;

use super::{Outcome, Page, Run, printable, table};
use crate::timing::Mode;
use crate::timing::figures::{UNKNOWN, fps, mean_ms, ms, percent, percent_finely};
use conclusion::{Standing, conclude, winners};
use serde_json::{Value, json};
use std::fmt;

const MOST_CHECKSUMS_NAMED: usize = 4;

/// One strategy's repeats under one load.
pub struct Entry {
    /// The repeat with the median frame rate, with the errors and stale reads of them all.
    pub run: Run,
    /// Every repeat's frame rate, lowest first.
    rates: Vec<f64>,
    /// Every repeat's checksum.
    checksums: Vec<u64>,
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
            checksums: runs.iter().filter_map(|run| run.checksum).collect(),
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
    fn correct(&self) -> impl Iterator<Item = &Entry> {
        (self.entries.iter()).filter(|entry| entry.run.settings.mode.is_correct())
    }

    fn standings(&self) -> Vec<Standing> {
        self.correct().filter_map(Entry::standing).collect()
    }

    /// Who got which checksum, if the correct modes or their repeats got more than one.
    pub fn disagreement(&self) -> Option<String> {
        let mut groups: Vec<(u64, Vec<String>)> = Vec::new();
        for entry in self.correct() {
            for &checksum in &entry.checksums {
                match groups.iter_mut().find(|(own, _)| *own == checksum) {
                    Some((_, names)) if names.contains(&entry.name()) => {}
                    Some((_, names)) => names.push(entry.name()),
                    None => groups.push((checksum, vec![entry.name()])),
                }
            }
        }
        let each = (groups.iter())
            .map(|(checksum, names)| format!("{:08x} under {}", checksum >> 32, names.join(", ")));
        match groups.len() {
            ..=1 => None,
            2..=MOST_CHECKSUMS_NAMED => Some(each.collect::<Vec<_>>().join("; ")),
            count => Some(format!("there are {count} different ones")),
        }
    }

    fn conclusion(&self) -> String {
        let warning = self.disagreement().map(|groups| {
            format!(
                "The checksums differ, so these runs did not compute the same result: {groups}. "
            )
        });
        warning.unwrap_or_default() + &conclude(&self.standings())
    }

    /// The places of the entries that the conclusion names as the best.
    fn winners(&self) -> Vec<usize> {
        let standings = self.standings();
        let winners = winners(&standings);
        let wins = |&place: &usize| {
            winners
                .iter()
                .any(|winner| winner.name == self.entries[place].name())
        };
        (0..self.entries.len()).filter(wins).collect()
    }

    /// An entry's frame rate over that of `fences`, which is the same pipeline unpaced.
    fn throughput(&self, entry: &Entry) -> Option<f64> {
        let unpaced = self
            .entries
            .iter()
            .find(|entry| entry.run.settings.mode == Mode::Fences)?;
        Some(entry.run.summary.fps? / unpaced.run.summary.fps?)
    }

    fn load(&self) -> String {
        self.entries
            .first()
            .map(|entry| entry.run.load())
            .unwrap_or_default()
    }

    /// What was assumed of the load.
    fn notes(&self) -> Vec<String> {
        self.entries
            .first()
            .map(|entry| entry.run.notes())
            .unwrap_or_default()
    }

    /// Without the columns of which nothing is known.
    fn rows(&self) -> Vec<Vec<String>> {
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
        [head].into_iter().chain(body).collect()
    }
}

/// Every load's comparison.
pub struct Comparisons(pub Vec<Comparison>);

impl Outcome for Comparisons {
    fn json(&self) -> Value {
        let mut all = Vec::new();
        for comparison in &self.0 {
            for entry in &comparison.entries {
                let summary = all.push_mut(entry.run.json());
                summary["repeat_fps"] = json!(entry.rates);
                summary["throughput"] = json!(comparison.throughput(entry));
                summary["conclusion"] = json!(comparison.conclusion());
            }
        }
        all.into()
    }

    fn notes(&self) -> Vec<String> {
        self.0.iter().flat_map(Comparison::notes).collect()
    }

    fn page(&self) -> anyhow::Result<Page> {
        page::page(self)
    }
}

impl fmt::Display for Comparisons {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.preamble().join("\n"))?;
        for comparison in &self.0 {
            writeln!(f, "\n\nWith {}:", comparison.load())?;
            for note in comparison.notes() {
                writeln!(f, "{}", printable(&note))?;
            }
            write!(
                f,
                "{}{}",
                table(&comparison.rows()),
                comparison.conclusion()
            )?;
        }
        self.overall().map_or(Ok(()), |rows| {
            write!(f, "\n\nOver all loads:\n{}", table(&rows).trim_end())
        })
    }
}

impl Comparisons {
    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.0.iter().flat_map(|comparison| &comparison.entries)
    }

    fn caveat(&self) -> Option<&'static str> {
        self.entries()
            .find_map(|entry| entry.run.settings.active_pacer()?.caveat())
    }

    /// What ran where, and how to read the tables.
    fn preamble(&self) -> Vec<String> {
        let Some(Entry { run, rates, .. }) = self.entries().next() else {
            return Vec::new();
        };
        let repeats = format!(
            "A row is the median of {} interleaved runs; spread is the range of their rates.",
            rates.len()
        );
        let one_queue = self
            .entries()
            .map(|entry| &entry.run.settings)
            .any(|settings| settings.mode == Mode::AsyncCompute && settings.one_queue);
        let lines = [
            Some(run.origin.to_string()),
            Some(run.work()),
            (rates.len() > 1).then_some(repeats),
            self.caveat().map(|caveat| format!("Each pacer in brackets is {caveat}.")),
            one_queue.then(|| "async-compute ties with timeline: this device has one queue, so step and draw take turns.".into()),
        ];
        lines.into_iter().flatten().collect()
    }

    /// Each strategy over all loads, if those are files or the pacers are rivals.
    fn overall(&self) -> Option<Vec<Vec<String>>> {
        let (comparisons, entries) = (&self.0, &self.0.first()?.entries);
        if self.caveat().is_none() && entries.iter().all(|entry| entry.run.load_file.is_none()) {
            return None;
        }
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
        Some(rows)
    }
}
