//! The swapchain, and the semaphores that its presents wait for.

mod fit;
mod support;

pub use support::SurfaceSupport;

use super::display_times::{DisplayTimes, Watcher};
use super::error::{During, Error};
use super::owned::Owned;
use super::{Context, SlotIndex, nanos};
use ash::{khr, vk};
use fit::Fit;
use inflight_core::timing::{FrameId, MAX_FRAMES_IN_FLIGHT, PresentMode};
use std::time::{Duration, Instant};
use support::{extent_within, raw_mode};

/// How long a present's fence is waited for. One that keeps its slot from an image for this long
/// is given up, with its swapchain.
const PRESENT_FENCE_TIMEOUT: Duration = Duration::from_secs(1);
/// The same for a present that failed, whose fence some drivers never signal.
const FAILED_FENCE_TIMEOUT: Duration = Duration::from_millis(100);

/// One of a swapchain's images. They come in any order, unrelated to [`SlotIndex`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImageIndex(u32);

impl ImageIndex {
    /// The position in [`Swapchain::images`].
    pub fn get(self) -> usize {
        self.0 as usize
    }
}

/// The swapchain that is wanted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SwapchainDesc {
    /// The window's size, which counts only where the surface has none of its own.
    pub extent: vk::Extent2D,
    /// The image count. It is brought into the surface's range, and the driver may add more.
    pub images: u32,
    /// One of [`SurfaceSupport::present_modes`].
    pub present_mode: PresentMode,
    /// One of [`SurfaceSupport::formats`].
    pub format: vk::SurfaceFormatKHR,
}

/// What one present waits for. The frame's own fence does not cover the present, so it cannot say
/// when the semaphore is free again.
///
/// With `swapchain_maintenance1` there is one for each slot, and `fence` says so. Without, there
/// is one for each image, and acquiring that image again says so.
struct PresentSync {
    /// The frame's last submit signals it.
    rendered: Owned<vk::Semaphore>,
    fence: Option<Owned<vk::Fence>>,
    fence_pending: bool,
    /// Whether the fence is not expected to signal.
    doubted: bool,
    /// Since when an acquire has been waiting for the fence.
    awaited: Option<Instant>,
}

/// An image between acquire and present.
#[derive(Clone, Copy)]
struct Held {
    frame: FrameId,
    image: ImageIndex,
    sync: usize,
    ready: bool,
}

/// A surface's swapchain. It starts out stale: call [`Swapchain::rebuild`].
pub struct Swapchain {
    context: Context,
    functions: khr::swapchain::Device,
    surface: vk::SurfaceKHR,
    handle: vk::SwapchainKHR,
    images: Vec<vk::Image>,
    extent: vk::Extent2D,
    syncs: Vec<PresentSync>,
    held: Option<Held>,
    /// Counts presents. Frame ids would not do, since a new ring starts them again.
    present_id: u64,
    /// Only under FIFO. Other modes drop or tear images without saying which.
    watcher: Option<Watcher>,
    /// An earlier swapchain, with the present wait on it that has not returned.
    stalled: Option<(vk::SwapchainKHR, Watcher)>,
    fit: Fit,
}

impl Swapchain {
    /// # Safety
    /// `VK_KHR_swapchain` is enabled. `surface` belongs to the context's instance, outlives this
    /// value and has no other swapchain, and the context's queue can present to it.
    /// If the context [is hung](Context::is_hung) once this value is dropped, the swapchain has
    /// been leaked, and the surface has to be too.
    pub unsafe fn new(context: &Context, surface: vk::SurfaceKHR) -> Self {
        Self {
            context: context.clone(),
            functions: khr::swapchain::Device::new(context.instance(), context.device()),
            surface,
            handle: vk::SwapchainKHR::null(),
            images: Vec::new(),
            extent: vk::Extent2D::default(),
            syncs: Vec::new(),
            held: None,
            present_id: 0,
            watcher: None,
            stalled: None,
            fit: Fit::new(),
        }
    }

