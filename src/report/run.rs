//! One run's summary.

use super::summary::{self, TIMES_HEAD, joined, times_cells};
use super::{Origin, Outcome, Page, Table, printable, sections};
use crate::metrics::{self, Clock, Latency, Metric, Source, Unit};
use crate::timing::figures::UNKNOWN;
use crate::timing::{AnnotatedSummary, Profile, Queue, Settings, Verdict};
use anyhow::Result;
use ash::vk;
use serde_json::{Value, json};
use std::fmt;

/// What a device drew.
#[derive(Clone, Copy)]
pub struct Drawn {
    pub extent: vk::Extent2D,
    pub workload_size: Option<u32>,
}

/// How well a run's CPU work is known. A replayed log's CPU times include the game's waits.
#[derive(Clone, Default)]
pub enum CpuWork {
    #[default]
    Known,
    /// The run took all of those times for work.
    AtMost,
    /// The same, with the figures that it would have if they were all waits.
    Range(Box<AnnotatedSummary>),
}

#[derive(Clone)]
pub struct Run {
    pub origin: Origin,
    /// As they were at the end.
    pub settings: Settings,
    /// `None` for the simulator.
    pub drawn: Option<Drawn>,
    pub load_file: Option<String>,
    pub cpu_work: CpuWork,
    /// What was assumed or left out, in sentences.
    pub notes: Vec<String>,
    pub summary: AnnotatedSummary,
    pub profile: Profile,
    pub checksum: Option<u64>,
    /// `None` without the validation layer.
    pub validation_errors: Option<u64>,
    /// Whether the user ended the run.
    pub quit: bool,
}

impl<'a> From<&'a Run> for Source<'a> {
    fn from(run: &'a Run) -> Self {
        Self {
            profile: Some(&run.profile),
            ..Self::from(&run.summary)
        }
    }
}

impl Outcome for Run {
    fn json(&self) -> Value {
        let known = |text: &String| Some(text.clone()).filter(|text| !text.is_empty());
        let origin = json!({
            "device": known(&self.origin.device),
            "device_type": known(&self.origin.kind),
            "driver": self.origin.driver,
            "software": known(&self.origin.kind).map(|_| self.origin.software),
        });
        let verdict = self.verdict();
        let findings = json!({
            "verdict": verdict.as_ref().map(|verdict| &verdict.finding),
            "tie": verdict.as_ref().and_then(|verdict| verdict.tie),
            "without_cpu_work": self.without_cpu_work().map(|least| metrics::json(metrics::REPLAY_RANGE, least.into())),
            "checksum": self.checksum_text(),
            "stale_uniform_reads": self.summary.stale_uniform_reads,
            "validation_errors": self.validation_errors,
            "notes": self.notes(),
        });
        let figures = metrics::json(metrics::SUMMARY, self.into());
        joined([origin, self.settings_json(), figures, findings])
    }

    fn notes(&self) -> Vec<String> {
        let adds_workload = self.load_file.is_some() && self.settings.workload != "none";
        let on_top = "The load file's costs come on top of the workload's; --workload none replays them alone.";
        (self.notes.iter().cloned())
            .chain(adds_workload.then(|| on_top.into()))
            .collect()
    }

    fn page(&self) -> Result<Page> {
        let command = match self.origin.is_simulator() {
            true => "simulate",
            false => "run",
        };
        let title = format!("inflight {command}: {}", self.settings.strategy_name());
        let tie = self.verdict().and_then(|verdict| verdict.tie);
        let tie = self
            .replay_range()
            .or(tie.map(Into::into))
            .unwrap_or_default();
        let mut page = Page::new(&title, &format!("{}\n{tie}", self.conclusion()));
        self.describe(&mut page)?;
        sections::definitions(&mut page);
        Ok(page)
    }
}

impl Run {
    pub(super) fn settings_json(&self) -> Value {
        let (summary, settings) = (&self.summary, self.settings);
        // A setting that changed has no one value. The CSV has it for each frame.
        let fixed = |value: Value| (!summary.settings_changed).then_some(value);
        let of_demo = |value: Value| fixed(value).filter(|_| !settings.is_users_loop());
        json!({
            "target": self.target(),
            "resolution": self.drawn.map(|drawn| [drawn.extent.width, drawn.extent.height]),
            "mode": if summary.mode_changed { "mixed" } else { settings.mode.name() },
            "frames_in_flight": fixed(json!(settings.depth())),
            "images": fixed(json!(settings.images)).filter(|_| settings.images > 0),
            "present_mode": fixed(json!(settings.present_mode.map(|mode| mode.name()))),
            "workload": of_demo(json!(settings.workload)),
            "size": fixed(json!(self.drawn.and_then(|drawn| drawn.workload_size))),
            "steps": of_demo(json!(settings.steps)),
            "asked_cpu_ms": of_demo(json!(settings.load.cpu_ms)),
            "asked_gpu_ms": of_demo(json!(settings.load.gpu_ms)),
            "jitter_percent": of_demo(json!(settings.load.jitter_percent)),
            "load_file": self.load_file,
            "pacer": fixed(json!(settings.active_pacer().map(|pacer| pacer.name()))),
            "pacer_caveat": settings.active_pacer().and_then(|pacer| pacer.caveat()),
            "budget_percent": fixed(json!(settings.active_budget_percent())),
            "fps_cap": fixed(json!(settings.fps_cap)),
            "refresh_hz": summary.refresh.map(|refresh| refresh.hz),
            "refresh_source": summary.refresh.map(|refresh| refresh.source.name()),
            "variable_refresh": summary.refresh.and_then(|refresh| refresh.variable),
            "display_time_source": summary.display_time_source.map(|source| source.name()),
        })
    }

