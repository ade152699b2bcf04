//! The modes, what the present one does, the verdict, and the footer.

use super::Action;
use super::layout::{Layout, Size};
use super::snapshot::Snapshot;
use crate::engine::NOTABLE_SLOWDOWN;
use crate::metrics::{BOTTLENECK, STALE_SHARE};
use crate::timing::Mode;
use egui::{Rect, Ui, vec2};
use inflight_hud::area::{take_left, take_right, take_top};
use inflight_hud::explain;
use inflight_hud::theme::{self, ALARM, BODY, DIM, HEADLINE, LEAD, NOTE, SKY, SMALL, TEXT, YELLOW};

const BUTTON_GAP: f32 = 4.0;

/// A key, a label, whether it is lit, and what it does.
pub type Button<'a> = (&'a str, &'a str, bool, Action);

fn button_width(ui: &Ui, key: &str, label: &str) -> f32 {
    /// The width of a key's letter, and the room round the key and the label.
    const LETTER: f32 = 8.0;
    const PADDING: f32 = 23.0;
    LETTER * key.len() as f32 + theme::width(ui.painter(), label, BODY) + PADDING
}

/// Cuts a row of buttons off the right of `area`.
pub fn buttons(ui: &mut Ui, area: &mut Rect, row: &[Button], actions: &mut Vec<Action>) {
    for &(key, label, selected, action) in row.iter().rev() {
        let place = take_right(area, button_width(ui, key, label));
        if theme::button(ui, place, key, label, selected) {
            actions.push(action);
        }
        take_right(area, BUTTON_GAP);
    }
}

/// The row of modes, the footer, and the buttons that stand in either.
pub fn frame(
    ui: &mut Ui,
    layout: &Layout,
    snapshot: &Snapshot,
    (size, help, device): (Size, bool, &str),
    actions: &mut Vec<Action>,
) {
    let (mut tabs, mut footer) = (layout.tabs, layout.footer.shrink2(vec2(0.0, 2.0)));
    if layout.is_wide {
        theme::line(
            ui.painter(),
            take_left(&mut tabs, 80.0),
            HEADLINE,
            [("inflight", TEXT)],
        );
    }
    for mode in Mode::ALL {
        let key = mode.key().to_string();
        let area = take_left(&mut tabs, button_width(ui, &key, mode.name()));
        take_left(&mut tabs, BUTTON_GAP);
        if theme::button(
            ui,
            area,
            &key,
            mode.name(),
            mode == snapshot.setup.settings.mode,
        ) {
            actions.push(Action::Mode(mode));
        }
        explain::on_hover(ui, area, mode.name(), mode.description());
    }
    let next_size = match size {
        Size::Standard => "details",
        Size::Detailed => "scene only",
        Size::Minimal | Size::Off => "timeline",
    };
    let views = [
        ("L", "lessons", false, Action::NextStep),
        ("Tab", next_size, false, Action::Resize),
        ("H", "keys", help, Action::Help),
    ];
    // A lesson has its own view, and its own button for L.
    let views = &views[if snapshot.course.is_some() { 2 } else { 0 }..];
    if layout.is_wide {
        buttons(ui, &mut tabs, views, actions);
        let record = if snapshot.capturing { "stop" } else { "record" };
        let files = [
            ("R", record, snapshot.capturing, Action::Record),
            ("F12", "screenshot", false, Action::Screenshot),
            ("F11", "full screen", false, Action::Fullscreen),
        ];
        buttons(ui, &mut footer, &files, actions);
    } else {
        buttons(ui, &mut footer, views, actions);
    }
    status(ui, footer, device, snapshot);
}

pub fn verdict(ui: &Ui, mut area: Rect, snapshot: &Snapshot) {
    let (mode, painter) = (snapshot.setup.settings.mode, ui.painter());
    let description = (
        mode.description(),
        if mode.is_correct() { DIM } else { ALARM },
    );
    let tie = snapshot.verdict.as_ref().and_then(|verdict| verdict.tie);
    let fits = |tie: &&str| {
        theme::width(painter, &format!("{} {tie}", description.0), BODY) < area.width() - BODY
    };
    let upper = match snapshot.hint {
        Some(hint) => vec![(hint.why, SKY)],
        None => vec![description, (tie.filter(fits).unwrap_or_default(), SKY)],
    };
    theme::paragraph(painter, take_top(&mut area, 26.0), &[BODY, NOTE], &upper);

    let stale = format!(
        "Stale uniforms in {} of frames.",
        STALE_SHARE.show(&snapshot.summary)
    );
    let is_stale = snapshot.summary.stale_uniform_reads > 0;
    let (finding, advice) = match &snapshot.verdict {
        Some(verdict) if is_stale => ((stale.as_str(), ALARM), verdict.advice),
        Some(verdict) => ((verdict.finding.as_str(), TEXT), verdict.advice),
        None => (("Measuring…", DIM), ""),
    };
    let advice = snapshot.hint.map_or(advice, |hint| hint.offer.1);
    theme::paragraph(
        painter,
        area,
        &[HEADLINE, LEAD, BODY, SMALL],
        &[finding, (advice, YELLOW)],
    );
    let metric = if is_stale { STALE_SHARE } else { BOTTLENECK };
    explain::on_hover(ui, area, &metric.title(), metric.meaning);
}

/// The latest notice, or else the device and the display.
fn status(ui: &Ui, area: Rect, device: &str, snapshot: &Snapshot) {
    let (settings, summary) = (snapshot.setup.settings, &snapshot.summary);
    let target = match (settings.present_mode, summary.refresh, settings.refresh_hz) {
        (Some(_), Some(refresh), _) => format!("at {refresh}"),
        (Some(_), None, _) => "with no known refresh".into(),
        (None, _, Some(hz)) => format!("on a virtual {hz} Hz display"),
        (None, _, None) => "offscreen".into(),
    };
    let extent = snapshot.setup.extent;
    let facts = format!("{}×{} {target}  ·  {device}", extent.width, extent.height);
    let source = match summary.display_time_source {
        Some(source) => format!("Display times come from: {}.", source.name()),
        None => "There are no display times.".into(),
    };
    let clock = match summary.clock_error_ms {
        Some(ms) => format!(
            "The GPU's times are placed on the CPU's clock within {:.0} µs.",
            (ms * 1e3).ceil()
        ),
        None => "The GPU's times cannot be placed on the CPU's clock.".into(),
    };
    let slowdown = snapshot
        .gpu_slowdown
        .filter(|&factor| factor >= NOTABLE_SLOWDOWN && settings.load.gpu_ms > 0.0);
    let slowdown = slowdown.map(|factor| {
        format!(
            "The GPU has slowed down {factor:.1} times; the added load does less to keep its time."
        )
    });
    let news = snapshot.notice.as_ref().or(slowdown.as_ref());
    match news {
        Some(news) => theme::line(
            ui.painter(),
            area,
            NOTE,
            [(news.as_str(), YELLOW), (&facts, DIM)],
        ),
        None => theme::line(ui.painter(), area, SMALL, [(facts.as_str(), DIM)]),
    }
    let details = format!("{facts}\n{source} {clock}");
    explain::on_hover(
        ui,
        area,
        news.map_or("Device and display", |news| news),
        &details,
    );
}
