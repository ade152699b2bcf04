//! Where each panel goes. Panels never cover the scene, so no pixel is drawn twice.

use crate::engine::Region;
use egui::{Rect, Vec2, vec2};
use inflight_hud::area::{take_bottom, take_right, take_top};

/// The fewest points that the overlay is laid out for. A smaller window shrinks it.
const SMALLEST: Vec2 = vec2(800.0, 600.0);
/// Up to this size a point is a pixel.
const USUAL: Vec2 = vec2(1280.0, 720.0);
/// Beyond that, type grows by this power of the window's size, and the rest becomes room.
const GROWTH: f32 = 0.6;
/// With fewer points across, the overlay leaves some figures out.
const WIDE: f32 = 1240.0;
/// With this many, the standard overlay has graphs and the scoreboard too.
const ROOMY: Vec2 = vec2(1480.0, 830.0);
const MARGIN: f32 = 14.0;
const GAP: f32 = 8.0;

const SETTINGS_WIDTH: f32 = 490.0;
const SETTINGS_HEIGHT: f32 = 150.0;
const GRAPH_WIDTH: f32 = 320.0;
const RESULTS_WIDTH: f32 = 470.0;
/// The timeline's share of what lies below the figures.
const TIMELINE_SHARE: f32 = 0.57;
/// The same in a lesson, and in the detailed view.
const LESSON_TIMELINE_SHARE: f32 = 0.65;
const DETAILED_TIMELINE_SHARE: f32 = 0.37;
/// Its lanes would leave further height empty.
const TALLEST_TIMELINE: f32 = 430.0;
/// A lower timeline has no lanes for buffers and images.
const RESOURCE_LANES_HEIGHT: f32 = 225.0;

/// How much of the overlay shows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Size {
    /// Verdict, figures, timeline, scene and settings
    #[default]
    Standard,
    /// Graphs, hitches and the scoreboard too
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

/// In steps, because each new scale rasterizes the fonts again. Where the window has the room, it is
/// at least the `system`'s scale.
pub fn pixels_per_point(extent: ash::vk::Extent2D, system: f32) -> f32 {
    let pixels = vec2(extent.width as f32, extent.height as f32);
    let grown = (pixels / USUAL).min_elem().max(1.0).powf(GROWTH);
    let scale = grown.max(system).min((pixels / SMALLEST).min_elem());
    ((scale * 16.0).floor() / 16.0).max(0.25)
}

