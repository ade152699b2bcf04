//! Reads our own CSV back into frame records, a series for each setting.

mod parser;

use super::columns::{COLUMNS, FORMAT_VERSION, UNVERSIONED_COLUMNS, VERSION_KEY};
use super::reader::{Facts, MAX_SERIES, fact, facts};
use super::table::{Head, Table};
use super::{Capture, Format, LoadError, RunDetails, Series, Subject};
use inflight_scenario::{Analysis, AnnotatedRecord, Settings};
use parser::Parser;

/// Without these columns there is no whole record.
const RECORD: [&str; 12] = [
    "frame",
    "mode",
    "frames_in_flight",
    "start_ms",
    "input_ms",
    "submit_ms",
    "done_ms",
    "cpu_ms",
    "slot_wait_ms",
    "pace_wait_ms",
    "acquire_wait_ms",
    "present_wait_ms",
];

/// Whether the table has what whole records need.
pub fn is_whole(head: &Head) -> bool {
    missing(head).is_empty()
}

pub fn missing(head: &Head) -> Vec<&'static str> {
    // A record holds the GPU's end as a begin and a length. Either gives the other.
    let scene = ["gpu_begin_ms", "gpu_ms"];
    let has_only_end = head.has("gpu_end_ms") && !scene.iter().any(|name| head.has(name));
    let needed = RECORD
        .into_iter()
        .chain(scene.into_iter().filter(|_| has_only_end));
    needed.filter(|name| !head.has(name)).collect()
}

/// The format's version, and the facts.
pub fn preamble(head: &Head) -> Result<(Format, Facts), LoadError> {
    let mut facts = facts(head, "#", ':');
    facts
        .iter_mut()
        .for_each(|(_, value)| *value = super::fact::unescape(value));
    let version = fact(&facts, VERSION_KEY).unwrap_or("0");
    match version.parse() {
        Ok(version @ ..=FORMAT_VERSION) => Ok((Format::Inflight(version), facts)),
        _ => {
            let names_it = |line: &String| line.to_lowercase().contains(VERSION_KEY);
            Err(LoadError::at(
                head.above.iter().position(names_it).unwrap_or(0) as u64 + 1,
                format!(
                    "format version {version:?} needs a newer inflight; this one reads up to {FORMAT_VERSION}"
                ),
            ))
        }
    }
}

struct Open {
    settings: Settings,
    details: RunDetails,
    analysis: Box<Analysis>,
}

impl Open {
    fn holds(&self, record: &AnnotatedRecord, details: &RunDetails) -> bool {
        self.settings == record.settings && self.details.work() == details.work()
    }
}

pub fn read(
    table: Table,
    mut each: impl FnMut(&AnnotatedRecord, &RunDetails) -> Result<(), String>,
) -> Result<Capture, LoadError> {
    let (format, facts) = preamble(&table.head)?;
    let (parser, has) = (Parser::new(&table.head)?, |name| table.head.has(name));
    // Every format has had these.
    let usual = COLUMNS[..UNVERSIONED_COLUMNS].iter().map(|&(name, _)| name);
    let removed: Vec<_> = usual.filter(|name| !has(name)).collect();
    let has_spent = has("budget_spent");
    let (mut open, mut current, mut last_frame) = (Vec::<Open>::new(), 0, None::<u64>);
    let cut = table.read(&parser, |(record, details)| {
        let (frame, last) = (record.frame.0, last_frame.replace(record.frame.0));
        // Each simulated run counts from 0.
        if let Some(last) = last.filter(|&last| frame <= last && frame > 0) {
            return Err(format!(
                "frame {frame} follows frame {last}; sort the rows by frame"
            ));
        }
        let mut follows = last == frame.checked_sub(1);
        if !open
            .get(current)
            .is_some_and(|series| series.holds(record, details))
        {
            current = open
                .iter()
                .take_while(|series| !series.holds(record, details))
                .count();
            follows = false;
        }
        if current == MAX_SERIES {
            return Err(format!("the file has more than {MAX_SERIES} settings"));
        } else if current == open.len() {
            open.push(Open {
                settings: record.settings,
                details: *details,
                analysis: Box::default(),
            });
        }
        let series = &mut open[current];
        if !follows {
            series.analysis.interrupt();
        }
        series.details = *details;
        series.analysis.push(record);
        each(record, details)
    })?;

    let finish = |open: Open| {
        let (mut summary, profile) = open.analysis.finish();
        summary.times.budget_spent = summary.budget_spent.filter(|_| has_spent);
        Series {
            subject: Subject::Setting(open.details),
            summary,
            profile,
        }
    };
    let mut series: Vec<_> = open.into_iter().map(finish).collect();
    let mut notes = Vec::from_iter(cut);
    if !removed.is_empty() {
        let names = removed.join(", ");
        notes.push(format!("These columns are missing: {names}. Such a setting counts as its default, and such a part of the CPU's time as 0."));
    }
    if series.iter().any(|series| series.summary.frames > 0) {
        series.retain(|series| series.summary.frames > 0);
    } else {
        notes.push("Every row is part of the warm-up, so nothing is measured.".into());
    }
    Ok(Capture {
        format,
        facts,
        series,
        notes,
    })
}
