//! A comparison of settings, judged by work a second and latency.

use super::{Comparison, Comparisons, Entry};
use crate::metrics::{self, Latency, Unit};
use crate::report::chart::{self, Axis, Point, Rank};
use crate::report::work::WorkUnit;
use crate::report::{Outcome, Page, Run, Table, printable};
use anyhow::Result;
use serde_json::{Value, json};
use std::fmt;

/// The share of the best throughput that a recommendation may give up for less latency.
const TOLERANCE: f64 = 0.02;
/// Figures that differ by less than this share are equal but for rounding.
const ROUNDING: f64 = 1e-6;

/// A setting that a sweep may vary.
struct Parameter {
    heading: &'static str,
    option: &'static str,
    /// `None` where it has no effect.
    value: fn(&Run) -> Option<String>,
}

#[rustfmt::skip]
const PARAMETERS: [Parameter; 7] = [
    Parameter { heading: "mode", option: "--mode", value: |run| Some(run.settings.mode.to_string()) },
    Parameter { heading: "pacer", option: "--pacer", value: |run| Some(run.settings.active_pacer()?.name().into()) },
    Parameter { heading: "size", option: "--size", value: |run| Some(run.size()?.to_string()) },
    Parameter { heading: "steps", option: "--steps", value: |run| Some(run.settings.steps.to_string()) },
    Parameter { heading: "depth", option: "--frames-in-flight", value: |run| Some(run.settings.depth().to_string()) },
    Parameter { heading: "images", option: "--images", value: |run| Some(run.settings.images.to_string()) },
    Parameter { heading: "budget", option: "--budget", value: |run| Some(run.settings.active_budget_percent()?.to_string()) },
];

/// A correct setting's result.
#[derive(Clone, Copy)]
struct Score {
    work: f64,
    latency_ms: Option<f64>,
}

impl Score {
    /// Whether it is better in one figure and no worse in the other.
    fn beats(self, other: Self) -> bool {
        let speed = self.work / other.work - 1.0;
        let promptness =
            (other.latency_ms.zip(self.latency_ms)).map_or(0.0, |(theirs, own)| theirs / own - 1.0);
        speed.min(promptness) > -ROUNDING && speed.max(promptness) > ROUNDING
    }
}

/// The places of the setting with the most work, and of the one with the least latency within
/// [`TOLERANCE`] of it.
fn fastest_and_recommended(scores: &[Option<Score>]) -> Option<(usize, usize)> {
    let known = || {
        (0..)
            .zip(scores)
            .filter_map(|(place, score)| Some((place, (*score)?)))
    };
    let (fastest, best) = known().min_by(|a, b| b.1.work.total_cmp(&a.1.work))?;
    let near = known()
        .filter(|(_, own)| own.work >= best.work * (1.0 - TOLERANCE) && is_unbeaten(*own, scores));
    let latency = |score: Score| score.latency_ms.unwrap_or(f64::INFINITY);
    let (recommended, _) = near.min_by(|a, b| latency(a.1).total_cmp(&latency(b.1)))?;
    Some((fastest, recommended))
}

fn is_unbeaten(score: Score, all: &[Option<Score>]) -> bool {
    !all.iter().flatten().any(|other| other.beats(score))
}

/// The settings under one load, judged.
struct Judged<'a> {
    comparison: &'a Comparison,
    varied: Vec<&'static Parameter>,
    unit: WorkUnit,
    latency: Latency,
    /// For each entry.
    scores: Vec<Option<Score>>,
    ranks: Vec<Rank>,
    /// The places of the fastest setting and of the recommended one.
    picks: Option<(usize, usize)>,
}

impl<'a> Judged<'a> {
    fn new(comparison: &'a Comparison) -> Self {
        let (unit, latency) = (WorkUnit::of(comparison.runs()), comparison.latency());
        let score = |entry: &Entry| {
            Some(Score {
                work: unit.per_second(&entry.run).filter(|_| entry.is_correct())?,
                latency_ms: latency.metric.value(&entry.run),
            })
        };
        let scores: Vec<_> = comparison.entries.iter().map(score).collect();
        let picks = fastest_and_recommended(&scores)
            .filter(|_| comparison.runs().all(Run::is_cpu_work_known));
        let rank = |(place, score): (usize, &Option<Score>)| match score {
            _ if picks.is_some_and(|(_, recommended)| recommended == place) => Rank::Chosen,
            Some(score) if is_unbeaten(*score, &scores) => Rank::Front,
            _ => Rank::Beaten,
        };
        let varies = |parameter: &&Parameter| {
            let mut values = comparison.runs().filter_map(parameter.value);
            let first = values.next();
            values.any(|value| Some(value) != first)
        };
        Self {
            comparison,
            varied: PARAMETERS.iter().filter(varies).collect(),
            unit,
            latency,
            ranks: scores.iter().enumerate().map(rank).collect(),
            scores,
            picks,
        }
    }

