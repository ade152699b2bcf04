//! When recorded work starts, and what a submit costs.

use super::Study;
use super::counters::{Adder, Adds, Counters};
use super::findings::{Column, Findings, Results, Row};
use super::lab::{Kernel, Lab, gpu_ms, ms_since, timed};
use crate::frames::spin_until;
use crate::timing::{MAX_FRAMES_IN_FLIGHT, millis};
use anyhow::{Context as _, Result};
use std::time::{Duration, Instant};

pub const STUDY: Study = Study {
    name: "submit-batching",
    question: "My kernel starts only when I wait for it. Why, and should I submit each one at once?",
    run,
};

const HELD: &str = "held until the wait";
const AT_ONCE: &str = "submitted at once";
const BATCHES: [usize; 6] = [1, 4, 16, 64, 256, 1024];
const DISPATCHES: usize = BATCHES[BATCHES.len() - 1];
/// A batch is large enough if it costs at most this many times the least.
const NEAR_BEST: f64 = 1.25;

const STARTS: Column = Column::ms("starts_after_ms", "kernel starts after");
const KERNEL: Column = Column::ms("gpu_ms", "kernel");
const WAIT: Column = Column::ms("wait_ms", "final wait");
const WHOLE: Column = Column::ms("whole_job_ms", "whole job");

const CPU_EACH: Column = Column::ms("cpu_ms_a_dispatch", "CPU a dispatch");
const ALL_EACH: Column = Column::ms("elapsed_ms_a_dispatch", "elapsed a dispatch");
const FIRST: Column = Column::ms("first_submit_ms", "first submit after");

fn run(lab: &Lab, findings: &mut Findings) -> Result<()> {
    let work_ms = lab.pick(10.0, 40.0);
    let (holding, batches) = (holding(lab, work_ms)?, batches(lab)?);
    findings.method = format!(
        "A kernel and a CPU task, each sized beforehand to {work_ms} ms, with the submit before or after the task. Then {DISPATCHES} tiny dispatches, each depending on the last, in batches of each size; their count is checked."
    );
    findings.bars("Kernel and CPU task together", &holding.rows, WHOLE);
    findings.curves("The cost of a dispatch", &batches, &[CPU_EACH, ALL_EACH]);
    conclude(findings, &holding, &batches)?;
    findings.tables = vec![holding, batches];
    Ok(())
}

fn holding(lab: &Lab, work_ms: f64) -> Result<Results> {
    let kernel = Kernel::new(lab)?;
    let mut queue = lab.queue(1)?;
    let task = || {
        spin_until(Instant::now() + Duration::from_secs_f64(work_ms / 1e3));
    };
    let columns = [STARTS, KERNEL, WAIT, WHOLE];
    let rows = lab.interleave(&[HELD, AT_ONCE], lab.pick(7, 9), columns, |&case| {
        let start = Instant::now();
        let frame = queue.record(|commands| kernel.record(commands, work_ms))?;
        if case == HELD {
            task();
            frame.finish()?;
        } else {
            frame.finish()?;
            task();
        }
        let (frame, wait_ms) = timed(|| queue.wait())?;
        let begin = frame.spans().first().and_then(|span| span.begin);
        Ok([
            begin.map(|begin| millis(begin - start)),
            gpu_ms(&frame),
            Some(wait_ms),
            Some(ms_since(start)),
        ])
    })?;
    Ok(Results {
        title: "Record a kernel, do a CPU task, wait for the kernel".into(),
        cases: "the kernel is",
        legend: "",
        rows,
    })
}

