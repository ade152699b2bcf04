//! The overlay: built with egui away from the frame thread, and painted by [`Painter`] on it.

mod action;
mod controls;
mod header;
mod help;
mod history;
mod layout;
mod metrics;
mod pacing;
mod painter;
mod scene;
mod slots;
mod snapshot;
mod tables;

pub use action::{Action, Step};
pub use history::History;
pub use layout::{Size, pixels_per_point};
pub use painter::{Mailbox, Painter};

use crate::engine::Region;
use crate::engine::vulkan::Adapter;
use inflight_hud::timeline::Timeline;
use inflight_hud::{graphs, theme};
use layout::Layout;
use snapshot::Snapshot;
use std::time::{Duration, Instant};

/// How often the figures change. Any faster and they could not be read.
const REFRESH: Duration = Duration::from_millis(250);

/// What one pass over the overlay came to.
#[derive(Default)]
pub struct Built {
    pub actions: Vec<Action>,
    /// Where the scene belongs, if not everywhere.
    pub view: Option<Region>,
    /// Whether the scene is hidden.
    pub covered: bool,
    pub platform: egui::PlatformOutput,
}

pub struct Overlay {
    context: egui::Context,
    mailbox: Mailbox,
    device: String,
    size: Size,
    help: bool,
    timeline: Timeline,
    snapshot: Option<(Instant, Snapshot)>,
}

impl Overlay {
    pub fn new(adapter: &Adapter, size: Size, mailbox: Mailbox) -> Self {
        let context = egui::Context::default();
        theme::apply(&context);
        let kind = if adapter.is_software() {
            "software device: the GPU lane is CPU threads"
        } else {
            adapter.kind_name()
        };
        let device = format!("{}  ·  {kind}", adapter.name);
        Self {
            context,
            mailbox,
            device,
            size,
            help: false,

            timeline: Timeline::default(),
            snapshot: None,
        }
    }

    pub fn context(&self) -> &egui::Context {
        &self.context
    }

    /// Carries out an action, if it is one of the overlay's own.
    pub fn act(&mut self, action: Action) {
        match action {
            Action::Resize => (self.size, self.help) = (self.size.next(), false),
            Action::Help => self.help = !self.help,
            Action::Freeze => self.timeline.toggle_freeze(),
            _ => {}
        }
    }

    /// Whether the figures on show are old, or `history` has news that should not wait.
    pub fn is_due(&self, history: &History) -> bool {
        self.snapshot.as_ref().is_none_or(|(taken, snapshot)| {
            taken.elapsed() >= REFRESH || snapshot.revision != history.revision
        })
    }

    /// Takes new figures from `history` if they are due, or at once with `force`.
    pub fn update(&mut self, history: &History, force: bool) {
        if force || self.is_due(history) {
            self.snapshot = Snapshot::of(history).map(|snapshot| (Instant::now(), snapshot));
            if let Some((_, snapshot)) = &self.snapshot {
                self.timeline.update(&history.recent, &snapshot.summary);
            }
        }
    }

    /// Lays the overlay out and posts its meshes to the frame thread.
    pub fn build(&mut self, mut input: egui::RawInput) -> Built {
        input.max_texture_side = Some(painter::ATLAS_SIDE as usize);
        let mut built = Built::default();
        let mut output = self
            .context
            .clone()
            .run_ui(input, |ui| self.show(ui, &mut built));
        let primitives = self
            .context
            .tessellate(std::mem::take(&mut output.shapes), output.pixels_per_point);
        self.mailbox.post(
            primitives,
            &mut output.textures_delta,
            self.context.viewport_rect(),
        );
        Built {
            platform: output.platform_output,
            ..built
        }
    }

    fn show(&mut self, ui: &mut egui::Ui, built: &mut Built) {
        if self.size == Size::Off {
            return;
        }
        let screen = ui.ctx().viewport_rect();
        let layout = Layout::new(screen, self.size);
        built.view = Some(layout::share(layout.scene, screen));
        let Some((_, snapshot)) = &self.snapshot else {
            return;
        };
        let actions = &mut built.actions;

        header::show(ui, &layout, snapshot, (self.size, self.help), actions);
        header::footer(ui, layout.footer, &self.device, snapshot, actions);
        if let Some(area) = layout.metrics {
            metrics::show(ui.painter(), area, snapshot);
        }
        if let Some(area) = layout.pacing {
            pacing::show(ui, area, snapshot, actions);
        }
        if let Some(area) = layout.timeline {
            self.timeline.show(ui, area);
        }
        if self.help {
            built.covered = true;
            // The scene is covered rather than dropped, so that its cost stays the same.
            theme::block(ui.painter(), layout.scene.expand(1.0), theme::GROUND);
            return help::show(ui.painter(), layout.middle);
        }
        scene::show(ui, layout.scene, snapshot, actions);
        if let Some(area) = layout.controls {
            controls::show(ui, area, snapshot, actions);
        }
        if let Some(
            [
                frame_time,
                latency,
                histogram,
                animation,
                hitches,
                slots,
                scoreboard,
            ],
        ) = layout.details
        {
            let (painter, points) = (ui.painter(), &snapshot.points);
            let title = match snapshot.summary.displayed {
                Some(_) => "Time on display",
                None => "Frame time",
            };
            graphs::over_time(painter, frame_time, title, points, |point| point.frame_ms);
            graphs::over_time(painter, latency, "Latency to GPU end", points, |point| {
                point.latency_ms
            });
            graphs::over_time(painter, animation, "Animation error", points, |point| {
                point.animation_error_ms
            });
            graphs::histogram(painter, histogram, points);
            tables::hitches(painter, hitches, snapshot);
            tables::scoreboard(painter, scoreboard, snapshot);
            slots::show(painter, slots, &snapshot.setup, &self.timeline);
        }
    }
}
