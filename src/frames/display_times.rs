//! When presented images reach the display, as a thread that waits for each one sees it.

use crate::lock;
use crate::timing::FrameId;
use ash::{prelude::VkResult, vk};
use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

/// The longest single wait, and so the longest that a rebuild waits for the thread to park.
const SLICE: Duration = Duration::from_millis(20);
/// A hidden window's images may never be shown. This is longer than any one frame should take.
const GIVE_UP_AFTER: Duration = Duration::from_secs(2);
const RESULTS_KEPT: usize = 256;

#[derive(Clone, Copy)]
struct Present {
    swapchain: vk::SwapchainKHR,
    frame: FrameId,
}

struct State {
    presents: VecDeque<Present>,
    results: VecDeque<(FrameId, Option<Instant>)>,
    in_call: bool,
    stopped: bool,
}

impl State {
    fn give_up(&mut self) {
        while !self.presents.is_empty() {
            self.settle_oldest(None);
        }
    }

    fn settle_oldest(&mut self, displayed: Option<Instant>) {
        if self.results.len() == RESULTS_KEPT {
            self.results.pop_front();
        }
        self.results.extend(
            self.presents
                .pop_front()
                .map(|present| (present.frame, displayed)),
        );
    }
}

/// The display times of a swapchain's frames. Clones share them.
#[derive(Clone)]
pub struct DisplayTimes(Arc<(Mutex<State>, Condvar)>);

impl DisplayTimes {
    /// The oldest answer not yet taken. Every frame presented gets one, in order; it
    /// is `None` if the frame was not seen on the display.
    pub fn pop(&self) -> Option<(FrameId, Option<Instant>)> {
        self.state().results.pop_front()
    }

    /// Answers `None` for every frame still waited for, and returns once the thread is parked.
    pub fn cancel(&self) {
        let mut state = self.state();
        state.give_up();
        drop(self.wait_while(state, |state| state.in_call));
    }

    fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.0.0)
    }

    fn wait_while<'a>(
        &self,
        state: MutexGuard<'a, State>,
        busy: fn(&mut State) -> bool,
    ) -> MutexGuard<'a, State> {
        self.0
            .1
            .wait_while(state, busy)
            .unwrap_or_else(PoisonError::into_inner)
    }

    fn serve(&self, wait: impl Fn(vk::SwapchainKHR, FrameId, Duration) -> VkResult<()>) {
        let (mut state, mut waited) = (self.state(), Duration::ZERO);
        loop {
            state = self.wait_while(state, |state| state.presents.is_empty() && !state.stopped);
            let Some(&present) = state.presents.front().filter(|_| !state.stopped) else {
                return;
            };
            state.in_call = true;
            drop(state);
            let (result, now) = (
                wait(present.swapchain, present.frame, SLICE),
                Instant::now(),
            );
            state = self.state();
            state.in_call = false;
            self.0.1.notify_all();
            let cancelled = state
                .presents
                .front()
                .is_none_or(|oldest| oldest.frame != present.frame);
            waited = if result == Err(vk::Result::TIMEOUT) && !cancelled {
                waited + SLICE
            } else {
                Duration::ZERO
            };
            match result {
                _ if cancelled => {}
                Ok(()) | Err(vk::Result::SUBOPTIMAL_KHR) => state.settle_oldest(Some(now)),
                Err(vk::Result::TIMEOUT) if waited < GIVE_UP_AFTER => {}
                Err(vk::Result::TIMEOUT) => {
                    state.give_up();
                    waited = Duration::ZERO;
                }
                Err(_) => state.settle_oldest(None),
            }
        }
    }
}

/// Owns the thread.
pub(super) struct Watcher {
    pub times: DisplayTimes,
    thread: Option<JoinHandle<()>>,
}

impl Watcher {
    /// `wait` is `vkWaitForPresentKHR`.
    pub fn new(
        wait: impl Fn(vk::SwapchainKHR, FrameId, Duration) -> VkResult<()> + Send + 'static,
    ) -> std::io::Result<Self> {
        let state = State {
            presents: VecDeque::with_capacity(RESULTS_KEPT),
            results: VecDeque::with_capacity(RESULTS_KEPT),
            in_call: false,
            stopped: false,
        };
        let times = DisplayTimes(Arc::new((Mutex::new(state), Condvar::new())));
        let shared = times.clone();
        let thread = std::thread::Builder::new()
            .name("present waits".into())
            .spawn(move || shared.serve(wait))?;
        Ok(Self {
            times,
            thread: Some(thread),
        })
    }

    pub fn watch(&self, swapchain: vk::SwapchainKHR, frame: FrameId) {
        self.times
            .state()
            .presents
            .push_back(Present { swapchain, frame });
        self.times.0.1.notify_all();
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        self.times.state().stopped = true;
        self.times.0.1.notify_all();
        // A panic there has already been printed.
        let _ = self.thread.take().map(JoinHandle::join);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
    use std::sync::mpsc::channel;

    fn next(times: &DisplayTimes) -> (FrameId, Option<Instant>) {
        let polls = (0..30_000).map(|_| std::thread::sleep(Duration::from_millis(1)));
        polls
            .into_iter()
            .find_map(|()| times.pop())
            .expect("every frame gets an answer")
    }

    #[test]
    fn each_frame_gets_its_answer_in_order() -> std::io::Result<()> {
        let (answer, answers) = channel();
        let watcher = Watcher::new(move |_, _, _| {
            answers.recv().unwrap_or(Err(vk::Result::ERROR_DEVICE_LOST))
        })?;
        (0..3).for_each(|frame| watcher.watch(vk::SwapchainKHR::null(), FrameId(frame)));
        let before = Instant::now();
        for result in [
            Ok(()),
            Err(vk::Result::ERROR_OUT_OF_DATE_KHR),
            Err(vk::Result::SUBOPTIMAL_KHR),
        ] {
            answer.send(result).expect("the thread is alive");
        }
        let seen = [(); 3]
            .map(|()| next(&watcher.times))
            .map(|(frame, at)| (frame.0, at.map(|at| at >= before)));
        assert_eq!(seen, [(0, Some(true)), (1, None), (2, Some(true))]);
        Ok(())
    }

    #[test]
    fn a_frame_that_is_never_shown_is_given_up_or_cancelled() -> std::io::Result<()> {
        static IN_CALL: AtomicBool = AtomicBool::new(false);
        let watcher = Watcher::new(|_, _, timeout| {
            IN_CALL.store(true, SeqCst);
            std::thread::sleep(timeout);
            IN_CALL.store(false, SeqCst);
            Err(vk::Result::TIMEOUT)
        })?;
        let before = Instant::now();
        watcher.watch(vk::SwapchainKHR::null(), FrameId(0));
        assert_eq!(next(&watcher.times), (FrameId(0), None));
        assert!(before.elapsed() >= GIVE_UP_AFTER);

        watcher.watch(vk::SwapchainKHR::null(), FrameId(1));
        std::thread::sleep(SLICE / 2);
        watcher.times.cancel();
        assert!(
            !IN_CALL.load(SeqCst),
            "the swapchain would be destroyed under the wait"
        );
        assert_eq!(
            (watcher.times.pop(), watcher.times.pop()),
            (Some((FrameId(1), None)), None)
        );
        Ok(())
    }
}
