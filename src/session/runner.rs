//! The frame thread: it owns the engine and carries out one command's runs.

use super::recorder::{Outbox, Recorder};
use super::tour::Tour;
use super::{Bench, Files, Recording, Session, quitting};
use crate::engine::vulkan::{Adapter, Extension, Gpu, Instance, Surface, ValidationErrors};
use crate::engine::{Engine, PresentWatch};
use crate::lock;
use crate::overlay::{self, Painter};
use crate::report::{Drawn, Origin, Run, output, write_png};
use crate::timing::{Load, Script, Settings};
use crate::workloads;
use anyhow::{Context as _, Result, anyhow};
use ash::vk;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{Builder, JoinHandle};
use std::time::Duration;

/// How to set a session up.
#[derive(Clone)]
pub struct Launch {
    pub device: Option<String>,
    pub validate: bool,
    pub disabled: Vec<Extension>,
    pub settings: Settings,
    /// Whether to add a load that makes overlap easy to see on the chosen device.
    pub demo_load: bool,
    /// How long to stay in each mode, if the run is to go through them all.
    pub tour: Option<Duration>,
    pub workloads: workloads::Options,
    pub resolution: Option<vk::Extent2D>,
    /// The overlay to draw on every frame. A window always has one.
    pub overlay: Option<overlay::Size>,
    pub files: Files,
    pub screenshot: Option<PathBuf>,
}

/// A command in progress on the frame thread.
pub struct Job<R> {
    pub session: Arc<Session>,
    thread: JoinHandle<Result<R>>,
    validation: Option<ValidationErrors>,
}

impl<R: Send + 'static> Job<R> {
    /// Opens the device and starts `work` on the frame thread.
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
        let mut settings = launch.settings;
        if launch.demo_load {
            // A software device needs no added GPU load: the scene alone keeps it busy.
            let (cpu_ms, gpu_ms) = if gpu.adapter.is_software() {
                (18.0, 0.0)
            } else {
                (4.0, 4.0)
            };
            settings.load = Load {
                cpu_ms,
                gpu_ms,
                ..settings.load
            };
        }
        let session = Arc::new(Session::new(
            &gpu.adapter,
            settings,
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
        let thread = Builder::new().name("frames".into()).spawn(move || {
            let adapter = gpu.adapter.clone();
            let engine = Engine::new(
                gpu,
                swapchain.zip(watch),
                workloads::factory(launch.workloads.clone(), &settings),
                settings,
            )?;
            let mut runner = Runner {
                engine,
                adapter,
                session: shared,
                recorder,
                outbox,
                validation: errors,
            };
            let result = runner.carry_out(&launch, work);
            let complete = result.is_ok() && !runner.is_interrupted(&launch);
            // Before the device goes, which may take long if it has failed.
            let finished = runner.recorder.recording.finish(complete);
            result.and_then(|result| finished.map(|()| result))
        })?;
        Ok(Self {
            session,
            thread,
            validation,
        })
    }

    pub fn is_finished(&self) -> bool {
        self.thread.is_finished()
    }

    /// The work's result, and the count of validation errors once the device is gone.
    pub fn join(self) -> Result<(R, Option<u64>)> {
        let result = self
            .thread
            .join()
            .map_err(|_| anyhow!("the frame thread panicked"))??;
        Ok((result, self.validation.map(|errors| errors.count())))
    }
}

pub struct Runner {
    engine: Engine,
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
        let (session, done) = (&*self.session, AtomicBool::new(false));
        self.recorder.recording.begin_run(script);
        let (outcome, analysis) = std::thread::scope(|scope| -> Result<_> {
            let record = || self.recorder.record(session, &done);
            let recorder = Builder::new()
                .name("recorder".into())
                .spawn_scoped(scope, record)?;
            let outcome = {
                let _stop = Finally(|| {
                    done.store(true, Ordering::Release);
                    recorder.thread().unpark();
                });
                self.engine.run(script, session, &self.outbox)
            };
            let analysis = recorder
                .join()
                .map_err(|_| anyhow!("the recorder thread panicked"))?;
            Ok((outcome, analysis))
        })?;
        let checksum = outcome.as_ref().ok().and_then(|outcome| outcome.checksum);
        // Where a tour has got to depends on timing.
        let checksum = checksum.filter(|_| self.recorder.tour.is_none());
        let written = self.recorder.recording.end_run(checksum);
        let (outcome, (summary, profile)) = (outcome?, analysis.finish());
        written?;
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
            notes: Vec::new(),
            summary,
            profile,
            checksum,
            validation_errors: errors(&self.validation)
                .zip(errors_before)
                .map(|(after, before)| after - before),
            quit: outcome.quit,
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
        self.engine.prepare(&*self.session, &self.outbox)?;
        let result = work(self)?;
        if let Some(path) = &launch.screenshot {
            // After the run, so that asking for a picture does not change the figures in it.
            self.attach_overlay()?;
            self.session.build_overlay_unattended();
            let mut png = Vec::new();
            write_png(&self.engine.screenshot(&*self.session)?, &mut png)?;
            output::write_if(!self.is_interrupted(launch), path, png)?;
        }
        Ok(result)
    }

    /// Quitting is how a window's run is meant to end, but not a comparison.
    fn is_interrupted(&self, launch: &Launch) -> bool {
        quitting()
            && (launch.settings.present_mode.is_none() || lock(&self.session.history).comparing)
    }

    fn attach_overlay(&mut self) -> Result<()> {
        self.engine.attach_overlay(|gpu, pass| {
            Ok(Box::new(Painter::new(
                gpu,
                pass,
                self.session.mailbox.clone(),
            )?))
        })
    }
}

impl Bench for Runner {
    fn run(&mut self, settings: Settings, script: &Script) -> Result<Run> {
        self.session.impose(settings);
        self.measure(script)
    }

    fn expect_frames(&self, frames: Option<u64>) {
        let done = self.session.progress[0].load(Ordering::Relaxed);
        self.session.progress[1].store(frames.map_or(0, |frames| done + frames), Ordering::Relaxed);
    }
}

/// Runs even during a panic, which would otherwise wait for the recorder for ever.
struct Finally<F: FnMut()>(F);

impl<F: FnMut()> Drop for Finally<F> {
    fn drop(&mut self) {
        self.0();
    }
}
