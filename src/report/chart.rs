//! Charts as SVG, and the look that they share.

mod axis;
mod bars;
mod histogram;
mod lines;
mod timeline;

pub use axis::Axis;
pub use bars::{Bar, Bars};
pub use histogram::Histogram;
pub use lines::{Line, Lines};
pub use timeline::Timeline;

use super::printable;
use anyhow::Result;
use axis::Scale;
use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

/// plotters rounds to whole units, so charts are drawn at twice the size at which they are shown.
const WIDTH: u32 = 1984;
const FONT_SIZE: u32 = 31;
/// About the width of a character.
const CHARACTER: u32 = 14;

// The style sheet finds these three by their values.
const TEXT: RGBColor = RGBColor(0x16, 0x1b, 0x24);
const DIM: RGBColor = RGBColor(0x58, 0x62, 0x74);
const RULE: RGBColor = RGBColor(0xdd, 0xe2, 0xea);

/// After Okabe and Ito's colours, which stay apart under each common kind of colour blindness.
const COLORS: [RGBColor; 8] = [
    RGBColor(0x1a, 0x80, 0xc4),
    RGBColor(0xe6, 0x9f, 0x00),
    RGBColor(0x00, 0x9e, 0x73),
    RGBColor(0xcc, 0x79, 0xa7),
    RGBColor(0xd5, 0x5e, 0x00),
    RGBColor(0x6c, 0xc4, 0xf0),
    RGBColor(0x8c, 0x8c, 0x8c),
    RGBColor(0xb8, 0xb0, 0x1c),
];

pub trait Chart {
    /// `None` if there is nothing to show.
    fn draw(&self) -> Result<Option<Drawing>>;
}

pub struct Drawing {
    pub title: String,
    /// Names, with their colours as CSS has them.
    pub legend: Vec<(String, String)>,
    pub svg: String,
}

impl Drawing {
    /// One that needs no legend.
    fn plain(title: &str, svg: String) -> Self {
        Self {
            title: title.into(),
            legend: Vec::new(),
            svg,
        }
    }
}

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
type Plot<'a, 'b> = ChartContext<'a, SVGBackend<'b>, Cartesian2d<Scale, Scale>>;

fn color(index: usize) -> RGBColor {
    COLORS[index % COLORS.len()]
}

fn css(RGBColor(red, green, blue): RGBColor) -> String {
    format!("#{red:02x}{green:02x}{blue:02x}")
}

fn font(color: &'static RGBColor, anchor: HPos) -> TextStyle<'static> {
    TextStyle::from(("sans-serif", FONT_SIZE))
        .color(color)
        .pos(Pos::new(anchor, VPos::Center))
}

fn svg(height: u32, draw: impl FnOnce(&Area) -> Result<()>) -> Result<String> {
    let mut svg = String::new();
    let area = SVGBackend::with_string(&mut svg, (WIDTH, height)).into_drawing_area();
    draw(&area)?;
    area.present()?;
    drop(area);
    Ok(svg)
}

/// Axes and grid, with `left` and `right` units kept free for labels.
fn plot<'a, 'b>(
    area: &'a Area<'b>,
    (x, y): (Scale, Scale),
    (left, right): (u32, u32),
) -> Result<Plot<'a, 'b>> {
    let (x_name, y_name) = (printable(&x.name), printable(&y.name));
    let mut plot = ChartBuilder::on(area)
        .margin_top(24)
        .margin_left(8)
        .margin_right(right)
        .x_label_area_size(84)
        .y_label_area_size(left)
        .build_cartesian_2d(x, y)?;
    plot.configure_mesh()
        .x_desc(x_name)
        .y_desc(y_name)
        .label_style(font(&DIM, HPos::Center))
        .axis_style(RULE.stroke_width(2))
        .bold_line_style(RULE.stroke_width(1))
        .set_all_tick_mark_size(8)
        .draw()?;
    Ok(plot)
}
