//! The frame loop.

mod configure;

use super::Picture;
use super::ledger::Ledger;
use super::load::{GpuLoad, work_until};
use super::ports::{Controls, Event, OverlayPass, Request, Sink, Workloads};
use super::presenter::PresentWatch;
use super::renderer::Renderer;
use super::slot::{Slot, Uniforms};
use super::target::Target;
use super::vulkan::{Commands, Gpu, RenderPass, Role};
use crate::frames::{FrameRing, Swapchain};
use crate::timing::{FrameRecord, Phase, Settings};
use anyhow::Result;
use configure::RingShape;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// The frames at the start of each run that statistics leave out.
const WARMUP_FRAMES: u64 = 30;
/// The CPU time that one spike adds.
const SPIKE_MS: f64 = 50.0;
/// How often to look at a window that has no area.
const HIDDEN_POLL: Duration = Duration::from_millis(20);

/// When a run ends, if the user does not end it first. The warm-up comes on top.
#[derive(Clone, Copy, Debug)]
pub enum Length {
    Frames(u64),
    Seconds(f64),
    Unlimited,
}

impl Length {
    /// All the frames of a run, if they are known beforehand.
    pub fn total_frames(self) -> Option<u64> {
        match self {
            Self::Frames(frames) => Some(WARMUP_FRAMES + frames),
            _ => None,
        }
    }
}

pub struct Outcome {
    /// Of the workload's final state. Only headless runs of a fixed number of frames have one.
    pub checksum: Option<u64>,
    /// Whether the user ended the run.
    pub quit: bool,
}

/// Where a run has got to.
#[derive(Default)]
struct Progress {
    step: u64,
    /// Where the last frame's phases ended, and so the next one's begin.
    end_ms: f64,
    warmup_end_ms: f64,
    animation_seconds: Option<f64>,
}

pub struct Engine {
    // First, because dropping it waits for the frames that use the rest.
    ring: FrameRing<Slot>,
    ring_shape: Option<RingShape>,
    target: Target,
    renderer: Renderer,
    gpu_load: GpuLoad,
    gpu: Arc<Gpu>,
    /// The settings that were last asked for with success, and what came of them.
    asked: Settings,
    active: Settings,
    ledger: Ledger,
    progress: Progress,
}

impl Engine {
    pub fn new(
        gpu: Arc<Gpu>,
        window: Option<(Swapchain, PresentWatch)>,
        workloads: Workloads,
        settings: Settings,
    ) -> Result<Self> {
        let target = Target::new(&gpu, window)?;
        Ok(Self {
            ring: gpu.single_ring(|| Slot::new(&gpu, None, false))?,
            ring_shape: None,
            renderer: Renderer::new(&gpu, &target.pass, workloads, settings.workload)?,
            target,
            gpu_load: GpuLoad::new(&gpu)?,
            gpu,
            asked: settings,
            active: settings,
            ledger: Ledger::new(),
            progress: Progress::default(),
        })
    }

    /// Gives the engine the overlay that `make` builds for the compose pass, unless it has one.
    pub fn attach_overlay(
        &mut self,
        make: impl FnOnce(&Arc<Gpu>, &RenderPass) -> Result<Box<dyn OverlayPass>>,
    ) -> Result<()> {
        if self.renderer.overlay.is_none() {
            self.renderer.overlay = Some(make(&self.gpu, &self.target.pass)?);
        }
        Ok(())
    }

    /// Applies the requested settings now, so that a failure comes before any run has begun.
    pub fn prepare(&mut self, controls: &dyn Controls, sink: &dyn Sink) -> Result<()> {
        self.configure(&controls.request(), sink).map(drop)
    }

    /// Runs frames from the workload's seed. Every frame's record has reached `sink` on return.
    pub fn run(
        &mut self,
        length: Length,
        controls: &dyn Controls,
        sink: &dyn Sink,
    ) -> Result<Outcome> {
        self.prepare(controls, sink)?;
        self.renderer.reset_workload()?;
        if self.ring.next_id().0 == 0 {
            self.ledger = Ledger::new();
        }
        self.progress = Progress {
            end_ms: self.ledger.now_ms(),
            ..Progress::default()
        };
        let quit = self
            .gpu
            .clone()
            .run_as(Role::Frame, || self.run_frames(length, controls, sink))?;
        self.drain(sink)?;
        let repeatable = matches!(length, Length::Frames(_)) && !self.target.is_window();
        Ok(Outcome {
            checksum: repeatable.then(|| self.renderer.checksum()).transpose()?,
            quit,
        })
    }

    /// A picture of the present state. No frame may be in flight.
    pub fn screenshot(&mut self, controls: &dyn Controls) -> Result<Picture> {
        let input = controls.sample(self.progress.step, self.ledger.now_ms());
        // Nothing came after the last frame to overwrite its uniforms, so the one before it counts.
        let stale = self
            .ledger
            .last_stale
            .is_some_and(|frame| frame.0 + 2 >= self.ring.next_id().0);
        self.renderer
            .screenshot(self.target.pass.format, &input, stale)
    }

