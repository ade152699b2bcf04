//! The timeline: which stretch of time it shows, and the controls that change that.

mod lanes;
mod pen;
mod resources;
mod terms;
mod tooltip;

pub use lanes::LABEL_WIDTH;
pub use resources::Memory;

use crate::area::{take_right, take_top};
use crate::recent::Recent;
use crate::theme::{self, BODY, DIM, TEXT, YELLOW};
use egui::{Align2, Rect, Sense, Ui};
use inflight_core::timing::{Distribution, FrameId, Hitch, Span};
use inflight_scenario::{AnnotatedRecord, AnnotatedSummary};

/// How far back a drag or a zoom can reach.
const FRAMES_KEPT: usize = 240;
/// At the default zoom the timeline is this many times one frame's CPU and GPU work.
const WORK_SHOWN: f64 = 4.0;
const ZOOMS: std::ops::RangeInclusive<f64> = 0.01..=12.0;

/// A narrower timeline has no buttons for the zoom.
const WIDE: f32 = 1000.0;

/// A group of lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Focus {
    /// The CPU and the GPU.
    Work,
    Queue,
    Buffers,
    Images,
}

/// What is shown beside the frames.
#[derive(Clone, Copy, Default)]
pub struct Extras<'a> {
    /// With it, each uniform buffer and each image has a lane.
    pub memory: Option<Memory>,
    pub focus: Option<Focus>,
    /// It takes the place of the advice on reading the lanes.
    pub remark: Option<&'a str>,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Hold {
    #[default]
    Live,
    /// Live until the next hitch.
    Armed,
    Frozen(Option<Hitch>),
}

pub struct Timeline {
    frames: Vec<AnnotatedRecord>,
    hold: Hold,
    seen_hitch: Option<FrameId>,
    /// The stretch at the default zoom. It follows the work only loosely, so that modes compare.
    natural_ms: f64,
    zoom: f64,
    end_ms: f64,
}

impl Default for Timeline {
    fn default() -> Self {
        Self {
            frames: Vec::new(),
            hold: Hold::Live,
            seen_hitch: None,
            natural_ms: 50.0,
            zoom: 1.0,
            end_ms: 0.0,
        }
    }
}

impl Timeline {
    pub fn toggle_freeze(&mut self) {
        self.hold = if matches!(self.hold, Hold::Frozen(_)) {
            Hold::Live
        } else {
            Hold::Frozen(None)
        };
    }

    /// Shows the latest frames at the default zoom.
    pub fn go_live(&mut self) {
        (self.hold, self.zoom) = (Hold::Live, 1.0);
    }

    pub fn update(&mut self, recent: &Recent, summary: &AnnotatedSummary) {
        let hitch = recent
            .latest_hitch
            .filter(|hitch| self.seen_hitch.replace(hitch.frame) != Some(hitch.frame));
        if matches!(self.hold, Hold::Frozen(_)) {
            return;
        }
        let median = |times: Option<Distribution>| times.map_or(0.0, |times| times.p50);
        let work = median(summary.cpu_ms) + median(summary.gpu_ms) + median(summary.compose_ms);
        let fitting = WORK_SHOWN * work.max(median(summary.frame_ms));
        if fitting > 0.0 && !(0.7..1.4).contains(&(fitting / self.natural_ms)) {
            self.natural_ms = fitting;
        }

        let hitch = hitch.filter(|_| self.hold == Hold::Armed);
        let entries = &recent.entries;
        let end = hitch.map_or(entries.len(), |hitch| {
            entries.partition_point(|entry| {
                entry.record.frame.0 <= hitch.frame.0 + FRAMES_KEPT as u64 / 4
            })
        });
        self.frames = entries
            .range(end.saturating_sub(FRAMES_KEPT)..end)
            .map(|entry| entry.record)
            .collect();
        // Beginning at a frame's start keeps a steady picture still, as an oscilloscope's trigger does.
        let latest = self.frames.last().map_or(0.0, |frame| frame.end_ms()) - self.span_ms();
        let starts = self.frames.iter().map(|frame| frame.start_ms());
        self.end_ms = starts
            .rev()
            .find(|&start| start <= latest)
            .unwrap_or(latest)
            + self.span_ms();

        if let Some(hitch) = hitch {
            self.hold = Hold::Frozen(Some(hitch));
            self.zoom = self
                .zoom
                .max((hitch.ms + self.natural_ms) / self.natural_ms);
            let late = self.frames.iter().find(|frame| frame.frame == hitch.frame);
            self.end_ms = late.map_or(self.end_ms, |frame| frame.done_ms + self.natural_ms / 4.0);
        }
    }

