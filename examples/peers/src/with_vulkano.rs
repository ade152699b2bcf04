//! As vulkano's book has it: a uniform buffer and a fence for each frame in flight, a new command
//! buffer each frame, and each frame's future chained to the last.

use crate::Peer;
use crate::common::{Result, step::State};
use std::sync::Arc;
use vulkano::buffer::{Buffer, BufferCreateInfo, BufferUsage, Subbuffer};
use vulkano::command_buffer::allocator::StandardCommandBufferAllocator;
use vulkano::command_buffer::{AutoCommandBufferBuilder, CommandBufferUsage};
use vulkano::descriptor_set::allocator::StandardDescriptorSetAllocator;
use vulkano::descriptor_set::{DescriptorSet, WriteDescriptorSet};
use vulkano::device::physical::PhysicalDeviceType;
use vulkano::device::{Device, DeviceCreateInfo, Queue, QueueCreateInfo, QueueFlags};
use vulkano::instance::{Instance, InstanceCreateFlags, InstanceCreateInfo};
use vulkano::memory::allocator::{AllocationCreateInfo, MemoryTypeFilter, StandardMemoryAllocator};
use vulkano::pipeline::compute::ComputePipelineCreateInfo;
use vulkano::pipeline::layout::PipelineDescriptorSetLayoutCreateInfo;
use vulkano::pipeline::{
    ComputePipeline, Pipeline, PipelineBindPoint, PipelineLayout, PipelineShaderStageCreateInfo,
};
use vulkano::shader::{ShaderModule, ShaderModuleCreateInfo, spirv::bytes_to_words};
use vulkano::sync::{self, GpuFuture, future::FenceSignalFuture};

const SPIRV: &[u8] = include_bytes!("../../../assets/spirv/example_step.comp.spv");

struct Slot {
    seed: Subbuffer<u32>,
    set: Arc<DescriptorSet>,
    fence: Option<Arc<FenceSignalFuture<Box<dyn GpuFuture + Send + Sync>>>>,
}

pub struct Vulkano {
    queue: Arc<Queue>,
    pipeline: Arc<ComputePipeline>,
    commands: Arc<StandardCommandBufferAllocator>,
    state: Subbuffer<State>,
    slots: Vec<Slot>,
    next: usize,
}

fn open_queue() -> Result<Arc<Queue>> {
    let info = InstanceCreateInfo {
        flags: InstanceCreateFlags::ENUMERATE_PORTABILITY,
        ..Default::default()
    };
    let physical = Instance::new(vulkano::VulkanLibrary::new()?, info)?
        .enumerate_physical_devices()?
        .min_by_key(|device| device.properties().device_type != PhysicalDeviceType::DiscreteGpu)
        .ok_or("there is no device")?;
    let wanted = QueueFlags::GRAPHICS | QueueFlags::COMPUTE;
    let family = physical
        .queue_family_properties()
        .iter()
        .position(|family| family.queue_flags.contains(wanted));
    let queue = QueueCreateInfo {
        queue_family_index: family.ok_or("there is no queue")? as u32,
        ..Default::default()
    };
    let (_, mut queues) = Device::new(
        physical,
        DeviceCreateInfo {
            queue_create_infos: vec![queue],
            ..Default::default()
        },
    )?;
    Ok(queues.next().ok_or("there is no queue")?)
}

fn pipeline(device: &Arc<Device>) -> Result<Arc<ComputePipeline>> {
    // SAFETY: it is a compiled shader.
    let module = unsafe {
        ShaderModule::new(
            device.clone(),
            ShaderModuleCreateInfo::new(&bytes_to_words(SPIRV)?),
        )
    }?;
    let stage =
        PipelineShaderStageCreateInfo::new(module.entry_point("main").ok_or("there is no main")?);
    let layout = PipelineDescriptorSetLayoutCreateInfo::from_stages([&stage])
        .into_pipeline_layout_create_info(device.clone())?;
    let info = ComputePipelineCreateInfo::stage_layout(
        stage,
        PipelineLayout::new(device.clone(), layout)?,
    );
    Ok(ComputePipeline::new(device.clone(), None, info)?)
}

