//! Tells a log of samples from a log of frames, and whether its samples can give a frame rate.

use super::Logged;

/// A clock step that is further than this share from the frame time is unlike it.
const STEP_TOLERANCE: f64 = 0.03;
/// Samples give a rate only while their unevenness can put it off by less than this share.
const MOST_BIAS: f64 = 0.05;
/// A frame this long is a pause. Pauses cannot recur unseen, so a longer one adds no more doubt.
const PAUSE_MS: f64 = 100.0;
/// A sample jumps if it is this many times the one before, or the other way round.
const JUMP: f64 = 1.5;
/// Changes of scene explain a few jumps, and one more for each so many samples.
const SCENE_JUMPS: u64 = 3;
const SAMPLES_PER_SCENE: u64 = 300;

/// Holds a log's own clock against its frame times. Where rows are frames, the two step alike.
#[derive(Clone, Default)]
pub struct Sampling {
    /// The last row's clock and frame time.
    last: Option<(f64, f64)>,
    steps: u64,
    unlike_steps: u64,
    clock_ms: f64,
    frames_ms: f64,
    /// The sums of each sample's bias against the one before, of its time and of its reciprocal.
    bias: f64,
    sum_ms: f64,
    sum_per_ms: f64,
    jumps: u64,
    shortest_ms: Option<f64>,
    longest_ms: f64,
}

impl Sampling {
    pub fn push(&mut self, frame: &Logged) {
        let own = frame.clock_ms.zip(frame.interval_ms);
        let last = std::mem::replace(&mut self.last, own);
        let Some((now_ms, ms)) = own else { return };
        self.shortest_ms = Some(self.shortest_ms.map_or(ms, |shortest| shortest.min(ms)));
        self.longest_ms = self.longest_ms.max(ms);
        if let Some((then_ms, last_ms)) = last.filter(|&(then_ms, _)| now_ms >= then_ms) {
            let step_ms = now_ms - then_ms;
            self.steps += 1;
            self.unlike_steps += u64::from((step_ms - ms).abs() > STEP_TOLERANCE * ms);
            self.clock_ms += step_ms;
            self.frames_ms += ms;
            // A sample is taken during one frame and logs the one before. It therefore counts for
            // too much or too little, by the ratio of the two.
            let ms = ms.min(PAUSE_MS);
            let ratio = ms / last_ms.min(PAUSE_MS);
            self.sum_ms += ms;
            self.sum_per_ms += ms.recip();
            self.jumps += u64::from(ratio.max(ratio.recip()) > JUMP);
            self.bias += (ratio + ratio.recip()) / 2.0 - 1.0;
        }
    }

    /// The time between rows, if they are samples.
    pub fn interval_ms(&self) -> Option<f64> {
        // One pause moves the sums apart, and jitter the steps. Only sampling does both.
        let sums_differ = (self.clock_ms - self.frames_ms).abs() > STEP_TOLERANCE * self.frames_ms;
        (sums_differ && self.unlike_steps * 2 > self.steps)
            .then(|| self.clock_ms / self.steps as f64)
    }

    /// The rates of the slowest and the fastest sample, if samples differ too widely to give one rate.
    pub fn fps_range(&self) -> Option<[f64; 2]> {
        self.interval_ms()?;
        let range = [1e3 / self.longest_ms, 1e3 / self.shortest_ms?];
        let steps = self.steps as f64;
        // Samples can keep step with a pattern of frames, so that neighbours agree for a while. If
        // they jump often, each is therefore held against all the others too.
        let overall_bias = self.sum_ms * self.sum_per_ms / (steps * steps) - 1.0;
        let jumps_often = self.jumps > SCENE_JUMPS + self.steps / SAMPLES_PER_SCENE;
        (self.bias / steps > MOST_BIAS || (jumps_often && overall_bias > MOST_BIAS))
            .then_some(range)
    }
}
