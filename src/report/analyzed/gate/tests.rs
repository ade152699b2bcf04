//! The gate's error rates, on the simulator with seeded noise.

use super::{Check, Entry, Finding, Limit};
use crate::capture::{Capture, Format, Series, Subject};
use crate::pacing::simulate;
use crate::timing::{Analysis, Length, Script, Settings};
use anyhow::{Result, anyhow};
use std::hash::{BuildHasher as _, BuildHasherDefault, DefaultHasher};
use std::ops::ControlFlow;

/// The factor on a frame's costs, from a source of numbers from 0 to 1 and a state that it may keep.
type Load = fn(&mut dyn FnMut() -> f64, &mut f64) -> f64;

const JITTER: Load = |random, _| 0.75 + 0.5 * random();
const BELL: Load = |random, _| 1.0 + 0.05 * ((0..12).map(|_| random()).sum::<f64>() - 6.0);
/// One frame in a hundred is three times as long, which is the worst case for a 99th percentile.
const HITCHES: Load = |random, _| {
    if random() < 0.01 {
        3.0
    } else {
        0.9 + 0.2 * random()
    }
};
/// The level wanders by about 4%, and takes some fifty frames to change.
const DRIFT: Load = |random, level| {
    *level = 0.98 * *level + 0.028 * (random() - 0.5);
    0.95 + *level + 0.1 * random()
};

/// A GPU-bound run whose costs are `scale` times the usual.
fn captured(load: Load, frames: u64, seed: u64, scale: f64) -> Result<Entry> {
    let (mut drawn, mut state) = (0u64, 0.0);
    let mut random = || {
        drawn += 1;
        BuildHasherDefault::<DefaultHasher>::default().hash_one((seed, drawn)) as f64
            / u64::MAX as f64
    };
    let costs = (0..frames + 30).map(|_| (1.0, 4.0 * scale * load(&mut random, &mut state)));
    let (script, mut analysis) = (
        Script::with_costs(costs.collect(), Some(Length::Frames(frames))),
        Analysis::default(),
    );
    simulate(Settings::default(), &script, |record| {
        analysis.push(record);
        ControlFlow::<()>::Continue(())
    })?;
    let (summary, profile) = analysis.finish();
    let capture = Capture {
        format: Format::Inflight(1),
        facts: Vec::new(),
        series: vec![Series {
            subject: Subject::Setting(Default::default()),
            summary,
            profile,
        }],
        notes: Vec::new(),
    };
    Ok(Entry::all("", "", capture, 0).remove(0))
}

/// For each key, the shares of false alarms, of caught regressions of 10%, and of those that passed
/// without a word. Each of `runs` baselines meets each of as many later runs.
fn rates(load: Load, frames: u64, runs: u64, keys: &[&str]) -> Result<Vec<[f64; 3]>> {
    let all = |group: u64, scale| {
        (0..runs)
            .map(|run| captured(load, frames, group * runs + run, scale))
            .collect::<Result<Vec<_>>>()
    };
    let (bases, same, slower) = (all(0, 1.0)?, all(1, 1.0)?, all(2, 1.1)?);
    let of_key = |key| {
        let limit: Limit = format!("{key}:5")
            .parse()
            .map_err(|error: String| anyhow!(error))?;
        let share = |later: &[Entry], finding| {
            let pairs = bases
                .iter()
                .flat_map(|base| later.iter().map(move |new| Check::new(limit, new, base)));
            pairs.filter(|check| check.finding == finding).count() as f64 / (runs * runs) as f64
        };
        Ok([
            share(&same, Finding::Regressed),
            share(&slower, Finding::Regressed),
            share(&slower, Finding::Passed),
        ])
    };
    keys.iter().map(of_key).collect()
}

const KEYS: [&str; 6] = [
    "fps",
    "frame_p50_ms",
    "frame_p99_ms",
    "one_percent_low_fps",
    "gpu_ms",
    "latency_ms",
];

#[test]
fn a_gate_at_five_percent_catches_ten_and_raises_no_false_alarm() -> Result<()> {
    for (load, frames, is_decidable) in [
        (JITTER, 600, true),
        (HITCHES, 600, false),
        (DRIFT, 600, false),
    ] {
        for (key, [false_alarms, caught, silent]) in
            KEYS.iter().zip(rates(load, frames, 12, &KEYS)?)
        {
            assert!(false_alarms < 0.01, "{key}: {false_alarms}");
            assert!(caught >= 0.99 || !is_decidable, "{key}: {caught}");
            assert!(silent < 0.05, "{key}: {silent}");
        }
    }
    Ok(())
}

#[test]
#[ignore = "prints the table of docs/tuning.md"]
fn print_the_error_rates() -> Result<()> {
    for (name, load) in [
        ("jitter", JITTER),
        ("bell", BELL),
        ("hitches", HITCHES),
        ("drift", DRIFT),
    ] {
        for frames in [600, 6000] {
            for (key, rates) in KEYS.iter().zip(rates(load, frames, 40, &KEYS)?) {
                let [false_alarms, caught, silent] = rates.map(|share| share * 100.0);
                println!(
                    "{name} {frames} {key}: {false_alarms:.2}% false alarms, {caught:.1}% caught, {silent:.1}% passed in silence"
                );
            }
        }
    }
    Ok(())
}
