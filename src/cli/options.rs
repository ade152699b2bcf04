//! The options that shape frames, on a device and in the simulator alike.

use super::parse::{one_of, within};
use crate::capture::read_load;
use crate::engine::BadInput;
use crate::timing::{Length, Load, MAX_FRAMES_IN_FLIGHT, Mode, PacerKind, Script, Settings};
use anyhow::{Result, ensure};
use std::fs::{File, OpenOptions};
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
pub struct Options {
    /// Frames that may be in flight, 1 to 4
    #[arg(long, help_heading = "Synchronization", value_name = "N", default_value_t = 2, allow_hyphen_values = true,
        value_parser = within(1..=MAX_FRAMES_IN_FLIGHT))]
    frames_in_flight: u32,
    /// Swapchain or offscreen images, 2 to 8. A display may set other limits
    #[arg(long, help_heading = "Synchronization", value_name = "N", default_value_t = 3, allow_hyphen_values = true,
        value_parser = within(Settings::IMAGES))]
    images: u32,

    /// The paced modes' pacer. All but `inflight` are re-implementations of published rules
    #[arg(long, help_heading = "Pacing", value_name = "NAME", value_parser = one_of(PacerKind::ALL, PacerKind::name))]
    pacer: Option<PacerKind>,
    /// The GPU idle time, or missed refreshes, that pacing may add, 0 to 50 [default: 1]
    #[arg(long, help_heading = "Pacing", value_name = "PERCENT", allow_hyphen_values = true,
        value_parser = within(Settings::BUDGET_PERCENT))]
    budget: Option<f64>,
    /// The most frames a second, in any mode
    #[arg(long, help_heading = "Pacing", value_name = "HZ", allow_hyphen_values = true,
        value_parser = within(Settings::FPS_CAP))]
    fps_cap: Option<f64>,
    /// Show frames on a virtual FIFO display of this rate. Not for windows
    #[arg(long, help_heading = "Pacing", value_name = "HZ", allow_hyphen_values = true,
        value_parser = within(Settings::REFRESH_HZ))]
    refresh: Option<f64>,

    /// CPU time added to each frame, 0 to 1000
    #[arg(long, help_heading = "Work", value_name = "MS", allow_hyphen_values = true,
        value_parser = within(Load::CPU_MS))]
    cpu_ms: Option<f64>,
    /// Shader time added to each frame, 0 to 500
    #[arg(long, help_heading = "Work", value_name = "MS", allow_hyphen_values = true,
        value_parser = within(Load::GPU_MS))]
    gpu_ms: Option<f64>,
    /// Load by frame: a CSV with cpu_ms and gpu_ms, run once unless told. `compare` takes several
    #[arg(long, help_heading = "Work", value_name = "FILE", num_args = 1.., conflicts_with_all = ["cpu_ms", "gpu_ms"])]
    load: Vec<PathBuf>,
    /// How far each frame's added load may stray either way, 0 to 100
    #[arg(long, help_heading = "Work", value_name = "PERCENT", default_value_t = 0.0, allow_hyphen_values = true,
        value_parser = within(Load::JITTER_PERCENT))]
    jitter: f64,
    /// Frames to measure, after the warm-up
    #[arg(long, help_heading = "Work", value_name = "N", allow_hyphen_values = true,
        value_parser = within(1..=1_000_000_000u64))]
    frames: Option<u64>,
    /// Seconds to measure, after the warm-up
    #[arg(long, help_heading = "Work", value_name = "S", conflicts_with = "frames", allow_hyphen_values = true,
        value_parser = within(0.001..=1e6))]
    seconds: Option<f64>,

    /// Print the summary as JSON
    #[arg(long, help_heading = "Output")]
    pub json: bool,
    /// Write a row for every frame
    #[arg(long, help_heading = "Output", value_name = "FILE")]
    pub csv: Option<PathBuf>,
}

/// A load file that has been read.
pub struct LoadFile {
    pub name: String,
    pub script: Script,
}

