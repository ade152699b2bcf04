//! The timeline's lanes and axis.

use super::Timeline;
use crate::area::{take_bottom, take_left, take_top};
use crate::theme::{self, ALARM, BODY, DIM, GROUND, HATCH, INK, RULE, SMALL, TEXT, frame_color};
use egui::{Align2, Color32, Painter, Pos2, Rect, Stroke, StrokeKind, pos2};
use inflight_core::timing::figures::ms;
use inflight_core::timing::{GpuInterval, Phase, Queue, Span};
use inflight_scenario::AnnotatedRecord;

pub const LABEL_WIDTH: f32 = 76.0;
/// In less height than this, as in the HUD, all lanes shrink alike.
const FULL_HEIGHT: f32 = 164.0;
/// The least distance between two of the axis's labels.
const TICK_SPACING: f32 = 84.0;
/// Narrower waits would only be noise.
const NARROWEST_WAIT: f32 = 3.0;

pub struct Lanes {
    pub plot: Rect,
    cpu: Rect,
    overlap: Rect,
    /// One for each queue in use.
    gpu: Vec<(Queue, Rect)>,
    queued: Rect,
    display: Rect,
}

/// Draws blocks, and notes whose block the pointer is on.
struct Pen<'a> {
    painter: &'a Painter,
    timeline: &'a Timeline,
    pointer: Option<Pos2>,
    hovered: Option<&'a AnnotatedRecord>,
    blocks: Vec<(&'a AnnotatedRecord, Rect)>,
}

impl Lanes {
    pub fn new(mut area: Rect, frames: &[AnnotatedRecord]) -> Self {
        take_left(&mut area, LABEL_WIDTH);
        take_bottom(&mut area, 18.0);
        let mut rest = area;
        let in_use = |&queue: &Queue| {
            queue == Queue::Graphics || frames.iter().any(|frame| frame.stage(queue).is_some())
        };
        let queues: Vec<_> = Queue::ALL.into_iter().filter(in_use).collect();
        // More queues share the same height, and take some of their neighbours'.
        let (work, waiting, gap) = match queues.len() {
            1 => (36.0, 30.0, 5.0),
            2 => (28.0, 20.0, 4.0),
            3 => (22.0, 17.0, 3.0),
            _ => (18.0, 17.0, 2.5),
        };
        let scale = (area.height() / FULL_HEIGHT).min(1.0);
        let mut lane = |height: f32| {
            let lane = take_top(&mut rest, height * scale);
            take_top(&mut rest, gap * scale);
            lane
        };
        let (cpu, overlap) = (lane(work), lane(14.0));
        let gpu = queues
            .into_iter()
            .map(|queue| (queue, lane(work)))
            .collect();
        let (queued, display) = (lane(waiting), lane(work.min(22.0)));
        Self {
            plot: area,
            cpu,
            overlap,
            gpu,
            queued,
            display,
        }
    }