    /// The workload, and where it went.
    pub(super) fn work(&self) -> String {
        let settings = &self.settings;
        let mut parts = Vec::new();
        let workload = format!("workload {}", printable(settings.workload));
        if let Some(drawn) = self.drawn {
            let size = drawn.workload_size.map(|size| format!(" of {size}"));
            parts.push(workload + &size.unwrap_or_default());
            parts.push(format!("{}x{}", drawn.extent.width, drawn.extent.height));
        } else if !self.origin.is_simulator() && !settings.is_users_loop() {
            parts.push(workload);
        }
        parts.extend((settings.steps > 1).then(|| format!("{} steps", settings.steps)));
        parts.push(match settings.images {
            0 => self.target().into(),
            images => format!("{} with {images} images", self.target()),
        });
        parts.extend(settings.present_mode.map(|mode| mode.name().into()));
        parts.extend(self.summary.refresh.map(|refresh| refresh.to_string()));
        parts.extend(settings.fps_cap.map(|cap| format!("capped at {cap} fps")));
        parts.join(", ")
    }

    pub(super) fn load(&self) -> String {
        match self.load_file.as_deref().map(printable) {
            Some(file) if self.settings.load == Default::default() => format!("the load of {file}"),
            Some(file) => format!("the load of {file} and {}", self.settings.load),
            None if self.settings.is_users_loop() => "the program's own work".into(),
            None => format!("{} added", self.settings.load),
        }
    }

    pub(super) fn checksum_text(&self) -> Option<String> {
        self.checksum.map(|checksum| format!("{checksum:016x}"))
    }

