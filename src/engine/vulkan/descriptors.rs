//! Descriptor sets that are written once.

use super::{Buffer, Gpu, Image};
use crate::frames::{During, Owned};
use anyhow::Result;
use ash::vk;

/// What one binding points to.
#[derive(Clone, Copy)]
pub enum Binding<'a> {
    Uniform(&'a Buffer),
    Storage(&'a Buffer),
    /// Part of a storage buffer: an aligned offset and a length, in bytes.
    Part(&'a Buffer, usize, usize),
    /// Read without filtering: the scene and the glyphs both lie on whole pixels.
    Texture(&'a Image),
    /// An image in the layout `GENERAL`.
    StorageImage(&'a Image),
}

impl Binding<'_> {
    fn kind(&self) -> vk::DescriptorType {
        match self {
            Self::Uniform(_) => vk::DescriptorType::UNIFORM_BUFFER,
            Self::Storage(_) | Self::Part(..) => vk::DescriptorType::STORAGE_BUFFER,
            Self::Texture(_) => vk::DescriptorType::COMBINED_IMAGE_SAMPLER,
            Self::StorageImage(_) => vk::DescriptorType::STORAGE_IMAGE,
        }
    }
}

/// A set in a pool of its own, so that it can be retired together with what it points to.
pub struct DescriptorSet {
    pub(super) raw: vk::DescriptorSet,
    _pool: Owned<vk::DescriptorPool>,
    _layout: Owned<vk::DescriptorSetLayout>,
    _samplers: Vec<Owned<vk::Sampler>>,
}

impl DescriptorSet {
    /// The layout of a set with one storage buffer.
    pub const STORAGE: &[vk::DescriptorType] = &[vk::DescriptorType::STORAGE_BUFFER];
    /// The layout of a set with two storage buffers.
    pub const STORAGE_PAIR: &[vk::DescriptorType] = &[vk::DescriptorType::STORAGE_BUFFER; 2];
    /// The layout of a set with one texture.
    pub const TEXTURE: &[vk::DescriptorType] = &[vk::DescriptorType::COMBINED_IMAGE_SAMPLER];

    /// The bindings are numbered from 0.
    pub fn new(gpu: &Gpu, bindings: &[Binding]) -> Result<Self> {
        Self::numbered(
            gpu,
            &(0..).zip(bindings.iter().copied()).collect::<Vec<_>>(),
        )
    }

    pub fn numbered(gpu: &Gpu, bindings: &[(u32, Binding)]) -> Result<Self> {
        let device = gpu.device();
        let kinds: Vec<_> = bindings
            .iter()
            .map(|(number, binding)| (*number, binding.kind()))
            .collect();
        let layout = layout(gpu, &kinds)?;
        let sizes: Vec<_> = kinds
            .iter()
            .map(|&(_, ty)| vk::DescriptorPoolSize {
                ty,
                descriptor_count: 1,
            })
            .collect();
        let pool_info = vk::DescriptorPoolCreateInfo::default()
            .max_sets(1)
            .pool_sizes(&sizes);
        // SAFETY: the create info is complete.
        let pool = unsafe {
            let made = device.create_descriptor_pool(&pool_info, None);
            gpu.own("vkCreateDescriptorPool", made)?
        };
        let info = vk::DescriptorSetAllocateInfo::default()
            .descriptor_pool(*pool)
            .set_layouts(std::slice::from_ref(&*layout));
        // SAFETY: the pool has room for exactly this layout.
        let sets = unsafe { device.allocate_descriptor_sets(&info) };
        let raw = sets.during("vkAllocateDescriptorSets")?[0];
        let mut samplers = Vec::new();
        for (number, binding) in bindings {
            let write = vk::WriteDescriptorSet::default()
                .dst_set(raw)
                .dst_binding(*number)
                .descriptor_type(binding.kind());
            let (buffers, images);
            let write = match *binding {
                Binding::Uniform(buffer) | Binding::Storage(buffer) => {
                    buffers = [vk::DescriptorBufferInfo::default()
                        .buffer(*buffer.raw)
                        .range(vk::WHOLE_SIZE)];
                    write.buffer_info(&buffers)
                }
                Binding::Part(buffer, offset, bytes) => {
                    buffers = [vk::DescriptorBufferInfo::default()
                        .buffer(*buffer.raw)
                        .offset(offset as u64)
                        .range(bytes as u64)];
                    write.buffer_info(&buffers)
                }
                Binding::StorageImage(image) => {
                    images = [vk::DescriptorImageInfo::default()
                        .image_view(*image.view)
                        .image_layout(vk::ImageLayout::GENERAL)];
                    write.image_info(&images)
                }
                Binding::Texture(image) => {
                    let sampler = samplers.push_mut(sampler(gpu)?);
                    images = [vk::DescriptorImageInfo {
                        sampler: **sampler,
                        image_view: *image.view,
                        image_layout: vk::ImageLayout::SHADER_READ_ONLY_OPTIMAL,
                    }];
                    write.image_info(&images)
                }
            };
            // SAFETY: the set is new, so nothing uses it, and the write's type is the binding's.
            unsafe { device.update_descriptor_sets(&[write], &[]) }
        }
        Ok(Self {
            raw,
            _pool: pool,
            _layout: layout,
            _samplers: samplers,
        })
    }
}

/// Layouts with the same kinds are compatible, so sets and pipelines each make their own.
pub(super) fn layout(
    gpu: &Gpu,
    kinds: &[(u32, vk::DescriptorType)],
) -> Result<Owned<vk::DescriptorSetLayout>> {
    let binding = |&(number, kind)| {
        vk::DescriptorSetLayoutBinding::default()
            .binding(number)
            .descriptor_type(kind)
            .descriptor_count(1)
            .stage_flags(super::pipeline::STAGES)
    };
    let bindings: Vec<_> = kinds.iter().map(binding).collect();
    let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
    // SAFETY: the create info is complete.
    unsafe {
        let made = gpu.device().create_descriptor_set_layout(&info, None);
        gpu.own("vkCreateDescriptorSetLayout", made)
    }
}

fn sampler(gpu: &Gpu) -> Result<Owned<vk::Sampler>> {
    let clamp = vk::SamplerAddressMode::CLAMP_TO_EDGE;
    let info = vk::SamplerCreateInfo::default()
        .address_mode_u(clamp)
        .address_mode_v(clamp);
    // SAFETY: the create info is complete.
    unsafe { gpu.own("vkCreateSampler", gpu.device().create_sampler(&info, None)) }
}
