//! Resizes and keys by chance, as fast as frames allow, under validation.

use crate::common::Stack;
use crate::common::display::{Weston, Xvfb};
use crate::common::faults::{Faulty, Trial};
use crate::for_each;
use proptest::prelude::Rng as _;
use proptest::test_runner::{RngAlgorithm, TestRng};

const KEYS_A_RESIZE: usize = 10;
/// Every key but Esc. Those that lower a load come more often, which keeps frames short.
const KEYS: &str = "1 2 3 4 5 6 7 8 bracketleft bracketright minus equal v w j s c r h space Tab \
    F11 F12 Up Down Down Down Right Left Left Left";
/// The settings whose changes are counted, to show that the keys arrived.
const COLUMNS: [&str; 5] = [
    "mode",
    "frames_in_flight",
    "images",
    "present_mode",
    "workload",
];

#[derive(Clone, Copy, Debug)]
enum System {
    X11,
    Wayland,
}

fn storm((system, stack, quirks): (System, Stack, &str), resizes: usize) {
    let x = Xvfb::start();
    let weston = matches!(system, System::Wayland).then(|| Weston::within(&x));
    let display = weston.as_ref().map_or(x.variables(), Weston::variables);
    let arguments = "run --size 300 --cpu-ms 0 --resolution 320x200";
    let mut trial = Faulty::new(quirks).start(stack, arguments, &display);
    trial.await_frames();
    let window = x.focus(weston.as_ref().map_or("inflight", |_| "Weston"));

    let mut random = TestRng::from_seed(RngAlgorithm::XorShift, b"a seed of storms");
    let mut below = |limit: usize| random.next_u32() as usize % limit;
    // Debian's lavapipe has too small a heap for the workloads at the sizes that a GPU gets.
    let fits_workloads = matches!(stack, Stack::Newer) || !quirks.contains("hardware");
    let keys: Vec<_> = (KEYS.split_whitespace())
        .filter(|&key| fits_workloads || key != "w")
        .collect();
    for _ in 0..resizes {
        // Slivers are as likely as ordinary sizes.
        let [width, height] = [(); 2].map(|()| 1 + below(500) / [1, 1, 1, 100][below(4)]);
        let mut commands: Vec<_> = (0..KEYS_A_RESIZE)
            .map(|_| format!("key --delay {} {}", below(30), keys[below(keys.len())]))
            .collect();
        let resize = format!("windowsize {window} {width} {height}");
        commands.insert(below(KEYS_A_RESIZE), resize);
        x.xdotool(&commands.join(" "));
        await_rows(&mut trial, 1);
    }
    await_rows(&mut trial, 3);
    x.xdotool("key Escape");
    let run = trial.finish();
    run.assert_recovered();

    assert!(!run.errors.contains("Not changed"), "{run}");
    (run.rows.iter()).for_each(|row| assert!(row.is_in_order(), "{row:?}"));
    let changed = run.rows.windows(2).filter(|pair| {
        let differs = |&column: &&str| pair[0].text(column) != pair[1].text(column);
        COLUMNS.iter().any(differs)
    });
    let (changes, swapchains) = (changed.count(), run.calls("vkCreateSwapchainKHR") as usize);
    println!(
        "{system:?}, {stack:?} {quirks}: {resizes} resizes, {} keys, {} frames, \
         {changes} changes of setting, {swapchains} swapchains",
        resizes * KEYS_A_RESIZE,
        run.rows.len(),
    );
    assert!(changes > resizes / 4 && swapchains > resizes / 4);
}

/// Waits for the capture to grow this many times. Parsing it would take too long.
fn await_rows(trial: &mut Trial, times: usize) {
    let capture = trial.faulty.path("frames.csv");
    let length = || capture.metadata().map(|file| file.len()).ok();
    for _ in 0..times {
        let before = length();
        trial.until("another frame", |_| (length() > before).then_some(()));
    }
}

#[test]
fn a_short_storm() {
    let mut setups = vec![(System::Wayland, Stack::NewerLayer, "")];
    if !crate::common::lacks_newer_tools() {
        setups.push((System::X11, Stack::Newer, "hardware queues display=240"));
    }
    for_each(setups, |setup| storm(setup, 25));
}

#[test]
#[ignore = "long"]
fn five_hundred_resizes_and_five_thousand_keys() {
    let setups = [
        (System::X11, Stack::NewerLayer, ""),
        (System::X11, Stack::Newer, "hardware queues display=240"),
        (System::Wayland, Stack::NewerLayer, ""),
        (System::Wayland, Stack::NewerLayer, "hardware queues"),
    ];
    for_each(setups, |setup| storm(setup, 500));
}
