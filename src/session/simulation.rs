//! Runs on the simulator, with the same results as runs on a device.

use super::recorder::create_csv;
use super::{Bench, quitting};
use crate::capture::CsvWriter;
use crate::pacing::simulate;
use crate::report::{Origin, Run};
use crate::timing::{Script, Settings, Statistics};
use anyhow::{Context as _, Result};
use std::fs::File;
use std::ops::ControlFlow;
use std::path::Path;

pub struct Simulation {
    csv: Option<CsvWriter<File>>,
}

impl Simulation {
    pub fn new(csv: Option<&Path>) -> Result<Self> {
        Ok(Self {
            csv: csv
                .map(|path| create_csv(path, &Origin::simulator()))
                .transpose()?,
        })
    }
}

impl Bench for Simulation {
    fn run(&mut self, settings: Settings, script: &Script) -> Result<Run> {
        let (mut statistics, mut written) = (Statistics::default(), Ok(()));
        simulate(settings, script, |record| {
            statistics.push(record);
            written = self.csv.as_mut().map_or(Ok(()), |csv| csv.write(record));
            if written.is_err() || quitting() {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        });
        written
            .and_then(|()| self.csv.as_mut().map_or(Ok(()), CsvWriter::flush))
            .context("cannot write the CSV file")?;
        Ok(Run {
            origin: Origin::simulator(),
            settings: Settings {
                one_queue: true,
                ..settings
            },
            drawn: None,
            load_file: None,
            summary: statistics.summary(),
            checksum: None,
            validation_errors: None,
            quit: quitting(),
        })
    }
}
