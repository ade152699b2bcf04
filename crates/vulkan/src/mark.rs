//! Points in one ring's work that a ring on another queue can wait for.

use super::timeline::Timeline;
use super::{Context, Error};
use ash::vk;
use std::sync::Arc;

/// The most marks that one frame can wait for.
pub const MAX_MARKS: usize = 4;

/// The end of a submit. It exists only once that submit has been made, so a wait for it always ends.
///
/// [`super::Frame::mark_next_submit`] asks for one, [`super::FrameRing::latest_mark`] gives it,
/// and [`super::Frame::after`] waits for it on the GPU. The second ring is usually on
/// [another queue](Context::with_queue).
///
/// ```
/// # include!("../../../examples/common/doctest.rs");
/// # fn main() -> Result<()> {
/// # let (gpu, step, mut compute) = ready()?;
/// # use inflight::{frames::{Depth, FrameRing}, timing::Completion};
/// # let mut graphics = FrameRing::new(&gpu.context, Depth::Frames(2), Completion::Fences, |_| step.uniforms(&gpu))?;
/// let mut first = compute.begin()?;
/// step.record(first.commands()?, first.data());
/// first.mark_next_submit()?;
/// first.finish()?;
///
/// let mut second = graphics.begin()?;
/// if let Some(mark) = compute.latest_mark() {
///     second.after(mark)?;
/// }
/// step.record(second.commands()?, second.data());
/// second.finish()?;
/// # graphics.drain()?;
/// # assert_eq!(step.state.read(), expected([0, 0]));
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Mark {
    timeline: Arc<Timeline>,
    value: u64,
}

impl Mark {
    /// What a ring's first mark follows.
    pub(super) fn origin(context: &Context) -> Result<Self, Error> {
        Ok(Self {
            timeline: Timeline::new(context)?,
            value: 0,
        })
    }

    /// The mark that follows this one, for a submit that is yet to signal it.
    pub(super) fn next(&self) -> Self {
        Self {
            value: self.value + 1,
            ..self.clone()
        }
    }

    /// Notes that the submit that signals it has been made.
    pub(super) fn submitted(&self) {
        self.timeline.submitted(self.value);
    }

    pub(super) fn point(&self) -> (vk::Semaphore, u64) {
        (*self.timeline.semaphore, self.value)
    }

    pub(super) fn is_of(&self, context: &Context) -> bool {
        self.timeline.semaphore.device().handle() == context.device().handle()
    }
}
