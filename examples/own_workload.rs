//! The whole `inflight` program around a workload of your own.
//!
//! `cargo run --release --example own_workload -- compare`

mod common;

use ash::vk;
use common::step::{self, Step, Uniforms};
use common::{Result, gpu::Factory};
use inflight::custom::{Handles, Workload};

struct Generators {
    step: Step,
    factory: Factory,
}

impl Workload for Generators {
    const NAME: &str = "generators";
    type Slot = Uniforms;

    fn new(handles: Handles<'_>) -> Result<Self> {
        let factory = Factory {
            context: handles.context.clone(),
            instance: handles.instance.clone(),
            physical_device: handles.physical_device,
            queue_families: handles.queue_families.to_vec(),
        };
        Ok(Self {
            step: Step::new(&factory)?,
            factory,
        })
    }

    fn slot(&self) -> Result<Uniforms> {
        self.step.uniforms(&self.factory)
    }

    fn reset(&mut self, _: vk::CommandBuffer) {
        self.step.state.write([0; _]);
    }

    fn write(&mut self, slot: &mut Uniforms, frame: u64) {
        slot.seed.write(frame as u32);
    }

    fn record(&self, commands: vk::CommandBuffer, slot: &Uniforms) {
        self.step.record(commands, slot);
    }

    fn checksum(&self) -> u64 {
        step::hash(&self.step.state.read())
    }
}

fn main() -> std::process::ExitCode {
    inflight::custom::main::<Generators>()
}
