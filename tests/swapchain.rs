//! The swapchain as a library, on a real window: what safe code can do with it is valid.
#![cfg(all(feature = "app", target_os = "linux"))]
#![allow(unsafe_code, reason = "the tests call Vulkan as a user would")]

mod common;
#[path = "../examples/triangle/surface.rs"]
mod surface;
#[path = "../examples/common/mod.rs"]
mod user;
mod validated;

use ash::vk;
use common::{Stack, display::Xvfb};
use inflight::frames::{Depth, Error, FrameRing, Swapchain, SwapchainDesc};
use inflight::timing::Completion;
use std::time::Duration;
use surface::Surface;
use user::{Result, gpu::Gpu};
use winit::event_loop::EventLoop;
use winit::platform::x11::EventLoopBuilderExtX11;
use winit::raw_window_handle::HasDisplayHandle;
use winit::window::Window;

const PATIENCE: Duration = Duration::from_secs(60);

#[test]
fn every_case_is_clean_under_validation() {
    let tests = std::env::current_exe().expect("this program has a path");
    for stack in [Stack::NewerLayer, Stack::Newer] {
        let x = Xvfb::start();
        let mut command = stack.command(&tests, "--ignored cases_in_a_window");
        let output = validated::Validated::start(command.envs(x.variables())).finish();
        assert!(output.contains("1 passed"), "{output}");
    }
}

/// One test, since a process can have only one event loop.
#[test]
#[ignore = "the test above runs it, on a display of its own"]
fn cases_in_a_window() -> Result<()> {
    let events = EventLoop::builder().with_any_thread(true).build()?;
    #[allow(deprecated, reason = "the cases need no events")]
    let window = events.create_window(Window::default_attributes())?;
    let extensions = ash_window::enumerate_required_extensions(window.display_handle()?.as_raw())?;
    for version in [vk::API_VERSION_1_0, vk::API_VERSION_1_2] {
        let gpu = Gpu::with_version(version, extensions)?;
        let surface = Surface::new(&gpu, &window)?;
        for case in [
            a_frame_that_records_nothing_can_be_presented,
            only_the_frame_that_acquired_an_image_can_present_it,
            images_can_be_copied_to_in_a_chosen_format,
        ] {
            // SAFETY: the queue can present to the surface, which has one swapchain at a time.
            case(&gpu, unsafe { Swapchain::new(&gpu.context, surface.raw) })?;
        }
    }
    Ok(())
}

fn desc() -> SwapchainDesc {
    SwapchainDesc {
        extent: vk::Extent2D::default().width(64).height(48),
        ..SwapchainDesc::default()
    }
}

fn ring(gpu: &Gpu) -> std::result::Result<FrameRing<()>, Error> {
    FrameRing::new(&gpu.context, Depth::Frames(2), Completion::Fences, |_| {
        Ok(())
    })
}

fn a_frame_that_records_nothing_can_be_presented(
    gpu: &Gpu,
    mut swapchain: Swapchain,
) -> Result<()> {
    let mut ring = ring(gpu)?;
    assert!(swapchain.rebuild(desc())?);
    for _ in 0..10 {
        let mut frame = ring.begin()?;
        assert!(frame.acquire(&mut swapchain, PATIENCE)?.is_some());
        frame.finish_for(&mut swapchain)?;
        assert!(swapchain.present()?);
    }
    Ok(())
}

fn only_the_frame_that_acquired_an_image_can_present_it(
    gpu: &Gpu,
    mut swapchain: Swapchain,
) -> Result<()> {
    let (mut first, mut second) = (ring(gpu)?, ring(gpu)?);
    assert!(swapchain.rebuild(desc())?);
    let (mut owner, other) = (first.begin()?, second.begin()?);
    assert_eq!(owner.id(), other.id());
    assert!(owner.acquire(&mut swapchain, PATIENCE)?.is_some());
    assert!(matches!(
        other.finish_for(&mut swapchain),
        Err(Error::Misuse(_))
    ));
    assert!(matches!(swapchain.present(), Err(Error::Misuse(_))));
    owner.finish_for(&mut swapchain)?;
    assert!(swapchain.present()?);
    Ok(())
}

fn images_can_be_copied_to_in_a_chosen_format(gpu: &Gpu, swapchain: Swapchain) -> Result<()> {
    use vk::ImageLayout as Layout;
    let usage = vk::ImageUsageFlags::TRANSFER_SRC | vk::ImageUsageFlags::TRANSFER_DST;
    let (mut swapchain, mut ring) = (swapchain.with_usage(usage), ring(gpu)?);
    let mut desc = desc();
    desc.format.format = vk::Format::R64_SFLOAT;
    assert!(matches!(
        swapchain.rebuild(desc),
        Err(Error::Unavailable(_))
    ));
    desc.format = *swapchain.support()?.formats.last().ok_or("no format")?;
    assert!(swapchain.rebuild(desc)? && swapchain.format() == desc.format);

    let mut frame = ring.begin()?;
    let image = frame.acquire(&mut swapchain, PATIENCE)?.ok_or("no image")?;
    let commands = frame.commands()?;
    let whole = vk::ImageSubresourceRange::default()
        .aspect_mask(vk::ImageAspectFlags::COLOR)
        .level_count(1)
        .layer_count(1);
    // Each transfer layout is valid only with its usage.
    let layouts = [
        Layout::PRESENT_SRC_KHR,
        Layout::TRANSFER_DST_OPTIMAL,
        Layout::TRANSFER_SRC_OPTIMAL,
        Layout::PRESENT_SRC_KHR,
    ];
    for step in layouts.windows(2) {
        let barrier = [vk::ImageMemoryBarrier::default()
            .image(swapchain.images()[image.get()])
            .subresource_range(whole)
            .old_layout(step[0])
            .new_layout(step[1])];
        let (all, none) = (vk::PipelineStageFlags::ALL_COMMANDS, Default::default());
        // SAFETY: `commands` is recording, and the image is in the old layout.
        unsafe {
            (gpu.device()).cmd_pipeline_barrier(commands, all, all, none, &[], &[], &barrier)
        };
    }
    frame.finish_for(&mut swapchain)?;
    assert!(swapchain.present()?);
    Ok(())
}
