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
        // winit panics when a library that it loads at run time is missing.
        let hook = std::panic::take_hook();
        std::panic::set_hook(Box::new(|_| {}));
        let opened = std::panic::catch_unwind(EventLoop::new);
        std::panic::set_hook(hook);
        match opened {
            Ok(Ok(event_loop)) => Ok(Self(event_loop)),
            // The text before the colon is a path into winit's sources.
            Ok(Err(error)) => Err(anyhow!(
                "{}",
                error.to_string().splitn(2, ": ").last().unwrap_or_default()
            )),
            Err(_) => Err(anyhow!(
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
        self.0.run_app(&mut app)?;
        app.into_result()
    }

    /// Every device, asked about a hidden window.
    pub fn adapters(self, disabled: &[Extension]) -> Result<Vec<Adapter>> {
        let mut probe = Probe {
            disabled,
            adapters: None,
        };
        self.0.run_app(&mut probe)?;
        probe.adapters.context("the window system gave no window")?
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
