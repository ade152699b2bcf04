//! The options that shape frames, on a device and in the simulator alike.

use super::analyze::read_input;
use super::device_options::DeviceOptions;
use super::outputs::Outputs;
use super::parse::{one_of, within};
use super::sweep::refuse_lists;
use crate::capture::{Replay, ReplayOptions, read_replay};
use crate::engine::BadInput;
use crate::pacing::VirtualBehavior;
use crate::printable::shown;
use crate::session::Files;
use crate::timing::{Length, Load, MAX_FRAMES_IN_FLIGHT, Mode, PacerKind, Script, Settings};
use anyhow::{Result, ensure};
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Options {
    /// Frames that may be in flight, 1 to 4. `compare` sweeps a list, as of --images, --budget, --steps and --size
    #[arg(long, help_heading = "Synchronization", value_name = "N", default_value = "2", value_delimiter = ',', allow_hyphen_values = true,
        value_parser = within(1..=MAX_FRAMES_IN_FLIGHT))]
    pub frames_in_flight: Vec<u32>,
    /// Swapchain or offscreen images, 2 to 8. A display may set other limits
    #[arg(long, help_heading = "Synchronization", value_name = "N", default_value = "3", value_delimiter = ',', allow_hyphen_values = true,
        value_parser = within(Settings::IMAGES))]
    pub images: Vec<u32>,

    /// The paced modes' pacer. All but `inflight` are re-implementations of published rules
    #[arg(long, help_heading = "Pacing", value_name = "NAME", value_parser = one_of(PacerKind::ALL, PacerKind::name))]
    pacer: Option<PacerKind>,
    /// The share of the frame rate that pacing may cost, 0 to 50 [default: 1]
    #[arg(long, help_heading = "Pacing", value_name = "PERCENT", allow_hyphen_values = true, value_delimiter = ',',
        value_parser = within(Settings::BUDGET_PERCENT))]
    pub budget: Vec<f64>,
    /// The most frames a second, in any mode
    #[arg(long, help_heading = "Pacing", value_name = "HZ", allow_hyphen_values = true,
        value_parser = within(Settings::FPS_CAP))]
    fps_cap: Option<f64>,
    /// Show frames on a virtual FIFO display of this rate. In a window: the display's rate, for where it cannot be found
    #[arg(long, help_heading = "Pacing", value_name = "HZ", allow_hyphen_values = true,
        value_parser = within(Settings::REFRESH_HZ))]
    refresh: Option<f64>,
    /// The virtual display shows each frame as soon as it is ready, up to its rate
    #[arg(long, help_heading = "Pacing", requires = "refresh")]
    variable_refresh: bool,
    /// The virtual display needs each frame this long before its refresh, as a compositor does, 0 to 100
    #[arg(long, help_heading = "Pacing", value_name = "MS", requires = "refresh", allow_hyphen_values = true,
        value_parser = within(Settings::LEAD_MS))]
    display_lead: Option<f64>,
    /// The virtual display drops five refreshes this often, 0.5 to 3600
    #[arg(long, help_heading = "Pacing", value_name = "SECONDS", requires = "refresh", allow_hyphen_values = true,
        value_parser = within(Settings::HICCUP_SECONDS))]
    hiccups: Option<f64>,

    /// CPU time added to each frame, 0 to 1000
    #[arg(long, help_heading = "Work", value_name = "MS", allow_hyphen_values = true,
        value_parser = within(Load::CPU_MS))]
    cpu_ms: Option<f64>,
    /// Shader time added to each frame, 0 to 500
    #[arg(long, help_heading = "Work", value_name = "MS", allow_hyphen_values = true,
        value_parser = within(Load::GPU_MS))]
    gpu_ms: Option<f64>,
    /// Load by frame: a capture, ours or PresentMon's, or a CSV with cpu_ms and gpu_ms, or with cpu_1_ms, gpu_1_ms and so on for several submits. Runs once unless told. `compare` takes several
    #[arg(long, help_heading = "Work", value_name = "FILE", num_args = 1.., conflicts_with_all = ["cpu_ms", "gpu_ms"])]
    load: Vec<PathBuf>,
    /// The program, process or swapchain of a PresentMon capture to replay [default: the one with most frames]
    #[arg(long, help_heading = "Work", value_name = "NAME|ID", requires = "load")]
    process: Option<String>,
    /// How much of PresentMon's CPU busy time, which includes waits, to replay as work, 0 to 100 [default: 100, and a range instead of a conclusion]
    #[arg(long, help_heading = "Work", value_name = "PERCENT", requires = "load",
        allow_hyphen_values = true, value_parser = within(0.0..=100.0))]
    cpu_share: Option<f64>,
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

    #[command(flatten)]
    pub outputs: Outputs,
    /// Write a row for every frame
    #[arg(long, help_heading = "Output", value_name = "FILE")]
    csv: Option<PathBuf>,
}

