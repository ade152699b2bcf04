//! `inflight attach`, on programs that know nothing of it. The ignored tests are the long forms of
//! others, and `scripts/reliability` runs them.
#![cfg(all(feature = "app", target_os = "linux"))]

#[path = "../common/mod.rs"]
mod common;

mod conformance;
mod endings;
mod faults;
mod programs;
mod styles;

use common::faults::Faulty;
use common::{Row, Stack, rows};
use serde_json::Value;
use std::collections::BTreeSet;
use std::path::Path;
use std::process::{Command, ExitStatus};

/// The program of `tests/attach_subject`.
fn subject() -> String {
    let built = Path::new(env!("CARGO_BIN_EXE_inflight")).with_file_name("examples/attach_subject");
    assert!(built.exists(), "cargo build --examples first");
    built.to_string_lossy().into()
}

fn validated(command: &mut Command) -> &mut Command {
    let sync = "VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT";
    command.envs([
        ("VK_INSTANCE_LAYERS", "VK_LAYER_KHRONOS_validation"),
        ("VK_LAYER_ENABLES", sync),
    ])
}

/// What a command left in its folder and its streams.
#[derive(Debug)]
struct Attached {
    status: ExitStatus,
    output: String,
    errors: String,
    summary: Value,
    rows: Vec<Row>,
    capture: Vec<u8>,
}

impl Attached {
    /// `command` is `inflight` with no arguments yet. It runs in `folder`.
    fn run(command: &mut Command, folder: &Path, options: &str, program: &str) -> Self {
        let words =
            format!("attach --csv frames.csv --summary summary.json {options} -- {program}");
        Self::of(command.args(words.split_whitespace()), folder)
    }

    fn of(command: &mut Command, folder: &Path) -> Self {
        let output = command.current_dir(folder).output().expect("it starts");
        let summary = std::fs::read(folder.join("summary.json")).unwrap_or_default();
        Self {
            status: output.status,
            output: String::from_utf8_lossy(&output.stdout).into(),
            errors: String::from_utf8_lossy(&output.stderr).into(),
            summary: serde_json::from_slice(&summary).unwrap_or_default(),
            capture: std::fs::read(folder.join("frames.csv")).unwrap_or_default(),
            rows: rows(&folder.join("frames.csv")),
        }
    }

    /// The subject, on the stand-in loader and under validation. With the loader's report.
    fn subject(plan: &str, options: &str, arguments: &str) -> (Self, Value) {
        let faulty = Faulty::new(plan);
        let mut command = faulty.command(Stack::Newer, "");
        let program = format!("{} {arguments}", subject());
        let attached = Self::run(validated(&mut command), &faulty.path(""), options, &program);
        (attached, faulty.report())
    }

    /// The names of validation's errors.
    fn messages(&self) -> BTreeSet<&str> {
        let pieces =
            [&self.output, &self.errors].map(|text| text.split("Validation Error: [ ").skip(1));
        let all = pieces.into_iter().flatten();
        all.filter_map(|rest| rest.split(' ').next()).collect()
    }

    fn times_turned_off(&self) -> usize {
        self.errors.matches("the layer is off").count()
    }

    fn assert_clean(&self) {
        let is_clean =
            self.status.success() && self.messages().is_empty() && self.times_turned_off() == 0;
        assert!(
            is_clean,
            "{}: {:.3000}\n{}",
            self.status, self.output, self.errors
        );
    }

    fn calls(&self, function: &str) -> u64 {
        let waits = self.summary["waits"].as_array().into_iter().flatten();
        let own = waits.filter(|wait| wait["function"] == function);
        own.filter_map(|wait| wait["calls"].as_u64()).sum()
    }
}
