//! Frame records as CSV: `#` lines about the run, a header, and a row for every frame.

use super::columns::{
    COLUMNS, Cell, FORMAT_VERSION, FORMULA_STARTS, RunDetails, Source, VERSION_KEY,
};
use super::decimal::{push_integer, push_ms};
use super::fact;
use inflight_scenario::{AnnotatedRecord, Settings};
use std::io::{self, BufWriter, Write};

/// Writes records as they come. What is unknown stays empty.
///
/// The underlying writer only ever gets whole rows.
pub struct CsvWriter<W: Write> {
    out: BufWriter<W>,
    row: Vec<u8>,
    /// What the next rows say about their run.
    pub details: RunDetails,
}

impl<W: Write> CsvWriter<W> {
    /// Writes a `# key: value` line for the format's version and for each fact, then the header.
    pub fn new(out: W, facts: &[(&str, &str)]) -> io::Result<Self> {
        let mut out = super::buffered(out);
        writeln!(out, "# {VERSION_KEY}: {FORMAT_VERSION}")?;
        for (key, value) in facts {
            writeln!(out, "# {}: {}", fact::escape(key), fact::escape(value))?;
        }
        let names: Vec<_> = COLUMNS.iter().map(|(name, _)| *name).collect();
        writeln!(out, "{}", names.join(","))?;
        Ok(Self {
            out,
            row: Vec::new(),
            details: RunDetails::default(),
        })
    }

    /// As [`Self::new`], with a further line for each of the `settings` that the run begins with.
    pub fn with_settings(out: W, facts: &[(&str, &str)], settings: &Settings) -> io::Result<Self> {
        let mut own = Vec::new();
        for (name, source) in COLUMNS {
            if let Source::Setting(read) = source {
                let mut value = Vec::new();
                push_cell(&mut value, read(settings))?;
                own.push((*name, String::from_utf8_lossy(&value).into_owned()));
            }
        }
        let own = own.iter().map(|(name, value)| (*name, value.as_str()));
        let set = own.filter(|(_, value)| !value.is_empty());
        Self::new(out, &facts.iter().copied().chain(set).collect::<Vec<_>>())
    }

    /// Adds the row of a `FrameRecord`, or of an [`AnnotatedRecord`].
    pub fn write(&mut self, record: &(impl Into<AnnotatedRecord> + Copy)) -> io::Result<()> {
        let record = &(*record).into();
        self.row.clear();
        for (_, source) in COLUMNS {
            match source {
                Source::Frame(read) => push_cell(&mut self.row, read(record))?,
                Source::Setting(read) => push_cell(&mut self.row, read(&record.settings))?,
                Source::Run(read) => push_cell(&mut self.row, read(&self.details))?,
                Source::Intervals(write) => write(record, &mut self.row),
            }
            self.row.push(b',');
        }
        self.row.pop();
        self.row.push(b'\n');
        self.out.write_all(&self.row)
    }

    /// Hands every row so far to the underlying writer.
    pub fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

fn push_cell(row: &mut Vec<u8>, cell: Cell) -> io::Result<()> {
    match cell {
        Cell::Count(Some(count)) => push_integer(row, count),
        Cell::Ms(Some(ms)) if ms.is_finite() => push_ms(row, ms),
        Cell::Number(Some(number)) => write!(row, "{number}")?,
        Cell::Hex(Some(bits)) => write!(row, "{bits:#018x}")?,
        // A workload's name is the user's own.
        Cell::Text(text) => {
            let is_word = |c: char| c.is_alphanumeric() || matches!(c, '-' | '_' | ' ');
            let mark = if text.starts_with(FORMULA_STARTS) {
                "'"
            } else {
                ""
            };
            if mark.is_empty() && text.chars().all(is_word) {
                row.extend_from_slice(text.as_bytes());
            } else {
                write!(row, "\"{mark}{}\"", text.replace('"', "\"\""))?;
            }
        }
        _ => {}
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use inflight_scenario::fixtures::pipeline;

    #[test]
    fn a_row_has_the_frames_times_and_leaves_the_unknown_empty() -> io::Result<()> {
        let mut bytes = Vec::new();
        let mut writer = CsvWriter::new(&mut bytes, &[("device", "a,=b\nc")])?;
        let mut record = pipeline(2, &[(1.0, 4.25); 3])[2];
        record.settings.workload = "=sum(\"a\";b)";
        writer.write(&record)?;
        drop(writer);
        let text = String::from_utf8_lossy(&bytes);
        let lines: Vec<_> = text.lines().collect();
        assert_eq!(lines[..2], ["# format_version: 1", "# device: a%2C=b c"]);
        assert!(lines[2].starts_with(
            "frame,mode,frames_in_flight,warmup,start_ms,input_ms,submit_ms,gpu_begin_ms,"
        ));
        let times = "2,fences,2,0,5.25,5.25,6.25,9.5,13.75,13.75,,,1,4.25,";
        assert!(lines[3].starts_with(times), "{}", lines[3]);
        assert!(lines[3].contains(r#","'=sum(""a"";b)","#), "{}", lines[3]);
        assert_eq!(lines.len(), 4);
        Ok(())
    }
}
