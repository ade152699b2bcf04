//! Runs on the simulator, with the same results as runs on a device.

use super::{Bench, Files, Recording, quitting};
use crate::pacing::simulate;
use crate::report::{Origin, Run};
use crate::timing::{Analysis, Script, Settings};
use anyhow::Result;
use std::ops::ControlFlow;

pub struct Simulation {
    recording: Recording,
}

impl Simulation {
    /// Carries out one command's runs, and closes its files.
    pub fn carry_out<R>(files: Files, work: impl FnOnce(&mut Self) -> Result<R>) -> Result<R> {
        let recording = Recording::new(files, &Origin::simulator());
        let mut simulation = Self { recording };
        let result = work(&mut simulation);
        let finished = simulation.recording.finish(result.is_ok() && !quitting());
        result.and_then(|result| finished.map(|()| result))
    }
}

impl Bench for Simulation {
    fn run(&mut self, settings: Settings, script: &Script) -> Result<Run> {
        let mut analysis = Analysis::default();
        self.recording.begin_run(script);
        simulate(settings, script, |record| {
            analysis.push(record);
            self.recording.write(record);
            if self.recording.has_failed() || quitting() {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        })?;
        self.recording.end_run(None)?;
        let (summary, profile) = analysis.finish();
        Ok(Run {
            origin: Origin::simulator(),
            settings: summary.settings.unwrap_or(settings),
            drawn: None,
            load_file: script.name().map(Into::into),
            notes: Vec::new(),
            summary,
            profile,
            checksum: None,
            validation_errors: None,
            quit: quitting(),
        })
    }
}
