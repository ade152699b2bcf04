//! The ring as a library: its callbacks, its pacer, and misuse, which gives an error or just works.
#![cfg(feature = "app")]
#![allow(unsafe_code, reason = "the tests call Vulkan as a user would")]

mod common;
#[path = "../examples/common/mod.rs"]
mod user;
mod validated;

use ash::vk;
use common::Stack;
use inflight::frames::{
    Context, ContextDesc, Depth, Error, Features, FrameRing, GpuClock, MAX_MARKS, MAX_SPANS, Owned,
    Timestamps,
};
use inflight::pacing::{Pacer, PacerConfig};
use inflight::timing::{Completion, MAX_FRAMES_IN_FLIGHT, Statistics};
use std::sync::mpsc::{Receiver, channel};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use user::step::{Step, Uniforms, expected};
use user::{Result, gpu::Gpu};
use validated::Validated;

/// It only turns a hang into a failure.
const PATIENCE: Duration = Duration::from_secs(60);
/// Long enough for something that should not happen to happen.
const A_WHILE: Duration = Duration::from_millis(50);

/// Runs `test` with a ring of two slots, once for each kind of completion.
fn with_each_ring(test: impl Fn(&Gpu, &Step, FrameRing<Uniforms>) -> Result<()>) -> Result<()> {
    let gpu = Gpu::headless()?;
    for completion in [Completion::Fences, Completion::Timeline] {
        let step = Step::new(&gpu)?;
        let ring = FrameRing::new(&gpu.context, Depth::Frames(2), completion, |_| {
            step.uniforms(&gpu)
        })?;
        test(&gpu, &step, ring)?;
    }
    Ok(())
}

fn run(ring: &mut FrameRing<Uniforms>, step: &Step, seed: u32) -> Result<()> {
    let mut frame = ring.begin()?;
    frame.data_mut().seed.write(seed);
    step.record(frame.commands()?, frame.data());
    Ok(frame.finish()?)
}

/// Another view of the same device. It has to be dropped before `gpu`, whose own context stays unused.
fn second_context(gpu: &Gpu, features: Features, owner: Option<Box<dyn Send + Sync>>) -> Context {
    // SAFETY: as above.
    unsafe {
        Context::new(ContextDesc {
            entry: &gpu.entry,
            instance: &gpu.instance,
            physical_device: gpu.physical_device,
            device: gpu.device(),
            queue_family: gpu.queue_family,
            queue: gpu.queue,
            features,
            owner,
        })
    }
}

/// Keeps all later submits in flight until it is dropped.
struct Gate(Arc<Owned<vk::Semaphore>>);

impl Gate {
    /// The semaphore that it also returns has to outlive the frames.
    fn close(gpu: &Gpu) -> Result<(Self, impl Sized + use<>)> {
        let mut kind =
            vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
        let mut values = vk::TimelineSemaphoreSubmitInfo::default().wait_semaphore_values(&[1]);
        // SAFETY: the device has timeline semaphores, and no other thread uses the queue.
        unsafe {
            let info = vk::SemaphoreCreateInfo::default().push_next(&mut kind);
            let semaphore = Arc::new(Owned::new(
                &gpu.context,
                gpu.device().create_semaphore(&info, None)?,
            ));
            let wait = vk::SubmitInfo::default()
                .wait_semaphores(std::slice::from_ref(&semaphore))
                .wait_dst_stage_mask(&[vk::PipelineStageFlags::ALL_COMMANDS])
                .push_next(&mut values);
            gpu.device()
                .queue_submit(gpu.queue, &[wait], vk::Fence::null())?;
            Ok((Self(semaphore.clone()), semaphore))
        }
    }
}

impl Drop for Gate {
    fn drop(&mut self) {
        let info = vk::SemaphoreSignalInfo::default()
            .semaphore(**self.0)
            .value(1);
        // SAFETY: nothing else signals it.
        unsafe { self.0.device().signal_semaphore(&info) }.expect("the gate opens");
    }
}

