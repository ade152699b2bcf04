//! What a figure or a term means, shown while the pointer is on it.

use crate::theme::{BODY, DIM, GROUND, NOTE, TEXT};
use egui::text::{LayoutJob, TextFormat};
use egui::{
    Color32, FontId, Id, LayerId, Order, Painter, Rect, Stroke, StrokeKind, Ui, Vec2, vec2,
};

const WIDTH: f32 = 340.0;
pub(crate) const PADDING: f32 = 8.0;
/// The distance from what is explained, and from the window's edge.
const GAP: f32 = 4.0;

/// Explains `term` beside `area` while the pointer is in it.
pub fn on_hover(ui: &Ui, area: Rect, term: &str, meaning: &str) {
    let pointer = ui.input(|input| input.pointer.hover_pos());
    let Some(pointer) = pointer.filter(|&pointer| area.contains(pointer)) else {
        return;
    };
    let mut job = LayoutJob::default();
    job.wrap.max_width = WIDTH;
    let format = |size, color| TextFormat::simple(FontId::proportional(size), color);
    job.append(&format!("{term}\n"), 0.0, format(BODY, TEXT));
    job.append(meaning, 0.0, format(NOTE, DIM));
    let galley = ui.painter().layout_job(job);
    let size = galley.size() + Vec2::splat(2.0 * PADDING);
    let fits_below = area.bottom() + size.y + 2.0 * GAP <= ui.ctx().viewport_rect().bottom();
    let top = match fits_below {
        true => area.bottom() + GAP,
        false => area.top() - GAP - size.y,
    };
    let corner = egui::pos2(pointer.x - size.x / 2.0, top);
    let (painter, inside) = plate(ui, Rect::from_min_size(corner, size), DIM);
    painter.galley(inside.min, galley, TEXT);
}

/// Draws an empty plate above all else, moved into the window. Returns the room inside it.
pub(crate) fn plate(ui: &Ui, wanted: Rect, border: Color32) -> (Painter, Rect) {
    let screen = ui.ctx().viewport_rect().shrink(GAP);
    let corner = wanted.min.min(screen.max - wanted.size()).max(screen.min);
    let area = Rect::from_min_size(corner, wanted.size());
    let layer = LayerId::new(Order::Tooltip, Id::unique("plate"));
    let painter = ui.ctx().layer_painter(layer);
    let stroke = Stroke::new(1.0, border);
    painter.rect(area, 4.0, GROUND, stroke, StrokeKind::Inside);
    (painter, area.shrink2(vec2(PADDING, PADDING)))
}
