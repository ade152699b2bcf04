//! What the engine keeps for each frame in flight.

use super::Input;
use super::vulkan::{Binding, Buffer, DescriptorSet, Gpu, Painter};
use crate::lock;
use crate::timing::FrameId;
use anyhow::Result;
use ash::vk;
use bytemuck::{Pod, Zeroable};
use gpu_allocator::MemoryLocation;
use inflight_hud::painter::MeshBuffer;
use std::sync::{Arc, Mutex};

/// An `f32` would soon be too coarse for smooth motion. Every period in the shaders divides this.
const TIME_WRAP_SECONDS: f64 = 600.0;
/// A longer step would throw particles off their paths.
const LONGEST_STEP_SECONDS: f64 = 0.1;
/// Room for the overlay's usual meshes, so that a slot's buffer seldom grows.
const OVERLAY_BYTES: usize = 1 << 20;

/// Mirrors `shaders/frame.glsl`.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub(super) struct Uniforms {
    view_projection: [f32; 16],
    cursor: [f32; 2],
    time: f32,
    dt: f32,
    frame: u32,
    step: u32,
    padding: [u32; 2],
}

impl Uniforms {
    pub fn new(
        frame: FrameId,
        step: u64,
        input: &Input,
        dt_seconds: f64,
        view: vk::Extent2D,
    ) -> Self {
        Self {
            view_projection: input.orbit.view_projection(view).to_cols_array(),
            cursor: input.cursor.map_or([-1.0; 2], Into::into),
            time: (input.seconds % TIME_WRAP_SECONDS) as f32,
            dt: dt_seconds.clamp(0.0, LONGEST_STEP_SECONDS) as f32,
            frame: frame.0 as u32,
            step: step as u32,
            padding: [0; 2],
        }
    }

    fn buffer(gpu: &Arc<Gpu>) -> Result<Buffer> {
        let usage = vk::BufferUsageFlags::UNIFORM_BUFFER;
        Buffer::new(
            gpu,
            "uniforms",
            size_of::<Self>(),
            usage,
            MemoryLocation::CpuToGpu,
        )
    }
}

/// The bug that `shared-uniform` shows: all slots use one buffer, which the ring cannot guard.
#[derive(Clone)]
pub(super) struct SharedUniform(Arc<Mutex<Buffer>>);

impl SharedUniform {
    pub fn new(gpu: &Arc<Gpu>) -> Result<Self> {
        Ok(Self(Arc::new(Mutex::new(Uniforms::buffer(gpu)?))))
    }
}

enum UniformBuffer {
    Own(Buffer),
    Shared(SharedUniform),
}

impl UniformBuffer {
    fn with<R>(&mut self, access: impl FnOnce(&mut Buffer) -> R) -> R {
        match self {
            Self::Own(buffer) => access(buffer),
            Self::Shared(shared) => access(&mut lock(&shared.0)),
        }
    }
}

pub struct Slot {
    /// Set 0 of `shaders/frame.glsl`.
    pub(super) set: DescriptorSet,
    uniforms: UniformBuffer,
    /// The GPU writes here the frame id that it found in the uniforms.
    echo: Buffer,
    /// The overlay's vertices, indices and new glyphs.
    pub overlay: MeshBuffer,
}

impl Slot {
    /// The layout of its descriptor set.
    pub const SET: &[vk::DescriptorType] = &[
        vk::DescriptorType::UNIFORM_BUFFER,
        vk::DescriptorType::STORAGE_BUFFER,
    ];
    const ECHO_BYTES: usize = 8;

    pub(super) fn new(
        gpu: &Arc<Gpu>,
        shared: Option<SharedUniform>,
        with_overlay: bool,
    ) -> Result<Self> {
        let mut uniforms = match shared {
            Some(shared) => UniformBuffer::Shared(shared),
            None => UniformBuffer::Own(Uniforms::buffer(gpu)?),
        };
        let usage = vk::BufferUsageFlags::STORAGE_BUFFER;
        let echo = Buffer::new(
            gpu,
            "echo",
            Self::ECHO_BYTES,
            usage,
            MemoryLocation::GpuToCpu,
        )?;
        let set = uniforms.with(|buffer| {
            DescriptorSet::new(gpu, &[Binding::Uniform(buffer), Binding::Storage(&echo)])
        })?;
        let overlay = match with_overlay {
            true => Painter::mesh_buffer(gpu, OVERLAY_BYTES)?,
            false => MeshBuffer::default(),
        };
        Ok(Self {
            set,
            uniforms,
            echo,
            overlay,
        })
    }

    /// A slot for work outside the frame loop: its own uniforms, and no room for the overlay.
    pub(super) fn plain(gpu: &Arc<Gpu>) -> Result<Self> {
        Self::new(gpu, None, false)
    }

    /// The size of a new slot's buffers.
    pub(super) fn bytes(with_overlay: bool) -> usize {
        size_of::<Uniforms>() + Self::ECHO_BYTES + if with_overlay { OVERLAY_BYTES } else { 0 }
    }

    pub(super) fn write(&mut self, uniforms: &Uniforms) -> Result<()> {
        self.uniforms
            .with(|buffer| buffer.write(0, bytemuck::bytes_of(uniforms)))
    }

    /// Whether `frame`, the last to finish in this slot, read another frame's uniforms.
    pub(super) fn read_stale(&self, frame: FrameId) -> Result<bool> {
        Ok(!self
            .echo
            .bytes()?
            .starts_with(&(frame.0 as u32).to_ne_bytes()))
    }
}
