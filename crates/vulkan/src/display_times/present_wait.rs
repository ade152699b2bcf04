//! Display times from a thread that waits for each present, with `VK_KHR_present_wait` or its successor.

use super::DisplayTimes;
use crate::extensions as ext;
use crate::{Context, Error, lock, nanos};
use ash::{khr, prelude::VkResult, vk};
use inflight_core::timing::DisplayTimeSource;
use std::sync::{Arc, Condvar, Mutex, PoisonError};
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

#[derive(Default)]
struct State {
    /// Set from a stall until a wait blocks again. In that time the thread learns of images late, so
    /// their display times are unknown.
    behind: bool,
    in_call: bool,
    stopped: bool,
}

/// Whoever needs both locks takes that of `state` first.
struct Shared {
    times: DisplayTimes,
    state: Mutex<State>,
    changed: Condvar,
}

impl Shared {
    fn serve(&self, wait: impl Fn(u64, Duration) -> VkResult<()>) {
        let (mut state, mut waited) = (lock(&self.state), Duration::ZERO);
        let oldest = || self.times.answers().oldest();
        loop {
            state = (self.changed)
                .wait_while(state, |state| oldest().is_none() && !state.stopped)
                .unwrap_or_else(PoisonError::into_inner);
            if state.stopped {
                return;
            }
            let Some(id) = oldest() else { continue };
            state.in_call = true;
            drop(state);
            let (before, result, now) = (Instant::now(), wait(id, SLICE), Instant::now());
            state = lock(&self.state);
            state.in_call = false;
            self.changed.notify_all();
            let took = now - before;
            state.behind = took > STALLED || (state.behind && took < AT_ONCE);
            let mut answers = self.times.answers();
            let timed_out = result == Err(vk::Result::TIMEOUT) && answers.oldest() == Some(id);
            waited = if timed_out {
                waited + SLICE
            } else {
                Duration::ZERO
            };
            match result {
                Ok(()) | Err(vk::Result::SUBOPTIMAL_KHR) => {
                    answers.answer(id, (!state.behind).then_some(now));
                }
                Err(vk::Result::TIMEOUT) if waited < GIVE_UP_AFTER => {}
                Err(vk::Result::TIMEOUT) => {
                    answers.keep(0);
                    waited = Duration::ZERO;
                }
                Err(_) => answers.answer(id, None),
            }
        }
    }
}

pub struct PresentWaits {
    shared: Arc<Shared>,
    images: usize,
    thread: Option<JoinHandle<()>>,
}

impl PresentWaits {
    /// # Safety
    /// The feature of the source of `times` is enabled. The swapchain is neither retired nor
    /// destroyed until [`Self::stop`] has returned `true`.
    pub unsafe fn new(
        context: &Context,
        swapchain: vk::SwapchainKHR,
        images: usize,
        times: DisplayTimes,
    ) -> Result<Self, Error> {
        let first = khr::present_wait::Device::new(context.instance(), context.device());
        let second: Option<ext::PFN_vkWaitForPresent2KHR> = match times.source() {
            DisplayTimeSource::PresentWait2 => {
                // SAFETY: that is the function's type.
                Some(unsafe { context.function(c"vkWaitForPresent2KHR") }?)
            }
            _ => None,
        };
        let wait = move |present_id, timeout| {
            let info = ext::PresentWait2InfoKHR {
                present_id,
                timeout: nanos(timeout),
                ..Default::default()
            };
            // SAFETY: the caller's promise. The specification lets these calls run beside all others.
            unsafe {
                match second {
                    Some(wait) => wait(first.device(), swapchain, &info).result(),
                    None => first.wait_for_present(swapchain, present_id, info.timeout),
                }
            }
        };
        Self::start(images, times, wait)
            .map_err(|_| Error::Unavailable("a thread for present waits"))
    }

    fn start(
        images: usize,
        times: DisplayTimes,
        wait: impl Fn(u64, Duration) -> VkResult<()> + Send + 'static,
    ) -> std::io::Result<Self> {
        let shared = Arc::new(Shared {
            times,
            state: Mutex::default(),
            changed: Condvar::new(),
        });
        let served = shared.clone();
        let thread = std::thread::Builder::new()
            .name("present waits".into())
            .spawn(move || served.serve(wait))?;
        Ok(Self {
            shared,
            images,
            thread: Some(thread),
        })
    }