/// A value whose drop can be seen: the receiver is then disconnected.
fn witness() -> (impl Send + 'static, Receiver<()>) {
    channel()
}

fn is_dropped(witness: &Receiver<()>) -> bool {
    witness.try_recv() == Err(std::sync::mpsc::TryRecvError::Disconnected)
}

#[test]
fn every_case_is_clean_under_validation() {
    let tests = std::env::current_exe().expect("this program has a path");
    // Debian's older layer loses track of semaphores that the host signals.
    for stack in [Stack::NewerLayer, Stack::Newer] {
        let mut command = stack.command(&tests, "--skip under_validation --test-threads=1");
        Validated::start(&mut command).finish();
    }
}

#[test]
fn a_depth_out_of_range_is_an_error_and_the_ring_survives_it() -> Result<()> {
    with_each_ring(|gpu, step, mut ring| {
        run(&mut ring, step, 1)?;
        let too_many = Depth::Frames(MAX_FRAMES_IN_FLIGHT + 1);
        for depth in [
            Depth::Frames(0),
            too_many,
            Depth::PerImage(0),
            Depth::PerImage(u32::MAX),
        ] {
            let made = FrameRing::new(&gpu.context, depth, Completion::Fences, |_| {
                Ok::<_, Error>(())
            });
            assert!(matches!(made, Err(Error::Depth { .. })), "{depth:?}");
            assert!(
                ring.reconfigure(depth, Completion::Fences, |_| step.uniforms(gpu))
                    .is_err()
            );
        }
        run(&mut ring, step, 2)?;
        ring.drain()?;
        assert_eq!((ring.depth(), step.state.read()), (2, expected([1, 2])));
        Ok(())
    })
}

#[test]
fn a_feature_that_was_not_declared_is_an_error_or_unknown() -> Result<()> {
    let gpu = Gpu::headless()?;
    let bare = second_context(&gpu, Features::default(), None);
    let ring =
        |completion| FrameRing::new(&bare, Depth::Frames(2), completion, |_| Ok::<_, Error>(()));
    assert!(matches!(
        ring(Completion::Timeline),
        Err(Error::Unavailable(_))
    ));

    let mut ring = ring(Completion::Fences)?;
    let mut frame = ring.begin()?;
    assert!(matches!(
        frame.mark_next_submit(),
        Err(Error::Unavailable(_))
    ));
    frame.commands()?;
    frame.finish()?;
    ring.drain()?;
    let finished = ring.pop_finished().ok_or("the frame finished")?;
    assert!(matches!(finished.spans(), [span] if span.begin.is_none()));
    Ok(())
}

#[test]
fn vulkan_1_0_is_enough_and_a_feature_that_is_not_enabled_is_an_error() -> Result<()> {
    let gpu = Gpu::with_version(vk::API_VERSION_1_0, &[])?;
    let ring = |context: &Context| {
        FrameRing::new(context, Depth::Frames(2), Completion::Fences, |_| {
            Ok::<_, Error>(())
        })
    };
    let mut timed = ring(&gpu.context)?;
    let mut frame = timed.begin()?;
    frame.commands()?;
    frame.finish()?;
    timed.drain()?;
    let finished = timed.pop_finished().ok_or("the frame finished")?;
    assert!(matches!(finished.spans(), [span] if span.begin.is_some()));

    let declared = Features {
        swapchain_maintenance1: true,
        ..Features::default()
    };
    let error = ring(&second_context(&gpu, declared, None)).err();
    let message = error.ok_or("the ring is refused")?.to_string();
    assert!(
        message.contains("VK_EXT_swapchain_maintenance1"),
        "{message}"
    );
    Ok(())
}

