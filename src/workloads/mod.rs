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

pub use shader::{ShaderFile, ShaderOptions};

use crate::engine::BadInput;
use crate::engine::vulkan::{Buffer, Gpu, RenderPass};
use crate::engine::workload::{Workload, Workloads};
use crate::lock;
use crate::timing::Settings;
use anyhow::{Result, bail};
use ash::vk;
use std::collections::HashMap;
use std::hash::{BuildHasher as _, BuildHasherDefault, DefaultHasher, Hasher as _};
use std::sync::{Arc, Mutex};

pub const PARTICLES: &str = particles::KIND.name;
pub const HISTOGRAM: &str = histogram::KIND.name;
pub const SHADER: &str = shader::KIND.name;
pub const NONE: &str = "none";
/// The valid values of `--size`. A device may allow less.
pub const SIZES: std::ops::RangeInclusive<u32> = 1..=u32::MAX;

/// Up to this many times a fast size, and this many steps, a workload runs without a timed trial.
const UNTIMED_FACTOR: u32 = 2;

const KINDS: [Kind; 6] = [
    particles::KIND,
    saxpy::KIND,
    fft::KIND,
    histogram::KIND,
    stream::KIND,
    shader::KIND,
];

/// The `--size` that was asked for. A sweep changes it between runs.
#[derive(Clone, Default)]
pub struct SharedSize(Arc<Mutex<Option<u32>>>);

impl SharedSize {
    pub fn new(size: Option<u32>) -> Self {
        Self(Arc::new(Mutex::new(size)))
    }

    pub fn set(&self, size: Option<u32>) {
        *lock(&self.0) = size;
    }

    fn get(&self) -> Option<u32> {
        *lock(&self.0)
    }
}

/// What the user asked of the workloads.
#[derive(Clone, Default)]
pub struct Options {
    pub size: SharedSize,
    pub contention_percent: f32,
    /// The latest version that worked.
    pub shader: Option<Arc<Mutex<ShaderFile>>>,
    pub for_shader: ShaderOptions,
    /// Whether saves of the shader are ignored, because runs are being compared.
    pub frozen_shader: bool,
}

/// What a workload is made with.
struct CreateInfo<'a> {
    gpu: &'a Arc<Gpu>,
    pass: &'a RenderPass,
    options: &'a Options,
    steps: u32,
    asked_size: Option<u32>,
    /// Whether this size, or a larger one, has already been found fast enough.
    is_timed: bool,
}

/// A workload that has a size.
struct Kind {
    name: &'static str,
    /// On a software device, an integrated GPU and a discrete one.
    default_sizes: [u32; 3],
    /// The bytes of an element in one buffer, and how many such buffers there are on the GPU.
    element_bytes: u32,
    buffers: u32,
    /// Whether a buffer may be larger than one binding, and is then worked on in parts.
    splits: bool,
    /// Whether its size has to be a power of two, from 2.
    powers_of_two: bool,
    /// Sizes that are known to be fast, by the device's type, if those are not the defaults.
    fast_sizes: Option<[u32; 3]>,
    /// Whether it runs the user's code, of whose speed and determinism nothing is known.
    is_users: bool,
    make: fn(&CreateInfo, u32) -> Result<Box<dyn Workload>>,
}

fn kind(name: &str) -> Option<&'static Kind> {
    KINDS.iter().find(|kind| kind.name == name)
}

/// Whether the workload is the user's own code: a shader, or a custom workload.
pub fn is_users(name: &str) -> bool {
    custom::registered().is_some_and(|(own, _)| own == name)
        || kind(name).is_some_and(|kind| kind.is_users)
}

/// Whether a step of the workload does work in proportion to its size. A batch of `fft` has the
/// same number of points at any size.
pub fn work_grows_with_size(name: &str) -> bool {
    name != fft::KIND.name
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

/// `--size` applies only to the first workload, since it means something else to each.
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
        made_with: Mutex::default(),
        timed: Mutex::default(),
    })
}

struct Factory {
    options: Options,
    /// The workload that `options.size` applies to.
    sized: &'static str,
    /// Those that do not fit the device. They are no longer offered, so that cycling gets past them.
    refused: Mutex<Vec<String>>,
    /// The size that was asked for when a workload was last made.
    made_with: Mutex<Option<u32>>,
    /// The largest size of each workload that has been found fast enough.
    timed: Mutex<HashMap<&'static str, u32>>,
    /// The most steps that a frame will take.
    steps: u32,
}

impl Workloads for Factory {
    fn names(&self) -> Vec<&'static str> {
        names()
            .filter(|&name| name != SHADER || self.options.shader.is_some())
            .filter(|&name| lock(&self.refused).iter().all(|refused| refused != name))
            .collect()
    }

    fn is_outdated(&self) -> bool {
        *lock(&self.made_with) != self.options.size.get()
    }

    fn make(&self, name: &str, gpu: &Arc<Gpu>, pass: &RenderPass) -> Result<Box<dyn Workload>> {
        *lock(&self.made_with) = self.options.size.get();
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
        let Some(kind) = kind(name) else {
            if name != NONE {
                bail!(BadInput(format!("there is no workload {name}")));
            }
            return Ok(Box::new(none::Nothing::new(gpu)?));
        };
        let asked_size = self.options.size.get().filter(|_| name == self.sized);
        let size = asked_size.unwrap_or_else(|| by_device_type(gpu, kind.default_sizes));
        let info = CreateInfo {
            gpu,
            pass,
            options: &self.options,
            steps: self.steps,
            asked_size,
            is_timed: lock(&self.timed).get(name) >= Some(&size),
        };
        // A user's shader checks its own needs, and is timed whatever its size.
        if !kind.is_users {
            limits::check_size(gpu, kind, size)?;
            let fast = by_device_type(gpu, kind.fast_sizes.unwrap_or(kind.default_sizes));
            let may_be_slow = size / UNTIMED_FACTOR > fast || self.steps > UNTIMED_FACTOR;
            if may_be_slow && !info.is_timed {
                limits::check_time(
                    gpu,
                    (name, limits::Scaling::Linear),
                    (fast, size),
                    self.steps,
                    |pass, size| (kind.make)(&CreateInfo { pass, ..info }, size),
                )?;
            }
        }
        let workload = (kind.make)(&info, size)?;
        if !info.is_timed {
            lock(&self.timed).insert(kind.name, size);
        }
        Ok(workload)
    }
}

fn by_device_type<T: Copy>(gpu: &Gpu, [software, integrated, discrete]: [T; 3]) -> T {
    match gpu.adapter.kind {
        vk::PhysicalDeviceType::CPU => software,
        vk::PhysicalDeviceType::DISCRETE_GPU => discrete,
        _ => integrated,
    }
}

fn hash(value: impl std::hash::Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}

fn checksum_of(buffer: &Buffer) -> Result<u64> {
    let mut hasher = DefaultHasher::new();
    buffer.read_back(|bytes| hasher.write(bytes))?;
    Ok(hasher.finish())
}
