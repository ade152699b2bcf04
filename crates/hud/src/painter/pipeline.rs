//! The pipeline for egui's vertices, for any kind of target.

use ash::vk;
use egui::epaint::Vertex;
use inflight_vulkan::{Context, During as _, Error, Owned};
use std::mem::offset_of;

/// What the values that a shader writes to a target mean. It mirrors `shaders/overlay.frag`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    /// They are stored as they are, and shown as sRGB.
    Gamma,
    Linear,
    /// Linear, with 1.0 at 80 nits.
    ScRgb,
    /// HDR10.
    Pq,
}

impl Encoding {
    pub fn of(surface: vk::SurfaceFormatKHR) -> Self {
        use vk::{ColorSpaceKHR as Space, Format};
        const SRGB: [Format; 5] = [
            Format::R8G8B8_SRGB,
            Format::B8G8R8_SRGB,
            Format::R8G8B8A8_SRGB,
            Format::B8G8R8A8_SRGB,
            Format::A8B8G8R8_SRGB_PACK32,
        ];
        match surface.color_space {
            Space::HDR10_ST2084_EXT => Self::Pq,
            Space::EXTENDED_SRGB_LINEAR_EXT => Self::ScRgb,
            Space::BT709_LINEAR_EXT
            | Space::BT2020_LINEAR_EXT
            | Space::DISPLAY_P3_LINEAR_EXT
            | Space::ADOBERGB_LINEAR_EXT => Self::Linear,
            _ if SRGB.contains(&surface.format) => Self::Linear,
            _ => Self::Gamma,
        }
    }
}

/// # Safety
/// As for [`super::Painter::pipeline`], whose layout this is.
pub unsafe fn create(
    context: &Context,
    layout: vk::PipelineLayout,
    pass: vk::RenderPass,
    encoding: Encoding,
) -> Result<Owned<vk::Pipeline>, Error> {
    let device = context.device();
    let module = |spirv: &[u8]| {
        let words: Vec<u32> = bytemuck::pod_collect_to_vec(spirv);
        let info = vk::ShaderModuleCreateInfo::default().code(&words);
        // SAFETY: the words are a compiler's output, for Vulkan 1.0.
        unsafe {
            let made = device.create_shader_module(&info, None);
            Ok::<_, Error>(Owned::new(context, made.during("vkCreateShaderModule")?))
        }
    };
    let vertex = module(include_bytes!("../../spirv/overlay.vert.spv"))?;
    let fragment = module(include_bytes!("../../spirv/overlay.frag.spv"))?;
    let encoding = (encoding as u32).to_ne_bytes();
    let entries = [vk::SpecializationMapEntry::default().size(encoding.len())];
    let constants = vk::SpecializationInfo::default()
        .map_entries(&entries)
        .data(&encoding);
    let stage = vk::PipelineShaderStageCreateInfo::default().name(c"main");
    let stages = [
        stage.stage(vk::ShaderStageFlags::VERTEX).module(*vertex),
        (stage
            .stage(vk::ShaderStageFlags::FRAGMENT)
            .module(*fragment))
        .specialization_info(&constants),
    ];

    let bindings =
        [vk::VertexInputBindingDescription::default().stride(size_of::<Vertex>() as u32)];
    let attributes = [
        (0, vk::Format::R32G32_SFLOAT, offset_of!(Vertex, pos)),
        (1, vk::Format::R32G32_SFLOAT, offset_of!(Vertex, uv)),
        (2, vk::Format::R8G8B8A8_UNORM, offset_of!(Vertex, color)),
    ]
    .map(
        |(location, format, offset)| vk::VertexInputAttributeDescription {
            location,
            binding: 0,
            format,
            offset: offset as u32,
        },
    );
    let input = vk::PipelineVertexInputStateCreateInfo::default()
        .vertex_binding_descriptions(&bindings)
        .vertex_attribute_descriptions(&attributes);
    let triangles = vk::PipelineInputAssemblyStateCreateInfo::default()
        .topology(vk::PrimitiveTopology::TRIANGLE_LIST);
    let one_viewport = vk::PipelineViewportStateCreateInfo::default()
        .viewport_count(1)
        .scissor_count(1);
    let filled = vk::PipelineRasterizationStateCreateInfo::default().line_width(1.0);
    let one_sample = vk::PipelineMultisampleStateCreateInfo::default()
        .rasterization_samples(vk::SampleCountFlags::TYPE_1);
    let premultiplied = [vk::PipelineColorBlendAttachmentState::default()
        .blend_enable(true)
        .src_color_blend_factor(vk::BlendFactor::ONE)
        .dst_color_blend_factor(vk::BlendFactor::ONE_MINUS_SRC_ALPHA)
        .src_alpha_blend_factor(vk::BlendFactor::ONE)
        .dst_alpha_blend_factor(vk::BlendFactor::ONE_MINUS_SRC_ALPHA)
        .color_write_mask(vk::ColorComponentFlags::RGBA)];
    let blend = vk::PipelineColorBlendStateCreateInfo::default().attachments(&premultiplied);
    let any_size = vk::PipelineDynamicStateCreateInfo::default()
        .dynamic_states(&[vk::DynamicState::VIEWPORT, vk::DynamicState::SCISSOR]);
    let info = vk::GraphicsPipelineCreateInfo::default()
        .stages(&stages)
        .vertex_input_state(&input)
        .input_assembly_state(&triangles)
        .viewport_state(&one_viewport)
        .rasterization_state(&filled)
        .multisample_state(&one_sample)
        .color_blend_state(&blend)
        .dynamic_state(&any_size)
        .layout(layout)
        .render_pass(pass);
    // SAFETY: the create info is complete and all that it names is alive.
    unsafe {
        let made = device.create_graphics_pipelines(vk::PipelineCache::null(), &[info], None);
        let made = made.map_err(|(_, result)| result);
        Ok(Owned::new(
            context,
            made.during("vkCreateGraphicsPipelines")?[0],
        ))
    }
}
