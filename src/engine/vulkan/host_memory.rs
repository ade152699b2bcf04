//! Host memory that the GPU can reach, outside the allocator.

use super::{Buffer, Extension, Gpu};
use crate::frames::{Context, During, Frame, Owned};
use anyhow::{Context as _, Result, ensure};
use ash::{ext::external_memory_host, vk};

const HOST_ALLOCATION: vk::ExternalMemoryHandleTypeFlags =
    vk::ExternalMemoryHandleTypeFlags::HOST_ALLOCATION_EXT;

/// A source for uploads with an allocation of its own, so that making and dropping it cost what
/// the driver charges.
pub struct PinnedBuffer {
    raw: Owned<vk::Buffer>,
    _memory: Owned<vk::DeviceMemory>,
    // After `_memory`, which has to go first.
    _pages: Option<Pages>,
    bytes: *mut u8,
    size: usize,
}

/// Heap memory that the driver has been lent.
struct Pages(Vec<u8>, Context);

impl Drop for Pages {
    fn drop(&mut self) {
        if self.1.is_hung() {
            std::mem::take(&mut self.0).leak();
        }
    }
}

impl PinnedBuffer {
    /// New host-visible memory from the driver.
    pub fn allocate(gpu: &Gpu, size: usize) -> Result<Self> {
        let (raw, needs) = buffer(gpu, size, vk::ExternalMemoryHandleTypeFlags::empty())?;
        let info = vk::MemoryAllocateInfo::default()
            .allocation_size(needs.size)
            .memory_type_index(host_memory_type(gpu, needs.memory_type_bits)?);
        // SAFETY: size and type are what the buffer needs, and the type can be mapped.
        let (bytes, memory) = unsafe {
            let memory = bind(gpu, &raw, &info)?;
            let bytes = gpu
                .device()
                .map_memory(*memory, 0, vk::WHOLE_SIZE, Default::default());
            (bytes.during("vkMapMemory")?.cast(), memory)
        };
        Ok(Self {
            raw,
            _memory: memory,
            _pages: None,
            bytes,
            size,
        })
    }

    /// New heap memory, which the driver is asked to use where it is.
    pub fn import(gpu: &Gpu, size: usize) -> Result<Self> {
        let extension = Extension::ExternalMemoryHost;
        ensure!(
            gpu.adapter.has(extension),
            "{} is missing or disabled",
            extension.name()
        );
        let mut limits = vk::PhysicalDeviceExternalMemoryHostPropertiesEXT::default();
        let mut chain = vk::PhysicalDeviceProperties2::default().push_next(&mut limits);
        // SAFETY: the device is the instance's, and has the extension.
        unsafe {
            gpu.instance
                .raw
                .get_physical_device_properties2(gpu.adapter.raw, &mut chain)
        };
        let alignment = (limits.min_imported_host_pointer_alignment as usize).max(1);

        let (raw, needs) = buffer(gpu, size, HOST_ALLOCATION)?;
        let length = (needs.size as usize).next_multiple_of(alignment);
        let mut pages = Pages(vec![0; length + alignment], gpu.context.clone());
        let start = pages.0.as_mut_ptr();
        let bytes = start.wrapping_add(start.addr().next_multiple_of(alignment) - start.addr());
        let functions = external_memory_host::Device::new(&gpu.instance.raw, gpu.device());
        let mut usable = vk::MemoryHostPointerPropertiesEXT::default();
        // SAFETY: the extension is enabled, and the pointer is aligned for it.
        unsafe {
            (functions.fp().get_memory_host_pointer_properties_ext)(
                functions.device(),
                HOST_ALLOCATION,
                bytes.cast(),
                &mut usable,
            )
        }
        .result()
        .during("vkGetMemoryHostPointerPropertiesEXT")?;
        let mut import = vk::ImportMemoryHostPointerInfoEXT::default()
            .handle_type(HOST_ALLOCATION)
            .host_pointer(bytes.cast());
        let info = vk::MemoryAllocateInfo::default()
            .allocation_size(length as u64)
            .memory_type_index(host_memory_type(
                gpu,
                needs.memory_type_bits & usable.memory_type_bits,
            )?)
            .push_next(&mut import);
        // SAFETY: the aligned range lies within the pages, which outlive the memory.
        let memory = unsafe { bind(gpu, &raw, &info) }?;
        Ok(Self {
            raw,
            _memory: memory,
            _pages: Some(pages),
            bytes,
            size,
        })
    }

    pub fn size(&self) -> usize {
        self.size
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        // SAFETY: the memory is this value's, is coherent, and is at least this long.
        unsafe { std::slice::from_raw_parts_mut(self.bytes, self.size) }
    }

    /// Copies as much as `to` has room for.
    pub fn record_copy<T>(&self, frame: &mut Frame<T>, to: &Buffer) -> Result<()> {
        let region = vk::BufferCopy::default().size(self.size.min(to.size()) as u64);
        let commands = frame.commands()?;
        // SAFETY: recording; the region lies in both buffers, which were made for transfers.
        unsafe {
            self.raw
                .device()
                .cmd_copy_buffer(commands, *self.raw, *to.raw, &[region])
        };
        Ok(())
    }
}

fn buffer(
    gpu: &Gpu,
    size: usize,
    handle_types: vk::ExternalMemoryHandleTypeFlags,
) -> Result<(Owned<vk::Buffer>, vk::MemoryRequirements)> {
    let mut external = vk::ExternalMemoryBufferCreateInfo::default().handle_types(handle_types);
    let info = vk::BufferCreateInfo::default()
        .size(size as u64)
        .usage(vk::BufferUsageFlags::TRANSFER_SRC)
        .push_next(&mut external);
    // SAFETY: the create info is complete.
    unsafe {
        let raw = gpu
            .device()
            .create_buffer(&info, None)
            .during("vkCreateBuffer")?;
        Ok((
            Owned::new(&gpu.context, raw),
            gpu.device().get_buffer_memory_requirements(raw),
        ))
    }
}

/// # Safety
/// `info` is valid and meets the requirements of `buffer`, which has no memory yet.
unsafe fn bind(
    gpu: &Gpu,
    buffer: &Owned<vk::Buffer>,
    info: &vk::MemoryAllocateInfo,
) -> Result<Owned<vk::DeviceMemory>> {
    let device = gpu.device();
    // SAFETY: the caller's promise.
    unsafe {
        let memory = Owned::new(
            &gpu.context,
            device
                .allocate_memory(info, None)
                .during("vkAllocateMemory")?,
        );
        device
            .bind_buffer_memory(**buffer, *memory, 0)
            .during("vkBindBufferMemory")?;
        Ok(memory)
    }
}

/// Coherent memory that is most like the heap's: on the host's side of the bus, and cached.
fn host_memory_type(gpu: &Gpu, allowed: u32) -> Result<u32> {
    use vk::MemoryPropertyFlags as Flags;
    // SAFETY: the device is the instance's.
    let memory = unsafe {
        gpu.instance
            .raw
            .get_physical_device_memory_properties(gpu.adapter.raw)
    };
    (0..)
        .zip(
            memory
                .memory_types_as_slice()
                .iter()
                .map(|kind| kind.property_flags),
        )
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
        .context("the device has no coherent host-visible memory for it")
}
