//! `inflight compare`.

use super::device_options::DeviceOptions;
use super::options::{Options, Scripted};
use super::parse::{one_of, within};
use super::sweep::{Candidate, Lists};
use super::{DEFAULT_CPU_MS, DEFAULT_GPU_MS, HEADLESS_LENGTH, check};
use crate::report::Run;
use crate::report::comparison::{Comparison, Comparisons, Entry, Sweep};
use crate::session::{self, Bench, Runner, Simulation, headless};
use crate::timing::{Completion, Length, Load, Mode, PacerKind, Script, Settings};
use crate::window::Display;
use crate::workloads::{SharedSize, is_users};
use anyhow::{Context as _, Result, bail, ensure};

const REPEATS: u32 = 3;
/// The frames that measure the workload's own GPU time.
const PROBE_LENGTH: Length = Length::Frames(10);
/// The length of each run on a software device and on a GPU, unless told otherwise.
const SOFTWARE_LENGTH: Length = Length::Frames(50);
const GPU_LENGTH: Length = Length::Frames(200);
/// The length of each run of a sweep, whose settings can differ a thousandfold in their frame rates.
const SWEEP_LENGTH: Length = Length::Seconds(0.4);

#[derive(clap::Args)]
pub struct Arguments {
    /// The modes to compare [default: all that the device has, or fences in a sweep]
    #[arg(long, alias = "mode", value_name = "A,B", value_delimiter = ',', value_parser = one_of(Mode::ALL, Mode::name))]
    modes: Vec<Mode>,
    /// Run each paced mode under every pacer. The modes are then fences and paced unless told
    #[arg(long, conflicts_with = "pacer")]
    pacers: bool,
    /// Interleaved runs of each mode or setting, 1 to 100
    #[arg(long, value_name = "N", default_value_t = REPEATS, allow_hyphen_values = true, value_parser = within(1..=100u32))]
    repeats: u32,
    /// Run in a window on your display, instead of headless
    #[arg(long)]
    window: bool,
    /// Run on the simulator, once each, instead of a device
    #[arg(long, conflicts_with_all = ["window", "on_device"])]
    simulate: bool,
    /// The default; accepted as for `run`
    #[arg(long, conflicts_with = "window", hide = true)]
    headless: bool,
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    device: DeviceOptions,
}

impl Arguments {
    pub fn with(options: Options, device: DeviceOptions) -> Self {
        Self {
            modes: Vec::new(),
            pacers: false,
            repeats: REPEATS,
            window: false,
            simulate: false,
            headless: true,
            options,
            device,
        }
    }
}

struct Plan {
    settings: Settings,
    modes: Vec<Mode>,
    pacers: bool,
    repeats: u32,
    length: Option<Length>,
    has_load: bool,
    /// `false` on the simulator, whose frames are empty without a load.
    has_workload: bool,
    files: Vec<Scripted>,
    lists: Lists,
    size: SharedSize,
}

pub fn execute(
    Arguments {
        modes,
        pacers,
        repeats,
        window,
        simulate,
        mut options,
        mut device,
        ..
    }: Arguments,
) -> Result<()> {
    options.check_outputs(Some(&device))?;
    let lists = Lists::take(&mut options, &mut device);
    let files = options.load_files()?;
    let mut launch = device.launch(&options, &files, modes.first().copied(), window)?;
    // A save must not change the work between two modes.
    launch.workloads.frozen_shader = true;
    let plan = Plan {
        settings: launch.settings,
        modes: if pacers && modes.is_empty() {
            vec![Mode::Fences, Mode::Paced]
        } else if lists.is_sweep() && modes.is_empty() {
            vec![launch.settings.mode]
        } else {
            modes
        },
        pacers,
        repeats,
        length: options.length(),
        has_load: options.has_load(),
        has_workload: !simulate,
        files,
        lists,
        size: launch.workloads.size.clone(),
    };
    let is_sweep = plan.lists.is_sweep();
    plan.lists.check(&plan.strategies())?;
    let (comparisons, validation_errors) = if simulate {
        let plan = Plan {
            repeats: 1,
            settings: options.settings(None),
            ..plan
        };
        let work = |model: &mut Simulation| plan.carry_out(model, HEADLESS_LENGTH, 0.0);
        (Simulation::carry_out(launch.files, work)?, None)
    } else if window {
        Display::open()
            .context("there is no display for --window")?
            .run(launch, |runner| plan.on_device(runner))?
    } else {
        headless::run(launch, |runner| plan.on_device(runner))?
    };
    let comparisons = Comparisons(comparisons);
    match is_sweep {
        true => options
            .outputs
            .deliver(&Sweep(&comparisons), !session::quitting())?,
        false => options
            .outputs
            .deliver(&comparisons, !session::quitting())?,
    }
    check(
        comparisons.entries().map(|entry| &entry.run),
        validation_errors,
    )?;
    check_checksums(&comparisons)?;
    ensure!(
        !session::quitting(),
        "interrupted; the table covers the runs that finished"
    );
    Ok(())
}

/// Differing checksums are a failure only for our workloads, since a user's need not be deterministic.
fn check_checksums(comparisons: &Comparisons) -> Result<()> {
    let has_users = (comparisons.entries()).any(|entry| is_users(entry.run.settings.workload));
    match comparisons.0.iter().find_map(Comparison::disagreement) {
        Some(groups) if !has_users => {
            bail!("correct modes gave different checksums: {groups}")
        }
        _ => Ok(()),
    }
}