/// A run's script, and what was assumed in reading it from a load file.
pub struct Scripted {
    pub script: Script,
    pub notes: Vec<String>,
}

impl Options {
    pub fn length(&self) -> Option<Length> {
        self.frames
            .map(Length::Frames)
            .or(self.seconds.map(Length::Seconds))
    }

    /// Whether the user chose an added load, even one of zero.
    pub fn has_load(&self) -> bool {
        self.cpu_ms.is_some() || self.gpu_ms.is_some() || self.has_load_file()
    }

    pub fn has_load_file(&self) -> bool {
        !self.load.is_empty()
    }

    /// Says so if a run that cannot change its mode has no use for a pacing option.
    pub fn note_unused(&self, settings: &Settings) {
        let unused = (self.pacer.is_some() && settings.active_pacer().is_none())
            || (!self.budget.is_empty() && settings.active_budget_percent().is_none());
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
        let implied = (self.pacer.is_some() || !self.budget.is_empty()).then_some(Mode::Paced);
        Settings {
            mode: mode.or(implied).unwrap_or_default(),
            frames_in_flight: self.frames_in_flight[0],
            images: self.images[0],
            load: Load {
                cpu_ms: self.cpu_ms.unwrap_or(0.0),
                gpu_ms: self.gpu_ms.unwrap_or(0.0),
                jitter_percent: self.jitter,
            },
            pacer: self.pacer.unwrap_or_default(),
            budget_percent: self
                .budget
                .first()
                .copied()
                .unwrap_or(default.budget_percent),
            fps_cap: self.fps_cap,
            refresh_hz: self.refresh,
            virtual_display: VirtualBehavior {
                variable: self.variable_refresh,
                lead_ms: self.display_lead.unwrap_or(0.0),
                hiccup_seconds: self.hiccups,
            },
            ..default
        }
    }

    pub fn load_files(&self) -> Result<Vec<Scripted>, BadInput> {
        let options = ReplayOptions {
            process: self.process.clone(),
            cpu_share_percent: self
                .cpu_share
                .unwrap_or(ReplayOptions::default().cpu_share_percent),
        };
        let read = |path: &PathBuf| {
            let Replay {
                costs,
                parts,
                cpu_includes_waits,
                notes,
            } = read_input(path, |file| read_replay(file, &options))?;
            let mut script = match parts.len() / costs.len() {
                0 => Script::with_costs(costs.into(), self.length()),
                count => Script::with_parts(parts.into(), count, self.length()),
            }
            .named(shown(path));
            script.cpu_is_upper_bound = cpu_includes_waits && self.cpu_share.is_none();
            Ok(Scripted { script, notes })
        };
        self.load.iter().map(read).collect()
    }

    /// A single run's script.
    pub fn script(&self, default: Length) -> Result<Scripted> {
        refuse_lists([
            ("--frames-in-flight", self.frames_in_flight.len()),
            ("--images", self.images.len()),
            ("--budget", self.budget.len()),
        ])?;
        ensure!(
            self.load.len() <= 1,
            BadInput("only `compare` takes more than one --load".into())
        );
        Ok(self.load_files()?.pop().unwrap_or_else(|| Scripted {
            script: Script::new(self.length().unwrap_or(default)),
            notes: Vec::new(),
        }))
    }

    /// Fails now for an output that could not be written later, or that would overwrite another file in use.
    pub fn check_outputs(&self, device: Option<&DeviceOptions>) -> Result<(), BadInput> {
        let screenshot = device.and_then(|device| device.screenshot.as_ref());
        let shader = (device.iter())
            .flat_map(|device| device.shader.iter().chain(device.for_shader.data_files()));
        self.outputs.check(
            self.load.iter().chain(shader),
            self.csv.iter().chain(screenshot),
        )
    }

    /// What to record of runs that use these `loads`.
    pub fn files(&self, loads: &[Scripted]) -> Files {
        Files {
            csv: self.csv.clone(),
            loads: self.load.iter().map(|path| shown(path)).collect(),
            load_notes: loads.iter().map(|load| load.notes.clone()).collect(),
            ..self.outputs.files()
        }
    }
}
