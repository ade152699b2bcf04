//! Colours, type and the few shapes that every panel uses.

use crate::area::take_top;
use egui::text::{LayoutJob, TextFormat, TextWrapping};
use egui::{Align2, Color32, FontId, Mesh, Painter, Pos2, Rect, Ui, pos2};
use inflight_core::timing::FrameId;

pub const TEXT: Color32 = Color32::from_rgb(240, 243, 248);
pub const DIM: Color32 = Color32::from_rgb(170, 179, 194);
pub const RULE: Color32 = Color32::from_rgb(52, 59, 73);
pub const HATCH: Color32 = Color32::from_rgb(84, 93, 111);
/// Text on a coloured block.
pub const INK: Color32 = Color32::from_rgb(8, 10, 14);
/// What the compose pass clears to.
pub const GROUND: Color32 = Color32::from_rgb(18, 21, 28);

// Okabe and Ito's colours, which stay apart under each common kind of colour blindness.
pub const ORANGE: Color32 = Color32::from_rgb(230, 159, 0);
pub const SKY: Color32 = Color32::from_rgb(86, 180, 233);
pub const GREEN: Color32 = Color32::from_rgb(0, 178, 130);
pub const YELLOW: Color32 = Color32::from_rgb(240, 228, 66);
pub const PINK: Color32 = Color32::from_rgb(204, 121, 167);
pub const ALARM: Color32 = Color32::from_rgb(255, 112, 77);

pub const TINY: f32 = 11.0;
pub const SMALL: f32 = 12.0;
pub const NOTE: f32 = 13.0;
pub const BODY: f32 = 14.0;
pub const LEAD: f32 = 17.0;
pub const HEADLINE: f32 = 21.0;
pub const FIGURE: f32 = 25.0;
pub const KEY: FontId = FontId::monospace(NOTE);
/// The height of a panel's title.
pub const PANEL_HEAD: f32 = 20.0;

pub fn frame_color(frame: FrameId) -> Color32 {
    [ORANGE, SKY, YELLOW, PINK, GREEN][(frame.0 % 5) as usize]
}

pub fn apply(context: &egui::Context) {
    context.set_theme(egui::Theme::Dark);
    context.options_mut(|options| options.zoom_with_keyboard = false);
    // The painter samples without filtering, which suits text but not scaled discs.
    context.tessellation_options_mut(|options| options.prerasterized_discs = false);
    context.all_styles_mut(|style| {
        // The overlay is rebuilt too seldom for animations.
        style.animation_time = 0.0;
        style.visuals.selection.bg_fill = Color32::from_rgb(0, 94, 150);
        style.visuals.widgets.inactive.weak_bg_fill = Color32::from_rgb(36, 42, 54);
        style.visuals.widgets.hovered.weak_bg_fill = RULE;
    });
}

/// Returns where the text went.
pub fn text(
    painter: &Painter,
    at: Pos2,
    anchor: Align2,
    text: impl ToString,
    size: f32,
    color: Color32,
) -> Rect {
    painter.text(at, anchor, text, FontId::proportional(size), color)
}

/// Writes pieces of text one after the other, from the left of `area`. What does not fit is cut.
pub fn line<'a>(
    painter: &Painter,
    area: Rect,
    size: f32,
    pieces: impl IntoIterator<Item = (&'a str, Color32)>,
) {
    let mut job = joined(size, pieces);
    job.wrap = TextWrapping::truncate_at_width(area.width());
    let galley = painter.layout_job(job);
    painter.galley(
        area.left_center() - egui::vec2(0.0, galley.size().y / 2.0),
        galley,
        TEXT,
    );
}

/// Wraps pieces of text into `area`, in the largest of `sizes` that fits, centred in its height.
pub fn paragraph(painter: &Painter, area: Rect, sizes: &[f32], pieces: &[(&str, Color32)]) {
    let mut galley = None;
    for &size in sizes {
        let mut job = joined(size, pieces.iter().copied());
        job.wrap.max_width = area.width();
        if galley.insert(painter.layout_job(job)).size().y <= area.height() {
            break;
        }
    }
    if let Some(galley) = galley {
        painter.galley(
            area.left_center() - egui::vec2(0.0, galley.size().y / 2.0),
            galley,
            TEXT,
        );
    }
}

fn joined<'a>(size: f32, pieces: impl IntoIterator<Item = (&'a str, Color32)>) -> LayoutJob {
    let mut job = LayoutJob::default();
    for (piece, color) in pieces {
        let gap = if job.is_empty() { 0.0 } else { size * 0.6 };
        job.append(
            piece,
            gap,
            TextFormat::simple(FontId::proportional(size), color),
        );
    }
    job
}

/// The width of `text` on one line.
pub fn width(painter: &Painter, text: &str, size: f32) -> f32 {
    let galley = painter.layout_no_wrap(text.into(), FontId::proportional(size), TEXT);
    galley.size().x
}