    fn target(&self) -> &'static str {
        match (self.settings.present_mode, self.settings.refresh_hz) {
            (Some(_), _) => "window",
            (None, Some(_)) => "virtual display",
            (None, None) => "offscreen",
        }
    }

    /// The mode, its depth and the work.
    pub(super) fn setting(&self) -> String {
        let (name, depth) = (self.settings.strategy_name(), self.settings.depth());
        let wrong = match self.settings.mode.is_correct() {
            true => "",
            false => " (wrong on purpose)",
        };
        format!("{name}{wrong}, {depth} in flight; {}", self.work())
    }

    /// What ran, and where.
    fn preamble(&self) -> [String; 3] {
        let (frames, warmup) = (self.summary.frames, self.summary.warmup_frames);
        let mixed = match self.summary.settings_changed {
            true => "Settings changed during the run, and these figures mix them. The last were: ",
            false => "",
        };
        [
            self.origin.to_string(),
            format!("{mixed}{}", self.setting()),
            format!("{}; {frames} frames after {warmup} of warm-up", self.load()),
        ]
    }

    /// What the pacer did and what the display missed, each line with its title.
    fn pacing(&self) -> Vec<(&'static str, String)> {
        let mut lines = Vec::new();
        if let Some(pacer) = self.settings.active_pacer() {
            let mut line = format!("waits {} a frame", metrics::PACE_WAIT.show(self));
            if let Some(caveat) = pacer.caveat() {
                line += &format!("; {} is {caveat}", pacer.name());
            }
            if self.summary.forecast.is_some() {
                line += &format!(
                    "; its forecast is off by {}; it spent {} of a {}% budget",
                    metrics::FORECAST_ERROR.show(self),
                    metrics::BUDGET_SPENT.show(self),
                    self.settings.budget_percent
                );
            }
            lines.push(("Pacing", line));
        }
        if self.summary.missed_refreshes.is_some() {
            lines.push(("Missed refreshes", metrics::MISSED.show(self)));
        }
        lines
    }

    fn times(&self) -> Table {
        let mut table = Table::new(TIMES_HEAD.into_iter().chain(["measured on"]));
        let mut add = |name: String, times: Option<_>, clock| {
            let clock = match clock {
                _ if self.origin.is_simulator() => "the model",
                Clock::Display if self.settings.present_mode.is_some() => {
                    (self.summary.display_time_source).map_or(UNKNOWN, |source| source.name())
                }
                Clock::Display => self.target(),
                clock => clock.label(&self.summary),
            };
            table.push(
                name,
                times_cells(times)
                    .into_iter()
                    .chain(times.map(|_| clock.into())),
            );
        };
        for metric in metrics::RUN_ROWS {
            if *metric == metrics::STAGES {
                for (queue, times) in Queue::ALL.into_iter().zip(self.summary.stages_ms) {
                    if times.is_some() {
                        add(
                            format!("  on the {} queue", queue.name()),
                            times,
                            metric.clock,
                        );
                    }
                }
            } else if !([metrics::GPU_STEPS, metrics::DISPLAYED_FRAME_TIME].contains(metric)
                || (*metric == metrics::GPU_LOAD && self.settings.is_users_loop()))
                || metric.times(self).is_some()
            {
                add(metric.label.into(), metric.times(self), metric.clock);
            }
        }
        table
    }

    fn checks(&self) -> String {
        format!(
            "checksum {}, stale uniform reads {}, validation errors {}",
            self.checksum_text().unwrap_or(UNKNOWN.into()),
            self.summary.stale_uniform_reads,
            Unit::Count.show(self.validation_errors.map(|count| count as f64)),
        )
    }

    /// One verdict would be wrong for a run whose settings changed.
    pub(super) fn verdict(&self) -> Option<Verdict> {
        let verdict = Verdict::of(&self.summary).filter(|_| !self.summary.settings_changed)?;
        Some(Verdict {
            finding: summary::with_stalls(&verdict.finding, &self.profile),
            tie: verdict.tie.filter(|_| self.is_cpu_work_known()),
            ..verdict
        })
    }

    pub(super) fn is_cpu_work_known(&self) -> bool {
        matches!(self.cpu_work, CpuWork::Known)
    }

    fn without_cpu_work(&self) -> Option<&AnnotatedSummary> {
        match &self.cpu_work {
            CpuWork::Range(least) => Some(least),
            _ => None,
        }
    }

    /// The frame rate and the headline latency that a replayed log allows, if both ends are known.
    pub(super) fn range(&self) -> Option<String> {
        let ends = [&self.summary, self.without_cpu_work()?];
        let between = |metric: Metric| {
            let [a, b] = ends.map(|end| metric.value(end));
            let [low, high] = if a <= b { [a, b] } else { [b, a] }.map(|end| metric.unit.show(end));
            match low == high {
                true => format!("{} {low}", metric.label),
                false => format!("{} {low} to {high}", metric.label),
            }
        };
        let figures = [metrics::FPS.leading(ends), Latency::headline(ends).metric];
        Some(figures.map(between).join(", "))
    }

    fn replay_range(&self) -> Option<String> {
        let range = self.range()?;
        Some(format!(
            "The file's CPU times include waits, so it allows a range: {range}. --cpu-share picks a point in it."
        ))
    }

    /// The verdict, or why there is none.
    pub(super) fn conclusion(&self) -> String {
        match self.verdict() {
            Some(verdict) => verdict.finding,
            None if self.summary.settings_changed => {
                "Settings changed during the run; `inflight analyze` of its capture judges each."
                    .into()
            }
            None => "There are too few frames to judge.".into(),
        }
    }

    /// A page's body.
    pub(super) fn describe(&self, page: &mut Page) -> Result<()> {
        page.headline(&summary::headline(self.into()));
        let facts = ["Device", "Setting", "Load"]
            .into_iter()
            .zip(self.preamble());
        page.facts(&facts.chain(self.pacing()).collect::<Vec<_>>());
        let overlap = metrics::OVERLAP.show(self);
        page.notes(self.notes()).table(&self.times());
        page.note(&match self.settings.is_users_loop() {
            true => format!("Overlap {overlap}"),
            false => format!("Overlap {overlap}, {}", self.checks()),
        });
        sections::over_time(page, &self.profile, sections::FINE)?;
        sections::details(page, &self.profile)
    }
}

impl fmt::Display for Run {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for line in self.preamble().iter().chain(&self.notes()) {
            writeln!(f, "{}", printable(line))?;
        }
        writeln!(f)?;
        if let Some(verdict) = self.verdict() {
            writeln!(f, "{}", verdict.finding)?;
            verdict.tie.map_or(Ok(()), |tie| writeln!(f, "{tie}"))?;
        }
        if let Some(range) = self.replay_range() {
            writeln!(f, "{range}")?;
        }
        let rate = summary::rate(self.into());
        let figures = [
            metrics::LOW.leading([&self.summary]),
            metrics::OVERLAP,
            metrics::GPU_IDLE,
        ];
        let [low, overlap, idle] = figures.map(|metric| metric.show(self));
        writeln!(
            f,
            "{rate}, 1% low {low}; overlap {overlap}, GPU idle {idle}"
        )?;
        for (name, line) in self.pacing() {
            writeln!(f, "{name}: {line}")?;
        }
        writeln!(f, "\n{}", self.times())?;
        if let count @ 1.. = self.profile.leading().hitch_count {
            let worst = summary::hitch_lines(&self.profile);
            let title = metrics::HITCH_COUNT.leading([&self.summary]).title();
            writeln!(f, "{title}: {count}. The worst:{worst}\n")?;
        }
        match self.settings.is_users_loop() {
            true => Ok(()),
            false => f.write_str(&self.checks()),
        }
    }
}
