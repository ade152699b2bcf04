//! A spiral galaxy of particles, drawn as points of light.

use super::parts::{self, Operand::Split, Parts};
use super::{CreateInfo, Kind, checksum_of};
use crate::engine::vulkan::{Blend, Buffer, Commands, DescriptorSet, GraphicsDesc, Pipeline};
use crate::engine::workload::{FrameInfo, Workload};
use crate::engine::{Slot, spirv};
use anyhow::Result;
use ash::vk;
use gpu_allocator::MemoryLocation;

pub(super) const KIND: Kind = Kind {
    name: "particles",
    default_sizes: [1 << 14, 1 << 18, 1 << 20],
    element_bytes: 32,
    buffers: 2,
    splits: true,
    powers_of_two: false,
    fast_sizes: None,
    is_users: false,
    make: |info, count| Ok(Box::new(Particles::new(info, count)?)),
};
const GROUP_SIZE: u32 = 64;
/// The light of all particles together, for each pixel of the view.
const LIGHT: f32 = 0.2;
const MAX_POINT_PIXELS: f32 = 3.0;
/// A dimmer point would round to nothing in eight bits.
const MIN_BRIGHTNESS: f32 = 0.02;

struct Particles {
    seed: Pipeline,
    step: Pipeline,
    draw: Pipeline,
    /// By [`FrameInfo::side`]: a frame's first step reads the other side, and any more work in place.
    first_step: [Parts; 2],
    later_steps: [Parts; 2],
    states: [Buffer; 2],
    count: u32,
    large_points: bool,
}

impl Particles {
    fn new(&CreateInfo { gpu, pass, .. }: &CreateInfo, count: u32) -> Result<Self> {
        use vk::BufferUsageFlags as Usage;
        let usage = Usage::STORAGE_BUFFER | Usage::VERTEX_BUFFER | Usage::TRANSFER_SRC;
        let state = || {
            Buffer::new(
                gpu,
                "the particles",
                Parts::bytes(count, KIND.element_bytes),
                usage,
                MemoryLocation::GpuOnly,
            )
        };
        let states = [state()?, state()?];
        let parts = |from: usize, to: usize| {
            Parts::new(
                gpu,
                count,
                KIND.element_bytes,
                [Split(&states[from]), Split(&states[to])],
            )
        };
        let points = GraphicsDesc {
            vertex: spirv!("particles.vert"),
            fragment: spirv!("particles.frag"),
            sets: &[Slot::SET],
            attributes: &[(vk::Format::R32G32B32A32_SFLOAT, KIND.element_bytes / 2); 2],
            topology: vk::PrimitiveTopology::POINT_LIST,
            blend: Blend::Screen,
        };
        Ok(Self {
            seed: parts::pipeline(gpu, spirv!("particles_seed.comp"))?,
            step: parts::pipeline(gpu, spirv!("particles_step.comp"))?,
            draw: Pipeline::graphics(gpu, pass, &points)?,
            first_step: [parts(1, 0)?, parts(0, 1)?],
            later_steps: [parts(0, 0)?, parts(1, 1)?],
            states,
            count,
            large_points: gpu.adapter.large_points,
        })
    }
}

impl Workload for Particles {
    fn size(&self) -> Option<u32> {
        Some(self.count)
    }

    fn caption(&self) -> Option<String> {
        Some(format!("{} particles\ndrag to orbit", self.count))
    }

    fn reset(&mut self, commands: &Commands, uniforms: &DescriptorSet) {
        self.first_step[1].dispatch(commands, (&self.seed, GROUP_SIZE), uniforms, 0);
    }

    fn step(&self, commands: &Commands, uniforms: &DescriptorSet, frame: FrameInfo) {
        let mut parts = &self.first_step;
        frame.each_step(commands, |_| {
            parts[frame.side()].dispatch(commands, (&self.step, GROUP_SIZE), uniforms, 0);
            parts = &self.later_steps;
        });
    }

    fn draw(
        &self,
        commands: &Commands,
        uniforms: &DescriptorSet,
        frame: FrameInfo,
        view: vk::Extent2D,
    ) {
        // The picture keeps its brightness at any count and size: sparse points grow, dense ones dim.
        let light = LIGHT * view.width as f32 * view.height as f32 / self.count as f32;
        let size = if self.large_points {
            light.sqrt().round().clamp(1.0, MAX_POINT_PIXELS)
        } else {
            1.0
        };
        let brightness = (light / (size * size)).clamp(MIN_BRIGHTNESS, 1.0);
        let push = [size.to_bits(), brightness.to_bits(), frame.id.0 as u32];
        commands.bind(&self.draw, [uniforms], push);
        commands.bind_vertices(&self.states[frame.side()]);
        commands.draw(self.count, 1);
    }

    fn checksum(&self, last: FrameInfo) -> Result<u64> {
        checksum_of(&self.states[last.side()])
    }

    #[cfg(test)]
    fn buffers(&self, last: FrameInfo) -> Vec<&Buffer> {
        vec![&self.states[last.side()]]
    }
}
