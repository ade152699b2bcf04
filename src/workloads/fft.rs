//! Batches of complex Fourier transforms.

mod transform;

pub use transform::Transform;

use super::chart::{self, Chart, Style};
use super::{CreateInfo, Kind, by_device_type, checksum_of, parts};
use crate::engine::spirv;
use crate::engine::vulkan::{Binding, Buffer, Commands, DescriptorSet, Pipeline};
use crate::engine::workload::{FrameInfo, Workload};
use anyhow::Result;
use ash::vk;

pub(super) const KIND: Kind = Kind {
    name: "fft",
    default_sizes: [1 << 10; 3],
    element_bytes: transform::POINT_BYTES as u32,
    buffers: 3,
    splits: false,
    powers_of_two: true,
    fast_sizes: Some(BATCH_POINTS),
    is_users: false,
    make: |info, points| Ok(Box::new(Fft::new(info, points)?)),
};
/// A batch has as many transforms as fill this many points, by the device's type.
const BATCH_POINTS: [u32; 3] = [1 << 15, 1 << 21, 1 << 24];
const GROUP_SIZE: u32 = 128;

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
    fn new(info: &CreateInfo, points: u32) -> Result<Self> {
        let gpu = info.gpu;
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
            chart: Chart::new(info, spirv!("fft_chart.comp"), Style::Bars)?,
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

    fn step(&self, commands: &Commands, _: &DescriptorSet, frame: FrameInfo) {
        frame.each_step(commands, |_| self.transform.record(commands));
    }

    fn plot(&self, commands: &Commands, uniforms: &DescriptorSet, frame: FrameInfo) {
        self.chart.plot(
            commands,
            uniforms,
            frame,
            &self.spectrum_set,
            self.points,
            chart::COLUMNS,
        );
        // Advance the first signal, so that the next frame's spectrum differs.
        self.synthesize(commands, uniforms, self.points, false);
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
        checksum_of(&self.spectrum)
    }

    #[cfg(test)]
    fn buffers(&self, _: FrameInfo) -> Vec<&Buffer> {
        vec![&self._signal, &self.spectrum]
    }
}
