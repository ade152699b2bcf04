//! Paints egui's meshes on the frame thread, through the ring: it never waits for the GPU.

use super::layout::share;
use crate::engine::ports::OverlayPass;
use crate::engine::vulkan::{
    Binding, Blend, Buffer, Commands, DescriptorSet, Gpu, GraphicsDesc, Image, Pipeline, RenderPass,
};
use crate::engine::{Region, Slot, spirv};
use crate::frames::Frame;
use anyhow::{Context as _, Result};
use ash::vk;
use egui::epaint::{ClippedPrimitive, ImageData, ImageDelta, Primitive, Vertex};
use egui::{TextureId, TexturesDelta};
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

#[derive(Default)]
struct Meshes {
    vertices: Vec<Vertex>,
    indices: Vec<u32>,
    /// Each clip rectangle with its indices.
    draws: Vec<(Region, Range<u32>)>,
    screen: [f32; 2],
}

#[derive(Default)]
struct Mail {
    /// The latest wins.
    meshes: Meshes,
    /// These queue, since each builds on the last.
    atlas_updates: Vec<ImageDelta>,
    unread: bool,
}

/// Carries the overlay to the frame thread, which swaps vectors with it and so never allocates.
#[derive(Clone, Default)]
pub struct Mailbox(Arc<Mutex<Mail>>);

impl Mailbox {
    /// The font atlas is the overlay's only texture.
    pub(super) fn post(
        &self,
        primitives: Vec<ClippedPrimitive>,
        textures: &mut TexturesDelta,
        screen: egui::Rect,
    ) {
        let mut meshes = Meshes {
            screen: screen.size().into(),
            ..Meshes::default()
        };
        for ClippedPrimitive {
            clip_rect,
            primitive,
        } in primitives
        {
            if let Primitive::Mesh(mesh) = primitive {
                let (first_vertex, first_index) =
                    (meshes.vertices.len() as u32, meshes.indices.len() as u32);
                meshes
                    .indices
                    .extend(mesh.indices.iter().map(|index| first_vertex + index));
                meshes.vertices.extend(mesh.vertices);
                meshes.draws.push((
                    share(clip_rect.intersect(screen), screen),
                    first_index..meshes.indices.len() as u32,
                ));
            }
        }
        let mut mail = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        for update in textures
            .set
            .remove(&TextureId::default())
            .into_iter()
            .flatten()
        {
            if update.is_whole() {
                mail.atlas_updates.clear();
            }
            mail.atlas_updates.push(update);
        }
        textures.clear();
        (mail.meshes, mail.unread) = (meshes, true);
    }
}

struct Atlas {
    set: DescriptorSet,
    image: Image,
}

pub struct Painter {
    gpu: Arc<Gpu>,
    pipeline: Pipeline,
    mailbox: Mailbox,
    meshes: Meshes,
    /// Counts the meshes received, so that a slot copies each only once.
    version: u64,
    atlas_updates: Vec<ImageDelta>,
    atlas: Option<Atlas>,
}

impl Painter {
    pub fn new(gpu: &Arc<Gpu>, compose: &RenderPass, mailbox: Mailbox) -> Result<Self> {
        let desc = GraphicsDesc {
            vertex: spirv!("overlay.vert"),
            fragment: spirv!("overlay.frag"),
            sets: &[DescriptorSet::TEXTURE],
            attributes: &[
                (vk::Format::R32G32_SFLOAT, 8),
                (vk::Format::R32G32_SFLOAT, 8),
                (vk::Format::R8G8B8A8_UNORM, 4),
            ],
            topology: vk::PrimitiveTopology::TRIANGLE_LIST,
            blend: Blend::Premultiplied,
        };
        Ok(Self {
            gpu: gpu.clone(),
            pipeline: Pipeline::graphics(gpu, compose, &desc)?,
            mailbox,
            meshes: Meshes::default(),
            version: 0,
            atlas_updates: Vec::new(),
            atlas: None,
        })
    }

