//! A call fails, the device is lost, or the GPU never finishes.

use crate::common::display::Xvfb;
use crate::common::faults::Trial;
use crate::common::{Row, Stack};
use crate::{FRAMES, HARDWARE, for_each, short_run, window, workloads};
use inflight::timing::Mode;
use std::collections::{HashMap, HashSet};

/// The calls that can report a lost device.
const LOSING: [&str; 7] = [
    "vkQueueSubmit",
    "vkWaitForFences",
    "vkWaitSemaphores",
    "vkQueueWaitIdle",
    "vkCreateSwapchainKHR",
    "vkAcquireNextImageKHR",
    "vkQueuePresentKHR",
];
/// The calls whose failure the program may get round.
const DISPENSABLE: [&str; 8] = [
    "vkAllocateMemory",
    "vkMapMemory",
    "vkGetCalibratedTimestampsEXT",
    "vkGetQueryPoolResults",
    "vkCreateSwapchainKHR",
    "vkGetSwapchainImagesKHR",
    "vkGetPhysicalDeviceSurfaceCapabilitiesKHR",
    "vkGetPhysicalDeviceSurfaceFormatsKHR",
];
/// Calls that a window's rebuild makes too, and tries again. The teardown can do without them.
const RETRIED: [&str; 5] = [
    "vkCreateSemaphore",
    "vkCreateFence",
    "vkQueueSubmit",
    "vkWaitForFences",
    "vkQueueWaitIdle",
];

#[derive(Clone)]
struct Case<'a> {
    setup: (&'static str, Mode, Option<&'a Xvfb>),
    call: String,
    /// Which call of that name, from 1.
    nth: usize,
    fault: &'static str,
    /// The frames that have finished by then, at the least.
    finished: usize,
}

/// Each fault at each call of a short run. Calls that an earlier mode began with too are left out.
fn cases<'a>(quirks: &'static str, x: Option<&'a Xvfb>, modes: &[Mode]) -> Vec<Case<'a>> {
    let (mut cases, mut earlier) = (Vec::new(), String::new());
    for &mode in modes {
        let clean = short_run(Stack::Newer, quirks, Some(mode), x);
        clean.assert_recovered();
        let calls: Vec<_> = clean.trace.split(' ').collect();
        let same = calls.iter().zip(earlier.split(' '));
        let shared = same.take_while(|(one, other)| *one == other).count();
        let depth = clean.rows[0].number("frames_in_flight") as usize;
        let mut counts = HashMap::<_, usize>::new();
        for (position, &call) in calls.iter().enumerate() {
            let nth = *counts.entry(call).and_modify(|nth| *nth += 1).or_insert(1);
            // A frame has two submits or more, and all but `depth` of those before it have finished.
            let later = calls[position..].iter();
            let to_come = later.filter(|&&call| call == "vkQueueSubmit").count();
            let faults = [
                Some("memory"),
                LOSING.contains(&call).then_some("device-lost"),
                (call == "vkQueueSubmit").then_some("hang"),
            ];
            let faults = faults.into_iter().flatten().filter(|_| position >= shared);
            cases.extend(faults.map(|fault| Case {
                setup: (quirks, mode, x),
                call: call.into(),
                nth,
                fault,
                finished: FRAMES.saturating_sub(to_come.div_ceil(2) + depth),
            }));
        }
        earlier = clean.trace;
    }
    cases
}

fn check(case: Case) {
    let ((quirks, mode, x), call, fault) = (case.setup, case.call.as_str(), case.fault);
    let speed = if fault == "hang" { "fast-timeouts" } else { "" };
    let plan = format!("{quirks} {speed} {call}:{fault}@{}", case.nth);
    let ended = short_run(Stack::Newer, &plan, Some(mode), x);
    // How often the program looks at the GPU depends on timing.
    let timed = call.starts_with("vkWait")
        || ["vkGetCalibratedTimestampsEXT", "vkGetQueryPoolResults"].contains(&call);
    assert!(ended.fired() > 0 || timed, "{ended}");
    // The teardown waits for each timeline, after the last frame's stamps have been read.
    let while_running = ended.trace.rsplit_once("vkGetQueryPoolResults");
    let is_teardown = call == "vkWaitSemaphores"
        && while_running.is_some_and(|(calls, _)| calls.matches(call).count() < case.nth);
    let harmless = ended.fired() == 0
        || is_teardown
        || (fault == "memory" && DISPENSABLE.contains(&call))
        || (x.is_some() && RETRIED.contains(&call));
    if harmless && ended.code == Some(0) {
        assert_eq!(ended.rows.len(), FRAMES, "{ended}");
    } else {
        ended.assert_failed(match fault {
            "memory" => "memory",
            "hang" => "did not finish",
            _ => "lost",
        });
        assert!(timed || ended.rows.len() >= case.finished, "{ended}");
    }
    // What a hung GPU may still be using is left to the end of the process.
    if fault != "hang" {
        ended.assert_nothing_leaked();
    }
}

