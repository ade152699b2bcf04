//! The size, colours, type and grid that all SVG charts share.

use super::axis::Scale;
use crate::report::printable;
use anyhow::Result;
use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

/// plotters rounds to whole units, so charts are drawn at twice the size at which they are shown.
const WIDTH: u32 = 1984;
const FONT_SIZE: u32 = 31;
/// About the width of a character.
pub const CHARACTER: u32 = 14;
/// The room under a chart's rows, for its axis.
pub const AXIS_HEIGHT: u32 = 108;
/// The room for labels to the left and to the right of a chart with two numeric axes.
pub const MARGINS: (u32, u32) = (120, 40);

// The style sheet finds these three by their values.
pub const TEXT: RGBColor = RGBColor(0x16, 0x1b, 0x24);
pub const DIM: RGBColor = RGBColor(0x58, 0x62, 0x74);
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

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
type Plot<'a, 'b> = ChartContext<'a, SVGBackend<'b>, Cartesian2d<Scale, Scale>>;

pub fn color(index: usize) -> RGBColor {
    COLORS[index % COLORS.len()]
}

pub fn css_color(index: usize) -> String {
    let RGBColor(red, green, blue) = color(index);
    format!("#{red:02x}{green:02x}{blue:02x}")
}

pub fn font(color: &'static RGBColor, anchor: HPos) -> TextStyle<'static> {
    TextStyle::from(("sans-serif", FONT_SIZE))
        .color(color)
        .pos(Pos::new(anchor, VPos::Center))
}

pub fn svg(height: u32, draw: impl FnOnce(&Area) -> Result<()>) -> Result<Option<String>> {
    let mut svg = String::new();
    let area = SVGBackend::with_string(&mut svg, (WIDTH, height)).into_drawing_area();
    draw(&area)?;
    area.present()?;
    drop(area);
    Ok(Some(svg))
}

/// Axes and grid, with `left` and `right` units kept free for labels.
pub fn plot<'a, 'b>(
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
