//! Counts values into bins with atomic adds.

use super::chart::{self, Chart, Style};
use super::parts::{self, Operand, Parts};
use super::{Kind, Site, checksum_of};
use crate::engine::spirv;
use crate::engine::vulkan::{Binding, Buffer, Commands, DescriptorSet, Pipeline};
use crate::engine::workload::{Turn, Workload};
use anyhow::Result;
use ash::vk;

pub(super) const KIND: Kind = Kind {
    name: "histogram",
    default_sizes: [1 << 18, 1 << 22, 1 << 24],
    element_bytes: 4,
    buffers: 1,
    splits: true,
    make: |site, count| Ok(Box::new(Histogram::new(site, count)?)),
};
const BINS: u32 = chart::COLUMNS;
const GROUP_SIZE: u32 = 128;
/// Mirrors `shaders/histogram.comp`.
const VALUES_A_GROUP: u32 = GROUP_SIZE * 16 * 4;

struct Histogram {
    seed: Pipeline,
    step: Pipeline,
    chart: Chart,
    parts: Parts,
    counts_set: DescriptorSet,
    _values: Buffer,
    counts: Buffer,
    count: u32,
    contention_percent: f32,
}

impl Histogram {
    fn new(site: &Site, count: u32) -> Result<Self> {
        let gpu = site.gpu;
        let values = Buffer::storage(gpu, "the values", Parts::bytes(count, KIND.element_bytes))?;
        let counts = Buffer::storage(gpu, "the bins", BINS as usize * size_of::<u32>())?;
        Ok(Self {
            seed: parts::pipeline(gpu, spirv!("histogram_seed.comp"))?,
            step: parts::pipeline(gpu, spirv!("histogram.comp"))?,
            chart: Chart::new(site, spirv!("histogram_chart.comp"), Style::Bars)?,
            parts: Parts::new(
                gpu,
                count,
                KIND.element_bytes,
                [Operand::Split(&values), Operand::Whole(&counts)],
            )?,
            counts_set: DescriptorSet::new(gpu, &[Binding::Storage(&counts); 2])?,
            _values: values,
            counts,
            count,
            contention_percent: site.options.contention_percent,
        })
    }
}

impl Workload for Histogram {
    fn size(&self) -> Option<u32> {
        Some(self.count)
    }

    fn caption(&self) -> Option<String> {
        Some(format!(
            "{} values into {BINS} bins, {}% contention\nbars: the root of each count",
            self.count, self.contention_percent
        ))
    }

    fn reset(&mut self, commands: &Commands, uniforms: &DescriptorSet) {
        self.chart.clear(commands);
        commands.fill(&self.counts, 0);
        self.parts.dispatch(
            commands,
            (&self.seed, GROUP_SIZE),
            uniforms,
            (self.contention_percent / 100.0).to_bits(),
        );
    }

    fn step(&self, commands: &Commands, turn: &Turn) {
        // The bins move on by one each frame. An index must not come from uniforms that may race.
        let shift = (turn.frame % u64::from(BINS)) as u32;
        turn.each_step(commands, |_| {
            commands.fill(&self.counts, 0);
            commands.barrier();
            self.parts
                .dispatch(commands, (&self.step, VALUES_A_GROUP), turn.uniforms, shift);
        });
    }

    fn plot(&self, commands: &Commands, turn: &Turn) {
        self.chart
            .plot(commands, turn, &self.counts_set, (), chart::GROUPS);
    }

    fn draw(&self, commands: &Commands, turn: &Turn, view: vk::Extent2D) {
        self.chart.draw(commands, turn, view);
    }

    fn checksum(&self, _: &Turn) -> Result<u64> {
        checksum_of(&self.counts)
    }

    #[cfg(test)]
    fn buffers(&self, _: &Turn) -> Vec<&Buffer> {
        vec![&self._values, &self.counts]
    }
}
