//! Where a timer has to stand to measure a kernel, and how the CPU learns that it has finished.

use super::Study;
use super::findings::{Column, Findings, Results, Row, bytes};
use super::lab::{Kernel, Lab, Named, Submitter, gpu_end, gpu_ms, ms_since, timed};
use super::waits::Wait;
use crate::engine::spirv;
use crate::engine::vulkan::{Commands, DescriptorSet, Pipeline};
use crate::metrics::MIB;
use crate::timing::millis;
use anyhow::{Context as _, Result, ensure};
use std::sync::mpsc;
use std::time::Instant;

pub const STUDY: Study = Study {
    name: "timing",
    question: "My SAXPY takes 0.02 ms, and a smaller grid makes the copy slower. Why?",
    run,
};

const ELEMENTS_A_THREAD: [usize; 5] = [1, 16, 256, 4096, 16384];
const WORKGROUP: usize = 64;
const A: f32 = 2.0;
/// Checking only some results is too quick for the GPU to lower its clock. A prime reaches all lanes.
const CHECK_STRIDE: usize = 61;

const SUBMIT: Column = Column::ms("submit_ms", "submit");
const NEXT_READBACK: Column = Column::ms("next_readback_ms", "next readback");
const WAIT: Column = Column::ms("submit_and_wait_ms", "submit + wait");
const STAMPS: Column = Column::ms("gpu_ms", "GPU timestamps");
const READBACK: Column = Column::ms("readback_alone_ms", "readback alone");

const HELD: Column = Column::ms("caller_held_ms", "caller held");
const KNOWN: Column = Column::ms("known_after_ms", "known after");
const DELAY: Column = Column::ms("delay_ms", "delay");

fn run(lab: &Lab, findings: &mut Findings) -> Result<()> {
    let size = lab.room_for(lab.size([4 * MIB, 16 * MIB], [64 * MIB; 2]));
    let (timers, completions) = (timers(lab, size)?, completions(lab)?);
    let title = "What each timer reports for the same SAXPY";
    let charted = [SUBMIT, READBACK, STAMPS, NEXT_READBACK];
    findings.method = format!(
        "y = a x + y on {} floats ({} each for x and y), with ever fewer threads. Each result is checked.",
        size / size_of::<f32>(),
        bytes(size)
    );
    findings.curves(title, &timers, &charted);
    conclude(findings, &timers, &completions)?;
    findings.tables = vec![timers, completions];
    Ok(())
}

fn timers(lab: &Lab, size: usize) -> Result<Results> {
    let (x, y) = (lab.device_buffer(size)?, lab.device_buffer(size)?);
    let host = lab.host_buffer(size)?;
    let pipeline = Pipeline::compute(
        &lab.gpu,
        spirv!("study_saxpy.comp"),
        &[DescriptorSet::STORAGE_PAIR],
    )?;
    let set = lab.storage_pair(&x, &y)?;
    let mut queue = lab.queue(2)?;
    queue.time(|commands| {
        commands.fill(&x, 1f32.to_bits());
        commands.fill(&y, 0);
    })?;
    let mut expected = 0.0;
    let columns = [SUBMIT, NEXT_READBACK, WAIT, STAMPS, READBACK];
    let rows = lab.interleave(&ELEMENTS_A_THREAD, lab.pick(7, 21), columns, |each| {
        let saxpy = |commands: &Commands| {
            commands.bind(&pipeline, [&set], A);
            commands.dispatch((size / size_of::<f32>()).div_ceil(each * WORKGROUP) as u32);
        };
        let read_back = |queue: &mut Submitter| {
            queue.submit(|commands| commands.copy_buffer(&y, &host))?;
            queue.wait()
        };
        let (kernel, wait_ms) = timed(|| queue.submit(saxpy).and_then(|()| queue.wait()))?;
        let (_, readback_ms) = timed(|| read_back(&mut queue))?;
        let ((), submit_ms) = timed(|| queue.submit(saxpy))?;
        let (_, next_readback_ms) = timed(|| read_back(&mut queue))?;

        expected += 2.0 * A;
        let results: &[f32] = bytemuck::cast_slice(host.bytes()?);
        let mut checked = results.iter().rev().step_by(CHECK_STRIDE);
        ensure!(checked.all(|&y| y == expected), "SAXPY gave a wrong result");
        Ok([
            Some(submit_ms),
            Some(next_readback_ms),
            Some(wait_ms),
            gpu_ms(&kernel),
            Some(readback_ms),
        ])
    })?;
    Ok(Results {
        title: "A timer around each step".into(),
        cases: "elements a thread",
        legend: "\"next readback\" copies y to the host straight after the submit; \"readback alone\" is the same copy once the kernel has finished.",
        rows,
    })
}

