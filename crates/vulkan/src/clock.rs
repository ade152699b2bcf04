//! Turns GPU ticks into durations, and into instants on the CPU's clock.

use super::{Context, Error};
use ash::{ext::calibrated_timestamps, vk};
use std::time::{Duration, Instant};

/// The two clocks drift apart, so a calibration is renewed at this age.
const CALIBRATION_AGE: Duration = Duration::from_millis(250);
const CALIBRATION_TRIES: usize = 4;
/// A calibration that may be further off is of no use, and one that a frame shows to be is wrong.
const MAX_ERROR: Duration = Duration::from_micros(500);
/// The fastest drift that is not taken for a broken clock.
const MAX_DRIFT: f64 = 500e-6;
/// The vendor id of Apple's own GPUs.
const APPLE: u32 = 0x106b;

/// A stretch of a frame's GPU work.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct GpuSpan {
    /// When it began. `None` without calibrated timestamps, or if they contradict what the CPU saw.
    pub begin: Option<Instant>,
    /// The time from the begin of the frame's first span to the begin of this one.
    pub offset: Duration,
    /// How long it took.
    pub duration: Duration,
}

/// The arithmetic of a counter that wraps.
#[derive(Clone, Copy)]
struct Ticks {
    valid_bits: u32,
    nanos_per_tick: f64,
}

impl Ticks {
    /// Nanoseconds from `from` to `to`, by the shorter way round; negative if `to` is earlier.
    fn nanos_between(self, from: u64, to: u64) -> f64 {
        let unused = u64::BITS - self.valid_bits;
        (((to.wrapping_sub(from) << unused) as i64) >> unused) as f64 * self.nanos_per_tick
    }
}

/// One moment on both clocks.
#[derive(Clone, Copy)]
struct Calibration {
    ticks: u64,
    instant: Instant,
    error: Duration,
}

impl Calibration {
    fn place(&self, unit: Ticks, ticks: u64) -> Option<Instant> {
        let nanos = unit.nanos_between(self.ticks, ticks);
        let distance = Duration::from_nanos(nanos.abs() as u64);
        if nanos < 0.0 {
            self.instant.checked_sub(distance)
        } else {
            self.instant.checked_add(distance)
        }
    }

    /// How much further apart the two are than their errors explain.
    fn disagreement(&self, unit: Ticks, other: &Self) -> Duration {
        let apart = |placed: Instant| placed.max(other.instant) - placed.min(other.instant);
        let apart = self.place(unit, other.ticks).map_or(Duration::MAX, apart);
        apart.saturating_sub(self.error + other.error)
    }

    /// The most exact of `tries`, unless they are too vague or contradict each other.
    fn best_of(unit: Ticks, tries: &[Option<Self>]) -> Option<Self> {
        let tries = || tries.iter().flatten();
        let best = tries().min_by_key(|one| one.error)?;
        let spread = tries().map(|one| best.disagreement(unit, one)).max()?;
        let error = best.error.saturating_add(spread);
        (error <= MAX_ERROR).then_some(Self { error, ..*best })
    }
}

/// Whether instants may be told.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Trust {
    Yes,
    /// The counter has jumped, as in a suspend, or runs at the wrong rate. Two calibrations that
    /// agree end this.
    Unsteady,
    /// A frame has shown the calibration to be off. Later frames could fit it by chance and still be
    /// wrong, so this lasts until the counter jumps.
    Refuted,
}

/// Turns the [`Timestamps`](crate::Timestamps) of one queue into durations and instants. It gives
/// no instant that contradicts what the CPU saw.
pub struct GpuClock {
    unit: Ticks,
    source: Option<calibrated_timestamps::Device>,
    calibration: Option<Calibration>,
    calibrated_at: Option<Instant>,
    trust: Trust,
    /// Frames from before a jump say nothing about the calibrations after it.
    jumped_at: Option<Instant>,
}

impl GpuClock {
    /// `None` if the queue has no timestamps.
    pub fn new(context: &Context) -> Result<Option<Self>, Error> {
        context.verify_features()?;
        let valid_bits = context
            .queue_properties()
            .timestamp_valid_bits
            .min(u64::BITS);
        let can_reset = context.features().host_query_reset || !context.only_transfers();
        // On other Macs MoltenVK only estimates the length of a tick, anew at each query.
        let has_unit = !cfg!(target_os = "macos")
            || context.is_software()
            || context.properties().vendor_id == APPLE;
        Ok((valid_bits > 0 && can_reset && has_unit).then(|| Self {
            unit: Ticks {
                valid_bits,
                nanos_per_tick: context.properties().limits.timestamp_period.into(),
            },
            source: (context.features().calibrated_timestamps)
                .then(|| calibrated_timestamps::Device::new(context.instance(), context.device())),
            calibration: None,
            calibrated_at: None,
            trust: Trust::Yes,
            jumped_at: None,
        }))
    }

