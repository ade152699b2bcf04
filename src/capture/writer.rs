//! Frame records as CSV: `#` lines about the run, a header, and a row for every frame.

use crate::timing::{FrameRecord, Phase};
use std::fmt::Write as _;
use std::io::{self, Write};

enum Cell {
    Count(Option<u64>),
    Ms(Option<f64>),
    Number(Option<f64>),
    Text(&'static str),
}
use Cell::{Count, Ms, Number, Text};

type Column = (&'static str, fn(&FrameRecord) -> Cell);

const COLUMNS: &[Column] = &[
    ("frame", |r| Count(Some(r.frame.0))),
    ("mode", |r| Text(r.settings.mode.name())),
    ("frames_in_flight", |r| {
        Count(Some(r.settings.depth().into()))
    }),
    ("warmup", |r| Count(Some(r.warmup.into()))),
    ("start_ms", |r| Ms(Some(r.start_ms()))),
    ("input_ms", |r| Ms(Some(r.input_ms))),
    ("submit_ms", |r| Ms(Some(r.submit_ms()))),
    ("gpu_begin_ms", |r| Ms(r.gpu_begin_ms)),
    ("gpu_end_ms", |r| Ms(r.gpu_end_ms())),
    ("done_ms", |r| Ms(Some(r.done_ms))),
    ("presented_ms", |r| Ms(r.presented_ms)),
    ("displayed_ms", |r| Ms(r.displayed_ms)),
    ("cpu_ms", |r| Ms(Some(r.cpu_ms()))),
    ("gpu_ms", |r| Ms(r.gpu_ms)),
    ("compose_ms", |r| Ms(r.compose_ms)),
    ("slot_wait_ms", |r| phase(r, Phase::SlotWait)),
    ("pace_wait_ms", |r| phase(r, Phase::PaceWait)),
    ("latch_wait_ms", |r| phase(r, Phase::LatchWait)),
    ("acquire_wait_ms", |r| phase(r, Phase::AcquireWait)),
    ("present_wait_ms", |r| {
        Ms(Some(
            [Phase::IdleWait, Phase::QueueWait, Phase::PresentWait]
                .map(|phase| r.phase_ms(phase))
                .iter()
                .sum(),
        ))
    }),
    ("reconfigure_ms", |r| phase(r, Phase::Reconfigure)),
    ("collect_cpu_ms", |r| phase(r, Phase::Collect)),
    ("submit_cpu_ms", |r| phase(r, Phase::Submit)),
    ("compose_cpu_ms", |r| phase(r, Phase::Compose)),
    ("overlay_cpu_ms", |r| Ms(Some(r.overlay_cpu_ms))),
    ("gpu_load_ms", |r| Ms(r.gpu_load_ms)),
    ("compose_begin_ms", |r| Ms(r.compose_begin_ms)),
    ("clock_error_ms", |r| Ms(r.clock_error_ms)),
    ("stale_uniform", |r| Count(Some(r.stale_uniform.into()))),
    ("slot", |r| Count(Some(r.slot.into()))),
    ("image", |r| Count(r.image.map(u64::from))),
    ("images", |r| Count(Some(r.settings.images.into()))),
    ("present_mode", |r| {
        Text(r.settings.present_mode.map_or("", |mode| mode.name()))
    }),
    ("workload", |r| Text(r.settings.workload)),
    ("asked_cpu_ms", |r| Number(Some(r.settings.load.cpu_ms))),
    ("asked_gpu_ms", |r| Number(Some(r.settings.load.gpu_ms))),
    ("jitter_percent", |r| {
        Number(Some(r.settings.load.jitter_percent))
    }),
    ("pacer", |r| {
        Text(r.settings.active_pacer().map_or("", |pacer| pacer.name()))
    }),
    ("budget_percent", |r| {
        Number(r.settings.active_budget_percent())
    }),
    ("fps_cap", |r| Number(r.settings.fps_cap)),
    ("refresh_hz", |r| Number(r.settings.refresh_hz)),
    ("animation_ms", |r| Ms(Some(r.animation_ms))),
    ("forecast_gpu_done_ms", |r| {
        Ms(r.forecast.map(|forecast| forecast.gpu_done_ms))
    }),
];

fn phase(record: &FrameRecord, phase: Phase) -> Cell {
    Ms(Some(record.phase_ms(phase)))
}

/// Writes records as they come. What is unknown stays empty.
pub struct CsvWriter<W: Write> {
    csv: csv::Writer<W>,
    cell: String,
}

impl<W: Write> CsvWriter<W> {
    /// Writes a `# key: value` line for each fact, then the header.
    pub fn new(mut out: W, facts: &[(&str, &str)]) -> io::Result<Self> {
        for (key, value) in facts {
            // Nothing in a value may start a cell or a row of its own in a spreadsheet.
            let value = value.replace(
                |c: char| c.is_control() || matches!(c, ',' | ';' | '"'),
                " ",
            );
            writeln!(out, "# {key}: {value}")?;
        }
        let mut csv = csv::Writer::from_writer(out);
        csv.write_record(COLUMNS.iter().map(|(name, _)| name))?;
        Ok(Self {
            csv,
            cell: String::new(),
        })
    }

    /// Adds a frame's row.
    pub fn write(&mut self, record: &FrameRecord) -> io::Result<()> {
        for (_, read) in COLUMNS {
            self.cell.clear();
            match read(record) {
                Count(None) | Ms(None) | Number(None) => Ok(()),
                Count(Some(count)) => write!(self.cell, "{count}"),
                Ms(Some(ms)) => write!(self.cell, "{ms:.6}"),
                Number(Some(number)) => write!(self.cell, "{number}"),
                Text(text) => self.cell.write_str(text),
            }
            .map_err(io::Error::other)?;
            self.csv.write_field(&self.cell)?;
        }
        Ok(self.csv.write_record(None::<&[u8]>)?)
    }

    /// Hands every row so far to the underlying writer.
    pub fn flush(&mut self) -> io::Result<()> {
        self.csv.flush()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::timing::fixtures::pipeline;

    #[test]
    fn a_row_has_the_frames_times_and_leaves_the_unknown_empty() -> io::Result<()> {
        let mut bytes = Vec::new();
        let mut writer = CsvWriter::new(&mut bytes, &[("device", "a,=b\nc")])?;
        writer.write(&pipeline(2, &[(1.0, 4.0); 3])[2])?;
        drop(writer);
        let text = String::from_utf8_lossy(&bytes);
        let lines: Vec<_> = text.lines().collect();
        assert_eq!(lines[0], "# device: a =b c");
        assert!(lines[1].starts_with(
            "frame,mode,frames_in_flight,warmup,start_ms,input_ms,submit_ms,gpu_begin_ms,"
        ));
        let times = "2,fences,2,0,5.000000,5.000000,6.000000,9.000000,13.000000,13.000000,,,1.000000,4.000000,";
        assert!(lines[2].starts_with(times), "{}", lines[2]);
        assert_eq!(lines.len(), 3);
        Ok(())
    }
}
