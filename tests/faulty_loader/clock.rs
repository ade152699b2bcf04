//! Timestamps and calibrations that are wrong. The real ones are taken to be nanoseconds.

use crate::state::{attempt, number, quirk, state};
use crate::{Hook, hooks, lock, next};
use ash::vk;
use std::collections::BTreeMap;
use std::ffi::c_void;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};
use std::time::Duration;

const WRAP_BITS: u32 = 36;
/// The counter wraps this long after it is first read.
const WRAP_AFTER: Duration = Duration::from_millis(100);

/// Where the GPU copies timestamps to.
struct Copies {
    bound: BTreeMap<vk::Buffer, (vk::DeviceMemory, u64)>,
    mapped: BTreeMap<vk::DeviceMemory, usize>,
    /// By address.
    stamps: BTreeMap<usize, vk::DeviceMemory>,
}

static COPIES: Mutex<Copies> = Mutex::new(Copies {
    bound: BTreeMap::new(),
    mapped: BTreeMap::new(),
    stamps: BTreeMap::new(),
});

pub fn valid_bits(real: u32) -> u32 {
    match quirk("stamps").as_deref() {
        Some("none") => 0,
        Some("wrap") => WRAP_BITS,
        _ => real,
    }
}

fn since_first_reading(ticks: u64) -> i64 {
    static FIRST: OnceLock<u64> = OnceLock::new();
    ticks.wrapping_sub(*FIRST.get_or_init(|| ticks)) as i64
}

/// What the program gets for a real reading. Its own results pass unchanged, since a copy cannot
/// be told from one that was rewritten before; lavapipe counts from boot, so real ones are larger.
fn distort(ticks: u64) -> u64 {
    match quirk("stamps").as_deref() {
        Some("zero") => 0,
        Some("frozen") => 12345,
        Some("wrap") if ticks >> WRAP_BITS != 0 => {
            let since_wrap = since_first_reading(ticks) - WRAP_AFTER.as_nanos() as i64;
            state().fired += u64::from(since_wrap > 0);
            since_wrap as u64 % (1 << WRAP_BITS)
        }
        _ => ticks,
    }
}

/// Call it after the GPU was seen to finish something, and so before the program reads that.
pub fn rewrite_copies() {
    for &address in lock(&COPIES).stamps.keys() {
        // SAFETY: the address is aligned, and is forgotten before its memory is freed.
        let stamp = unsafe { AtomicU64::from_ptr(address as *mut u64) };
        // The GPU may be writing another frame's right now.
        let _ = stamp.try_update(Relaxed, Relaxed, |ticks| Some(distort(ticks)));
    }
}

pub fn forget_memory(memory: vk::DeviceMemory) {
    let mut copies = lock(&COPIES);
    copies.bound.retain(|_, (bound, _)| *bound != memory);
    copies.mapped.remove(&memory);
    copies.stamps.retain(|_, within| *within != memory);
}

unsafe extern "system" fn bind_buffer_memory(
    device: vk::Device,
    buffer: vk::Buffer,
    memory: vk::DeviceMemory,
    offset: u64,
) -> vk::Result {
    if quirk("stamps").is_some() {
        lock(&COPIES).bound.insert(buffer, (memory, offset));
    }
    attempt("vkBindBufferMemory", || {
        next!(PFN_vkBindBufferMemory)(device, buffer, memory, offset)
    })
}

unsafe extern "system" fn map_memory(
    device: vk::Device,
    memory: vk::DeviceMemory,
    offset: u64,
    size: u64,
    flags: vk::MemoryMapFlags,
    data: *mut *mut c_void,
) -> vk::Result {
    let result = attempt("vkMapMemory", || {
        next!(PFN_vkMapMemory)(device, memory, offset, size, flags, data)
    });
    if result == vk::Result::SUCCESS {
        let start = *data as usize - offset as usize;
        lock(&COPIES).mapped.insert(memory, start);
    }
    result
}

unsafe extern "system" fn copy_results(
    commands: vk::CommandBuffer,
    pool: vk::QueryPool,
    first: u32,
    count: u32,
    buffer: vk::Buffer,
    offset: u64,
    stride: u64,
    flags: vk::QueryResultFlags,
) {
    let mut copies = lock(&COPIES);
    if let Some(&(memory, bound_at)) = copies.bound.get(&buffer) {
        let start = copies.mapped[&memory] + (bound_at + offset) as usize;
        let addresses = (0..count as usize).map(|index| start + index * stride as usize);
        copies
            .stamps
            .extend(addresses.map(|address| (address, memory)));
    }
    next!(PFN_vkCmdCopyQueryPoolResults)(
        commands, pool, first, count, buffer, offset, stride, flags,
    );
}

unsafe extern "system" fn get_results(
    device: vk::Device,
    pool: vk::QueryPool,
    first: u32,
    count: u32,
    size: usize,
    data: *mut c_void,
    stride: u64,
    flags: vk::QueryResultFlags,
) -> vk::Result {
    let result = attempt("vkGetQueryPoolResults", || {
        next!(PFN_vkGetQueryPoolResults)(device, pool, first, count, size, data, stride, flags)
    });
    for index in 0..count as usize {
        let stamp = data.byte_add(index * stride as usize).cast::<u64>();
        *stamp = distort(*stamp);
    }
    result
}

unsafe extern "system" fn calibrated_timestamps(
    device: vk::Device,
    count: u32,
    infos: *const vk::CalibratedTimestampInfoKHR,
    stamps: *mut u64,
    deviation: *mut u64,
) -> vk::Result {
    static CALLS: AtomicU64 = AtomicU64::new(0);
    let value = |name| number(name).unwrap_or(0.0);
    let result = attempt("vkGetCalibratedTimestampsEXT", || {
        let real = crate::real::<vk::PFN_vkGetCalibratedTimestampsKHR>;
        real("vkGetCalibratedTimestampsEXT")(device, count, infos, stamps, deviation)
    });
    std::thread::sleep(Duration::from_secs_f64(value("calibration-delay") / 1e3));
    for index in (0..count as usize).filter(|_| result == vk::Result::SUCCESS) {
        if (*infos.add(index)).time_domain == vk::TimeDomainKHR::DEVICE {
            let ticks = *stamps.add(index);
            // Spread evenly over -1 to 1, by the golden ratio.
            let noise = (CALLS.fetch_add(1, Relaxed) as f64 * 0.618_034).fract() * 2.0 - 1.0;
            let wrong_by = value("calibration-off") * 1e6
                + value("calibration-noise") * 1e6 * noise
                + value("calibration-drift") / 1e6 * since_first_reading(ticks) as f64;
            *stamps.add(index) = distort(ticks.wrapping_add_signed(wrong_by as i64));
        }
    }
    result
}

pub fn hook(name: &str) -> Option<Hook> {
    hooks!(name.replace("EXT", "KHR"),
        PFN_vkBindBufferMemory: bind_buffer_memory,
        PFN_vkMapMemory: map_memory,
        PFN_vkCmdCopyQueryPoolResults: copy_results,
        PFN_vkGetQueryPoolResults: get_results,
        PFN_vkGetCalibratedTimestampsKHR: calibrated_timestamps,
    )
}
