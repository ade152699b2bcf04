//! The recorder's thread: it carries out one command, and has the frame thread make its runs.

use super::frame_thread::{FrameThread, LeftBehind};
use super::recorder::{Outbox, Recorder};
use super::tour::Tour;
use super::{Bench, Files, Guidance, Recording, Session, fail, has_failed, quitting};
use crate::engine::vulkan::{Adapter, Extension, Gpu, Instance, Surface, ValidationErrors};
use crate::engine::{Engine, Outcome, PresentWatch};
use crate::lock;
use crate::overlay::{self, Painter};
use crate::report::{CpuWork, Drawn, Origin, Run, output, write_png};
use crate::timing::{Analysis, Script, Settings};
use crate::workloads;
use anyhow::{Context as _, Result, anyhow};
use ash::vk;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::thread::{Builder, JoinHandle};
use std::time::Duration;

/// How to set a session up.
#[derive(Clone)]
pub struct Launch {
    pub device: Option<String>,
    pub validate: bool,
    pub disabled: Vec<Extension>,
    pub settings: Settings,
    pub guidance: Guidance,
    /// How long to stay in each mode, if the run is to go through them all.
    pub tour: Option<Duration>,
    pub workloads: workloads::Options,
    pub resolution: Option<vk::Extent2D>,
    /// The overlay to draw on every frame. A window always has one.
    pub overlay: Option<overlay::Size>,
    pub files: Files,
    pub screenshot: Option<PathBuf>,
}

/// A command in progress.
pub struct Job<R> {
    pub session: Arc<Session>,
    /// The longest side that the device can draw to.
    pub largest_side: u32,
    thread: JoinHandle<Result<R>>,
    validation: Option<ValidationErrors>,
}

impl<R: Send + 'static> Job<R> {
    /// Opens the device and starts `work` on a thread of its own.
    pub fn start(
        launch: Launch,
        instance: Arc<Instance>,
        window: Option<(Surface, PresentWatch)>,
        extent: vk::Extent2D,
        work: impl FnOnce(&mut Runner) -> Result<R> + Send + 'static,
    ) -> Result<Self> {
        let (surface, watch) = window.unzip();
        let (gpu, swapchain) = Gpu::new(&instance, surface, launch.device.as_deref())?;
        gpu.context.hurry_when(quitting);
        let (settings, largest_side) = (launch.settings, gpu.context.largest_target());
        let session = Arc::new(Session::new(
            &gpu.adapter,
            (settings, launch.guidance),
            extent,
            launch.overlay.unwrap_or_default(),
        ));
        let validation = instance.validation_errors();
        let (recorder, outbox) = Recorder::new(
            Recording::new(launch.files.clone(), &Origin::of(&gpu.adapter)),
            launch.overlay.is_some() || launch.screenshot.is_some(),
            launch.tour.map(|stay| Tour::new(stay, settings.mode)),
        );
        let (shared, errors) = (session.clone(), validation.clone());
        let thread = Builder::new().name("recorder".into()).spawn(move || {
            let _over = Finally(|| shared.is_over.store(true, Ordering::Relaxed));
            let (adapter, context) = (gpu.adapter.clone(), gpu.context.clone());
            let (watch, options) = (watch.unwrap_or_default(), launch.workloads.clone());
            let window = swapchain.map(|swapchain| (swapchain, watch.clone()));
            let frames = FrameThread::start(context, watch, move || {
                Engine::new(
                    gpu,
                    window,
                    workloads::factory(options, &settings),
                    settings,
                )
            })?;
            let mut runner = Runner {
                frames,
                adapter,
                session: shared.clone(),
                recorder,
                outbox,
                validation: errors,
            };
            let result = runner.carry_out(&launch, work);
            let complete = result.is_ok() && !runner.is_interrupted(&launch);
            // Before the device goes, which may take long if it has failed.
            match runner.recorder.recording.finish(complete) {
                Err(error) if result.is_ok() => fail(error),
                _ => {}
            }
            result
        })?;
        Ok(Self {
            session,
            largest_side,
            thread,
            validation,
        })
    }

    /// The work's result, and the count of validation errors once the device is gone.
    pub fn join(self) -> Result<(R, Option<u64>)> {
        let result = self
            .thread
            .join()
            .map_err(|_| anyhow!("the recorder thread panicked"))??;
        Ok((result, self.validation.map(|errors| errors.count())))
    }
}

pub struct Runner {
    frames: FrameThread,
    adapter: Adapter,
    session: Arc<Session>,
    recorder: Recorder,
    outbox: Outbox,
    validation: Option<ValidationErrors>,
}

impl Runner {
    pub fn adapter(&self) -> &Adapter {
        &self.adapter
    }

