//! The job that is shared: the GPU takes pieces from its front, and CPU threads from its back.

use crate::engine::spirv;
use crate::engine::vulkan::{Buffer, DescriptorSet, Pipeline};
use crate::studies::lab::{Lab, Submitter, gpu_end, mix};
use crate::studies::waits::Wait;
use crate::timing::millis;
use anyhow::{Context as _, Result};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, Sender, TryRecvError};
use std::thread::{self, Scope};
use std::time::Instant;

const ROUNDS: u32 = 4;
/// The words that a CPU thread takes at a time, and that a workgroup adds up.
pub const PIECE: usize = 1 << 13;
/// An instalment below this share of the job is not halved again.
const LAST_INSTALMENT: f64 = 0.04;

/// Mirrors `shaders/study_sum.comp`.
fn sum_of_hashes(words: &[u32]) -> u32 {
    let hash = |&word: &u32| (0..ROUNDS).fold(word, |value, _| mix(value));
    words.iter().map(hash).fold(0, u32::wrapping_add)
}

/// One run's pieces, which both sides claim from.
struct Pieces<'a> {
    words: &'a [u32],
    left: AtomicUsize,
    taken_by_cpu: AtomicUsize,
}

impl Pieces<'_> {
    /// Claims up to `wanted` pieces. Returns how many there were.
    fn claim(&self, wanted: usize) -> usize {
        let before = self
            .left
            .update(Relaxed, Relaxed, |left| left.saturating_sub(wanted));
        before.min(wanted)
    }

    fn next_for_cpu(&self) -> Option<&[u32]> {
        let index = (self.claim(1) == 1).then(|| self.taken_by_cpu.fetch_add(1, Relaxed))?;
        self.words.rchunks(PIECE).nth(index)
    }
}

/// A thread's sum, and when it finished its last piece, if it got any.
type PartialSum = (u32, Option<Instant>);

/// Stays awake between runs: a thread that has just woken shares a core or has a slow one, and
/// its time is then hard to predict.
fn work(runs: &Receiver<Arc<Pieces>>, reports: &Sender<PartialSum>) {
    loop {
        match runs.try_recv() {
            Ok(shared) => {
                let (mut sum, mut done) = (0u32, None);
                while let Some(piece) = shared.next_for_cpu() {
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

/// How the GPU gets its share.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Delivery {
    AtOnce,
    /// Half at a time, each time as the share of what is still to do. That corrects for a side
    /// that runs faster or slower than foreseen.
    Instalments,
}

/// When each side finished, if it had any work, and what the parts add up to.
pub struct JobResult {
    pub cpu_ms: Option<f64>,
    pub gpu_ms: Option<f64>,
    pub sum: u32,
}

impl JobResult {
    pub fn job_ms(&self) -> f64 {
        self.cpu_ms
            .into_iter()
            .chain(self.gpu_ms)
            .fold(0.0, f64::max)
    }
}

pub struct Job<'a> {
    queue: Submitter<'a>,
    pipeline: Pipeline,
    set: DescriptorSet,
    sum: Buffer,
    readback: Buffer,
    words: &'a [u32],
    workers: Vec<Sender<Arc<Pieces<'a>>>>,
    reports: Receiver<PartialSum>,
    wait: Wait,
}

impl<'a> Job<'a> {
    pub fn new<'scope>(
        lab: &'a Lab,
        words: &'a Buffer,
        scope: &'scope Scope<'scope, 'a>,
    ) -> Result<Self> {
        // One core stays free to feed the GPU, if there is one to spare.
        let spare_cores = thread::available_parallelism().map_or(0, |cores| cores.get() - 1);
        let (report, reports) = mpsc::channel();
        let start = |_| {
            let ((worker, runs), report) = (mpsc::channel(), report.clone());
            thread::Builder::new().spawn_scoped(scope, move || work(&runs, &report))?;
            anyhow::Ok(worker)
        };
        let sum = lab.device_buffer(size_of::<u32>())?;
        let sets = [DescriptorSet::STORAGE_PAIR];
        Ok(Self {
            queue: lab.queue(2)?,
            pipeline: Pipeline::specialized(&lab.gpu, spirv!("study_sum.comp"), &sets, &[ROUNDS])?,
            set: lab.storage_pair(words, &sum)?,
            readback: lab.host_buffer(sum.size())?,
            sum,
            words: bytemuck::cast_slice(words.bytes()?),
            workers: (0..spare_cores.max(1)).map(start).collect::<Result<_>>()?,
            reports,
            wait: if spare_cores > 0 {
                Wait::Spin
            } else {
                Wait::Block
            },
        })
    }

    pub fn threads(&self) -> usize {
        self.workers.len()
    }

    pub fn most_pieces(&self) -> usize {
        self.words.len() / PIECE
    }

    /// Works through the first `pieces`, with `share` of them meant for the GPU.
    pub fn run(&mut self, pieces: usize, share: f64, delivery: Delivery) -> Result<JobResult> {
        const GONE: &str = "a worker thread has ended";
        let shared = Arc::new(Pieces {
            words: &self.words[..pieces * PIECE],
            left: pieces.into(),
            taken_by_cpu: 0.into(),
        });
        // `running` is the instalment that the GPU has only just begun.
        let next_instalment = |running: usize| {
            let to_do = (shared.left.load(Relaxed) + running) as f64;
            let due = ((to_do * share).round() as usize).saturating_sub(running);
            let last = delivery == Delivery::AtOnce
                || due < 2
                || (due as f64) < pieces as f64 * LAST_INSTALMENT;
            (shared.claim(if last { due } else { due / 2 }), last)
        };
        let start = Instant::now();
        let (mut count, mut last) = next_instalment(0);
        self.submit(0, count)?;
        for worker in &self.workers {
            worker.send(shared.clone()).ok().context(GONE)?;
        }
        let mut on_gpu = count;
        while !last {
            if self.queue.ring.in_flight() > 1 {
                self.wait.until_finished(&mut self.queue)?;
            }
            (count, last) = next_instalment(count);
            if count > 0 {
                self.submit(on_gpu, count)?;
                on_gpu += count;
            }
        }

        let frame = self.queue.wait()?;
        let (mut sum, mut cpu_done): PartialSum =
            (bytemuck::pod_read_unaligned(self.readback.bytes()?), None);
        for _ in &self.workers {
            let (own, done) = self.reports.recv().context(GONE)?;
            (sum, cpu_done) = (sum.wrapping_add(own), cpu_done.max(done));
        }
        let gpu_done = (on_gpu > 0).then(|| gpu_end(&frame).unwrap_or(frame.done));
        let since_start = |done: Instant| millis(done - start);
        Ok(JobResult {
            cpu_ms: cpu_done.map(since_start),
            gpu_ms: gpu_done.map(since_start),
            sum,
        })
    }

    fn submit(&mut self, first: usize, pieces: usize) -> Result<()> {
        let vectors = [first, first + pieces].map(|piece| (piece * PIECE / 4) as u32);
        self.queue.submit(|commands| {
            if first == 0 {
                commands.fill(&self.sum, 0);
                commands.barrier();
            }
            commands.bind(&self.pipeline, [&self.set], vectors);
            commands.dispatch(pieces as u32);
            commands.barrier();
            commands.copy_buffer(&self.sum, &self.readback);
        })
    }
}
