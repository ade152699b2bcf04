//! Display times from a Wayland compositor's `wp_presentation`, with any driver.
//!
//! The events have a queue of their own on the program's connection. The program and the driver
//! both read that connection, so nothing here has to, and nothing here waits.

use super::host_clock::{Reading, period_ms};
use super::{DisplayTimes, MOST_UNANSWERED};
use crate::lock;
use raw_window_handle::{RawDisplayHandle, RawWindowHandle};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use wayland_client::backend::{Backend, ObjectId};
use wayland_client::globals::{GlobalListContents, registry_queue_init};
use wayland_client::protocol::{wl_registry::WlRegistry, wl_surface::WlSurface};
use wayland_client::{Connection, Dispatch, EventQueue, Proxy, QueueHandle};
use wayland_protocols::wp::presentation_time::client::{
    wp_presentation::{self, WpPresentation},
    wp_presentation_feedback::{self, WpPresentationFeedback},
};

/// A request cannot be taken back, so a compositor that answers none gets no more than this.
const MOST_OUTSTANDING: usize = 2 * MOST_UNANSWERED;

/// A Wayland compositor's feedback on a window's presents. Clones share it.
#[derive(Clone)]
pub struct WaylandFeedback(Arc<Mutex<Client>>);

struct Client {
    presentation: WpPresentation,
    surface: WlSurface,
    queue: EventQueue<State>,
    state: State,
}

#[derive(Default)]
struct State {
    clock: Option<libc::clockid_t>,
    outstanding: usize,
    /// Those of the latest swapchain.
    times: Option<DisplayTimes>,
}

impl WaylandFeedback {
    /// `None` unless the window is on a Wayland compositor that has `wp_presentation`.
    ///
    /// # Safety
    /// The handles belong together, and outlive this value and its clones.
    pub unsafe fn connect(display: RawDisplayHandle, window: RawWindowHandle) -> Option<Self> {
        let (RawDisplayHandle::Wayland(display), RawWindowHandle::Wayland(window)) =
            (display, window)
        else {
            return None;
        };
        // SAFETY: the caller's promise.
        let (backend, surface) = unsafe {
            (
                Backend::from_foreign_display(display.display.as_ptr().cast()),
                ObjectId::from_ptr(WlSurface::interface(), window.surface.as_ptr().cast()).ok()?,
            )
        };
        let connection = Connection::from_backend(backend);
        let (globals, queue) = registry_queue_init::<State>(&connection).ok()?;
        Some(Self(Arc::new(Mutex::new(Client {
            presentation: globals.bind(&queue.handle(), 1..=1, ()).ok()?,
            surface: WlSurface::from_id(&connection, surface).ok()?,
            queue,
            state: State::default(),
        }))))
    }

    /// Takes in the answers so far, and asks about the window's next commit. The driver makes that
    /// in the present call.
    pub(super) fn collect_and_request(&self, id: u64, times: &DisplayTimes) {
        let client = &mut *lock(&self.0);
        client.state.times = Some(times.clone());
        // A broken connection shows in the present.
        let _ = client.queue.dispatch_pending(&mut client.state);
        if client.state.outstanding < MOST_OUTSTANDING {
            client.state.outstanding += 1;
            (client.presentation).feedback(&client.surface, &client.queue.handle(), id);
        }
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        self.presentation.destroy();
    }
}

impl Dispatch<WpPresentationFeedback, u64> for State {
    fn event(
        state: &mut Self,
        _: &WpPresentationFeedback,
        event: wp_presentation_feedback::Event,
        &id: &u64,
        _: &Connection,
        _: &QueueHandle<Self>,
    ) {
        use wp_presentation_feedback::Event;
        let Some(times) = &state.times else { return };
        let at = match event {
            Event::Presented {
                tv_sec_hi,
                tv_sec_lo,
                tv_nsec,
                refresh,
                ..
            } => {
                // It is 0 where the next refresh cannot be foretold, which need not mean a variable rate.
                times.answers().claim.period_ms = period_ms(refresh.into());
                let seconds =
                    Duration::from_secs(u64::from(tv_sec_hi) << 32 | u64::from(tv_sec_lo));
                let nanos = crate::nanos(seconds).saturating_add(tv_nsec.into());
                (state.clock.and_then(Reading::of_system)).and_then(|clock| clock.place(nanos))
            }
            Event::Discarded => None,
            _ => return,
        };
        state.outstanding = state.outstanding.saturating_sub(1);
        times.answers().answer(id, at);
    }
}

impl Dispatch<WpPresentation, ()> for State {
    fn event(
        state: &mut Self,
        _: &WpPresentation,
        event: wp_presentation::Event,
        (): &(),
        _: &Connection,
        _: &QueueHandle<Self>,
    ) {
        if let wp_presentation::Event::ClockId { clk_id } = event {
            state.clock = clk_id.try_into().ok();
        }
    }
}

impl Dispatch<WlRegistry, GlobalListContents> for State {
    fn event(
        _: &mut Self,
        _: &WlRegistry,
        _: <WlRegistry as Proxy>::Event,
        _: &GlobalListContents,
        _: &Connection,
        _: &QueueHandle<Self>,
    ) {
    }
}
