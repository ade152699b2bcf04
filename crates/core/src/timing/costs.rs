//! Gathers from our own records what the verdict needs to know of the usual frame.

use super::limit::LEAST_WAIT;
use super::{Cadence, FrameRecord, Phase, Samples, UsualFrame};

/// A cap or a display is waited for if this share of the frames waits. It is well under a half,
/// because under an uneven load only the light frames wait.
const WAITING_FRAMES: f64 = 0.25;
/// The thousandths of the frames that have to start on time. At a half, every other frame could be late.
const ON_TIME_THOUSANDTHS: u64 = 700;

#[derive(Clone, Debug, Default)]
pub(super) struct Costs {
    /// The frame thread's time outside its waits.
    busy: Samples,
    /// Each wait's time in the frames that had it, by phase.
    waits: [Samples; Phase::ALL.len()],
    /// The intervals between frames' starts, which a cap holds steadier than their ends.
    starts: Samples,
    last_start_ms: Option<f64>,
    cap: Waiting,
    display: Waiting,
}

#[derive(Clone, Debug, Default)]
struct Waiting {
    /// The latest frame's.
    period_ms: Option<f64>,
    frames: u64,
    waiting_frames: u64,
}

impl Waiting {
    fn push(&mut self, period_ms: Option<f64>, waited_ms: impl FnOnce() -> f64) {
        self.period_ms = period_ms;
        if let Some(period_ms) = period_ms {
            self.frames += 1;
            self.waiting_frames += u64::from(waited_ms() > period_ms * LEAST_WAIT);
        }
    }

    fn cadence(&self, output_ms: Option<f64>) -> Option<Cadence> {
        Some(Cadence {
            period_ms: self.period_ms?,
            output_ms,
            is_waited_for: self.waiting_frames as f64 >= WAITING_FRAMES * self.frames as f64,
        })
    }
}

impl Costs {
    /// Adds the next measured frame.
    pub fn push(&mut self, record: &FrameRecord) {
        let mut phases_ms = [0.0; Phase::ALL.len()];
        for &(phase, ms) in record.phases() {
            phases_ms[phase as usize] += ms;
        }
        let (mut busy_ms, mut waited_ms) = (0.0, 0.0);
        for (phase, ms) in Phase::ALL.into_iter().zip(phases_ms) {
            if !phase.is_wait() {
                busy_ms += ms;
            } else if ms > 0.0 {
                waited_ms += ms;
                self.waits[phase as usize].push(ms);
            }
        }
        self.busy.push(busy_ms);

        let cap_ms = record.config.pacing.fps_cap.map(|cap| 1e3 / cap);
        let refresh_ms = record.refresh.map(|refresh| refresh.period_ms());
        self.cap.push(cap_ms, || {
            phases_ms[Phase::PaceWait as usize] + phases_ms[Phase::LatchWait as usize]
        });
        // Some drivers hold the GPU's work back instead of the thread, which then waits for its slot.
        // That wait counts only as far as the frame was held after its submit.
        self.display.push(refresh_ms, || {
            match record.gpu_done_ms().zip(record.gpu_ms()) {
                Some((done_ms, gpu_ms)) => {
                    let work_ms = gpu_ms + record.compose_ms().unwrap_or(0.0);
                    let held_ms = (done_ms - record.submit_ms() - work_ms).max(0.0);
                    waited_ms - phases_ms[Phase::SlotWait as usize] + held_ms
                }
                None => waited_ms,
            }
        });
        if cap_ms.or(refresh_ms).is_some() {
            let start_ms = record.start_ms();
            let last_ms = self.last_start_ms.replace(start_ms);
            self.starts
                .extend(last_ms.map(|last_ms| start_ms - last_ms));
        }
    }

    /// Says that the next frame does not follow on from the last.
    pub fn interrupt(&mut self) {
        self.last_start_ms = None;
    }

    /// The usual frame, but for the GPU's share of it.
    pub fn usual(&self, frame_times: &Samples, display_intervals: &Samples) -> Option<UsualFrame> {
        let usual = UsualFrame::of(frame_times)?;
        Some(UsualFrame {
            typical_ms: (self.starts.percentile(ON_TIME_THOUSANDTHS)).unwrap_or(usual.typical_ms),
            cpu_busy: usual.share(&self.busy),
            cap: self.cap.cadence(None),
            display: self
                .display
                .cadence(UsualFrame::of(display_intervals).map(|own| own.ms)),
            ..usual
        })
    }

    /// The wait that takes most time, and its mean, without times over `stall_ms`.
    pub fn longest_wait(&self, stall_ms: f64) -> Option<(Phase, f64)> {
        let mean_ms = |times: &Samples| {
            let (kept, sum_ms) = times.up_to(stall_ms);
            sum_ms / (self.busy.count() - (times.count() - kept)) as f64
        };
        (Phase::ALL.into_iter().zip(self.waits.iter().map(mean_ms)))
            .filter(|&(_, ms)| ms > 0.0)
            .max_by(|a, b| a.1.total_cmp(&b.1))
    }
}
