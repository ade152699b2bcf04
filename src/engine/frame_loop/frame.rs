//! One frame, from the wait for its slot to its present.

use super::Engine;
use super::scene::Scene;
use crate::engine::ports::{Controls, Event, Sink};
use crate::engine::slot::Uniforms;
use crate::engine::vulkan::Commands;
use crate::engine::{Input, Slot};
use crate::frames::{Frame, spin_until};
use crate::pacing::Pacer;
use crate::timing::{Phase, millis};
use anyhow::{Context as _, Result};
use std::time::{Duration, Instant};

/// What the script asks of one frame.
pub(super) struct FrameJob<Parts> {
    pub warmup: bool,
    pub spike_ms: f64,
    /// The added CPU and GPU time of each submit. The first also has the scene.
    pub parts: Parts,
}

impl Engine {
    pub(super) fn frame(
        &mut self,
        mut job: FrameJob<impl ExactSizeIterator<Item = (f64, f64)>>,
        controls: &dyn Controls,
        sink: &dyn Sink,
    ) -> Result<()> {
        self.wait_for_slot()?;
        self.collect(sink)?;
        let Self {
            ring,
            side,
            work,
            target,
            renderer,
            gpu_load,
            gpu,
            pacer,
            progress,
            ..
        } = self;
        let mut frame = pacer.open(ring)?;
        target.begin_frame();
        if self.active.mode.strategy().slot_per_image
            && let Some(image) = target.image_for(&mut frame, pacer, controls)?
        {
            if let Some(last_user) = frame.move_to_slot(image)? {
                side.wait_until_in_flight((frame.id().0 - last_user.0 - 1) as usize)?;
            }
            pacer.end_phase(frame.ring(), Phase::SlotWait);
            self.annotations.read_finished(frame.ring())?;
        }
        pacer.start(&mut frame)?;
        let (id, step) = (frame.id(), progress.step);

        let record = pacer.current_record().context("the frame has no record")?;
        record.warmup = job.warmup;
        let (start_ms, input) = (record.input_ms, controls.sample(step, record.animation_ms));
        let view = input.view.pixels(target.extent);
        let previous_seconds = progress.animation_seconds.replace(input.seconds);
        let dt = previous_seconds.map_or(0.0, |previous| input.seconds - previous);
        let write_uniforms = |frame: &mut Frame<Slot>, input: &Input| {
            frame
                .data_mut()
                .write(&Uniforms::new(id, step, input, dt, view.extent))
        };
        write_uniforms(&mut frame, &input)?;
        let (cpu_ms, gpu_ms) = job.parts.next().unwrap_or_default();
        let later_parts = job.parts.len();
        work_for(cpu_ms + job.spike_ms, pacer.instant(start_ms));
        let notice = work.feed(&mut frame)?;
        let mut scene = Scene {
            gpu,
            load: gpu_load,
            load_ms: gpu_ms,
            work,
            side,
        };
        scene.record(&mut frame)?;
        renderer.prepare_overlay(&mut frame)?;
        renderer.record_scene(&Commands::of(gpu, &mut frame)?, work, frame.data(), view);

        target.prepare_for_submit(&mut frame, pacer, controls)?;
        if pacer.config().late_latch {
            let animation_ms = latch(&mut frame, pacer)?;
            write_uniforms(&mut frame, &controls.sample(step, animation_ms))?;
            pacer.end_phase(frame.ring(), Phase::LatchWait);
        }
        scene
            .side
            .queues()
            .for_each(|queue| pacer.submit_to(&frame, queue));
        let earlier = scene.submit_earlier_stages(&mut frame)?;

        let has_display = target.is_window() || self.active.refresh_hz.is_some();
        let composes = has_display || work.has_picture() || renderer.overlay.is_some();
        if composes || later_parts > 0 {
            let mut frame = frame.submit()?;
            scene.submit_later_stages(earlier, frame.ring().latest_mark())?;
            pacer.end_phase(frame.ring(), Phase::Submit);
            for (cpu_ms, gpu_ms) in job.parts {
                work_for(cpu_ms, Instant::now());
                gpu_load.record(&Commands::of(gpu, &mut frame)?, &frame.data().set, gpu_ms);
                frame = frame.submit()?;
            }
            frame.begin_compose();
            let image = composes.then(|| target.image_for(&mut frame, pacer, controls));
            match image.transpose()?.flatten() {
                Some(image) => {
                    let commands = Commands::of(gpu, &mut frame)?;
                    let onto = (&target.pass, target.framebuffer(image)?);
                    renderer.record_compose(&commands, work, (id, frame.data()), onto, &input);
                    target.finish(frame)?;
                }
                None => frame.finish()?,
            }
        } else {
            frame.finish()?;
            scene.submit_later_stages(earlier, ring.latest_mark())?;
            pacer.end_phase(ring, Phase::Submit);
        }
        let annotation = self.annotations.push(id, self.active, work.has_picture());
        annotation.later_parts = later_parts;
        annotation.overlay_cpu_ms = millis(renderer.take_overlay_time());
        target.present(ring, pacer)?;

        if let Some(message) = notice {
            sink.send(Event::Notice(message));
            self.send_setup(sink);
        }
        Ok(())
    }

    fn wait_for_slot(&mut self) -> Result<()> {
        self.ring.wait_for_slot()?;
        // With one slot, this leaves the other queues idle too.
        self.side.wait_for_slot()?;
        self.pacer.end_phase(&self.ring, Phase::SlotWait);
        if self.active.mode.strategy().idle_device {
            let phase = match self.target.wait_for_present()? {
                true => Phase::IdleWait,
                false => Phase::SlotWait,
            };
            self.ring.wait_queue_idle()?;
            self.pacer.end_phase(&self.ring, phase);
        }
        Ok(())
    }
}

/// The added CPU load.
fn work_for(ms: f64, since: Instant) {
    spin_until(since + Duration::from_secs_f64(ms / 1e3));
}

/// Holds the recorded frame, and returns the time to animate it to.
fn latch(frame: &mut Frame<Slot>, pacer: &mut Pacer) -> Result<f64> {
    pacer.latch(frame)?;
    let time = pacer.animation_time();
    Ok(pacer.ms(time))
}
