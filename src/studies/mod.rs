//! Studies of classic CPU and GPU puzzles, one file a study.

mod cpu_time;
mod frames_in_flight;
mod free;
mod host_memory;
mod launch_shape;
mod soak;
mod split;
mod submit_batching;
mod timing;

mod counters;
mod findings;
mod lab;
pub mod output;
mod spread;
mod waits;

pub use lab::{Interrupted, Lab};

use crate::engine::vulkan::Role;
use anyhow::{Context as _, Result};
use findings::Findings;
use std::time::Instant;

pub const ALL: &[Study] = &[
    frames_in_flight::STUDY,
    timing::STUDY,
    free::STUDY,
    submit_batching::STUDY,
    host_memory::STUDY,
    launch_shape::STUDY,
    split::STUDY,
    cpu_time::STUDY,
    soak::STUDY,
];

#[derive(Clone, Copy)]
pub struct Study {
    pub name: &'static str,
    pub question: &'static str,
    run: fn(&Lab, &mut Findings) -> Result<()>,
}

/// A study that has run.
pub struct Answer {
    study: Study,
    findings: Findings,
    seconds: f64,
}

impl Study {
    pub fn answer(self, lab: &Lab) -> Result<Answer> {
        let start = Instant::now();
        let mut findings = Findings::default();
        let result = lab
            .gpu
            .run_as(Role::Frame, || (self.run)(lab, &mut findings));
        result.with_context(|| format!("study {}", self.name))?;
        findings.note_noise();
        Ok(Answer {
            study: self,
            findings,
            seconds: start.elapsed().as_secs_f64(),
        })
    }
}
