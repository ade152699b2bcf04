//! One run's summary.

use super::summary::{self, joined, times_row};
use super::text::count;
use super::{Origin, Outcome, Page, course, printable, table};
use crate::timing::figures::{UNKNOWN, fps, mean_ms, ms, percent, percent_finely};
use crate::timing::{Profile, Queue, Settings, Summary, Verdict};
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

#[derive(Clone)]
pub struct Run {
    pub origin: Origin,
    /// As they were at the end.
    pub settings: Settings,
    /// `None` for the simulator.
    pub drawn: Option<Drawn>,
    pub load_file: Option<String>,
    /// What was assumed or left out, in sentences.
    pub notes: Vec<String>,
    pub summary: Summary,
    pub profile: Profile,
    pub checksum: Option<u64>,
    /// `None` without the validation layer.
    pub validation_errors: Option<u64>,
    /// Whether the user ended the run.
    pub quit: bool,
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
            "checksum": self.checksum_text(),
            "stale_uniform_reads": self.summary.stale_uniform_reads,
            "validation_errors": self.validation_errors,
            "notes": self.notes(),
        });
        let figures = summary::json(&self.summary, &self.profile);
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
        let command = if self.origin.is_simulator() {
            "simulate"
        } else {
            "run"
        };
        let title = format!("inflight {command}: {}", self.settings.strategy_name());
        let tie = self
            .verdict()
            .and_then(|verdict| verdict.tie)
            .unwrap_or_default();
        let mut page = Page::new(&title, &format!("{}\n{tie}", self.conclusion()));
        self.describe(&mut page)?;
        course::key(&mut page);
        Ok(page)
    }
}

impl Run {
    pub(super) fn settings_json(&self) -> Value {
        let (summary, settings) = (&self.summary, self.settings);
        // A setting that changed has no one value. The CSV has it for each frame.
        let fixed = |value: Value| {
            if summary.settings_changed {
                Value::Null
            } else {
                value
            }
        };
        json!({
            "target": self.target(),
            "resolution": self.drawn.map(|drawn| [drawn.extent.width, drawn.extent.height]),
            "mode": if summary.mode_changed { "mixed" } else { settings.mode.name() },
            "frames_in_flight": fixed(json!(settings.depth())),
            "images": fixed(json!(settings.images)),
            "present_mode": fixed(json!(settings.present_mode.map(|mode| mode.name()))),
            "workload": fixed(json!(settings.workload)),
            "size": fixed(json!(self.drawn.and_then(|drawn| drawn.workload_size))),
            "steps": fixed(json!(settings.steps)),
            "asked_cpu_ms": fixed(json!(settings.load.cpu_ms)),
            "asked_gpu_ms": fixed(json!(settings.load.gpu_ms)),
            "jitter_percent": fixed(json!(settings.load.jitter_percent)),
            "load_file": self.load_file,
            "pacer": fixed(json!(settings.active_pacer().map(|pacer| pacer.name()))),
            "pacer_caveat": settings.active_pacer().and_then(|pacer| pacer.caveat()),
            "budget_percent": fixed(json!(settings.active_budget_percent())),
            "fps_cap": fixed(json!(settings.fps_cap)),
            "refresh_hz": fixed(json!(settings.refresh_hz)),
        })
    }

    /// The workload, and where it went.
    pub(super) fn work(&self) -> String {
        let settings = &self.settings;
        let mut parts = Vec::new();
        if let Some(Drawn {
            extent,
            workload_size,
        }) = self.drawn
        {
            let size = workload_size
                .map(|size| format!(" of {size}"))
                .unwrap_or_default();
            let workload = printable(settings.workload);
            parts.push(format!(
                "workload {workload}{size}, {}x{}",
                extent.width, extent.height
            ));
        } else if !self.origin.is_simulator() {
            parts.push(format!("workload {}", printable(settings.workload)));
        }
        parts.extend((settings.steps > 1).then(|| format!("{} steps", settings.steps)));
        parts.push(format!("{} with {} images", self.target(), settings.images));
        parts.extend(settings.present_mode.map(|mode| mode.name().into()));
        parts.extend(settings.refresh_hz.map(|hz| format!("{hz} Hz")));
        parts.extend(settings.fps_cap.map(|cap| format!("capped at {cap} fps")));
        parts.join(", ")
    }