    /// Returns the frame under `pointer`.
    pub fn draw<'a>(
        &self,
        painter: &'a Painter,
        timeline: &'a Timeline,
        pointer: Option<Pos2>,
    ) -> Option<&'a AnnotatedRecord> {
        let frames = timeline.visible();

        let gpu_labels = self.gpu.iter().map(|&(queue, lane)| match self.gpu.len() {
            1 => (lane, "GPU", theme::LEAD, TEXT),
            _ => (lane, queue.name(), BODY, TEXT),
        });
        for (lane, name, size, color) in [
            (self.cpu, "CPU", theme::LEAD, TEXT),
            (self.overlap, "both busy", SMALL, DIM),
            (self.queued, "queued", SMALL, DIM),
            (self.display, "Display", BODY, TEXT),
        ]
        .into_iter()
        .chain(gpu_labels)
        {
            theme::text(
                painter,
                pos2(lane.left() - LABEL_WIDTH, lane.center().y),
                Align2::LEFT_CENTER,
                name,
                size,
                color,
            );
        }
        self.axis(painter, timeline.window());

        let mut pen = Pen {
            painter,
            timeline,
            pointer,
            hovered: None,
            blocks: Vec::new(),
        };
        self.cpu_lane(&mut pen, frames);
        if frames.iter().any(|frame| frame.scene().is_some()) {
            for &(queue, lane) in &self.gpu {
                Self::gpu_lane(&mut pen, frames, queue, lane);
            }
            self.overlap_lane(&pen, frames);
            self.queue_lane(&mut pen, frames);
        } else if !frames.is_empty() {
            let why = "n/a: GPU work cannot be placed on the CPU's clock without calibrated timestamps that hold up";
            for &(_, lane) in &self.gpu {
                theme::fitted(painter, lane, &[why.into()], DIM, Some(GROUND));
            }
        }
        self.display_lane(&mut pen, frames);

        let hovered = pen.hovered?;
        for (_, area) in pen
            .blocks
            .iter()
            .filter(|(frame, _)| frame.frame == hovered.frame)
        {
            painter.rect_stroke(*area, 0.0, Stroke::new(2.0, TEXT), StrokeKind::Outside);
        }
        Some(hovered)
    }

    fn axis(&self, painter: &Painter, window: Span) {
        let step = theme::round_step(window.ms() * f64::from(TICK_SPACING / self.plot.width()));
        for tick in (0..)
            .map(|tick| f64::from(tick) * step)
            .take_while(|&ms| ms < window.ms() * 0.98)
        {
            let x = self.plot.left() + self.plot.width() * (tick / window.ms()) as f32;
            theme::vertical_rule(painter, x, self.plot.y_range(), RULE);
            let label = format!("{} ms", theme::tick_label(tick));
            theme::text(
                painter,
                pos2(x, self.plot.bottom() + 2.0),
                Align2::CENTER_TOP,
                label,
                SMALL,
                DIM,
            );
        }
    }

    fn cpu_lane<'a>(&self, pen: &mut Pen<'a>, frames: &'a [AnnotatedRecord]) {
        for frame in frames {
            for (phase, span) in frame.phase_spans() {
                let name = phase.label(&frame.config);
                if phase.is_wait() {
                    let labels = [
                        format!("{name} {}", ms(Some(span.ms()))),
                        name.into(),
                        "wait".into(),
                    ];
                    pen.wait(self.cpu, span, Some(frame), HATCH, &labels);
                } else if phase == Phase::Work {
                    pen.work(
                        self.cpu,
                        span,
                        frame,
                        frame_color(frame.frame),
                        &numbered(frame, span),
                    );
                } else {
                    pen.work(self.cpu, span, frame, faded(frame), &[name.into()]);
                }
            }
        }
    }

    fn gpu_lane<'a>(pen: &mut Pen<'a>, frames: &'a [AnnotatedRecord], queue: Queue, lane: Rect) {
        let mut free_ms = None;
        for frame in frames {
            for span in frame.on(queue).filter_map(GpuInterval::span) {
                if let Some(idle) = free_ms
                    .replace(span.end_ms)
                    .map(|free_ms| Span::new(free_ms, span.begin_ms))
                {
                    pen.wait(
                        lane,
                        idle,
                        None,
                        HATCH,
                        &[format!("idle {}", ms(Some(idle.ms()))), "idle".into()],
                    );
                }
            }
            if let Some(scene) = frame.stage(queue).and_then(|stage| stage.span()) {
                let mut labels = numbered(frame, scene).to_vec();
                if frame.stale_uniform {
                    labels.insert(0, format!("{}  stale", frame.frame));
                }
                if let Some(area) = pen
                    .work(lane, scene, frame, frame_color(frame.frame), &labels)
                    .filter(|_| frame.stale_uniform)
                {
                    theme::block(pen.painter, area.with_min_y(area.bottom() - 6.0), ALARM);
                }
            }
            if queue != Queue::Graphics {
                continue;
            }
            if let Some(compose) = frame.compose().and_then(|compose| compose.span()) {
                pen.work(lane, compose, frame, faded(frame), &["compose".into()]);
            }
            let forecast = frame
                .forecast
                .map(|forecast| Span::new(forecast.gpu_done_ms, forecast.gpu_done_ms + 1e-6));
            if let Some(tip) = forecast
                .and_then(|instant| pen.timeline.place(lane, instant))
                .map(|area| area.left_bottom())
            {
                let wedge = vec![tip, tip + egui::vec2(5.0, 7.0), tip + egui::vec2(-5.0, 7.0)];
                pen.painter.add(egui::Shape::convex_polygon(
                    wedge,
                    frame_color(frame.frame),
                    Stroke::NONE,
                ));
            }
        }
    }

    fn overlap_lane(&self, pen: &Pen, frames: &[AnnotatedRecord]) {
        let mut stretches: Vec<Rect> = Vec::new();
        for (index, frame) in frames.iter().enumerate() {
            let earlier = &frames[index.saturating_sub(frame.settings.depth() as usize)..index];
            let shared = earlier
                .iter()
                .flat_map(|earlier| earlier.gpu_spans())
                .flat_map(|gpu| {
                    frame
                        .spans(Phase::Work)
                        .filter_map(move |work| gpu.intersection(work))
                });
            for area in shared.filter_map(|span| pen.timeline.place(self.overlap, span)) {
                match stretches
                    .iter_mut()
                    .rev()
                    .find(|other| other.expand(1.0).intersects(area))
                {
                    Some(other) => *other = other.union(area),
                    None => stretches.push(area),
                }
            }
        }
        if stretches.is_empty() {
            theme::fitted(
                pen.painter,
                self.overlap,
                &["no overlap: CPU and GPU never work at once".into()],
                TEXT,
                Some(GROUND),
            );
        }
        for area in stretches {
            theme::block(pen.painter, area, TEXT);
            theme::fitted(pen.painter, area, &["overlap".into()], INK, None);
        }
    }

    /// A recorded frame waits here for each queue. Several can, so they take turns on rows.
    fn queue_lane<'a>(&self, pen: &mut Pen<'a>, frames: &'a [AnnotatedRecord]) {
        let rows = frames
            .iter()
            .map(|frame| frame.settings.depth() - 1)
            .max()
            .unwrap_or(0)
            .max(1);
        let height = (self.queued.height() / rows as f32).min(22.0);
        let top = self.queued.center().y - height * rows as f32 / 2.0;
        for frame in frames {
            let y = top + height * (frame.frame.0 % u64::from(rows)) as f32;
            let row = Rect::from_x_y_ranges(self.queued.x_range(), y..=y + height - 1.0);
            let mut ready_ms = frame.start_ms() + frame.before_submit_ms(Phase::Work);
            for stage in Queue::ALL
                .into_iter()
                .filter_map(|queue| frame.stage(queue)?.span())
            {
                let span = Span::new(
                    std::mem::replace(&mut ready_ms, stage.end_ms),
                    stage.begin_ms,
                );
                let waits = format!("{} waits {}", frame.frame, ms(Some(span.ms())));
                pen.wait(
                    row,
                    span,
                    Some(frame),
                    frame_color(frame.frame),
                    &[waits, frame.frame.to_string()],
                );
            }
        }
    }

    /// The frame on the display, or where that is unknown, the newest that was handed over.
    fn display_lane<'a>(&self, pen: &mut Pen<'a>, frames: &'a [AnnotatedRecord]) {
        let ready = |frame: &AnnotatedRecord| match frame.settings.present_mode {
            _ if frame.displayed_ms.is_some() => frame.displayed_ms,
            Some(_) => frame.presented_ms,
            None => frame
                .image
                .map(|_| frame.gpu_done_ms().unwrap_or(frame.done_ms)),
        };
        let shown: Vec<_> = frames
            .iter()
            .filter_map(|frame| Some((frame, ready(frame)?)))
            .collect();
        let ends = shown
            .iter()
            .skip(1)
            .map(|&(_, ms)| ms)
            .chain([pen.timeline.window().end_ms]);
        for (&(frame, begin_ms), end_ms) in shown.iter().zip(ends) {
            let state = match (frame.displayed_ms, frame.presented_ms) {
                (Some(_), _) => "on display",
                (None, Some(_)) => "presented",
                (None, None) => "offscreen",
            };
            let short = format!("{} {state}", frame.frame);
            let image = format!("{short}, image {}", frame.image.unwrap_or_default());
            pen.work(
                self.display,
                Span::new(begin_ms, end_ms),
                frame,
                faded(frame),
                &[image, short, frame.frame.to_string()],
            );
        }
    }
}

