//! Counts values into bins with atomic adds.

use super::chart::{self, Chart, Style};
use super::parts::{self, Operand, Parts};
use super::{CreateInfo, Kind, checksum_of};
use crate::engine::spirv;
use crate::engine::vulkan::{Binding, Buffer, Commands, DescriptorSet, Pipeline};
use crate::engine::workload::{FrameInfo, Workload};
use anyhow::Result;
use ash::vk;

pub(super) const KIND: Kind = Kind {
    name: "histogram",
    default_sizes: [1 << 18, 1 << 22, 1 << 24],
    element_bytes: 4,
    buffers: 1,
    splits: true,
    powers_of_two: false,
    fast_sizes: None,
    is_users: false,
    make: |info, count| Ok(Box::new(Histogram::new(info, count)?)),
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
    fn new(info: &CreateInfo, count: u32) -> Result<Self> {
        let gpu = info.gpu;
        let values = Buffer::storage(gpu, "the values", Parts::bytes(count, KIND.element_bytes))?;
        let counts = Buffer::storage(gpu, "the bins", BINS as usize * size_of::<u32>())?;
        Ok(Self {
            seed: parts::pipeline(gpu, spirv!("histogram_seed.comp"))?,
            step: parts::pipeline(gpu, spirv!("histogram.comp"))?,
            chart: Chart::new(info, spirv!("histogram_chart.comp"), Style::Bars)?,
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
            contention_percent: info.options.contention_percent,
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

    fn step(&self, commands: &Commands, uniforms: &DescriptorSet, frame: FrameInfo) {
        // The bins rotate by one each frame. The shift is pushed, since an index must not come
        // from uniforms that may race.
        let shift = (frame.number % u64::from(BINS)) as u32;
        frame.each_step(commands, |_| {
            commands.fill(&self.counts, 0);
            commands.barrier();
            self.parts
                .dispatch(commands, (&self.step, VALUES_A_GROUP), uniforms, shift);
        });
    }

    fn plot(&self, commands: &Commands, uniforms: &DescriptorSet, frame: FrameInfo) {
        self.chart.plot(
            commands,
            uniforms,
            frame,
            &self.counts_set,
            (),
            chart::GROUPS,
        );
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
        checksum_of(&self.counts)
    }

    #[cfg(test)]
    fn buffers(&self, _: FrameInfo) -> Vec<&Buffer> {
        vec![&self._values, &self.counts]
    }
}
