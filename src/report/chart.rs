//! One model of a chart, drawn as SVG, as characters or as JSON. Histograms, timelines and
//! scatter plots are only drawn as SVG.

mod axis;
mod bars;
mod canvas;
mod histogram;
mod lines;
mod scatter;
mod text;
mod timeline;

pub use axis::Axis;
pub use histogram::histogram;
pub use scatter::{Point, Rank, scatter};
pub use timeline::timeline;

use crate::metrics::Unit;
use anyhow::Result;
use serde_json::{Value, json};

pub struct Chart {
    pub title: String,
    /// The axis of the values.
    axis: Axis,
    marks: Marks,
}

enum Marks {
    /// Level bars, from the top down.
    Bars(Vec<Bar>),
    Lines {
        x: Axis,
        lines: Vec<Line>,
    },
}

pub struct Bar {
    name: String,
    value: f64,
    /// The ends of its whisker.
    range: Option<(f64, f64)>,
    /// It has the colour that the line with this index has in a chart of lines.
    color: usize,
}

#[derive(Default)]
pub struct Line {
    pub name: String,
    pub points: Vec<(f64, f64)>,
    /// A pale band behind the line: each x with its lowest and highest y.
    pub band: Vec<(f64, f64, f64)>,
    /// Whether it is drawn last, so that lines which tie with it do not hide it.
    pub on_top: bool,
}

impl Bar {
    pub fn new(name: String, value: f64, range: Option<(f64, f64)>, color: usize) -> Self {
        Self {
            name,
            value,
            range,
            color,
        }
    }
}

impl Line {
    pub fn new(name: &str, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        Self {
            name: name.into(),
            points: points.into_iter().collect(),
            ..Self::default()
        }
    }
}

impl Chart {
    pub fn bars(title: &str, unit: Unit, bars: impl IntoIterator<Item = Bar>) -> Self {
        let (title, axis) = (title.into(), Axis::of(unit));
        let marks = Marks::Bars(bars.into_iter().collect());
        Self { title, axis, marks }
    }

    pub fn lines(title: &str, x: Axis, axis: Axis, lines: impl IntoIterator<Item = Line>) -> Self {
        let (title, lines) = (title.into(), lines.into_iter().collect());
        let marks = Marks::Lines { x, lines };
        Self { title, axis, marks }
    }

    /// `None` if there is nothing to show.
    pub fn svg(&self) -> Result<Option<String>> {
        match &self.marks {
            Marks::Bars(bars) => bars::draw(&self.axis, bars),
            Marks::Lines { x, lines } => lines::draw(x, &self.axis, lines),
        }
    }

    /// The names of the lines that are drawn, with their colours as CSS has them.
    pub fn legend(&self) -> Vec<(&str, String)> {
        let Marks::Lines { lines, .. } = &self.marks else {
            return Vec::new();
        };
        (lines.iter().enumerate())
            .filter(|(_, line)| !line.name.is_empty() && !line.points.is_empty())
            .map(|(index, line)| (line.name.as_str(), canvas::css_color(index)))
            .collect()
    }

    pub fn json(&self) -> Value {
        let mut chart = json!({"title": self.title, "unit": self.axis.unit.name()});
        match &self.marks {
            Marks::Bars(bars) => {
                let bar = |bar: &Bar| json!({"name": bar.name, "value": bar.value});
                chart["bars"] = bars.iter().map(bar).collect();
            }
            Marks::Lines { x, lines } => {
                let line = |line: &Line| json!({"name": line.name, "points": line.points});
                chart["x"] = json!({"name": x.name, "unit": x.unit.name()});
                chart["lines"] = lines.iter().map(line).collect();
            }
        }
        chart
    }
}
