//! A mouse control for each setting, labelled with its key.

use super::snapshot::Snapshot;
use super::{Action, Step};
use crate::timing::figures::mean_ms;
use egui::{Align2, Rect, Ui, vec2};
use inflight_hud::area::{take_left, take_right, take_top};
use inflight_hud::theme::{self, BODY, DIM, SMALL, TEXT};

pub fn show(ui: &mut Ui, area: Rect, snapshot: &Snapshot, actions: &mut Vec<Action>) {
    let (settings, summary) = (snapshot.setup.settings, &snapshot.summary);
    let load = settings.load;
    let pair = |less, more, action: fn(Step) -> Action| {
        vec![(less, action(Step::Down)), (more, action(Step::Up))]
    };
    let strategy = settings.mode.strategy();
    let set_by = match () {
        () if strategy.idle_device => "set by the mode",
        () if strategy.slot_per_image => "set by the images",
        () if settings.depth() != settings.frames_in_flight => "set by the pacer",
        () => "",
    };
    let rows = [
        (
            "Frames in flight",
            settings.depth().to_string(),
            set_by.into(),
            pair("[", "]", Action::FramesInFlight),
        ),
        (
            "Images",
            settings.images.to_string(),
            String::new(),
            pair("-", "=", Action::Images),
        ),
        (
            "Present mode",
            settings
                .present_mode
                .map_or("none", |mode| mode.name())
                .into(),
            String::new(),
            vec![("V", Action::PresentMode)],
        ),
        (
            "Workload",
            settings.workload.into(),
            String::new(),
            vec![("W", Action::Workload)],
        ),
        (
            "CPU load",
            format!("{} ms", load.cpu_ms),
            format!("in all {}", mean_ms(summary.cpu_ms)),
            pair("←", "→", Action::CpuLoad),
        ),
        (
            "GPU load",
            format!("{} ms", load.gpu_ms),
            format!("measured {}", mean_ms(summary.gpu_load_ms)),
            pair("↓", "↑", Action::GpuLoad),
        ),
        (
            "Jitter",
            format!("{}%", load.jitter_percent),
            String::new(),
            vec![("J", Action::Jitter)],
        ),
        (
            "Frame cap",
            settings
                .fps_cap
                .map_or("none".into(), |cap| format!("{cap} fps")),
            String::new(),
            vec![("C", Action::Cap)],
        ),
        (
            "Spike",
            "one slow frame".into(),
            String::new(),
            vec![("S", Action::Spike)],
        ),
    ];
    let mut rest = theme::panel(
        ui.painter(),
        area,
        "Settings",
        if snapshot.comparing {
            "set by the comparison"
        } else {
            "click, or press the key"
        },
    );
    let height = (rest.height() / rows.len() as f32).min(38.0);
    for (name, value, remark, buttons) in rows {
        let mut row = take_top(&mut rest, height).shrink2(vec2(0.0, 2.5));
        theme::line(
            ui.painter(),
            take_left(&mut row, 112.0),
            BODY,
            [(name, DIM)],
        );
        let written = theme::text(
            ui.painter(),
            row.left_center(),
            Align2::LEFT_CENTER,
            value,
            BODY,
            TEXT,
        );
        theme::line(
            ui.painter(),
            row.with_min_x(written.right() + 8.0),
            SMALL,
            [(remark.as_str(), DIM)],
        );
        let width = 72.0 / buttons.len() as f32;
        for (key, action) in buttons.into_iter().rev() {
            let area = take_right(&mut row, width);
            if theme::button(ui, area.with_min_x(area.left() + 4.0), key, "", false) {
                actions.push(action);
            }
        }
    }
}