    pub fn show(&mut self, ui: &mut Ui, mut area: Rect, extras: Extras) {
        self.head(ui, take_top(&mut area, 22.0), extras.remark);
        take_top(&mut area, 5.0);
        let lanes = lanes::Lanes::new(area, self.visible(), extras.memory);
        let response = ui.allocate_rect(lanes.plot, Sense::drag());
        let ms_per_point = self.span_ms() / f64::from(lanes.plot.width());
        if response.dragged() {
            if !matches!(self.hold, Hold::Frozen(_)) {
                self.toggle_freeze();
            }
            self.end_ms -= f64::from(response.drag_delta().x) * ms_per_point;
        }
        let pointer = response.hover_pos();
        if let Some(pointer) = pointer {
            let notches = wheel_notches(ui);
            self.zoom_by(
                0.8f64.powf(notches),
                f64::from((lanes.plot.right() - pointer.x) / lanes.plot.width()),
            );
        }
        if let (Some(first), Some(last)) = (self.frames.first(), self.frames.last()) {
            self.end_ms = self
                .end_ms
                .max(first.begin_ms + self.span_ms())
                .min(last.done_ms.max(last.end_ms()));
        }
        match (lanes.draw(ui.painter(), self, pointer), pointer) {
            (Some(block), Some(pointer)) => {
                tooltip::show(ui, block, egui::pos2(pointer.x, lanes.plot.top()));
            }
            _ => lanes.explain(ui),
        }
        if let Some(focus) = extras.focus {
            lanes.point_out(ui.painter(), focus);
        }
    }

    /// The lanes alone, with no controls. The HUD gives them less height than the overlay does.
    pub fn show_lanes(&self, painter: &egui::Painter, area: Rect) {
        lanes::Lanes::new(area, self.visible(), None).draw(painter, self, None);
    }

    /// The stretch of time on screen.
    pub fn window(&self) -> Span {
        Span::new(self.end_ms - self.span_ms(), self.end_ms)
    }

    /// The frames that may have a part on screen, from the last one before it.
    pub fn visible(&self) -> &[AnnotatedRecord] {
        let window = self.window();
        let first = self.frames.partition_point(|frame| {
            frame
                .done_ms
                .max(frame.displayed_ms.unwrap_or(frame.end_ms()))
                < window.begin_ms
        });
        let end = self
            .frames
            .partition_point(|frame| frame.begin_ms < window.end_ms);
        &self.frames[first.saturating_sub(2).min(end)..end]
    }

    /// The part of `lane` that `span` covers, if any.
    pub fn place(&self, lane: Rect, span: Span) -> Option<Rect> {
        let window = self.window();
        let shown = span.intersection(window)?;
        let x =
            |ms: f64| lane.left() + lane.width() * ((ms - window.begin_ms) / window.ms()) as f32;
        Some(Rect::from_x_y_ranges(
            x(shown.begin_ms)..=x(shown.end_ms),
            lane.y_range(),
        ))
    }

    fn span_ms(&self) -> f64 {
        self.natural_ms * self.zoom
    }

    /// Keeps still the instant that lies `anchor` of the way from the right edge.
    fn zoom_by(&mut self, factor: f64, anchor: f64) {
        let before = self.span_ms();
        if factor != 1.0 {
            self.zoom = (self.zoom * factor).clamp(*ZOOMS.start(), *ZOOMS.end());
        }
        self.end_ms += (self.span_ms() - before) * anchor;
    }

    fn head(&mut self, ui: &mut Ui, mut area: Rect, remark: Option<&str>) {
        // A remark needs the room of all buttons but the one with a key.
        let (has_hitch_button, has_zoom) =
            (remark.is_none(), remark.is_none() && area.width() >= WIDE);
        let mut button = |width, key, label, selected| {
            let clicked = theme::button(ui, take_right(&mut area, width), key, label, selected);
            take_right(&mut area, 6.0);
            clicked
        };
        if has_zoom && button(70.0, "", "zoom in", false) {
            self.zoom_by(0.5, 0.5);
        }
        if has_zoom && button(78.0, "", "zoom out", false) {
            self.zoom_by(2.0, 0.5);
        }
        if has_hitch_button && button(150.0, "", "freeze on next hitch", self.hold == Hold::Armed) {
            self.hold = if self.hold == Hold::Armed {
                Hold::Live
            } else {
                Hold::Armed
            };
        }
        if button(
            112.0,
            "Space",
            "freeze",
            matches!(self.hold, Hold::Frozen(_)),
        ) {
            self.toggle_freeze();
        }
        let title = theme::text(
            ui.painter(),
            area.left_center(),
            Align2::LEFT_CENTER,
            "Timeline",
            BODY,
            TEXT,
        );
        let is_paced = self
            .frames
            .last()
            .is_some_and(|frame| frame.forecast.is_some());
        let (remark, color) = match (self.hold, remark) {
            (_, Some(remark)) => (remark.into(), theme::SKY),
            (Hold::Frozen(Some(hitch)), _) => (format!("Frozen on {hitch}"), YELLOW),
            (Hold::Frozen(None), _) => {
                ("Frozen. Drag to look back, scroll to zoom.".into(), YELLOW)
            }
            _ if is_paced => (
                "Hatched is waiting. A wedge is the pacer's forecast of the GPU's end.".into(),
                DIM,
            ),
            _ => (
                "A frame keeps its colour in all lanes. Solid is work; hatched is waiting.".into(),
                DIM,
            ),
        };
        let rest = area.with_min_x(title.left() + LABEL_WIDTH);
        theme::line(ui.painter(), rest, theme::NOTE, [(remark.as_str(), color)]);
    }
}

