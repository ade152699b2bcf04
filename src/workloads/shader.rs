//! The user's own compute shader, stepping a grid of cells whose colours are the picture.

mod file;
mod interface;
mod reload;

pub use file::ShaderFile;

use super::{Kind, Site, checksum_of, limits};
use crate::engine::vulkan::{
    Binding, Blend, Buffer, Commands, DescriptorSet, Gpu, GraphicsDesc, Pipeline, RenderPass,
};
use crate::engine::workload::{News, Turn, Workload};
use crate::engine::{BadInput, Slot, spirv};
use crate::lock;
use anyhow::{Context as _, Result};
use ash::vk;
use reload::Reloads;
use std::sync::Arc;

pub(super) const KIND: Kind = Kind {
    name: "shader",
    default_sizes: [3 << 14, 3 << 16, 3 << 18],
    element_bytes: 16,
    buffers: 3,
    splits: false,
    make: open,
};
/// The grid is about as wide as the scene's place in the overlay.
const ASPECT: u32 = 3;
/// Nothing is known of a user's shader, so its first trial is tiny.
const FIRST_TRIAL: u32 = 3 << 6;
/// The buffer that holds steps between the two sides.
const SCRATCH: usize = 2;

/// A shader that fits the interface and the device.
struct Program {
    pipeline: Pipeline,
    local_size: [u32; 2],
}

impl Program {
    /// It is tried out, for `cells` and `steps`, before any frame depends on it.
    fn new(gpu: &Arc<Gpu>, file: &ShaderFile, cells: u32, steps: u32) -> Result<Arc<Self>> {
        let local_size = interface::check(&file.spirv, &gpu.adapter.limits)
            .map_err(|error| BadInput(format!("{}: {error:#}", file.name)))?;
        let pipeline =
            Pipeline::compute(gpu, &file.spirv, &[Slot::SET, DescriptorSet::STORAGE_PAIR])?;
        let program = Arc::new(Self {
            pipeline,
            local_size,
        });
        limits::check_time(
            gpu,
            (&file.name, limits::Scaling::Unknown),
            (FIRST_TRIAL, cells),
            steps,
            |pass, cells| Ok(Box::new(Shader::new(gpu, pass, program.clone(), cells)?)),
        )?;
        Ok(program)
    }
}

fn open(
    &Site {
        gpu,
        pass,
        options,
        steps,
    }: &Site,
    cells: u32,
) -> Result<Box<dyn Workload>> {
    let latest = options
        .shader
        .clone()
        .context(BadInput("the workload shader needs --shader FILE".into()))?;
    let file = lock(&latest).clone();
    let mut shader = Shader::new(gpu, pass, Program::new(gpu, &file, cells, steps)?, cells)?;
    shader.name = file.name.clone();
    if !options.frozen_shader {
        let (context, gpu) = (gpu.context.clone(), gpu.clone());
        let build = move |file: &ShaderFile| {
            Program::new(&gpu, file, cells, steps).inspect(|_| *lock(&latest) = file.clone())
        };
        shader.reloads = Some(Reloads::watch(context, file, build)?);
    }
    Ok(Box::new(shader))
}

struct Shader {
    reloads: Option<Reloads<Arc<Program>>>,
    program: Arc<Program>,
    draw: Pipeline,
    /// From each buffer to each.
    step_sets: Vec<DescriptorSet>,
    draw_sets: Vec<DescriptorSet>,
    /// The two sides, and the scratch.
    cells: [Buffer; 3],
    grid: [u32; 2],
    name: String,
    /// Why the file as it stands is not what runs.
    problem: Option<String>,
}