#[test]
fn each_kind_of_call_fails_with_its_cause_and_leaks_nothing() {
    let x = Xvfb::start();
    let mut all = cases("", None, &[Mode::WaitIdle, Mode::Timeline]);
    all.extend(cases(HARDWARE, Some(&x), &[Mode::AsyncCompute]));
    // A late call of each kind has most to clean up; the very last ones are the teardown's.
    let mut seen = HashSet::new();
    all.reverse();
    all.sort_by_key(|case| case.finished != 2);
    all.retain(|case| seen.insert((case.call.clone(), case.fault)));
    for_each(all, check);
}

#[test]
#[ignore = "long"]
fn every_call_of_a_headless_run_fails_in_every_mode() {
    for_each(cases(HARDWARE, None, &Mode::ALL), check);
}

#[test]
#[ignore = "long"]
fn every_call_of_a_window_fails_in_every_mode() {
    let x = Xvfb::start();
    let mut all = cases(HARDWARE, Some(&x), &Mode::ALL);
    all.extend(cases("", Some(&x), &[Mode::Fences]));
    for_each(all, check);
}

/// Lets the allocations of a change fail from each `stride`th on, until the change needs no more.
fn live_changes(stride: usize) {
    let x = Xvfb::start();
    let mut trial = window(Stack::Newer, HARDWARE, "", &x);
    let mut changes = vec![
        ("bracketright", "frames_in_flight"),
        ("2", "mode"),
        ("7", "mode"),
        ("8", "mode"),
        ("Up", "asked_gpu_ms"),
    ];
    changes.extend(vec![("w", "workload"); workloads().len()]);
    for (key, column) in changes {
        let before = trial.await_frames();
        let changed = |row: &Row| row.text(column) != before.text(column);
        let refusals = (1..).step_by(stride).take_while(|nth| {
            trial.replan(&format!("{HARDWARE} make:memory@{nth}.."));
            let refusal = change(&mut trial, || x.xdotool(&format!("key {key}")), changed);
            refusal.is_some_and(|why| why.to_lowercase().contains("memory"))
        });
        let refusals = refusals.count();
        println!("{key}: {refusals} refusals");
        assert!(refusals > 0, "{key} was never refused");
        trial.replan(HARDWARE);
        assert!(changed(&trial.await_frames()), "{}", trial.errors());
    }
    // The old swapchain is gone by then, so here the way back has to be let through.
    for fault in [
        "vkCreateSwapchainKHR:failed@1..8",
        "vkCreateFramebuffer:memory@2",
    ] {
        let before = trial.await_frames();
        trial.replan(&format!("{HARDWARE} {fault}"));
        let changed = |row: &Row| row.text("images") != before.text("images");
        assert!(change(&mut trial, || x.xdotool("key equal"), changed).is_some());
    }
    x.xdotool("key Escape");
    trial.finish().assert_recovered();
}

/// Asks for a change. If that is refused, sees the old setting go on and returns the reason.
fn change(trial: &mut Trial, ask: impl Fn(), changed: impl Fn(&Row) -> bool) -> Option<String> {
    let said = trial.errors().len();
    ask();
    let message = trial.until("a change or a refusal", |trial| {
        let message = trial.errors().split_off(said);
        (trial.rows().last().is_some_and(&changed) || message.ends_with('\n')).then_some(message)
    });
    let why = message.strip_prefix("Not changed: ")?;
    assert!(!changed(&trial.await_frames()), "{message}");
    Some(why.into())
}

#[test]
fn a_live_change_that_fails_keeps_the_old_setting_and_says_so() {
    live_changes(31);
}

#[test]
#[ignore = "long"]
fn every_allocation_of_a_live_change_fails() {
    live_changes(1);
}

#[test]
fn a_device_that_is_lost_in_a_live_change_is_not_taken_for_a_refusal() {
    let x = Xvfb::start();
    let mut trial = window(Stack::Newer, "", "", &x);
    trial.replan("vkCreateSwapchainKHR:device-lost@1");
    x.xdotool("key equal");
    let ended = trial.finish();
    ended.assert_failed("lost");
    ended.assert_nothing_leaked();
    assert!(!ended.errors.contains("Not changed"), "{ended}");
}
