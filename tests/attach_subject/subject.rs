//! A plain Vulkan loop in each of the styles that `inflight attach` has to understand.
//!
//! `attach_subject STYLE [NAME=NUMBER...]`; the names are those of [`Options`]. It prints its own
//! figures as JSON, with when each frame read its input. Its windows need the emulated display.
#![allow(
    unsafe_code,
    unsafe_op_in_unsafe_fn,
    reason = "it calls Vulkan throughout, on objects that it keeps to its end"
)]

#[path = "../../examples/common/mod.rs"]
mod common;
mod device;

use common::Result;
use device::{Device, Frame};
use serde_json::json;
use std::collections::BTreeMap;
use std::sync::mpsc::sync_channel;
use std::time::{Duration, Instant};

/// The first frames, which its own figures leave out.
const WARMUP: usize = 100;

struct Options {
    style: String,
    frames: usize,
    depth: usize,
    cpu_ms: f64,
    /// The GPU's load, in workgroups.
    groups: u32,
    submits: usize,
}

impl Options {
    fn parse() -> Result<Self> {
        let mut arguments = std::env::args().skip(1);
        let style = arguments.next().ok_or("which style?")?;
        let arguments: Vec<_> = arguments.collect();
        let number = |name: &str, default: f64| {
            let found = arguments
                .iter()
                .find_map(|own| own.strip_prefix(name)?.strip_prefix('='));
            found.map_or(Ok(default), str::parse)
        };
        Ok(Self {
            style,
            frames: number("frames", 100.0)? as usize,
            depth: number("depth", 2.0)? as usize,
            cpu_ms: number("cpu_ms", 0.3)?,
            groups: number("groups", 1.0)? as u32,
            submits: number("submits", 1.0)? as usize,
        })
    }

    fn windows(&self) -> usize {
        match self.style.as_str() {
            "acquire-first" | "fence-first" | "submit-thread" | "marker" | "present-ids" => 1,
            "present-again" | "switch-mode" | "unused-features" => 1,
            "two-windows" => 2,
            _ => 0,
        }
    }
}

/// On the clock of the emulated display.
fn now_ns() -> i64 {
    #[cfg(unix)]
    // SAFETY: the call fills in the structure.
    unsafe {
        let mut time = std::mem::zeroed();
        libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut time);
        time.tv_sec * 1_000_000_000 + time.tv_nsec
    }
    #[cfg(not(unix))]
    0
}

/// The name of each of this process's threads, with its mask of blocked signals in hexadecimal.
fn signal_masks() -> BTreeMap<String, String> {
    let threads = std::fs::read_dir("/proc/self/task").into_iter().flatten();
    let masks = threads.filter_map(|thread| {
        let status = std::fs::read_to_string(thread.ok()?.path().join("status")).ok()?;
        let field = |name| {
            Some(
                status
                    .lines()
                    .find_map(|line| line.strip_prefix(name))?
                    .trim()
                    .into(),
            )
        };
        field("Name:").zip(field("SigBlk:"))
    });
    masks.collect()
}

/// Runs the frames, and returns when each read its input.
unsafe fn run(
    device: &Device,
    options: &Options,
    mut submit: impl FnMut(Frame) -> Result<()>,
) -> Result<Vec<i64>> {
    let (style, mut inputs) = (options.style.as_str(), Vec::new());
    let mut read_input_and_work = || {
        inputs.push(now_ns());
        inflight::frames::spin_until(
            Instant::now() + Duration::from_secs_f64(options.cpu_ms / 1e3),
        );
    };
    for number in 0..options.frames {
        let mut frame = Frame {
            number,
            window: 0,
            image: None,
        };
        match style {
            "acquire-first" => {
                device.acquire(&mut frame)?;
                device.wait_for_slot(&frame)?;
                read_input_and_work();
            }
            "fence-first" | "present-ids" | "submit-thread" | "present-again" | "switch-mode"
            | "unused-features" => {
                device.wait_for_slot(&frame)?;
                read_input_and_work();
                device.acquire(&mut frame)?;
            }
            "marker" => {
                device.wait_for_slot(&frame)?;
                device.mark_input();
                read_input_and_work();
                device.acquire(&mut frame)?;
            }
            "two-windows" => {
                read_input_and_work();
                device.wait_for_slot(&frame)?;
                device.acquire(&mut frame)?;
                submit(frame)?;
                (frame.window, frame.image) = (1, None);
                device.wait_for_slot(&frame)?;
                device.acquire(&mut frame)?;
            }
            "queue-idle" | "device-idle" => read_input_and_work(),
            _ => {
                device.wait_for_slot(&frame)?;
                read_input_and_work();
            }
        }
        submit(frame)?;
        match style {
            "queue-idle" => device.raw().queue_wait_idle(device.queue)?,
            "device-idle" => device.raw().device_wait_idle()?,
            #[cfg(unix)]
            "fork" if number == options.frames / 2 => match libc::fork() {
                0 => libc::exit(0),
                child => _ = libc::waitpid(child, std::ptr::null_mut(), 0),
            },
            _ => {}
        }
    }
    Ok(inputs)
}

fn main() -> Result<()> {
    let options = Options::parse()?;
    // SAFETY: see the top of the file.
    unsafe {
        let device = Device::new(&options)?;
        let mut times = Vec::new();
        let mut submit = |frame| device.submit(frame).map(|own| times.push(own));
        let inputs = match options.style.as_str() {
            "submit-thread" => std::thread::scope(|scope| {
                let (sender, frames) = sync_channel(0);
                scope.spawn(move || {
                    frames
                        .into_iter()
                        .for_each(|frame| submit(frame).expect("a submit"))
                });
                run(&device, &options, |frame| Ok(sender.send(frame)?))
            }),
            _ => run(&device, &options, submit),
        }?;
        device.raw().device_wait_idle()?;

        let measured = &inputs[WARMUP.min(inputs.len() / 2)..];
        let median = |mut all: Vec<f64>| {
            all.sort_by(f64::total_cmp);
            all.get(all.len() / 2).copied()
        };
        let microseconds = |index: usize| {
            times
                .iter()
                .skip(WARMUP)
                .map(move |own| own[index].as_secs_f64() * 1e6)
        };
        let periods: Vec<_> = measured
            .windows(2)
            .map(|pair| (pair[1] - pair[0]) as f64 / 1e6)
            .collect();
        let figures = json!({
            "state": format!("{:016x}", common::step::hash(&device.step.state.read())),
            "frame_ms": periods.iter().sum::<f64>() / periods.len() as f64,
            "median_frame_ms": median(periods),
            "submit_us": median(microseconds(0).collect()),
            "present_us": microseconds(1).sum::<f64>() / microseconds(1).len() as f64,
            "inputs_ns": inputs,
            "signal_masks": signal_masks(),
        });
        println!("{figures}");
        if options.style == "no-cleanup" {
            std::process::exit(0);
        }
        device.destroy();
    }
    Ok(())
}
