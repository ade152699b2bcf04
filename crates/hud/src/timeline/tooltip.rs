//! A frame's numbers and what its block means, shown while the pointer is on it.

use super::pen::Subject;
use crate::area::take_top;
use crate::explain::{self, PADDING};
use crate::theme::{self, ALARM, BODY, DIM, TEXT, frame_color};
use egui::{Align2, FontId, Pos2, Rect, Ui, vec2};
use inflight_core::timing::figures::ms;
use inflight_core::timing::{Phase, Queue};

const WIDTH: f32 = 270.0;
const ROW: f32 = 17.0;

/// Stands on `foot`, above the lanes, so that it hides none of them.
pub fn show(ui: &Ui, (frame, meaning): Subject, foot: Pos2) {
    let phases = Phase::ALL
        .into_iter()
        .filter(|&phase| frame.phase_ms(phase) > 0.0);
    let mut rows: Vec<_> = phases
        .map(|phase| (phase.label(&frame.config), Some(frame.phase_ms(phase))))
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
    let (font, inner_width) = (FontId::proportional(theme::NOTE), WIDTH - 2.0 * PADDING);
    let meaning = ui.painter().layout(meaning.into(), font, TEXT, inner_width);
    let height = ROW * (rows.len() as f32 + 2.0) + meaning.size().y + 3.0 * PADDING;
    let corner = foot - vec2(WIDTH / 2.0, height + 4.0);
    let wanted = Rect::from_min_size(corner, vec2(WIDTH, height));
    let (painter, mut rest) = explain::plate(ui, wanted, frame_color(frame.frame));
    painter.galley(
        rest.left_bottom() - vec2(0.0, meaning.size().y),
        meaning,
        TEXT,
    );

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
    let (mode, buffer) = (frame.settings.mode, frame.uniform_buffer());
    let place = format!("{mode}, buffer {buffer}, {image}");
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
