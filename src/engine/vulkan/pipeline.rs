//! Compute and graphics pipelines.

use super::{Gpu, RenderPass, descriptors};
use crate::frames::Owned;
use anyhow::Result;
use ash::prelude::VkResult;
use ash::vk;

/// Every stage in use sees every descriptor and push constant.
pub(super) const STAGES: vk::ShaderStageFlags = vk::ShaderStageFlags::from_raw(
    vk::ShaderStageFlags::VERTEX.as_raw()
        | vk::ShaderStageFlags::FRAGMENT.as_raw()
        | vk::ShaderStageFlags::COMPUTE.as_raw(),
);
pub(super) const PUSH_BYTES: usize = 32;

/// The kinds of each descriptor set's bindings.
type Sets<'a> = &'a [&'a [vk::DescriptorType]];

/// The number and the kind of each binding of a descriptor set.
pub type SetLayout = Vec<(u32, vk::DescriptorType)>;

pub struct ComputeDesc<'a> {
    pub spirv: &'a [u8],
    pub entry: &'a str,
    pub sets: Vec<SetLayout>,
    pub push_bytes: usize,
    /// The ids and the bytes of the specialization constants that are given.
    pub constants: &'a [(u32, Vec<u8>)],
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Blend {
    Replace,
    Premultiplied,
    /// Adds light that saturates softly, with no need for a float target.
    Screen,
}

pub struct GraphicsDesc<'a> {
    pub vertex: &'a [u8],
    pub fragment: &'a [u8],
    pub sets: Sets<'a>,
    /// The format and size of each vertex attribute, tightly packed.
    pub attributes: &'a [(vk::Format, u32)],
    pub topology: vk::PrimitiveTopology,
    pub blend: Blend,
}

impl<'a> GraphicsDesc<'a> {
    /// Opaque triangles, whose vertices the shader makes itself.
    pub fn triangles(vertex: &'a [u8], fragment: &'a [u8], sets: Sets<'a>) -> Self {
        Self {
            vertex,
            fragment,
            sets,
            attributes: &[],
            topology: vk::PrimitiveTopology::TRIANGLE_LIST,
            blend: Blend::Replace,
        }
    }
}

pub struct Pipeline {
    pub(super) raw: Owned<vk::Pipeline>,
    pub(super) layout: Layout,
    pub(super) bind_point: vk::PipelineBindPoint,
}

pub(super) struct Layout {
    pub raw: Owned<vk::PipelineLayout>,
    _sets: Vec<Owned<vk::DescriptorSetLayout>>,
}

impl Pipeline {
    pub fn compute(gpu: &Gpu, spirv: &[u8], sets: Sets) -> Result<Self> {
        Self::specialized(gpu, spirv, sets, &[])
    }

    /// A compute pipeline whose `constant_id`s, from 0, have these values.
    pub fn specialized(gpu: &Gpu, spirv: &[u8], sets: Sets, constants: &[u32]) -> Result<Self> {
        let constants = constants.iter().map(|value| value.to_ne_bytes().to_vec());
        let desc = ComputeDesc {
            spirv,
            entry: "main",
            sets: numbered(sets),
            push_bytes: PUSH_BYTES,
            constants: &(0..).zip(constants).collect::<Vec<_>>(),
        };
        Self::described(gpu, &desc)
    }

    pub fn described(gpu: &Gpu, desc: &ComputeDesc) -> Result<Self> {
        let (mut entries, mut data) = (Vec::new(), Vec::<u8>::new());
        for (constant_id, bytes) in desc.constants {
            entries.push(vk::SpecializationMapEntry {
                constant_id: *constant_id,
                offset: data.len() as u32,
                size: bytes.len(),
            });
            data.extend(bytes);
        }
        let constants = vk::SpecializationInfo::default()
            .map_entries(&entries)
            .data(&data);
        let (layout, module) = (
            layout(gpu, &desc.sets, desc.push_bytes)?,
            module(gpu, desc.spirv)?,
        );
        let entry = std::ffi::CString::new(desc.entry)?;
        let stage = stage(&module, vk::ShaderStageFlags::COMPUTE).name(&entry);
        let info = vk::ComputePipelineCreateInfo::default()
            .stage(stage.specialization_info(&constants))
            .layout(*layout.raw);
        // SAFETY: the create info is complete and all that it names is alive.
        let raw = unsafe {
            let made =
                gpu.device()
                    .create_compute_pipelines(vk::PipelineCache::null(), &[info], None);
            gpu.own("vkCreateComputePipelines", only(made))?
        };
        Ok(Self {
            raw,
            layout,
            bind_point: vk::PipelineBindPoint::COMPUTE,
        })
    }