    /// What distinguishes a setting, with each parameter called as `word` says.
    fn name(&self, place: usize, word: fn(&Parameter) -> &'static str, between: &str) -> String {
        let run = &self.comparison.entries[place].run;
        let part = |parameter: &&Parameter| {
            Some(format!("{} {}", word(parameter), (parameter.value)(run)?))
        };
        self.varied
            .iter()
            .filter_map(part)
            .collect::<Vec<_>>()
            .join(between)
    }

    fn options(&self, place: usize) -> String {
        self.name(place, |parameter| parameter.option, " ")
    }

    fn load(&self) -> String {
        let is_bare =
            |run: &Run| run.load_file.is_none() && run.settings.load == Default::default();
        match self.comparison.runs().all(is_bare) {
            true => "no added load".into(),
            false => self.comparison.load(),
        }
    }

    fn conclusion(&self) -> String {
        if !self.comparison.runs().all(Run::is_cpu_work_known) {
            return "The file's CPU times include waits, so no setting can be recommended. --cpu-share says how much is work.".into();
        }
        let picked = self.picks.and_then(|(fastest, place)| {
            Some((fastest, self.scores[fastest]?, place, self.scores[place]?))
        });
        let (Some((fastest, best, place, own)), false) = (picked, self.varied.is_empty()) else {
            return "A recommendation needs two settings that differ in effect, under correct modes.".into();
        };
        let (unit, entries) = (self.unit.name(), &self.comparison.entries);
        let work = Unit::PerSecond
            .show(own.work)
            .replace("/s", &format!(" {unit} a second"));
        let mut text = format!(
            "{}Recommended: {}, with {work}",
            self.comparison.warning(),
            self.options(place)
        );
        text += &match own.latency_ms {
            Some(ms) => format!(" and a latency of {}.", Unit::FineMs.show(ms)),
            None => ". Latency is n/a on this device, so it had no say.".into(),
        };
        let loss = 1.0 - own.work / best.work;
        if loss > ROUNDING {
            text += &format!(
                " The fastest, {}, does {} more at a latency of {}.",
                self.options(fastest),
                Unit::FineShare.show(best.work / own.work - 1.0),
                Unit::FineMs.show(best.latency_ms)
            );
        }
        let spread = [place, fastest]
            .iter()
            .filter_map(|&place| entries[place].spread(metrics::FPS))
            .fold(0.0, f64::max);
        if spread > TOLERANCE {
            text += &format!(
                " Repeats near the top differ by {}, so raise --seconds or --repeats to be sure.",
                Unit::FineShare.show(spread)
            );
        }
        text
    }

    fn table(&self) -> Table {
        let work = format!("{}/s", self.unit.name());
        let figures = [&work, "of best", "±", "latency", "frame rate", "limit"];
        let parameters = self.varied.iter().map(|parameter| parameter.heading);
        let mut table = Table::new([""].into_iter().chain(parameters).chain(figures));
        let best = self.picks.and_then(|(fastest, _)| self.scores[fastest]);
        for (entry, rank) in self.comparison.entries.iter().zip(&self.ranks) {
            let (run, work) = (&entry.run, self.unit.per_second(&entry.run));
            let values =
                (self.varied.iter()).map(|parameter| (parameter.value)(run).unwrap_or("-".into()));
            let figures = [
                Unit::PerSecond.show(work).replace("/s", ""),
                Unit::FineShare.show(work.zip(best).map(|(work, best)| work / best.work)),
                Unit::FineShare.show(entry.spread(metrics::FPS).map(|spread| spread / 2.0)),
                Unit::FineMs.show(self.latency.metric.value(run)),
                metrics::FPS.show(run),
                metrics::BOTTLENECK.show(run),
            ];
            let mark = match rank {
                Rank::Chosen => ">",
                Rank::Front => "*",
                Rank::Beaten if entry.is_correct() => "",
                Rank::Beaten => "wrong",
            };
            table.push(mark, values.chain(figures));
        }
        table.drop_unknown_columns();
        table
            .best
            .extend(self.picks.map(|(_, recommended)| recommended));
        table
    }

    fn legend(&self) -> [String; 3] {
        let Latency { start, end, .. } = self.latency;
        [
            format!(
                "> is recommended: the least latency within {:.0}% of the most work a second.",
                TOLERANCE * 100.0
            ),
            "* marks the other settings that none beats on both work and latency.".into(),
            format!(
                "Latency is a frame's mean time from {start} to the {end}. Depth is the frames in flight."
            ),
        ]
    }

