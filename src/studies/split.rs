//! One job shared between the CPU and the GPU, in the proportion that a fitted model picks.

use super::Study;
use super::findings::{
    Axis, Chart, Column, Findings, MIB, Marks, Row, Series, Table, Unit, bytes, time,
};
use super::lab::{Lab, Queue, gpu_end, grow_to, mix};
use super::spread::{Line, median};
use crate::engine::spirv;
use crate::engine::vulkan::{Binding, Buffer, DescriptorSet, Pipeline};
use crate::timing::millis;
use anyhow::{Context as _, Result, bail, ensure};
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, Receiver, Sender, TryRecvError};
use std::thread::{self, Scope};
use std::time::Instant;

pub const STUDY: Study = Study {
    name: "split",
    question: "Can the CPU and the GPU share a job and finish together?",
    run,
};

const ROUNDS: u32 = 4;
/// The words that a CPU thread takes at a time, or a workgroup in all.
const PIECE: usize = 1 << 14;
/// A gap within this share of the job counts as finishing together.
const TOGETHER: f64 = 0.025;

const CPU: Column = Column::ms("cpu_done_ms", "CPU done");
const GPU: Column = Column::ms("gpu_done_ms", "GPU done");
const JOB: Column = Column::ms("job_ms", "job");
const PREDICTED: Column = Column::ms("predicted_ms", "predicted");
const GAP: Column = Column::new("gap", "gap", Unit::Share);

/// The GPU's part of the job, from 0 to 1.
#[derive(Clone, Copy)]
struct Share(f64, &'static str);

impl fmt::Display for Share {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", Unit::Share.show(self.0), self.1)
    }
}

/// Each side's finishing time, against its own share, while the other works too.
#[derive(Clone, Copy)]
struct Model {
    cpu: Line,
    gpu: Line,
}

impl Model {
    fn fit(shares: &[Share], rows: &[Row]) -> Result<Self> {
        let line = |column, own: fn(f64) -> f64| {
            let mut points = Vec::new();
            for (share, row) in shares.iter().zip(rows) {
                points.extend(row.at(column)?.repeats.iter().map(|&ms| (own(share.0), ms)));
            }
            // Noise can hide the slope; then the time is taken to be in proportion to the share.
            let in_proportion =
                median(points.iter().map(|(share, ms)| ms / share)).map(|slope| Line {
                    intercept: 0.0,
                    slope,
                });
            let fitted = Line::fit(&points)
                .filter(|line| in_proportion.is_some_and(|plain| line.slope > plain.slope / 2.0));
            fitted
                .or(in_proportion)
                .context("there are no times to fit")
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
        let side = |line: Line, own: f64| if own > 0.0 { line.at(own) } else { 0.0 };
        side(self.cpu, 1.0 - share).max(side(self.gpu, share))
    }
}

/// Mirrors `shaders/study_sum.comp`.
fn sum_of_hashes(words: &[u32]) -> u32 {
    let hash = |&word: &u32| (0..ROUNDS).fold(word, |value, _| mix(value));
    words.iter().map(hash).fold(0, u32::wrapping_add)
}

/// The CPU's part of one run, which its threads take piece by piece.
struct Part<'a> {
    words: &'a [u32],
    next: AtomicUsize,
}

/// A thread's sum, and when it finished its last piece, if it got any.
type Report = (u32, Option<Instant>);

/// Stays awake between runs: a thread that has just woken shares a core or has a slow one, and
/// its time is then hard to predict.
fn work(parts: &Receiver<Arc<Part>>, reports: &Sender<Report>) {
    loop {
        match parts.try_recv() {
            Ok(part) => {
                let (mut sum, mut done) = (0u32, None);
                while let Some(piece) = part
                    .words
                    .chunks(PIECE)
                    .nth(part.next.fetch_add(1, Ordering::Relaxed))
                {
                    (sum, done) = (sum.wrapping_add(sum_of_hashes(piece)), Some(Instant::now()));
                }
                // Nobody listens once the study has failed.
                let _ = reports.send((sum, done));
            }
            Err(TryRecvError::Empty) => thread::yield_now(),
            Err(TryRecvError::Disconnected) => return,
        }
    }
}

struct Job<'a> {
    queue: Queue<'a>,
    pipeline: Pipeline,
    set: DescriptorSet,
    sum: Buffer,
    readback: Buffer,
    words: &'a [u32],
    workers: Vec<Sender<Arc<Part<'a>>>>,
    reports: Receiver<Report>,
}

/// When each side finished, if it had any work, and what the parts add up to.
struct Outcome {
    cpu_ms: Option<f64>,
    gpu_ms: Option<f64>,
    sum: u32,
}

impl Outcome {
    fn job_ms(&self) -> f64 {
        self.cpu_ms
            .into_iter()
            .chain(self.gpu_ms)
            .fold(0.0, f64::max)
    }
}

