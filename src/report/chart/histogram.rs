//! How often each frame time occurs.

use super::{Axis, Chart, Drawing, color, plot, svg};
use anyhow::Result;
use plotters::prelude::*;

const HEIGHT: u32 = 420;
const BINS: usize = 100;
/// Where the bars stand, under a count of 1 on a log scale.
const FLOOR: f64 = 0.5;

pub struct Histogram {
    pub title: String,
    /// How many frames took each time, the shortest first.
    pub values: Vec<(u64, f64)>,
}

impl Chart for Histogram {
    fn draw(&self) -> Result<Option<Drawing>> {
        let (Some(&(_, least)), Some(&(_, most))) = (self.values.first(), self.values.last())
        else {
            return Ok(None);
        };
        // Bins are equally wide on the axis, which is logarithmic if a hitch would crowd the rest.
        let log = least > 0.0 && most > 8.0 * least;
        let place = |ms: f64| if log { ms.ln() } else { ms };
        let unplace = |at: f64| if log { at.exp() } else { at };
        let spare = (0.02 * (place(most) - place(least))).max(if log {
            0.0
        } else {
            0.05 * most.abs() + 1e-3
        });
        let (low, high) = (place(least) - spare, place(most) + spare);
        let width = (high - low) / BINS as f64;
        let mut counts = [0; BINS];
        for &(count, ms) in &self.values {
            counts[(((place(ms) - low) / width) as usize).min(BINS - 1)] += count;
        }
        let x = match log {
            true => Axis::log("ms, log scale"),
            false => Axis::linear("ms"),
        };
        // On a log scale, one frame still shows beside a million.
        let top = (counts.into_iter().max().unwrap_or(0) as f64 * 1.5).max(10.0);
        let scales = (
            x.across(unplace(low)..unplace(high)),
            Axis::log("frames, log scale").counts(FLOOR..top),
        );
        let svg = svg(HEIGHT, |area| {
            let used = (0..).zip(counts).filter(|&(_, count)| count > 0);
            plot(area, scales, (120, 40))?.draw_series(used.map(|(bin, count)| {
                let edge = |share: f64| unplace(low + (f64::from(bin) + share) * width);
                Rectangle::new(
                    [(edge(0.06), count as f64), (edge(0.94), FLOOR)],
                    color(0).filled(),
                )
            }))?;
            Ok(())
        })?;
        Ok(Some(Drawing::plain(&self.title, svg)))
    }
}
