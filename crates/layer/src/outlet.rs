//! A thread that sends one device's records to the command, so that the program never waits for that.

use crate::guard::{self, Result};
use crate::protocol::{FramesAt, Options, STATUS_MARK, Status, UnixStream};
use crate::state::State;
use crate::threads;
use inflight_capture::CsvWriter;
use inflight_core::timing::FrameRecord;
use inflight_hud::Feed;
use inflight_vulkan::lock;
use std::collections::VecDeque;
use std::io::Write as _;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

/// How often records are sent. The thread polls, so that no frame has to wake it.
const POLL: Duration = Duration::from_millis(20);
/// How often the totals are sent. Any other news goes at once, since the program may be killed.
const TOTALS_AGE: Duration = Duration::from_millis(250);
/// A command that reads nothing for this long is taken for gone.
const PATIENCE: Duration = Duration::from_secs(2);
/// The longest that the program's end waits for the last records to be sent.
const LONGEST_FINISH: Duration = Duration::from_secs(4);
const FINISH_POLL: Duration = Duration::from_micros(200);

#[derive(Default)]
struct Shared {
    is_ending: AtomicBool,
    hud: Mutex<Option<Feed>>,
}

pub struct Outlet {
    shared: Arc<Shared>,
    thread: Mutex<Option<JoinHandle<()>>>,
}

impl Outlet {
    pub fn start(options: &'static Options, state: Arc<Mutex<State>>) -> Result<Self> {
        let shared = Arc::<Shared>::default();
        let own = shared.clone();
        let send = move || {
            guard::even_if_off(|| {
                serve(options, &state, &own)
                    .map_err(|error| format!("cannot send its frames: {error}").into())
            });
        };
        let builder = std::thread::Builder::new().name("inflight".into());
        let thread = threads::without_signals(|| builder.spawn(send))?;
        Ok(Self {
            shared,
            thread: Mutex::new(Some(thread)),
        })
    }

    /// Gives the HUD each record too.
    pub fn feed(&self, hud: Feed) {
        *lock(&self.shared.hud) = Some(hud);
    }

    /// Sends what is left, and ends the thread. Returns whether this call saw it end.
    pub fn finish(&self) -> bool {
        self.shared.is_ending.store(true, Ordering::Relaxed);
        let Some(thread) = lock(&self.thread).take() else {
            return false;
        };
        thread.thread().unpark();
        let began = Instant::now();
        while !thread.is_finished() && began.elapsed() < LONGEST_FINISH {
            std::thread::sleep(FINISH_POLL);
        }
        thread.is_finished()
    }
}

/// Says that this process has loaded the layer.
pub fn greet(options: &Options) -> Result<()> {
    UnixStream::connect(&options.socket)
        .map_err(|error| format!("inflight attach has ended: {error}"))?;
    Ok(())
}

fn serve(options: &Options, state: &Mutex<State>, shared: &Shared) -> Result<()> {
    let mut stream = UnixStream::connect(&options.socket)?;
    stream.set_write_timeout(Some(PATIENCE))?;
    let (mut records, mut csv) = (VecDeque::new(), None);
    let mut sent: Option<(Instant, Status)> = None;
    loop {
        std::thread::park_timeout(POLL);
        let is_ending = shared.is_ending.load(Ordering::Relaxed) || !guard::is_on();
        let status = take(&mut lock(state), &mut records, is_ending);
        let is_due = |(at, old): &(Instant, Status)| {
            *old != status && (is_ending || at.elapsed() >= TOTALS_AGE || has_news(old, &status))
        };
        if sent.as_ref().map_or(!records.is_empty(), is_due) {
            let line = [&[STATUS_MARK], &serde_json::to_vec(&status)?[..], b"\n"];
            stream.write_all(&line.concat())?;
            sent = Some((Instant::now(), status.clone()));
        }
        let hud = lock(&shared.hud).clone();
        for record in records.drain(..) {
            let csv = match &mut csv {
                Some(csv) => csv,
                None => csv.insert(CsvWriter::new(stream.try_clone()?, &facts(&status))?),
            };
            csv.write(&record)?;
            hud.iter().for_each(|hud| hud.push(&record));
        }
        csv.as_mut().map_or(Ok(()), CsvWriter::flush)?;
        if is_ending {
            // A child of a fork may have the socket too, so closing it would not end it.
            return Ok(stream.shutdown(std::net::Shutdown::Both)?);
        }
    }
}

/// Whether more than the totals has changed.
fn has_news(old: &Status, new: &Status) -> bool {
    *old != Status {
        frames: old.frames,
        waits: old.waits.clone(),
        ..new.clone()
    }
}

/// Moves the records that are whole to `records`, which is empty.
fn take(state: &mut State, records: &mut VecDeque<FrameRecord>, is_last: bool) -> Status {
    state.collect();
    if is_last {
        state.frames.finish(state.ms(Instant::now()));
        state.collect();
    }
    std::mem::swap(&mut state.records, records);
    state.frames.describe(&mut state.status, threads::name);
    if state.status.frames_at == FramesAt::Presents {
        // A few submits before the first present only got the program ready.
        records
            .retain(|own| !own.warmup || own.config.present_mode.is_some() || own.image.is_some());
    }
    state.status.clone()
}

fn facts(status: &Status) -> [(&str, &str); 5] {
    [
        ("program", concat!("inflight ", env!("CARGO_PKG_VERSION"))),
        ("application", &status.program),
        ("device", &status.device),
        ("device_type", &status.device_type),
        ("driver", &status.driver),
    ]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::protocol::UnixListener;

    /// As when a signal handler calls `exit` in the middle of one of the layer's calls.
    #[test]
    fn the_end_does_not_wait_for_a_lock_that_its_own_thread_holds() -> Result<()> {
        let socket = std::env::temp_dir().join(format!("inflight-outlet-{}", std::process::id()));
        let listener = UnixListener::bind(&socket)?;
        let options = Box::leak(Box::new(Options {
            socket,
            ..Options::default()
        }));
        let state = Arc::new(Mutex::new(State::new(options, Status::default())?));
        let _held = lock(&state);
        let outlet = Outlet::start(options, state.clone())?;
        let _connection = listener.accept()?;
        std::fs::remove_file(&options.socket)?;
        assert!(!outlet.finish());
        Ok(())
    }
}
