//! Timestamp queries, and the way that they get to the CPU.

mod reuse;

use super::error::{During, Error};
use super::owned::Owned;
use super::{Context, HostBuffer};
use ash::vk;
use std::ops::Range;

/// The most timed spans in a frame. Each submit is one, and each [`super::Frame::split_span`] adds one.
pub const MAX_SPANS: usize = inflight_core::timing::MAX_PARTS + 8;

/// A reset costs the GPU more than the stamps do, so one serves many frames. It clears the half of the
/// pool that is not in use, so that a running frame's queries never hold old stamps.
const HALF: u32 = 256 + 2 * MAX_SPANS as u32;
const QUERIES: u32 = 2 * HALF;

type Results = [[u64; 2]; MAX_SPANS];
const UNKNOWN: Results = [[0; 2]; MAX_SPANS];

/// The timestamp queries of one frame in flight. It serves one frame after another.
///
/// For each frame, record a reset, two stamps around each span of work, and the copy. Once the frame
/// has finished, [take](Self::take) the stamps and give them to a [`GpuClock`](crate::GpuClock).
pub struct Timestamps {
    queries: Owned<vk::QueryPool>,
    /// The query after the last frame's. It is 0 only until the first frame has been taken.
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
            unused: 0,
            reset_on_host: only_transfers,
            copy: (context.is_software() && !only_transfers)
                .then(|| readback_buffer(context))
                .transpose()?,
        })
    }

    /// Whether the stamps reach the CPU through memory, which needs a barrier for the host.
    pub(crate) fn are_copied(&self) -> bool {
        self.copy.is_some()
    }

    /// The first query of the frame.
    fn first(&self) -> u32 {
        let end = self.unused.next_multiple_of(HALF);
        let has_room = self.unused + 2 * MAX_SPANS as u32 <= end;
        if has_room { self.unused } else { end % QUERIES }
    }

    /// Makes the frame's queries ready to be written.
    ///
    /// # Safety
    /// `commands` is recording, outside a render pass. So for the other `record_` functions.
    pub unsafe fn record_reset(&self, commands: vk::CommandBuffer) {
        let device = self.queries.device();
        if let Some(copy) = &self.copy {
            // SAFETY: the memory is mapped and aligned, and the previous frame has finished with it.
            unsafe { copy.bytes.cast::<Results>().write(UNKNOWN) };
        }
        let (first, count) = match self.first() {
            _ if self.unused == 0 => (0, QUERIES),
            0 => (HALF, HALF),
            HALF => (0, HALF),
            _ => return,
        };
        // SAFETY: the previous frame has finished, and without the feature for a reset on
        // the host, a transfer queue gets no stamps.
        unsafe {
            match self.reset_on_host {
                true => device.reset_query_pool(*self.queries, first, count),
                false => device.cmd_reset_query_pool(commands, *self.queries, first, count),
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
        // SAFETY: the caller's promise.
        unsafe { self.record_copy_of(commands, 0..spans) }
    }

    /// As [`Self::record_copy`], for some spans only. Those can then be [seen early](Self::peek).
    ///
    /// # Safety
    /// As for that, and each span is copied once.
    pub unsafe fn record_copy_of(&self, commands: vk::CommandBuffer, spans: Range<usize>) -> bool {
        let Some(copy) = &self.copy else {
            return false;
        };
        let flags = vk::QueryResultFlags::TYPE_64 | vk::QueryResultFlags::WAIT;
        let (count, stride) = (2 * spans.len() as u32, size_of::<u64>() as u64);
        // SAFETY: the buffer has room for a frame's stamps.
        unsafe {
            let device = self.queries.device();
            device.cmd_copy_query_pool_results(
                commands,
                *self.queries,
                self.first() + 2 * spans.start as u32,
                count,
                *copy.buffer,
                2 * spans.start as u64 * stride,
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
        let (mut results, first) = (UNKNOWN, self.first());
        // SAFETY: the caller's promise.
        unsafe { self.read(&mut results[..spans]) };
        self.unused = first + 2 * spans as u32;
        results
    }

    /// Reads the first stamps of a frame that is still running. Returns how many of the spans have ended,
    /// or `None` for the first frame, whose queries may not have been reset yet.
    ///
    /// # Safety
    /// The frame has been submitted, and writes at least as many spans as `stamps` has room for.
    pub unsafe fn peek(&self, stamps: &mut [[u64; 2]]) -> Option<usize> {
        if self.unused == 0 {
            return None;
        }
        stamps.fill([0; 2]);
        // SAFETY: the caller's promise.
        unsafe { self.read(stamps) };
        Some(stamps.iter().take_while(|span| !span.contains(&0)).count())
    }

    /// Leaves those stamps as they are that have not been written. Zeros count as unknown.
    unsafe fn read(&self, stamps: &mut [[u64; 2]]) {
        let stamps = stamps.as_flattened_mut();
        // SAFETY: mapped memory is aligned to at least 64 bytes, and this is coherent. The queries
        // have been reset, and without the flag for it the call does not wait.
        unsafe {
            if let Some(copy) = &self.copy {
                for (index, stamp) in stamps.iter_mut().enumerate() {
                    *stamp = copy.bytes.cast::<u64>().add(index).read_volatile();
                }
                return;
            }
            let (device, flags) = (self.queries.device(), vk::QueryResultFlags::TYPE_64);
            match device.get_query_pool_results(*self.queries, self.first(), stamps, flags) {
                Ok(()) | Err(vk::Result::NOT_READY) => {}
                Err(_) => stamps.fill(0),
            }
        }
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
