//! A user's shader as a pipeline that has been checked against the device.

use super::plan::Plan;
use super::shape::Shape;
use super::supply::Usage;
use super::{ShaderFile, ShaderOptions, device};
use crate::engine::vulkan::{ComputeDesc, Gpu, Pipeline};
use crate::engine::{BadInput, Slot};
use anyhow::Result;
use ash::vk;

pub struct Program {
    pub plan: Plan,
    pub shape: Shape,
    pub pipeline: Pipeline,
}

impl Program {
    /// The size is the one that was `asked` for, if any, and otherwise the `default`.
    pub fn new(
        gpu: &Gpu,
        file: &ShaderFile,
        options: &ShaderOptions,
        (asked, default): (Option<u32>, u32),
    ) -> Result<Self> {
        let features = gpu.shader_features()?;
        let checked = || {
            device::check_features(gpu, &features, &file.module)?;
            let plan = Plan::new(&file.module, options)?;
            device::check_plan(gpu, &plan)?;
            let shape = Shape::new(&plan, asked, default);
            plan.check_files(shape.extent)?;
            device::check_shape(gpu, &plan, shape)?;
            anyhow::Ok((plan, shape))
        };
        let (plan, shape) =
            checked().map_err(|error| BadInput(format!("{}: {error:#}", file.name)))?;
        let count = plan.supplies.last().map_or(0, |last| last.resource.set + 1);
        let mut sets = vec![Vec::new(); count as usize];
        if plan.has_engine_uniforms {
            sets[0] = (0..).zip(Slot::SET.iter().copied()).collect();
        }
        for supply in &plan.supplies {
            let kind = match supply.usage {
                Usage::Buffer => vk::DescriptorType::STORAGE_BUFFER,
                Usage::Uniform => vk::DescriptorType::UNIFORM_BUFFER,
                Usage::Image(..) => vk::DescriptorType::STORAGE_IMAGE,
            };
            sets[supply.resource.set as usize].push((supply.resource.binding, kind));
        }
        let desc = ComputeDesc {
            spirv: bytemuck::cast_slice(&file.module.words),
            entry: &plan.entry,
            sets,
            push_bytes: plan.push_bytes as usize,
            constants: &plan.constants,
        };
        let pipeline = Pipeline::described(gpu, &desc)?;
        Ok(Self {
            plan,
            shape,
            pipeline,
        })
    }
}
