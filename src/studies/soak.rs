//! FFTs of varying sizes over time, each one checked, while memory is watched for growth.

use super::Study;
use super::findings::{Column, Findings, Results, Row, bytes};
use super::lab::{Lab, mix, ms_since};
use super::spread::Regression;
use crate::engine::vulkan::{Buffer, Extension, usage};
use crate::metrics::{MIB, Unit};
use crate::report::chart::{Axis, Chart, Line};
use crate::workloads::fft::Transform;
use anyhow::{Result, ensure};
use rustfft::FftPlanner;
use rustfft::num_complex::Complex32;
use std::collections::HashMap;
use std::hint::black_box;
use std::time::Instant;

pub const STUDY: Study = Study {
    name: "soak",
    question: "After many runs my large FFTs return zeros. What has run out?",
    run,
};

const CLEAN: &str = "frees everything";
const LEAKY: &str = "leaks on purpose";
/// Too large for either allocator to serve from memory that it already holds.
const LEAK: usize = 40 * MIB;
/// Memory that others count moves by itself, so less growth than this in a pass is not a leak.
const NOISE: f64 = MIB as f64;
/// Of the worst point, against the result's root mean square. Vulkan's sine may be off by 2^-11.
const TOLERANCE: f64 = 0.01;

const HOST: Column = Column::new("host_bytes_a_pass", "host (resident)", Unit::Bytes);
const DEVICE: Column = Column::new("buffer_bytes_a_pass", "device (our buffers)", Unit::Bytes);
const DRIVER: Column = Column::new(
    "driver_bytes_a_pass",
    "device (driver's count)",
    Unit::Bytes,
);
const GAUGES: [Column; 3] = [HOST, DEVICE, DRIVER];

type Point = [f32; 2];

/// An input, and rustfft's transform of it.
struct Signal {
    input: Vec<Point>,
    expected: Vec<Point>,
}

impl Signal {
    fn new(points: usize) -> Self {
        let noise = |index: usize| mix(mix(mix(index as u32))) as i32 as f32 / i32::MAX as f32;
        let input: Vec<_> = (0..points)
            .map(|index| [noise(2 * index), noise(2 * index + 1)])
            .collect();
        let mut spectrum: Vec<_> = input
            .iter()
            .map(|&[re, im]| Complex32::new(re, im))
            .collect();
        FftPlanner::new()
            .plan_fft_forward(points)
            .process(&mut spectrum);
        Self {
            input,
            expected: spectrum.iter().map(|point| [point.re, point.im]).collect(),
        }
    }

    /// How far `result` is from the transform of the input times `gain`.
    fn error(&self, result: &[Point], gain: f32) -> f64 {
        let (mut worst, mut energy) = (0.0, 0.0);
        for (&own, &expected) in result
            .as_flattened()
            .iter()
            .zip(self.expected.as_flattened())
        {
            let distance = f64::from(own - expected * gain).abs();
            // `max` would let a NaN pass.
            worst = if distance.is_nan() {
                f64::INFINITY
            } else {
                distance.max(worst)
            };
            energy += f64::from(expected * gain).powi(2);
        }
        worst / (energy / self.expected.len() as f64).sqrt()
    }
}

/// A transform of one size, with the buffers that it works on.
struct Plan {
    transform: Transform,
    from: Buffer,
    to: Buffer,
}

impl Plan {
    fn new(lab: &Lab, points: usize) -> Result<Self> {
        let size = points * size_of::<Point>();
        let (from, to) = (lab.device_buffer(size)?, lab.device_buffer(size)?);
        Ok(Self {
            transform: Transform::new(&lab.gpu, points as u32, 1, &from, &to)?,
            from,
            to,
        })
    }
}

struct Soak<'a> {
    lab: &'a Lab,
    signals: Vec<Signal>,
    /// By size. Only a software device keeps any, because each takes it up to seconds to compile.
    plans: HashMap<usize, Plan>,
    start: Instant,
    checked: u32,
    worst_error: f64,
    /// When each gauge was read, and what it said.
    readings: [Vec<(f64, f64)>; GAUGES.len()],
}

