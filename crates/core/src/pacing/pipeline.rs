//! What the frames to come will cost, and when the GPU will need the next one.

use super::controller::{Execution, Submission};
use super::forecaster::Forecaster;
use super::progress::{Marks, Progress, Rest};
use super::queue_model::{GRAPHICS, Passage, QUEUES, QueueModel};
use crate::timing::{GpuInterval, Queue};
use std::cell::Cell;

/// Frames run unpaced until this many have finished. They show what a busy queue's gaps are.
const FRAMES_TO_LEARN: u64 = 8;

/// When the next frame has to be handed over for no queue to wait, and the mean error of that.
#[derive(Clone, Copy)]
pub struct Need {
    pub at_ms: f64,
    pub noise_ms: f64,
}

pub struct Pipeline {
    pub queues: QueueModel,
    /// The CPU work before a frame's first submit.
    cpu: Forecaster,
    /// How much more of a lead its later submits need. It is fed once a frame has needed any.
    extra_lead: Forecaster,
    work: [Forecaster; QUEUES],
    /// The queues that the last frame used.
    used: [bool; QUEUES],
    marks: Marks,
    progress: Option<Progress>,
    /// Whether the running frame's marks can be seen. Only then does their absence mean anything.
    is_watched: bool,
}

impl Pipeline {
    pub fn new() -> Self {
        Self {
            queues: QueueModel::new(),
            cpu: Forecaster::new(),
            extra_lead: Forecaster::new(),
            work: [(); QUEUES].map(|()| Forecaster::new()),
            used: [false; QUEUES],
            marks: Marks::new(),
            progress: None,
            is_watched: false,
        }
    }

    pub fn has_learnt(&self) -> bool {
        self.work[GRAPHICS].seen() >= FRAMES_TO_LEARN
    }

    pub fn has_several_queues(&self) -> bool {
        self.stages().count() > 1
    }

    pub fn has_marks(&self) -> bool {
        self.marks.are_any()
    }

    pub fn submitted(&mut self, frame: &Submission) {
        self.cpu.observe(frame.cpu_ms);
        self.queues.submitted(frame);
    }

    pub fn progressed(&mut self, parts: &[GpuInterval]) {
        self.progress = Progress::of(parts);
        self.is_watched = self.progress.is_some() || parts.is_empty();
    }

    pub fn finished(&mut self, done: &Execution) {
        let work = &self.work[done.queue as usize];
        let expected_ms = (work.seen() > 0).then(|| work.predict(self.queues.on_graphics().start));
        if done.queue == Queue::Graphics {
            (self.progress, self.is_watched) = (None, false);
            expected_ms
                .into_iter()
                .for_each(|ms| self.marks.learn(done.parts, ms));
        }
        self.queues.finished(done, expected_ms);
    }

    /// The oldest frame, once all its queues have finished it.
    pub fn retire(&mut self) -> Option<Passage> {
        let passage = self.queues.retire()?;
        self.used = passage.stages.map(|stage| stage.is_some());
        for (work, stage) in self.work.iter_mut().zip(passage.stages) {
            stage
                .into_iter()
                .for_each(|stage| work.observe(stage.work_ms));
        }
        if passage.extra_lead_ms > 0.0 || self.extra_lead.seen() > 0 {
            self.extra_lead.observe(passage.extra_lead_ms);
        }
        Some(passage)
    }

    /// The CPU work before the first submit of the frame that comes `ahead` frames after the next.
    pub fn cpu_ms(&self, ahead: usize) -> f64 {
        self.cpu.predict(ahead)
    }

    /// How much more than that it has to be ahead of the GPU.
    pub fn extra_lead_ms(&self, ahead: usize) -> f64 {
        self.extra_lead.predict(self.queues.in_flight() + ahead)
    }

    pub fn cpu_noise_ms(&self) -> f64 {
        hypot(self.cpu.noise(), self.extra_lead.noise())
    }

    /// That frame's time from its handover to its end on an idle graphics queue.
    pub fn gpu_ms(&self, ahead: usize) -> f64 {
        let stages = self.stages().filter(|&queue| queue <= GRAPHICS);
        stages
            .map(|queue| self.launch_ms(queue) + self.work_ms(queue, ahead))
            .sum()
    }

    /// Its work on the queue that has most.
    pub fn busiest_ms(&self, ahead: usize) -> f64 {
        (self.stages().map(|queue| self.work_ms(queue, ahead))).fold(0.0, f64::max)
    }

    pub fn gpu_noise_ms(&self) -> f64 {
        self.noise_with(self.work[GRAPHICS].noise())
    }

