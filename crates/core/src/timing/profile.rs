//! How a run went over time, which a report shows beside the summary. Its memory is bounded.

use super::hitch::WINDOW;
use super::summary::rate;
use super::{
    Activity, Downsampled, FrameId, Hitch, HitchDetector, Lane, Part, Samples, Timed, figures,
};

const HITCHES_KEPT: usize = 10;
/// Hitches this close in length keep their order in time. On a display many differ only by rounding.
const SAME_LENGTH_MS: f64 = 1e-4;
/// The frames of an excerpt, and how many of them come after a hitch.
const EXCERPT: usize = 7;
const AFTER_HITCH: usize = 3;

/// A frame, as a timeline needs it.
#[derive(Clone, Debug)]
pub struct FrameOutline {
    /// Its number.
    pub frame: FrameId,
    /// Its parts.
    pub parts: Vec<Part>,
    /// When it reached the display.
    pub displayed_ms: Option<f64>,
}

/// How frame times and latencies went. Time runs from 0, by the measured frame times.
#[derive(Clone, Debug, Default)]
pub struct Profile {
    /// Frame times.
    pub frame_ms: Downsampled,
    /// Latencies to the end of GPU work, and to the display.
    pub latencies_ms: [Downsampled; 2],
    /// The worst hitches, worst first, each with when it ended.
    pub hitches: Vec<(f64, Hitch)>,
    /// The number of all hitches.
    pub hitch_count: u64,
    /// Whether it was made from samples and not from every frame. Lows and hitches are then unknown.
    pub sampled: bool,
    /// Some frames from the second half of the run.
    pub excerpt: Vec<FrameOutline>,
    /// The frames around the worst hitch.
    pub hitch_excerpt: Vec<FrameOutline>,
    /// The same over the intervals between displayed frames, where those are known. It has no latencies.
    pub displayed: Option<Box<Profile>>,
    frame_times: Samples,
}

impl Profile {
    /// What the screen showed if that is known, and otherwise the profile itself.
    pub fn leading(&self) -> &Self {
        self.displayed.as_deref().unwrap_or(self)
    }

    /// A sentence on the hitches that the verdict leaves out, if there are any.
    pub fn stalls(&self) -> Option<String> {
        let Self {
            hitches,
            hitch_count,
            ..
        } = self.leading();
        let kind = |hitch: &Hitch| match hitch.cause.map(|cause| (cause.lane, cause.activity)) {
            Some((Lane::Cpu, Activity::Work | Activity::WorkOrWait)) => "CPU stall",
            Some((Lane::Gpu(_), _)) => "GPU stall",
            _ => "stall",
        };
        let (_, worst) = hitches.first()?;
        let (worst_kind, ms) = (kind(worst), figures::ms(Some(worst.ms)));
        let all_alike = *hitch_count == hitches.len() as u64
            && hitches.iter().all(|(_, hitch)| kind(hitch) == worst_kind);
        Some(match hitch_count {
            1 => format!("There was also one {worst_kind} of {ms}."),
            count if all_alike || worst_kind == "stall" => {
                format!("There were also {count} {worst_kind}s of up to {ms}.")
            }
            count => format!("There were also {count} stalls, the worst a {worst_kind} of {ms}."),
        })
    }

    /// The frame time that this many thousandths of the frames stay within.
    pub fn percentile_ms(&self, thousandths: u64) -> Option<f64> {
        self.frame_times.percentile(thousandths)
    }

    /// 1000 over the mean of the worst 0.1% of frame times.
    pub fn point_one_percent_low_fps(&self) -> Option<f64> {
        self.frame_times
            .worst_mean(1000)
            .filter(|_| !self.sampled)
            .and_then(rate)
    }

    /// The rate of the frame at which the worst frames reach 1% of the time.
    pub fn one_percent_of_time_low_fps(&self) -> Option<f64> {
        self.frame_times
            .worst_percent_of_sum()
            .filter(|_| !self.sampled)
            .and_then(rate)
    }

    /// Says that the frames were samples, taken `step_ms` apart.
    pub fn make_sampled(&mut self, step_ms: f64) {
        self.frame_ms.space_evenly(step_ms);
        *self = Self {
            frame_ms: std::mem::take(&mut self.frame_ms),
            frame_times: std::mem::take(&mut self.frame_times),
            sampled: true,
            ..Self::default()
        };
    }

    /// How many frames took each time, to within 0.05%. The shortest come first.
    pub fn frame_times(&self) -> impl Iterator<Item = (u64, f64)> {
        self.frame_times.bins()
    }
}

/// Folds frames of any kind into a [`Profile`].
#[derive(Clone, Debug)]
pub struct Profiler<F> {
    profile: Profile,
    detector: HitchDetector<F>,
    /// Frames with a frame time: all of them, and those measured.
    seen: usize,
    measured: usize,
    now_ms: f64,
    /// When each of the first frames ended.
    opening_ms: [f64; WINDOW],
    /// The value of `seen` at which the frames around the worst hitch are all there.
    hitch_excerpt_due: Option<usize>,
    keeps_latencies: bool,
}

