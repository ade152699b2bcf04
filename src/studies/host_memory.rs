//! What each kind of host memory costs to get, to touch, to upload from and to give back.

use super::Study;
use super::findings::{Column, Findings, Results, Row, bytes, curve};
use super::lab::{Lab, timed};
use crate::engine::vulkan::host_memory::PinnedBuffer;
use crate::engine::vulkan::{Buffer, Commands};
use crate::frames::{Depth, FrameRing};
use crate::metrics::{MIB, Unit};
use crate::report::chart::Axis;
use crate::timing::Completion;
use anyhow::{Context as _, Result, ensure};
use serde_json::json;
use std::fmt;

pub const STUDY: Study = Study {
    name: "host-memory",
    question: "Pinned allocation is far slower than malloc. Is it worth it?",
    run,
};

const SIZES: [usize; 5] = [2 * MIB, 8 * MIB, 64 * MIB, 256 * MIB, LARGEST];
const LARGEST: usize = 1024 * MIB;
/// No system has smaller pages.
const PAGE: usize = 4096;
const STAGING: usize = 4 * MIB;

const ALLOCATE: Column = Column::ms("allocate_ms", "allocate");
const TOUCH: Column = Column::ms("first_touch_ms", "first touch");
const UPLOAD: Column = Column::ms("upload_ms", "upload");
const FREE: Column = Column::ms("free_ms", "free");
const ONE_USE: Column = Column::ms("one_use_ms", "all four");
const RATE: Column = Column::new("upload_gb_per_s", "upload rate", Unit::GigabytesPerSecond);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Heap,
    HostVisible,
    Imported,
    Pool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Case {
    size: usize,
    kind: Kind,
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Heap => "heap",
            Self::HostVisible => "host-visible",
            Self::Imported => "imported",
            Self::Pool => "pool",
        })
    }
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", bytes(self.size), self.kind)
    }
}

enum Memory {
    Heap(Vec<u8>),
    Pinned(PinnedBuffer),
}

struct Bench<'a> {
    /// Each slot stages a piece of heap memory, which the GPU cannot read where it is.
    ring: FrameRing<Buffer>,
    target: Buffer,
    /// Host-visible buffers that were given back and kept.
    pool: Vec<PinnedBuffer>,
    /// Differs for each upload, so that an earlier one cannot pass for it.
    stamp: u8,
    lab: &'a Lab,
}

impl Bench<'_> {
    fn allocate(&mut self, Case { size, kind }: Case) -> Result<Memory> {
        let kept = self.pool.iter().position(|buffer| buffer.size() == size);
        Ok(match (kind, kept) {
            (Kind::Heap, _) => Memory::Heap(vec![0; size]),
            (Kind::Imported, _) => Memory::Pinned(PinnedBuffer::import(&self.lab.gpu, size)?),
            (Kind::Pool, Some(index)) => Memory::Pinned(self.pool.swap_remove(index)),
            (Kind::HostVisible | Kind::Pool, _) => {
                Memory::Pinned(PinnedBuffer::allocate(&self.lab.gpu, size)?)
            }
        })
    }

    fn upload(&mut self, memory: &Memory) -> Result<()> {
        match memory {
            Memory::Pinned(buffer) => {
                let mut frame = self.ring.begin()?;
                buffer.record_copy(&mut frame, &self.target)?;
                frame.finish()?;
            }
            Memory::Heap(bytes) => {
                for (index, piece) in bytes.chunks(STAGING).enumerate() {
                    let mut frame = self.ring.begin()?;
                    frame.data_mut().write(0, piece)?;
                    let commands = Commands::of(&self.lab.gpu, &mut frame)?;
                    commands.copy_part(
                        (frame.data(), 0),
                        (&self.target, index * STAGING),
                        piece.len(),
                    );
                    frame.finish()?;
                }
            }
        }
        Ok(self.ring.drain()?)
    }

    /// Fails unless the first and the last page arrived.
    fn check(&mut self, size: usize) -> Result<()> {
        let mut frame = self.ring.begin()?;
        let (commands, slot) = (Commands::of(&self.lab.gpu, &mut frame)?, frame.slot());
        commands.copy_part((&self.target, 0), (frame.data(), 0), PAGE);
        commands.copy_part((&self.target, size - PAGE), (frame.data(), PAGE), PAGE);
        frame.finish()?;
        self.ring.drain()?;
        let pages = self
            .ring
            .idle_data(slot)
            .context("the slot is in use")?
            .bytes()?;
        ensure!(
            [pages[0], pages[PAGE]] == [self.stamp; 2],
            "an upload did not arrive"
        );
        Ok(())
    }

    fn measure(&mut self, case: Case) -> Result<[Option<f64>; 6]> {
        self.stamp = self.stamp % u8::MAX + 1;
        let (mut memory, allocate) = timed(|| self.allocate(case))?;
        let ((), touch) = timed(|| {
            let bytes = match &mut memory {
                Memory::Heap(bytes) => bytes,
                Memory::Pinned(buffer) => buffer.bytes_mut(),
            };
            bytes
                .iter_mut()
                .step_by(PAGE)
                .for_each(|byte| *byte = self.stamp);
            Ok(())
        })?;
        let ((), upload) = timed(|| self.upload(&memory))?;
        let ((), free) = timed(|| {
            match memory {
                Memory::Pinned(buffer) if case.kind == Kind::Pool => self.pool.push(buffer),
                other => drop(other),
            }
            Ok(())
        })?;
        self.check(case.size)?;
        let rate = case.size as f64 / upload / 1e6;
        let all = allocate + touch + upload + free;
        Ok([allocate, touch, upload, free, all, rate].map(Some))
    }
}