/// How far the wheel has turned. These are raw events, since egui's smoothed ones need a rebuild
/// for every frame.
pub fn wheel_notches(ui: &Ui) -> f64 {
    let notches = |event: &egui::Event| match event {
        egui::Event::MouseWheel {
            unit: egui::MouseWheelUnit::Point,
            delta,
            ..
        } => f64::from(delta.y) / 40.0,
        egui::Event::MouseWheel { delta, .. } => f64::from(delta.y),
        _ => 0.0,
    };
    ui.input(|input| input.events.iter().map(notches).sum())
}

#[cfg(test)]
mod tests {
    use super::*;
    use inflight_core::timing::{GpuInterval, Phase, Queue};
    use inflight_scenario::fixtures;

    /// Shows a run to the timeline in pieces. Frame 100 has a spike.
    fn watch(hold: Hold) -> Timeline {
        let mut costs = [(1.0, 4.0); 400];
        costs[100].0 = 50.0;
        let (mut recent, mut timeline) = (
            Recent::default(),
            Timeline {
                hold,
                ..Timeline::default()
            },
        );
        for frames in fixtures::pipeline(2, &costs).chunks(60) {
            for frame in frames {
                recent.push(frame);
            }
            timeline.update(&recent, &recent.summary(&frames[0].settings));
        }
        timeline
    }

    /// All the text that it draws, with the pointer at `pointer`.
    fn texts(timeline: &mut Timeline, pointer: Option<egui::Pos2>) -> Vec<String> {
        let area = Rect::from_min_size(egui::Pos2::ZERO, egui::vec2(1280.0, 400.0));
        let input = egui::RawInput {
            screen_rect: Some(area),
            events: pointer.into_iter().map(egui::Event::PointerMoved).collect(),
            ..Default::default()
        };
        let memory = Memory {
            set_bytes: 0,
            image_bytes: 0,
            show: |bytes| bytes.to_string(),
        };
        let extras = Extras {
            memory: Some(memory),
            ..Extras::default()
        };
        let context = egui::Context::default();
        // egui knows what is under the pointer only from its second pass on.
        let [_, shapes] = [(); 2].map(|()| {
            let mut output = context.run_ui(input.clone(), |ui| timeline.show(ui, area, extras));
            output.textures_delta.clear();
            output.shapes
        });
        let text = |clipped: egui::epaint::ClippedShape| match clipped.shape {
            egui::Shape::Text(text) => Some(text.galley.text().into()),
            _ => None,
        };
        shapes.into_iter().filter_map(text).collect()
    }

    #[test]
    fn lanes_and_blocks_explain_themselves_only_under_the_pointer() {
        let mut timeline = watch(Hold::Live);
        let mut says = |pointer, wanted| {
            texts(&mut timeline, pointer)
                .iter()
                .any(|text| text.contains(wanted))
        };
        assert!(
            says(None, "2 uniform buffers") && says(None, "buffer 1") && !says(None, "buffer 2")
        );
        assert!(!says(None, terms::CPU) && says(Some(egui::pos2(10.0, 40.0)), terms::CPU));
        let fence_wait = terms::phase(Phase::SlotWait, &Default::default());
        assert!(!says(None, fence_wait) && says(Some(egui::pos2(250.0, 40.0)), fence_wait));
    }

    #[test]
    fn a_frame_in_parts_has_a_block_for_each_and_shows_the_gap_between_them() {
        let mut timeline = watch(Hold::Live);
        for frame in &mut timeline.frames {
            let begin_ms = frame.scene().expect("the GPU's times are known").begin_ms;
            frame.clear_gpu();
            for (after_ms, ms) in [(0.0, 1.25), (2.25, 1.75)] {
                frame.add_gpu(GpuInterval::new(
                    Queue::Graphics,
                    Some(begin_ms + after_ms),
                    ms,
                ));
            }
        }
        timeline.zoom_by(0.5, 0.5);
        let texts = texts(&mut timeline, None);
        for wanted in ["· 1.25 ms", "· 1.75 ms", "idle 1.00 ms"] {
            assert!(
                texts.iter().any(|text| text.ends_with(wanted)),
                "{wanted}: {texts:?}"
            );
        }
    }

    #[test]
    fn live_it_shows_the_latest_frames_from_a_start() {
        let timeline = watch(Hold::Live);
        assert!(timeline.visible().iter().all(|frame| frame.frame.0 > 385));
        assert!(
            timeline
                .visible()
                .iter()
                .any(|frame| frame.start_ms() == timeline.window().begin_ms)
        );
    }

    #[test]
    fn armed_it_stops_with_the_whole_hitch_in_view() {
        let timeline = watch(Hold::Armed);
        let late = timeline
            .visible()
            .iter()
            .find(|frame| frame.frame.0 == 100)
            .expect("the hitch is in view");
        assert!(
            timeline.window().begin_ms < late.start_ms() && late.done_ms < timeline.window().end_ms
        );
    }
}
