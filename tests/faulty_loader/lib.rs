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
mod clock;
mod display;
mod objects;
mod plan;
mod queue;
mod state;
mod window;

use ash::vk::{self, Handle as _};
use std::collections::BTreeMap;
use std::ffi::{CStr, CString, c_char, c_void};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

/// The address of a function that takes the place of the loader's.
type Hook = *const ();

static LOADER: LazyLock<ash::Entry> = LazyLock::new(|| {
    let path = std::env::var_os("FAULTY_LOADER_REAL").expect("the path of the real loader");
    // SAFETY: the first call only keeps this library loaded, for its thread and its counts. The
    // second runs the system loader's initialisers.
    unsafe {
        let flags = libc::RTLD_NOW | libc::RTLD_NOLOAD | libc::RTLD_NODELETE;
        libc::dlopen(c"libvulkan.so.1".as_ptr(), flags);
        state::start();
        ash::Entry::load_from(path).expect("the real loader")
    }
});

/// The latest instance.
static INSTANCE: AtomicU64 = AtomicU64::new(0);

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The real loader's function of this name, whose type is `F`. It serves any instance or device.
unsafe fn real<F: Copy>(name: &'static str) -> F {
    static FOUND: Mutex<BTreeMap<&str, unsafe extern "system" fn()>> = Mutex::new(BTreeMap::new());
    let function = *lock(&FOUND).entry(name).or_insert_with(|| {
        let text = CString::new(name).expect("a name");
        let find = |instance| LOADER.get_instance_proc_addr(instance, text.as_ptr());
        let latest = vk::Instance::from_raw(INSTANCE.load(Ordering::Relaxed));
        let found = find(vk::Instance::null()).or_else(|| find(latest));
        found.unwrap_or_else(|| panic!("the loader has no {name}"))
    });
    std::mem::transmute_copy(&function)
}

/// [`real`], by the name of the function's type.
macro_rules! next {
    ($type:ident) => {
        crate::real::<ash::vk::$type>(&stringify!($type)["PFN_".len()..])
    };
}
pub(crate) use next;

/// Picks the hook for a name, and checks each hook against its function's type.
macro_rules! hooks {
    ($name:expr, $($type:ident: $hook:expr,)*) => {
        [$((stringify!($type), $hook as ash::vk::$type as crate::Hook)),*]
            .into_iter()
            .find(|(known, _)| known["PFN_".len()..] == *$name)
            .map(|(_, hook)| hook)
    };
}
pub(crate) use hooks;

/// The structure of type `T` in a `p_next` chain.
unsafe fn chained<'a, T: vk::TaggedStructure>(chain: *const c_void) -> Option<&'a mut T> {
    let first = chain.cast::<vk::BaseOutStructure>().cast_mut();
    std::iter::successors(Some(first), |link| link.as_ref().map(|link| link.p_next))
        .find(|link| link.as_ref().map(|link| link.s_type) == Some(T::STRUCTURE_TYPE))
        .map(|link| &mut *link.cast())
}

unsafe fn wrap(name: *const c_char, found: vk::PFN_vkVoidFunction) -> vk::PFN_vkVoidFunction {
    let name = CStr::from_ptr(name).to_str().unwrap_or_default();
    let of_real = || {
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
    let hook = display::hook(name).or_else(|| found.and_then(|_| of_real()));
    hook.map_or(found, |hook| {
        std::mem::transmute::<Hook, vk::PFN_vkVoidFunction>(hook)
    })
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
    wrap(name, LOADER.get_instance_proc_addr(instance, name))
}
