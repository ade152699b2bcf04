//! The one rule for what limits the frame rate. It judges the usual frame, and leaves stalls out.

use super::{AT_LIMIT, BUSY, Bottleneck, Samples, share};

/// A stall is a time this many times as long as the one that nine frames in ten stay within.
/// Slow frames that come more often than that are part of the usual pattern.
const STALL_FACTOR: f64 = 1.5;
const USUAL_THOUSANDTHS: u64 = 900;
/// A frame waits for something only if it waits for more than this share of its time.
pub(super) const LEAST_WAIT: f64 = 0.005;
/// Frames that come faster than a period by more than this share are not held to it.
const UNHELD: f64 = 0.05;
/// Two periods this close are the same, such as a cap of 60 and a display measured at 59.98 Hz.
pub(super) const SAME_PERIOD: f64 = 0.001;

/// What a frame usually takes, as far as its source tells. Shares are from 0 to 1.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct UsualFrame {
    /// The mean frame time without stalls.
    pub ms: f64,
    /// The frame time that most frames stay within.
    pub typical_ms: f64,
    /// The mean frame time with stalls.
    pub overall_ms: f64,
    /// A longer time is a stall.
    pub stall_ms: f64,
    /// The share of the frame in which the GPU works.
    pub gpu_busy: Option<f64>,
    /// The share of the frame in which the CPU works.
    pub cpu_busy: Option<f64>,
    /// Whether `cpu_busy` may include waits, as it does in other tools' logs.
    pub cpu_may_wait: bool,
    /// The frame cap, if there is one.
    pub cap: Option<Cadence>,
    /// The display, if presents wait for its refresh.
    pub display: Option<Cadence>,
}

/// Something that lets one frame through in each period.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cadence {
    /// The period.
    pub period_ms: f64,
    /// Whether frames really wait for it.
    pub is_waited_for: bool,
    /// The mean interval on its far side without stalls, where that is known.
    pub output_ms: Option<f64>,
}

impl UsualFrame {
    /// A frame of which only these frame times are known yet. `None` if there are none.
    pub fn of(frame_times: &Samples) -> Option<Self> {
        let all = frame_times.distribution()?;
        let stall_ms = frame_times.percentile(USUAL_THOUSANDTHS)? * STALL_FACTOR;
        Some(Self {
            ms: frame_times.mean_up_to(stall_ms).filter(|&ms| ms > 0.0)?,
            typical_ms: all.p50,
            overall_ms: all.mean,
            stall_ms,
            ..Self::default()
        })
    }

    /// The mean of a part of each frame, without its stalls.
    pub fn mean_ms(&self, part: &Samples) -> Option<f64> {
        // A part that is always longer than a frame overlaps itself, and is no stall.
        (part.mean_up_to(self.stall_ms)).or_else(|| Some(part.distribution()?.p50))
    }

    /// That mean as a share of the frame.
    pub fn share(&self, part: &Samples) -> Option<f64> {
        share(self.mean_ms(part)?, self.ms)
    }

    /// What limits the frame rate. `None` if too little is known.
    pub fn bottleneck(&self) -> Option<Bottleneck> {
        let cadences = [
            (Bottleneck::Cap, self.cap),
            (Bottleneck::Display, self.display),
        ];
        let cadences = cadences
            .into_iter()
            .filter_map(|(name, own)| Some((name, own?)));
        // Of a cap and a display, only the slower can be the limit.
        let slowest_ms = cadences
            .clone()
            .map(|(_, own)| own.period_ms)
            .fold(0.0, f64::max);
        let mut slowest =
            cadences.filter(|(_, own)| own.period_ms >= slowest_ms * (1.0 - SAME_PERIOD));
        if let Some((name, _)) = slowest.find(|&(_, own)| self.is_held_by(own)) {
            return Some(name);
        }
        let cpu_is_busier = self.cpu_work() > self.gpu_busy.map(|busy| busy + LEAST_WAIT);
        if self.gpu_busy >= Some(BUSY) && !cpu_is_busier {
            Some(Bottleneck::Gpu)
        } else if self.cpu_work() >= Some(BUSY) {
            Some(Bottleneck::Cpu)
        } else {
            // Without GPU times, a busy GPU looks just like a wait on the CPU's side.
            self.gpu_busy?;
            Some(match self.cpu_busy? >= BUSY {
                true => Bottleneck::Cpu,
                false => Bottleneck::Sync,
            })
        }
    }

    fn cpu_work(&self) -> Option<f64> {
        self.cpu_busy.filter(|_| !self.cpu_may_wait)
    }

    /// Whether frames wait for `cadence`, come at its rate, and could come faster without it.
    fn is_held_by(&self, cadence: Cadence) -> bool {
        let period_ms = cadence.period_ms;
        // An uneven load spoils some of these measures and not others.
        let usual_ms = [Some(self.ms), Some(self.typical_ms), cadence.output_ms];
        let keeps_up =
            (usual_ms.into_iter().flatten()).any(|ms| ms <= period_ms * (1.0 + AT_LIMIT));
        let outruns = self.overall_ms.max(self.typical_ms) < period_ms * (1.0 - UNHELD);
        let busiest = [self.gpu_busy, self.cpu_work()]
            .into_iter()
            .flatten()
            .fold(0.0, f64::max);
        cadence.is_waited_for && keeps_up && !outruns && busiest * self.ms < period_ms
    }
}
