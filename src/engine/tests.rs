//! The ring on a real device, under the validation layer.

use super::vulkan::{Buffer, Commands, Extension, Gpu, Instance};
use crate::frames::{Depth, Error, FrameRing, MAX_SPANS};
use crate::timing::{Completion, FrameId};
use anyhow::Result;
use std::sync::Arc;

const COMPLETIONS: [Completion; 2] = [Completion::Fences, Completion::Timeline];

/// Returns the number of validation errors, teardown included.
fn errors_in(
    disabled: &[Extension],
    test: impl FnOnce(&Arc<Gpu>) -> Result<()>,
) -> Result<Option<u64>> {
    let instance = Instance::new(None, true, disabled)?;
    test(&Gpu::new(&instance, None, None)?.0)?;
    Ok(instance.validation_errors().map(|errors| errors.count()))
}

fn clean_with_each_ring(test: impl Fn(&Arc<Gpu>, FrameRing<Buffer>) -> Result<()>) -> Result<()> {
    let errors = errors_in(&[], |gpu| {
        COMPLETIONS.into_iter().try_for_each(|completion| {
            test(
                gpu,
                FrameRing::new(&gpu.context, Depth::Frames(3), completion, |_| {
                    Buffer::readback(gpu, "a word", 4)
                })?,
            )
        })
    })?;
    assert_eq!(errors, Some(0));
    Ok(())
}

#[test]
fn validation_sees_a_missing_barrier() -> Result<()> {
    let errors = errors_in(&[], |gpu| {
        let buffer = Buffer::readback(gpu, "a word", 4)?;
        gpu.run_once(|commands| {
            commands.fill(&buffer, 1);
            commands.fill(&buffer, 2);
        })
    })?;
    assert!(errors > Some(0));
    Ok(())
}

#[test]
fn a_slot_comes_back_only_when_the_gpu_has_finished_with_it() -> Result<()> {
    clean_with_each_ring(|gpu, mut ring| {
        for id in 0..50u32 {
            let mut frame = ring.begin()?;
            assert_eq!(
                (frame.id(), frame.slot().get()),
                (FrameId(id.into()), id as usize % 3)
            );
            if let Some(earlier) = id.checked_sub(3) {
                assert_eq!(frame.data().bytes()?, earlier.to_ne_bytes());
            }
            Commands::of(gpu, &mut frame)?.fill(frame.data(), id);
            let slot = frame.slot();
            frame.finish()?;
            assert!(ring.idle_data(slot).is_none());
        }
        // Dropped with frames in flight.
        Ok(())
    })
}

#[test]
fn an_abandoned_frame_completes_and_keeps_what_it_submitted() -> Result<()> {
    clean_with_each_ring(|gpu, mut ring| {
        for _ in 0..4 {
            drop(ring.begin()?);
            let mut frame = ring.begin()?;
            Commands::of(gpu, &mut frame)?.fill(frame.data(), 7);
            let mut frame = frame.submit()?;
            Commands::of(gpu, &mut frame)?.fill(frame.data(), 8);
        }
        ring.drain()?;
        let finished: Vec<_> = std::iter::from_fn(|| ring.pop_finished()).collect();
        let spans: Vec<_> = finished.iter().map(|frame| frame.spans().len()).collect();
        assert_eq!(spans, [0, 1].repeat(4));
        let last = ring
            .idle_data(finished[7].slot)
            .expect("the ring is drained");
        assert_eq!(last.bytes()?, 7u32.to_ne_bytes());
        Ok(())
    })
}

#[test]
fn a_retired_value_lives_until_its_frame_has_finished() -> Result<()> {
    clean_with_each_ring(|_, mut ring| {
        let value = Arc::new(());
        let mut frame = ring.begin()?;
        frame.retire(value.clone());
        frame.finish()?;
        ring.retire(value.clone());
        assert_eq!((Arc::strong_count(&value), ring.finished_count()), (3, 0));
        ring.drain()?;
        assert_eq!((Arc::strong_count(&value), ring.finished_count()), (1, 1));
        Ok(())
    })
}

#[test]
fn a_forgotten_frame_never_gives_its_slot_out_again() -> Result<()> {
    clean_with_each_ring(|_, mut ring| {
        std::mem::forget(ring.begin()?.submit()?);
        assert!(matches!(ring.begin(), Err(Error::Misuse(_))));
        Ok(())
    })
}

#[test]
fn too_many_spans_are_refused_and_the_ring_goes_on() -> Result<()> {
    clean_with_each_ring(|_, mut ring| {
        let mut frame = ring.begin()?.submit()?;
        for _ in 1..MAX_SPANS {
            frame = frame.submit()?;
        }
        assert!(matches!(frame.submit(), Err(Error::Misuse(_))));
        ring.begin()?.finish()?;
        ring.drain()?;
        assert_eq!(
            ring.pop_finished().map(|frame| frame.spans().len()),
            Some(MAX_SPANS)
        );
        Ok(())
    })
}

#[test]
fn a_refused_change_keeps_the_old_ring_and_ids_carry_on() -> Result<()> {
    let errors = errors_in(&[Extension::TimelineSemaphore], |gpu| {
        let mut ring = gpu.single_ring(|| Ok("old"))?;
        ring.begin()?.finish()?;
        let mut change =
            |depth, completion| ring.reconfigure(depth, completion, |_| Ok::<_, Error>("new"));
        assert!(matches!(
            change(Depth::Frames(0), Completion::Fences),
            Err(Error::Depth { .. })
        ));
        assert!(matches!(
            change(Depth::Frames(5), Completion::Fences),
            Err(Error::Depth { max: 4, .. })
        ));
        assert!(matches!(
            change(Depth::Frames(2), Completion::Timeline),
            Err(Error::Unavailable(_))
        ));
        assert_eq!(*ring.begin()?.data(), "old");
        ring.reconfigure(Depth::PerImage(6), Completion::Fences, |_| {
            Ok::<_, Error>("new")
        })?;
        let frame = ring.begin()?;
        assert_eq!((*frame.data(), frame.id()), ("new", FrameId(2)));
        Ok(())
    })?;
    assert_eq!(errors, Some(0));
    Ok(())
}
