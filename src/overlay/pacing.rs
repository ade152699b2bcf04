//! What the pacer is doing: its wait, its forecast against what happened, and its budget.

use super::snapshot::Snapshot;
use super::{Action, Step};
use crate::metrics::{BUDGET_SPENT, FORECAST_ERROR, LATCH_WAIT, PACE_WAIT};
use crate::timing::Aim;
use crate::timing::figures::percent_finely;
use egui::{Rect, Ui};
use inflight_hud::area::{take_left, take_right};
use inflight_hud::explain;
use inflight_hud::theme::{self, BODY, DIM, NOTE, SKY, TEXT};
use inflight_hud::timeline::LABEL_WIDTH;

const FACT_GAP: f32 = 18.0;
const PACING: &str = "A pacer delays the start of each frame, so that the frame does not wait in a queue later. Its budget is the share of throughput that it may lose.";

pub fn show(ui: &mut Ui, mut area: Rect, snapshot: &Snapshot, actions: &mut Vec<Action>) {
    let (settings, summary) = (snapshot.setup.settings, &snapshot.summary);
    let label = take_left(&mut area, LABEL_WIDTH);
    theme::line(ui.painter(), label, BODY, [("Pacing", TEXT)]);
    explain::on_hover(ui, label, "Pacing", PACING);
    let Some(pacer) = settings.active_pacer() else {
        let state = if settings.fps_cap.is_some() {
            "a frame starts when the cap allows"
        } else {
            "a frame starts as soon as its uniform buffer is free"
        };
        return theme::line(ui.painter(), area, NOTE, [("off:", TEXT), (state, DIM)]);
    };
    let name = format!("pacer: {}", pacer.name());
    let mut buttons = vec![(20.0 + 6.4 * name.len() as f32, name.as_str(), Action::Pacer)];
    if settings.active_budget_percent().is_some() {
        buttons.extend([
            (76.0, "budget +", Action::Budget(Step::Up)),
            (76.0, "budget -", Action::Budget(Step::Down)),
        ]);
    }
    for (width, label, action) in buttons {
        if theme::button(ui, take_right(&mut area, width), "", label, false) {
            actions.push(action);
        }
        take_right(&mut area, 6.0);
    }

    let mut facts = vec![("waits", PACE_WAIT, PACE_WAIT.show(summary))];
    if settings.mode.strategy().late_latch {
        facts.push(("then holds", LATCH_WAIT, LATCH_WAIT.show(summary)));
    }
    let mut basis = pacer.caveat().unwrap_or_default();
    if let Some(forecast) = summary.forecast {
        facts.push((
            "forecast off by",
            FORECAST_ERROR,
            FORECAST_ERROR.show(summary),
        ));
        // Over the overlay's short span, one missed refresh would look like the whole budget.
        let spent = percent_finely(Some(forecast.spent));
        let budget = settings.budget_percent;
        facts.push(("spent", BUDGET_SPENT, format!("{spent} of {budget}%")));
        basis = match forecast.aim {
            Aim::Gpu => "in GPU idle time",
            Aim::Refresh if settings.present_mode.is_none() => {
                "in missed refreshes of the virtual display"
            }
            Aim::Refresh => "in missed refreshes",
            Aim::UnderRefresh if summary.refresh.and_then(|own| own.variable) == Some(true) => {
                "Variable refresh: it runs just under the top rate"
            }
            Aim::UnderRefresh => "No display times: it runs just under the refresh rate",
        };
    }
    for (name, metric, value) in facts {
        let width = theme::width(ui.painter(), &format!("{name} {value}"), NOTE) + FACT_GAP;
        if width > area.width() {
            return;
        }
        let place = take_left(&mut area, width);
        theme::line(ui.painter(), place, NOTE, [(name, DIM), (&value, TEXT)]);
        explain::on_hover(ui, place, &metric.title(), metric.meaning);
    }
    if theme::width(ui.painter(), basis, NOTE) <= area.width() {
        theme::line(ui.painter(), area, NOTE, [(basis, SKY)]);
    }
}
