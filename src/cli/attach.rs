//! `inflight attach`.

use super::parse::within;
use crate::attach::{self, Ending};
use crate::report::{Attached, Outcome as _, output};
use crate::session::Files;
use crate::timing::Settings;
use anyhow::Result;
use inflight_layer::protocol::{self, Pace};
use std::ffi::OsString;
use std::path::PathBuf;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Overlay {
    /// Verdict, figures, frame times and timeline
    Standard,
    /// Verdict and figures
    Minimal,
    /// Leave the program's images alone
    Off,
}

#[derive(clap::Args)]
pub struct Arguments {
    /// Start each frame just in time, so that it does not queue
    #[arg(long, help_heading = "Pacing")]
    pace: bool,
    /// Pace every other stretch of frames, and report both kinds
    #[arg(long, help_heading = "Pacing", conflicts_with = "pace")]
    compare: bool,
    /// The share of the frame rate that pacing may cost, 0 to 50. It implies --pace [default: 1]
    #[arg(long, help_heading = "Pacing", value_name = "PERCENT", allow_hyphen_values = true,
        value_parser = within(Settings::BUDGET_PERCENT))]
    budget: Option<f64>,
    /// The most frames a second
    #[arg(long, help_heading = "Pacing", value_name = "HZ", allow_hyphen_values = true,
        value_parser = within(Settings::FPS_CAP))]
    fps_cap: Option<f64>,
    /// The display's refresh rate, for where it cannot be found
    #[arg(long, help_heading = "Pacing", value_name = "HZ", allow_hyphen_values = true,
        value_parser = within(Settings::REFRESH_HZ))]
    refresh: Option<f64>,

    /// How much the HUD shows
    #[arg(
        long,
        help_heading = "Output",
        value_name = "SIZE",
        default_value = "standard"
    )]
    overlay: Overlay,
    /// Write every frame's times
    #[arg(long, help_heading = "Output", value_name = "FILE")]
    csv: Option<PathBuf>,
    /// Write a trace of every frame, for Perfetto
    #[arg(long, help_heading = "Output", value_name = "FILE")]
    trace: Option<PathBuf>,
    /// Write the measured frames in PresentMon's columns
    #[arg(long, help_heading = "Output", value_name = "FILE")]
    presentmon: Option<PathBuf>,
    /// Write an HTML page with the conclusion, tables and charts
    #[arg(long, help_heading = "Output", value_name = "FILE")]
    report: Option<PathBuf>,
    /// Write the summary as JSON
    #[arg(long, help_heading = "Output", value_name = "FILE")]
    summary: Option<PathBuf>,
    /// Print the summary as JSON, on one line of standard error
    #[arg(long, help_heading = "Output")]
    json: bool,

    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
    command: Vec<OsString>,
}

/// Fails only if the program is not started. After that, the exit status is the program's.
pub fn execute(arguments: Arguments) -> Result<Ending> {
    let Arguments {
        csv,
        trace,
        presentmon,
        report,
        summary,
        ..
    } = &arguments;
    output::check(
        [],
        [csv, trace, presentmon, report, summary]
            .into_iter()
            .flatten(),
    )?;
    let files = Files {
        csv: csv.clone(),
        trace: trace.clone(),
        presentmon: presentmon.clone(),
        ..Files::default()
    };
    let session = attach::run(&arguments.command, arguments.options(), files)?;
    session
        .problems
        .iter()
        .for_each(|problem| eprintln!("inflight: {problem}"));
    if let Some(attached) = Attached::new(session.loops, arguments.pace())
        && let Err(error) = arguments.deliver(&attached)
    {
        eprintln!("inflight: {error:#}");
    }
    Ok(session.ending)
}

impl Arguments {
    fn pace(&self) -> Pace {
        match self {
            Self { compare: true, .. } => Pace::Alternately,
            Self { pace: true, .. }
            | Self {
                budget: Some(_), ..
            } => Pace::Always,
            _ => Pace::Never,
        }
    }

    fn options(&self) -> protocol::Options {
        protocol::Options {
            socket: PathBuf::new(),
            pace: self.pace(),
            budget_percent: self.budget.unwrap_or(Settings::default().budget_percent),
            fps_cap: self.fps_cap,
            refresh_hz: self.refresh,
            overlay: match self.overlay {
                Overlay::Standard => protocol::Overlay::Standard,
                Overlay::Minimal => protocol::Overlay::Minimal,
                Overlay::Off => protocol::Overlay::Off,
            },
        }
    }

    /// Neither file is lost for the other's failure.
    fn deliver(&self, attached: &Attached) -> Result<()> {
        match self.json {
            true => eprintln!("{}", attached.json()),
            false => eprintln!("\n{attached}"),
        }
        let json =
            |path: &PathBuf| output::write_if(true, path, format!("{:#}\n", attached.json()));
        let page = |path: &PathBuf| attached.page()?.save_if(true, path);
        let written = self.summary.as_ref().map_or(Ok(()), json);
        self.report.as_ref().map_or(Ok(()), page).and(written)
    }
}
