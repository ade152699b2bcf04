//! Timestamp queries, and the way that they get to the CPU.

use super::error::{During, Error};
use super::owned::Owned;
use super::{Context, HostBuffer};
use ash::vk;

/// The most timed spans in a frame. Each submit is one, and each [`super::Frame::split_span`] adds one.
pub const MAX_SPANS: usize = 8;

/// A reset costs the GPU more than the stamps do, so one serves many frames.
const QUERIES: u32 = 16 * MAX_SPANS as u32;

type Results = [[u64; 2]; MAX_SPANS];

/// The timestamp queries of one frame in flight. It serves one frame after another.
///
/// For each frame, record a reset, two stamps around each span of work, and the copy. Once the frame
/// has finished, [take](Self::take) the stamps and give them to a [`GpuClock`](crate::GpuClock).
pub struct Timestamps {
    queries: Owned<vk::QueryPool>,
    /// No query from here on has been written since the last reset.
    unused: u32,
    /// A queue that only transfers cannot reset queries.
    reset_on_host: bool,
    copy: Option<HostBuffer>,
}

impl Timestamps {
    /// # Safety
    /// [`GpuClock::new`](crate::GpuClock::new) gives a clock for this context. The value is not
    /// dropped while the GPU uses it.
    pub unsafe fn new(context: &Context) -> Result<Self, Error> {
        let info = vk::QueryPoolCreateInfo::default()
            .query_type(vk::QueryType::TIMESTAMP)
            .query_count(QUERIES);
        // SAFETY: the create info is complete, and the caller waits before the drop.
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
                .then(|| readback_buffer(context))
                .transpose()?,
        })
    }

    /// The first query of the frame.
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
        // SAFETY: the previous frame has finished, and without the feature for a reset on
        // the host, a transfer queue gets no stamps.
        unsafe {
            match (self.first(), self.reset_on_host) {
                (0, true) => device.reset_query_pool(*self.queries, 0, QUERIES),
                (0, false) => device.cmd_reset_query_pool(commands, *self.queries, 0, QUERIES),
                _ => {}
            }
        }
    }

    /// Span `n` begins at stamp `2 * n` and ends at the next.
    ///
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

    /// Ends the frame. Returns whether it recorded a write that has to be made visible to the host.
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
            return unsafe { copy.bytes.cast::<Results>().read_volatile() };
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
fn readback_buffer(context: &Context) -> Result<HostBuffer, Error> {
    let info = vk::BufferCreateInfo::default()
        .size(size_of::<Results>() as u64)
        .usage(vk::BufferUsageFlags::TRANSFER_DST);
    // SAFETY: the create info is complete, and `Timestamps::new` demands that the GPU is waited for.
    unsafe { HostBuffer::new(context, &info, None) }
}
