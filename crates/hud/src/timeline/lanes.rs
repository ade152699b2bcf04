//! The timeline's lanes and axis.

use super::pen::{Pen, Subject, faded, numbered};
use super::resources::{self, Group, Memory};
use super::{Focus, Timeline, terms};
use crate::area::{take_bottom, take_left, take_top};
use crate::explain;
use crate::theme::{
    self, ALARM, BODY, DIM, GROUND, HATCH, INK, RULE, SMALL, TEXT, YELLOW, frame_color,
};
use egui::{Align2, Painter, Pos2, Rect, Stroke, StrokeKind, Ui, pos2, vec2};
use inflight_core::timing::figures::ms;
use inflight_core::timing::{GpuInterval, Phase, Queue, Span};
use inflight_scenario::{AnnotatedRecord, Settings};

pub const LABEL_WIDTH: f32 = 76.0;
/// The least distance between two of the axis's labels.
const TICK_SPACING: f32 = 84.0;
const AXIS_HEIGHT: f32 = 18.0;
const CAPTION_HEIGHT: f32 = 20.0;
/// The natural heights. All are scaled alike to fill the room, but by no more than `MOST_STRETCH`.
const WORK_HEIGHT: f32 = 27.0;
const SIDE_BY_SIDE_HEIGHT: f32 = 20.0;
const OVERLAP_HEIGHT: f32 = 13.0;
const QUEUED_HEIGHT: f32 = 14.0;
const BUFFER_HEIGHT: f32 = 20.0;
const IMAGE_HEIGHT: f32 = 15.0;
const LANE_GAP: f32 = 2.5;
const MOST_STRETCH: f32 = 2.1;
/// A lower lane has no room for its name.
const LEAST_NAMED_HEIGHT: f32 = 8.0;

pub struct Lanes {
    pub plot: Rect,
    cpu: Rect,
    overlap: Rect,
    /// One for each queue in use.
    gpu: Vec<(Queue, Rect)>,
    queued: Rect,
    lower: Lower,
}

/// What stands below the GPU's queue.
#[expect(clippy::large_enum_variant, reason = "there is only ever one")]
enum Lower {
    Display(Rect),
    Resources {
        buffers: Group,
        images: Group,
        settings: Settings,
        memory: Memory,
    },
}

impl Lanes {
    /// With `memory`, each uniform buffer and each image has a lane.
    pub fn new(mut area: Rect, frames: &[AnnotatedRecord], memory: Option<Memory>) -> Self {
        take_left(&mut area, LABEL_WIDTH);
        take_bottom(&mut area, AXIS_HEIGHT);
        let in_use = |&queue: &Queue| {
            queue == Queue::Graphics || frames.iter().any(|frame| frame.stage(queue).is_some())
        };
        let queues: Vec<_> = Queue::ALL.into_iter().filter(in_use).collect();
        let resources = frames.last().map(|frame| frame.settings).zip(memory);
        let (buffers, images, captions) = match resources {
            Some((settings, _)) => (settings.uniform_buffers(), settings.images, 2.0),
            None => (1, 0, 0.0),
        };
        let work = if queues.len() > 1 {
            SIDE_BY_SIDE_HEIGHT
        } else {
            WORK_HEIGHT
        };
        let queued = QUEUED_HEIGHT * queue_rows(frames).min(2) as f32;
        let natural: f32 = [
            (1 + queues.len() as u32, work),
            (1, OVERLAP_HEIGHT),
            (1, queued),
            (buffers, BUFFER_HEIGHT),
            (images, IMAGE_HEIGHT),
        ]
        .iter()
        .map(|&(count, height)| count as f32 * (height + LANE_GAP))
        .sum();
        let scale =
            ((area.height() - captions * CAPTION_HEIGHT) / natural).clamp(0.0, MOST_STRETCH);
        let lane = |rest: &mut Rect, height: f32| {
            let lane = take_top(rest, height * scale);
            take_top(rest, LANE_GAP * scale);
            lane
        };
        let group = |rest: &mut Rect, count: u32, height: f32| Group {
            caption: take_top(rest, CAPTION_HEIGHT).with_min_x(area.left() - LABEL_WIDTH),
            lanes: (0..count).map(|_| lane(rest, height)).collect(),
        };
        let mut rest = area;
        Self {
            cpu: lane(&mut rest, work),
            overlap: lane(&mut rest, OVERLAP_HEIGHT),
            gpu: (queues.into_iter())
                .map(|queue| (queue, lane(&mut rest, work)))
                .collect(),
            queued: lane(&mut rest, queued),
            lower: match resources {
                Some((settings, memory)) => Lower::Resources {
                    buffers: group(&mut rest, buffers, BUFFER_HEIGHT),
                    images: group(&mut rest, images, IMAGE_HEIGHT),
                    settings,
                    memory,
                },
                None => Lower::Display(lane(&mut rest, BUFFER_HEIGHT)),
            },
            plot: area.with_max_y(rest.top()),
        }
    }

