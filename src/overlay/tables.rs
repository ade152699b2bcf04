//! The worst hitches, and the scoreboard of modes.

use super::layout::take_top;
use super::snapshot::Snapshot;
use super::theme::{self, ALARM, DIM, SKY, SMALL, TEXT};
use crate::timing::figures::{fps, mean_ms, percent};
use egui::{Align2, Painter, Rect, pos2};

const ROW: f32 = 16.5;

pub fn hitches(painter: &Painter, area: Rect, snapshot: &Snapshot) {
    let mut rest = theme::panel(
        painter,
        area,
        "Worst hitches",
        "over twice the usual frame time",
    );
    if snapshot.hitches.is_empty() {
        theme::line(
            painter,
            take_top(&mut rest, ROW),
            theme::NOTE,
            [("None so far. Press S to cause one.", DIM)],
        );
    }
    for hitch in &snapshot.hitches {
        theme::line(
            painter,
            take_top(&mut rest, ROW),
            theme::NOTE,
            [(hitch.to_string().as_str(), TEXT)],
        );
    }
}

pub fn scoreboard(painter: &Painter, area: Rect, snapshot: &Snapshot) {
    let mut rest = theme::panel(painter, area, "Scoreboard", "modes tried under this load");
    let mut row = |name: &str, cells: [String; 3], color| {
        let row = take_top(&mut rest, ROW);
        theme::line(painter, row, SMALL, [(name, color)]);
        for (share, cell) in [0.6, 0.82, 1.0].into_iter().zip(cells) {
            let at = pos2(row.x_range().min + share * row.width(), row.center().y);
            theme::text(painter, at, Align2::RIGHT_CENTER, cell, SMALL, color);
        }
    };
    row(
        "mode × in flight",
        ["rate", "latency", "overlap"].map(String::from),
        DIM,
    );
    let present = (
        snapshot.setup.settings.mode,
        snapshot.setup.settings.depth(),
    );
    for (mode, depth, summary) in &snapshot.scores {
        let color = match () {
            () if !mode.is_correct() => ALARM,
            () if (*mode, *depth) == present => SKY,
            () => TEXT,
        };
        row(
            &format!("{mode} × {depth}"),
            [
                fps(summary.fps),
                mean_ms(summary.latency_ms),
                percent(summary.overlap),
            ],
            color,
        );
    }
}
