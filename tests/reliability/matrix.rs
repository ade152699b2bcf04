//! Every mode, depth and image count under validation. `tests/modes.rs` has the short form.

use crate::common::display::Xvfb;
use crate::common::{SMALL, Stack, json_of};
use crate::{for_each, workloads};
use inflight::timing::Mode;

/// Each shape gets the next workload, so that all of them meet every mode and depth.
fn matrix(stack: Stack, options: &str, x: Option<&Xvfb>) {
    let shapes = (1..=4).flat_map(|depth| (2..=8).map(move |images| (depth, images)));
    let cases = shapes.zip(workloads().into_iter().cycle());
    for_each(cases, |((depth, images), workload)| {
        let arguments = format!(
            "compare --repeats 1 --frames 10 --cpu-ms 0 --frames-in-flight {depth} --images {images} \
             --workload {workload} {} --validate --json {options}",
            SMALL.replace("300", "256")
        );
        let mut command = stack.inflight(&arguments);
        command.envs(x.map(Xvfb::variables).unwrap_or_default());
        let runs = json_of(&command.output().expect("inflight starts"));
        for (index, mode) in Mode::ALL.into_iter().enumerate() {
            let run = &runs[index];
            assert_eq!(run["mode"], mode.name());
            assert_eq!(run["validation_errors"], 0, "{run}");
            assert!(
                !mode.is_correct() || run["checksum"] == runs[0]["checksum"],
                "{run}"
            );
        }
    });
}

#[test]
#[ignore = "long"]
fn headless_on_the_best_device() {
    matrix(Stack::System, "", None);
}

#[test]
#[ignore = "long"]
fn in_a_window_on_both_lavapipes() {
    let (x, window) = (Xvfb::start(), "--window --overlay minimal");
    matrix(Stack::NewerLayer, window, Some(&x));
    matrix(Stack::Newer, window, Some(&x));
    let unfenced = format!("{window} --disable swapchain_maintenance1");
    matrix(Stack::Newer, &unfenced, Some(&x));
}
