//! Round trips, other tools' columns, files as people save them, and damaged files.

mod damage;
mod exports;
mod formats;
mod logs;
mod round_trip;

use super::*;
use inflight_scenario::{AnnotatedRecord, Length, Load, Mode, Script, Settings};
use proptest::test_runner::{Config, RngSeed};
use std::ops::ControlFlow;

/// The same cases on every machine. `PROPTEST_CASES` asks for more.
fn seeded() -> Config {
    Config {
        rng_seed: RngSeed::Fixed(5),
        failure_persistence: None,
        ..Config::default()
    }
}

fn simulated(settings: Settings, frames: u64) -> Vec<AnnotatedRecord> {
    let mut records = Vec::new();
    inflight_scenario::simulate(settings, &Script::new(Length::Frames(frames)), |record| {
        records.push(*record);
        ControlFlow::Continue(())
    })
    .expect("valid settings");
    records
}

/// Frames that fill most columns.
fn paced(frames: u64) -> Vec<AnnotatedRecord> {
    let settings = Settings {
        mode: Mode::LateLatch,
        load: Load {
            cpu_ms: 1.5,
            gpu_ms: 4.0,
            jitter_percent: 30.0,
        },
        refresh_hz: Some(143.9),
        ..Settings::default()
    };
    simulated(settings, frames)
}

fn csv(records: &[AnnotatedRecord]) -> String {
    let mut bytes = Vec::new();
    let mut writer = CsvWriter::new(&mut bytes, &[("device", "model")]).expect("memory");
    records
        .iter()
        .for_each(|record| writer.write(record).expect("memory"));
    drop(writer);
    String::from_utf8(bytes).expect("UTF-8")
}

fn read(text: impl AsRef<[u8]>) -> Capture {
    read_capture(text.as_ref(), |_| Ok(())).unwrap_or_else(|error| panic!("{error}"))
}

fn log(series: &Series) -> &Log {
    match &series.subject {
        Subject::Swapchain(log) => log,
        Subject::Setting(_) => panic!("not a log"),
    }
}

fn refusal(text: impl AsRef<[u8]>) -> String {
    let error = read_capture(text.as_ref(), |_| Ok(())).err();
    error.map(|error| error.to_string()).unwrap_or_default()
}

/// Whether two values print alike, but for numbers that differ by no more than `tolerance`.
fn assert_alike(a: impl std::fmt::Debug, b: impl std::fmt::Debug, tolerance: impl Fn(f64) -> f64) {
    let (a, b) = (format!("{a:?}"), format!("{b:?}"));
    let words = |text: &str| -> Vec<String> {
        text.split([' ', '(', ')', '[', ']', ','])
            .map(Into::into)
            .collect()
    };
    assert_eq!(words(&a).len(), words(&b).len(), "\n{a}\n{b}");
    for (own, other) in words(&a).iter().zip(words(&b)) {
        let close = match (own.parse::<f64>(), other.parse::<f64>()) {
            (Ok(own), Ok(other)) => (own - other).abs() <= tolerance(own),
            _ => *own == other,
        };
        assert!(close, "{own} is not {other}:\n{a}\n{b}");
    }
}

/// A game's presents in the columns of PresentMon 1, with its fixed decimals. Frame 30 is late.
fn presentmon(frames: usize) -> String {
    let row = |frame: usize| {
        let (interval, gpu) = if frame == 30 {
            (50.0, 48.0)
        } else {
            (10.25, 9.5)
        };
        format!(
            "game.exe,7,0x00AB,0,{interval:.3},0.250,{gpu:.3},{:.3}\n",
            12.0 + frame as f64 % 3.0 / 8.0
        )
    };
    let head = "Application,ProcessID,SwapChainAddress,Dropped,MsBetweenPresents,MsInPresentAPI,msGPUActive,MsUntilDisplayed\n";
    [head.into()]
        .into_iter()
        .chain((0..frames).map(row))
        .collect()
}

/// A row every `step_ms`, of frames of 8 ms, with `frametime` in units of `unit_ms`.
fn mangohud(unit_ms: f64, step_ms: f64) -> String {
    let row = |row: u32| {
        format!(
            "125,{},12.5,40,{}\n",
            8.0 / unit_ms,
            f64::from(row) * step_ms * 1e6
        )
    };
    let head = "v1\n0.8.1\n----SYSTEM INFO----\nos,cpu,gpu,ram\nLinux,Zen,Radeon,32\n----FRAME METRICS----\n\
                fps,frametime,cpu_load,gpu_load,elapsed\n";
    [head.into()].into_iter().chain((1..=50).map(row)).collect()
}
