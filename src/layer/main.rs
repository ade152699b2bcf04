//! The library of the Vulkan layer, which `build.rs` makes of this target.
//!
//! It is compiled as a program is, which would not do for a library's thread-local variables. So it
//! holds nothing but the entry point.
#![cfg_attr(has_layer, no_main)]
#![allow(unsafe_code, reason = "the loader calls it")]

/// # Safety
/// As the loader's interface to layers says.
#[cfg(has_layer)]
#[unsafe(no_mangle)]
pub unsafe extern "system" fn vkNegotiateLoaderLayerInterfaceVersion(
    negotiation: *mut inflight_layer::Negotiation,
) -> ash::vk::Result {
    // SAFETY: the caller's promise.
    unsafe { inflight_layer::negotiate(negotiation) }
}

#[cfg(not(has_layer))]
fn main() -> std::process::ExitCode {
    eprintln!("error: inflight has no Vulkan layer for this system");
    std::process::ExitCode::FAILURE
}
