//! The GPU's clock is missing or wrong. Each figure is then right or unknown.

use crate::common::faults::{Ended, Faulty};
use crate::common::{SMALL, Stack, number};
use crate::{HARDWARE, for_each};
use inflight::timing::Mode;

/// Every mode under `plan`, with stamps that the GPU copies and with those that the host fetches.
fn check(plans: &[&str], of_each: impl Fn(&Ended) + Sync) {
    let cases = plans.iter().zip(["", HARDWARE].into_iter().cycle());
    for_each(cases, |(plan, quirks)| {
        let arguments = format!("compare --repeats 1 --frames 5 --cpu-ms 1 --gpu-ms 1 {SMALL}");
        let faulty = Faulty::new(&format!("{quirks} {plan}"));
        let ended = faulty.start(Stack::System, &arguments, &[]).finish();
        ended.assert_recovered();
        assert_eq!(runs(&ended).len(), Mode::ALL.len(), "{ended}");
        assert!(runs(&ended).iter().all(|run| number(&run["fps"]) > 0.0));
        // A pacer that believed a wrong clock would wait for longer than any frame has taken.
        let mut slowest_ms = 0.0f64;
        for row in &ended.rows {
            let flight_ms = row.number("done_ms") - row.number("start_ms");
            slowest_ms = slowest_ms.max(flight_ms);
            let waited_ms = row.number("pace_wait_ms") + row.number("latch_wait_ms");
            assert!(waited_ms < 500.0 + 4.0 * slowest_ms, "{plan}: {row:?}");
            let possible = |ms| 0.0 < ms && ms <= flight_ms + 0.5;
            let staged = row.text("mode") == "async-compute";
            assert!(
                staged || row.known("gpu_ms").is_none_or(possible),
                "{plan}: {row:?}"
            );
            assert!(row.is_in_order(), "{plan}: {row:?}");
        }
        of_each(&ended);
    });
}

fn runs(ended: &Ended) -> &[serde_json::Value] {
    ended.summary.as_array().expect("an array of runs")
}

/// Which of `keys` the last run's summary knows.
fn known<const N: usize>(ended: &Ended, keys: [&str; N]) -> [bool; N] {
    let run = runs(ended).last().expect("a run");
    keys.map(|key| !run.get(key).expect("a key of the summary").is_null())
}

#[test]
fn without_usable_timestamps_every_gpu_figure_is_unknown() {
    let plans = ["stamps=zero", "stamps=zero", "stamps=none", "stamps=frozen"];
    check(&plans, |ended| {
        let keys = ["gpu_ms", "gpu_idle", "latency_ms", "queued_ms", "overlap"];
        assert_eq!(known(ended, keys), [false; 5], "{ended}");
        let unknown = |row: &crate::common::Row| row.known("gpu_ms").is_none();
        assert!(ended.rows.iter().all(unknown), "{ended}");
    });
}

#[test]
fn a_counter_that_wraps_or_drifts_a_little_loses_nothing() {
    // Only fetched stamps can be made to wrap. The pacer reads copied ones before the loader can rewrite them.
    let plans = ["calibration-drift=20", "stamps=wrap"];
    check(&plans, |ended| {
        let wraps = ended.report["plan"].to_string().contains("wrap");
        assert_eq!(ended.fired() > 0, wraps, "{ended}");
        for row in &ended.rows {
            assert!(row.known("gpu_end_ms").is_some(), "{row:?}\n{ended}");
        }
    });
}

#[test]
fn a_calibration_that_cannot_be_trusted_leaves_only_durations() {
    let plans = [
        "calibration-off=11850",
        "calibration-off=-11850",
        "calibration-off=5",
        "calibration-drift=-20000",
        "calibration-noise=5",
        "calibration-delay=3",
        "vkGetCalibratedTimestampsEXT:memory@1..",
    ];
    check(&plans, |ended| {
        let keys = ["gpu_ms", "gpu_idle", "latency_ms", "queued_ms", "overlap"];
        let expected = [true, true, false, false, false];
        assert_eq!(known(ended, keys), expected, "{ended}");
    });
}
