//! Workgroup size, divergence, and how many elements the GPU needs before it wins.

use super::Study;
use super::findings::{Column, Findings, Results, Row};
use super::lab::{Kernel, Lab, Named, gpu_ms, mix, timed};
use crate::engine::spirv;
use crate::engine::vulkan::{Buffer, Commands, DescriptorSet, Pipeline};
use anyhow::{Context as _, Result, ensure};
use std::hint::black_box;

pub const STUDY: Study = Study {
    name: "launch-shape",
    question: "300 branching elements run slower on the GPU than on the CPU. Why?",
    run,
};

const ROUNDS: u32 = 32;
const WORKGROUPS: [u32; 7] = [1, 4, 16, 32, 64, 256, 1024];
/// Every device allows it.
const USUAL_WORKGROUP: u32 = 64;
const PUZZLE_COUNT: usize = 300;
const COUNTS: [usize; 9] = [
    30,
    100,
    PUZZLE_COUNT,
    1000,
    3000,
    10_000,
    30_000,
    100_000,
    1_000_000,
];
/// Other GPU work before each measurement: a fixed time, or as long as the CPU's turn took.
const WARM_MS: f64 = 3.0;
const LONGEST_WARM_MS: f64 = 100.0;
const WORD: usize = size_of::<u32>();

const MIXED: Column = Column::ms("divergent_ms", "divergent");
const SORTED: Column = Column::ms("sorted_ms", "sorted");
const CPU: Column = Column::ms("cpu_ms", "one CPU thread");
const ROUND_TRIP: Column = Column::ms("round_trip_ms", "GPU round trip");
const ON_GPU: Column = Column::ms("gpu_ms", "of that on the GPU");

/// Mirrors `shaders/study_branch.comp`.
fn element(value: u32) -> u32 {
    fn repeat(value: u32, step: impl Fn(u32) -> u32) -> u32 {
        (0..ROUNDS).fold(value, |value, _| step(mix(value)))
    }
    match value & 3 {
        0 => repeat(value, |value| value.wrapping_add(value << 3)),
        1 => repeat(value, |value| value ^ (value << 7)),
        2 => repeat(value, |value| value.wrapping_sub(value >> 5)),
        _ => repeat(value, |value| value ^ (value >> 11)),
    }
}

/// Elements in one order, in the device's memory.
struct Elements {
    set: DescriptorSet,
    inputs: Buffer,
    outputs: Buffer,
    /// Both ways pass through it.
    staging: Buffer,
    values: Vec<u32>,
    expected: Vec<u32>,
}

impl Elements {
    fn new(lab: &Lab, values: Vec<u32>) -> Result<Self> {
        let size = values.len() * WORD;
        let (inputs, outputs) = (lab.device_buffer(size)?, lab.device_buffer(size)?);
        let mut staging = lab.host_buffer(size)?;
        staging.write(0, bytemuck::cast_slice(&values))?;
        lab.gpu
            .run_once(|commands| commands.copy_buffer(&staging, &inputs))?;
        Ok(Self {
            set: lab.storage_pair(&inputs, &outputs)?,
            inputs,
            outputs,
            staging,
            expected: values.iter().copied().map(element).collect(),
            values,
        })
    }

    fn record(&self, commands: &Commands, (workgroup, pipeline): &Shape, count: usize) {
        commands.bind(pipeline, [&self.set], [count as u32, ROUNDS]);
        commands.dispatch((count as u32).div_ceil(*workgroup));
    }

    fn check(&self, results: &[u32]) -> Result<()> {
        ensure!(
            self.expected.starts_with(results),
            "the GPU's elements differ from the CPU's"
        );
        Ok(())
    }
}

/// A workgroup size, and the kernel compiled for it.
type Shape = (u32, Pipeline);

fn shape(lab: &Lab, workgroup: u32) -> Result<Shape> {
    let (code, sets) = (spirv!("study_branch.comp"), [DescriptorSet::STORAGE_PAIR]);
    let pipeline = Pipeline::specialized(&lab.gpu, code, &sets, &[workgroup])?;
    Ok((workgroup, pipeline))
}

