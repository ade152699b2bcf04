//! A slot's timestamp queries, and the mapped memory that the GPU copies them to.
//!
//! On lavapipe `vkGetQueryPoolResults` waits for the whole device, which would remove the overlap
//! that is being measured. So it is called only for a transfer queue, which cannot copy queries.

use super::Context;
use super::error::{During, Error};
use super::owned::Owned;
use ash::vk;

/// The most timed spans in a frame. Each submit is one, and each [`super::Frame::split_span`] adds one.
pub const MAX_SPANS: usize = 8;

type Results = [[u64; 2]; MAX_SPANS];

pub(super) struct Stamps {
    queries: Owned<vk::QueryPool>,
    buffer: Owned<vk::Buffer>,
    _memory: Owned<vk::DeviceMemory>,
    mapped: *const Results,
    /// Whether the host resets and reads the queries.
    on_host: bool,
}

// SAFETY: the pointer is into memory that this value owns, and is only read.
unsafe impl Send for Stamps {}

impl Stamps {
    pub fn new(context: &Context) -> Result<Self, Error> {
        let device = context.device();
        let query_info = vk::QueryPoolCreateInfo::default()
            .query_type(vk::QueryType::TIMESTAMP)
            .query_count(2 * MAX_SPANS as u32);
        let buffer_info = vk::BufferCreateInfo::default()
            .size(size_of::<Results>() as u64)
            .usage(vk::BufferUsageFlags::TRANSFER_DST);
        // SAFETY: the create infos are complete, the memory fits the buffer's requirements, and
        // the ring waits for a slot's frame before it drops the slot.
        unsafe {
            let queries = device
                .create_query_pool(&query_info, None)
                .during("vkCreateQueryPool")?;
            let queries = Owned::new(context, queries);
            let buffer = device
                .create_buffer(&buffer_info, None)
                .during("vkCreateBuffer")?;
            let buffer = Owned::new(context, buffer);
            let needs = device.get_buffer_memory_requirements(*buffer);
            let info = vk::MemoryAllocateInfo::default()
                .allocation_size(needs.size)
                .memory_type_index(readable_memory_type(context, needs.memory_type_bits)?);
            let memory = Owned::new(
                context,
                device
                    .allocate_memory(&info, None)
                    .during("vkAllocateMemory")?,
            );
            device
                .bind_buffer_memory(*buffer, *memory, 0)
                .during("vkBindBufferMemory")?;
            let mapped = device.map_memory(*memory, 0, vk::WHOLE_SIZE, Default::default());
            Ok(Self {
                queries,
                buffer,
                _memory: memory,
                mapped: mapped.during("vkMapMemory")?.cast(),
                on_host: context.only_transfers(),
            })
        }
    }

    /// # Safety
    /// `commands` is recording, outside a render pass. So for the other `record_` functions.
    pub unsafe fn record_reset(&self, commands: vk::CommandBuffer) {
        if self.on_host {
            // SAFETY: the feature was declared, and the slot's previous frame has finished.
            return unsafe {
                self.queries
                    .device()
                    .reset_query_pool(*self.queries, 0, 2 * MAX_SPANS as u32)
            };
        }
        // SAFETY: the range is the whole pool.
        unsafe {
            self.queries.device().cmd_reset_query_pool(
                commands,
                *self.queries,
                0,
                2 * MAX_SPANS as u32,
            )
        }
    }

    /// # Safety
    /// Also, `stamp` is below `2 * MAX_SPANS` and unwritten since the reset.
    pub unsafe fn record_stamp(&self, commands: vk::CommandBuffer, stamp: usize) {
        let stage = vk::PipelineStageFlags::ALL_COMMANDS;
        // SAFETY: the caller's promise.
        unsafe {
            self.queries
                .device()
                .cmd_write_timestamp(commands, stage, *self.queries, stamp as u32)
        }
    }

    /// # Safety
    /// Also, both stamps of the first `spans` spans are written before this runs.
    pub unsafe fn record_copy(&self, commands: vk::CommandBuffer, spans: usize) {
        if self.on_host {
            return;
        }
        let flags = vk::QueryResultFlags::TYPE_64 | vk::QueryResultFlags::WAIT;
        let (count, stride) = (2 * spans as u32, size_of::<u64>() as u64);
        // SAFETY: the buffer has room for the whole pool.
        unsafe {
            let device = self.queries.device();
            device.cmd_copy_query_pool_results(
                commands,
                *self.queries,
                0,
                count,
                *self.buffer,
                0,
                stride,
                flags,
            );
        }
    }

    /// # Safety
    /// The frame that copies to this memory has finished.
    pub unsafe fn read(&self, spans: usize) -> Results {
        if self.on_host {
            let mut results = Results::default();
            let stamps = results[..spans].as_flattened_mut();
            // SAFETY: these queries have been written. A failure leaves zeros, which count as unknown.
            let _ = unsafe {
                self.queries.device().get_query_pool_results(
                    *self.queries,
                    0,
                    stamps,
                    vk::QueryResultFlags::TYPE_64,
                )
            };
            return results;
        }
        // SAFETY: mapped memory is aligned to at least 64 bytes, and this is coherent.
        unsafe { self.mapped.read_volatile() }
    }
}

/// Coherent host memory, cached if there is any, since the CPU reads it each frame.
fn readable_memory_type(context: &Context, allowed: u32) -> Result<u32, Error> {
    use vk::MemoryPropertyFlags as Flags;
    // SAFETY: the physical device is the instance's.
    let memory = unsafe {
        context
            .instance()
            .get_physical_device_memory_properties(context.physical_device())
    };
    (0..)
        .zip(memory.memory_types_as_slice())
        .filter(|(index, kind)| {
            allowed & (1 << index) != 0
                && kind
                    .property_flags
                    .contains(Flags::HOST_VISIBLE | Flags::HOST_COHERENT)
        })
        .min_by_key(|(_, kind)| !kind.property_flags.contains(Flags::HOST_CACHED))
        .map(|(index, _)| index)
        .ok_or(Error::Unavailable("coherent host-visible memory"))
}
