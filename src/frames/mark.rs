//! Points in one ring's work that a ring on another queue can wait for.

use super::owned::Owned;
use super::{Context, Error};
use ash::vk;
use std::sync::Arc;

/// The most marks that one frame can wait for.
pub const MAX_MARKS: usize = 4;

/// The end of a submit. It exists only once that submit has been made, so a wait for it always ends.
///
/// [`super::Frame::mark_next_submit`] asks for one, [`super::FrameRing::latest_mark`] gives it,
/// and [`super::Frame::after`] waits for it on the GPU.
#[derive(Clone)]
pub struct Mark {
    timeline: Arc<Owned<vk::Semaphore>>,
    value: u64,
}

impl Mark {
    /// The mark that follows `latest`, for a submit that is yet to signal it.
    pub(super) fn following(latest: Option<&Self>, context: &Context) -> Result<Self, Error> {
        Ok(match latest {
            Some(latest) => Self {
                timeline: latest.timeline.clone(),
                value: latest.value + 1,
            },
            None => Self {
                timeline: Arc::new(Owned::timeline(context)?),
                value: 1,
            },
        })
    }

    pub(super) fn point(&self) -> (vk::Semaphore, u64) {
        (**self.timeline, self.value)
    }

    pub(super) fn is_of(&self, context: &Context) -> bool {
        self.timeline.device().handle() == context.device().handle()
    }
}
