//! A buffer that holds one value and stays mapped.

use super::{Result, gpu::Factory};
use ash::vk;
use inflight::frames::Owned;

pub struct Buffer<T> {
    pub raw: Owned<vk::Buffer>,
    _memory: Owned<vk::DeviceMemory>,
    mapped: *mut T,
}

// SAFETY: the pointer is into memory that this value owns.
unsafe impl<T: Send> Send for Buffer<T> {}

impl<T: Copy> Buffer<T> {
    /// For uniforms or storage, in the GPU's own memory if the CPU can reach any of it.
    pub fn new(gpu: &Factory, value: T) -> Result<Self> {
        use vk::{BufferUsageFlags as Usage, MemoryPropertyFlags as Memory};
        let mut info = vk::BufferCreateInfo::default()
            .size(size_of::<T>() as u64)
            .usage(Usage::UNIFORM_BUFFER | Usage::STORAGE_BUFFER);
        if gpu.queue_families.len() > 1 {
            info = info
                .sharing_mode(vk::SharingMode::CONCURRENT)
                .queue_family_indices(&gpu.queue_families);
        }
        let device = gpu.device();
        // SAFETY: the memory fits the buffer. The programs keep a buffer in a ring's slot, or
        // drop it after the ring.
        let mut buffer = unsafe {
            let raw = Owned::new(&gpu.context, device.create_buffer(&info, None)?);
            let needs = device.get_buffer_memory_requirements(*raw);
            let memory = gpu
                .instance
                .get_physical_device_memory_properties(gpu.physical_device);
            let (index, _) = (0..)
                .zip(memory.memory_types_as_slice())
                .filter(|(index, _)| needs.memory_type_bits & (1 << index) != 0)
                .filter(|(_, kind)| {
                    kind.property_flags
                        .contains(Memory::HOST_VISIBLE | Memory::HOST_COHERENT)
                })
                .min_by_key(|(_, kind)| !kind.property_flags.contains(Memory::DEVICE_LOCAL))
                .ok_or("the device has no coherent memory")?;
            let info = vk::MemoryAllocateInfo::default()
                .allocation_size(needs.size)
                .memory_type_index(index);
            let memory = Owned::new(&gpu.context, device.allocate_memory(&info, None)?);
            device.bind_buffer_memory(*raw, *memory, 0)?;
            let mapped = device.map_memory(*memory, 0, vk::WHOLE_SIZE, Default::default())?;
            Self {
                raw,
                _memory: memory,
                mapped: mapped.cast(),
            }
        };
        buffer.write(value);
        Ok(buffer)
    }

    /// It takes `&mut self`, which a ring gives only while the GPU is not using the slot.
    pub fn write(&mut self, value: T) {
        // SAFETY: mapped memory is aligned to 64 bytes, and this has room for a `T`.
        unsafe { self.mapped.write_volatile(value) }
    }

    pub fn read(&self) -> T {
        // SAFETY: as for `write`, and `new` has written a value.
        unsafe { self.mapped.read_volatile() }
    }
}
