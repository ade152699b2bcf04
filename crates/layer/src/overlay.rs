//! Draws the HUD in a submit of its own, between the program's last one and its present.

use crate::below::Below;
use crate::device::Queue;
use crate::threads;
use crate::windows::Swapchain;
use ash::vk;
use inflight_hud::{Detail, Hud};
use inflight_vulkan::{Context, During as _, Error, Owned};

/// The most passes that are kept. With all of them in flight, a frame goes without the HUD.
const MOST_PASSES: usize = 24;
/// The longest wait for passes to finish, before the images that they draw to are destroyed.
const PATIENCE_NANOS: u64 = 2_000_000_000;

/// The create info, changed so that the HUD can be drawn to the swapchain's images, if it can.
/// `features` are those of their format.
pub fn drawable(
    mut info: vk::SwapchainCreateInfoKHR,
    features: vk::FormatFeatureFlags,
) -> Option<vk::SwapchainCreateInfoKHR> {
    use vk::{
        FormatFeatureFlags as Feature, ImageUsageFlags as Usage, SwapchainCreateFlagsKHR as Flag,
    };
    // With a mutable format, the images may have a usage that a view in their own format may not.
    let has_views =
        features.contains(Feature::STORAGE_IMAGE) || !info.image_usage.contains(Usage::STORAGE);
    let can_draw = has_views
        && features.contains(Feature::COLOR_ATTACHMENT_BLEND)
        && !info.flags.contains(Flag::PROTECTED);
    // Every surface allows this usage.
    info.image_usage |= Usage::COLOR_ATTACHMENT;
    // The HUD makes a view of every image at once, so each needs its memory before it is acquired.
    info.flags &= !Flag::DEFERRED_MEMORY_ALLOCATION_EXT;
    can_draw.then_some(info)
}

/// A recorded pass. It is submitted again for as long as the picture stays the same.
struct Pass {
    commands: vk::CommandBuffer,
    fence: Owned<vk::Fence>,
    is_submitted: bool,
    /// The picture and the image that it is good for.
    draws: Option<(u64, u32)>,
}

/// What to submit for the HUD.
pub struct Draw {
    pub commands: vk::CommandBuffer,
    pub fence: vk::Fence,
    pub signal: vk::Semaphore,
    pass: usize,
}

pub struct Overlay {
    pub hud: Hud,
    passes: Vec<Pass>,
    pool: Owned<vk::CommandPool>,
    context: Context,
    /// The only one that it draws on, since its texture is not synchronized with any other.
    pub queue: vk::Queue,
    target: vk::SwapchainKHR,
}

impl Overlay {
    /// # Safety
    /// `queue` can draw. The value is dropped only once it is idle, and hears of each swapchain
    /// that is destroyed.
    pub unsafe fn new(below: &Below, queue: &Queue, detail: Detail) -> Result<Self, Error> {
        let context = below.context(queue);
        let info = vk::CommandPoolCreateInfo::default()
            .flags(vk::CommandPoolCreateFlags::RESET_COMMAND_BUFFER)
            .queue_family_index(queue.family);
        // SAFETY: the caller's promise.
        unsafe {
            let pool = below.device.create_command_pool(&info, None);
            Ok(Self {
                pool: Owned::new(&context, pool.during("vkCreateCommandPool")?),
                hud: threads::without_signals(|| Hud::new(&context, detail))?,
                passes: Vec::new(),
                context,
                queue: queue.handle,
                target: vk::SwapchainKHR::null(),
            })
        }
    }

    /// `None` if there is nothing to draw yet.
    ///
    /// # Safety
    /// The program is presenting this image. What is returned is submitted, or the layer is turned off.
    pub unsafe fn prepare(
        &mut self,
        below: &Below,
        swapchain: &mut Swapchain,
        image: u32,
    ) -> Result<Option<Draw>, Error> {
        let device = &below.device;
        // SAFETY: the caller's promise. A pass is changed only after its fence has been seen.
        unsafe {
            if self.target != swapchain.handle {
                (self.hud).set_images(&swapchain.images, swapchain.format, swapchain.extent)?;
                self.passes.iter_mut().for_each(|pass| pass.draws = None);
                self.target = swapchain.handle;
            }
            while swapchain.hud_drawn.len() <= image as usize {
                let made = device.create_semaphore(&Default::default(), None);
                (swapchain.hud_drawn)
                    .push(Owned::new(&self.context, made.during("vkCreateSemaphore")?));
            }
            let Some(wanted) = self.hud.refresh().map(|picture| (picture, image)) else {
                return Ok(None);
            };
            let Some(index) = self.free_pass(below, wanted)? else {
                return Ok(None);
            };
            let pass = &mut self.passes[index];
            if pass.draws != Some(wanted) {
                (device.begin_command_buffer(pass.commands, &Default::default()))
                    .during("vkBeginCommandBuffer")?;
                let is_repeatable = self.hud.record(pass.commands, index, image as usize)?;
                (device.end_command_buffer(pass.commands)).during("vkEndCommandBuffer")?;
                pass.draws = is_repeatable.then_some(wanted);
            }
            Ok(Some(Draw {
                commands: pass.commands,
                fence: *pass.fence,
                signal: *swapchain.hud_drawn[image as usize],
                pass: index,
            }))
        }
    }

