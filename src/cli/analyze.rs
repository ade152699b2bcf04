//! `inflight analyze`.

use super::outputs::Outputs;
use crate::capture::{Capture, LoadError, MAX_FILE_BYTES, Subject, read_capture_with_details};
use crate::engine::BadInput;
use crate::printable::shown;
use crate::report::gate::{Gate, Limit};
use crate::report::{Analyzed, Origin};
use crate::session::Recording;
use anyhow::{Result, ensure};
use std::fs::File;
use std::path::{Path, PathBuf};

/// What `--fail-on` found. It has an exit status of its own.
#[derive(Debug, thiserror::Error)]
#[error("{}", .0.join("\n"))]
pub struct Regression(Vec<String>);

#[derive(clap::Args)]
pub struct Arguments {
    /// Captures of inflight, PresentMon, CapFrameX, OCAT, FrameView, MangoHud, FRAPS or Unreal Engine
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Only this program, process or swapchain of PresentMon's captures
    #[arg(long, value_name = "NAME|ID")]
    process: Option<String>,
    /// Exit 3 if a later file is worse than the first in this key, by more than this and than their noise
    #[arg(long, value_name = "KEY:PERCENT", value_delimiter = ',')]
    fail_on: Vec<Limit>,
    #[command(flatten)]
    outputs: Outputs,
}

pub fn execute(
    Arguments {
        files,
        process,
        fail_on,
        outputs,
    }: Arguments,
) -> Result<()> {
    ensure!(
        fail_on.is_empty() || files.len() > 1,
        BadInput("--fail-on needs two files: the baseline, and then the new capture".into())
    );
    outputs.check(&files, [])?;
    let mut captures = Vec::new();
    for path in &files {
        let mut capture = read_input(path, |file| read_capture_with_details(file, |_, _| Ok(())))?;
        if let Some(name) = &process {
            keep_process(&mut capture, name, path)?;
        }
        captures.push((path.to_string_lossy().into_owned(), capture));
    }
    let exports = outputs.files();
    if exports.trace.is_some() || exports.presentmon.is_some() {
        let is_ours = |capture: &Capture| matches!(capture.series[0].subject, Subject::Setting(_));
        ensure!(
            files.len() == 1 && is_ours(&captures[0].1) && files[0].is_file(),
            BadInput(
                "--trace and --presentmon convert one file, a capture of inflight's own".into()
            )
        );
        // A second reading, so that a file with a fault in its last row makes no output.
        let mut recording = Recording::new(exports, &Origin::of_capture(&captures[0].1));
        let converted = read_input(&files[0], |file| {
            read_capture_with_details(file, |record, details| {
                recording.details = *details;
                recording.write(record);
                Ok(())
            })
        });
        recording.finish(converted.is_ok())?;
        converted?;
    }
    let analyzed = Analyzed::new(captures);
    if fail_on.is_empty() {
        return outputs.deliver(&analyzed, true);
    }
    let gate = Gate::new(&analyzed, &fail_on)?;
    outputs.deliver(&gate, true)?;
    let regressions = gate.regressions();
    ensure!(regressions.is_empty(), Regression(regressions));
    Ok(())
}

/// Reads a capture or a load file. Whatever goes wrong is the input's fault.
pub fn read_input<T>(
    path: &Path,
    read: impl FnOnce(File) -> Result<T, LoadError>,
) -> Result<T, BadInput> {
    let open = || {
        let file = File::open(path)?;
        match file.metadata()?.len() {
            ..=MAX_FILE_BYTES => read(file),
            _ => Err(LoadError::TooLarge),
        }
    };
    open().map_err(|error| BadInput(format!("cannot use {}: {error}", shown(path))))
}

fn keep_process(capture: &mut Capture, name: &str, path: &Path) -> Result<(), BadInput> {
    capture.series.retain(|series| match &series.subject {
        Subject::Swapchain(log) => log.owner == Default::default() || log.owner.is(name),
        Subject::Setting(_) => true,
    });
    match capture.series.is_empty() {
        true => Err(BadInput(format!(
            "{} has no program, process or swapchain {name:?}",
            shown(path)
        ))),
        false => Ok(()),
    }
}
