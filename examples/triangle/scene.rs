//! The triangle's render pass and pipeline. Nothing here knows about frames in flight.

use crate::common::shader::{self, DescriptorSet, Layout};
use crate::common::{Result, buffer::Buffer, gpu::Gpu};
use ash::vk;
use inflight::frames::{Owned, Swapchain};

pub struct Scene {
    pipeline: Owned<vk::Pipeline>,
    layout: Layout,
    pass: Owned<vk::RenderPass>,
    format: vk::Format,
}

/// One for each frame in flight.
pub struct Uniforms {
    buffer: Buffer<[f32; 4]>,
    set: DescriptorSet,
}

impl Uniforms {
    pub fn write(&mut self, angle: f32, extent: vk::Extent2D) {
        let (width, height) = (extent.width as f32, extent.height as f32);
        let side = width.min(height);
        self.buffer.write([side / width, side / height, angle, 0.0]);
    }
}

/// One for each swapchain image.
pub struct Target {
    framebuffer: Owned<vk::Framebuffer>,
    _view: Owned<vk::ImageView>,
    pub extent: vk::Extent2D,
}

impl Scene {
    pub fn new(gpu: &Gpu, format: vk::Format) -> Result<Self> {
        let pass = render_pass(gpu, format)?;
        let layout = Layout::new(gpu, &[vk::DescriptorType::UNIFORM_BUFFER])?;
        let pipeline = pipeline(gpu, *pass, &layout)?;
        Ok(Self {
            pipeline,
            layout,
            pass,
            format,
        })
    }

    pub fn uniforms(&self, gpu: &Gpu) -> Result<Uniforms> {
        let buffer = Buffer::new(gpu, [0.0; _])?;
        let set = self.layout.bind(gpu, &[*buffer.raw])?;
        Ok(Uniforms { buffer, set })
    }

    pub fn targets(&self, gpu: &Gpu, swapchain: &Swapchain) -> Result<Vec<Target>> {
        let extent = swapchain.extent();
        let whole = vk::ImageSubresourceRange::default()
            .aspect_mask(vk::ImageAspectFlags::COLOR)
            .level_count(1)
            .layer_count(1);
        let target = |&image| {
            let info = vk::ImageViewCreateInfo::default()
                .image(image)
                .view_type(vk::ImageViewType::TYPE_2D)
                .format(self.format)
                .subresource_range(whole);
            // SAFETY: the image has this format and extent. The ring is drained before a target is dropped.
            unsafe {
                let view = Owned::new(&gpu.context, gpu.device().create_image_view(&info, None)?);
                let info = vk::FramebufferCreateInfo::default()
                    .render_pass(*self.pass)
                    .attachments(std::slice::from_ref(&view))
                    .width(extent.width)
                    .height(extent.height)
                    .layers(1);
                let framebuffer =
                    Owned::new(&gpu.context, gpu.device().create_framebuffer(&info, None)?);
                Ok(Target {
                    framebuffer,
                    _view: view,
                    extent,
                })
            }
        };
        swapchain.images().iter().map(target).collect()
    }

    pub fn record(&self, commands: vk::CommandBuffer, uniforms: &Uniforms, target: &Target) {
        let (device, graphics) = (self.pipeline.device(), vk::PipelineBindPoint::GRAPHICS);
        let black = [vk::ClearValue::default()];
        let begin = vk::RenderPassBeginInfo::default()
            .render_pass(*self.pass)
            .framebuffer(*target.framebuffer)
            .render_area(target.extent.into())
            .clear_values(&black);
        let viewport = vk::Viewport::default()
            .width(target.extent.width as f32)
            .height(target.extent.height as f32)
            .max_depth(1.0);
        // SAFETY: `commands` is recording, and the set and the target were made for this pipeline.
        unsafe {
            device.cmd_begin_render_pass(commands, &begin, vk::SubpassContents::INLINE);
            device.cmd_bind_pipeline(commands, graphics, *self.pipeline);
            device.cmd_bind_descriptor_sets(
                commands,
                graphics,
                *self.layout.pipeline,
                0,
                &[uniforms.set.raw],
                &[],
            );
            device.cmd_set_viewport(commands, 0, &[viewport]);
            device.cmd_set_scissor(commands, 0, &[target.extent.into()]);
            device.cmd_draw(commands, 3, 1, 0, 0);
            device.cmd_end_render_pass(commands);
        }
    }
}

