//! y = a x + y, with an `a` that swings with the time in the uniforms.

use super::chart::{Chart, Style};
use super::parts::{self, Operand::Split, Parts};
use super::{CreateInfo, Kind, checksum_of};
use crate::engine::spirv;
use crate::engine::vulkan::{Buffer, Commands, DescriptorSet, Pipeline};
use crate::engine::workload::{FrameInfo, Workload};
use anyhow::Result;
use ash::vk;

pub(super) const KIND: Kind = Kind {
    name: "saxpy",
    default_sizes: [1 << 20, 1 << 22, 1 << 24],
    element_bytes: 4,
    buffers: 2,
    splits: true,
    powers_of_two: false,
    fast_sizes: None,
    is_users: false,
    make: |info, floats| Ok(Box::new(Saxpy::new(info, floats)?)),
};
const GROUP_SIZE: u32 = 128;
const VEC4: u32 = 4;

struct Saxpy {
    seed: Pipeline,
    step: Pipeline,
    chart: Chart,
    /// Each element is one `vec4`.
    parts: Parts,
    xy: [Buffer; 2],
    floats: u32,
}

impl Saxpy {
    fn new(info: &CreateInfo, floats: u32) -> Result<Self> {
        let (gpu, bytes) = (info.gpu, Parts::bytes(floats, KIND.element_bytes));
        let xy = [
            Buffer::storage(gpu, "x", bytes)?,
            Buffer::storage(gpu, "y", bytes)?,
        ];
        Ok(Self {
            seed: parts::pipeline(gpu, spirv!("saxpy_seed.comp"))?,
            step: parts::pipeline(gpu, spirv!("saxpy.comp"))?,
            chart: Chart::new(info, spirv!("saxpy_chart.comp"), Style::Waves)?,
            parts: Parts::new(
                gpu,
                floats.div_ceil(VEC4),
                VEC4 * KIND.element_bytes,
                xy.each_ref().map(Split),
            )?,
            xy,
            floats,
        })
    }
}

impl Workload for Saxpy {
    fn size(&self) -> Option<u32> {
        Some(self.floats)
    }

    fn caption(&self) -> Option<String> {
        Some(format!(
            "y = a x + y over {} floats\nline: x    bars: y",
            self.floats
        ))
    }

    fn reset(&mut self, commands: &Commands, uniforms: &DescriptorSet) {
        self.chart.clear(commands);
        self.parts
            .dispatch(commands, (&self.seed, GROUP_SIZE), uniforms, 0);
    }

    fn step(&self, commands: &Commands, uniforms: &DescriptorSet, frame: FrameInfo) {
        frame.each_step(commands, |step| {
            self.parts.dispatch(
                commands,
                (&self.step, GROUP_SIZE),
                uniforms,
                (step % 2) as u32,
            )
        });
    }

    fn plot(&self, commands: &Commands, uniforms: &DescriptorSet, frame: FrameInfo) {
        self.chart
            .plot_parts(commands, uniforms, frame, &self.parts, self.floats);
    }

    fn draw(
        &self,
        commands: &Commands,
        uniforms: &DescriptorSet,
        frame: FrameInfo,
        view: vk::Extent2D,
    ) {
        self.chart.draw(commands, uniforms, frame, view);
    }

    fn checksum(&self, _: FrameInfo) -> Result<u64> {
        checksum_of(&self.xy[1])
    }

    #[cfg(test)]
    fn buffers(&self, _: FrameInfo) -> Vec<&Buffer> {
        self.xy.iter().collect()
    }
}
