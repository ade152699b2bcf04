//! The same work under several modes or pacers.

mod conclusion;
mod page;
mod sweep;

pub use sweep::Sweep;

use super::{Outcome, Page, Run, Table, printable};
use crate::metrics::{self, COMPARE_COLUMNS, Estimate, Latency, Metric, Unit};
use crate::timing::figures::UNKNOWN;
use crate::timing::{Mode, Verdict};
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
    /// The same for the displayed rate, where there are display times.
    displayed_rates: Vec<f64>,
    /// Every repeat's checksum.
    checksums: Vec<u64>,
}

impl Entry {
    /// `None` without any run.
    pub fn new(mut runs: Vec<Run>) -> Option<Self> {
        let rate = |run: &Run| run.summary.fps.unwrap_or(0.0);
        runs.sort_by(|a, b| rate(a).total_cmp(&rate(b)));
        let mut run = runs.get(runs.len().checked_sub(1)? / 2)?.clone();
        run.validation_errors = runs.iter().map(|run| run.validation_errors).sum();
        let summaries = runs.iter().map(|run| &run.summary);
        run.summary.stale_uniform_reads = summaries.clone().map(|s| s.stale_uniform_reads).sum();
        run.summary.unexpected_stale_reads = summaries.map(|s| s.unexpected_stale_reads).sum();
        let mut displayed_rates: Vec<_> = (runs.iter())
            .filter_map(|run| metrics::DISPLAYED_FPS.value(run))
            .collect();
        displayed_rates.sort_by(f64::total_cmp);
        Some(Self {
            run,
            displayed_rates,
            rates: runs.iter().filter_map(|run| run.summary.fps).collect(),
            checksums: runs.iter().filter_map(|run| run.checksum).collect(),
        })
    }

    fn is_correct(&self) -> bool {
        self.run.settings.mode.is_correct()
    }

    fn name(&self) -> String {
        self.run.settings.strategy_name() + if self.is_correct() { "" } else { " (wrong)" }
    }

    /// The median frame rate, between the lowest and the highest.
    fn rate(&self, metric: Metric) -> Option<Estimate> {
        let (value, rates) = match self.run.summary.displayed {
            Some(displayed) if metric == metrics::DISPLAYED_FPS => {
                (displayed.fps, &self.displayed_rates)
            }
            _ => (self.run.summary.fps?, &self.rates),
        };
        Some(Estimate {
            value,
            low: *rates.first()?,
            high: *rates.last()?,
        })
    }

    /// The range of the repeats' rates, as a share of their median.
    fn spread(&self, rate_metric: Metric) -> Option<f64> {
        let rate = self.rate(rate_metric).filter(|_| self.rates.len() > 1)?;
        Some((rate.high - rate.low) / rate.value)
    }

    /// Its cell in the column of `metric`. The rate has half its spread beside it.
    fn cell(&self, metric: Metric, rate_metric: Metric) -> String {
        match self.spread(rate_metric).filter(|_| metric == rate_metric) {
            Some(spread) => format!(
                "{} ±{}",
                metric.show(&self.run),
                Unit::FineShare.show(spread / 2.0)
            ),
            None => metric.show(&self.run),
        }
    }
}

fn about_repeats(count: usize) -> Option<String> {
    (count > 1).then(|| {
        format!(
            "A row is the median of {count} interleaved runs; ± is half the range of their rates."
        )
    })
}

fn short_checksum(checksum: u64) -> String {
    format!("{:08x}", checksum >> 32)
}

/// The strategies under one load.
pub struct Comparison {
    pub entries: Vec<Entry>,
}

impl Comparison {
    fn runs(&self) -> impl Iterator<Item = &Run> {
        self.entries.iter().map(|entry| &entry.run)
    }

    fn latency(&self) -> Latency {
        Latency::headline(self.runs().map(|run| &run.summary))
    }

    /// The displayed rate if all entries have one, and otherwise the frame rate.
    fn rate(&self) -> Metric {
        metrics::FPS.leading(self.runs().map(|run| &run.summary))
    }

    /// Empty for a replay that cannot rank its modes.
    fn standings(&self) -> Vec<Standing> {
        let standing = |(place, entry): (usize, &Entry)| {
            Some(Standing {
                place,
                name: entry.name(),
                rate: (entry.rate(self.rate()))
                    .filter(|_| entry.is_correct() && entry.run.is_cpu_work_known())?,
                latency_ms: self.latency().metric.value(&entry.run),
                low_fps: metrics::DISPLAYED_LOW.value(&entry.run),
            })
        };
        (0..).zip(&self.entries).filter_map(standing).collect()
    }