fn run(lab: &Lab, findings: &mut Findings) -> Result<()> {
    let most = lab.room_for(lab.pick(SIZES[2], LARGEST));
    let sizes = SIZES.into_iter().filter(|&size| size <= most);
    // A driver may have the extension and still refuse this kind of memory.
    let refusal = PinnedBuffer::import(&lab.gpu, SIZES[0]).err();
    let mut kinds = vec![Kind::Heap, Kind::HostVisible, Kind::Imported, Kind::Pool];
    kinds.retain(|&kind| kind != Kind::Imported || refusal.is_none());
    let cases: Vec<_> = sizes
        .flat_map(|size| kinds.iter().map(move |&kind| Case { size, kind }))
        .collect();
    let mut bench = Bench {
        ring: FrameRing::new(
            &lab.gpu.context,
            Depth::Frames(2),
            Completion::Fences,
            |_| lab.host_buffer(STAGING),
        )?,
        target: lab.device_buffer(most)?,
        pool: Vec::new(),
        stamp: 0,
        lab,
    };
    let columns = [ALLOCATE, TOUCH, UPLOAD, FREE, ONE_USE, RATE];
    let table = Results {
        title: "One use of a buffer".into(),
        cases: "memory",
        legend: "The GPU reads host-visible (\"pinned\") and imported memory where it is; heap memory is copied through two staging buffers. The pool keeps host-visible buffers instead of freeing them.",
        rows: lab.interleave(&cases, 5, columns, |&case| bench.measure(case))?,
    };
    findings.method = "Each buffer is allocated, has one byte written in each page, is uploaded to the device and is freed. The upload is checked at both ends.".into();
    let curves = kinds.iter().map(|&kind| {
        let rows = (cases.iter().zip(&table.rows)).filter(|(case, _)| case.kind == kind);
        let rows = rows.map(|(case, row)| (case.size as f64, row));
        curve(&kind.to_string(), rows, ONE_USE)
    });
    let title = "Allocate, touch, upload once and free";
    findings.log_chart(title, Axis::new("size", Unit::Bytes), curves.collect());
    if !lab.quick && most < LARGEST {
        let most = bytes(most);
        findings.method += &format!(" This device has room for at most {most} a buffer.");
    }
    if let Some(refusal) = refusal {
        findings.method += &format!(" Imported memory is n/a: {refusal:#}.");
    }
    conclude(findings, &table, &cases)?;
    findings.tables = vec![table];
    Ok(())
}

/// The uploads after which `pinned` has made up for its other costs. `None` if its uploads are
/// not clearly faster.
fn break_even(heap: &Row, pinned: &Row) -> Result<Option<u64>> {
    let fixed = |row: &Row| {
        anyhow::Ok(row.at(ALLOCATE)?.median + row.at(TOUCH)?.median + row.at(FREE)?.median)
    };
    let (slow, fast) = (heap.at(UPLOAD)?, pinned.at(UPLOAD)?);
    let uploads = (fixed(pinned)? - fixed(heap)?) / (slow.median - fast.median);
    Ok(fast
        .is_below(slow)
        .then_some(uploads.ceil().max(1.0) as u64))
}

