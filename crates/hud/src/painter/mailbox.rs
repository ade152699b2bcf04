//! Carries meshes and glyphs from the thread that builds them to the one that paints.

use super::ATLAS_SIDE;
use ash::vk;
use egui::emath::RectTransform;
use egui::epaint::{ClippedPrimitive, ImageData, ImageDelta, Primitive, Vertex};
use egui::{TextureId, TexturesDelta};
use inflight_vulkan::lock;
use std::ops::Range;
use std::sync::{Arc, Mutex};

#[derive(Default)]
pub struct Meshes {
    pub vertices: Vec<Vertex>,
    pub indices: Vec<u32>,
    /// Each clip rectangle, in shares of the screen, with its indices.
    pub draws: Vec<(egui::Rect, Range<u32>)>,
    pub screen: [f32; 2],
}

/// New texels for a part of the atlas.
pub struct Glyphs {
    pub area: vk::Rect2D,
    /// One byte a texel, padded so that the next copy is aligned.
    pub coverage: Vec<u8>,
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
    /// Exchanges these for any that are unread, and says whether it did.
    pub(super) fn swap(&self, meshes: &mut Meshes, glyphs: &mut Vec<Glyphs>) -> bool {
        // If the other thread is posting right now, the next frame will get it.
        let Some(mut mail) = self.0.try_lock().ok().filter(|mail| mail.unread) else {
            return false;
        };
        std::mem::swap(meshes, &mut mail.meshes);
        std::mem::swap(glyphs, &mut mail.glyphs);
        mail.unread = false;
        true
    }

    pub fn post(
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
        let whole = egui::Rect::from_min_size(egui::Pos2::ZERO, egui::Vec2::ONE);
        let to_shares = RectTransform::from_to(screen, whole);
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
                    to_shares.transform_rect(clip_rect.intersect(screen)),
                    first_index..meshes.indices.len() as u32,
                ));
            }
        }
        (mail.meshes, mail.unread) = (meshes, true);
    }
}
