//! A frame's numbers, shown while the pointer is on it.

use crate::area::take_top;
use crate::theme::{self, ALARM, BODY, DIM, GROUND, TEXT, frame_color};
use egui::{Align2, Id, LayerId, Order, Pos2, Rect, Stroke, StrokeKind, Ui, vec2};
use inflight_core::timing::Queue;
use inflight_core::timing::figures::ms;
use inflight_scenario::AnnotatedRecord;

const WIDTH: f32 = 230.0;
const ROW: f32 = 17.0;

/// Stands on `foot`, above the lanes, so that it hides none of them.
pub fn show(ui: &Ui, frame: &AnnotatedRecord, foot: Pos2) {
    let phases = frame.phases().iter().filter(|&&(_, ms)| ms > 0.0);
    let mut rows: Vec<_> = phases
        .map(|&(phase, ms)| (phase.label(&frame.config), Some(ms)))
        .collect();
    rows.extend([("queued", frame.queued_ms()), ("GPU work", frame.gpu_ms())]);
    let queues = Queue::ALL.into_iter().filter(|_| frame.is_staged());
    rows.extend(queues.filter_map(|queue| Some((queue.name(), Some(frame.stage(queue)?.ms)))));
    rows.extend([
        ("GPU compose", frame.compose_ms()),
        ("latency", frame.latency_ms()),
        ("input latency", frame.input_latency_ms()),
        ("display latency", frame.display_latency_ms()),
    ]);
    if let Some((forecast, done_ms)) = frame.forecast.zip(frame.gpu_done_ms()) {
        rows.extend(
            [
                ("GPU end, forecast", forecast.gpu_done_ms),
                ("GPU end, real", done_ms),
            ]
            .map(|(name, at_ms)| (name, Some(at_ms - frame.start_ms()))),
        );
    }
    let screen = ui.ctx().viewport_rect();
    let size = vec2(WIDTH, ROW * (rows.len() as f32 + 2.0) + 16.0);
    let left = (foot.x - WIDTH / 2.0).min(screen.right() - WIDTH - 4.0);
    let area = Rect::from_min_size(egui::pos2(left, foot.y - size.y - 4.0), size);
    let painter = ui
        .ctx()
        .layer_painter(LayerId::new(Order::Tooltip, Id::unique("frame")));
    painter.rect(
        area,
        4.0,
        GROUND,
        Stroke::new(1.0, frame_color(frame.frame)),
        StrokeKind::Inside,
    );

    let mut rest = area.shrink(8.0);
    let title = format!("Frame {}", frame.frame);
    let stale = if frame.stale_uniform {
        "stale uniforms"
    } else {
        ""
    };
    theme::line(
        &painter,
        take_top(&mut rest, ROW),
        BODY,
        [(title.as_str(), frame_color(frame.frame)), (stale, ALARM)],
    );
    let image = frame
        .image
        .map_or("no image".into(), |image| format!("image {image}"));
    let place = format!("{}, slot {}, {image}", frame.settings.mode, frame.slot);
    theme::line(
        &painter,
        take_top(&mut rest, ROW),
        theme::NOTE,
        [(place.as_str(), DIM)],
    );
    for (name, value) in rows {
        let row = take_top(&mut rest, ROW);
        theme::line(&painter, row, theme::NOTE, [(name, DIM)]);
        theme::text(
            &painter,
            row.right_center(),
            Align2::RIGHT_CENTER,
            ms(value),
            theme::NOTE,
            TEXT,
        );
    }
}