#[test]
fn the_clock_and_timestamps_work_without_a_ring() -> Result<()> {
    let gpu = Gpu::headless()?;
    let (device, step) = (gpu.device(), Step::new(&gpu)?);
    let uniforms = step.uniforms(&gpu)?;
    let mut clock = GpuClock::new(&gpu.context)?.ok_or("the queue has no timestamps")?;
    // SAFETY: one command buffer is recorded, submitted and waited for.
    let (stamps, submitted) = unsafe {
        let mut stamps = Timestamps::new(&gpu.context)?;
        let info = vk::CommandPoolCreateInfo::default().queue_family_index(gpu.queue_family);
        let pool = Owned::new(&gpu.context, device.create_command_pool(&info, None)?);
        let info = vk::CommandBufferAllocateInfo::default().command_pool(*pool);
        let buffers = device.allocate_command_buffers(&info.command_buffer_count(1))?;
        let commands = buffers[0];
        device.begin_command_buffer(commands, &Default::default())?;
        stamps.record_reset(commands);
        stamps.record_stamp(commands, 0);
        step.record_many(commands, &uniforms, 100);
        stamps.record_stamp(commands, 1);
        stamps.record_copy(commands, 1);
        device.end_command_buffer(commands)?;
        let (batch, submitted) = (vk::SubmitInfo::default(), Instant::now());
        device.queue_submit(
            gpu.queue,
            &[batch.command_buffers(&buffers)],
            vk::Fence::null(),
        )?;
        device.queue_wait_idle(gpu.queue)?;
        (stamps.take(1), submitted)
    };
    let mut spans = [Default::default(); MAX_SPANS];
    let (known, _) = clock.resolve(&stamps[..1], (submitted, Instant::now()), &mut spans);
    assert!(known == 1 && spans[0].begin.is_some() && !spans[0].duration.is_zero());
    Ok(())
}

#[test]
fn a_frame_dropped_half_way_keeps_only_what_it_submitted() -> Result<()> {
    with_each_ring(|_, step, mut ring| {
        // Enough rounds for each slot to use up its queries and reset them, in a dropped frame too.
        for round in 0..300 {
            drop(ring.begin()?);

            let mut recorded = ring.begin()?;
            step.record(recorded.commands()?, recorded.data());
            recorded.split_span()?;
            drop(recorded);

            let mut frame = ring.begin()?;
            frame.data_mut().seed.write(round);
            step.record(frame.commands()?, frame.data());
            let mut submitted = frame.submit()?;
            step.record(submitted.commands()?, submitted.data());
            drop(submitted);
        }
        run(&mut ring, step, 300)?;
        ring.drain()?;
        let finished = std::iter::from_fn(|| ring.pop_finished());
        let spans: Vec<_> = finished.map(|frame| frame.spans().len()).collect();
        assert!(spans.ends_with(&[0, 0, 1, 1]), "{spans:?}");
        assert_eq!(step.state.read(), expected(0..=300));
        Ok(())
    })
}

#[test]
fn every_frame_gets_its_own_times() -> Result<()> {
    with_each_ring(|_, step, mut ring| {
        let mut previous = None;
        for seed in 0..300 {
            ring.set_barriers(seed % 2 == 0);
            run(&mut ring, step, seed)?;
            ring.drain()?;
            let finished = ring.pop_finished().ok_or("the frame finished")?;
            // The ring gives no instant that lies outside the frame's own time in flight.
            let begin = finished.spans().first().and_then(|span| span.begin);
            assert!(begin > previous, "frame {seed}: {finished:?}");
            previous = begin;
        }
        Ok(())
    })
}

