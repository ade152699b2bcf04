//! Captions on the scene, and the drag that turns its camera.

use super::Action;
use super::snapshot::Snapshot;
use egui::{Align2, Color32, FontId, Pos2, Rect, Sense, Ui, vec2};
use inflight_hud::theme::{ALARM, BODY, DIM, SMALL};

/// A narrower scene has no room for captions.
const CAPTIONED_WIDTH: f32 = 600.0;

pub fn show(ui: &mut Ui, area: Rect, snapshot: &Snapshot, actions: &mut Vec<Action>) {
    let drag = ui.allocate_rect(area, Sense::drag()).drag_delta();
    if drag != egui::Vec2::ZERO {
        actions.push(Action::Orbit(glam::vec2(drag.x, drag.y)));
    }
    let (painter, inside) = (ui.painter(), area.shrink(12.0));
    let has_room = area.width() >= CAPTIONED_WIDTH;
    // On a plate, since a user's shader may paint anything behind it.
    let plated = |at: Pos2, anchor: Align2, text: &str, size, color| {
        let galley = painter.layout(
            text.into(),
            FontId::proportional(size),
            color,
            inside.width(),
        );
        let place = anchor.anchor_size(at, galley.size());
        painter.rect_filled(
            place.expand(4.0),
            3.0,
            Color32::from_rgba_unmultiplied(4, 5, 9, 200),
        );
        painter.galley(place.min, galley, color);
        place
    };
    let mut at = inside.left_top();
    if has_room {
        let caption = plated(at, Align2::LEFT_TOP, &snapshot.setup.caption, SMALL, DIM);
        at = caption.left_bottom() + vec2(0.0, 12.0);
    }
    if let Some(problem) = &snapshot.setup.problem {
        plated(at, Align2::LEFT_TOP, problem, BODY, ALARM);
    }
    if !has_room {
        return;
    }
    let marks = "Ring: the cursor as this frame saw it\nBar: moves evenly unless frames stutter";
    let above_bar = inside.left_bottom() - vec2(0.0, 22.0);
    plated(above_bar, Align2::LEFT_BOTTOM, marks, SMALL, DIM);
    if !snapshot.setup.settings.mode.is_correct() || snapshot.summary.stale_uniform_reads > 0 {
        let warning = "A frame that read another frame's\nuniforms tears, and gets a red border";
        plated(inside.right_top(), Align2::RIGHT_TOP, warning, BODY, ALARM);
    }
}
