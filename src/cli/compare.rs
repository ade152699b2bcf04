//! `inflight compare`.

use super::options::Options;
use super::parse::{one_of, within};
use super::{check, print};
use crate::engine::Length;
use crate::report::comparison::{self, Comparison, Entry};
use crate::session::{self, Runner, headless};
use crate::timing::{Load, Mode, Settings};
use crate::window::Display;
use anyhow::{Context as _, Result, ensure};

const REPEATS: u32 = 3;
/// The GPU time that the default loads add.
const GPU_MS: f64 = 4.0;

#[derive(clap::Args)]
pub struct Arguments {
    /// The modes to compare [default: all that the device has]
    #[arg(long, alias = "mode", value_name = "A,B", value_delimiter = ',', value_parser = one_of(Mode::ALL, Mode::name))]
    modes: Vec<Mode>,
    /// Interleaved runs of each mode, 1 to 100
    #[arg(long, value_name = "N", default_value_t = REPEATS, allow_hyphen_values = true, value_parser = within(1..=100u32))]
    repeats: u32,
    /// Run in a window on your display, instead of headless
    #[arg(long)]
    window: bool,
    /// The default; accepted as for `run`
    #[arg(long, conflicts_with = "window", hide = true)]
    headless: bool,
    #[command(flatten)]
    options: Options,
}

impl Arguments {
    pub fn with(options: Options) -> Self {
        Self {
            modes: Vec::new(),
            repeats: REPEATS,
            window: false,
            headless: true,
            options,
        }
    }
}

struct Plan {
    settings: Settings,
    modes: Vec<Mode>,
    repeats: u32,
    length: Option<Length>,
    has_load: bool,
}

pub fn execute(
    Arguments {
        modes,
        repeats,
        window,
        options,
        ..
    }: Arguments,
) -> Result<()> {
    options.check_outputs()?;
    let launch = options.launch(modes.first().copied().unwrap_or_default(), window);
    let plan = Plan {
        settings: launch.settings,
        modes,
        repeats,
        length: options.length(),
        has_load: options.has_load(),
    };
    let work = move |runner: &mut Runner| plan.carry_out(runner);
    let (comparisons, validation_errors) = if window {
        Display::open()
            .context("there is no display for --window")?
            .run(launch, work)?
    } else {
        headless::run(launch, work)?
    };
    if options.json {
        print(comparison::json(&comparisons))
    } else {
        print(comparison::text(&comparisons)?)
    }?;
    check(
        comparisons
            .iter()
            .flat_map(|comparison| &comparison.entries)
            .map(|entry| &entry.run),
        validation_errors,
    )?;
    ensure!(
        !session::quitting(),
        "interrupted; the table covers the runs that finished"
    );
    Ok(())
}

impl Plan {
    fn carry_out(mut self, runner: &mut Runner) -> Result<Vec<Comparison>> {
        if self.modes.is_empty() {
            let timeline = runner.adapter().features.timeline_semaphore;
            self.modes = Mode::ALL
                .into_iter()
                .filter(|&mode| timeline || mode != Mode::Timeline)
                .collect();
        }
        let length = self
            .length
            .unwrap_or(Length::Frames(if runner.adapter().is_software() {
                60
            } else {
                200
            }));
        let loads = if self.has_load {
            vec![self.settings.load]
        } else {
            self.default_loads(runner)?
        };
        let runs = (loads.len() * self.modes.len()) as u64 * u64::from(self.repeats);
        runner.expect_frames(length.total_frames().map(|frames| frames * runs));

        let mut comparisons = Vec::new();
        for load in loads {
            let mut runs = vec![Vec::new(); self.modes.len()];
            // Interleaved, so that a machine that warms up or slows down treats all modes alike.
            let turns = (0..self.repeats).flat_map(|_| self.modes.iter().enumerate());
            for (index, &mode) in turns.take_while(|_| !session::quitting()) {
                runner.impose(Settings {
                    mode,
                    load,
                    ..self.settings
                });
                runs[index].extend(Some(runner.measure(length)?).filter(|run| !run.quit));
            }
            comparisons.push(Comparison {
                load,
                entries: runs.into_iter().filter_map(Entry::new).collect(),
            });
        }
        comparisons.retain(|comparison| !comparison.entries.is_empty());
        Ok(comparisons)
    }

    /// A balanced load and a GPU-bound one. To balance, the CPU matches the workload's GPU time too.
    fn default_loads(&self, runner: &mut Runner) -> Result<Vec<Load>> {
        runner.impose(Settings {
            mode: Mode::WaitIdle,
            ..self.settings
        });
        let alone = runner.probe(Length::Frames(10))?.summary;
        let workload_ms: f64 = [alone.gpu_ms, alone.compose_ms]
            .into_iter()
            .flatten()
            .map(|times| times.p50)
            .sum();
        let balanced = (GPU_MS + workload_ms).round().min(*Load::CPU_MS.end());
        Ok([balanced, 1.0]
            .map(|cpu_ms| Load {
                cpu_ms,
                gpu_ms: GPU_MS,
                ..self.settings.load
            })
            .to_vec())
    }
}
