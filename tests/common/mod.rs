//! Runs the program as a user would, and reads what it writes.
#![allow(dead_code, reason = "each test file uses its own part")]

pub mod display;
#[cfg(target_os = "linux")]
pub mod faults;

use serde_json::Value;
use std::collections::HashMap;
use std::io::{BufReader, Write as _};
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::Once;
use std::time::{Duration, Instant};

/// Keeps a run short where the picture does not matter.
pub const SMALL: &str = "--resolution 64x48 --size 300";

/// Prints past the harness, which would hide `eprintln!` in a test that passes.
fn announce(text: &str) {
    writeln!(std::io::stderr(), "{text}").expect("standard error is open");
}

/// A folder of test data that is not part of this repository. Without it the test is skipped.
pub fn shared(folder: &str) -> Option<PathBuf> {
    let shared = std::env::var_os("INFLIGHT_SHARED");
    if shared.is_none() {
        announce("skipped: INFLIGHT_SHARED is not set");
    }
    Some(Path::new(&shared?).join(folder))
}

/// Where `scripts/test` has installed the newer driver and layer. CI has to have them.
fn newer_tools() -> Option<PathBuf> {
    let tools = std::env::var_os("INFLIGHT_TOOLS");
    let in_ci = std::env::var_os("CI").is_some_and(|value| !value.is_empty());
    assert!(tools.is_some() || !in_ci, "run the tests with scripts/test");
    tools.map(PathBuf::from)
}

/// Whether to skip a test that means nothing on the system's driver and layer.
pub fn lacks_newer_tools() -> bool {
    let lacks = newer_tools().is_none();
    if lacks {
        announce("skipped: it needs the newer driver or layer, and INFLIGHT_TOOLS is not set");
    }
    lacks
}

/// A driver and a validation layer. Without the newer tools, each is the system's.
#[derive(Clone, Copy, Debug)]
pub enum Stack {
    /// Whatever the system has.
    System,
    /// The system's driver, under the newer layer.
    NewerLayer,
    /// The newer lavapipe, which has swapchain_maintenance1, under the newer layer.
    Newer,
}

impl Stack {
    /// A command for `program`, with no display.
    pub fn command(self, program: impl AsRef<std::ffi::OsStr>, arguments: &str) -> Command {
        let mut command = Command::new(program);
        command
            .args(arguments.split_whitespace())
            .env_remove("DISPLAY")
            .env_remove("WAYLAND_DISPLAY");
        if matches!(self, Self::System) {
            return command;
        }
        let Some(tools) = newer_tools() else {
            static SAID: Once = Once::new();
            SAID.call_once(|| {
                announce("note: the system's driver and layer replace the newer ones")
            });
            return command;
        };
        command
            .env("VK_LAYER_PATH", tools.join("share/vulkan/explicit_layer.d"))
            .env("LD_LIBRARY_PATH", tools.join("lib"));
        if matches!(self, Self::Newer) {
            let manifest = format!("share/vulkan/icd.d/lvp_icd.{}.json", std::env::consts::ARCH);
            command.env("VK_ICD_FILENAMES", tools.join(manifest));
        }
        command
    }

    pub fn inflight(self, arguments: &str) -> Command {
        self.command(env!("CARGO_BIN_EXE_inflight"), arguments)
    }

    /// The JSON of a run that has to succeed.
    pub fn json(self, arguments: &str) -> Value {
        json_of(
            &self
                .inflight(arguments)
                .arg("--json")
                .output()
                .expect("inflight starts"),
        )
    }
}

pub fn json_of(output: &Output) -> Value {
    assert!(
        output.status.success(),
        "{}: {}",
        output.status,
        String::from_utf8_lossy(&output.stderr)
    );
    serde_json::from_slice(&output.stdout).expect("standard output is JSON and nothing else")
}

pub fn number(value: &Value) -> f64 {
    value
        .as_f64()
        .unwrap_or_else(|| panic!("{value} is not a number"))
}

pub fn scratch() -> tempfile::TempDir {
    tempfile::tempdir().expect("a temporary folder")
}

