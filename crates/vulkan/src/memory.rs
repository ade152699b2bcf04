//! Buffers in host memory, each with an allocation of its own.

use crate::{Context, During, Error, Owned};
use ash::vk;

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
            allocation.memory_type_index = host_memory_type(context, types)?;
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

/// Coherent memory that is most like the heap's: on the host's side of the bus, and cached.
fn host_memory_type(context: &Context, allowed: u32) -> Result<u32, Error> {
    use vk::MemoryPropertyFlags as Flags;
    // SAFETY: the physical device is the instance's.
    let memory = unsafe {
        (context.instance()).get_physical_device_memory_properties(context.physical_device())
    };
    let flags = (memory.memory_types_as_slice().iter()).map(|kind| kind.property_flags);
    (0..)
        .zip(flags)
        .filter(|(index, flags)| {
            allowed & (1 << index) != 0
                && flags.contains(Flags::HOST_VISIBLE | Flags::HOST_COHERENT)
        })
        .min_by_key(|(_, flags)| {
            (
                flags.contains(Flags::DEVICE_LOCAL),
                !flags.contains(Flags::HOST_CACHED),
            )
        })
        .map(|(index, _)| index)
        .ok_or(Error::Unavailable("coherent host-visible memory"))
}
