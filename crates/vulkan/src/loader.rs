//! Finds the Vulkan loader.

use std::path::PathBuf;

/// As `ash::Entry::load`. On macOS, which searches none of them, it also tries the places where the
/// Vulkan SDK and Homebrew put the loader, and then MoltenVK itself.
///
/// # Safety
/// As for `ash::Entry::load`.
pub unsafe fn load_vulkan() -> Result<ash::Entry, ash::LoadingError> {
    let sdk = std::env::var_os("VULKAN_SDK").map(|sdk| PathBuf::from(sdk).join("lib"));
    let folders =
        (sdk.into_iter()).chain(["/usr/local/lib", "/opt/homebrew/lib"].map(PathBuf::from));
    let places = ["libvulkan.1.dylib", "libMoltenVK.dylib"]
        .into_iter()
        .filter(|_| cfg!(target_os = "macos"))
        .flat_map(|name| folders.clone().map(move |folder| folder.join(name)));
    // SAFETY: the caller's promise.
    let mut found = places.filter_map(|path| unsafe { ash::Entry::load_from(path) }.ok());
    // SAFETY: the same.
    unsafe { ash::Entry::load() }.or_else(|error| found.next().ok_or(error))
}
