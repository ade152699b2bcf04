//! The lanes of the uniform buffers and of the images.

use super::pen::{Pen, faded};
use super::terms;
use crate::area::take_right;
use crate::theme::{self, ALARM, BODY, DIM, GROUND, INK, NOTE, SMALL, TEXT, frame_color};
use egui::{Align2, Color32, Painter, Pos2, Rect, Stroke, vec2};
use inflight_core::timing::figures::ms;
use inflight_core::timing::{Phase, Span};
use inflight_scenario::{AnnotatedRecord, Settings};

/// A lane's colour where its buffer or image is free.
const FREE: Color32 = Color32::from_rgb(29, 34, 44);
/// The line from a write to its submit, and the line of a fence.
const LINE: f32 = 3.0;
const DIAMOND_REACH: f32 = 8.0;
const LEGEND_WIDTH: f32 = 300.0;

/// What the buffers and the images take.
#[derive(Clone, Copy)]
pub struct Memory {
    /// A uniform buffer and the other buffers of its frame.
    pub set_bytes: usize,
    pub image_bytes: usize,
    pub show: fn(usize) -> String,
}

/// A caption, and a lane for each buffer or image.
pub struct Group {
    pub caption: Rect,
    pub lanes: Vec<Rect>,
}

/// One frame's use of a uniform buffer.
struct Use<'a> {
    frame: &'a AnnotatedRecord,
    buffer: usize,
    /// From the CPU's write until the fence signals.
    held: Span,
    /// When the buffer was written for a later frame, if that was before the fence.
    overwritten: Option<(&'a AnnotatedRecord, f64)>,
}

impl Use<'_> {
    /// The stretch in which the scene could read the wrong values.
    fn collision(&self) -> Option<Span> {
        let (_, at_ms) = self.overwritten?;
        let end_ms = self.frame.gpu_end_ms().unwrap_or(self.held.end_ms);
        (at_ms < end_ms).then(|| Span::new(at_ms, end_ms))
    }
}

fn uses<'a>(frames: &[&'a AnnotatedRecord]) -> Vec<Use<'a>> {
    let buffer = |frame: &AnnotatedRecord| frame.uniform_buffer() as usize;
    let use_of = |(index, &frame): (usize, &&'a AnnotatedRecord)| {
        // The GPU's clock may be placed a little late, but the CPU cannot have seen the fence early.
        let fence_ms = frame
            .gpu_done_ms()
            .unwrap_or(frame.done_ms)
            .min(frame.done_ms);
        let next = (frames[index + 1..].iter()).find(|next| buffer(next) == buffer(frame));
        Use {
            frame,
            buffer: buffer(frame),
            held: Span::new(frame.start_ms(), fence_ms),
            overwritten: next
                .map(|&next| (next, next.start_ms()))
                .filter(|&(_, at_ms)| at_ms < fence_ms),
        }
    };
    frames.iter().enumerate().map(use_of).collect()
}

fn most_in_use(uses: &[Use]) -> usize {
    let at = |at_ms| {
        uses.iter()
            .filter(|own| (own.held.begin_ms..own.held.end_ms).contains(&at_ms))
            .count()
    };
    uses.iter()
        .map(|own| at(own.held.begin_ms))
        .max()
        .unwrap_or(0)
}

fn counted(count: usize, thing: &str) -> String {
    format!("{count} {thing}{}", if count == 1 { "" } else { "s" })
}

/// Why there are as many buffers as there are, and what comes of it.
fn reason(settings: &Settings, uses: &[Use], memory: Memory) -> (String, Color32) {
    let (strategy, depth) = (settings.mode.strategy(), settings.depth() as usize);
    let sets = |count: usize| (memory.show)(count * memory.set_bytes);
    let idle = depth.saturating_sub(most_in_use(uses));
    let text = match () {
        () if uses.iter().any(|own| own.collision().is_some()) => {
            let text =
                format!("for {depth} frames in flight: the CPU overwrites what the GPU reads");
            return (text, ALARM);
        }
        () if depth == 1 => "is enough for one frame in flight".into(),
        () if strategy.shared_uniform => format!("for {depth} frames in flight: safe only by luck"),
        () if strategy.slot_per_image && idle > 0 => {
            format!(
                "one for each image; {idle} idle at any time, wasting {}",
                sets(idle)
            )
        }
        () if strategy.slot_per_image => {
            format!("one for each image ({} of per-frame data)", sets(depth))
        }
        () => format!(
            "one for each frame in flight ({} of per-frame data)",
            sets(depth)
        ),
    };
    (text, DIM)
}

