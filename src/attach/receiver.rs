//! Reads what one device's layer sends, and writes the files that were asked for.

use crate::capture::{Capture, read_capture};
use crate::printable::shown;
use crate::report::Origin;
use crate::report::output::{self, Output, cannot_write};
use crate::session::{Files, Recording, WholeLines};
use crate::timing::{AnnotatedRecord, Phase};
use anyhow::{Context as _, Result};
use inflight_layer::protocol::{FramesAt, STATUS_MARK, Status, WARMUP_FRAMES};
use std::collections::VecDeque;
use std::io::{self, BufRead as _, BufReader, Read, Write as _};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, Ordering};

/// The latest frames whose costs are kept for the advice.
const COSTS_KEPT: usize = 2000;

/// The frames of one device.
pub struct Loop {
    pub status: Status,
    pub capture: Capture,
    /// The CPU's and the GPU's milliseconds of its latest frames.
    pub costs: Vec<(f64, f64)>,
    pub csv: Option<PathBuf>,
}

pub enum Received {
    /// With the first failure to write a file.
    Loop(Box<Loop>, Option<String>),
    /// No more submits than a program makes to probe a device, as they were sent.
    Brief(Vec<u8>),
    Nothing,
    Failed(String),
}

pub struct Receiver {
    files: Files,
    loops: AtomicU32,
}

impl Receiver {
    pub fn new(files: Files) -> Self {
        Self {
            files,
            loops: AtomicU32::new(0),
        }
    }

    pub fn receive(&self, stream: impl Read) -> Received {
        let mut lines = Lines::new(stream);
        while lines.status.frames_at != FramesAt::Presents || lines.rows == 0 {
            if lines.rows > WARMUP_FRAMES {
                break;
            } else if !lines.refill() {
                return match lines.rows {
                    0 => Received::Nothing,
                    _ => Received::Brief([lines.status_line, lines.unread.into()].concat()),
                };
            }
        }
        self.read(lines)
    }

    /// The loops, and what went wrong. A brief one counts only if there is no other.
    pub fn finish(&self, mut received: Vec<Received>) -> (Vec<Loop>, Vec<String>) {
        let briefs = received.iter().filter_map(|own| match own {
            Received::Brief(bytes) => Some(bytes),
            _ => None,
        });
        if let Some(longest) = briefs
            .max_by_key(|bytes| bytes.len())
            .filter(|_| self.loops.load(Ordering::Relaxed) == 0)
        {
            let mut lines = Lines::new(&longest[..]);
            lines.refill();
            let read = self.read(lines);
            received.push(read);
        }
        let (mut loops, mut problems) = (Vec::new(), Vec::new());
        for own in received {
            match own {
                Received::Loop(own, problem) => {
                    loops.push(*own);
                    problems.extend(problem);
                }
                Received::Failed(problem) => problems.push(problem),
                Received::Brief(_) | Received::Nothing => {}
            }
        }
        (loops, problems)
    }

    fn read(&self, mut lines: Lines<impl Read>) -> Received {
        let mut files = self.next_files();
        let csv = files.csv.take();
        lines.copy = csv.as_deref().map(CsvCopy::create);
        let first: Vec<u8> = lines.unread.iter().copied().collect();
        lines.write_copy(&first);
        let status = &lines.status;
        let origin = Origin {
            device: status.device.clone(),
            kind: status.device_type.clone(),
            driver: Some(status.driver.clone()),
            software: false,
        };
        let (mut recording, mut costs) = (Recording::new(files, &origin), VecDeque::new());
        let capture = read_capture(&mut lines, |record| {
            recording.write(record);
            costs.extend(cost(record));
            costs.drain(..costs.len().saturating_sub(COSTS_KEPT));
            Ok(())
        });
        let copied = lines.copy.map_or(Ok(()), |copy| copy?.close());
        let written = recording.finish(true).and(copied);
        match capture {
            Ok(capture) => {
                let own = Loop {
                    status: lines.status,
                    capture,
                    costs: costs.into(),
                    csv,
                };
                Received::Loop(
                    Box::new(own),
                    written.err().map(|error| format!("{error:#}")),
                )
            }
            Err(error) => Received::Failed(format!("cannot read the layer's frames: {error}")),
        }
    }