    pub fn graphics(gpu: &Gpu, pass: &RenderPass, desc: &GraphicsDesc) -> Result<Self> {
        let layout = layout(gpu, &numbered(desc.sets), PUSH_BYTES)?;
        let (vertex, fragment) = (module(gpu, desc.vertex)?, module(gpu, desc.fragment)?);
        let stages = [
            stage(&vertex, vk::ShaderStageFlags::VERTEX),
            stage(&fragment, vk::ShaderStageFlags::FRAGMENT),
        ];

        let mut stride = 0;
        let attribute = |(location, &(format, size))| {
            stride += size;
            vk::VertexInputAttributeDescription {
                location,
                binding: 0,
                format,
                offset: stride - size,
            }
        };
        let attributes: Vec<_> = (0..).zip(desc.attributes).map(attribute).collect();
        let binding =
            (stride > 0).then(|| vk::VertexInputBindingDescription::default().stride(stride));
        let input = vk::PipelineVertexInputStateCreateInfo::default()
            .vertex_binding_descriptions(binding.as_slice())
            .vertex_attribute_descriptions(&attributes);
        let assembly = vk::PipelineInputAssemblyStateCreateInfo::default().topology(desc.topology);
        let viewport = vk::PipelineViewportStateCreateInfo::default()
            .viewport_count(1)
            .scissor_count(1);
        let raster = vk::PipelineRasterizationStateCreateInfo::default().line_width(1.0);
        let samples = vk::PipelineMultisampleStateCreateInfo::default()
            .rasterization_samples(vk::SampleCountFlags::TYPE_1);
        let blends = [vk::PipelineColorBlendAttachmentState::default()
            .blend_enable(desc.blend != Blend::Replace)
            .src_color_blend_factor(vk::BlendFactor::ONE)
            .dst_color_blend_factor(match desc.blend {
                Blend::Screen => vk::BlendFactor::ONE_MINUS_SRC_COLOR,
                _ => vk::BlendFactor::ONE_MINUS_SRC_ALPHA,
            })
            .src_alpha_blend_factor(vk::BlendFactor::ONE)
            .dst_alpha_blend_factor(vk::BlendFactor::ONE_MINUS_SRC_ALPHA)
            .color_write_mask(vk::ColorComponentFlags::RGBA)];
        let blend = vk::PipelineColorBlendStateCreateInfo::default().attachments(&blends);
        let dynamic = vk::PipelineDynamicStateCreateInfo::default()
            .dynamic_states(&[vk::DynamicState::VIEWPORT, vk::DynamicState::SCISSOR]);
        let info = vk::GraphicsPipelineCreateInfo::default()
            .stages(&stages)
            .vertex_input_state(&input)
            .input_assembly_state(&assembly)
            .viewport_state(&viewport)
            .rasterization_state(&raster)
            .multisample_state(&samples)
            .color_blend_state(&blend)
            .dynamic_state(&dynamic)
            .layout(*layout.raw)
            .render_pass(*pass.raw);
        // SAFETY: the create info is complete and all that it names is alive.
        let raw = unsafe {
            let made =
                gpu.device()
                    .create_graphics_pipelines(vk::PipelineCache::null(), &[info], None);
            gpu.own("vkCreateGraphicsPipelines", only(made))?
        };
        Ok(Self {
            raw,
            layout,
            bind_point: vk::PipelineBindPoint::GRAPHICS,
        })
    }
}

/// The result of a call that made one pipeline.
fn only(
    made: Result<Vec<vk::Pipeline>, (Vec<vk::Pipeline>, vk::Result)>,
) -> VkResult<vk::Pipeline> {
    made.map(|all| all[0]).map_err(|(_, result)| result)
}

fn stage<'a>(
    module: &Owned<vk::ShaderModule>,
    stage: vk::ShaderStageFlags,
) -> vk::PipelineShaderStageCreateInfo<'a> {
    vk::PipelineShaderStageCreateInfo::default()
        .stage(stage)
        .module(**module)
        .name(c"main")
}

fn module(gpu: &Gpu, spirv: &[u8]) -> Result<Owned<vk::ShaderModule>> {
    let words = ash::util::read_spv(&mut std::io::Cursor::new(spirv))?;
    let info = vk::ShaderModuleCreateInfo::default().code(&words);
    // SAFETY: the words are a compiler's output. A user's `.spv` has been validated, and its
    // layout comes from reflection on it.
    unsafe {
        let made = gpu.device().create_shader_module(&info, None);
        gpu.own("vkCreateShaderModule", made)
    }
}

fn numbered(sets: Sets) -> Vec<SetLayout> {
    let from_zero = |kinds: &&[_]| (0..).zip(kinds.iter().copied()).collect();
    sets.iter().map(from_zero).collect()
}

fn layout(gpu: &Gpu, sets: &[SetLayout], push_bytes: usize) -> Result<Layout> {
    let sets = sets
        .iter()
        .map(|kinds| descriptors::layout(gpu, kinds))
        .collect::<Result<Vec<_>>>()?;
    let handles: Vec<_> = sets.iter().map(|set| **set).collect();
    let range = (push_bytes > 0).then_some(vk::PushConstantRange {
        stage_flags: STAGES,
        offset: 0,
        size: push_bytes as u32,
    });
    let info = vk::PipelineLayoutCreateInfo::default()
        .set_layouts(&handles)
        .push_constant_ranges(range.as_slice());
    // SAFETY: the create info is complete.
    let raw = unsafe {
        let made = gpu.device().create_pipeline_layout(&info, None);
        gpu.own("vkCreatePipelineLayout", made)?
    };
    Ok(Layout { raw, _sets: sets })
}
