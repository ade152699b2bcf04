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
/// Samples are at least 1 ms apart. This leaves room for jitter.
const SHORTEST_SAMPLE_STEP_MS: f64 = 0.9;
/// How long before the log's start its first frame may have begun.
const LONGEST_LEAD_MS: f64 = 100.0;

#[derive(Clone)]
pub struct Columns {
    frametime: Column,
    /// The milliseconds in one unit of `frametime`.
    unit_ms: f64,
    fps: Column,
    gpu_load: Column,
    elapsed: Column,
    /// The milliseconds in one unit of `elapsed`.
    clock_unit_ms: f64,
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
        }
        // Other tools write `fps` and `frametime` too, so it takes more of its columns, or its facts.
        let others = ["fps", "cpu_load", "gpu_load", "elapsed"];
        let others = others.iter().filter(|name| head.has(name)).count();
        let has_columns = others >= if head.has("frametime") { 2 } else { 4 };
        if !has_times || !(has_columns || system_lines(head).next().is_some()) {
            return Ok(None);
        }
        let mut columns = Self {
            frametime: head.column("frametime")?,
            unit_ms: 1.0,
            fps: head.column("fps")?,
            gpu_load: head.column("gpu_load")?,
            elapsed: head.column("elapsed")?,
            clock_unit_ms: NANOSECOND_MS,
        };
        if columns.frametime.exists() {
            columns.unit_ms = columns.find_unit(table)?;
        }
        columns.clock_unit_ms = columns.find_clock_unit(table);
        Ok(Some(columns))
    }

    /// What cannot be known of a log that has lost columns.
    pub fn note(&self) -> Option<&'static str> {
        (!self.elapsed.exists()).then_some(
            "Each row is taken for a frame. Only the column elapsed, which is missing, would show whether the rows are samples.",
        )
    }

    /// Nanoseconds, unless that makes the rows closer together than both frames and samples can be.
    fn find_clock_unit(&self, table: &Table) -> f64 {
        let (mut steps, mut too_short, mut last_ms) = (0, 0, None);
        table.sample(|row| {
            let now_ms = self.clock_ms(row);
            let step = now_ms.zip(std::mem::replace(&mut last_ms, now_ms));
            if let Some(((now_ms, last_ms), frame_ms)) = step.zip(self.interval_ms(row)) {
                steps += 1;
                too_short +=
                    u32::from(now_ms - last_ms < SHORTEST_SAMPLE_STEP_MS.min(frame_ms / 2.0));
            }
        });
        match too_short * 2 > steps {
            true => MICROSECOND_MS,
            false => NANOSECOND_MS,
        }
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

    fn clock_ms(&self, row: &Row) -> Option<f64> {
        Some(row.number(self.elapsed, 0.0..=1e19)? * self.clock_unit_ms)
    }

    fn interval_ms(&self, row: &Row) -> Option<f64> {
        // A frame time of 0 gives an infinite rate, and an unset one can give any number.
        let any = 0.0..=f64::INFINITY;
        let ms = match self.frametime.exists() {
            true => row.number(self.frametime, any)? * self.unit_ms,
            false => 1e3 / row.number(self.fps, any)?,
        };
        Row::DURATION.contains(&ms).then_some(ms)
    }

    pub fn parse(&self, row: &Row) -> Logged {
        let clock_ms = self.clock_ms(row);
        let fits_log = |ms: &f64| clock_ms.is_none_or(|now_ms| *ms <= now_ms + LONGEST_LEAD_MS);
        Logged {
            interval_ms: self.interval_ms(row).filter(fits_log),
            clock_ms,
            // Without a sensor it is 0 or -1.
            gpu_load: row
                .instant(self.gpu_load)
                .map(|percent| percent.max(0.0) / 100.0),
            ..Logged::default()
        }
    }
}

/// The cells of the line of names that starts with `os`, and of the lines under it.
fn system_lines(head: &Head) -> impl Iterator<Item = Vec<String>> {
    let cells = |line: &String| -> Vec<String> {
        let delimiter = Some(char::from(head.delimiter)).filter(|&own| line.contains(own));
        let cells = line.split(delimiter.unwrap_or(','));
        cells
            .map(|cell| cell.trim().trim_matches('"').into())
            .collect()
    };
    (head.above.iter().filter(|line| !line.is_empty()).map(cells))
        .skip_while(|names| names.len() < 3 || !names[0].eq_ignore_ascii_case("os"))
}

pub fn facts(head: &Head) -> Facts {
    let mut lines = system_lines(head);
    match (lines.next(), lines.next()) {
        // MangoHud does not quote, so a comma in a name shifts the values after it.
        (Some(names), Some(values)) if values.len() <= names.len() => {
            names.into_iter().zip(values).collect()
        }
        _ => Vec::new(),
    }
}
