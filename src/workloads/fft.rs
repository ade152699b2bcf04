//! Batches of complex Fourier transforms.

mod transform;

pub use transform::Transform;

use super::chart::{self, Chart, Style};
use super::{Kind, Site, by_device_type, checksum_of, parts};
use crate::engine::vulkan::{Binding, Buffer, Commands, DescriptorSet, Pipeline};
use crate::engine::workload::{Turn, Workload};
use crate::engine::{BadInput, spirv};
use anyhow::{Result, ensure};
use ash::vk;

pub(super) const KIND: Kind = Kind {
    name: "fft",
    default_sizes: [1 << 10; 3],
    element_bytes: transform::POINT_BYTES as u32,
    buffers: 3,
    splits: false,
    make: |site, points| Ok(Box::new(Fft::new(site, points)?)),
};
/// A batch has as many transforms as fill this many points, by the device's type.
pub(super) const BATCH_POINTS: [u32; 3] = [1 << 15, 1 << 21, 1 << 24];
const GROUP_SIZE: u32 = 128;

pub(super) fn check_points(points: u32) -> Result<()> {
    ensure!(
        points >= 2 && points.is_power_of_two(),
        BadInput(format!(
            "fft takes a --size that is a power of two, from 2, such as {}; not {points}",
            1u32 << points.max(2).ilog2()
        ))
    );
    Ok(())
}

struct Fft {
    transform: Transform,
    synthesize: Pipeline,
    chart: Chart,
    signal_set: DescriptorSet,
    spectrum_set: DescriptorSet,
    _signal: Buffer,
    spectrum: Buffer,
    points: u32,
    batch: u32,
}

impl Fft {
    fn new(site: &Site, points: u32) -> Result<Self> {
        let gpu = site.gpu;
        let batch = (by_device_type(gpu, BATCH_POINTS) / points).max(1);
        let buffer = |name| {
            Buffer::storage(
                gpu,
                name,
                (points * batch) as usize * transform::POINT_BYTES,
            )
        };
        let (signal, spectrum) = (buffer("the signal")?, buffer("the spectrum")?);
        Ok(Self {
            transform: Transform::new(gpu, points, batch, &signal, &spectrum)?,
            synthesize: parts::pipeline(gpu, spirv!("fft_signal.comp"))?,
            chart: Chart::new(site, spirv!("fft_chart.comp"), Style::Bars)?,
            signal_set: DescriptorSet::new(gpu, &[Binding::Storage(&signal); 2])?,
            spectrum_set: DescriptorSet::new(gpu, &[Binding::Storage(&spectrum); 2])?,
            _signal: signal,
            spectrum,
            points,
            batch,
        })
    }

    fn synthesize(
        &self,
        commands: &Commands,
        uniforms: &DescriptorSet,
        points: u32,
        seeding: bool,
    ) {
        commands.bind(
            &self.synthesize,
            [uniforms, &self.signal_set],
            [points, seeding.into()],
        );
        commands.dispatch(points.div_ceil(GROUP_SIZE));
    }
}

impl Workload for Fft {
    fn size(&self) -> Option<u32> {
        Some(self.points)
    }

    fn caption(&self) -> Option<String> {
        Some(format!(
            "{} × FFT of {} points\nbars: the first one's spectrum, in dB",
            self.batch, self.points
        ))
    }

    fn reset(&mut self, commands: &Commands, uniforms: &DescriptorSet) {
        self.chart.clear(commands);
        commands.fill(&self.spectrum, 0);
        self.synthesize(commands, uniforms, self.points * self.batch, true);
    }

    fn step(&self, commands: &Commands, turn: &Turn) {
        turn.each_step(commands, |_| self.transform.record(commands));
    }

    fn plot(&self, commands: &Commands, turn: &Turn) {
        self.chart.plot(
            commands,
            turn,
            &self.spectrum_set,
            self.points,
            chart::COLUMNS,
        );
        // The signal that is shown moves on, for the next frame.
        self.synthesize(commands, turn.uniforms, self.points, false);
    }

    fn draw(&self, commands: &Commands, turn: &Turn, view: vk::Extent2D) {
        self.chart.draw(commands, turn, view);
    }

    fn checksum(&self, _: &Turn) -> Result<u64> {
        checksum_of(&self.spectrum)
    }

    #[cfg(test)]
    fn buffers(&self, _: &Turn) -> Vec<&Buffer> {
        vec![&self._signal, &self.spectrum]
    }
}
