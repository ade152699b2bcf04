//! Cuts strips off a rectangle, to lay panels out.

use egui::Rect;

pub fn take_top(rest: &mut Rect, height: f32) -> Rect {
    let top;
    (top, *rest) = rest.split_top_bottom_at_y(rest.top() + height);
    top
}

pub fn take_bottom(rest: &mut Rect, height: f32) -> Rect {
    let bottom;
    (*rest, bottom) = rest.split_top_bottom_at_y(rest.bottom() - height);
    bottom
}

pub fn take_left(rest: &mut Rect, width: f32) -> Rect {
    let left;
    (left, *rest) = rest.split_left_right_at_x(rest.left() + width);
    left
}

pub fn take_right(rest: &mut Rect, width: f32) -> Rect {
    let right;
    (*rest, right) = rest.split_left_right_at_x(rest.right() - width);
    right
}
