//! Graphs over time, and the histogram of frame times.

use crate::area::{take_bottom, take_left};
use crate::recent::Point;
use crate::theme::{self, DIM, RULE, SKY, YELLOW, round_step, tick_label};
use egui::{Align2, Painter, Pos2, Rangef, Rect, pos2, remap, vec2};
use inflight_core::timing::figures::UNKNOWN;

const BINS: u8 = 40;
/// The room for labels to the left of a graph.
const LABELS_WIDTH: f32 = 32.0;

/// Labels the height of `at`, which is on a graph's left edge.
fn label_level(painter: &Painter, at: Pos2, text: impl ToString) {
    let at = at - vec2(5.0, 0.0);
    theme::text(painter, at, Align2::RIGHT_CENTER, text, theme::TINY, DIM);
}

/// Each column of the graph covers the range of its frames, so a hitch always shows.
pub fn over_time(
    painter: &Painter,
    area: Rect,
    title: &str,
    points: &[Point],
    read: fn(&Point) -> Option<f64>,
) {
    let values = (points.iter()).filter_map(|point| Some((point.at_ms, read(point)?)));
    let values: Vec<_> = values.collect();
    let ([first, .., last], 2..) = (points, values.len()) else {
        theme::panel(painter, area, title, UNKNOWN);
        return;
    };
    let length_ms = last.at_ms - first.at_ms;
    let remark = format!("ms, last {:.0} s", length_ms / 1e3);
    let mut plot = theme::panel(painter, area, title, &remark).shrink2(vec2(0.0, 5.0));
    take_left(&mut plot, LABELS_WIDTH);
    let largest = values.iter().map(|(_, ms)| ms.abs()).fold(0.0, f64::max);
    let top = 2.0 * round_step(largest / 2.0);
    let has_negative = values.iter().any(|&(_, ms)| ms < 0.0);
    let bottom = if has_negative { -top } else { 0.0 };
    let x = |ms: f64| plot.left() + plot.width() * ((ms - first.at_ms) / length_ms) as f32;
    let y = |ms: f64| {
        remap(
            ms as f32,
            bottom as f32..=top as f32,
            plot.bottom_up_range(),
        )
    };
    for level in [bottom, (bottom + top) / 2.0, top] {
        theme::horizontal_rule(painter, plot.x_range(), y(level), RULE);
        label_level(painter, pos2(plot.left(), y(level)), tick_label(level));
    }
    for point in points.iter().filter(|point| point.changed) {
        theme::vertical_rule(painter, x(point.at_ms), plot.y_range(), YELLOW);
    }

    let placed: Vec<_> = (values.iter())
        .map(|&(ms, value)| pos2(x(ms).floor(), y(value)))
        .collect();
    let mut previous = placed[0];
    for column in placed.chunk_by(|a, b| a.x == b.x) {
        let heights = column.iter().map(|point| point.y);
        let range = heights.fold(Rangef::point(previous.y), |range, y| {
            Rangef::new(range.min.min(y), range.max.max(y))
        });
        let gap = Rangef::new(previous.x, column[0].x);
        theme::horizontal_rule(painter, gap, previous.y - 0.5, SKY);
        theme::vertical_rule(painter, column[0].x, range.expand(0.5), SKY);
        previous = column[column.len() - 1];
    }
}

/// Counts frames by frame time, under the present settings.
pub fn histogram(painter: &Painter, area: Rect, points: &[Point]) {
    let current = points.iter().filter(|point| point.current);
    let times: Vec<f64> = current.filter_map(|point| point.frame_ms).collect();
    let Some(longest) = times.iter().copied().reduce(f64::max) else {
        theme::panel(painter, area, "Histogram", UNKNOWN);
        return;
    };
    let width = round_step(longest * 1.01 / f64::from(BINS));
    let mut counts = [0u32; BINS as usize];
    for ms in &times {
        counts[((ms / width) as usize).min(BINS as usize - 1)] += 1;
    }
    let remark = format!("{} frames, in ms", times.len());
    let mut plot = theme::panel(painter, area, "Histogram", &remark);
    take_bottom(&mut plot, 16.0);
    take_left(&mut plot, LABELS_WIDTH);
    let plot = plot.shrink2(vec2(8.0, 0.0)).with_min_y(plot.top() + 5.0);
    let most = counts.into_iter().max().unwrap_or(1);
    label_level(painter, plot.left_top(), most);
    theme::horizontal_rule(painter, plot.x_range(), plot.bottom(), RULE);
    let x = |bin: u8| plot.left() + plot.width() * f32::from(bin) / f32::from(BINS);
    for (bin, count) in (0u8..).zip(counts).filter(|&(_, count)| count > 0) {
        // A single frame must stay visible: it may be the hitch.
        let height = (plot.height() * count as f32 / most as f32).max(2.0);
        let (xs, ys) = (
            x(bin)..=x(bin + 1) - 1.0,
            plot.bottom() - height..=plot.bottom(),
        );
        theme::block(painter, Rect::from_x_y_ranges(xs, ys), SKY);
    }
    for bin in (0..=BINS).step_by(10) {
        let at = pos2(x(bin), plot.bottom() + 3.0);
        let label = tick_label(f64::from(bin) * width);
        theme::text(painter, at, Align2::CENTER_TOP, label, theme::TINY, DIM);
    }
}
