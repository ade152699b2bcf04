//! Joins the threads of a run: the frame thread, the recorder, and the thread that faces the user.

mod ending;
mod frame_thread;
mod guide;
pub mod headless;
mod recorder;
mod recording;
mod runner;
mod simulation;
mod tour;

pub use ending::{fail, has_failed, quit, quitting, take_failure};
pub use guide::Guidance;
pub use recording::{Files, Recording, WholeLines};
pub use runner::{Job, Launch, Runner};
pub use simulation::Simulation;

use crate::auto_load::{Costs, USUAL_HZ};
use crate::engine::ports::{Controls, Request};
use crate::engine::vulkan::Adapter;
use crate::engine::{Input, Orbit, Region};
use crate::lock;
use crate::overlay::{self, Action, Attempt, Built, History, Mailbox, Overlay};
use crate::report::Run;
use crate::timing::{Script, Settings};
use ash::vk;
use glam::Vec2;
use guide::Guide;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard};
use std::time::Instant;

/// Headless runs animate by this fixed step, so that their state can be compared.
const FIXED_STEP_SECONDS: f64 = 1.0 / 60.0;
const TURN_RADIANS_PER_SECOND: f64 = 0.1;

/// Something that runs frames: a device or the simulator.
pub trait Bench {
    /// One run under these settings, which the user cannot change.
    fn run(&mut self, settings: Settings, script: &Script) -> anyhow::Result<Run>;
    /// Says how many frames all runs together will have, for the progress bar.
    fn expect_frames(&self, _frames: Option<u64>) {}
    /// Has the progress bar count runs instead of frames.
    fn show_runs(&self, _done: u64, _total: u64) {}
}

/// What the user has set. The frame thread copies it twice a frame, so its lock is held briefly.
#[derive(Clone, Copy)]
pub struct UserState {
    pub settings: Settings,
    pub extent: vk::Extent2D,
    pub monitor_hz: Option<f64>,
    /// The window system's pixels for each point.
    pub system_scale: f32,
    pub cursor: Option<Vec2>,
    hold_load: bool,
    orbit: Orbit,
    view: Region,
    covered: bool,
    spike: bool,
    screenshot: bool,
}

pub struct Session {
    /// Whoever locks it and others locks it first.
    guide: Mutex<Guide>,
    user_state: Mutex<UserState>,
    history: Mutex<History>,
    overlay: Mutex<Overlay>,
    mailbox: Mailbox,
    /// Frames recorded so far, and how many there will be if that is known.
    progress: [AtomicU64; 2],
    /// The same of runs, if there are several.
    runs: [AtomicU64; 2],
    /// Turned on and off by the R key.
    wants_capture: AtomicBool,
    /// Set once the frames have ended and the device is gone.
    is_over: AtomicBool,
}

impl Session {
    fn new(
        adapter: &Adapter,
        (mut settings, guidance): (Settings, Guidance),
        extent: vk::Extent2D,
        size: overlay::Size,
    ) -> Self {
        let mut first_guess = Costs::free(settings.refresh_hz.unwrap_or(USUAL_HZ));
        if adapter.is_software() {
            // There the scene alone keeps the GPU busy.
            first_guess.gpu_ms = first_guess.period_ms;
        }
        let guide = Guide::new(guidance, first_guess, &mut settings);
        let mut history = History::default();
        history.guided(guide.automatic_load, guide.course());
        let mailbox = Mailbox::default();
        Self {
            user_state: Mutex::new(UserState {
                settings,
                extent,
                monitor_hz: None,
                system_scale: 1.0,
                cursor: None,
                hold_load: settings.present_mode.is_some() || guidance.lesson.is_some(),
                orbit: Orbit::default(),
                view: Region::WHOLE,
                covered: false,
                spike: false,
                screenshot: false,
            }),
            history: Mutex::new(history),
            guide: Mutex::new(guide),
            overlay: Mutex::new(Overlay::new(adapter, size, mailbox.clone())),
            mailbox,
            progress: Default::default(),
            runs: Default::default(),
            wants_capture: AtomicBool::new(false),
            is_over: AtomicBool::new(false),
        }
    }

