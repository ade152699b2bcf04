//! The work that frames do, one file a workload.

mod chart;
pub mod custom;
pub mod fft;
mod histogram;
mod limits;
mod none;
mod particles;
mod parts;
mod saxpy;
mod shader;
mod stream;
#[cfg(test)]
mod tests;

pub use shader::ShaderFile;

use crate::engine::BadInput;
use crate::engine::vulkan::{Buffer, Gpu, RenderPass};
use crate::engine::workload::{Workload, Workloads};
use crate::lock;
use crate::timing::Settings;
use anyhow::{Result, bail};
use ash::vk;
use std::hash::{DefaultHasher, Hasher as _};
use std::sync::{Arc, Mutex};

pub const PARTICLES: &str = particles::KIND.name;
pub const HISTOGRAM: &str = histogram::KIND.name;
pub const SHADER: &str = shader::KIND.name;
pub const NONE: &str = "none";
/// The valid values of `--size`. A device may allow less.
pub const SIZES: std::ops::RangeInclusive<u32> = 1..=u32::MAX;

const KINDS: [Kind; 6] = [
    particles::KIND,
    saxpy::KIND,
    fft::KIND,
    histogram::KIND,
    stream::KIND,
    shader::KIND,
];

/// What the user asked of the workloads.
#[derive(Clone, Default)]
pub struct Options {
    pub size: Option<u32>,
    pub contention_percent: f32,
    /// The latest version that worked.
    pub shader: Option<Arc<Mutex<ShaderFile>>>,
    /// Whether a save of the shader is passed over, because runs are being compared.
    pub frozen_shader: bool,
}

/// What a workload is made for.
struct Site<'a> {
    gpu: &'a Arc<Gpu>,
    pass: &'a RenderPass,
    options: &'a Options,
    steps: u32,
}

/// A workload that has a size.
struct Kind {
    name: &'static str,
    /// On a software device, an integrated GPU and a discrete one.
    default_sizes: [u32; 3],
    /// The bytes of an element in one buffer, and how many such buffers there are on the GPU.
    element_bytes: u32,
    buffers: u32,
    /// Whether its elements can be worked on a binding's worth at a time.
    splits: bool,
    make: fn(&Site, u32) -> Result<Box<dyn Workload>>,
}

impl Kind {
    fn default_size(&self, gpu: &Gpu) -> u32 {
        by_device_type(gpu, self.default_sizes)
    }
}

/// Every workload, the default first.
pub fn names() -> impl Iterator<Item = &'static str> {
    let custom = custom::registered().map(|(name, _)| name);
    custom
        .into_iter()
        .chain(KINDS.iter().map(|kind| kind.name))
        .chain([NONE])
}

pub fn default_name() -> &'static str {
    names().next().unwrap_or(PARTICLES)
}

/// Sizes mean different things to different workloads, so the asked one is for the first alone.
pub fn factory(options: Options, settings: &Settings) -> Box<dyn Workloads> {
    let sized = if settings.workload == NONE {
        PARTICLES
    } else {
        settings.workload
    };
    Box::new(Factory {
        options,
        sized,
        steps: settings.steps,
        refused: Mutex::default(),
    })
}

struct Factory {
    options: Options,
    sized: &'static str,
    /// Those that do not fit the device. They are no longer offered, so that cycling gets past them.
    refused: Mutex<Vec<String>>,
    steps: u32,
}

impl Workloads for Factory {
    fn names(&self) -> Vec<&'static str> {
        names()
            .filter(|&name| name != SHADER || self.options.shader.is_some())
            .filter(|&name| lock(&self.refused).iter().all(|refused| refused != name))
            .collect()
    }

    fn make(&self, name: &str, gpu: &Arc<Gpu>, pass: &RenderPass) -> Result<Box<dyn Workload>> {
        self.make_if_it_fits(name, gpu, pass).inspect_err(|error| {
            if error.is::<BadInput>() {
                lock(&self.refused).push(name.into());
            }
        })
    }
}

impl Factory {
    fn make_if_it_fits(
        &self,
        name: &str,
        gpu: &Arc<Gpu>,
        pass: &RenderPass,
    ) -> Result<Box<dyn Workload>> {
        if let Some((_, make)) = custom::registered().filter(|&(own, _)| own == name) {
            return make(gpu);
        }
        let Some(kind) = KINDS.iter().find(|kind| kind.name == name) else {
            if name != NONE {
                bail!(BadInput(format!("there is no workload {name}")));
            }
            return Ok(Box::new(none::Nothing::new(gpu)?));
        };
        let site = Site {
            gpu,
            pass,
            options: &self.options,
            steps: self.steps,
        };
        let asked = self.options.size.filter(|_| name == self.sized);
        let size = asked.unwrap_or_else(|| kind.default_size(gpu));
        limits::check_room(gpu, kind, size)?;
        // A default is known to be short. A user's shader times itself, whatever its size.
        let mut safe = kind.default_size(gpu);
        if name == fft::KIND.name {
            fft::check_points(size)?;
            safe = by_device_type(gpu, fft::BATCH_POINTS);
        }
        if (size / 2 > safe || self.steps > 2) && name != SHADER {
            limits::check_time(
                gpu,
                (name, limits::Scaling::Linear),
                (safe, size),
                self.steps,
                |pass, size| (kind.make)(&Site { pass, ..site }, size),
            )?;
        }
        (kind.make)(&site, size)
    }
}

fn by_device_type<T: Copy>(gpu: &Gpu, [software, integrated, discrete]: [T; 3]) -> T {
    match gpu.adapter.kind {
        vk::PhysicalDeviceType::CPU => software,
        vk::PhysicalDeviceType::DISCRETE_GPU => discrete,
        _ => integrated,
    }
}

fn checksum_of(buffer: &Buffer) -> Result<u64> {
    let mut hasher = DefaultHasher::new();
    buffer.read_back(|bytes| hasher.write(bytes))?;
    Ok(hasher.finish())
}
