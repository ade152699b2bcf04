//! How far a figure of one capture could move by chance, judged from that capture alone.
//!
//! Each bound holds with about 99.5% confidence. Frames are not independent, so the run is cut into
//! stretches, and the way their means differ says how many independent frames it is worth.

use crate::metrics::{self, Metric, Source};
use crate::timing::{Distribution, Downsampled, Profile};

/// With fewer frames than this, the noise itself cannot be judged.
const LEAST_FRAMES: f64 = 30.0;
/// A figure of the worst frames needs this many of them.
const LEAST_TAIL_FRAMES: f64 = 3.0;
const STRETCHES: usize = 10;
/// The 99.5th percentiles of the normal distribution, and of Student's t for that many stretches.
const NORMAL_BOUND: f64 = 2.58;
const STUDENT_BOUND: f64 = 3.25;
/// The standard deviations from a normal distribution's median to its 99th percentile.
const P99_DEVIATIONS: f64 = 2.33;

/// How much better and how much worse a figure could have been, as logarithms of ratios.
#[derive(Clone, Copy)]
pub struct Noise {
    pub better: f64,
    pub worse: f64,
    /// The frames that it takes to show that the figure has not changed, if the capture has fewer.
    pub frames_needed: Option<u64>,
}

impl Noise {
    const UNKNOWN: Self = Self {
        better: f64::INFINITY,
        worse: f64::INFINITY,
        frames_needed: Some(LEAST_FRAMES as u64),
    };

    pub fn of(metric: &Metric, source: Source) -> Self {
        Self::estimate(metric, source).unwrap_or(Self::UNKNOWN)
    }

    fn estimate(metric: &Metric, source: Source) -> Option<Self> {
        use metrics::*;
        let is_any = |metrics: &[Metric]| metrics.contains(metric);
        let profile = source.profile?;
        let frames = match is_any(&[
            DISPLAYED_FPS,
            DISPLAYED_LOW,
            DISPLAYED_FRAME_TIME,
            DISPLAYED_P99,
        ]) {
            true => FrameTimes::of(profile.displayed.as_ref()?)?,
            false => FrameTimes::of(profile)?,
        };
        let value = metric.value(source)?;
        Some(match *metric {
            _ if is_any(&[
                FPS,
                STEP_RATE,
                RENDERED_FPS,
                DISPLAYED_FPS,
                DISPLAYED_FRAME_TIME,
            ]) =>
            {
                Self::even(STUDENT_BOUND * frames.error_of_mean / frames.mean)
            }
            _ if is_any(&[FRAME_P50]) => frames.of_percentile(0.5),
            _ if is_any(&[FRAME_P95]) => frames.of_percentile(0.05),
            _ if is_any(&[FRAME_P99, DISPLAYED_P99]) => frames.of_percentile(0.01),
            _ if is_any(&[FRAME_MAX]) => Self {
                frames_needed: None,
                ..frames.of_percentile(0.0)
            },
            // 1% of the time holds fewer than 1% of the frames, as those frames are the longest.
            _ if is_any(&[LOW_BY_TIME]) => frames.of_percentile(0.01 * frames.mean * value / 1e3),
            _ if is_any(&[LOW, DISPLAYED_LOW]) => frames.of_worst_mean(0.01),
            _ if is_any(&[POINT_ONE_LOW]) => frames.of_worst_mean(0.001),
            _ => {
                let times = metric.times(source).or(GPU.times(source))?;
                let over_time = match *metric {
                    _ if is_any(&[LATENCY, INPUT_LATENCY, QUEUED]) => {
                        error_of_mean(&profile.latencies_ms[0])
                    }
                    _ if is_any(&[DISPLAY_LATENCY]) => error_of_mean(&profile.latencies_ms[1]),
                    _ => None,
                };
                Self::even(
                    STUDENT_BOUND * frames.error_of_mean_of(times).max(over_time.unwrap_or(0.0))
                        / value,
                )
            }
        })
    }

    fn even(share: f64) -> Self {
        Self {
            better: share,
            worse: share,
            frames_needed: None,
        }
    }
}

/// The standard error of a series' mean, from the means of its stretches.
fn error_of_mean(series: &Downsampled) -> Option<f64> {
    let buckets = Some(series.buckets()).filter(|buckets| buckets.len() >= STRETCHES)?;
    let means: [f64; STRETCHES] = std::array::from_fn(|index| {
        let stretch =
            &buckets[index * buckets.len() / STRETCHES..(index + 1) * buckets.len() / STRETCHES];
        stretch.iter().map(|bucket| bucket.mean()).sum::<f64>() / stretch.len() as f64
    });
    let count = STRETCHES as f64;
    let mean = means.iter().sum::<f64>() / count;
    let squares: f64 = means.iter().map(|own| (own - mean).powi(2)).sum();
    Some((squares / (count - 1.0) / count).sqrt())
}

