//! One figure for each of several things, with its spread.

use super::{Axis, CHARACTER, Chart, Drawing, Scale, TEXT, color, font, plot, svg};
use crate::report::{printable, shortened};
use anyhow::Result;
use plotters::prelude::*;
use plotters::style::text_anchor::HPos;
use textwrap::core::display_width;

const ROW: u32 = 54;
const NAME_CHARACTERS: usize = 56;

pub struct Bar {
    name: String,
    value: f64,
    text: String,
    spread: Option<(f64, f64)>,
    color: usize,
}

impl Bar {
    /// `text` is the value as people read it, with its unit.
    pub fn new(name: &str, value: f64, text: &str) -> Self {
        // A CJK character is as wide as two others.
        let name = printable(name);
        let mut forms = (NAME_CHARACTERS / 2..=NAME_CHARACTERS)
            .rev()
            .map(|most| shortened(&name, most));
        Self {
            name: forms
                .find(|form| display_width(form) <= NAME_CHARACTERS)
                .unwrap_or_else(|| shortened(&name, NAME_CHARACTERS / 2)),
            value,
            text: printable(text),
            spread: None,
            color: 0,
        }
    }

    /// Adds a whisker from `low` to `high`.
    pub fn spread(self, low: f64, high: f64) -> Self {
        Self {
            spread: Some((low, high)),
            ..self
        }
    }

    /// Gives it the colour of a chart's `index`th line.
    pub fn color(self, index: usize) -> Self {
        Self {
            color: index,
            ..self
        }
    }

    fn values(&self) -> impl Iterator<Item = f64> + use<> {
        let ends = self.spread.into_iter().flat_map(<[f64; 2]>::from);
        ends.chain([self.value])
    }
}

/// Level bars, from the top down.
pub struct Bars {
    pub title: String,
    pub axis: Axis,
    pub bars: Vec<Bar>,
}

impl Chart for Bars {
    fn draw(&self) -> Result<Option<Drawing>> {
        let Some(x) = self.axis.over(self.bars.iter().flat_map(Bar::values), 0.04) else {
            return Ok(None);
        };
        let range = x.range();
        let inside = |value: f64| value.max(range.start).min(range.end);
        let room = |text: fn(&Bar) -> &String| {
            let longest = self.bars.iter().map(|bar| display_width(text(bar))).max();
            (longest.unwrap_or(0).min(NAME_CHARACTERS) as u32 + 2) * CHARACTER
        };
        let svg = svg(ROW * self.bars.len() as u32 + 108, |area| {
            let sides = (room(|bar| &bar.name), room(|bar| &bar.text));
            let mut plot = plot(area, (x, Scale::rows(self.bars.len())), sides)?;
            for (row, bar) in self.bars.iter().enumerate() {
                let y = -(row as f64);
                let corners = [(inside(0.0), y + 0.32), (inside(bar.value), y - 0.32)];
                plot.draw_series([Rectangle::new(corners, color(bar.color).filled())])?;
                plot.draw_series(bar.spread.map(|(low, high)| {
                    let (low, high) = (inside(low), inside(high));
                    let cap = |x| [(x, y), (x, y + 0.14), (x, y - 0.14), (x, y)];
                    PathElement::new([cap(low), cap(high)].concat(), TEXT.stroke_width(2))
                }))?;
                let end = bar.values().fold(0.0, f64::max);
                for (text, x, offset, anchor) in [
                    (&bar.name, range.start, -14, HPos::Right),
                    (&bar.text, inside(end), 12, HPos::Left),
                ] {
                    let (x, y) = plot.backend_coord(&(x, y));
                    area.draw_text(text, &font(&TEXT, anchor), (x + offset, y))?;
                }
            }
            Ok(())
        })?;
        Ok(Some(Drawing::plain(&self.title, svg)))
    }
}
