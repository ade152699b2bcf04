//! A mouse control for each setting, labelled with its key.

use super::layout::grid;
use super::snapshot::Snapshot;
use super::{Action, Step};
use crate::timing::figures::mean_ms;
use egui::{Rect, Ui, vec2};
use inflight_hud::area::{take_left, take_right};
use inflight_hud::explain;
use inflight_hud::theme::{self, BODY, DIM, NOTE, SMALL, TEXT};

/// The narrowest that a setting can be.
const CELL_WIDTH: f32 = 232.0;
const NAME_WIDTH: f32 = 102.0;
const BUTTONS_WIDTH: f32 = 60.0;
const BUTTON_HEIGHT: f32 = 26.0;
/// In a cell as tall as this, the value and a remark get a line of their own.
const TWO_LINES: f32 = 30.0;

struct Row {
    name: &'static str,
    value: String,
    remark: String,
    buttons: Vec<(&'static str, Action)>,
    meaning: &'static str,
}

pub fn panel(ui: &mut Ui, area: Rect, snapshot: &Snapshot, actions: &mut Vec<Action>) {
    let remark = match snapshot.comparing {
        true => "set by the comparison",
        false => "click, or press the key",
    };
    let rest = theme::panel(ui.painter(), area, "Settings", remark);
    strip(ui, rest, snapshot, actions);
}

/// The settings in as many columns as fit.
pub fn strip(ui: &mut Ui, area: Rect, snapshot: &Snapshot, actions: &mut Vec<Action>) {
    let rows = rows(snapshot);
    let in_column = rows
        .len()
        .div_ceil(((area.width() / CELL_WIDTH) as usize).max(1));
    let cell = grid(area, [rows.len().div_ceil(in_column), in_column]);
    for (index, row) in rows.into_iter().enumerate() {
        let mut area = cell(index / in_column, index % in_column);
        let meaning = format!("{} {}", row.meaning, row.remark);
        let buttons = take_right(&mut area, BUTTONS_WIDTH);
        explain::on_hover(ui, area, row.name, &meaning);
        let (name, value) = ((row.name, DIM), (row.value.as_str(), TEXT));
        if area.height() >= TWO_LINES {
            let (upper, mut lower) = area
                .shrink2(vec2(0.0, (area.height() - TWO_LINES) / 2.0))
                .split_top_bottom_at_fraction(0.5);
            theme::line(ui.painter(), upper, NOTE, [name]);
            let value_width = theme::width(ui.painter(), value.0, BODY) + 8.0;
            theme::line(
                ui.painter(),
                take_left(&mut lower, value_width),
                BODY,
                [value],
            );
            theme::line(ui.painter(), lower, SMALL, [(row.remark.as_str(), DIM)]);
        } else {
            theme::line(ui.painter(), take_left(&mut area, NAME_WIDTH), NOTE, [name]);
            theme::line(ui.painter(), area, BODY, [value]);
        }
        let size = vec2(
            buttons.width() / row.buttons.len() as f32,
            buttons.height().min(BUTTON_HEIGHT),
        );
        let mut buttons = Rect::from_center_size(buttons.center(), vec2(buttons.width(), size.y));
        for (key, action) in row.buttons {
            let area = take_left(&mut buttons, size.x);
            if theme::button(ui, area.with_min_x(area.left() + 3.0), key, "", false) {
                actions.push(action);
            }
        }
    }
}

fn rows(snapshot: &Snapshot) -> Vec<Row> {
    let (settings, summary) = (snapshot.setup.settings, &snapshot.summary);
    let (load, strategy) = (settings.load, settings.mode.strategy());
    let pair = |less, more, action: fn(Step) -> Action| {
        vec![(less, action(Step::Down)), (more, action(Step::Up))]
    };
    let row = |name, value, buttons, meaning| Row {
        name,
        value,
        remark: String::new(),
        buttons,
        meaning,
    };
    let set_by = match () {
        () if strategy.idle_device => "Set by the mode",
        () if strategy.slot_per_image => "Set by the images",
        () if settings.depth() != settings.frames_in_flight => "Set by the pacer",
        () => "",
    };
    vec![
        Row {
            remark: set_by.into(),
            ..row(
                "Frames in flight",
                settings.depth().to_string(),
                pair("[", "]", Action::FramesInFlight),
                "How many frames the CPU may have begun that the GPU has not finished. Each needs a uniform buffer and a fence.",
            )
        },
        row(
            "Images",
            settings.images.to_string(),
            pair("-", "=", Action::Images),
            "The swapchain's images. One is on the display, and the others are drawn to or wait for their turn.",
        ),
        row(
            "Present mode",
            settings
                .present_mode
                .map_or("none", |mode| mode.name())
                .into(),
            vec![("V", Action::PresentMode)],
            "fifo is vsync: the display takes one queued image at each refresh. mailbox keeps only the newest image, and immediate does not wait.",
        ),
        row(
            "Frame cap",
            settings
                .fps_cap
                .map_or("none".into(), |cap| format!("{cap} fps")),
            vec![("C", Action::Cap)],
            "The most frames that may start in a second.",
        ),
        row(
            "Workload",
            settings.workload.into(),
            vec![("W", Action::Workload)],
            "What the GPU computes and draws in each frame.",
        ),
        Row {
            remark: format!("In all {}", mean_ms(summary.cpu_ms)),
            ..row(
                "CPU load",
                format!("{} ms", load.cpu_ms),
                pair("←", "→", Action::CpuLoad),
                "Busy time that is added to each frame's CPU work.",
            )
        },
        Row {
            remark: format!("Measured {}", mean_ms(summary.gpu_load_ms)),
            ..row(
                "GPU load",
                format!("{} ms", load.gpu_ms),
                pair("↓", "↑", Action::GpuLoad),
                "Shader work that is added to each frame. It keeps this time even if the GPU's clock changes.",
            )
        },
        row(
            "Automatic load",
            if snapshot.automatic_load { "on" } else { "off" }.into(),
            vec![("A", Action::AutomaticLoad)],
            "Sets both loads so that CPU and GPU each fit in a refresh, but not one after the other. An arrow key turns it off.",
        ),
        row(
            "Jitter",
            format!("{}%", load.jitter_percent),
            vec![("J", Action::Jitter)],
            "How far each frame's added load strays, either way.",
        ),
        row(
            "Spike",
            "once".into(),
            vec![("S", Action::Spike)],
            "Makes one frame's CPU work much longer, to cause a hitch.",
        ),
    ]
}
