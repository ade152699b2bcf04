//! One run's summary.

use super::devices::describe;
use super::table::table;
use crate::engine::ports::Setup;
use crate::engine::vulkan::Adapter;
use crate::timing::figures::{UNKNOWN, fps, ms, percent};
use crate::timing::{Distribution, Summary, Verdict};
use serde_json::{Value, json};
use std::fmt;

#[derive(Clone)]
pub struct Run {
    pub adapter: Adapter,
    /// As it was at the end.
    pub setup: Setup,
    pub summary: Summary,
    pub checksum: Option<u64>,
    /// `None` without the validation layer.
    pub validation_errors: Option<u64>,
    /// Whether the user ended the run.
    pub quit: bool,
}

impl Run {
    pub fn json(&self) -> Value {
        let (summary, settings) = (&self.summary, self.setup.settings);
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
            "device": self.adapter.name,
            "device_type": self.adapter.kind_name(),
            "driver": self.adapter.driver,
            "software": self.adapter.is_software(),
            "target": self.target(),
            "resolution": [self.setup.extent.width, self.setup.extent.height],
            "mode": if summary.mode_changed { "mixed" } else { settings.mode.name() },
            "frames_in_flight": fixed(json!(settings.depth())),
            "images": fixed(json!(settings.images)),
            "present_mode": fixed(json!(settings.present_mode.map(|mode| mode.name()))),
            "workload": fixed(json!(settings.workload)),
            "size": fixed(json!(self.setup.workload_size)),
            "asked_cpu_ms": fixed(json!(settings.load.cpu_ms)),
            "asked_gpu_ms": fixed(json!(settings.load.gpu_ms)),
            "jitter_percent": fixed(json!(settings.load.jitter_percent)),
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
            // It needs display times, which no present call gives.
            "missed_refreshes": null,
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

    /// The workload and where it was drawn.
    pub(super) fn work(&self) -> String {
        let (setup, extent) = (&self.setup, self.setup.extent);
        let size = setup
            .workload_size
            .map(|size| format!(" of {size}"))
            .unwrap_or_default();
        let present = setup
            .settings
            .present_mode
            .map(|mode| format!(", {}", mode.name()))
            .unwrap_or_default();
        let (workload, images) = (setup.settings.workload, setup.settings.images);
        format!(
            "workload {workload}{size}; {}x{} {}, {images} images{present}",
            extent.width,
            extent.height,
            self.target()
        )
    }

    pub(super) fn checksum_text(&self) -> Option<String> {
        self.checksum.map(|checksum| format!("{checksum:016x}"))
    }

    fn target(&self) -> &'static str {
        if self.setup.settings.present_mode.is_some() {
            "window"
        } else {
            "offscreen"
        }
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
        let (summary, settings) = (&self.summary, self.setup.settings);
        writeln!(f, "{}", describe(&self.adapter))?;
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
            settings.mode,
            settings.depth(),
            self.work()
        )?;
        writeln!(
            f,
            "{} added; {} frames after {} of warm-up\n",
            settings.load, summary.frames, summary.warmup_frames
        )?;
        if let Some(verdict) = self.verdict() {
            writeln!(f, "{verdict}")?;
        }
        let (rate, low) = (fps(summary.fps), fps(summary.one_percent_low_fps));
        writeln!(
            f,
            "{rate}, 1% low {low}; overlap {}, GPU idle {}\n",
            percent(summary.overlap),
            percent(summary.gpu_idle)
        )?;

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
        ] {
            let figures = times.map_or([None; 4], |times| {
                [times.mean, times.p50, times.p99, times.max].map(Some)
            });
            rows.push(
                [name.into()]
                    .into_iter()
                    .chain(figures.map(ms))
                    .chain([clock.into()])
                    .collect(),
            );
        }
        writeln!(f, "{}", table(&rows))?;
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
