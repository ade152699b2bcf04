//! Timestamps in commands that are recorded once, for work whose end no fence of ours reports.

use super::{Timestamps, readback_buffer};
use crate::{Context, During as _, Error, Owned};
use ash::vk;
use std::sync::atomic::{Ordering, fence};

/// What stands in mapped memory until the GPU has copied a stamp there.
const UNWRITTEN: u64 = u64::MAX;

#[doc(hidden)]
impl Timestamps {
    /// The queries of one span. Where the host cannot reset them, it cannot tell new results from old
    /// ones either, so there the GPU copies them too.
    ///
    /// # Safety
    /// As for [`Self::new`].
    pub unsafe fn for_reuse(context: &Context) -> Result<Self, Error> {
        let info = vk::QueryPoolCreateInfo::default()
            .query_type(vk::QueryType::TIMESTAMP)
            .query_count(2);
        // SAFETY: the create info is complete, and the caller waits before the drop.
        let queries = unsafe {
            let queries = context.device().create_query_pool(&info, None);
            Owned::new(context, queries.during("vkCreateQueryPool")?)
        };
        let reset_on_host = context.only_transfers()
            || (context.features().host_query_reset && !context.is_software());
        Ok(Self {
            queries,
            unused: 0,
            reset_on_host,
            copy: (!reset_on_host)
                .then(|| readback_buffer(context))
                .transpose()?,
        })
    }

    /// Records what goes before the span, or after it.
    ///
    /// # Safety
    /// The value is [`Self::for_reuse`]. `commands` is recording, outside a render pass.
    pub unsafe fn record_for_reuse(&self, commands: vk::CommandBuffer, is_end: bool) {
        use vk::{AccessFlags as Access, PipelineStageFlags as Stage};
        let device = self.queries.device();
        // SAFETY: the caller's promise.
        unsafe {
            if !is_end && !self.reset_on_host {
                device.cmd_reset_query_pool(commands, *self.queries, 0, 2);
            }
            self.record_stamp(commands, is_end.into());
            if let Some(copy) = self.copy.as_ref().filter(|_| is_end) {
                self.record_copy(commands, 1);
                let written = vk::BufferMemoryBarrier::default()
                    .src_access_mask(Access::TRANSFER_WRITE)
                    .dst_access_mask(Access::HOST_READ | Access::TRANSFER_WRITE)
                    .src_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
                    .dst_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
                    .buffer(*copy.buffer)
                    .size(vk::WHOLE_SIZE);
                let (from, to) = (Stage::TRANSFER, Stage::HOST | Stage::TRANSFER);
                device.cmd_pipeline_barrier(
                    commands,
                    from,
                    to,
                    Default::default(),
                    &[],
                    &[written],
                    &[],
                );
            }
        }
    }

    /// Forgets the last stamps. It comes before each submit.
    ///
    /// # Safety
    /// The value is [`Self::for_reuse`], and any stamps that were submitted have been read.
    pub unsafe fn rearm(&mut self) {
        // SAFETY: the caller's promise, and mapped memory is aligned and coherent.
        unsafe {
            match &self.copy {
                Some(copy) => copy.bytes.cast::<[u64; 2]>().write_volatile([UNWRITTEN; 2]),
                None => self.queries.device().reset_query_pool(*self.queries, 0, 2),
            }
        }
    }

    /// The stamps, once both are there. They are zero if the driver has failed.
    ///
    /// # Safety
    /// The value is [`Self::for_reuse`], and has been rearmed.
    pub unsafe fn poll(&self) -> Option<[u64; 2]> {
        if let Some(copy) = &self.copy {
            // SAFETY: mapped memory is aligned and coherent.
            let read = || unsafe { copy.bytes.cast::<[u64; 2]>().read_volatile() };
            let first = read();
            fence(Ordering::Acquire);
            // A copy that is under way may have written half a stamp.
            return (!first.contains(&UNWRITTEN) && first == read()).then_some(first);
        }
        let (mut stamps, device) = ([0; 2], self.queries.device());
        // SAFETY: the queries have been reset.
        match unsafe {
            device.get_query_pool_results(
                *self.queries,
                0,
                &mut stamps,
                vk::QueryResultFlags::TYPE_64,
            )
        } {
            Ok(()) => Some(stamps),
            Err(vk::Result::NOT_READY) => None,
            Err(_) => Some([0; 2]),
        }
    }
}