    /// Calibrates, if that is due.
    fn refresh(&mut self, now: Instant) {
        if self
            .calibrated_at
            .is_none_or(|last| now - last > CALIBRATION_AGE)
        {
            self.calibrated_at = Some(now);
            let tries = [(); CALIBRATION_TRIES].map(|()| self.sample());
            self.adopt(Calibration::best_of(self.unit, &tries));
        }
    }

    fn adopt(&mut self, new: Option<Calibration>) {
        if let Some((old, new)) = std::mem::replace(&mut self.calibration, new).zip(new) {
            if old.disagreement(self.unit, &new) > (new.instant - old.instant).mul_f64(MAX_DRIFT) {
                (self.trust, self.jumped_at) = (Trust::Unsteady, Some(new.instant));
            } else if self.trust == Trust::Unsteady {
                self.trust = Trust::Yes;
            }
        }
    }

    /// Reads the GPU's counter between two readings of `Instant`. Asking the driver for a host
    /// time instead would need to know which of its domains `Instant` uses on each system.
    fn sample(&self) -> Option<Calibration> {
        let source = self.source.as_ref()?;
        let info = vk::CalibratedTimestampInfoEXT::default().time_domain(vk::TimeDomainEXT::DEVICE);
        let (mut ticks, mut deviation) = (0, 0);
        let before = Instant::now();
        // SAFETY: one info and room for one result. ash's wrapper would allocate.
        let result = unsafe {
            (source.fp().get_calibrated_timestamps_ext)(
                source.device(),
                1,
                &info,
                &mut ticks,
                &mut deviation,
            )
        };
        let half = before.elapsed() / 2;
        let tick = Duration::from_nanos(self.unit.nanos_per_tick.ceil() as u64);
        (result == vk::Result::SUCCESS).then_some(Calibration {
            ticks,
            instant: before + half,
            error: half + tick,
        })
    }

    /// Fills `spans` from pairs of stamps that were written between `submitted` and `done`.
    /// Returns how many are known, and the error of their instants if they have any.
    pub fn resolve(
        &mut self,
        stamps: &[[u64; 2]],
        (submitted, done): (Instant, Instant),
        spans: &mut [GpuSpan],
    ) -> (usize, Option<Duration>) {
        self.refresh(done);
        // Some drivers write zeros instead of times.
        let all = stamps.as_flattened();
        if all.iter().all(|&ticks| ticks == all[0]) {
            return (0, None);
        }
        let longest = ((done - submitted) + MAX_ERROR).as_nanos() as f64 * (1.0 + MAX_DRIFT);
        for (span, &[begin, end]) in spans.iter_mut().zip(stamps) {
            let nanos = self.unit.nanos_between(begin, end);
            if !(0.0..=longest).contains(&nanos) || (begin, end) == (0, 0) {
                return (0, None);
            }
            let offset = Duration::from_nanos(self.unit.nanos_between(stamps[0][0], begin) as u64);
            *span = GpuSpan {
                begin: None,
                offset,
                duration: Duration::from_nanos(nanos as u64),
            };
        }
        let trusted = self.calibration_for(all, (submitted, done));
        for (span, &[begin, _]) in spans.iter_mut().zip(stamps) {
            span.begin = trusted.and_then(|calibration| calibration.place(self.unit, begin));
        }
        (stamps.len(), trusted.map(|calibration| calibration.error))
    }

