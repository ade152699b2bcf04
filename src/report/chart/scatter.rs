//! Named points as SVG, with a line through those that no other beats.

use super::Axis;
use super::canvas::{CHARACTER, DIM, MARGINS, TEXT, color, css_color, font, plot, svg};
use anyhow::Result;
use plotters::prelude::*;
use plotters::style::text_anchor::HPos;

const HEIGHT: u32 = 860;
const LABEL_HEIGHT: i32 = 34;
/// The room that a point takes on each side of its centre.
const POINT_ROOM: i32 = 16;

/// The most important comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    Chosen,
    Front,
    Beaten,
}

impl Rank {
    /// Its place among the charts' colours, and the radius of its points.
    fn style(self) -> (usize, u32) {
        match self {
            Self::Chosen => (4, 15),
            Self::Front => (0, 10),
            Self::Beaten => (6, 8),
        }
    }

    pub fn css_color(self) -> String {
        css_color(self.style().0)
    }
}

pub struct Point {
    pub name: String,
    pub at: (f64, f64),
    pub rank: Rank,
}

/// Its left, top, right and bottom, in the drawing's units.
type Bounds = [i32; 4];

fn overlap(a: Bounds, b: Bounds) -> bool {
    a[0] < b[2] && b[0] < a[2] && a[1] < b[3] && b[1] < a[3]
}

/// `None` if there is nothing to show. A name is left out where it would cover another, or a point.
pub fn scatter(x: &Axis, y: &Axis, points: &[Point]) -> Result<Option<String>> {
    let mut points: Vec<_> = points
        .iter()
        .filter(|point| x.holds(point.at.0) && y.holds(point.at.1))
        .collect();
    points.sort_by_key(|point| point.rank);
    let (xs, ys) = (
        points.iter().map(|point| point.at.0),
        points.iter().map(|point| point.at.1),
    );
    let Some(scales) = x.over(xs, 0.12).zip(y.over(ys, 0.12)) else {
        return Ok(None);
    };
    svg(HEIGHT, |area| {
        let mut plot = plot(area, scales, MARGINS)?;
        let mut front: Vec<_> = points
            .iter()
            .filter(|point| point.rank != Rank::Beaten)
            .map(|point| point.at)
            .collect();
        front.sort_by(|a, b| a.0.total_cmp(&b.0));
        plot.draw_series([PathElement::new(front, color(0).mix(0.35).stroke_width(3))])?;
        plot.draw_series(points.iter().rev().map(|point| {
            let (ink, radius) = point.rank.style();
            Circle::new(point.at, radius, color(ink).filled())
        }))?;

        let (across, down) = plot.plotting_area().get_pixel_range();
        let centres: Vec<_> = points
            .iter()
            .map(|point| plot.backend_coord(&point.at))
            .collect();
        let around = |&(x, y): &(i32, i32)| {
            [
                x - POINT_ROOM,
                y - POINT_ROOM,
                x + POINT_ROOM,
                y + POINT_ROOM,
            ]
        };
        let mut taken: Vec<Bounds> = centres.iter().map(around).collect();
        for (point, (x, y)) in points.iter().zip(centres) {
            let width = (point.name.chars().count() as u32 * CHARACTER) as i32;
            let (left, right) = (x - POINT_ROOM - width, x + POINT_ROOM);
            let (above, level, below) = (
                y - POINT_ROOM - LABEL_HEIGHT,
                y - LABEL_HEIGHT / 2,
                y + POINT_ROOM,
            );
            let corners = [
                (x - width / 2, above),
                (left, level),
                (right, level),
                (x - width / 2, below),
                (x - width, above),
                (x, below),
                (x, above),
            ];
            let is_free = |own: &Bounds| {
                across.contains(&own[0])
                    && across.contains(&own[2])
                    && down.contains(&own[1])
                    && down.contains(&own[3])
                    && !taken.iter().any(|&other| overlap(*own, other))
            };
            if let Some(bounds) = corners
                .map(|(x, y)| [x, y, x + width, y + LABEL_HEIGHT])
                .into_iter()
                .find(is_free)
            {
                let ink = if point.rank == Rank::Beaten {
                    &DIM
                } else {
                    &TEXT
                };
                let middle = (bounds[0] + width / 2, bounds[1] + LABEL_HEIGHT / 2);
                area.draw_text(&point.name, &font(ink, HPos::Center), middle)?;
                taken.push(bounds);
            }
        }
        Ok(())
    })
}