impl Shader {
    fn new(gpu: &Arc<Gpu>, pass: &RenderPass, program: Arc<Program>, count: u32) -> Result<Self> {
        let rows = (count / ASPECT).isqrt().max(1);
        let grid = [count / rows, rows];
        let buffer = || {
            Buffer::storage(
                gpu,
                "the cells",
                (grid[0] * rows) as usize * KIND.element_bytes as usize,
            )
        };
        let cells = [buffer()?, buffer()?, buffer()?];
        let pairs = cells
            .iter()
            .flat_map(|from| cells.iter().map(move |to| [from, to].map(Binding::Storage)));
        let picture = GraphicsDesc {
            vertex: spirv!("scene.vert"),
            fragment: spirv!("cells.frag"),
            sets: &[DescriptorSet::STORAGE],
            attributes: &[],
            topology: vk::PrimitiveTopology::TRIANGLE_LIST,
            blend: Blend::Replace,
        };
        Ok(Self {
            reloads: None,
            program,
            draw: Pipeline::graphics(gpu, pass, &picture)?,
            step_sets: pairs
                .map(|pair| DescriptorSet::new(gpu, &pair))
                .collect::<Result<_>>()?,
            draw_sets: cells[..SCRATCH]
                .iter()
                .map(|side| DescriptorSet::new(gpu, &[Binding::Storage(side)]))
                .collect::<Result<_>>()?,
            cells,
            grid,
            name: String::new(),
            problem: None,
        })
    }
}

impl Workload for Shader {
    fn size(&self) -> Option<u32> {
        Some(self.grid[0] * self.grid[1])
    }

    fn caption(&self) -> Option<String> {
        let ([columns, rows], name) = (self.grid, &self.name);
        let hint = if self.reloads.is_some() {
            "\nsave it to reload"
        } else {
            ""
        };
        Some(format!("{name} on {columns} × {rows} cells{hint}"))
    }

    fn problem(&self) -> Option<&str> {
        self.problem.as_deref()
    }

    fn reset(&mut self, commands: &Commands, _: &DescriptorSet) {
        self.cells.iter().for_each(|cells| commands.fill(cells, 0));
    }

    fn feed(&mut self, _: &Turn) -> Result<Option<News>> {
        Ok(self
            .reloads
            .as_ref()
            .and_then(Reloads::take)
            .map(|reloaded| match reloaded {
                Ok(program) => {
                    self.problem = None;
                    News {
                        message: format!("Reloaded {}", self.name),
                        replaced: Box::new(std::mem::replace(&mut self.program, program)),
                    }
                }
                Err(error) => {
                    let first_line = format!("{error:#}")
                        .lines()
                        .next()
                        .unwrap_or_default()
                        .to_owned();
                    self.problem =
                        Some(format!("{first_line}\nThe last good shader keeps running."));
                    News {
                        message: format!("The last good shader keeps running. {error:#}"),
                        replaced: Box::new(()),
                    }
                }
            }))
    }

    fn step(&self, commands: &Commands, turn: &Turn) {
        let ([columns, rows], [across, down]) = (self.grid, self.program.local_size);
        let (mut from, mut left) = (1 - turn.side(), turn.steps);
        turn.each_step(commands, |step| {
            // The other side may still be being drawn, and the last step has to land on this one.
            let to = if left % 2 == 1 { turn.side() } else { SCRATCH };
            let set = &self.step_sets[from * self.cells.len() + to];
            commands.bind(
                &self.program.pipeline,
                [turn.uniforms, set],
                [columns, rows, step as u32],
            );
            commands.dispatch_grid(columns.div_ceil(across), rows.div_ceil(down));
            (from, left) = (to, left - 1);
        });
    }

    fn draw(&self, commands: &Commands, turn: &Turn, _: vk::Extent2D) {
        commands.bind(&self.draw, [&self.draw_sets[turn.side()]], self.grid);
        commands.draw(3, 1);
    }

    fn checksum(&self, last: &Turn) -> Result<u64> {
        checksum_of(&self.cells[last.side()])
    }

    #[cfg(test)]
    fn buffers(&self, last: &Turn) -> Vec<&Buffer> {
        vec![&self.cells[last.side()]]
    }
}
