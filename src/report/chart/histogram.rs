//! How often each frame time occurs.

use super::Axis;
use super::canvas::{MARGINS, color, plot, svg};
use crate::metrics::Unit;
use anyhow::Result;
use plotters::prelude::*;

const HEIGHT: u32 = 420;
const BINS: usize = 100;
/// Where the bars stand, under a count of 1 on a log scale.
const FLOOR: f64 = 0.5;
/// Where the longest time is this many times the shortest, the axis of times is logarithmic.
const WIDE_RANGE: f64 = 8.0;

/// `values` says how many frames took each time, the shortest first.
pub fn histogram(values: &[(u64, f64)]) -> Result<Option<String>> {
    let (Some(&(_, least)), Some(&(_, most))) = (values.first(), values.last()) else {
        return Ok(None);
    };
    // Bins are equally wide on the axis, whichever kind it is.
    let log = least > 0.0 && most > WIDE_RANGE * least;
    let place = |ms: f64| if log { ms.ln() } else { ms };
    let unplace = |at: f64| if log { at.exp() } else { at };
    let least_spare = if log { 0.0 } else { 0.05 * most.abs() + 1e-3 };
    let spare = (0.02 * (place(most) - place(least))).max(least_spare);
    let (low, high) = (place(least) - spare, place(most) + spare);
    let width = (high - low) / BINS as f64;
    let mut counts = [0; BINS];
    for &(count, ms) in values {
        counts[(((place(ms) - low) / width) as usize).min(BINS - 1)] += count;
    }
    let x = Axis::of(Unit::Ms).log_if(log);
    // On a log scale, one frame still shows beside a million.
    let top = (counts.into_iter().max().unwrap_or(0) as f64 * 1.5).max(10.0);
    let y = Axis::new("frames", Unit::Count).log_if(true);
    let scales = (x.across(unplace(low)..unplace(high)), y.counts(FLOOR..top));
    svg(HEIGHT, |area| {
        let used = (0..).zip(counts).filter(|&(_, count)| count > 0);
        plot(area, scales, MARGINS)?.draw_series(used.map(|(bin, count)| {
            let edge = |share: f64| unplace(low + (f64::from(bin) + share) * width);
            let corners = [(edge(0.06), count as f64), (edge(0.94), FLOOR)];
            Rectangle::new(corners, color(0).filled())
        }))?;
        Ok(())
    })
}
