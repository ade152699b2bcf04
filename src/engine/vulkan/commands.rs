//! Recording into a frame's command buffer.

use super::memory::WHOLE_IMAGE;
use super::pipeline::{PUSH_BYTES, STAGES};
use super::{Buffer, DescriptorSet, Framebuffer, Gpu, Image, Pipeline, RenderPass};
use crate::frames::Frame;
use anyhow::Result;
use ash::vk;
use bytemuck::Pod;
use std::ops::Range;

const ALL_COMMANDS: vk::PipelineStageFlags = vk::PipelineStageFlags::ALL_COMMANDS;

/// A command buffer that is recording. Use it only until the frame's next submit.
///
/// Types guard the calls' arguments, but not their order or the ranges within buffers and images.
/// The tests check those by running every path under the validation layer.
pub struct Commands<'a> {
    device: &'a ash::Device,
    raw: vk::CommandBuffer,
}

impl<'a> Commands<'a> {
    pub fn of<T, State>(gpu: &'a Gpu, frame: &mut Frame<T, State>) -> Result<Self> {
        Ok(Self {
            device: gpu.device(),
            raw: frame.commands()?,
        })
    }

    /// For a user's own commands.
    pub fn raw(&self) -> vk::CommandBuffer {
        self.raw
    }

    /// Later commands wait for earlier ones and see what they wrote.
    pub fn barrier(&self) {
        let barrier = vk::MemoryBarrier::default()
            .src_access_mask(vk::AccessFlags::MEMORY_WRITE)
            .dst_access_mask(vk::AccessFlags::MEMORY_READ | vk::AccessFlags::MEMORY_WRITE);
        self.pipeline_barrier(&[barrier], &[]);
    }

    /// A barrier that changes an image's layout.
    pub fn transition(&self, image: &Image, from: vk::ImageLayout, to: vk::ImageLayout) {
        let barrier = vk::ImageMemoryBarrier::default()
            .src_access_mask(vk::AccessFlags::MEMORY_WRITE)
            .dst_access_mask(vk::AccessFlags::MEMORY_READ | vk::AccessFlags::MEMORY_WRITE)
            .old_layout(from)
            .new_layout(to)
            .src_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
            .dst_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
            .image(*image.raw)
            .subresource_range(WHOLE_IMAGE);
        self.pipeline_barrier(&[], &[barrier]);
    }

    fn pipeline_barrier(&self, memory: &[vk::MemoryBarrier], images: &[vk::ImageMemoryBarrier]) {
        // SAFETY: recording, outside a render pass.
        unsafe {
            self.device.cmd_pipeline_barrier(
                self.raw,
                ALL_COMMANDS,
                ALL_COMMANDS,
                Default::default(),
                memory,
                &[],
                images,
            );
        }
    }

    /// Binds a pipeline with its sets, from set 0, and its push constants.
    pub fn bind<const SETS: usize, Push: Pod>(
        &self,
        pipeline: &Pipeline,
        sets: [&DescriptorSet; SETS],
        push: Push,
    ) {
        const { assert!(size_of::<Push>() <= PUSH_BYTES && size_of::<Push>().is_multiple_of(4)) };
        self.bind_pipeline(pipeline);
        self.bind_sets(pipeline, 0, sets);
        self.push(pipeline, bytemuck::bytes_of(&push));
    }

    pub fn bind_pipeline(&self, pipeline: &Pipeline) {
        // SAFETY: recording.
        unsafe { (self.device).cmd_bind_pipeline(self.raw, pipeline.bind_point, *pipeline.raw) }
    }

    /// Binds the pipeline's sets from number `first` on.
    pub fn bind_sets<const SETS: usize>(
        &self,
        pipeline: &Pipeline,
        first: u32,
        sets: [&DescriptorSet; SETS],
    ) {
        let (layout, point, sets) = (
            *pipeline.layout.raw,
            pipeline.bind_point,
            sets.map(|set| set.raw),
        );
        // SAFETY: recording; the sets have the layouts that the pipeline has in those places.
        unsafe {
            (self.device).cmd_bind_descriptor_sets(self.raw, point, layout, first, &sets, &[])
        }
    }

    /// `constants` are whole words, and fit the pipeline's range.
    pub fn push(&self, pipeline: &Pipeline, constants: &[u8]) {
        if !constants.is_empty() {
            // SAFETY: recording; the constants fit the range.
            unsafe {
                (self.device).cmd_push_constants(
                    self.raw,
                    *pipeline.layout.raw,
                    STAGES,
                    0,
                    constants,
                )
            }
        }
    }

    /// Dispatches at least `groups` workgroups, in rows no wider than every device allows.
    pub fn dispatch(&self, groups: u32) {
        let rows = groups.div_ceil(u16::MAX.into()).max(1);
        self.dispatch_groups([groups.div_ceil(rows), rows, 1]);
    }

    /// No count may be past `maxComputeWorkGroupCount`.
    pub fn dispatch_groups(&self, [x, y, z]: [u32; 3]) {
        // SAFETY: recording, with a compute pipeline bound.
        unsafe { self.device.cmd_dispatch(self.raw, x, y, z) }
    }