/// Centres the first of `choices` that fits in `area`, on a `backing` if one is given.
pub fn fitted(
    painter: &Painter,
    area: Rect,
    choices: &[String],
    color: Color32,
    backing: Option<Color32>,
) {
    if area.width() < 14.0 || area.height() < 11.0 {
        return;
    }
    let font = FontId::proportional(if area.height() > 24.0 { NOTE } else { SMALL });
    let mut galleys = choices
        .iter()
        .map(|choice| painter.layout_no_wrap(choice.clone(), font.clone(), color));
    if let Some(galley) = galleys.find(|galley| galley.size().x + 4.0 <= area.width()) {
        let place = Rect::from_center_size(area.center(), galley.size());
        match backing {
            Some(backing) => block(
                painter,
                place.expand2(egui::vec2(2.0, 0.0)).intersect(area),
                backing,
            ),
            // The font is thin, and dark on bright it needs a second coat.
            None => painter.galley(place.min, galley.clone(), color),
        }
        painter.galley(place.min, galley, color);
    }
}

/// A plain rectangle: two triangles, with no smoothed edge.
pub fn block(painter: &Painter, area: Rect, color: Color32) {
    let mut mesh = Mesh::default();
    let pixel = 1.0 / painter.pixels_per_point();
    mesh.add_colored_rect(
        Rect::from_min_size(area.min, area.size().max(egui::Vec2::splat(pixel))),
        color,
    );
    painter.add(mesh);
}

pub fn horizontal_rule(painter: &Painter, x: egui::Rangef, y: f32, color: Color32) {
    block(painter, Rect::from_x_y_ranges(x, y..=y + 1.0), color);
}

pub fn vertical_rule(painter: &Painter, x: f32, y: egui::Rangef, color: Color32) {
    block(painter, Rect::from_x_y_ranges(x..=x + 1.0, y), color);
}

/// Diagonal lines, which stand for waiting.
pub fn hatch(painter: &Painter, area: Rect, color: Color32) {
    const SPACING: f32 = 8.0;
    let (height, mut mesh) = (area.height(), Mesh::default());
    let mut foot = ((area.left() - height) / SPACING).ceil() * SPACING;
    while foot < area.right() {
        let (from, to) = (foot.max(area.left()), (foot + height).min(area.right()));
        // Two triangles a line. Smoothed lines would be most of the overlay's cost.
        let first = mesh.vertices.len() as u32;
        for (x, side) in [(from, -0.7), (from, 0.7), (to, -0.7), (to, 0.7)] {
            mesh.colored_vertex(pos2(x + side, area.bottom() - (x - foot)), color);
        }
        mesh.add_triangle(first, first + 1, first + 2);
        mesh.add_triangle(first + 1, first + 2, first + 3);
        foot += SPACING;
    }
    painter.add(mesh);
}

/// Writes a panel's title, with a remark on its right if that fits, and returns the room below.
pub fn panel(painter: &Painter, mut area: Rect, title: &str, remark: &str) -> Rect {
    let head = take_top(&mut area, PANEL_HEAD);
    let title = text(
        painter,
        head.left_center(),
        Align2::LEFT_CENTER,
        title,
        BODY,
        TEXT,
    );
    if title.right() + SMALL + width(painter, remark, SMALL) <= head.right() {
        text(
            painter,
            head.right_center(),
            Align2::RIGHT_CENTER,
            remark,
            SMALL,
            DIM,
        );
    }
    horizontal_rule(painter, head.x_range(), head.bottom(), RULE);
    take_top(&mut area, 5.0);
    area
}

/// A button that shows its hotkey. Returns whether it was clicked.
pub fn button(ui: &mut Ui, area: Rect, key: &str, label: &str, selected: bool) -> bool {
    let mut job = LayoutJob::default();
    let format = |font, color| TextFormat {
        valign: egui::Align::Center,
        ..TextFormat::simple(font, color)
    };
    job.append(key, 0.0, format(KEY, YELLOW));
    let gap = if key.is_empty() || label.is_empty() {
        0.0
    } else {
        7.0
    };
    job.append(label, gap, format(FontId::proportional(BODY), TEXT));
    ui.place(
        area,
        egui::Button::new(job)
            .selected(selected)
            .wrap_mode(egui::TextWrapMode::Extend),
    )
    .clicked()
}

/// The smallest of 1, 2 or 5 times a power of ten that is at least `value`.
pub fn round_step(value: f64) -> f64 {
    let power = 10f64.powf(value.max(1e-6).log10().floor());
    [1.0, 2.0, 5.0]
        .into_iter()
        .map(|step| step * power)
        .find(|&step| step >= value)
        .unwrap_or(10.0 * power)
}

/// A multiple of a round step, without the digits that floating point adds.
pub fn tick_label(value: f64) -> String {
    ((value * 1e6).round() / 1e6 + 0.0).to_string()
}
