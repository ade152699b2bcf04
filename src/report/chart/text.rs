//! Charts made of characters.

use super::{Axis, Bar, Chart, Line, Marks};
use crate::metrics::Unit;
use std::fmt;

const WIDTH: usize = 60;
const HEIGHT: usize = 11;
const LONGEST_BAR: f64 = 48.0;
const MARKERS: [char; 4] = ['o', 'x', '+', '*'];
/// Where points of two series fall on one character.
const SHARED: char = '#';

impl fmt::Display for Chart {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.marks {
            Marks::Bars(bars) if bars.is_empty() => writeln!(f, "{}: n/a", self.title),
            Marks::Bars(bars) => {
                writeln!(f, "{}", self.title)?;
                draw_bars(f, self.axis.unit, bars)
            }
            Marks::Lines { x, lines } => {
                let scales = if x.log { " (logarithmic scales)" } else { "" };
                writeln!(f, "{}{scales}", self.title)?;
                draw_lines(f, x, &self.axis, lines)
            }
        }
    }
}

fn draw_bars(f: &mut fmt::Formatter<'_>, unit: Unit, bars: &[Bar]) -> fmt::Result {
    let names = (bars.iter().map(|bar| bar.name.chars().count())).fold(0, usize::max);
    let longest = (bars.iter().map(|bar| bar.value)).fold(f64::MIN_POSITIVE, f64::max);
    for Bar { name, value, .. } in bars {
        let bar = "█".repeat((value / longest * LONGEST_BAR).round() as usize);
        writeln!(f, "{name:names$} │{bar} {}", unit.show(*value))?;
    }
    Ok(())
}

/// Maps values to a number of cells.
struct CellScale {
    least: f64,
    most: f64,
    logarithmic: bool,
}

impl CellScale {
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

fn draw_lines(f: &mut fmt::Formatter<'_>, x: &Axis, y: &Axis, lines: &[Line]) -> fmt::Result {
    let drawable = |point: &&(f64, f64)| x.holds(point.0) && y.holds(point.1);
    let points = lines.iter().flat_map(|line| &line.points).filter(drawable);
    let xs = CellScale::of(points.clone().map(|point| point.0), x.log);
    let ys = CellScale::of(points.map(|point| point.1), y.log);
    let (mut grid, mut legend) = ([[' '; WIDTH]; HEIGHT], Vec::new());
    let drawn = lines.iter().filter(|line| !line.points.is_empty());
    for (line, marker) in drawn.zip(MARKERS) {
        legend.push(format!("{marker} {}", line.name));
        let cells: Vec<_> = (line.points.iter().filter(drawable))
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
            let is_free = [' ', '·', marker].contains(cell);
            *cell = if is_free { marker } else { SHARED };
        }
    }
    if grid.as_flattened().contains(&SHARED) {
        legend.push(format!("{SHARED} several"));
    }
    for (row, cells) in grid.iter().enumerate().rev() {
        let label = match row {
            0 => y.unit.show(ys.least),
            _ if row == HEIGHT / 2 => y.unit.show(ys.middle()),
            _ if row == HEIGHT - 1 => y.unit.show(ys.most),
            _ => String::new(),
        };
        writeln!(f, "{label:>10} │{}", String::from_iter(cells).trim_end())?;
    }
    let (first, last) = (x.unit.show(xs.least), x.unit.show(xs.most));
    let (name, middle) = (&x.name, WIDTH - 20);
    writeln!(f, "{:10} └{}", "", "─".repeat(WIDTH))?;
    writeln!(f, "{:12}{first:<10}{name:^middle$}{last:>10}", "")?;
    writeln!(f, "{:12}{}", "", legend.join("   "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_logarithmic_plot_puts_a_decade_in_the_middle_and_leaves_zero_out() {
        let points = vec![(0.0, 0.0), (1.0, 1.0), (10.0, 10.0), (100.0, 100.0)];
        let [x, y] = [Unit::Count, Unit::Ms].map(|unit| Axis::of(unit).log_if(true));
        let text = Chart::lines("t", x, y, [Line::new("a", points)]).to_string();
        let place = |(row, line): (usize, &str)| {
            let (_, cells) = line.split_once('│')?;
            Some((row, cells.chars().position(|cell| cell == 'o')?))
        };
        let places: Vec<_> = text.lines().enumerate().filter_map(place).collect();
        assert_eq!(places, [(1, 59), (6, 30), (11, 0)]);
        assert!(text.contains("10.0 ms │"));
    }
}
