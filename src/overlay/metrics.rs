//! The row of headline figures, each with the clock that it comes from.

use super::snapshot::Snapshot;
use super::theme::{self, DIM, RULE, TEXT};
use crate::timing::figures::{fps, mean_ms, percent};
use egui::{Align2, Painter, Rect, vec2};

pub fn show(painter: &Painter, area: Rect, snapshot: &Snapshot) {
    let summary = &snapshot.summary;
    let frame_clock = summary.frame_clock.map_or("", |clock| clock.label());
    let compose = format!("GPU clock; compose {}", mean_ms(summary.compose_ms));
    let figures = [
        ("Frame rate", fps(summary.fps), frame_clock),
        ("Frame time", mean_ms(summary.frame_ms), frame_clock),
        ("1% low", fps(summary.one_percent_low_fps), frame_clock),
        (
            "Latency",
            mean_ms(summary.latency_ms),
            "CPU start to GPU end",
        ),
        ("CPU work", mean_ms(summary.cpu_ms), "CPU clock"),
        ("GPU work", mean_ms(summary.gpu_ms), &compose),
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
        theme::text(
            painter,
            corner + vec2(0.0, 14.0),
            Align2::LEFT_TOP,
            value,
            theme::FIGURE,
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
