//! The row of headline figures, each with the clock that it comes from.

use super::snapshot::Snapshot;
use super::theme::{self, DIM, RULE, TEXT};
use crate::timing::figures::{fps, mean_ms, percent};
use egui::{Align2, Painter, Rect, vec2};

pub fn show(painter: &Painter, area: Rect, snapshot: &Snapshot) {
    let summary = &snapshot.summary;
    let frame_clock = summary.frame_clock.map_or("", |clock| clock.label());
    let gpu_work = match summary
        .gpu_ms
        .zip(summary.compose_ms)
        .filter(|(_, compose)| compose.mean >= 0.05)
    {
        Some((scene, compose)) => (
            format!("{:.1} + {:.1} ms", scene.mean, compose.mean),
            "scene + compose, GPU clock",
        ),
        None => (mean_ms(summary.gpu_ms), "GPU clock"),
    };
    let latency = match summary.display_latency_ms {
        Some(_) => (
            "Display latency",
            mean_ms(summary.display_latency_ms),
            "input to display",
        ),
        None if snapshot.setup.settings.mode.strategy().late_latch => (
            "Input latency",
            mean_ms(summary.input_latency_ms),
            "input to GPU end",
        ),
        None => (
            "Latency",
            mean_ms(summary.latency_ms),
            "CPU start to GPU end",
        ),
    };
    let figures = [
        ("Frame rate", fps(summary.fps), frame_clock),
        ("Frame time", mean_ms(summary.frame_ms), frame_clock),
        ("1% low", fps(summary.one_percent_low_fps), frame_clock),
        latency,
        ("CPU work", mean_ms(summary.cpu_ms), "CPU clock"),
        ("GPU work", gpu_work.0, gpu_work.1),
        ("GPU idle", percent(summary.gpu_idle), "GPU clock"),
        (
            "Overlap",
            percent(summary.overlap),
            "both clocks, calibrated",
        ),
    ];
    let width = area.width() / figures.len() as f32;
    for (column, (name, value, clock)) in (0u8..).zip(figures) {
        let mut corner = area.min + vec2(width * f32::from(column), 6.0);
        if column > 0 {
            theme::vertical_rule(painter, corner.x - 2.0, area.y_range().shrink(8.0), RULE);
            corner.x += 10.0;
        }
        theme::text(painter, corner, Align2::LEFT_TOP, name, theme::NOTE, DIM);
        let size = if value.len() > 10 {
            theme::HEADLINE
        } else {
            theme::FIGURE
        };
        theme::text(
            painter,
            corner + vec2(0.0, 29.0),
            Align2::LEFT_CENTER,
            value,
            size,
            TEXT,
        );
        theme::text(
            painter,
            corner + vec2(0.0, 43.0),
            Align2::LEFT_TOP,
            clock,
            theme::TINY,
            DIM,
        );
    }
}
