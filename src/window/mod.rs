//! The window thread: it handles events, makes the surface and builds the overlay's meshes.

mod app;
mod event_loop;
mod keys;
#[cfg(target_os = "linux")]
mod x11;

use crate::engine::vulkan::{Adapter, Extension, Instance, Surface};
use crate::session::{self, Launch, Runner};
use anyhow::{Result, bail};
use event_loop::{Handler, Host};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::time::{Duration, Instant};
use winit::application::ApplicationHandler;
use winit::event::WindowEvent;
use winit::event_loop::ActiveEventLoop;
use winit::raw_window_handle::HasDisplayHandle;
use winit::window::{Window, WindowId};

/// How often to look whether the overlay is due, the user has quit or the frames have ended.
const POLL: Duration = Duration::from_millis(50);
/// How long a window that is still opening may hold up quitting.
const OPENING_TIME: Duration = Duration::from_millis(1400);
/// How long the window is given to close once the frames have ended.
const CLOSING_TIME: Duration = Duration::from_millis(200);

/// A connection to the window system. A program can make only one.
pub struct Display(Host);

impl Display {
    pub fn open() -> Result<Self> {
        Host::open().map(Self)
    }

    /// Runs `work` with a window. Returns its result and the count of validation errors.
    pub fn run<R: Send + 'static>(
        self,
        launch: Launch,
        work: impl FnOnce(&mut Runner) -> Result<R> + Send + 'static,
    ) -> Result<(R, Option<u64>)> {
        let ((started, job), (is_open, closed)) = (channel(), channel::<()>());
        self.0.start(move |event_loop| {
            let _is_open = is_open;
            let mut app = app::App::new(launch, Box::new(work), started);
            event_loop::run(event_loop, &mut app).unwrap_or_else(session::fail);
            app.await_frames(Duration::MAX);
        });
        let result = receive(&job).and_then(|job| job.join());
        let _ = closed.recv_timeout(CLOSING_TIME);
        result
    }

    /// Every device, asked about a hidden window.
    pub fn adapters(self, disabled: &[Extension]) -> Result<Vec<Adapter>> {
        let (disabled, (report, adapters)) = (disabled.to_vec(), channel());
        self.0.start(move |event_loop| {
            let _ = event_loop::run(event_loop, &mut Probe { disabled, report });
        });
        receive(&adapters)
    }
}

/// Waits for the window's thread to answer, but not long after the user has quit.
fn receive<T>(answer: &Receiver<Result<T>>) -> Result<T> {
    let mut since = Instant::now();
    loop {
        match answer.recv_timeout(POLL) {
            Ok(answer) => return answer,
            Err(RecvTimeoutError::Disconnected) => bail!("the window system gave no window"),
            Err(_) if !session::quitting() => since = Instant::now(),
            Err(_) if since.elapsed() < OPENING_TIME => {}
            Err(_) => bail!("interrupted while the window system did not answer"),
        }
    }
}

fn open_surface(
    window: &Arc<Window>,
    validate: bool,
    disabled: &[Extension],
) -> Result<(Arc<Instance>, Surface)> {
    let instance = Instance::new(Some(window.display_handle()?.as_raw()), validate, disabled)?;
    let surface = Surface::new(&instance, window.clone())?;
    Ok((instance, surface))
}

struct Probe {
    disabled: Vec<Extension>,
    report: Sender<Result<Vec<Adapter>>>,
}

impl Handler for Probe {}

impl ApplicationHandler for Probe {
    fn resumed(&mut self, event_loop: &ActiveEventLoop) {
        let ask = || {
            let window = Arc::new(
                event_loop.create_window(Window::default_attributes().with_visible(false))?,
            );
            let (instance, surface) = open_surface(&window, false, &self.disabled)?;
            Adapter::all(&instance, Some(&surface))
        };
        let _ = self.report.send(ask());
        event_loop.exit();
    }

    fn window_event(&mut self, _: &ActiveEventLoop, _: WindowId, _: WindowEvent) {}
}
