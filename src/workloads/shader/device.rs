//! Checks a shader against a device, before anything is made or allocated for it.

use super::plan::Plan;
use super::shape::Shape;
use super::spirv::Module;
use super::storage::seed_bytes;
use super::supply::{Supply, Usage};
use crate::engine::vulkan::{Gpu, ShaderFeatures, Support};
use crate::metrics::Unit;
use anyhow::{Result, bail, ensure};

/// Each step's push constants are built in an array of this size. Few devices allow more.
pub const MAX_PUSH_BYTES: usize = 256;
/// Drivers allocate a table as long as the highest binding number.
const MAX_BINDING: u32 = u16::MAX as u32;

pub fn check_features(gpu: &Gpu, features: &ShaderFeatures, module: &Module) -> Result<()> {
    let capabilities = (module.capabilities())
        .map(|own| (format!("capability {own:?}"), features.capability(own)));
    let extensions = (module.extensions()).map(|own| {
        (
            format!("extension {}", own.escape_debug()),
            features.extension(own),
        )
    });
    for (need, support) in capabilities.chain(extensions) {
        match support {
            Support::Enabled => {}
            Support::Lacks(feature) => bail!(
                "its SPIR-V {need} needs {feature}, which {} lacks",
                gpu.adapter.name
            ),
            Support::Unknown => bail!("it needs the SPIR-V {need}, which inflight cannot supply"),
        }
    }
    Ok(())
}

fn within(what: impl std::fmt::Display, value: u64, (limit, most): (&str, u64)) -> Result<()> {
    ensure!(
        value <= most,
        "{what}, {value}, is past this device's {limit}, {most}"
    );
    Ok(())
}

/// Checks the limits that do not depend on the size.
pub fn check_plan(gpu: &Gpu, plan: &Plan) -> Result<()> {
    let limits = &gpu.adapter.limits;
    for (side, most) in plan
        .local_size
        .into_iter()
        .zip(limits.max_compute_work_group_size)
    {
        within(
            "a side of its workgroup",
            side.into(),
            ("maxComputeWorkGroupSize", most.into()),
        )?;
    }
    let count =
        |is: fn(Usage) -> bool| plan.supplies.iter().filter(|own| is(own.usage)).count() as u64;
    let sets = plan
        .supplies
        .iter()
        .map(|own| u64::from(own.resource.set) + 1)
        .max();
    let uniforms = plan
        .supplies
        .iter()
        .filter(|own| own.usage == Usage::Uniform);
    // The engine's set 0 has one uniform block and one buffer.
    let engines = u64::from(plan.has_engine_uniforms);
    #[rustfmt::skip]
    let checks = [
        ("the size of its workgroup", plan.local_size.map(u64::from).iter().product(),
            "maxComputeWorkGroupInvocations", limits.max_compute_work_group_invocations),
        ("its shared memory in bytes", plan.shared_bytes,
            "maxComputeSharedMemorySize", limits.max_compute_shared_memory_size),
        ("the size of its push constants", plan.push_bytes,
            "maxPushConstantsSize", limits.max_push_constants_size.min(MAX_PUSH_BYTES as u32)),
        ("its number of descriptor sets", sets.unwrap_or(0),
            "maxBoundDescriptorSets", limits.max_bound_descriptor_sets),
        ("its number of buffers", engines + count(|usage| usage == Usage::Buffer),
            "maxPerStageDescriptorStorageBuffers", limits.max_per_stage_descriptor_storage_buffers),
        ("its number of uniform blocks", engines + count(|usage| usage == Usage::Uniform),
            "maxPerStageDescriptorUniformBuffers", limits.max_per_stage_descriptor_uniform_buffers),
        ("its number of images", count(|usage| matches!(usage, Usage::Image(..))),
            "maxPerStageDescriptorStorageImages", limits.max_per_stage_descriptor_storage_images),
        ("the size of a uniform block", uniforms.map(|own| own.block.bytes).max().unwrap_or(0),
            "maxUniformBufferRange", limits.max_uniform_buffer_range),
    ];
    for (what, value, limit, most) in checks {
        within(what, value, (limit, most.into()))?;
    }
    for supply in &plan.supplies {
        let name = supply.name();
        ensure!(
            supply.resource.binding <= MAX_BINDING,
            "the binding number of {name} is past {MAX_BINDING}"
        );
        match supply.usage {
            Usage::Image(format, _) => ensure!(
                gpu.has_storage_images_of(format),
                "{name} is a storage image of {format:?}, which {} does not have",
                gpu.adapter.name
            ),
            Usage::Uniform => ensure!(
                supply.block.array.is_none(),
                "the uniform block {name} has an array without a length"
            ),
            Usage::Buffer => {}
        }
    }
    Ok(())
}