    /// Moves to a new surface, after one [was lost](Error::is_surface_lost). It is stale then, and
    /// if this succeeds the old surface may be destroyed.
    ///
    /// # Safety
    /// As for [`Self::new`].
    pub unsafe fn set_surface(&mut self, surface: vk::SurfaceKHR) -> Result<(), Error> {
        self.fit.out_of_date = true;
        self.wait_for_presents()?;
        self.destroy();
        if self.stalled.is_some() {
            return Err(Error::Unavailable("a new surface during a present wait"));
        }
        self.surface = surface;
        Ok(())
    }

    /// What the surface allows at present.
    pub fn support(&self) -> Result<SurfaceSupport, Error> {
        // SAFETY: the surface is of the context's instance, as promised to `new`.
        unsafe { SurfaceSupport::query(&self.context, self.surface) }
    }

    /// The images, which may be used as colour attachments. They change with each rebuild.
    pub fn images(&self) -> &[vk::Image] {
        &self.images
    }

    /// The images' size.
    pub fn extent(&self) -> vk::Extent2D {
        self.extent
    }

    /// When its frames reach the display. It needs the feature `present_wait` and the present
    /// mode FIFO, and changes with each rebuild.
    pub fn display_times(&self) -> Option<DisplayTimes> {
        self.watcher.as_ref().map(|watcher| watcher.times.clone())
    }

    /// Whether it should be rebuilt before the next frame.
    pub fn is_stale(&self) -> bool {
        self.fit.is_stale()
    }

    /// Waits for the queue and replaces the swapchain. Returns `false`, and stays stale, while
    /// the surface has no area. After a failure it can be tried again.
    pub fn rebuild(&mut self, desc: SwapchainDesc) -> Result<bool, Error> {
        std::thread::sleep(self.fit.pause());
        let support = self.support()?;
        if !support.present_modes.contains(&desc.present_mode) {
            return Err(Error::Unavailable("that present mode"));
        }
        if !support.formats.contains(&desc.format) {
            return Err(Error::Unavailable("that surface format"));
        }
        self.fit.out_of_date = true;
        let Some(extent) = extent_within(&support.capabilities, desc.extent) else {
            return Ok(false);
        };
        self.wait_for_presents()?;
        let alpha = support.capabilities.supported_composite_alpha.as_raw();
        let info = vk::SwapchainCreateInfoKHR::default()
            .surface(self.surface)
            .min_image_count(
                desc.images
                    .clamp(*support.images.start(), *support.images.end()),
            )
            .image_format(desc.format.format)
            .image_color_space(desc.format.color_space)
            .image_extent(extent)
            .image_array_layers(1)
            .image_usage(vk::ImageUsageFlags::COLOR_ATTACHMENT)
            .pre_transform(support.capabilities.current_transform)
            // The lowest bit that is set, which is OPAQUE wherever that exists.
            .composite_alpha(vk::CompositeAlphaFlagsKHR::from_raw(
                alpha & alpha.wrapping_neg(),
            ))
            .present_mode(raw_mode(desc.present_mode))
            .clipped(true)
            .old_swapchain(self.handle);
        // SAFETY: every value is within what the surface has just reported.
        let created = unsafe { self.functions.create_swapchain(&info, None) };
        // The old one is retired even if that failed.
        self.destroy();
        self.handle = created.during("vkCreateSwapchainKHR")?;
        // SAFETY: the swapchain was just made.
        self.images = unsafe { self.functions.get_swapchain_images(self.handle) }
            .during("vkGetSwapchainImagesKHR")?;
        // Now, so that running out of memory fails this call and not a frame.
        self.sync(MAX_FRAMES_IN_FLIGHT as usize - 1)?;
        let watchable = desc.present_mode == PresentMode::Fifo && self.stalled.is_none();
        if self.context.features().present_wait && watchable {
            let functions =
                khr::present_wait::Device::new(self.context.instance(), self.context.device());
            // SAFETY: the watcher is stopped before the swapchain is retired, and the specification
            // lets this call run beside all others on it.
            let wait = move |swapchain, id, timeout| unsafe {
                functions.wait_for_present(swapchain, id, nanos(timeout))
            };
            self.watcher = Some(
                Watcher::new(self.images.len(), wait)
                    .map_err(|_| Error::Unavailable("a thread for present waits"))?,
            );
        }
        self.extent = extent;
        self.fit.rebuilt();
        Ok(true)
    }

