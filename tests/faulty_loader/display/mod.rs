//! A display with its own surfaces and swapchains, on plain images. It stands between the faults
//! and the real loader, and the driver never hears of a window.

mod adapter;
mod flips;
mod google;
mod options;
mod present;
mod present_timing;
mod present_wait;
mod screen;
mod semaphores;
mod surface;
mod swapchain;
mod time;

pub use present::await_free_image;
pub use screen::report;
pub use semaphores::await_image;
pub use surface::MOST_IMAGES;

use crate::Hook;
use crate::state::{has, state};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// The first plan decides, since the display's handles and the driver's do not mix.
pub fn is_on() -> bool {
    static ON: LazyLock<bool> = LazyLock::new(|| has("display"));
    *ON
}

/// Reports `breach` unless the program `obeyed` a rule that the validation layer cannot see.
fn require(obeyed: bool, breach: &'static str) {
    if !obeyed {
        state().broken.insert(breach);
    }
}

fn new_handle<T: ash::vk::Handle>() -> T {
    static HANDLES: AtomicU64 = AtomicU64::new(1);
    T::from_raw(HANDLES.fetch_add(1, Relaxed))
}

pub fn hook(name: &str) -> Option<Hook> {
    let parts = [
        adapter::hook,
        surface::hook,
        swapchain::hook,
        present::hook,
        semaphores::hook,
        present_timing::hook,
        present_wait::hook,
        google::hook,
    ];
    is_on().then(|| parts.into_iter().find_map(|hook| hook(name)))?
}
