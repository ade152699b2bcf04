//! One run's summary.

use super::Origin;
use super::table::table;
use crate::timing::figures::{UNKNOWN, fps, mean_ms, ms, percent, percent_finely};
use crate::timing::{Distribution, Settings, Summary, Verdict};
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
    pub summary: Summary,
    pub checksum: Option<u64>,
    /// `None` without the validation layer.
    pub validation_errors: Option<u64>,
    /// Whether the user ended the run.
    pub quit: bool,
}

impl Run {
    pub fn json(&self) -> Value {
        let (summary, settings) = (&self.summary, self.settings);
        // A setting that changed has no one value. The CSV has it for each frame.
        let fixed = |value: Value| {
            if summary.settings_changed {
                Value::Null
            } else {
                value
            }
        };
        let spread = |times: Option<Distribution>| {
            json!(times.map(|times| json!({"mean": times.mean, "p50": times.p50, "p99": times.p99, "max": times.max})))
        };
        json!({
            "device": self.origin.device,
            "device_type": self.origin.kind,
            "driver": self.origin.driver,
            "software": self.origin.software,
            "target": self.target(),
            "resolution": self.drawn.map(|drawn| [drawn.extent.width, drawn.extent.height]),
            "mode": if summary.mode_changed { "mixed" } else { settings.mode.name() },
            "frames_in_flight": fixed(json!(settings.depth())),
            "images": fixed(json!(settings.images)),
            "present_mode": fixed(json!(settings.present_mode.map(|mode| mode.name()))),
            "workload": fixed(json!(settings.workload)),
            "size": fixed(json!(self.drawn.and_then(|drawn| drawn.workload_size))),
            "asked_cpu_ms": fixed(json!(settings.load.cpu_ms)),
            "asked_gpu_ms": fixed(json!(settings.load.gpu_ms)),
            "jitter_percent": fixed(json!(settings.load.jitter_percent)),
            "load_file": self.load_file,
            "pacer": fixed(json!(settings.active_pacer().map(|pacer| pacer.name()))),
            "pacer_caveat": settings.active_pacer().and_then(|pacer| pacer.caveat()),
            "budget_percent": fixed(json!(settings.active_budget_percent())),
            "fps_cap": fixed(json!(settings.fps_cap)),
            "refresh_hz": fixed(json!(settings.refresh_hz)),
            "frames": summary.frames,
            "warmup_frames": summary.warmup_frames,
            "wall_ms": summary.wall_ms,
            "fps": summary.fps,
            "one_percent_low_fps": summary.one_percent_low_fps,
            "frame_ms": spread(summary.frame_ms),
            "frame_clock": summary.frame_clock.map(|clock| clock.name()),
            "cpu_ms": spread(summary.cpu_ms),
            "gpu_ms": spread(summary.gpu_ms),
            "gpu_load_ms": spread(summary.gpu_load_ms),
            "compose_ms": spread(summary.compose_ms),
            "overlay_cpu_ms": spread(summary.overlay_cpu_ms),
            "queued_ms": spread(summary.queued_ms),
            "latency_ms": spread(summary.latency_ms),
            "input_latency_ms": spread(summary.input_latency_ms),
            "display_latency_ms": spread(summary.display_latency_ms),
            "missed_refreshes": summary.missed_refreshes,
            "mean_pace_wait_ms": summary.pace_wait_ms,
            "mean_latch_wait_ms": summary.latch_wait_ms,
            "forecast_error_ms": spread(summary.forecast_error_ms),
            "budget_spent": summary.forecast.map(|forecast| forecast.spent),
            "cpu_busy": summary.cpu_busy,
            "gpu_idle": summary.gpu_idle,
            "overlap": summary.overlap,
            "clock_error_ms": summary.clock_error_ms,
            "bottleneck": summary.bottleneck.map(|bottleneck| bottleneck.name()),
            "verdict": self.verdict(),
            "checksum": self.checksum_text(),
            "stale_uniform_reads": summary.stale_uniform_reads,
            "validation_errors": self.validation_errors,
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
            parts.push(format!(
                "workload {}{size}, {}x{}",
                settings.workload, extent.width, extent.height
            ));
        }
        parts.push(format!("{} with {} images", self.target(), settings.images));
        parts.extend(settings.present_mode.map(|mode| mode.name().into()));
        parts.extend(settings.refresh_hz.map(|hz| format!("{hz} Hz")));
        parts.extend(settings.fps_cap.map(|cap| format!("capped at {cap} fps")));
        parts.join(", ")
    }

    pub(super) fn load(&self) -> String {
        match &self.load_file {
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

    fn write_pacing(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let summary = &self.summary;
        if let Some(pacer) = self.settings.active_pacer() {
            write!(f, "Pacing waits {} a frame", ms(summary.pace_wait_ms))?;
            if let Some(caveat) = pacer.caveat() {
                write!(f, "; {} is {caveat}", pacer.name())?;
            }
            if let Some(forecast) = summary.forecast {
                let (error, spent) = (
                    mean_ms(summary.forecast_error_ms),
                    percent_finely(Some(forecast.spent)),
                );
                write!(
                    f,
                    "; its forecast is off by {error}; of late it spent {spent} of a {}% budget",
                    self.settings.budget_percent
                )?;
            }
            writeln!(f)?;
        }
        summary.missed_refreshes.map_or(Ok(()), |missed| {
            writeln!(f, "Missed refreshes: {}", percent_finely(Some(missed)))
        })
    }

    /// One verdict would be wrong for a run whose settings changed.
    fn verdict(&self) -> Option<String> {
        Verdict::of(&self.summary)
            .filter(|_| !self.summary.settings_changed)
            .map(|verdict| verdict.finding)
    }
}

impl fmt::Display for Run {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (summary, settings) = (&self.summary, self.settings);
        writeln!(f, "{}", self.origin)?;
        if summary.settings_changed {
            writeln!(
                f,
                "Settings changed during the run, and these figures mix them. The last were:"
            )?;
        }
        let wrong = if settings.mode.is_correct() {
            ""
        } else {
            " (wrong on purpose)"
        };
        writeln!(
            f,
            "{}{wrong}, {} in flight; {}",
            settings.strategy_name(),
            settings.depth(),
            self.work()
        )?;
        writeln!(
            f,
            "{}; {} frames after {} of warm-up\n",
            self.load(),
            summary.frames,
            summary.warmup_frames
        )?;
        if let Some(verdict) = self.verdict() {
            writeln!(f, "{verdict}")?;
        }
        let (rate, low) = (fps(summary.fps), fps(summary.one_percent_low_fps));
        writeln!(
            f,
            "{rate}, 1% low {low}; overlap {}, GPU idle {}",
            percent(summary.overlap),
            percent(summary.gpu_idle)
        )?;

        self.write_pacing(f)?;

        let mut rows = vec![
            ["", "mean", "p50", "p99", "max", "measured on"]
                .map(String::from)
                .to_vec(),
        ];
        for (name, times, clock) in [
            (
                "frame time",
                summary.frame_ms,
                summary.frame_clock.map_or("", |clock| clock.label()),
            ),
            ("CPU work", summary.cpu_ms, "CPU clock"),
            ("GPU work", summary.gpu_ms, "GPU clock"),
            ("  added load", summary.gpu_load_ms, "GPU clock"),
            ("GPU compose", summary.compose_ms, "GPU clock"),
            ("queued", summary.queued_ms, "both clocks"),
            ("latency", summary.latency_ms, "both clocks"),
            ("input latency", summary.input_latency_ms, "both clocks"),
            ("display latency", summary.display_latency_ms, self.target()),
        ] {
            let clock = if self.drawn.is_some() {
                clock
            } else {
                "the model"
            };
            let figures = times.map_or([None; 4], |times| {
                [times.mean, times.p50, times.p99, times.max].map(Some)
            });
            rows.push(
                [name.into()]
                    .into_iter()
                    .chain(figures.map(ms))
                    .chain(times.map(|_| clock.into()))
                    .collect(),
            );
        }
        writeln!(f, "\n{}", table(&rows))?;
        write!(
            f,
            "checksum {}, stale uniform reads {}, validation errors {}",
            self.checksum_text().unwrap_or(UNKNOWN.into()),
            summary.stale_uniform_reads,
            self.validation_errors
                .map_or(UNKNOWN.into(), |count| count.to_string()),
        )
    }
}
