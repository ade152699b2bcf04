//! The picture of a user's shader: the cells of a grid or an image, or else a chart of a buffer.

use super::grid;
use super::plan::Plan;
use super::shape::Shape;
use super::storage::Storage;
use super::supply::{Supply, Usage};
use crate::engine::spirv;
use crate::engine::vulkan::{
    Binding, Buffer, Commands, DescriptorSet, Gpu, GraphicsDesc, Pipeline,
};
use crate::engine::workload::FrameInfo;
use crate::workloads::CreateInfo;
use crate::workloads::chart::{Chart, Style};
use anyhow::{Context as _, Result};
use ash::vk;
use std::sync::Arc;

/// The pipelines of both kinds of picture, since a reload may change the kind.
pub struct Painter {
    chart: Chart,
    cells: Pipeline,
}

impl Painter {
    pub fn new(info: &CreateInfo) -> Result<Self> {
        let sets = &[DescriptorSet::STORAGE];
        let cells = GraphicsDesc::triangles(spirv!("scene.vert"), spirv!("cells.frag"), sets);
        Ok(Self {
            chart: Chart::new(info, spirv!("buffer_chart.comp"), Style::Bars)?,
            cells: Pipeline::graphics(info.gpu, info.pass, &cells)?,
        })
    }
}

enum Source {
    /// A copy of the cells for each [`FrameInfo::side`], since the next steps may run during the draw.
    Cells(Vec<(DescriptorSet, Buffer)>),
    /// The buffer as it is bound in even steps and in odd ones.
    Chart(Vec<DescriptorSet>),
}

pub struct Picture {
    source: Source,
    /// The push constants of `cells.frag` or of `buffer_chart.comp`.
    push: [u32; 4],
    pub caption: String,
}

fn is_cells(plan: &Plan, supply: &Supply) -> bool {
    let place = (supply.resource.set, supply.resource.binding);
    matches!(supply.usage, Usage::Image(..))
        || (plan.is_grid && [grid::PREVIOUS, grid::NEXT].contains(&place))
}

/// The columns and rows of the cells that are shown.
fn cells(supply: &Supply, [columns, rows, _]: [u32; 3]) -> [u32; 2] {
    [
        columns,
        if matches!(supply.usage, Usage::Image(_, 1)) {
            1
        } else {
            rows
        },
    ]
}

fn cell_bytes(supply: &Supply, extent: [u32; 3]) -> u64 {
    supply
        .block
        .bytes_with(cells(supply, extent).map(u64::from).iter().product())
}

/// The memory that the picture takes.
pub fn bytes(plan: &Plan, extent: [u32; 3]) -> u64 {
    let shown = plan.shown.map(|index| &plan.supplies[index]);
    shown
        .filter(|supply| is_cells(plan, supply))
        .map_or(0, |supply| 2 * cell_bytes(supply, extent))
}

impl Picture {
    /// `storages` holds supply `index`, as it is bound in even steps and in odd ones.
    pub fn new(
        gpu: &Arc<Gpu>,
        (plan, index): (&Plan, usize),
        shape: Shape,
        storages: [&Storage; 2],
    ) -> Result<Self> {
        let (supply, extent) = (&plan.supplies[index], shape.extent);
        let (block, name) = (&supply.block, supply.name());
        let (field, offset, (count, stride)) = match &block.array {
            Some(array) => (
                &array.fields[0],
                block.bytes,
                (supply.elements(extent), array.stride),
            ),
            None => {
                let longest = block.fields.iter().max_by_key(|field| field.count());
                let longest = longest.context("the buffer is empty")?;
                (
                    longest,
                    0,
                    longest.dimensions.first().copied().unwrap_or((1, 0)),
                )
            }
        };
        if is_cells(plan, supply) {
            let side = || {
                // The shader reads whole words.
                let bytes = cell_bytes(supply, extent).next_multiple_of(4);
                let copy = Buffer::storage(gpu, "the picture", bytes as usize)?;
                anyhow::Ok((DescriptorSet::new(gpu, &[Binding::Storage(&copy)])?, copy))
            };
            let [columns, rows] = cells(supply, extent);
            return Ok(Self {
                source: Source::Cells(vec![side()?, side()?]),
                push: [columns, rows, field.count() as u32, field.number.code()],
                caption: match plan.is_grid {
                    true => String::new(),
                    false => format!("picture: {name}"),
                },
            });
        }
        let [even, odd] = storages.map(|storage| DescriptorSet::new(gpu, &[storage.binding(); 2]));
        Ok(Self {
            source: Source::Chart(vec![even?, odd?]),
            push: [
                (offset + field.offset) as u32,
                stride as u32,
                count as u32,
                field.number.code(),
            ],
            caption: format!("bars: {name}, scaled to fit"),
        })
    }

    pub fn clear(&self, painter: &Painter, commands: &Commands) {
        match &self.source {
            Source::Cells(sides) => sides.iter().for_each(|(_, copy)| commands.fill(copy, 0)),
            Source::Chart(_) => painter.chart.clear(commands),
        }
    }

    /// `storage` is the shown binding as the frame's last step, `step`, left it.
    pub fn plot(
        &self,
        painter: &Painter,
        commands: &Commands,
        uniforms: &DescriptorSet,
        frame: FrameInfo,
        (storage, step): (&Storage, u64),
    ) {
        match &self.source {
            Source::Cells(sides) => storage.store_slice(commands, &sides[frame.side()].1),
            Source::Chart(sets) => {
                let set = &sets[step as usize % 2];
                painter
                    .chart
                    .plot(commands, uniforms, frame, set, self.push, 1);
            }
        }
    }

    pub fn draw(
        &self,
        painter: &Painter,
        commands: &Commands,
        uniforms: &DescriptorSet,
        frame: FrameInfo,
        view: vk::Extent2D,
    ) {
        match &self.source {
            Source::Cells(sides) => {
                commands.bind(&painter.cells, [&sides[frame.side()].0], self.push);
                commands.draw_full_screen();
            }
            Source::Chart(_) => painter.chart.draw(commands, uniforms, frame, view),
        }
    }
}
