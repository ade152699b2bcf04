//! A limit on the frame rate.

use crate::timing::Span;

/// A frame later than this share of a period is a stall, which is not made up for.
const STALL: f64 = 0.25;
/// A start this little late, as after an interrupt, is made up for by `REPAID_MS` a frame. All at
/// once, it would spoil the next interval too.
const SLIP_MS: f64 = 0.05;
const REPAID_MS: f64 = 0.001;

/// Its deadlines are absolute, so the errors of sleeps do not add up.
pub struct Cap {
    pub period_ms: f64,
    ideal_ms: Option<f64>,
    slip_ms: f64,
}

impl Cap {
    pub fn new(period_ms: f64) -> Self {
        Self {
            period_ms,
            ideal_ms: None,
            slip_ms: 0.0,
        }
    }

    /// The earliest start of the next frame.
    pub fn due_ms(&self) -> Option<f64> {
        Some(self.ideal_ms? + self.slip_ms)
    }

    /// Lets a frame through whose wait before its start was `wait`.
    pub fn pass(&mut self, wait: Span) {
        let on_time = self
            .ideal_ms
            .filter(|ideal_ms| wait.begin_ms <= ideal_ms + self.slip_ms + STALL * self.period_ms);
        let ideal_ms = on_time.unwrap_or(wait.end_ms);
        let late_ms = wait.end_ms - ideal_ms;
        self.slip_ms = if late_ms <= SLIP_MS {
            (late_ms - REPAID_MS).max(0.0)
        } else {
            0.0
        };
        self.ideal_ms = Some(ideal_ms + self.period_ms);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_late_wake_up_spoils_one_interval_and_not_the_rate() {
        let (mut cap, mut starts) = (Cap::new(10.0), Vec::new());
        for frame in 0..50 {
            let start_ms = cap.due_ms().unwrap_or(0.0) + if frame == 5 { 0.02 } else { 0.0 };
            cap.pass(Span::new(start_ms - 5.0, start_ms));
            starts.push(start_ms);
        }
        assert_eq!(
            starts
                .windows(2)
                .filter(|pair| (pair[1] - pair[0] - 10.0).abs() > 0.0011)
                .count(),
            1
        );
        assert_eq!(starts[49], 490.0);
    }
}
