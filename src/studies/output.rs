//! Answers as text, as JSON and as a page.

use super::findings::{Results, Row};
use super::spread::Spread;
use super::{Answer, Study};
use crate::metrics::Unit;
use crate::report::chart::Chart;
use crate::report::{self, Origin, Page, Table};
use crate::timing::figures::UNKNOWN;
use anyhow::Result;
use serde_json::{Value, json};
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
    fn notes(&self) -> [String; 2] {
        let mut reading = SPREAD.to_owned();
        if self.quick {
            reading += " A quick run has smaller sizes and fewer repeats.";
        }
        if self.validating {
            reading += " The validation layer slows every call, so these times say little.";
        }
        if cfg!(debug_assertions) {
            reading += " This is a debug build, whose CPU code is many times slower.";
        }
        [format!("Device: {}", self.origin), reading]
    }
}

impl fmt::Display for Conditions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&wrapped(&self.notes().join("\n")))
    }
}

fn wrapped(text: &str) -> String {
    report::wrapped(text, LINE)
}

pub fn list(studies: &[Study]) -> String {
    let width = (studies.iter().map(|study| study.name.len())).fold(0, usize::max);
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
fn cell(spread: &Spread) -> String {
    let (unit, median, margin) = (spread.unit, spread.to_string(), spread.margin());
    let percent = |distance: f64| distance / spread.median.abs() * 100.0;
    match unit {
        _ if margin == 0.0 => median,
        Unit::FineShare => format!("{median} ±{:.1}", margin * 100.0),
        Unit::Count => format!("{median} ±{}", margin.ceil()),
        _ if percent(margin) < 50.0 => format!("{median} ±{:.0}%", percent(margin)),
        Unit::FineMs | Unit::Fps | Unit::GigabytesPerSecond if spread.median > 0.0 => {
            let (above, below) = (spread.high - spread.median, spread.median - spread.low);
            format!("{median} +{:.0}/-{:.0}%", percent(above), percent(below))
        }
        _ => format!("{median} ±{}", unit.show(margin)),
    }
}

impl Results {
    fn text(&self) -> Table {
        let columns = self.rows.iter().take(1).flat_map(|row| &row.cells);
        let mut table = Table::new([self.cases]);
        (table.head).extend(columns.map(|(column, _)| column.heading.into()));
        for row in &self.rows {
            let spreads = row.cells.iter().map(|(_, spread)| spread.as_ref());
            table.push(
                &row.case,
                spreads.map(|own| own.map_or(UNKNOWN.into(), cell)),
            );
        }
        table
    }

    fn json(&self) -> Value {
        let row = |row: &Row| {
            let mut object = json!({"case": row.case});
            for (column, spread) in &row.cells {
                object[column.key] = json!(spread.as_ref().map(Spread::json));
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
            "tables": findings.tables.iter().map(Results::json).collect::<Vec<_>>(),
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
            write!(f, "\n{}\n{}", wrapped(&own.title), own.text())?;
            if !own.legend.is_empty() {
                writeln!(f, "{}", wrapped(own.legend))?;
            }
        }
        for chart in &findings.charts {
            write!(f, "\n{chart}")?;
        }
        let conclusion = wrapped(&findings.conclusion.join("\n\n"));
        write!(f, "\nConclusion\n{conclusion}")
    }
}

pub fn page(answers: &[Answer], conditions: &Conditions) -> Result<Page> {
    let (count, device) = (answers.len(), &conditions.origin.device);
    let mut page = if let [
        Answer {
            study, findings, ..
        },
    ] = answers
    {
        let first = findings.conclusion.first().map_or("", String::as_str);
        let title = format!("inflight study {}", study.name);
        Page::new(&title, &format!("{} {first}", study.question))
    } else {
        let lead = format!("{count} puzzles, answered by measurement on {device}.");
        Page::new("inflight study", &lead)
    };
    page.notes(conditions.notes());
    for answer in answers {
        let (study, findings) = (&answer.study, &answer.findings);
        page.heading(&format!("{}: {}", study.name, study.question));
        // A single study's first paragraph is already at the top.
        for paragraph in findings.conclusion.iter().skip(usize::from(count == 1)) {
            page.paragraph(paragraph);
        }
        page.note(&findings.method);
        for chart in &findings.charts {
            page.chart(chart)?;
        }
        for table in &findings.tables {
            let fill = |page: &mut Page| {
                let legend = Some(table.legend).filter(|legend| !legend.is_empty());
                page.table(&table.text()).notes(legend);
                Ok(())
            };
            match count {
                1 => fill(page.heading(&table.title))?,
                _ => page.foldable(&table.title, false, fill)?,
            }
        }
    }
    Ok(page)
}