/// One frame of a capture.
#[derive(Clone, Debug)]
pub struct Row(HashMap<String, String>);

impl Row {
    pub fn text(&self, column: &str) -> &str {
        &self.0[column]
    }

    /// `None` if the cell is empty.
    pub fn known(&self, column: &str) -> Option<f64> {
        (!self.text(column).is_empty()).then(|| self.number(column))
    }

    /// Whether those of its instants that are known come in the only possible order.
    pub fn is_in_order(&self) -> bool {
        let order = [
            "start_ms",
            "submit_ms",
            "gpu_begin_ms",
            "gpu_end_ms",
            "done_ms",
        ];
        // What the clock allows for: its error, and its drift since the calibration.
        let slack = self.known("clock_error_ms").unwrap_or(0.0) + 0.2;
        let known = order.into_iter().filter_map(|column| self.known(column));
        known.is_sorted_by(|earlier, later| *earlier <= later + slack)
    }

    pub fn number(&self, column: &str) -> f64 {
        self.text(column)
            .parse()
            .unwrap_or_else(|_| panic!("{column} is not a number in {self:?}"))
    }
}

/// The whole rows of a capture, which may still be growing.
pub fn rows(path: &Path) -> Vec<Row> {
    let text = std::fs::read_to_string(path).unwrap_or_default();
    let whole = &text[..text.rfind('\n').unwrap_or(0)];
    read_rows(whole.as_bytes()).collect()
}

pub fn read_rows(capture: impl std::io::Read) -> impl Iterator<Item = Row> {
    csv::ReaderBuilder::new()
        .comment(Some(b'#'))
        .from_reader(capture)
        .into_deserialize()
        .map(|row| Row(row.expect("a valid row")))
}

/// The size and the RGB bytes of a PNG.
pub fn picture(path: &Path) -> ((u32, u32), Vec<u8>) {
    let bytes = std::io::Cursor::new(std::fs::read(path).expect("the picture exists"));
    let mut reader = png::Decoder::new(bytes).read_info().expect("a PNG");
    let mut pixels = vec![0; reader.output_buffer_size().expect("a sane size")];
    let info = reader.next_frame(&mut pixels).expect("a whole PNG");
    ((info.width, info.height), pixels)
}

/// Polls until `probe` has an answer. The limit only turns a hang into a failure.
pub fn eventually<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(90);
    loop {
        if let Some(answer) = probe() {
            return answer;
        }
        assert!(Instant::now() < deadline, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(25));
    }
}

/// A process that does not outlive a failed test.
pub struct Running(pub std::process::Child);

impl Running {
    pub fn start(command: &mut Command) -> Self {
        let child = command.stdout(std::process::Stdio::piped()).spawn();
        Self(child.unwrap_or_else(|error| panic!("cannot start {command:?}: {error}")))
    }

    pub fn signal(&self, name: &str) {
        let kill = format!("kill -{name} {}", self.0.id());
        assert!(
            Command::new("sh")
                .args(["-c", &kill])
                .status()
                .is_ok_and(|status| status.success())
        );
    }

    /// Its exit code, and its output as JSON.
    pub fn finish(&mut self) -> (Option<i32>, Value) {
        let output = BufReader::new(self.0.stdout.take().expect("its output is piped"));
        // Read meanwhile, or a long summary would fill the pipe.
        let reader = std::thread::spawn(|| serde_json::from_reader(output).unwrap_or_default());
        (
            self.wait().code(),
            reader.join().expect("the output is read"),
        )
    }

    pub fn wait(&mut self) -> std::process::ExitStatus {
        eventually("the program to end", || {
            self.0.try_wait().expect("it can be waited for")
        })
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

pub fn assert_fails(command: &mut Command, code: i32, message: &str) {
    let output = command.output().expect("inflight starts");
    let errors = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(code), "{command:?}: {errors}");
    assert!(
        errors.contains(message) && !errors.contains("panicked"),
        "{command:?}: {errors}"
    );
    assert!(output.stdout.is_empty(), "{command:?}");
}
