//! Wall time against thread CPU time, under each way of waiting, with and without rival threads.

use super::Study;
use super::findings::{Column, Findings, Results, Row};
use super::lab::{Kernel, Lab, Named, grow_to, mix, ms_since, timed};
use super::spread::LOWER;
use super::waits::Wait;
use crate::engine::vulkan::usage::ThreadUsage;
use crate::metrics::Unit;
use crate::timing::millis;
use anyhow::{Context as _, Result};
use std::hint::black_box;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

pub const STUDY: Study = Study {
    name: "cpu-time",
    question: "The same loop takes a different time on each run. Why?",
    run,
};

const ARITHMETIC_MS: f64 = 1.0;
const KERNEL_MS: f64 = 3.5;
/// How many times longer the slow end of one range must be than that of another to count.
const CLEARLY_SLOWER: f64 = 1.5;

const WALL: Column = Column::ms("wall_ms", "wall time");
const CPU: Column = Column::ms("thread_cpu_ms", "thread CPU time");
const YIELDED: Column = Column::new("voluntary_switches", "gave way", Unit::Count);
const PREEMPTED: Column = Column::new("involuntary_switches", "was preempted", Unit::Count);

fn arithmetic(rounds: usize) {
    black_box((0..rounds).fold(black_box(1), |value, _| mix(value)));
}

/// Runs `work` while `count` other threads want a core.
fn among_rivals<R>(count: usize, work: impl FnOnce() -> Result<R>) -> Result<R> {
    let done = AtomicBool::new(false);
    let rival = || {
        while !done.load(Ordering::Relaxed) {
            arithmetic(1000);
        }
    };
    thread::scope(|scope| {
        let started = (0..count)
            .try_for_each(|_| thread::Builder::new().spawn_scoped(scope, rival).map(drop));
        let result = started
            .context("cannot start a thread")
            .and_then(|()| work());
        done.store(true, Ordering::Relaxed);
        result
    })
}

/// The step in which this system counts a thread's CPU time, if it does.
fn cpu_clock_step_ms() -> Option<f64> {
    let start = Instant::now();
    let next_after = |last: Duration| {
        let readings = std::iter::from_fn(ThreadUsage::now).map(|usage| usage.cpu);
        readings
            .take_while(|_| start.elapsed() < Duration::from_secs(1))
            .find(|&now| now > last)
    };
    let first = next_after(ThreadUsage::now()?.cpu)?;
    Some(millis(next_after(first)? - first))
}

/// Some sandboxes answer zero whatever happens.
fn counts_switches() -> bool {
    thread::sleep(Duration::from_millis(1));
    ThreadUsage::now().is_some_and(|usage| usage.switches != [0; 2])
}

fn run(lab: &Lab, findings: &mut Findings) -> Result<()> {
    let kernel = Kernel::new(lab)?;
    let mut queue = lab.queue(1)?;
    let rounds = grow_to(ARITHMETIC_MS, 1000..=1 << 30, |rounds| {
        let start = Instant::now();
        arithmetic(rounds);
        Ok(ms_since(start))
    })?;
    let steps = lab.pick(6, 40);
    let rivals = 2 * thread::available_parallelism().map_or(1, usize::from);
    let (clock_step_ms, counts_switches) = (cpu_clock_step_ms(), counts_switches());
    let mut cases = Vec::new();
    for (company, rivals) in [("alone", 0), ("with rivals", rivals)] {
        cases.push(Named(format!("{company}, no GPU"), (rivals, None)));
        for wait in Wait::ALL {
            cases.push(Named(format!("{company}, {wait}"), (rivals, Some(wait))));
        }
    }
    let mut step = |wait: Option<Wait>| {
        if wait.is_some() {
            queue.submit(|commands| kernel.record(commands, KERNEL_MS))?;
        }
        arithmetic(rounds);
        wait.map_or(Ok(()), |wait| wait.until_finished(&mut queue))
    };
    let columns = [WALL, CPU, YIELDED, PREEMPTED];
    let mut rows = lab.interleave(&cases, lab.pick(5, 7), columns, |case| {
        let (rivals, wait) = case.1;
        among_rivals(rivals, || {
            let before = ThreadUsage::now();
            let ((), wall_ms) = timed(|| (0..steps).try_for_each(|_| step(wait)))?;
            let used = before.zip(ThreadUsage::now());
            let cpu_ms =
                (clock_step_ms.and(used)).map(|(before, after)| millis(after.cpu - before.cpu));
            let switches = |kind: usize| {
                let (before, after) = used.filter(|_| counts_switches)?;
                Some((after.switches[kind] - before.switches[kind]) as f64)
            };
            Ok([Some(wall_ms), cpu_ms, switches(0), switches(1)])
        })
    })?;
    findings.method = format!(
        "A loop of {steps} steps. Each submits a kernel of about {KERNEL_MS} ms, does the same arithmetic for about {ARITHMETIC_MS} ms, and waits. The rivals are {rivals} busy threads, two for each core that the loop may use."
    );
    if let Some(step_ms) = clock_step_ms.filter(|&ms| ms > ARITHMETIC_MS / 2.0) {
        findings.method += &format!(
            " This system counts CPU time in steps of {}, which the spread includes.",
            Unit::FineMs.show(step_ms)
        );
        for (column, cell) in rows.iter_mut().flat_map(|row| &mut row.cells) {
            if let (CPU, Some(spread)) = (*column, cell) {
                spread.widen(step_ms);
            }
        }
    }
    let table = Results {
        title: "The whole loop".into(),
        cases: "runs",
        legend: "The last two columns count context switches: the thread gave its core up to wait, or the system took it away.",
        rows,
    };
    findings.bars("Wall time", &table.rows, WALL);
    if clock_step_ms.is_some() {
        findings.bars("Thread CPU time", &table.rows, CPU);
    }
    conclude(findings, &table)?;
    findings.tables = vec![table];
    Ok(())
}

