//! Records a frame's two submits: the scene, and the compose pass that puts it on the target.

use super::ports::OverlayPass;
use super::slot::{Slot, Uniforms};
use super::vulkan::{
    Binding, Blend, Buffer, Canvas, Commands, DescriptorSet, Framebuffer, Gpu, GraphicsDesc,
    Pipeline, RenderPass,
};
use super::work::Work;
use super::{Input, spirv};
use crate::frames::Frame;
use crate::timing::FrameId;
use anyhow::{Context as _, Result};
use ash::vk;
use bytemuck::{Pod, Zeroable};
use std::sync::Arc;
use std::time::{Duration, Instant};

/// The format of the scene and of headless targets. Every device can blend into it.
pub const OFFSCREEN_FORMAT: vk::Format = vk::Format::B8G8R8A8_UNORM;
const PIXEL_BYTES: usize = 4;
const SCENE_BACKGROUND: [f32; 4] = [0.016, 0.02, 0.035, 1.0];
/// The overlay's panels use this as their background, since a clear costs far less than a fill.
const BACKGROUND: [f32; 4] = [0.07, 0.082, 0.11, 1.0];
/// The quads of `shaders/marks.vert`. The first is the cursor's ring.
const MARKS: u32 = 6;

/// A screenshot.
pub struct Picture {
    pub extent: vk::Extent2D,
    /// Three bytes a pixel, top row first.
    pub rgb: Vec<u8>,
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct MarksPush {
    view: [f32; 4],
    target: [f32; 2],
    frame: u32,
}

/// The scene's image. One serves all frames, since the GPU runs them in order.
struct Scene {
    set: DescriptorSet,
    canvas: Canvas,
}

pub struct Renderer {
    gpu: Arc<Gpu>,
    pub scene_pass: RenderPass,
    scene: Option<Scene>,
    echo: Pipeline,
    copy_scene: Pipeline,
    marks: Pipeline,
    pub overlay: Option<Box<dyn OverlayPass>>,
    overlay_time: Duration,
}

impl Renderer {
    pub fn new(gpu: &Arc<Gpu>, compose: &RenderPass) -> Result<Self> {
        let triangles = |vertex, fragment, set, blend| {
            let sets = [set];
            let desc = GraphicsDesc::triangles(vertex, fragment, &sets);
            Pipeline::graphics(gpu, compose, &GraphicsDesc { blend, ..desc })
        };
        Ok(Self {
            gpu: gpu.clone(),
            scene: None,
            scene_pass: scene_pass(gpu)?,
            echo: Pipeline::compute(gpu, spirv!("echo.comp"), &[Slot::SET])?,
            copy_scene: triangles(
                spirv!("scene.vert"),
                spirv!("scene.frag"),
                DescriptorSet::TEXTURE,
                Blend::Replace,
            )?,
            marks: triangles(
                spirv!("marks.vert"),
                spirv!("marks.frag"),
                Slot::SET,
                Blend::Premultiplied,
            )?,
            overlay: None,
            overlay_time: Duration::ZERO,
        })
    }

    fn extent(&self) -> Option<vk::Extent2D> {
        self.scene.as_ref().map(|scene| scene.canvas.image.extent)
    }

    /// Resizes the scene. Returns the old image, for the ring to retire.
    pub fn resize(&mut self, extent: vk::Extent2D) -> Result<Option<impl Send + use<>>> {
        if self.extent() == Some(extent) {
            return Ok(None);
        }
        let canvas = Canvas::new(&self.gpu, "the scene", &self.scene_pass, extent)?;
        let set = DescriptorSet::new(&self.gpu, &[Binding::Texture(&canvas.image)])?;
        Ok(self.scene.replace(Scene { set, canvas }))
    }

    /// The time spent in the overlay's code since the last call.
    pub fn take_overlay_time(&mut self) -> Duration {
        std::mem::take(&mut self.overlay_time)
    }

    pub fn prepare_overlay(&mut self, frame: &mut Frame<Slot>) -> Result<()> {
        if let Some(overlay) = &mut self.overlay {
            let begin = Instant::now();
            overlay.prepare(frame)?;
            self.overlay_time += begin.elapsed();
        }
        Ok(())
    }

