//! The list of keys.

use crate::timing::Mode;
use egui::{Align2, Painter, Rect};
use inflight_hud::area::{take_left, take_top};
use inflight_hud::theme::{self, BODY, TEXT, YELLOW};

/// Each column's share of the width, and the most width that they take together.
const SHARES: [f32; 3] = [0.44, 0.26, 0.3];
const WIDEST: f32 = 1200.0;
const COLUMNS: [(&str, &[(&str, &str)]); 3] = [
    (
        "Synchronization",
        &[
            ("[ ]", "fewer or more frames in flight"),
            ("- =", "fewer or more swapchain images"),
            ("V", "next present mode"),
        ],
    ),
    (
        "Work",
        &[
            ("← →", "less or more CPU load"),
            ("↓ ↑", "less or more GPU load"),
            ("A", "automatic load"),
            ("C", "next frame cap"),
            ("J", "jitter of the load"),
            ("S", "one spike of CPU work"),
            ("W", "next workload"),
            ("drag", "orbit the camera"),
        ],
    ),
    (
        "View",
        &[
            ("L", "lessons; the next step"),
            ("K X", "step back; leave the lessons"),
            ("Space", "freeze the timeline"),
            ("wheel", "zoom it; drag to look back"),
            ("hover", "what anything means"),
            ("Tab", "details, or scene only"),
            ("R", "record a capture"),
            ("F12", "screenshot"),
            ("F11", "full screen"),
            ("H", "this list"),
            ("Esc", "quit"),
        ],
    ),
];

pub fn show(painter: &Painter, mut area: Rect) {
    let widths = SHARES.map(|share| share * area.width().min(WIDEST));
    let mut modes = Vec::from(
        Mode::ALL.map(|mode| (mode.key().to_string(), format!("{mode}: {}", mode.brief()))),
    );
    for ((title, others), width) in COLUMNS.into_iter().zip(widths) {
        // The modes head the first column.
        let others = others
            .iter()
            .map(|&(key, effect)| (key.into(), effect.into()));
        let keys = modes.drain(..).chain(others);
        let column = take_left(&mut area, width);
        let mut rest = theme::panel(painter, column.with_max_x(column.right() - 12.0), title, "");
        for (key, effect) in keys {
            let mut row = take_top(&mut rest, 24.0);
            painter.text(
                take_left(&mut row, 46.0).left_center(),
                Align2::LEFT_CENTER,
                key,
                theme::KEY,
                YELLOW,
            );
            theme::line(painter, row, BODY, [(effect.as_str(), TEXT)]);
        }
    }
}
