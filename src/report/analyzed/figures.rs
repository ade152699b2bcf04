//! The figures by which series are held against each other.

use super::Entry;
use crate::report::text::count;
use crate::timing::Distribution;
use crate::timing::figures::{UNKNOWN, fps, ms, percent, percent_finely};
use serde_json::{Map, Value, json};

/// Figures closer than this are called a tie.
const TIE: f64 = 0.02;

pub struct Figure {
    name: &'static str,
    /// Its key among the differences, if it has one.
    key: Option<&'static str>,
    read: fn(&Entry) -> Option<f64>,
    show: fn(Option<f64>) -> String,
}

const fn compared(
    name: &'static str,
    key: &'static str,
    show: fn(Option<f64>) -> String,
    read: fn(&Entry) -> Option<f64>,
) -> Figure {
    Figure {
        name,
        key: Some(key),
        read,
        show,
    }
}

const fn plain(
    name: &'static str,
    show: fn(Option<f64>) -> String,
    read: fn(&Entry) -> Option<f64>,
) -> Figure {
    Figure {
        name,
        key: None,
        read,
        show,
    }
}

fn mean(times: Option<Distribution>) -> Option<f64> {
    Some(times?.mean)
}

fn whole(number: Option<f64>) -> String {
    count(number.map(|number| number as u64))
}

const RATE: Figure = compared("frame rate", "fps", fps, |e| e.summary().fps);
const LOW: Figure = compared("1% low", "one_percent_low_fps", fps, |e| {
    e.summary().one_percent_low_fps
});
const LATENCY: Figure = compared("latency", "latency_ms", ms, |e| {
    mean(e.summary().latency_ms)
});

/// What a conclusion speaks of.
pub const DECIDING: [Figure; 3] = [RATE, LOW, LATENCY];

#[rustfmt::skip]
const FIGURES: &[Figure] = &[
    plain("frames", whole, |e| Some(e.summary().frames as f64)),
    RATE,
    LOW,
    compared("0.1% low", "point_one_percent_low_fps", fps, |e| e.profile().point_one_percent_low_fps()),
    compared("1% low, by time", "one_percent_of_time_low_fps", fps, |e| e.profile().one_percent_of_time_low_fps()),
    compared("frame time, p50", "frame_p50_ms", ms, |e| e.profile().percentile_ms(500)),
    compared("frame time, p95", "frame_p95_ms", ms, |e| e.profile().percentile_ms(950)),
    compared("frame time, p99", "frame_p99_ms", ms, |e| e.profile().percentile_ms(990)),
    compared("frame time, max", "frame_max_ms", ms, |e| Some(e.summary().frame_ms?.max)),
    plain("hitches", whole, |e| (!e.profile().sampled).then(|| e.profile().hitch_count as f64)),
    compared("CPU work", "cpu_ms", ms, |e| mean(e.summary().cpu_ms)),
    compared("CPU busy", "cpu_busy_ms", ms, |e| mean(e.log.as_ref()?.cpu_busy_ms)),
    compared("in present", "in_present_ms", ms, |e| mean(e.log.as_ref()?.in_present_ms)),
    compared("GPU work", "gpu_ms", ms, |e| mean(e.run()?.summary.gpu_ms)),
    // PresentMon's time includes the compose pass.
    compared("GPU busy", "gpu_busy_ms", ms, |e| Some(mean(e.summary().gpu_ms)? + mean(e.summary().compose_ms).unwrap_or(0.0))),
    compared("queued", "queued_ms", ms, |e| mean(e.summary().queued_ms)),
    LATENCY,
    compared("input latency", "input_latency_ms", ms, |e| mean(e.summary().input_latency_ms)),
    compared("display latency", "display_latency_ms", ms, |e| mean(e.summary().display_latency_ms)),
    plain("GPU idle", percent, |e| e.summary().gpu_idle),
    plain("overlap", percent, |e| e.summary().overlap),
    plain("missed refreshes", percent_finely, |e| e.summary().missed_refreshes),
    plain("never displayed", percent_finely, |e| e.log.as_ref()?.dropped),
];

impl Figure {
    /// Our latencies begin after a frame's waits, and a log's before them.
    fn can_compare(&self, a: &Entry, b: &Entry) -> bool {
        self.key
            .is_some_and(|key| !key.ends_with("latency_ms") || a.is_ours() == b.is_ours())
    }