    /// Presents the image that [`super::Frame::finish_for`] made ready. Returns `false` if the
    /// swapchain was out of date or its surface lost, so that nothing was shown.
    pub fn present(&mut self) -> Result<bool, Error> {
        let held = self
            .held
            .take_if(|held| held.ready)
            .ok_or(Error::Misuse("no image is ready to present"))?;
        let sync = &mut self.syncs[held.sync];
        let (semaphores, swapchains, images) = ([*sync.rendered], [self.handle], [held.image.0]);
        // SAFETY: acquire waited for the fence's previous present.
        let fence = sync
            .fence
            .as_ref()
            .map(|fence| unsafe { fence.reset() })
            .transpose()?;
        let mut fence_info = vk::SwapchainPresentFenceInfoEXT::default().fences(fence.as_slice());
        let mut info = vk::PresentInfoKHR::default()
            .wait_semaphores(&semaphores)
            .swapchains(&swapchains)
            .image_indices(&images);
        if fence.is_some() {
            info = info.push_next(&mut fence_info);
            sync.fence_pending = true;
        }
        self.present_id += 1;
        let ids = [self.present_id];
        let mut id_info = vk::PresentIdKHR::default().present_ids(&ids);
        if self.watcher.is_some() {
            info = info.push_next(&mut id_info);
        }
        // SAFETY: the queue is locked, the image is acquired, and a submit signals the semaphore.
        let result = unsafe { self.functions.queue_present(*self.context.queue()?, &info) };
        if let (Some(watcher), Ok(_)) = (&self.watcher, result) {
            watcher.watch(self.handle, self.present_id, held.frame);
        }
        sync.doubted = result.is_err();
        self.fit.out_of_date |= result.is_err();
        self.fit.suboptimal |= result == Ok(true);
        self.fit.presented();
        match result {
            Err(result) if needs_rebuild(result) => Ok(false),
            other => other.map(|_| true).during("vkQueuePresentKHR"),
        }
    }

    /// # Safety
    /// `acquired` is an unsignalled binary semaphore with nothing pending.
    pub(super) unsafe fn acquire(
        &mut self,
        ring: &Context,
        frame: FrameId,
        slot: SlotIndex,
        acquired: vk::Semaphore,
        timeout: Duration,
    ) -> Result<Option<ImageIndex>, Error> {
        if !self.context.same_queue(ring) {
            return Err(Error::Misuse(
                "the ring and the swapchain are on different queues",
            ));
        }
        // Only a rebuild takes back an image that an abandoned frame left behind.
        self.fit.out_of_date |= self.held.is_some();
        let per_slot = self.context.features().swapchain_maintenance1;
        if self.fit.out_of_date || (per_slot && !self.wait_for_sync(slot, timeout)?) {
            return Ok(None);
        }
        // SAFETY: the swapchain is not retired, and the caller vouches for the semaphore.
        match unsafe {
            self.functions.acquire_next_image(
                self.handle,
                nanos(timeout),
                acquired,
                vk::Fence::null(),
            )
        } {
            Ok((index, suboptimal)) => {
                let image = ImageIndex(index);
                let sync = if per_slot { slot.0 } else { image.get() };
                self.fit.suboptimal |= suboptimal;
                self.held = Some(Held {
                    frame,
                    image,
                    sync,
                    ready: false,
                });
                Ok(Some(image))
            }
            Err(vk::Result::TIMEOUT | vk::Result::NOT_READY) => Ok(None),
            Err(result) if needs_rebuild(result) => {
                self.fit.out_of_date = true;
                Ok(None)
            }
            Err(result) => Err(Error::Vulkan {
                call: "vkAcquireNextImageKHR",
                result,
            }),
        }
    }

