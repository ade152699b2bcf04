//! Buffers in host memory, each with an allocation of its own.

use crate::{Context, During, Error, Owned};
use ash::vk::{self, MemoryPropertyFlags as Flags};

const MAPPABLE: Flags =
    Flags::from_raw(Flags::HOST_VISIBLE.as_raw() | Flags::HOST_COHERENT.as_raw());

/// A buffer in coherent host memory, which stays mapped. It is for measuring, not an allocator.
#[doc(hidden)]
pub struct HostBuffer {
    pub buffer: Owned<vk::Buffer>,
    _memory: Owned<vk::DeviceMemory>,
    pub bytes: *mut u8,
}

// SAFETY: the pointer is into memory that this value owns or has been lent.
unsafe impl Send for HostBuffer {}

/// Pages of the heap for a [`HostBuffer`] to use, with `VK_EXT_external_memory_host`.
#[doc(hidden)]
pub struct ImportedPages {
    pub start: *mut u8,
    pub length: usize,
    pub memory_types: u32,
}

impl HostBuffer {
    /// # Safety
    /// `info` is valid, and the value is not dropped while the GPU uses it. `pages` are aligned for
    /// import and outlive it.
    pub unsafe fn new(
        context: &Context,
        info: &vk::BufferCreateInfo,
        pages: Option<ImportedPages>,
    ) -> Result<Self, Error> {
        let device = context.device();
        // SAFETY: the caller's promise, and the memory meets the buffer's requirements.
        unsafe {
            let buffer = device.create_buffer(info, None).during("vkCreateBuffer")?;
            let buffer = Owned::new(context, buffer);
            let needs = device.get_buffer_memory_requirements(*buffer);
            let mut import = vk::ImportMemoryHostPointerInfoEXT::default()
                .handle_type(vk::ExternalMemoryHandleTypeFlags::HOST_ALLOCATION_EXT);
            let mut allocation = vk::MemoryAllocateInfo::default().allocation_size(needs.size);
            let mut types = needs.memory_type_bits;
            if let Some(pages) = &pages {
                if (pages.length as u64) < needs.size {
                    return Err(Error::Misuse("the buffer needs more pages"));
                }
                import.p_host_pointer = pages.start.cast();
                types &= pages.memory_types;
                allocation = allocation
                    .allocation_size(pages.length as u64)
                    .push_next(&mut import);
            }
            // The GPU reads vertices many times for each write, so they belong on its side.
            let near_gpu = info.usage.contains(vk::BufferUsageFlags::VERTEX_BUFFER);
            allocation.memory_type_index = memory_type(context, types, MAPPABLE, near_gpu)
                .ok_or(Error::Unavailable("coherent host-visible memory"))?;
            let memory = device
                .allocate_memory(&allocation, None)
                .during("vkAllocateMemory")?;
            let memory = Owned::new(context, memory);
            device
                .bind_buffer_memory(*buffer, *memory, 0)
                .during("vkBindBufferMemory")?;
            let bytes = match pages {
                Some(pages) => pages.start,
                None => (device.map_memory(*memory, 0, vk::WHOLE_SIZE, Default::default()))
                    .during("vkMapMemory")?
                    .cast(),
            };
            Ok(Self {
                buffer,
                _memory: memory,
                bytes,
            })
        }
    }
}

/// An allocation of its own, on the GPU's side of the bus if that is possible.
///
/// # Safety
/// `needs` are those of one of the device's objects. The memory is not dropped while the GPU uses it.
#[doc(hidden)]
pub unsafe fn device_memory(
    context: &Context,
    needs: vk::MemoryRequirements,
) -> Result<Owned<vk::DeviceMemory>, Error> {
    let kind = memory_type(context, needs.memory_type_bits, Flags::empty(), true);
    let info = vk::MemoryAllocateInfo::default()
        .allocation_size(needs.size)
        .memory_type_index(kind.ok_or(Error::Unavailable("device memory"))?);
    // SAFETY: the caller's promise.
    unsafe {
        let memory = context.device().allocate_memory(&info, None);
        Ok(Owned::new(context, memory.during("vkAllocateMemory")?))
    }
}

/// The best of the `allowed` types: on the GPU's side of the bus, or else on the host's and cached.
fn memory_type(context: &Context, allowed: u32, required: Flags, near_gpu: bool) -> Option<u32> {
    // SAFETY: the physical device is the instance's.
    let memory = unsafe {
        (context.instance()).get_physical_device_memory_properties(context.physical_device())
    };
    let flags = (memory.memory_types_as_slice().iter()).map(|kind| kind.property_flags);
    (0..)
        .zip(flags)
        .filter(|(index, flags)| allowed & (1 << index) != 0 && flags.contains(required))
        .min_by_key(|(_, flags)| {
            (
                flags.contains(Flags::DEVICE_LOCAL) != near_gpu,
                flags.contains(Flags::HOST_CACHED) == near_gpu,
            )
        })
        .map(|(index, _)| index)
}