impl Plan {
    fn on_device(mut self, runner: &mut Runner) -> Result<Vec<Comparison>> {
        if self.lists.is_sweep() {
            if !runner.adapter().is_software() {
                // An idle GPU has to reach its working clock, or the first setting would look slow.
                runner.probe(self.settings, &Script::new(SWEEP_LENGTH))?;
            }
            return self.carry_out(runner, SWEEP_LENGTH, 0.0);
        }
        if self.modes.is_empty() && !runner.adapter().features.timeline_semaphore {
            self.modes = Mode::ALL
                .into_iter()
                .filter(|&mode| mode.strategy().completion != Completion::Timeline)
                .collect();
        }
        let mut workload_ms = 0.0;
        if !self.has_load {
            let settings = Settings {
                mode: Mode::WaitIdle,
                ..self.settings
            };
            let alone = runner.probe(settings, &Script::new(PROBE_LENGTH))?.summary;
            workload_ms = [alone.gpu_ms, alone.compose_ms]
                .into_iter()
                .flatten()
                .map(|times| times.p50)
                .sum();
        }
        let length = match runner.adapter().is_software() {
            true => SOFTWARE_LENGTH,
            false => GPU_LENGTH,
        };
        self.carry_out(runner, length, workload_ms)
    }

    /// `workload_ms` is the GPU time of a frame with no load added.
    fn carry_out(
        &self,
        bench: &mut dyn Bench,
        length: Length,
        workload_ms: f64,
    ) -> Result<Vec<Comparison>> {
        let candidates = self.lists.candidates(&self.strategies());
        let plain = Scripted {
            script: Script::new(self.length.unwrap_or(length)),
            notes: Vec::new(),
        };
        let asked = self.settings.load;
        let loads: Vec<_> = if !self.files.is_empty() {
            self.files.iter().map(|file| (asked, file)).collect()
        } else if self.has_load || (self.lists.is_sweep() && self.has_workload) {
            vec![(asked, &plain)]
        } else {
            // First a balanced load, whose CPU time matches all GPU time; then a GPU-bound one.
            let balanced = (DEFAULT_GPU_MS + workload_ms)
                .round()
                .min(*Load::CPU_MS.end());
            let load = |cpu_ms| Load {
                cpu_ms,
                gpu_ms: DEFAULT_GPU_MS,
                ..asked
            };
            let loads = [balanced, DEFAULT_CPU_MS].map(|cpu_ms| (load(cpu_ms), &plain));
            loads[usize::from(self.lists.is_sweep())..].to_vec()
        };
        let (mut done, total) = (
            0,
            (loads.len() * candidates.len()) as u64 * u64::from(self.repeats),
        );
        let mut comparisons = Vec::new();
        for (load, Scripted { script, notes }) in loads {
            let mut runs = vec![Vec::new(); candidates.len()];
            // Interleaved, so that a machine that warms up or slows down treats all modes alike.
            let turns = (0..self.repeats).flat_map(|_| candidates.iter().enumerate());
            for (index, &Candidate { settings, size }) in turns.take_while(|_| !session::quitting())
            {
                bench.show_runs(done, total);
                done += 1;
                self.size.set(size);
                let run = Run {
                    notes: notes.clone(),
                    ..bench.run(Settings { load, ..settings }, script)?
                };
                runs[index].extend(Some(run).filter(|run| !run.quit));
            }
            comparisons.push(Comparison {
                entries: runs.into_iter().filter_map(Entry::new).collect(),
            });
        }
        comparisons.retain(|comparison| !comparison.entries.is_empty());
        Ok(comparisons)
    }

    fn strategies(&self) -> Vec<Settings> {
        let modes = if self.modes.is_empty() {
            &Mode::ALL[..]
        } else {
            &self.modes
        };
        let under_each_pacer = |&mode: &Mode| {
            let pacers = if self.pacers && mode.strategy().paced {
                &PacerKind::ALL[..]
            } else {
                std::slice::from_ref(&self.settings.pacer)
            };
            pacers.iter().map(move |&pacer| Settings {
                mode,
                pacer,
                ..self.settings
            })
        };
        modes.iter().flat_map(under_each_pacer).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::workloads::{PARTICLES, SHADER};

    /// Each mode with its repeats' checksums.
    fn compared(workload: &'static str, modes: [(Mode, [u64; 2]); 2]) -> Result<Comparisons> {
        let mut entries = Vec::new();
        for (mode, checksums) in modes {
            let settings = Settings {
                mode,
                workload,
                ..Settings::default()
            };
            let script = Script::new(Length::Frames(5));
            let run =
                Simulation::carry_out(Default::default(), |model| model.run(settings, &script))?;
            let repeats = checksums.map(|checksum| Run {
                checksum: Some(checksum << 32),
                ..run.clone()
            });
            entries.extend(Entry::new(repeats.into()));
        }
        Ok(Comparisons(vec![Comparison { entries }]))
    }

    #[test]
    fn correct_modes_must_agree_on_the_checksum() -> Result<()> {
        let warning = "\nThe checksums differ, so these runs did not compute the same result: 00000001 under fences";
        for (workload, other, (warns, fails)) in [
            (PARTICLES, (Mode::Paced, [1, 1]), (false, false)),
            (PARTICLES, (Mode::Paced, [2, 2]), (true, true)),
            (PARTICLES, (Mode::Paced, [1, 2]), (true, true)),
            (PARTICLES, (Mode::SharedUniform, [2, 3]), (false, false)),
            (SHADER, (Mode::Paced, [2, 2]), (true, false)),
        ] {
            let all = compared(workload, [(Mode::Fences, [1, 1]), other])?;
            assert_eq!(all.to_string().contains(warning), warns, "{all}");
            assert_eq!(check_checksums(&all).is_err(), fails, "{all}");
        }
        Ok(())
    }
}
