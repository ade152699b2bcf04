//! The picture of the numeric workloads: bars, and perhaps a line over them.

use super::CreateInfo;
use super::parts::Parts;
use crate::engine::vulkan::{Binding, Buffer, Commands, DescriptorSet, GraphicsDesc, Pipeline};
use crate::engine::workload::FrameInfo;
use crate::engine::{Slot, spirv};
use anyhow::Result;
use ash::vk;
use bytemuck::Pod;

/// Mirrors `shaders/chart.glsl`.
pub const COLUMNS: u32 = 256;
/// The workgroups of a plotting shader that has an invocation for each column.
pub const GROUPS: u32 = COLUMNS / GROUP_SIZE;
const GROUP_SIZE: u32 = 64;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Style {
    /// Bars from the bottom.
    Bars,
    /// Bars from the middle, and a line.
    Waves,
}

pub struct Chart {
    plot: Pipeline,
    draw: Pipeline,
    /// By [`FrameInfo::side`].
    sides: [(DescriptorSet, Buffer); 2],
    style: Style,
}

impl Chart {
    /// `plot` is a shader that includes `chart.glsl` and reads two buffers in set 1.
    pub fn new(
        &CreateInfo { gpu, pass, .. }: &CreateInfo,
        plot: &[u8],
        style: Style,
    ) -> Result<Self> {
        let side = || -> Result<_> {
            let columns =
                Buffer::storage(gpu, "a chart", COLUMNS as usize * size_of::<[f32; 2]>())?;
            Ok((
                DescriptorSet::new(gpu, &[Binding::Storage(&columns)])?,
                columns,
            ))
        };
        let sets = &[Slot::SET, DescriptorSet::STORAGE];
        let quads = GraphicsDesc::triangles(spirv!("chart.vert"), spirv!("chart.frag"), sets);
        Ok(Self {
            plot: Pipeline::compute(
                gpu,
                plot,
                &[
                    Slot::SET,
                    DescriptorSet::STORAGE_PAIR,
                    DescriptorSet::STORAGE,
                ],
            )?,
            draw: Pipeline::graphics(gpu, pass, &quads)?,
            sides: [side()?, side()?],
            style,
        })
    }

    pub fn clear(&self, commands: &Commands) {
        self.sides
            .iter()
            .for_each(|(_, columns)| commands.fill(columns, self.base().to_bits()));
    }

    pub fn plot(
        &self,
        commands: &Commands,
        uniforms: &DescriptorSet,
        frame: FrameInfo,
        data: &DescriptorSet,
        push: impl Pod,
        groups: u32,
    ) {
        commands.bind(
            &self.plot,
            [uniforms, data, &self.sides[frame.side()].0],
            push,
        );
        commands.dispatch(groups);
    }

    /// Each part fills the columns that fall in it.
    pub fn plot_parts(
        &self,
        commands: &Commands,
        uniforms: &DescriptorSet,
        frame: FrameInfo,
        parts: &Parts,
        argument: u32,
    ) {
        parts.each(commands, argument, |set, push, _| {
            self.plot(commands, uniforms, frame, set, push, GROUPS)
        });
    }

    pub fn draw(
        &self,
        commands: &Commands,
        uniforms: &DescriptorSet,
        frame: FrameInfo,
        view: vk::Extent2D,
    ) {
        let [width, height, base] =
            [view.width as f32, view.height as f32, self.base()].map(f32::to_bits);
        let push = [width, height, base, frame.id.0 as u32];
        commands.bind(&self.draw, [uniforms, &self.sides[frame.side()].0], push);
        commands.draw_quads(match self.style {
            Style::Bars => COLUMNS,
            // The line has a segment between each two columns.
            Style::Waves => 2 * COLUMNS - 1,
        });
    }

    /// The height that the bars start from, as a share of the view.
    fn base(&self) -> f32 {
        if self.style == Style::Waves { 0.5 } else { 0.0 }
    }
}
