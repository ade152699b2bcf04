//! The user's own compute shader, with whatever buffers, images and values it asks for.
//!
//! `spirv` finds what the shader needs, `plan` joins that with the options, `program` checks it
//! against the device, and `state` holds what is bound.

mod data;
mod device;
mod exchange;
mod file;
mod format;
mod grid;
mod number;
mod options;
mod picture;
mod plan;
mod program;
mod reload;
mod shape;
mod spirv;
mod state;
mod storage;
mod supply;
#[cfg(test)]
mod tests;
mod values;

pub use file::ShaderFile;
pub use options::ShaderOptions;

use super::{CreateInfo, Kind, limits};
use crate::engine::BadInput;
use crate::engine::vulkan::{Commands, DescriptorSet, Gpu};
use crate::engine::workload::{FrameInfo, Transfers, Update, Workload};
use crate::lock;
use anyhow::{Context as _, Result};
use ash::vk;
use picture::{Painter, Picture};
use program::Program;
use reload::Reloads;
use state::State;
use std::ops::Range;
use std::sync::Arc;

pub(super) const KIND: Kind = Kind {
    name: "shader",
    default_sizes: [3 << 14, 3 << 16, 3 << 18],
    // Its memory depends on the shader, so `device` checks that.
    element_bytes: 0,
    buffers: 0,
    splits: false,
    powers_of_two: false,
    fast_sizes: None,
    is_users: true,
    make: open,
};
/// Nothing is known of a user's shader, so its first trial is tiny.
const FIRST_TRIAL: u32 = 3 << 6;

fn open(info: &CreateInfo, size: u32) -> Result<Box<dyn Workload>> {
    let (gpu, options, steps) = (info.gpu, info.options, info.steps);
    let latest = (options.shader.clone())
        .context(BadInput("the workload shader needs --shader FILE".into()))?;
    let (file, sizes) = (lock(&latest).clone(), (info.asked_size, size));
    let program = Arc::new(Program::new(gpu, &file, &options.for_shader, sizes)?);
    if !info.is_timed {
        let assumed = program.plan.assumed(program.shape.extent);
        if !assumed.is_empty() {
            eprintln!(
                "note: {} runs with {}; --set changes these",
                file.name,
                assumed.join(", ")
            );
        }
        check_time(gpu, &file.name, &program, steps)?;
    }
    let mut shader = Shader::new(gpu, State::new(gpu, program.clone(), program.shape, None)?);
    shader.painter = program.plan.shown.map(|_| Painter::new(info)).transpose()?;
    shader.name = file.name.clone();
    if !options.frozen_shader {
        let (context, gpu, options) =
            (gpu.context.clone(), gpu.clone(), options.for_shader.clone());
        let build = move |file: &ShaderFile| {
            let program = Arc::new(Program::new(&gpu, file, &options, sizes)?);
            check_time(&gpu, &file.name, &program, steps)?;
            *lock(&latest) = file.clone();
            Ok(program)
        };
        shader.reloads = Some(Reloads::watch(context, file, build)?);
    }
    Ok(Box::new(shader))
}

/// Tries a program out at growing sizes, before any frame depends on it.
fn check_time(gpu: &Arc<Gpu>, name: &str, program: &Arc<Program>, steps: u32) -> Result<()> {
    let sizes = (FIRST_TRIAL, program.shape.size());
    limits::check_time(
        gpu,
        (name, limits::Scaling::Unknown),
        sizes,
        steps,
        |_, size| {
            let shape = program.shape.shrunk(&program.plan, size);
            Ok(Box::new(Shader::new(
                gpu,
                State::new(gpu, program.clone(), shape, None)?,
            )))
        },
    )
}

struct Shader {
    reloads: Option<Reloads<Arc<Program>>>,
    state: State,
    /// States that reloads have replaced, each with the first frame that no longer overlaps its use.
    /// The main ring cannot retire them, since a download may outlast its frame there.
    replaced: Vec<(u64, State)>,
    /// `None` without a picture.
    painter: Option<Painter>,
    /// The steps of the frame that was last begun, counted from the reset.
    steps: Range<u64>,
    name: String,
    /// Why the latest save of the file could not be loaded.
    problem: Option<String>,
    gpu: Arc<Gpu>,
}

impl Shader {
    fn new(gpu: &Arc<Gpu>, state: State) -> Self {
        Self {
            reloads: None,
            state,
            replaced: Vec::new(),
            painter: None,
            steps: 0..0,
            name: String::new(),
            problem: None,
            gpu: gpu.clone(),
        }
    }