impl<'a> Job<'a> {
    fn new<'scope>(
        lab: &'a Lab,
        words: &'a Buffer,
        scope: &'scope Scope<'scope, 'a>,
    ) -> Result<Self> {
        // One core stays free to feed the GPU and to see it finish.
        let threads = thread::available_parallelism().map_or(1, |cores| (cores.get() - 1).max(1));
        let (report, reports) = mpsc::channel();
        let start = |_| {
            let ((worker, parts), report) = (mpsc::channel(), report.clone());
            thread::Builder::new().spawn_scoped(scope, move || work(&parts, &report))?;
            anyhow::Ok(worker)
        };
        let sum = lab.device_buffer(size_of::<u32>())?;
        Ok(Self {
            queue: lab.queue(1)?,
            pipeline: Pipeline::specialized(
                &lab.gpu,
                spirv!("study_sum.comp"),
                &[DescriptorSet::STORAGE_PAIR],
                &[ROUNDS],
            )?,
            set: DescriptorSet::new(&lab.gpu, &[Binding::Storage(words), Binding::Storage(&sum)])?,
            readback: lab.host_buffer(sum.size())?,
            sum,
            words: bytemuck::cast_slice(words.bytes()?),
            workers: (0..threads).map(start).collect::<Result<_>>()?,
            reports,
        })
    }

    /// Works through the first `count` words.
    fn run(&mut self, count: usize, share: f64) -> Result<Outcome> {
        const GONE: &str = "a worker thread has ended";
        let vectors = (count as f64 * share) as usize / 4;
        let part = Arc::new(Part {
            words: &self.words[4 * vectors..count],
            next: AtomicUsize::new(0),
        });
        let start = Instant::now();
        self.queue.submit(|commands| {
            commands.fill(&self.sum, 0);
            commands.barrier();
            commands.bind(&self.pipeline, [&self.set], vectors as u32);
            commands.dispatch((4 * vectors).div_ceil(PIECE) as u32);
            commands.barrier();
            commands.copy_buffer(&self.sum, &self.readback);
        })?;
        for worker in &self.workers {
            worker.send(part.clone()).ok().context(GONE)?;
        }
        let frame = self.queue.wait()?;
        let (mut sum, mut cpu_done) = (
            bytemuck::pod_read_unaligned::<u32>(self.readback.bytes()?),
            None,
        );
        for _ in &self.workers {
            let (own, done) = self.reports.recv().context(GONE)?;
            (sum, cpu_done) = (sum.wrapping_add(own), cpu_done.max(done));
        }
        let gpu_done = (vectors > 0).then(|| gpu_end(&frame).unwrap_or(frame.done));
        let since_start = |done: Instant| millis(done - start);
        Ok(Outcome {
            cpu_ms: cpu_done.map(since_start),
            gpu_ms: gpu_done.map(since_start),
            sum,
        })
    }
}

fn run(lab: &Lab) -> Result<Findings> {
    let size = lab.room_for(lab.size([4 * MIB, 128 * MIB], [128 * MIB, 1024 * MIB]));
    let mut words = lab.host_buffer(size)?;
    let values: &mut [u32] = bytemuck::cast_slice_mut(words.bytes_mut()?);
    (0..).zip(values).for_each(|(index, word)| *word = index);
    thread::scope(|scope| fit_and_test(lab, Job::new(lab, &words, scope)?))
}

