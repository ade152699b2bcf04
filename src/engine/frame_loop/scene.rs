//! A frame's scene on its way through the queues: upload, compute, draw and download.

use crate::engine::Slot;
use crate::engine::load::GpuLoad;
use crate::engine::side_rings::SideRings;
use crate::engine::vulkan::{Commands, Gpu};
use crate::engine::work::Work;
use crate::frames::{Frame, Mark};
use crate::timing::Queue;
use anyhow::Result;

pub(super) struct Scene<'a> {
    pub gpu: &'a Gpu,
    pub load: &'a GpuLoad,
    pub load_ms: f64,
    pub work: &'a Work,
    pub side: &'a mut SideRings,
}

/// What the download waits for, as far as it is known before the scene's own submit.
pub(super) struct Submitted {
    computed: Option<Mark>,
    picture_side: usize,
}

impl Scene<'_> {
    /// Records the load and the steps on the graphics queue, unless they have their own.
    pub fn record(&self, frame: &mut Frame<Slot>) -> Result<()> {
        if self.side.has(Queue::Compute) {
            return Ok(());
        }
        let (commands, with_transfers) = (
            Commands::of(self.gpu, frame)?,
            self.side.queues().next().is_none(),
        );
        record_spans(frame, self.work, |frame, span| {
            record_span(
                span,
                (self.load, self.load_ms),
                (self.work, with_transfers),
                &commands,
                frame.data(),
            );
        })
    }

    /// Submits the stages that come before the graphics queue's, and has `frame` wait for them.
    pub fn submit_earlier_stages(&mut self, frame: &mut Frame<Slot>) -> Result<Submitted> {
        let Self {
            gpu,
            load,
            load_ms,
            work,
            ..
        } = *self;
        let picture_side = work.frame().side();
        let upload = work.transfers().upload;
        let uploaded = self.side.copy(gpu, Queue::Upload, None, upload)?;
        let computed = self.side.compute(picture_side, uploaded.as_ref(), |own| {
            let commands = Commands::of(gpu, own)?;
            record_spans(own, work, |_, span| {
                record_span(
                    span,
                    (load, load_ms),
                    (work, false),
                    &commands,
                    frame.data(),
                );
            })
        })?;
        if let Some(mark) = computed.as_ref().or(uploaded.as_ref()) {
            frame.after(mark)?;
        }
        if self.side.queues().next().is_some() {
            frame.mark_next_submit()?;
        }
        Ok(Submitted {
            computed,
            picture_side,
        })
    }

    /// Submits the download. `drawn` is the graphics ring's mark, after the scene's submit.
    pub fn submit_later_stages(&mut self, earlier: Submitted, drawn: Option<&Mark>) -> Result<()> {
        self.side.drawn(earlier.picture_side, drawn);
        let download = self.work.transfers().download;
        self.side
            .copy(
                self.gpu,
                Queue::Download,
                earlier.computed.as_ref().or(drawn),
                download,
            )
            .map(drop)
    }
}

/// Has `record` fill each timed span: the load, the steps, and with a picture its plot.
fn record_spans<T>(
    frame: &mut Frame<T>,
    work: &Work,
    record: impl Fn(&Frame<T>, usize),
) -> Result<()> {
    for span in 0..2 + usize::from(work.has_picture()) {
        if span > 0 {
            frame.split_span()?;
        }
        record(frame, span);
    }
    Ok(())
}

fn record_span(
    span: usize,
    (load, load_ms): (&GpuLoad, f64),
    (work, with_transfers): (&Work, bool),
    commands: &Commands,
    slot: &Slot,
) {
    match span {
        // The load goes first: the later the GPU reads its uniforms, the wider a race's window.
        0 => load.record(commands, &slot.set, load_ms),
        1 => work.record_steps(commands, slot, with_transfers),
        _ => work.record_plot(commands, slot),
    }
}
