//! Changing settings between two frames. Each part is rebuilt only if it has to be.

use super::Engine;
use super::failure::is_fatal;
use crate::engine::BadInput;
use crate::engine::ports::{Controls, Event, Request, Setup, Sink};
use crate::engine::side_rings::SideRings;
use crate::engine::slot::{SharedUniform, Slot};
use crate::engine::target::{Shape, Target};
use crate::engine::vulkan::Extension;
use crate::engine::work::Work;
use crate::frames::Depth;
use crate::timing::{Completion, Queue, Settings};
use anyhow::{Result, bail};

/// The part of the settings that shapes the ring.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct RingShape {
    depth: Depth,
    completion: Completion,
    shared_uniform: bool,
    async_compute: bool,
    /// Whether a workload's upload and its download get rings of their own.
    transfers: [bool; 2],
}

impl RingShape {
    fn of(settings: &Settings, transfers: [bool; 2]) -> Self {
        let strategy = settings.mode.strategy();
        let depth = if strategy.slot_per_image {
            Depth::PerImage
        } else {
            Depth::Frames
        };
        Self {
            depth: depth(settings.depth()),
            completion: strategy.completion,
            shared_uniform: strategy.shared_uniform,
            async_compute: strategy.async_compute,
            transfers,
        }
    }

    fn has_side_ring(self, queue: Queue) -> bool {
        match queue {
            Queue::Graphics => false,
            Queue::Compute => self.async_compute,
            Queue::Upload => self.transfers[0],
            Queue::Download => self.transfers[1],
        }
    }
}

fn target_shape(request: &Request) -> Shape {
    Shape {
        extent: request.extent,
        images: request.settings.images,
        present_mode: request.settings.present_mode,
    }
}

/// What comes of the `asked` settings on this target.
fn in_force(asked: Settings, target: &Target) -> Settings {
    let present_mode = target.present_mode;
    let vsync = present_mode.is_none_or(|mode| mode.waits_for_refresh());
    Settings {
        images: target.image_count(),
        present_mode,
        refresh_hz: asked.refresh_hz.filter(|_| vsync),
        ..asked
    }
}

impl Engine {
    pub(super) fn is_configured_for(&self, request: &Request) -> bool {
        request.settings == self.asked && self.target.fits(target_shape(request))
    }

    /// As [`Self::configure`], but a change that fails is reported and undone.
    pub(super) fn configure_live(
        &mut self,
        request: &Request,
        controls: &dyn Controls,
        sink: &dyn Sink,
    ) -> Result<bool> {
        match self.configure(request, sink) {
            Err(error) if request.settings != self.asked && !is_fatal(&error) => {
                sink.send(Event::Notice(format!("Not changed: {error:#}")));
                controls.revert(self.asked);
                self.configure(
                    &Request {
                        settings: self.asked,
                        ..*request
                    },
                    sink,
                )
            }
            other => other,
        }
    }

    pub(super) fn calibrate_load(&mut self, sink: &dyn Sink) -> Result<()> {
        if !self.gpu_load.is_calibrated() {
            self.drain(sink)?;
            self.gpu_load.calibrate(&self.gpu)?;
        }
        Ok(())
    }

    /// Returns `false` while the window has no area.
    pub(super) fn configure(&mut self, request: &Request, sink: &dyn Sink) -> Result<bool> {
        let gpu = self.gpu.clone();
        let mode = request.settings.mode;
        if mode.strategy().completion == Completion::Timeline
            && !gpu.adapter.features.timeline_semaphore
        {
            let extension = Extension::TimelineSemaphore.name();
            bail!(BadInput(format!(
                "mode {mode} needs {extension}, which is missing or disabled"
            )));
        }
        if !self.target.fits(target_shape(request)) {
            self.drain(sink)?;
            if !self.target.rebuild(&gpu, target_shape(request))? {
                return Ok(false);
            }
        }
        let settings = Settings {
            one_queue: !gpu.adapter.has_own(Queue::Compute),
            ..in_force(request.settings, &self.target)
        };
        if let Some(asked) = request.settings.present_mode
            && ![Some(asked), self.active.present_mode].contains(&settings.present_mode)
        {
            let lost = format!(
                "The display no longer has {}, so fifo takes its place",
                asked.name()
            );
            sink.send(Event::Notice(lost));
        }
        if let Some(old) = self.renderer.resize(self.target.extent)? {
            self.ring.retire(old);
        }
        if settings.load.gpu_ms > 0.0 {
            self.calibrate_load(sink)?;
        }
        self.replace_work_and_rings(&settings, sink)?;
        self.work.steps = settings.steps;
        let config = settings.loop_config();
        if config != self.active.loop_config() {
            self.drain(sink)?;
        }
        // The pacer is not told of a new load or workload. It has to cope, as it would in a game.
        self.pacer.set_config(config.pacing)?;
        if !self.target.is_window() {
            self.pacer.set_offscreen_images(config.images);
            self.pacer.set_virtual_behavior(settings.virtual_display);
        }
        (self.asked, self.active) = (request.settings, settings);
        self.send_setup(sink);
        Ok(true)
    }

    /// Makes all that is new before it lets go of anything, so a failure leaves the old in working order.
    fn replace_work_and_rings(&mut self, settings: &Settings, sink: &dyn Sink) -> Result<()> {
        let gpu = self.gpu.clone();
        let mut new_work = None;
        if settings.workload != self.active.workload || self.workloads.is_outdated() {
            self.drain(sink)?;
            let pass = &self.renderer.scene_pass;
            let workload = self.workloads.make(settings.workload, &gpu, pass)?;
            new_work = Some(Work::new(&gpu, workload)?);
        }
        let transfers = new_work.as_ref().unwrap_or(&self.work).transfers();
        let shape = RingShape::of(
            settings,
            [transfers.upload, transfers.download]
                .map(|copy| copy.is_some() && gpu.adapter.features.timeline_semaphore),
        );
        if new_work.is_some() || self.ring_shape != Some(shape) {
            self.drain(sink)?;
            let work = new_work.as_mut().unwrap_or(&mut self.work);
            work.set_slots(settings.depth() as usize)?;
            let side = SideRings::new(&gpu, shape.depth, |queue| shape.has_side_ring(queue))?;
            let shared = shape
                .shared_uniform
                .then(|| SharedUniform::new(&gpu))
                .transpose()?;
            let with_overlay = self.renderer.overlay.is_some();
            self.ring.reconfigure(shape.depth, shape.completion, |_| {
                Slot::new(&gpu, shared.clone(), with_overlay)
            })?;
            (self.side, self.ring_shape) = (side, Some(shape));
        }
        if let Some(work) = new_work {
            self.work = work;
        }
        Ok(())
    }

    pub(super) fn send_setup(&self, sink: &dyn Sink) {
        sink.send(Event::Configured(Setup {
            settings: self.active,
            asked: self.asked,
            extent: self.target.extent,
            image_counts: self.target.image_counts.clone(),
            present_modes: self.target.present_modes.clone(),
            present_holds_queue: self.target.present_holds_queue(),
            slot_bytes: Slot::bytes(self.renderer.overlay.is_some()),
            workload_size: self.work.workload().size(),
            caption: self
                .work
                .workload()
                .caption()
                .unwrap_or_else(|| format!("workload: {}", self.active.workload)),
            problem: self.work.workload().problem().map(Into::into),
            workloads: self.workloads.names(),
        }));
    }
}
