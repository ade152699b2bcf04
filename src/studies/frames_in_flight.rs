//! The demo's own frame loop, by depth, image count and load.

use super::Study;
use super::findings::{Column, Findings, Results, Row};
use super::lab::{Interrupted, Lab, Named};
use crate::engine::ports::{Controls, Event, Request, Sink};
use crate::engine::{Engine, Input, Orbit, Region};
use crate::lessons::{Case, MANY_IMAGES};
use crate::metrics::{self, Latency, Unit};
use crate::timing::{AnnotatedRecord, AnnotatedStatistics, Load, Mode, Phase, Script, Settings};
use crate::{session, workloads};
use anyhow::{Context as _, Result, ensure};
use ash::vk;
use std::cell::{Cell, RefCell};

pub const STUDY: Study = Study {
    name: "frames-in-flight",
    question: "Do I need a uniform buffer for each swapchain image, or for each frame in flight?",
    run,
};

const GPU_MS: f64 = 2.0;
const LIGHT_CPU_MS: f64 = 0.5;
/// One virtual display that holds the frames back, and one that cannot.
const SLOW_HZ: f64 = 240.0;
const FAST_HZ: f64 = 1000.0;

const RATE: Column = Column::of(metrics::FPS.labelled("rate"));
const LATENCY: Column = Column::of(metrics::LATENCY);
const GPU_IDLE: Column = Column::of(metrics::GPU_IDLE);
const UNIFORMS: Column = Column::of(metrics::UNIFORM_BUFFERS.labelled("buffers"));
const SLOT_MEMORY: Column = Column::new("slot_bytes", "in slots", Unit::Bytes);
const MEMORY: Column = Column::new("allocated_bytes", "all memory", Unit::Bytes);

const ACQUIRE: Column = Column::ms("acquire_wait_ms", "wait in acquire");
const STILL_RUNNING: Column =
    Column::share("previous_frame_running", "previous frame still running");
const STALE: Column = Column::of(metrics::STALE_SHARE);

/// Gives the frame loop its settings and keeps its records, as the window and the recorder do.
struct Observer {
    request: Request,
    records: RefCell<Vec<AnnotatedRecord>>,
    slot_bytes: Cell<usize>,
}

impl Controls for Observer {
    fn request(&self) -> Request {
        self.request
    }

    fn quitting(&self) -> bool {
        session::quitting()
    }

    /// The request never changes during a run.
    fn revert(&self, _: Settings) {}

    fn sample(&self, _: u64, at_ms: f64) -> Input {
        Input {
            seconds: at_ms / 1e3,
            orbit: Orbit::default(),
            cursor: None,
            view: Region::WHOLE,
            covered: false,
        }
    }
}

impl Sink for Observer {
    fn send(&self, event: Event) {
        match event {
            Event::Frame(record) => self.records.borrow_mut().push(record),
            Event::Configured(setup) => self.slot_bytes.set(setup.slot_bytes),
            _ => {}
        }
    }
}

struct Bench<'a> {
    engine: Engine,
    extent: vk::Extent2D,
    /// The first half of them are the warm-up.
    frames: usize,
    lab: &'a Lab,
}

