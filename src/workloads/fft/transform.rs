//! The passes of `shaders/fft.comp` that make up a batch of transforms.

use crate::engine::spirv;
use crate::engine::vulkan::{Binding, Buffer, Commands, DescriptorSet, Gpu, Pipeline};
use anyhow::{Result, ensure};
use std::sync::Arc;

/// A point is two floats, the real part first.
pub const POINT_BYTES: usize = 8;
/// Each `LOG_` constant is a base-2 logarithm. This one is of the points that an invocation holds.
const LOG_HELD: u32 = 4;
/// The longest transform that the three stages of one pass can do.
const LOG_LONGEST: u32 = 3 * LOG_HELD;
/// A strand is one of the sub-transforms of a pass. Eight neighbours fill a 64-byte memory
/// transaction; more would let fewer groups run at once.
const LOG_STRANDS: u32 = 3;
/// With fewer points to a group, too few loads would be under way.
const LOG_LEAST_POINTS: u32 = 10;
/// With fewer than four strands to a group, most of each memory transaction would be wasted.
const LOG_LEAST_STRANDS: u32 = 2;
/// Strands up to this length are spread over more invocations, so that neighbours read adjacent memory.
const LOG_SHORT_STRAND: u32 = 5;
const MAX_GROUP_SIZE: u32 = 256;

struct Pass {
    pipeline: Pipeline,
    set: DescriptorSet,
    push: [u32; 3],
    groups: u32,
}

/// Forward transforms, not normalized, from one buffer into another. The first stays as it is.
pub struct Transform {
    passes: Vec<Pass>,
    _scratch: Option<Buffer>,
}

impl Transform {
    /// `points` is a power of two from 2. The `batch` signals lie one after another in `from`.
    pub fn new(
        gpu: &Arc<Gpu>,
        points: u32,
        batch: u32,
        from: &Buffer,
        to: &Buffer,
    ) -> Result<Self> {
        ensure!(
            points >= 2 && points.is_power_of_two(),
            "a transform has a power of two of points, from 2"
        );
        let limits = &gpu.adapter.limits;
        let bytes = points as usize * batch as usize * POINT_BYTES;
        ensure!(
            batch > 0 && bytes <= from.size().min(to.size()),
            "the transforms do not fit their buffers"
        );
        ensure!(
            bytes <= limits.max_storage_buffer_range as usize,
            "the transforms are past this device's maxStorageBufferRange"
        );

        // The longest pass takes 16 KiB of shared memory, which every device has.
        let threads = limits
            .max_compute_work_group_invocations
            .min(limits.max_compute_work_group_size[0])
            .min(MAX_GROUP_SIZE);
        let log_tile = (threads.ilog2() + LOG_HELD).min(LOG_LONGEST);
        let lengths = log_lengths(points.ilog2(), log_tile);
        let scratch = (lengths.len() > 1)
            .then(|| Buffer::storage(gpu, "the FFT's scratch", bytes))
            .transpose()?;

        let (mut passes, mut source, mut log_done) = (Vec::new(), from, 0);
        for (index, &log_length) in lengths.iter().enumerate() {
            // The two buffers take turns, so that the last pass lands in `to`.
            let lands_in_to = (lengths.len() - index) % 2 == 1;
            let target = scratch.as_ref().filter(|_| !lands_in_to).unwrap_or(to);
            let log_held = if log_length > LOG_SHORT_STRAND {
                LOG_HELD
            } else {
                log_length.div_ceil(2)
            };
            // With several passes, strands are interleaved in memory, so a group takes neighbours together.
            let wanted = if lengths.len() > 1 {
                log_length + LOG_STRANDS
            } else {
                log_length
            };
            let log_points_a_group = wanted
                .max(LOG_LEAST_POINTS)
                .min(log_held + threads.ilog2())
                .min(log_tile);

            let constants = [
                1 << (log_points_a_group - log_held),
                log_length,
                log_held,
                1 << log_points_a_group,
            ];
            let total = points * batch;
            passes.push(Pass {
                pipeline: Pipeline::specialized(
                    gpu,
                    spirv!("fft.comp"),
                    &[DescriptorSet::STORAGE_PAIR],
                    &constants,
                )?,
                set: DescriptorSet::new(
                    gpu,
                    &[source, target].map(|buffer| Binding::Part(buffer, 0, bytes)),
                )?,
                push: [points.ilog2(), log_done, total >> log_length],
                groups: total.div_ceil(1 << log_points_a_group),
            });
            (source, log_done) = (target, log_done + log_length);
        }
        Ok(Self {
            passes,
            _scratch: scratch,
        })
    }

    pub fn record(&self, commands: &Commands) {
        for (index, pass) in self.passes.iter().enumerate() {
            if index > 0 {
                commands.barrier();
            }
            commands.bind(&pass.pipeline, [&pass.set], pass.push);
            commands.dispatch(pass.groups);
        }
    }
}

/// The log of each pass's length. Every pass crosses all of memory, so there are as few as can be.
fn log_lengths(log_points: u32, log_tile: u32) -> Vec<u32> {
    let passes = if log_points <= log_tile {
        1
    } else {
        log_points.div_ceil(log_tile - LOG_LEAST_STRANDS)
    };
    (0..passes)
        .map(|pass| (log_points + pass) / passes)
        .collect()
}