    /// The calibration, if it is trusted and puts every stamp between `submitted` and `done`.
    fn calibration_for(
        &mut self,
        stamps: &[u64],
        (submitted, done): (Instant, Instant),
    ) -> Option<Calibration> {
        let usable = self.trust == Trust::Yes && self.jumped_at <= Some(submitted);
        let calibration = self.calibration.filter(|_| usable)?;
        // In nanoseconds since the calibration: this runs every frame, and `Instant`s are slow.
        let [from, to] =
            [submitted, done].map(|at| match at.checked_duration_since(calibration.instant) {
                Some(after) => after.as_secs_f64() * 1e9,
                None => (calibration.instant - at).as_secs_f64() * -1e9,
            });
        let outside = stamps
            .iter()
            .map(|&ticks| self.unit.nanos_between(calibration.ticks, ticks))
            .fold(0.0, |most: f64, at| most.max(from - at).max(at - to));
        let slack =
            calibration.error.as_secs_f64() * 1e9 + (to.max(0.0) - from.min(0.0)) * MAX_DRIFT;
        if outside > slack + MAX_ERROR.as_secs_f64() * 1e9 {
            self.trust = Trust::Refuted;
        }
        (outside <= slack).then_some(calibration)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::sync::LazyLock;

    const MS: Duration = Duration::from_millis(1);
    const TICKS_A_MS: u64 = 100_000;
    const UNIT: Ticks = Ticks {
        valid_bits: 36,
        nanos_per_tick: 10.0,
    };

    fn at(ms: u32) -> Instant {
        static ZERO: LazyLock<Instant> = LazyLock::new(Instant::now);
        *ZERO + ms * MS
    }

    fn reading(ms: u32, ticks: u64) -> Option<Calibration> {
        Some(Calibration {
            ticks,
            instant: at(ms),
            error: Duration::ZERO,
        })
    }

    fn clock(ticks_at_zero: u64) -> GpuClock {
        GpuClock {
            unit: UNIT,
            source: None,
            calibration: reading(0, ticks_at_zero),
            // In the future, so that it never calibrates again by itself.
            calibrated_at: Some(at(u32::MAX)),
            trust: Trust::Yes,
            jumped_at: None,
        }
    }

    /// The one span of a frame that was submitted at `ms` and seen done 10 ms later.
    fn span(clock: &mut GpuClock, ms: u32, stamps: [u64; 2]) -> Option<GpuSpan> {
        let mut spans = [GpuSpan::default()];
        let (count, _) = clock.resolve(&[stamps], (at(ms), at(ms + 10)), &mut spans);
        (count == 1).then_some(spans[0])
    }

    /// The begin of such a span of 4 ms, which the counter puts at `counted_ms`.
    fn begin(clock: &mut GpuClock, ms: u32, counted_ms: u64) -> Option<Instant> {
        let span = span(
            clock,
            ms,
            [counted_ms, counted_ms + 4].map(|ms| ms * TICKS_A_MS),
        );
        assert_eq!(span.map(|span| span.duration), Some(4 * MS));
        span?.begin
    }

    #[test]
    fn a_counter_that_wraps_gives_the_right_span() {
        let top = 1 << 36;
        assert_eq!(
            span(&mut clock(top - 200_000), 0, [top - 100_000, 300_000]),
            Some(GpuSpan {
                begin: Some(at(1)),
                offset: Duration::ZERO,
                duration: 4 * MS
            })
        );
    }

    #[test]
    fn a_calibration_that_is_seconds_off_leaves_only_the_duration() {
        for calibrated in [1_000, 4_000_000_000] {
            assert_eq!(begin(&mut clock(calibrated), 0, 11_850), None);
        }
    }

    #[test]
    fn a_refuted_calibration_stays_so_though_later_frames_fit() {
        let mut clock = clock(0);
        assert_eq!(begin(&mut clock, 100, 101), Some(at(101)));
        assert_eq!(begin(&mut clock, 110, 107), None);
        assert_eq!(begin(&mut clock, 120, 121), None);
        clock.adopt(reading(250, 250 * TICKS_A_MS));
        assert_eq!(begin(&mut clock, 260, 261), None);
    }

    #[test]
    fn instants_come_back_after_a_suspend() {
        let mut clock = clock(0);
        assert_eq!(begin(&mut clock, 100, 5101), None);
        clock.adopt(reading(250, 5250 * TICKS_A_MS));
        assert_eq!(begin(&mut clock, 260, 5261), None);
        clock.adopt(reading(500, 5500 * TICKS_A_MS));
        assert_eq!(begin(&mut clock, 90, 91), None, "from before the jump");
        assert_eq!(begin(&mut clock, 510, 5511), Some(at(511)));
    }

    #[test]
    fn a_slow_drift_is_followed_and_a_fast_one_is_not_believed() {
        for (ppm, believed) in [(100, true), (2000, false)] {
            let mut clock = clock(0);
            for ms in [250, 500, 750] {
                let ticks = u64::from(ms) * (TICKS_A_MS + ppm / 10);
                clock.adopt(reading(ms, ticks));
                let span = span(&mut clock, ms, [ticks + TICKS_A_MS, ticks + 2 * TICKS_A_MS]);
                let begin = span.and_then(|span| span.begin);
                assert_eq!(begin, believed.then(|| at(ms + 1)));
            }
        }
    }

    #[test]
    fn tries_that_disagree_widen_the_error_or_give_no_calibration() {
        let error = |ticks| {
            Calibration::best_of(UNIT, &[reading(0, 0), None, reading(0, ticks)])
                .map(|best| best.error)
        };
        assert_eq!(error(TICKS_A_MS / 10), Some(MS / 10));
        assert_eq!(error(TICKS_A_MS), None);
    }

    #[test]
    fn stamps_that_cannot_be_true_are_unknown() {
        for stamps in [[0, 0], [7, 7], [500, 400], [0, 20 * TICKS_A_MS]] {
            assert_eq!(span(&mut clock(0), 0, stamps), None);
        }
    }
}