impl Bench<'_> {
    fn run(&mut self, settings: Settings) -> Result<Observer> {
        let observer = Observer {
            request: Request {
                settings,
                extent: self.extent,
                monitor_hz: None,
                hold_load: false,
                spike: false,
                screenshot: false,
            },
            records: Vec::with_capacity(self.frames).into(),
            slot_bytes: Cell::new(0),
        };
        let script = Script::with_costs(vec![(0.0, 0.0); self.frames].into(), None);
        ensure!(
            !self.engine.run(&script, &observer, &observer)?.quit,
            Interrupted
        );
        let stale = observer
            .records
            .borrow()
            .iter()
            .any(|record| record.stale_uniform);
        ensure!(
            !stale || !settings.mode.is_correct(),
            "a frame read stale uniforms under {}",
            settings.mode
        );
        Ok(observer)
    }

    /// Each way of holding frames back, with each number of images, under one load.
    fn grid(&mut self, title: String, base: Settings) -> Result<Results> {
        let depths: &[u32] = self.lab.pick(&[2], &[1, 2, 3]);
        let ways = [(Mode::WaitIdle, 1)]
            .into_iter()
            .chain(depths.iter().map(|&depth| (Mode::Fences, depth)))
            .chain([(Mode::PerImage, 1)]);
        let images: &[u32] = self.lab.pick(&[2, MANY_IMAGES], &[2, 3, MANY_IMAGES]);
        let case = |(mode, frames_in_flight), images| {
            let case = Case::new(mode, frames_in_flight, images);
            Named(name(case), case.on(base))
        };
        let cases: Vec<_> = ways
            .flat_map(|way| images.iter().map(move |&images| case(way, images)))
            .collect();
        let columns = [RATE, LATENCY, GPU_IDLE, UNIFORMS, SLOT_MEMORY, MEMORY];
        let lab = self.lab;
        let rows = lab.interleave(&cases, lab.pick(3, 5), columns, |&Named(_, settings)| {
            let observer = self.run(settings)?;
            let summary = AnnotatedStatistics::from_iter(&*observer.records.borrow()).summary();
            let depth = f64::from(settings.depth());
            Ok([
                summary.fps,
                Latency::headline([&summary]).metric.value(&summary),
                summary.gpu_idle,
                metrics::UNIFORM_BUFFERS.value(&summary),
                Some(depth * observer.slot_bytes.get() as f64),
                Some(lab.gpu.allocated_bytes() as f64),
            ])
        })?;
        let legend = match base.refresh_hz {
            Some(_) => "\"latency\" runs from the input to the virtual display.",
            None => {
                "\"latency\" runs from the input, at the start of a frame's CPU work, to the end of its GPU work. \"buffers\" counts uniform buffers."
            }
        };
        Ok(Results {
            title,
            cases: "frames",
            legend,
            rows,
        })
    }

    /// A program with one uniform buffer, and nothing but acquire to hold it back.
    fn trusting_acquire(&mut self, base: Settings) -> Result<Results> {
        let cases = [SLOW_HZ, FAST_HZ].map(|hz| Named(format!("{hz} Hz"), hz));
        let (lab, columns) = (self.lab, [ACQUIRE, STILL_RUNNING, STALE]);
        let rows = lab.interleave(&cases, lab.pick(3, 7), columns, |&Named(_, hz)| {
            let settings = Settings {
                refresh_hz: Some(hz),
                ..Case::TRUSTING_ACQUIRE.on(base)
            };
            let records = self.run(settings)?.records.into_inner();
            let mean = |of: fn(&AnnotatedRecord, &AnnotatedRecord) -> Option<f64>| {
                let measured = records.windows(2).filter(|pair| !pair[1].warmup);
                let sum: Option<f64> = measured.clone().map(|pair| of(&pair[0], &pair[1])).sum();
                Some(sum? / measured.count() as f64)
            };
            Ok([
                mean(|_, frame| Some(frame.phase_ms(Phase::AcquireWait))),
                mean(|previous, _| {
                    let wait = previous.spans(Phase::AcquireWait).last();
                    let acquired_ms = wait.map_or(previous.submit_ms(), |wait| wait.end_ms);
                    Some(f64::from(previous.gpu_end_ms()? > acquired_ms))
                }),
                mean(|previous, _| Some(f64::from(previous.stale_uniform))),
            ])
        })?;
        Ok(Results {
            title:
                "One uniform buffer for all frames, trusting acquire: 3 images on a virtual display"
                    .into(),
            cases: "display",
            legend: "\"still running\" is the share of writes that came after an acquire which had returned before the GPU was done with the buffer.",
            rows,
        })
    }
}

fn name(
    Case {
        mode,
        frames_in_flight,
        images,
    }: Case,
) -> String {
    match mode {
        Mode::Fences => format!("{frames_in_flight} in flight, {images} images"),
        _ => format!("{mode}, {images} images"),
    }
}

