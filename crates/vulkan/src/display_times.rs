//! When presented images reach the display, from the best source that there is.

mod google;
mod host_clock;
mod present_timing;
mod present_wait;
mod sources;
mod watcher;
#[cfg_attr(
    not(all(feature = "wayland", target_os = "linux")),
    path = "display_times/no_wayland.rs"
)]
mod wayland;

pub use sources::DisplaySources;
pub use watcher::DisplayWatcher;
pub use wayland::WaylandFeedback;

use crate::journal::Journal;
use crate::lock;
use inflight_core::pacing::RefreshClaim;
use inflight_core::timing::{DisplayTimeSource, FrameId};
use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Instant;

const RESULTS_KEPT: usize = 256;
/// The most presents that wait for an answer. The tracker holds their records meanwhile.
const MOST_UNANSWERED: usize = 48;

/// The display times of a swapchain's frames. Each clone reads them all for itself.
///
/// These are the source's own words. A [`Tracker`](inflight_core::pacing::Tracker) finds out whether
/// they can be believed.
pub struct DisplayTimes {
    source: DisplayTimeSource,
    answers: Arc<Mutex<Answers>>,
    cursor: AtomicU64,
}

impl Clone for DisplayTimes {
    fn clone(&self) -> Self {
        Self {
            source: self.source,
            answers: self.answers.clone(),
            cursor: self.cursor.load(Ordering::Relaxed).into(),
        }
    }
}

impl DisplayTimes {
    fn new(source: DisplayTimeSource) -> Self {
        let answers = Answers {
            presents: VecDeque::with_capacity(MOST_UNANSWERED + 1),
            results: Journal::new(RESULTS_KEPT),
            claim: RefreshClaim::default(),
        };
        Self {
            source,
            answers: Arc::new(Mutex::new(answers)),
            cursor: 0.into(),
        }
    }

    /// Where they come from.
    pub fn source(&self) -> DisplayTimeSource {
        self.source
    }

    /// What that source says of the refresh.
    pub fn claim(&self) -> RefreshClaim {
        self.answers().claim
    }

    /// The oldest answer not yet taken. Every frame presented gets one, in order; it
    /// is `None` if the frame was not seen on the display.
    pub fn pop(&self) -> Option<(FrameId, Option<Instant>)> {
        let answers = self.answers();
        let mut cursor = self.cursor.load(Ordering::Relaxed);
        let answer = answers.results.read(&mut cursor).copied();
        self.cursor.store(cursor, Ordering::Relaxed);
        answer
    }

    fn answers(&self) -> MutexGuard<'_, Answers> {
        lock(&self.answers)
    }
}

struct Present {
    id: u64,
    frame: FrameId,
    /// When its present call began. It cannot have been shown before.
    began: Instant,
    answer: Option<Option<Instant>>,
}

/// Puts a source's answers in the order of the presents.
struct Answers {
    /// Those that have not been passed on, oldest first.
    presents: VecDeque<Present>,
    results: Journal<(FrameId, Option<Instant>)>,
    claim: RefreshClaim,
}

impl Answers {
    fn ask(&mut self, id: u64, frame: FrameId, began: Instant) {
        self.presents.push_back(Present {
            id,
            frame,
            began,
            answer: None,
        });
    }

    fn oldest(&self) -> Option<u64> {
        Some(self.presents.front()?.id)
    }

    /// An image on the display also settles those before it, since none of them can follow it there.
    fn answer(&mut self, id: u64, displayed: Option<Instant>) {
        for present in &mut self.presents {
            if present.id == id {
                present.answer = Some(displayed.filter(|&at| at >= present.began));
            } else if present.id < id && displayed.is_some() {
                present.answer.get_or_insert(None);
            }
        }
        while let Some(present) = self.presents.pop_front_if(|own| own.answer.is_some()) {
            self.results.push((present.frame, present.answer.flatten()));
        }
    }

    /// Gives up on all but the latest `most`. Returns whether there were more.
    fn keep(&mut self, most: usize) -> bool {
        let had_more = self.presents.len() > most;
        while let Some(id) = self.oldest().filter(|_| self.presents.len() > most) {
            self.answer(id, None);
        }
        had_more
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::time::Duration;

    #[test]
    fn answers_come_in_the_order_of_the_presents() {
        let (times, began) = (
            DisplayTimes::new(DisplayTimeSource::WpPresentation),
            Instant::now(),
        );
        let later = Some(began + Duration::from_millis(5));
        (0..5).for_each(|id| times.answers().ask(id, FrameId(id), began));
        times.answers().answer(1, None);
        assert_eq!(times.pop(), None);
        times.answers().answer(0, later);
        times.answers().answer(3, later);
        times
            .answers()
            .answer(4, Some(began - Duration::from_millis(1)));
        let answers: Vec<_> = std::iter::from_fn(|| times.pop())
            .map(|own| own.1)
            .collect();
        assert_eq!(answers, [later, None, None, later, None]);
    }
}
