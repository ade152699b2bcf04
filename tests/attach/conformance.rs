//! What the specification and the system allow a program, which the layer has to allow too.

use crate::Attached;
use crate::common::{Stack, scratch};

#[test]
fn a_chain_that_cannot_be_written_is_not() {
    let (attached, _) = Attached::subject("", "", "constant-chain frames=40");
    attached.assert_clean();
    assert_eq!(attached.rows.len(), 40);
}

#[test]
fn a_feature_structure_that_the_program_does_not_use_is_replaced() {
    let (attached, report) =
        Attached::subject("display=200", "--overlay off", "unused-features frames=40");
    attached.assert_clean();
    assert_eq!(report["broken"].to_string(), "[]");
    assert!(
        attached
            .rows
            .iter()
            .any(|row| row.known("displayed_ms").is_some())
    );
}

#[test]
fn a_present_that_lacked_memory_can_be_made_again() {
    let plan = "display=100 vkQueuePresentKHR:memory@5../5";
    let (attached, report) =
        Attached::subject(plan, "--overlay minimal", "present-again frames=150");
    attached.assert_clean();
    assert_eq!(report["broken"].to_string(), "[]");
    let mut failed = attached
        .rows
        .iter()
        .filter(|row| row.known("presented_ms").is_none());
    assert!(
        failed.any(|row| row.known("compose_ms") > Some(0.0)),
        "none had a HUD"
    );
}

#[test]
fn a_switch_of_the_present_mode_is_followed() {
    let (attached, _) = Attached::subject("display=200", "--overlay off", "switch-mode frames=60");
    attached.assert_clean();
    let (before, after) = (&attached.rows[40], &attached.rows[50]);
    assert_eq!(
        [before.text("present_mode"), after.text("present_mode")],
        ["fifo", "immediate"]
    );
    // A wait also ends for an image that was replaced, so it no longer tells of the display.
    let shown = |rows: &[crate::Row]| rows.iter().any(|row| row.known("displayed_ms").is_some());
    assert!(shown(&attached.rows[..45]) && !shown(&attached.rows[45..]));
}

#[test]
fn the_layers_threads_take_none_of_the_programs_signals() {
    let (attached, _) =
        Attached::subject("display=200", "--overlay minimal", "fence-first frames=20");
    attached.assert_clean();
    // Validation's notes share the stream.
    let line = attached.output.lines().find(|line| line.starts_with('{'));
    let figures: serde_json::Value =
        serde_json::from_str(line.expect("its figures")).expect("JSON");
    for thread in ["inflight", "inflight hud", "present waits"] {
        let mask = figures["signal_masks"][thread].as_str().expect(thread);
        let mask = u64::from_str_radix(mask, 16).expect("a mask");
        let blocks = |signal: i32| mask & (1 << (signal - 1)) != 0;
        assert!(
            blocks(libc::SIGTERM) && blocks(libc::SIGINT) && !blocks(libc::SIGSEGV),
            "{thread}"
        );
    }
}

#[test]
fn a_search_path_that_replaces_all_others_gets_the_layer_too() {
    let mut command = Stack::System.inflight("attach -- sh -c");
    command
        .arg("ls ${VK_IMPLICIT_LAYER_PATH%%:*}; echo ${VK_IMPLICIT_LAYER_PATH#*:}")
        .env("VK_IMPLICIT_LAYER_PATH", "/own");
    let attached = Attached::of(&mut command, scratch().path());
    assert_eq!(attached.output, "inflight.json\n/own\n");
}