    /// Who got which checksum, if correct modes or their repeats got more than one for the same work.
    pub fn disagreement(&self) -> Option<String> {
        let checked = self
            .entries
            .iter()
            .filter(|entry| !entry.checksums.is_empty());
        checked.clone().find_map(|first| {
            Self::checksums_among(
                checked
                    .clone()
                    .filter(|entry| entry.run.frame_work() == first.run.frame_work()),
            )
        })
    }

    fn checksums_among<'a>(entries: impl Iterator<Item = &'a Entry>) -> Option<String> {
        let mut groups: Vec<(u64, Vec<String>)> = Vec::new();
        for entry in entries.filter(|entry| entry.is_correct()) {
            for &checksum in &entry.checksums {
                match groups.iter_mut().find(|(own, _)| *own == checksum) {
                    Some((_, names)) if names.contains(&entry.name()) => {}
                    Some((_, names)) => names.push(entry.name()),
                    None => groups.push((checksum, vec![entry.name()])),
                }
            }
        }
        let each = (groups.iter()).map(|(checksum, names)| {
            format!("{} under {}", short_checksum(*checksum), names.join(", "))
        });
        match groups.len() {
            ..=1 => None,
            2..=MOST_CHECKSUMS_NAMED => Some(each.collect::<Vec<_>>().join("; ")),
            count => Some(format!("there are {count} different ones")),
        }
    }

    /// A sentence and a space, if the checksums differ.
    fn warning(&self) -> String {
        self.disagreement().map_or(String::new(), |groups| {
            format!(
                "The checksums differ, so these runs did not compute the same result: {groups}. "
            )
        })
    }

    fn conclusion(&self) -> String {
        let conclusion = match self.runs().all(Run::is_cpu_work_known) {
            true => conclude(&self.standings(), self.latency().metric.label),
            false => self.replay_ranges(),
        };
        self.warning() + &conclusion
    }

    /// What stands in place of a conclusion when the load's CPU times include waits.
    fn replay_ranges(&self) -> String {
        let line = |entry: &Entry| Some(format!("\n{}: {}.", entry.name(), entry.run.range()?));
        let cause = "The file's CPU times include waits, and the table takes them all for work, so it cannot rank the modes. --cpu-share says how much is work.";
        match self.entries.iter().map(line).collect::<Option<String>>() {
            Some(ranges) => format!("{cause} From none to all of it, the file allows:{ranges}"),
            None => format!("{cause} With --simulate you get the range that the file allows."),
        }
    }

    /// An entry's frame rate over that of `fences`, which is the same pipeline unpaced.
    fn throughput(&self, entry: &Entry) -> Option<f64> {
        let unpaced = self.runs().find(|run| run.settings.mode == Mode::Fences)?;
        Some(entry.run.summary.fps? / unpaced.summary.fps?)
    }

    fn load(&self) -> String {
        self.runs().next().map(Run::load).unwrap_or_default()
    }

    /// What was assumed of the load, and whether the GPU slowed down under it.
    fn notes(&self) -> Vec<String> {
        let assumed = self.runs().next().map(Run::notes).unwrap_or_default();
        assumed
            .into_iter()
            .chain(super::slowdown::note(self.runs()))
            .collect()
    }

    /// The metrics that some entry has.
    fn columns(&self) -> Vec<Metric> {
        let leading = |&metric: &Metric| match metric {
            _ if metric == metrics::FPS => self.rate(),
            _ if metric == metrics::LATENCY => self.latency().metric,
            _ => metric,
        };
        let is_known = |metric: &Metric| self.runs().any(|run| metric.show(run) != UNKNOWN);
        COMPARE_COLUMNS
            .iter()
            .map(leading)
            .filter(is_known)
            .collect()
    }

    /// The checksum that the correct modes agree on, and each mode that read stale uniforms.
    fn checks(&self) -> Vec<String> {
        let correct = self.entries.iter().filter(|entry| entry.is_correct());
        let agreed = correct
            .flat_map(|entry| &entry.checksums)
            .next()
            .filter(|_| self.disagreement().is_none());
        let agreed = agreed.map(|&checksum| {
            format!(
                "Every correct mode computed the same result, with checksum {}.",
                short_checksum(checksum)
            )
        });
        let stale = self.entries.iter().filter(|entry| entry.run.summary.stale_uniform_reads > 0).map(|entry| {
            let (name, frames) = (entry.name(), entry.run.summary.stale_uniform_reads);
            format!("Under {name}, {frames} frames read stale uniforms, which were meant for another frame.")
        });
        agreed.into_iter().chain(stale).collect()
    }

    fn table(&self) -> Table {
        let columns = self.columns();
        let mut table = Table::new(
            ["mode", "depth"]
                .into_iter()
                .chain(columns.iter().map(|metric| metric.label)),
        );
        for entry in &self.entries {
            let cells = columns
                .iter()
                .map(|&metric| entry.cell(metric, self.rate()));
            table.push(
                entry.name(),
                [entry.run.settings.depth().to_string()]
                    .into_iter()
                    .chain(cells),
            );
        }
        table.best = (winners(&self.standings()).iter().map(|own| own.place)).collect();
        table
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
        let legend = self.legend();
        f.write_str(if legend.is_empty() {
            ""
        } else {
            "\n\nColumns:"
        })?;
        let width = legend
            .iter()
            .map(|(heading, _)| heading.chars().count())
            .max()
            .unwrap_or(0);
        for (heading, meaning) in legend {
            write!(f, "\n  {heading:width$}  {meaning}")?;
        }
        for comparison in &self.0 {
            writeln!(f, "\n\nWith {}:", comparison.load())?;
            for note in comparison.notes() {
                writeln!(f, "{}", printable(&note))?;
            }
            write!(f, "{}", comparison.table())?;
            comparison
                .checks()
                .iter()
                .try_for_each(|line| writeln!(f, "{line}"))?;
            f.write_str(&comparison.conclusion())?;
        }
        self.overall().map_or(Ok(()), |table| {
            write!(f, "\n\nOver all loads:\n{}", table.to_string().trim_end())
        })
    }
}

