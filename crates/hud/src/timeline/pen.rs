//! Draws the timeline's blocks, and notes whose block the pointer is on.

use super::Timeline;
use crate::theme::{self, GROUND, INK, TEXT, frame_color};
use egui::{Color32, Painter, Pos2, Rect, Stroke, StrokeKind};
use inflight_core::timing::figures::ms;
use inflight_core::timing::{FrameId, Span};
use inflight_scenario::AnnotatedRecord;

/// Narrower waits would only be noise.
const NARROWEST_WAIT: f32 = 3.0;

/// A frame, and what one of its blocks means.
pub type Subject<'a> = (&'a AnnotatedRecord, &'static str);

pub struct Pen<'a> {
    pub painter: &'a Painter,
    pub timeline: &'a Timeline,
    pointer: Option<Pos2>,
    hovered: Option<Subject<'a>>,
    blocks: Vec<(FrameId, Rect)>,
}

impl<'a> Pen<'a> {
    pub fn new(painter: &'a Painter, timeline: &'a Timeline, pointer: Option<Pos2>) -> Self {
        Self {
            painter,
            timeline,
            pointer,
            hovered: None,
            blocks: Vec::new(),
        }
    }

    /// A solid block, with the first of `labels` that fits.
    pub fn work(
        &mut self,
        lane: Rect,
        span: Span,
        subject: Subject<'a>,
        color: Color32,
        labels: &[String],
    ) -> Option<Rect> {
        let area = self.timeline.place(lane, span)?;
        // Thin side work is left out, or it would be drawn far wider than it is.
        if area.width() < 0.5 && color != frame_color(subject.0.frame) {
            return None;
        }
        theme::block(self.painter, area, color);
        theme::fitted(self.painter, area, labels, INK, None);
        self.note(subject, area);
        Some(area)
    }

    /// A hatched block.
    pub fn wait(
        &mut self,
        lane: Rect,
        span: Span,
        subject: Option<Subject<'a>>,
        color: Color32,
        labels: &[String],
    ) {
        let area = self.timeline.place(lane, span);
        let Some(area) = area.filter(|area| area.width() >= NARROWEST_WAIT) else {
            return;
        };
        theme::hatch(self.painter, area, color);
        theme::fitted(self.painter, area, labels, TEXT, Some(GROUND));
        if let Some(subject) = subject {
            self.note(subject, area);
        }
    }

    /// The line that an instant makes across `lane`, if it is on screen.
    pub fn instant(&self, lane: Rect, at_ms: f64) -> Option<Rect> {
        self.timeline.place(lane, Span::new(at_ms, at_ms + 1e-6))
    }

    /// Outlines every block of the frame under the pointer, and returns it.
    pub fn finish(self) -> Option<Subject<'a>> {
        let hovered = self.hovered?;
        for (_, area) in (self.blocks.iter()).filter(|(frame, _)| *frame == hovered.0.frame) {
            (self.painter).rect_stroke(*area, 0.0, Stroke::new(2.0, TEXT), StrokeKind::Outside);
        }
        Some(hovered)
    }

    fn note(&mut self, subject: Subject<'a>, area: Rect) {
        self.blocks.push((subject.0.frame, area));
        if (self.pointer).is_some_and(|pointer| area.expand(1.0).contains(pointer)) {
            self.hovered = Some(subject);
        }
    }
}

pub fn faded(frame: &AnnotatedRecord) -> Color32 {
    frame_color(frame.frame).lerp_to_gamma(GROUND, 0.28)
}

/// A block's labels, from the longest to one that fits nearly anywhere.
pub fn numbered(frame: &AnnotatedRecord, span: Span) -> [String; 4] {
    let (id, time) = (frame.frame, ms(Some(span.ms())));
    [
        format!("frame {id} · {time}"),
        format!("{id} · {time}"),
        id.to_string(),
        // The ellipsis keeps the last digits from being read as another frame's number.
        format!("…{:02}", id.0 % 100),
    ]
}
