//! What any `ash` program has before it adopts inflight: a device, buffers and a pipeline.
#![allow(unsafe_code, reason = "this is the program's Vulkan layer")]
#![allow(dead_code, reason = "each program uses its own part")]

pub mod buffer;
pub mod gpu;
pub mod shader;
pub mod step;

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;
