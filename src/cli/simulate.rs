//! `inflight simulate`.

use super::options::Options;
use super::parse::one_of;
use super::{DEFAULT_CPU_MS, DEFAULT_GPU_MS, HEADLESS_LENGTH, finish};
use crate::report::Run;
use crate::session::{Bench, Simulation};
use crate::timing::Mode;
use anyhow::Result;

#[derive(clap::Args)]
pub struct Arguments {
    /// How the CPU waits for the GPU [default: fences, or paced with --pacer or --budget]
    #[arg(long, help_heading = "Synchronization", value_name = "M", value_parser = one_of(Mode::ALL, Mode::name))]
    mode: Option<Mode>,
    /// Accepted so that a run's options can be given as they are
    #[arg(long, hide = true, value_parser = ["none"])]
    workload: Option<String>,
    #[command(flatten)]
    options: Options,
}

pub fn execute(Arguments { mode, options, .. }: Arguments) -> Result<()> {
    options.check_outputs(None)?;
    let scripted = options.script(HEADLESS_LENGTH)?;
    let mut settings = options.settings(mode);
    options.note_unused(&settings);
    if !options.has_load() {
        // The model has no workload, so there would be nothing to see.
        (settings.load.cpu_ms, settings.load.gpu_ms) = (DEFAULT_CPU_MS, DEFAULT_GPU_MS);
    }
    let files = options.files(std::slice::from_ref(&scripted));
    let run = Simulation::carry_out(files, |model| model.run(settings, &scripted.script))?;
    let notes = scripted.notes;
    finish(&Run { notes, ..run }, &options.outputs)
}
