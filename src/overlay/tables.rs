//! The worst hitches, and the scoreboard of modes.

use super::snapshot::Snapshot;
use crate::metrics::{FPS, Latency, OVERLAP};
use egui::{Align2, Painter, Rect, pos2};
use inflight_hud::area::take_top;
use inflight_hud::theme::{self, ALARM, DIM, SKY, SMALL, TEXT};

const ROW: f32 = 15.5;

pub fn hitches(painter: &Painter, area: Rect, snapshot: &Snapshot) {
    let remark = match snapshot.summary.displayed {
        Some(_) => "on the display",
        None => "over twice the usual frame time",
    };
    let mut rest = theme::panel(painter, area, "Worst hitches", remark);
    let mut line = |text: &str, color| {
        theme::line(
            painter,
            take_top(&mut rest, ROW),
            theme::NOTE,
            [(text, color)],
        );
    };
    if snapshot.hitches.is_empty() {
        line("None so far. Press S to cause one.", DIM);
    }
    for hitch in &snapshot.hitches {
        line(&hitch.to_string(), TEXT);
    }
}

pub fn scoreboard(painter: &Painter, area: Rect, snapshot: &Snapshot) {
    let latency = Latency::headline(snapshot.scores.iter().map(|(_, summary)| summary));
    let columns = [
        FPS.leading(snapshot.scores.iter().map(|(_, summary)| summary))
            .labelled("rate"),
        latency.metric.labelled("latency"),
        OVERLAP,
    ];
    let remark = format!("under this load; latency to {}", latency.end);
    let mut rest = theme::panel(painter, area, "Scoreboard", &remark);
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
        columns.map(|metric| metric.label.into()),
        DIM,
    );
    for (settings, summary) in &snapshot.scores {
        let mode = settings
            .active_pacer()
            .filter(|pacer| pacer.caveat().is_some())
            .map_or(settings.mode.name(), |rival| rival.name());
        let name = match settings.active_budget_percent() {
            Some(budget) => format!("{mode} × {}, {budget}%", settings.depth()),
            None => format!("{mode} × {}", settings.depth()),
        };
        let color = match () {
            () if !settings.mode.is_correct() => ALARM,
            () if summary.settings == Some(snapshot.setup.settings) => SKY,
            () => TEXT,
        };
        row(&name, columns.map(|metric| metric.show(summary)), color);
    }
}
