//! Arrays that may be longer than one binding can be, and so are worked on in parts.

use crate::engine::vulkan::{Binding, Buffer, Commands, DescriptorSet, Gpu, Pipeline};
use anyhow::Result;

/// Shaders load this many bytes at a time, so buffers are padded to a multiple of it.
const LOAD_BYTES: usize = 16;

/// What one binding of a set points to.
#[derive(Clone, Copy)]
pub enum Operand<'a> {
    /// An array, of which each part sees its own elements.
    Split(&'a Buffer),
    /// Something that every part sees all of.
    Whole(&'a Buffer),
}

struct Part {
    set: DescriptorSet,
    first: u32,
    count: u32,
}

/// Set 1 of a shader that includes `part.glsl`, once for each part.
pub struct Parts {
    parts: Vec<Part>,
    total: u32,
}

impl Parts {
    /// The arrays have `total` elements of `element_bytes`, which is a power of two.
    pub fn new(gpu: &Gpu, total: u32, element_bytes: u32, operands: [Operand; 2]) -> Result<Self> {
        // A power of two, so that every part starts at an offset that any device accepts.
        let longest = (1 << gpu.adapter.limits.max_storage_buffer_range.ilog2()) / element_bytes;
        let part = |first: u32| {
            let count = longest.min(total - first);
            let offset = first as usize * element_bytes as usize;
            let bindings = operands.map(|operand| match operand {
                Operand::Split(buffer) => {
                    Binding::Part(buffer, offset, Self::bytes(count, element_bytes))
                }
                Operand::Whole(buffer) => Binding::Storage(buffer),
            });
            Ok(Part {
                set: DescriptorSet::new(gpu, &bindings)?,
                first,
                count,
            })
        };
        let parts = (0..total)
            .step_by(longest as usize)
            .map(part)
            .collect::<Result<_>>()?;
        Ok(Self { parts, total })
    }

    /// The size of a buffer for `count` elements.
    pub fn bytes(count: u32, element_bytes: u32) -> usize {
        (count as usize * element_bytes as usize).next_multiple_of(LOAD_BYTES)
    }

    /// Calls `record` with each part's set, push constants and length.
    pub fn each(
        &self,
        commands: &Commands,
        argument: u32,
        record: impl Fn(&DescriptorSet, [u32; 4], u32),
    ) {
        for Part { set, first, count } in &self.parts {
            // Every part may write to a `Whole` operand.
            if *first > 0 {
                commands.barrier();
            }
            record(set, [*first, *count, self.total, argument], *count);
        }
    }

    /// Dispatches a workgroup for every `per_group` elements.
    pub fn dispatch(
        &self,
        commands: &Commands,
        (pipeline, per_group): (&Pipeline, u32),
        uniforms: &DescriptorSet,
        argument: u32,
    ) {
        self.each(commands, argument, |set, push, count| {
            commands.bind(pipeline, [uniforms, set], push);
            commands.dispatch(count.div_ceil(per_group));
        });
    }
}

/// A pipeline for [`Parts::dispatch`].
pub fn pipeline(gpu: &Gpu, spirv: &[u8]) -> Result<Pipeline> {
    Pipeline::compute(
        gpu,
        spirv,
        &[crate::engine::Slot::SET, DescriptorSet::STORAGE_PAIR],
    )
}
