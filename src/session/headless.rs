//! The main thread of a run without a window.

use super::{Job, Launch, Runner};
use crate::engine::vulkan::Instance;
use anyhow::Result;
use ash::vk;
use indicatif::{ProgressBar, ProgressStyle};
use std::sync::atomic::Ordering;
use std::time::Duration;

const DEFAULT_EXTENT: vk::Extent2D = vk::Extent2D {
    width: 1280,
    height: 720,
};
const POLL: Duration = Duration::from_millis(25);

/// Runs `work`. Returns its result and the count of validation errors.
pub fn run<R: Send + 'static>(
    launch: Launch,
    work: impl FnOnce(&mut Runner) -> Result<R> + Send + 'static,
) -> Result<(R, Option<u64>)> {
    let instance = Instance::new(None, launch.validate, &launch.disabled)?;
    let (extent, with_overlay) = (
        launch.resolution.unwrap_or(DEFAULT_EXTENT),
        launch.overlay.is_some(),
    );
    let job = Job::start(launch, instance, None, extent, work)?;
    let bar = ProgressBar::no_length()
        .with_style(ProgressStyle::with_template("{bar:32} {msg}")?)
        .with_finish(indicatif::ProgressFinish::AndClear);
    while !job.session.is_over() {
        if with_overlay && job.session.overlay_is_due() {
            job.session.build_overlay_unattended();
        }
        let [runs, frames] = [&job.session.runs, &job.session.progress]
            .map(|counts| counts.each_ref().map(|count| count.load(Ordering::Relaxed)));
        let ([done, total], message) = match (runs, frames) {
            ([done, total], _) if total > 0 => (runs, format!("run {} of {total}", done + 1)),
            (_, [done, _]) => (frames, format!("{done} frames")),
        };
        bar.set_message(message);
        if total > 0 {
            bar.set_length(total);
        }
        bar.set_position(done);
        std::thread::sleep(POLL);
    }
    drop(bar);
    job.join()
}
