//! Charts made of characters.

use crate::studies::findings::{Axis, Chart, Marks, Series, Unit};
use crate::studies::spread::Spread;
use std::fmt;

const WIDTH: usize = 60;
const HEIGHT: usize = 11;
const MARKERS: [char; 4] = ['o', 'x', '+', '*'];
/// Where points of two series fall on one character.
const SHARED: char = '#';

impl fmt::Display for Chart {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.marks {
            Marks::Bars(bars) if bars.is_empty() => writeln!(f, "{}: n/a", self.title),
            Marks::Bars(bars) => {
                writeln!(f, "{}", self.title)?;
                draw_bars(f, self.unit, bars)
            }
            Marks::Lines {
                x,
                logarithmic,
                series,
            } => {
                let scales = if *logarithmic {
                    " (logarithmic scales)"
                } else {
                    ""
                };
                writeln!(f, "{}{scales}", self.title)?;
                draw_lines(f, (x, self.unit), *logarithmic, series)
            }
        }
    }
}

fn draw_bars(f: &mut fmt::Formatter<'_>, unit: Unit, bars: &[(String, Spread)]) -> fmt::Result {
    let names = bars
        .iter()
        .map(|(name, _)| name.chars().count())
        .max()
        .unwrap_or(0);
    let longest = bars
        .iter()
        .map(|(_, spread)| spread.median)
        .fold(f64::MIN_POSITIVE, f64::max);
    for (name, spread) in bars {
        let bar = "█".repeat((spread.median / longest * WIDTH as f64 * 0.8).round() as usize);
        writeln!(f, "{name:names$} │{bar} {}", unit.show(spread.median))?;
    }
    Ok(())
}

/// Maps values to a number of cells.
struct Scale {
    least: f64,
    most: f64,
    logarithmic: bool,
}

impl Scale {
    fn of(values: impl Iterator<Item = f64> + Clone, logarithmic: bool) -> Self {
        Self {
            least: values.clone().fold(f64::INFINITY, f64::min),
            most: values.fold(f64::NEG_INFINITY, f64::max),
            logarithmic,
        }
    }

    fn cell(&self, value: f64, cells: usize) -> usize {
        let warp = |value: f64| if self.logarithmic { value.ln() } else { value };
        let share = (warp(value) - warp(self.least)) / (warp(self.most) - warp(self.least));
        // A scale with no range gives NaN, which becomes cell 0.
        (share * (cells - 1) as f64).round() as usize
    }

    fn middle(&self) -> f64 {
        if self.logarithmic {
            (self.least * self.most).sqrt()
        } else {
            self.least.midpoint(self.most)
        }
    }
}

fn draw_lines(
    f: &mut fmt::Formatter<'_>,
    (x, unit): (&Axis, Unit),
    logarithmic: bool,
    series: &[Series],
) -> fmt::Result {
    let drawable = |&&(x, y): &&(f64, f64)| !logarithmic || x.min(y) > 0.0;
    let points = series.iter().flat_map(|line| &line.points).filter(drawable);
    let xs = Scale::of(points.clone().map(|point| point.0), logarithmic);
    let ys = Scale::of(points.map(|point| point.1), logarithmic);
    let (mut grid, mut legend) = ([[' '; WIDTH]; HEIGHT], Vec::new());
    for (line, marker) in series
        .iter()
        .filter(|line| !line.points.is_empty())
        .zip(MARKERS)
    {
        legend.push(format!("{marker} {}", line.name));
        let cells: Vec<_> = line
            .points
            .iter()
            .filter(drawable)
            .map(|&(x, y)| (xs.cell(x, WIDTH), ys.cell(y, HEIGHT)))
            .collect();
        for (&(left, from), &(right, to)) in cells.iter().zip(cells.iter().skip(1)) {
            for column in (left + 1..right).filter(|column| column % 2 == 0) {
                let along = (column - left) as f64 / (right - left) as f64;
                let cell = &mut grid
                    [(from as f64 + along * (to as f64 - from as f64)).round() as usize][column];
                *cell = if *cell == ' ' { '·' } else { *cell };
            }
        }
        for (column, row) in cells {
            let cell = &mut grid[row][column];
            *cell = if [' ', '·', marker].contains(cell) {
                marker
            } else {
                SHARED
            };
        }
    }
    if grid.as_flattened().contains(&SHARED) {
        legend.push(format!("{SHARED} several"));
    }
    for (row, cells) in grid.iter().enumerate().rev() {
        let marks = [
            (0, ys.least),
            (HEIGHT / 2, ys.middle()),
            (HEIGHT - 1, ys.most),
        ];
        let label = marks
            .into_iter()
            .find(|(own, _)| *own == row)
            .map(|(_, value)| unit.show(value));
        writeln!(
            f,
            "{:>10} │{}",
            label.unwrap_or_default(),
            String::from_iter(cells).trim_end()
        )?;
    }
    let (first, last, name) = (x.unit.show(xs.least), x.unit.show(xs.most), x.name);
    writeln!(f, "{:10} └{}", "", "─".repeat(WIDTH))?;
    writeln!(
        f,
        "{:12}{first:<10}{name:^middle$}{last:>10}",
        "",
        middle = WIDTH - 20
    )?;
    writeln!(f, "{:12}{}", "", legend.join("   "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_logarithmic_plot_puts_a_decade_in_the_middle_and_leaves_zero_out() {
        let points = vec![(0.0, 0.0), (1.0, 1.0), (10.0, 10.0), (100.0, 100.0)];
        let x = Axis {
            name: "n",
            unit: Unit::Count,
        };
        let text = Chart::curves(
            "t",
            x,
            vec![Series {
                name: "a".into(),
                ranges: Vec::new(),
                points,
            }],
        )
        .to_string();
        let place = |(row, line): (usize, &str)| {
            Some((
                row,
                line.split_once('│')?
                    .1
                    .chars()
                    .position(|cell| cell == 'o')?,
            ))
        };
        let places: Vec<_> = text.lines().enumerate().filter_map(place).collect();
        assert_eq!(places, [(1, 59), (6, 30), (11, 0)]);
        assert!(text.contains("10.0 ms │"));
    }
}
