//! A device's frames, with the GPU times and display times that are still to come.

use crate::below::Below;
use crate::device::Queue;
use crate::frames::{Call, FrameLoop};
use crate::gpu_timer::GpuTimer;
use crate::guard::Result;
use crate::protocol::{Options, Status};
use crate::threads;
use ash::vk;
use inflight_core::timing::{FrameRecord, Span, millis};
use inflight_vulkan::DisplayTimes;
use std::collections::VecDeque;
use std::time::Instant;

/// Beyond this many records that the command has not taken, further ones are left out.
const RECORDS_WAITING: usize = 16_384;

/// What all threads share. Its lock is never held during a call of the program's, nor during a sleep.
pub struct State {
    pub frames: FrameLoop,
    /// By queue: `None` until its first submit, and inside that `None` if it has no timestamps.
    timers: Vec<Option<Option<GpuTimer>>>,
    /// Those of the main window, with its swapchain.
    display_times: Option<(vk::SwapchainKHR, DisplayTimes)>,
    pub records: VecDeque<FrameRecord>,
    pub status: Status,
    pub epoch: Instant,
}

impl State {
    pub fn new(options: &Options, status: Status) -> Result<Self> {
        Ok(Self {
            frames: FrameLoop::new(options, threads::current())?,
            timers: Vec::new(),
            display_times: None,
            records: VecDeque::new(),
            status,
            epoch: Instant::now(),
        })
    }

    pub fn ms(&self, instant: Instant) -> f64 {
        millis(instant.saturating_duration_since(self.epoch))
    }

    /// A call of this thread's.
    pub fn call(&self, function: &'static str, began: Instant, ended: Instant) -> Call {
        Call {
            function,
            thread: threads::current(),
            span: Span::new(self.ms(began), self.ms(ended)),
        }
    }

    pub fn timer(&mut self, below: &Below, queue: &Queue) -> Result<Option<&mut GpuTimer>> {
        let index = queue.id.index;
        if self.timers.len() <= index {
            self.timers.resize_with(index + 1, || None);
        }
        if self.timers[index].is_none() {
            let timer = match queue.takes_commands && !below.is_group {
                // SAFETY: timers are dropped with the device, which the program has idled by then.
                true => unsafe { GpuTimer::new(&below.context(queue), queue.family) }?,
                false => None,
            };
            if timer.is_none() {
                self.note(format!(
                    "The work on queue family {} cannot be timed, and is left out.",
                    queue.family
                ));
            }
            self.timers[index] = Some(timer);
        }
        Ok(self.timers[index].as_mut().and_then(Option::as_mut))
    }

    /// Reads the times of all batches that have finished, and moves whole records to `records`.
    pub fn collect(&mut self) {
        for timer in self.timers.iter_mut().flatten().flatten() {
            timer.collect(self.epoch, |ticket, timed| {
                self.frames.gpu_finished(ticket, timed)
            });
        }
        self.collect_display_times();
        let now_ms = self.ms(Instant::now());
        while let Some(record) = self.frames.pop(now_ms) {
            match self.records.len() < RECORDS_WAITING {
                true => self.records.push_back(record),
                false => self.note(
                    "Frames came faster than they could be recorded, so some are left out.".into(),
                ),
            }
        }
    }

    /// Takes display times from this swapchain from now on, and from any other no more.
    pub fn follow_display(&mut self, swapchain: vk::SwapchainKHR, times: Option<DisplayTimes>) {
        if self.display_times.as_ref().map(|(own, _)| *own) != times.as_ref().map(|_| swapchain) {
            self.leave_display();
            self.display_times = times.map(|times| (swapchain, times));
        }
    }

    pub fn leave_display(&mut self) {
        self.collect_display_times();
        if self.display_times.take().is_some() {
            self.frames.stop_awaiting_display();
        }
    }

    fn collect_display_times(&mut self) {
        if let Some((_, times)) = &self.display_times {
            while let Some((frame, at)) = times.pop() {
                self.frames
                    .displayed(frame, at.map(|at| (self.ms(at), times.claim())));
            }
        }
    }

    pub fn note(&mut self, note: String) {
        if !self.status.notes.contains(&note) {
            self.status.notes.push(note);
        }
    }

    /// # Safety
    /// The device is idle.
    pub unsafe fn release_timers(&mut self) {
        self.timers.clear();
    }

    pub fn is_gpu_busy(&self) -> bool {
        self.timers
            .iter()
            .flatten()
            .flatten()
            .any(GpuTimer::is_busy)
    }
}
