//! The compute pipeline of `shaders/example_step.comp`, with its state.

use super::shader::{self, DescriptorSet, Layout};
use super::{Result, buffer::Buffer, gpu::Factory};
use ash::vk;
use inflight::frames::Owned;

pub type State = [u32; 64];

pub struct Step {
    /// Each frame continues from the one before, so there is one of these, outside the ring.
    pub state: Buffer<State>,
    pipeline: Owned<vk::Pipeline>,
    layout: Layout,
}

/// What the CPU rewrites each frame. There is one for each frame in flight.
pub struct Uniforms {
    pub seed: Buffer<u32>,
    set: DescriptorSet,
}

impl Step {
    pub fn new(gpu: &Factory) -> Result<Self> {
        let layout = Layout::new(
            gpu,
            &[
                vk::DescriptorType::UNIFORM_BUFFER,
                vk::DescriptorType::STORAGE_BUFFER,
            ],
        )?;
        let module = shader::module(
            gpu,
            include_bytes!("../../assets/spirv/example_step.comp.spv"),
        )?;
        let info = vk::ComputePipelineCreateInfo::default()
            .stage(shader::stage(&module, vk::ShaderStageFlags::COMPUTE))
            .layout(*layout.pipeline);
        // SAFETY: the layout is the shader's. The programs drop this after their ring.
        let pipeline = unsafe {
            let made =
                gpu.device()
                    .create_compute_pipelines(vk::PipelineCache::null(), &[info], None);
            Owned::new(&gpu.context, made.map_err(|(_, error)| error)?[0])
        };
        Ok(Self {
            state: Buffer::new(gpu, [0; _])?,
            pipeline,
            layout,
        })
    }

    pub fn uniforms(&self, gpu: &Factory) -> Result<Uniforms> {
        let seed = Buffer::new(gpu, 0)?;
        let set = self.layout.bind(gpu, &[*seed.raw, *self.state.raw])?;
        Ok(Uniforms { seed, set })
    }

    /// Records one step into a command buffer that is recording.
    pub fn record(&self, commands: vk::CommandBuffer, uniforms: &Uniforms) {
        let (device, compute) = (self.pipeline.device(), vk::PipelineBindPoint::COMPUTE);
        // SAFETY: the set has the pipeline's layout, and the state has room for one workgroup.
        unsafe {
            device.cmd_bind_pipeline(commands, compute, *self.pipeline);
            device.cmd_bind_descriptor_sets(
                commands,
                compute,
                *self.layout.pipeline,
                0,
                &[uniforms.set.raw],
                &[],
            );
            device.cmd_dispatch(commands, 1, 1, 1);
        }
    }

    /// Records `steps` steps with the same uniforms, each on the result of the one before.
    pub fn record_many(&self, commands: vk::CommandBuffer, uniforms: &Uniforms, steps: u32) {
        self.record(commands, uniforms);
        for _ in 1..steps {
            self.barrier(commands);
            // SAFETY: the pipeline and the set are still bound.
            unsafe { self.pipeline.device().cmd_dispatch(commands, 1, 1, 1) }
        }
    }

    /// The next step sees what earlier ones wrote.
    pub fn barrier(&self, commands: vk::CommandBuffer) {
        let (compute, write) = (
            vk::PipelineStageFlags::COMPUTE_SHADER,
            vk::AccessFlags::SHADER_WRITE,
        );
        let memory = [vk::MemoryBarrier::default()
            .src_access_mask(write)
            .dst_access_mask(vk::AccessFlags::SHADER_READ | write)];
        let device = self.pipeline.device();
        // SAFETY: `commands` is recording.
        unsafe {
            device.cmd_pipeline_barrier(
                commands,
                compute,
                compute,
                Default::default(),
                &memory,
                &[],
                &[],
            )
        }
    }
}

/// FNV-1a, a word at a time.
pub fn hash(state: &State) -> u64 {
    let fold = |hash: u64, &value| (hash ^ u64::from(value)).wrapping_mul(0x100_0000_01b3);
    state.iter().fold(0xcbf2_9ce4_8422_2325, fold)
}

/// The state after a step with each of `seeds`, worked out on the CPU.
pub fn expected(seeds: impl IntoIterator<Item = u32>) -> State {
    let mut state: State = [0; _];
    for seed in seeds {
        for (index, value) in (0..).zip(&mut state) {
            *value = value
                .wrapping_mul(1_664_525)
                .wrapping_add(seed)
                .wrapping_add(index);
        }
    }
    state
}
