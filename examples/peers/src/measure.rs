//! Times one peer, and checks what it computed.

use crate::Peer;
use crate::common::{Result, step::expected};
use std::time::{Duration, Instant};

pub const HEADER: &str = "| Peer | CPU | CPU with the wait call | Period |\n|---|---|---|---|";

/// In the order of [`HEADER`]: the time in [`Peer::frame`]; that and the time in [`Peer::wait`] when
/// there is nothing to wait for, since libraries do their upkeep there; and the time from frame to
/// frame at full speed.
pub type Sample = [Duration; 3];

pub struct Runner {
    pub name: &'static str,
    pub peer: Box<dyn Peer>,
    /// How many dispatches each frame so far has had. Its index was its seed.
    history: Vec<u32>,
}

impl Runner {
    pub fn new(name: &'static str, peer: impl Peer + 'static) -> Self {
        Self {
            name,
            peer: Box::new(peer),
            history: Vec::new(),
        }
    }

    pub fn sample(&mut self, frames: u32, dispatches: u32) -> Result<Sample> {
        let [_, cpu, period] = self.run(frames, dispatches, Duration::ZERO)?;
        let [wait, frame, _] = self.run(frames.div_ceil(4), dispatches, 2 * period)?;
        Ok([cpu, wait + frame, period])
    }

    /// The mean times of the wait, of the frame, and of it all. `pause` lets the GPU catch up.
    fn run(&mut self, frames: u32, dispatches: u32, pause: Duration) -> Result<[Duration; 3]> {
        let first = self.history.len() as u32;
        self.history
            .extend(std::iter::repeat_n(dispatches, frames as usize));
        let (began, mut waiting, mut working) = (Instant::now(), Duration::ZERO, Duration::ZERO);
        for seed in first..first + frames {
            let before = Instant::now();
            self.peer.wait()?;
            let between = Instant::now();
            self.peer.frame(seed, dispatches, 1)?;
            let after = Instant::now();
            waiting += between - before;
            working += after - between;
            // A sleep would leave the core's caches cold.
            while after.elapsed() < pause {}
        }
        self.peer.drain()?;
        Ok([waiting, working, began.elapsed()].map(|total| total / frames))
    }

    pub fn check(&mut self) -> Result<()> {
        let seeds = (0..)
            .zip(&self.history)
            .flat_map(|(seed, &dispatches)| std::iter::repeat_n(seed, dispatches as usize));
        if self.peer.state()? != expected(seeds) {
            return Err(format!("the result of {} is wrong", self.name).into());
        }
        Ok(())
    }
}

/// The core that takes the GPU's interrupts slows every peer several times over, and the scheduler
/// likes to wake a thread just there. So all run on the core where `probe` is fastest.
pub fn pin_to_a_quiet_core(probe: &mut Runner) -> Result<()> {
    let mut periods = Vec::new();
    for core in core_affinity::get_core_ids().unwrap_or_default() {
        if core_affinity::set_for_current(core) {
            let [.., period] = probe.run(500, 1, Duration::ZERO)?;
            periods.push((period, core));
        }
    }
    if let Some((_, core)) = periods.into_iter().min() {
        core_affinity::set_for_current(core);
    }
    Ok(())
}

pub fn row(name: &str, samples: &[Sample]) -> String {
    let cells = [0, 1, 2].map(|column| {
        let mut times: Vec<_> = samples
            .iter()
            .map(|sample| sample[column].as_secs_f64() * 1e6)
            .collect();
        times.sort_by(f64::total_cmp);
        let [least, median, most] = [0, times.len() / 2, times.len() - 1].map(|rank| times[rank]);
        format!("{median:.1} ({least:.1} to {most:.1})")
    });
    format!("| {name} | {} |", cells.join(" | "))
}