#[test]
fn too_many_submits_or_marks_are_an_error_and_the_frame_completes() -> Result<()> {
    with_each_ring(|_, step, mut ring| {
        let mut frame = ring.begin()?;
        frame.mark_next_submit()?;
        assert!(frame.ring().idle_data(frame.slot()).is_some());
        let mut frame = frame.submit()?;
        assert!(frame.ring().idle_data(frame.slot()).is_none());
        let mark = frame.ring().latest_mark().ok_or("there is a mark")?.clone();
        (0..MAX_MARKS).try_for_each(|_| frame.after(&mark))?;
        assert!(matches!(frame.after(&mark), Err(Error::Misuse(_))));
        for _ in 1..MAX_SPANS {
            frame = frame.submit()?;
        }
        assert!(matches!(frame.submit(), Err(Error::Misuse(_))));
        run(&mut ring, step, 1)?;
        ring.drain()?;
        assert_eq!(
            (ring.finished_count(), step.state.read()),
            (2, expected([1]))
        );
        Ok(())
    })
}

#[test]
fn a_forgotten_frame_stops_the_ring_and_its_callback_hears_of_it() -> Result<()> {
    with_each_ring(|_, step, mut ring| {
        let (sender, outcome) = channel();
        let mut frame = ring.begin()?;
        frame.on_finished(move |result| drop(sender.send(result)))?;
        step.record(frame.commands()?, frame.data());
        std::mem::forget(frame.submit()?);
        assert!(matches!(ring.begin(), Err(Error::Misuse(_))));
        drop(ring);
        assert!(matches!(outcome.try_recv()?, Err(Error::Misuse(_))));
        assert_eq!(step.state.read(), expected([0]));
        Ok(())
    })
}

#[test]
fn a_ring_dropped_with_frames_in_flight_frees_nothing_until_they_finish() -> Result<()> {
    with_each_ring(|gpu, step, mut ring| {
        let (gate, _semaphore) = Gate::close(gpu)?;
        run(&mut ring, step, 1)?;
        run(&mut ring, step, 2)?;
        let (value, retired) = witness();
        ring.retire(value);
        assert!(!ring.wait_timeout(Duration::from_millis(1))?);

        let dropping = std::thread::spawn(move || drop(ring));
        std::thread::sleep(A_WHILE);
        assert!(!dropping.is_finished() && !is_dropped(&retired));
        drop(gate);
        dropping.join().map_err(|_| "the drop panicked")?;
        assert!(is_dropped(&retired));
        assert_eq!(step.state.read(), expected([1, 2]));
        Ok(())
    })
}

#[test]
fn a_callback_comes_when_the_gpu_is_done_without_a_call_on_the_ring() -> Result<()> {
    with_each_ring(|gpu, step, mut ring| {
        let (gate, _semaphore) = Gate::close(gpu)?;
        let (sender, outcome) = channel();
        let mut frame = ring.begin()?;
        frame.data_mut().seed.write(7);
        step.record(frame.commands()?, frame.data());
        frame.on_finished(move |result| drop(sender.send(result)))?;
        frame.finish()?;
        assert!(outcome.recv_timeout(A_WHILE).is_err());
        drop(gate);
        outcome.recv_timeout(PATIENCE)??;
        assert_eq!(step.state.read(), expected([7]));
        drop(ring);
        Ok(())
    })
}

#[test]
fn a_stuck_or_panicking_callback_holds_up_no_frame_and_loses_no_call() -> Result<()> {
    with_each_ring(|_, _, mut ring| {
        let (release, stuck) = channel::<()>();
        let mut frame = ring.begin()?;
        frame.on_finished(move |_| {
            let _ = stuck.recv();
            panic!("on purpose");
        })?;
        drop(frame);

        let (sender, calls) = channel();
        for seed in 0..20 {
            let (mut frame, sender) = (ring.begin()?, sender.clone());
            frame.on_finished(move |result| drop(sender.send(result.map(|()| seed))))?;
            frame.finish()?;
        }
        ring.drain()?;
        assert!(calls.try_recv().is_err());
        drop((release, ring));
        let calls: Vec<u32> = calls.try_iter().collect::<std::result::Result<_, _>>()?;
        assert!(calls.into_iter().eq(0..20));
        Ok(())
    })
}