    /// As a share of the baseline's figure.
    fn difference(&self, entry: &Entry, baseline: &Entry) -> Option<f64> {
        let base = (self.read)(baseline)
            .filter(|&base| base > 1e-3 && self.can_compare(entry, baseline))?;
        Some((self.read)(entry)? / base - 1.0)
    }

    /// A sentence on which is best in it, if two or more have it.
    pub fn conclude(&self, entries: &[&Entry], name: impl Fn(&Entry) -> String) -> Option<String> {
        let is_correct =
            |entry: &&&Entry| entry.run().is_none_or(|run| run.settings.mode.is_correct());
        let mut ranked: Vec<_> = (entries.iter().filter(is_correct))
            .filter_map(|&entry| Some(((self.read)(entry)?, entry)))
            .collect();
        let more_is_better = self.key.is_some_and(|key| key.ends_with("fps"));
        let sign = if more_is_better { -1.0 } else { 1.0 };
        ranked.sort_by(|a, b| (sign * a.0).total_cmp(&(sign * b.0)));
        let [(best, winner), .., (worst, loser)] = ranked[..] else {
            return None;
        };
        if !ranked
            .iter()
            .all(|(_, entry)| self.can_compare(entry, winner))
        {
            return None;
        }
        let ties = |value: f64| (value - best).abs() <= best.abs() * TIE;
        let (own, other) = ((self.show)(Some(best)), (self.show)(Some(worst)));
        if ties(worst) {
            return Some(format!("The {} ties, at about {own}.", self.name));
        }
        let equals = match ranked.iter().filter(|(value, _)| ties(*value)).count() - 1 {
            0 => String::new(),
            equals => format!(" and {equals} more"),
        };
        let most = if more_is_better { "Highest" } else { "Least" };
        Some(format!(
            "{most} {}: {}{equals}, {own} against {other} of {}.",
            self.name,
            name(winner),
            name(loser)
        ))
    }
}

/// A column for each entry, which comes with its baseline. Without the rows of which nothing is known.
pub fn rows(
    columns: &[(&Entry, Option<&Entry>)],
    head: impl Fn(&Entry) -> String,
) -> Vec<Vec<String>> {
    let row = |name: &str, cells: &dyn Fn(&Entry, Option<&Entry>) -> [String; 2]| {
        let cells = columns.iter().flat_map(|&(entry, baseline)| {
            cells(entry, baseline)
                .into_iter()
                .take(1 + usize::from(baseline.is_some()))
        });
        [name.into()]
            .into_iter()
            .chain(cells)
            .collect::<Vec<String>>()
    };
    let mut rows = vec![row("", &|entry, baseline| {
        [
            head(entry),
            format!("vs {}", baseline.map(Entry::tag).unwrap_or_default()),
        ]
    })];
    for figure in FIGURES {
        if figure.name == LOW.name
            || columns
                .iter()
                .any(|(entry, _)| (figure.read)(entry).is_some())
        {
            rows.push(row(figure.name, &|entry, baseline| {
                let difference = baseline.and_then(|baseline| figure.difference(entry, baseline));
                [
                    (figure.show)((figure.read)(entry)),
                    difference.map(signed).unwrap_or_default(),
                ]
            }));
        }
    }
    rows.push(row("limit", &|entry, _| {
        let limit = entry
            .summary()
            .bottleneck
            .map_or(UNKNOWN, |limit| limit.name());
        [limit.into(), String::new()]
    }));
    rows
}

fn signed(share: f64) -> String {
    match share.abs() {
        ..0.0005 => "0%".into(),
        ..1.0 => format!("{:+.1}%", share * 100.0),
        _ => format!("{:+.0}%", share * 100.0),
    }
}

pub fn differences(entry: &Entry, baseline: &Entry) -> Value {
    let each = (FIGURES.iter()).filter_map(|figure| {
        Some((
            figure.key?.into(),
            json!(figure.difference(entry, baseline)),
        ))
    });
    let against = [("against".into(), json!(baseline.index))];
    against
        .into_iter()
        .chain(each)
        .collect::<Map<_, _>>()
        .into()
}