impl Soak<'_> {
    /// Every size once, in a new order.
    fn pass(&mut self) -> Result<()> {
        let mut order: Vec<_> = (0..self.signals.len()).collect();
        order.sort_by_key(|&index| mix(mix(self.checked + index as u32)));
        order
            .into_iter()
            .try_for_each(|index| self.transform(index))
    }

    /// Allocates, plans, runs, checks and frees, as a program that keeps nothing would.
    fn transform(&mut self, index: usize) -> Result<()> {
        let (lab, signal) = (self.lab, &self.signals[index]);
        let (points, size) = (signal.input.len(), size_of_val(&signal.input[..]));
        let plan = self
            .plans
            .remove(&points)
            .map_or_else(|| Plan::new(lab, points), Ok)?;
        let mut staging = lab.host_buffer(size)?;
        // Recycled memory may hold an earlier result, which must not pass for this one.
        let gain = (1 + self.checked % 31) as f32;
        let inputs: &mut [f32] = bytemuck::cast_slice_mut(staging.bytes_mut()?);
        inputs
            .iter_mut()
            .zip(signal.input.as_flattened())
            .for_each(|(to, from)| *to = from * gain);
        lab.gpu.run_once(|commands| {
            commands.copy_buffer(&staging, &plan.from);
            commands.barrier();
            plan.transform.record(commands);
            commands.barrier();
            commands.copy_buffer(&plan.to, &staging);
        })?;
        if lab.gpu.adapter.is_software() {
            self.plans.insert(points, plan);
        }
        let error = signal.error(bytemuck::cast_slice(staging.bytes()?), gain);
        ensure!(
            error <= TOLERANCE,
            "after {} good results, an FFT of {points} points was off by {error:.1e} of its size, with {} of device memory free",
            self.checked,
            bytes(lab.gpu.free_bytes(true) as usize)
        );
        (self.checked, self.worst_error) = (self.checked + 1, self.worst_error.max(error));
        Ok(())
    }

    fn read_gauges(&mut self) -> [Option<f64>; GAUGES.len()] {
        let gpu = &self.lab.gpu;
        let values = [
            usage::resident_bytes().map(|bytes| bytes as f64),
            Some(gpu.allocated_bytes() as f64),
            gpu.adapter
                .has(Extension::MemoryBudget)
                .then(|| -(gpu.free_bytes(true) as f64)),
        ];
        for (readings, value) in self.readings.iter_mut().zip(values) {
            readings.extend(value.map(|value| (ms_since(self.start), value)));
        }
        values
    }

    /// Each gauge's growth a pass. What is leaked is given back at the end.
    fn stretch(
        &mut self,
        passes: usize,
        leak: Option<usize>,
    ) -> Result<[Option<f64>; GAUGES.len()]> {
        let (mut leaked, mut values) = (Vec::new(), vec![self.read_gauges()]);
        for _ in 0..passes {
            self.pass()?;
            if let Some(size) = leak {
                // Systems count only memory that has been written.
                let buffer = self.lab.device_buffer(size)?;
                self.lab
                    .gpu
                    .run_once(|commands| commands.fill(&buffer, 1))?;
                leaked.push((buffer, black_box(vec![1u8; size])));
            }
            values.push(self.read_gauges());
        }
        Ok(std::array::from_fn(|gauge| {
            let points = (0..)
                .zip(&values)
                .map(|(pass, values)| Some((f64::from(pass), values[gauge]?)));
            // Adding zero turns -0 into 0.
            Some(Regression::fit(&points.collect::<Option<Vec<_>>>()?)?.slope + 0.0)
        }))
    }
}

fn run(lab: &Lab, findings: &mut Findings) -> Result<()> {
    let largest = lab
        .room_for(lab.size([1 << 13, 1 << 18], [1 << 20, 1 << 22]) * size_of::<Point>())
        / size_of::<Point>();
    let powers = (1..=largest.ilog2())
        .rev()
        .step_by(lab.size([6, 4], [3, 1]));
    let passes = lab.pick(3, 6);
    let leak = (LEAK.min(lab.room_for(8 * LEAK) / passes) / MIB).max(1) * MIB;
    let mut soak = Soak {
        lab,
        signals: powers.map(|power| Signal::new(1 << power)).collect(),
        plans: HashMap::new(),
        start: Instant::now(),
        checked: 0,
        worst_error: 0.0,
        readings: Default::default(),
    };
    let rows = lab.interleave(&[CLEAN, LEAKY], lab.pick(3, 5), GAUGES, |&case| {
        soak.stretch(passes, (case == LEAKY).then_some(leak))
    })?;
    // One more, to show where memory stands after all that.
    soak.stretch(1, None)?;
    let table = Results {
        title: "Growth of memory in each pass".into(),
        cases: "the program",
        legend: "The driver's count needs VK_EXT_memory_budget, and moves with other programs too.",
        rows,
    };
    let lines = GAUGES.iter().zip(&soak.readings).map(|(gauge, readings)| {
        let lowest = (readings.iter().map(|reading| reading.1)).fold(f64::INFINITY, f64::min);
        let points = readings.iter().map(|&(ms, bytes)| (ms, bytes - lowest));
        Line::new(gauge.heading, points)
    });
    let title = "Memory above its lowest level: each tooth is the deliberate leak";
    let (x, y) = (Axis::new("time", Unit::FineMs), Axis::of(Unit::Bytes));
    let (planning, kept) = match soak.plans.is_empty() {
        true => ("plans, ", ""),
        false => (
            "",
            " A software device is slow to plan, so it keeps each plan with its buffers, and only the staging is new.",
        ),
    };
    let smallest = soak
        .signals
        .last()
        .map_or(largest, |signal| signal.input.len());
    findings.method = format!(
        "A pass allocates, {planning}runs, checks and frees FFTs of {} sizes from {smallest} to {largest} points, in a new order. Stretches of {passes} passes take turns: one frees everything, the other keeps {} on the host and as much on the device in each pass, until it ends.{kept}",
        soak.signals.len(),
        bytes(leak)
    );
    findings.charts.push(Chart::lines(title, x, y, lines));
    findings.derive("results_checked", soak.checked);
    findings.derive("worst_error", soak.worst_error);
    let checked = format!(
        "All {} FFTs in {:.1} s matched rustfft, the worst point to {:.1e} of the result's size",
        soak.checked,
        ms_since(soak.start) / 1e3,
        soak.worst_error
    );
    conclude(findings, &table, &checked, lab.gpu.free_bytes(true))?;
    findings.tables = vec![table];
    Ok(())
}