    /// Says that there is another present to wait for.
    pub fn presented(&self) {
        let mut state = lock(&self.shared.state);
        // An image that has been used again went by unseen.
        state.behind |= self.shared.times.answers().keep(self.images + 1);
        self.shared.changed.notify_all();
    }

    /// Ends the thread. `false` if it is still in a wait.
    pub fn stop(&mut self) -> bool {
        let mut state = lock(&self.shared.state);
        let patience = match std::mem::replace(&mut state.stopped, true) {
            true => Duration::ZERO,
            false => 4 * STALLED,
        };
        self.shared.times.answers().keep(0);
        self.shared.changed.notify_all();
        let (state, _) = (self.shared.changed)
            .wait_timeout_while(state, patience, |state| state.in_call)
            .unwrap_or_else(PoisonError::into_inner);
        let parked = !state.in_call;
        drop(state);
        // A panic there has already been printed.
        let _ = self.thread.take_if(|_| parked).map(JoinHandle::join);
        parked
    }
}

impl Drop for PresentWaits {
    fn drop(&mut self) {
        self.stop();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use inflight_core::timing::FrameId;
    use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
    use std::sync::mpsc::channel;

    fn start(
        wait: impl Fn(u64, Duration) -> VkResult<()> + Send + 'static,
    ) -> std::io::Result<PresentWaits> {
        PresentWaits::start(3, DisplayTimes::new(DisplayTimeSource::PresentWait), wait)
    }

    fn watch(waits: &PresentWaits, id: u64) {
        (waits.shared.times.answers()).ask(id, FrameId(id), Instant::now());
        waits.presented();
    }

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
        let watcher =
            start(move |_, _| answers.recv().unwrap_or(Err(vk::Result::ERROR_DEVICE_LOST)))?;
        (0..3).for_each(|frame| watch(&watcher, frame));
        let seen = [(); 3]
            .map(|()| next(&watcher.shared.times))
            .map(|(frame, at)| (frame.0, at.map(|at| at >= before)));
        assert_eq!(seen, [(0, Some(true)), (1, None), (2, Some(true))]);
        Ok(())
    }

    #[test]
    fn a_frame_that_is_never_shown_is_given_up_or_cancelled() -> std::io::Result<()> {
        static IN_CALL: AtomicBool = AtomicBool::new(false);
        let mut watcher = start(|_, timeout| {
            IN_CALL.store(true, SeqCst);
            std::thread::sleep(timeout);
            IN_CALL.store(false, SeqCst);
            Err(vk::Result::TIMEOUT)
        })?;
        let before = Instant::now();
        watch(&watcher, 0);
        assert_eq!(next(&watcher.shared.times), (FrameId(0), None));
        assert!(before.elapsed() >= GIVE_UP_AFTER);

        watch(&watcher, 1);
        std::thread::sleep(SLICE / 2);
        assert!(
            watcher.stop() && !IN_CALL.load(SeqCst),
            "the swapchain would be destroyed under the wait"
        );
        assert_eq!(
            (watcher.shared.times.pop(), watcher.shared.times.pop()),
            (Some((FrameId(1), None)), None)
        );
        Ok(())
    }

    #[test]
    fn a_stalled_wait_holds_no_answer_back_and_makes_none_up() -> std::io::Result<()> {
        let ((entered, entries), (release, releases)) = (channel(), channel::<()>());
        let mut watcher = start(move |_, _| {
            let _ = (entered.send(()), releases.recv());
            Ok(())
        })?;
        (0..10).for_each(|frame| watch(&watcher, frame));
        entries.recv().expect("the thread waits");
        (0..6)
            .for_each(|frame| assert_eq!(watcher.shared.times.pop(), Some((FrameId(frame), None))));
        assert!(!watcher.stop(), "the swapchain is still in use");
        (6..10)
            .for_each(|frame| assert_eq!(watcher.shared.times.pop(), Some((FrameId(frame), None))));
        drop(release);
        while !watcher.stop() {}
        assert_eq!(watcher.shared.times.pop(), None);
        Ok(())
    }
}
