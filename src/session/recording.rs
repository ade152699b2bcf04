//! The files that get every frame as the run goes: our CSV, the trace and PresentMon's CSV.

use crate::capture::{CsvWriter, PresentMonWriter, RunDetails, TraceWriter};
use crate::report::output::{Output, cannot_write};
use crate::report::{LoadFile, Origin, pipe};
use crate::timing::{AnnotatedRecord, Script};
use anyhow::{Context as _, Result};
use std::fs::File;
use std::io::{self, Seek, Write};
use std::path::PathBuf;

/// What to record.
#[derive(Clone, Default)]
pub struct Files {
    pub csv: Option<PathBuf>,
    pub trace: Option<PathBuf>,
    pub presentmon: Option<PathBuf>,
    /// The names of the load files that the runs will use.
    pub loads: Vec<String>,
    /// What was assumed of each, once they have been read.
    pub load_notes: Vec<Vec<String>>,
}

/// The files are made at the first frame, so that a run which cannot start leaves none.
pub struct Recording {
    files: Files,
    facts: Vec<(String, String)>,
    process_id: u32,
    streams: Option<Vec<Stream>>,
    /// The first failure. The other files go on until the run has ended.
    failure: Option<anyhow::Error>,
    pub details: RunDetails,
    /// How many frames the run still has, if that is known. The last waits for the checksum.
    frames_left: Option<u64>,
    last_frame: Option<AnnotatedRecord>,
}

struct Stream {
    output: Output,
    /// `None` once it has failed.
    writer: Option<Writer>,
}

enum Writer {
    Csv(CsvWriter<WholeLines>),
    Trace(Box<TraceWriter<WholeLines>>),
    PresentMon(Box<PresentMonWriter<WholeLines>>),
}

impl Recording {
    pub fn new(files: Files, origin: &Origin) -> Self {
        let loads = (1..).zip(&files.loads);
        let loads = loads.flat_map(|(number, name)| {
            let notes = files.load_notes.get(number as usize - 1);
            LoadFile {
                name: name.clone(),
                notes: notes.cloned().unwrap_or_default(),
            }
            .facts(number)
        });
        Self {
            facts: origin.facts().into_iter().chain(loads).collect(),
            // The simulator's files are the same each time.
            process_id: origin.driver.as_ref().map_or(0, |_| std::process::id()),
            files,
            streams: None,
            failure: None,
            details: RunDetails::default(),
            frames_left: None,
            last_frame: None,
        }
    }

    /// Another recording of the same run, as a CSV at `path`.
    pub fn another(&self, path: PathBuf) -> Self {
        Self {
            files: Files {
                csv: Some(path),
                ..Files::default()
            },
            facts: self.facts.clone(),
            streams: None,
            failure: None,
            frames_left: None,
            last_frame: None,
            ..*self
        }
    }

    pub fn begin_run(&mut self, script: &Script) {
        let mut loads = (1..).zip(&self.files.loads);
        let load = loads.find(|(_, name)| Some(name.as_str()) == script.name());
        self.details.load_file = load.map(|(number, _)| number);
        self.frames_left = script.total_frames();
    }

    pub fn write(&mut self, record: &AnnotatedRecord) {
        self.frames_left = self.frames_left.and_then(|left| left.checked_sub(1));
        if self.frames_left == Some(0) {
            self.last_frame = Some(*record);
            return;
        }
        if self.streams.is_none() {
            self.open(record);
        }
        let details = self.details;
        self.each(|writer| match writer {
            Writer::Csv(csv) => {
                csv.details = details;
                csv.write(record)
            }
            Writer::Trace(trace) => trace.write(record),
            Writer::PresentMon(presentmon) => {
                presentmon.details = details;
                presentmon.write(record)
            }
        });
    }

    pub fn flush(&mut self) {
        self.each(|writer| match writer {
            Writer::Csv(csv) => csv.flush(),
            Writer::Trace(trace) => trace.flush(),
            Writer::PresentMon(presentmon) => presentmon.flush(),
        });
    }

    pub fn has_failed(&self) -> bool {
        self.failure.is_some()
    }

    pub fn end_run(&mut self, checksum: Option<u64>) -> Result<()> {
        if let Some(record) = self.last_frame.take() {
            self.details.checksum = checksum;
            self.write(&record);
            self.details.checksum = None;
        }
        self.flush();
        self.failure.take().map_or(Ok(()), Err)
    }

    /// Closes the files. They take earlier files' places only if the command was `complete`.
    pub fn finish(mut self, complete: bool) -> Result<()> {
        self.each(|writer| match writer {
            Writer::Trace(trace) => trace.finish(),
            _ => Ok(()),
        });
        let mut result = self.end_run(None);
        for Stream { output, writer } in self.streams.into_iter().flatten() {
            drop(writer);
            let closed = output.close(complete && result.is_ok());
            result = result.and(closed);
        }
        result
    }

    fn open(&mut self, first: &AnnotatedRecord) {
        let facts: Vec<_> = (self.facts.iter())
            .map(|(key, value)| (key.as_str(), value.as_str()))
            .collect();
        let streams = self.streams.insert(Vec::new());
        let mut open = |path: &Option<PathBuf>,
                        start: &dyn Fn(WholeLines) -> io::Result<Writer>| {
            let Some(path) = path else { return };
            let stream = Output::create(path).and_then(|(output, file)| {
                let writer = start(file.into()).with_context(|| cannot_write(path))?;
                let writer = Some(writer);
                Ok(Stream { output, writer })
            });
            match stream {
                Ok(stream) => streams.push(stream),
                Err(error) => _ = self.failure.get_or_insert(error),
            }
        };
        open(&self.files.csv, &|out| {
            CsvWriter::with_settings(out, &facts, &first.settings).map(Writer::Csv)
        });
        open(&self.files.trace, &|out| {
            Ok(Writer::Trace(TraceWriter::new(out, &facts)?.into()))
        });
        open(&self.files.presentmon, &|out| {
            Ok(Writer::PresentMon(
                PresentMonWriter::new(out, self.process_id)?.into(),
            ))
        });
    }

    fn each(&mut self, act: impl Fn(&mut Writer) -> io::Result<()>) {
        for Stream { output, writer } in self.streams.iter_mut().flatten() {
            if let Some(Err(error)) = writer.as_mut().map(&act) {
                *writer = None;
                let error = anyhow::Error::new(error).context(cannot_write(output.path()));
                self.failure.get_or_insert(error);
            }
        }
    }
}

/// A file that gets whole lines, and that a full disk leaves at the end of one. It is then closed.
pub struct WholeLines(Option<File>);

impl From<File> for WholeLines {
    fn from(file: File) -> Self {
        Self(Some(file))
    }
}

impl Write for WholeLines {
    fn write(&mut self, lines: &[u8]) -> io::Result<usize> {
        let mut file = self.0.take().ok_or(io::ErrorKind::BrokenPipe)?;
        let before = file.stream_position();
        if let Err(error) = pipe::write_all(&mut file, lines) {
            // A pipe has no position, and nothing to take back.
            if let (Ok(before), Ok(after)) = (before, file.stream_position()) {
                let written = lines.get(..after.saturating_sub(before) as usize);
                let last_end = written.and_then(|written| memchr::memrchr(b'\n', written));
                let whole = last_end.map_or(0, |end| end + 1);
                let _ = file.set_len(before + whole as u64);
            }
            return Err(error);
        }
        self.0 = Some(file);
        Ok(lines.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