    fn picture(&self) -> Option<(&Picture, &Painter)> {
        self.state.picture.as_ref().zip(self.painter.as_ref())
    }

    fn last_step(&self) -> u64 {
        self.steps.end.saturating_sub(1)
    }

    /// Buffers and images that the new program declares as the old one did keep their contents.
    fn switch_to(&mut self, program: Arc<Program>, frame: FrameInfo) -> Result<()> {
        let (shape, slots) = (program.shape, self.state.slots());
        let mut state = State::new(&self.gpu, program, shape, Some(&self.state))?;
        state.set_slots(slots)?;
        self.gpu.run_once(|commands| state.reset(commands))?;
        let old = std::mem::replace(&mut self.state, state);
        self.replaced.push((frame.number + slots as u64, old));
        Ok(())
    }

    fn reload(&mut self, frame: FrameInfo) -> Option<Update> {
        let reloaded = self.reloads.as_ref()?.take()?;
        self.problem = None;
        let message = match reloaded.and_then(|program| self.switch_to(program, frame)) {
            Ok(()) => format!("Reloaded {}", self.name),
            Err(error) => {
                let error = format!("{error:#}");
                let first_line = error.lines().next().unwrap_or_default();
                self.problem = Some(format!("{first_line}\nThe last good shader keeps running."));
                format!("The last good shader keeps running. {error}")
            }
        };
        Some(Update { message })
    }
}

impl Workload for Shader {
    fn size(&self) -> Option<u32> {
        Some(self.state.shape.size())
    }

    fn caption(&self) -> Option<String> {
        let (picture, _) = self.picture()?;
        let elements = if self.state.program.plan.is_grid {
            "cells"
        } else {
            "elements"
        };
        let title = format!("{} on {} {elements}", self.name, self.state.shape.sides());
        let hint = self.reloads.as_ref().map_or("", |_| "save it to reload");
        let second_line = format!("{}    {hint}", picture.caption);
        Some(format!("{title}\n{}", second_line.trim()).trim_end().into())
    }

    fn problem(&self) -> Option<&str> {
        self.problem.as_deref()
    }

    fn set_slots(&mut self, slots: usize) -> Result<()> {
        self.state.set_slots(slots)
    }

    fn reset(&mut self, commands: &Commands, _: &DescriptorSet) {
        self.replaced.clear();
        self.steps = 0..0;
        self.state.reset(commands);
        if let Some((picture, painter)) = self.picture() {
            picture.clear(painter, commands);
        }
    }

    fn feed(&mut self, frame: FrameInfo) -> Result<Option<Update>> {
        self.replaced
            .retain(|&(unused_from, _)| frame.number < unused_from);
        let update = self.reload(frame);
        self.steps = self.steps.end..self.steps.end + u64::from(frame.steps);
        self.state.feed(frame, self.steps.start)?;
        Ok(update)
    }

    fn transfers(&self, slot: usize) -> Transfers<'_> {
        self.state.exchange.transfers(slot)
    }

    fn step(&self, commands: &Commands, uniforms: &DescriptorSet, frame: FrameInfo) {
        self.state
            .record(commands, uniforms, frame, self.steps.start);
    }

    fn plot(&self, commands: &Commands, uniforms: &DescriptorSet, frame: FrameInfo) {
        if let Some(((picture, painter), index)) = self.picture().zip(self.state.program.plan.shown)
        {
            let step = self.last_step();
            picture.plot(
                painter,
                commands,
                uniforms,
                frame,
                (self.state.storage(index, step), step),
            );
        }
    }

    fn draw(
        &self,
        commands: &Commands,
        uniforms: &DescriptorSet,
        frame: FrameInfo,
        view: vk::Extent2D,
    ) {
        if let Some((picture, painter)) = self.picture() {
            picture.draw(painter, commands, uniforms, frame, view);
        }
    }

    fn checksum(&self, _: FrameInfo) -> Result<u64> {
        self.state.checksum()
    }

    /// The storage buffers, by set and binding.
    #[cfg(test)]
    fn buffers(&self, _: FrameInfo) -> Vec<&crate::engine::vulkan::Buffer> {
        let supplies = self.state.program.plan.supplies.iter().enumerate();
        (supplies.filter(|(_, supply)| supply.usage == supply::Usage::Buffer))
            .filter_map(|(index, _)| self.state.storage(index, self.last_step()).buffer())
            .collect()
    }
}