    pub fn user_state(&self) -> MutexGuard<'_, UserState> {
        lock(&self.user_state)
    }

    pub fn is_over(&self) -> bool {
        self.is_over.load(Ordering::Relaxed)
    }

    pub fn egui(&self) -> egui::Context {
        lock(&self.overlay).context().clone()
    }

    /// Carries out any action that does not need the window itself.
    pub fn act(&self, action: Action) {
        lock(&self.overlay).act(action);
        let (comparing, setup) = {
            let history = lock(&self.history);
            (history.comparing, history.setup().cloned())
        };
        match (action, setup) {
            (Action::Quit, _) => quit(),
            (Action::Orbit(drag), _) => self.user_state().orbit.drag(drag),
            (Action::Freeze | Action::Resize | Action::Help | Action::Fullscreen, _) => {}
            _ if comparing => {}
            (Action::Spike, _) => self.user_state().spike = true,
            (Action::Record, _) => drop(self.wants_capture.fetch_not(Ordering::Relaxed)),
            (Action::Screenshot, _) => self.user_state().screenshot = true,
            (_, Some(setup)) => {
                let changed =
                    self.with_guide(|guide, settings| guide.act(action, settings, &setup));
                lock(&self.history).attempted(Attempt { action, changed });
            }
            (_, None) => {}
        }
    }

    /// Lets the automatic load and the lessons look at the latest frames, if it is time to.
    fn follow_frames(&self) {
        let now = Instant::now();
        if !lock(&self.guide).is_due(now) {
            return;
        }
        let Some((setup, summary)) = lock(&self.history).present() else {
            return;
        };
        let (monitor_hz, mut report) = (self.user_state().monitor_hz, None);
        self.with_guide(|guide, settings| {
            report = guide.observe((&setup, &summary), monitor_hz, settings, now)
        });
        if let Some(report) = report {
            eprintln!("{report}");
        }
    }

    /// Has `change` work on a copy of the settings, so that the frame thread never waits for it.
    /// Returns whether they changed.
    fn with_guide(&self, change: impl FnOnce(&mut Guide, &mut Settings)) -> bool {
        let mut guide = lock(&self.guide);
        let before = self.user_state().settings;
        let mut settings = before;
        change(&mut guide, &mut settings);
        lock(&self.history).guided(guide.automatic_load, guide.course());
        if settings != before {
            self.user_state().settings = settings;
        }
        settings != before
    }

    pub fn overlay_is_due(&self) -> bool {
        lock(&self.overlay).is_due(&lock(&self.history))
    }

    /// Rebuilds the overlay. With `fresh`, its figures are brought right up to date.
    pub fn build_overlay(&self, input: egui::RawInput, fresh: bool) -> Built {
        let mut overlay = lock(&self.overlay);
        overlay.update(&lock(&self.history), fresh);
        let built = overlay.build(input);
        let mut user_state = self.user_state();
        (user_state.view, user_state.covered) =
            (built.view.unwrap_or(Region::WHOLE), built.covered);
        built
    }

    /// Rebuilds the overlay for the target's size, with no pointer or keys.
    fn build_overlay_unattended(&self) {
        let UserState {
            extent,
            system_scale,
            ..
        } = *self.user_state();
        let scale = overlay::pixels_per_point(extent, system_scale);
        let points = egui::vec2(extent.width as f32, extent.height as f32) / scale;
        let mut input = egui::RawInput {
            screen_rect: Some(egui::Rect::from_min_size(egui::Pos2::ZERO, points)),
            ..Default::default()
        };
        let native = scale / self.egui().zoom_factor();
        input
            .viewports
            .entry(input.viewport_id)
            .or_default()
            .native_pixels_per_point = Some(native);
        self.build_overlay(input, true);
    }

    /// Sets the next run's settings, and takes them out of the user's hands.
    fn impose(&self, settings: Settings) {
        lock(&self.history).comparing = true;
        let mut user_state = self.user_state();
        // Runs that are compared need equal work.
        (user_state.settings, user_state.hold_load) = (settings, false);
    }

    /// Tells the user, on screen and on standard error.
    fn notify(&self, text: String) {
        eprintln!("{text}");
        let headline = text.lines().next().unwrap_or_default();
        lock(&self.history).notify(headline.into());
    }
}

impl Controls for Session {
    fn request(&self) -> Request {
        let mut user_state = self.user_state();
        Request {
            settings: user_state.settings,
            extent: user_state.extent,
            monitor_hz: user_state.monitor_hz,
            hold_load: user_state.hold_load,
            spike: std::mem::take(&mut user_state.spike),
            screenshot: std::mem::take(&mut user_state.screenshot),
        }
    }

    fn quitting(&self) -> bool {
        quitting()
    }

    fn revert(&self, settings: Settings) {
        self.user_state().settings = settings;
    }

    fn sample(&self, step: u64, at_ms: f64) -> Input {
        let UserState {
            mut orbit,
            mut cursor,
            view,
            covered,
            settings,
            ..
        } = *self.user_state();
        let windowed = settings.present_mode.is_some();
        let seconds = if windowed {
            at_ms / 1e3
        } else {
            step as f64 * FIXED_STEP_SECONDS
        };
        orbit.yaw += (seconds * TURN_RADIANS_PER_SECOND % std::f64::consts::TAU) as f32;
        if !windowed {
            let sway =
                Vec2::from_angle((seconds % std::f64::consts::TAU) as f32) * Vec2::new(0.03, 0.1);
            cursor = Some(view.min + (view.max - view.min) * (Vec2::new(0.92, 0.6) + sway));
        }
        Input {
            seconds,
            orbit,
            cursor,
            view,
            covered,
        }
    }
}
