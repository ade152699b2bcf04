//! The modes, what the present one does, the verdict, and the footer.

use super::Action;
use super::layout::{Layout, Size};
use super::snapshot::Snapshot;
use crate::timing::Mode;
use egui::{Align2, Rect, Ui};
use inflight_hud::area::{take_left, take_right};
use inflight_hud::theme::{self, ALARM, BODY, DIM, SKY, SMALL, TEXT, YELLOW};

pub fn show(
    ui: &mut Ui,
    layout: &Layout,
    snapshot: &Snapshot,
    (size, help): (Size, bool),
    actions: &mut Vec<Action>,
) {
    let settings = snapshot.setup.settings;
    let mut tabs = layout.tabs;
    theme::line(
        ui.painter(),
        take_left(&mut tabs, 80.0),
        theme::HEADLINE,
        [("inflight", TEXT)],
    );
    for mode in Mode::ALL {
        let area = take_left(&mut tabs, 38.0 + 6.9 * mode.name().len() as f32);
        take_left(&mut tabs, 5.0);
        if theme::button(
            ui,
            area,
            &mode.key().to_string(),
            mode.name(),
            mode == settings.mode,
        ) {
            actions.push(Action::Mode(mode));
        }
    }
    let next_size = match size {
        Size::Standard => "details",
        Size::Detailed => "scene only",
        Size::Minimal | Size::Off => "timeline",
    };
    let record = if snapshot.capturing { "stop" } else { "record" };
    for (width, key, label, selected, action) in [
        (62.0, "H", "keys", help, Action::Help),
        (112.0, "Tab", next_size, false, Action::Resize),
        (80.0, "R", record, snapshot.capturing, Action::Record),
    ] {
        if theme::button(ui, take_right(&mut tabs, width), key, label, selected) {
            actions.push(action);
        }
        take_right(&mut tabs, 6.0);
    }

    let painter = ui.painter();
    let capped = snapshot.setup.present_holds_queue && settings.depth() > 2;
    let tie = snapshot.verdict.as_ref().and_then(|verdict| verdict.tie);
    let tie =
        tie.or(capped.then_some("Ties with 2 in flight: this driver's present holds the queue."));
    let description = (
        settings.mode.description(),
        if settings.mode.is_correct() {
            DIM
        } else {
            ALARM
        },
    );
    theme::line(
        painter,
        layout.description,
        BODY,
        [description, (tie.unwrap_or_default(), SKY)],
    );

    let summary = &snapshot.summary;
    let stale = format!(
        "Stale uniforms in {:.0}% of frames.",
        100.0 * summary.stale_uniform_reads as f64 / summary.frames as f64
    );
    let verdict = match &snapshot.verdict {
        Some(verdict) => [(verdict.finding.as_str(), TEXT), (verdict.advice, YELLOW)],
        None => [("Measuring…", DIM), ("", DIM)],
    };
    let alarm = (summary.stale_uniform_reads > 0).then_some((stale.as_str(), ALARM));
    theme::line(
        painter,
        layout.verdict,
        if alarm.is_some() {
            theme::LEAD
        } else {
            theme::HEADLINE
        },
        alarm.into_iter().chain(verdict),
    );
}

pub fn footer(
    ui: &mut Ui,
    mut area: Rect,
    device: &str,
    snapshot: &Snapshot,
    actions: &mut Vec<Action>,
) {
    for (key, label, action) in [
        ("F11", "full screen", Action::Fullscreen),
        ("F12", "screenshot", Action::Screenshot),
    ] {
        if theme::button(
            ui,
            take_right(&mut area, 112.0).shrink2(egui::vec2(0.0, 2.0)),
            key,
            label,
            false,
        ) {
            actions.push(action);
        }
        take_right(&mut area, 6.0);
    }
    take_right(&mut area, 6.0);
    let painter = ui.painter();
    let extent = snapshot.setup.extent;
    let target = match (
        snapshot.setup.settings.present_mode,
        snapshot.setup.settings.refresh_hz,
    ) {
        (Some(_), _) => {
            let source = snapshot.summary.display_time_source;
            let times = source.map_or("n/a".into(), |source| format!("from {}", source.name()));
            match snapshot.summary.refresh {
                Some(refresh) => format!("{refresh}  ·  display times {times}"),
                None => format!("display times {times}"),
            }
        }
        (None, Some(hz)) => format!("on a virtual {hz} Hz display"),
        (None, None) => "offscreen".into(),
    };
    let clock = match snapshot.summary.clock_error_ms {
        Some(ms) => format!("GPU clock placed within {:.0} µs", (ms * 1e3).ceil()),
        None => "GPU clock not placed".into(),
    };
    if let Some(notice) = &snapshot.notice {
        return theme::line(
            &painter.with_clip_rect(area),
            area,
            BODY,
            [(notice.as_str(), YELLOW)],
        );
    }
    theme::text(
        painter,
        area.left_center(),
        Align2::LEFT_CENTER,
        device,
        SMALL,
        DIM,
    );
    let facts = format!("{}×{} {target}  ·  {clock}", extent.width, extent.height);
    theme::text(
        painter,
        area.right_center(),
        Align2::RIGHT_CENTER,
        facts,
        SMALL,
        DIM,
    );
}
