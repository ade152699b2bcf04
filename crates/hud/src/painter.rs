//! Paints egui's meshes into the caller's commands. It never waits for the GPU or for the thread
//! that builds them.
#![allow(unsafe_code, reason = "it calls Vulkan")]

mod atlas;
mod mailbox;
mod pipeline;

pub use atlas::ATLAS_SIDE;
pub use mailbox::Mailbox;
pub use pipeline::Encoding;

pub(crate) use atlas::view_of;

use ash::vk;
use atlas::Atlas;
use inflight_vulkan::{Context, During as _, Error, HostBuffer, Owned};
use mailbox::{Glyphs, Meshes};

/// The vertices, indices and new glyphs of one frame in flight.
#[derive(Default)]
pub struct MeshBuffer {
    /// With its size.
    buffer: Option<(HostBuffer, usize)>,
    /// Which of the painter's meshes it holds.
    version: Option<u64>,
}

impl MeshBuffer {
    /// The buffer, replaced by an empty one if it has fewer than `bytes`.
    ///
    /// # Safety
    /// The GPU is not using it now, nor when it is dropped.
    pub unsafe fn reserve(
        &mut self,
        context: &Context,
        bytes: usize,
    ) -> Result<&HostBuffer, Error> {
        use vk::BufferUsageFlags as Usage;
        let kept = match self.buffer.take().filter(|&(_, size)| size >= bytes) {
            Some(kept) => kept,
            None => {
                self.version = None;
                let size = bytes.next_power_of_two();
                let info = vk::BufferCreateInfo::default()
                    .size(size as u64)
                    .usage(Usage::VERTEX_BUFFER | Usage::INDEX_BUFFER | Usage::TRANSFER_SRC);
                // SAFETY: the create info is complete, and the caller answers for the drop.
                (unsafe { HostBuffer::new(context, &info, None) }?, size)
            }
        };
        Ok(&self.buffer.insert(kept).0)
    }
}

pub struct Painter {
    context: Context,
    layout: Owned<vk::PipelineLayout>,
    atlas: Atlas,
    mailbox: Mailbox,
    meshes: Meshes,
    /// Counts the meshes received, so that a buffer gets each only once.
    version: u64,
    glyphs: Vec<Glyphs>,
}

impl Painter {
    /// # Safety
    /// The context's queue can draw. Neither the painter nor its pipelines are dropped while the
    /// GPU uses them.
    pub unsafe fn new(context: &Context, mailbox: Mailbox) -> Result<Self, Error> {
        // SAFETY: the caller's promise, and the create info is complete.
        unsafe {
            let atlas = Atlas::new(context)?;
            let screen = [vk::PushConstantRange::default()
                .stage_flags(vk::ShaderStageFlags::VERTEX)
                .size(size_of::<[f32; 2]>() as u32)];
            let info = vk::PipelineLayoutCreateInfo::default()
                .set_layouts(std::slice::from_ref(&*atlas.set_layout))
                .push_constant_ranges(&screen);
            let layout = context.device().create_pipeline_layout(&info, None);
            Ok(Self {
                context: context.clone(),
                layout: Owned::new(context, layout.during("vkCreatePipelineLayout")?),
                atlas,
                mailbox,
                meshes: Meshes::default(),
                version: 0,
                glyphs: Vec::new(),
            })
        }
    }

    /// The pipeline that paints in `pass`.
    ///
    /// # Safety
    /// `pass` is the device's, and has one subpass with one colour attachment of one sample.
    pub unsafe fn pipeline(
        &self,
        pass: vk::RenderPass,
        encoding: Encoding,
    ) -> Result<Owned<vk::Pipeline>, Error> {
        // SAFETY: the caller's promise.
        unsafe { pipeline::create(&self.context, *self.layout, pass, encoding) }
    }

    /// Takes the latest meshes, and returns their number. `None` while there is nothing to record.
    pub fn refresh(&mut self) -> Option<u64> {
        // Later glyphs build on those that have not been uploaded yet.
        if self.glyphs.is_empty() && self.mailbox.swap(&mut self.meshes, &mut self.glyphs) {
            self.version += 1;
        }
        // A window may be too small for any mesh. Its glyphs still have to go up before the next swap.
        (!self.meshes.indices.is_empty() || !self.glyphs.is_empty()).then_some(self.version)
    }

