//! One frame, phase by phase.

use super::Engine;
use super::scene::{Scene, compute_spans};
use crate::engine::ledger::Layout;
use crate::engine::load::work_until;
use crate::engine::ports::{Controls, Event, Sink};
use crate::engine::slot::Uniforms;
use crate::engine::vulkan::Commands;
use crate::timing::{FrameRecord, Phase, Queue, millis};
use anyhow::Result;
use std::time::{Duration, Instant};

impl Engine {
    /// Runs a frame with this added CPU and GPU time. Returns when its last phase ended.
    pub(super) fn frame(
        &mut self,
        mut record: FrameRecord,
        (cpu_ms, gpu_ms): (f64, f64),
        controls: &dyn Controls,
        sink: &dyn Sink,
    ) -> Result<f64> {
        self.wait_for_slot(&mut record)?;
        let Self {
            ring,
            side,
            work,
            target,
            renderer,
            gpu_load,
            gpu,
            ledger,
            sleeper,
            progress,
            ..
        } = self;
        let (id, settings, user) = (record.frame, record.settings, (controls, sink));
        side.report(ledger);
        ledger.collect(ring, sink)?;
        let mut frame = ring.begin()?;
        record.slot = frame.slot().get() as u32;
        ledger.end_phase(&mut record, Phase::Collect);

        let paced = sleeper.wait(&mut frame, ledger, user, |ledger, now_ms| {
            let plan = ledger.schedule.plan(now_ms);
            record.forecast = plan.forecast;
            plan.start_ms
        })?;
        let start = paced.unwrap_or_else(Instant::now);
        record.end_phase(
            if paced.is_some() {
                Phase::PaceWait
            } else {
                Phase::Collect
            },
            ledger.ms(start),
        );

        record.sample_input(ledger.ms(start));
        let input = controls.sample(progress.step, record.animation_ms);
        work_until(start + Duration::from_secs_f64(cpu_ms / 1e3));
        let view = input.view.pixels(target.extent);
        let dt = progress
            .animation_seconds
            .replace(input.seconds)
            .map_or(0.0, |last| input.seconds - last);
        frame
            .data_mut()
            .write(&Uniforms::new(id, progress.step, &input, dt, view.extent))?;
        let news = work.feed(&mut frame)?;
        let layout = Layout {
            side_stages: side.count(),
            scene_spans: if side.has(Queue::Compute) {
                1
            } else {
                compute_spans(work)
            },
            times_steps: work.has_picture(),
        };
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
        ledger.end_phase(&mut record, Phase::Work);

        let mut image = None;
        if target.present_holds_queue() {
            ledger.presented(target.settle()?);
            // A software driver asks the window system here, and later that has no free core.
            image = target.acquire(&mut frame, controls)?;
            ledger.end_phase(&mut record, Phase::QueueWait);
        }
        if settings.mode.strategy().late_latch {
            sleeper.wait(&mut frame, ledger, user, |ledger, _| {
                ledger.schedule.latch(record.submit_ms())
            })?;
            record.sample_input(ledger.now_ms());
            let input = controls.sample(progress.step, record.animation_ms);
            frame
                .data_mut()
                .write(&Uniforms::new(id, progress.step, &input, dt, view.extent))?;
            ledger.end_phase(&mut record, Phase::LatchWait);
        }

        let earlier = scene.submit_earlier_stages(&mut frame)?;
        let has_display = target.is_window() || settings.refresh_hz.is_some();
        let mut presented = None;
        if has_display || work.has_picture() || renderer.overlay.is_some() {
            let mut frame = frame.submit()?;
            scene.submit_later_stages(earlier, frame.ring().latest_mark())?;
            ledger.schedule.submitted(&record);
            ledger.end_phase(&mut record, Phase::Submit);
            if !target.present_holds_queue() {
                while ledger.image_free_ms(id).is_none() {
                    frame.wait_for_oldest()?;
                    ledger.collect(frame.ring(), sink)?;
                }
                sleeper.wait(&mut frame, ledger, user, |ledger, now_ms| {
                    ledger.image_free_ms(id).unwrap_or(now_ms)
                })?;
                image = target.acquire(&mut frame, controls)?;
                ledger.end_phase(&mut record, Phase::AcquireWait);
            }
            if let Some(image) = image {
                let commands = Commands::of(gpu, &mut frame)?;
                let onto = (&target.pass, target.framebuffer(image)?);
                renderer.record_compose(&commands, work, (id, frame.data()), onto, &input);
                target.finish(frame)?;
            } else {
                frame.finish()?;
            }
            ledger.end_phase(&mut record, Phase::Compose);
        } else {
            frame.finish()?;
            scene.submit_later_stages(earlier, ring.latest_mark())?;
            ledger.schedule.submitted(&record);
            ledger.end_phase(&mut record, Phase::Submit);
        }
        let presenting = target.is_window() && image.is_some();
        if presenting {
            presented = target.present()?;
            ledger.end_phase(&mut record, Phase::PresentWait);
        }

        record.image = image.map(|image| image as u32);
        record.overlay_cpu_ms = millis(renderer.take_overlay_time());
        ledger.open(record, layout, presenting);
        ledger.presented(presented);
        if let Some(message) = news {
            sink.send(Event::Notice(message));
            self.send_setup(sink);
        }
        Ok(record.end_ms())
    }

    fn wait_for_slot(&mut self, record: &mut FrameRecord) -> Result<()> {
        self.ring.wait_for_slot()?;
        // With one slot, this leaves the other queues idle too.
        self.side.wait_for_slot()?;
        if !record.settings.mode.strategy().idle_device {
            self.ledger.end_phase(record, Phase::SlotWait);
        } else if self.target.present_holds_queue() {
            self.ledger.end_phase(record, Phase::SlotWait);
            self.ledger.presented(self.target.settle()?);
            self.ring.wait_queue_idle()?;
            self.ledger.end_phase(record, Phase::IdleWait);
        } else {
            self.ring.wait_queue_idle()?;
            self.ledger.end_phase(record, Phase::SlotWait);
        }
        Ok(())
    }
}