    /// Draws the workload's state into `view`, and echoes the frame id.
    pub fn record_scene(&self, commands: &Commands, work: &Work, slot: &Slot, view: vk::Rect2D) {
        if let Some(scene) = self.visible_scene(work) {
            commands.barrier();
            commands.render(
                &self.scene_pass,
                &scene.canvas.framebuffer,
                view,
                SCENE_BACKGROUND,
                || work.record_draw(commands, slot, view.extent),
            );
        }
        // The echo comes last, so that it sees any overwrite of the uniforms during the frame.
        commands.barrier();
        commands.bind(&self.echo, [&slot.set], ());
        commands.dispatch(1);
    }

    pub fn record_compose(
        &mut self,
        commands: &Commands,
        work: &Work,
        (frame, slot): (FrameId, &Slot),
        (pass, target): (&RenderPass, &Framebuffer),
        input: &Input,
    ) {
        let (view, mut overlay_time) = (input.view.pixels(target.extent), Duration::ZERO);
        commands.render(pass, target, target.extent.into(), BACKGROUND, || {
            if let Some(scene) = self.visible_scene(work) {
                commands.scissor(view);
                commands.bind(&self.copy_scene, [&scene.set], ());
                commands.draw_full_screen();
            }
            if let Some(overlay) = &self.overlay {
                let begin = Instant::now();
                overlay.draw(commands, slot, target.extent);
                overlay_time = begin.elapsed();
            }
            let (x, y) = (view.offset.x as f32, view.offset.y as f32);
            let push = MarksPush {
                view: [
                    x,
                    y,
                    x + view.extent.width as f32,
                    y + view.extent.height as f32,
                ],
                target: [target.extent.width as f32, target.extent.height as f32],
                frame: frame.0 as u32,
            };
            commands.scissor(target.extent.into());
            commands.bind(&self.marks, [&slot.set], push);
            commands.draw_quads(if input.covered { 1 } else { MARKS });
        });
        self.overlay_time += overlay_time;
    }

    /// Draws the present state again, without a step, into an image that can be read back.
    /// `stale` says whether it bears the stale-uniform mark.
    pub fn screenshot(
        &mut self,
        work: &Work,
        format: vk::Format,
        input: &Input,
        stale: bool,
    ) -> Result<Picture> {
        let gpu = self.gpu.clone();
        let extent = self.extent().context("nothing has been drawn")?;
        let pass = RenderPass::new(&gpu, format, vk::ImageLayout::TRANSFER_SRC_OPTIMAL)?;
        let canvas = Canvas::new(&gpu, "the screenshot", &pass, extent)?;
        let pixels = Buffer::readback(
            &gpu,
            "the screenshot",
            extent.width as usize * extent.height as usize * PIXEL_BYTES,
        )?;
        let view = input.view.pixels(extent);

        let mut ring = gpu.single_ring(|| Slot::plain(&gpu))?;
        let mut frame = ring.begin()?;
        let id = work.frame().id;
        // The picture tears and the mark is drawn when the uniforms hold another frame's id.
        let written_id = FrameId(id.0 + u64::from(stale));
        let uniforms = Uniforms::new(written_id, 0, input, 0.0, view.extent);
        frame.data_mut().write(&uniforms)?;
        self.prepare_overlay(&mut frame)?;
        let commands = Commands::of(&gpu, &mut frame)?;
        self.record_scene(&commands, work, frame.data(), view);
        commands.barrier();
        self.record_compose(
            &commands,
            work,
            (id, frame.data()),
            (&pass, &canvas.framebuffer),
            input,
        );
        commands.download(&canvas.image, &pixels);
        frame.finish()?;
        ring.drain()?;
        self.take_overlay_time();

        let channels = if format == vk::Format::B8G8R8A8_UNORM {
            [2, 1, 0]
        } else {
            [0, 1, 2]
        };
        let rgb = pixels
            .bytes()?
            .chunks_exact(PIXEL_BYTES)
            .flat_map(|pixel| channels.map(|channel| pixel[channel]));
        Ok(Picture {
            extent,
            rgb: rgb.collect(),
        })
    }

    fn visible_scene(&self, work: &Work) -> Option<&Scene> {
        self.scene.as_ref().filter(|_| work.has_picture())
    }
}

/// The pass that workloads draw in.
pub(super) fn scene_pass(gpu: &Gpu) -> Result<RenderPass> {
    RenderPass::new(
        gpu,
        OFFSCREEN_FORMAT,
        vk::ImageLayout::SHADER_READ_ONLY_OPTIMAL,
    )
}
