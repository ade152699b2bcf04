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
        let (commands, copies) = (
            Commands::of(self.gpu, frame)?,
            !self.side.has(Queue::Upload),
        );
        for span in 0..compute_spans(self.work) {
            if span > 0 {
                frame.split_span()?;
            }
            record_span(
                span,
                (self.load, self.load_ms),
                (self.work, copies),
                &commands,
                frame.data(),
            );
        }
        Ok(())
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
        let upload = work.transfers().map(|transfers| transfers.upload);
        let uploaded = self.side.copy(gpu, Queue::Upload, None, upload)?;
        let computed = self.side.compute(picture_side, uploaded.as_ref(), |own| {
            let commands = Commands::of(gpu, own)?;
            for span in 0..compute_spans(work) {
                if span > 0 {
                    own.split_span()?;
                }
                record_span(
                    span,
                    (load, load_ms),
                    (work, false),
                    &commands,
                    frame.data(),
                );
            }
            Ok(())
        })?;
        if let Some(mark) = computed.as_ref().or(uploaded.as_ref()) {
            frame.after(mark)?;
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
        let download = self.work.transfers().map(|transfers| transfers.download);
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

/// The load, the steps, and with a picture the span that starts with its plot.
pub(super) fn compute_spans(work: &Work) -> usize {
    2 + usize::from(work.has_picture())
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
