//! A few frames on the lanes of the CPU, each GPU queue and the display.

use super::axis::{Axis, Scale};
use super::canvas::{AXIS_HEIGHT, CHARACTER, DIM, MARGINS, TEXT, color, font, plot, svg};
use crate::metrics::Unit;
use crate::timing::{Activity, FrameId, FrameOutline, Lane, Span};
use anyhow::Result;
use plotters::prelude::*;
use plotters::style::text_anchor::HPos;

const ROW: u32 = 70;
/// Frames take turns at this many colours.
const FRAME_COLORS: u64 = 5;

struct Block {
    lane: Lane,
    frame: FrameId,
    label: &'static str,
    is_wait: bool,
    span: Span,
}

fn blocks(frames: &[FrameOutline]) -> Vec<Block> {
    let mut blocks = Vec::new();
    for FrameOutline { frame, parts, .. } in frames {
        blocks.extend(parts.iter().filter_map(|part| {
            Some(Block {
                lane: part.lane,
                frame: *frame,
                label: part.label,
                is_wait: part.activity == Activity::Wait,
                span: part.span()?,
            })
        }));
    }
    // A frame stays on the display until the next, and the last for as long as the one before.
    let shown: Vec<_> = (frames.iter())
        .filter_map(|outline| Some((outline.frame, outline.displayed_ms?)))
        .collect();
    let mut stay_ms = 0.0;
    for (index, &(frame, begin_ms)) in shown.iter().enumerate() {
        stay_ms = shown
            .get(index + 1)
            .map_or(stay_ms, |next| next.1 - begin_ms);
        blocks.extend((stay_ms > 0.0).then(|| Block {
            lane: Lane::Display,
            frame,
            label: "",
            is_wait: false,
            span: Span::new(begin_ms, begin_ms + stay_ms),
        }));
    }
    blocks
}

pub fn timeline(frames: &[FrameOutline]) -> Result<Option<String>> {
    let blocks = blocks(frames);
    let spans = blocks.iter().map(|block| block.span);
    let Some(whole) =
        spans.reduce(|a, b| Span::new(a.begin_ms.min(b.begin_ms), a.end_ms.max(b.end_ms)))
    else {
        return Ok(None);
    };
    let is_used = |lane: &Lane| blocks.iter().any(|block| block.lane == *lane);
    let lanes: Vec<_> = Lane::ALL.into_iter().filter(is_used).collect();
    let longest = lanes.iter().map(|lane| lane.label().len() as u32).max();
    let left = MARGINS.0.max((longest.unwrap_or(0) + 2) * CHARACTER);
    let x = Axis::of(Unit::Ms).across(0.0..whole.ms());
    svg(ROW * lanes.len() as u32 + AXIS_HEIGHT, |area| {
        let plot = plot(area, (x, Scale::rows(lanes.len())), (left, MARGINS.1))?;
        for (row, &lane) in lanes.iter().enumerate() {
            let at = |ms: f64| plot.backend_coord(&(ms - whole.begin_ms, -(row as f64)));
            let (left, y) = at(whole.begin_ms);
            area.draw_text(&lane.label(), &font(&TEXT, HPos::Right), (left - 14, y))?;
            for block in blocks.iter().filter(|block| block.lane == lane) {
                let (left, right) = (at(block.span.begin_ms).0, at(block.span.end_ms).0);
                let (opacity, half, ink) = match block.is_wait {
                    true => (0.2, 18, &DIM),
                    false => (0.85, 26, &BLACK),
                };
                let fill = color((block.frame.0 % FRAME_COLORS) as usize)
                    .mix(opacity)
                    .filled();
                // Leave a gap before the next block, but keep work at least one unit wide.
                let right = (right - 2).max(left + i32::from(!block.is_wait));
                if right > left {
                    area.draw(&Rectangle::new([(left, y - half), (right, y + half)], fill))?;
                }
                let short = block.label.split(" (").next().unwrap_or_default();
                let texts = match block.is_wait {
                    true => [short.into(), "wait".into()],
                    false => [format!("{} {short}", block.frame), block.frame.to_string()],
                };
                let fits = |text: &&String| {
                    (text.trim().len() as u32 * (CHARACTER + 1) + 4) as i32 <= right - left
                };
                if let Some(text) = texts.iter().find(fits) {
                    area.draw_text(text, &font(ink, HPos::Center), ((left + right) / 2, y))?;
                }
            }
        }
        Ok(())
    })
}
