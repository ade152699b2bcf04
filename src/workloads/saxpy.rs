//! y = a x + y, with an `a` that swings with the time in the uniforms.

use super::chart::{Chart, Style};
use super::parts::{self, Operand::Split, Parts};
use super::{Kind, Site, checksum_of};
use crate::engine::spirv;
use crate::engine::vulkan::{Buffer, Commands, DescriptorSet, Pipeline};
use crate::engine::workload::{Turn, Workload};
use anyhow::Result;
use ash::vk;

pub(super) const KIND: Kind = Kind {
    name: "saxpy",
    default_sizes: [1 << 20, 1 << 22, 1 << 24],
    element_bytes: 4,
    buffers: 2,
    splits: true,
    make: |site, floats| Ok(Box::new(Saxpy::new(site, floats)?)),
};
const GROUP_SIZE: u32 = 128;

struct Saxpy {
    seed: Pipeline,
    step: Pipeline,

    chart: Chart,
    /// Of four floats an element.
    parts: Parts,
    xy: [Buffer; 2],
    floats: u32,
}

impl Saxpy {
    fn new(site: &Site, floats: u32) -> Result<Self> {
        let (gpu, bytes) = (site.gpu, Parts::bytes(floats, KIND.element_bytes));
        let xy = [
            Buffer::storage(gpu, "x", bytes)?,
            Buffer::storage(gpu, "y", bytes)?,
        ];
        Ok(Self {
            seed: parts::pipeline(gpu, spirv!("saxpy_seed.comp"))?,
            step: parts::pipeline(gpu, spirv!("saxpy.comp"))?,
            chart: Chart::new(site, spirv!("saxpy_chart.comp"), Style::Waves)?,
            parts: Parts::new(
                gpu,
                floats.div_ceil(4),
                4 * KIND.element_bytes,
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

    fn step(&self, commands: &Commands, turn: &Turn) {
        turn.each_step(commands, |step| {
            self.parts.dispatch(
                commands,
                (&self.step, GROUP_SIZE),
                turn.uniforms,
                (step % 2) as u32,
            )
        });
    }

    fn plot(&self, commands: &Commands, turn: &Turn) {
        self.chart
            .plot_parts(commands, turn, &self.parts, self.floats);
    }

    fn draw(&self, commands: &Commands, turn: &Turn, view: vk::Extent2D) {
        self.chart.draw(commands, turn, view);
    }

    fn checksum(&self, _: &Turn) -> Result<u64> {
        checksum_of(&self.xy[1])
    }

    #[cfg(test)]
    fn buffers(&self, _: &Turn) -> Vec<&Buffer> {
        self.xy.iter().collect()
    }
}
