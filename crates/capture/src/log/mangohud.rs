//! MangoHud's logs, whose columns and units vary by version.

use super::frame::{Logged, NANOSECOND_MS};
use crate::LoadError;
use crate::reader::Facts;
use crate::table::{Column, Head, Row, Table};

/// Names that mark a header.
pub const NAMES: &[&str] = &[
    "fps",
    "frametime",
    "cpu_load",
    "gpu_load",
    "elapsed",
    SUMMARY,
];
const SUMMARY: &str = "Average FPS";
const MICROSECOND_MS: f64 = 1e-3;

#[derive(Clone)]
pub struct Columns {
    frametime: Column,
    /// The milliseconds in one unit of `frametime`.
    unit_ms: f64,
    fps: Column,
    gpu_load: Column,
    elapsed: Column,
}

impl Columns {
    /// `None` if it is not MangoHud's.
    pub fn find(table: &Table) -> Result<Option<Self>, LoadError> {
        let head = &table.head;
        let has_times = head.has("frametime") || head.has("fps");
        if head.has(SUMMARY) && !has_times {
            return Err(head.fault(
                "this is MangoHud's summary, which holds no frames; give the log of the same name without _summary",
            ));
        } else if !has_times
            || ["MsBetweenPresents", "CPUBusy", "ProcessID"]
                .iter()
                .any(|name| head.has(name))
        {
            return Ok(None);
        }
        let mut columns = Self {
            frametime: head.column("frametime")?,
            unit_ms: 1.0,
            fps: head.column("fps")?,
            gpu_load: head.column("gpu_load")?,
            elapsed: head.column("elapsed")?,
        };
        if columns.frametime.exists() {
            columns.unit_ms = columns.find_unit(table)?;
        }
        let is_marked = NAMES
            .iter()
            .any(|&name| name != "frametime" && head.has(name));
        // PresentMon has a `FrameTime` too.
        Ok((is_marked || !facts(head).is_empty()).then_some(columns))
    }

    /// Microseconds up to 0.6, and milliseconds later. `fps` tells them apart, or else `elapsed`.
    fn find_unit(&self, table: &Table) -> Result<f64, LoadError> {
        let (mut by_fps, mut by_clock, mut times) = (Vec::new(), Vec::new(), Vec::new());
        let mut last_elapsed = None;
        table.sample(|row| {
            let elapsed = row.number(self.elapsed, 0.0..=f64::MAX);
            let step = elapsed.zip(std::mem::replace(&mut last_elapsed, elapsed));
            if let Some(time) = row.duration(self.frametime).filter(|&time| time > 0.0) {
                by_fps.extend(row.duration(self.fps).map(|fps| 1e3 / fps / time));
                by_clock.extend(step.map(|(now, last)| (now - last) * NANOSECOND_MS / time));
                times.push(time);
            }
        });
        let median = |values: &mut Vec<f64>| {
            values.sort_by(f64::total_cmp);
            values.get(values.len() / 2).copied()
        };
        let near = |ratio: f64| {
            [1.0, MICROSECOND_MS]
                .into_iter()
                .find(|unit| (0.5..2.0).contains(&(ratio / unit)))
        };
        let unit = match (
            median(&mut by_fps).or(median(&mut by_clock)),
            median(&mut times),
        ) {
            (Some(ratio), _) => near(ratio),
            // In microseconds this would be over 5,000 fps.
            (None, time) => (time < Some(200.0)).then_some(1.0),
        };
        unit.ok_or_else(|| {
            table.head.fault("frametime may be in milliseconds or in microseconds, and no column fps or elapsed shows which")
        })
    }

    pub fn parse(&self, row: &Row) -> Logged {
        let interval_ms = match self.frametime.exists() {
            true => row.duration(self.frametime).map(|time| time * self.unit_ms),
            false => row
                .duration(self.fps)
                .filter(|&fps| fps > 1e-9)
                .map(|fps| 1e3 / fps),
        };
        Logged {
            interval_ms,
            clock_ms: row
                .number(self.elapsed, 0.0..=1e19)
                .map(|ns| ns * NANOSECOND_MS),
            // Without a sensor it is 0 or -1.
            gpu_load: row
                .instant(self.gpu_load)
                .map(|percent| percent.max(0.0) / 100.0),
            ..Logged::default()
        }
    }
}

/// The line of names that starts with `os`, and the line of values under it.
pub fn facts(head: &Head) -> Facts {
    let cells = |line: &String| -> Vec<String> {
        let delimiter = Some(char::from(head.delimiter)).filter(|&own| line.contains(own));
        let cells = line.split(delimiter.unwrap_or(','));
        cells
            .map(|cell| cell.trim().trim_matches('"').into())
            .collect()
    };
    let mut lines = (head.above.iter().filter(|line| !line.is_empty()).map(cells))
        .skip_while(|names| names.len() < 3 || !names[0].eq_ignore_ascii_case("os"));
    match (lines.next(), lines.next()) {
        // MangoHud does not quote, so a comma in a name shifts the values after it.
        (Some(names), Some(values)) if values.len() <= names.len() => {
            names.into_iter().zip(values).collect()
        }
        _ => Vec::new(),
    }
}
