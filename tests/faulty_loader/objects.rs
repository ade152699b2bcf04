//! Counts objects and bytes, and lets every call that allocates fail.

use crate::state::{attempt, has, state};
use crate::{Hook, clock, hooks, next, real};
use ash::vk;
use std::ffi::c_void;

type Opaque = *const c_void;

/// The two functions of each kind of object. All of a column have the same shape.
const KINDS: [(&str, &str); 17] = [
    ("vkCreateBuffer", "vkDestroyBuffer"),
    ("vkCreateImage", "vkDestroyImage"),
    ("vkCreateCommandPool", "vkDestroyCommandPool"),
    ("vkCreateFence", "vkDestroyFence"),
    ("vkCreateBufferView", "vkDestroyBufferView"),
    ("vkCreateDescriptorPool", "vkDestroyDescriptorPool"),
    (
        "vkCreateDescriptorSetLayout",
        "vkDestroyDescriptorSetLayout",
    ),
    ("vkCreateEvent", "vkDestroyEvent"),
    ("vkCreateFramebuffer", "vkDestroyFramebuffer"),
    ("vkCreateImageView", "vkDestroyImageView"),
    ("vkCreatePipelineCache", "vkDestroyPipelineCache"),
    ("vkCreatePipelineLayout", "vkDestroyPipelineLayout"),
    ("vkCreateQueryPool", "vkDestroyQueryPool"),
    ("vkCreateRenderPass", "vkDestroyRenderPass"),
    ("vkCreateSampler", "vkDestroySampler"),
    ("vkCreateSemaphore", "vkDestroySemaphore"),
    ("vkCreateShaderModule", "vkDestroyShaderModule"),
];

/// Counts `count` new objects, if the call that gave `result` made them.
pub fn made(kind: &'static str, count: u32, result: vk::Result) -> vk::Result {
    if result == vk::Result::SUCCESS {
        *state().live.entry(kind).or_default() += i64::from(count);
    }
    result
}

pub fn gone(kind: &'static str, handle: impl vk::Handle) {
    if !handle.is_null() {
        *state().live.entry(kind).or_default() -= 1;
    }
}

fn kind(index: usize) -> &'static str {
    &KINDS[index].0["vkCreate".len()..]
}

unsafe extern "system" fn create<const KIND: usize>(
    device: vk::Device,
    info: Opaque,
    callbacks: Opaque,
    handle: *mut u64,
) -> vk::Result {
    type Create = unsafe extern "system" fn(vk::Device, Opaque, Opaque, *mut u64) -> vk::Result;
    let (name, _) = KINDS[KIND];
    let call = |info| {
        attempt(name, || {
            real::<Create>(name)(device, info, callbacks, handle)
        })
    };
    // The driver has only the first of the families that `queues` shows.
    let result = match kind(KIND) {
        _ if !has("queues") => call(info),
        "Buffer" => {
            let info = *info.cast::<vk::BufferCreateInfo>();
            call(std::ptr::from_ref(&info.sharing_mode(vk::SharingMode::EXCLUSIVE)).cast())
        }
        "Image" => {
            let info = *info.cast::<vk::ImageCreateInfo>();
            call(std::ptr::from_ref(&info.sharing_mode(vk::SharingMode::EXCLUSIVE)).cast())
        }
        "CommandPool" => {
            let info = *info.cast::<vk::CommandPoolCreateInfo>();
            call(std::ptr::from_ref(&info.queue_family_index(0)).cast())
        }
        _ => call(info),
    };
    made(kind(KIND), 1, result)
}

unsafe extern "system" fn destroy<const KIND: usize>(
    device: vk::Device,
    handle: vk::Fence,
    callbacks: Opaque,
) {
    type Destroy = unsafe extern "system" fn(vk::Device, vk::Fence, Opaque);
    if kind(KIND) == "Fence" {
        crate::queue::forget_fence(device, handle);
    }
    gone(kind(KIND), handle);
    real::<Destroy>(KINDS[KIND].1)(device, handle, callbacks);
}

