//! `inflight run`, and `inflight` alone.

use super::device_options::DeviceOptions;
use super::options::{Options, Scripted};
use super::parse::{one_of, within};
use super::{HEADLESS_LENGTH, compare, finish};
use crate::report::Run;
use crate::session::{self, Bench, Launch, Runner, headless};
use crate::timing::{Length, Mode};
use crate::window::Display;
use anyhow::{Result, bail};
use std::time::Duration;

#[derive(clap::Args)]
#[group(id = "run")]
pub struct Arguments {
    /// Draw offscreen, 600 frames unless told, and print a summary
    #[arg(long)]
    headless: bool,
    /// How the CPU waits for the GPU [default: fences, or paced with --pacer or --budget]
    #[arg(long, help_heading = "Synchronization", value_name = "M", value_parser = one_of(Mode::ALL, Mode::name))]
    mode: Option<Mode>,
    /// Go to the next mode this often, and to the next workload after each round
    #[arg(long, help_heading = "Synchronization", value_name = "SECONDS", allow_hyphen_values = true,
        value_parser = within(0.01..=3600.0))]
    tour: Option<f64>,
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    device: DeviceOptions,
}

/// `bare` says that no command was named, so `compare` may stand in for a window.
pub fn execute(
    Arguments {
        headless,
        mode,
        tour,
        options,
        device,
    }: Arguments,
    bare: bool,
) -> Result<()> {
    options.check_outputs(Some(&device))?;
    let scripted = options.script(if headless {
        HEADLESS_LENGTH
    } else {
        Length::Unlimited
    })?;
    let display = match (!headless).then(Display::open).transpose() {
        Ok(display) => display,
        Err(why) if bare && mode.is_none() && tour.is_none() => {
            eprintln!(
                "There is no display for the demo window, so this runs `inflight compare`. ({why})"
            );
            return compare::execute(compare::Arguments::with(options, device));
        }
        Err(why) => {
            bail!("there is no display for a window; `inflight run --headless` needs none. ({why})")
        }
    };
    let launch = Launch {
        tour: tour.map(Duration::from_secs_f64),
        ..device.launch(&options, std::slice::from_ref(&scripted), mode, !headless)?
    };
    let Scripted { script, notes } = scripted;
    if headless && tour.is_none() {
        options.note_unused(&launch.settings);
    }
    let work = move |runner: &mut Runner| {
        runner.expect_frames(script.total_frames());
        runner.measure(&script)
    };
    let (run, validation_errors) = match display {
        Some(display) => display.run(
            Launch {
                demo_load: !options.has_load(),
                ..launch
            },
            work,
        )?,
        None => headless::run(launch, work)?,
    };
    // Quitting is how a window's run is meant to end.
    finish(
        &Run {
            validation_errors,
            notes,
            quit: (run.quit && headless) || session::has_failed(),
            ..run
        },
        &options.outputs,
    )
}
