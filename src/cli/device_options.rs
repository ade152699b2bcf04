//! The options that only a real device has a use for.

use super::options::{Options, Scripted};
use super::parse::{self, one_of, within};
use super::sweep::refuse_lists;
use crate::engine::BadInput;
use crate::engine::vulkan::Extension;
use crate::session::Launch;
use crate::timing::{Mode, PresentMode, Settings};
use crate::{overlay, workloads};
use anyhow::{Result, ensure};
use ash::vk;
use clap::builder::PossibleValuesParser;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

// clap leaves the group of a struct with a flattened field empty, so its options are listed here.
#[derive(clap::Args)]
#[group(id = "on_device", args = [
    "present_mode", "workload", "size", "steps", "contention", "shader", "resolution",
    "device", "validate", "disable", "screenshot", "overlay",
])]
pub struct DeviceOptions {
    /// How a window presents [default: fifo]
    #[arg(long, help_heading = "Synchronization", value_name = "P",
        value_parser = one_of(PresentMode::ALL, PresentMode::name))]
    present_mode: Option<PresentMode>,
    /// What each frame does. `none` draws nothing, leaving only the added load [default: particles, or none for a headless --load]
    #[arg(long, help_heading = "Work", value_name = "W", value_parser = PossibleValuesParser::new(workloads::names()))]
    workload: Option<String>,
    /// The workload's particles, floats, values, samples or elements; for fft, the points of one transform [default: by the device's type]
    #[arg(long, help_heading = "Work", value_name = "N", allow_hyphen_values = true, value_delimiter = ',',
        value_parser = within(workloads::SIZES))]
    pub size: Vec<u32>,
    /// How many steps the workload takes in each frame, 1 to 1000
    #[arg(long, help_heading = "Work", value_name = "N", default_value = "1", value_delimiter = ',', allow_hyphen_values = true,
        value_parser = within(Settings::STEPS))]
    pub steps: Vec<u32>,
    /// The share of the histogram's values that fall in one bin, 0 to 100 [default: 0]
    #[arg(long, help_heading = "Work", value_name = "PERCENT", allow_hyphen_values = true,
        value_parser = within(0.0..=100.0f32))]
    contention: Option<f32>,
    /// Your own compute shader as the workload, reloaded on save: GLSL, or SPIR-V named .spv
    #[arg(long, help_heading = "Work", value_name = "FILE")]
    pub shader: Option<PathBuf>,
    /// The target's size in pixels [default: 1280x720]
    #[arg(long, help_heading = "Work", value_name = "WxH", allow_hyphen_values = true, value_parser = parse::resolution)]
    resolution: Option<vk::Extent2D>,

    /// The device, by index or part of its name [default: the best GPU that can present]
    #[arg(long, help_heading = "Device", value_name = "NAME|INDEX")]
    device: Option<String>,
    /// Run under core and synchronization validation, and fail on any error
    #[arg(long, help_heading = "Device")]
    validate: bool,
    /// Leave optional extensions off; `inflight devices` lists them
    #[arg(long, help_heading = "Device", value_name = "EXT", value_delimiter = ',', value_parser = parse::extension)]
    disable: Vec<Extension>,

    /// Write a PNG of the last frame, with the overlay
    #[arg(long, help_heading = "Output", value_name = "FILE")]
    pub screenshot: Option<PathBuf>,
    /// The overlay's size. A headless run draws it on every frame only if this is given
    #[arg(long, help_heading = "Output", value_name = "SIZE")]
    overlay: Option<overlay::Size>,

    #[command(flatten)]
    pub for_shader: workloads::ShaderOptions,
}

impl DeviceOptions {
    pub fn launch(
        &self,
        options: &Options,
        loads: &[Scripted],
        mode: Option<Mode>,
        windowed: bool,
    ) -> Result<Launch> {
        refuse_lists([("--size", self.size.len()), ("--steps", self.steps.len())])?;
        // A load file gives a frame's whole cost, so no workload is added unless it is sized or shown.
        let wants_workload = windowed || !self.size.is_empty() || self.screenshot.is_some();
        let implied = match (&self.shader, self.contention) {
            (Some(_), _) => workloads::SHADER,
            (None, Some(_)) => workloads::HISTOGRAM,
            (None, None) if options.has_load_file() && !wants_workload => workloads::NONE,
            (None, None) => workloads::default_name(),
        };
        let settings = Settings {
            steps: self.steps[0],
            present_mode: windowed.then(|| self.present_mode.unwrap_or(PresentMode::Fifo)),
            workload: workloads::names()
                .find(|&name| Some(name) == self.workload.as_deref())
                .unwrap_or(implied),
            ..options.settings(mode)
        };
        ensure!(
            !windowed || settings.virtual_display == Default::default(),
            BadInput(
                "--variable-refresh, --display-lead and --hiccups shape a virtual display; a window has a real one".into()
            )
        );
        let unused = [
            (self.shader.is_some(), "--shader", workloads::SHADER),
            (
                self.contention.is_some(),
                "--contention",
                workloads::HISTOGRAM,
            ),
        ];
        for (_, option, needs) in unused
            .into_iter()
            .filter(|&(given, _, needs)| given && !windowed && settings.workload != needs)
        {
            eprintln!("note: {option} has no effect without the workload {needs}");
        }
        if !windowed && !self.size.is_empty() && settings.workload == workloads::NONE {
            eprintln!("note: --size has no effect on the workload none");
        }
        if !windowed && self.present_mode.is_some() {
            eprintln!("note: --present-mode has no effect without a window");
        }
        Ok(Launch {
            device: self.device.clone(),
            validate: self.validate,
            disabled: self.disable.clone(),
            settings,
            guidance: Default::default(),
            tour: None,
            workloads: workloads::Options {
                size: workloads::SharedSize::new(self.size.first().copied()),
                for_shader: self.for_shader.clone(),
                contention_percent: self.contention.unwrap_or(0.0),
                shader: self
                    .shader
                    .as_deref()
                    .map(workloads::ShaderFile::read)
                    .transpose()?
                    .map(|file| Arc::new(Mutex::new(file))),
                frozen_shader: false,
            },
            resolution: self.resolution,
            overlay: self.overlay.or(windowed.then(Default::default)),
            files: options.files(loads),
            screenshot: self.screenshot.clone(),
        })
    }
}