fn conclude(findings: &mut Findings, table: &Results) -> Result<()> {
    let [alone, block, poll, spin, crowded, waits_crowded @ ..] = table.each::<8>()?;
    let ranges = |column| {
        let (alone, crowded) = (alone.get(column)?.range(), crowded.get(column)?.range());
        Some(format!("{alone} alone and {crowded} among rivals"))
    };
    let wall = ranges(WALL).context("there is no wall time")?;
    // The puzzle is the slow runs, so they count even if the median run is not slower.
    let (quiet, busy) = (alone.at(WALL)?, crowded.at(WALL)?);
    let mut answer = if quiet.is_below(busy) || busy.high > quiet.high * CLEARLY_SLOWER {
        format!(
            "A stopwatch also counts the time in which other threads have your core. The same arithmetic takes {wall}."
        )
    } else {
        format!("Rival threads make no clear difference to the arithmetic here: it takes {wall}.")
    };
    if let (Some(cpu), Some(own)) = (ranges(CPU), crowded.get(CPU)) {
        let advice = match busy.high > own.high * CLEARLY_SLOWER {
            true => ": use that clock to time your own code",
            false => "",
        };
        answer += &format!(" Its thread CPU time is {cpu}{advice}.");
    }
    if let Some(preempted) = crowded.get(PREEMPTED).filter(|count| count.high > 0.0) {
        answer += &format!(
            " Among rivals the system took its core away {} times.",
            preempted.range()
        );
    }
    findings.say(answer);

    findings.say(match [block, poll, spin].map(|row| row.get(CPU)) {
        [Some(blocking), Some(polling), Some(spinning)] => {
            let verdict = if blocking.is_below(spinning) {
                "A blocking wait leaves the core to others, which spinning does not."
            } else {
                "Blocking is not clearly cheaper than spinning here; some drivers spin inside their wait."
            };
            format!("How you wait for the GPU shows in the CPU time: {blocking} when blocking, {polling} when polling and {spinning} when spinning. {verdict}")
        }
        _ => "This system gives no thread CPU time, so what each wait costs the CPU is n/a.".into(),
    });
    let alone = compare_waits(&table.rows[1..4], "Alone")?;
    findings.say(alone + " " + &compare_waits(waits_crowded, "Among rivals")?);
    Ok(())
}

/// Takes a row for each way of waiting.
fn compare_waits(rows: &[Row], company: &str) -> Result<String> {
    let waits = Wait::ALL.into_iter().zip(rows);
    let ranking = LOWER.rank(waits, |(_, row)| row.get(WALL));
    let Some(ranking) = ranking.filter(|ranking| ranking.is_clear) else {
        return Ok(format!(
            "{company}, no way of waiting is clearly faster than another."
        ));
    };
    let ((best, fast), (worst, slow)) = (ranking.best, ranking.worst);
    let (fast, slow) = (fast.at(WALL)?, slow.at(WALL)?);
    Ok(format!(
        "{company}, the loop takes {slow} when {worst}, against {fast} when {best}."
    ))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::studies::findings::{made_up, said};

    #[test]
    fn cpu_time_is_recommended_only_where_it_was_measured() -> Result<()> {
        let times = [
            [40.0, 40.0],
            [140.0, 45.0],
            [170.0, 46.0],
            [140.0, 140.0],
            [120.0, 41.0],
            [200.0, 45.0],
            [200.0, 46.0],
            [200.0, 70.0],
        ];
        let known = made_up([WALL, CPU], &times.map(|pair| ("", pair)));
        let known = said(|findings| conclude(findings, &known))?;
        assert!(known.contains("use that clock") && known.contains("leaves the core to others"));
        assert!(known.contains("170 ms when polling") && known.contains("Among rivals, no way"));
        let unknown = made_up([WALL], &times.map(|[wall, _]| ("", [wall])));
        let unknown = said(|findings| conclude(findings, &unknown))?;
        assert!(!unknown.contains("use that clock") && unknown.contains("n/a"));
        Ok(())
    }
}
