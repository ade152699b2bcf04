//! A wgpu program, unpaced and then paced. wgpu says only when a submit has completed, and that is enough.
//!
//! `scripts/peers --paced-wgpu [CPU_MS [GPU_MS]]`, by default 1 and 4.

use inflight::pacing::{Clock, GpuReport, PacerConfig, Tracker};
use inflight::timing::{FrameId, LoopConfig, Phase, Queue, millis};
use std::collections::VecDeque;
use std::time::{Duration, Instant};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const FRAMES: u64 = 1000;
const WARM_UP: usize = 100;
const FRAMES_IN_FLIGHT: usize = 2;
/// A sleep can end this late, so the last stretch of a wait polls.
const GUARD_MS: f64 = 0.2;

/// Each dispatch takes a while, and has to wait for the one before.
const SHADER: &str = "
    @group(0) @binding(0) var<storage, read_write> values: array<f32>;
    @compute @workgroup_size(64)
    fn main(@builtin(global_invocation_id) id: vec3u) {
        var value = values[id.x];
        for (var round = 0; round < 4000; round++) { value = fract(value * 1.7 + 0.3); }
        values[id.x] = value;
    }";

/// The time, and the submits that have not completed.
struct WgpuClock<'a> {
    device: &'a wgpu::Device,
    epoch: Instant,
    in_flight: VecDeque<wgpu::SubmissionIndex>,
    /// When each frame was seen to complete, and how many of those the tracker has heard of.
    done_ms: Vec<f64>,
    reported: usize,
}

impl WgpuClock<'_> {
    fn now_ms(&self) -> f64 {
        millis(self.epoch.elapsed())
    }

    /// Waits for the oldest submit. Returns whether it has completed.
    fn wait(&mut self, timeout: Option<Duration>) -> bool {
        let Some(oldest) = self.in_flight.front().cloned() else {
            std::thread::sleep(timeout.unwrap_or_default());
            return false;
        };
        let submission_index = Some(oldest);
        let is_done = (self.device.poll(wgpu::PollType::Wait {
            submission_index,
            timeout,
        }))
        .is_ok();
        if is_done {
            self.in_flight.pop_front();
            self.done_ms.push(self.now_ms());
        }
        is_done
    }
}

impl Clock for WgpuClock<'_> {
    type Error = std::convert::Infallible;

    fn catch_up(&mut self, tracker: &mut Tracker) -> f64 {
        while self.wait(Some(Duration::ZERO)) {}
        for &done_ms in &self.done_ms[self.reported..] {
            tracker.finished(
                Queue::Graphics,
                GpuReport {
                    done_ms,
                    ..GpuReport::default()
                },
            );
        }
        self.reported = self.done_ms.len();
        self.now_ms()
    }

    fn sleep_toward(&mut self, deadline_ms: f64) -> std::result::Result<Option<f64>, Self::Error> {
        let sleep_ms = (deadline_ms - GUARD_MS - self.now_ms()).max(0.0);
        self.wait(Some(Duration::from_secs_f64(sleep_ms / 1e3)));
        Ok(None)
    }
}

struct Program {
    device: wgpu::Device,
    queue: wgpu::Queue,
    pipeline: wgpu::ComputePipeline,
    group: wgpu::BindGroup,
}

