//! A swapchain's queue of presents. A frame is given its refresh as soon as the GPU has finished
//! it, so that no thread has to wake on time for the display's times to be exact.

use super::options::Follows;
use super::screen::{Row, screen};
use super::time::now;
use ash::vk;
use inflight_vulkan::extensions::PresentStageFlagsEXT;
use std::collections::VecDeque;

const FRAMES_KEPT: usize = 64;

#[derive(Clone, Copy, Default)]
pub struct Frame {
    /// Counts the swapchain's presents from 1.
    pub present: u64,
    pub image: u32,
    /// Its present id, or 0.
    pub id: u64,
    pub presented: u64,
    /// When the GPU finished it.
    pub ready: Option<u64>,
    /// When the compositor takes it.
    pub dequeued: u64,
    /// `None` until it is ready, and once another has replaced it.
    pub shown: Option<u64>,
    /// What `VK_EXT_present_timing` still has to report.
    pub stages: PresentStageFlagsEXT,
    /// The same for `VK_GOOGLE_display_timing`.
    pub google: Option<vk::PresentTimeGOOGLE>,
}

impl Frame {
    pub fn is_replaced(&self) -> bool {
        self.ready.is_some() && self.shown.is_none()
    }

    /// When a source says that it was shown.
    pub fn reported(&self, follows: Follows) -> Option<u64> {
        match follows {
            Follows::Display => self.shown,
            Follows::Gpu => self.ready,
            Follows::Monitor(period) => self.shown.map(|at| at.next_multiple_of(period)),
        }
    }

    /// Whether a source has nothing more to learn of it.
    pub fn is_over(&self, follows: Follows) -> bool {
        self.is_replaced() || self.reported(follows).is_some_and(|at| at <= now())
    }
}

#[derive(Default)]
pub struct Flips {
    pub frames: VecDeque<Frame>,
    /// The images that the program does not hold, in the order in which it gave them back.
    pub returned: VecDeque<u32>,
    /// Each image's latest present, or 0.
    pub latest: Vec<u64>,
    pub latest_id: u64,
    /// The latest time given to a frame, also of the swapchain before.
    pub latest_shown: u64,
    pub timing_queue_size: u32,
}

impl Flips {
    pub fn new(images: u32, latest_shown: u64) -> Self {
        Self {
            returned: (0..images).collect(),
            latest: vec![0; images as usize],
            latest_shown,
            ..Self::default()
        }
    }

    fn frame(&self, present: u64) -> Option<&Frame> {
        let first = self.frames.front()?.present;
        self.frames.get(present.checked_sub(first)? as usize)
    }

    /// When the image of `present` is free: once another is on the screen, or has replaced it.
    pub fn release(&self, present: u64) -> Option<u64> {
        if present == 0 || self.frame(present).is_some_and(Frame::is_replaced) {
            return Some(0);
        }
        let mut later = self.frames.iter().filter(|frame| frame.present > present);
        later.find_map(|frame| frame.shown)
    }

    pub fn free_at(&self, image: u32) -> Option<u64> {
        self.release(self.latest[image as usize])
    }

    pub fn first_free_at(&self) -> Option<u64> {
        let times = self.returned.iter().map(|&image| self.free_at(image));
        times.flatten().min()
    }

    /// Whether the next image in turn is drawn, and will be free with no further present.
    pub fn can_promise(&self) -> bool {
        self.returned.front().is_some_and(|&image| {
            let present = self.latest[image as usize];
            let drawn = self.frame(present).is_some_and(|own| own.ready.is_some());
            drawn && self.frame(present + 1).is_some()
        })
    }

    pub fn timings_outstanding(&self) -> u32 {
        self.frames.iter().filter(|frame| frame.stages != 0).count() as u32
    }

    /// Returns the present's number.
    pub fn push(&mut self, frame: Frame) -> u64 {
        let present = self.frames.back().map_or(1, |last| last.present + 1);
        while self.frames.len() >= FRAMES_KEPT && self.frames[0].stages == 0 {
            self.frames.pop_front();
        }
        self.frames.push_back(Frame { present, ..frame });
        self.returned.push_back(frame.image);
        self.latest[frame.image as usize] = present;
        self.latest_id = self.latest_id.max(frame.id);
        present
    }

    /// The GPU has just finished `present`. Returns when it will be shown.
    pub fn finish(
        &mut self,
        swapchain: vk::SwapchainKHR,
        mode: vk::PresentModeKHR,
        present: u64,
    ) -> u64 {
        let index = (present - self.frames[0].present) as usize;
        // The screen first, or its record could be written between the time and a replacement.
        let (mut screen, ready, previous) = (screen(), now(), self.latest_shown);
        let google = self.frames[index].google.unwrap_or_default();
        let earliest = (ready + screen.lead).max(google.desired_present_time);
        let tears = mode == vk::PresentModeKHR::IMMEDIATE
            || (mode == vk::PresentModeKHR::FIFO_RELAXED && earliest > previous + screen.period);
        let shown = if tears {
            earliest.max(previous)
        } else if mode == vk::PresentModeKHR::MAILBOX && index > 0 && earliest <= previous {
            self.frames[index - 1].shown = None;
            screen.replace(swapchain);
            previous
        } else {
            screen.refresh(earliest, previous)
        };
        let frame = &mut self.frames[index];
        (frame.ready, frame.shown) = (Some(ready), Some(shown));
        (frame.dequeued, self.latest_shown) = (shown - screen.lead, shown);
        let period = screen.fixed_period().filter(|_| !tears);
        screen.record(Row {
            swapchain,
            present,
            id: frame.id.max(google.present_id.into()),
            image: frame.image,
            presented: frame.presented,
            ready,
            shown: Some(shown),
            period,
        });
        shown
    }
}
