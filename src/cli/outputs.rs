//! The options that say where results go.

use super::print;
use crate::engine::BadInput;
use crate::report::{Outcome, output, printable};
use crate::session::Files;
use anyhow::Result;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Outputs {
    /// Print the summary as JSON
    #[arg(long, help_heading = "Output")]
    json: bool,
    /// Write an HTML page with the conclusion, tables and charts
    #[arg(long, help_heading = "Output", value_name = "FILE")]
    report: Option<PathBuf>,
    /// Write a trace of every frame, for Perfetto
    #[arg(long, help_heading = "Output", value_name = "FILE")]
    trace: Option<PathBuf>,
    /// Write the measured frames in PresentMon's columns
    #[arg(long, help_heading = "Output", value_name = "FILE")]
    presentmon: Option<PathBuf>,
}

impl Outputs {
    /// Fails now for an output, of these or the `others`, that could not be written later.
    pub fn check<'a>(
        &'a self,
        inputs: impl IntoIterator<Item = &'a PathBuf>,
        others: impl IntoIterator<Item = &'a PathBuf>,
    ) -> Result<(), BadInput> {
        let own = [&self.report, &self.trace, &self.presentmon];
        output::check(inputs, own.into_iter().flatten().chain(others))
    }

    pub fn files(&self) -> Files {
        Files {
            trace: self.trace.clone(),
            presentmon: self.presentmon.clone(),
            ..Files::default()
        }
    }

    /// Prints the result and writes its report. Neither is lost for the other's failure.
    pub fn deliver(&self, result: &impl Outcome, complete: bool) -> Result<()> {
        let printed = if self.json {
            for note in result.notes() {
                eprintln!("note: {}", printable(&note));
            }
            print(result.json())
        } else {
            print(result)
        };
        if let Some(path) = &self.report {
            result.page()?.save_if(complete, path)?;
        }
        printed
    }
}