impl Program {
    fn new() -> Result<Self> {
        let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle());
        let adapter = pollster::block_on(instance.request_adapter(&Default::default()))?;
        println!("{}", adapter.get_info().name);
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
        let values = device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size: 64 * 4,
            usage: wgpu::BufferUsages::STORAGE,
            mapped_at_creation: false,
        });
        let group = device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &pipeline.get_bind_group_layout(0),
            entries: &[wgpu::BindGroupEntry {
                binding: 0,
                resource: values.as_entire_binding(),
            }],
        });
        Ok(Self {
            device,
            queue,
            pipeline,
            group,
        })
    }

    fn record(&self, dispatches: u32) -> wgpu::CommandBuffer {
        let mut encoder = self.device.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&self.pipeline);
        pass.set_bind_group(0, &self.group, &[]);
        (0..dispatches).for_each(|_| pass.dispatch_workgroups(1, 1, 1));
        drop(pass);
        encoder.finish()
    }

    /// The number of dispatches that take `gpu_ms`.
    fn calibrate(&self, gpu_ms: f64) -> Result<u32> {
        // Several frames at once, so that the launch and the wake-up hardly count.
        const BATCH: usize = 16;
        let mut dispatches: f64 = 8.0;
        for _ in 0..12 {
            let frames = [(); BATCH].map(|()| self.record(dispatches as u32));
            let began = Instant::now();
            self.queue.submit(frames).ok_or("the submit failed")?;
            self.device.poll(wgpu::PollType::wait_indefinitely())?;
            let frame_ms = millis(began.elapsed()) / BATCH as f64;
            dispatches = (dispatches * gpu_ms / frame_ms).round().max(1.0);
        }
        Ok(dispatches as u32)
    }

    /// The frame rate, and the mean time from reading input until the frame was seen to complete.
    fn run(&self, pacing: PacerConfig, cpu_ms: f64, dispatches: u32) -> Result<(f64, f64)> {
        let mut tracker = Tracker::new(LoopConfig {
            pacing,
            ..LoopConfig::default()
        })?;
        let mut clock = WgpuClock {
            device: &self.device,
            epoch: Instant::now(),
            in_flight: VecDeque::new(),
            done_ms: Vec::new(),
            reported: 0,
        };
        let mut inputs_ms = Vec::new();
        for frame in 0..FRAMES {
            tracker.begin(FrameId(frame), clock.now_ms());
            if clock.in_flight.len() == FRAMES_IN_FLIGHT && !clock.wait(None) {
                return Err("the device was lost".into());
            }
            tracker.end_phase(Phase::SlotWait, clock.now_ms());
            tracker.wait_to_start(&mut clock)?;

            let input_ms = *inputs_ms.push_mut(clock.now_ms());
            let commands = self.record(dispatches);
            while clock.now_ms() < input_ms + cpu_ms {}
            tracker.end_phase(Phase::Work, clock.now_ms());
            tracker.submitted(Queue::Graphics);
            (clock.in_flight).push_back(self.queue.submit([commands]).ok_or("the submit failed")?);
            tracker.end_phase(Phase::Submit, clock.now_ms());
            tracker.end();
            while tracker.pop().is_some() {}
        }
        while !clock.in_flight.is_empty() && clock.wait(None) {}
        let (inputs_ms, done_ms) = (&inputs_ms[WARM_UP..], &clock.done_ms[WARM_UP..]);
        let latency_ms: f64 = done_ms
            .iter()
            .zip(inputs_ms)
            .map(|(done, input)| done - input)
            .sum();
        let intervals = done_ms.len() - 1;
        let fps = 1e3 * intervals as f64 / (done_ms[intervals] - done_ms[0]);
        Ok((fps, latency_ms / done_ms.len() as f64))
    }
}

fn main() -> Result<()> {
    let mut costs_ms = [1.0, 4.0];
    for (cost_ms, argument) in costs_ms.iter_mut().zip(std::env::args().skip(1)) {
        *cost_ms = argument.parse()?;
    }
    let ([cpu_ms, gpu_ms], program) = (costs_ms, Program::new()?);
    let dispatches = program.calibrate(gpu_ms)?;
    for (name, pacing) in [
        ("unpaced", PacerConfig::UNPACED),
        ("paced", PacerConfig::default()),
    ] {
        let (fps, latency_ms) = program.run(pacing, cpu_ms, dispatches)?;
        println!("{name}: {fps:.2} fps, latency {latency_ms:.2} ms");
    }
    Ok(())
}
