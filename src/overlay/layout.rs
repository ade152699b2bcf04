//! Where each panel goes. Panels never cover the scene, so no pixel is drawn twice.

use crate::engine::Region;
use egui::{Rect, Vec2, vec2};
use inflight_hud::area::{take_bottom, take_top};

/// The overlay is designed for this many points, and scaled to fill the window.
const DESIGN: Vec2 = vec2(1280.0, 720.0);
const MARGIN: f32 = 14.0;
const GAP: f32 = 10.0;

/// How much of the overlay shows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Size {
    /// Verdict, figures, timeline, scene and controls
    #[default]
    Standard,
    /// Graphs, hitches, slots and the scoreboard too
    Detailed,
    /// Only the verdict and the scene
    Minimal,
    /// Only the scene, until Tab is pressed
    Off,
}

impl Size {
    pub(super) fn next(self) -> Self {
        match self {
            Self::Standard => Self::Detailed,
            Self::Detailed => Self::Minimal,
            Self::Minimal | Self::Off => Self::Standard,
        }
    }
}

/// In steps, because each new scale rasterizes the fonts again.
pub fn pixels_per_point(width: u32, height: u32) -> f32 {
    let fit = (vec2(width as f32, height as f32) / DESIGN).min_elem();
    ((fit * 16.0).floor() / 16.0).max(0.25)
}

pub(super) fn share(part: Rect, screen: Rect) -> Region {
    let share =
        |corner: egui::Pos2| glam::vec2(corner.x / screen.width(), corner.y / screen.height());
    Region {
        min: share(part.min),
        max: share(part.max),
    }
}

pub(super) struct Layout {
    pub tabs: Rect,
    pub description: Rect,
    pub verdict: Rect,
    pub metrics: Option<Rect>,
    /// The scene and whatever stands beside it.
    pub middle: Rect,
    pub scene: Rect,
    pub controls: Option<Rect>,
    pub details: Option<[Rect; 7]>,
    pub pacing: Option<Rect>,
    pub timeline: Option<Rect>,
    pub footer: Rect,
}

impl Layout {
    pub fn new(screen: Rect, size: Size) -> Self {
        // A tiny window crops the overlay rather than turn its panels inside out.
        let mut rest =
            Rect::from_min_size(screen.min, screen.size().max(DESIGN)).shrink2(vec2(MARGIN, 0.0));
        take_top(&mut rest, GAP);
        let tabs = take_top(&mut rest, 28.0);
        let description = take_top(&mut rest, 30.0);
        let verdict = take_top(&mut rest, 32.0);
        let footer = take_bottom(&mut rest, 24.0);
        let full = size != Size::Minimal;
        let metrics = full.then(|| take_top(&mut rest, 68.0));
        let timeline = full.then(|| take_bottom(&mut rest, 212.0));
        let pacing = full.then(|| take_top(&mut take_bottom(&mut rest, 28.0), 24.0));
        let middle = rest.shrink2(vec2(0.0, 6.0));

        let (mut scene, mut controls, mut details) = (middle, None, None);
        match size {
            Size::Standard => {
                let (left, right) = middle.split_left_right_at_x(middle.right() - 360.0);
                (scene, controls) = (left.with_max_x(left.right() - MARGIN), Some(right));
            }
            Size::Detailed => {
                let cell = (middle.size() - vec2(3.0 * MARGIN, GAP)) / vec2(4.0, 2.0);
                let at = |index: usize| {
                    let place = vec2((index % 4) as f32, (index / 4) as f32);
                    Rect::from_min_size(middle.min + place * (cell + vec2(MARGIN, GAP)), cell)
                };
                (scene, details) = (at(0), Some(std::array::from_fn(|index| at(index + 1))));
            }
            Size::Minimal | Size::Off => {}
        }
        Self {
            tabs,
            description,
            verdict,
            metrics,
            middle,
            scene,
            controls,
            details,
            pacing,
            timeline,
            footer,
        }
    }
}