impl Comparisons {
    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.0.iter().flat_map(|comparison| &comparison.entries)
    }

    /// A conclusion, with its load if there are several.
    fn under_load(&self, comparison: &Comparison, conclusion: String) -> String {
        match self.0.len() {
            1 => conclusion,
            _ => format!("With {}. {conclusion}", comparison.load()),
        }
    }

    /// The headings of the tables that need explaining, each with its meaning.
    fn legend(&self) -> Vec<(&'static str, String)> {
        let Some(columns) = self.0.first().map(Comparison::columns) else {
            return Vec::new();
        };
        let explained = columns.iter().filter(|metric| **metric != metrics::FPS);
        let depth = (
            "depth",
            "The number of frames that may be in flight.".into(),
        );
        [depth]
            .into_iter()
            .chain(explained.map(|metric| (metric.label, metric.meaning.into())))
            .collect()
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
        let mut all = self.entries().map(|entry| &entry.run.settings);
        let one_queue = all.any(|own| own.mode == Mode::AsyncCompute && own.one_queue);
        let tie = Verdict::ONE_QUEUE_TIE.to_lowercase();
        let lines = [
            Some(run.origin.to_string()),
            Some(run.work()),
            about_repeats(rates.len()),
            self.caveat()
                .map(|caveat| format!("Each pacer in brackets is {caveat}.")),
            one_queue.then(|| format!("{} {tie}", Mode::AsyncCompute)),
        ];
        lines.into_iter().flatten().collect()
    }

    /// Each strategy over all loads, if those are files or the pacers are rivals.
    fn overall(&self) -> Option<Table> {
        let (comparisons, entries) = (&self.0, &self.0.first()?.entries);
        if self.caveat().is_none() && entries.iter().all(|entry| entry.run.load_file.is_none()) {
            return None;
        }
        let mut table = Table::new(["mode", "worst throughput against fences", "mean queued"]);
        for (index, first) in entries.iter().enumerate() {
            let each = (comparisons.iter()).filter_map(|all| Some((all, all.entries.get(index)?)));
            let throughputs = each
                .clone()
                .filter_map(|(all, entry)| all.throughput(entry));
            let worst = Unit::FineShare.show(throughputs.reduce(f64::min));
            let queued = each
                .clone()
                .map(|(_, entry)| metrics::QUEUED.value(&entry.run));
            let mean = queued
                .sum::<Option<f64>>()
                .map(|sum| sum / each.count() as f64);
            table.push(first.name(), [worst, Unit::Ms.show(mean)]);
        }
        Some(table)
    }
}
