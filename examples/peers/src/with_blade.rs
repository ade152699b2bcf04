//! As blade's examples have it: one encoder with a buffer for each frame in flight, and the uniform
//! as plain data.

use crate::Peer;
use crate::common::{Result, step::State};
use blade_graphics::{self as blade, ShaderBindable as _, ShaderData};
use std::collections::VecDeque;

const SHADER: &str = concat!(
    "var<uniform> seed: u32;",
    "var<storage, read_write> values: array<u32, 64>;",
    include_str!("step.wgsl")
);

struct Bindings {
    seed: u32,
    values: blade::BufferPiece,
}

impl ShaderData for Bindings {
    fn layout() -> blade::ShaderDataLayout {
        let seed = blade::ShaderBinding::Plain {
            size: size_of::<u32>() as u32,
        };
        blade::ShaderDataLayout {
            bindings: vec![("seed", seed), ("values", blade::ShaderBinding::Buffer)],
        }
    }

    fn fill(&self, mut context: blade::PipelineContext) {
        self.seed.bind_to(&mut context, 0);
        self.values.bind_to(&mut context, 1);
    }
}

pub struct Blade {
    context: blade::Context,
    pipeline: blade::ComputePipeline,
    encoder: blade::CommandEncoder,
    state: blade::Buffer,
    in_flight: VecDeque<blade::SyncPoint>,
    depth: usize,
}

impl Blade {
    pub fn new(depth: u32) -> Result<Self> {
        // SAFETY: it loads the system's Vulkan loader.
        let context = unsafe { blade::Context::init(Default::default()) }?;
        let shader = context.create_shader(blade::ShaderDesc {
            source: SHADER,
            naga_module: None,
        });
        let pipeline = context.create_compute_pipeline(blade::ComputePipelineDesc {
            name: "step",
            data_layouts: &[&Bindings::layout()],
            compute: shader.at("main"),
        });
        let encoder = context.create_command_encoder(blade::CommandEncoderDesc {
            name: "frames",
            buffer_count: depth,
            manual_barriers: false,
        });
        let state = context.create_buffer(blade::BufferDesc {
            name: "state",
            size: size_of::<State>() as u64,
            memory: blade::Memory::Shared,
        });
        // SAFETY: shared memory is mapped, and the buffer has this size.
        unsafe { state.data().write_bytes(0, size_of::<State>()) };
        Ok(Self {
            context,
            pipeline,
            encoder,
            state,
            in_flight: VecDeque::new(),
            depth: depth as usize,
        })
    }

    fn wait_until(&mut self, most: usize) -> Result<()> {
        let excess = self.in_flight.len().saturating_sub(most);
        for point in self.in_flight.drain(..excess) {
            self.context.wait_for(&point, u32::MAX)?;
        }
        Ok(())
    }
}

impl Peer for Blade {
    fn device(&self) -> Result<String> {
        Ok(self.context.device_information().device_name.clone())
    }

    fn wait(&mut self) -> Result<()> {
        self.wait_until(self.depth - 1)
    }

    fn frame(&mut self, seed: u32, dispatches: u32, side: u32) -> Result<()> {
        self.encoder.start();
        {
            let mut pass = self.encoder.compute("step");
            for index in 0..dispatches {
                if index > 0 {
                    pass.barrier();
                }
                // A barrier ends the pipeline's scope, and its bindings with it.
                let mut bound = pass.with(&self.pipeline);
                bound.bind(
                    0,
                    &Bindings {
                        seed,
                        values: self.state.into(),
                    },
                );
                bound.dispatch([1, side, side]);
            }
        }
        self.in_flight
            .push_back(self.context.submit(&mut self.encoder));
        Ok(())
    }

    fn drain(&mut self) -> Result<()> {
        self.wait_until(0)
    }

    fn state(&mut self) -> Result<State> {
        self.drain()?;
        // SAFETY: the buffer is mapped, and the GPU is done with it.
        Ok(unsafe { self.state.data().cast::<State>().read_unaligned() })
    }
}

impl Drop for Blade {
    fn drop(&mut self) {
        // If this fails, the device is lost and uses nothing.
        let _ = self.drain();
        self.context.destroy_buffer(self.state);
        self.context.destroy_command_encoder(&mut self.encoder);
        self.context.destroy_compute_pipeline(&mut self.pipeline);
    }
}