    /// Returns the block under `pointer`.
    pub fn draw<'a>(
        &self,
        painter: &'a Painter,
        timeline: &'a Timeline,
        pointer: Option<Pos2>,
    ) -> Option<Subject<'a>> {
        let frames = timeline.visible();
        for (area, name, size, _) in self.names() {
            let color = if size > SMALL { TEXT } else { DIM };
            if area.height() >= LEAST_NAMED_HEIGHT {
                theme::text(
                    painter,
                    area.left_center(),
                    Align2::LEFT_CENTER,
                    name,
                    size,
                    color,
                );
            }
        }
        self.axis(painter, timeline.window());

        let mut pen = Pen::new(painter, timeline, pointer);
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
        match &self.lower {
            Lower::Display(lane) => {
                for (frame, span) in resources::shown(frames.iter(), timeline.window()) {
                    resources::draw_shown(&mut pen, *lane, frame, span);
                }
            }
            Lower::Resources {
                buffers,
                images,
                settings,
                memory,
            } => {
                // Frames from before a change used other buffers and images.
                let shape = |own: &Settings| (own.mode, own.depth(), own.images);
                let alike = frames
                    .iter()
                    .filter(|frame| shape(&frame.settings) == shape(settings));
                let alike: Vec<_> = alike.collect();
                buffers.draw_buffers(&mut pen, &alike, settings, *memory);
                images.draw_images(&mut pen, &alike, settings, *memory);
            }
        }
        pen.finish()
    }

    /// Explains the lane whose name is under the pointer.
    pub fn explain(&self, ui: &Ui) {
        for (area, name, _, meaning) in self.names() {
            explain::on_hover(ui, area, &name, meaning);
        }
        if let Lower::Resources {
            buffers, images, ..
        } = &self.lower
        {
            let sets = format!(
                "{} The memory also counts the frame's other buffers, such as the overlay's vertices.",
                terms::BUFFER
            );
            explain::on_hover(ui, buffers.caption, "Uniform buffers", &sets);
            explain::on_hover(ui, images.caption, "Images", terms::IMAGE);
        }
    }

    /// Draws a frame round the lanes to look at.
    pub fn point_out(&self, painter: &Painter, focus: Focus) {
        let area = match (focus, &self.lower) {
            (Focus::Work, _) => self
                .gpu
                .iter()
                .fold(self.cpu, |all, &(_, lane)| all.union(lane)),
            (Focus::Queue, _) => self.queued,
            (_, Lower::Display(lane)) => *lane,
            (Focus::Buffers, Lower::Resources { buffers, .. }) => buffers.area(),
            (Focus::Images, Lower::Resources { images, .. }) => images.area(),
        };
        let area = area
            .with_min_x(self.plot.left() - LABEL_WIDTH)
            .expand2(vec2(4.0, 1.0));
        painter.rect_stroke(area, 3.0, Stroke::new(1.5, YELLOW), StrokeKind::Outside);
    }

    /// Each lane's name: its place, its text, the size of its type, and what it means.
    fn names(&self) -> Vec<(Rect, String, f32, &'static str)> {
        let mut names = vec![
            (self.cpu, "CPU".into(), theme::LEAD, terms::CPU),
            (self.overlap, "both busy".into(), SMALL, terms::BOTH_BUSY),
            (self.queued, "queued".into(), SMALL, terms::QUEUED),
        ];
        names.extend(self.gpu.iter().map(|&(queue, lane)| match self.gpu.len() {
            1 => (lane, "GPU".into(), theme::LEAD, terms::GPU_LANE),
            _ => (lane, queue.name().into(), BODY, terms::GPU_LANE),
        }));
        match &self.lower {
            Lower::Display(lane) => names.push((*lane, "Display".into(), BODY, terms::DISPLAY)),
            Lower::Resources {
                buffers, images, ..
            } => {
                for (group, kind, meaning) in [
                    (buffers, "buffer", terms::BUFFER),
                    (images, "image", terms::IMAGE),
                ] {
                    let lanes = group.lanes.iter().enumerate();
                    names.extend(
                        lanes.map(|(index, &lane)| {
                            (lane, format!("{kind} {index}"), SMALL, meaning)
                        }),
                    );
                }
            }
        }
        for (lane, ..) in &mut names {
            *lane = Rect::from_x_y_ranges(lane.left() - LABEL_WIDTH..=lane.left(), lane.y_range());
        }
        names
    }

    fn axis(&self, painter: &Painter, window: Span) {
        let step = theme::round_step(window.ms() * f64::from(TICK_SPACING / self.plot.width()));
        for tick in (0..)
            .map(|tick| f64::from(tick) * step)
            .take_while(|&ms| ms < window.ms() * 0.98)
        {
            let x = self.plot.left() + self.plot.width() * (tick / window.ms()) as f32;
            theme::vertical_rule(painter, x, self.cpu.union(self.queued).y_range(), RULE);
            theme::vertical_rule(
                painter,
                x,
                (self.plot.bottom() - 2.0..=self.plot.bottom() + 2.0).into(),
                DIM,
            );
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
                let subject = (frame, terms::phase(phase, &frame.config));
                if phase.is_wait() {
                    let labels = [
                        format!("{name} {}", ms(Some(span.ms()))),
                        name.into(),
                        "wait".into(),
                    ];
                    pen.wait(self.cpu, span, Some(subject), HATCH, &labels);
                } else if phase == Phase::Work {
                    pen.work(
                        self.cpu,
                        span,
                        subject,
                        frame_color(frame.frame),
                        &numbered(frame, span),
                    );
                } else {
                    pen.work(self.cpu, span, subject, faded(frame), &[name.into()]);
                }
            }
        }
    }

    fn gpu_lane<'a>(pen: &mut Pen<'a>, frames: &'a [AnnotatedRecord], queue: Queue, lane: Rect) {
        let mut free_ms = None;
        for frame in frames {
            for span in frame.on(queue).filter_map(GpuInterval::span) {
                if let Some(free_ms) = free_ms.replace(span.end_ms) {
                    let idle = Span::new(free_ms, span.begin_ms);
                    let labels = [format!("idle {}", ms(Some(idle.ms()))), "idle".into()];
                    pen.wait(lane, idle, None, HATCH, &labels);
                }
            }
            Self::scene_blocks(pen, frame, queue, lane);
            if queue != Queue::Graphics {
                continue;
            }
            if let Some(compose) = frame.compose().and_then(|compose| compose.span()) {
                pen.work(
                    lane,
                    compose,
                    (frame, terms::COMPOSE),
                    faded(frame),
                    &["compose".into()],
                );
            }
            let forecast = frame
                .forecast
                .and_then(|forecast| pen.instant(lane, forecast.gpu_done_ms));
            if let Some(tip) = forecast.map(|area| area.left_bottom()) {
                let wedge = vec![tip, tip + vec2(5.0, 7.0), tip + vec2(-5.0, 7.0)];
                pen.painter.add(egui::Shape::convex_polygon(
                    wedge,
                    frame_color(frame.frame),
                    Stroke::NONE,
                ));
            }
        }
    }

    /// Parts that follow each other with no visible gap share a block, and notches divide them.
    fn scene_blocks<'a>(pen: &mut Pen<'a>, frame: &'a AnnotatedRecord, queue: Queue, lane: Rect) {
        let point_ms = pen.timeline.window().ms() / f64::from(lane.width());
        let parts: Vec<_> = scene_on(frame, queue).collect();
        for run in parts.chunk_by(|before, after| after.begin_ms - before.end_ms < point_ms) {
            let span = run[0].hull(run[run.len() - 1]);
            let mut labels = numbered(frame, span).to_vec();
            if frame.stale_uniform {
                labels.insert(0, format!("{}  stale", frame.frame));
            }
            let Some(area) = pen.work(
                lane,
                span,
                (frame, terms::GPU),
                frame_color(frame.frame),
                &labels,
            ) else {
                continue;
            };
            let notch = lane.height() / 5.0;
            for joint in run[1..]
                .iter()
                .filter_map(|part| pen.instant(lane, part.begin_ms))
            {
                theme::block(pen.painter, joint.with_max_y(lane.top() + notch), INK);
            }
            if frame.stale_uniform {
                theme::block(pen.painter, area.with_min_y(area.bottom() - notch), ALARM);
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
        let rows = queue_rows(frames);
        let height = (self.queued.height() / rows as f32).min(22.0);
        let top = self.queued.center().y - height * rows as f32 / 2.0;
        for frame in frames {
            let y = top + height * (frame.frame.0 % u64::from(rows)) as f32;
            let row = Rect::from_x_y_ranges(self.queued.x_range(), y..=y + height - 1.0);
            let mut ready_ms = frame.start_ms() + frame.before_submit_ms(Phase::Work);
            for stage in Queue::ALL
                .into_iter()
                .filter_map(|queue| scene_on(frame, queue).reduce(Span::hull))
            {
                let span = Span::new(
                    std::mem::replace(&mut ready_ms, stage.end_ms),
                    stage.begin_ms,
                );
                let waits = format!("{} waits {}", frame.frame, ms(Some(span.ms())));
                pen.wait(
                    row,
                    span,
                    Some((frame, terms::QUEUED)),
                    frame_color(frame.frame),
                    &[waits, frame.frame.to_string()],
                );
            }
        }
    }
}

/// The parts of a frame's scene on `queue`.
fn scene_on(frame: &AnnotatedRecord, queue: Queue) -> impl Iterator<Item = Span> {
    let parts = frame.on(queue).filter(|part| !part.is_compose);
    parts.filter_map(GpuInterval::span)
}

/// How many frames can wait for the GPU at once.
fn queue_rows(frames: &[AnnotatedRecord]) -> u32 {
    let most = frames.iter().map(|frame| frame.settings.depth() - 1).max();
    most.unwrap_or(0).max(1)
}