/// The gauges that grew in every repeat, and by how much.
fn growth(row: &Row) -> Vec<String> {
    let grown = |gauge: Column| {
        // Our own count is exact.
        let noise = if gauge == DEVICE { 0.0 } else { NOISE };
        let growth = row.get(gauge).filter(|growth| growth.low > noise)?;
        Some(format!("{} by {growth}", gauge.heading))
    };
    GAUGES.into_iter().filter_map(grown).collect()
}

fn conclude(
    findings: &mut Findings,
    table: &Results,
    checked: &str,
    free_bytes: u64,
) -> Result<()> {
    let [clean, leaky] = table.each()?;
    let (unexpected, detected) = (growth(clean), growth(leaky));
    findings.derive("clean_run_grew", !unexpected.is_empty());
    findings.derive("leak_detected", !detected.is_empty());
    findings.say(format!(
        "Most likely memory. A leak makes allocations fail, the largest first, and a program that ignores the error reads back a buffer that nothing wrote. {checked}, {}.",
        if unexpected.is_empty() {
            format!("and when everything was freed no gauge kept growing (the system's gauges show a leak from {} a pass)", Unit::Bytes.show(NOISE))
        } else {
            format!("but memory grew in each pass even when everything was freed: {}", unexpected.join(", "))
        }
    ));
    if detected.is_empty() {
        findings.say(
            "The deliberate leak was not detected, so on this system the gauges prove nothing.",
        );
        return Ok(());
    }
    let outlook = leaky
        .get(DEVICE)
        .filter(|growth| growth.median > 0.0)
        .map_or(String::new(), |growth| {
            format!(
                " At that rate the device's free {} would be gone after {:.0} passes.",
                bytes(free_bytes as usize),
                free_bytes as f64 / growth.median
            )
        });
    findings.say(format!(
        "The same test detects the deliberate leak while the results are still right. Each pass raised {}.{outlook} So watch memory from run to run, and check every allocation.",
        detected.join(", ")
    ));
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::studies::findings::made_up;

    #[test]
    fn the_check_refuses_zeros_an_earlier_result_and_one_bad_point() {
        let signal = Signal::new(256);
        assert!(signal.error(&signal.expected, 1.0) == 0.0);
        assert!(signal.error(&[[0.0; 2]; 256], 1.0) > TOLERANCE);
        assert!(signal.error(&signal.expected, 2.0) > TOLERANCE);
        for bad in [f32::NAN, 1e3] {
            let mut result = signal.expected.clone();
            result[100][1] = bad;
            assert!(signal.error(&result, 1.0) > TOLERANCE);
        }
    }

    #[test]
    fn growth_is_reported_wherever_it_is_and_only_there() -> Result<()> {
        let verdicts = |clean, leaky| {
            let mut findings = Findings::default();
            conclude(
                &mut findings,
                &made_up([HOST, DEVICE], &[(CLEAN, clean), (LEAKY, leaky)]),
                "",
                1 << 30,
            )?;
            anyhow::Ok(["clean_run_grew", "leak_detected"].map(|key| findings.derived[key] == true))
        };
        assert_eq!(verdicts([4096.0, 0.0], [4e7, 4e7])?, [false, true]);
        assert_eq!(verdicts([0.0, 256.0], [4096.0, 0.0])?, [true, false]);
        Ok(())
    }
}
