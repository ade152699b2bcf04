//! Learns a display's period, whether it is fixed, and whether its display times can be believed.
//!
//! Frames that queue for a FIFO display show its period beyond doubt. So whenever the display times
//! stop fitting what is known, the model forgets it. The pacer then has nothing to aim at, a queue
//! forms, and the period is measured anew.

use super::grid::Grid;
use super::sample::{LEAST_WAIT_MS, Sample, Sampler};
use super::window::{Cluster, Window, is_half, is_most};
use crate::timing::{
    DisplayTimeSource, FrameRecord, LoopConfig, PresentMode, Refresh, RefreshSource,
};

/// The window is looked at after every so many frames.
const REVIEW_FRAMES: u32 = 4;
/// How many frames a measurement may take before what the monitor says is used instead.
const MEASURING_FRAMES: u32 = 48;
/// How many frames a source's trial may wait for a queue that is filling.
const FILLING_FRAMES: u32 = 24;
/// From this many blocked frames in the window, a queue is filling.
const FILLING_BLOCKS: usize = 3;
/// How many reviews in a row have to contradict a source that was believed. The first may be
/// looking at a change of rate.
const REVIEWS_TO_REFUTE: u32 = 4;
/// After this many frames, a period that may be a multiple of the true one is measured again.
/// That lets the queue back for a moment, so it happens ever more seldom.
const FIRST_RECHECK_FRAMES: u32 = 120;
const RECHECK_BACKOFF: u32 = 8;
/// How many reviews in a row have to find such a multiple. A busy compositor can skip every other
/// refresh for a while.
const REVIEWS_TO_SLOW_DOWN: u32 = 3;
/// Two periods that differ by less than this share are the same.
const SAME: f64 = 0.02;
/// The most refreshes that the shortest interval is taken to span.
const MOST_DIVISIONS: u32 = 4;

/// What a source of display times says of the refresh.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct RefreshClaim {
    /// The period, or the shortest one if the refresh is variable.
    pub period_ms: Option<f64>,
    /// Whether it says that the refresh is variable. Not saying so proves nothing.
    pub is_variable: bool,
}

/// What a pacer can aim at, with the period.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum DisplayTiming {
    /// Refreshes whose times are known.
    Grid(f64),
    /// A display that shows a frame when it is ready, up to a top rate.
    Variable(f64),
    /// Refreshes of which only the rate is known.
    Untimed(f64),
}