fn fit_and_test(lab: &Lab, mut job: Job) -> Result<Findings> {
    let pieces = grow_to(
        lab.pick(20.0, 150.0),
        1..=job.words.len() / PIECE,
        |pieces| {
            let mut alone = |share| anyhow::Ok(job.run(pieces * PIECE, share)?.job_ms());
            Ok(alone(0.0)?.max(alone(1.0)?))
        },
    )?;
    let (count, threads) = (pieces * PIECE, job.workers.len());
    let expected = job.run(count, 0.0)?.sum;
    let mut measure = |share: f64| {
        let outcome = job.run(count, share)?;
        ensure!(
            outcome.sum == expected,
            "the shared job's result differs from the CPU's"
        );
        Ok(outcome)
    };

    let [cpu_alone, gpu_alone, even] = [
        Share(0.0, " (CPU alone)"),
        Share(1.0, " (GPU alone)"),
        Share(0.5, " (half each)"),
    ];
    let alone = lab.interleave(&[cpu_alone, gpu_alone], 3, [JOB], |share| {
        Ok([Some(measure(share.0)?.job_ms())])
    })?;
    let (cpu_ms, gpu_ms) = (alone[0].at(JOB)?.median, alone[1].at(JOB)?.median);
    // The sides slow each other down, so the model is fitted to joint runs around a first guess.
    let guess = (cpu_ms / (cpu_ms + gpu_ms)).clamp(0.001, 0.999);
    let trials =
        [-0.3, -0.15, 0.0, 0.15, 0.3].map(|step| Share(guess + step * guess.min(1.0 - guess), ""));
    let fitting = lab.interleave(&trials, lab.pick(3, 15), [CPU, GPU], |share| {
        measure(share.0).map(|outcome| [outcome.cpu_ms, outcome.gpu_ms])
    })?;
    let model = Model::fit(&trials, &fitting)?;

    let cases = [
        cpu_alone,
        gpu_alone,
        even,
        Share(model.balance(), " (the model's)"),
    ];
    let rows = lab.interleave(
        &cases,
        lab.pick(7, 21),
        [CPU, GPU, JOB, PREDICTED, GAP],
        |share| {
            let outcome = measure(share.0)?;
            let gap = outcome
                .cpu_ms
                .zip(outcome.gpu_ms)
                .map(|(cpu, gpu)| (cpu - gpu).abs() / outcome.job_ms());
            Ok([
                outcome.cpu_ms,
                outcome.gpu_ms,
                Some(outcome.job_ms()),
                Some(model.job_ms(share.0)),
                gap,
            ])
        },
    )?;
    let test = Table {
        title: "New runs, to test the model".into(),
        cases: "GPU's share",
        legend: "\"gap\" is the time between the two finishes, either way, as a share of the job.",
        rows,
    };
    let curve = |column: Column| {
        Series::of(
            column.heading,
            trials.map(|share| share.0),
            &fitting,
            column,
        )
    };
    let mut findings = Findings {
        method: format!(
            "The job is to add up a hash of each word in {} of host memory. The GPU reads its part where it is, while {threads} CPU thread{} the rest. Every run must give the same sum.",
            bytes(count * size_of::<u32>()),
            if threads == 1 { " takes" } else { "s take" }
        ),
        charts: vec![
            Chart {
                title: "Finishing times in the trials".into(),
                unit: Unit::Ms,
                marks: Marks::Lines {
                    x: Axis {
                        name: test.cases,
                        unit: Unit::Share,
                    },
                    logarithmic: false,
                    series: [CPU, GPU].map(curve).into(),
                },
            },
            Chart::bars("The job, by the GPU's share", &test.rows, JOB),
        ],
        ..Findings::default()
    };
    conclude(&mut findings, model, &test)?;
    let fitting = Table {
        title: "Trials, to fit the model".into(),
        cases: test.cases,
        legend: "",
        rows: fitting,
    };
    findings.tables = vec![fitting, test];
    Ok(findings)
}

fn conclude(findings: &mut Findings, model: Model, test: &Table) -> Result<()> {
    let [cpu, gpu, _, shared] = &test.rows[..] else {
        bail!("a case is missing");
    };
    let (cpu, gpu, job, gap) = (cpu.at(JOB)?, gpu.at(JOB)?, shared.at(JOB)?, shared.get(GAP));
    let (share, predicted_ms) = (model.balance(), model.job_ms(model.balance()));
    findings.derive("gpu_share", share);
    findings.derive("gap", gap.map(|gap| gap.median));
    findings.derive("prediction_error", predicted_ms / job.median - 1.0);
    findings.derive("gain_over_cpu", cpu.median / job.median);
    findings.derive("gain_over_gpu", gpu.median / job.median);
    let percent = |share| Unit::Share.show(share);
    let chosen = format!(
        "With {} of the job on the GPU, as the model picks,",
        percent(share)
    );
    findings.say(match gap {
        Some(gap) => format!(
            "{} {chosen} the two finish {} of the job apart in the median run, and from {} to {} over the repeats.",
            if gap.median <= TOGETHER { "Yes." } else { "Not closely, here." },
            percent(gap.median), percent(gap.low), percent(gap.high)
        ),
        None => format!("Not here. {chosen} one side has nothing to do."),
    });
    let best_alone = if gpu.median < cpu.median { gpu } else { cpu };
    let gains = format!(
        "The shared job takes {}, against {} on the CPU alone and {} on the GPU alone",
        time(job),
        time(cpu),
        time(gpu)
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
    let line = |line: Line| {
        format!(
            "{:.2} ms + {:.2} ms x its share",
            line.intercept, line.slope
        )
    };
    findings.say(format!(
        "The model is two straight lines, CPU = {} and GPU = {}, and picks the share where they meet. It predicted {}, which is {} off.",
        line(model.cpu), line(model.gpu), Unit::Ms.show(predicted_ms), percent((predicted_ms / job.median - 1.0).abs())
    ));
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::studies::findings::made_up;

    fn fit(times: [[f64; 2]; 3]) -> Result<Model> {
        let rows = made_up([CPU, GPU], &times.map(|pair| ("", pair))).rows;
        Model::fit(&[0.6, 0.7, 0.8].map(|share| Share(share, "")), &rows)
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
