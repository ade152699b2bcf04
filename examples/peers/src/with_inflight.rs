//! As `docs/guide.md` has it, with the ring's timing on and read.

use crate::Peer;
use crate::common::step::{State, Step, Uniforms};
use crate::common::{Result, gpu::Gpu};
use crate::with_ash::{command_buffer, wait_for_host_reads};
use ash::vk;
use inflight::frames::{Depth, FrameRing, Owned};
use inflight::timing::Completion;

#[derive(Clone, Copy, PartialEq)]
pub enum Tuning {
    None,
    /// The same barriers as bare ash, in place of the ring's.
    OwnBarriers,
    /// Each slot keeps its dispatches in a secondary command buffer.
    RecordedOnce,
}

struct Slot {
    uniforms: Uniforms,
    kept: (Owned<vk::CommandPool>, vk::CommandBuffer),
    kept_dispatches: u32,
}

pub struct Inflight {
    ring: FrameRing<Slot>,
    step: Step,
    gpu: Gpu,
    tuning: Tuning,
}

impl Inflight {
    pub fn new(depth: u32, tuning: Tuning) -> Result<Self> {
        let gpu = Gpu::headless()?;
        let step = Step::new(&gpu)?;
        let slot = |_| -> Result<_> {
            Ok(Slot {
                uniforms: step.uniforms(&gpu)?,
                kept: command_buffer(&gpu, vk::CommandBufferLevel::SECONDARY)?,
                kept_dispatches: 0,
            })
        };
        let mut ring =
            FrameRing::new(&gpu.context, Depth::Frames(depth), Completion::Fences, slot)?;
        ring.set_barriers(tuning != Tuning::OwnBarriers);
        Ok(Self {
            ring,
            step,
            gpu,
            tuning,
        })
    }
}

impl Peer for Inflight {
    fn device(&self) -> Result<String> {
        Ok(self.gpu.context.device_info().name)
    }

    fn wait(&mut self) -> Result<()> {
        Ok(self.ring.wait_for_slot()?)
    }

    fn frame(&mut self, seed: u32, dispatches: u32, side: u32) -> Result<()> {
        while let Some(finished) = self.ring.pop_finished() {
            std::hint::black_box(finished.spans().first().ok_or("a frame has no GPU time")?);
        }
        let (device, mut frame) = (self.gpu.device(), self.ring.begin()?);
        let commands = frame.commands()?;
        let slot = frame.data_mut();
        slot.uniforms.seed.write(seed);
        if self.tuning == Tuning::OwnBarriers {
            self.step.barrier(commands);
        }
        if self.tuning == Tuning::RecordedOnce {
            let kept = slot.kept.1;
            // SAFETY: the ring gives a slot for writing only when the GPU is done with it.
            unsafe {
                if std::mem::replace(&mut slot.kept_dispatches, dispatches) != dispatches {
                    let nothing = vk::CommandBufferInheritanceInfo::default();
                    device.begin_command_buffer(
                        kept,
                        &vk::CommandBufferBeginInfo::default().inheritance_info(&nothing),
                    )?;
                    self.step.record_many(kept, &slot.uniforms, dispatches);
                    device.end_command_buffer(kept)?;
                }
                device.cmd_execute_commands(commands, &[kept]);
            }
        } else {
            self.step.record_many(commands, &slot.uniforms, dispatches);
            // SAFETY: the step has just been bound.
            unsafe { crate::with_ash::record_square(device, commands, side) };
        }
        Ok(frame.finish()?)
    }

    fn drain(&mut self) -> Result<()> {
        Ok(self.ring.drain()?)
    }

    fn state(&mut self) -> Result<State> {
        wait_for_host_reads(&self.gpu)?;
        Ok(self.step.state.read())
    }
}
