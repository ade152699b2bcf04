//! Resizes and keys by chance, as fast as frames allow, under validation.

use crate::common::Stack;
use crate::common::display::{Weston, Xvfb};
use crate::common::faults::Faulty;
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
    let keys: Vec<_> = KEYS.split_whitespace().collect();
    for _ in 0..resizes {
        // Slivers are as likely as ordinary sizes.
        let [width, height] = [(); 2].map(|()| 1 + below(500) / [1, 1, 1, 100][below(4)]);
        let mut commands: Vec<_> = (0..KEYS_A_RESIZE)
            .map(|_| format!("key --delay {} {}", below(30), keys[below(keys.len())]))
            .collect();
        let resize = format!("windowsize {window} {width} {height}");
        commands.insert(below(KEYS_A_RESIZE), resize);
        x.xdotool(&commands.join(" "));
        let length = || trial.faulty.path("frames.csv").metadata().ok();
        let before = length().map(|file| file.len());
        trial.until("another frame", |trial| {
            let file = trial.faulty.path("frames.csv").metadata().ok()?;
            (Some(file.len()) > before).then_some(())
        });
    }
    trial.await_frames();
    x.xdotool("key Escape");
    let ended = trial.finish();
    ended.assert_recovered();
    assert!(!ended.errors.contains("Not changed"), "{ended}");
    if let Some(row) = ended.rows.iter().find(|row| !row.is_in_order()) {
        panic!("{row:?}");
    }
    let changes = ended.rows.windows(2).filter(|pair| {
        let differs = |&column: &&str| pair[0].text(column) != pair[1].text(column);
        COLUMNS.iter().any(differs)
    });
    let (changes, swapchains) = (changes.count(), ended.calls("vkCreateSwapchainKHR"));
    println!(
        "{system:?}, {stack:?} {quirks}: {resizes} resizes, {} keys, {} frames, \
         {changes} changes of setting, {swapchains} swapchains",
        resizes * KEYS_A_RESIZE,
        ended.rows.len()
    );
    assert!(changes > resizes / 4 && swapchains > resizes as u64 / 4);
}

#[test]
fn a_short_storm() {
    let setups = [
        (System::X11, Stack::Newer, "hardware queues display=240"),
        (System::Wayland, Stack::NewerLayer, ""),
    ];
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
