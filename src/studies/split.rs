//! One job shared between the CPU and the GPU, in the proportion that a fitted model picks.

mod job;

use super::Study;
use super::findings::{Column, Findings, Results, Row, bytes, curve};
use super::lab::{Lab, grow_to};
use super::spread::{Regression, Spread, median};
use crate::metrics::{MIB, Unit};
use crate::report::chart::{Axis, Chart};
use anyhow::{Context as _, Result, ensure};
use job::{Delivery, Job, PIECE};
use std::{fmt, thread};

pub const STUDY: Study = Study {
    name: "split",
    question: "Can the CPU and the GPU share a job and finish together?",
    run,
};

/// A gap within this share of the job counts as finishing together.
const TOGETHER: f64 = 0.025;

const CPU: Column = Column::ms("cpu_done_ms", "CPU done");
const GPU: Column = Column::ms("gpu_done_ms", "GPU done");
const JOB: Column = Column::ms("job_ms", "job");
const PREDICTED: Column = Column::ms("predicted_ms", "predicted");
const GAP: Column = Column::share("gap", "gap");

#[derive(Clone, Copy)]
struct Share {
    /// The GPU's part of the job, from 0 to 1.
    gpu: f64,
    delivery: Delivery,
    note: &'static str,
}

impl Share {
    fn new(gpu: f64, note: &'static str) -> Self {
        Self {
            gpu,
            delivery: Delivery::AtOnce,
            note,
        }
    }
}

impl fmt::Display for Share {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", Unit::FineShare.show(self.gpu), self.note)
    }
}

/// Each side's finishing time, against its own share, while the other works too.
#[derive(Clone, Copy)]
struct Model {
    cpu: Regression,
    gpu: Regression,
}

impl Model {
    fn fit(shares: &[Share], rows: &[Row]) -> Result<Self> {
        let line = |column, own: fn(f64) -> f64| {
            let mut points = Vec::new();
            for (share, row) in shares.iter().zip(rows) {
                let repeats = &row.at(column)?.repeats;
                points.extend(repeats.iter().map(|&ms| (own(share.gpu), ms)));
            }
            // Noise can hide the slope; then the time is taken to be in proportion to the share.
            let ratios = points.iter().map(|(share, ms)| ms / share);
            let (intercept, slope) = (0.0, median(ratios).context("there are no times to fit")?);
            let fitted = Regression::fit(&points).filter(|line| line.slope > slope / 2.0);
            anyhow::Ok(fitted.unwrap_or(Regression { intercept, slope }))
        };
        Ok(Self {
            cpu: line(CPU, |share| 1.0 - share)?,
            gpu: line(GPU, |share| share)?,
        })
    }

    /// The share at which both lines meet.
    fn balance(self) -> f64 {
        ((self.cpu.at(1.0) - self.gpu.intercept) / (self.cpu.slope + self.gpu.slope))
            .clamp(0.0, 1.0)
    }

    fn job_ms(self, share: f64) -> f64 {
        let side = |line: Regression, own: f64| if own > 0.0 { line.at(own) } else { 0.0 };
        side(self.cpu, 1.0 - share).max(side(self.gpu, share))
    }
}

fn run(lab: &Lab, findings: &mut Findings) -> Result<()> {
    let size = lab.room_for(lab.size([4 * MIB, 128 * MIB], [128 * MIB, 1024 * MIB]));
    let mut words = lab.host_buffer(size)?;
    let values: &mut [u32] = bytemuck::cast_slice_mut(words.bytes_mut()?);
    (0..).zip(values).for_each(|(index, word)| *word = index);
    thread::scope(|scope| fit_and_test(lab, Job::new(lab, &words, scope)?, findings))
}

fn fit_and_test(lab: &Lab, mut job: Job, findings: &mut Findings) -> Result<()> {
    let pieces = grow_to(lab.pick(20.0, 150.0), 1..=job.most_pieces(), |pieces| {
        let mut alone = |share| anyhow::Ok(job.run(pieces, share, Delivery::AtOnce)?.job_ms());
        Ok(alone(0.0)?.max(alone(1.0)?))
    })?;
    let threads = job.threads();
    let expected = job.run(pieces, 0.0, Delivery::AtOnce)?.sum;
    let mut measure = |share: &Share| {
        let outcome = job.run(pieces, share.gpu, share.delivery)?;
        ensure!(
            outcome.sum == expected,
            "the shared job's result differs from the CPU's"
        );
        Ok(outcome)
    };

    let [cpu_alone, gpu_alone, even] = [
        Share::new(0.0, " (CPU alone)"),
        Share::new(1.0, " (GPU alone)"),
        Share::new(0.5, " (half each)"),
    ];
    let alone = lab.interleave(&[cpu_alone, gpu_alone], 3, [JOB], |share| {
        Ok([Some(measure(share)?.job_ms())])
    })?;
    let (cpu_ms, gpu_ms) = (alone[0].at(JOB)?.median, alone[1].at(JOB)?.median);
    // The sides slow each other down, so the model is fitted to joint runs around a first guess.
    let guess = (cpu_ms / (cpu_ms + gpu_ms)).clamp(0.001, 0.999);
    let trials = [-0.3, -0.15, 0.0, 0.15, 0.3]
        .map(|step| Share::new(guess + step * guess.min(1.0 - guess), ""));
    let fitting = lab.interleave(&trials, lab.pick(3, 15), [CPU, GPU], |share| {
        measure(share).map(|outcome| [outcome.cpu_ms, outcome.gpu_ms])
    })?;
    let model = Model::fit(&trials, &fitting)?;

    let cases = [
        cpu_alone,
        gpu_alone,
        even,
        Share::new(model.balance(), " (the model's)"),
        Share {
            delivery: Delivery::Instalments,
            ..Share::new(model.balance(), " (in instalments)")
        },
    ];
    let columns = [CPU, GPU, JOB, PREDICTED, GAP];
    let rows = lab.interleave(&cases, lab.pick(7, 21), columns, |share| {
        let outcome = measure(share)?;
        let (cpu, gpu, job) = (outcome.cpu_ms, outcome.gpu_ms, outcome.job_ms());
        let gap = cpu.zip(gpu).map(|(cpu, gpu)| (cpu - gpu).abs() / job);
        Ok([cpu, gpu, Some(job), Some(model.job_ms(share.gpu)), gap])
    })?;
    let test = Results {
        title: "New runs, to test the model".into(),
        cases: "GPU's share",
        legend: "\"gap\" is the time between the two finishes, either way, as a share of the job. In instalments the GPU gets half of its part at a time, worked out anew from what is left.",
        rows,
    };
    findings.method = format!(
        "The job is to add up a hash of each word in {} of host memory. The GPU reads its part where it is, while {threads} CPU thread{} the rest. Every run must give the same sum.",
        bytes(pieces * PIECE * size_of::<u32>()),
        if threads == 1 { " takes" } else { "s take" }
    );
    let rows = trials.iter().map(|share| share.gpu).zip(&fitting);
    let lines = [CPU, GPU].map(|column| curve(column.heading, rows.clone(), column));
    let x = Axis::new(test.cases, Unit::FineShare);
    let chart = Chart::lines(
        "Finishing times in the trials",
        x,
        Axis::of(CPU.unit),
        lines,
    );
    findings.charts.push(chart);
    findings.bars("The job, by the GPU's share", &test.rows, JOB);
    conclude(findings, model, &test)?;
    let fitting = Results {
        title: "Trials, to fit the model".into(),
        cases: test.cases,
        legend: "",
        rows: fitting,
    };
    findings.tables = vec![fitting, test];
    Ok(())
}

