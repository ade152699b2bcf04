//! Decides whether frames are paced, and holds them where that lowers latency.

use super::learner::{Learner, Roles};
use super::{Call, FrameLoop, Stage, Window};
use crate::protocol::{Obstacle, Options, Pace, Site, WARMUP_FRAMES};
use inflight_core::pacing::{Clock, ConfigError, PacerConfig, PacerKind, Tracker};
use inflight_core::timing::{Completion, FrameId, LoopConfig, Span};

/// The frames after the pacer starts or stops, in which the queue drains or fills.
const SETTLING_FRAMES: u64 = 20;
/// A comparison's stretches begin short, for programs that end soon, and double up to the longest.
const FIRST_STRETCH_MS: f64 = 250.0;
const LONGEST_STRETCH_MS: f64 = 4000.0;
const FEWEST_FRAMES_IN_STRETCH: u64 = 3 * SETTLING_FRAMES;
/// The longest wait for another thread to present the frame before.
const LONGEST_HANDOVER_MS: f64 = 100.0;
/// Before the first hold it is unknown whether that thread has a frame. It gets this long to show it.
const FIRST_HANDOVER_MS: f64 = 2.0;
/// Threads that take turns cost frame rate unless the pacer has time to spare. If frames wait for
/// less than this share of a trial, they are left alone for a long rest.
const LEAST_SPARE_SHARE: f64 = 0.05;
const TRIAL_FRAMES: u32 = 32;
const REST_FRAMES: u64 = 2000;

/// What a held thread does next.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Hold {
    /// It sleeps toward this time, and asks again then or when a frame finishes.
    Until(f64),
    /// The same for a time that need not be met exactly.
    Nap(f64),
    /// It lets another thread present the frame before, and asks again.
    ForPresent,
    Over,
}

#[derive(Default)]
struct Stretch {
    is_paced: bool,
    length_ms: f64,
    ends: (f64, u64),
}

#[derive(Default)]
struct Trial {
    frames: u32,
    began_ms: f64,
    spare_ms: f64,
    /// Since when the held thread has been waiting for another to present.
    handover_ms: Option<f64>,
}

pub struct Pacing {
    pace: Pace,
    asked: PacerConfig,
    /// The cap that the program asks for with its marker.
    own_cap: Option<f64>,
    in_force: PacerConfig,
    warm_from: u64,
    stretch: Stretch,
    /// The frame that the last hold started.
    last_started: Option<FrameId>,
    hold_began_ms: f64,
    /// When the pacer was first asked in this hold.
    planning_began_ms: f64,
    trial: Trial,
    rests_until: Option<FrameId>,
}

impl Pacing {
    pub fn new(options: &Options) -> Result<Self, ConfigError> {
        let asked = PacerConfig {
            budget_percent: options.budget_percent,
            fps_cap: options.fps_cap,
            refresh_hz: options.refresh_hz,
            ..PacerConfig::UNPACED
        };
        asked.validate()?;
        Ok(Self {
            pace: options.pace,
            asked,
            own_cap: None,
            in_force: PacerConfig::UNPACED,
            warm_from: WARMUP_FRAMES,
            stretch: Stretch::default(),
            last_started: None,
            hold_began_ms: 0.0,
            planning_began_ms: 0.0,
            trial: Trial::default(),
            rests_until: None,
        })
    }

    pub fn warm_up_from(&mut self, frame: FrameId) {
        self.warm_from = frame.0 + WARMUP_FRAMES;
    }

    pub fn is_warmup(&self, frame: FrameId) -> bool {
        frame.0 < self.warm_from
    }

    pub fn is_holding(&self) -> bool {
        self.in_force.rule.is_some() || self.in_force.fps_cap.is_some()
    }

    /// Where frames are held, and why they are not paced.
    pub fn describe(&self, roles: &Roles) -> (Option<Site>, Option<Obstacle>) {
        let is_resting = self.rests_until.is_some();
        let obstacle = match is_resting {
            true => Some(Obstacle::ThreadsOverlap),
            false => roles.obstacle.filter(|_| self.pace != Pace::Never),
        };
        let paces = self.pace != Pace::Never && obstacle.is_none();
        ((paces || self.is_holding()).then_some(roles.hold), obstacle)
    }

    /// Restarts the tracker at `frame` if the loop or its pacing has changed.
    pub fn configure(
        &mut self,
        tracker: &mut Tracker,
        learner: &Learner,
        window: Option<Window>,
        frame: FrameId,
        now_ms: f64,
    ) {
        self.rests_until = self.rests_until.filter(|&until| frame < until);
        if self.pace == Pace::Alternately {
            self.alternate(frame, now_ms);
        }
        let is_wanted = self.pace == Pace::Always || self.stretch.is_paced;
        let (habits, may_hold) = (learner.habits, self.rests_until.is_none());
        let can_pace = may_hold && habits.is_some() && learner.roles.obstacle.is_none();
        let has_vsync = window.is_some_and(|window| window.present_mode.waits_for_refresh());
        let pacing = PacerConfig {
            rule: (is_wanted && can_pace).then_some(PacerKind::Inflight),
            fps_cap: self.asked.fps_cap.or(self.own_cap).filter(|_| may_hold),
            refresh_hz: self.asked.refresh_hz.filter(|_| has_vsync),
            ..self.asked
        };
        if pacing.rule != self.in_force.rule {
            self.warm_from = self.warm_from.max(frame.0 + SETTLING_FRAMES);
            (self.last_started, self.trial) = (None, Trial::default());
        }
        self.in_force = pacing;
        let default = LoopConfig::default();
        let config = LoopConfig {
            depth: habits.map_or(default.depth, |habits| habits.depth),
            completion: match habits.is_some_and(|habits| habits.waits_on_timeline) {
                true => Completion::Timeline,
                false => Completion::Fences,
            },
            waits_idle: habits.is_some_and(|habits| habits.idles.is_some()),
            images: window.map_or(0, |window| window.images),
            present_mode: window.map(|window| window.present_mode),
            pacing,
        };
        if config != *tracker.config() {
            // It cannot fail: the pacing has been validated, and the learner keeps the depth in range.
            let _ = tracker.restart(config);
        }
    }

