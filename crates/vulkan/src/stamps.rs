//! A slot's timestamp queries, and the way that they get to the CPU.

use super::Context;
use super::error::{During, Error};
use super::owned::Owned;
use ash::vk;

/// The most timed spans in a frame. Each submit is one, and each [`super::Frame::split_span`] adds one.
pub const MAX_SPANS: usize = 8;

/// A reset costs the GPU more than the stamps do, so one serves many frames.
const QUERIES: u32 = 16 * MAX_SPANS as u32;

type Results = [[u64; 2]; MAX_SPANS];

pub(super) struct Stamps {
    queries: Owned<vk::QueryPool>,
    /// No query from here on has been written since the last reset.
    unused: u32,
    /// A queue that only transfers cannot reset queries.
    reset_on_host: bool,
    copy: Option<Readback>,
}

impl Stamps {
    pub fn new(context: &Context) -> Result<Self, Error> {
        let info = vk::QueryPoolCreateInfo::default()
            .query_type(vk::QueryType::TIMESTAMP)
            .query_count(QUERIES);
        // SAFETY: the create info is complete, and the ring waits before it drops a slot.
        let queries = unsafe {
            let queries = context.device().create_query_pool(&info, None);
            Owned::new(context, queries.during("vkCreateQueryPool")?)
        };
        let only_transfers = context.only_transfers();
        Ok(Self {
            queries,
            unused: QUERIES,
            reset_on_host: only_transfers,
            copy: (context.is_software() && !only_transfers)
                .then(|| Readback::new(context))
                .transpose()?,
        })
    }

    /// The first query of the slot's frame.
    fn first(&self) -> u32 {
        let has_room = self.unused + 2 * MAX_SPANS as u32 <= QUERIES;
        if has_room { self.unused } else { 0 }
    }

    /// Makes the frame's queries ready to be written.
    ///
    /// # Safety
    /// `commands` is recording, outside a render pass. So for the other `record_` functions.
    pub unsafe fn record_reset(&self, commands: vk::CommandBuffer) {
        let device = self.queries.device();
        // SAFETY: the slot's previous frame has finished, and without the feature for a reset on
        // the host, a transfer queue gets no stamps.
        unsafe {
            match (self.first(), self.reset_on_host) {
                (0, true) => device.reset_query_pool(*self.queries, 0, QUERIES),
                (0, false) => device.cmd_reset_query_pool(commands, *self.queries, 0, QUERIES),
                _ => {}
            }
        }
    }

    /// # Safety
    /// Also, `stamp` is below `2 * MAX_SPANS` and this frame has not written it.
    pub unsafe fn record_stamp(&self, commands: vk::CommandBuffer, stamp: usize) {
        let (stage, query) = (
            vk::PipelineStageFlags::ALL_COMMANDS,
            self.first() + stamp as u32,
        );
        // SAFETY: the caller's promise.
        unsafe {
            self.queries
                .device()
                .cmd_write_timestamp(commands, stage, *self.queries, query)
        }
    }

    /// Returns whether it recorded a write that has to be made visible to the host.
    ///
    /// # Safety
    /// Also, both stamps of the first `spans` spans are written before this runs.
    pub unsafe fn record_copy(&self, commands: vk::CommandBuffer, spans: usize) -> bool {
        let Some(copy) = &self.copy else {
            return false;
        };
        let flags = vk::QueryResultFlags::TYPE_64 | vk::QueryResultFlags::WAIT;
        let (count, stride) = (2 * spans as u32, size_of::<u64>() as u64);
        // SAFETY: the buffer has room for a frame's stamps.
        unsafe {
            let device = self.queries.device();
            device.cmd_copy_query_pool_results(
                commands,
                *self.queries,
                self.first(),
                count,
                *copy.buffer,
                0,
                stride,
                flags,
            );
        }
        true
    }

    /// Reads the frame's stamps, and moves on to the next frame's queries.
    ///
    /// # Safety
    /// The frame has finished, and wrote `spans` spans, which is at least one.
    pub unsafe fn take(&mut self, spans: usize) -> Results {
        let first = self.first();
        self.unused = first + 2 * spans as u32;
        if let Some(copy) = &self.copy {
            // SAFETY: mapped memory is aligned to at least 64 bytes, and this is coherent.
            return unsafe { copy.mapped.read_volatile() };
        }
        let mut results = Results::default();
        let (stamps, flags) = (
            results[..spans].as_flattened_mut(),
            vk::QueryResultFlags::TYPE_64,
        );
        // SAFETY: these queries have been written.
        let read = unsafe {
            self.queries
                .device()
                .get_query_pool_results(*self.queries, first, stamps, flags)
        };
        // Zeros count as unknown.
        read.map_or_else(|_| Results::default(), |()| results)
    }
}

/// Mapped memory that a software driver copies the stamps to. On lavapipe `vkGetQueryPoolResults`
/// waits for the whole device, which would remove the overlap that is being measured.
struct Readback {
    buffer: Owned<vk::Buffer>,
    _memory: Owned<vk::DeviceMemory>,
    mapped: *const Results,
}

// SAFETY: the pointer is into memory that this value owns, and is only read.
unsafe impl Send for Readback {}

impl Readback {
    fn new(context: &Context) -> Result<Self, Error> {
        let device = context.device();
        let buffer_info = vk::BufferCreateInfo::default()
            .size(size_of::<Results>() as u64)
            .usage(vk::BufferUsageFlags::TRANSFER_DST);
        // SAFETY: the create infos are complete, the memory fits the buffer's requirements, and
        // the ring waits for a slot's frame before it drops the slot.
        unsafe {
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
                buffer,
                _memory: memory,
                mapped: mapped.during("vkMapMemory")?.cast(),
            })
        }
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
