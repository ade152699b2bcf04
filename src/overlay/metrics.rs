//! The row of headline figures, each with the clock that it comes from.

use super::snapshot::Snapshot;
use crate::metrics::{self, Latency};
use egui::{Align2, Rect, Ui, vec2};
use inflight_hud::explain;
use inflight_hud::theme::{self, DIM, RULE, TEXT};

/// A shorter compose pass would show as "0.0", so it is left out.
const LEAST_COMPOSE_MS: f64 = 0.05;
/// The part of a cell that its value leaves free.
const CELL_PADDING: f32 = 16.0;

pub fn show(ui: &Ui, area: Rect, snapshot: &Snapshot, is_wide: bool) {
    use metrics::{COMPOSE, CPU, FPS, FRAME_TIME, GPU, GPU_IDLE, LOW, OVERLAP};
    let (painter, summary) = (ui.painter(), &snapshot.summary);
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
    .into_iter()
    .filter(|metric| is_wide || ![FRAME_TIME, LOW].contains(metric));
    let shown: Vec<_> = shown.map(|metric| metric.leading([summary])).collect();
    let width = area.width() / shown.len() as f32;
    for (column, metric) in (0u8..).zip(shown) {
        let (mut value, mut caption) = (metric.show(summary), metric.clock.label(summary).into());
        let mut meaning = String::from(metric.meaning);
        if metric == latency.metric {
            caption = format!("{} to {}", latency.start, latency.end);
        } else if metric == GPU
            && let Some((scene, compose)) = GPU.value(summary).zip(COMPOSE.value(summary))
            && compose >= LEAST_COMPOSE_MS
        {
            value = format!("{scene:.1} + {compose:.1} ms");
            caption = "scene + compose".into();
            meaning = format!("{meaning}\nCompose: {}", COMPOSE.meaning);
        }
        let mut corner = area.min + vec2(width * f32::from(column), 2.0);
        let cell = Rect::from_min_size(corner, vec2(width, area.height()));
        explain::on_hover(ui, cell, &metric.title(), &meaning);
        if column > 0 {
            theme::vertical_rule(painter, corner.x - 2.0, area.y_range().shrink(8.0), RULE);
            corner.x += 10.0;
        }
        let fits = |&size: &f32| theme::width(painter, &value, size) <= width - CELL_PADDING;
        let size = [theme::FIGURE, theme::HEADLINE]
            .into_iter()
            .find(fits)
            .unwrap_or(theme::LEAD);
        for (down, align, text, size, color) in [
            (0.0, Align2::LEFT_TOP, metric.title(), theme::NOTE, DIM),
            (29.0, Align2::LEFT_CENTER, value, size, TEXT),
            (43.0, Align2::LEFT_TOP, caption, theme::SMALL, DIM),
        ] {
            theme::text(painter, corner + vec2(0.0, down), align, text, size, color);
        }
    }
}
