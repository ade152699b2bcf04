//! The options that `run` and `compare` share.

use super::parse::{self, one_of, within};
use crate::engine::vulkan::Extension;
use crate::engine::{BadInput, Length};
use crate::overlay;
use crate::session::Launch;
use crate::timing::{Load, MAX_FRAMES_IN_FLIGHT, Mode, PresentMode, Settings};
use crate::workloads;
use anyhow::{Result, ensure};
use ash::vk;
use std::fs::OpenOptions;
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
    /// How a window presents [default: fifo]
    #[arg(long, help_heading = "Synchronization", value_name = "P",
        value_parser = one_of(PresentMode::ALL, PresentMode::name))]
    present_mode: Option<PresentMode>,

    /// What each frame does. `none` draws nothing, leaving only the added load
    #[arg(long, help_heading = "Work", value_name = "W", default_value = workloads::PARTICLES,
        value_parser = one_of(workloads::NAMES, |name| name))]
    workload: &'static str,
    /// The number of particles [default: by the device's type]
    #[arg(long, help_heading = "Work", value_name = "N", allow_hyphen_values = true,
        value_parser = within(workloads::SIZES))]
    size: Option<u32>,
    /// CPU time added to each frame, 0 to 1000
    #[arg(long, help_heading = "Work", value_name = "MS", allow_hyphen_values = true,
        value_parser = within(Load::CPU_MS))]
    cpu_ms: Option<f64>,
    /// Shader time added to each frame, 0 to 500
    #[arg(long, help_heading = "Work", value_name = "MS", allow_hyphen_values = true,
        value_parser = within(Load::GPU_MS))]
    gpu_ms: Option<f64>,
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
    /// The target's size in pixels [default: 1280x720]
    #[arg(long, help_heading = "Work", value_name = "WxH", allow_hyphen_values = true, value_parser = parse::resolution)]
    resolution: Option<vk::Extent2D>,

    /// The device, by index or part of its name [default: the best GPU that can present]
    #[arg(long, help_heading = "Device", value_name = "NAME|INDEX")]
    device: Option<String>,
    /// Run under core and synchronization validation, and fail on any error
    #[arg(long, help_heading = "Device")]
    validate: bool,
    #[command(flatten)]
    disabled: Disabled,

    /// Print the summary as JSON
    #[arg(long, help_heading = "Output")]
    pub json: bool,
    /// Write a row for every frame
    #[arg(long, help_heading = "Output", value_name = "FILE")]
    csv: Option<PathBuf>,
    /// Write a PNG of the last frame, with the overlay
    #[arg(long, help_heading = "Output", value_name = "FILE")]
    screenshot: Option<PathBuf>,
    /// The overlay's size. A headless run draws it on every frame only if this is given
    #[arg(long, help_heading = "Output", value_name = "SIZE")]
    overlay: Option<overlay::Size>,
}

#[derive(clap::Args)]
pub struct Disabled {
    /// Leave optional extensions off; `inflight devices` lists them
    #[arg(long = "disable", help_heading = "Device", value_name = "EXT", value_delimiter = ',',
        value_parser = parse::extension)]
    pub extensions: Vec<Extension>,
}

impl Options {
    pub fn length(&self) -> Option<Length> {
        self.frames
            .map(Length::Frames)
            .or(self.seconds.map(Length::Seconds))
    }

    /// Whether the user chose an added load, even one of zero.
    pub fn has_load(&self) -> bool {
        self.cpu_ms.is_some() || self.gpu_ms.is_some()
    }

    /// Fails now for an output that could not be written later.
    pub fn check_outputs(&self) -> Result<()> {
        let [csv, screenshot] =
            [&self.csv, &self.screenshot].map(|path| path.as_deref().map(writable).transpose());
        let (csv, screenshot) = (csv?, screenshot?);
        ensure!(
            csv.is_none() || csv != screenshot,
            BadInput("--csv and --screenshot name the same file".into())
        );
        Ok(())
    }

    pub fn launch(&self, mode: Mode, windowed: bool) -> Launch {
        if !windowed && self.present_mode.is_some() {
            eprintln!("note: --present-mode has no effect without a window");
        }
        Launch {
            device: self.device.clone(),
            validate: self.validate,
            disabled: self.disabled.extensions.clone(),
            settings: Settings {
                mode,
                frames_in_flight: self.frames_in_flight,
                images: self.images,
                present_mode: windowed.then(|| self.present_mode.unwrap_or(PresentMode::Fifo)),
                workload: self.workload,
                load: Load {
                    cpu_ms: self.cpu_ms.unwrap_or(0.0),
                    gpu_ms: self.gpu_ms.unwrap_or(0.0),
                    jitter_percent: self.jitter,
                },
            },
            demo_load: false,
            size: self.size,
            resolution: self.resolution,
            overlay: self.overlay.or(windowed.then(Default::default)),
            csv: self.csv.clone(),
            screenshot: self.screenshot.clone(),
        }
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
