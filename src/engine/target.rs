//! Where frames end up: a swapchain or offscreen images. Nothing else tells a window's loop
//! from a headless one.

use super::ports::Controls;
use super::presenter::Presenter;
use super::renderer::OFFSCREEN_FORMAT;
use super::vulkan::{Canvas, Framebuffer, Gpu, RenderPass, Role};
use super::{BadInput, PresentWatch, Slot};
use crate::frames::{Error, Frame, FrameRing, ImageIndex, InFlight, Swapchain, SwapchainDesc};
use crate::pacing::Pacer;
use crate::timing::{Phase, PresentMode, Settings};
use anyhow::{Context as _, Result, bail};
use ash::vk;
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// How often a wait for an image looks whether the user has quit.
const ACQUIRE_TIMEOUT: Duration = Duration::from_millis(100);
/// A frame that has had no image for this long goes unshown, so that new settings get their turn.
const NO_IMAGE: Duration = Duration::from_secs(1);
/// The rest after an acquire that gave up before its timeout.
const ACQUIRE_PAUSE: Duration = Duration::from_millis(2);
/// The rests before each further try at a surface that is lost or refuses a swapchain.
const RETRY_MS: [u64; 7] = [0, 10, 20, 40, 80, 160, 320];

/// The part of a request that shapes the target.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Shape {
    pub extent: vk::Extent2D,
    pub images: u32,
    pub present_mode: Option<PresentMode>,
}

enum Images {
    Offscreen(Vec<Canvas>),
    Window {
        framebuffers: Vec<Framebuffer>,
        presenter: Presenter,
        format: vk::SurfaceFormatKHR,
    },
}

pub struct Target {
    images: Images,
    pub pass: RenderPass,
    /// What was asked for at the last rebuild that worked.
    shape: Option<Shape>,
    pub extent: vk::Extent2D,
    pub image_counts: RangeInclusive<u32>,
    pub present_modes: Vec<PresentMode>,
    /// FIFO, if the display has lost the mode that was asked for.
    pub present_mode: Option<PresentMode>,
    asked_mode: Option<PresentMode>,
    /// What came of the acquire of the frame in progress, once it has made one.
    acquired: Option<Option<usize>>,
}

impl Target {
    /// It has no images until [`Self::rebuild`].
    pub fn new(gpu: &Gpu, window: Option<(Swapchain, PresentWatch)>) -> Result<Self> {
        let (images, pass) = match window {
            None => (
                Images::Offscreen(Vec::new()),
                RenderPass::new(gpu, OFFSCREEN_FORMAT, vk::ImageLayout::GENERAL)?,
            ),
            Some((mut swapchain, watch)) => {
                // The overlay blends in gamma space, so an sRGB format would brighten it.
                let plain = |format: &vk::SurfaceFormatKHR| {
                    matches!(
                        format.format,
                        vk::Format::B8G8R8A8_UNORM | vk::Format::R8G8B8A8_UNORM
                    ) && format.color_space == vk::ColorSpaceKHR::SRGB_NONLINEAR
                };
                let support = with_retries(gpu, &watch, &mut swapchain, |own| own.support())?;
                let format = support.formats.into_iter().find(plain);
                let format = format.context("the display offers no 8-bit UNORM format")?;
                let presenter = Presenter::new(gpu, swapchain, watch)?;
                let pass = RenderPass::new(gpu, format.format, vk::ImageLayout::PRESENT_SRC_KHR)?;
                (
                    Images::Window {
                        framebuffers: Vec::new(),
                        presenter,
                        format,
                    },
                    pass,
                )
            }
        };
        let extent = vk::Extent2D::default();
        Ok(Self {
            images,
            pass,
            shape: None,
            extent,
            image_counts: Settings::IMAGES,
            present_modes: Vec::new(),
            present_mode: None,
            asked_mode: None,
            acquired: None,
        })
    }

    pub fn is_window(&self) -> bool {
        matches!(self.images, Images::Window { .. })
    }

    pub fn present_holds_queue(&self) -> bool {
        matches!(&self.images, Images::Window { presenter, .. } if presenter.runs_beside())
    }

