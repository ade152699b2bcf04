//! Buffers and images, with their memory.

use super::Gpu;
use crate::frames::{During, Owned};
use anyhow::{Context as _, Result};
use ash::vk;
use gpu_allocator::MemoryLocation;
use gpu_allocator::vulkan::{Allocation, AllocationCreateDesc, AllocationScheme};
use std::sync::Arc;

/// The only level and layer of every image here.
pub(super) const WHOLE_IMAGE: vk::ImageSubresourceRange = vk::ImageSubresourceRange {
    aspect_mask: vk::ImageAspectFlags::COLOR,
    base_mip_level: 0,
    level_count: 1,
    base_array_layer: 0,
    layer_count: 1,
};

struct Memory {
    allocation: Allocation,
    gpu: Arc<Gpu>,
}

impl Memory {
    fn new(
        gpu: &Arc<Gpu>,
        name: &str,
        requirements: vk::MemoryRequirements,
        location: MemoryLocation,
        linear: bool,
    ) -> Result<Self> {
        let allocation_scheme = AllocationScheme::GpuAllocatorManaged;
        let desc = AllocationCreateDesc {
            name,
            requirements,
            location,
            linear,
            allocation_scheme,
        };
        let allocation = gpu.allocator().allocate(&desc);
        let allocation = allocation
            .with_context(|| format!("cannot allocate {} bytes for {name}", requirements.size))?;
        Ok(Self {
            allocation,
            gpu: gpu.clone(),
        })
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        if self.gpu.context.is_hung() {
            // The GPU may still use the memory. Leak the allocator too, which would free it on drop.
            return std::mem::forget(self.gpu.clone());
        }
        // This fails only for an allocation of another allocator.
        let _ = self
            .gpu
            .allocator()
            .free(std::mem::take(&mut self.allocation));
    }
}

pub struct Buffer {
    pub(super) raw: Owned<vk::Buffer>,
    memory: Memory,
    size: usize,
}

impl Buffer {
    pub fn new(
        gpu: &Arc<Gpu>,
        name: &str,
        size: usize,
        usage: vk::BufferUsageFlags,
        location: MemoryLocation,
    ) -> Result<Self> {
        let device = gpu.device();
        let mut info = vk::BufferCreateInfo::default()
            .size(size.max(1) as u64)
            .usage(usage);
        if gpu.families.len() > 1 {
            // Concurrent sharing avoids ownership transfers, and only images are slowed by it.
            info = info
                .sharing_mode(vk::SharingMode::CONCURRENT)
                .queue_family_indices(&gpu.families);
        }
        // SAFETY: the create info is complete, and the memory fits the buffer's requirements.
        unsafe {
            let raw = gpu.own("vkCreateBuffer", device.create_buffer(&info, None))?;
            let needs = device.get_buffer_memory_requirements(*raw);
            let memory = Memory::new(gpu, name, needs, location, true)?;
            let allocation = &memory.allocation;
            device
                .bind_buffer_memory(*raw, allocation.memory(), allocation.offset())
                .during("vkBindBufferMemory")?;
            Ok(Self { raw, memory, size })
        }
    }

    /// A buffer on the GPU, for shaders and copies.
    pub fn storage(gpu: &Arc<Gpu>, name: &str, size: usize) -> Result<Self> {
        use vk::BufferUsageFlags as Usage;
        Self::new(
            gpu,
            name,
            size,
            Usage::STORAGE_BUFFER | Usage::TRANSFER_SRC | Usage::TRANSFER_DST,
            MemoryLocation::GpuOnly,
        )
    }

    /// A buffer in host memory, for the CPU to write and the GPU to copy from.
    pub fn staging(gpu: &Arc<Gpu>, name: &str, size: usize) -> Result<Self> {
        // `CpuToGpu` prefers the GPU's own memory, so the CPU's writes would cross the bus, not the copy.
        Self::new(
            gpu,
            name,
            size,
            vk::BufferUsageFlags::TRANSFER_SRC,
            MemoryLocation::GpuToCpu,
        )
    }

    /// A buffer for the GPU to copy into and the CPU to read.
    pub fn readback(gpu: &Arc<Gpu>, name: &str, size: usize) -> Result<Self> {
        Self::new(
            gpu,
            name,
            size,
            vk::BufferUsageFlags::TRANSFER_DST,
            MemoryLocation::GpuToCpu,
        )
    }

    pub fn size(&self) -> usize {
        self.size
    }

    pub fn bytes(&self) -> Result<&[u8]> {
        self.memory
            .allocation
            .mapped_slice()
            .and_then(|bytes| bytes.get(..self.size))
            .context("buffer is not mapped")
    }

    pub fn bytes_mut(&mut self) -> Result<&mut [u8]> {
        self.memory
            .allocation
            .mapped_slice_mut()
            .and_then(|bytes| bytes.get_mut(..self.size))
            .context("buffer is not mapped")
    }

    pub fn write(&mut self, offset: usize, bytes: &[u8]) -> Result<()> {
        self.bytes_mut()?
            .get_mut(offset..offset + bytes.len())
            .context("write past the end of a buffer")?
            .copy_from_slice(bytes);
        Ok(())
    }