fn batches(lab: &Lab) -> Result<Results> {
    let (adder, counters) = (Adder::new(lab)?, Counters::new(lab, 0)?);
    let mut queue = lab.queue(MAX_FRAMES_IN_FLIGHT)?;
    let tiny = Adds {
        groups: 1,
        by_each_thread: 1,
        contended: false,
    };
    let (mut total, columns) = (0, [CPU_EACH, ALL_EACH, FIRST]);
    let rows = lab.interleave(&BATCHES, lab.pick(3, 15), columns, |&batch| {
        let (start, mut cpu_ms, mut first_ms) = (Instant::now(), 0.0, None);
        for _ in 0..DISPATCHES / batch {
            queue.ring.wait_for_slot()?;
            let ((), ms) = timed(|| {
                queue.submit(|commands| {
                    (0..batch).for_each(|_| adder.record(commands, &counters, tiny))
                })
            })?;
            cpu_ms += ms;
            first_ms.get_or_insert(ms);
        }
        queue.wait()?;
        let elapsed_ms = ms_since(start);
        total += tiny.total() * DISPATCHES as u64;
        queue.submit(|commands| adder.record_readback(commands, &counters))?;
        adder.check(&mut queue, total)?;
        let each = |ms| Some(ms / DISPATCHES as f64);
        Ok([each(cpu_ms), each(elapsed_ms), first_ms])
    })?;
    Ok(Results {
        title: format!("{DISPATCHES} tiny dispatches"),
        cases: "dispatches a submit",
        legend: "\"CPU\" is recording and submitting, without waits. Each submit is a frame of the ring, with its fence and timestamps.",
        rows,
    })
}

fn conclude(findings: &mut Findings, holding: &Results, batches: &Results) -> Result<()> {
    let [held, at_once] = holding.each()?;
    let starts = match held.get(STARTS).zip(at_once.get(STARTS)) {
        Some((late, soon)) => {
            format!(" Held back, the kernel starts after {late}; submitted at once, after {soon}.")
        }
        None => String::new(),
    };
    let (slow, fast) = (held.at(WHOLE)?, at_once.at(WHOLE)?);
    let gain = if fast.is_below(slow) {
        format!("Submit before a long CPU task and the two overlap: {fast} instead of {slow}.")
    } else {
        format!(
            "Yet submitting before the CPU task is not clearly faster on this device: {fast} against {slow}."
        )
    };
    findings.say(format!(
        "Recording a kernel does not start it; only a submit does. A runtime that collects your launches sends them off at the latest when you wait.{starts} {gain}"
    ));

    let single = batches.rows.first().context("no batches")?;
    let best = batches.rank(ALL_EACH)?.best;
    let (alone, least) = (single.at(ALL_EACH)?, best.at(ALL_EACH)?);
    if !least.is_below(alone) {
        findings.say(format!(
            "Batching makes no clear difference on this device: a tiny dispatch costs {alone} with a submit of its own."
        ));
        return Ok(());
    }
    let near_best = |row: &&Row| {
        row.get(ALL_EACH)
            .is_some_and(|each| each.median <= least.median * NEAR_BEST)
    };
    let enough = batches.rows.iter().find(near_best).unwrap_or(best);
    findings.derive("batching_gain", alone.median / least.median);
    findings.say(format!(
            "Runtimes collect launches because submits are not free: a tiny dispatch costs {alone} with a submit of its own and {least} in a batch of {}. The smallest batch within a quarter of that cost is {}. So batch small dispatches, and submit what you have before the CPU turns to something long.", best.case, enough.case
        ));
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::studies::findings::{made_up, said};

    fn conclusion(at_once: f64, each: [f64; 3]) -> Result<String> {
        let holding = made_up([WHOLE], &[(HELD, [80.0]), (AT_ONCE, [at_once])]);
        let batches = made_up(
            [ALL_EACH],
            &[("1", [each[0]]), ("16", [each[1]]), ("256", [each[2]])],
        );
        said(|findings| conclude(findings, &holding, &batches))
    }

    #[test]
    fn advice_follows_the_figures() -> Result<()> {
        let gains = conclusion(40.0, [0.02, 0.0022, 0.002])?;
        assert!(gains.contains("40.0 ms instead of 80.0 ms") && gains.contains("that cost is 16."));
        let ties = conclusion(79.0, [0.02; 3])?;
        assert!(ties.contains("not clearly faster") && ties.contains("no clear difference"));
        Ok(())
    }
}
