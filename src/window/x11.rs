//! Keeps Xlib from ending the process when its server goes away.
#![allow(unsafe_code, reason = "it calls the window system")]

use std::ffi::c_int;
use x11_dl::xlib::{Display, Xlib};

pub const CONNECTION_LOST: &str = "the connection to the window system was lost";

pub fn survive_a_lost_connection() {
    if let Ok(xlib) = Xlib::open() {
        // SAFETY: the handler touches nothing of Xlib's, and never returns.
        unsafe { (xlib.XSetIOErrorHandler)(Some(lose_connection)) };
    }
}

/// Xlib exits as soon as this returns, so its thread stays here while the others end the run.
extern "C" fn lose_connection(_: *mut Display) -> c_int {
    crate::session::fail(anyhow::anyhow!(CONNECTION_LOST));
    loop {
        std::thread::park();
    }
}