fn completions(lab: &Lab) -> Result<Results> {
    const KERNEL_MS: f64 = 2.5;
    let kernel = Kernel::new(lab)?;
    let mut queue = lab.queue(1)?;
    let mut cases = Vec::from(Wait::ALL.map(|wait| Named(wait.to_string(), Some(wait))));
    cases.push(Named("callback".into(), None));
    let record = |commands: &Commands| kernel.record(commands, KERNEL_MS);
    let rows = lab.interleave(&cases, lab.pick(9, 45), [HELD, KNOWN, DELAY], |case| {
        let start = Instant::now();
        let mut frame = queue.record(record)?;
        let (held_ms, known) = if let Some(wait) = case.1 {
            frame.finish()?;
            wait.until_finished(&mut queue)?;
            (ms_since(start), Instant::now())
        } else {
            let (sender, receiver) = mpsc::channel();
            frame.on_finished(move |result| drop(sender.send(result.map(|()| Instant::now()))))?;
            frame.finish()?;
            let held_ms = ms_since(start);
            (held_ms, receiver.recv().context("the callback never ran")??)
        };
        let delay = gpu_end(&queue.wait()?).map(|end| millis(known - end));
        Ok([Some(held_ms), Some(millis(known - start)), delay])
    })?;
    Ok(Results {
        title: format!("Learning that a kernel of about {KERNEL_MS} ms has finished"),
        cases: "by",
        legend: "\"delay\" runs from the GPU's last timestamp until the program knows.",
        rows,
    })
}

fn conclude(findings: &mut Findings, timers: &Results, completions: &Results) -> Result<()> {
    let ranking = timers.rank(WAIT)?;
    let (fastest, slowest) = (ranking.best, ranking.worst);
    let (submit, wait) = (slowest.at(SUBMIT)?, slowest.at(WAIT)?);
    let stamps = slowest.get(STAMPS).map_or(String::new(), |gpu| {
        format!(", and the GPU's own timestamps {gpu}")
    });
    findings.say(if submit.is_below(wait) {
        format!(
            "A submit only puts the kernel in a queue, so a timer around it does not measure the kernel. At {} elements a thread it reports {submit}, while submitting and waiting takes {wait}{stamps}. Time a kernel with GPU timestamps, or wait for it before you stop the timer.", slowest.case
        )
    } else {
        format!(
            "No difference on this device between timing the submit ({submit}) and timing the wait too ({wait}). Do not rely on it: a submit may return before the kernel has begun."
        )
    });
    // The puzzle is about a smaller grid, and the last row has the smallest.
    let smallest = timers.rows.last().unwrap_or(slowest);
    let grows = |column| anyhow::Ok(fastest.at(column)?.is_below(smallest.at(column)?));
    let change = |column| {
        let (from, to) = (fastest.at(column)?, smallest.at(column)?);
        anyhow::Ok(format!("from {from} to {to}"))
    };
    findings.say(if grows(WAIT)? && grows(NEXT_READBACK)? {
        let copy = if grows(READBACK)? { "goes" } else { "is not clearly slower:" };
        format!(
            "The grid changes the kernel's time, and the copy gets the blame because it is the first call that has to wait. Going from {} to {} elements a thread takes the next readback {}. The copy by itself {copy} {}.",
            fastest.case, smallest.case, change(NEXT_READBACK)?, change(READBACK)?
        )
    } else {
        "The smallest grid does not make the next readback clearly slower on this device.".into()
    });
    findings.say(compare_completions(completions)?);
    Ok(())
}

fn compare_completions(table: &Results) -> Result<String> {
    // Without calibrated timestamps the kernel's own time blurs the comparison.
    let (column, since) = if table.rows.iter().all(|row| row.get(DELAY).is_some()) {
        (DELAY, "after the GPU's end")
    } else {
        (KNOWN, "after the submit")
    };
    let ranking = table.rank(column)?;
    let named = |row: &Row| anyhow::Ok(format!("{} ({})", row.case, row.at(column)?));
    let mut text = if ranking.is_clear {
        let (first, last) = (named(ranking.best)?, named(ranking.worst)?);
        format!("Counted {since}, the news comes soonest by {first} and latest by {last}.")
    } else {
        "No way of learning that a kernel has finished is clearly sooner than another here.".into()
    };
    let held = table.rank(HELD)?;
    if held.is_clear {
        let (way, time) = (&held.best.case, held.best.at(HELD)?);
        text += &format!(" The caller is free soonest with {way}, after {time}.");
    }
    Ok(text)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::studies::findings::{made_up, said};

    fn conclusion(slow: [f64; 4]) -> Result<String> {
        let timers = made_up(
            [SUBMIT, NEXT_READBACK, WAIT, READBACK],
            &[("1", [0.02, 1.1, 0.1, 1.0]), ("4096", slow)],
        );
        let completions = made_up(
            [HELD, KNOWN],
            &[("blocking", [2.0, 2.0]), ("callback", [0.1, 2.0])],
        );
        said(|findings| conclude(findings, &timers, &completions))
    }

    #[test]
    fn the_copy_is_blamed_only_if_the_grid_matters() -> Result<()> {
        let matters = conclusion([0.02, 6.0, 5.0, 1.0])?;
        assert!(
            matters.contains("from 1.10 ms to 6.00 ms")
                && matters.contains("is not clearly slower")
        );
        assert!(conclusion([0.02, 1.1, 0.101, 1.0])?.contains("does not make the next readback"));
        assert!(conclusion([5.0, 1.0, 5.0, 1.0])?.starts_with("No difference on this device"));
        Ok(())
    }
}
