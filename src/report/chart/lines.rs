//! A chart of lines as SVG.

use super::canvas::{MARGINS, color, plot, svg};
use super::{Axis, Line};
use anyhow::Result;
use plotters::prelude::*;

const HEIGHT: u32 = 520;
/// A line with no more points than this has each of them marked.
const FEW_POINTS: usize = 40;
/// More bands of many points than this are only outlined, since their fills would hide each other.
const MOST_FILLED_BANDS: usize = 3;

/// The way round a line's band.
fn outline(line: &Line) -> impl Iterator<Item = (f64, f64)> {
    let upper = line.band.iter().map(|&(x, _, high)| (x, high));
    upper.chain(line.band.iter().rev().map(|&(x, low, _)| (x, low)))
}

pub fn draw(x: &Axis, y: &Axis, lines: &[Line]) -> Result<Option<String>> {
    let shown = |point: &(f64, f64)| x.holds(point.0) && y.holds(point.1);
    let all = (lines.iter()).flat_map(|line| line.points.iter().copied().chain(outline(line)));
    let (xs, ys): (Vec<_>, Vec<_>) = all.filter(shown).unzip();
    let Some(scales) = (x.over(xs.into_iter(), 0.01)).zip(y.over(ys.into_iter(), 0.08)) else {
        return Ok(None);
    };
    let long_bands = lines.iter().filter(|line| line.band.len() > FEW_POINTS);
    let is_crowded = long_bands.count() > MOST_FILLED_BANDS;
    svg(HEIGHT, |area| {
        let mut plot = plot(area, scales, MARGINS)?;
        for (index, line) in lines.iter().enumerate() {
            let band: Vec<_> = outline(line).filter(shown).collect();
            if !band.is_empty() {
                // With an outline, so that a spike narrower than a pixel still shows.
                let ink = color(index).mix(if is_crowded { 0.25 } else { 0.55 });
                plot.draw_series([PathElement::new(band.clone(), ink.stroke_width(2))])?;
                plot.draw_series(
                    (!is_crowded).then(|| Polygon::new(band, color(index).mix(0.15))),
                )?;
            }
        }
        let mut layers: Vec<_> = lines.iter().enumerate().collect();
        layers.sort_by_key(|(_, line)| line.on_top);
        for (index, line) in layers {
            let points = line.points.iter().copied().filter(shown);
            let (width, mark) = match line.points.len() {
                ..=FEW_POINTS => (4, 6),
                _ => (3, 0),
            };
            let style = color(index).filled().stroke_width(width);
            plot.draw_series(LineSeries::new(points, style).point_size(mark))?;
        }
        Ok(())
    })
}
