//! winit's events, read when the frame loop asks for them.

use crate::common::Result;
use std::time::Duration;
use winit::application::ApplicationHandler;
use winit::error::OsError;
use winit::event::WindowEvent;
use winit::event_loop::{ActiveEventLoop, EventLoop};
use winit::keyboard::NamedKey;
use winit::platform::pump_events::EventLoopExtPumpEvents;
use winit::window::{Window, WindowId};

#[derive(Default)]
pub struct Input {
    pub pointer_x: f32,
    pub quit: bool,
    /// The window, until it is handed out.
    opened: Option<std::result::Result<Window, OsError>>,
}

pub struct Events {
    pub input: Input,
    event_loop: EventLoop<()>,
}

impl Events {
    pub fn open_window() -> Result<(Self, Window)> {
        let mut events = Self {
            input: Input::default(),
            event_loop: EventLoop::new()?,
        };
        loop {
            events.read(Duration::from_millis(10));
            if let Some(window) = events.input.opened.take() {
                return Ok((events, window?));
            }
        }
    }

    /// Takes in all that has happened, and waits up to `timeout` if nothing has.
    ///
    /// Under `run_app`, a frame is drawn inside an event's handler. It could not see the input that
    /// arrives during the pacer's wait, and the wait would gain nothing.
    pub fn read(&mut self, timeout: Duration) -> &Input {
        self.event_loop
            .pump_app_events(Some(timeout), &mut self.input);
        &self.input
    }
}

impl ApplicationHandler for Input {
    fn resumed(&mut self, events: &ActiveEventLoop) {
        let attributes = Window::default_attributes().with_title("triangle");
        self.opened = Some(events.create_window(attributes));
    }

    fn window_event(&mut self, _: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        match event {
            WindowEvent::CursorMoved { position, .. } => self.pointer_x = position.x as f32,
            WindowEvent::KeyboardInput { event, .. } => {
                self.quit |= event.logical_key == NamedKey::Escape;
            }
            WindowEvent::CloseRequested => self.quit = true,
            _ => {}
        }
    }
}
