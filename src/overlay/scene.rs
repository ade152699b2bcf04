//! Captions on the scene, and the drag that turns its camera.

use super::Action;
use super::snapshot::Snapshot;
use super::theme::{self, ALARM, BODY, DIM, SMALL};
use egui::{Align2, Rect, Sense, Ui, vec2};

pub fn show(ui: &mut Ui, area: Rect, snapshot: &Snapshot, actions: &mut Vec<Action>) {
    let drag = ui.allocate_rect(area, Sense::drag()).drag_delta();
    if drag != egui::Vec2::ZERO {
        actions.push(Action::Orbit(glam::vec2(drag.x, drag.y)));
    }
    let (painter, inside) = (ui.painter(), area.shrink(12.0));
    if area.width() < 600.0 {
        return;
    }
    let title = &snapshot.setup.caption;
    theme::text(
        painter,
        inside.left_top(),
        Align2::LEFT_TOP,
        title,
        SMALL,
        DIM,
    );
    let marks = "Ring: the cursor as this frame saw it\nBar: constant speed, so stutter is judder";
    theme::text(
        painter,
        inside.left_bottom() - vec2(0.0, 22.0),
        Align2::LEFT_BOTTOM,
        marks,
        SMALL,
        DIM,
    );
    if !snapshot.setup.settings.mode.is_correct() || snapshot.summary.stale_uniform_reads > 0 {
        let warning = "A red border marks each frame\nthat read another frame's uniforms";
        theme::text(
            painter,
            inside.right_top(),
            Align2::RIGHT_TOP,
            warning,
            BODY,
            ALARM,
        );
    }
}
