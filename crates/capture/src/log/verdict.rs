//! What a log's columns show of its usual frame, and the verdict in words that claim no more.

use inflight_core::timing::figures::percent;
use inflight_core::timing::{BUSY, Bottleneck, Cadence, Samples, UsualFrame};

/// No display holds frames to a lower rate: 24 Hz, less a margin.
const SLOWEST_DISPLAY_HZ: f64 = 23.0;
/// Intervals are on a grid if this share of them is within `GRID_TOLERANCE` of their median.
const ON_GRID: f64 = 0.75;
const GRID_TOLERANCE: f64 = 0.015;
/// The rates that displays are sold with, and how far a real one may be from them.
const COMMON_HZ: [f64; 21] = [
    24.0, 25.0, 30.0, 48.0, 50.0, 60.0, 72.0, 75.0, 85.0, 90.0, 100.0, 120.0, 144.0, 160.0, 165.0,
    170.0, 180.0, 240.0, 280.0, 360.0, 480.0,
];
const HZ_TOLERANCE: f64 = 0.005;
/// A GPU this busy sets the rate itself, however steady that is.
const SATURATED: f64 = 0.98;

/// Each series is empty where the log lacks the column.
pub struct Evidence<'a> {
    pub frame: &'a Samples,
    pub displayed: &'a Samples,
    pub until_displayed: &'a Samples,
    pub cpu_busy: &'a Samples,
    pub in_present: &'a Samples,
    pub gpu_busy: &'a Samples,
    pub gpu_load: &'a Samples,
    pub vsync: Option<bool>,
}

/// A column of zeros was not measured.
pub fn is_measured(samples: &Samples) -> bool {
    samples.sum() > 0.0
}

impl Evidence<'_> {
    /// What limits the frame rate, and a sentence on it. `None` without frame times.
    pub fn judge(&self) -> Option<(Option<Bottleneck>, String)> {
        let mut usual = UsualFrame::of(self.frame)?;
        let timed = usual
            .share(self.gpu_busy)
            .filter(|_| is_measured(self.gpu_busy));
        let sensed = self
            .gpu_load
            .distribution()
            .filter(|_| is_measured(self.gpu_load));
        let sensed = sensed.map(|load| load.p50.min(1.0));
        let in_present = usual.share(self.in_present);
        usual.gpu_busy = timed.or(sensed);
        usual.cpu_busy = in_present
            .map(|share| 1.0 - share)
            .or(usual.share(self.cpu_busy));
        usual.cpu_may_wait = true;
        usual.display = self.display(&usual, in_present);

        let gpu = match (timed, sensed) {
            (Some(BUSY..), _) => format!("the GPU works {} of the usual frame", percent(timed)),
            (Some(busy), _) => format!(
                "the GPU idles {} of the usual frame",
                percent(Some(1.0 - busy))
            ),
            (None, _) => format!("the GPU's sensor usually reads {} load", percent(sensed)),
        };
        let may_be_vsync = self.vsync.is_none() && usual.display.is_some();
        let bottleneck = usual.bottleneck().filter(|&limit| match limit {
            Bottleneck::Cpu => !may_be_vsync,
            Bottleneck::Sync => !may_be_vsync && in_present > Some(1.0 - BUSY),
            _ => true,
        });
        let sentence = match bottleneck {
            Some(Bottleneck::Gpu) => format!("GPU-bound: {gpu}."),
            Some(Bottleneck::Display) if self.vsync.is_some() => {
                "Display-bound: vsync is on, and the usual frame keeps step with the refresh."
                    .into()
            }
            Some(Bottleneck::Display) => {
                "Display-bound: frames queue for the display, and keep step with its refresh."
                    .into()
            }
            Some(Bottleneck::Cpu) => {
                format!(
                    "Limited on the CPU's side, by work or by a wait such as a frame cap: {gpu}."
                )
            }
            Some(_) => format!(
                "Sync-bound: the present call takes {} of the time, and {gpu}.",
                percent(in_present)
            ),
            None if usual.gpu_busy.is_none() => {
                "The limit is unknown: the file has no GPU busy times.".into()
            }
            None if may_be_vsync => {
                format!("Not GPU-bound: {gpu}. The file does not say whether vsync is on.")
            }
            None => format!("Not GPU-bound: {gpu}."),
        };
        Some((bottleneck, sentence))
    }

    /// No log has the refresh rate. It shows as a grid in the intervals, unless the refresh is variable.
    fn display(&self, usual: &UsualFrame, in_present: Option<f64>) -> Option<Cadence> {
        if self.vsync == Some(false) || usual.gpu_busy >= Some(SATURATED) {
            return None;
        }
        let blocks = in_present > Some(1.0 - BUSY);
        let period_ms = match self.displayed.count() {
            // Presents jitter around the refresh, so without display times a common rate has to do.
            0 => grid_ms(self.frame).or(Some(usual.ms).filter(|&ms| blocks && is_common(ms))),
            _ => grid_ms(self.displayed),
        }?;
        let is_waited_for = match self.vsync {
            // A program may also wait for the display outside the present call. A frame cap on a
            // variable refresh looks the same, but for its rate.
            Some(_) => {
                let waits_elsewhere = in_present.is_none() || is_common(period_ms);
                blocks || (waits_elsewhere && usual.gpu_busy < Some(BUSY))
            }
            None => {
                let until_displayed = self.until_displayed.distribution();
                blocks && until_displayed.is_some_and(|until| until.p50 > period_ms)
            }
        };
        (period_ms <= 1e3 / SLOWEST_DISPLAY_HZ).then_some(Cadence {
            period_ms,
            is_waited_for,
            output_ms: None,
        })
    }
}

/// The interval that most of these have, if there is one.
fn grid_ms(intervals: &Samples) -> Option<f64> {
    let median_ms = intervals.distribution()?.p50;
    let [(below, _), (within, _)] =
        [-GRID_TOLERANCE, GRID_TOLERANCE].map(|off| intervals.up_to(median_ms * (1.0 + off)));
    ((within - below) as f64 >= ON_GRID * intervals.count() as f64).then_some(median_ms)
}

fn is_common(period_ms: f64) -> bool {
    (COMMON_HZ.iter()).any(|hz| (period_ms * hz / 1e3 - 1.0).abs() <= HZ_TOLERANCE)
}
