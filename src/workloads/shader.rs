//! The user's own compute shader, stepping a grid of cells whose colours are the picture.

mod file;
mod interface;
mod reload;

pub use file::ShaderFile;

use super::{CreateInfo, Kind, checksum_of, limits, parts};
use crate::engine::vulkan::{
    Binding, Buffer, Commands, DescriptorSet, Gpu, GraphicsDesc, Pipeline, RenderPass,
};
use crate::engine::workload::{FrameInfo, Update, Workload};
use crate::engine::{BadInput, spirv};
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
    powers_of_two: false,
    fast_sizes: None,
    is_users: true,
    make: open,
};
/// The grid's width over its height, which is about that of the scene's place in the overlay.
const ASPECT: u32 = 3;
/// Nothing is known of a user's shader, so its first trial is tiny.
const FIRST_TRIAL: u32 = 3 << 6;
/// The buffer for a frame's intermediate steps. Buffers 0 and 1 are the two sides.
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
        let pipeline = parts::pipeline(gpu, &file.spirv)?;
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

fn open(info: &CreateInfo, cells: u32) -> Result<Box<dyn Workload>> {
    let (gpu, options, steps) = (info.gpu, info.options, info.steps);
    let latest = options
        .shader
        .clone()
        .context(BadInput("the workload shader needs --shader FILE".into()))?;
    let file = lock(&latest).clone();
    let program = Program::new(gpu, &file, cells, steps)?;
    let mut shader = Shader::new(gpu, info.pass, program, cells)?;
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
    /// One for each pair of a source and a destination buffer.
    step_sets: Vec<DescriptorSet>,
    draw_sets: Vec<DescriptorSet>,
    /// The two sides, and the scratch.
    cells: [Buffer; 3],
    grid: [u32; 2],
    name: String,
    /// Why the latest save of the file could not be loaded.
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
        let sets = &[DescriptorSet::STORAGE];
        let picture = GraphicsDesc::triangles(spirv!("scene.vert"), spirv!("cells.frag"), sets);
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

    fn feed(&mut self, _: FrameInfo) -> Result<Option<Update>> {
        let Some(reloaded) = self.reloads.as_ref().and_then(Reloads::take) else {
            return Ok(None);
        };
        Ok(Some(match reloaded {
            Ok(program) => {
                self.problem = None;
                Update {
                    message: format!("Reloaded {}", self.name),
                    replaced: Box::new(std::mem::replace(&mut self.program, program)),
                }
            }
            Err(error) => {
                let error = format!("{error:#}");
                let first_line = error.lines().next().unwrap_or_default();
                self.problem = Some(format!("{first_line}\nThe last good shader keeps running."));
                Update {
                    message: format!("The last good shader keeps running. {error}"),
                    replaced: Box::new(()),
                }
            }
        }))
    }

    fn step(&self, commands: &Commands, uniforms: &DescriptorSet, frame: FrameInfo) {
        let ([columns, rows], [across, down]) = (self.grid, self.program.local_size);
        let (mut from, mut left) = (1 - frame.side(), frame.steps);
        frame.each_step(commands, |step| {
            // The other side may still be being drawn, and the last step has to land on this one.
            let to = if left % 2 == 1 { frame.side() } else { SCRATCH };
            let set = &self.step_sets[from * self.cells.len() + to];
            commands.bind(
                &self.program.pipeline,
                [uniforms, set],
                [columns, rows, step as u32],
            );
            commands.dispatch_grid(columns.div_ceil(across), rows.div_ceil(down));
            (from, left) = (to, left - 1);
        });
    }

    fn draw(&self, commands: &Commands, _: &DescriptorSet, frame: FrameInfo, _: vk::Extent2D) {
        commands.bind(&self.draw, [&self.draw_sets[frame.side()]], self.grid);
        commands.draw_full_screen();
    }

    fn checksum(&self, last: FrameInfo) -> Result<u64> {
        checksum_of(&self.cells[last.side()])
    }

    #[cfg(test)]
    fn buffers(&self, last: FrameInfo) -> Vec<&Buffer> {
        vec![&self.cells[last.side()]]
    }
}
