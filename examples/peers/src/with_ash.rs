//! The Vulkan tutorial's loop: a command buffer, a fence and a uniform buffer for each frame in flight.

use crate::Peer;
use crate::common::step::{State, Step, Uniforms};
use crate::common::{Result, gpu::Gpu};
use ash::vk;
use inflight::frames::{Depth, FrameRing, Owned};
use inflight::timing::Completion;

struct Slot {
    uniforms: Uniforms,
    commands: (Owned<vk::CommandPool>, vk::CommandBuffer),
    fence: Owned<vk::Fence>,
    queries: Owned<vk::QueryPool>,
    stamped: bool,
}

pub struct BareAsh {
    slots: Vec<Slot>,
    next: usize,
    step: Step,
    gpu: Gpu,
    timestamps: bool,
    /// Whether waits spin, which is the fastest that a loop can be.
    polls: bool,
}

impl BareAsh {
    pub fn new(depth: u32, timestamps: bool, polls: bool) -> Result<Self> {
        let gpu = Gpu::headless()?;
        let step = Step::new(&gpu)?;
        let signalled = vk::FenceCreateInfo::default().flags(vk::FenceCreateFlags::SIGNALED);
        let two_stamps = vk::QueryPoolCreateInfo::default()
            .query_type(vk::QueryType::TIMESTAMP)
            .query_count(2);
        // SAFETY: the create infos are complete, and dropping waits for the device.
        let slot = |_| unsafe {
            Ok(Slot {
                uniforms: step.uniforms(&gpu)?,
                commands: command_buffer(&gpu, vk::CommandBufferLevel::PRIMARY)?,
                fence: Owned::new(&gpu.context, gpu.device().create_fence(&signalled, None)?),
                queries: Owned::new(
                    &gpu.context,
                    gpu.device().create_query_pool(&two_stamps, None)?,
                ),
                stamped: false,
            })
        };
        let slots = (0..depth).map(slot).collect::<Result<_>>()?;
        Ok(Self {
            slots,
            next: 0,
            step,
            gpu,
            timestamps,
            polls,
        })
    }

    fn wait_for(&self, slot: &Slot) -> Result<()> {
        // SAFETY: the fence is signalled, or a submit will signal it.
        unsafe {
            if self.polls {
                while !self.gpu.device().get_fence_status(*slot.fence)? {}
            } else {
                self.gpu
                    .device()
                    .wait_for_fences(&[*slot.fence], true, u64::MAX)?;
            }
        }
        Ok(())
    }
}

impl Peer for BareAsh {
    fn device(&self) -> Result<String> {
        Ok(self.gpu.context.device_info().name)
    }

    fn wait(&mut self) -> Result<()> {
        let slot = &self.slots[self.next];
        self.wait_for(slot)?;
        if slot.stamped {
            let (mut stamps, flags) = ([0_u64; 2], vk::QueryResultFlags::TYPE_64);
            // SAFETY: the frame that wrote both has finished.
            unsafe {
                self.gpu
                    .device()
                    .get_query_pool_results(*slot.queries, 0, &mut stamps, flags)
            }?;
        }
        Ok(())
    }

    fn frame(&mut self, seed: u32, dispatches: u32, side: u32) -> Result<()> {
        let (device, depth) = (self.gpu.device(), self.slots.len());
        let slot = &mut self.slots[self.next];
        let (commands, stage) = (slot.commands.1, vk::PipelineStageFlags::ALL_COMMANDS);
        let once = vk::CommandBufferBeginInfo::default()
            .flags(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT);
        slot.uniforms.seed.write(seed);
        // SAFETY: `wait` has seen the slot's previous frame finish.
        unsafe {
            device.begin_command_buffer(commands, &once)?;
            if self.timestamps {
                device.cmd_reset_query_pool(commands, *slot.queries, 0, 2);
                device.cmd_write_timestamp(commands, stage, *slot.queries, 0);
            }
            self.step.barrier(commands);
            self.step.record_many(commands, &slot.uniforms, dispatches);
            record_square(device, commands, side);
            if self.timestamps {
                device.cmd_write_timestamp(commands, stage, *slot.queries, 1);
            }
            device.end_command_buffer(commands)?;
            device.reset_fences(&[*slot.fence])?;
            device.queue_submit(
                self.gpu.queue,
                &[vk::SubmitInfo::default().command_buffers(&[commands])],
                *slot.fence,
            )?;
        }
        (slot.stamped, self.next) = (self.timestamps, (self.next + 1) % depth);
        Ok(())
    }

    fn drain(&mut self) -> Result<()> {
        self.slots.iter().try_for_each(|slot| self.wait_for(slot))
    }

    fn state(&mut self) -> Result<State> {
        wait_for_host_reads(&self.gpu)?;
        Ok(self.step.state.read())
    }
}

impl Drop for BareAsh {
    fn drop(&mut self) {
        // SAFETY: no other thread uses the device. If this fails, the device is lost and uses nothing.
        let _ = unsafe { self.gpu.device().device_wait_idle() };
    }
}

/// Adds a dispatch of `side` by `side` workgroups, unless that is one.
///
/// # Safety
/// `commands` is recording, with the step bound.
pub unsafe fn record_square(device: &ash::Device, commands: vk::CommandBuffer, side: u32) {
    if side > 1 {
        // SAFETY: the caller's promise, and every workgroup stays within the same 64 values.
        unsafe { device.cmd_dispatch(commands, 1, side, side) }
    }
}

/// A command buffer that its begin resets, with a pool of its own.
pub fn command_buffer(
    gpu: &Gpu,
    level: vk::CommandBufferLevel,
) -> Result<(Owned<vk::CommandPool>, vk::CommandBuffer)> {
    let info = vk::CommandPoolCreateInfo::default()
        .flags(vk::CommandPoolCreateFlags::RESET_COMMAND_BUFFER)
        .queue_family_index(gpu.queue_family);
    // SAFETY: the create infos are complete, and both callers wait before they drop the pool.
    unsafe {
        let pool = Owned::new(&gpu.context, gpu.device().create_command_pool(&info, None)?);
        let info = vk::CommandBufferAllocateInfo::default()
            .command_pool(*pool)
            .level(level)
            .command_buffer_count(1);
        Ok((pool, gpu.device().allocate_command_buffers(&info)?[0]))
    }
}

/// Makes all results visible to the host, which an empty frame of a ring does. It is not timed.
pub fn wait_for_host_reads(gpu: &Gpu) -> Result<()> {
    let mut ring = FrameRing::new(&gpu.context, Depth::Frames(1), Completion::Fences, |_| {
        Result::Ok(())
    })?;
    ring.begin()?.finish()?;
    Ok(ring.drain()?)
}
