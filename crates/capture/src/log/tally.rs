//! Statistics and the verdict for one swapchain of a log.

use super::{Logged, Owner};
use crate::{Series, Subject};
use inflight_core::timing::figures::{fps, percent};
use inflight_core::timing::{
    AT_LIMIT, BUSY, Bottleneck, Distribution, Profiler, Samples, Summary, Timed, rate, share,
};
use inflight_scenario::AnnotatedSummary;

/// A verdict needs this many frames.
const FEWEST_FRAMES: u64 = 3;
/// No display holds frames to a lower rate: 24 Hz, less a margin.
const SLOWEST_DISPLAY_HZ: f64 = 23.0;

/// What a log says of a swapchain beyond the summary, whose latencies here count from the return
/// of the previous present.
#[derive(Clone, Debug)]
pub struct Log {
    /// Whose it is.
    pub owner: Owner,
    /// The time outside the present call. It includes waits, so it is not CPU work.
    pub cpu_busy_ms: Option<Distribution>,
    /// The time inside the present call.
    pub in_present_ms: Option<Distribution>,
    /// The share of the frames that never reached the display.
    pub dropped: Option<f64>,
    /// How many frames a driver or a library made.
    pub generated_frames: u64,
    /// The time between rows, if they are samples and not frames. Lows and hitches are then unknown.
    pub sample_interval_ms: Option<f64>,
    /// What limits the frame rate, as far as the columns tell.
    pub verdict: String,
}

#[derive(Default)]
pub struct Tally {
    frames: u64,
    warmup_frames: u64,
    generated_frames: u64,
    /// The frames with vsync off, and on.
    vsync_frames: [u64; 2],
    displayed_frames: u64,
    frame: Samples,
    /// The sum and number of the intervals after the first row's, which reaches back before the log.
    settled: (f64, u64),
    cpu_busy: Samples,
    in_present: Samples,
    gpu_busy: Samples,
    gpu_load: Samples,
    latencies: [Samples; 2],
    shown: Samples,
    displayed_ms: Option<f64>,
    sampling: Sampling,
    profiler: Box<Profiler<Logged>>,
}

impl Tally {
    pub fn push(&mut self, frame: &Logged) {
        if let Some(interval_ms) = frame.interval_ms {
            self.profiler.push(frame, interval_ms);
        }
        if frame.warmup {
            self.warmup_frames += 1;
            return;
        }
        self.frames += 1;
        self.generated_frames += u64::from(frame.generated);
        if let Some(vsync) = frame.vsync {
            self.vsync_frames[usize::from(vsync)] += 1;
        }
        if let Some(interval_ms) = frame.interval_ms.filter(|_| self.frames > 1) {
            self.settled = (self.settled.0 + interval_ms, self.settled.1 + 1);
        }
        self.frame.extend(frame.interval_ms);
        self.cpu_busy.extend(frame.cpu_busy_ms);
        self.in_present.extend(frame.in_present_ms);
        self.gpu_busy.extend(frame.gpu_busy_ms);
        self.gpu_load.extend(frame.gpu_load);
        for (samples, ms) in self.latencies.iter_mut().zip(frame.latencies_ms()) {
            samples.extend(ms);
        }
        if let Some(now_ms) = frame.displayed_ms() {
            self.displayed_frames += 1;
            let last_ms = self.displayed_ms.replace(now_ms);
            self.shown.extend(last_ms.map(|last_ms| now_ms - last_ms));
        }
        self.sampling.push(frame);
    }

    pub fn finish(self, owner: Owner) -> Series {
        let sample_interval_ms = self.sampling.interval_ms();
        let frame_times = match sample_interval_ms {
            Some(step_ms) => self.frame.sampled_frames(step_ms),
            None => self.frame,
        };
        let (frame_ms, in_present_ms) =
            (frame_times.distribution(), self.in_present.distribution());
        let [vsync_off, vsync_on] = self.vsync_frames;
        // A column of zeros was not measured.
        let measured = |samples: &Samples| samples.distribution().filter(|all| all.max > 0.0);
        let (gpu_ms, cpu_busy_ms) = (measured(&self.gpu_busy), self.cpu_busy.distribution());
        let of_frame = |part: Option<Distribution>| share(part?.mean, frame_ms?.mean);
        let [latency_ms, display_latency_ms] = self.latencies.each_ref().map(Samples::distribution);
        let fps = frame_ms.and_then(|frame| rate(frame.mean));
        let evidence = Evidence {
            fps: rate(self.settled.0 / self.settled.1 as f64)
                .filter(|_| self.frames >= FEWEST_FRAMES),
            vsync: (vsync_off + vsync_on > 0).then_some(vsync_on > vsync_off),
            shown_fps: self
                .shown
                .distribution()
                .or(frame_ms)
                .and_then(|shown| rate(shown.p50)),
            gpu_busy: of_frame(gpu_ms),
            gpu_load: measured(&self.gpu_load).map(|load| load.mean),
            outside_present: of_frame(cpu_busy_ms),
            in_present: of_frame(in_present_ms),
        };
        let (bottleneck, verdict) = evidence.judge();
        let low_ms = frame_times.worst_percent_mean();
        let summary = Summary {
            frames: self.frames,
            warmup_frames: self.warmup_frames,
            wall_ms: sample_interval_ms.map_or(frame_times.sum(), |ms| ms * self.frames as f64),
            fps,
            one_percent_low_fps: low_ms
                .filter(|_| sample_interval_ms.is_none())
                .and_then(rate),
            frame_ms,
            gpu_ms,
            latency_ms,
            display_latency_ms,
            gpu_idle: evidence.gpu_busy.map(|busy| 1.0 - busy),
            bottleneck,
            ..Summary::default()
        };
        let log = Log {
            owner,
            cpu_busy_ms,
            in_present_ms,
            dropped: (self.displayed_frames > 0)
                .then(|| (self.frames - self.displayed_frames) as f64 / self.frames as f64),
            generated_frames: self.generated_frames,
            sample_interval_ms,
            verdict,
        };
        let mut profile = self.profiler.finish(frame_times);
        if let Some(interval_ms) = sample_interval_ms {
            profile.make_sampled(interval_ms);
        }
        Series {
            subject: Subject::Swapchain(log),
            summary: AnnotatedSummary {
                times: summary,
                ..Default::default()
            },
            profile,
        }
    }
}

