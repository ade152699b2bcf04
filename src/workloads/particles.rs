//! A spiral galaxy of particles, drawn as points of light.

use crate::engine::ports::Workload;
use crate::engine::vulkan::{
    Binding, Blend, Buffer, Commands, DescriptorSet, Gpu, GraphicsDesc, Pipeline, RenderPass,
};
use crate::engine::{BadInput, Slot, spirv};
use anyhow::{Result, ensure};
use ash::vk;
use gpu_allocator::MemoryLocation;
use std::sync::Arc;

const PARTICLE_BYTES: u32 = 32;
const GROUP_SIZE: u32 = 64;
/// The light of all particles together, for each pixel of the view.
const LIGHT: f32 = 0.2;

pub struct Particles {
    seed: Pipeline,
    step: Pipeline,
    draw: Pipeline,
    set: DescriptorSet,
    state: Buffer,
    count: u32,
    large_points: bool,
}

impl Particles {
    pub fn new(gpu: &Arc<Gpu>, pass: &RenderPass, count: Option<u32>) -> Result<Self> {
        use vk::BufferUsageFlags as Usage;
        let count = count.unwrap_or(match gpu.adapter.kind {
            vk::PhysicalDeviceType::CPU => 1 << 14,
            vk::PhysicalDeviceType::DISCRETE_GPU => 1 << 20,
            _ => 1 << 18,
        });
        let most = gpu.adapter.limits.max_storage_buffer_range / PARTICLE_BYTES;
        ensure!(
            count <= most,
            BadInput(format!(
                "--size {count} is past this device's maxStorageBufferRange; its range is 1 to {most}"
            ))
        );
        let usage = Usage::STORAGE_BUFFER | Usage::VERTEX_BUFFER | Usage::TRANSFER_SRC;
        let state = Buffer::new(
            gpu,
            "the particles",
            (count * PARTICLE_BYTES) as usize,
            usage,
            MemoryLocation::GpuOnly,
        )?;
        let sets = [Slot::SET, DescriptorSet::STORAGE];
        let points = GraphicsDesc {
            vertex: spirv!("particles.vert"),
            fragment: spirv!("particles.frag"),
            sets: &[Slot::SET],
            attributes: &[(vk::Format::R32G32B32A32_SFLOAT, PARTICLE_BYTES / 2); 2],
            topology: vk::PrimitiveTopology::POINT_LIST,
            blend: Blend::Screen,
        };
        Ok(Self {
            seed: Pipeline::compute(gpu, spirv!("particles_seed.comp"), &sets)?,
            step: Pipeline::compute(gpu, spirv!("particles_step.comp"), &sets)?,
            draw: Pipeline::graphics(gpu, pass, &points)?,
            set: DescriptorSet::new(gpu, &[Binding::Storage(&state)])?,
            state,
            count,
            large_points: gpu.adapter.large_points,
        })
    }

    fn run(&self, pipeline: &Pipeline, commands: &Commands, frame: &DescriptorSet) {
        commands.bind(pipeline, [frame, &self.set], self.count);
        commands.dispatch(self.count.div_ceil(GROUP_SIZE));
    }
}

impl Workload for Particles {
    fn reset(&self, commands: &Commands, frame: &DescriptorSet) {
        self.run(&self.seed, commands, frame);
    }

    fn step(&self, commands: &Commands, frame: &DescriptorSet) {
        self.run(&self.step, commands, frame);
    }

    fn draw(&self, commands: &Commands, frame: &DescriptorSet, view: vk::Extent2D) {
        // The picture keeps its brightness at any count and size: sparse points grow, dense ones dim.
        let light = LIGHT * view.width as f32 * view.height as f32 / self.count as f32;
        let size = if self.large_points {
            light.sqrt().round().clamp(1.0, 3.0)
        } else {
            1.0
        };
        // Below this, a point would round to nothing in eight bits.
        let brightness = (light / (size * size)).clamp(0.02, 1.0);
        commands.bind(&self.draw, [frame], [size, brightness]);
        commands.bind_vertices(&self.state);
        commands.draw(self.count, 1);
    }

    fn has_picture(&self) -> bool {
        true
    }

    fn state(&self) -> &Buffer {
        &self.state
    }

    fn size(&self) -> Option<u32> {
        Some(self.count)
    }
}
