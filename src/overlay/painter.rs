//! Paints egui's meshes on the frame thread, through the ring: it never waits for the GPU.

use super::layout::share;
use crate::engine::ports::OverlayPass;
use crate::engine::vulkan::{
    Binding, Blend, Commands, DescriptorSet, Gpu, GraphicsDesc, Image, Pipeline, RenderPass,
};
use crate::engine::{Region, Slot, spirv};
use crate::frames::Frame;
use crate::lock;
use anyhow::Result;
use ash::vk::{self, ImageLayout};
use egui::epaint::{ClippedPrimitive, ImageData, ImageDelta, Primitive, Vertex};
use egui::{TextureId, TexturesDelta};
use std::ops::Range;
use std::sync::{Arc, Mutex};

/// The font atlas is the overlay's only texture. Its image is made once, as large as egui may let
/// it grow, so that new glyphs never make the frame thread allocate.
pub(super) const ATLAS_SIDE: u32 = 2048;

#[derive(Default)]
struct Meshes {
    vertices: Vec<Vertex>,
    indices: Vec<u32>,
    /// Each clip rectangle with its indices.
    draws: Vec<(Region, Range<u32>)>,
    screen: [f32; 2],
}

/// New texels for a part of the atlas.
struct Glyphs {
    area: vk::Rect2D,
    /// One byte a texel, padded so that the next copy is aligned.
    coverage: Vec<u8>,
}

impl Glyphs {
    fn new(update: &ImageDelta) -> Self {
        let ImageData::Color(image) = &update.image;
        let [width, height] = image.resolution().map(|side| side as u32);
        let [x, y] = update.pos.unwrap_or_default().map(|side| side as i32);
        // An atlas that is exactly full doubles once more, though egui leaves those rows empty.
        let height = height.min(ATLAS_SIDE);
        let mut coverage: Vec<u8> = image.pixels()[..(width * height) as usize]
            .iter()
            .map(|texel| texel.a())
            .collect();
        coverage.resize(coverage.len().next_multiple_of(4), 0);
        Self {
            area: vk::Rect2D {
                offset: vk::Offset2D { x, y },
                extent: vk::Extent2D { width, height },
            },
            coverage,
        }
    }
}

#[derive(Default)]
struct Mail {
    /// The latest wins.
    meshes: Meshes,
    /// These queue, since each builds on the last.
    glyphs: Vec<Glyphs>,
    /// The share of the image that egui's atlas has grown to.
    atlas_share: egui::Vec2,
    unread: bool,
}

/// Carries the overlay to the frame thread, which swaps vectors with it and so never allocates.
#[derive(Clone, Default)]
pub struct Mailbox(Arc<Mutex<Mail>>);

impl Mailbox {
    pub(super) fn post(
        &self,
        primitives: Vec<ClippedPrimitive>,
        textures: &mut TexturesDelta,
        screen: egui::Rect,
    ) {
        let mut mail = lock(&self.0);
        for update in textures
            .set
            .remove(&TextureId::default())
            .into_iter()
            .flatten()
        {
            if update.is_whole() {
                mail.glyphs.clear();
                mail.atlas_share = update
                    .image
                    .resolution()
                    .map(|side| side as f32 / ATLAS_SIDE as f32)
                    .into();
            }
            mail.glyphs.push(Glyphs::new(&update));
        }
        textures.clear();

        let mut meshes = Meshes {
            screen: screen.size().into(),
            ..Meshes::default()
        };
        let in_image = |vertex: &Vertex| Vertex {
            uv: (vertex.uv.to_vec2() * mail.atlas_share).to_pos2(),
            ..*vertex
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
                meshes.vertices.extend(mesh.vertices.iter().map(in_image));
                meshes.draws.push((
                    share(clip_rect.intersect(screen), screen),
                    first_index..meshes.indices.len() as u32,
                ));
            }
        }
        (mail.meshes, mail.unread) = (meshes, true);
    }
}

pub struct Painter {
    gpu: Arc<Gpu>,
    pipeline: Pipeline,
    atlas_set: DescriptorSet,
    atlas: Image,
    mailbox: Mailbox,
    meshes: Meshes,
    /// Counts the meshes received, so that a slot copies each only once.
    version: u64,
    glyphs: Vec<Glyphs>,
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
        let extent = vk::Extent2D {
            width: ATLAS_SIDE,
            height: ATLAS_SIDE,
        };
        let usage = vk::ImageUsageFlags::SAMPLED | vk::ImageUsageFlags::TRANSFER_DST;
        let atlas = Image::new(gpu, "the font atlas", vk::Format::R8_UNORM, extent, usage)?;
        gpu.run_once(|commands| {
            commands.transition(
                &atlas,
                ImageLayout::UNDEFINED,
                ImageLayout::SHADER_READ_ONLY_OPTIMAL,
            )
        })?;
        Ok(Self {
            gpu: gpu.clone(),
            pipeline: Pipeline::graphics(gpu, compose, &desc)?,
            atlas_set: DescriptorSet::new(gpu, &[Binding::Texture(&atlas)])?,
            atlas,
            mailbox,
            meshes: Meshes::default(),
            version: 0,
            glyphs: Vec::new(),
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
            std::mem::swap(&mut self.glyphs, &mut mail.glyphs);
            mail.unread = false;
            self.version += 1;
        }
    }
}

impl OverlayPass for Painter {
    fn prepare(&mut self, frame: &mut Frame<Slot>) -> Result<()> {
        self.take_mail();
        if frame.data().overlay_version == Some(self.version) {
            return Ok(());
        }
        let commands = Commands::of(&self.gpu, frame)?;
        let vertices: &[u8] = bytemuck::cast_slice(&self.meshes.vertices);
        let indices: &[u8] = bytemuck::cast_slice(&self.meshes.indices);
        let mut offset = vertices.len() + indices.len();
        let staged: usize = self.glyphs.iter().map(|glyphs| glyphs.coverage.len()).sum();
        let buffer = frame
            .data_mut()
            .reserve_overlay(&self.gpu, offset + staged)?;
        buffer.write(0, vertices)?;
        buffer.write(vertices.len(), indices)?;
        for Glyphs { area, coverage } in self.glyphs.drain(..) {
            buffer.write(offset, &coverage)?;
            commands.transition(
                &self.atlas,
                ImageLayout::SHADER_READ_ONLY_OPTIMAL,
                ImageLayout::TRANSFER_DST_OPTIMAL,
            );
            commands.upload(buffer, offset, &self.atlas, area);
            commands.transition(
                &self.atlas,
                ImageLayout::TRANSFER_DST_OPTIMAL,
                ImageLayout::SHADER_READ_ONLY_OPTIMAL,
            );
            offset += coverage.len();
        }
        frame.data_mut().overlay_version = Some(self.version);
        Ok(())
    }

    fn draw(&self, commands: &Commands, slot: &Slot, target: vk::Extent2D) {
        let Some(buffer) = slot
            .overlay
            .as_ref()
            .filter(|_| !self.meshes.indices.is_empty())
        else {
            return;
        };
        commands.bind(&self.pipeline, [&self.atlas_set], self.meshes.screen);
        commands.bind_vertices(buffer);
        commands.bind_indices(buffer, size_of_val(self.meshes.vertices.as_slice()));
        for (clip, indices) in &self.meshes.draws {
            commands.scissor(clip.pixels(target));
            commands.draw_indexed(indices.clone());
        }
    }
}
