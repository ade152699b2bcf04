//! The engine's Vulkan layer: objects that destroy themselves, behind safe calls.
//!
//! One duty stays with the callers: an object must outlive the frames that use it. They put it in
//! a slot, retire it through the ring, or drop it after the ring.
#![allow(unsafe_code)]

mod adapter;
mod commands;
mod descriptors;
mod gpu;
mod handles;
pub mod host_memory;
mod instance;
mod memory;
mod overlay;
mod pass;
mod pipeline;
mod queues;
mod shader_features;
mod software;
mod surface;
pub mod usage;

pub use adapter::{Adapter, Extension};
pub use commands::Commands;
pub use descriptors::{Binding, DescriptorSet};
pub use gpu::Gpu;
pub use handles::Handles;
pub use instance::{Instance, ValidationErrors};
pub use memory::{Buffer, Image};
pub use overlay::Painter;
pub use pass::{Canvas, Framebuffer, RenderPass};
pub use pipeline::{Blend, ComputeDesc, GraphicsDesc, Pipeline};
pub use shader_features::{ShaderFeatures, Support};
pub use software::{Role, leave_a_core_free};
pub use surface::Surface;
