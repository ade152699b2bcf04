//! Makes the present call, on the frame thread or beside it.
//!
//! A software driver's present returns only when its "GPU" has finished the frame. On the frame
//! thread that would make every mode `wait-idle`, so there the call gets a thread of its own. It
//! still holds the queue, so the next frame's submit has to wait for it.

use super::PresentWatch;
use super::vulkan::{Gpu, Role};
use crate::frames::{Error, Swapchain};
use crate::lock;
use anyhow::{Context as _, Result};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread::JoinHandle;

const WORKER_STOPPED: &str = "the present thread has stopped";

struct Worker {
    start: SyncSender<()>,
    /// Whether the swapchain is stale after the present.
    results: Receiver<Result<bool, Error>>,
    thread: JoinHandle<()>,
    is_busy: bool,
}

impl Worker {
    fn spawn(swapchain: Arc<Mutex<Swapchain>>, watch: PresentWatch) -> std::io::Result<Self> {
        let ((start, starts), (report, results)) = (sync_channel(1), sync_channel(1));
        let work = move || {
            for () in starts {
                // The GPU is waited for apart, so that a slow frame is not taken for a stuck present.
                let drawn = lock(&swapchain).wait_for_queue();
                let _ = report.send(drawn.and_then(|()| present(&swapchain, &watch)));
            }
        };
        Ok(Self {
            start,
            results,
            thread: std::thread::Builder::new()
                .name("present".into())
                .spawn(work)?,
            is_busy: false,
        })
    }
}

pub struct Presenter {
    /// `None` while dropping.
    swapchain: Option<Arc<Mutex<Swapchain>>>,
    worker: Option<Worker>,
    pub watch: PresentWatch,
    /// A copy of the swapchain's answer, which cannot be asked for while the worker has it.
    pub stale: bool,
}

impl Presenter {
    pub fn new(gpu: &Gpu, swapchain: Swapchain, watch: PresentWatch) -> Result<Self> {
        let swapchain = Arc::new(Mutex::new(swapchain));
        let spawn = || {
            gpu.run_as(Role::Driver, || {
                Worker::spawn(swapchain.clone(), watch.clone())
            })
        };
        Ok(Self {
            worker: gpu.adapter.is_software().then(spawn).transpose()?,
            swapchain: Some(swapchain),
            watch,
            stale: true,
        })
    }

    /// Whether a present is still in progress when [`Self::present`] returns.
    pub fn runs_beside(&self) -> bool {
        self.worker.is_some()
    }

    /// Call [`Self::wait`] first, or this blocks during a present.
    pub fn swapchain(&self) -> Result<MutexGuard<'_, Swapchain>> {
        Ok(lock(
            self.swapchain.as_ref().context("the swapchain is gone")?,
        ))
    }

    /// Presents the ready image, or [starts to](Self::runs_beside).
    pub fn present(&mut self) -> Result<()> {
        if let Some(worker) = &mut self.worker {
            worker.is_busy = true;
            return worker.start.send(()).context(WORKER_STOPPED);
        }
        let swapchain = self.swapchain.as_ref().context("the swapchain is gone")?;
        self.stale = present(swapchain, &self.watch)?;
        Ok(())
    }

    /// Waits for a present that is still in progress.
    pub fn wait(&mut self) -> Result<()> {
        if let Some(worker) = &mut self.worker
            && std::mem::take(&mut worker.is_busy)
        {
            self.stale = worker.results.recv().context(WORKER_STOPPED)??;
        }
        Ok(())
    }
}

impl Drop for Presenter {
    fn drop(&mut self) {
        if let Some(Worker { start, thread, .. }) = self.worker.take() {
            drop(start);
            // A panic there has already been printed.
            let _ = thread.join();
        }
        self.watch.during(|| self.swapchain = None);
    }
}

/// Returns whether the swapchain is stale afterwards.
fn present(swapchain: &Mutex<Swapchain>, watch: &PresentWatch) -> Result<bool, Error> {
    let mut swapchain = lock(swapchain);
    watch.present(|| swapchain.present())?;
    Ok(swapchain.is_stale())
}
