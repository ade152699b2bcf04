//! In steady state the frame thread allocates nothing, and the heap does not grow.
//!
//! This file is also the program under test: it starts itself again, with a counting allocator
//! around the real `main`. The driver's own `malloc` calls are out of its sight.
#![allow(unsafe_code, reason = "an allocator cannot be written without")]

mod common;

use common::display::Xvfb;
use common::{Stack, eventually, json_of, number, scratch};
use std::alloc::{GlobalAlloc, Layout, System};
use std::io::{BufRead, BufReader, Read};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Tells the second process between which two frames to count.
const WATCH: &str = "INFLIGHT_TEST_WATCH";

static ON_FRAME_THREAD: AtomicUsize = AtomicUsize::new(0);
static LIVE_BYTES: AtomicUsize = AtomicUsize::new(0);

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: both calls are passed on to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let mut name = [0u8; 64];
        // SAFETY: the length is the buffer's. The standard library's way to ask would allocate.
        unsafe {
            libc::pthread_getname_np(libc::pthread_self(), name.as_mut_ptr().cast(), name.len())
        };
        ON_FRAME_THREAD.fetch_add(usize::from(name.starts_with(b"frames\0")), Relaxed);
        LIVE_BYTES.fetch_add(layout.size(), Relaxed);
        // SAFETY: the caller's contract is the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        LIVE_BYTES.fetch_sub(layout.size(), Relaxed);
        // SAFETY: the caller's contract is the same.
        unsafe { System.dealloc(pointer, layout) }
    }
}

/// Prints the counters as they stand at each of these frames, and ends the process.
fn watch(frames: Vec<usize>) {
    let mut capture = BufReader::new(eventually("the capture", || {
        std::fs::File::open("frames.csv")
            .ok()
            .filter(|file| file.metadata().is_ok_and(|found| found.len() > 0))
    }));
    let mut lines = 0;
    let counters = frames.into_iter().map(|frame| {
        eventually("more frames", || {
            lines += capture.by_ref().lines().count();
            (lines > frame).then(|| [ON_FRAME_THREAD.load(Relaxed), LIVE_BYTES.load(Relaxed)])
        })
    });
    println!("{:?}", counters.collect::<Vec<_>>());
    // SAFETY: it never returns. `exit` would run the driver's destructors under its threads.
    unsafe { libc::_exit(0) }
}

/// How much the allocations on the frame thread and the live bytes grow between two frames.
fn growth(options: &str, frames: &str, x: &Xvfb) -> std::io::Result<[f64; 2]> {
    let folder = scratch();
    let mut command = Stack::System.command(
        std::env::current_exe()?,
        &format!("run --seconds 200 --csv frames.csv {options}"),
    );
    // With the thread count given, `main` leaves the environment alone.
    command
        .env(WATCH, frames)
        .env("LP_NUM_THREADS", "1")
        .env("DISPLAY", &x.display)
        .current_dir(folder.path());
    let counters = json_of(&command.output()?);
    assert!(
        number(&counters[0][0]) > 0.0,
        "setting up allocates, so the counter is blind"
    );
    Ok([0, 1].map(|counter| number(&counters[1][counter]) - number(&counters[0][counter])))
}

fn main() -> std::io::Result<std::process::ExitCode> {
    if let Ok(frames) = std::env::var(WATCH) {
        std::thread::spawn(move || watch(frames.split(' ').flat_map(str::parse).collect()));
        return Ok(inflight::cli::main());
    }
    let x = Xvfb::start();
    for options in [
        "--headless --mode wait-idle --overlay standard",
        "--headless --mode per-image --overlay detailed",
        "--headless --mode shared-uniform --fps-cap 300",
        "--headless --mode late-latch --refresh 200",
        "--headless --pacer latencyflex2",
        "--headless --mode async-compute --workload stream",
        concat!(
            "--headless --shader ",
            env!("CARGO_MANIFEST_DIR"),
            "/tests/kernels/volume.spv --readback totals"
        ),
        "--mode paced",
        "--mode timeline --overlay detailed",
    ] {
        let options =
            format!("{options} --cpu-ms 4 --gpu-ms 1 --jitter 20 --size 500 --resolution 640x360");
        assert_eq!(
            growth(&options, "200 600", &x)?[0],
            0.0,
            "allocations under {options}"
        );
        println!("test no allocations under {options} ... ok");
    }
    // The distributions gain a bucket for each new value, so they fill before the count starts.
    let [allocations, bytes] = growth(
        "--headless --workload none --screenshot unused.png",
        "60000 260000",
        &x,
    )?;
    // Keeping even one number a frame would take more.
    assert!(
        allocations == 0.0 && bytes < 200_000.0 * 8.0,
        "{allocations} allocations, {bytes} bytes more"
    );
    println!("test the heap stays flat ({bytes} bytes over 200,000 frames) ... ok");
    Ok(std::process::ExitCode::SUCCESS)
}
