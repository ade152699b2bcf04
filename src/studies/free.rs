//! Where the time of a slow free really goes.

use super::Study;
use super::counters::{Adder, Adds, COUNTERS, Counters, WORKGROUP};
use super::findings::{Column, Findings, Results, bytes};
use super::lab::{Lab, gpu_ms, grow_to, ms_since, timed};
use crate::frames::spin_until;
use crate::metrics::MIB;
use anyhow::Result;
use std::sync::mpsc;
use std::time::{Duration, Instant};

pub const STUDY: Study = Study {
    name: "free",
    question: "Freeing a buffer takes 46 s. What is it doing?",
    run,
};

const CALL: Column = Column::ms("free_call_ms", "free call");
const WAITING: Column = Column::ms("waiting_ms", "waiting");
const DESTROYING: Column = Column::ms("destroying_ms", "destroying");
const KERNEL: Column = Column::ms("gpu_ms", "kernel");
const WHOLE: Column = Column::ms("whole_job_ms", "whole job");

/// Well below the 65,535 iterations after which llvmpipe ends any loop.
const MOST_ADDS_A_THREAD: usize = 1 << 15;

const NO_KERNEL: &str = "no kernel";
const WAITS: &str = "wait, then free";
const DEFERRED: &str = "deferred";
const UNCONTENDED: &str = "wait, many counters";

/// Reports how long its contents took to destroy, whenever that happens.
struct Watched(Option<Counters>, mpsc::Sender<f64>);

impl Drop for Watched {
    fn drop(&mut self) {
        let start = Instant::now();
        self.0 = None;
        // Nobody listens once the study has failed.
        let _ = self.1.send(ms_since(start));
    }
}

fn run(lab: &Lab, findings: &mut Findings) -> Result<()> {
    // Larger than the allocator's blocks, so that a free reaches the driver.
    let size = lab.room_for(64 * MIB).min(40 * MIB);
    let kernel_ms = lab.pick(30.0, 50.0);
    let task = Duration::from_secs_f64(kernel_ms / 1e3);
    let adder = Adder::new(lab)?;
    let adds = {
        let counters = Counters::new(lab, 0)?;
        let mut queue = lab.queue(1)?;
        let groups = lab.size([64; 2], [COUNTERS / WORKGROUP; 2]);
        let adds = |count: usize| Adds {
            groups,
            by_each_thread: count as u32,
            contended: true,
        };
        adds(grow_to(kernel_ms, 1..=MOST_ADDS_A_THREAD, |count| {
            queue.time(|commands| adder.record(commands, &counters, adds(count)))
        })?)
    };
    let cases = [NO_KERNEL, WAITS, DEFERRED, UNCONTENDED];
    let columns = [CALL, WAITING, DESTROYING, KERNEL, WHOLE];
    let rows = lab.interleave(&cases, lab.pick(5, 7), columns, |&case| {
        let (counters, (report, reports)) = (Counters::new(lab, size)?, mpsc::channel());
        let mut queue = lab.queue(1)?;
        let adds = Adds {
            contended: case != UNCONTENDED,
            ..adds
        };
        let start = Instant::now();
        if case != NO_KERNEL {
            queue.submit(|commands| {
                adder.record(commands, &counters, adds);
                adder.record_readback(commands, &counters);
            })?;
        }
        let (waiting_ms, call_ms) = timed(|| {
            if case == DEFERRED {
                queue.ring.retire(Watched(Some(counters), report));
                return Ok(0.0);
            }
            let ((), waiting_ms) = timed(|| Ok(queue.ring.wait_idle()?))?;
            drop(Watched(Some(counters), report));
            Ok(waiting_ms)
        })?;
        spin_until(Instant::now() + task);
        queue.ring.drain()?;
        let whole_ms = ms_since(start);
        let kernel = queue.ring.pop_finished();
        if kernel.is_some() {
            adder.check(&mut queue, adds.total())?;
        }
        let kernel_ms = kernel.as_ref().and_then(gpu_ms);
        Ok([
            Some(call_ms),
            Some(waiting_ms),
            reports.try_recv().ok(),
            kernel_ms,
            Some(whole_ms),
        ])
    })?;
    let table = Results {
        title: "Launch the kernel, free its buffer, do the CPU task".into(),
        cases: "free",
        legend: "\"wait, then free\" idles the device first, as cudaFree does. \"deferred\" hands the buffer to the ring, which destroys it once its frame has finished.",
        rows,
    };
    findings.method = format!(
        "A kernel makes {:.1} million atomic adds to one counter in a buffer of {}, and the total is checked. A CPU task of {kernel_ms} ms follows the free.",
        adds.total() as f64 / 1e6,
        bytes(size)
    );
    findings.bars("The free call, as its caller sees it", &table.rows, CALL);
    findings.bars("The whole job", &table.rows, WHOLE);
    conclude(findings, &table)?;
    findings.tables = vec![table];
    Ok(())
}

fn conclude(findings: &mut Findings, table: &Results) -> Result<()> {
    let [idle, waits, deferred, uncontended] = table.each()?;
    let (call, waiting) = (waits.at(CALL)?, waits.at(WAITING)?);
    let (idle, destroying) = (idle.at(CALL)?, waits.at(DESTROYING)?);
    findings.derive("waiting_share", waiting.median / call.median);
    findings.say(if idle.is_below(call) && destroying.is_below(waiting) {
        format!("It is waiting for your kernel. The launch returned at once, and a buffer cannot go while the GPU uses it, so the free is the first call that has to wait. Of its {call}, {waiting} is that wait and {destroying} is destruction. With no kernel running, the same call takes {idle}.")
    } else {
        format!("Waiting for the kernel is not clearly the larger part of a free on this device: the call takes {call} behind the kernel and {idle} without one.")
    });
    let (before, after, call) = (waits.at(WHOLE)?, deferred.at(WHOLE)?, deferred.at(CALL)?);
    let gain = if after.is_below(before) {
        format!(
            "The CPU task then runs beside the kernel, and the whole job takes {after} instead of {before}."
        )
    } else {
        format!("The whole job is not clearly faster for it here: {after} against {before}.")
    };
    findings.say(format!(
        "A deferred free (FrameRing::retire) returns in {call}. {gain}"
    ));
    let spread_out = uncontended.at(WAITING)?;
    findings.say(if spread_out.is_below(waiting) {
        format!(
            "The kernel itself is slow because its threads take turns at one counter: the same adds, spread over many counters, cut the wait to {spread_out}."
        )
    } else {
        "Spreading the adds over many counters does not make the kernel clearly faster on this device.".into()
    });
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::studies::findings::{made_up, said};

    fn conclusion(waits: [f64; 4]) -> Result<String> {
        let rows = [
            ("idle", [1.0, 0.0, 1.0, 100.0]),
            ("waits", waits),
            ("deferred", [0.001, 0.0, 1.0, 101.0]),
            ("spread", [3.0, 2.0, 1.0, 103.0]),
        ];
        let table = made_up([CALL, WAITING, DESTROYING, WHOLE], &rows);
        said(|findings| conclude(findings, &table))
    }

    #[test]
    fn the_kernel_is_blamed_only_if_the_wait_is_the_larger_part() -> Result<()> {
        let slow = conclusion([101.0, 100.0, 1.0, 201.0])?;
        assert!(slow.starts_with("It is waiting") && slow.contains("101 ms instead of 201 ms"));
        let fast = conclusion([1.5, 0.5, 1.0, 101.5])?;
        assert!(
            fast.contains("not clearly the larger part")
                && fast.contains("not clearly faster for it")
        );
        Ok(())
    }
}