fn render_pass(gpu: &Gpu, format: vk::Format) -> Result<Owned<vk::RenderPass>> {
    let window = [vk::AttachmentDescription {
        format,
        samples: vk::SampleCountFlags::TYPE_1,
        load_op: vk::AttachmentLoadOp::CLEAR,
        final_layout: vk::ImageLayout::PRESENT_SRC_KHR,
        ..Default::default()
    }];
    let color =
        [vk::AttachmentReference::default().layout(vk::ImageLayout::COLOR_ATTACHMENT_OPTIMAL)];
    let draw = [vk::SubpassDescription::default().color_attachments(&color)];
    // It puts the change of layout after the wait for the image.
    let after_acquire = [vk::SubpassDependency {
        src_subpass: vk::SUBPASS_EXTERNAL,
        src_stage_mask: vk::PipelineStageFlags::COLOR_ATTACHMENT_OUTPUT,
        dst_stage_mask: vk::PipelineStageFlags::COLOR_ATTACHMENT_OUTPUT,
        dst_access_mask: vk::AccessFlags::COLOR_ATTACHMENT_WRITE,
        ..Default::default()
    }];
    let info = vk::RenderPassCreateInfo::default()
        .attachments(&window)
        .subpasses(&draw)
        .dependencies(&after_acquire);
    // SAFETY: the create info is complete, and the scene is dropped after the ring.
    Ok(unsafe { Owned::new(&gpu.context, gpu.device().create_render_pass(&info, None)?) })
}

fn pipeline(gpu: &Gpu, pass: vk::RenderPass, layout: &Layout) -> Result<Owned<vk::Pipeline>> {
    let vertex = shader::module(
        gpu,
        include_bytes!("../../assets/spirv/example_triangle.vert.spv"),
    )?;
    let fragment = shader::module(
        gpu,
        include_bytes!("../../assets/spirv/example_triangle.frag.spv"),
    )?;
    let stages = [
        shader::stage(&vertex, vk::ShaderStageFlags::VERTEX),
        shader::stage(&fragment, vk::ShaderStageFlags::FRAGMENT),
    ];
    let no_vertices = vk::PipelineVertexInputStateCreateInfo::default();
    let triangles = vk::PipelineInputAssemblyStateCreateInfo::default()
        .topology(vk::PrimitiveTopology::TRIANGLE_LIST);
    let one_viewport = vk::PipelineViewportStateCreateInfo::default()
        .viewport_count(1)
        .scissor_count(1);
    let filled = vk::PipelineRasterizationStateCreateInfo::default().line_width(1.0);
    let one_sample = vk::PipelineMultisampleStateCreateInfo::default()
        .rasterization_samples(vk::SampleCountFlags::TYPE_1);
    let opaque = [vk::PipelineColorBlendAttachmentState::default()
        .color_write_mask(vk::ColorComponentFlags::RGBA)];
    let opaque = vk::PipelineColorBlendStateCreateInfo::default().attachments(&opaque);
    let any_size = vk::PipelineDynamicStateCreateInfo::default()
        .dynamic_states(&[vk::DynamicState::VIEWPORT, vk::DynamicState::SCISSOR]);
    let info = vk::GraphicsPipelineCreateInfo::default()
        .stages(&stages)
        .vertex_input_state(&no_vertices)
        .input_assembly_state(&triangles)
        .viewport_state(&one_viewport)
        .rasterization_state(&filled)
        .multisample_state(&one_sample)
        .color_blend_state(&opaque)
        .dynamic_state(&any_size)
        .layout(*layout.pipeline)
        .render_pass(pass);
    // SAFETY: the create info is complete, and the scene is dropped after the ring.
    unsafe {
        let made = gpu
            .device()
            .create_graphics_pipelines(vk::PipelineCache::null(), &[info], None);
        Ok(Owned::new(
            &gpu.context,
            made.map_err(|(_, error)| error)?[0],
        ))
    }
}
