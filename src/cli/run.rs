//! `inflight run`, and `inflight` alone.

use super::options::Options;
use super::parse::one_of;
use super::{check, compare, print};
use crate::engine::Length;
use crate::session::{Launch, Runner, headless};
use crate::timing::Mode;
use crate::window::Display;
use anyhow::{Result, bail, ensure};

const HEADLESS_FRAMES: u64 = 600;

#[derive(clap::Args)]
#[group(id = "run")]
pub struct Arguments {
    /// Draw offscreen, 600 frames unless told, and print a summary
    #[arg(long)]
    headless: bool,
    /// How the CPU waits for the GPU [default: fences]
    #[arg(long, help_heading = "Synchronization", value_name = "M", value_parser = one_of(Mode::ALL, Mode::name))]
    mode: Option<Mode>,
    #[command(flatten)]
    options: Options,
}

/// `bare` says that no command was named, so `compare` may stand in for a window.
pub fn execute(
    Arguments {
        headless,
        mode,
        options,
    }: Arguments,
    bare: bool,
) -> Result<()> {
    options.check_outputs()?;
    let display = match (!headless).then(Display::open).transpose() {
        Ok(display) => display,
        Err(why) if bare && mode.is_none() => {
            eprintln!(
                "There is no display for the demo window, so this runs `inflight compare`. ({why})"
            );
            return compare::execute(compare::Arguments::with(options));
        }
        Err(why) => {
            bail!("there is no display for a window; `inflight run --headless` needs none. ({why})")
        }
    };
    let launch = options.launch(mode.unwrap_or_default(), !headless);
    let length = options.length().unwrap_or(if headless {
        Length::Frames(HEADLESS_FRAMES)
    } else {
        Length::Unlimited
    });
    let work = move |runner: &mut Runner| {
        runner.expect_frames(length.total_frames());
        runner.measure(length)
    };
    let (mut run, validation_errors) = match display {
        Some(display) => display.run(
            Launch {
                demo_load: !options.has_load(),
                ..launch
            },
            work,
        )?,
        None => headless::run(launch, work)?,
    };
    run.validation_errors = validation_errors;
    if options.json {
        print(run.json())
    } else {
        print(&run)
    }?;
    check([&run], validation_errors)?;
    ensure!(
        !(headless && run.quit),
        "interrupted; the summary covers the frames that ran"
    );
    Ok(())
}
