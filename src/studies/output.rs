//! Answers as text, as JSON and as a page.

mod plot;

use super::findings::{Axis, Chart, Marks, Row, Table, Unit};
use super::spread::Spread;
use super::{Answer, Study};
use crate::report::{Origin, Page, chart, table};
use crate::timing::figures::UNKNOWN;
use anyhow::Result;
use serde_json::{Map, Value, json};
use std::fmt;

const LINE: usize = 100;
const SPREAD: &str = "A figure is the median of interleaved repeats, ± half their range without the highest and the lowest sixth. Two figures count as different only if those ranges are apart and the medians differ by more than 5%.";

/// What a reader has to know about a set of answers.
pub struct Conditions {
    pub origin: Origin,
    pub quick: bool,
    pub validating: bool,
}

impl Conditions {
    fn notes(&self) -> Vec<String> {
        let caveats = [
            (
                self.quick,
                "A quick run has smaller sizes and fewer repeats.",
            ),
            (
                self.validating,
                "The validation layer slows every call, so these times say little.",
            ),
            (
                cfg!(debug_assertions),
                "This is a debug build, whose CPU code is many times slower.",
            ),
        ];
        let caveats = caveats
            .into_iter()
            .filter_map(|(applies, text)| applies.then_some(text));
        let reading: Vec<_> = [SPREAD].into_iter().chain(caveats).collect();
        vec![format!("Device: {}", self.origin), reading.join(" ")]
    }
}

impl fmt::Display for Conditions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&wrapped(&self.notes().join("\n")))
    }
}

/// Never parts a figure from its unit.
fn wrapped(text: &str) -> String {
    const NO_BREAK: &str = "\u{a0}";
    let units = ["ms", "µs", "fps", "Hz", "KiB", "MiB", "GiB", "GB/s"];
    let bind = |text: String, unit| text.replace(&format!(" {unit}"), &format!("{NO_BREAK}{unit}"));
    let options = textwrap::Options::new(LINE).word_splitter(textwrap::WordSplitter::NoHyphenation);
    textwrap::fill(&units.into_iter().fold(text.into(), bind), options).replace(NO_BREAK, " ")
}

pub fn list(studies: &[Study]) -> String {
    let width = studies
        .iter()
        .map(|study| study.name.len())
        .max()
        .unwrap_or(0);
    let lines = studies
        .iter()
        .map(|study| format!("{:width$}  {}\n", study.name, study.question));
    lines.collect::<String>()
        + "\nRun one with `inflight study NAME`, or all with `inflight study all`. --quick takes less time."
}

pub fn list_json(studies: &[Study]) -> Value {
    studies
        .iter()
        .map(|study| json!({"study": study.name, "question": study.question}))
        .collect()
}

/// The range is given as a percentage of the median, unless that would mislead.
fn cell(unit: Unit, spread: &Spread) -> String {
    let (median, margin) = (unit.show(spread.median), spread.margin());
    let percent = |distance: f64| distance / spread.median.abs() * 100.0;
    match unit {
        _ if margin == 0.0 => median,
        Unit::Share => format!("{median} ±{:.1}", margin * 100.0),
        Unit::Count => format!("{median} ±{}", margin.ceil()),
        _ if percent(margin) < 50.0 => format!("{median} ±{:.0}%", percent(margin)),
        Unit::Ms | Unit::Fps | Unit::GigabytesPerSecond if spread.median > 0.0 => {
            let (above, below) = (spread.high - spread.median, spread.median - spread.low);
            format!("{median} +{:.0}/-{:.0}%", percent(above), percent(below))
        }
        _ => format!("{median} ±{}", unit.show(margin)),
    }
}

impl Table {
    /// The head and the rows.
    fn cells(&self) -> Vec<Vec<String>> {
        let columns = self.rows.iter().take(1).flat_map(|row| &row.cells);
        let head = [self.cases]
            .into_iter()
            .chain(columns.map(|(column, _)| column.heading));
        let line = |row: &Row| {
            let cells = row.cells.iter().map(|(column, spread)| {
                spread
                    .as_ref()
                    .map_or(UNKNOWN.into(), |spread| cell(column.unit, spread))
            });
            [row.case.clone()].into_iter().chain(cells).collect()
        };
        [head.map(Into::into).collect()]
            .into_iter()
            .chain(self.rows.iter().map(line))
            .collect()
    }

    fn json(&self) -> Value {
        let row = |row: &Row| {
            let mut object = Map::from_iter([("case".into(), json!(row.case))]);
            for (column, spread) in &row.cells {
                object.insert(column.key.into(), json!(spread.as_ref().map(Spread::json)));
            }
            object
        };
        json!({"title": self.title, "cases": self.cases, "rows": self.rows.iter().map(row).collect::<Vec<_>>()})
    }
}

impl Spread {
    fn json(&self) -> Value {
        json!({"median": self.median, "low": self.low, "high": self.high, "repeats": self.repeats})
    }
}

