//! The command line, one file a command.

mod analyze;
mod attach;
mod compare;
mod device_options;
mod devices;
mod options;
mod outputs;
mod parse;
mod run;
mod simulate;
mod study;
mod sweep;

use crate::engine::BadInput;
use crate::engine::vulkan::{Gpu, leave_a_core_free};
use crate::report::Run;
use crate::session;
use crate::timing::Length;
use anyhow::{Context as _, Result, ensure};
use clap::{Parser, Subcommand};
use std::io::Write as _;
use std::process::ExitCode;

const HEADLESS_LENGTH: Length = Length::Frames(600);
/// The GPU-bound load that `compare` and `simulate` add unless told otherwise.
const DEFAULT_CPU_MS: f64 = 1.0;
const DEFAULT_GPU_MS: f64 = 4.0;
const EXAMPLES: &str = "\
Examples:
  inflight                                   Open the window; press 1, 3, 8 and 5
  inflight run --lesson 2                    Learn why one uniform buffer is not enough
  inflight compare                           Measure every mode on this device
  inflight run --headless --csv frames.csv   Record 600 frames with no window
  inflight simulate --mode paced --refresh 144
                                             Try a 144 Hz display with no GPU
  inflight analyze before.csv after.csv      Compare two captures";

/// See, measure and control how the CPU and the GPU overlap in a Vulkan frame loop.
///
/// With no command it opens the demo window, or runs `compare` if there is no display.
#[derive(Parser)]
#[command(name = "inflight", version, args_conflicts_with_subcommands = true, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    run: run::Arguments,
}

#[derive(Subcommand)]
enum Command {
    /// Open the demo window, or run the same frames headless
    #[command(after_help = run::EXAMPLES)]
    Run(run::Arguments),
    /// Run any Vulkan program with a HUD, measure its frames, and pace them
    Attach(attach::Arguments),
    /// Run the same work under each mode, or each of a list of settings, and say which is best
    Compare(compare::Arguments),
    /// Run frames on a model of CPU, queue and display: no GPU, and the same result each time
    Simulate(simulate::Arguments),
    /// List the studies of classic CPU and GPU puzzles, or run them on this device
    Study(study::Arguments),
    /// Give statistics and a verdict for captures, ours or other tools', side by side
    Analyze(analyze::Arguments),
    /// List each device, and what it can and cannot do here
    Devices(devices::Arguments),
}

/// The whole program. Call it before starting any thread, because it sets an environment variable.
pub fn main() -> ExitCode {
    let result = execute(Cli::parse());
    let code = match session::take_failure().map_or(result, Err) {
        Ok(()) => 0,
        Err(error) if error.is::<analyze::Regression>() => {
            eprintln!("{error}");
            3
        }
        Err(error) => {
            eprintln!("error: {error:#}");
            if error.is::<BadInput>() { 2 } else { 1 }
        }
    };
    crate::report::output::release_claims();
    Gpu::exit_if_any_is_open(code);
    ExitCode::from(code)
}

fn execute(cli: Cli) -> Result<()> {
    // The program that is attached to gets this process's own environment and signals.
    if let Some(Command::Attach(arguments)) = cli.command {
        let ending = attach::execute(arguments)?;
        crate::report::output::release_claims();
        ending.repeat();
    }
    leave_a_core_free();
    // The first signal ends the run cleanly, and a second ends the process at once. `analyze` has
    // no run, so it keeps the default handling.
    if !matches!(cli.command, Some(Command::Analyze(_))) {
        let mut is_second = false;
        ctrlc::set_handler(move || {
            session::quit();
            if std::mem::replace(&mut is_second, true) {
                crate::report::output::release_claims();
                Gpu::exit_if_any_is_open(1);
                std::process::exit(1);
            }
        })?;
    }
    match cli.command {
        None => run::execute(cli.run, true),
        Some(Command::Run(arguments)) => run::execute(arguments, false),
        Some(Command::Compare(arguments)) => compare::execute(arguments),
        Some(Command::Simulate(arguments)) => simulate::execute(arguments),
        Some(Command::Study(arguments)) => study::execute(arguments),
        Some(Command::Analyze(arguments)) => analyze::execute(arguments),
        Some(Command::Attach(_)) => Ok(()),
        Some(Command::Devices(arguments)) => devices::execute(&arguments),
    }
}

/// Unlike `println!`, this does not panic when the pipe has closed.
fn print(result: impl std::fmt::Display) -> Result<()> {
    writeln!(std::io::stdout(), "{result:#}").context("cannot write to standard output")
}

/// Prints a single run's summary, and fails if the run did.
fn finish(run: &Run, outputs: &outputs::Outputs) -> Result<()> {
    outputs.deliver(run, !run.quit)?;
    check([run], run.validation_errors)?;
    ensure!(
        !run.quit,
        "interrupted; the summary covers the frames that ran"
    );
    Ok(())
}

/// Fails if the runs showed a fault in synchronization.
fn check<'a>(
    runs: impl IntoIterator<Item = &'a Run>,
    validation_errors: Option<u64>,
) -> Result<()> {
    let errors = validation_errors.unwrap_or(0);
    ensure!(errors == 0, "the validation layer reported {errors} errors");
    let stale: u64 = runs
        .into_iter()
        .map(|run| run.summary.unexpected_stale_reads)
        .sum();
    ensure!(
        stale == 0,
        "{stale} frames read stale uniforms under a mode that should prevent it"
    );
    Ok(())
}
