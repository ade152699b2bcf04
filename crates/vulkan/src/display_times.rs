//! When presented images reach the display, as a thread that waits for each one sees it.

use crate::journal::Journal;
use crate::{Context, Error, lock, nanos};
use ash::{khr, prelude::VkResult, vk};
use inflight_core::timing::FrameId;
use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

/// The longest single wait.
const SLICE: Duration = Duration::from_millis(20);
/// A wait that takes this long has ignored its timeout, so its end tells nothing.
const STALLED: Duration = Duration::from_millis(100);
/// A wait that is shorter may have found its image on the display already.
const AT_ONCE: Duration = Duration::from_micros(500);
/// A hidden window's images may never be shown. This is longer than any one frame should take.
const GIVE_UP_AFTER: Duration = Duration::from_secs(2);
const RESULTS_KEPT: usize = 256;

#[derive(Clone, Copy)]
struct Present {
    swapchain: vk::SwapchainKHR,
    id: u64,
    frame: FrameId,
}

struct State {
    presents: VecDeque<Present>,
    results: Journal<(FrameId, Option<Instant>)>,
    /// Set from a stall until a wait blocks again. In that time the thread learns of images late, so
    /// their display times are unknown.
    behind: bool,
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
        if let Some(present) = self.presents.pop_front() {
            self.results.push((present.frame, displayed));
        }
    }
}

/// The display times of a swapchain's frames. Each clone reads them all for itself.
pub struct DisplayTimes(Arc<(Mutex<State>, Condvar)>, AtomicU64);

impl Clone for DisplayTimes {
    fn clone(&self) -> Self {
        Self(self.0.clone(), self.1.load(Ordering::Relaxed).into())
    }
}

impl DisplayTimes {
    /// The oldest answer not yet taken. Every frame presented gets one, in order; it
    /// is `None` if the frame was not seen on the display.
    pub fn pop(&self) -> Option<(FrameId, Option<Instant>)> {
        let state = self.state();
        let mut cursor = self.1.load(Ordering::Relaxed);
        let answer = state.results.read(&mut cursor).copied();
        self.1.store(cursor, Ordering::Relaxed);
        answer
    }

    fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.0.0)
    }

    fn serve(&self, wait: impl Fn(vk::SwapchainKHR, u64, Duration) -> VkResult<()>) {
        let (mut state, mut waited) = (self.state(), Duration::ZERO);
        loop {
            state = (self.0.1)
                .wait_while(state, |state| state.presents.is_empty() && !state.stopped)
                .unwrap_or_else(PoisonError::into_inner);
            let Some(&present) = state.presents.front().filter(|_| !state.stopped) else {
                return;
            };
            state.in_call = true;
            drop(state);
            let (before, result, now) = (
                Instant::now(),
                wait(present.swapchain, present.id, SLICE),
                Instant::now(),
            );
            state = self.state();
            state.in_call = false;
            self.0.1.notify_all();
            let took = now - before;
            state.behind = took > STALLED || (state.behind && took < AT_ONCE);
            let displayed = (!state.behind).then_some(now);
            let cancelled = state
                .presents
                .front()
                .is_none_or(|oldest| oldest.id != present.id);
            waited = if result == Err(vk::Result::TIMEOUT) && !cancelled {
                waited + SLICE
            } else {
                Duration::ZERO
            };
            match result {
                _ if cancelled => {}
                Ok(()) | Err(vk::Result::SUBOPTIMAL_KHR) => state.settle_oldest(displayed),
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

/// Finds the display times of any FIFO swapchain, with `VK_KHR_present_wait`.
pub struct DisplayWatcher {
    /// What it has found.
    pub times: DisplayTimes,
    images: usize,
    thread: Option<JoinHandle<()>>,
}

impl DisplayWatcher {
    /// For a swapchain of this many `images`. It needs the feature `present_wait`.
    ///
    /// # Safety
    /// Each swapchain that it is told to watch is the context's, and is neither retired nor destroyed
    /// until [`Self::stop`] has returned `true`.
    pub unsafe fn new(context: &Context, images: usize) -> Result<Self, Error> {
        context.verify_features()?;
        if !context.features().present_wait {
            return Err(Error::Unavailable("the present wait feature"));
        }
        let functions = khr::present_wait::Device::new(context.instance(), context.device());
        // SAFETY: the caller's promise. The specification lets this call run beside all others.
        let wait = move |swapchain, id, timeout| unsafe {
            functions.wait_for_present(swapchain, id, nanos(timeout))
        };
        Self::start(images, wait).map_err(|_| Error::Unavailable("a thread for present waits"))
    }

    /// `wait` is `vkWaitForPresentKHR`, on a swapchain of this many `images`.
    fn start(
        images: usize,
        wait: impl Fn(vk::SwapchainKHR, u64, Duration) -> VkResult<()> + Send + 'static,
    ) -> std::io::Result<Self> {
        let state = State {
            presents: VecDeque::with_capacity(RESULTS_KEPT),
            results: Journal::new(RESULTS_KEPT),
            behind: false,
            in_call: false,
            stopped: false,
        };
        let times = DisplayTimes(Arc::new((Mutex::new(state), Condvar::new())), 0.into());
        let shared = times.clone();
        let thread = std::thread::Builder::new()
            .name("present waits".into())
            .spawn(move || shared.serve(wait))?;
        Ok(Self {
            times,
            images,
            thread: Some(thread),
        })
    }

    /// Says that `frame` has been presented with this present id.
    pub fn watch(&self, swapchain: vk::SwapchainKHR, id: u64, frame: FrameId) {
        let mut state = self.times.state();
        // The oldest image has been used again, so its moment went by unseen.
        if state.presents.len() > self.images {
            state.settle_oldest(None);
            state.behind = true;
        }
        state.presents.push_back(Present {
            swapchain,
            id,
            frame,
        });
        self.times.0.1.notify_all();
    }

    /// Ends the thread. `false` if it is still in a wait, so that the swapchain has to stay.
    pub fn stop(&mut self) -> bool {
        let mut state = self.times.state();
        let patience = if state.stopped {
            Duration::ZERO
        } else {
            4 * STALLED
        };
        state.stopped = true;
        state.give_up();
        self.times.0.1.notify_all();
        let (state, _) = (self.times.0.1)
            .wait_timeout_while(state, patience, |state| state.in_call)
            .unwrap_or_else(PoisonError::into_inner);
        let parked = !state.in_call;
        drop(state);
        // A panic there has already been printed.
        let _ = self.thread.take_if(|_| parked).map(JoinHandle::join);
        parked
    }
}

impl Drop for DisplayWatcher {
    fn drop(&mut self) {
        self.stop();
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
        for result in [
            Ok(()),
            Err(vk::Result::ERROR_OUT_OF_DATE_KHR),
            Err(vk::Result::SUBOPTIMAL_KHR),
        ] {
            answer.send(result).expect("the receiver is here");
        }
        let before = Instant::now();
        let watcher = DisplayWatcher::start(3, move |_, _, _| {
            answers.recv().unwrap_or(Err(vk::Result::ERROR_DEVICE_LOST))
        })?;
        (0..3).for_each(|frame| watcher.watch(vk::SwapchainKHR::null(), frame, FrameId(frame)));
        let seen = [(); 3]
            .map(|()| next(&watcher.times))
            .map(|(frame, at)| (frame.0, at.map(|at| at >= before)));
        assert_eq!(seen, [(0, Some(true)), (1, None), (2, Some(true))]);
        Ok(())
    }

    #[test]
    fn a_frame_that_is_never_shown_is_given_up_or_cancelled() -> std::io::Result<()> {
        static IN_CALL: AtomicBool = AtomicBool::new(false);
        let mut watcher = DisplayWatcher::start(3, |_, _, timeout| {
            IN_CALL.store(true, SeqCst);
            std::thread::sleep(timeout);
            IN_CALL.store(false, SeqCst);
            Err(vk::Result::TIMEOUT)
        })?;
        let before = Instant::now();
        watcher.watch(vk::SwapchainKHR::null(), 0, FrameId(0));
        assert_eq!(next(&watcher.times), (FrameId(0), None));
        assert!(before.elapsed() >= GIVE_UP_AFTER);

        watcher.watch(vk::SwapchainKHR::null(), 1, FrameId(1));
        std::thread::sleep(SLICE / 2);
        assert!(
            watcher.stop() && !IN_CALL.load(SeqCst),
            "the swapchain would be destroyed under the wait"
        );
        assert_eq!(
            (watcher.times.pop(), watcher.times.pop()),
            (Some((FrameId(1), None)), None)
        );
        Ok(())
    }

    #[test]
    fn a_stalled_wait_holds_no_answer_back_and_makes_none_up() -> std::io::Result<()> {
        let ((entered, entries), (release, releases)) = (channel(), channel::<()>());
        let mut watcher = DisplayWatcher::start(3, move |_, _, _| {
            let _ = (entered.send(()), releases.recv());
            Ok(())
        })?;
        (0..10).for_each(|frame| watcher.watch(vk::SwapchainKHR::null(), frame, FrameId(frame)));
        entries.recv().expect("the thread waits");
        (0..6).for_each(|frame| assert_eq!(watcher.times.pop(), Some((FrameId(frame), None))));
        assert!(!watcher.stop(), "the swapchain is still in use");
        (6..10).for_each(|frame| assert_eq!(watcher.times.pop(), Some((FrameId(frame), None))));
        drop(release);
        while !watcher.stop() {}
        assert_eq!(watcher.times.pop(), None);
        Ok(())
    }
}