    /// Has `submit` signal the semaphore that the present of `frame` will wait for.
    pub(super) fn make_ready(
        &mut self,
        frame: FrameId,
        submit: impl FnOnce(vk::Semaphore) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let held = self.held.filter(|held| held.frame == frame && !held.ready);
        let held = held.ok_or(Error::Misuse("the frame has no image of this swapchain"))?;
        submit(*self.sync(held.sync)?.rendered)?;
        self.held = Some(Held {
            ready: true,
            ..held
        });
        Ok(())
    }

    fn wait_for_sync(&mut self, slot: SlotIndex, timeout: Duration) -> Result<bool, Error> {
        let sync = self.sync(slot.0)?;
        let since = sync.awaited.take().unwrap_or_else(Instant::now);
        if sync.wait_until_free(timeout.min(PRESENT_FENCE_TIMEOUT))? {
            return Ok(true);
        }
        sync.awaited = Some(since);
        sync.doubted = since.elapsed() >= PRESENT_FENCE_TIMEOUT;
        self.fit.out_of_date = sync.doubted;
        Ok(false)
    }

    fn sync(&mut self, index: usize) -> Result<&mut PresentSync, Error> {
        while self.syncs.len() <= index.max(self.images.len().saturating_sub(1)) {
            let fenced = self.context.features().swapchain_maintenance1;
            self.syncs.push(PresentSync {
                rendered: Owned::semaphore(&self.context, vk::SemaphoreType::BINARY)?,
                fence: fenced.then(|| Owned::fence(&self.context)).transpose()?,
                fence_pending: false,
                doubted: false,
                awaited: None,
            });
        }
        Ok(&mut self.syncs[index])
    }

    /// Where there is no present fence, or one that never signals, an idle queue is the best sign
    /// there is that presents are over.
    fn wait_for_presents(&mut self) -> Result<(), Error> {
        if let Some(watcher) = &mut self.watcher {
            watcher.stop();
        }
        self.wait_for_queue()?;
        // A fence that was given up has had its time, and so have all the others.
        let doubted = self
            .syncs
            .iter()
            .any(|sync| sync.doubted && sync.awaited.is_some());
        let began = Instant::now();
        for sync in &mut self.syncs {
            let limit = if doubted || sync.doubted {
                FAILED_FENCE_TIMEOUT
            } else {
                PRESENT_FENCE_TIMEOUT
            };
            sync.wait_until_free(limit.saturating_sub(began.elapsed()))?;
        }
        Ok(())
    }

    /// Waits until all that has been submitted to the context's queue has finished.
    pub fn wait_for_queue(&self) -> Result<(), Error> {
        self.context.queue_wait_idle()
    }

    fn destroy(&mut self) {
        let current = (std::mem::take(&mut self.handle), self.watcher.take());
        let earlier = self.stalled.take();
        let earlier = earlier.map(|(handle, watcher)| (handle, Some(watcher)));
        for (handle, mut watcher) in earlier.into_iter().chain([current]) {
            match watcher.take_if(|watcher| !watcher.stop()) {
                Some(watcher) => self.stalled = Some((handle, watcher)),
                // SAFETY: every caller has waited for the presents, or the device is lost, and no
                // present wait is in progress. Null is allowed.
                None => unsafe { self.functions.destroy_swapchain(handle, None) },
            }
        }
        self.images.clear();
        self.syncs.clear();
        self.held = None;
    }
}

impl Drop for Swapchain {
    fn drop(&mut self) {
        // Unless the device has hung, this fails only if it is lost, and then it uses nothing.
        let _ = self.wait_for_presents();
        if !self.context.is_hung() {
            self.destroy();
        }
        if self.stalled.is_some() {
            self.context.abandon();
        }
    }
}

impl PresentSync {
    fn wait_until_free(&mut self, timeout: Duration) -> Result<bool, Error> {
        if let (Some(fence), true) = (&self.fence, self.fence_pending) {
            self.fence_pending = !fence.wait(timeout)?;
        }
        Ok(!self.fence_pending)
    }
}

/// A lost surface shows itself again in the rebuild, where it can be replaced.
fn needs_rebuild(result: vk::Result) -> bool {
    matches!(
        result,
        vk::Result::ERROR_OUT_OF_DATE_KHR | vk::Result::ERROR_SURFACE_LOST_KHR
    )
}