    /// Passes the contents to `take` piece by piece, once the graphics queue's earlier work is done.
    pub fn read_back(&self, mut take: impl FnMut(&[u8])) -> Result<()> {
        // Host-visible memory is slow to allocate, and may be scarcer than the GPU's.
        const PIECE: usize = 8 << 20;
        let gpu = &self.memory.gpu;
        let piece = Self::readback(gpu, "a copy for the CPU", self.size.min(PIECE))?;
        for offset in (0..self.size).step_by(PIECE) {
            gpu.run_once(|commands| commands.copy_part((self, offset), (&piece, 0), PIECE))?;
            take(&piece.bytes()?[..PIECE.min(self.size - offset)]);
        }
        Ok(())
    }
}

/// A colour image, with its view.
pub struct Image {
    pub(super) view: Owned<vk::ImageView>,
    pub(super) raw: Owned<vk::Image>,
    _memory: Memory,
    pub extent: vk::Extent2D,
    /// 1 unless it is a 3D image.
    pub depth: u32,
}

impl Image {
    pub fn new(
        gpu: &Arc<Gpu>,
        name: &str,
        format: vk::Format,
        extent: vk::Extent2D,
        usage: vk::ImageUsageFlags,
    ) -> Result<Self> {
        let limits = &gpu.adapter.limits;
        let most = limits
            .max_image_dimension2_d
            .min(limits.max_framebuffer_width)
            .min(limits.max_framebuffer_height);
        if [extent.width, extent.height]
            .iter()
            .any(|side| !(1..=most).contains(side))
        {
            let (width, height) = (extent.width, extent.height);
            let message = format!(
                "{name} cannot be {width}x{height}: this device's range is 1 to {most} a side"
            );
            anyhow::bail!(crate::engine::BadInput(message));
        }
        let info = vk::ImageCreateInfo::default().format(format).usage(usage);
        Self::create(gpu, name, info, &[extent.width, extent.height])
    }

    /// An image for shaders and copies on any queue. Its one to three `sides` are within the device's limits.
    pub fn storage(gpu: &Arc<Gpu>, name: &str, format: vk::Format, sides: &[u32]) -> Result<Self> {
        use vk::ImageUsageFlags as Usage;
        let mut info = vk::ImageCreateInfo::default()
            .format(format)
            .usage(Usage::STORAGE | Usage::TRANSFER_SRC | Usage::TRANSFER_DST);
        if gpu.families.len() > 1 {
            info = info
                .sharing_mode(vk::SharingMode::CONCURRENT)
                .queue_family_indices(&gpu.families);
        }
        Self::create(gpu, name, info, sides)
    }

    fn create(
        gpu: &Arc<Gpu>,
        name: &str,
        info: vk::ImageCreateInfo,
        sides: &[u32],
    ) -> Result<Self> {
        let device = gpu.device();
        let [width, height, depth] = [0, 1, 2].map(|axis| sides.get(axis).copied().unwrap_or(1));
        let (kind, view_kind) = match sides.len() {
            1 => (vk::ImageType::TYPE_1D, vk::ImageViewType::TYPE_1D),
            2 => (vk::ImageType::TYPE_2D, vk::ImageViewType::TYPE_2D),
            _ => (vk::ImageType::TYPE_3D, vk::ImageViewType::TYPE_3D),
        };
        let info = info
            .image_type(kind)
            .extent(vk::Extent3D {
                width,
                height,
                depth,
            })
            .mip_levels(1)
            .array_layers(1)
            .samples(vk::SampleCountFlags::TYPE_1);
        // SAFETY: the extent is within the limits, and the memory fits the image's requirements.
        unsafe {
            let raw = gpu.own("vkCreateImage", device.create_image(&info, None))?;
            let needs = device.get_image_memory_requirements(*raw);
            let memory = Memory::new(gpu, name, needs, MemoryLocation::GpuOnly, false)?;
            let allocation = &memory.allocation;
            device
                .bind_image_memory(*raw, allocation.memory(), allocation.offset())
                .during("vkBindImageMemory")?;
            Ok(Self {
                view: view_as(gpu, *raw, info.format, view_kind)?,
                raw,
                _memory: memory,
                extent: vk::Extent2D { width, height },
                depth,
            })
        }
    }
}

/// # Safety
/// `image` is a live 2D colour image of this device, in `format`.
pub(super) unsafe fn view_of(
    gpu: &Gpu,
    image: vk::Image,
    format: vk::Format,
) -> Result<Owned<vk::ImageView>> {
    // SAFETY: the caller's promise.
    unsafe { view_as(gpu, image, format, vk::ImageViewType::TYPE_2D) }
}

/// # Safety
/// `image` is a live colour image of this device, in `format` and with the dimensions of `kind`.
unsafe fn view_as(
    gpu: &Gpu,
    image: vk::Image,
    format: vk::Format,
    kind: vk::ImageViewType,
) -> Result<Owned<vk::ImageView>> {
    let info = vk::ImageViewCreateInfo::default()
        .image(image)
        .view_type(kind)
        .format(format)
        .subresource_range(WHOLE_IMAGE);
    // SAFETY: the caller's promise.
    unsafe {
        gpu.own(
            "vkCreateImageView",
            gpu.device().create_image_view(&info, None),
        )
    }
}
