//! The pacer in a loop with no Vulkan. A worker thread stands in for the GPU, as an encoder or
//! another graphics API could.
//!
//! `cargo run --example pacer_alone --no-default-features`

use inflight::pacing::{Clock, GpuReport, PacerConfig, Tracker};
use inflight::timing::{
    FrameId, GpuInterval, LoopConfig, Phase, Queue, Statistics, Summary, millis,
};
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::thread::{self, sleep};
use std::time::{Duration, Instant};

const CPU_WORK: Duration = Duration::from_millis(2);
const WORKER_WORK: Duration = Duration::from_millis(8);
const FRAMES: u64 = 120;
/// The pacer spends the first frames learning.
const WARM_UP: u64 = 20;

/// The time, and the worker's results.
struct WorkerClock {
    epoch: Instant,
    results: Receiver<GpuInterval>,
    /// A result that ended a sleep, and that the tracker has not heard of.
    received: Option<GpuInterval>,
    in_flight: u32,
}

impl Clock for WorkerClock {
    type Error = RecvTimeoutError;

    fn catch_up(&mut self, tracker: &mut Tracker) -> f64 {
        for interval in (self.received.take().into_iter()).chain(self.results.try_iter()) {
            let report = GpuReport {
                intervals: &[interval],
                done_ms: millis(self.epoch.elapsed()),
                clock_error_ms: None,
            };
            tracker.finished(Queue::Graphics, report);
            self.in_flight -= 1;
        }
        millis(self.epoch.elapsed())
    }

    fn sleep_toward(&mut self, deadline_ms: f64) -> Result<Option<f64>, Self::Error> {
        let left = Duration::from_secs_f64(deadline_ms / 1e3).saturating_sub(self.epoch.elapsed());
        match self.results.recv_timeout(left) {
            Err(RecvTimeoutError::Timeout) => return Ok(Some(millis(self.epoch.elapsed()))),
            result => self.received = Some(result?),
        }
        Ok(None)
    }
}

fn run(pacing: PacerConfig) -> Result<Summary, Box<dyn std::error::Error>> {
    let epoch = Instant::now();
    let now_ms = move || millis(epoch.elapsed());
    let ((submit, submitted), (finish, results)) = (channel(), channel());
    thread::spawn(move || {
        submitted.iter().try_for_each(|()| {
            let begin_ms = now_ms();
            sleep(WORKER_WORK);
            let interval = GpuInterval::new(Queue::Graphics, Some(begin_ms), now_ms() - begin_ms);
            finish.send(interval).ok()
        })
    });
    let mut clock = WorkerClock {
        epoch,
        results,
        received: None,
        in_flight: 0,
    };
    let config = LoopConfig {
        pacing,
        ..LoopConfig::default()
    };
    let (mut tracker, mut statistics) = (Tracker::new(config)?, Statistics::default());

    for frame in 0..FRAMES {
        tracker.begin(FrameId(frame), now_ms());
        if clock.in_flight == config.depth {
            clock.received = Some(clock.results.recv()?);
        }
        tracker.end_phase(Phase::SlotWait, now_ms());
        tracker.wait_to_start(&mut clock)?; // Read input only after this.

        sleep(CPU_WORK);
        tracker.end_phase(Phase::Work, now_ms());
        tracker.submitted(Queue::Graphics);
        submit.send(())?;
        clock.in_flight += 1;
        tracker.end();

        while let Some(mut record) = tracker.pop() {
            record.warmup = record.frame.0 < WARM_UP;
            statistics.push(&record);
        }
    }
    Ok(statistics.summary())
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    for (name, pacing) in [
        ("unpaced", PacerConfig::UNPACED),
        ("paced", PacerConfig::default()),
    ] {
        let summary = run(pacing)?;
        let (fps, latency_ms) = summary
            .fps
            .zip(summary.latency_ms)
            .ok_or("no frame was measured")?;
        println!("{name}: {fps:.1} fps, latency {:.1} ms", latency_ms.mean);
    }
    Ok(())
}
