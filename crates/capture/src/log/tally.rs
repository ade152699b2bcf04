//! Statistics and the verdict for one swapchain of a log.

use super::sampling::Sampling;
use super::verdict::{Evidence, is_measured};
use super::{Logged, Owner};
use crate::{Series, Subject};
use inflight_core::timing::{
    Displayed, Distribution, Profiler, Samples, Summary, Timed, rate, share,
};
use inflight_scenario::AnnotatedSummary;

/// A verdict needs this many frames.
const FEWEST_FRAMES: u64 = 3;
/// A first frame up to this long is believed, however short the rest of the log is.
const BELIEVABLE_FIRST_MS: f64 = 1000.0;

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
    /// The rate of the frames that the program rendered itself, if others were generated.
    pub rendered_fps: Option<f64>,
    /// The rates of the slowest and the fastest sample, if samples differ too widely to give one rate.
    pub sampled_fps_range: Option<[f64; 2]>,
    /// The time between rows, if they are samples and not frames. Lows and hitches are then unknown.
    pub sample_interval_ms: Option<f64>,
    /// What limits the frame rate, as far as the columns tell.
    pub verdict: String,
}

#[derive(Clone, Default)]
pub struct Tally {
    frames: u64,
    warmup_frames: u64,
    generated_frames: f64,
    /// The rendered frames that end a part of the measured time.
    rendered_frames: f64,
    /// The frames with vsync off, and on.
    vsync_frames: [u64; 2],
    displayed_frames: u64,
    frame: Samples,
    cpu_busy: Samples,
    in_present: Samples,
    gpu_busy: Samples,
    gpu_load: Samples,
    latencies: [Samples; 2],
    until_displayed: Samples,
    displayed: Samples,
    /// The last frame that was displayed, if its row says for how long.
    on_display: Option<Logged>,
    sampling: Sampling,
    profiler: Box<Profiler<Logged>>,
    display_profiler: Option<Box<Profiler<Logged>>>,
    /// While the first frame time is longer than all the others together: its length, and the tally
    /// without it. Such a time reaches back to the program's start, or is no time at all.
    without_first: Option<(f64, Box<Tally>)>,
}

impl Tally {
    pub fn push(&mut self, frame: &Logged) {
        if let Some((first_ms, rest)) = &mut self.without_first {
            rest.add(frame);
            if rest.frame.sum() >= *first_ms {
                self.without_first = None;
            }
        } else if self.frames == 0
            && let Some(first_ms @ BELIEVABLE_FIRST_MS..) = frame.interval_ms
        {
            let mut rest = Box::new(self.clone());
            rest.add(&Logged {
                interval_ms: None,
                display_interval_ms: None,
                cpu_busy_ms: None,
                ..*frame
            });
            self.without_first = Some((first_ms, rest));
        }
        self.add(frame);
    }

    fn add(&mut self, frame: &Logged) {
        if let Some(interval_ms) = frame.interval_ms {
            self.profiler.push(frame, interval_ms);
        }
        if frame.warmup {
            self.warmup_frames += 1;
            return;
        }
        self.frames += 1;
        self.generated_frames += frame.generated_share;
        if let Some(vsync) = frame.vsync {
            self.vsync_frames[usize::from(vsync)] += 1;
        }
        self.frame.extend(frame.interval_ms);
        if self.frame.count() > 0 {
            self.rendered_frames += 1.0 - frame.generated_share;
        }
        self.cpu_busy.extend(frame.cpu_busy_ms);
        self.in_present.extend(frame.in_present_ms);
        self.gpu_busy.extend(frame.gpu_busy_ms);
        self.gpu_load.extend(frame.gpu_load);
        for (samples, ms) in self.latencies.iter_mut().zip(frame.latencies_ms()) {
            samples.extend(ms);
        }
        // It is needed only to recognise a vsync that the log does not state.
        if frame.vsync.is_none() {
            self.until_displayed.extend(frame.displayed_ms);
        }
        self.displayed_frames += u64::from(frame.displayed_ms.is_some());
        self.add_display_interval(frame, frame.display_interval_ms);
        if frame.on_display_ms.is_some() {
            self.on_display = Some(*frame);
        }
        self.sampling.push(frame);
    }