    /// When each frame that is on the graphics queue will leave it.
    pub fn ends_ms(&self) -> impl Iterator<Item = f64> {
        let end_ms = move |begin_ms| self.end_by_progress(begin_ms).0;
        (self.project(end_ms).skip(self.queues.on_graphics().start)).map(|ends| ends[GRAPHICS])
    }

    /// `None` if the GPU is idle. Otherwise there are up to two answers, and waiting is safe until the
    /// later: one goes by the marks so far, and one supposes that the next mark comes right now.
    pub fn needs(&self, now_ms: f64) -> Option<[Option<Need>; 2]> {
        let running = self.queues.on_graphics();
        let (begin_ms, noise_ms) = (Cell::new(now_ms), Cell::new(self.work[GRAPHICS].noise()));
        let ends_ms = self.project(|ms| {
            let (end_ms, own_noise_ms) = self.end_by_progress(ms);
            begin_ms.set(ms);
            noise_ms.set(own_noise_ms);
            end_ms
        });
        let so_far = self.need(ends_ms.last()?, noise_ms.get());

        let (parts, work_ms, at_ms) = (self.progress).map_or((0, 0.0, f64::NEG_INFINITY), |own| {
            (own.parts, own.work_ms, own.at_ms)
        });
        let elapsed_ms = (now_ms - at_ms.max(begin_ms.get() + work_ms)).max(0.0);
        let forecast_ms = self.work[GRAPHICS].predict(running.start);
        let next = self
            .marks
            .rest(parts + 1, work_ms + elapsed_ms, forecast_ms);
        let with_next = next.filter(|_| self.is_watched).and_then(|rest| {
            let ends_ms = self.project(|_| now_ms + rest.ms);
            Some(self.need(ends_ms.last()?, rest.noise_ms))
        });
        Some([Some(so_far), with_next])
    }

    /// The end of the running frame, which could begin at `begin_ms`, and the mean error of that.
    fn end_by_progress(&self, begin_ms: f64) -> (f64, f64) {
        let work = &self.work[GRAPHICS];
        let forecast_ms = work.predict(self.queues.on_graphics().start);
        let Some(progress) = self.progress else {
            return (begin_ms + forecast_ms, work.noise());
        };
        let rest = self
            .marks
            .rest(progress.parts, progress.work_ms, forecast_ms);
        let rest = rest.unwrap_or(Rest {
            ms: (forecast_ms - progress.work_ms).max(0.0),
            noise_ms: work.noise(),
        });
        (
            progress.at_ms.max(begin_ms + progress.work_ms) + rest.ms,
            rest.noise_ms,
        )
    }

    /// `running_end_ms` gives the end of the oldest frame on the graphics queue from its begin.
    fn project(&self, running_end_ms: impl Fn(f64) -> f64) -> impl Iterator<Item = [f64; QUEUES]> {
        let running = self.queues.on_graphics().start;
        let end_ms = move |nth, queue: usize, begin_ms| match (nth, queue) == (running, GRAPHICS) {
            true => running_end_ms(begin_ms),
            false => begin_ms + self.work[queue].predict(nth),
        };
        self.queues
            .project(|nth| self.extra_lead.predict(nth), end_ms)
    }

    /// The next frame should wait at no queue, so it goes by the one that comes free last for it.
    fn need(&self, ends_ms: [f64; QUEUES], running_noise_ms: f64) -> Need {
        let (mut at_ms, mut way_ms) = (f64::NEG_INFINITY, 0.0);
        for queue in self.stages() {
            way_ms += self.launch_ms(queue);
            at_ms = at_ms.max(ends_ms[queue] + self.queues.overheads[queue].gap_ms - way_ms);
            way_ms += self.work_ms(queue, 0);
        }
        let graphics_noise_ms = match self.queues.on_graphics().len() {
            ..=1 => running_noise_ms,
            _ => self.work[GRAPHICS].noise(),
        };
        Need {
            at_ms,
            noise_ms: self.noise_with(graphics_noise_ms),
        }
    }

    fn stages(&self) -> impl Iterator<Item = usize> {
        (0..QUEUES).filter(|&queue| self.used[queue])
    }

    fn launch_ms(&self, queue: usize) -> f64 {
        self.queues.overheads[queue].launch_ms
    }

    fn work_ms(&self, queue: usize, ahead: usize) -> f64 {
        self.work[queue].predict(self.queues.in_flight() + ahead)
    }

    fn noise_with(&self, graphics_ms: f64) -> f64 {
        let others = self.stages().filter(|&queue| queue != GRAPHICS);
        others.fold(graphics_ms, |ms, queue| hypot(ms, self.work[queue].noise()))
    }
}

/// The error of a sum. `f64::hypot` guards against overflow, and is several times slower.
pub fn hypot(a: f64, b: f64) -> f64 {
    (a * a + b * b).sqrt()
}
