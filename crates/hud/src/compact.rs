//! The HUD's one panel.

use crate::area::take_top;
use crate::painter::{ATLAS_SIDE, Mailbox};
use crate::recent::Recent;
use crate::theme::{self, DIM, GROUND, TEXT};
use crate::{graphs, timeline::Timeline};
use egui::{Align2, FontId, Painter, Pos2, Rect, Vec2, vec2};
use inflight_core::timing::figures::{fps, mean_ms};
use inflight_core::timing::{FrameRecord, Summary};

/// In points. A point is a pixel on an image of this size.
const DESIGN: Vec2 = vec2(1280.0, 720.0);
/// Smaller type cannot be read, so the panel shrinks further only to fit the image.
const LEGIBLE_SCALE: f32 = 0.875;
const SMALLEST_SCALE: f32 = 0.25;
/// Each new scale rasterizes the fonts again, so it moves in steps.
const SCALE_STEP: f32 = 1.0 / 16.0;
const WIDTH: f32 = 470.0;
const MARGIN: f32 = 10.0;
const GAP: f32 = 6.0;
const VERDICT_HEIGHT: f32 = 34.0;
const FIGURES_HEIGHT: f32 = 38.0;
const GRAPH_HEIGHT: f32 = 74.0;
const TIMELINE_HEIGHT: f32 = 150.0;
const OPACITY: f32 = 0.96;

/// How much the HUD shows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Detail {
    /// The verdict, the figures, the graph of frame times and the timeline.
    #[default]
    Standard,
    /// The verdict and the figures.
    Minimal,
}

impl Detail {
    fn size(self) -> Vec2 {
        let below = match self {
            Self::Standard => GRAPH_HEIGHT + TIMELINE_HEIGHT + 2.0 * GAP,
            Self::Minimal => 0.0,
        };
        vec2(
            WIDTH,
            FIGURES_HEIGHT + VERDICT_HEIGHT + below + 2.0 * MARGIN,
        )
    }

    /// The pixels of a point, on an image of this size.
    fn scale(self, image: Vec2) -> f32 {
        let wanted = (image / DESIGN).min_elem().max(LEGIBLE_SCALE);
        let fitting = (image / (self.size() + Vec2::splat(2.0 * MARGIN))).min_elem();
        ((wanted.min(fitting) / SCALE_STEP).floor() * SCALE_STEP).max(SMALLEST_SCALE)
    }
}

/// Turns frame records into meshes.
pub(crate) struct Panel {
    context: egui::Context,
    mailbox: Mailbox,
    detail: Detail,
    recent: Recent,
    timeline: Timeline,
}

impl Panel {
    pub fn new(detail: Detail, mailbox: Mailbox) -> Self {
        let context = egui::Context::default();
        theme::apply(&context);
        Self {
            context,
            mailbox,
            detail,
            recent: Recent::default(),
            timeline: Timeline::default(),
        }
    }

    pub fn push(&mut self, record: FrameRecord) {
        self.recent.push(&record.into());
    }

    /// Lays the panel out for an image of this many pixels, and posts its meshes.
    pub fn build(&mut self, image: Vec2) {
        let scale = self.detail.scale(image);
        let screen = Rect::from_min_size(Pos2::ZERO, image / scale);
        let mut input = egui::RawInput {
            screen_rect: Some(screen),
            max_texture_side: Some(ATLAS_SIDE as usize),
            ..Default::default()
        };
        let viewport = input.viewports.entry(input.viewport_id).or_default();
        viewport.native_pixels_per_point = Some(scale);
        let context = self.context.clone();
        let mut output = context.run_ui(input, |ui| self.show(ui.painter()));
        let primitives = context.tessellate(std::mem::take(&mut output.shapes), scale);
        (self.mailbox).post(primitives, &mut output.textures_delta, screen);
    }

    fn show(&mut self, painter: &Painter) {
        let whole = Rect::from_min_size(Pos2::new(MARGIN, MARGIN), self.detail.size());
        let painter = &painter.with_clip_rect(whole);
        theme::block(painter, whole, GROUND.gamma_multiply(OPACITY));
        let settings = self.recent.settings().unwrap_or_default();
        let summary = self.recent.summary(&settings);
        let mut rest = whole.shrink(MARGIN);
        verdict(painter, take_top(&mut rest, VERDICT_HEIGHT), &summary);
        figures(painter, take_top(&mut rest, FIGURES_HEIGHT), &summary);
        if self.detail == Detail::Standard {
            take_top(&mut rest, GAP);
            let (area, points) = (
                take_top(&mut rest, GRAPH_HEIGHT),
                self.recent.points(&settings),
            );
            graphs::over_time(painter, area, "Frame time", &points, |point| point.frame_ms);
            take_top(&mut rest, GAP);
            self.timeline.update(&self.recent, &summary);
            self.timeline.show_lanes(painter, rest);
        }
    }
}

fn verdict(painter: &Painter, area: Rect, summary: &Summary) {
    let (text, color) = summary
        .finding()
        .map_or(("Measuring…".into(), DIM), |finding| (finding, TEXT));
    let layout = |size| {
        painter.layout(
            text.clone(),
            FontId::proportional(size),
            color,
            area.width(),
        )
    };
    let large = layout(theme::LEAD);
    let galley = match large.rows.len() {
        1 => large,
        _ => layout(theme::NOTE),
    };
    painter.galley(area.min, galley, color);
}

fn figures(painter: &Painter, area: Rect, summary: &Summary) {
    let latency = match summary.display_latency_ms {
        Some(_) => ("To display", mean_ms(summary.display_latency_ms)),
        None => ("Latency", mean_ms(summary.input_latency_ms)),
    };
    let shown = [
        ("Frame rate", fps(summary.fps)),
        ("1% low", fps(summary.one_percent_low_fps)),
        latency,
        ("CPU work", mean_ms(summary.cpu_ms)),
        ("GPU work", mean_ms(summary.gpu_ms)),
    ];
    let width = area.width() / shown.len() as f32;
    for (column, (title, value)) in (0u8..).zip(shown) {
        let cell = area.with_min_x(area.left() + width * f32::from(column));
        let (top, bottom) = (cell.left_top(), cell.left_bottom());
        theme::text(painter, top, Align2::LEFT_TOP, title, theme::SMALL, DIM);
        theme::text(
            painter,
            bottom,
            Align2::LEFT_BOTTOM,
            value,
            theme::LEAD,
            TEXT,
        );
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_panel_grows_with_the_image_and_always_fits_it() {
        let scale = |width, height| Detail::Standard.scale(vec2(width, height));
        assert_eq!((scale(1280.0, 720.0), scale(3840.0, 2160.0)), (1.0, 3.0));
        for (width, height) in [(500.0, 500.0), (300.0, 300.0), (2000.0, 120.0)] {
            let size = Detail::Standard.size() * scale(width, height);
            assert!(
                size.x < width && size.y < height,
                "{size} in {width}x{height}"
            );
        }
    }
}
