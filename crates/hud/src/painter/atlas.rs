//! The font atlas, which is the only texture.

use ash::vk::{self, AccessFlags as Access, ImageLayout, PipelineStageFlags as Stage};
use inflight_vulkan::{Context, During as _, Error, Owned, device_memory};

/// The image is made once, as large as egui may let the atlas grow, so that new glyphs never make
/// a frame allocate.
pub const ATLAS_SIDE: u32 = 2048;
const FORMAT: vk::Format = vk::Format::R8_UNORM;
const WHOLE: vk::ImageSubresourceRange = vk::ImageSubresourceRange {
    aspect_mask: vk::ImageAspectFlags::COLOR,
    base_mip_level: 0,
    level_count: 1,
    base_array_layer: 0,
    layer_count: 1,
};

pub struct Atlas {
    pub set: vk::DescriptorSet,
    _pool: Owned<vk::DescriptorPool>,
    pub set_layout: Owned<vk::DescriptorSetLayout>,
    _sampler: Owned<vk::Sampler>,
    _view: Owned<vk::ImageView>,
    image: Owned<vk::Image>,
    _memory: Owned<vk::DeviceMemory>,
    layout: ImageLayout,
}

impl Atlas {
    /// # Safety
    /// The value is not dropped while the GPU uses it.
    pub unsafe fn new(context: &Context) -> Result<Self, Error> {
        let (device, kind) = (context.device(), vk::DescriptorType::COMBINED_IMAGE_SAMPLER);
        let image = vk::ImageCreateInfo::default()
            .image_type(vk::ImageType::TYPE_2D)
            .format(FORMAT)
            .extent(
                vk::Extent2D::default()
                    .width(ATLAS_SIDE)
                    .height(ATLAS_SIDE)
                    .into(),
            )
            .mip_levels(1)
            .array_layers(1)
            .samples(vk::SampleCountFlags::TYPE_1)
            .usage(vk::ImageUsageFlags::SAMPLED | vk::ImageUsageFlags::TRANSFER_DST);
        let bindings = [vk::DescriptorSetLayoutBinding::default()
            .descriptor_type(kind)
            .descriptor_count(1)
            .stage_flags(vk::ShaderStageFlags::FRAGMENT)];
        let set_layout = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
        let sizes = [vk::DescriptorPoolSize::default()
            .ty(kind)
            .descriptor_count(1)];
        let pool = vk::DescriptorPoolCreateInfo::default()
            .max_sets(1)
            .pool_sizes(&sizes);
        // SAFETY: each create info is complete, and names only what has just been made.
        unsafe {
            let image = device.create_image(&image, None).during("vkCreateImage")?;
            let image = Owned::new(context, image);
            let memory = device_memory(context, device.get_image_memory_requirements(*image))?;
            (device.bind_image_memory(*image, *memory, 0)).during("vkBindImageMemory")?;
            let view = view_of(context, *image, FORMAT)?;
            let sampler = device.create_sampler(&Default::default(), None);
            let sampler = Owned::new(context, sampler.during("vkCreateSampler")?);
            let set_layout = device.create_descriptor_set_layout(&set_layout, None);
            let set_layout = Owned::new(context, set_layout.during("vkCreateDescriptorSetLayout")?);
            let pool = device.create_descriptor_pool(&pool, None);
            let pool = Owned::new(context, pool.during("vkCreateDescriptorPool")?);

            let one_set = vk::DescriptorSetAllocateInfo::default()
                .descriptor_pool(*pool)
                .set_layouts(std::slice::from_ref(&*set_layout));
            let set =
                (device.allocate_descriptor_sets(&one_set)).during("vkAllocateDescriptorSets")?[0];
            let texture = [vk::DescriptorImageInfo {
                sampler: *sampler,
                image_view: *view,
                image_layout: ImageLayout::SHADER_READ_ONLY_OPTIMAL,
            }];
            let write = vk::WriteDescriptorSet::default()
                .dst_set(set)
                .descriptor_type(kind)
                .image_info(&texture);
            device.update_descriptor_sets(&[write], &[]);
            Ok(Self {
                set,
                _pool: pool,
                set_layout,
                _sampler: sampler,
                _view: view,
                image,
                _memory: memory,
                layout: ImageLayout::UNDEFINED,
            })
        }
    }

    /// # Safety
    /// `commands` is recording, outside a pass. `buffer` has the texels of `area` at `offset`.
    pub unsafe fn upload(
        &mut self,
        commands: vk::CommandBuffer,
        buffer: vk::Buffer,
        offset: usize,
        area: vk::Rect2D,
    ) {
        let layers = vk::ImageSubresourceLayers::default()
            .aspect_mask(WHOLE.aspect_mask)
            .layer_count(1);
        let copy = vk::BufferImageCopy::default()
            .buffer_offset(offset as u64)
            .image_subresource(layers)
            .image_offset(vk::Offset3D::default().x(area.offset.x).y(area.offset.y))
            .image_extent(area.extent.into());
        // SAFETY: the caller's promise.
        unsafe {
            self.transition(
                commands,
                ImageLayout::TRANSFER_DST_OPTIMAL,
                Access::TRANSFER_WRITE,
            );
            let device = self.image.device();
            device.cmd_copy_buffer_to_image(commands, buffer, *self.image, self.layout, &[copy]);
            self.transition(
                commands,
                ImageLayout::SHADER_READ_ONLY_OPTIMAL,
                Access::SHADER_READ,
            );
        }
    }

    unsafe fn transition(
        &mut self,
        commands: vk::CommandBuffer,
        layout: ImageLayout,
        next: Access,
    ) {
        let barrier = vk::ImageMemoryBarrier::default()
            .src_access_mask(Access::TRANSFER_WRITE)
            .dst_access_mask(next)
            .old_layout(std::mem::replace(&mut self.layout, layout))
            .new_layout(layout)
            .src_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
            .dst_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
            .image(*self.image)
            .subresource_range(WHOLE);
        let (device, users) = (
            self.image.device(),
            Stage::TRANSFER | Stage::FRAGMENT_SHADER,
        );
        // SAFETY: `commands` is recording, outside a pass.
        unsafe {
            device.cmd_pipeline_barrier(
                commands,
                users,
                users,
                Default::default(),
                &[],
                &[],
                &[barrier],
            );
        }
    }
}

/// # Safety
/// `image` is the device's, in this format. The view is not dropped while the GPU uses it.
pub unsafe fn view_of(
    context: &Context,
    image: vk::Image,
    format: vk::Format,
) -> Result<Owned<vk::ImageView>, Error> {
    let info = vk::ImageViewCreateInfo::default()
        .image(image)
        .view_type(vk::ImageViewType::TYPE_2D)
        .format(format)
        .subresource_range(WHOLE);
    // SAFETY: the caller's promise.
    unsafe {
        let view = context.device().create_image_view(&info, None);
        Ok(Owned::new(context, view.during("vkCreateImageView")?))
    }
}
