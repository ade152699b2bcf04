//! Host memory that the GPU can reach, outside the allocator.

use super::{Buffer, Extension, Gpu};
use crate::frames::{Context, During, Frame, HostBuffer, ImportedPages};
use anyhow::{Result, ensure};
use ash::{ext::external_memory_host, vk};

const HOST_ALLOCATION: vk::ExternalMemoryHandleTypeFlags =
    vk::ExternalMemoryHandleTypeFlags::HOST_ALLOCATION_EXT;

/// A source for uploads with an allocation of its own, so that making and dropping it cost what
/// the driver charges.
pub struct PinnedBuffer {
    host: HostBuffer,
    // After `host`, which has to go first.
    _pages: Option<Pages>,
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
        // SAFETY: the create info is complete, and users wait for their copies before the drop.
        let host = unsafe { HostBuffer::new(&gpu.context, &source_info(size), None) }?;
        Ok(Self {
            host,
            _pages: None,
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

        let length = size.next_multiple_of(alignment);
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
        let mut external =
            vk::ExternalMemoryBufferCreateInfo::default().handle_types(HOST_ALLOCATION);
        let info = source_info(size).push_next(&mut external);
        let imported = ImportedPages {
            start: bytes,
            length,
            memory_types: usable.memory_type_bits,
        };
        // SAFETY: as in `allocate`, and the aligned range lies within the pages, which outlive it.
        let host = unsafe { HostBuffer::new(&gpu.context, &info, Some(imported)) }?;
        Ok(Self {
            host,
            _pages: Some(pages),
            size,
        })
    }

    pub fn size(&self) -> usize {
        self.size
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        // SAFETY: the memory is this value's, is coherent, and is at least this long.
        unsafe { std::slice::from_raw_parts_mut(self.host.bytes, self.size) }
    }

    /// Copies as much as `to` has room for.
    pub fn record_copy<T>(&self, frame: &mut Frame<T>, to: &Buffer) -> Result<()> {
        let region = vk::BufferCopy::default().size(self.size.min(to.size()) as u64);
        let commands = frame.commands()?;
        // SAFETY: recording; the region lies in both buffers, which were made for transfers.
        unsafe {
            self.host.buffer.device().cmd_copy_buffer(
                commands,
                *self.host.buffer,
                *to.raw,
                &[region],
            )
        };
        Ok(())
    }
}

fn source_info<'a>(size: usize) -> vk::BufferCreateInfo<'a> {
    vk::BufferCreateInfo::default()
        .size(size as u64)
        .usage(vk::BufferUsageFlags::TRANSFER_SRC)
}
