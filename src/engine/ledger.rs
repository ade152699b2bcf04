//! Holds each frame's record until its GPU times and its present are known.

use super::Slot;
use super::ports::{Event, Sink};
use super::presenter::Presented;
use crate::frames::{FinishedFrame, FrameRing};
use crate::timing::{FrameId, FrameRecord, Phase, millis};
use anyhow::{Context as _, Result};
use std::collections::VecDeque;
use std::time::Instant;

struct Open {
    record: FrameRecord,
    finished: bool,
    presenting: bool,
}

pub struct Ledger {
    /// Time zero.
    epoch: Instant,
    open: VecDeque<Open>,
    /// The latest frame that read stale uniforms.
    pub last_stale: Option<FrameId>,
}

impl Ledger {
    pub fn new() -> Self {
        Self {
            epoch: Instant::now(),
            open: VecDeque::with_capacity(64),
            last_stale: None,
        }
    }

    pub fn ms(&self, instant: Instant) -> f64 {
        millis(instant.saturating_duration_since(self.epoch))
    }

    pub fn now_ms(&self) -> f64 {
        self.ms(Instant::now())
    }

    pub fn end_phase(&self, record: &mut FrameRecord, phase: Phase) {
        record.end_phase(phase, self.now_ms());
    }

    /// Takes a frame that has had its last submit. With `presenting`, [`Self::presented`] follows.
    pub fn open(&mut self, record: FrameRecord, presenting: bool) {
        self.open.push_back(Open {
            record,
            finished: false,
            presenting,
        });
    }

    /// Notes the end of the newest frame's present.
    pub fn presented(&mut self, presented: Option<Presented>) {
        if let Some(Presented { at, .. }) = presented {
            let at = at.map(|at| self.ms(at));
            if let Some(open) = self.open.back_mut() {
                (open.record.presented_ms, open.presenting) = (at, false);
            }
        }
    }

    /// Reads the ring's finished frames, before their slots are reused, and sends on whole records.
    pub fn collect(&mut self, ring: &mut FrameRing<Slot>, sink: &dyn Sink) -> Result<()> {
        while let Some(finished) = ring.pop_finished() {
            let index = self
                .open
                .iter()
                .position(|open| open.record.frame == finished.id);
            let (index, slot) = index
                .zip(ring.idle_data(finished.slot))
                .context("a frame's record went missing")?;
            let stale_uniform = slot.read_stale(finished.id)?;
            self.last_stale = self.last_stale.max(stale_uniform.then_some(finished.id));
            let record = self.with_gpu_times(self.open[index].record, &finished);
            let open = &mut self.open[index];
            (open.record, open.finished) = (
                FrameRecord {
                    stale_uniform,
                    ..record
                },
                true,
            );
        }
        while let Some(open) = self
            .open
            .pop_front_if(|open| open.finished && !open.presenting)
        {
            sink.send(Event::Frame(open.record));
        }
        Ok(())
    }

    fn with_gpu_times(&self, mut record: FrameRecord, finished: &FinishedFrame) -> FrameRecord {
        record.done_ms = self.ms(finished.done);
        record.clock_error_ms = finished.clock_error.map(millis);
        if let [load, workload, compose @ ..] = finished.spans() {
            record.gpu_begin_ms = load.begin.map(|begin| self.ms(begin));
            record.gpu_load_ms = Some(millis(load.duration));
            record.gpu_ms = Some(millis(workload.offset + workload.duration));
            record.compose_begin_ms = compose
                .first()
                .and_then(|span| span.begin)
                .map(|begin| self.ms(begin));
            record.compose_ms = Some(compose.first().map_or(0.0, |span| millis(span.duration)));
        }
        record
    }
}
