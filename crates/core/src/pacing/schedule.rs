//! One frame loop's pacer and cap, behind one deadline.

use super::cap::Cap;
use super::pacer::Pacer;
use super::rivals::Rival;
use crate::timing::{Forecast, FrameId, FrameRecord, PacerKind, Phase, Settings};

/// When the next frame should start.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Plan {
    /// Never before the `now` that it was made for.
    pub start_ms: f64,
    /// What our pacer expects of the frame.
    pub forecast: Option<Forecast>,
}

enum Rule {
    Unpaced,
    Ours(Box<Pacer>),
    Rival(Box<Rival>),
}

/// Decides when frames start, from what has happened to earlier ones. It never allocates.
///
/// For each frame: wait for its slot; ask for a [`plan`](Self::plan) and sleep until its start,
/// asking again whenever a frame finishes sooner; do the CPU work; in `late-latch`, sleep until
/// the [`latch`](Self::latch) in the same way; submit; and report it as [`submitted`](Self::submitted).
pub struct Schedule {
    rule: Rule,
    cap: Option<Cap>,
}

impl Schedule {
    /// For a pipeline with nothing in flight. `display_times` says whether [`Self::displayed`]
    /// will be called.
    pub fn new(settings: &Settings, display_times: bool) -> Self {
        let rule = match settings.active_pacer() {
            None => Rule::Unpaced,
            Some(PacerKind::Inflight) => Rule::Ours(Box::new(Pacer::new(settings, display_times))),
            Some(kind) => Rule::Rival(Box::new(Rival::new(kind))),
        };
        Self {
            rule,
            cap: settings.fps_cap.map(|hz| Cap::new(1e3 / hz)),
        }
    }

    /// The plan for the next frame, as things stand at `now_ms`.
    pub fn plan(&mut self, now_ms: f64) -> Plan {
        let capped_ms = self.cap.as_ref().and_then(Cap::due_ms);
        let ruled_ms = match &mut self.rule {
            Rule::Unpaced => now_ms,
            Rule::Ours(pacer) => return pacer.plan(now_ms, capped_ms),
            Rule::Rival(rival) => rival.start_ms(now_ms),
        };
        Plan {
            start_ms: now_ms.max(ruled_ms).max(capped_ms.unwrap_or(now_ms)),
            forecast: None,
        }
    }

    /// When a frame that was recorded by `recorded_ms` should sample input again and be submitted.
    pub fn latch(&self, recorded_ms: f64) -> f64 {
        match &self.rule {
            Rule::Ours(pacer) => pacer.latch_ms(recorded_ms),
            _ => recorded_ms,
        }
    }

    /// Reports a frame whose phases up to its first submit are known.
    pub fn submitted(&mut self, record: &FrameRecord) {
        if let Some(cap) = &mut self.cap {
            cap.pass(record.span(Phase::PaceWait));
        }
        match &mut self.rule {
            Rule::Unpaced => {}
            Rule::Ours(pacer) => pacer.submitted(record),
            Rule::Rival(rival) => rival.submitted(record),
        }
    }

    /// Reports the oldest frame in flight, once its GPU times are known.
    pub fn finished(&mut self, record: &FrameRecord) {
        match &mut self.rule {
            Rule::Unpaced => {}
            Rule::Ours(pacer) => pacer.finished(record),
            Rule::Rival(rival) => rival.finished(record),
        }
    }

    /// Says how long frames spend on another queue, such as in an upload, before the paced one can
    /// take them. They start that much sooner.
    pub fn set_lead(&mut self, ms: f64) {
        if let Rule::Ours(pacer) = &mut self.rule {
            pacer.set_lead(ms);
        }
    }

    /// Reports that a finished frame has reached the display.
    pub fn displayed(&mut self, frame: FrameId, displayed_ms: f64) {
        if let Rule::Ours(pacer) = &mut self.rule {
            pacer.displayed(frame, displayed_ms);
        }
    }
}
