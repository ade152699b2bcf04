//! A chart of bars as SVG.

use super::axis::Scale;
use super::canvas::{AXIS_HEIGHT, CHARACTER, TEXT, color, font, plot, svg};
use super::{Axis, Bar};
use crate::report::{printable, shortened};
use anyhow::Result;
use plotters::prelude::*;
use plotters::style::text_anchor::HPos;
use textwrap::core::display_width;

const ROW: u32 = 54;
const NAME_CHARACTERS: usize = 56;

/// A name that fits beside its bar. A CJK character is as wide as two others.
fn fitted(name: &str) -> String {
    let name = printable(name);
    let forms = (NAME_CHARACTERS / 2..=NAME_CHARACTERS).map(|most| shortened(&name, most));
    (forms
        .rev()
        .find(|form| display_width(form) <= NAME_CHARACTERS))
    .unwrap_or_else(|| shortened(&name, NAME_CHARACTERS / 2))
}

/// A bar's value and the ends of its whisker.
fn values(bar: &Bar) -> impl Iterator<Item = f64> {
    let ends = bar.range.into_iter().flat_map(<[f64; 2]>::from);
    ends.chain([bar.value])
}

pub fn draw(axis: &Axis, bars: &[Bar]) -> Result<Option<String>> {
    let Some(x) = axis.over(bars.iter().flat_map(values), 0.04) else {
        return Ok(None);
    };
    let range = x.range();
    let inside = |value: f64| value.max(range.start).min(range.end);
    let names: Vec<_> = bars.iter().map(|bar| fitted(&bar.name)).collect();
    let figures: Vec<_> = bars.iter().map(|bar| axis.unit.show(bar.value)).collect();
    let room = |texts: &[String]| {
        let longest = texts.iter().map(|text| display_width(text)).max();
        (longest.unwrap_or(0).min(NAME_CHARACTERS) as u32 + 2) * CHARACTER
    };
    svg(ROW * bars.len() as u32 + AXIS_HEIGHT, |area| {
        let margins = (room(&names), room(&figures));
        let mut plot = plot(area, (x, Scale::rows(bars.len())), margins)?;
        for (row, bar) in bars.iter().enumerate() {
            let y = -(row as f64);
            let corners = [(inside(0.0), y + 0.32), (inside(bar.value), y - 0.32)];
            plot.draw_series([Rectangle::new(corners, color(bar.color).filled())])?;
            plot.draw_series(bar.range.map(|(low, high)| {
                let (low, high) = (inside(low), inside(high));
                let cap = |x| [(x, y), (x, y + 0.14), (x, y - 0.14), (x, y)];
                PathElement::new([cap(low), cap(high)].concat(), TEXT.stroke_width(2))
            }))?;
            let end = values(bar).fold(0.0, f64::max);
            for (text, x, offset, anchor) in [
                (&names[row], range.start, -14, HPos::Right),
                (&figures[row], inside(end), 12, HPos::Left),
            ] {
                let (x, y) = plot.backend_coord(&(x, y));
                area.draw_text(text, &font(&TEXT, anchor), (x + offset, y))?;
            }
        }
        Ok(())
    })
}
