//! A turning triangle in a window that can be resized, with a uniform buffer for each frame in flight.
//!
//! `cargo run --example triangle`. Esc quits. In a crate of your own it needs the feature `vulkan`,
//! and `ash`, `ash-window` and `winit`.
#![allow(unsafe_code, reason = "it calls Vulkan")]

#[path = "../common/mod.rs"]
mod common;
mod scene;

use ash::{khr, vk};
use common::{Result, gpu::Gpu};
use inflight::frames::{Context, Depth, FrameRing, Swapchain, SwapchainDesc};
use inflight::timing::{Completion, PresentMode};
use scene::{Scene, Target, Uniforms};
use std::time::{Duration, Instant};
use winit::application::ApplicationHandler;
use winit::event::WindowEvent;
use winit::event_loop::{ActiveEventLoop, EventLoop};
use winit::keyboard::NamedKey;
use winit::raw_window_handle::{HasDisplayHandle, HasWindowHandle};
use winit::window::{Window, WindowId};

/// Fields drop in this order: the ring waits for its frames, and then the rest is free to go.
struct Renderer {
    ring: FrameRing<Uniforms>,
    targets: Vec<Target>,
    scene: Scene,
    swapchain: Swapchain,
    _surface: Surface,
    gpu: Gpu,
    window: Window,
    desc: SwapchainDesc,
    began: Instant,
}

impl Renderer {
    fn new(window: Window) -> Result<Self> {
        let display = window.display_handle()?.as_raw();
        let gpu = Gpu::open(ash_window::enumerate_required_extensions(display)?)?;
        let surface = Surface::new(&gpu, &window)?;
        // SAFETY: the queue can present to the surface, which is dropped after the swapchain.
        let swapchain = unsafe { Swapchain::new(&gpu.context, surface.raw) };
        let format = *swapchain
            .support()?
            .formats
            .first()
            .ok_or("the surface has no format")?;
        let scene = Scene::new(&gpu, format.format)?;
        let ring = FrameRing::new(
            &gpu.context,
            Depth::Frames(2),
            Completion::Fences,
            |_slot| scene.uniforms(&gpu),
        )?;
        let desc = SwapchainDesc {
            extent: vk::Extent2D::default(),
            images: 3,
            present_mode: PresentMode::Fifo,
            format,
        };
        Ok(Self {
            ring,
            targets: Vec::new(),
            scene,
            swapchain,
            _surface: surface,
            gpu,
            window,
            desc,
            began: Instant::now(),
        })
    }

    /// Returns `false` while the window has no area.
    fn fit_window(&mut self) -> Result<bool> {
        let (width, height) = self.window.inner_size().into();
        let extent = vk::Extent2D { width, height };
        if self.swapchain.is_stale() || extent != self.desc.extent {
            self.ring.drain()?;
            self.targets.clear();
            self.desc.extent = extent;
            if !self.swapchain.rebuild(self.desc)? {
                return Ok(false);
            }
            self.targets = self.scene.targets(&self.gpu, &self.swapchain)?;
            let vk::Extent2D { width, height } = self.swapchain.extent();
            println!("drawing at {width}x{height}");
        }
        Ok(true)
    }

    fn draw(&mut self) -> Result<()> {
        if !self.fit_window()? {
            return Ok(());
        }
        self.window.request_redraw();
        let mut frame = self.ring.begin()?;
        let Some(image) = frame.acquire(&mut self.swapchain, Duration::from_millis(100))? else {
            // Dropping a frame is always allowed.
            return Ok(());
        };
        let target = &self.targets[image.get()];
        frame
            .data_mut()
            .write(self.began.elapsed().as_secs_f32(), target.extent);
        self.scene.record(frame.commands()?, frame.data(), target);
        frame.finish_for(&mut self.swapchain)?;
        self.window.pre_present_notify();
        self.swapchain.present()?;
        Ok(())
    }
}

struct Surface {
    raw: vk::SurfaceKHR,
    functions: khr::surface::Instance,
    context: Context,
}

impl Surface {
    fn new(gpu: &Gpu, window: &Window) -> Result<Self> {
        let (display, window) = (
            window.display_handle()?.as_raw(),
            window.window_handle()?.as_raw(),
        );
        // SAFETY: the instance has the display's extensions, and the surface is dropped before both.
        unsafe {
            let surface = Self {
                raw: ash_window::create_surface(&gpu.entry, &gpu.instance, display, window, None)?,
                functions: khr::surface::Instance::new(&gpu.entry, &gpu.instance),
                context: gpu.context.clone(),
            };
            let presents = surface.functions.get_physical_device_surface_support(
                gpu.physical_device,
                gpu.queue_family,
                surface.raw,
            )?;
            Ok(presents
                .then_some(surface)
                .ok_or("the GPU cannot present to this window")?)
        }
    }
}

impl Drop for Surface {
    fn drop(&mut self) {
        if !self.context.is_hung() {
            // SAFETY: its swapchain is gone, which it would not be had the GPU hung.
            unsafe { self.functions.destroy_surface(self.raw, None) }
        }
    }
}

struct App {
    renderer: Option<Renderer>,
    outcome: Result<()>,
}

impl App {
    fn attempt(
        &mut self,
        events: &ActiveEventLoop,
        action: impl FnOnce(&mut Option<Renderer>) -> Result<()>,
    ) {
        if let Err(error) = action(&mut self.renderer) {
            self.outcome = Err(error);
            events.exit();
        }
    }
}

impl ApplicationHandler for App {
    fn resumed(&mut self, events: &ActiveEventLoop) {
        self.attempt(events, |renderer| {
            let window =
                events.create_window(Window::default_attributes().with_title("triangle"))?;
            *renderer = Some(Renderer::new(window)?);
            Ok(())
        });
    }

    fn window_event(&mut self, events: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        match event {
            WindowEvent::CloseRequested => events.exit(),
            WindowEvent::KeyboardInput { event, .. } if event.logical_key == NamedKey::Escape => {
                events.exit()
            }
            WindowEvent::RedrawRequested => self.attempt(events, |renderer| {
                renderer.as_mut().map_or(Ok(()), Renderer::draw)
            }),
            _ => {}
        }
    }

    fn exiting(&mut self, _: &ActiveEventLoop) {
        // While the connection to the display is still open.
        self.renderer = None;
    }
}

fn main() -> Result<()> {
    let mut app = App {
        renderer: None,
        outcome: Ok(()),
    };
    EventLoop::new()?.run_app(&mut app)?;
    app.outcome
}