impl<F> Default for Profiler<F> {
    fn default() -> Self {
        Self {
            profile: Profile::default(),
            detector: HitchDetector::default(),
            seen: 0,
            measured: 0,
            now_ms: 0.0,
            opening_ms: [0.0; WINDOW],
            hitch_excerpt_due: None,
            keeps_latencies: true,
        }
    }
}

impl<F> Profiler<F> {
    /// A profiler for the intervals between displayed frames.
    pub fn on_display() -> Self {
        Self {
            detector: HitchDetector::on_display(),
            keeps_latencies: false,
            ..Self::default()
        }
    }
}

impl<F: Timed> Profiler<F> {
    /// Adds the next frame that has a frame time.
    pub fn push(&mut self, frame: &F, interval_ms: f64) {
        if !frame.is_warmup() {
            self.measured += 1;
            self.now_ms += interval_ms;
            self.profile.frame_ms.push(self.now_ms, interval_ms);
            if self.keeps_latencies {
                let latencies = self.profile.latencies_ms.iter_mut();
                for (series, ms) in latencies.zip(frame.latencies_ms()) {
                    ms.inspect(|&ms| series.push(self.now_ms, ms));
                }
            }
        }
        if let Some(at_ms) = self.opening_ms.get_mut(self.seen) {
            *at_ms = self.now_ms;
        }
        self.seen += 1;
        if let Some(hitch) = self.detector.push(frame, interval_ms)
            && self.note(self.now_ms, hitch)
        {
            self.hitch_excerpt_due = Some(self.seen + AFTER_HITCH);
        }
        if self.seen == WINDOW {
            self.judge_opening();
        }
        if self.hitch_excerpt_due == Some(self.seen) {
            self.profile.hitch_excerpt = self.outline(WINDOW);
        }
        if self.measured.is_power_of_two() && !frame.is_warmup() {
            self.profile.excerpt = self.outline(WINDOW);
        }
    }

    /// `frame_times` holds the frame times of the measured frames.
    pub fn finish(mut self, frame_times: Samples) -> Profile {
        if self.seen < WINDOW {
            self.judge_opening();
            self.profile.excerpt = self.outline(WINDOW);
        }
        if self.hitch_excerpt_due > Some(self.seen) {
            self.profile.hitch_excerpt = self.outline(WINDOW);
        }
        Profile {
            frame_times,
            ..self.profile
        }
    }

    fn judge_opening(&mut self) {
        for (place, hitch) in self.detector.opening().collect::<Vec<_>>() {
            if self.note(self.opening_ms[place], hitch) {
                self.profile.hitch_excerpt = self.outline((place + 1 + AFTER_HITCH).max(EXCERPT));
            }
        }
    }

    /// Returns whether it is the worst so far.
    fn note(&mut self, at_ms: f64, hitch: Hitch) -> bool {
        let hitches = &mut self.profile.hitches;
        let rank = hitches.partition_point(|(_, worse)| worse.ms + SAME_LENGTH_MS >= hitch.ms);
        hitches.insert(rank, (at_ms, hitch));
        hitches.truncate(HITCHES_KEPT);
        if let Some((_, least)) = hitches.get(HITCHES_KEPT - 1) {
            self.detector.unexplained_up_to_ms = least.ms + SAME_LENGTH_MS;
        }
        self.profile.hitch_count += 1;
        rank == 0
    }

    /// The last few of the first `end` recent frames.
    fn outline(&self, end: usize) -> Vec<FrameOutline> {
        let frames = self.detector.recent().iter().take(end);
        let outline = |frame: &F| FrameOutline {
            frame: frame.id(),
            parts: frame.parts(),
            displayed_ms: frame.displayed_ms(),
        };
        frames.rev().take(EXCERPT).rev().map(outline).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::timing::{Statistics, fixtures::pipeline};

    #[test]
    fn a_hitch_is_found_and_drawn_wherever_it_falls() {
        for (frames, late) in [(8, 2), (40, 1), (40, 15), (40, 16), (40, 30), (40, 39)] {
            let mut costs = vec![(1.0, 4.0); frames];
            costs[late].1 = 50.0;
            let (mut statistics, mut profiler) = (Statistics::default(), Profiler::default());
            for frame in pipeline(2, &costs) {
                (statistics.measure(&frame)).inspect(|own| profiler.push(&frame, own.ms));
            }
            let profile = profiler.finish(statistics.frame_times().clone());
            let (at_ms, hitch) = profile.hitches[0];
            assert_eq!(profile.hitch_count, 1);
            assert_eq!(
                hitch.to_string(),
                format!("frame {late}: 50 ms, 50 in GPU work")
            );
            assert_eq!(at_ms, 4.0 * (late - 1) as f64 + 50.0);
            assert!(
                profile
                    .hitch_excerpt
                    .iter()
                    .any(|outline| outline.frame == hitch.frame)
            );
            assert_eq!(profile.excerpt.len(), EXCERPT);
        }
    }
}