impl DisplayTiming {
    pub fn period_ms(self) -> f64 {
        let (Self::Grid(ms) | Self::Variable(ms) | Self::Untimed(ms)) = self;
        ms
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Trust {
    Untried,
    /// With the number of reviews in a row that have contradicted it since.
    Believed(u32),
    Refuted,
}

pub struct DisplayModel {
    present_mode: Option<PresentMode>,
    is_paced: bool,
    /// The user's or the virtual display's.
    stated: Option<Refresh>,
    monitor_period_ms: Option<f64>,
    claim: RefreshClaim,
    source: Option<DisplayTimeSource>,
    trust: Trust,
    grid: Option<Grid>,
    /// A grid that has stopped fitting.
    former: Option<Grid>,
    sampler: Sampler,
    window: Window,
    /// The frames since the measurement began.
    frames: u32,
    recheck_at: Option<u32>,
    recheck_frames: u32,
    /// How many reviews in a row have found a multiple of the period that was expected.
    slow_reviews: u32,
}

impl DisplayModel {
    pub fn new() -> Self {
        Self {
            present_mode: None,
            is_paced: false,
            stated: None,
            monitor_period_ms: None,
            claim: RefreshClaim::default(),
            source: None,
            trust: Trust::Untried,
            grid: None,
            former: None,
            sampler: Sampler::default(),
            window: Window::new(),
            frames: 0,
            recheck_at: None,
            recheck_frames: FIRST_RECHECK_FRAMES,
            slow_reviews: 0,
        }
    }

    /// Takes up a new setup of the loop. What is known of the display stays.
    pub fn configure(&mut self, config: &LoopConfig) {
        (self.present_mode, self.stated) = (config.present_mode, config.refresh());
        (self.is_paced, self.sampler) = (config.pacing.rule.is_some(), Sampler::default());
        self.window.clear();
        if self.grid.is_none() {
            self.frames = 0;
        }
    }

    pub fn set_source(&mut self, source: Option<DisplayTimeSource>) {
        if std::mem::replace(&mut self.source, source) != source {
            (self.trust, self.claim, self.frames) = (Trust::Untried, RefreshClaim::default(), 0);
        }
    }

    pub fn set_monitor_hz(&mut self, hz: Option<f64>) {
        if let Some(period_ms) = hz.map(|hz| 1e3 / hz) {
            let before_ms = self.monitor_period_ms.replace(period_ms);
            if before_ms.is_some_and(|ms| !is_near(ms, period_ms, SAME)) {
                self.forget_display();
            }
        }
    }

    pub fn set_claim(&mut self, claim: RefreshClaim) {
        let before = std::mem::replace(&mut self.claim, claim);
        let periods = before.period_ms.zip(claim.period_ms);
        if before.is_variable != claim.is_variable
            || periods.is_some_and(|(before, now)| !is_near(before, now, SAME))
        {
            self.forget_display();
        }
    }

    /// The source of display times, if it can be believed.
    pub fn believed_source(&self) -> Option<DisplayTimeSource> {
        self.source.filter(|&source| {
            source == DisplayTimeSource::Virtual || matches!(self.trust, Trust::Believed(_))
        })
    }

    pub fn refresh(&self) -> Option<Refresh> {
        let variable = match self.claim.is_variable {
            true => Some(true),
            false => self.grid.and_then(|grid| grid.variable),
        };
        if let Some(stated) = self.stated {
            let variable = variable.or(stated.variable);
            return Some(Refresh { variable, ..stated });
        }
        let measured = self.grid.filter(Grid::is_measured);
        let (period_ms, source) = (measured
            .map(|grid| (grid.period_ms(), RefreshSource::Measured)))
        .or_else(|| Some((self.nominal_periods_ms().next()?, RefreshSource::Monitor)))?;
        self.has_vsync().then_some(Refresh {
            hz: (1e6 / period_ms).round() / 1e3,
            source,
            variable,
        })
    }

    /// `None` without vsync, and while the period is being measured.
    pub fn timing(&self) -> Option<DisplayTiming> {
        let refresh = self.refresh()?;
        let is_timed = self.believed_source().is_some();
        // A rate that the user gave is rounded, and a measurement that agrees with it is not.
        let period_ms = (self.grid.map(|grid| grid.period_ms()))
            .filter(|&ms| self.stated.is_none() || is_near(ms, refresh.period_ms(), SAME))
            .unwrap_or(refresh.period_ms());
        let has_period = self.grid.is_some() || self.stated.is_some();
        let is_on_trial = self.source.is_some() && self.trust == Trust::Untried && !is_timed;
        if (is_on_trial || !has_period) && self.frames < MEASURING_FRAMES {
            None
        } else if refresh.variable == Some(true) {
            Some(DisplayTiming::Variable(period_ms))
        } else if is_timed && has_period {
            Some(DisplayTiming::Grid(period_ms))
        } else {
            Some(DisplayTiming::Untimed(period_ms))
        }
    }

    /// Learns from the next whole record, and describes the display in it. Returns how long
    /// the display held the frame up.
    pub fn observe(&mut self, record: &mut FrameRecord) -> f64 {
        let mut blocked_ms = 0.0;
        if self.present_mode.is_some() {
            let sample = self.sampler.sample(record);
            blocked_ms = sample.blocked_ms;
            self.learn(sample);
        }
        self.describe(record);
        blocked_ms
    }

    /// Writes what is known of the display into a record.
    pub fn describe(&self, record: &mut FrameRecord) {
        if record.config.present_mode == self.present_mode && record.config.refresh() == self.stated
        {
            record.refresh = self.refresh();
        }
        record.display_time_source = self.believed_source();
        if record.display_time_source.is_none() {
            record.displayed_ms = None;
        }
    }

    fn learn(&mut self, sample: Sample) {
        self.window.push(sample);
        self.frames = self.frames.saturating_add(1);
        let is_timed = self.believed_source().is_some();
        if let Some(grid) = self
            .grid
            .as_mut()
            .filter(|_| self.present_mode == Some(PresentMode::Fifo))
        {
            let interval_ms = match (is_timed, grid.variable) {
                (true, Some(true)) => sample.interval_ms.filter(|_| sample.was_queued),
                (true, _) => sample.interval_ms,
                (false, _) => sample.release_interval_ms,
            };
            interval_ms.into_iter().for_each(|ms| grid.refine(ms));
        }
        // An unpaced loop measures all the time.
        if self.is_paced && self.recheck_at.is_some_and(|at| self.frames >= at) {
            self.recheck_frames = self.recheck_frames.saturating_mul(RECHECK_BACKOFF);
            self.measure_again();
        }
        if self.window.is_full() && self.frames.is_multiple_of(REVIEW_FRAMES) {
            self.review();
        }
    }

    fn review(&mut self) {
        if !self.has_vsync() {
            return self.judge_without_vsync();
        }
        let is_nominal = |period_ms, share| {
            (self.expected_periods_ms()).any(|expected| is_near(period_ms, expected, share))
        };
        let rhythm = self.window.rhythm(is_nominal);
        let has_times = self.window.mostly(|sample| sample.interval_ms.is_some());
        if has_times {
            self.judge(rhythm);
        }
        if has_times && self.believed_source().is_some() {
            self.review_times();
        } else if let Some(rhythm) = rhythm {
            self.adopt(rhythm, None);
        }
    }

    /// Decides whether the source can be believed. Its standing changes only on evidence.
    fn judge(&mut self, rhythm: Option<Cluster>) {
        let window = &self.window;
        let is_held = window.shows_frames_held();
        let is_blocked = |sample: &Sample| sample.blocked_ms > 0.0;
        let is_contradicted = window.has_shared_times()
            || (!is_held && window.mostly(is_blocked))
            || rhythm.is_some_and(|rhythm| !window.agrees_with(rhythm));
        let is_filling = window.count(is_blocked) >= FILLING_BLOCKS && self.frames < FILLING_FRAMES;
        self.trust = match self.trust {
            Trust::Believed(reviews) if is_contradicted && reviews + 1 < REVIEWS_TO_REFUTE => {
                Trust::Believed(reviews + 1)
            }
            Trust::Untried if is_filling && (is_contradicted || rhythm.is_none()) => Trust::Untried,
            _ if is_contradicted => Trust::Refuted,
            Trust::Untried if !is_held && !self.claim.is_variable => Trust::Untried,
            Trust::Refuted if rhythm.is_none() => Trust::Refuted,
            _ => Trust::Believed(0),
        };
    }

    fn judge_without_vsync(&mut self) {
        let displayed = self.window.count(|sample| sample.is_displayed);
        let drops_frames = self.window.count(|sample| !sample.is_displayed) > 0;
        let tears = self.present_mode == Some(PresentMode::Immediate);
        if self.trust == Trust::Untried
            && displayed > 0
            && (tears || drops_frames || self.window.shows_frames_held())
        {
            self.trust = Trust::Believed(0);
        }
    }

    fn review_times(&mut self) {
        if let Some(queued) = self.window.queued_period() {
            return self.adopt(queued, Some(false));
        }
        self.slow_reviews = 0;
        let fits = |grid: Grid| match grid.variable {
            Some(true) => self.window.follows_frames(grid.period_ms()),
            _ => is_half(grid.count_fitting(&self.window)),
        };
        match self.grid {
            // A late frame tears instead of waiting, so its time says nothing of the grid.
            _ if self.present_mode == Some(PresentMode::FifoRelaxed) => {}
            Some(grid) if self.claim.is_variable || fits(grid) => {}
            Some(_) => self.measure_again(),
            None => self.guess(),
        }
    }

    /// Takes a period that a queue or a rhythm has shown.
    fn adopt(&mut self, found: Cluster, variable: Option<bool>) {
        if let Some(grid) = self.grid.as_mut().filter(|grid| grid.has_period(found)) {
            (grid.variable, self.slow_reviews) = (grid.variable.or(variable), 0);
            return grid.lift_limit();
        }
        let is_doubtful = self.expected_periods_ms().any(|period_ms| {
            let refreshes = (found.mean_ms / period_ms).round();
            refreshes >= 2.0 && is_near(found.mean_ms, refreshes * period_ms, SAME)
        });
        self.slow_reviews += 1;
        if !is_doubtful || self.slow_reviews >= REVIEWS_TO_SLOW_DOWN {
            self.set_grid(Grid::of(found, variable), is_doubtful);
        }
    }

    /// Finds the period from frames that do not queue, as under a heavy load or a cap.
    fn guess(&mut self) {
        let window = &self.window;
        // If it does not vary, frames that come at a steady rate would fit a grid by themselves.
        let waits_for_grid = window.held_spread_ms() >= LEAST_WAIT_MS / 2.0;
        let fitting = |period_ms| {
            let mut grid = Grid::guess(period_ms, waits_for_grid.then_some(false));
            is_most(grid.count_fitting(window)).then(|| {
                window.intervals_ms().for_each(|ms| grid.refine(ms));
                grid
            })
        };
        let following = || {
            let nominal = (self.nominal_periods_ms()).map(|ms| Grid::guess(ms, None));
            let mut known = self.former.into_iter().chain(nominal);
            let mut top = known.find(|top| window.follows_frames(top.period_ms()))?;
            top.variable = Some(true);
            Some(top)
        };
        let expected = match self.claim.is_variable {
            true => None,
            false => self.expected_periods_ms().find_map(fitting),
        };
        let expected = expected.or_else(following);
        let shortest_ms = window.intervals_ms().fold(f64::INFINITY, f64::min);
        let mut divisions = (1..=MOST_DIVISIONS).map(|parts| shortest_ms / f64::from(parts));
        let divided = divisions.find_map(fitting).filter(|_| waits_for_grid);
        if let Some(grid) = expected.or(divided) {
            self.set_grid(grid, expected.is_none());
        }
    }

    fn set_grid(&mut self, grid: Grid, is_doubtful: bool) {
        (self.grid, self.slow_reviews) = (Some(grid), 0);
        // Where times fit both, only a queue can tell a grid from its multiple.
        self.recheck_at = is_doubtful.then(|| self.frames.saturating_add(self.recheck_frames));
    }

    fn measure_again(&mut self) {
        self.former = self.grid.take().or(self.former);
        (self.frames, self.recheck_at) = (0, None);
        self.window.clear();
    }

    /// The window is on another display, or the display has another rate.
    fn forget_display(&mut self) {
        self.measure_again();
        (self.former, self.recheck_frames) = (None, FIRST_RECHECK_FRAMES);
        if self.trust == Trust::Refuted {
            self.trust = Trust::Untried;
        }
    }

    fn has_vsync(&self) -> bool {
        self.present_mode
            .is_some_and(PresentMode::waits_for_refresh)
    }

    /// What the user, the source and the monitor say.
    fn nominal_periods_ms(&self) -> impl Iterator<Item = f64> + use<> {
        let claimed_ms = self
            .claim
            .period_ms
            .filter(|_| self.trust != Trust::Refuted);
        let stated_ms = self.stated.map(|stated| stated.period_ms());
        [stated_ms, claimed_ms, self.monitor_period_ms]
            .into_iter()
            .flatten()
    }

    /// Those, after what has been measured.
    fn expected_periods_ms(&self) -> impl Iterator<Item = f64> + use<> {
        let measured_ms = self.grid.or(self.former).map(|grid| grid.period_ms());
        measured_ms.into_iter().chain(self.nominal_periods_ms())
    }
}

fn is_near(ms: f64, expected_ms: f64, share: f64) -> bool {
    (ms - expected_ms).abs() <= share * expected_ms
}
