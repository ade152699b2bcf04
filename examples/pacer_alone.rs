//! The pacer in a loop with no Vulkan. A worker thread stands in for the GPU, as an encoder or
//! another graphics API could.
//!
//! `cargo run --example pacer_alone --no-default-features`

use inflight::pacing::Schedule;
use inflight::timing::{FrameId, FrameRecord, Mode, Phase, Settings, Statistics, Summary, millis};
use std::sync::mpsc::channel;
use std::thread::{self, sleep};
use std::time::{Duration, Instant};

const CPU_WORK: Duration = Duration::from_millis(2);
const WORKER_WORK: Duration = Duration::from_millis(8);
const FRAMES: u64 = 120;
/// The pacer spends the first frames learning.
const WARM_UP: u64 = 20;

fn run(mode: Mode) -> Result<Summary, Box<dyn std::error::Error>> {
    let epoch = Instant::now();
    let now_ms = move || millis(epoch.elapsed());
    let ((submit, submitted), (finish, finished)) = (channel::<FrameRecord>(), channel());
    thread::spawn(move || {
        submitted.iter().try_for_each(|mut record| {
            let begin_ms = now_ms();
            sleep(WORKER_WORK);
            (record.gpu_begin_ms, record.gpu_ms) = (Some(begin_ms), Some(now_ms() - begin_ms));
            finish.send(record).ok()
        })
    });

    let settings = Settings {
        mode,
        ..Settings::default()
    };
    let mut schedule = Schedule::new(&settings, false);
    let (mut statistics, mut in_flight) = (Statistics::default(), 0);
    let mut note_finished =
        |schedule: &mut Schedule, in_flight: &mut u32, mut record: FrameRecord| {
            record.done_ms = now_ms();
            schedule.finished(&record);
            statistics.push(&record);
            *in_flight -= 1;
        };

    for frame in 0..FRAMES {
        let mut record = FrameRecord::new(FrameId(frame), settings, now_ms());
        record.warmup = frame < WARM_UP;
        if in_flight == settings.frames_in_flight {
            note_finished(&mut schedule, &mut in_flight, finished.recv()?);
        }
        record.end_phase(Phase::SlotWait, now_ms());

        // Sleep until the planned start. A frame that finishes meanwhile may change the plan.
        loop {
            let asked_ms = now_ms();
            let left_ms = schedule.plan(asked_ms).start_ms - asked_ms;
            match finished.recv_timeout(Duration::from_secs_f64(left_ms / 1e3)) {
                Ok(earlier) => note_finished(&mut schedule, &mut in_flight, earlier),
                Err(_) => break,
            }
        }
        record.end_phase(Phase::PaceWait, now_ms());

        record.sample_input(now_ms());
        sleep(CPU_WORK);
        record.end_phase(Phase::Work, now_ms());
        schedule.submitted(&record);
        submit.send(record)?;
        in_flight += 1;
    }
    Ok(statistics.summary())
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    for mode in [Mode::Fences, Mode::Paced] {
        let summary = run(mode)?;
        let (fps, latency_ms) = summary
            .fps
            .zip(summary.latency_ms)
            .ok_or("no frame was measured")?;
        println!("{mode}: {fps:.1} fps, latency {:.1} ms", latency_ms.mean);
    }
    Ok(())
}