    fn plot(&self, page: &mut Page) -> Result<()> {
        let point = |(place, score): (usize, &Option<Score>)| {
            Some(Point {
                name: self.name(place, |parameter| parameter.heading, ", "),
                at: ((*score)?.latency_ms?, (*score)?.work),
                rank: self.ranks[place],
            })
        };
        let points: Vec<_> = self.scores.iter().enumerate().filter_map(point).collect();
        let x = Axis::new("latency", Unit::Ms).log_if(true);
        let y = Axis::new(&format!("{} a second", self.unit.name()), Unit::PerSecond);
        let legend = [
            (Rank::Chosen, "recommended"),
            (Rank::Front, "unbeaten"),
            (Rank::Beaten, "beaten on both"),
        ];
        let legend = legend.map(|(rank, name)| (name, rank.css_color()));
        page.figure(
            "Work against latency: up and to the left is better",
            &legend,
            chart::scatter(&x, &y, &points)?,
        );
        Ok(())
    }
}

/// Comparisons whose entries differ in their settings.
pub struct Sweep<'a>(pub &'a Comparisons);

impl Sweep<'_> {
    fn judged(&self) -> impl Iterator<Item = Judged<'_>> {
        self.0.0.iter().map(Judged::new)
    }

    /// What ran where. It leaves out the settings that vary.
    fn preamble(&self) -> Vec<String> {
        let (Some(judged), Some(Entry { run, rates, .. })) =
            (self.judged().next(), self.0.entries().next())
        else {
            return Vec::new();
        };
        let is_fixed = |parameter: &&Parameter| {
            judged
                .varied
                .iter()
                .all(|varied| varied.option != parameter.option)
        };
        let fixed = PARAMETERS.iter().filter(is_fixed);
        let fixed = fixed.filter_map(|parameter| {
            Some(format!("{} {}", parameter.heading, (parameter.value)(run)?))
        });
        let workload = run
            .drawn
            .map(|_| format!("workload {}", run.settings.workload));
        let shared: Vec<_> = workload.into_iter().chain(fixed).collect();
        let mut lines = vec![run.origin.to_string(), shared.join(", ")];
        lines.extend(super::about_repeats(rates.len()));
        lines.extend(judged.legend());
        lines
    }
}

impl Outcome for Sweep<'_> {
    fn json(&self) -> Value {
        let mut all = Vec::new();
        for judged in self.judged() {
            let conclusion = judged.conclusion();
            for (entry, &rank) in judged.comparison.entries.iter().zip(&judged.ranks) {
                let summary = all.push_mut(entry.run.json());
                summary["repeat_fps"] = json!(entry.rates);
                summary["work_per_second"] = json!(judged.unit.per_second(&entry.run));
                summary["work_unit"] = json!(judged.unit.name());
                summary["pareto"] = json!(rank != Rank::Beaten);
                summary["recommended"] = json!(rank == Rank::Chosen);
                summary["conclusion"] = json!(conclusion);
            }
        }
        all.into()
    }

    fn notes(&self) -> Vec<String> {
        self.0.notes()
    }

    fn page(&self) -> Result<Page> {
        let conclusions: Vec<_> = self
            .judged()
            .map(|judged| self.0.under_load(judged.comparison, judged.conclusion()))
            .collect();
        let mut page = Page::new("inflight compare: a sweep", &conclusions.join("\n"));
        for judged in self.judged() {
            page.heading(&format!("With {}", judged.load()));
            judged.plot(&mut page)?;
            page.table(&judged.table()).notes(judged.comparison.notes());
        }
        page.notes(self.preamble());
        Ok(page)
    }
}

impl fmt::Display for Sweep<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.preamble().join("\n"))?;
        for judged in self.judged() {
            writeln!(f, "\n\nWith {}:", judged.load())?;
            for note in judged.comparison.notes() {
                writeln!(f, "{}", printable(&note))?;
            }
            write!(f, "{}{}", judged.table(), judged.conclusion())?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_least_latency_within_two_percent_is_recommended() {
        let figures = [
            (700.0, 1.0),
            (979.0, 2.0),
            (981.0, 3.0),
            (1000.0, 9.0),
            (990.0, 9.5),
            (1000.0, 12.0),
        ];
        let scores = figures.map(|(work, ms)| {
            Some(Score {
                work,
                latency_ms: Some(ms),
            })
        });
        assert_eq!(fastest_and_recommended(&scores), Some((3, 2)));
        let unbeaten = scores.map(|score| score.is_some_and(|own| is_unbeaten(own, &scores)));
        assert_eq!(unbeaten, [true, true, true, true, false, false]);
        let untimed = figures.map(|(work, _)| {
            Some(Score {
                work,
                latency_ms: None,
            })
        });
        assert_eq!(fastest_and_recommended(&untimed), Some((3, 3)));
    }
}
