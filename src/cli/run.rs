//! `inflight run`, and `inflight` alone.

use super::device_options::DeviceOptions;
use super::options::{Options, Scripted};
use super::parse::{one_of, within};
use super::{HEADLESS_LENGTH, compare, finish};
use crate::lessons::Position;
use crate::report::Run;
use crate::session::{self, Bench, Guidance, Launch, Runner, headless};
use crate::timing::{Length, Mode};
use crate::window::Display;
use anyhow::{Result, bail};
use std::time::Duration;

pub const EXAMPLES: &str = "\
Examples:
  inflight run --lesson 1                          Start the lessons
  inflight run --mode paced --cpu-ms 2 --gpu-ms 9  Open the window under your own load
  inflight run --headless --refresh 60 --json      Measure on a virtual 60 Hz display
  inflight run --shader examples/ripple.comp       Run a shader, and reload it on save";

#[derive(clap::Args)]
#[group(id = "run")]
pub struct Arguments {
    /// Draw offscreen, 600 frames unless told, and print a summary
    #[arg(long)]
    headless: bool,
    /// How the CPU waits for the GPU [default: fences, or paced with --pacer or --budget]
    #[arg(long, help_heading = "Synchronization", value_name = "M", value_parser = one_of(Mode::ALL, Mode::name))]
    mode: Option<Mode>,
    /// Start at a lesson, 1 to 7, or at a step such as 2.3. In the window, L starts them too
    #[arg(
        long,
        value_name = "N[.STEP]",
        allow_hyphen_values = true,
        conflicts_with = "load"
    )]
    lesson: Option<Position>,
    /// Go to the next mode this often, and to the next workload after each round. With --lesson: to the next step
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
        lesson,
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
        Err(why) if bare && mode.is_none() && tour.is_none() && lesson.is_none() => {
            eprintln!(
                "There is no display for the demo window, so this runs `inflight compare`. ({why})"
            );
            return compare::execute(compare::Arguments::with(options, device));
        }
        Err(why) => {
            bail!("there is no display for a window; `inflight run --headless` needs none. ({why})")
        }
    };
    let stay = tour.map(Duration::from_secs_f64);
    let launch = device.launch(&options, std::slice::from_ref(&scripted), mode, !headless)?;
    let launch = Launch {
        tour: stay.filter(|_| lesson.is_none()),
        guidance: Guidance {
            automatic_load: !headless && !options.has_load(),
            lesson,
            stay: stay.filter(|_| lesson.is_some()),
        },
        overlay: launch.overlay.or(lesson.map(|_| Default::default())),
        ..launch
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
        Some(display) => display.run(launch, work)?,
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