    pub fn image_count(&self) -> u32 {
        match &self.images {
            Images::Offscreen(canvases) => canvases.len() as u32,
            Images::Window { framebuffers, .. } => framebuffers.len() as u32,
        }
    }

    pub fn fits(&self, shape: Shape) -> bool {
        self.shape == Some(shape)
            && !matches!(&self.images, Images::Window { presenter, .. } if presenter.stale)
    }

    /// Replaces the images; no frame may be in flight. `false` while the window has no area.
    pub fn rebuild(&mut self, gpu: &Arc<Gpu>, shape: Shape) -> Result<bool> {
        match &mut self.images {
            Images::Offscreen(canvases) => {
                let canvas = |_| Canvas::new(gpu, "the target", &self.pass, shape.extent);
                *canvases = (0..shape.images).map(canvas).collect::<Result<_>>()?;
                self.extent = shape.extent;
            }
            Images::Window {
                framebuffers,
                presenter,
                format,
            } => {
                // Even a rebuild that fails is the end of the old swapchain.
                self.shape = None;
                let mut swapchain = presenter.swapchain()?;
                let support =
                    with_retries(gpu, &presenter.watch, &mut swapchain, |own| own.support())?;
                let present_mode = shape.present_mode.unwrap_or(PresentMode::Fifo);
                if !support.present_modes.contains(&present_mode)
                    && self.asked_mode != Some(present_mode)
                {
                    let names: Vec<_> = support
                        .present_modes
                        .iter()
                        .map(|mode| mode.name())
                        .collect();
                    let (asked, names) = (present_mode.name(), names.join(", "));
                    bail!(BadInput(format!(
                        "this display has no present mode {asked}; it has {names}"
                    )));
                }
                let within =
                    |count: &u32| (*count).clamp(*support.images.start(), *support.images.end());
                self.image_counts =
                    within(Settings::IMAGES.start())..=within(Settings::IMAGES.end());
                self.present_modes = support.present_modes;

                framebuffers.clear();
                let desc = SwapchainDesc {
                    extent: shape.extent,
                    images: shape.images,
                    present_mode,
                    format: *format,
                };
                // A swapchain may start threads, and they belong on the driver's cores.
                let rebuild = |own: &mut Swapchain| gpu.run_as(Role::Driver, || own.rebuild(desc));
                if !with_retries(gpu, &presenter.watch, &mut swapchain, rebuild)? {
                    return Ok(false);
                }
                *framebuffers = Framebuffer::for_swapchain(gpu, &self.pass, &swapchain)?;
                (self.extent, self.present_mode) = (swapchain.extent(), swapchain.present_mode());
                self.asked_mode = Some(present_mode);
                drop(swapchain);
                presenter.stale = false;
            }
        }
        self.shape = Some(shape);
        Ok(true)
    }

    /// Forgets the last frame's image.
    pub fn begin_frame(&mut self) {
        self.acquired = None;
    }

    /// Makes the queue ready for a frame's first submit. That takes a wait only on a software driver,
    /// whose last present still holds the queue.
    pub fn prepare_for_submit(
        &mut self,
        frame: &mut Frame<Slot>,
        pacer: &mut Pacer,
        controls: &dyn Controls,
    ) -> Result<()> {
        if self.present_holds_queue() {
            pacer.end_phase(frame.ring(), Phase::Work);
            // The driver asks the window system for the image, and after the submit no core is free for that.
            self.image_for(frame, pacer, controls)?;
        }
        Ok(())
    }

