//! The swapchain, and the semaphores that its presents wait for.

mod acquisition;
mod output;
mod present_sync;
mod staleness;
mod support;

pub(crate) use acquisition::Acquisition;
pub(crate) use output::{Output, PresentCall};
pub use support::SurfaceSupport;

use crate::{
    Context, DisplaySources, DisplayTimes, DisplayWatcher, During, Error, SlotIndex,
    WaylandFeedback, lock, nanos, next_serial,
};
use acquisition::BlankImage;
use ash::{khr, vk};
use inflight_core::timing::{FrameId, MAX_FRAMES_IN_FLIGHT, PresentMode};
use present_sync::PresentSync;
use staleness::Staleness;
use std::sync::Arc;
use std::time::{Duration, Instant};
use support::{extent_within, raw_mode};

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
    /// The window's size. A surface's own size takes its place, unless this has no area.
    pub extent: vk::Extent2D,
    /// The image count. It is brought into the surface's range, and the driver may add more.
    pub images: u32,
    /// One of [`SurfaceSupport::present_modes`]. If the surface has lost the mode that was last
    /// asked for, FIFO takes its place.
    pub present_mode: PresentMode,
    /// One of [`SurfaceSupport::formats`], with its colour space. An undefined format stands for
    /// [`SurfaceSupport::default_format`].
    pub format: vk::SurfaceFormatKHR,
}

/// Three images under FIFO, in the default format. The extent has to be set.
impl Default for SwapchainDesc {
    fn default() -> Self {
        Self {
            extent: vk::Extent2D::default(),
            images: 3,
            present_mode: PresentMode::Fifo,
            format: vk::SurfaceFormatKHR::default(),
        }
    }
}

/// An image between acquire and present.
#[derive(Clone, Copy)]
struct HeldImage {
    /// That of the frame's [`Acquisition`].
    serial: u64,
    image: ImageIndex,
    sync: usize,
    /// The frame, once it has made the image ready to present.
    ready: Option<FrameId>,
}

/// A surface's swapchain. It starts out stale: call [`Swapchain::rebuild`].
pub struct Swapchain {
    /// The queue that draws to the images, and the one that presents them.
    context: Context,
    present_context: Context,
    usage: vk::ImageUsageFlags,
    format: vk::SurfaceFormatKHR,
    /// For each image, until its first present.
    blanks: Vec<Option<BlankImage>>,
    pub(crate) output: Option<Arc<Output>>,
    functions: khr::swapchain::Device,
    surface: vk::SurfaceKHR,
    handle: vk::SwapchainKHR,
    images: Vec<vk::Image>,
    extent: vk::Extent2D,
    syncs: Vec<PresentSync>,
    held: Option<HeldImage>,
    /// The mode of the last rebuild that worked, as it was asked for.
    asked_mode: Option<PresentMode>,
    wayland: Option<WaylandFeedback>,
    watcher: Option<DisplayWatcher>,
    /// An earlier swapchain, with the present wait on it that has not returned.
    stalled: Option<(vk::SwapchainKHR, DisplayWatcher)>,
    staleness: Staleness,
}

impl Swapchain {
    /// # Safety
    /// `surface` belongs to the context's instance, outlives this value and has no other swapchain.
    /// The context's queue can present to it, unless [another](Self::with_present_queue) is given.
    /// If the context [is hung](Context::is_hung) once this value is dropped, the swapchain has
    /// been leaked, and the surface has to be too.
    pub unsafe fn new(context: &Context, surface: vk::SurfaceKHR) -> Self {
        Self {
            context: context.clone(),
            present_context: context.clone(),
            usage: vk::ImageUsageFlags::COLOR_ATTACHMENT,
            format: vk::SurfaceFormatKHR::default(),
            blanks: Vec::new(),
            output: None,
            functions: khr::swapchain::Device::new(context.instance(), context.device()),
            surface,
            handle: vk::SwapchainKHR::null(),
            images: Vec::new(),
            extent: vk::Extent2D::default(),
            syncs: Vec::new(),
            held: None,
            asked_mode: None,
            wayland: None,
            watcher: None,
            stalled: None,
            staleness: Staleness::new(),
        }
    }