fn conclude(findings: &mut Findings, model: Model, test: &Results) -> Result<()> {
    let [cpu, gpu, _, fixed, corrected] = test.each()?;
    let (cpu, gpu, job) = (cpu.at(JOB)?, gpu.at(JOB)?, fixed.at(JOB)?);
    let (share, predicted_ms) = (model.balance(), model.job_ms(model.balance()));
    let gaps = [fixed, corrected].map(|row| row.get(GAP));
    findings.derive("gpu_share", share);
    findings.derive("gap", gaps[0].map(|gap| gap.median));
    findings.derive("gap_in_instalments", gaps[1].map(|gap| gap.median));
    findings.derive("prediction_error", predicted_ms / job.median - 1.0);
    findings.derive("gain_over_cpu", cpu.median / job.median);
    findings.derive("gain_over_gpu", gpu.median / job.median);
    let percent = |share| Unit::FineShare.show(share);
    let verdict = match gaps.map(|gap| gap.is_some_and(|gap| gap.median <= TOGETHER)) {
        [true, _] => "Yes.",
        [false, true] => "Yes, if the share is corrected while the job runs.",
        [false, false] => "Not closely, here.",
    };
    let finish = |gap: Option<&Spread>| match gap {
        Some(gap) => format!(
            "the two finish {gap} of the job apart ({} over the repeats)",
            gap.range()
        ),
        None => "one side has nothing to do".into(),
    };
    findings.say(format!(
        "{verdict} The model puts {} of the job on the GPU. If that is fixed at the start, {}. In instalments, which correct it on the way, {}.",
        percent(share), finish(gaps[0]), finish(gaps[1])
    ));
    let best_alone = if gpu.median < cpu.median { gpu } else { cpu };
    let gains = format!(
        "With the fixed share the job takes {job}, against {cpu} on the CPU alone and {gpu} on the GPU alone"
    );
    findings.say(if job.is_below(best_alone) {
        format!(
            "{gains}: {} and {} as fast.",
            cpu.times(job),
            gpu.times(job)
        )
    } else {
        format!("{gains}, so sharing is not clearly faster than the better side by itself.")
    });
    let line =
        |Regression { intercept, slope }| format!("{intercept:.2} ms + {slope:.2} ms x its share");
    findings.say(format!(
        "The model is two straight lines, CPU = {} and GPU = {}, and picks the share where they meet. It predicted {}, which is {} off.",
        line(model.cpu), line(model.gpu), Unit::FineMs.show(predicted_ms), percent((predicted_ms / job.median - 1.0).abs())
    ));
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::studies::findings::made_up;

    fn fit(times: [[f64; 2]; 3]) -> Result<Model> {
        let rows = made_up([CPU, GPU], &times.map(|pair| ("", pair))).rows;
        Model::fit(&[0.6, 0.7, 0.8].map(|share| Share::new(share, "")), &rows)
    }

    #[test]
    fn the_model_meets_where_both_finish_together() -> Result<()> {
        // CPU: 100 ms x its share. GPU: 10 ms + 20 ms x its share.
        let model = fit([[40.0, 22.0], [30.0, 24.0], [20.0, 26.0]])?;
        assert!((model.balance() - 0.75).abs() < 0.002);
        assert!((model.job_ms(0.75) - 25.0).abs() < 0.2 && (model.job_ms(0.0) - 100.0).abs() < 1.0);
        Ok(())
    }

    #[test]
    fn a_slope_that_noise_has_turned_round_is_not_believed() -> Result<()> {
        let model = fit([[29.0, 30.0], [30.0, 30.0], [31.0, 29.0]])?;
        assert!((model.balance() - 0.7).abs() < 0.01);
        Ok(())
    }
}
