//! The frame loop.

mod configure;
mod failure;
mod frame;
mod scene;

use super::annotations::Annotations;
use super::load::GpuLoad;
use super::ports::{Controls, Event, OverlayPass, Sink};
use super::renderer::Renderer;
use super::side_rings::SideRings;
use super::slot::Slot;
use super::target::Target;
use super::vulkan::{Gpu, RenderPass, Role};
use super::work::Work;
use super::workload::Workloads;
use super::{Picture, PresentWatch};
use crate::frames::{FrameRing, Swapchain};
use crate::pacing::{Pacer, PacerConfig};
use crate::timing::{Phase, Queue, Script, Settings};
use anyhow::{Result, ensure};
use configure::RingShape;
use frame::FrameJob;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// The CPU time that one spike adds.
const SPIKE_MS: f64 = 50.0;
/// How often to look at a window that has no area.
const HIDDEN_POLL: Duration = Duration::from_millis(20);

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
    warmup_end: Option<Instant>,
    animation_seconds: Option<f64>,
}

impl Progress {
    /// The time since the warm-up.
    fn measured_ms(&self) -> f64 {
        self.warmup_end
            .map_or(0.0, |end| crate::timing::millis(end.elapsed()))
    }
}

pub struct Engine {
    // First, because dropping them waits for the frames that use the rest.
    ring: FrameRing<Slot>,
    side: SideRings,
    ring_shape: Option<RingShape>,
    work: Work,
    workloads: Box<dyn Workloads>,
    target: Target,
    renderer: Renderer,
    gpu_load: GpuLoad,
    gpu: Arc<Gpu>,
    /// The settings that were last asked for with success, and what came of them.
    asked: Settings,
    active: Settings,
    pacer: Pacer,
    annotations: Annotations,
    progress: Progress,
}

impl Engine {
    pub fn new(
        gpu: Arc<Gpu>,
        window: Option<(Swapchain, PresentWatch)>,
        workloads: Box<dyn Workloads>,
        settings: Settings,
    ) -> Result<Self> {
        let target = Target::new(&gpu, window)?;
        let renderer = Renderer::new(&gpu, &target.pass)?;
        Ok(Self {
            ring: gpu.single_ring(|| Slot::new(&gpu, None, false))?,
            ring_shape: None,
            side: SideRings::default(),
            work: Work::new(
                &gpu,
                workloads.make(settings.workload, &gpu, &renderer.scene_pass)?,
            )?,
            workloads,
            renderer,
            target,
            gpu_load: GpuLoad::new(&gpu)?,
            annotations: Annotations::new(gpu.adapter.times_parts()),
            gpu,
            asked: settings,
            active: settings,
            pacer: Pacer::new(PacerConfig::UNPACED)?,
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

    /// Runs frames from the workload's seed. On return the record of every frame that finished has
    /// reached `sink`, even after a failure.
    pub fn run(
        &mut self,
        script: &Script,
        controls: &dyn Controls,
        sink: &dyn Sink,
    ) -> Result<Outcome> {
        self.try_run(script, controls, sink)
            .inspect_err(|error| self.wind_up(error, sink))
    }

    fn try_run(
        &mut self,
        script: &Script,
        controls: &dyn Controls,
        sink: &dyn Sink,
    ) -> Result<Outcome> {
        self.prepare(controls, sink)?;
        self.work.reset(&self.gpu)?;
        if script.has_gpu_cost() {
            self.calibrate_load(sink)?;
        }
        self.pacer.restart();
        self.progress = Progress::default();
        let quit = self
            .gpu
            .clone()
            .run_as(Role::Frame, || self.run_frames(script, controls, sink))?;
        self.drain(sink)?;
        let repeatable = script.total_frames().is_some() && !self.target.is_window();
        Ok(Outcome {
            checksum: repeatable.then(|| self.work.checksum()).transpose()?,
            quit,
        })
    }

    /// A picture of the present state. No frame may be in flight.
    pub fn screenshot(&mut self, controls: &dyn Controls) -> Result<Picture> {
        ensure!(
            !self.gpu.context.is_hung(),
            "no screenshot can be drawn: the device has stopped answering"
        );
        let input = controls.sample(self.progress.step, self.pacer.ms(Instant::now()));
        // Nothing came after the last frame to overwrite its uniforms, so the one before it counts.
        let stale = self
            .annotations
            .last_stale
            .is_some_and(|frame| frame.0 + 2 >= self.ring.next_id().0);
        self.renderer
            .screenshot(&self.work, self.target.pass.format, &input, stale)
    }

    /// Returns whether the user quit.
    fn run_frames(
        &mut self,
        script: &Script,
        controls: &dyn Controls,
        sink: &dyn Sink,
    ) -> Result<bool> {
        let mut reconfigured = false;
        while !script.is_over(self.progress.step, self.progress.measured_ms()) {
            if controls.quitting() {
                return Ok(true);
            }
            let request = controls.request();
            self.pacer.set_monitor_hz(request.monitor_hz);
            self.gpu_load.set_held(request.hold_load);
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
                    Err(error) if failure::is_fatal(&error) => return Err(error),
                    Err(error) => Event::Notice(format!("No screenshot: {error:#}")),
                });
            }
            if std::mem::take(&mut reconfigured) {
                self.pacer.end_phase(&self.ring, Phase::Reconfigure);
            }
            let warmup = script.is_warmup(self.progress.step);
            let job = FrameJob {
                warmup,
                spike_ms: if request.spike { SPIKE_MS } else { 0.0 },
                parts: script.parts(self.progress.step, self.active.load),
            };
            let id = self.ring.next_id();
            self.frame(job, controls, sink)?;
            self.gpu_load.end_frame(id);
            self.progress.step += 1;
            if warmup {
                self.progress.warmup_end = Some(Instant::now());
            }
        }
        Ok(false)
    }

    /// Waits for every frame and present, and sends their records on.
    fn drain(&mut self, sink: &dyn Sink) -> Result<()> {
        self.ring.drain()?;
        self.side.drain()?;
        self.target.wait_for_present()?;
        self.pacer.flush(&self.ring);
        self.collect(sink)
    }

    /// Reads the finished frames' results, and sends on the records that are whole.
    fn collect(&mut self, sink: &dyn Sink) -> Result<()> {
        while let Some((queue, finished)) = self.side.pop_finished() {
            if let (Some(frame), Queue::Compute) =
                (self.pacer.queue_finished(queue, &finished), queue)
            {
                self.annotations.read_compute(frame, &finished);
            }
        }
        self.annotations.read_finished(&self.ring)?;
        while let Some(times) = self.pacer.pop_record(&self.ring) {
            if let Some(record) = self.annotations.annotate(times) {
                if let Some(factor) = self.gpu_load.observe(&record) {
                    sink.send(Event::GpuSlowdown(factor));
                }
                sink.send(Event::Frame(record));
            }
        }
        Ok(())
    }
}
