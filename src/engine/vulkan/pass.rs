//! Render passes with one colour attachment, and what they draw into.

use super::memory::view_of;
use super::{Gpu, Image};
use crate::frames::{Owned, Swapchain};
use anyhow::Result;
use ash::vk;
use std::sync::Arc;

/// Clears its attachment and leaves it in one layout. Passes of one format share pipelines.
pub struct RenderPass {
    pub(super) raw: Owned<vk::RenderPass>,
    pub format: vk::Format,
}

impl RenderPass {
    pub fn new(gpu: &Gpu, format: vk::Format, final_layout: vk::ImageLayout) -> Result<Self> {
        let attachments = [vk::AttachmentDescription::default()
            .format(format)
            .samples(vk::SampleCountFlags::TYPE_1)
            .load_op(vk::AttachmentLoadOp::CLEAR)
            .stencil_load_op(vk::AttachmentLoadOp::DONT_CARE)
            .stencil_store_op(vk::AttachmentStoreOp::DONT_CARE)
            .final_layout(final_layout)];
        let colors = [vk::AttachmentReference {
            attachment: 0,
            layout: vk::ImageLayout::COLOR_ATTACHMENT_OPTIMAL,
        }];
        let subpasses = [vk::SubpassDescription::default().color_attachments(&colors)];
        let (all, output) = (
            vk::PipelineStageFlags::ALL_COMMANDS,
            vk::PipelineStageFlags::COLOR_ATTACHMENT_OUTPUT,
        );
        // They order the two layout changes against the commands around the pass.
        let dependencies = [
            vk::SubpassDependency::default()
                .src_subpass(vk::SUBPASS_EXTERNAL)
                .src_stage_mask(all)
                .dst_stage_mask(output)
                .dst_access_mask(
                    vk::AccessFlags::COLOR_ATTACHMENT_READ
                        | vk::AccessFlags::COLOR_ATTACHMENT_WRITE,
                ),
            vk::SubpassDependency::default()
                .dst_subpass(vk::SUBPASS_EXTERNAL)
                .src_stage_mask(output)
                .src_access_mask(vk::AccessFlags::COLOR_ATTACHMENT_WRITE)
                .dst_stage_mask(all)
                .dst_access_mask(vk::AccessFlags::MEMORY_READ),
        ];
        let info = vk::RenderPassCreateInfo::default()
            .attachments(&attachments)
            .subpasses(&subpasses)
            .dependencies(&dependencies);
        // SAFETY: the create info is complete.
        let raw = unsafe {
            let made = gpu.device().create_render_pass(&info, None);
            gpu.own("vkCreateRenderPass", made)?
        };
        Ok(Self { raw, format })
    }
}

pub struct Framebuffer {
    pub(super) raw: Owned<vk::Framebuffer>,
    _view: Owned<vk::ImageView>,
    pub extent: vk::Extent2D,
}

impl Framebuffer {
    /// One for each image. The swapchain was built in the pass's format.
    pub fn for_swapchain(gpu: &Gpu, pass: &RenderPass, swapchain: &Swapchain) -> Result<Vec<Self>> {
        // SAFETY: these are the swapchain's present images, at its extent.
        swapchain
            .images()
            .iter()
            .map(|&image| unsafe { Self::new(gpu, pass, image, swapchain.extent()) })
            .collect()
    }

    /// # Safety
    /// `image` is a live colour attachment of this extent, in the pass's format.
    unsafe fn new(
        gpu: &Gpu,
        pass: &RenderPass,
        image: vk::Image,
        extent: vk::Extent2D,
    ) -> Result<Self> {
        // SAFETY: the caller's promise.
        unsafe {
            let view = view_of(gpu, image, pass.format)?;
            let info = vk::FramebufferCreateInfo::default()
                .render_pass(*pass.raw)
                .attachments(std::slice::from_ref(&*view))
                .width(extent.width)
                .height(extent.height)
                .layers(1);
            let made = gpu.device().create_framebuffer(&info, None);
            Ok(Self {
                raw: gpu.own("vkCreateFramebuffer", made)?,
                _view: view,
                extent,
            })
        }
    }
}

/// An image of our own to draw into, and then to sample or copy.
pub struct Canvas {
    pub framebuffer: Framebuffer,
    pub image: Image,
}

impl Canvas {
    pub fn new(
        gpu: &Arc<Gpu>,
        name: &str,
        pass: &RenderPass,
        extent: vk::Extent2D,
    ) -> Result<Self> {
        let usage = vk::ImageUsageFlags::COLOR_ATTACHMENT
            | vk::ImageUsageFlags::SAMPLED
            | vk::ImageUsageFlags::TRANSFER_SRC;
        let image = Image::new(gpu, name, pass.format, extent, usage)?;
        // SAFETY: the image was just made to fit, and outlives the framebuffer beside it.
        let framebuffer = unsafe { Framebuffer::new(gpu, pass, *image.raw, extent) }?;
        Ok(Self { framebuffer, image })
    }
}