#[test]
fn reconfiguring_keeps_the_old_slots_until_their_callbacks_have_run() -> Result<()> {
    let gpu = Gpu::headless()?;
    let (value, slot_data) = witness();
    let mut value = Some(value);
    let mut ring = FrameRing::new(&gpu.context, Depth::Frames(1), Completion::Fences, |_| {
        Ok::<_, Error>(value.take())
    })?;
    let (sender, was_dropped) = channel();
    let mut frame = ring.begin()?;
    frame.on_finished(move |_| {
        std::thread::sleep(A_WHILE);
        sender.send(is_dropped(&slot_data)).expect("the test waits");
    })?;
    frame.finish()?;
    ring.reconfigure(Depth::Frames(2), Completion::Fences, |_| {
        Ok::<_, Error>(None)
    })?;
    assert_eq!(was_dropped.try_recv(), Ok(false));
    Ok(())
}

#[test]
fn a_ring_drops_its_context_after_all_that_it_holds() -> Result<()> {
    struct Named(&'static str, Arc<Mutex<Vec<&'static str>>>);
    impl Drop for Named {
        fn drop(&mut self) {
            self.1.lock().expect("nothing panicked").push(self.0);
        }
    }
    let (gpu, order) = (Gpu::headless()?, Arc::default());
    let named = |name| Named(name, Arc::clone(&order));
    let context = second_context(&gpu, Features::default(), Some(Box::new(named("device"))));
    let mut ring = FrameRing::new(&context, Depth::Frames(1), Completion::Fences, |_| {
        Ok::<_, Error>(named("slot"))
    })?;
    drop(context);
    // A frame that never closes keeps its retired values to the end.
    let mut frame = ring.begin()?;
    frame.retire(named("retired"));
    std::mem::forget(frame);
    drop(ring);
    let order = order.lock().expect("nothing panicked");
    assert_eq!(*order, ["slot", "retired", "device"]);
    Ok(())
}

#[test]
fn a_callback_may_drop_its_own_ring() -> Result<()> {
    with_each_ring(|_, _, ring| {
        let (shared, (sender, dropped)) = (Arc::new(Mutex::new(Some(ring))), channel());
        let (mut held, in_callback) = (shared.lock().expect("it is new"), shared.clone());
        let mut frame = held.as_mut().ok_or("the ring is there")?.begin()?;
        frame.on_finished(move |_| {
            *in_callback.lock().expect("nothing panicked") = None;
            sender.send(()).expect("the test waits");
        })?;
        frame.finish()?;
        drop(held);
        Ok(dropped.recv_timeout(PATIENCE)?)
    })
}

#[test]
fn a_pacer_keeps_its_cap_and_makes_a_whole_record_of_every_frame() -> Result<()> {
    with_each_ring(|_, step, mut ring| {
        let config = PacerConfig {
            late_latch: true,
            fps_cap: Some(500.0),
            ..PacerConfig::default()
        };
        let (mut pacer, began) = (Pacer::new(config)?, Instant::now());
        for seed in 0..40 {
            let mut frame = pacer.begin(&mut ring)?;
            step.record(frame.commands()?, frame.data());
            pacer.latch(&mut frame)?;
            frame.data_mut().seed.write(seed);
            frame.finish()?;
        }
        ring.drain()?;
        assert!(began.elapsed() >= 39 * Duration::from_millis(2));
        assert_eq!(step.state.read(), expected(0..40));

        let records: Vec<_> = std::iter::from_fn(|| pacer.pop_record(&ring)).collect();
        assert!(records.iter().map(|record| record.frame.0).eq(0..40));
        for record in &records {
            let (error_ms, scene) = record
                .clock_error_ms
                .zip(record.scene())
                .ok_or("no GPU time")?;
            let slack_ms = error_ms + 1.0;
            assert!(
                record.start_ms() < record.input_ms && record.input_ms < record.submit_ms() + 1e-9,
                "{record:?}"
            );
            assert!(
                record.submit_ms() < scene.begin_ms + slack_ms
                    && scene.end_ms < record.done_ms + slack_ms,
                "{record:?}"
            );
        }
        assert!(records[39].forecast.is_some());
        Ok(())
    })
}

