//! The latest samples, and the patterns that can be read from them.

use super::sample::{LEAST_WAIT_MS, Sample};
use std::collections::VecDeque;

const LENGTH: usize = 12;
/// The share of the samples that make a pattern. The rest may be dropped refreshes or late wake-ups.
const MOST: f64 = 0.75;
/// How far, in periods, an interval may be from a period and still count as one.
const LOOSE: f64 = 0.2;
/// The same for the typical interval.
const TIGHT: f64 = 0.05;
/// How far a real rate may be from the one that a monitor names.
const NEAR_NOMINAL: f64 = 0.1;
/// Only a display blocks this regularly. A slow copy to the window varies more.
const CLOCKWORK: f64 = 0.003;
/// A GPU that is busier than this may be what sets the rhythm.
const MOST_GPU_BUSY: f64 = 0.85;
/// A display that blocks the loop has a queue, so a frame then spends about as long on the GPU and waiting for
/// its refresh. Less than this share of the block is only a source that is slow to see the GPU's end.
const LEAST_HELD: f64 = 0.25;

/// Intervals that lie close together.
#[derive(Clone, Copy)]
pub struct Cluster {
    pub mean_ms: f64,
    pub count: usize,
    /// The median distance from the mean.
    pub spread_ms: f64,
}

pub struct Window(VecDeque<Sample>);

impl Window {
    pub fn new() -> Self {
        Self(VecDeque::with_capacity(LENGTH))
    }

    pub fn push(&mut self, sample: Sample) {
        if self.is_full() {
            self.0.pop_front();
        }
        self.0.push_back(sample);
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }

    pub fn is_full(&self) -> bool {
        self.0.len() == LENGTH
    }

    pub fn count(&self, holds: impl Fn(&Sample) -> bool) -> usize {
        self.0.iter().filter(|sample| holds(sample)).count()
    }

    pub fn mostly(&self, holds: impl Fn(&Sample) -> bool) -> bool {
        is_most(self.count(holds))
    }

    pub fn intervals_ms(&self) -> impl Iterator<Item = f64> + Clone {
        self.0.iter().filter_map(|sample| sample.interval_ms)
    }

    /// Whether frames wait for the display after the GPU's end. A source that only follows the
    /// GPU never shows that.
    pub fn shows_frames_held(&self) -> bool {
        let is_held = |own: &Sample| {
            let least_ms = (LEAST_HELD * own.blocked_ms - own.gpu_ms).max(LEAST_WAIT_MS);
            own.is_displayed && own.held_ms.is_none_or(|ms| ms >= least_ms)
        };
        2 * self.count(is_held) > self.count(|own| own.is_displayed)
    }

    /// The period of frames that follow each other through a queue.
    pub fn queued_period(&self) -> Option<Cluster> {
        let queued = self.0.iter().filter(|sample| sample.was_queued);
        cluster(queued.filter_map(|sample| sample.interval_ms))
    }

    /// The period at which the display releases a loop that it blocks. `is_nominal` says whether
    /// a period is within some share of one that is expected.
    pub fn rhythm(&self, is_nominal: impl Fn(f64, f64) -> bool) -> Option<Cluster> {
        let releases = cluster(self.0.iter().filter_map(|own| own.release_interval_ms))?;
        let period_ms = releases.mean_ms;
        let regularity = match is_nominal(period_ms, NEAR_NOMINAL) {
            true => TIGHT,
            false => CLOCKWORK,
        };
        let is_rhythm = releases.spread_ms <= regularity * period_ms
            && self.mostly(|own| own.gpu_ms < MOST_GPU_BUSY * period_ms);
        is_rhythm.then_some(releases)
    }

    /// Whether display times come in the rhythm of the presents.
    pub fn agrees_with(&self, rhythm: Cluster) -> bool {
        let tolerance_ms = TIGHT * rhythm.mean_ms + 2.0 * rhythm.spread_ms;
        cluster(self.intervals_ms()).is_some_and(|own| {
            own.spread_ms.max((own.mean_ms - rhythm.mean_ms).abs()) <= tolerance_ms
        })
    }

    /// Whether two frames often get one display time, which FIFO rules out.
    pub fn has_shared_times(&self) -> bool {
        !self.mostly(|own| own.interval_ms.is_none_or(|ms| ms >= LEAST_WAIT_MS))
    }

    /// Whether each frame is shown a fixed time after it is ready, unless the top rate holds it back.
    pub fn follows_frames(&self, top_period_ms: f64) -> bool {
        let tolerance_ms = LEAST_WAIT_MS.min(TIGHT * top_period_ms);
        let is_at_top = |own: &Sample| {
            (own.interval_ms).is_some_and(|ms| (ms - top_period_ms).abs() <= tolerance_ms)
        };
        let free = self.0.iter().filter(|own| !is_at_top(own));
        let lead_ms = median(free.filter_map(|own| own.held_ms)).unwrap_or(0.0);
        self.mostly(|own| {
            let follows = own
                .held_ms
                .is_some_and(|ms| (ms - lead_ms).abs() <= tolerance_ms);
            is_at_top(own) || (follows && own.interval_ms > Some(top_period_ms))
        })
    }

    /// How much the time from the GPU's end to the display varies.
    pub fn held_spread_ms(&self) -> f64 {
        let held_ms = || self.0.iter().filter_map(|sample| sample.held_ms);
        let middle_ms = median(held_ms()).unwrap_or(0.0);
        median(held_ms().map(|ms| (ms - middle_ms).abs())).unwrap_or(0.0)
    }
}

pub fn is_most(count: usize) -> bool {
    count as f64 >= MOST * LENGTH as f64
}

pub fn is_half(count: usize) -> bool {
    2 * count >= LENGTH
}

/// `None` unless most of the window lies around one value.
fn cluster(values: impl Iterator<Item = f64> + Clone) -> Option<Cluster> {
    let middle_ms = median(values.clone()).filter(|&ms| ms >= LEAST_WAIT_MS)?;
    let near = values.filter(|ms| (ms - middle_ms).abs() <= LOOSE * middle_ms);
    let count = Some(near.clone().count()).filter(|&count| is_most(count))?;
    let mean_ms = near.clone().sum::<f64>() / count as f64;
    Some(Cluster {
        mean_ms,
        count,
        spread_ms: median(near.map(|ms| (ms - mean_ms).abs()))?,
    })
}

fn median(values: impl Iterator<Item = f64>) -> Option<f64> {
    let mut all = [0.0; LENGTH];
    let count = (all.iter_mut().zip(values))
        .map(|(place, value)| *place = value)
        .count();
    (count > 0).then(|| {
        *all[..count]
            .select_nth_unstable_by(count / 2, f64::total_cmp)
            .1
    })
}