    fn add_display_interval(&mut self, frame: &Logged, interval_ms: Option<f64>) {
        if let Some(interval_ms) = interval_ms {
            self.displayed.push(interval_ms);
            let profiler = self
                .display_profiler
                .get_or_insert_with(|| Profiler::on_display().into());
            profiler.push(frame, interval_ms);
        }
    }

    pub fn finish(mut self, owner: Owner) -> Series {
        if let Some((_, rest)) =
            (self.without_first.take()).filter(|(_, rest)| rest.frame.count() > 0)
        {
            return rest.finish(owner);
        }
        if let Some(last) = self.on_display {
            self.add_display_interval(&last, last.on_display_ms);
        }
        let [vsync_off, vsync_on] = self.vsync_frames;
        let evidence = Evidence {
            frame: &self.frame,
            displayed: &self.displayed,
            until_displayed: &self.until_displayed,
            cpu_busy: &self.cpu_busy,
            in_present: &self.in_present,
            gpu_busy: &self.gpu_busy,
            gpu_load: &self.gpu_load,
            vsync: (vsync_off + vsync_on > 0).then_some(vsync_on > vsync_off),
        };
        let (bottleneck, verdict) = (evidence.judge().filter(|_| self.frames >= FEWEST_FRAMES))
            .unwrap_or((None, "There are too few frames to judge.".into()));

        let (sample_interval_ms, sampled_fps_range) =
            (self.sampling.interval_ms(), self.sampling.fps_range());
        let frame_times = match sample_interval_ms {
            Some(_) if sampled_fps_range.is_some() => Samples::default(),
            Some(step_ms) => self.frame.sampled_frames(step_ms),
            None => self.frame,
        };
        let frame_ms = frame_times.distribution();
        let gpu_ms = self
            .gpu_busy
            .distribution()
            .filter(|_| is_measured(&self.gpu_busy));
        let gpu_busy = gpu_ms
            .zip(frame_ms)
            .and_then(|(gpu, frame)| share(gpu.mean, frame.mean));
        let [latency_ms, display_latency_ms] = self.latencies.each_ref().map(Samples::distribution);
        let low_ms = frame_times.worst_percent_mean();
        let summary = Summary {
            frames: self.frames,
            warmup_frames: self.warmup_frames,
            wall_ms: sample_interval_ms.map_or(frame_times.sum(), |ms| ms * self.frames as f64),
            fps: frame_ms.and_then(|frame| rate(frame.mean)),
            one_percent_low_fps: low_ms
                .filter(|_| sample_interval_ms.is_none())
                .and_then(rate),
            frame_ms,
            displayed: Displayed::of(&self.displayed),
            gpu_ms,
            latency_ms,
            display_latency_ms,
            gpu_idle: gpu_busy.map(|busy| 1.0 - busy),
            bottleneck,
            ..Summary::default()
        };
        let log = Log {
            owner,
            cpu_busy_ms: self.cpu_busy.distribution(),
            in_present_ms: self.in_present.distribution(),
            dropped: (self.displayed_frames > 0)
                .then(|| (self.frames - self.displayed_frames) as f64 / self.frames as f64),
            generated_frames: self.generated_frames.round() as u64,
            rendered_fps: (self.generated_frames > 0.0 && self.rendered_frames > 0.0)
                .then(|| frame_times.sum() / self.rendered_frames)
                .and_then(rate),
            sampled_fps_range,
            sample_interval_ms,
            verdict,
        };
        let mut profile = self.profiler.finish(frame_times);
        profile.displayed = (self.display_profiler).map(|own| own.finish(self.displayed).into());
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