    fn take_mail(&mut self) {
        // If the other thread is posting right now, the next frame will get it.
        if let Some(mail) = self
            .mailbox
            .0
            .try_lock()
            .ok()
            .as_deref_mut()
            .filter(|mail| mail.unread)
        {
            std::mem::swap(&mut self.meshes, &mut mail.meshes);
            std::mem::swap(&mut self.atlas_updates, &mut mail.atlas_updates);
            mail.unread = false;
            self.version += 1;
        }
    }

    /// Copies `update` into the atlas, which happens only when the scale changes or a rare glyph appears.
    fn update_atlas(&mut self, frame: &mut Frame<Slot>, update: &ImageDelta) -> Result<()> {
        use vk::ImageLayout as Layout;
        let [width, height] = update.image.resolution().map(|side| side as u32);
        let [x, y] = update.pos.unwrap_or_default().map(|side| side as i32);
        let area = vk::Rect2D {
            offset: vk::Offset2D { x, y },
            extent: vk::Extent2D { width, height },
        };
        if update.is_whole() {
            let usage = vk::ImageUsageFlags::SAMPLED | vk::ImageUsageFlags::TRANSFER_DST;
            let image = Image::new(
                &self.gpu,
                "the font atlas",
                vk::Format::R8G8B8A8_UNORM,
                area.extent,
                usage,
            )?;
            // Glyphs are placed on whole pixels, so filtering would only cost time.
            let set =
                DescriptorSet::new(&self.gpu, &[Binding::Texture(&image, vk::Filter::NEAREST)])?;
            if let Some(old) = self.atlas.replace(Atlas { set, image }) {
                frame.retire(old);
            }
        }
        let atlas = &self
            .atlas
            .as_ref()
            .context("the font atlas was updated before it was made")?
            .image;
        let commands = Commands::of(&self.gpu, frame)?;
        let ImageData::Color(pixels) = &update.image;
        let staging = Buffer::staging(&self.gpu, "the font atlas", pixels.as_raw())?;
        let before = if update.is_whole() {
            Layout::UNDEFINED
        } else {
            Layout::SHADER_READ_ONLY_OPTIMAL
        };
        commands.transition(atlas, before, Layout::TRANSFER_DST_OPTIMAL);
        commands.upload(&staging, atlas, area);
        frame.retire(staging);
        commands.transition(
            atlas,
            Layout::TRANSFER_DST_OPTIMAL,
            Layout::SHADER_READ_ONLY_OPTIMAL,
        );
        Ok(())
    }
}

impl OverlayPass for Painter {
    fn prepare(&mut self, frame: &mut Frame<Slot>) -> Result<()> {
        self.take_mail();
        let slot = frame.data_mut();
        if slot.overlay_version != Some(self.version) {
            let vertices: &[u8] = bytemuck::cast_slice(&self.meshes.vertices);
            let indices: &[u8] = bytemuck::cast_slice(&self.meshes.indices);
            let buffer = slot.reserve_overlay(&self.gpu, vertices.len() + indices.len())?;
            buffer.write(0, vertices)?;
            buffer.write(vertices.len(), indices)?;
            slot.overlay_version = Some(self.version);
        }
        std::mem::take(&mut self.atlas_updates)
            .iter()
            .try_for_each(|update| self.update_atlas(frame, update))
    }

    fn draw(&self, commands: &Commands, slot: &Slot, target: vk::Extent2D) {
        let (Some(atlas), Some(buffer), false) =
            (&self.atlas, &slot.overlay, self.meshes.indices.is_empty())
        else {
            return;
        };
        commands.bind(&self.pipeline, [&atlas.set], self.meshes.screen);
        commands.bind_vertices(buffer);
        commands.bind_indices(buffer, size_of_val(self.meshes.vertices.as_slice()));
        for (clip, indices) in &self.meshes.draws {
            commands.scissor(clip.pixels(target));
            commands.draw_indexed(indices.clone());
        }
    }
}
