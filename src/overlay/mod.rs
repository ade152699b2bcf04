//! The overlay: built with egui away from the frame thread, and painted by [`Painter`] on it.

mod action;
mod controls;
mod header;
mod help;
mod hint;
mod history;
mod layout;
mod lesson;
mod metrics;
mod pacing;
mod scene;
mod snapshot;
mod tables;

pub use crate::engine::vulkan::Painter;
pub use action::{Action, Step};
pub use hint::Attempt;
pub use history::History;
#[cfg(test)]
pub use history::tests::setup;
pub use inflight_hud::painter::Mailbox;
pub use layout::{Size, pixels_per_point};

use crate::engine::Region;
use crate::engine::vulkan::Adapter;
use crate::metrics::{DISPLAYED_FRAME_TIME, FRAME_TIME, LATENCY, Unit};
use inflight_hud::explain;
use inflight_hud::timeline::{Extras, Memory, Timeline};
use inflight_hud::{graphs, painter, theme};
use layout::{Layout, Panel};
use snapshot::Snapshot;
use std::time::{Duration, Instant};
use tables::Scoreboard;

/// How often the figures change. Any faster and they could not be read.
const REFRESH: Duration = Duration::from_millis(250);
const PIXEL_BYTES: usize = 4;
const ANIMATION_ERROR: &str = "How far the motion between two frames differs from the time between them. Anything but zero is judder.";
const HISTOGRAM: &str = "How many frames took each frame time, under the present settings.";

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
    scoreboard: Scoreboard,
    snapshot: Option<(Instant, Snapshot)>,
}

impl Overlay {
    pub fn new(adapter: &Adapter, size: Size, mailbox: Mailbox) -> Self {
        let context = egui::Context::default();
        theme::apply(&context);
        let kind = if adapter.is_software() {
            "software: its GPU is CPU threads"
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
            scoreboard: Scoreboard::default(),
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
            Action::NextStep | Action::PreviousStep | Action::LeaveLessons => {
                self.help = false;
                self.timeline.go_live();
            }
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
            let earlier = self.snapshot.take().map(|(_, snapshot)| snapshot);
            self.snapshot =
                Snapshot::of(history).map(|snapshot| (Instant::now(), snapshot.bridging(earlier)));
            if let Some((_, snapshot)) = &self.snapshot {
                let simulated = snapshot.course.as_ref().and_then(|course| {
                    let ((_, model), step) = (course.stand_in.as_ref()?, course.running());
                    Some((&model.frames[step], model.figures[step].as_ref()?))
                });
                let (frames, summary) = simulated.unwrap_or((&history.recent, &snapshot.summary));
                self.timeline.update(frames, summary);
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
        let snapshot = self.snapshot.as_ref().map(|(_, snapshot)| snapshot);
        let course = snapshot.and_then(|snapshot| snapshot.course.as_ref());
        if self.size == Size::Off && course.is_none() {
            return;
        }
        let screen = ui.ctx().viewport_rect();
        let layout = Layout::new(screen, self.size, course.is_some());
        built.view = Some(layout::share(layout.scene, screen));
        let Some(snapshot) = snapshot else {
            return;
        };
        let actions = &mut built.actions;
        header::frame(
            ui,
            &layout,
            snapshot,
            (self.size, self.help, &self.device),
            actions,
        );
        if self.help {
            built.covered = true;
            // The scene is covered rather than dropped, so that its cost stays the same.
            theme::block(ui.painter(), layout.scene.expand(1.0), theme::GROUND);
            help::show(ui.painter(), layout.body);
        } else {
            scene::show(ui, layout.scene, snapshot, actions);
        }
        let is_shown =
            |(_, area): &&(Panel, egui::Rect)| !self.help || area.top() < layout.body.top();
        for &(panel, area) in layout.panels.iter().filter(is_shown) {
            match (panel, course) {
                (Panel::Verdict, _) => header::verdict(ui, area, snapshot),
                (Panel::Metrics, _) => metrics::show(ui, area, snapshot, layout.is_wide),
                (Panel::Pacing, _) => pacing::show(ui, area, snapshot, actions),
                (Panel::Settings, _) => controls::panel(ui, area, snapshot, actions),
                (Panel::SettingsStrip, _) => controls::strip(ui, area, snapshot, actions),
                (Panel::Timeline { resources }, _) => {
                    timeline(ui, area, &mut self.timeline, snapshot, resources)
                }
                (Panel::Hitches, _) => tables::hitches(ui, area, snapshot),
                (Panel::Scoreboard, _) => self.scoreboard.show(ui, area, snapshot),
                (Panel::Lesson, Some(course)) => lesson::text(ui, area, course, actions),
                (Panel::Results, Some(course)) => lesson::results(ui, area, course),
                _ => graph(ui, area, panel, snapshot),
            }
        }
    }
}

fn timeline(
    ui: &mut egui::Ui,
    area: egui::Rect,
    timeline: &mut Timeline,
    snapshot: &Snapshot,
    resources: bool,
) {
    let (setup, course) = (&snapshot.setup, snapshot.course.as_ref());
    let stand_in = course.and_then(|course| course.stand_in.as_ref());
    let remark =
        stand_in.map(|(why, model)| format!("Simulated at {} Hz, because {why}.", model.hz));
    let extras = Extras {
        memory: resources.then_some(Memory {
            set_bytes: setup.slot_bytes,
            image_bytes: setup.extent.width as usize * setup.extent.height as usize * PIXEL_BYTES,
            show: |bytes| Unit::Bytes.show(bytes as f64),
        }),
        focus: course.map(|course| course.running_step().focus),
        remark: remark.as_deref(),
    };
    timeline.show(ui, area, extras);
}

fn graph(ui: &egui::Ui, area: egui::Rect, panel: Panel, snapshot: &Snapshot) {
    let (painter, points) = (ui.painter(), &snapshot.points);
    let over_time = |title, meaning, read| {
        graphs::over_time(painter, area, title, points, read);
        let legend = format!(
            "{meaning} The graph is in milliseconds, and a yellow line marks a change of settings."
        );
        explain::on_hover(ui, area, title, &legend);
    };
    match panel {
        Panel::FrameTime if snapshot.summary.displayed.is_some() => {
            over_time("Time on display", DISPLAYED_FRAME_TIME.meaning, |point| {
                point.frame_ms
            });
        }
        Panel::FrameTime => over_time("Frame time", FRAME_TIME.meaning, |point| point.frame_ms),
        Panel::Latency => over_time("Latency to GPU end", LATENCY.meaning, |point| {
            point.latency_ms
        }),
        Panel::Animation => over_time("Animation error", ANIMATION_ERROR, |point| {
            point.animation_error_ms
        }),
        _ => {
            graphs::histogram(painter, area, points);
            explain::on_hover(ui, area, "Histogram", HISTOGRAM);
        }
    }
}
