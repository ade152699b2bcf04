//! One figure against another, a line for each series.

use super::{Axis, Chart, Drawing, color, css, plot, svg};
use anyhow::Result;
use plotters::prelude::*;

const HEIGHT: u32 = 520;
/// A line with no more points than this has each of them marked.
const FEW_POINTS: usize = 40;

#[derive(Clone)]
pub struct Line {
    name: String,
    points: Vec<(f64, f64)>,
    spread: Vec<(f64, f64, f64)>,
    /// Whether it is drawn last, so that lines which tie with it do not hide it.
    pub on_top: bool,
}

impl Line {
    pub fn new(name: &str, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        Self {
            name: name.into(),
            points: points.into_iter().collect(),
            spread: Vec::new(),
            on_top: false,
        }
    }

    /// Adds a pale band through each x's lowest and highest y.
    pub fn spread(self, spread: impl IntoIterator<Item = (f64, f64, f64)>) -> Self {
        Self {
            spread: spread.into_iter().collect(),
            ..self
        }
    }

    fn band(&self) -> impl Iterator<Item = (f64, f64)> {
        let upper = self.spread.iter().map(|&(x, _, high)| (x, high));
        upper.chain(self.spread.iter().rev().map(|&(x, low, _)| (x, low)))
    }
}

pub struct Lines {
    pub title: String,
    pub x: Axis,
    pub y: Axis,
    pub lines: Vec<Line>,
}

impl Chart for Lines {
    fn draw(&self) -> Result<Option<Drawing>> {
        let shown = |&(x, y): &(f64, f64)| self.x.holds(x) && self.y.holds(y);
        let all = || {
            let lines = self.lines.iter();
            lines
                .flat_map(|line| line.points.iter().copied().chain(line.band()))
                .filter(shown)
        };
        let x = self.x.over(all().map(|(x, _)| x), 0.01);
        let Some(scales) = x.zip(self.y.over(all().map(|(_, y)| y), 0.08)) else {
            return Ok(None);
        };
        // Many filled bands would add up to mud.
        let is_crowded = self
            .lines
            .iter()
            .filter(|line| line.spread.len() > FEW_POINTS)
            .count()
            > 3;
        let svg = svg(HEIGHT, |area| {
            let mut plot = plot(area, scales, (120, 40))?;
            for (index, line) in self.lines.iter().enumerate() {
                let band: Vec<_> = line.band().filter(shown).collect();
                if !band.is_empty() {
                    // With an outline, so that a spike narrower than a pixel still shows.
                    let outline = color(index)
                        .mix(if is_crowded { 0.25 } else { 0.55 })
                        .stroke_width(2);
                    plot.draw_series([PathElement::new(band.clone(), outline)])?;
                    plot.draw_series(
                        (!is_crowded).then(|| Polygon::new(band, color(index).mix(0.15))),
                    )?;
                }
            }
            let mut layers: Vec<_> = self.lines.iter().enumerate().collect();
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
        })?;
        let named = self.lines.iter().enumerate();
        Ok(Some(Drawing {
            title: self.title.clone(),
            legend: named
                .filter(|(_, line)| !line.name.is_empty() && !line.points.is_empty())
                .map(|(index, line)| (line.name.clone(), css(color(index))))
                .collect(),
            svg,
        }))
    }
}
