//! The HUD: a thread that builds it, and a pass that draws it over a finished image.
#![allow(unsafe_code, reason = "it calls Vulkan")]

mod target;

use crate::compact::{Detail, Panel};
use crate::painter::{Mailbox, MeshBuffer, Painter};
use ash::vk;
use inflight_core::timing::FrameRecord;
use inflight_vulkan::{Context, Error, Frame, ImageIndex, Swapchain, lock};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};
use target::Target;

/// How often the figures change. Any faster and they could not be read.
const REFRESH: Duration = Duration::from_millis(250);
/// How often the thread takes records. It polls, so that no frame has to wake it.
const POLL: Duration = Duration::from_millis(50);
const RECORDS_WAITING: usize = 2048;

/// Takes records for a [`Hud`], on any thread.
#[derive(Clone)]
pub struct Feed(SyncSender<FrameRecord>);

impl Feed {
    /// Adds the next frame. It never waits: if the HUD has fallen far behind, the frame is left out.
    pub fn push(&self, record: &FrameRecord) {
        let _ = self.0.try_send(*record);
    }
}

#[derive(Default)]
struct Shared {
    extent: Mutex<vk::Extent2D>,
    stopped: AtomicBool,
}

/// What one frame in flight draws from.
#[derive(Default)]
struct Slot {
    meshes: MeshBuffer,
    /// Kept until the slot is used again, since the GPU may still be drawing to it.
    target: Option<Arc<Target>>,
}

/// Draws the verdict, the main figures, a graph and the timeline in a corner of the window.
///
/// It is laid out on a thread of its own, four times a second. A frame pays only for one short pass.
pub struct Hud {
    context: Context,
    painter: Painter,
    target: Option<Arc<Target>>,
    slots: Vec<Slot>,
    feed: Feed,
    shared: Arc<Shared>,
    thread: Option<JoinHandle<()>>,
}

impl Hud {
    /// # Safety
    /// The context's queue can draw. The HUD serves one ring, and is dropped after it.
    /// [`Self::set_swapchain`] follows each rebuild of the swapchain.
    pub unsafe fn new(context: &Context, detail: Detail) -> Result<Self, Error> {
        let (mailbox, shared) = (Mailbox::default(), Arc::<Shared>::default());
        // SAFETY: the caller's promise.
        let painter = unsafe { Painter::new(context, mailbox.clone()) }?;
        let (sender, records) = sync_channel(RECORDS_WAITING);
        let own = shared.clone();
        let thread = std::thread::Builder::new()
            .name("inflight hud".into())
            .spawn(move || serve(Panel::new(detail, mailbox), &records, &own))
            .map_err(|_| Error::Unavailable("a thread for the HUD"))?;
        Ok(Self {
            context: context.clone(),
            painter,
            target: None,
            slots: Vec::new(),
            feed: Feed(sender),
            shared,
            thread: Some(thread),
        })
    }

    /// Adds the next frame's record.
    pub fn push(&self, record: &FrameRecord) {
        self.feed.push(record);
    }

    /// For a program that has its records on another thread.
    pub fn feed(&self) -> Feed {
        self.feed.clone()
    }

    /// Makes it draw to the swapchain's present images.
    pub fn set_swapchain(&mut self, swapchain: &Swapchain) -> Result<(), Error> {
        // SAFETY: these are a swapchain's images, and the promise to `new` covers their lifetime.
        unsafe { self.set_images(swapchain.images(), swapchain.format(), swapchain.extent()) }
    }

    /// Draws over the image that `frame` has acquired. Call it after the frame's last pass, which
    /// has left the image ready to present.
    pub fn draw<T, State>(
        &mut self,
        frame: &mut Frame<T, State>,
        image: ImageIndex,
    ) -> Result<(), Error> {
        self.refresh();
        // SAFETY: the ring has waited for the slot, and its commands are recording.
        unsafe { self.record(frame.commands()?, frame.slot().get(), image.get()) }.map(drop)
    }
}

/// For a program without a ring.
#[doc(hidden)]
impl Hud {
    /// # Safety
    /// The images are colour attachments of this format and extent, and outlive all that is
    /// recorded for them.
    pub unsafe fn set_images(
        &mut self,
        images: &[vk::Image],
        format: vk::SurfaceFormatKHR,
        extent: vk::Extent2D,
    ) -> Result<(), Error> {
        self.target = None;
        // SAFETY: the caller's promise.
        let target = unsafe { Target::new(&self.context, &self.painter, images, format, extent) }?;
        self.target = Some(Arc::new(target));
        *lock(&self.shared.extent) = extent;
        self.thread.iter().for_each(|own| own.thread().unpark());
        Ok(())
    }

    /// Destroys all that refers to the images.
    ///
    /// # Safety
    /// The GPU has finished all that was recorded.
    pub unsafe fn release_images(&mut self) {
        self.target = None;
        self.slots.iter_mut().for_each(|slot| slot.target = None);
    }

    /// Takes the latest picture, and returns a number that changes with it. `None` until there is one.
    pub fn refresh(&mut self) -> Option<u64> {
        self.painter.refresh()
    }

    /// Records the pass. Returns whether the commands may be submitted more than once.
    ///
    /// # Safety
    /// `commands` is recording, outside a pass, and will be submitted. The GPU has finished what was
    /// last recorded for `slot`. The image is in the layout for presenting.
    pub unsafe fn record(
        &mut self,
        commands: vk::CommandBuffer,
        slot: usize,
        image: usize,
    ) -> Result<bool, Error> {
        let target = (self.target.as_ref()).ok_or(Error::Misuse("the HUD has no swapchain"))?;
        if self.slots.len() <= slot {
            self.slots.resize_with(slot + 1, Slot::default);
        }
        let slot = &mut self.slots[slot];
        slot.target = Some(target.clone());
        // SAFETY: the caller's promise.
        unsafe {
            let uploads = self.painter.prepare(commands, &mut slot.meshes)?;
            target.draw(commands, image, &self.painter, &slot.meshes)?;
            Ok(!uploads)
        }
    }
}

impl Drop for Hud {
    fn drop(&mut self) {
        self.shared.stopped.store(true, Ordering::Relaxed);
        if let Some(thread) = self.thread.take() {
            thread.thread().unpark();
            // A panic there has been reported, and only froze the picture.
            let _ = thread.join();
        }
    }
}

fn serve(mut panel: Panel, records: &Receiver<FrameRecord>, shared: &Shared) {
    let mut built = (Instant::now(), vk::Extent2D::default());
    let mut has_news = false;
    while !shared.stopped.load(Ordering::Relaxed) {
        for record in records.try_iter().take(RECORDS_WAITING) {
            panel.push(record);
            has_news = true;
        }
        let extent = *lock(&shared.extent);
        let is_due = extent != built.1 || (has_news && built.0.elapsed() >= REFRESH);
        if is_due && extent.width > 0 && extent.height > 0 {
            (built, has_news) = ((Instant::now(), extent), false);
            panel.build(egui::vec2(extent.width as f32, extent.height as f32));
        }
        std::thread::park_timeout(POLL);
    }
}
