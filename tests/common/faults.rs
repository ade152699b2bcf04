//! Runs the program on the loader of `tests/faulty_loader`.

use super::{Row, Running, Stack, eventually, read_rows, scratch};
use serde_json::Value;
use std::cell::{Ref, RefCell};
use std::ffi::{CStr, OsStr, OsString};
use std::fs::File;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

#[allow(unsafe_code)]
static REAL_LOADER: LazyLock<OsString> = LazyLock::new(|| {
    // SAFETY: the library stays loaded, so the name that `dladdr` gives stays valid.
    unsafe {
        let loader = libc::dlopen(c"libvulkan.so.1".as_ptr(), libc::RTLD_NOW);
        let symbol = libc::dlsym(loader, c"vkGetInstanceProcAddr".as_ptr());
        let mut found: libc::Dl_info = std::mem::zeroed();
        assert!(libc::dladdr(symbol, &mut found) != 0, "no Vulkan loader");
        OsString::from_vec(CStr::from_ptr(found.dli_fname).to_bytes().into())
    }
});

/// A folder with the stand-in loader, its plan and its report. The program runs in it.
pub struct Faulty(tempfile::TempDir);

impl Faulty {
    pub fn new(plan: &str) -> Self {
        let built = Path::new(env!("CARGO_BIN_EXE_inflight"))
            .with_file_name("examples/libfaulty_loader.so");
        assert!(built.exists(), "cargo build --example faulty_loader first");
        let faulty = Self(scratch());
        std::os::unix::fs::symlink(built, faulty.path("libvulkan.so.1")).expect("a link");
        faulty.write("plan", plan);
        faulty
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// All at once, since the file may be read at any moment.
    pub fn write(&self, name: &str, text: &str) {
        std::fs::write(self.path("draft"), text)
            .and_then(|()| std::fs::rename(self.path("draft"), self.path(name)))
            .expect("the folder can be written");
    }

    pub fn command(&self, stack: Stack, arguments: &str) -> Command {
        let mut command = stack.inflight(arguments);
        let search = "LD_LIBRARY_PATH";
        let of_stack = command.get_envs().find(|(name, _)| *name == search);
        let of_stack = of_stack.and_then(|(_, path)| path.map(OsString::from));
        let mut path = OsString::from(self.0.path());
        for more in of_stack.into_iter().chain(std::env::var_os(search)) {
            path.extend([":".into(), more]);
        }
        if std::fs::read_to_string(self.path("plan")).is_ok_and(|plan| plan.contains("hybrid")) {
            let name = "VK_ICD_FILENAMES";
            let driver = command.get_envs().find(|(known, _)| *known == name);
            let driver = driver.and_then(|(_, path)| path);
            let driver = driver.expect("`hybrid` needs a stack that names its driver");
            // The loader makes a device for each manifest.
            let twin = self.path("twin.json");
            std::fs::copy(driver, &twin).expect("the folder can be written");
            command.env(name, [driver, twin.as_os_str()].join(OsStr::new(":")));
        }
        command
            .env(search, path)
            .env("FAULTY_LOADER_REAL", &*REAL_LOADER)
            .env("FAULTY_LOADER_FOLDER", self.0.path())
            .current_dir(self.0.path());
        command
    }

    /// Starts a command under validation, with a capture. `display` names where its window goes.
    pub fn start(self, stack: Stack, arguments: &str, display: &[(&str, OsString)]) -> Trial {
        let mut command = self.command(stack, arguments);
        command
            .args("--validate --json --csv frames.csv".split(' '))
            .envs(display.iter().cloned())
            .stderr(File::create(self.path("errors")).expect("a new file"));
        Trial {
            program: Running::start(&mut command),
            what: format!("{stack:?}: {arguments}"),
            faulty: self,
            read: RefCell::default(),
        }
    }

    /// Null before the first one.
    pub fn report(&self) -> Value {
        let text = std::fs::read(self.path("report")).unwrap_or_default();
        serde_json::from_slice(&text).unwrap_or_default()
    }
}

/// A run in progress.
pub struct Trial {
    pub program: Running,
    pub faulty: Faulty,
    what: String,
    /// The rows so far, and the length of the lines that they came from.
    read: RefCell<(Vec<Row>, usize)>,
}

impl Trial {
    /// The capture's whole rows. Only those that are new are parsed.
    pub fn rows(&self) -> Ref<'_, [Row]> {
        let text = std::fs::read_to_string(self.faulty.path("frames.csv")).unwrap_or_default();
        let whole = &text[..text.rfind('\n').map_or(0, |end| end + 1)];
        let header = whole.lines().find(|line| !line.starts_with('#'));
        if let (Some(header), Ok(mut read)) = (header, self.read.try_borrow_mut()) {
            let new = match std::mem::replace(&mut read.1, whole.len()) {
                0 => whole.into(),
                known => format!("{header}\n{}", &whole[known..]),
            };
            read.0.extend(read_rows(new.as_bytes()));
        }
        Ref::map(self.read.borrow(), |(rows, _)| rows.as_slice())
    }