impl Group {
    pub fn area(&self) -> Rect {
        self.lanes
            .iter()
            .fold(self.caption, |all, &lane| all.union(lane))
    }

    pub fn draw_buffers<'a>(
        &self,
        pen: &mut Pen<'a>,
        frames: &[&'a AnnotatedRecord],
        settings: &Settings,
        memory: Memory,
    ) {
        let uses = uses(frames);
        let title = counted(self.lanes.len(), "uniform buffer");
        let mut caption = self.caption;
        legend(pen.painter, take_right(&mut caption, LEGEND_WIDTH));
        write_caption(
            pen.painter,
            caption,
            &title,
            reason(settings, &uses, memory),
        );
        for (index, &lane) in self.lanes.iter().enumerate() {
            let own = || uses.iter().filter(|own| own.buffer == index);
            draw_free(pen, lane, own().map(|own| own.held));
            for own in own() {
                let (frame, id, color) = (own.frame, own.frame.frame, frame_color(own.frame.frame));
                let line = Rect::from_center_size(lane.center(), vec2(lane.width(), LINE));
                let recording = Span::new(own.held.begin_ms, frame.submit_ms());
                pen.work(line, recording, (frame, terms::WRITTEN), color, &[]);
                let end_ms = own.overwritten.map_or(own.held.end_ms, |(_, at_ms)| at_ms);
                let labels = [
                    format!("GPU may read {id}"),
                    format!("read {id}"),
                    id.to_string(),
                ];
                pen.work(
                    lane,
                    Span::new(recording.end_ms, end_ms),
                    (frame, terms::READABLE),
                    color,
                    &labels,
                );
            }
            let mut collisions = own()
                .filter_map(|own| Some((own, own.collision()?, own.overwritten?.0)))
                .peekable();
            while let Some((own, mut span, writer)) = collisions.next() {
                // With many frames in flight, collisions overlap.
                span.end_ms = collisions
                    .peek()
                    .map_or(span.end_ms, |(_, next, _)| span.end_ms.min(next.begin_ms));
                let labels = [
                    format!("{} overwrites {}", writer.frame, own.frame.frame),
                    "overwritten".into(),
                    "race".into(),
                ];
                if let Some(area) = pen.work(lane, span, (own.frame, terms::COLLISION), ALARM, &[])
                {
                    // The write's diamond stands on the block's left edge.
                    let clear = area.with_min_x(area.left() + DIAMOND_REACH);
                    theme::fitted(pen.painter, clear, &labels, INK, None);
                }
            }
            for own in own() {
                let fence = pen.instant(lane, own.held.end_ms);
                if let Some(fence) = fence.filter(|_| own.overwritten.is_none()) {
                    fence_mark(pen.painter, fence);
                }
                // A late latch writes a second time.
                let latched = own
                    .frame
                    .config
                    .pacing
                    .late_latch
                    .then_some(own.frame.input_ms);
                for at_ms in [own.held.begin_ms].into_iter().chain(latched) {
                    if let Some(write) = pen.instant(lane, at_ms) {
                        write_mark(pen.painter, write, frame_color(own.frame.frame));
                    }
                }
            }
        }
    }