    pub fn submitted(&mut self, draw: &Draw) {
        self.passes[draw.pass].is_submitted = true;
    }

    /// Waits for all passes, and destroys all that refers to a swapchain's images. If they do not
    /// finish, nothing of the HUD's is ever destroyed.
    pub fn release_images(&mut self) {
        let submitted = self.passes.iter().filter(|pass| pass.is_submitted);
        let fences: Vec<_> = submitted.map(|pass| *pass.fence).collect();
        // SAFETY: these fences have been submitted, and the images go only after they have signalled.
        unsafe {
            let device = self.context.device();
            if !fences.is_empty()
                && device.wait_for_fences(&fences, true, PATIENCE_NANOS) == Err(vk::Result::TIMEOUT)
            {
                self.context.abandon();
            }
            self.hud.release_images();
        }
        self.target = vk::SwapchainKHR::null();
    }

    /// The best pass that the GPU is not using: one that draws what is wanted, else an outdated one,
    /// else a new one.
    unsafe fn free_pass(
        &mut self,
        below: &Below,
        wanted: (u64, u32),
    ) -> Result<Option<usize>, Error> {
        let device = &below.device;
        let is_outdated =
            |draws: Option<(u64, u32)>| draws.is_none_or(|(picture, _)| picture != wanted.0);
        // SAFETY: a fence is reset only after it has signalled. The pool is this value's alone.
        unsafe {
            for needs_recording in [false, true] {
                for (index, pass) in self.passes.iter_mut().enumerate() {
                    let fits = if needs_recording {
                        is_outdated(pass.draws)
                    } else {
                        pass.draws == Some(wanted)
                    };
                    if fits
                        && pass.is_submitted
                        && device
                            .get_fence_status(*pass.fence)
                            .during("vkGetFenceStatus")?
                    {
                        device
                            .reset_fences(&[*pass.fence])
                            .during("vkResetFences")?;
                        pass.is_submitted = false;
                    }
                    if fits && !pass.is_submitted {
                        return Ok(Some(index));
                    }
                }
            }
            if self.passes.len() == MOST_PASSES {
                return Ok(None);
            }
            let fence = device
                .create_fence(&Default::default(), None)
                .during("vkCreateFence")?;
            self.passes.push(Pass {
                fence: Owned::new(&self.context, fence),
                commands: below.allocate::<1>(*self.pool)?[0],
                is_submitted: false,
                draws: None,
            });
        }
        Ok(Some(self.passes.len() - 1))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use vk::{
        FormatFeatureFlags as Feature, ImageUsageFlags as Usage, SwapchainCreateFlagsKHR as Flag,
    };

    #[test]
    fn images_get_what_the_hud_needs_or_go_without_it() {
        let changed = |flags, usage, features| {
            let info = vk::SwapchainCreateInfoKHR::default()
                .flags(flags)
                .image_usage(usage);
            drawable(info, features).map(|own| (own.flags, own.image_usage))
        };
        let (blends, copied) = (Feature::COLOR_ATTACHMENT_BLEND, Usage::TRANSFER_DST);
        assert_eq!(
            changed(
                Flag::DEFERRED_MEMORY_ALLOCATION_EXT | Flag::MUTABLE_FORMAT,
                copied,
                blends
            ),
            Some((Flag::MUTABLE_FORMAT, copied | Usage::COLOR_ATTACHMENT))
        );
        assert_eq!(changed(Flag::PROTECTED, copied, blends), None);
        assert_eq!(
            changed(Flag::empty(), copied, Feature::COLOR_ATTACHMENT),
            None
        );
        assert_eq!(changed(Flag::MUTABLE_FORMAT, Usage::STORAGE, blends), None);
    }
}
