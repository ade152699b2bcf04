//! As wgpu's examples have it: `write_buffer`, one encoder, one pass and one submit.

use crate::Peer;
use crate::common::{Result, step::State};
use std::collections::VecDeque;
use wgpu::BufferUsages as Usage;

const SHADER: &str = concat!(
    "@group(0) @binding(0) var<uniform> seed: u32;",
    "@group(0) @binding(1) var<storage, read_write> values: array<u32, 64>;",
    include_str!("step.wgsl")
);

pub struct Wgpu {
    name: String,
    device: wgpu::Device,
    queue: wgpu::Queue,
    pipeline: wgpu::ComputePipeline,
    group: wgpu::BindGroup,
    seed: wgpu::Buffer,
    state: wgpu::Buffer,
    in_flight: VecDeque<wgpu::SubmissionIndex>,
    depth: usize,
}

fn buffer(device: &wgpu::Device, size: usize, usage: Usage) -> wgpu::Buffer {
    device.create_buffer(&wgpu::BufferDescriptor {
        label: None,
        size: size as u64,
        usage,
        mapped_at_creation: false,
    })
}

impl Wgpu {
    pub fn new(depth: u32) -> Result<Self> {
        let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle());
        let fastest = wgpu::RequestAdapterOptions {
            power_preference: wgpu::PowerPreference::HighPerformance,
            ..Default::default()
        };
        let adapter = pollster::block_on(instance.request_adapter(&fastest))?;
        let (device, queue) = pollster::block_on(adapter.request_device(&Default::default()))?;
        let module = device.create_shader_module(wgpu::ShaderModuleDescriptor {
            label: None,
            source: wgpu::ShaderSource::Wgsl(SHADER.into()),
        });
        let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: None,
            layout: None,
            module: &module,
            entry_point: None,
            compilation_options: Default::default(),
            cache: None,
        });
        let seed = buffer(&device, size_of::<u32>(), Usage::UNIFORM | Usage::COPY_DST);
        let state = buffer(
            &device,
            size_of::<State>(),
            Usage::STORAGE | Usage::COPY_SRC,
        );
        let group = device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &pipeline.get_bind_group_layout(0),
            entries: &[(0, &seed), (1, &state)].map(|(binding, buffer)| wgpu::BindGroupEntry {
                binding,
                resource: buffer.as_entire_binding(),
            }),
        });
        Ok(Self {
            name: adapter.get_info().name,
            device,
            queue,
            pipeline,
            group,
            seed,
            state,
            in_flight: VecDeque::new(),
            depth: depth as usize,
        })
    }
}

impl Peer for Wgpu {
    fn device(&self) -> Result<String> {
        Ok(self.name.clone())
    }

    fn wait(&mut self) -> Result<()> {
        if self.in_flight.len() == self.depth {
            self.device.poll(wgpu::PollType::Wait {
                submission_index: self.in_flight.pop_front(),
                timeout: None,
            })?;
        }
        Ok(())
    }

    fn frame(&mut self, seed: u32, dispatches: u32, side: u32) -> Result<()> {
        self.queue.write_buffer(&self.seed, 0, &seed.to_ne_bytes());
        let mut encoder = self.device.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&self.pipeline);
        pass.set_bind_group(0, &self.group, &[]);
        for _ in 0..dispatches {
            pass.dispatch_workgroups(1, side, side);
        }
        drop(pass);
        self.in_flight.push_back(
            self.queue
                .submit([encoder.finish()])
                .ok_or("the submit failed")?,
        );
        Ok(())
    }

    fn drain(&mut self) -> Result<()> {
        self.device.poll(wgpu::PollType::wait_indefinitely())?;
        Ok(())
    }

    fn state(&mut self) -> Result<State> {
        let download = buffer(
            &self.device,
            size_of::<State>(),
            Usage::MAP_READ | Usage::COPY_DST,
        );
        let mut encoder = self.device.create_command_encoder(&Default::default());
        encoder.copy_buffer_to_buffer(&self.state, 0, &download, 0, download.size());
        self.queue.submit([encoder.finish()]);
        // A failure shows when the range is asked for.
        download.map_async(wgpu::MapMode::Read, .., drop);
        self.drain()?;
        Ok(bytemuck::pod_read_unaligned(
            &download.get_mapped_range(..)?,
        ))
    }
}
