//! Takes the engine's events off the frame thread: into statistics, the captures and the overlay.

use super::tour::Tour;
use super::{Recording, Session};
use crate::engine::Picture;
use crate::engine::ports::{Event, Setup, Sink};
use crate::lock;
use crate::report::output::{create_new, shown};
use crate::report::write_png;
use crate::timing::{Analysis, AnnotatedRecord};
use anyhow::{Context as _, Result};
use std::fs::File;
use std::io::BufWriter;
use std::path::PathBuf;
use std::sync::atomic::Ordering;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};

/// Several polls' worth at the highest frame rates. When it is full the sender waits: no record is lost.
const CAPACITY: usize = 8192;

#[derive(Clone)]
pub struct Outbox(SyncSender<Event>);

impl Sink for Outbox {
    fn send(&self, event: Event) {
        // The receiver lives as long as the runner that owns both ends.
        let _ = self.0.send(event);
    }
}

pub struct Recorder {
    events: Receiver<Event>,
    /// The files that the command line asked for.
    pub recording: Recording,
    /// Whether the frames are left out of those.
    pub probing: bool,
    /// The capture that the R key started, and its name.
    by_key: Option<(Recording, String)>,
    /// Whether the overlay will be drawn, and so needs the frames.
    keeps_history: bool,
    pub tour: Option<Tour>,
}

impl Recorder {
    pub fn new(recording: Recording, keeps_history: bool, tour: Option<Tour>) -> (Self, Outbox) {
        let (sender, events) = sync_channel(CAPACITY);
        (
            Self {
                events,
                recording,
                probing: false,
                by_key: None,
                keeps_history,
                tour,
            },
            Outbox(sender),
        )
    }

    /// Takes the events so far, and returns whether more are waiting. A file of the command line's
    /// that fails ends the run.
    pub fn record(&mut self, session: &Session, analysis: &mut Analysis) -> bool {
        // No more than the queue holds, so that a round ends however fast frames come.
        let mut taken = 0;
        while taken < CAPACITY
            && let Ok(event) = self.events.try_recv()
        {
            taken += 1;
            match event {
                Event::Frame(record) => {
                    analysis.push(&record);
                    self.take_frame(&record, session);
                }
                Event::Configured(setup) => self.take_setup(setup, session),
                Event::GpuSlowdown(factor) => lock(&session.history).gpu_slowdown = Some(factor),
                Event::Notice(why) => session.notify(why),
                Event::Screenshot(picture) => session.notify(match save_picture(&picture) {
                    Ok(name) => format!("Saved {name}"),
                    Err(error) => format!("No screenshot: {error:#}"),
                }),
            }
        }
        self.recording.flush();
        if let Some((capture, _)) = &mut self.by_key {
            capture.flush();
            if capture.has_failed() {
                session.wants_capture.store(false, Ordering::Relaxed);
            }
        }
        if !session.wants_capture.load(Ordering::Relaxed) {
            self.stop_capture(session);
        }
        session.follow_frames();
        if let Some(tour) = &mut self.tour {
            tour.go_on(session);
        }
        if self.recording.has_failed() {
            super::quit();
        }
        taken == CAPACITY
    }

    /// Takes the last events of a run, and ends the capture that a key began.
    pub fn end_run(&mut self, session: &Session, analysis: &mut Analysis) {
        self.record(session, analysis);
        session.wants_capture.store(false, Ordering::Relaxed);
        self.stop_capture(session);
    }

    fn take_frame(&mut self, record: &AnnotatedRecord, session: &Session) {
        if !self.probing {
            self.recording.write(record);
        }
        if self.by_key.is_none() && session.wants_capture.load(Ordering::Relaxed) {
            self.start_capture(session);
        }
        if let Some((capture, _)) = &mut self.by_key {
            capture.details = self.recording.details;
            capture.write(record);
        }
        if self.keeps_history {
            lock(&session.history).push(record);
        }
        session.progress[0].fetch_add(1, Ordering::Relaxed);
    }

    fn take_setup(&mut self, setup: Setup, session: &Session) {
        let details = &mut self.recording.details;
        details.resolution = Some([setup.extent.width, setup.extent.height]);
        details.size = setup.workload_size;
        lock(&session.history).configured(setup);
        self.tour.iter_mut().for_each(Tour::arrive);
    }

    fn start_capture(&mut self, session: &Session) {
        match create_under_new_name("csv") {
            Ok((path, _)) => {
                let name = shown(&path);
                lock(&session.history).capturing = true;
                session.notify(format!("Recording to {name}; R stops"));
                self.by_key = Some((self.recording.another(path), name));
            }
            Err(error) => {
                session.wants_capture.store(false, Ordering::Relaxed);
                session.notify(format!("No capture: {error:#}"));
            }
        }
    }

    fn stop_capture(&mut self, session: &Session) {
        if let Some((capture, name)) = self.by_key.take() {
            lock(&session.history).capturing = false;
            session.notify(match capture.finish(true) {
                Ok(()) => format!("Saved {name}"),
                Err(error) => format!("Recording stopped: {error:#}"),
            });
        }
    }
}

/// `inflight-NNN` in the current folder.
fn create_under_new_name(extension: &str) -> Result<(PathBuf, File)> {
    create_new(|number| format!("inflight-{number:03}.{extension}").into())
        .context("cannot create a file in the current folder")
}

fn save_picture(picture: &Picture) -> Result<String> {
    let (path, file) = create_under_new_name("png")?;
    write_png(picture, BufWriter::new(file))?;
    Ok(shown(&path))
}
