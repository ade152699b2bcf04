//! What a frame costs on bare ash, inflight, wgpu, vulkano and blade.
//!
//! A frame writes one uniform, records dispatches of which each reads what the last one wrote, and
//! submits. Each library's result has to be the one that the CPU works out.

#[path = "../../common/mod.rs"]
mod common;
mod measure;
mod steady;
mod with_ash;
mod with_blade;
mod with_inflight;
mod with_vulkano;
mod with_wgpu;

use common::{Result, step::State};
use measure::Runner;
use with_ash::BareAsh;
use with_inflight::{Inflight, Tuning};

const USAGE: &str = "usage: peers [FRAMES_IN_FLIGHT [REPEATS [FRAMES]]], by default 2 9 1000\n   \
    or: peers steady ash|wgpu|vulkano|blade [SIDE], which without SIDE prints the one for 4 ms";
const LARGE: u32 = 1000;

trait Peer {
    fn device(&self) -> Result<String>;
    /// Waits until the GPU has room for another frame.
    fn wait(&mut self) -> Result<()>;
    /// Writes the uniform, records and submits. A `side` above 1 loads the GPU with a square of
    /// workgroups, which race, so that the result means nothing.
    fn frame(&mut self, seed: u32, dispatches: u32, side: u32) -> Result<()>;
    /// Waits for every frame.
    fn drain(&mut self) -> Result<()>;
    fn state(&mut self) -> Result<State>;
}

fn run_steadily(name: &str, side: Option<&String>) -> Result<()> {
    const DEPTH: u32 = 2;
    let mut peer: Box<dyn Peer> = match name {
        "ash" => Box::new(BareAsh::new(DEPTH, false, false)?),
        "wgpu" => Box::new(with_wgpu::Wgpu::new(DEPTH)?),
        "vulkano" => Box::new(with_vulkano::Vulkano::new(DEPTH)?),
        "blade" => Box::new(with_blade::Blade::new(DEPTH)?),
        _ => return Err(USAGE.into()),
    };
    match side {
        Some(side) => steady::run(&mut *peer, side.parse()?),
        None => steady::calibrate(&mut *peer).map(|side| println!("{side}")),
    }
}

fn main() -> Result<()> {
    if let [first, name, side @ ..] = &std::env::args().skip(1).collect::<Vec<_>>()[..]
        && first == "steady"
    {
        return run_steadily(name, side.first());
    }
    let mut numbers = [2, 9, 1000];
    for (index, argument) in std::env::args().skip(1).enumerate() {
        let number = argument.parse().ok().filter(|&number| number > 0);
        *numbers.get_mut(index).ok_or(USAGE)? = number.ok_or(USAGE)?;
    }
    let [depth, repeats, frames] = numbers;

    let inflight = |tuning| Inflight::new(depth, tuning);
    let bare = |timestamps, polls| BareAsh::new(depth, timestamps, polls);
    let mut runners = [
        Runner::new("inflight", inflight(Tuning::None)?),
        Runner::new("inflight, own barriers", inflight(Tuning::OwnBarriers)?),
        Runner::new("inflight, recorded once", inflight(Tuning::RecordedOnce)?),
        Runner::new("bare ash", bare(false, false)?),
        Runner::new("bare ash, polling", bare(false, true)?),
        Runner::new("bare ash, timestamps", bare(true, false)?),
        Runner::new("bare ash, timestamps, polling", bare(true, true)?),
        Runner::new("wgpu", with_wgpu::Wgpu::new(depth)?),
        Runner::new("vulkano", with_vulkano::Vulkano::new(depth)?),
        Runner::new("blade", with_blade::Blade::new(depth)?),
    ];
    let device = runners[0].peer.device()?;
    for runner in &runners {
        let other = runner.peer.device()?;
        if other != device {
            let name = runner.name;
            return Err(format!(
                "{name} chose {other}, not {device}: name one driver in VK_DRIVER_FILES"
            )
            .into());
        }
    }
    println!(
        "{device}, {depth} in flight. Microseconds a frame: the median of {repeats} repeats, and the range."
    );

    measure::pin_to_a_quiet_core(&mut Runner::new("probe", bare(false, false)?))?;
    for (dispatches, frames) in [(1, frames), (LARGE, frames.div_ceil(100))] {
        let mut samples = runners.each_ref().map(|_| Vec::new());
        // The first round warms up. Each starts with another peer, so that none always follows the same.
        for round in 0..=repeats as usize {
            for turn in round..round + runners.len() {
                let index = turn % runners.len();
                let sample = runners[index].sample(frames, dispatches)?;
                samples[index].extend((round > 0).then_some(sample));
            }
        }
        println!(
            "\nDispatches a frame: {dispatches}. Frames a repeat: {frames}.\n\n{}",
            measure::HEADER
        );
        for (runner, samples) in runners.iter_mut().zip(samples) {
            runner.check()?;
            println!("{}", measure::row(runner.name, &samples));
        }
    }
    println!("\nEvery result is the CPU's.");
    Ok(())
}
