//! A paced triangle in a window that can be resized, with a HUD and a uniform buffer for each frame in flight.
//!
//! `cargo run --example triangle [CAPTURE.csv]`. The pointer turns it, and Esc quits. In a crate of
//! your own it needs the features `wayland`, `hud` and `capture`, and `ash`, `ash-window` and `winit`.
#![allow(unsafe_code, reason = "it calls Vulkan")]

#[path = "../common/mod.rs"]
mod common;
mod events;
mod scene;
mod surface;

use ash::vk;
use common::{Result, gpu::Gpu};
use events::Events;
use inflight::capture::CsvWriter;
use inflight::frames::{Depth, FrameRing, Swapchain, SwapchainDesc, WaylandFeedback};
use inflight::hud::{Detail, Hud};
use inflight::pacing::{Pacer, PacerConfig};
use inflight::timing::{Completion, Statistics};
use scene::{Scene, Target, Uniforms};
use std::fs::File;
use std::time::{Duration, Instant};
use surface::Surface;
use winit::raw_window_handle::{HasDisplayHandle, HasWindowHandle};
use winit::window::Window;

/// How long to wait for an image, or for a window with no area to get one.
const PATIENCE: Duration = Duration::from_millis(100);

/// Fields drop in this order: the ring waits for its frames, and then the rest is free to go.
struct Renderer {
    ring: FrameRing<Uniforms>,
    hud: Hud,
    targets: Vec<Target>,
    scene: Scene,
    swapchain: Swapchain,
    _surface: Surface,
    gpu: Gpu,
    window: Window,
    pacer: Pacer,
    desc: SwapchainDesc,
    began: Instant,
}

impl Renderer {
    fn new(window: Window) -> Result<Self> {
        let display = window.display_handle()?.as_raw();
        let gpu = Gpu::open(ash_window::enumerate_required_extensions(display)?)?;
        let surface = Surface::new(&gpu, &window)?;
        // SAFETY: the queue can present to the surface. It and the window are dropped after the swapchain.
        let swapchain = unsafe {
            let feedback = WaylandFeedback::connect(display, window.window_handle()?.as_raw());
            Swapchain::new(&gpu.context, surface.raw).with_wayland(feedback)
        };
        let format = swapchain.support()?.default_format();
        let format = format.ok_or("the surface has no format")?;
        let scene = Scene::new(&gpu, format.format)?;
        let ring = FrameRing::new(
            &gpu.context,
            Depth::Frames(2),
            Completion::Fences,
            |_slot| scene.uniforms(&gpu),
        )?;
        // SAFETY: the queue can draw, the HUD is dropped after the ring, and it hears of each rebuild.
        let hud = unsafe { Hud::new(&gpu.context, Detail::Standard) }?;
        Ok(Self {
            ring,
            hud,
            targets: Vec::new(),
            scene,
            swapchain,
            _surface: surface,
            gpu,
            window,
            pacer: Pacer::new(PacerConfig::default())?,
            desc: SwapchainDesc {
                format,
                ..SwapchainDesc::default()
            },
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
            self.hud.set_swapchain(&self.swapchain)?;
            let vk::Extent2D { width, height } = self.swapchain.extent();
            println!("drawing at {width}x{height}");
        }
        Ok(true)
    }

    /// winit sends no event when the monitor or its rate changes, so this asks each frame.
    fn follow_monitor(&mut self) {
        let monitor = self.window.current_monitor();
        let millihertz = monitor.and_then(|monitor| monitor.refresh_rate_millihertz());
        (self.pacer).set_monitor_hz(millihertz.map(|millihertz| f64::from(millihertz) / 1e3));
    }

    fn draw(&mut self, events: &mut Events) -> Result<()> {
        let mut frame = self.pacer.begin(&mut self.ring)?;
        let image = frame.acquire(&mut self.swapchain, PATIENCE)?;
        // Only now, after every wait.
        let input = events.read(Duration::ZERO);
        let Some(image) = image else {
            // Dropping a frame is always allowed.
            return Ok(());
        };
        let target = &self.targets[image.get()];
        let seconds = (self.pacer.animation_time() - self.began).as_secs_f32();
        (frame.data_mut()).write(seconds + input.pointer_x / 100.0, target.extent);
        self.scene.record(frame.commands()?, frame.data(), target);
        self.hud.draw(&mut frame, image)?;
        frame.finish_for(&mut self.swapchain)?;
        self.swapchain.present()?;
        Ok(())
    }
}

fn main() -> Result<()> {
    // The events come first, so that the connection to the display is dropped last.
    let (mut events, window) = Events::open_window()?;
    let mut renderer = Renderer::new(window)?;
    let device = renderer.gpu.context.device_info();
    let mut capture = match std::env::args_os().nth(1) {
        Some(path) => Some(CsvWriter::new(File::create(path)?, &device.facts())?),
        None => None,
    };
    let mut statistics = Statistics::default();

    while !events.input.quit {
        if !renderer.fit_window()? {
            events.read(PATIENCE);
            continue;
        }
        renderer.follow_monitor();
        renderer.draw(&mut events)?;
        while let Some(record) = renderer.pacer.pop_record(&renderer.ring) {
            statistics.push(&record);
            renderer.hud.push(&record);
            capture.as_mut().map_or(Ok(()), |csv| csv.write(&record))?;
        }
    }
    println!("{}", statistics.summary().finding().unwrap_or_default());
    Ok(capture.as_mut().map_or(Ok(()), CsvWriter::flush)?)
}
