//! A pass that draws over a swapchain's images and keeps what is in them.

use crate::painter::{Encoding, MeshBuffer, Painter, view_of};
use ash::vk;
use inflight_vulkan::{Context, During as _, Error, Owned};

pub struct Target {
    pipeline: Owned<vk::Pipeline>,
    framebuffers: Vec<(Owned<vk::Framebuffer>, Owned<vk::ImageView>)>,
    pass: Owned<vk::RenderPass>,
    extent: vk::Extent2D,
}

impl Target {
    /// # Safety
    /// The images are colour attachments of this format and extent. The value is not dropped while
    /// the GPU uses it.
    pub unsafe fn new(
        context: &Context,
        painter: &Painter,
        images: &[vk::Image],
        format: vk::SurfaceFormatKHR,
        extent: vk::Extent2D,
    ) -> Result<Self, Error> {
        // SAFETY: the caller's promise, and each create info is complete.
        unsafe {
            let pass = render_pass(context, format.format)?;
            let framebuffer = |&image| {
                let view = view_of(context, image, format.format)?;
                let info = vk::FramebufferCreateInfo::default()
                    .render_pass(*pass)
                    .attachments(std::slice::from_ref(&*view))
                    .width(extent.width)
                    .height(extent.height)
                    .layers(1);
                let made = context.device().create_framebuffer(&info, None);
                Ok((
                    Owned::new(context, made.during("vkCreateFramebuffer")?),
                    view,
                ))
            };
            Ok(Self {
                pipeline: painter.pipeline(*pass, Encoding::of(format))?,
                framebuffers: images
                    .iter()
                    .map(framebuffer)
                    .collect::<Result<_, Error>>()?,
                pass,
                extent,
            })
        }
    }

    /// # Safety
    /// `commands` is recording, outside a pass, and `painter` has prepared `meshes` in it.
    pub unsafe fn draw(
        &self,
        commands: vk::CommandBuffer,
        image: usize,
        painter: &Painter,
        meshes: &MeshBuffer,
    ) -> Result<(), Error> {
        let (framebuffer, _) = (self.framebuffers.get(image))
            .ok_or(Error::Misuse("the image is not of the HUD's swapchain"))?;
        let Some(area) = painter.bounds(self.extent) else {
            return Ok(());
        };
        let begin = vk::RenderPassBeginInfo::default()
            .render_pass(*self.pass)
            .framebuffer(**framebuffer)
            .render_area(area);
        let device = self.pass.device();
        // SAFETY: the caller's promise, and the pipeline was made for this pass.
        unsafe {
            device.cmd_begin_render_pass(commands, &begin, vk::SubpassContents::INLINE);
            painter.draw(commands, *self.pipeline, meshes, self.extent);
            device.cmd_end_render_pass(commands);
        }
        Ok(())
    }
}

unsafe fn render_pass(
    context: &Context,
    format: vk::Format,
) -> Result<Owned<vk::RenderPass>, Error> {
    use vk::{AccessFlags as Access, PipelineStageFlags as Stage};
    let attachments = [vk::AttachmentDescription::default()
        .format(format)
        .samples(vk::SampleCountFlags::TYPE_1)
        .load_op(vk::AttachmentLoadOp::LOAD)
        .stencil_load_op(vk::AttachmentLoadOp::DONT_CARE)
        .stencil_store_op(vk::AttachmentStoreOp::DONT_CARE)
        .initial_layout(vk::ImageLayout::PRESENT_SRC_KHR)
        .final_layout(vk::ImageLayout::PRESENT_SRC_KHR)];
    let colors =
        [vk::AttachmentReference::default().layout(vk::ImageLayout::COLOR_ATTACHMENT_OPTIMAL)];
    let subpasses = [vk::SubpassDescription::default().color_attachments(&colors)];
    // The program may have written the image in any stage.
    let dependencies = [
        vk::SubpassDependency::default()
            .src_subpass(vk::SUBPASS_EXTERNAL)
            .src_stage_mask(Stage::ALL_COMMANDS)
            .src_access_mask(Access::MEMORY_WRITE)
            .dst_stage_mask(Stage::COLOR_ATTACHMENT_OUTPUT)
            .dst_access_mask(Access::COLOR_ATTACHMENT_READ | Access::COLOR_ATTACHMENT_WRITE),
        vk::SubpassDependency::default()
            .dst_subpass(vk::SUBPASS_EXTERNAL)
            .src_stage_mask(Stage::COLOR_ATTACHMENT_OUTPUT)
            .src_access_mask(Access::COLOR_ATTACHMENT_WRITE)
            .dst_stage_mask(Stage::ALL_COMMANDS)
            .dst_access_mask(Access::MEMORY_READ),
    ];
    let info = vk::RenderPassCreateInfo::default()
        .attachments(&attachments)
        .subpasses(&subpasses)
        .dependencies(&dependencies);
    // SAFETY: the create info is complete.
    unsafe {
        let made = context.device().create_render_pass(&info, None);
        Ok(Owned::new(context, made.during("vkCreateRenderPass")?))
    }
}