    fn alternate(&mut self, frame: FrameId, now_ms: f64) {
        let Stretch {
            is_paced,
            length_ms,
            ends,
        } = &mut self.stretch;
        if frame.0 < self.warm_from.min(WARMUP_FRAMES) || now_ms < ends.0 || frame.0 < ends.1 {
            return;
        }
        *is_paced = *length_ms > 0.0 && !*is_paced;
        if !*is_paced {
            *length_ms = (2.0 * *length_ms).clamp(FIRST_STRETCH_MS, LONGEST_STRETCH_MS);
        }
        *ends = (now_ms + *length_ms, frame.0 + FEWEST_FRAMES_IN_STRETCH);
    }

    /// Time in which the lead thread blocks even so is time to spare too.
    pub fn lead_waited(&mut self, span: Span) {
        self.trial.spare_ms += span.ms();
    }

    /// So is the time in which it waits for a thread that is blocked in a present.
    pub fn presented(&mut self, span: Span) {
        if let Some(since_ms) = self.trial.handover_ms {
            self.trial.spare_ms += (span.end_ms - span.begin_ms.max(since_ms)).max(0.0);
        }
    }

    fn rest(&mut self, frame: FrameId) {
        self.rests_until = Some(FrameId(frame.0 + REST_FRAMES));
        (self.last_started, self.trial) = (None, Trial::default());
    }

    /// Notes that a frame of a threaded program starts.
    fn try_threads(&mut self, frame: FrameId, now_ms: f64) {
        let trial = &mut self.trial;
        if trial.frames == 0 {
            trial.began_ms = self.hold_began_ms;
        }
        trial.frames += 1;
        trial.spare_ms += now_ms - self.planning_began_ms;
        if trial.frames == TRIAL_FRAMES {
            let trial = std::mem::take(trial);
            if trial.spare_ms < LEAST_SPARE_SHARE * (now_ms - trial.began_ms) {
                self.rest(frame);
            }
        }
    }
}

/// A clock that hands each sleep back to the caller, who must not hold the loop's lock meanwhile.
struct Yielding(f64);

impl Clock for Yielding {
    type Error = Hold;

    fn catch_up(&mut self, _: &mut Tracker) -> f64 {
        self.0
    }

    fn sleep_toward(&mut self, deadline_ms: f64) -> Result<Option<f64>, Hold> {
        Err(Hold::Until(deadline_ms))
    }

    fn nap(&mut self, until_ms: f64) -> Result<(), Hold> {
        Err(Hold::Nap(until_ms))
    }
}

impl FrameLoop {
    /// Sets the cap that the program asks for.
    pub fn set_own_cap(&mut self, fps_cap: Option<f64>) {
        self.pacing.own_cap = fps_cap.filter(|hz| PacerConfig::FPS_CAP.contains(hz));
    }

    /// Asks on behalf of the thread that is being held.
    pub fn hold(&mut self, now_ms: f64) -> Hold {
        let (roles, waited_ms) = (self.learner.roles, now_ms - self.pacing.hold_began_ms);
        let is_its_turn = matches!(self.stage, Stage::Unopened | Stage::Held)
            && match self.pacing.last_started {
                _ if !roles.is_threaded => true,
                Some(last) => self.presents.entered >= Some(last),
                None => waited_ms >= FIRST_HANDOVER_MS,
            };
        if !is_its_turn {
            if roles.is_threaded && waited_ms < LONGEST_HANDOVER_MS {
                self.pacing.trial.handover_ms.get_or_insert(now_ms);
                return Hold::ForPresent;
            } else if roles.is_threaded {
                self.pacing.rest(self.frame);
            }
            return Hold::Over;
        }
        self.pacing.trial.handover_ms = None;
        if self.stage == Stage::Unopened {
            self.open(now_ms);
            self.phases.precede_start(&mut self.tracker);
            (self.stage, self.pacing.planning_began_ms) = (Stage::Held, now_ms);
        }
        self.gpu.report(&mut self.tracker, now_ms);
        self.gpu.report_progress(&mut self.tracker);
        if let Err(hold) = self.tracker.wait_to_start(&mut Yielding(now_ms)) {
            return hold;
        }
        (self.stage, self.pacing.last_started) = (Stage::Started, Some(self.frame));
        if let Some(lead) = roles.lead {
            self.learner.resume(lead, now_ms);
        }
        if roles.is_threaded {
            self.pacing.try_threads(self.frame, now_ms);
        }
        Hold::Over
    }

    /// Whether the thread is to be held after `call`, which is a `site`.
    pub(super) fn begins_hold(&mut self, call: &Call, site: Site) -> bool {
        let roles = &self.learner.roles;
        let holds = self.pacing.is_holding()
            && site == roles.hold
            && self.learner.is_lead(call.thread)
            && (self.stage == Stage::Unopened || roles.hands_off);
        if holds {
            self.pacing.hold_began_ms = call.span.end_ms;
        }
        holds
    }
}