fn conclude(findings: &mut Findings, table: &Results, cases: &[Case]) -> Result<()> {
    let row = |size, kind| {
        let mut rows = cases.iter().zip(&table.rows);
        let found = rows.find(|(case, _)| **case == Case { size, kind });
        found.map(|(_, row)| row).context("a case is missing")
    };
    let last = cases.last().context("there is no room for any buffer")?;
    let (largest, size) = (last.size, bytes(last.size));
    let (heap, pinned) = (row(largest, Kind::Heap)?, row(largest, Kind::HostVisible)?);
    let against = |column| {
        anyhow::Ok(format!(
            "{} against {}",
            pinned.at(column)?,
            heap.at(column)?
        ))
    };
    let (allocating, touching) = (against(ALLOCATE)?, against(TOUCH)?);
    let allocation = if !heap.at(ALLOCATE)?.is_below(pinned.at(ALLOCATE)?) {
        format!(
            "Pinned (host-visible) memory is not clearly slower to allocate than heap memory here: {allocating} for {size}."
        )
    } else if pinned.at(TOUCH)?.is_below(heap.at(TOUCH)?) {
        format!(
            "Pinned (host-visible) memory is slower to allocate, {allocating} for {size}, but malloc only promises pages and you pay for them when you first touch them. There the order turns round: {touching}."
        )
    } else {
        format!(
            "Pinned (host-visible) memory is slower to allocate, {allocating} for {size}, and its first touch is not clearly faster: {touching}."
        )
    };
    let verdict = match break_even(heap, pinned)? {
        Some(1) => format!("Yes: at {size} it has paid for itself after one upload."),
        Some(uploads) => format!(
            "Only if you reuse it: at {size} it has paid for itself after {uploads} uploads."
        ),
        None => {
            format!("Not clearly, on this device: at {size} its uploads are not clearly faster.")
        }
    };
    findings.say(format!("{verdict} {allocation}"));
    let mut derived = Vec::new();
    for kind in [Kind::HostVisible, Kind::Imported] {
        let mut parts = Vec::new();
        for case in cases.iter().filter(|case| case.kind == kind) {
            let uploads = break_even(row(case.size, Kind::Heap)?, row(case.size, kind)?)?;
            derived
                .push(json!({"memory": kind.to_string(), "bytes": case.size, "uploads": uploads}));
            parts.extend(uploads.map(|count| format!("{count} at {}", bytes(case.size))));
        }
        if let Ok(own) = row(largest, kind) {
            let (own, heap) = (own.at(RATE)?, heap.at(RATE)?);
            let rates =
                format!("At {size}, {kind} memory uploads at {own} and heap memory at {heap}.");
            findings.say(if parts.is_empty() {
                format!("{rates} At no size is it clearly faster, so there is no break-even.")
            } else {
                format!(
                    "{rates} Break-even, in uploads, at the sizes where it is clearly faster: {}.",
                    parts.join(", ")
                )
            });
        }
    }
    findings.derive("break_even", derived);
    let (kept, fresh) = (row(largest, Kind::Pool)?.at(ONE_USE)?, pinned.at(ONE_USE)?);
    let heap = heap.at(ONE_USE)?;
    findings.say(if kept.is_below(fresh) {
        format!(
            "So allocate once and keep it: one use of {size} takes {kept} from a pool, {fresh} from new host-visible memory and {heap} from the heap."
        )
    } else {
        format!(
            "A pool makes no clear difference on this device: {kept} against {fresh} for one use of {size}."
        )
    });
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::studies::findings::made_up;

    #[test]
    fn the_break_even_counts_the_heaps_first_touch_and_needs_a_faster_upload() -> Result<()> {
        let uploads = |pinned| {
            let table = made_up(
                [ALLOCATE, TOUCH, FREE, UPLOAD],
                &[("heap", [0.0, 20.0, 5.0, 12.0]), ("pinned", pinned)],
            );
            break_even(&table.rows[0], &table.rows[1])
        };
        assert_eq!(uploads([50.0, 0.0, 10.0, 2.0])?, Some(4));
        assert_eq!(uploads([10.0, 0.0, 1.0, 2.0])?, Some(1));
        assert_eq!(uploads([50.0, 0.0, 10.0, 11.9])?, None);
        Ok(())
    }
}
