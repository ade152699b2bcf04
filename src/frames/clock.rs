//! Turns GPU ticks into durations, and into instants on the CPU's clock.

use super::Context;
use ash::{ext::calibrated_timestamps, vk};
use std::time::{Duration, Instant};

/// The two clocks drift apart, so a calibration is renewed at this age.
const CALIBRATION_AGE: Duration = Duration::from_secs(1);
const CALIBRATION_TRIES: usize = 4;
/// The fastest drift that is not taken for a broken clock.
const MAX_DRIFT: f64 = 500e-6;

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
}

pub(super) struct GpuClock {
    unit: Ticks,
    source: Option<calibrated_timestamps::Device>,
    calibration: Option<Calibration>,
    calibrated_at: Option<Instant>,
}

impl GpuClock {
    /// `None` if the queue has no timestamps.
    pub fn new(context: &Context) -> Option<Self> {
        let (instance, physical) = (context.instance(), context.physical_device());
        // SAFETY: the physical device is the instance's.
        let (families, properties) = unsafe {
            (
                instance.get_physical_device_queue_family_properties(physical),
                instance.get_physical_device_properties(physical),
            )
        };
        let valid_bits = families
            .get(context.queue_family() as usize)?
            .timestamp_valid_bits
            .min(u64::BITS);
        (valid_bits > 0).then(|| Self {
            unit: Ticks {
                valid_bits,
                nanos_per_tick: properties.limits.timestamp_period.into(),
            },
            source: (context.features().calibrated_timestamps)
                .then(|| calibrated_timestamps::Device::new(instance, context.device())),
            calibration: None,
            calibrated_at: None,
        })
    }

    /// Calibrates, if that is due.
    pub fn refresh(&mut self, now: Instant) {
        if self
            .calibrated_at
            .is_none_or(|last| now - last > CALIBRATION_AGE)
        {
            self.calibrated_at = Some(now);
            let tries = (0..CALIBRATION_TRIES).filter_map(|_| self.sample());
            self.calibration = tries.min_by_key(|sample| sample.error);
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
        &self,
        stamps: &[[u64; 2]],
        (submitted, done): (Instant, Instant),
        spans: &mut [GpuSpan],
    ) -> (usize, Option<Duration>) {
        for (span, &[begin, end]) in spans.iter_mut().zip(stamps) {
            let nanos = self.unit.nanos_between(begin, end);
            // Some drivers write zeros instead of times.
            if nanos < 0.0 || (begin, end) == (0, 0) {
                return (0, None);
            }
            let offset = Duration::from_nanos(self.unit.nanos_between(stamps[0][0], begin) as u64);
            *span = GpuSpan {
                begin: None,
                offset,
                duration: Duration::from_nanos(nanos as u64),
            };
        }
        let trusted = self.calibration.filter(|calibration| {
            let distance = done.max(calibration.instant) - submitted.min(calibration.instant);
            let slack = calibration.error + distance.mul_f64(MAX_DRIFT);
            stamps.as_flattened().iter().all(|&ticks| {
                let instant = calibration.place(self.unit, ticks);
                instant
                    .is_some_and(|instant| instant + slack >= submitted && instant <= done + slack)
            })
        });
        for (span, &[begin, _]) in spans.iter_mut().zip(stamps) {
            span.begin = trusted.and_then(|calibration| calibration.place(self.unit, begin));
        }
        (stamps.len(), trusted.map(|calibration| calibration.error))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MS: Duration = Duration::from_millis(1);

    /// Resolves one span of a frame that was submitted at the calibration and seen done 10 ms later.
    fn resolve(calibrated_ticks: u64, stamps: [u64; 2]) -> (Instant, Option<GpuSpan>) {
        let instant = Instant::now();
        let clock = GpuClock {
            unit: Ticks {
                valid_bits: 36,
                nanos_per_tick: 10.0,
            },
            source: None,
            calibration: Some(Calibration {
                ticks: calibrated_ticks,
                instant,
                error: Duration::ZERO,
            }),
            calibrated_at: Some(instant),
        };
        let mut spans = [GpuSpan::default()];
        let (count, _) = clock.resolve(&[stamps], (instant, instant + 10 * MS), &mut spans);
        (instant, (count == 1).then_some(spans[0]))
    }

    #[test]
    fn a_counter_that_wraps_gives_the_right_span() {
        let top = 1 << 36;
        let (zero, span) = resolve(top - 200_000, [top - 100_000, 300_000]);
        assert_eq!(
            span,
            Some(GpuSpan {
                begin: Some(zero + MS),
                offset: Duration::ZERO,
                duration: 4 * MS
            })
        );
    }

    #[test]
    fn a_calibration_that_is_seconds_off_leaves_only_the_duration() {
        for calibrated in [1_000, 4_000_000_000] {
            let (_, span) = resolve(calibrated, [1_185_000_000, 1_185_400_000]);
            assert_eq!(
                span,
                Some(GpuSpan {
                    begin: None,
                    offset: Duration::ZERO,
                    duration: 4 * MS
                })
            );
        }
    }

    #[test]
    fn zeros_and_time_running_backwards_are_unknown() {
        assert_eq!(resolve(0, [0, 0]).1, None);
        assert_eq!(resolve(0, [500, 400]).1, None);
    }
}