/// Refuses a shape that does not fit, with the largest size that does.
pub fn check_shape(gpu: &Gpu, plan: &Plan, shape: Shape) -> Result<()> {
    let free = [true, false].map(|device_local| gpu.free_bytes(device_local));
    let Err(error) = fits(gpu, plan, shape, free) else {
        return Ok(());
    };
    let (mut fitting, mut too_large) = (0, shape.size());
    while too_large - fitting > 1 {
        let size = fitting.midpoint(too_large);
        match fits(gpu, plan, Shape::new(plan, Some(size), size), free) {
            Ok(()) => fitting = size,
            Err(_) => too_large = size,
        }
    }
    match fitting {
        0 => Err(error),
        most => bail!(
            "at size {}, {error}; the range of --size is 1 to {most}",
            shape.size()
        ),
    }
}

fn fits(gpu: &Gpu, plan: &Plan, shape: Shape, [device_free, host_free]: [u64; 2]) -> Result<()> {
    let (limits, extent) = (&gpu.adapter.limits, shape.extent);
    for (groups, most) in shape
        .groups
        .into_iter()
        .zip(limits.max_compute_work_group_count)
    {
        within(
            "its number of workgroups",
            groups.into(),
            ("maxComputeWorkGroupCount", most.into()),
        )?;
    }
    for (index, supply) in plan.supplies.iter().enumerate() {
        let (what, bytes) = (
            format!("the size of {} in bytes", supply.name()),
            supply.bytes(extent),
        );
        if let Usage::Image(_, dimensions) = supply.usage {
            let most = [
                limits.max_image_dimension1_d,
                limits.max_image_dimension2_d,
                limits.max_image_dimension3_d,
            ];
            let longest = extent[..dimensions]
                .iter()
                .fold(0, |longest, &side| side.max(longest));
            let limit = (
                &*format!("maxImageDimension{dimensions}D"),
                most[dimensions - 1].into(),
            );
            within(
                format!("a side of {}", supply.name()),
                longest.into(),
                limit,
            )?;
        }
        // The picture of an image is drawn from a buffer.
        if supply.usage == Usage::Buffer || plan.shown == Some(index) {
            within(
                &what,
                bytes,
                (
                    "maxStorageBufferRange",
                    limits.max_storage_buffer_range.into(),
                ),
            )?;
        }
        within(
            &what,
            bytes,
            ("maxMemoryAllocationSize", gpu.adapter.largest_allocation),
        )?;
    }
    let sum = |bytes: &dyn Fn(&Supply) -> u64| plan.storages().map(bytes).sum::<u64>();
    let copies = |supply: &Supply| u64::from(supply.is_uploaded) + u64::from(supply.is_read_back);
    let transferred = sum(&|supply| copies(supply) * supply.bytes(extent));
    let on_host = sum(&|supply| seed_bytes(supply, extent)) + transferred;
    let picture = super::picture::bytes(plan, extent);
    // The two kinds of memory may be one heap.
    let needed = sum(&|supply| supply.bytes(extent)) + transferred + picture + on_host;
    for (needed, free) in [(needed, device_free), (on_host, host_free)] {
        let [needs, has] = [needed, free].map(|bytes| Unit::Bytes.show(bytes as f64));
        ensure!(
            needed <= free,
            "its {needs} of buffers and images are past this device's free memory, {has}"
        );
    }
    Ok(())
}