unsafe extern "system" fn create_pipelines<const GRAPHICS: bool>(
    device: vk::Device,
    cache: vk::PipelineCache,
    count: u32,
    infos: Opaque,
    callbacks: Opaque,
    pipelines: *mut vk::Pipeline,
) -> vk::Result {
    type Create = unsafe extern "system" fn(
        vk::Device,
        vk::PipelineCache,
        u32,
        Opaque,
        Opaque,
        *mut vk::Pipeline,
    ) -> vk::Result;
    let name = ["vkCreateComputePipelines", "vkCreateGraphicsPipelines"][usize::from(GRAPHICS)];
    pipelines.write_bytes(0, count as usize);
    let create = || real::<Create>(name)(device, cache, count, infos, callbacks, pipelines);
    made("Pipeline", count, attempt(name, create))
}

unsafe extern "system" fn destroy_pipeline(
    device: vk::Device,
    pipeline: vk::Pipeline,
    callbacks: *const vk::AllocationCallbacks,
) {
    gone("Pipeline", pipeline);
    next!(PFN_vkDestroyPipeline)(device, pipeline, callbacks);
}

unsafe extern "system" fn allocate_memory(
    device: vk::Device,
    info: *const vk::MemoryAllocateInfo,
    callbacks: *const vk::AllocationCallbacks,
    memory: *mut vk::DeviceMemory,
) -> vk::Result {
    let result = attempt("vkAllocateMemory", || {
        next!(PFN_vkAllocateMemory)(device, info, callbacks, memory)
    });
    if result == vk::Result::SUCCESS {
        state().memory.insert(*memory, (*info).allocation_size);
    }
    made("DeviceMemory", 1, result)
}

unsafe extern "system" fn free_memory(
    device: vk::Device,
    memory: vk::DeviceMemory,
    callbacks: *const vk::AllocationCallbacks,
) {
    clock::forget_memory(memory);
    state().memory.remove(&memory);
    gone("DeviceMemory", memory);
    next!(PFN_vkFreeMemory)(device, memory, callbacks);
}

/// A hook that can fail and does nothing else.
macro_rules! fallible {
    ($name:ident($($argument:ident: $type:ty),*)) => {{
        unsafe extern "system" fn hook($($argument: $type),*) -> ash::vk::Result {
            type Real = unsafe extern "system" fn($($type),*) -> ash::vk::Result;
            let name = stringify!($name);
            attempt(name, || real::<Real>(name)($($argument),*))
        }
        (stringify!($name), hook as Hook)
    }};
}

pub fn hook(name: &str) -> Option<Hook> {
    macro_rules! of_kinds {
        ($($kind:literal)*) => {
            [$([
                (KINDS[$kind].0, create::<$kind> as Hook),
                (KINDS[$kind].1, destroy::<$kind> as Hook),
            ]),*]
        };
    }
    let kinds: [_; KINDS.len()] = of_kinds!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16);
    let others = [
        (
            "vkCreateComputePipelines",
            create_pipelines::<false> as Hook,
        ),
        (
            "vkCreateGraphicsPipelines",
            create_pipelines::<true> as Hook,
        ),
        fallible!(vkAllocateCommandBuffers(device: vk::Device, info: Opaque, made: Opaque)),
        fallible!(vkAllocateDescriptorSets(device: vk::Device, info: Opaque, made: Opaque)),
        fallible!(vkBindImageMemory(device: vk::Device, image: u64, memory: u64, offset: u64)),
        fallible!(vkBeginCommandBuffer(commands: vk::CommandBuffer, info: Opaque)),
        fallible!(vkEndCommandBuffer(commands: vk::CommandBuffer)),
        fallible!(vkResetCommandPool(device: vk::Device, pool: u64, flags: u32)),
        fallible!(vkResetFences(device: vk::Device, count: u32, fences: Opaque)),
    ];
    let mut all = kinds.into_iter().flatten().chain(others);
    let found = all.find(|(known, _)| *known == name);
    found.map(|(_, hook)| hook).or(hooks!(name,
        PFN_vkDestroyPipeline: destroy_pipeline,
        PFN_vkAllocateMemory: allocate_memory,
        PFN_vkFreeMemory: free_memory,
    ))
}