/// Holds a log's own clock against its frame times. Where rows are frames, the two step alike.
#[derive(Default)]
struct Sampling {
    last_ms: Option<f64>,
    steps: u64,
    unlike_steps: u64,
    clock_ms: f64,
    frames_ms: f64,
}

impl Sampling {
    fn push(&mut self, frame: &Logged) {
        let last_ms = std::mem::replace(&mut self.last_ms, frame.clock_ms);
        if let (Some(now_ms), Some(last_ms), Some(interval_ms)) =
            (frame.clock_ms, last_ms, frame.interval_ms)
            && now_ms >= last_ms
        {
            let step_ms = now_ms - last_ms;
            self.steps += 1;
            self.unlike_steps += u64::from((step_ms - interval_ms).abs() > 0.03 * interval_ms);
            self.clock_ms += step_ms;
            self.frames_ms += interval_ms;
        }
    }

    /// One pause moves the sums apart, and jitter the steps. Only sampling does both.
    fn interval_ms(&self) -> Option<f64> {
        let sums_differ = (self.clock_ms - self.frames_ms).abs() > 0.03 * self.frames_ms;
        (sums_differ && self.unlike_steps * 2 > self.steps)
            .then(|| self.clock_ms / self.steps as f64)
    }
}

/// Shares are from 0 to 1.
struct Evidence {
    /// The rate from the second row on, which all of PresentMon's column sets have.
    fps: Option<f64>,
    vsync: Option<bool>,
    /// The rate at which the median frame leaves the display.
    shown_fps: Option<f64>,
    gpu_busy: Option<f64>,
    gpu_load: Option<f64>,
    outside_present: Option<f64>,
    in_present: Option<f64>,
}

impl Evidence {
    /// No log has the refresh rate or a cap, so a busy GPU comes first here.
    fn judge(&self) -> (Option<Bottleneck>, String) {
        let is_steady = (self.fps.zip(self.shown_fps)).is_some_and(|(fps, shown)| {
            shown >= SLOWEST_DISPLAY_HZ && (fps - shown).abs() <= shown * AT_LIMIT
        });
        let runs_free = self.vsync == Some(false);
        let idle = percent(self.gpu_busy.map(|busy| 1.0 - busy));
        match (self.gpu_busy, self.gpu_load) {
            _ if self.fps.is_none() => (None, "There are too few frames to judge.".into()),
            (Some(BUSY..), _) => (
                Some(Bottleneck::Gpu),
                format!(
                    "GPU-bound: the GPU works {} of the time.",
                    percent(self.gpu_busy)
                ),
            ),
            (None, Some(BUSY..)) => (
                Some(Bottleneck::Gpu),
                format!(
                    "GPU-bound: its sensor reads {} load.",
                    percent(self.gpu_load)
                ),
            ),
            _ if self.vsync == Some(true) && is_steady => (
                Some(Bottleneck::Display),
                format!(
                    "Display-bound: vsync is on, and the rate is steady at {}.",
                    fps(self.fps)
                ),
            ),
            (Some(_), _) if self.vsync.is_none() => (
                None,
                format!(
                    "Not GPU-bound: the GPU idles {idle} of the time. The file does not say whether vsync is on."
                ),
            ),
            (Some(_), _) if runs_free && self.outside_present >= Some(BUSY) => (
                Some(Bottleneck::Cpu),
                format!(
                    "Limited on the CPU's side, by work or by a wait such as a frame cap: the GPU idles {idle} of the time."
                ),
            ),
            (Some(_), _) if runs_free && self.in_present > Some(1.0 - BUSY) => (
                Some(Bottleneck::Sync),
                format!(
                    "Sync-bound: the present call takes {} of the time, and the GPU idles {idle}.",
                    percent(self.in_present)
                ),
            ),
            (Some(_), _) => (
                None,
                format!("Not GPU-bound: the GPU idles {idle} of the time."),
            ),
            (None, Some(_)) => (
                None,
                format!(
                    "Not GPU-bound: its sensor reads {} load.",
                    percent(self.gpu_load)
                ),
            ),
            (None, None) => (
                None,
                "The limit is unknown: the file has no GPU busy times.".into(),
            ),
        }
    }
}