    pub fn draw_images<'a>(
        &self,
        pen: &mut Pen<'a>,
        frames: &[&'a AnnotatedRecord],
        settings: &Settings,
        memory: Memory,
    ) {
        let kind = settings.present_mode.map_or("image", |_| "swapchain image");
        let bytes = (memory.show)(self.lanes.len() * memory.image_bytes);
        let remark = format!("take their own turns, whatever the buffers do; {bytes}");
        write_caption(
            pen.painter,
            self.caption,
            &counted(self.lanes.len(), kind),
            (remark, DIM),
        );
        let shown = shown(frames.iter().copied(), pen.timeline.window());
        for (index, &lane) in (0..).zip(&self.lanes) {
            let mut own: Vec<_> = (shown.iter().copied())
                .filter(|(frame, _)| frame.image == Some(index))
                .collect();
            // A window system that copies an image gives it back before the next one is presented.
            for later in 1..own.len() {
                own[later - 1].1.end_ms = own[later - 1].1.end_ms.min(acquired_ms(own[later].0));
            }
            let held =
                (own.iter()).map(|(frame, on_show)| Span::new(acquired_ms(frame), on_show.end_ms));
            draw_free(pen, lane, held);
            for (frame, on_show) in own {
                let (id, color) = (frame.frame, frame_color(frame.frame));
                let drawn_ms = frame
                    .gpu_done_ms()
                    .unwrap_or(frame.done_ms)
                    .min(on_show.begin_ms);
                let line = Rect::from_center_size(lane.center(), vec2(lane.width(), LINE));
                pen.work(
                    line,
                    Span::new(acquired_ms(frame), drawn_ms),
                    (frame, terms::ACQUIRED),
                    color,
                    &[],
                );
                let waiting = Span::new(drawn_ms, on_show.begin_ms);
                let labels = [
                    format!("{id} waits {}", ms(Some(waiting.ms()))),
                    id.to_string(),
                ];
                pen.wait(
                    lane,
                    waiting,
                    Some((frame, terms::WAITS_FOR_DISPLAY)),
                    color,
                    &labels,
                );
                draw_shown(pen, lane, frame, on_show);
            }
        }
    }
}

/// When the acquire returned. An offscreen image with no display needs none.
fn acquired_ms(frame: &AnnotatedRecord) -> f64 {
    match frame.spans(Phase::AcquireWait).last() {
        Some(wait) => wait.end_ms,
        None if frame.settings.mode.strategy().slot_per_image => frame.start_ms(),
        None => frame.submit_ms(),
    }
}

/// Each frame with its time on the display, or where that is unknown, as the newest handed over.
pub fn shown<'a>(
    frames: impl Iterator<Item = &'a AnnotatedRecord>,
    window: Span,
) -> Vec<(&'a AnnotatedRecord, Span)> {
    let ready = |frame: &AnnotatedRecord| match frame.settings.present_mode {
        _ if frame.displayed_ms.is_some() => frame.displayed_ms,
        // A frame that a display with known times never showed was replaced by a later one.
        Some(_) if frame.display_time_source.is_some() => None,
        Some(_) => frame.presented_ms,
        None => frame
            .image
            .map(|_| frame.gpu_done_ms().unwrap_or(frame.done_ms)),
    };
    let begins: Vec<_> = frames
        .filter_map(|frame| Some((frame, ready(frame)?)))
        .collect();
    let ends = begins
        .iter()
        .skip(1)
        .map(|&(_, ms)| ms)
        .chain([window.end_ms]);
    let with_end = |(&(frame, begin_ms), end_ms)| (frame, Span::new(begin_ms, end_ms));
    begins.iter().zip(ends).map(with_end).collect()
}

pub fn draw_shown<'a>(pen: &mut Pen<'a>, lane: Rect, frame: &'a AnnotatedRecord, span: Span) {
    let state = match (frame.displayed_ms, frame.presented_ms) {
        (Some(_), _) => "on display",
        (None, Some(_)) => "presented",
        (None, None) => "finished",
    };
    let labels = [format!("{} {state}", frame.frame), frame.frame.to_string()];
    pen.work(lane, span, (frame, terms::DISPLAY), faded(frame), &labels);
}

