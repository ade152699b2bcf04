//! Takes the place of `wayland.rs` on other systems, and without the feature `wayland`.

use super::DisplayTimes;

/// A Wayland compositor's feedback on a window's presents. This build has none.
#[derive(Clone)]
pub enum WaylandFeedback {}

impl WaylandFeedback {
    /// `None`, since this system has no Wayland.
    ///
    /// # Safety
    /// It has the contract that it has on Linux.
    #[cfg(feature = "wayland")]
    pub unsafe fn connect(
        _: raw_window_handle::RawDisplayHandle,
        _: raw_window_handle::RawWindowHandle,
    ) -> Option<Self> {
        None
    }

    pub(super) fn collect_and_request(&self, _: u64, _: &DisplayTimes) {
        match *self {}
    }
}