impl Chart {
    fn json(&self) -> Value {
        let mut chart = json!({"title": self.title, "unit": self.unit.name()});
        match &self.marks {
            Marks::Bars(bars) => {
                chart["bars"] = bars
                    .iter()
                    .map(|(name, spread)| json!({"name": name, "value": spread.median}))
                    .collect();
            }
            Marks::Lines { x, series, .. } => {
                chart["x"] = json!({"name": x.name, "unit": x.unit.name()});
                chart["lines"] = series
                    .iter()
                    .map(|line| json!({"name": line.name, "points": line.points}))
                    .collect();
            }
        }
        chart
    }

    fn add_to(&self, page: &mut Page) -> Result<()> {
        let (title, (scale, unit)) = (self.title.clone(), self.unit.on_axis());
        match &self.marks {
            Marks::Bars(bars) => {
                let bar = |(name, spread): &(String, Spread)| {
                    chart::Bar::new(name, spread.median * scale, &self.unit.show(spread.median))
                        .spread(spread.low * scale, spread.high * scale)
                };
                page.chart(&chart::Bars {
                    title,
                    axis: chart::Axis::linear(unit),
                    bars: bars.iter().map(bar).collect(),
                })
            }
            Marks::Lines {
                x: Axis { name, unit: x_unit },
                logarithmic,
                series,
            } => {
                let (x_scale, x_unit) = x_unit.on_axis();
                let x_name = if x_unit.is_empty() {
                    name.to_string()
                } else {
                    format!("{name} ({x_unit})")
                };
                let lines = series.iter().map(|line| {
                    chart::Line::new(
                        &line.name,
                        line.points.iter().map(|(x, y)| (x * x_scale, y * scale)),
                    )
                    .spread(
                        line.ranges
                            .iter()
                            .map(|(x, low, high)| (x * x_scale, low * scale, high * scale)),
                    )
                });
                let (x, y) = if *logarithmic {
                    let xs = series
                        .iter()
                        .take(1)
                        .flat_map(|line| &line.points)
                        .map(|(x, _)| x * x_scale);
                    (
                        chart::Axis::log(&x_name).ticks(xs.map(|x| (x, x.to_string()))),
                        chart::Axis::log(unit),
                    )
                } else {
                    (chart::Axis::linear(&x_name), chart::Axis::linear(unit))
                };
                page.chart(&chart::Lines {
                    title,
                    x,
                    y,
                    lines: lines.collect(),
                })
            }
        }
        .map(drop)
    }
}

impl Answer {
    pub fn json(&self, conditions: &Conditions, validation_errors: Option<u64>) -> Value {
        let (origin, findings) = (&conditions.origin, &self.findings);
        json!({
            "study": self.study.name,
            "question": self.study.question,
            "device": origin.device,
            "device_type": origin.kind,
            "driver": origin.driver,
            "software": origin.software,
            "quick": conditions.quick,
            "seconds": self.seconds,
            "method": findings.method,
            "tables": findings.tables.iter().map(Table::json).collect::<Vec<_>>(),
            "charts": findings.charts.iter().map(Chart::json).collect::<Vec<_>>(),
            "conclusion": findings.conclusion.join("\n"),
            "derived": findings.derived,
            "validation_errors": validation_errors,
        })
    }
}

impl fmt::Display for Answer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Study { name, question, .. }, findings) = (self.study, &self.findings);
        writeln!(f, "\n{:=<LINE$}", format!("== {name} "))?;
        writeln!(f, "{}\n\n{}", wrapped(question), wrapped(&findings.method))?;
        for own in &findings.tables {
            write!(f, "\n{}\n{}", wrapped(&own.title), table(&own.cells()))?;
            if !own.legend.is_empty() {
                writeln!(f, "{}", wrapped(own.legend))?;
            }
        }
        for chart in &findings.charts {
            write!(f, "\n{chart}")?;
        }
        write!(
            f,
            "\nConclusion\n{}",
            wrapped(&findings.conclusion.join("\n\n"))
        )
    }
}

pub fn page(answers: &[Answer], conditions: &Conditions) -> Result<Page> {
    let lead = |answer: &Answer| {
        let first = answer
            .findings
            .conclusion
            .first()
            .map_or("", String::as_str);
        format!("{} {first}", answer.study.question)
    };
    let mut page = match answers {
        [only] => Page::new(&format!("inflight study {}", only.study.name), &lead(only)),
        _ => Page::new(
            "inflight study",
            &format!(
                "{} puzzles, answered by measurement on {}.",
                answers.len(),
                conditions.origin.device
            ),
        ),
    };
    for note in conditions.notes() {
        page.note(&note);
    }
    for Answer {
        study, findings, ..
    } in answers
    {
        page.heading(&format!("{}: {}", study.name, study.question));
        // A single study's first paragraph is already at the top.
        for paragraph in findings
            .conclusion
            .iter()
            .skip(usize::from(answers.len() == 1))
        {
            page.paragraph(paragraph);
        }
        page.note(&findings.method);
        for chart in &findings.charts {
            chart.add_to(&mut page)?;
        }
        for table in &findings.tables {
            let fill = |page: &mut Page| {
                page.table(&table.cells());
                if !table.legend.is_empty() {
                    page.note(table.legend);
                }
                Ok(())
            };
            if answers.len() == 1 {
                fill(page.heading(&table.title))?;
            } else {
                page.folded(&table.title, fill)?;
            }
        }
    }
    Ok(page)
}
