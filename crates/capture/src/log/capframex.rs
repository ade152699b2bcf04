//! CapFrameX's JSON, which has an array for each column of each run.
//!
//! It is turned into the rows of CapFrameX's CSV, so that one reader knows what the columns mean.

mod json;

use crate::LoadError;
use json::Session;
use std::io::{self, Read, Write as _};

/// The column that numbers the runs of a file that has several.
pub const RUN: &str = "CapFrameXRun";

/// The arrays that are read, and the column that each becomes.
const COLUMNS: [(&str, &str); 15] = [
    ("MsBetweenPresents", "MsBetweenPresents"),
    ("MsBetweenDisplayChange", "MsBetweenDisplayChange"),
    ("MsInPresentAPI", "MsInPresentAPI"),
    ("MsUntilRenderComplete", "MsUntilRenderComplete"),
    ("MsUntilDisplayed", "MsUntilDisplayed"),
    ("SyncInterval", "SyncInterval"),
    ("Dropped", "Dropped"),
    ("GpuActive", "MsGPUBusy"),
    ("CpuActive", "MsCPUBusy"),
    ("CPUBusy", "CPUBusy"),
    ("CPUWait", "CPUWait"),
    ("GPULatency", "GPULatency"),
    ("GPUTime", "GPUTime"),
    ("DisplayLatency", "DisplayLatency"),
    ("DisplayedTime", "DisplayedTime"),
];
/// The keys of `Info` that are read.
const INFO: [&str; 4] = [
    "ProcessName",
    "GPU",
    "GPUDriverVersion",
    "BaseDriverVersion",
];

/// Whether a file that begins with `opening` is a JSON object.
pub fn is_json(opening: &[u8]) -> bool {
    let inside = opening.trim_ascii_start().strip_prefix(b"{");
    inside.is_some_and(|inside| matches!(inside.trim_ascii_start(), [] | [b'"' | b'}', ..]))
}

/// Reads all of the JSON, and returns the text of the same frames as CSV.
pub fn as_csv(json: impl Read) -> Result<impl Read, LoadError> {
    let session = json::read(json)?;
    if session.runs.is_empty() {
        return Err(LoadError::Unsupported(
            "this JSON has no Runs with frames, so it is no capture of CapFrameX; for a run of inflight, give the file of --csv",
        ));
    }
    // CapFrameX fills the arrays that it did not measure with zeros.
    let is_used = |&column: &usize| {
        let is_flag = matches!(COLUMNS[column].0, "SyncInterval" | "Dropped");
        (session.runs.iter())
            .any(|run| run[column].is_measured() || is_flag && run[column].len() > 0)
    };
    let columns: Vec<_> = (0..COLUMNS.len()).filter(is_used).collect();
    let [process, gpu, driver, base_driver] =
        (session.info.each_ref()).map(|text| text.replace(char::is_control, " "));
    let mut text = format!("//GPU={gpu}\n//driver={driver}\n//Base Driver Version={base_driver}\n");
    text += &format!("Application,{RUN}");
    text.extend(
        columns
            .iter()
            .map(|&column| format!(",{}", COLUMNS[column].1)),
    );
    Ok(Rows {
        application: format!("\"{}\"", process.replace('"', "\"\"")),
        session,
        columns,
        run: 0,
        frame: 0,
        pending: io::Cursor::new((text + "\n").into()),
    })
}

/// Writes each row when it is asked for, so that the text is never in memory as a whole.
struct Rows {
    session: Session,
    application: String,
    /// Places in [`COLUMNS`].
    columns: Vec<usize>,
    /// The next row's.
    run: usize,
    frame: usize,
    pending: io::Cursor<Vec<u8>>,
}

impl Rows {
    fn write_next(&mut self) -> io::Result<()> {
        let runs = &self.session.runs;
        let Some(run) = runs.get(self.run) else {
            return Ok(());
        };
        self.pending.set_position(0);
        let row = self.pending.get_mut();
        row.clear();
        write!(row, "{},", self.application)?;
        if runs.len() > 1 {
            write!(row, "{}", self.run + 1)?;
        }
        for &column in &self.columns {
            row.push(b',');
            if let Some(value) = run[column].get(self.frame) {
                crate::decimal::push_ms(row, value);
            }
        }
        row.push(b'\n');
        self.frame += 1;
        if self.frame == run[0].len() {
            (self.run, self.frame) = (self.run + 1, 0);
        }
        Ok(())
    }
}

impl Read for Rows {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if self.pending.position() == self.pending.get_ref().len() as u64 {
            self.write_next()?;
        }
        self.pending.read(out)
    }
}
