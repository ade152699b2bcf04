//! Graphs over time, and the histogram of frame times.

use super::layout::{take_bottom, take_left};
use super::snapshot::{Point, Snapshot};
use super::theme::{self, DIM, RULE, SKY, YELLOW, round_step, tick_label};
use crate::timing::figures::UNKNOWN;
use egui::{Align2, Painter, Rangef, Rect, pos2, remap};

const BINS: f64 = 40.0;

/// Each column of the graph covers the range of its frames, so thinning hides no hitch.
pub fn over_time(
    painter: &Painter,
    area: Rect,
    title: &str,
    snapshot: &Snapshot,
    read: fn(&Point) -> Option<f64>,
) {
    let points = &snapshot.points;
    let values = || {
        points
            .iter()
            .filter_map(|point| Some((point.at_ms, read(point)?)))
    };
    let (Some(first), Some(last), Some(_)) = (points.first(), points.last(), values().nth(1))
    else {
        theme::panel(painter, area, title, UNKNOWN);
        return;
    };
    let remark = format!(
        "ms, last {:.1} s; yellow: a change",
        (last.at_ms - first.at_ms) / 1e3
    );
    let mut plot = theme::panel(painter, area, title, &remark).shrink2(egui::vec2(0.0, 5.0));
    take_left(&mut plot, 32.0);
    let top = 2.0 * round_step(values().map(|(_, value)| value.abs()).fold(0.0, f64::max) / 2.0);
    let bottom = if values().any(|(_, value)| value < 0.0) {
        -top
    } else {
        0.0
    };
    let x = |ms: f64| {
        plot.left() + plot.width() * ((ms - first.at_ms) / (last.at_ms - first.at_ms)) as f32
    };
    let y = |value: f64| {
        remap(
            value as f32,
            bottom as f32..=top as f32,
            plot.bottom()..=plot.top(),
        )
    };
    for level in [bottom, (bottom + top) / 2.0, top] {
        theme::horizontal_rule(painter, plot.x_range(), y(level), RULE);
        theme::text(
            painter,
            pos2(plot.left() - 5.0, y(level)),
            Align2::RIGHT_CENTER,
            tick_label(level),
            theme::TINY,
            DIM,
        );
    }
    for point in points.iter().filter(|point| point.changed) {
        theme::vertical_rule(painter, x(point.at_ms), plot.y_range(), YELLOW);
    }

    let placed: Vec<_> = values()
        .map(|(ms, value)| pos2(x(ms).floor(), y(value)))
        .collect();
    let mut previous = placed[0];
    for column in placed.chunk_by(|a, b| a.x == b.x) {
        let heights = column.iter().map(|point| point.y);
        let range = heights.fold(Rangef::point(previous.y), |range, y| {
            Rangef::new(range.min.min(y), range.max.max(y))
        });
        theme::horizontal_rule(
            painter,
            Rangef::new(previous.x, column[0].x),
            previous.y - 0.5,
            SKY,
        );
        theme::vertical_rule(painter, column[0].x, range.expand(0.5), SKY);
        previous = column[column.len() - 1];
    }
}

/// Counts frames by frame time, under the present settings.
pub fn histogram(painter: &Painter, area: Rect, snapshot: &Snapshot) {
    let times: Vec<f64> = snapshot
        .points
        .iter()
        .filter(|point| point.current)
        .filter_map(|point| point.frame_ms)
        .collect();
    let Some(longest) = times.iter().copied().reduce(f64::max) else {
        theme::panel(painter, area, "Histogram", UNKNOWN);
        return;
    };
    let width = round_step(longest * 1.01 / BINS);
    let mut counts = [0u32; BINS as usize];
    for ms in &times {
        counts[((ms / width) as usize).min(BINS as usize - 1)] += 1;
    }
    let remark = format!("{} frames, by frame time in ms", times.len());
    let mut plot = theme::panel(painter, area, "Histogram", &remark);
    take_bottom(&mut plot, 16.0);
    take_left(&mut plot, 32.0);
    let plot = plot
        .shrink2(egui::vec2(8.0, 0.0))
        .with_min_y(plot.top() + 5.0);
    let most = counts.into_iter().max().unwrap_or(1);
    theme::text(
        painter,
        plot.left_top() - egui::vec2(5.0, 0.0),
        Align2::RIGHT_CENTER,
        most,
        theme::TINY,
        DIM,
    );
    theme::horizontal_rule(painter, plot.x_range(), plot.bottom(), RULE);
    let x = |bin: u8| plot.left() + plot.width() * f32::from(bin) / BINS as f32;
    for (bin, count) in (0u8..).zip(counts).filter(|&(_, count)| count > 0) {
        // A single frame must stay visible: it may be the hitch.
        let height = (plot.height() * count as f32 / most as f32).max(2.0);
        theme::block(
            painter,
            Rect::from_x_y_ranges(
                x(bin)..=x(bin + 1) - 1.0,
                plot.bottom() - height..=plot.bottom(),
            ),
            SKY,
        );
    }
    for bin in (0..=BINS as u8).step_by(10) {
        theme::text(
            painter,
            pos2(x(bin), plot.bottom() + 3.0),
            Align2::CENTER_TOP,
            tick_label(f64::from(bin) * width),
            theme::TINY,
            DIM,
        );
    }
}
