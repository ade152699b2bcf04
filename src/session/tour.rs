//! Goes through every mode and every workload, as a user at the keys would.

use super::Session;
use crate::overlay::Action;
use crate::timing::Mode;
use std::time::{Duration, Instant};

pub struct Tour {
    stay: Duration,
    /// The last mode asked for. The device may have refused it.
    position: usize,
    /// `None` from asking for a change until the engine has answered.
    arrived: Option<Instant>,
}

impl Tour {
    pub fn new(stay: Duration, from: Mode) -> Self {
        Self {
            stay,
            position: Mode::ALL.iter().take_while(|&&mode| mode != from).count(),
            arrived: None,
        }
    }

    /// Call it whenever the engine has taken up settings.
    pub fn arrive(&mut self) {
        self.arrived = Some(Instant::now());
    }

    pub fn go_on(&mut self, session: &Session) {
        if self
            .arrived
            .take_if(|at| at.elapsed() >= self.stay)
            .is_none()
        {
            return;
        }
        let present = session.user_state().settings.mode;
        loop {
            self.position = (self.position + 1) % Mode::ALL.len();
            if self.position == 0 {
                session.act(Action::Workload);
            }
            // Asking for what is there already would get no answer.
            if Mode::ALL[self.position] != present {
                return session.act(Action::Mode(Mode::ALL[self.position]));
            }
        }
    }
}
