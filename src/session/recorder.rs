//! Takes the engine's events off the frame thread: into statistics, the capture and the overlay.

use super::Session;
use crate::capture::CsvWriter;
use crate::engine::Picture;
use crate::engine::ports::{Event, Sink};
use crate::lock;
use crate::report::{Origin, write_png};
use crate::timing::Statistics;
use anyhow::{Context as _, Result};
use std::fs::File;
use std::io::{BufWriter, ErrorKind};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::time::Duration;

/// The recorder polls, because waking it would cost the frame thread a system call a frame.
const POLL: Duration = Duration::from_millis(20);
/// Several polls' worth at the highest frame rates. When it is full the sender waits: no record is lost.
const CAPACITY: usize = 8192;

pub struct Outbox(SyncSender<Event>);

impl Sink for Outbox {
    fn send(&self, event: Event) {
        // The receiver lives as long as the runner that owns both ends.
        let _ = self.0.send(event);
    }
}

pub struct Recorder {
    events: Receiver<Event>,
    pub csv: Option<CsvWriter<File>>,
    /// Whether the overlay will be drawn, and so needs the frames.
    keeps_history: bool,
}

impl Recorder {
    pub fn new(keeps_history: bool) -> (Self, Outbox) {
        let (sender, events) = sync_channel(CAPACITY);
        (
            Self {
                events,
                csv: None,
                keeps_history,
            },
            Outbox(sender),
        )
    }

    /// Records until `done` is set and the thread unparked. A capture that fails ends the run.
    pub fn record(&mut self, session: &Session, done: &AtomicBool) -> Result<Statistics> {
        let (mut statistics, mut written) = (Statistics::default(), Ok(()));
        loop {
            let last_round = done.load(Ordering::Acquire);
            while let Ok(event) = self.events.try_recv() {
                match event {
                    Event::Frame(record) => {
                        statistics.push(&record);
                        if let Some(csv) = &mut self.csv {
                            written = written.and_then(|()| csv.write(&record));
                        }
                        if self.keeps_history {
                            lock(&session.history).push(&record);
                        }
                        session.progress[0].fetch_add(1, Ordering::Relaxed);
                    }
                    Event::Configured(setup) => lock(&session.history).configured(setup),
                    Event::Refused(why) => session.notify(why),
                    Event::Screenshot(picture) => {
                        session.notify(match save_under_new_name(&picture) {
                            Ok(name) => format!("Saved {name}"),
                            Err(error) => format!("No screenshot: {error:#}"),
                        })
                    }
                }
            }
            if let Some(csv) = &mut self.csv {
                written = written.and_then(|()| csv.flush());
            }
            if last_round {
                return written
                    .map(|()| statistics)
                    .context("cannot write the CSV file");
            }
            if written.is_err() {
                super::quit();
            }
            std::thread::park_timeout(POLL);
        }
    }
}

pub fn create_csv(path: &Path, origin: &Origin) -> Result<CsvWriter<File>> {
    let facts = [
        ("program", concat!("inflight ", env!("CARGO_PKG_VERSION"))),
        ("device", &origin.device),
        ("device_type", origin.kind),
        ("driver", origin.driver.as_deref().unwrap_or_default()),
    ];
    File::create(path)
        .and_then(|file| CsvWriter::new(file, &facts))
        .with_context(|| format!("cannot write {}", path.display()))
}

fn save_under_new_name(picture: &Picture) -> Result<String> {
    let mut number = 0;
    loop {
        number += 1;
        let name = format!("inflight-{number:03}.png");
        match File::create_new(&name) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
            file => {
                write_png(
                    picture,
                    BufWriter::new(file.with_context(|| format!("cannot create {name}"))?),
                )?;
                return Ok(name);
            }
        }
    }
}
