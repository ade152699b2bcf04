//! The ways in which a thread can wait for the GPU.

use super::lab::Submitter;
use anyhow::Result;
use std::fmt;
use std::time::{Duration, Instant};

const POLL_INTERVAL: Duration = Duration::from_millis(1);
/// After this long the ring's own wait takes over, since it detects a hung GPU.
const LONGEST_WAIT: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wait {
    /// In the driver, on the frame's fence.
    Block,
    /// Asks, sleeps, and asks again.
    Poll,
    /// Asks without a pause.
    Spin,
}

impl Wait {
    pub const ALL: [Self; 3] = [Self::Block, Self::Poll, Self::Spin];

    /// Waits for the oldest frame in flight.
    pub fn until_finished(self, queue: &mut Submitter) -> Result<()> {
        let (ring, start) = (&mut queue.ring, Instant::now());
        let timeout = if self == Self::Block {
            LONGEST_WAIT
        } else {
            Duration::ZERO
        };
        while !ring.wait_timeout(timeout)? {
            if start.elapsed() >= LONGEST_WAIT {
                return Ok(ring.drain()?);
            }
            if self == Self::Poll {
                std::thread::sleep(POLL_INTERVAL);
            }
        }
        Ok(())
    }
}

impl fmt::Display for Wait {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Block => f.write_str("blocking"),
            Self::Poll => write!(f, "polling every {} ms", POLL_INTERVAL.as_millis()),
            Self::Spin => f.write_str("spinning"),
        }
    }
}