    pub(super) fn load(&self) -> String {
        match self.load_file.as_deref().map(printable) {
            Some(file) if self.settings.load == Default::default() => format!("the load of {file}"),
            Some(file) => format!("the load of {file} and {}", self.settings.load),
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
        let settings = &self.settings;
        let wrong = if settings.mode.is_correct() {
            ""
        } else {
            " (wrong on purpose)"
        };
        format!(
            "{}{wrong}, {} in flight; {}",
            settings.strategy_name(),
            settings.depth(),
            self.work()
        )
    }

    /// What ran, and where.
    fn preamble(&self) -> [String; 3] {
        let Summary {
            frames,
            warmup_frames,
            settings_changed,
            ..
        } = self.summary;
        let mixed = match settings_changed {
            true => "Settings changed during the run, and these figures mix them. The last were: ",
            false => "",
        };
        [
            self.origin.to_string(),
            format!("{mixed}{}", self.setting()),
            format!(
                "{}; {frames} frames after {warmup_frames} of warm-up",
                self.load()
            ),
        ]
    }

    /// Names, each with what is said of it.
    fn pacing(&self) -> Vec<(&'static str, String)> {
        let (summary, mut lines) = (&self.summary, Vec::new());
        if let Some(pacer) = self.settings.active_pacer() {
            let (_, line) = lines.push_mut((
                "Pacing",
                format!("waits {} a frame", ms(summary.pace_wait_ms)),
            ));
            if let Some(caveat) = pacer.caveat() {
                *line += &format!("; {} is {caveat}", pacer.name());
            }
            if let Some(forecast) = summary.forecast {
                *line += &format!(
                    "; its forecast is off by {}; of late it spent {} of a {}% budget",
                    mean_ms(summary.forecast_error_ms),
                    percent_finely(Some(forecast.spent)),
                    self.settings.budget_percent
                );
            }
        }
        let missed = summary.missed_refreshes;
        lines.extend(missed.map(|_| ("Missed refreshes", percent_finely(missed))));
        lines
    }

    fn times(&self) -> Vec<Vec<String>> {
        let summary = &self.summary;
        let mut rows = vec![
            ["", "mean", "p50", "p99", "max", "measured on"]
                .map(String::from)
                .to_vec(),
        ];
        let mut add = |name: &str, times, clock: &str| {
            let clock = if self.origin.is_simulator() {
                "the model"
            } else {
                clock
            };
            rows.push_mut(times_row(name, times))
                .extend(times.map(|_| clock.into()));
        };
        add(
            "frame time",
            summary.frame_ms,
            summary.frame_clock.map_or("", |clock| clock.label()),
        );
        add("CPU work", summary.cpu_ms, "CPU clock");
        add("GPU work", summary.gpu_ms, "GPU clock");
        add("  added load", summary.gpu_load_ms, "GPU clock");
        let stages = Queue::ALL.map(|queue| {
            (
                format!("  on the {} queue", queue.name()),
                summary.stages_ms[queue as usize],
            )
        });
        for (name, times) in [("  workload's steps".into(), summary.gpu_step_ms)]
            .iter()
            .chain(&stages)
        {
            if times.is_some() {
                add(name, *times, "GPU clock");
            }
        }
        add("GPU compose", summary.compose_ms, "GPU clock");
        add("queued", summary.queued_ms, "both clocks");
        add("latency", summary.latency_ms, "both clocks");
        add("input latency", summary.input_latency_ms, "both clocks");
        add("display latency", summary.display_latency_ms, self.target());
        rows
    }

    fn checks(&self) -> String {
        format!(
            "checksum {}, stale uniform reads {}, validation errors {}",
            self.checksum_text().unwrap_or(UNKNOWN.into()),
            self.summary.stale_uniform_reads,
            count(self.validation_errors),
        )
    }

    /// One verdict would be wrong for a run whose settings changed.
    pub(super) fn verdict(&self) -> Option<Verdict> {
        Verdict::of(&self.summary).filter(|_| !self.summary.settings_changed)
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
        page.figures(&summary::headline(&self.summary, &self.profile));
        let facts = ["Device", "Setting", "Load"]
            .into_iter()
            .zip(self.preamble());
        page.facts(&facts.chain(self.pacing()).collect::<Vec<_>>());
        for note in self.notes() {
            page.note(&note);
        }
        page.table(&self.times());
        page.note(&format!(
            "Overlap {}, {}",
            percent(self.summary.overlap),
            self.checks()
        ));
        course::alone(page, &self.profile, course::FINE)?;
        course::close_up(page, &self.profile)
    }
}

impl fmt::Display for Run {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let summary = &self.summary;
        for line in self.preamble().iter().chain(&self.notes()) {
            writeln!(f, "{}", printable(line))?;
        }
        writeln!(f)?;
        if let Some(verdict) = self.verdict() {
            writeln!(f, "{}", verdict.finding)?;
            verdict.tie.map_or(Ok(()), |tie| writeln!(f, "{tie}"))?;
        }
        writeln!(
            f,
            "{}, 1% low {}; overlap {}, GPU idle {}",
            fps(summary.fps),
            fps(summary.one_percent_low_fps),
            percent(summary.overlap),
            percent(summary.gpu_idle)
        )?;
        for (name, line) in self.pacing() {
            writeln!(f, "{name}: {line}")?;
        }
        writeln!(f, "\n{}", table(&self.times()))?;
        if let count @ 1.. = self.profile.hitch_count {
            writeln!(
                f,
                "Hitches: {count}. The worst:{}\n",
                summary::hitch_lines(&self.profile)
            )?;
        }
        f.write_str(&self.checks())
    }
}
