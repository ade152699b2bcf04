//! The demo window's life, from opening to the frame thread's end.

use super::{Handler, POLL, keys, open_surface};
use crate::engine::{PresentHold, PresentWatch};
use crate::overlay::{self, Action};
use crate::session::{self, Job, Launch, Runner, Session};
use crate::timing::Mode;
use anyhow::{Context as _, Result};
use ash::vk;
use std::sync::Arc;
use std::sync::mpsc::Sender;
use std::time::{Duration, Instant};
use winit::application::ApplicationHandler;
use winit::dpi::{LogicalSize, PhysicalSize, Size};
use winit::event::WindowEvent;
use winit::event_loop::{ActiveEventLoop, ControlFlow};
use winit::keyboard::ModifiersState;
use winit::raw_window_handle::{HasWindowHandle, RawWindowHandle};
use winit::window::{Fullscreen, Window, WindowId};

/// The soonest that input rebuilds the overlay again.
const INPUT_REBUILD: Duration = Duration::from_millis(16);
const MONITOR_POLL: Duration = Duration::from_millis(100);
/// How long the frames are given to end when the system itself is ending the process.
const LAST_MOMENTS: Duration = Duration::from_millis(1600);

type Work<R> = Box<dyn FnOnce(&mut Runner) -> Result<R> + Send>;

pub struct App<R> {
    waiting: Option<(Launch, Work<R>)>,
    started: Sender<Result<Job<R>>>,
    open: Option<Open>,
    hold: Option<PresentHold>,
}

struct Open {
    session: Arc<Session>,
    egui: egui_winit::State,
    window: Arc<Window>,
    modifiers: ModifiersState,
    titled: Option<Mode>,
    last_poll: Option<Instant>,
    last_build: Instant,
    /// Whether input has come since then.
    touched: bool,
    watch: PresentWatch,
    /// The longest side that the device can draw to.
    largest_side: u32,
    is_wayland: bool,
    /// Whether full screen has been asked for. The compositor's answer comes later.
    wants_fullscreen: bool,
}

impl<R: Send + 'static> App<R> {
    /// The job goes to `started` once the window is open.
    pub fn new(launch: Launch, work: Work<R>, started: Sender<Result<Job<R>>>) -> Self {
        Self {
            waiting: Some((launch, work)),
            started,
            open: None,
            hold: None,
        }
    }

    /// Ends the frames, and keeps the window until they have gone.
    pub fn await_frames(&mut self, patience: Duration) {
        self.hold = None;
        let began = Instant::now();
        while self
            .open
            .as_ref()
            .is_some_and(|open| !open.session.is_over())
            && began.elapsed() < patience
        {
            session::quit();
            std::thread::sleep(POLL);
        }
    }
}

impl<R: Send + 'static> Handler for App<R> {
    /// winit acknowledges a new size and sets the window's geometry in two requests. A present between
    /// them breaks the protocol if the compositor dictates the size, and Weston then ends the connection.
    fn hold_presents(&mut self) -> bool {
        let is_dictated = |open: &&Open| {
            open.is_wayland
                && (open.wants_fullscreen
                    || open.window.fullscreen().is_some()
                    || open.window.is_maximized())
        };
        self.hold = (self.open.as_ref().filter(is_dictated)).map(|open| open.watch.hold_presents());
        self.hold.is_some()
    }

    fn release_presents(&mut self) {
        self.hold = None;
    }
}

impl<R: Send + 'static> ApplicationHandler for App<R> {
    fn resumed(&mut self, event_loop: &ActiveEventLoop) {
        if let Some((launch, work)) = self.waiting.take() {
            let job = Open::new(event_loop, launch, work).map(|(open, job)| {
                self.open = Some(open);
                job
            });
            if job.is_err() {
                event_loop.exit();
            }
            let _ = self.started.send(job);
        }
    }

    fn window_event(&mut self, _: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        if let Some(open) = &mut self.open {
            open.handle(&event);
        }
    }

    // macOS ends the process after this when the Dock or a logout quits the program.
    fn exiting(&mut self, _: &ActiveEventLoop) {
        self.await_frames(LAST_MOMENTS);
    }

    // Events keep being pumped until the frame thread is done: destroying a swapchain may need them.
    fn about_to_wait(&mut self, event_loop: &ActiveEventLoop) {
        // Before the overlay is built, which takes long.
        self.hold = None;
        let Some(open) = &mut self.open else { return };
        if open.session.is_over() {
            return event_loop.exit();
        }
        // The window may be gone already, and winit panics when asked about it then.
        if session::quitting() {
            open.touched = false;
        } else {
            open.poll_monitor();
            if open.last_build.elapsed() >= INPUT_REBUILD
                && (open.touched || open.session.overlay_is_due())
            {
                open.build_overlay();
            }
        }
        let wake = if open.touched {
            open.last_build + INPUT_REBUILD
        } else {
            Instant::now() + POLL
        };
        event_loop.set_control_flow(ControlFlow::WaitUntil(wake));
    }
}