    /// Brings `meshes` up to date. Returns whether it recorded an upload of glyphs.
    ///
    /// # Safety
    /// `commands` is recording, outside a pass, and will be submitted. The GPU is not using `meshes`.
    pub unsafe fn prepare(
        &mut self,
        commands: vk::CommandBuffer,
        meshes: &mut MeshBuffer,
    ) -> Result<bool, Error> {
        if meshes.version == Some(self.version) || self.version == 0 {
            return Ok(false);
        }
        let vertices: &[u8] = bytemuck::cast_slice(&self.meshes.vertices);
        let indices: &[u8] = bytemuck::cast_slice(&self.meshes.indices);
        let staged: usize = self.glyphs.iter().map(|glyphs| glyphs.coverage.len()).sum();
        let uploads = !self.glyphs.is_empty();
        // SAFETY: the caller's promise, and the buffer has room for all that is appended.
        unsafe {
            let buffer = meshes.reserve(&self.context, vertices.len() + indices.len() + staged)?;
            let mut end = 0;
            let mut append = |bytes: &[u8]| {
                (buffer.bytes.add(end)).copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
                end += bytes.len();
                end - bytes.len()
            };
            append(vertices);
            append(indices);
            for Glyphs { area, coverage } in self.glyphs.drain(..) {
                (self.atlas).upload(commands, *buffer.buffer, append(&coverage), area);
            }
        }
        meshes.version = Some(self.version);
        Ok(uploads)
    }

    /// The part of an image of this size that the meshes may touch, if any.
    pub fn bounds(&self, extent: vk::Extent2D) -> Option<vk::Rect2D> {
        let clips = self.meshes.draws.iter().map(|(clip, _)| *clip);
        let bounds = pixels(clips.reduce(|all, clip| all.union(clip))?, extent);
        (bounds.extent.width > 0 && bounds.extent.height > 0).then_some(bounds)
    }

    /// # Safety
    /// `commands` is inside the pass of `pipeline`, whose attachment has this extent, and `meshes`
    /// have been prepared since the last refresh.
    pub unsafe fn draw(
        &self,
        commands: vk::CommandBuffer,
        pipeline: vk::Pipeline,
        meshes: &MeshBuffer,
        extent: vk::Extent2D,
    ) {
        let (Some((buffer, _)), false) = (&meshes.buffer, self.meshes.indices.is_empty()) else {
            return;
        };
        let (device, graphics) = (self.context.device(), vk::PipelineBindPoint::GRAPHICS);
        let viewport = vk::Viewport::default()
            .width(extent.width as f32)
            .height(extent.height as f32)
            .max_depth(1.0);
        let (layout, screen) = (*self.layout, bytemuck::bytes_of(&self.meshes.screen));
        let indices_at = size_of_val(self.meshes.vertices.as_slice()) as u64;
        // SAFETY: the caller's promise.
        unsafe {
            device.cmd_bind_pipeline(commands, graphics, pipeline);
            device.cmd_bind_descriptor_sets(commands, graphics, layout, 0, &[self.atlas.set], &[]);
            device.cmd_push_constants(commands, layout, vk::ShaderStageFlags::VERTEX, 0, screen);
            device.cmd_bind_vertex_buffers(commands, 0, &[*buffer.buffer], &[0]);
            device.cmd_bind_index_buffer(
                commands,
                *buffer.buffer,
                indices_at,
                vk::IndexType::UINT32,
            );
            device.cmd_set_viewport(commands, 0, &[viewport]);
            for (clip, indices) in &self.meshes.draws {
                device.cmd_set_scissor(commands, 0, &[pixels(*clip, extent)]);
                device.cmd_draw_indexed(commands, indices.len() as u32, 1, indices.start, 0, 0);
            }
        }
    }
}

/// The pixels of a part of the image, which is given in shares of its sides.
fn pixels(part: egui::Rect, extent: vk::Extent2D) -> vk::Rect2D {
    let size = egui::vec2(extent.width as f32, extent.height as f32);
    let [min, max] = [part.min, part.max].map(|corner| (corner.to_vec2() * size).round());
    let (min, max) = (min.clamp(egui::Vec2::ZERO, size), max.min(size));
    vk::Rect2D {
        offset: vk::Offset2D {
            x: min.x as i32,
            y: min.y as i32,
        },
        extent: vk::Extent2D {
            width: (max.x - min.x) as u32,
            height: (max.y - min.y) as u32,
        },
    }
}