    /// Clears `area` to `color` and has `draw` fill it. The rest of the image becomes undefined.
    pub fn render(
        &self,
        pass: &RenderPass,
        target: &Framebuffer,
        area: vk::Rect2D,
        color: [f32; 4],
        draw: impl FnOnce(),
    ) {
        let clear = [vk::ClearValue {
            color: vk::ClearColorValue { float32: color },
        }];
        let info = vk::RenderPassBeginInfo::default()
            .render_pass(*pass.raw)
            .framebuffer(*target.raw)
            .render_area(area)
            .clear_values(&clear);
        let viewport = vk::Viewport {
            x: area.offset.x as f32,
            y: area.offset.y as f32,
            width: area.extent.width as f32,
            height: area.extent.height as f32,
            min_depth: 0.0,
            max_depth: 1.0,
        };
        // SAFETY: recording; the area is not empty and lies within the framebuffer.
        unsafe {
            self.device
                .cmd_begin_render_pass(self.raw, &info, vk::SubpassContents::INLINE);
            self.device.cmd_set_viewport(self.raw, 0, &[viewport]);
        }
        self.scissor(area);
        draw();
        // SAFETY: the pass was begun above.
        unsafe { self.device.cmd_end_render_pass(self.raw) }
    }

    pub fn scissor(&self, area: vk::Rect2D) {
        // SAFETY: recording; the area lies within the render area.
        unsafe { self.device.cmd_set_scissor(self.raw, 0, &[area]) }
    }

    pub fn bind_vertices(&self, buffer: &Buffer) {
        // SAFETY: recording; the buffer was made for vertices.
        unsafe {
            self.device
                .cmd_bind_vertex_buffers(self.raw, 0, &[*buffer.raw], &[0])
        }
    }

    pub fn draw(&self, vertices: u32, instances: u32) {
        // SAFETY: in a render pass, with a pipeline and enough vertices bound.
        unsafe { self.device.cmd_draw(self.raw, vertices, instances, 0, 0) }
    }

    /// For a vertex shader that makes two triangles of each instance.
    pub fn draw_quads(&self, quads: u32) {
        self.draw(6, quads);
    }

    /// For `shaders/scene.vert`, which covers the viewport with one triangle.
    pub fn draw_full_screen(&self) {
        self.draw(3, 1);
    }

    /// Sets every word of `buffer`.
    pub fn fill(&self, buffer: &Buffer, word: u32) {
        // SAFETY: recording; the buffer was made for transfers.
        unsafe {
            self.device
                .cmd_fill_buffer(self.raw, *buffer.raw, 0, vk::WHOLE_SIZE, word)
        }
    }

    pub fn copy_buffer(&self, from: &Buffer, to: &Buffer) {
        self.copy_part((from, 0), (to, 0), usize::MAX);
    }

    /// Copies `bytes` from one offset to the other, or fewer if either buffer ends first.
    pub fn copy_part(
        &self,
        (from, from_offset): (&Buffer, usize),
        (to, to_offset): (&Buffer, usize),
        bytes: usize,
    ) {
        let room = from
            .size()
            .saturating_sub(from_offset)
            .min(to.size().saturating_sub(to_offset));
        let region = vk::BufferCopy {
            src_offset: from_offset as u64,
            dst_offset: to_offset as u64,
            size: bytes.min(room) as u64,
        };
        if region.size == 0 {
            return;
        }
        // SAFETY: recording; the region lies in both buffers, which were made for transfers.
        unsafe {
            self.device
                .cmd_copy_buffer(self.raw, *from.raw, *to.raw, &[region])
        }
    }

    /// Copies the whole of an image in `TRANSFER_SRC_OPTIMAL`.
    pub fn download(&self, from: &Image, to: &Buffer) {
        let (layout, region) = (
            vk::ImageLayout::TRANSFER_SRC_OPTIMAL,
            region(from.extent.into()),
        );
        // SAFETY: recording; the buffer has room for the image.
        unsafe {
            self.device
                .cmd_copy_image_to_buffer(self.raw, *from.raw, layout, *to.raw, &[region])
        }
    }

    /// Fills an image in `GENERAL` with the packed texels at an offset.
    pub fn write_image(&self, (from, offset): (&Buffer, usize), to: &Image) {
        let (layout, region) = (vk::ImageLayout::GENERAL, slices_of(to, 0..to.depth, offset));
        // SAFETY: recording; the buffer has that many texels after the offset.
        unsafe {
            (self.device).cmd_copy_buffer_to_image(self.raw, *from.raw, *to.raw, layout, &[region])
        }
    }

    /// Copies some slices of an image in `GENERAL` to an offset. A 2D image has one slice.
    pub fn read_image(&self, from: &Image, slices: Range<u32>, (to, offset): (&Buffer, usize)) {
        let (layout, region) = (vk::ImageLayout::GENERAL, slices_of(from, slices, offset));
        // SAFETY: recording; the buffer has room for those slices after the offset.
        unsafe {
            (self.device).cmd_copy_image_to_buffer(self.raw, *from.raw, layout, *to.raw, &[region])
        }
    }
}

fn slices_of(image: &Image, slices: Range<u32>, buffer_offset: usize) -> vk::BufferImageCopy {
    let mut region = region(image.extent.into()).buffer_offset(buffer_offset as u64);
    (region.image_offset.z, region.image_extent.depth) =
        (slices.start as i32, slices.end - slices.start);
    region
}

fn region(area: vk::Rect2D) -> vk::BufferImageCopy {
    vk::BufferImageCopy::default()
        .image_subresource(
            vk::ImageSubresourceLayers::default()
                .aspect_mask(vk::ImageAspectFlags::COLOR)
                .layer_count(1),
        )
        .image_offset(vk::Offset3D {
            x: area.offset.x,
            y: area.offset.y,
            z: 0,
        })
        .image_extent(area.extent.into())
}