/// The virtual display shows frames on its own grid, so this holds on a busy machine too.
#[test]
fn the_default_pacer_removes_the_queue_behind_a_display() -> Result<()> {
    with_each_ring(|_, step, mut ring| {
        let mut latency_ms = |config| -> Result<f64> {
            let refresh_hz = Some(25.0);
            let mut pacer = Pacer::new(PacerConfig {
                refresh_hz,
                ..config
            })?;
            pacer.set_offscreen_images(3);
            let mut statistics = Statistics::default();
            for seed in 0..40 {
                let mut frame = pacer.begin(&mut ring)?;
                pacer.wait_for_offscreen_image(&mut frame)?;
                step.record(frame.commands()?, frame.data());
                frame.finish()?;
                while let Some(mut record) = pacer.pop_record(&ring) {
                    record.warmup = seed < 20;
                    statistics.push(&record);
                }
            }
            let latency = statistics.summary().display_latency_ms;
            Ok(latency.ok_or("no frame was displayed")?.p50)
        };
        let unpaced_ms = latency_ms(PacerConfig::UNPACED)?;
        let paced_ms = latency_ms(PacerConfig::default())?;
        assert!(paced_ms < unpaced_ms / 2.0, "{paced_ms} of {unpaced_ms}");
        Ok(())
    })
}

#[test]
fn a_pacer_refuses_bad_settings_and_survives_frames_behind_its_back() -> Result<()> {
    let paced = PacerConfig::default();
    for bad in [
        PacerConfig {
            fps_cap: Some(0.0),
            ..paced
        },
        PacerConfig {
            refresh_hz: Some(f64::NAN),
            ..paced
        },
        PacerConfig {
            budget_percent: -1.0,
            ..paced
        },
    ] {
        assert!(matches!(Pacer::new(bad), Err(Error::Config(_))), "{bad:?}");
    }
    with_each_ring(|gpu, step, mut ring| {
        let mut pacer = Pacer::new(paced)?;
        for round in 0..30 {
            drop(pacer.begin(&mut ring)?);
            run(&mut ring, step, round)?;
            let mut frame = pacer.begin(&mut ring)?;
            frame.commands()?;
            frame.finish()?;
            if round % 10 == 5 {
                ring.reconfigure(Depth::Frames(1 + round / 10), Completion::Fences, |_| {
                    step.uniforms(gpu)
                })?;
                while ring.pop_finished().is_some() {}
            }
        }
        ring.drain()?;
        let last = std::iter::from_fn(|| pacer.pop_record(&ring)).last();
        assert_eq!(last.map(|record| record.frame.0), Some(89));
        assert_eq!(step.state.read(), expected(0..30));
        Ok(())
    })
}

#[test]
fn rings_joined_by_marks_can_be_dropped_the_moment_that_they_finish() -> Result<()> {
    // Lavapipe 22.3 would crash in one of the rounds, were a timeline destroyed too soon.
    with_each_ring(|gpu, step, _| {
        let ring = || {
            FrameRing::new(&gpu.context, Depth::Frames(1), Completion::Fences, |_| {
                step.uniforms(gpu)
            })
        };
        for seed in 0..100 {
            let (mut first, mut second) = (ring()?, ring()?);
            let mut frame = first.begin()?;
            frame.mark_next_submit()?;
            frame.finish()?;
            let mut frame = second.begin()?;
            frame.after(first.latest_mark().ok_or("there is a mark")?)?;
            frame.data_mut().seed.write(seed);
            step.record(frame.commands()?, frame.data());
            frame.finish()?;
        }
        assert_eq!(step.state.read(), expected(0..100));
        Ok(())
    })
}