    /// The first loop gets the names that were given. Later ones get new files beside those.
    fn next_files(&self) -> Files {
        if self.loops.fetch_add(1, Ordering::Relaxed) == 0 {
            return self.files.clone();
        }
        let beside = |path: &Option<PathBuf>| {
            // A pipe or a device has nothing beside it.
            let path = path
                .as_ref()
                .filter(|path| path.is_file() || !path.exists())?;
            let made = output::create_new(|number| numbered(path, number + 1));
            made.inspect_err(|error| {
                eprintln!("inflight: cannot write beside {}: {error}", shown(path))
            })
            .ok()
        };
        let [csv, trace, presentmon] = [&self.files.csv, &self.files.trace, &self.files.presentmon]
            .map(|path| Some(beside(path)?.0));
        Files {
            csv,
            trace,
            presentmon,
            ..Files::default()
        }
    }
}

fn numbered(path: &Path, number: u32) -> PathBuf {
    let mut name = path.file_stem().unwrap_or_default().to_owned();
    name.push(format!("-{number}"));
    path.with_file_name(name)
        .with_added_extension(path.extension().unwrap_or_default())
}

fn cost(record: &AnnotatedRecord) -> Option<(f64, f64)> {
    let own =
        [Phase::BetweenFrames, Phase::Work, Phase::Submit].map(|phase| record.phase_ms(phase));
    (!record.warmup).then_some((own.iter().sum(), record.gpu_ms()? + record.compose_ms()?))
}

/// The capture as it comes, in the file that the user asked for.
struct CsvCopy {
    output: Output,
    file: WholeLines,
    failure: Option<io::Error>,
}

impl CsvCopy {
    fn create(path: &Path) -> Result<Self> {
        let (output, file) = Output::create(path)?;
        Ok(Self {
            output,
            file: file.into(),
            failure: None,
        })
    }

    fn close(self) -> Result<()> {
        let message = cannot_write(self.output.path());
        drop(self.file);
        let closed = self.output.close(self.failure.is_none());
        self.failure
            .map_or(Ok(()), Err)
            .context(message)
            .and(closed)
    }
}

/// The capture's whole lines, without those that hold a status.
struct Lines<R> {
    stream: BufReader<R>,
    status: Status,
    status_line: Vec<u8>,
    unread: VecDeque<u8>,
    /// The bytes of the facts and the header, once that has come.
    head_length: Option<usize>,
    rows: u64,
    is_being_read: bool,
    copy: Option<Result<CsvCopy>>,
}

impl<R: Read> Lines<R> {
    fn new(stream: R) -> Self {
        Self {
            stream: BufReader::with_capacity(64 << 10, stream),
            status: Status::default(),
            status_line: Vec::new(),
            unread: VecDeque::new(),
            head_length: None,
            rows: 0,
            is_being_read: false,
            copy: None,
        }
    }

    /// Takes the lines that have come, and waits for one if none has. Returns `false` at the end.
    /// A program that is killed may leave half a line, which is dropped.
    fn refill(&mut self) -> bool {
        let (mut line, mut new) = (Vec::new(), Vec::new());
        let mut has_line = false;
        while !has_line || self.stream.buffer().contains(&b'\n') {
            line.clear();
            if self.stream.read_until(b'\n', &mut line).is_err() || !line.ends_with(b"\n") {
                break;
            }
            has_line = true;
            match line.split_first() {
                Some((&STATUS_MARK, json)) => {
                    let status: Status = serde_json::from_slice(json).unwrap_or_default();
                    if status.frames_at == FramesAt::Presents
                        && self.status.frames_at != FramesAt::Presents
                        && !self.is_being_read
                    {
                        // Those were the submits with which the program got ready.
                        self.unread.truncate(self.head_length.unwrap_or(0));
                        self.rows = 0;
                    }
                    (self.status, self.status_line) = (status, line.clone());
                }
                first => {
                    new.extend(&line);
                    self.unread.extend(&line);
                    match self.head_length {
                        Some(_) => self.rows += 1,
                        None if first.is_some_and(|(&mark, _)| mark == b'#') => {}
                        None => self.head_length = Some(self.unread.len()),
                    }
                }
            }
        }
        self.write_copy(&new);
        has_line
    }

    fn write_copy(&mut self, lines: &[u8]) {
        if let Some(Ok(copy)) = &mut self.copy
            && copy.failure.is_none()
        {
            copy.failure = copy.file.write_all(lines).err();
        }
    }
}

impl<R: Read> Read for Lines<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        self.is_being_read = true;
        while self.unread.is_empty() && self.refill() {}
        self.unread.read(out)
    }
}
