//! The window thread: it handles events, makes the surface and builds the overlay's meshes.

mod app;
mod keys;

use crate::engine::vulkan::{Adapter, Extension, Instance, Surface};
use crate::session::{Launch, Runner};
use anyhow::{Context as _, Result, anyhow};
use std::sync::Arc;
use winit::application::ApplicationHandler;
use winit::event::WindowEvent;
use winit::event_loop::{ActiveEventLoop, EventLoop};
use winit::raw_window_handle::HasDisplayHandle;
use winit::window::{Window, WindowId};

/// A connection to the window system. A program can make only one.
pub struct Display(EventLoop<()>);

impl Display {
    pub fn open() -> Result<Self> {
        let mut builder = EventLoop::builder();
        // Its Quit would end the process at once, with no summary.
        #[cfg(target_os = "macos")]
        winit::platform::macos::EventLoopBuilderExtMacOS::with_default_menu(&mut builder, false);
        match catch_winit_panic(|| builder.build()) {
            Some(Ok(event_loop)) => Ok(Self(event_loop)),
            // The text before the colon is a path into winit's sources.
            Some(Err(error)) => Err(anyhow!(
                "{}",
                error.to_string().splitn(2, ": ").last().unwrap_or_default()
            )),
            None => Err(anyhow!(
                "a keyboard library is missing; install libxkbcommon-x11"
            )),
        }
    }

    /// Runs `work` with a window. Returns its result and the count of validation errors.
    pub fn run<R: Send + 'static>(
        self,
        launch: Launch,
        work: impl FnOnce(&mut Runner) -> Result<R> + Send + 'static,
    ) -> Result<(R, Option<u64>)> {
        let mut app = app::App::new(launch, Box::new(work));
        let ended = catch_winit_panic(|| self.run_app(&mut app));
        if !matches!(ended, Some(Ok(()))) {
            crate::session::quit();
        }
        // The frames end in good order first, so that a capture is whole.
        let result = app.into_result();
        ended.context("the window system took the window away")??;
        result
    }

    /// winit's own `run_app` ends with a round trip, which a server that has stopped never answers.
    #[cfg(target_os = "linux")]
    fn run_app(mut self, app: &mut impl ApplicationHandler) -> Result<()> {
        use winit::platform::pump_events::{EventLoopExtPumpEvents as _, PumpStatus};
        loop {
            match self.0.pump_app_events(None, app) {
                PumpStatus::Continue => {}
                PumpStatus::Exit(0) => return Ok(()),
                PumpStatus::Exit(_) => {
                    anyhow::bail!("the connection to the window system was lost")
                }
            }
        }
    }

    #[cfg(not(target_os = "linux"))]
    fn run_app(self, app: &mut impl ApplicationHandler) -> Result<()> {
        Ok(self.0.run_app(app)?)
    }

    /// Every device, asked about a hidden window.
    pub fn adapters(self, disabled: &[Extension]) -> Result<Vec<Adapter>> {
        let mut probe = Probe {
            disabled,
            adapters: None,
        };
        self.run_app(&mut probe)?;
        probe.adapters.context("the window system gave no window")?
    }
}

/// winit panics when a library that it loads is missing, and when a window is destroyed from outside.
fn catch_winit_panic<R>(call: impl FnOnce() -> R) -> Option<R> {
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if !panic.location().is_some_and(|place| {
            ["winit-", "xkbcommon-dl-"]
                .iter()
                .any(|name| place.file().contains(name))
        }) {
            report(panic);
        }
    }));
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(call)).ok()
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

struct Probe<'a> {
    disabled: &'a [Extension],
    adapters: Option<Result<Vec<Adapter>>>,
}

impl ApplicationHandler for Probe<'_> {
    fn resumed(&mut self, event_loop: &ActiveEventLoop) {
        let ask = || {
            let window = Arc::new(
                event_loop.create_window(Window::default_attributes().with_visible(false))?,
            );
            let (instance, surface) = open_surface(&window, false, self.disabled)?;
            Adapter::all(&instance, Some(&surface))
        };
        self.adapters = Some(ask());
        event_loop.exit();
    }

    fn window_event(&mut self, _: &ActiveEventLoop, _: WindowId, _: WindowEvent) {}
}