impl Vulkano {
    pub fn new(depth: u32) -> Result<Self> {
        let queue = open_queue()?;
        let device = queue.device().clone();
        let pipeline = pipeline(&device)?;
        let memory = Arc::new(StandardMemoryAllocator::new_default(device.clone()));
        let sets = Arc::new(StandardDescriptorSetAllocator::new(
            device.clone(),
            Default::default(),
        ));
        let used_as = |usage| BufferCreateInfo {
            usage,
            ..Default::default()
        };
        let mapped = || AllocationCreateInfo {
            memory_type_filter: MemoryTypeFilter::PREFER_DEVICE
                | MemoryTypeFilter::HOST_SEQUENTIAL_WRITE,
            ..Default::default()
        };
        let state = Buffer::from_data(
            memory.clone(),
            used_as(BufferUsage::STORAGE_BUFFER),
            mapped(),
            [0; _],
        )?;
        let slot = |_| {
            let seed = Buffer::from_data(
                memory.clone(),
                used_as(BufferUsage::UNIFORM_BUFFER),
                mapped(),
                0,
            )?;
            let writes = [
                WriteDescriptorSet::buffer(0, seed.clone()),
                WriteDescriptorSet::buffer(1, state.clone()),
            ];
            let set = DescriptorSet::new(
                sets.clone(),
                pipeline.layout().set_layouts()[0].clone(),
                writes,
                [],
            )?;
            Ok(Slot {
                seed,
                set,
                fence: None,
            })
        };
        let slots = (0..depth).map(slot).collect::<Result<_>>()?;
        let commands = Arc::new(StandardCommandBufferAllocator::new(
            device,
            Default::default(),
        ));
        Ok(Self {
            queue,
            pipeline,
            commands,
            state,
            slots,
            next: 0,
        })
    }
}

impl Slot {
    fn wait(&mut self) -> Result<()> {
        Ok(self.fence.take().map_or(Ok(()), |fence| fence.wait(None))?)
    }
}

impl Peer for Vulkano {
    fn device(&self) -> Result<String> {
        Ok(self
            .queue
            .device()
            .physical_device()
            .properties()
            .device_name
            .clone())
    }

    fn wait(&mut self) -> Result<()> {
        self.slots[self.next].wait()
    }

    fn frame(&mut self, seed: u32, dispatches: u32, side: u32) -> Result<()> {
        let (slot, depth) = (&self.slots[self.next], self.slots.len());
        *slot.seed.write()? = seed;
        let mut builder = AutoCommandBufferBuilder::primary(
            self.commands.clone(),
            self.queue.queue_family_index(),
            CommandBufferUsage::OneTimeSubmit,
        )?;
        builder
            .bind_pipeline_compute(self.pipeline.clone())?
            .bind_descriptor_sets(
                PipelineBindPoint::Compute,
                self.pipeline.layout().clone(),
                0,
                slot.set.clone(),
            )?;
        for _ in 0..dispatches {
            // SAFETY: the shader stays within its buffers.
            unsafe { builder.dispatch([1, side, side]) }?;
        }
        let previous = match self.slots[(self.next + depth - 1) % depth].fence.clone() {
            Some(fence) => fence.boxed_send_sync(),
            None => sync::now(self.queue.device().clone()).boxed_send_sync(),
        };
        let future = previous.then_execute(self.queue.clone(), builder.build()?)?;
        self.slots[self.next].fence = Some(Arc::new(
            future.boxed_send_sync().then_signal_fence_and_flush()?,
        ));
        self.next = (self.next + 1) % depth;
        Ok(())
    }

    fn drain(&mut self) -> Result<()> {
        let (newer, older) = self.slots.split_at_mut(self.next);
        older.iter_mut().chain(newer).try_for_each(Slot::wait)
    }

    fn state(&mut self) -> Result<State> {
        self.drain()?;
        Ok(*self.state.read()?)
    }
}