fn run(lab: &Lab, findings: &mut Findings) -> Result<()> {
    let count = lab.room_for(lab.size([1 << 14, 1 << 17], [1 << 20; 2]) * WORD) / WORD;
    let mut values: Vec<_> = (0..count as u32).map(|index| mix(mix(index))).collect();
    let mut mixed = Elements::new(lab, values.clone())?;
    values.sort_unstable_by_key(|value| value & 3);
    let sorted = Elements::new(lab, values)?;
    // An idle GPU lowers its clock several times over, and these kernels are too short to raise it.
    let warmer = Kernel::new(lab)?;
    let shapes = shapes(lab, &warmer, [&mixed, &sorted])?;
    let counts: Vec<_> = COUNTS.into_iter().filter(|&some| some <= count).collect();
    let race = race(lab, &warmer, &mut mixed, &counts)?;

    findings.method = format!(
        "Each element takes one of four branches, a loop of {ROUNDS} rounds of integer arithmetic. Every GPU result is checked against the CPU's."
    );
    findings.curves("CPU against GPU", &race, &[CPU, ROUND_TRIP]);
    findings.curves("The kernel by workgroup size", &shapes, &[MIXED, SORTED]);
    conclude_race(findings, &race, &counts)?;
    conclude_shapes(findings, &shapes)?;
    findings.tables = vec![race, shapes];
    Ok(())
}

fn shapes(lab: &Lab, warmer: &Kernel, orders: [&Elements; 2]) -> Result<Results> {
    let limits = &lab.gpu.adapter.limits;
    let most = limits.max_compute_work_group_size[0].min(limits.max_compute_work_group_invocations);
    let allowed = WORKGROUPS.into_iter().filter(|&size| size <= most);
    let shapes = allowed
        .map(|size| Ok(Named(size.to_string(), shape(lab, size)?)))
        .collect::<Result<Vec<_>>>()?;
    let mut queue = lab.queue(1)?;
    let count = orders[0].values.len();
    let rows = lab.interleave(&shapes, lab.pick(5, 15), [MIXED, SORTED], |shape| {
        queue.time(|commands| warmer.record(commands, WARM_MS))?;
        let mut times = [None; 2];
        for (ms, elements) in times.iter_mut().zip(orders) {
            queue.time(|commands| commands.fill(&elements.outputs, 0))?;
            *ms = Some(queue.time(|commands| elements.record(commands, &shape.1, count))?);
            queue.time(|commands| commands.copy_buffer(&elements.outputs, &elements.staging))?;
            elements.check(bytemuck::cast_slice(elements.staging.bytes()?))?;
        }
        Ok(times)
    })?;
    Ok(Results {
        title: format!("The kernel alone, on {count} elements"),
        cases: "workgroup size",
        legend: "\"sorted\" has the same elements, with those of one branch side by side. The sorting is not timed.",
        rows,
    })
}

fn race(lab: &Lab, warmer: &Kernel, elements: &mut Elements, counts: &[usize]) -> Result<Results> {
    let shape = shape(lab, USUAL_WORKGROUP)?;
    let mut results = vec![0; elements.values.len()];
    let mut queue = lab.queue(1)?;
    let columns = [CPU, ROUND_TRIP, ON_GPU];
    let rows = lab.interleave(counts, lab.pick(7, 15), columns, |&count| {
        let (results, size) = (&mut results[..count], count * WORD);
        let ((), cpu_ms) = timed(|| {
            for (result, &value) in results.iter_mut().zip(black_box(&elements.values)) {
                *result = element(value);
            }
            black_box(&results);
            Ok(())
        })?;
        queue.time(|commands| warmer.record(commands, cpu_ms.min(LONGEST_WARM_MS)))?;
        queue.time(|commands| commands.fill(&elements.outputs, 0))?;
        let (frame, round_trip_ms) = timed(|| {
            elements
                .staging
                .write(0, bytemuck::cast_slice(&elements.values[..count]))?;
            queue.submit(|commands| {
                commands.copy_part((&elements.staging, 0), (&elements.inputs, 0), size);
                commands.barrier();
                elements.record(commands, &shape, count);
                commands.barrier();
                commands.copy_part((&elements.outputs, 0), (&elements.staging, 0), size);
            })?;
            let frame = queue.wait()?;
            results.copy_from_slice(bytemuck::cast_slice(&elements.staging.bytes()?[..size]));
            Ok(frame)
        })?;
        elements.check(results)?;
        Ok([Some(cpu_ms), Some(round_trip_ms), gpu_ms(&frame)])
    })?;
    Ok(Results {
        title: "From an array on the CPU to its results there".into(),
        cases: "elements",
        legend: "The round trip is upload, submit, kernel, wait and readback, with divergent elements.",
        rows,
    })
}

