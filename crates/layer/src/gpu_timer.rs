//! Times one queue's batches, each between two command buffers that are recorded once.

use crate::below::Below;
use crate::frames::{Ticket, Timed};
use ash::vk;
use inflight_core::timing::millis;
use inflight_vulkan::{Context, During as _, Error, GpuClock, GpuSpan, Owned, Timestamps};
use std::collections::VecDeque;
use std::time::Instant;

/// The most batches that are timed at once. Further ones go untimed.
const MOST_BRACKETS: usize = 512;
/// A bracket rests behind this many others before it is used again. Its stamps come before its
/// batch has ended, and by then the program has seen that end too.
const RESTING: usize = 8;

pub struct Bracket {
    /// To go before the batch's own, and after them.
    pub commands: [vk::CommandBuffer; 2],
    stamps: Timestamps,
}

pub struct GpuTimer {
    clock: GpuClock,
    free: VecDeque<Bracket>,
    /// With when each was submitted.
    in_flight: VecDeque<(Bracket, Ticket, Instant)>,
    made: usize,
    pool: Owned<vk::CommandPool>,
    context: Context,
}

impl GpuTimer {
    /// `None` if the queue has no timestamps.
    ///
    /// # Safety
    /// The context's queue is of `family`. The value is dropped only once the queue is idle.
    pub unsafe fn new(context: &Context, family: u32) -> Result<Option<Self>, Error> {
        let Some(clock) = GpuClock::new(context)? else {
            return Ok(None);
        };
        let info = vk::CommandPoolCreateInfo::default().queue_family_index(family);
        // SAFETY: the caller's promise.
        let pool = unsafe {
            let pool = context.device().create_command_pool(&info, None);
            Owned::new(context, pool.during("vkCreateCommandPool")?)
        };
        Ok(Some(Self {
            clock,
            free: VecDeque::new(),
            in_flight: VecDeque::new(),
            made: 0,
            pool,
            context: context.clone(),
        }))
    }

    /// Whether [`Self::take`] would have to make a bracket, unless some have finished.
    pub fn is_short(&self) -> bool {
        self.free.len() <= RESTING
    }

    pub fn is_busy(&self) -> bool {
        !self.in_flight.is_empty()
    }

    /// A bracket for one batch. `None` if too many are in flight.
    pub fn take(&mut self, below: &Below) -> Result<Option<Bracket>, Error> {
        let mut bracket = match self.is_short() {
            true if self.made == MOST_BRACKETS => return Ok(None),
            true => Some(self.make(below)?),
            false => self.free.pop_front(),
        };
        if let Some(bracket) = &mut bracket {
            // SAFETY: it is new, or its stamps have been read.
            unsafe { bracket.stamps.rearm() };
        }
        Ok(bracket)
    }

    /// Takes back a bracket, with its ticket if it was submitted.
    pub fn put(&mut self, bracket: Bracket, ticket: Option<Ticket>, submitted: Instant) {
        match ticket {
            Some(ticket) => self.in_flight.push_back((bracket, ticket, submitted)),
            None => self.free.push_back(bracket),
        }
    }

    /// Reports the batches that have finished. It never waits. Times count from `epoch`.
    pub fn collect(&mut self, epoch: Instant, mut report: impl FnMut(Ticket, Option<Timed>)) {
        // SAFETY: each of these was submitted after it had been rearmed.
        let poll = |(bracket, ..): &(Bracket, _, _)| unsafe { bracket.stamps.poll() };
        while let Some(stamps) = self.in_flight.front().and_then(poll)
            && let Some((bracket, ticket, submitted)) = self.in_flight.pop_front()
        {
            let mut spans = [GpuSpan::default()];
            let (known, error) =
                self.clock
                    .resolve(&[stamps], (submitted, Instant::now()), &mut spans);
            let timed = Timed {
                begin_ms: (spans[0].begin)
                    .map(|begin| millis(begin.saturating_duration_since(epoch))),
                ms: millis(spans[0].duration),
                clock_error_ms: error.map(millis),
            };
            // A batch that is shorter than a tick has no interval, and leaves its frame's others known.
            let is_instant = stamps[0] == stamps[1];
            report(ticket, (known == 1 || is_instant).then_some(timed));
            self.free.push_back(bracket);
        }
    }

    fn make(&mut self, below: &Below) -> Result<Bracket, Error> {
        let device = self.context.device();
        // A bracket may be submitted again a moment before the batch that last had it has ended.
        let begin = vk::CommandBufferBeginInfo::default()
            .flags(vk::CommandBufferUsageFlags::SIMULTANEOUS_USE);
        // SAFETY: the queue has a clock, the pool is this value's alone, and all is kept until the queue is idle.
        unsafe {
            let stamps = Timestamps::for_reuse(&self.context)?;
            let commands = below.allocate(*self.pool)?;
            for (is_end, commands) in [false, true].into_iter().zip(commands) {
                (device.begin_command_buffer(commands, &begin)).during("vkBeginCommandBuffer")?;
                stamps.record_for_reuse(commands, is_end);
                (device.end_command_buffer(commands)).during("vkEndCommandBuffer")?;
            }
            self.made += 1;
            Ok(Bracket { commands, stamps })
        }
    }
}
