//! Stands in for `libvulkan.so.1`: it forwards to the real loader, and causes faults by a plan.
//!
//! It sits above the validation layer and keeps each fault true to the specification there, so
//! the layer judges how the program answers. `tests/common/faults.rs` sets it up, and
//! `docs/reliability.md` lists the words of a plan.
#![cfg(target_os = "linux")]
#![allow(
    unsafe_code,
    unsafe_op_in_unsafe_fn,
    reason = "every function here is a Vulkan entry point, and has that function's contract"
)]

mod adapter;
mod chain;
mod clock;
mod display;
#[cfg(target_arch = "x86_64")]
mod exports;
mod layer;
mod objects;
mod plan;
mod queue;
mod state;
mod window;

use ash::vk::{self, Handle as _};
use std::collections::BTreeMap;
use std::ffi::{CStr, CString, c_char};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

/// The address of a function that takes the place of the loader's.
type Hook = *const ();

/// The real loader's handle.
static LIBRARY: LazyLock<usize> = LazyLock::new(|| {
    let path = std::env::var("FAULTY_LOADER_REAL").expect("the path of the real loader");
    let path = CString::new(path).expect("a path");
    // SAFETY: the first call only keeps this library loaded, for its thread and its counts. The
    // last runs the system loader's initialisers.
    let library = unsafe {
        let flags = libc::RTLD_NOW | libc::RTLD_NOLOAD | libc::RTLD_NODELETE;
        libc::dlopen(c"libvulkan.so.1".as_ptr(), flags);
        state::start();
        layer::keep_from_real_loader();
        // In a program that links this library, the loader would find these exports for its own.
        libc::dlopen(path.as_ptr(), libc::RTLD_NOW | libc::RTLD_DEEPBIND)
    };
    assert!(!library.is_null(), "{path:?} cannot be loaded");
    library as usize
});

/// What the real loader exports under this name.
unsafe fn symbol(name: &CStr) -> vk::PFN_vkVoidFunction {
    std::mem::transmute(libc::dlsym(*LIBRARY as *mut _, name.as_ptr()))
}

unsafe fn look_up(instance: vk::Instance, name: *const c_char) -> vk::PFN_vkVoidFunction {
    let real = symbol(c"vkGetInstanceProcAddr").expect("a Vulkan loader");
    std::mem::transmute::<unsafe extern "system" fn(), vk::PFN_vkGetInstanceProcAddr>(real)(
        instance, name,
    )
}

/// The latest instance.
static INSTANCE: AtomicU64 = AtomicU64::new(0);

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Functions by name.
type Cache = Mutex<BTreeMap<&'static str, usize>>;

unsafe fn cached<F: Copy>(cache: &Cache, name: &'static str, find: impl FnOnce() -> usize) -> F {
    let address = *lock(cache).entry(name).or_insert_with(find);
    std::mem::transmute_copy(&address)
}

/// The real loader's function of this name, whose type is `F`. It serves any instance or device.
unsafe fn of_driver<F: Copy>(name: &'static str) -> F {
    static FOUND: Cache = Mutex::new(BTreeMap::new());
    cached(&FOUND, name, || {
        let text = CString::new(name).expect("a name");
        let find = |instance| look_up(instance, text.as_ptr());
        let latest = vk::Instance::from_raw(INSTANCE.load(Ordering::Relaxed));
        let found = find(vk::Instance::null()).or_else(|| find(latest));
        found.unwrap_or_else(|| panic!("the loader has no {name}")) as usize
    })
}

/// The function below the faults: the display's if it has one, or else [`of_driver`].
unsafe fn real<F: Copy>(name: &'static str) -> F {
    static FOUND: Cache = Mutex::new(BTreeMap::new());
    cached(&FOUND, name, || {
        display::hook(name).map_or_else(|| of_driver(name), |hook| hook as usize)
    })
}

/// [`real`], by the name of the function's type.
macro_rules! next {
    ($type:ident) => {
        crate::real::<ash::vk::$type>(&stringify!($type)["PFN_".len()..])
    };
}
pub(crate) use next;

/// [`of_driver`], by the name of the function's type.
macro_rules! driver {
    ($type:ident) => {
        crate::of_driver::<ash::vk::$type>(&stringify!($type)["PFN_".len()..])
    };
}
pub(crate) use driver;

/// Picks the hook for a name, and checks each hook against its function's type.
macro_rules! hooks {
    ($name:expr, $($type:ident: $hook:expr,)*) => {{
        #[allow(unused_imports, reason = "the caller names the types that ash lacks")]
        use ash::vk::*;
        [$((stringify!($type), $hook as $type as crate::Hook)),*]
            .into_iter()
            .find(|(known, _)| known["PFN_".len()..] == *$name)
            .map(|(_, hook)| hook)
    }};
}
pub(crate) use hooks;

/// One of Vulkan's arrays, whose pointer may be null.
unsafe fn items<'a, T>(first: *const T, count: u32) -> &'a [T] {
    if first.is_null() || count == 0 {
        return &[];
    }
    std::slice::from_raw_parts(first, count as usize)
}

unsafe fn wrap(name: *const c_char, found: vk::PFN_vkVoidFunction) -> vk::PFN_vkVoidFunction {
    let name = CStr::from_ptr(name).to_str().unwrap_or_default();
    let of_faults = || {
        hooks!(name, PFN_vkGetDeviceProcAddr: get_device_proc_addr,).or_else(|| {
            [
                adapter::hook,
                clock::hook,
                queue::hook,
                window::hook,
                objects::hook,
            ]
            .into_iter()
            .find_map(|hook| hook(name))
        })
    };
    let function = |hook| std::mem::transmute::<Hook, vk::PFN_vkVoidFunction>(hook);
    let below = display::hook(name).map_or(found, function);
    below.and_then(|_| of_faults()).map_or(below, function)
}

unsafe extern "system" fn get_device_proc_addr(
    device: vk::Device,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    wrap(name, next!(PFN_vkGetDeviceProcAddr)(device, name))
}

/// The only symbol that ash looks for.
///
/// # Safety
/// As in the specification.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn vkGetInstanceProcAddr(
    instance: vk::Instance,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    layer::hook(instance, name).or_else(|| below_layer(instance, name))
}

unsafe extern "system" fn below_layer(
    instance: vk::Instance,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    wrap(name, look_up(instance, name))
}