struct FrameTimes {
    /// How many frames took each time, the longest first.
    bins: Vec<(f64, f64)>,
    count: f64,
    mean: f64,
    error_of_mean: f64,
    /// How many frames are worth one independent frame. It is at least 1.
    dependence: f64,
}

impl FrameTimes {
    fn of(profile: &Profile) -> Option<Self> {
        let mut bins: Vec<_> = profile
            .frame_times()
            .map(|(count, ms)| (count as f64, ms))
            .collect();
        bins.reverse();
        let count = Some(bins.iter().map(|&(count, _)| count).sum::<f64>())
            .filter(|&count| count >= LEAST_FRAMES)?;
        let average = |of: &dyn Fn(f64) -> f64| {
            bins.iter()
                .map(|&(frames, ms)| frames * of(ms))
                .sum::<f64>()
                / count
        };
        let mean = average(&|ms| ms);
        let (variance, error_of_mean) = (
            average(&|ms| (ms - mean).powi(2)),
            error_of_mean(&profile.frame_ms)?,
        );
        // `max` also replaces the NaN of frames that are all alike.
        let dependence = (error_of_mean.powi(2) * count / variance)
            .max(1.0)
            .min(count / STRETCHES as f64);
        Some(Self {
            bins,
            count,
            mean,
            error_of_mean,
            dependence,
        })
    }

    /// The time of the frame that has `longer` frames above it.
    fn below(&self, mut longer: f64) -> f64 {
        let mut bins = self.bins.iter();
        let found = bins.find(|(count, _)| {
            longer -= count;
            longer < 0.0
        });
        found.or(self.bins.last()).map_or(0.0, |&(_, ms)| ms)
    }

    fn frames_needed(&self, tail_share: f64) -> Option<u64> {
        let needed = (LEAST_TAIL_FRAMES / tail_share).round();
        (self.count < needed).then_some(needed as u64)
    }

    /// The least and the most frames that could lie above the true percentile. Their number varies as
    /// a Poisson count does, whose square root has a deviation of one half.
    fn tail_range(&self, tail_share: f64) -> (f64, f64) {
        let tail = tail_share * self.count;
        let reach = NORMAL_BOUND / 2.0 * (self.dependence * (1.0 - tail_share)).sqrt();
        (
            (tail.sqrt() - reach).max(0.0).powi(2),
            ((tail + 1.0).sqrt() + reach).powi(2),
        )
    }

    /// Of the time that `tail_share` of the frames exceed.
    fn of_percentile(&self, tail_share: f64) -> Noise {
        let (tail, (least, most)) = (tail_share * self.count, self.tail_range(tail_share));
        self.of_tail(
            tail_share,
            [most, tail, least].map(|longer| self.below(longer)),
        )
    }

    /// Of a figure of the worst frames, given with its bounds.
    fn of_tail(&self, tail_share: f64, [lowest, value, highest]: [f64; 3]) -> Noise {
        let (better, worse) = ((value / lowest).ln(), (highest / value).ln());
        // The capture says nothing of what lies beyond its longest frame.
        let is_open = self.tail_range(tail_share).0 < 1.0;
        Noise {
            better,
            worse: if is_open { worse.max(better) } else { worse },
            frames_needed: self.frames_needed(tail_share),
        }
    }

    /// The mean of the longest `frames` frames, and its standard error.
    fn worst_mean(&self, frames: f64) -> (f64, f64) {
        let frames = frames.clamp(1.0, self.count);
        let edge = self.below(frames);
        let excess = |power| {
            self.bins
                .iter()
                .map(|&(count, ms)| count * (ms - edge).max(0.0).powi(power))
                .sum::<f64>()
        };
        (
            edge + excess(1) / frames,
            (excess(2) * self.dependence).sqrt() / frames,
        )
    }

    /// Of the mean of the worst `tail_share` of the frames. It moves with the length of those frames,
    /// and with how many long ones there happen to be.
    fn of_worst_mean(&self, tail_share: f64) -> Noise {
        let (tail, (least, most)) = (
            (tail_share * self.count).ceil(),
            self.tail_range(tail_share),
        );
        let (mean, error) = self.worst_mean(tail);
        let lowest = (mean - NORMAL_BOUND * error)
            .max(self.below(most))
            .min(self.worst_mean(most).0);
        let highest = (mean + NORMAL_BOUND * error).max(self.worst_mean(least).0);
        self.of_tail(tail_share, [lowest, mean, highest])
    }

    /// The standard error of the mean of other times of these frames, of which only a summary is kept.
    fn error_of_mean_of(&self, times: Distribution) -> f64 {
        let usual = (times.p99 - times.p50) / P99_DEVIATIONS;
        let of_longest = (times.max - times.p50) / self.count.sqrt();
        usual.hypot(of_longest) * (self.dependence / self.count).sqrt()
    }
}
