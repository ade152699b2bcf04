//! The window system refuses, complains or changes its mind, and the run goes on.

use crate::common::Stack;
use crate::common::display::Xvfb;
use crate::{FRAMES, HARDWARE, for_each, short_run, window};
use inflight::timing::Mode;
use std::collections::HashSet;
use std::time::{Duration, Instant};

const ACQUIRE: &str = "vkAcquireNextImageKHR";
const PRESENT: &str = "vkQueuePresentKHR";
const CREATE: &str = "vkCreateSwapchainKHR";
const ASK: &str = "vkGetPhysicalDeviceSurfaceCapabilitiesKHR";

/// With present fences and present waits, on the frame thread; with neither, on its own thread.
const SETUPS: [(Stack, &str); 2] = [
    (Stack::Newer, "hardware queues display=500"),
    (Stack::Newer, "without=VK_EXT_swapchain_maintenance1"),
];

/// Plans whose first rule is to be given its frames. The others strike in the rebuild that follows.
fn faults() -> Vec<String> {
    let mut plans: Vec<_> = ["out-of-date", "suboptimal", "surface-lost"]
        .into_iter()
        .flat_map(|fault| [ACQUIRE, PRESENT].map(|call| format!("{call}:{fault}@#")))
        .collect();
    plans.extend([
        format!("{ACQUIRE}:timeout@# fast-timeouts"),
        format!("{ACQUIRE}:not-ready@#"),
        format!("{PRESENT}:out-of-date@# vary-images shuffle"),
        format!("{ACQUIRE}:out-of-date@# {CREATE}:failed@2../3 {CREATE}:memory@3../3"),
        format!("{PRESENT}:suboptimal@# {CREATE}:surface-lost@2../2"),
        format!("{ACQUIRE}:out-of-date@# {ASK}:no-area@4../5 {ASK}:no-area@5../5"),
    ]);
    plans
}

fn check((stack, quirks): (Stack, &str), plan: &str, mode: Option<Mode>, x: &Xvfb) {
    let ended = short_run(stack, &format!("{quirks} {plan}"), mode, Some(x));
    ended.assert_recovered();
    let frames = FRAMES * mode.map_or(Mode::ALL.len(), |_| 1);
    let shown = ended
        .rows
        .iter()
        .filter_map(|row| row.known("presented_ms"));
    let (unshown, fired) = (frames - shown.count(), ended.fired() as usize);
    assert!(ended.rows.len() == frames && fired > 0, "{ended}");
    // Where presents have their own thread, the next frame has begun before a failure is known.
    assert!(
        unshown <= (2 * fired).min(frames / 3),
        "{unshown} unshown: {ended}"
    );
    assert!(ended.rows.iter().all(|row| row.is_in_order()), "{ended}");
}

#[test]
fn each_fault_is_got_over_in_each_mode() {
    let (x, faults) = (Xvfb::start(), faults());
    // Every 7th call meets every mode, and every slot of any ring.
    let cases = SETUPS.map(|setup| faults.iter().map(move |plan| (setup, plan)));
    for_each(cases.into_iter().flatten(), |(setup, plan)| {
        check(setup, &plan.replace('#', "1../7"), None, &x)
    });
}

#[test]
#[ignore = "long"]
fn each_fault_is_got_over_in_every_frame_of_every_mode() {
    let (x, mut cases) = (Xvfb::start(), Vec::new());
    for plan in faults() {
        for frame in 1..=FRAMES {
            // In one process, the same frame of each mode's run.
            let plan = plan.replace('#', &format!("{frame}../{FRAMES}"));
            cases.extend(SETUPS.map(|setup| (setup, plan.clone())));
            cases.push(((Stack::System, ""), plan));
        }
    }
    for_each(cases, |(setup, plan)| check(setup, &plan, None, &x));
}

#[test]
fn images_may_come_in_any_order_and_number() {
    let x = Xvfb::start();
    let plan = format!("shuffle vary-images {PRESENT}:suboptimal@12../12");
    for_each(SETUPS, |(stack, quirks)| {
        let ended = short_run(stack, &format!("{quirks} {plan}"), None, Some(&x));
        ended.assert_recovered();
        let steps = ended.rows.windows(2).map(|pair| {
            let step = pair[1].number("image") - pair[0].number("image");
            step.rem_euclid(pair[1].number("images")) as u32
        });
        assert!(steps.collect::<HashSet<_>>().len() > 2, "{ended}");
        let counts = ended.rows.iter().map(|row| row.text("images"));
        assert_eq!(counts.collect::<HashSet<_>>().len(), 3, "{ended}");
        for row in (ended.rows.iter()).filter(|row| row.text("mode") == "per-image") {
            assert_eq!(row.text("frames_in_flight"), row.text("images"));
            if let Some(image) = row.known("image") {
                assert_eq!(row.number("slot"), image, "{row:?}");
            }
            assert_eq!(row.number("stale_uniform"), 0.0, "{row:?}");
        }
    });
}

#[test]
fn a_fault_that_lasts_costs_no_core_and_the_frames_come_back() {
    let x = Xvfb::start();
    let mut trial = window(Stack::Newer, HARDWARE, "", &x);
    // Each with the call that it could spin on, and the most of those in a second and at once.
    for (plan, call, rate, burst) in [
        (format!("{ACQUIRE}:not-ready@1.."), ACQUIRE, 500.0, 10.0),
        (format!("{ACQUIRE}:timeout@1.."), ACQUIRE, 10.0, 5.0),
        (format!("{ACQUIRE}:out-of-date@1.."), CREATE, 50.0, 5.0),
        (format!("{ACQUIRE}:surface-lost@1.."), CREATE, 50.0, 5.0),
        (format!("{PRESENT}:suboptimal@1.."), CREATE, 1.0, 12.0),
        (
            format!("{PRESENT}:out-of-date@1 {ASK}:no-area@1.."),
            ASK,
            100.0,
            10.0,
        ),
    ] {
        let began = Instant::now();
        trial.replan(&format!("{HARDWARE} {plan}"));
        trial.await_fault();
        std::thread::sleep(Duration::from_millis(600));
        let calls = trial.faulty.report()["calls"][call].as_f64();
        let most = burst + rate * began.elapsed().as_secs_f64();
        assert!(
            calls.is_some_and(|calls| calls <= most),
            "{plan}: {calls:?}"
        );
        trial.replan(HARDWARE);
        trial.await_frames();
    }
    x.xdotool("key Escape");
    trial.finish().assert_recovered();
}

#[test]
fn a_surface_that_never_obliges_ends_the_run_with_the_cause() {
    let x = Xvfb::start();
    let cases = [("failed", "initialization"), ("surface-lost", "lost")];
    for_each(cases, |(fault, cause)| {
        let plan = format!("{PRESENT}:out-of-date@5 {CREATE}:{fault}@2..");
        let ended = short_run(Stack::Newer, &plan, Some(Mode::Fences), Some(&x));
        ended.assert_failed(cause);
        ended.assert_nothing_leaked();
        assert!(ended.rows.len() >= 5 && ended.calls(CREATE) < 12, "{ended}");
    });
}