fn run(lab: &Lab, findings: &mut Findings) -> Result<()> {
    let with_cpu = |cpu_ms| Settings {
        load: Load {
            cpu_ms,
            gpu_ms: GPU_MS,
            ..Load::default()
        },
        ..Settings::default()
    };
    let (balanced, light) = (with_cpu(GPU_MS), with_cpu(LIGHT_CPU_MS));
    let (width, height) = lab.size([(64, 48); 2], [(1280, 720); 2]);
    let mut bench = Bench {
        engine: Engine::new(
            lab.gpu.clone(),
            None,
            workloads::factory(Default::default(), &balanced),
            balanced,
        )?,
        extent: vk::Extent2D { width, height },
        frames: lab.pick(24, 40),
        lab,
    };
    let mut shown = light;
    shown.refresh_hz = Some(SLOW_HZ);
    let tables = [
        bench.grid(format!("Balanced: {}", balanced.load), balanced)?,
        bench.grid(format!("GPU-bound: {}", light.load), light)?,
        bench.grid(
            format!("On a virtual {SLOW_HZ} Hz display: {}", light.load),
            shown,
        )?,
        bench.trusting_acquire(light)?,
    ];
    findings.method = format!(
        "The demo's frame loop, offscreen at {width}x{height}, with only the added load. Each run measures {} frames after as many of warm-up.",
        bench.frames / 2
    );
    let most_images = |row: &&Row| row.case.ends_with(&format!("{MANY_IMAGES} images"));
    let [rates, latencies, ..] = tables
        .each_ref()
        .map(|table| table.rows.iter().filter(most_images));
    findings.bars("Frame rate under the balanced load", rates, RATE);
    findings.bars("Latency under the GPU-bound load", latencies, LATENCY);
    conclude(findings, &tables)?;
    findings.tables = tables.into();
    Ok(())
}

fn find(table: &Results, case: Case) -> Result<&Row> {
    let wanted = name(case);
    let row = table.rows.iter().find(|row| row.case == wanted);
    row.context("a case is missing")
}

fn conclude(findings: &mut Findings, tables: &[Results; 4]) -> Result<()> {
    let [balanced, gpu_bound, displayed, acquire] = tables;
    let two = find(gpu_bound, Case::PER_FRAME)?;
    let per_image = find(gpu_bound, Case::PER_IMAGE)?;
    let (rate, deeper_rate) = (two.at(RATE)?, per_image.at(RATE)?);
    let speed = match rate.is_below(deeper_rate) {
        true => "is faster here",
        false => "is not clearly faster",
    };
    let latency = match two.get(LATENCY).zip(per_image.get(LATENCY)) {
        Some((low, high)) if low.is_below(high) => {
            format!(", and its deeper queue raises the latency from {low} to {high}")
        }
        Some(_) => ", and its latency is not clearly higher".into(),
        None => String::new(),
    };
    findings.say(format!(
        "For each frame in flight. With {MANY_IMAGES} images and only 2 uniform buffers, each guarded by its frame's fence, no frame read the wrong uniforms. Under the GPU-bound load a buffer for each image {speed} ({deeper_rate} against {rate}){latency}."
    ));
    let idle = find(balanced, Case::new(Mode::WaitIdle, 1, MANY_IMAGES))?.at(RATE)?;
    let two = find(balanced, Case::PER_FRAME)?.at(RATE)?;
    let kept = idle.median / two.median;
    findings.derive("wait_idle_rate_share", kept);
    findings.say(if idle.is_below(two) {
        format!(
            "Waiting for an idle device after each frame makes one buffer enough, but CPU and GPU then take turns. Under the balanced load that costs {:.0}% of the frame rate: {idle} against {two} with 2 in flight.",
            (1.0 - kept) * 100.0
        )
    } else {
        format!(
            "Waiting for an idle device after each frame has no clear cost here, even under the balanced load: {idle} against {two} with 2 in flight."
        )
    });
    let latency_with = |images| {
        anyhow::Ok(
            find(
                displayed,
                Case {
                    images,
                    ..Case::PER_FRAME
                },
            )?
            .get(LATENCY),
        )
    };
    if let Some((few, many)) = latency_with(2)?.zip(latency_with(MANY_IMAGES)?) {
        let effect = if few.is_below(many) {
            "more images make a longer queue"
        } else {
            "the image count makes no clear difference"
        };
        findings.say(format!(
            "On the virtual display, {effect}: with 2 in flight the latency is {few} with 2 images and {many} with {MANY_IMAGES}."
        ));
    }
    let [slow, fast] = acquire.each()?;
    let (slow, fast) = (slow.at(STALE)?, fast.at(STALE)?);
    let shares = format!(
        "With one buffer and only acquire to hold the CPU back, {slow} of frames read another frame's uniforms on the {SLOW_HZ} Hz display and {fast} on the {FAST_HZ} Hz one"
    );
    let lesson = if slow.median == 0.0 && fast.median > 0.0 {
        "so a slow display can hide the bug"
    } else if slow.median.max(fast.median) > 0.0 {
        "so the bug shows here"
    } else {
        "so the race did not show here, though nothing prevents it"
    };
    findings.say(format!(
        "Acquire is no fence: it waits for an image, not for the GPU to finish with your buffer. {shares}, {lesson}."
    ));
    Ok(())
}
