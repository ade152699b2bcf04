//! Makes the present call, on the frame thread or beside it.
//!
//! A software driver's present returns only when its "GPU" has finished the frame. On the frame
//! thread that would make every mode `wait-idle`, so there the call gets a thread of its own. It
//! still holds the queue, so the next frame's submit has to wait for it.
//!
//! On Wayland it gets one too, because it blocks for as long as the window is hidden. The frame
//! thread waits for it at once there, but can leave it behind when the user quits.

use super::vulkan::{Gpu, Role};
use crate::frames::{Context, Error, Swapchain};
use crate::lock;
use anyhow::{Context as _, Result, bail};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError, SyncSender, sync_channel};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

/// How long a present may hold up quitting.
const PATIENCE: Duration = Duration::from_secs(1);
const POLL: Duration = Duration::from_millis(50);

/// The user has quit during a present that does not return. The device cannot be used any more.
#[derive(Debug, thiserror::Error)]
#[error("the window system is holding a present back, as it may for a hidden window")]
pub struct PresentLeftBehind;

/// Shows another thread whether a call that has no timeout is stuck in the window system.
#[derive(Clone, Default)]
pub struct PresentWatch(Arc<AtomicU64>);

impl PresentWatch {
    /// A number for the call in progress, if there is one.
    pub fn current_call(&self) -> Option<u64> {
        Some(self.0.load(Ordering::Relaxed)).filter(|count| count % 2 == 1)
    }

    pub(super) fn during<R>(&self, call: impl FnOnce() -> R) -> R {
        self.0.fetch_add(1, Ordering::Relaxed);
        let result = call();
        self.0.fetch_add(1, Ordering::Relaxed);
        result
    }

    /// For a call that nobody waits for any more.
    fn forget_call(&self) {
        self.0.store(0, Ordering::Relaxed);
    }
}

struct Worker {
    start: SyncSender<()>,
    /// Whether the swapchain is stale after the present.
    results: Receiver<Result<bool, Error>>,
    thread: JoinHandle<()>,
}

pub struct Presenter {
    /// `None` while dropping, and once a present has been left behind.
    swapchain: Option<Arc<Mutex<Swapchain>>>,
    worker: Option<Worker>,
    /// Whether the frame thread goes on while the worker presents.
    beside: bool,
    context: Context,
    pub watch: PresentWatch,
    outstanding: bool,
    /// A copy of the swapchain's answer, which cannot be asked for while the worker has it.
    pub stale: bool,
}

impl Presenter {
    pub fn new(gpu: &Gpu, swapchain: Swapchain, watch: PresentWatch) -> Result<Self> {
        let swapchain = Arc::new(Mutex::new(swapchain));
        let beside = gpu.adapter.is_software();
        let spawn = || {
            let ((start, starts), (report, results)) = (sync_channel(1), sync_channel(1));
            let (swapchain, watch) = (swapchain.clone(), watch.clone());
            let work = move || {
                // The GPU is waited for apart, so that a slow frame is not taken for a stuck present.
                let wait_for_gpu = || match beside {
                    true => lock(&swapchain).wait_for_queue(),
                    false => Ok(()),
                };
                while starts.recv().is_ok()
                    && report
                        .send(wait_for_gpu().and_then(|()| present(&swapchain, &watch)))
                        .is_ok()
                {}
            };
            let thread = std::thread::Builder::new()
                .name("present".into())
                .spawn(work);
            thread.map(|thread| Worker {
                start,
                results,
                thread,
            })
        };
        let worker = (beside || gpu.present_may_block())
            .then(|| gpu.run_as(Role::Driver, spawn))
            .transpose()?;
        Ok(Self {
            swapchain: Some(swapchain),
            worker,
            beside,
            context: gpu.context.clone(),
            watch,
            outstanding: false,
            stale: true,
        })
    }

    /// Whether a present is still in progress when [`Self::present`] returns.
    pub fn runs_beside(&self) -> bool {
        self.beside
    }

    /// Call [`Self::wait`] first, or this blocks during a present, with no limit.
    pub fn swapchain(&self) -> Result<MutexGuard<'_, Swapchain>> {
        Ok(lock(
            self.swapchain.as_ref().context("the swapchain is gone")?,
        ))
    }

    /// Presents the ready image, or [starts to](Self::runs_beside).
    pub fn present(&mut self) -> Result<()> {
        if let Some(worker) = &self.worker {
            worker
                .start
                .send(())
                .context("the present thread has stopped")?;
            self.outstanding = true;
            return if self.beside { Ok(()) } else { self.wait() };
        }
        self.stale = present(
            self.swapchain.as_ref().context("the swapchain is gone")?,
            &self.watch,
        )?;
        Ok(())
    }

    /// Waits for a present that is still in progress.
    pub fn wait(&mut self) -> Result<()> {
        let Some(worker) = self
            .worker
            .as_ref()
            .filter(|_| std::mem::take(&mut self.outstanding))
        else {
            return Ok(());
        };
        let mut since = Instant::now();
        self.stale = loop {
            match worker.results.recv_timeout(POLL) {
                Err(RecvTimeoutError::Timeout) => {}
                answer => break answer.context("the present thread has stopped")??,
            }
            if self.watch.current_call().is_none() {
                // The worker is still waiting for the GPU, which has a limit of its own.
                since = Instant::now();
            } else if self.context.is_hurried() && since.elapsed() >= PATIENCE {
                // The worker has the queue and the swapchain, and keeps them.
                self.context.abandon();
                self.watch.forget_call();
                (self.worker, self.swapchain) = (None, None);
                bail!(PresentLeftBehind);
            }
        };
        Ok(())
    }
}

impl Drop for Presenter {
    fn drop(&mut self) {
        // After a failure there may be a present that would make the join wait for ever.
        let _ = self.wait();
        if let Some(Worker {
            start,
            results,
            thread,
        }) = self.worker.take()
        {
            drop((start, results));
            // A panic there has already been printed.
            let _ = thread.join();
        }
        self.watch.during(|| self.swapchain = None);
    }
}

/// Returns whether the swapchain is stale afterwards.
fn present(swapchain: &Mutex<Swapchain>, watch: &PresentWatch) -> Result<bool, Error> {
    let mut swapchain = lock(swapchain);
    watch.during(|| swapchain.present())?;
    Ok(swapchain.is_stale())
}