impl<'a> Pen<'a> {
    fn work(
        &mut self,
        lane: Rect,
        span: Span,
        frame: &'a AnnotatedRecord,
        color: Color32,
        labels: &[String],
    ) -> Option<Rect> {
        let area = self.timeline.place(lane, span)?;
        // Thin side work is left out, or it would be drawn far wider than it is.
        if area.width() < 0.5 && color != frame_color(frame.frame) {
            return None;
        }
        theme::block(self.painter, area, color);
        theme::fitted(self.painter, area, labels, INK, None);
        self.note(frame, area);
        Some(area)
    }

    fn wait(
        &mut self,
        lane: Rect,
        span: Span,
        frame: Option<&'a AnnotatedRecord>,
        color: Color32,
        labels: &[String],
    ) {
        let Some(area) = self
            .timeline
            .place(lane, span)
            .filter(|area| area.width() >= NARROWEST_WAIT)
        else {
            return;
        };
        theme::hatch(self.painter, area, color);
        theme::fitted(self.painter, area, labels, TEXT, Some(GROUND));
        if let Some(frame) = frame {
            self.note(frame, area);
        }
    }

    fn note(&mut self, frame: &'a AnnotatedRecord, area: Rect) {
        self.blocks.push((frame, area));
        if self
            .pointer
            .is_some_and(|pointer| area.expand(1.0).contains(pointer))
        {
            self.hovered = Some(frame);
        }
    }
}

fn faded(frame: &AnnotatedRecord) -> Color32 {
    frame_color(frame.frame).lerp_to_gamma(GROUND, 0.28)
}

/// A block's labels, from the longest to one that fits nearly anywhere.
fn numbered(frame: &AnnotatedRecord, span: Span) -> [String; 4] {
    let (id, time) = (frame.frame, ms(Some(span.ms())));
    [
        format!("frame {id} · {time}"),
        format!("{id} · {time}"),
        id.to_string(),
        format!("{:02}", id.0 % 100),
    ]
}