impl Options {
    pub fn length(&self) -> Option<Length> {
        self.frames
            .map(Length::Frames)
            .or(self.seconds.map(Length::Seconds))
    }

    /// Whether the user chose an added load, even one of zero.
    pub fn has_load(&self) -> bool {
        self.cpu_ms.is_some() || self.gpu_ms.is_some() || !self.load.is_empty()
    }

    /// Says so if a run that cannot change its mode has no use for a pacing option.
    pub fn note_unused(&self, settings: &Settings) {
        let unused = (self.pacer.is_some() && settings.active_pacer().is_none())
            || (self.budget.is_some() && settings.active_budget_percent().is_none());
        if unused {
            eprintln!(
                "note: --pacer needs a paced mode, and --budget the pacer inflight too; {} ignores them",
                settings.strategy_name()
            );
        }
    }

    /// Without a `mode`, asking for a pacer or a budget means `paced`.
    pub fn settings(&self, mode: Option<Mode>) -> Settings {
        let default = Settings::default();
        let implied = (self.pacer.is_some() || self.budget.is_some()).then_some(Mode::Paced);
        Settings {
            mode: mode.or(implied).unwrap_or_default(),
            frames_in_flight: self.frames_in_flight,
            images: self.images,
            load: Load {
                cpu_ms: self.cpu_ms.unwrap_or(0.0),
                gpu_ms: self.gpu_ms.unwrap_or(0.0),
                jitter_percent: self.jitter,
            },
            pacer: self.pacer.unwrap_or_default(),
            budget_percent: self.budget.unwrap_or(default.budget_percent),
            fps_cap: self.fps_cap,
            refresh_hz: self.refresh,
            ..default
        }
    }

    pub fn load_files(&self) -> Result<Vec<LoadFile>, BadInput> {
        let read = |path: &PathBuf| {
            let name = path.display().to_string().replace(char::is_control, "?");
            match File::open(path).map_err(Into::into).and_then(read_load) {
                Ok(costs) => Ok(LoadFile {
                    name,
                    script: Script::with_costs(costs.into(), self.length()),
                }),
                Err(error) => Err(BadInput(format!("cannot use {name}: {error}"))),
            }
        };
        self.load.iter().map(read).collect()
    }

    /// A single run's script, and the name of its load file if it has one.
    pub fn script(&self, default: Length) -> Result<(Script, Option<String>)> {
        ensure!(
            self.load.len() <= 1,
            BadInput("only `compare` takes more than one --load".into())
        );
        Ok(match self.load_files()?.pop() {
            Some(LoadFile { name, script }) => (script, Some(name)),
            None => (Script::new(self.length().unwrap_or(default)), None),
        })
    }

    /// Fails now for an output that could not be written later, or that would overwrite another file in use.
    pub fn check_outputs(&self, screenshot: Option<&Path>) -> Result<()> {
        let mut used: Vec<_> = self
            .load
            .iter()
            .filter_map(|path| path.canonicalize().ok())
            .collect();
        for output in self.csv.as_deref().into_iter().chain(screenshot) {
            let real = writable(output)?;
            ensure!(
                !used.contains(&real),
                BadInput(format!(
                    "two options name the same file, {}",
                    output.display()
                ))
            );
            used.push(real);
        }
        Ok(())
    }
}

/// Tries `path` without changing what is there, and returns its real name.
fn writable(path: &Path) -> Result<PathBuf, BadInput> {
    let check = || {
        let existing = path.symlink_metadata().ok();
        // Opening and closing a pipe would end its reader.
        if path
            .metadata()
            .is_ok_and(|found| !found.is_file() && !found.is_dir())
        {
            return Ok(path.to_owned());
        }
        OpenOptions::new().append(true).create(true).open(path)?;
        let real = path.canonicalize();
        if existing.is_none() {
            std::fs::remove_file(path)?;
        }
        real
    };
    check().map_err(|error| BadInput(format!("cannot write {}: {error}", path.display())))
}
