//! What only the demo knows of each frame, kept until the pacer has the frame's times.

use super::Slot;
use crate::frames::{FinishedFrame, FrameRing};
use crate::timing::{AnnotatedRecord, FrameId, FrameRecord, Settings, millis};
use anyhow::{Context as _, Result};
use std::collections::VecDeque;

/// More than the pacer keeps records of.
const CAPACITY: usize = 256;

pub struct Annotation {
    frame: FrameId,
    settings: Settings,
    /// Whether the workload's steps have a timed span to themselves.
    times_steps: bool,
    /// The submits after the scene's that hold only added load.
    pub later_parts: usize,
    gpu_load_ms: Option<f64>,
    later_load_ms: f64,
    gpu_step_ms: Option<f64>,
    pub overlay_cpu_ms: f64,
    /// `None` until the frame has finished.
    stale_uniform: Option<bool>,
}

pub struct Annotations {
    /// Oldest first.
    open: VecDeque<Annotation>,
    /// The latest frame that read stale uniforms.
    pub last_stale: Option<FrameId>,
    /// Whether the device can time the parts of a scene.
    times_parts: bool,
}

impl Annotations {
    pub fn new(times_parts: bool) -> Self {
        Self {
            open: VecDeque::with_capacity(CAPACITY),
            last_stale: None,
            times_parts,
        }
    }

    /// Notes a frame that has been submitted.
    pub fn push(
        &mut self,
        frame: FrameId,
        settings: Settings,
        times_steps: bool,
    ) -> &mut Annotation {
        self.open.push_back_mut(Annotation {
            frame,
            settings,
            times_steps,
            later_parts: 0,
            gpu_load_ms: None,
            later_load_ms: 0.0,
            gpu_step_ms: None,
            overlay_cpu_ms: 0.0,
            stale_uniform: None,
        })
    }

    /// Reads the ring's finished frames. It has to come before their slots are used again.
    pub fn read_finished(&mut self, ring: &FrameRing<Slot>) -> Result<()> {
        for own in self
            .open
            .iter_mut()
            .filter(|own| own.stale_uniform.is_none())
        {
            let Some(finished) = ring.finished(own.frame) else {
                break;
            };
            let slot = ring
                .idle_data(finished.slot)
                .context("a slot was reused before it was read")?;
            if *own.stale_uniform.insert(slot.read_stale(own.frame)?) {
                self.last_stale = Some(own.frame);
            }
            if !own.settings.mode.strategy().async_compute {
                own.read_spans(finished);
            }
            let scene_spans = match own.settings.mode.strategy().async_compute {
                true => 1,
                false => 2 + usize::from(own.times_steps),
            };
            let parts = finished
                .spans()
                .iter()
                .skip(scene_spans)
                .take(own.later_parts);
            own.later_load_ms = parts.map(|part| millis(part.duration)).sum();
        }
        Ok(())
    }

    /// Takes the times of the load and the steps from the compute ring's oldest frame.
    pub fn read_compute(&mut self, frame: FrameId, finished: &FinishedFrame) {
        if let Some(own) = self.open.iter_mut().find(|own| own.frame == frame) {
            own.read_spans(finished);
        }
    }

    /// `None` for a frame that failed before it was noted.
    pub fn annotate(&mut self, times: FrameRecord) -> Option<AnnotatedRecord> {
        while self
            .open
            .pop_front_if(|own| own.frame < times.frame)
            .is_some()
        {}
        let own = self.open.pop_front_if(|own| own.frame == times.frame)?;
        Some(AnnotatedRecord {
            gpu_load_ms: (own.gpu_load_ms.filter(|_| self.times_parts))
                .map(|ms| ms + own.later_load_ms),
            gpu_step_ms: own.gpu_step_ms.filter(|_| self.times_parts),
            overlay_cpu_ms: Some(own.overlay_cpu_ms),
            stale_uniform: own.stale_uniform == Some(true),
            ..AnnotatedRecord::new(times, own.settings)
        })
    }
}

impl Annotation {
    fn read_spans(&mut self, finished: &FinishedFrame) {
        if let [load, steps, ..] = finished.spans() {
            self.gpu_load_ms = Some(millis(load.duration));
            self.gpu_step_ms = self.times_steps.then(|| millis(steps.duration));
        }
    }
}
