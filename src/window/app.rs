//! The demo window's life, from opening to the frame thread's end.

use super::{keys, open_surface};
use crate::engine::PresentWatch;
use crate::engine::vulkan::Gpu;
use crate::overlay::{self, Action};
use crate::session::{self, Job, Launch, Runner};
use crate::timing::Mode;
use anyhow::{Context as _, Result, anyhow};
use ash::vk;
use std::sync::Arc;
use std::time::{Duration, Instant};
use winit::application::ApplicationHandler;
use winit::dpi::{LogicalSize, PhysicalSize, Size};
use winit::event::WindowEvent;
use winit::event_loop::{ActiveEventLoop, ControlFlow};
use winit::keyboard::ModifiersState;
use winit::window::{Fullscreen, Window, WindowId};

/// The soonest that input rebuilds the overlay again.
const INPUT_REBUILD: Duration = Duration::from_millis(16);
/// How often to look whether the overlay is due or the frame thread has ended.
const POLL: Duration = Duration::from_millis(50);
const MONITOR_POLL: Duration = Duration::from_millis(100);
/// How long a call into the window system may hold up quitting. Where the frame thread can give
/// such a call up, and so still report the run, it does that sooner.
const STUCK_CALL: Duration = Duration::from_millis(1600);

type Work<R> = Box<dyn FnOnce(&mut Runner) -> Result<R> + Send>;

pub struct App<R> {
    waiting: Option<(Launch, Work<R>)>,
    open: Option<Open<R>>,
    failure: Option<anyhow::Error>,
}

struct Open<R> {
    job: Job<R>,
    egui: egui_winit::State,
    window: Arc<Window>,
    modifiers: ModifiersState,
    titled: Option<Mode>,
    last_poll: Option<Instant>,
    last_build: Instant,
    /// Whether input has come since then.
    touched: bool,
    watch: PresentWatch,
    /// The call that was in progress when last seen after a quit, and since when.
    stuck: Option<(u64, Instant)>,
}

impl<R: Send + 'static> App<R> {
    pub fn new(launch: Launch, work: Work<R>) -> Self {
        Self {
            waiting: Some((launch, work)),
            open: None,
            failure: None,
        }
    }

    pub fn into_result(self) -> Result<(R, Option<u64>)> {
        match self.failure {
            Some(failure) => Err(failure),
            None => self
                .open
                .ok_or_else(|| anyhow!("the window system gave no window"))?
                .job
                .join(),
        }
    }
}

impl<R: Send + 'static> ApplicationHandler for App<R> {
    fn resumed(&mut self, event_loop: &ActiveEventLoop) {
        if let Some((launch, work)) = self.waiting.take() {
            match Open::new(event_loop, launch, work) {
                Ok(open) => self.open = Some(open),
                Err(failure) => {
                    self.failure = Some(failure);
                    event_loop.exit();
                }
            }
        }
    }

    fn window_event(&mut self, _: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        if let Some(open) = &mut self.open {
            open.handle(&event);
        }
    }

    // macOS ends the process after this when the Dock or a logout quits the program.
    fn exiting(&mut self, _: &ActiveEventLoop) {
        let began = Instant::now();
        while let Some(open) = &self.open
            && !open.job.is_finished()
            && began.elapsed() < STUCK_CALL
        {
            session::quit();
            std::thread::sleep(POLL);
        }
    }

    // Events keep being pumped until the frame thread is done: destroying a swapchain may need them.
    fn about_to_wait(&mut self, event_loop: &ActiveEventLoop) {
        let Some(open) = &mut self.open else { return };
        if open.job.is_finished() {
            return event_loop.exit();
        }
        // The window may be gone already, and winit panics when asked about it then.
        if session::quitting() {
            open.exit_if_stuck();
            open.touched = false;
        } else {
            open.poll_monitor();
            if open.last_build.elapsed() >= INPUT_REBUILD
                && (open.touched || open.job.session.overlay_is_due())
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

impl<R: Send + 'static> Open<R> {
    fn new(event_loop: &ActiveEventLoop, launch: Launch, work: Work<R>) -> Result<Self> {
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
        Ok(Self {
            job,
            egui,
            window,
            modifiers: ModifiersState::empty(),
            titled: None,
            last_poll: None,
            last_build: Instant::now(),
            touched: true,
            watch,
            stuck: None,
        })
    }

    fn handle(&mut self, event: &WindowEvent) {
        let session = &self.job.session;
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
            WindowEvent::Resized(size) => session.user_state().extent = extent(*size),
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
            self.window.set_fullscreen(
                self.window
                    .fullscreen()
                    .is_none()
                    .then_some(Fullscreen::Borderless(None)),
            );
        }
        self.job.session.act(action);
        self.touched = true;
    }

    fn build_overlay(&mut self) {
        (self.last_build, self.touched) = (Instant::now(), false);
        let user_state = *self.job.session.user_state();
        if self.titled.replace(user_state.settings.mode) != Some(user_state.settings.mode) {
            self.window
                .set_title(&format!("inflight: {}", user_state.settings.mode));
        }
        if user_state.extent.width == 0 || user_state.extent.height == 0 {
            return;
        }
        let zoom = overlay::pixels_per_point(user_state.extent.width, user_state.extent.height)
            / self.window.scale_factor() as f32;
        self.egui
            .egui_ctx()
            .options_mut(|options| options.zoom_factor = zoom);
        let built = self
            .job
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
            self.job.session.user_state().monitor_hz = millihertz.map(|own| f64::from(own) / 1e3);
        }
    }

    /// Leaves at once: the event loop's own exit would wait for the same window system.
    fn exit_if_stuck(&mut self) {
        let call = self.watch.current_call();
        self.stuck = call.map(|call| {
            self.stuck
                .filter(|&(seen, _)| seen == call)
                .unwrap_or((call, Instant::now()))
        });
        if self
            .stuck
            .is_some_and(|(_, since)| since.elapsed() > STUCK_CALL)
        {
            eprintln!(
                "error: the driver or the window system has stopped answering; a capture lacks only the frames in flight"
            );
            Gpu::exit_if_any_is_open(1);
            std::process::exit(1);
        }
    }
}

fn extent(size: PhysicalSize<u32>) -> vk::Extent2D {
    vk::Extent2D {
        width: size.width,
        height: size.height,
    }
}