    /// Returns whether the user quit.
    fn run_frames(
        &mut self,
        length: Length,
        controls: &dyn Controls,
        sink: &dyn Sink,
    ) -> Result<bool> {
        let mut reconfigured = false;
        while !self.has_run(length) {
            let request = controls.request();
            if request.quit {
                return Ok(true);
            }
            if !self.is_configured_for(&request) {
                reconfigured = true;
                if !self.configure_live(&request, controls, sink)? {
                    std::thread::sleep(HIDDEN_POLL);
                    continue;
                }
            }
            if request.screenshot {
                reconfigured = true;
                self.drain(sink)?;
                sink.send(match self.screenshot(controls) {
                    Ok(picture) => Event::Screenshot(picture),
                    Err(error) => Event::Refused(format!("No screenshot: {error:#}")),
                });
            }
            let mut record =
                FrameRecord::new(self.ring.next_id(), self.active, self.progress.end_ms);
            if std::mem::take(&mut reconfigured) {
                self.ledger.end_phase(&mut record, Phase::Reconfigure);
            }
            self.frame(record, &request, controls, sink)?;
        }
        Ok(false)
    }

    fn has_run(&self, length: Length) -> bool {
        let Progress {
            step,
            warmup_end_ms,
            ..
        } = self.progress;
        match length {
            Length::Frames(_) => Some(step) >= length.total_frames(),
            Length::Seconds(seconds) => {
                step > WARMUP_FRAMES && self.ledger.now_ms() - warmup_end_ms >= seconds * 1e3
            }
            Length::Unlimited => false,
        }
    }

    fn frame(
        &mut self,
        mut record: FrameRecord,
        request: &Request,
        controls: &dyn Controls,
        sink: &dyn Sink,
    ) -> Result<()> {
        let Self {
            ring,
            target,
            renderer,
            gpu_load,
            gpu,
            ledger,
            progress,
            ..
        } = self;
        if record.settings.mode.strategy().idle_device {
            ring.drain()?;
            ledger.presented(target.settle()?);
            ring.wait_idle()?;
        } else {
            ring.wait_for_slot()?;
        }
        ledger.end_phase(&mut record, Phase::SlotWait);
        ledger.collect(ring, sink)?;

        let start = Instant::now();
        record.input_ms = ledger.ms(start);
        record.end_phase(Phase::Collect, record.input_ms);
        let input = controls.sample(progress.step, record.input_ms);
        let (cpu_ms, gpu_ms) = record.settings.load.at(progress.step);
        let spike_ms = if request.spike { SPIKE_MS } else { 0.0 };
        work_until(start + Duration::from_secs_f64((cpu_ms + spike_ms) / 1e3));

        let mut frame = ring.begin()?;
        let view = input.view.pixels(target.extent);
        let dt = progress
            .animation_seconds
            .replace(input.seconds)
            .map_or(0.0, |last| input.seconds - last);
        frame.data_mut().write(&Uniforms::new(
            record.frame,
            progress.step,
            &input,
            dt,
            view.extent,
        ))?;
        let commands = Commands::of(gpu, &mut frame)?;
        // The load goes first: the later the GPU reads its uniforms, the wider a race's window.
        gpu_load.record(&commands, &frame.data().set, gpu_ms);
        frame.split_span()?;
        renderer.prepare_overlay(&mut frame)?;
        renderer.workload().step(&commands, &frame.data().set);
        renderer.record_scene(&commands, frame.data(), view);
        record.slot = frame.slot().get() as u32;
        ledger.end_phase(&mut record, Phase::Work);

        if let presented @ Some(_) = target.settle()? {
            ledger.presented(presented);
            ledger.end_phase(&mut record, Phase::QueueWait);
        }
        let mut presented = None;
        if target.is_window() || renderer.workload().has_picture() || renderer.overlay.is_some() {
            let mut frame = frame.submit()?;
            ledger.end_phase(&mut record, Phase::Submit);
            let image = target.acquire(&mut frame, || controls.quitting())?;
            ledger.end_phase(&mut record, Phase::AcquireWait);
            record.image = image.map(|image| image.get() as u32);
            if let Some(image) = image {
                let commands = Commands::of(gpu, &mut frame)?;
                let onto = (&target.pass, target.framebuffer(image)?);
                renderer.record_compose(&commands, (record.frame, frame.data()), onto, view);
                target.finish(frame)?;
                ledger.end_phase(&mut record, Phase::Compose);
                presented = target.present()?;
                if target.is_window() {
                    ledger.end_phase(&mut record, Phase::PresentWait);
                }
            } else {
                frame.finish()?;
                ledger.end_phase(&mut record, Phase::Compose);
            }
        } else {
            frame.finish()?;
            ledger.end_phase(&mut record, Phase::Submit);
        }

        record.overlay_cpu_ms = crate::timing::millis(renderer.take_overlay_time());
        record.warmup = progress.step < WARMUP_FRAMES;
        (progress.step, progress.end_ms) = (progress.step + 1, record.end_ms());
        if record.warmup {
            progress.warmup_end_ms = progress.end_ms;
        }
        ledger.open(record, target.is_window() && record.image.is_some());
        ledger.presented(presented);
        Ok(())
    }

    /// Waits for every frame and present, and sends their records on.
    fn drain(&mut self, sink: &dyn Sink) -> Result<()> {
        self.ring.drain()?;
        self.ledger.presented(self.target.settle()?);
        self.ledger.collect(&mut self.ring, sink)
    }
}