    /// Lets the images be used for more than colour attachments, from the next rebuild on: to be
    /// blitted to, written by a compute shader or copied out.
    pub fn with_usage(mut self, usage: vk::ImageUsageFlags) -> Self {
        self.usage = usage | vk::ImageUsageFlags::COLOR_ATTACHMENT;
        self.staleness.out_of_date = true;
        self
    }

    /// Presents on another queue than the ring's. The images are shared between the two families,
    /// so they need no transfer of ownership.
    ///
    /// # Safety
    /// `present` comes from [`Context::with_queue`] on this swapchain's context, and its queue can
    /// present to the surface. The swapchain has not been built yet.
    pub unsafe fn with_present_queue(mut self, present: &Context) -> Self {
        self.present_context = present.clone();
        self
    }

    /// Takes display times from a Wayland compositor, where the driver has none that are better.
    ///
    /// # Safety
    /// `feedback` is that of the surface's window.
    pub unsafe fn with_wayland(mut self, feedback: Option<WaylandFeedback>) -> Self {
        self.wayland = feedback;
        self
    }

    /// Moves to a new surface, after one [was lost](Error::is_surface_lost). It is stale then, and
    /// if this succeeds the old surface may be destroyed.
    ///
    /// # Safety
    /// As for [`Self::new`].
    pub unsafe fn set_surface(&mut self, surface: vk::SurfaceKHR) -> Result<(), Error> {
        self.staleness.out_of_date = true;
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

    /// The images. They change with each rebuild.
    pub fn images(&self) -> &[vk::Image] {
        &self.images
    }

    /// The images' size.
    pub fn extent(&self) -> vk::Extent2D {
        self.extent
    }

    /// The images' format and colour space.
    pub fn format(&self) -> vk::SurfaceFormatKHR {
        self.format
    }

    /// The present mode. `None` until it has been built.
    pub fn present_mode(&self) -> Option<PresentMode> {
        Some(self.output.as_ref()?.present_mode)
    }

    /// When its frames reach the display, if any [source](DisplaySources) says. It changes with each rebuild.
    pub fn display_times(&self) -> Option<DisplayTimes> {
        self.watcher.as_ref().map(|watcher| watcher.times.clone())
    }

    /// Whether it should be rebuilt before the next frame.
    pub fn is_stale(&self) -> bool {
        self.staleness.is_stale()
    }

    /// Waits for the queue and replaces the swapchain. Returns `false`, and stays stale, while
    /// the surface has no area, or more than the device can draw to. After a failure it can be tried again.
    pub fn rebuild(&mut self, desc: SwapchainDesc) -> Result<bool, Error> {
        self.context.verify_features()?;
        if !self.context.has_function(c"vkCreateSwapchainKHR") {
            return Err(Error::NotEnabled {
                feature: "Swapchain",
                needs: "VK_KHR_swapchain",
            });
        }
        std::thread::sleep(self.staleness.pause());
        let support = self.support()?;
        let mode = match desc.present_mode {
            asked if support.present_modes.contains(&asked) => asked,
            asked if self.asked_mode == Some(asked) => PresentMode::Fifo,
            _ => return Err(Error::Unavailable("that present mode")),
        };
        let format = match desc.format.format {
            vk::Format::UNDEFINED => support.default_format(),
            _ => support.choose_format(&[desc.format]),
        };
        let format = format.ok_or(Error::Unavailable("that surface format"))?;
        if !support.allows(&self.context, format.format, self.usage) {
            return Err(Error::Unavailable(
                "that usage of swapchain images of that format",
            ));
        }
        let with_clear = self.usage | vk::ImageUsageFlags::TRANSFER_DST;
        let can_be_cleared = support.allows(&self.context, format.format, with_clear);
        self.staleness.out_of_date = true;
        let extent = extent_within(
            &support.capabilities,
            desc.extent,
            self.context.largest_target(),
        );
        let Some(extent) = extent else {
            return Ok(false);
        };
        self.wait_for_presents()?;
        let families = [&self.context, &self.present_context].map(Context::queue_family);
        let sharing = match families[0] == families[1] {
            true => vk::SharingMode::EXCLUSIVE,
            false => vk::SharingMode::CONCURRENT,
        };
        let alpha = support.capabilities.supported_composite_alpha.as_raw();
        let context = &self.context;
        // SAFETY: the surface is the instance's, as promised to `new`, and the features are verified.
        let sources = unsafe {
            let device = (context.physical_device(), context.features());
            DisplaySources::query(
                (context.entry(), context.instance()),
                device,
                self.surface,
                self.wayland.clone(),
            )
        };
        let info = vk::SwapchainCreateInfoKHR::default()
            .flags(sources.swapchain_flags(mode))
            .surface(self.surface)
            .min_image_count(
                desc.images
                    .clamp(*support.images.start(), *support.images.end()),
            )
            .image_format(format.format)
            .image_color_space(format.color_space)
            .image_extent(extent)
            .image_array_layers(1)
            .image_usage(if can_be_cleared {
                with_clear
            } else {
                self.usage
            })
            .image_sharing_mode(sharing)
            .queue_family_indices(&families)
            .pre_transform(support.capabilities.current_transform)
            // The lowest bit that is set, which is OPAQUE wherever that exists.
            .composite_alpha(vk::CompositeAlphaFlagsKHR::from_raw(
                alpha & alpha.wrapping_neg(),
            ))
            .present_mode(raw_mode(mode))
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
        if self.stalled.is_none() {
            let shape = (mode, self.images.len());
            // SAFETY: it has the flags, and the watcher is stopped before the swapchain is retired.
            self.watcher =
                unsafe { DisplayWatcher::new(&self.context, &sources, self.handle, shape) }?;
        }
        let blank = |&raw| {
            Some(BlankImage {
                raw,
                can_be_cleared,
            })
        };
        self.blanks = self.images.iter().map(blank).collect();
        self.output = Some(Output::new(
            mode,
            self.images.len() as u32,
            self.display_times(),
        ));
        (self.extent, self.format, self.asked_mode) = (extent, format, Some(desc.present_mode));
        self.staleness.rebuilt();
        Ok(true)
    }

    /// Presents the image that [`super::Frame::finish_for`] made ready. Returns `false` if the
    /// swapchain was out of date or its surface lost, so that nothing was shown.
    pub fn present(&mut self) -> Result<bool, Error> {
        let Some(
            held @ HeldImage {
                ready: Some(frame), ..
            },
        ) = self.held
        else {
            return Err(Error::Misuse("no image is ready to present"));
        };
        self.held = None;
        let began = Instant::now();
        let sync = &mut self.syncs[held.sync];
        let (semaphores, swapchains, images) = ([*sync.rendered], [self.handle], [held.image.0]);
        // SAFETY: acquire waited for the fence's previous present.
        let fence = unsafe { sync.arm() }?;
        let mut fence_info = vk::SwapchainPresentFenceInfoEXT::default().fences(fence.as_slice());
        let mut info = vk::PresentInfoKHR::default()
            .wait_semaphores(&semaphores)
            .swapchains(&swapchains)
            .image_indices(&images);
        if fence.is_some() {
            info = info.push_next(&mut fence_info);
        }
        let queue = self.present_context.queue()?;
        // SAFETY: the queue is locked, the image is acquired, and a submit signals the semaphore.
        let result = unsafe {
            let call = |info: &vk::PresentInfoKHR| self.functions.queue_present(*queue, info);
            match &mut self.watcher {
                Some(watcher) => watcher.present(frame, info, call),
                None => call(&info),
            }
        };
        drop(queue);
        if let Some(output) = &self.output {
            lock(&output.presents).push(PresentCall {
                frame,
                thread: std::thread::current().id(),
                began,
                ended: Instant::now(),
                accepted: result.is_ok(),
            });
        }
        if result.is_err() {
            sync.present_failed();
        }
        self.staleness.out_of_date |= result.is_err();
        self.staleness.suboptimal |= result == Ok(true);
        self.staleness.presented();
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
        slot: SlotIndex,
        acquired: vk::Semaphore,
        timeout: Duration,
    ) -> Result<Option<Acquisition>, Error> {
        if !self.context.same_queue(ring) {
            return Err(Error::Misuse(
                "the ring and the swapchain are on different queues",
            ));
        }
        // Only a rebuild takes back an image that an abandoned frame left behind.
        self.staleness.out_of_date |= self.held.is_some();
        let per_slot = self.context.features().swapchain_maintenance1;
        if self.staleness.out_of_date || (per_slot && !self.wait_for_sync(slot, timeout)?) {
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
                self.staleness.suboptimal |= suboptimal;
                let serial = next_serial();
                self.held = Some(HeldImage {
                    serial,
                    image,
                    sync,
                    ready: None,
                });
                let blank = self.blanks.get_mut(image.get()).and_then(Option::take);
                Ok(Some(Acquisition {
                    serial,
                    image,
                    blank,
                }))
            }
            Err(vk::Result::TIMEOUT | vk::Result::NOT_READY) => Ok(None),
            Err(result) if needs_rebuild(result) => {
                self.staleness.out_of_date = true;
                Ok(None)
            }
            Err(result) => Err(Error::Vulkan {
                call: "vkAcquireNextImageKHR",
                result,
            }),
        }
    }

