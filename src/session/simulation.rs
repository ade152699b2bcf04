//! Runs on the simulator, with the same results as runs on a device.

use super::{Bench, Files, Recording, quitting};
use crate::pacing::simulate;
use crate::report::{CpuWork, Origin, Run};
use crate::timing::{Analysis, AnnotatedStatistics, Script, Settings};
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
            cpu_work: cpu_work(settings, script)?,
            notes: Vec::new(),
            summary,
            profile,
            checksum: None,
            validation_errors: None,
            quit: quitting(),
        })
    }
}

/// Runs a script whose CPU costs are an upper bound once more, without them.
fn cpu_work(settings: Settings, script: &Script) -> Result<CpuWork> {
    if !script.cpu_is_upper_bound {
        return Ok(CpuWork::Known);
    }
    let mut statistics = AnnotatedStatistics::default();
    simulate(settings, &script.without_cpu_work(), |record| {
        statistics.push(record);
        match quitting() {
            true => ControlFlow::Break(()),
            false => ControlFlow::Continue(()),
        }
    })?;
    Ok(match quitting() {
        true => CpuWork::AtMost,
        false => CpuWork::Range(statistics.summary().into()),
    })
}
