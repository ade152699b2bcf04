//! Runs a workload's frames one at a time, outside the frame loop.

use super::renderer::scene_pass;
use super::slot::Uniforms;
use super::vulkan::{Canvas, Commands, Gpu, RenderPass};
use super::work::Work;
use super::workload::Workload;
use super::{Input, Orbit, Region, Slot};
use crate::frames::FrameRing;
use anyhow::Result;
use ash::vk;
use std::sync::Arc;
use std::time::{Duration, Instant};

const EXTENT: vk::Extent2D = vk::Extent2D {
    width: 640,
    height: 360,
};

/// What one frame took, by the CPU's clock, since a device may have no timestamps.
#[derive(Clone, Copy)]
pub struct Cost {
    pub steps: Duration,
    pub picture: Duration,
}

pub struct Trial {
    // First, because dropping it waits for the frames that use the rest.
    ring: FrameRing<Slot>,
    pub work: Work,
    canvas: Canvas,
    pass: RenderPass,
    gpu: Arc<Gpu>,
}

impl Trial {
    /// The time from frame to frame in the uniforms.
    pub const DT_SECONDS: f64 = 1.0 / 16.0;

    pub fn new(
        gpu: &Arc<Gpu>,
        make: impl FnOnce(&RenderPass) -> Result<Box<dyn Workload>>,
    ) -> Result<Self> {
        let pass = scene_pass(gpu)?;
        Ok(Self {
            ring: gpu.single_ring(|| Slot::plain(gpu))?,
            work: Work::new(gpu, make(&pass)?)?,
            canvas: Canvas::new(gpu, "a trial", &pass, EXTENT)?,
            pass,
            gpu: gpu.clone(),
        })
    }

    #[cfg(test)]
    pub fn buffers(&self) -> Vec<&super::vulkan::Buffer> {
        self.work.workload().buffers(self.work.frame())
    }

    /// Runs the next frame, with this time in its uniforms.
    pub fn frame(&mut self, seconds: f64) -> Result<Cost> {
        let Self {
            ring,
            work,
            canvas,
            pass,
            gpu,
        } = self;
        let input = Input {
            seconds,
            orbit: Orbit::default(),
            cursor: None,
            view: Region::WHOLE,
            covered: false,
        };
        let mut frame = ring.begin()?;
        let id = frame.id();
        frame
            .data_mut()
            .write(&Uniforms::new(id, 0, &input, Self::DT_SECONDS, EXTENT))?;
        work.feed(&mut frame)?;
        work.record_steps(&Commands::of(gpu, &mut frame)?, frame.data(), true);
        let began = Instant::now();
        frame.finish()?;
        ring.drain()?;
        let steps = began.elapsed();

        let mut frame = ring.begin()?;
        let commands = Commands::of(gpu, &mut frame)?;
        work.record_plot(&commands, frame.data());
        commands.barrier();
        commands.render(pass, &canvas.framebuffer, EXTENT.into(), [0.0; 4], || {
            work.record_draw(&commands, frame.data(), EXTENT)
        });
        frame.finish()?;
        ring.drain()?;
        Ok(Cost {
            steps,
            picture: began.elapsed() - steps,
        })
    }
}