impl Open {
    fn new<R: Send + 'static>(
        event_loop: &ActiveEventLoop,
        launch: Launch,
        work: Work<R>,
    ) -> Result<(Self, Job<R>)> {
        let size: Size = match launch.resolution {
            Some(extent) => PhysicalSize::new(extent.width, extent.height).into(),
            None => LogicalSize::new(1280, 720).into(),
        };
        let attributes = Window::default_attributes()
            .with_title("inflight")
            .with_inner_size(size);
        let window = Arc::new(
            event_loop
                .create_window(attributes)
                .context("cannot open a window")?,
        );
        let (instance, surface) = open_surface(&window, launch.validate, &launch.disabled)?;
        let watch = PresentWatch::default();
        let job = Job::start(
            launch,
            instance,
            Some((surface, watch.clone())),
            extent(window.inner_size()),
            work,
        )?;
        let egui = egui_winit::State::new(
            job.session.egui(),
            egui::ViewportId::ROOT,
            &window,
            None,
            None,
            None,
        );
        let open = Self {
            session: job.session.clone(),
            largest_side: job.largest_side,
            is_wayland: matches!(
                window.window_handle()?.as_raw(),
                RawWindowHandle::Wayland(_)
            ),
            wants_fullscreen: false,
            egui,
            window,
            modifiers: ModifiersState::empty(),
            titled: None,
            last_poll: None,
            last_build: Instant::now(),
            touched: true,
            watch,
        };
        Ok((open, job))
    }

    fn handle(&mut self, event: &WindowEvent) {
        let session = &self.session;
        match event {
            // egui never sees keys, so it cannot swallow a hotkey.
            WindowEvent::KeyboardInput {
                event,
                is_synthetic,
                ..
            } => {
                let shortcut = self.modifiers.control_key()
                    || self.modifiers.alt_key()
                    || self.modifiers.super_key();
                let pressed = event.state.is_pressed() && !is_synthetic;
                let command = cfg!(target_os = "macos") && self.modifiers.super_key();
                if pressed && command && event.logical_key.to_text() == Some("q") {
                    self.act(Action::Quit);
                }
                if pressed
                    && !shortcut
                    && let Some(action) =
                        keys::action(event.physical_key, &event.logical_key, event.repeat)
                {
                    self.act(action);
                }
                return;
            }
            WindowEvent::ModifiersChanged(modifiers) => self.modifiers = modifiers.state(),
            WindowEvent::CloseRequested | WindowEvent::Destroyed => session.act(Action::Quit),
            WindowEvent::Resized(size) => {
                session.user_state().extent = extent(*size);
                let [width, height] =
                    [size.width, size.height].map(|side| side.min(self.largest_side));
                // An X11 swapchain has to be as large as its window. Frames pause until it has shrunk.
                if (width, height) != (size.width, size.height) && !self.is_wayland {
                    let _ = (self.window).request_inner_size(PhysicalSize::new(width, height));
                }
            }
            WindowEvent::CursorMoved { position, .. } => {
                let mut user_state = session.user_state();
                let size =
                    glam::uvec2(user_state.extent.width, user_state.extent.height).as_dvec2();
                user_state.cursor = Some((glam::dvec2(position.x, position.y) / size).as_vec2());
            }
            WindowEvent::CursorLeft { .. } => session.user_state().cursor = None,
            WindowEvent::RedrawRequested => return,
            _ => {}
        }
        self.touched |= self.egui.on_window_event(&self.window, event).repaint;
    }

    fn act(&mut self, action: Action) {
        if action == Action::Fullscreen {
            self.wants_fullscreen = self.window.fullscreen().is_none();
            (self.window).set_fullscreen(
                self.wants_fullscreen
                    .then_some(Fullscreen::Borderless(None)),
            );
        }
        self.session.act(action);
        self.touched = true;
    }

    fn build_overlay(&mut self) {
        (self.last_build, self.touched) = (Instant::now(), false);
        let user_state = *self.session.user_state();
        if self.titled.replace(user_state.settings.mode) != Some(user_state.settings.mode) {
            self.window
                .set_title(&format!("inflight: {}", user_state.settings.mode));
        }
        if user_state.extent.width == 0 || user_state.extent.height == 0 {
            return;
        }
        let system_scale = self.window.scale_factor() as f32;
        self.session.user_state().system_scale = system_scale;
        let zoom = overlay::pixels_per_point(user_state.extent, system_scale) / system_scale;
        self.egui
            .egui_ctx()
            .options_mut(|options| options.zoom_factor = zoom);
        let built = self
            .session
            .build_overlay(self.egui.take_egui_input(&self.window), false);
        self.egui
            .handle_platform_output(&self.window, built.platform);
        built
            .actions
            .into_iter()
            .for_each(|action| self.act(action));
    }

    /// winit sends no event when the monitor becomes known, or when its rate changes.
    fn poll_monitor(&mut self) {
        if self
            .last_poll
            .is_none_or(|last| last.elapsed() >= MONITOR_POLL)
        {
            self.last_poll = Some(Instant::now());
            let monitor = self.window.current_monitor();
            let millihertz = monitor.and_then(|monitor| monitor.refresh_rate_millihertz());
            self.session.user_state().monitor_hz = millihertz.map(|own| f64::from(own) / 1e3);
        }
    }
}

fn extent(size: PhysicalSize<u32>) -> vk::Extent2D {
    vk::Extent2D {
        width: size.width,
        height: size.height,
    }
}
