//! The worst hitches, and the scoreboard of modes.

use super::snapshot::Snapshot;
use crate::metrics::{DISPLAYED_HITCH_COUNT, FPS, HITCH_COUNT, Latency, OVERLAP};
use egui::{Align2, Rect, Ui, pos2};
use inflight_hud::area::{take_left, take_top};
use inflight_hud::explain;
use inflight_hud::theme::{self, ALARM, DIM, NOTE, SKY, SMALL, TEXT};
use inflight_hud::timeline::wheel_notches;

const ROW: f32 = 16.0;
const COLUMN_WIDTH: f32 = 54.0;

pub fn hitches(ui: &Ui, area: Rect, snapshot: &Snapshot) {
    let (remark, metric) = match snapshot.summary.displayed {
        Some(_) => ("on the display", DISPLAYED_HITCH_COUNT),
        None => ("over twice the usual frame time", HITCH_COUNT),
    };
    explain::on_hover(ui, area, "Hitches", metric.meaning);
    let mut rest = theme::panel(ui.painter(), area, "Worst hitches", remark);
    let room = (rest.height() / ROW) as usize;
    let mut line = |text: &str, color| {
        theme::line(
            ui.painter(),
            take_top(&mut rest, ROW),
            NOTE,
            [(text, color)],
        )
    };
    if snapshot.hitches.is_empty() {
        line("None so far. Press S to cause one.", DIM);
    }
    for hitch in snapshot.hitches.iter().take(room) {
        line(&hitch.to_string(), TEXT);
    }
}

/// Every mode that has been tried under the present load. The wheel scrolls what does not fit.
#[derive(Default)]
pub struct Scoreboard {
    /// The first row on show.
    first: usize,
    /// The row of the present settings. It is scrolled to when it changes.
    current: Option<usize>,
}

impl Scoreboard {
    pub fn show(&mut self, ui: &Ui, area: Rect, snapshot: &Snapshot) {
        let (painter, scores) = (ui.painter(), &snapshot.scores);
        let summaries = || scores.iter().map(|(_, summary)| summary);
        let latency = Latency::headline(summaries());
        let columns = [
            (FPS.leading(summaries()), "rate"),
            (latency.metric, "latency"),
            (OVERLAP, "overlap"),
        ];
        let room = (((area.height() - theme::PANEL_HEAD) / ROW) as usize)
            .saturating_sub(1)
            .max(1);
        let current =
            summaries().position(|summary| summary.settings == Some(snapshot.setup.settings));
        let is_hovered = ui
            .input(|input| input.pointer.hover_pos())
            .is_some_and(|at| area.contains(at));
        let notches = if is_hovered {
            wheel_notches(ui).round() as isize
        } else {
            0
        };
        self.scroll(notches, current, room, scores.len());
        let remark = match scores.len().saturating_sub(room) {
            0 => format!("under this load; latency to {}", latency.end),
            hidden => format!("scroll for {hidden} more"),
        };
        let mut rest = theme::panel(painter, area, "Scoreboard", &remark);
        let name_width = area.width() - COLUMN_WIDTH * columns.len() as f32;
        let mut row = |name: &str, cells: [String; 3], color| {
            let mut row = take_top(&mut rest, ROW);
            theme::line(
                painter,
                take_left(&mut row, name_width),
                SMALL,
                [(name, color)],
            );
            cells.map(|cell| {
                let place = take_left(&mut row, COLUMN_WIDTH);
                theme::text(
                    painter,
                    pos2(place.right(), place.center().y),
                    Align2::RIGHT_CENTER,
                    cell,
                    SMALL,
                    color,
                );
                place
            })
        };
        let heads = row(
            "mode × in flight",
            columns.map(|(_, head)| head.into()),
            DIM,
        );
        for ((metric, _), head) in columns.iter().zip(heads) {
            explain::on_hover(ui, head, &metric.title(), metric.meaning);
        }
        for (index, (settings, summary)) in scores.iter().enumerate().skip(self.first).take(room) {
            let rival = settings
                .active_pacer()
                .filter(|pacer| pacer.caveat().is_some());
            let mode = rival.map_or(settings.mode.name(), |rival| rival.name());
            let name = match settings.active_budget_percent() {
                Some(budget) => format!("{mode} × {}, {budget}%", settings.depth()),
                None => format!("{mode} × {}", settings.depth()),
            };
            let color = match () {
                () if !settings.mode.is_correct() => ALARM,
                () if Some(index) == current => SKY,
                () => TEXT,
            };
            row(
                &name,
                columns.map(|(metric, _)| metric.show(summary)),
                color,
            );
        }
    }

    fn scroll(&mut self, notches: isize, current: Option<usize>, room: usize, rows: usize) {
        self.first = self.first.saturating_add_signed(-notches);
        if let Some(row) = current.filter(|&row| self.current.replace(row) != Some(row)) {
            self.first = self.first.clamp((row + 1).saturating_sub(room), row);
        }
        self.first = self.first.min(rows.saturating_sub(room));
    }
}
