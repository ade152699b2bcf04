//! Runs winit's event loop.
//!
//! On Linux it gets a thread of its own, because a call to a server that has stopped never returns.
//! The main thread can then still give the summary. Elsewhere it has to be on the main thread.

use anyhow::{Context as _, Result, anyhow};
use winit::application::ApplicationHandler;
use winit::event_loop::{EventLoop, EventLoopBuilder};

#[cfg_attr(
    not(target_os = "linux"),
    expect(dead_code, reason = "only Wayland holds presents")
)]
pub trait Handler: ApplicationHandler {
    /// Called before events are dispatched. It returns whether presents are now held back.
    fn hold_presents(&mut self) -> bool {
        false
    }

    /// Called after they have been.
    fn release_presents(&mut self) {}
}

fn build(builder: &mut EventLoopBuilder<()>) -> Result<EventLoop<()>> {
    let built = catch_winit_panic(|| builder.build());
    (built.context("a keyboard library is missing; install libxkbcommon-x11")?).map_err(|error| {
        // The text before the colon is a path into winit's sources.
        let message = error.to_string();
        anyhow!("{}", message.splitn(2, ": ").last().unwrap_or_default())
    })
}

/// winit panics when a library that it loads is missing, and when a window is destroyed from outside.
fn catch_winit_panic<R>(call: impl FnOnce() -> R) -> Option<R> {
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if !panic.location().is_some_and(|place| {
            ["winit-", "xkbcommon-dl-"]
                .iter()
                .any(|name| place.file().contains(name))
        }) {
            report(panic);
        }
    }));
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(call)).ok()
}

/// Runs `handler` until it exits, or until the window system fails.
pub fn run(event_loop: EventLoop<()>, handler: &mut impl Handler) -> Result<()> {
    catch_winit_panic(|| system::run(event_loop, handler))
        .context("the window system took the window away")?
}

pub use system::Host;

#[cfg(target_os = "linux")]
mod system {
    use super::*;
    use crate::window::{receive, x11};
    use rustix::event::{PollFd, PollFlags, Timespec, poll};
    use std::sync::mpsc::{Sender, channel};
    use std::time::Duration;
    use winit::platform::pump_events::{EventLoopExtPumpEvents as _, PumpStatus};
    use winit::platform::x11::{EventLoopBuilderExtX11 as _, EventLoopExtX11 as _};

    /// The driver may read the connection first, and then nothing wakes a poll.
    const LONGEST_POLL: Timespec = Timespec {
        tv_sec: 0,
        tv_nsec: 4_000_000,
    };

    type Task = Box<dyn FnOnce(EventLoop<()>) + Send>;

    /// The thread that has the event loop.
    pub struct Host(Sender<Task>);

    impl Host {
        pub fn open() -> Result<Self> {
            let ((report, opened), (tasks, to_do)) = (channel(), channel::<Task>());
            std::thread::Builder::new()
                .name("window".into())
                .spawn(
                    move || match build(EventLoop::builder().with_any_thread(true)) {
                        Ok(event_loop) => {
                            if event_loop.is_x11() {
                                x11::survive_a_lost_connection();
                            }
                            let _ = report.send(Ok(()));
                            let _ = to_do.recv().map(|task| task(event_loop));
                            // A thread that ends runs the destructors of its thread-local values.
                            // NVIDIA's driver leaves one behind whose code it has unloaded.
                            loop {
                                std::thread::park();
                            }
                        }
                        Err(error) => drop(report.send(Err(error))),
                    },
                )?;
            receive(&opened).map(|()| Self(tasks))
        }

        pub fn start(self, task: impl FnOnce(EventLoop<()>) + Send + 'static) {
            let _ = self.0.send(Box::new(task));
        }
    }

    /// winit's own `run_app` ends with a round trip, which a server that has stopped never answers.
    pub fn run(mut event_loop: EventLoop<()>, handler: &mut impl Handler) -> Result<()> {
        loop {
            // With presents held, the wait for events has to be outside winit.
            let is_held = handler.hold_presents();
            let status = event_loop.pump_app_events(is_held.then_some(Duration::ZERO), handler);
            handler.release_presents();
            match status {
                PumpStatus::Continue if is_held => {
                    let _ = poll(
                        &mut [PollFd::new(&event_loop, PollFlags::IN)],
                        Some(&LONGEST_POLL),
                    );
                }
                PumpStatus::Continue => {}
                PumpStatus::Exit(0) => return Ok(()),
                PumpStatus::Exit(_) => anyhow::bail!(x11::CONNECTION_LOST),
            }
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    use super::*;

    pub struct Host(EventLoop<()>);

    impl Host {
        pub fn open() -> Result<Self> {
            let mut builder = EventLoop::builder();
            // Its Quit would end the process at once, with no summary.
            #[cfg(target_os = "macos")]
            winit::platform::macos::EventLoopBuilderExtMacOS::with_default_menu(
                &mut builder,
                false,
            );
            build(&mut builder).map(Self)
        }

        pub fn start(self, task: impl FnOnce(EventLoop<()>)) {
            task(self.0);
        }
    }

    pub fn run(event_loop: EventLoop<()>, handler: &mut impl Handler) -> Result<()> {
        Ok(event_loop.run_app(handler)?)
    }
}