/// Fills a lane, and names the gaps between the spans in which it is `held`.
fn draw_free(pen: &Pen, lane: Rect, held: impl Iterator<Item = Span>) {
    theme::block(pen.painter, lane, FREE);
    let mut free_from_ms = None;
    for span in held {
        let gap = free_from_ms
            .replace(span.end_ms)
            .map(|from_ms| Span::new(from_ms, span.begin_ms));
        if let Some((gap, area)) = gap.and_then(|gap| Some((gap, pen.timeline.place(lane, gap)?))) {
            let labels = [format!("idle {}", ms(Some(gap.ms()))), "idle".into()];
            theme::fitted(
                pen.painter,
                area.shrink2(vec2(6.0, 0.0)),
                &labels,
                DIM,
                Some(FREE),
            );
        }
    }
    if free_from_ms.is_none() {
        theme::fitted(
            pen.painter,
            lane,
            &["not used in this stretch".into()],
            DIM,
            Some(FREE),
        );
    }
}

fn write_caption(painter: &Painter, area: Rect, title: &str, (remark, color): (String, Color32)) {
    let title = theme::text(
        painter,
        area.left_center(),
        Align2::LEFT_CENTER,
        title,
        BODY,
        TEXT,
    );
    theme::line(
        painter,
        area.with_min_x(title.right() + 8.0),
        NOTE,
        [(remark.as_str(), color)],
    );
}

/// A diamond on the instant of a write.
fn write_mark(painter: &Painter, instant: Rect, color: Color32) {
    let (centre, reach): (Pos2, f32) = (
        instant.center(),
        (instant.height() * 0.45).min(DIAMOND_REACH),
    );
    let corners = [(0.0, -reach), (reach, 0.0), (0.0, reach), (-reach, 0.0)];
    let corners = corners.map(|(x, y)| centre + vec2(x, y));
    painter.add(egui::Shape::convex_polygon(
        corners.into(),
        color,
        Stroke::new(1.0, GROUND),
    ));
}

fn fence_mark(painter: &Painter, instant: Rect) {
    theme::block(
        painter,
        instant
            .expand2(vec2(0.0, 1.0))
            .with_min_x(instant.right() - LINE),
        TEXT,
    );
}

fn legend(painter: &Painter, mut area: Rect) {
    let mut entry = |label: &str| {
        let text = theme::text(
            painter,
            area.right_center(),
            Align2::RIGHT_CENTER,
            label,
            SMALL,
            DIM,
        );
        area.max.x = text.left() - 26.0;
        Rect::from_center_size(text.left_center() - vec2(10.0, 0.0), vec2(0.0, 11.0))
    };
    fence_mark(painter, entry("fence frees it").translate(vec2(LINE, 0.0)));
    theme::block(painter, entry("GPU may read").expand2(vec2(6.0, 0.0)), DIM);
    write_mark(painter, entry("CPU writes").expand2(vec2(0.0, 2.0)), DIM);
}

#[cfg(test)]
mod tests {
    use super::*;
    use inflight_scenario::{Length, Load, Mode, Script, simulate};

    fn frames(mode: Mode) -> Vec<AnnotatedRecord> {
        let load = Load {
            cpu_ms: 11.0,
            gpu_ms: 11.0,
            jitter_percent: 0.0,
        };
        let settings = Settings {
            mode,
            load,
            images: 4,
            refresh_hz: Some(60.0),
            ..Settings::default()
        };
        let mut frames = Vec::new();
        let run = simulate(settings, &Script::new(Length::Frames(20)), |frame| {
            frames.extend((!frame.warmup).then_some(*frame));
            std::ops::ControlFlow::Continue(())
        });
        assert!(run.is_ok());
        frames
    }

    #[test]
    fn only_one_shared_buffer_collides_and_two_are_ever_in_use() {
        for (mode, buffers, in_use, collisions) in [
            (Mode::WaitIdle, 1, 1, 0),
            (Mode::Fences, 2, 2, 0),
            (Mode::PerImage, 4, 2, 0),
            (Mode::SharedUniform, 1, 2, 19),
        ] {
            let frames = frames(mode);
            let uses = uses(&frames.iter().collect::<Vec<_>>());
            let found = (
                uses.iter().map(|own| own.buffer + 1).max(),
                most_in_use(&uses),
                uses.iter().filter_map(Use::collision).count(),
            );
            assert_eq!(found, (Some(buffers), in_use, collisions), "{mode}");
            assert!(
                uses.iter()
                    .all(|own| own.collision().is_some() == own.frame.stale_uniform)
            );
        }
    }
}