    pub fn errors(&self) -> String {
        std::fs::read_to_string(self.faulty.path("errors")).expect("the file was made")
    }

    /// As [`eventually`], but fails at once if the program ends.
    pub fn until<T>(&mut self, what: &str, mut probe: impl FnMut(&Self) -> Option<T>) -> T {
        eventually(what, || {
            let ended = self.program.0.try_wait().expect("it can be waited for");
            assert!(
                ended.is_none(),
                "{} ended with {ended:?} before {what}, under {}\n{}",
                self.what,
                self.faulty.report()["plan"],
                self.errors()
            );
            probe(self)
        })
    }

    /// Returns once the loader follows `plan`, which differs from the one before.
    pub fn replan(&mut self, plan: &str) {
        self.faulty.write("plan", plan);
        self.until("the new plan", |trial| {
            (trial.faulty.report()["plan"] == plan).then_some(())
        });
    }

    pub fn await_fault(&mut self) {
        self.until("the fault", |trial| {
            (trial.faulty.report()["fired"].as_u64() > Some(0)).then_some(())
        });
    }

    /// Waits for a few more frames to be presented, and returns the last.
    pub fn await_frames(&mut self) -> Row {
        let seen = self.rows().len();
        self.until("more frames", |trial| {
            let rows = trial.rows();
            let shown = rows[seen..]
                .iter()
                .filter(|row| row.known("presented_ms").is_some());
            shown.skip(5).last().cloned()
        })
    }

    /// Waits for the end, and checks what has to hold after any fault.
    pub fn finish(mut self) -> Ended {
        let (code, summary) = self.program.finish();
        let mut report = self.faulty.report();
        let trace = report["trace"].take();
        let rows = self.rows().to_vec();
        let ended = Ended {
            code,
            summary,
            rows,
            presents: super::rows(&self.faulty.path("presents.csv")),
            errors: self.errors(),
            trace: trace.as_str().unwrap_or_default().into(),
            report,
            what: self.what,
        };
        let clean = !ended.errors.contains("panicked") && !ended.errors.contains("validation");
        assert!(clean && matches!(code, Some(0 | 1)), "{ended}");
        assert_eq!(ended.report["broken"], Value::Array(Vec::new()), "{ended}");
        let mut frames = ended.rows.iter().map(|row| row.number("frame")).enumerate();
        assert!(frames.all(|(row, frame)| row as f64 == frame), "{ended}");
        ended
    }
}

pub struct Ended {
    pub code: Option<i32>,
    pub summary: Value,
    pub rows: Vec<Row>,
    /// What the emulated display really did with each present.
    pub presents: Vec<Row>,
    pub errors: String,
    /// The names of the first calls that could have failed.
    pub trace: String,
    pub report: Value,
    what: String,
}

impl Ended {
    pub fn fired(&self) -> u64 {
        self.report["fired"].as_u64().unwrap_or(0)
    }

    pub fn calls(&self, name: &str) -> u64 {
        self.report["calls"][name].as_u64().unwrap_or(0)
    }

    pub fn assert_nothing_leaked(&self) {
        assert_eq!(self.report["live"], serde_json::json!({}), "{self}");
    }

    pub fn assert_recovered(&self) {
        assert_eq!(self.code, Some(0), "{self}");
        self.assert_nothing_leaked();
    }

    /// `cause` is in lower case.
    pub fn assert_failed(&self, cause: &str) {
        let errors = self.errors.to_lowercase();
        let named = |line: &str| line.starts_with("error: ") && line.contains(cause);
        assert!(self.code == Some(1) && errors.lines().any(named), "{self}");
    }
}

impl std::fmt::Display for Ended {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (plan, live) = (&self.report["plan"], &self.report["live"]);
        writeln!(f, "{} under {plan}", self.what)?;
        write!(
            f,
            "exit {:?}, {} faults, {} rows, left {live}\n{}",
            self.code,
            self.fired(),
            self.rows.len(),
            self.errors
        )
    }
}