pub(super) fn share(part: Rect, screen: Rect) -> Region {
    let share =
        |corner: egui::Pos2| glam::vec2(corner.x / screen.width(), corner.y / screen.height());
    Region {
        min: share(part.min),
        max: share(part.max),
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Panel {
    /// What the mode does, and the verdict.
    Verdict,
    Metrics,
    Pacing,
    Settings,
    /// The settings in a few rows, with no title.
    SettingsStrip,
    Timeline {
        resources: bool,
    },
    FrameTime,
    Latency,
    Animation,
    Histogram,
    Hitches,
    Scoreboard,
    /// A lesson's title and text.
    Lesson,
    Results,
}

pub(super) struct Layout {
    pub is_wide: bool,
    pub tabs: Rect,
    /// All that lies between the header and the footer.
    pub body: Rect,
    pub scene: Rect,
    pub panels: Vec<(Panel, Rect)>,
    pub footer: Rect,
}

impl Layout {
    /// The scene's size depends on no setting, so that its cost is the same in every mode.
    pub fn new(screen: Rect, size: Size, in_lesson: bool) -> Self {
        // A tiny window crops the overlay rather than turn its panels inside out.
        let whole = Rect::from_min_size(screen.min, screen.size().max(SMALLEST));
        let mut rest = whole.shrink2(vec2(MARGIN, 0.0));
        take_top(&mut rest, GAP);
        let (tabs, footer) = (take_top(&mut rest, 26.0), take_bottom(&mut rest, 26.0));
        let header = match in_lesson {
            true => (Panel::Lesson, take_top(&mut rest, 82.0)),
            false => (Panel::Verdict, take_top(&mut rest, 56.0)),
        };
        let mut layout = Self {
            is_wide: whole.width() >= WIDE,
            tabs,
            body: rest,
            // The panels are cut off it.
            scene: rest,
            panels: vec![header],
            footer,
        };
        match size {
            _ if in_lesson => layout.lesson(),
            Size::Standard => {
                layout.standard(whole.width() >= ROOMY.x && whole.height() >= ROOMY.y)
            }
            Size::Detailed => layout.detailed(),
            Size::Minimal | Size::Off => {}
        }
        layout
    }

    fn lesson(&mut self) {
        self.timeline(LESSON_TIMELINE_SHARE);
        let results = self.column(RESULTS_WIDTH);
        self.panels.push((Panel::Results, results));
    }

    fn standard(&mut self, is_roomy: bool) {
        self.figures();
        self.timeline(TIMELINE_SHARE);
        let mut column = self.column(SETTINGS_WIDTH);
        if is_roomy {
            self.panels
                .push((Panel::Settings, take_top(&mut column, SETTINGS_HEIGHT)));
            self.panels.push((Panel::Scoreboard, column));
            let graphs = self.column(GRAPH_WIDTH);
            let cell = grid(graphs, [1, 2]);
            self.panels
                .extend([(Panel::FrameTime, cell(0, 0)), (Panel::Latency, cell(0, 1))]);
        } else {
            self.panels.push((Panel::Settings, column));
        }
    }

    fn detailed(&mut self) {
        self.figures();
        let rows = if self.is_wide { 2.0 } else { 4.0 };
        self.panels
            .push((Panel::SettingsStrip, take_top(&mut self.scene, 23.0 * rows)));
        take_top(&mut self.scene, GAP);
        // A narrow window has room for either the graphs or the timeline.
        if self.is_wide {
            self.timeline(DETAILED_TIMELINE_SHARE);
        }
        let (cells, last) = if self.is_wide {
            ([4, 2], 3)
        } else {
            ([3, 3], 2)
        };
        let cell = grid(self.scene, cells);
        self.scene = cell(0, 0);
        let scoreboard = cell(last, 0).union(cell(last, 1));
        let [latency, animation, hitches] = match self.is_wide {
            true => [cell(2, 0), cell(1, 1), cell(2, 1)],
            false => [cell(1, 1), cell(0, 2), cell(1, 2).union(cell(2, 2))],
        };
        self.panels.extend([
            (Panel::FrameTime, cell(1, 0)),
            (Panel::Histogram, cell(0, 1)),
            (Panel::Latency, latency),
            (Panel::Animation, animation),
            (Panel::Hitches, hitches),
            (Panel::Scoreboard, scoreboard),
        ]);
    }

    fn figures(&mut self) {
        self.panels
            .push((Panel::Metrics, take_top(&mut self.scene, 62.0)));
        self.panels
            .push((Panel::Pacing, take_top(&mut self.scene, 22.0)));
        take_top(&mut self.scene, GAP / 2.0);
    }

    fn timeline(&mut self, share: f32) {
        let height = (self.scene.height() * share).round().min(TALLEST_TIMELINE);
        let resources = height >= RESOURCE_LANES_HEIGHT;
        self.panels.push((
            Panel::Timeline { resources },
            take_bottom(&mut self.scene, height),
        ));
        take_bottom(&mut self.scene, GAP);
    }

    fn column(&mut self, width: f32) -> Rect {
        let column = take_right(&mut self.scene, width);
        take_right(&mut self.scene, MARGIN);
        column
    }
}

/// The cells of `area`, by column and row.
pub(super) fn grid(
    area: Rect,
    [columns, rows]: [usize; 2],
) -> impl Fn(usize, usize) -> Rect + use<> {
    let (gap, counts) = (vec2(MARGIN, GAP / 4.0), vec2(columns as f32, rows as f32));
    let pitch = (area.size() + gap) / counts;
    move |column, row| {
        Rect::from_min_size(
            area.min + pitch * vec2(column as f32, row as f32),
            pitch - gap,
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn layout([width, height]: [u32; 2], size: Size, in_lesson: bool) -> (f32, Rect, Layout) {
        let scale = pixels_per_point(ash::vk::Extent2D { width, height }, 1.0);
        let screen =
            Rect::from_min_size(egui::Pos2::ZERO, vec2(width as f32, height as f32) / scale);
        (scale, screen, Layout::new(screen, size, in_lesson))
    }

    #[test]
    fn from_800_by_600_up_type_is_never_shrunk_and_no_panel_covers_another() {
        let views = [
            (Size::Standard, false),
            (Size::Detailed, false),
            (Size::Off, true),
        ];
        for window in [
            [800, 600],
            [1024, 768],
            [1280, 720],
            [1920, 1080],
            [2560, 1440],
            [3440, 1440],
            [1080, 1920],
        ] {
            for (size, in_lesson) in views {
                let (scale, screen, layout) = layout(window, size, in_lesson);
                let has = |wanted| layout.panels.iter().any(|&(panel, _)| panel == wanted);
                assert!(scale >= 1.0);
                assert!(in_lesson || has(Panel::Settings) || has(Panel::SettingsStrip));
                assert!(
                    size == Size::Detailed || has(Panel::Timeline { resources: true }),
                    "{window:?}"
                );
                let areas = layout.panels.iter().map(|&(_, area)| area);
                let areas: Vec<_> = areas
                    .chain([layout.tabs, layout.scene, layout.footer])
                    .collect();
                for (index, area) in areas.iter().enumerate() {
                    assert!(
                        screen.contains_rect(*area) && area.size().min_elem() > 20.0,
                        "{window:?} {area}"
                    );
                    assert!(
                        areas[..index]
                            .iter()
                            .all(|other| !other.shrink(0.1).intersects(*area))
                    );
                }
            }
        }
    }

    #[test]
    fn a_larger_window_shows_more() {
        let panels = |window| layout(window, Size::Standard, false).2.panels.len();
        assert!(panels([1920, 1080]) > panels([1280, 720]));
    }
}
