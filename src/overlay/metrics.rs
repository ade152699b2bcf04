//! The row of headline figures, each with the clock that it comes from.

use super::snapshot::Snapshot;
use crate::metrics::{self, Latency};
use egui::{Align2, Painter, Rect, vec2};
use inflight_hud::theme::{self, DIM, RULE, TEXT};

/// A shorter compose pass would show as "0.0", so it is left out.
const LEAST_COMPOSE_MS: f64 = 0.05;
/// A value with more characters is set in smaller type.
const LONG_VALUE: usize = 10;

pub fn show(painter: &Painter, area: Rect, snapshot: &Snapshot) {
    use metrics::{COMPOSE, CPU, FPS, FRAME_TIME, GPU, GPU_IDLE, LOW, OVERLAP};
    let summary = &snapshot.summary;
    let latency = Latency::headline([summary]);
    let shown = [
        FPS,
        FRAME_TIME,
        LOW,
        latency.metric,
        CPU,
        GPU,
        GPU_IDLE,
        OVERLAP,
    ]
    .map(|metric| metric.leading([summary]));
    let width = area.width() / shown.len() as f32;
    for (column, metric) in (0u8..).zip(shown) {
        let (mut value, mut caption) = (metric.show(summary), metric.clock.label(summary).into());
        if metric == latency.metric {
            caption = format!("{} to {}", latency.start, latency.end);
        } else if metric == GPU
            && let Some((scene, compose)) = GPU.value(summary).zip(COMPOSE.value(summary))
            && compose >= LEAST_COMPOSE_MS
        {
            value = format!("{scene:.1} + {compose:.1} ms");
            caption = format!("scene + compose, {caption}");
        }
        let mut corner = area.min + vec2(width * f32::from(column), 6.0);
        if column > 0 {
            theme::vertical_rule(painter, corner.x - 2.0, area.y_range().shrink(8.0), RULE);
            corner.x += 10.0;
        }
        let size = match value.len() {
            ..=LONG_VALUE => theme::FIGURE,
            _ => theme::HEADLINE,
        };
        for (down, align, text, size, color) in [
            (0.0, Align2::LEFT_TOP, metric.title(), theme::NOTE, DIM),
            (29.0, Align2::LEFT_CENTER, value, size, TEXT),
            (43.0, Align2::LEFT_TOP, caption, theme::TINY, DIM),
        ] {
            theme::text(painter, corner + vec2(0.0, down), align, text, size, color);
        }
    }
}