fn conclude_race(findings: &mut Findings, race: &Results, counts: &[usize]) -> Result<()> {
    let wins = |row: &Row, winner, loser| {
        row.get(winner)
            .zip(row.get(loser))
            .is_some_and(|(a, b)| a.is_below(b))
    };
    let puzzle = (race.rows.iter()).find(|row| row.case.parse() == Ok(PUZZLE_COUNT));
    let (puzzle, fewest) = puzzle.zip(race.rows.first()).context("a case is missing")?;
    let verdict = if wins(puzzle, CPU, ROUND_TRIP) {
        "are too few to pay for the trip to the GPU and back"
    } else if wins(puzzle, ROUND_TRIP, CPU) {
        "are already faster on this GPU"
    } else {
        "show no clear difference on this device"
    };
    // The GPU has won only once it also wins at every larger count.
    let losing = race
        .rows
        .iter()
        .rposition(|row| !wins(row, ROUND_TRIP, CPU));
    let wins_from = counts.get(losing.map_or(0, |index| index + 1));
    findings.derive("gpu_wins_from", wins_from.copied());
    let last = race.rows.last().unwrap_or(puzzle);
    let (cpu, gpu) = (last.at(CPU)?, last.at(ROUND_TRIP)?);
    let (most, gain) = (&last.case, cpu.times(gpu));
    let outlook = match wins_from {
        Some(count) => format!(
            "Of the counts tried, the GPU wins from {count} on, and at {most} it is {gain} as fast as one CPU thread."
        ),
        None if cpu.is_below(gpu) => {
            format!("Even at {most} elements the GPU is still slower: {gpu} against {cpu}.")
        }
        None => {
            format!("Even at {most} elements the GPU is not clearly ahead: {gpu} against {cpu}.")
        }
    };
    findings.say(format!(
        "{PUZZLE_COUNT} elements {verdict}: {} on the CPU, {} through the GPU. The trip has a fixed cost, and takes {} for only {} elements. {outlook}",
        puzzle.at(CPU)?, puzzle.at(ROUND_TRIP)?, fewest.at(ROUND_TRIP)?, fewest.case
    ));
    Ok(())
}

fn conclude_shapes(findings: &mut Findings, shapes: &Results) -> Result<()> {
    let best = shapes.rank(SORTED)?.best;
    let (mixed, sorted) = (best.at(MIXED)?, best.at(SORTED)?);
    findings.say(if sorted.is_below(mixed) {
        format!(
            "Branches cost too. Neighbouring threads run in lockstep, so they sit through each other's branches: in workgroups of {}, divergent elements take {} as long as sorted ones.",
            best.case, mixed.times(sorted)
        )
    } else {
        "Sorting the elements by branch is not clearly faster on this device.".into()
    });
    let ranking = shapes.rank(MIXED)?;
    findings.say(if ranking.is_clear {
        let sizes: Vec<_> = ranking.leaders.iter().map(|row| row.case.as_str()).collect();
        format!(
            "The workgroup's size matters. Best for divergent elements: {}. Workgroups of {} take {} as long.",
            sizes.join(", "), ranking.worst.case, ranking.worst.at(MIXED)?.times(ranking.best.at(MIXED)?)
        )
    } else {
        "The workgroup's size makes no clear difference on this device.".into()
    });
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::studies::findings::made_up;

    #[test]
    fn the_gpu_wins_from_the_count_after_its_last_loss_or_tie() -> Result<()> {
        let wins_from = |gpu: [f64; 3]| {
            let rows = [
                ("30", [1.0, gpu[0]]),
                ("300", [10.0, gpu[1]]),
                ("3000", [100.0, gpu[2]]),
            ];
            let mut findings = Findings::default();
            conclude_race(
                &mut findings,
                &made_up([CPU, ROUND_TRIP], &rows),
                &[30, 300, 3000],
            )?;
            anyhow::Ok(findings.derived["gpu_wins_from"].as_u64())
        };
        assert_eq!(wins_from([5.0, 5.0, 6.0])?, Some(300));
        assert_eq!(wins_from([0.5, 9.9, 6.0])?, Some(3000));
        assert_eq!(wins_from([5.0, 5.0, 101.0])?, None);
        Ok(())
    }
}