    /// The frame's image, which the first call acquires. There is none if the swapchain goes stale, the
    /// user quits or none comes.
    pub fn image_for<State>(
        &mut self,
        frame: &mut Frame<Slot, State>,
        pacer: &mut Pacer,
        controls: &dyn Controls,
    ) -> Result<Option<usize>> {
        if let Some(image) = self.acquired {
            return Ok(image);
        }
        let image = match &mut self.images {
            Images::Offscreen(canvases) => {
                // The GPU runs frames in order, so only a virtual display can keep an image busy.
                pacer.wait_for_offscreen_image(frame)?;
                let image = frame.id().0 as usize % canvases.len();
                if let Some(record) = pacer.current_record() {
                    record.image = Some(image as u32);
                }
                Some(image)
            }
            Images::Window { presenter, .. } => {
                if presenter.runs_beside() {
                    presenter.wait()?;
                    pacer.end_phase(frame.ring(), Phase::QueueWait);
                }
                acquire(presenter, frame, controls)?
            }
        };
        Ok(*self.acquired.insert(image))
    }

    pub fn framebuffer(&self, image: usize) -> Result<&Framebuffer> {
        let framebuffer = match &self.images {
            Images::Offscreen(canvases) => canvases.get(image).map(|canvas| &canvas.framebuffer),
            Images::Window { framebuffers, .. } => framebuffers.get(image),
        };
        framebuffer.context("the driver returned an image that the swapchain does not have")
    }

    /// Makes the last submit of a frame that has acquired an image.
    pub fn finish(&self, frame: Frame<Slot, InFlight>) -> Result<()> {
        match &self.images {
            Images::Offscreen(_) => frame.finish()?,
            Images::Window { presenter, .. } => {
                let mut swapchain = presenter.swapchain()?;
                presenter
                    .watch
                    .during(|| frame.finish_for(&mut swapchain))?;
            }
        }
        Ok(())
    }

    /// Presents that frame, if there is a window and the frame got an image.
    pub fn present(&mut self, ring: &FrameRing<Slot>, pacer: &mut Pacer) -> Result<()> {
        if let (Some(presenter), Some(Some(_))) = (self.images.presenter(), self.acquired) {
            presenter.present()?;
            pacer.end_phase(ring, Phase::PresentWait);
        }
        Ok(())
    }

    /// Waits until no present holds the queue. Returns whether one can.
    pub fn wait_for_present(&mut self) -> Result<bool> {
        self.images.presenter().map_or(Ok(()), Presenter::wait)?;
        Ok(self.present_holds_queue())
    }
}

impl Images {
    fn presenter(&mut self) -> Option<&mut Presenter> {
        match self {
            Self::Offscreen(_) => None,
            Self::Window { presenter, .. } => Some(presenter),
        }
    }
}

/// Waits for an image, unless the swapchain goes stale, the user quits or none comes.
fn acquire<State>(
    presenter: &mut Presenter,
    frame: &mut Frame<Slot, State>,
    controls: &dyn Controls,
) -> Result<Option<usize>> {
    let (mut swapchain, since) = (presenter.swapchain()?, Instant::now());
    let image = loop {
        let image = (presenter.watch).during(|| frame.acquire(&mut swapchain, ACQUIRE_TIMEOUT))?;
        let give_up = || controls.quitting() || since.elapsed() >= NO_IMAGE;
        if image.is_some() || swapchain.is_stale() || give_up() {
            break image;
        }
        std::thread::sleep(ACQUIRE_PAUSE);
    };
    let stale = swapchain.is_stale();
    drop(swapchain);
    presenter.stale = stale;
    Ok(image.map(ImageIndex::get))
}

/// Tries `attempt` until it succeeds, and replaces one that is lost. Drivers refuse for a
/// moment during a resize or a change of monitor.
fn with_retries<R>(
    gpu: &Gpu,
    watch: &PresentWatch,
    swapchain: &mut Swapchain,
    attempt: impl Fn(&mut Swapchain) -> Result<R, Error>,
) -> Result<R> {
    let mut rests = RETRY_MS.into_iter().map(Duration::from_millis);
    loop {
        let error = match watch.during(|| attempt(swapchain)) {
            Err(error @ Error::Vulkan { .. }) if !error.is_fatal() => error,
            done => return Ok(done?),
        };
        let Some(rest) = rests.next() else {
            bail!(error);
        };
        std::thread::sleep(rest);
        if error.is_surface_lost() {
            watch.during(|| gpu.renew_surface(swapchain))?;
        }
    }
}
