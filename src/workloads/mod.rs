//! The work that frames do, one file a workload.

mod none;
mod particles;

use crate::engine::ports::Workloads;

pub const PARTICLES: &str = "particles";
/// Every workload, the default first.
pub const NAMES: [&str; 2] = [PARTICLES, "none"];
/// The valid values of `--size`. A device may allow less.
pub const SIZES: std::ops::RangeInclusive<u32> = 1..=1 << 25;

/// What the user asked of the workloads.
#[derive(Clone, Default)]
pub struct Options {
    pub size: Option<u32>,
}

/// Makes workloads of `size` elements, or of the default size for the device's type.
pub fn factory(Options { size }: Options, _: &crate::timing::Settings) -> Workloads {
    Box::new(move |name, gpu, pass| {
        Ok(match name {
            PARTICLES => Box::new(particles::Particles::new(gpu, pass, size)?),
            _ => Box::new(none::Nothing::new(gpu)?),
        })
    })
}