    /// Runs frames from the workload's seed, with the recorder beside them.
    pub fn measure(&mut self, script: &Script) -> Result<Run> {
        let errors = |validation: &Option<ValidationErrors>| {
            validation.as_ref().map(ValidationErrors::count)
        };
        let errors_before = errors(&self.validation);
        let (session, mut analysis) = (&*self.session, Analysis::default());
        self.recorder.recording.begin_run(script);
        let (own_script, controls, sink) =
            (script.clone(), self.session.clone(), self.outbox.clone());
        let outcome = self.frames.call(
            move |engine| engine.run(&own_script, &*controls, &sink),
            || self.recorder.record(session, &mut analysis),
        );
        self.recorder.end_run(session, &mut analysis);
        let checksum = outcome.as_ref().ok().and_then(|outcome| outcome.checksum);
        // Where a tour or a lesson has got to depends on timing.
        let checksum = checksum
            .filter(|_| self.recorder.tour.is_none() && lock(&session.guide).course().is_none());
        let written = self.recorder.recording.end_run(checksum);
        let (summary, profile) = analysis.finish();
        let quit = match outcome {
            Ok(Outcome { quit, .. }) => quit,
            Err(error) if error.is::<LeftBehind>() => {
                eprintln!("note: {error}; the figures lack only the frames in flight");
                true
            }
            Err(error) if summary.settings.is_none() => return Err(error),
            Err(error) => {
                fail(error);
                true
            }
        };
        written.unwrap_or_else(fail);
        let setup = lock(&session.history)
            .setup()
            .cloned()
            .context("the window never had any area to draw in")?;
        Ok(Run {
            origin: Origin::of(&self.adapter),
            settings: setup.settings,
            drawn: Some(Drawn {
                extent: setup.extent,
                workload_size: setup.workload_size,
            }),
            load_file: script.name().map(Into::into),
            cpu_work: match script.cpu_is_upper_bound {
                true => CpuWork::AtMost,
                false => CpuWork::Known,
            },
            notes: Vec::new(),
            summary,
            profile,
            checksum,
            validation_errors: errors(&self.validation)
                .zip(errors_before)
                .map(|(after, before)| after - before),
            quit: quit || has_failed(),
        })
    }

    /// As [`Bench::run`], but leaves no rows in the capture.
    pub fn probe(&mut self, settings: Settings, script: &Script) -> Result<Run> {
        self.recorder.probing = true;
        let run = self.run(settings, script);
        self.recorder.probing = false;
        run
    }

    fn carry_out<R>(
        &mut self,
        launch: &Launch,
        work: impl FnOnce(&mut Self) -> Result<R>,
    ) -> Result<R> {
        if launch.overlay.is_some() {
            self.attach_overlay()?;
        }
        let (controls, sink) = (self.session.clone(), self.outbox.clone());
        (self.frames).call(move |engine| engine.prepare(&*controls, &sink), || false)?;
        let result = work(self)?;
        // After the run, so that asking for a picture does not change the figures in it.
        if let Some(path) = launch.screenshot.as_ref().filter(|_| !has_failed()) {
            let saved = self.save_screenshot(path, !self.is_interrupted(launch));
            saved.context("no screenshot").unwrap_or_else(fail);
        }
        Ok(result)
    }

    fn save_screenshot(&mut self, path: &Path, complete: bool) -> Result<()> {
        self.attach_overlay()?;
        self.session.build_overlay_unattended();
        let (controls, mut png) = (self.session.clone(), Vec::new());
        let picture = (self.frames).call(move |engine| engine.screenshot(&*controls), || false)?;
        write_png(&picture, &mut png)?;
        output::write_if(complete, path, png)
    }

    /// Quitting is how a window's run is meant to end, but not a comparison.
    fn is_interrupted(&self, launch: &Launch) -> bool {
        let is_meant =
            launch.settings.present_mode.is_some() && !lock(&self.session.history).comparing;
        has_failed() || (quitting() && !is_meant)
    }

    fn attach_overlay(&mut self) -> Result<()> {
        let mailbox = self.session.mailbox.clone();
        let attach = move |engine: &mut Engine| {
            engine.attach_overlay(|gpu, pass| Ok(Box::new(Painter::new(gpu, pass, mailbox)?)))
        };
        self.frames.call(attach, || false)
    }
}

impl Bench for Runner {
    fn run(&mut self, settings: Settings, script: &Script) -> Result<Run> {
        self.session.impose(settings);
        self.measure(script)
    }

    fn show_runs(&self, done: u64, total: u64) {
        self.session.runs[0].store(done, Ordering::Relaxed);
        self.session.runs[1].store(total, Ordering::Relaxed);
    }

    fn expect_frames(&self, frames: Option<u64>) {
        let done = self.session.progress[0].load(Ordering::Relaxed);
        self.session.progress[1].store(frames.map_or(0, |frames| done + frames), Ordering::Relaxed);
    }
}

/// Runs even during a panic, after which the window would otherwise stay open for ever.
struct Finally<F: FnMut()>(F);

impl<F: FnMut()> Drop for Finally<F> {
    fn drop(&mut self) {
        self.0();
    }
}
