//! Every correct mode does the same work, and the wrong one is caught.
#![cfg(feature = "app")]

mod common;

use common::{SMALL, Stack, number, picture, scratch};
use std::collections::HashSet;

const CORRECT: &str =
    "--modes wait-idle,per-image,fences,timeline,paced,late-latch,async-compute --repeats 1";

fn matrix_is_clean_and_agrees(stack: Stack) {
    let checksum = |frames| {
        stack.json(&format!("run --headless --frames {frames} {SMALL}"))["checksum"].clone()
    };
    let expected = checksum(2);
    assert!(expected.is_string());
    assert_ne!(checksum(3), expected, "one more frame has to show");
    for (depth, images) in (1..=4).flat_map(|depth| (2..=8).map(move |images| (depth, images))) {
        let shape = format!("--frames-in-flight {depth} --images {images}");
        let runs = stack.json(&format!(
            "compare {CORRECT} {shape} --cpu-ms 0 --frames 2 {SMALL} --validate"
        ));
        for (index, depth) in [1, images, depth, depth, depth, depth, depth]
            .into_iter()
            .enumerate()
        {
            let run = &runs[index];
            assert_eq!(run["frames_in_flight"], depth, "{run}");
            assert_eq!(run["validation_errors"], 0, "{run}");
            assert_eq!(run["stale_uniform_reads"], 0, "{run}");
            assert_eq!(run["checksum"], expected, "{run}");
        }
    }
}

#[test]
fn each_depth_and_image_count_on_the_system_stack() {
    matrix_is_clean_and_agrees(Stack::System);
}

#[test]
fn each_depth_and_image_count_on_the_newer_stack() {
    if common::lacks_newer_tools() {
        return;
    }
    matrix_is_clean_and_agrees(Stack::Newer);
}

#[test]
fn only_shared_uniform_reads_stale_uniforms() {
    for work in [SMALL, "--workload none"] {
        for depth in [2, 4] {
            let runs = Stack::System.json(&format!(
                "compare {work} --frames-in-flight {depth} --gpu-ms 5 --frames 10 --repeats 1"
            ));
            let (wrong, correct) = runs
                .as_array()
                .and_then(|runs| runs.split_last())
                .expect("an array of runs");
            assert_eq!(
                (wrong["mode"].as_str(), correct.len()),
                (Some("shared-uniform"), 7)
            );
            assert!(number(&wrong["stale_uniform_reads"]) > 0.0, "{wrong}");
            for run in correct {
                assert_eq!(run["stale_uniform_reads"], 0, "{run}");
                assert_eq!(run["checksum"], correct[0]["checksum"]);
                assert_ne!(run["checksum"], wrong["checksum"]);
            }
        }
    }
}

#[test]
fn a_stale_read_tears_the_picture() {
    let folder = scratch();
    let path = folder.path().join("shot.png");
    for workload in ["particles", "histogram"] {
        let shot = |mode| {
            Stack::System.json(&format!(
                "run --headless --workload {workload} --size 4096 --mode {mode} --gpu-ms 20 --frames 3 \
                 --resolution 320x180 --overlay off --screenshot {}",
                path.display()
            ));
            picture(&path).1
        };
        let (right, same, torn) = (shot("fences"), shot("per-image"), shot("shared-uniform"));
        assert!(right == same, "{workload}");
        let is_lit = |pixel: &[u8]| pixel[2] > 40;
        let pixels = || right.chunks(3).zip(torn.chunks(3));
        let lit = pixels().filter(|(right, _)| is_lit(right)).count();
        let lost = pixels().filter(|(right, torn)| is_lit(right) && !is_lit(torn));
        assert!(lost.count() > lit / 5, "{workload}");
    }
}

#[test]
fn load_overlay_and_missing_extensions_leave_the_checksum_alone() {
    let options = [
        "",
        "--cpu-ms 1 --gpu-ms 1 --jitter 50",
        "--overlay detailed",
        "--disable calibrated_timestamps,VK_KHR_timeline_semaphore",
    ];
    let run = |options| {
        Stack::Newer.json(&format!(
            "run --headless --frames 20 {SMALL} --validate {options}"
        ))
    };
    assert_eq!(
        options
            .map(|options| run(options)["checksum"].to_string())
            .iter()
            .collect::<HashSet<_>>()
            .len(),
        1
    );
}

#[test]
fn a_screenshot_has_the_scene_and_the_overlay_at_any_density() {
    let folder = scratch();
    let path = folder.path().join("shot.png");
    for (scale, overlay, stale) in [
        (1, "--overlay detailed", false),
        (2, "", false),
        (1, "--mode shared-uniform --gpu-ms 5", true),
    ] {
        let (width, height) = (1280 * scale, 720 * scale);
        let options = format!(
            "--resolution {width}x{height} {overlay} --screenshot {}",
            path.display()
        );
        Stack::Newer.json(&format!("run --headless --frames 5 --validate {options}"));
        let (size, pixels) = picture(&path);
        assert_eq!(size, (width, height));
        let count = |wanted: fn(&[u8]) -> bool| {
            pixels.chunks(3).filter(|pixel| wanted(pixel)).count() as u32 / (scale * scale)
        };
        assert!(
            count(|pixel| pixel == [86, 180, 233]) > 2000,
            "the timeline's blocks are missing"
        );
        assert!(
            count(|pixel| pixel == [4, 5, 9]) > 10_000,
            "the scene's sky is missing"
        );
        assert_eq!(
            count(|pixel| pixel == [255, 92, 69]) > 0,
            stale,
            "the stale-uniform mark"
        );
    }
}