    /// The semaphore that the present of a frame's image will wait for.
    pub(super) fn semaphore_for(
        &mut self,
        acquisition: Option<&Acquisition>,
    ) -> Result<vk::Semaphore, Error> {
        let held = self
            .held
            .filter(|held| acquisition.is_some_and(|own| own.serial == held.serial));
        let held = held.ok_or(Error::Misuse("the frame has no image of this swapchain"))?;
        Ok(*self.sync(held.sync)?.rendered)
    }

    /// Notes that a submit of `frame` signals that semaphore.
    pub(super) fn make_ready(&mut self, acquisition: Option<Acquisition>, frame: FrameId) {
        if let Some((held, own)) = self.held.as_mut().zip(acquisition) {
            held.ready = (own.serial == held.serial).then_some(frame);
        }
    }

    fn wait_for_sync(&mut self, slot: SlotIndex, timeout: Duration) -> Result<bool, Error> {
        let sync = self.sync(slot.0)?;
        let is_free = sync.wait_until_free(timeout)?;
        self.staleness.out_of_date = sync.has_timed_out();
        Ok(is_free)
    }

    fn sync(&mut self, index: usize) -> Result<&mut PresentSync, Error> {
        while self.syncs.len() <= index.max(self.images.len().saturating_sub(1)) {
            self.syncs.push(PresentSync::new(&self.context)?);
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
        if !self.present_context.same_queue(&self.context) {
            self.present_context.queue_wait_idle()?;
        }
        PresentSync::wait_for_all(&mut self.syncs)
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
                None if handle == vk::SwapchainKHR::null() => {}
                // SAFETY: every caller has waited for the presents, or the device is lost, and no
                // present wait is in progress.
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

/// A lost surface shows itself again in the rebuild, where it can be replaced.
fn needs_rebuild(result: vk::Result) -> bool {
    matches!(
        result,
        vk::Result::ERROR_OUT_OF_DATE_KHR | vk::Result::ERROR_SURFACE_LOST_KHR
    )
}
