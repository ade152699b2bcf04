//! Frames of several submits, in a load file or a capture.

use super::MAX_FRAMES;
use crate::table::{Column, Head, Row};
use crate::{LoadError, intervals};
use inflight_core::timing::{FrameId, FrameRecord, MAX_PARTS, Phase, Queue};
use inflight_scenario::Load;

/// More than a capture's rounding adds up to.
const ROUNDING_MS: f64 = 1e-4;

type Cost = (f64, f64);

/// `cpu_N_ms` and `gpu_N_ms`, for each part.
#[derive(Clone)]
pub struct Columns(Vec<[Column; 2]>);

/// The `N` of such a column's name.
pub fn number(name: &str) -> Option<usize> {
    let name = name.to_lowercase();
    let rest = name.strip_prefix("cpu_").or(name.strip_prefix("gpu_"))?;
    rest.strip_suffix("_ms")?.parse().ok()
}

impl Columns {
    /// `None` if the header names no part.
    pub fn find(head: &Head) -> Result<Option<Self>, LoadError> {
        let numbers = || head.names().filter_map(number);
        let Some(count) = numbers().max() else {
            return Ok(None);
        };
        if numbers().any(|part| !(1..=MAX_PARTS).contains(&part)) {
            return Err(head.fault(format!("a frame has the parts 1 to {MAX_PARTS}")));
        } else if head.has_any(&["cpu_ms", "gpu_ms"]) {
            return Err(head
                .fault("the header has costs both for whole frames and for parts; keep one kind"));
        }
        let column = |side, part| {
            let name = format!("{side}_{part}_ms");
            let found = Some(head.column(&name)?).filter(|column| column.exists());
            found.ok_or_else(|| head.fault(format!("the header has no column {name}")))
        };
        let parts = (1..=count).map(|part| Ok([column("cpu", part)?, column("gpu", part)?]));
        Ok(Some(Self(parts.collect::<Result<_, LoadError>>()?)))
    }

    /// The frame's cost, and its parts. Together they have the range of a whole frame.
    pub fn parse(&self, row: &Row) -> (Cost, Vec<Cost>) {
        let mut total = (0.0, 0.0);
        let parts = self.0.iter().map(|&[cpu, gpu]| {
            let cpu_ms = row.known(cpu, 0.0..=Load::CPU_MS.end() - total.0);
            let gpu_ms = row.known(gpu, 0.0..=Load::GPU_MS.end() - total.1);
            total = (total.0 + cpu_ms, total.1 + gpu_ms);
            (cpu_ms, gpu_ms)
        });
        let parts = parts.collect();
        (total, parts)
    }
}

/// The parts of a captured frame of this `cost`. `None` unless it had several, all on one queue.
pub fn of_capture(row: &Row, [phases, gpu]: [Column; 2], cost: Cost) -> Option<Vec<Cost>> {
    let mut record = FrameRecord::new(FrameId(0), Default::default(), 0.0);
    intervals::read_gpu(&row.text(gpu), &mut record)?;
    intervals::read_phases(&row.text(phases), &mut record)?;
    let scene = record.on(Queue::Graphics).filter(|part| !part.is_compose);
    let mut parts: Vec<Cost> = scene.map(|part| (0.0, part.ms)).collect();
    let last = parts
        .len()
        .checked_sub(1)
        .filter(|&last| last > 0 && !record.is_staged())?;
    let mut submits = 0;
    for &(phase, ms) in record.phases() {
        match phase {
            Phase::Work => parts[submits.min(last)].0 += ms,
            Phase::Submit => submits += 1,
            _ => {}
        }
    }
    if record.phases().is_empty() {
        parts[0].0 = cost.0;
    }
    // A cost that was changed in a spreadsheet no longer fits the lists, and wins.
    let total = (parts.iter()).fold((0.0, 0.0), |sum, part| (sum.0 + part.0, sum.1 + part.1));
    ((total.0 - cost.0).abs().max((total.1 - cost.1).abs()) < ROUNDING_MS).then_some(parts)
}

/// The parts of all frames so far. Those with fewer than the most are filled up with empty ones.
#[derive(Default)]
pub struct Parts {
    costs: Vec<Cost>,
    /// It is 0 until a frame has several.
    per_frame: usize,
}

impl Parts {
    /// Adds a frame of this `cost` after the `earlier` ones.
    pub fn push(&mut self, earlier: &[Cost], cost: Cost, parts: &[Cost]) -> Result<(), String> {
        if (earlier.len() + 1) * self.per_frame.max(parts.len()) > MAX_FRAMES {
            return Err(format!("a load has at most {MAX_FRAMES} parts"));
        }
        if parts.len() > self.per_frame.max(1) {
            let narrow = std::mem::take(&mut self.costs);
            let (narrow, width) = if self.per_frame == 0 {
                (earlier, 1)
            } else {
                (&narrow[..], self.per_frame)
            };
            self.per_frame = parts.len();
            narrow.chunks(width).for_each(|frame| self.append(frame));
        }
        if self.per_frame > 0 {
            self.append(if parts.is_empty() {
                std::slice::from_ref(&cost)
            } else {
                parts
            });
        }
        Ok(())
    }

    fn append(&mut self, parts: &[Cost]) {
        let filled = parts.iter().copied().chain(std::iter::repeat((0.0, 0.0)));
        self.costs.extend(filled.take(self.per_frame));
    }

    pub fn into_costs(self) -> Vec<Cost> {
        self.costs
    }
}
