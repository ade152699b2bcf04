//! Refuses, before it is submitted, work that a device cannot hold or would take too long over.

use super::Kind;
use crate::engine::vulkan::{Gpu, RenderPass};
use crate::engine::workload::Workload;
use crate::engine::{BadInput, Trial};
use anyhow::{Result, bail, ensure};
use std::sync::Arc;

/// Each trial is this many times as large as the one before.
const GROWTH: u32 = 2;
/// The longest that a workload's frame may take. Windows resets a GPU at 2 s, and the added load
/// may take 1 s. Nothing resets a software device.
const GPU_LIMIT_MS: f64 = 400.0;
const SOFTWARE_LIMIT_MS: f64 = 1000.0;
/// A shader's time is taken to grow with at most the cube of its size.
const MAX_POWER: f64 = 3.0;

/// How a frame's time depends on the size.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scaling {
    Linear,
    Unknown,
}

pub fn check_size(gpu: &Gpu, kind: &Kind, size: u32) -> Result<()> {
    let binding = gpu.adapter.limits.max_storage_buffer_range;
    let limits = [
        (!kind.splits).then_some(("maxStorageBufferRange", u64::from(binding), 1)),
        Some(("maxMemoryAllocationSize", gpu.adapter.largest_allocation, 1)),
        Some(("free memory", gpu.free_bytes(true), kind.buffers)),
    ];
    let most =
        |&(_, bytes, buffers): &(_, u64, u32)| bytes / u64::from(kind.element_bytes * buffers);
    if let Some(limit @ (name, bytes, _)) = limits.into_iter().flatten().min_by_key(most) {
        ensure!(
            u64::from(size) <= most(&limit),
            BadInput(format!(
                "{} of size {size} is past this device's {name}, {} MiB; the range of --size is {}",
                kind.name,
                bytes >> 20,
                match kind.powers_of_two {
                    true => format!(
                        "the powers of two from 2 to {}",
                        1u64 << most(&limit).max(2).ilog2()
                    ),
                    false => format!("1 to {}", most(&limit)),
                }
            ))
        );
    }
    ensure!(
        !kind.powers_of_two || (size >= 2 && size.is_power_of_two()),
        BadInput(format!(
            "{} takes a --size that is a power of two, from 2, such as {}; not {size}",
            kind.name,
            1u32 << size.max(2).ilog2()
        ))
    );
    Ok(())
}

/// Times ever larger trials, from `fast` on, until it is clear whether `size` is short enough.
/// No trial is run that is itself expected to pass the limit.
pub fn check_time(
    gpu: &Arc<Gpu>,
    (name, scaling): (&str, Scaling),
    (fast, size): (u32, u32),
    steps: u32,
    make: impl Fn(&RenderPass, u32) -> Result<Box<dyn Workload>>,
) -> Result<()> {
    let most_ms = match gpu.adapter.is_software() {
        true => SOFTWARE_LIMIT_MS,
        false => GPU_LIMIT_MS,
    };
    let (mut tried, mut tried_steps) = (fast.min(size), 1);
    let mut earlier: Option<(u32, f64)> = None;
    loop {
        let mut trial = Trial::new(gpu, |pass| make(pass, tried))?;
        trial.work.steps = tried_steps;
        // The first frame may compile shaders, and either may be disturbed.
        let [first, second] = [trial.frame(0.0)?, trial.frame(0.0)?];
        let [steps_ms, picture_ms] = [
            first.steps.min(second.steps),
            first.picture.min(second.picture),
        ]
        .map(crate::timing::millis);
        let once_ms = steps_ms / f64::from(tried_steps) + picture_ms;
        // A shader in which every cell looks at every other takes four times as long at twice the size.
        let power = match earlier.replace((tried, once_ms)) {
            Some((smaller, ms)) if scaling == Scaling::Unknown && smaller < tried => (once_ms / ms)
                .log(f64::from(tried) / f64::from(smaller))
                .clamp(1.0, MAX_POWER),
            _ => 1.0,
        };
        let expected_ms = |at_size: u32, at_steps: u32| {
            (steps_ms * f64::from(at_steps) / f64::from(tried_steps) + picture_ms)
                * (f64::from(at_size) / f64::from(tried)).powf(power)
        };
        // A small trial's fixed costs make a linear forecast too high, never too low by much.
        if expected_ms(size, steps) <= most_ms && (scaling == Scaling::Linear || tried == size) {
            return Ok(());
        }
        let next = match tried < size {
            true => (tried.saturating_mul(GROWTH).min(size), 1),
            false => (size, (tried_steps * GROWTH).min(steps)),
        };
        if expected_ms(next.0, next.1) > most_ms {
            let seconds = expected_ms(size, steps) / 1e3;
            let remedy = match (size > fast, steps > 1) {
                (true, true) => "--size or --steps",
                (false, true) => "--steps",
                (_, false) => "--size",
            };
            bail!(BadInput(format!(
                "a frame of {name} of size {size} would hold this device for about {seconds:.1} s. The limit is {} s, \
                 because Windows resets a GPU that is held for 2; lower {remedy}",
                most_ms / 1e3
            )));
        }
        (tried, tried_steps) = next;
    }
}
