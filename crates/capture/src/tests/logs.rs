//! Other tools' columns, and loads made from them.

use super::*;
use inflight_core::timing::Bottleneck;

/// One recording: presents at 10, 20 and 36 ms that take 1, 2 and 1 ms, and a compositor between them.
const RECORDING: [&str; 3] = [
    "Application,ProcessID,SwapChainAddress,MsBetweenPresents,MsInPresentAPI,MsRenderPresentLatency,MsUntilDisplayed,MsBetweenAppStart,MsCPUBusy,MsCPUWait,MsGPUBusy
     game.exe,7,0xAB,NA,1,3,5,10,9,1,4
     dwm.exe,8,0xAB,16,1,1,1,16,15,1,1
     game.exe,7,0xAB,10,2,3,NA,11,9,2,6
     game.exe,7,0xAB,16,1,3,5,15,14,1,5",
    "Application,ProcessID,SwapChainAddress,Dropped,msInPresentAPI,msBetweenPresents,msUntilRenderComplete,msUntilDisplayed,msGPUActive
     game.exe,7,0x000000AB,0,1,0,3,5,4
     dwm.exe,8,0x000000AB,0,1,16,1,1,1
     game.exe,7,0x000000ab,1,2,10,3,0,6
     game.exe,7,0x000000AB,0,1,16,3,5,5",
    "Application,ProcessID,SwapChainAddress,FrameTime,CPUBusy,CPUWait,GPULatency,GPUTime,GPUBusy,DisplayLatency
     game.exe,7,0xAB,10,9,1,7,5,4,14
     dwm.exe,8,0xAB,16,15,1,15,1,1,16
     game.exe,7,0xAB,11,9,2,6,6,6,NA
     game.exe,7,0xAB,15,14,1,11,6,5,19",
];

#[test]
fn presentmons_three_sets_of_columns_agree() {
    let formats = [
        Format::PresentMon,
        Format::PresentMonV1,
        Format::PresentMonV2,
    ];
    for (text, format) in RECORDING.into_iter().zip(formats) {
        let capture = read(text);
        assert_eq!((capture.format, capture.series.len()), (format, 2));
        let (summary, log) = (&capture.series[0].summary, log(&capture.series[0]));
        assert_eq!(log.owner.to_string(), "game.exe, process 7, swapchain 0xAB");
        assert_eq!(
            (summary.frames, summary.fps),
            (3, Some(1e3 / 13.0)),
            "{format:?}"
        );
        assert_eq!(summary.one_percent_low_fps, Some(62.5));
        assert_eq!(
            (summary.cpu_ms, summary.gpu_idle),
            (None, Some(1.0 - 5.0 / 13.0))
        );
        let most = [
            log.cpu_busy_ms,
            summary.latency_ms,
            summary.display_latency_ms,
        ]
        .map(|times| times.map(|times| times.max));
        assert_eq!(most, [Some(14.0), Some(17.0), Some(19.0)], "{format:?}");
        assert_eq!(log.dropped, Some(1.0 / 3.0));
    }
}

#[test]
fn frame_intervals_are_the_only_column_that_is_needed() {
    for text in [
        "MsBetweenPresents\n4\n6\n",
        "os;cpu;gpu\na;b;c\nframetime\n4,5\n5,5\n",
        "os,cpu,gpu\na,b,c\nfps\n200\n200",
        "FrameTime,ProcessID\n5,7\n",
    ] {
        let summary = read(text).series.remove(0).summary;
        assert_eq!(
            (summary.fps, summary.bottleneck),
            (Some(200.0), None),
            "{text}"
        );
    }
}

#[test]
fn a_hitch_is_blamed_on_what_came_before_its_present() {
    let worst = |text: &str| read(text).series[0].profile.hitches[0].1.to_string();
    assert_eq!(worst(&presentmon(60)), "frame 30: 50 ms, 48 in GPU work");
    let steady = "10,1\n".repeat(20);
    let with = |rows: &str| format!("MsBetweenPresents,MsInPresentAPI\n{steady}{rows}");
    assert_eq!(
        worst(&with("10,38\n50,41\n")),
        "frame 21: 50 ms, 38 in present"
    );
    assert_eq!(
        worst(&with("50,41\n")),
        "frame 20: 50 ms, 49 in CPU busy (work or waits)"
    );
}

#[test]
fn the_verdict_claims_no_more_than_the_columns_show() {
    use Bottleneck::*;
    for (rows, expected) in [
        ("1,10,0.1,9.5\n", Some(Gpu)),
        ("1,10,7,2\n", Some(Display)),
        ("0,10,0.1,2\n", Some(Cpu)),
        ("0,10,5,5\n", Some(Sync)),
        // Frames wait for the display, though the GPU is nearly full.
        ("1,10,7,9.5\n", Some(Display)),
        // A variable refresh follows the frames, and so does a frame cap under it.
        ("1,21,0.1,5\n1,23,0.1,5\n1,25,0.1,5\n", Some(Cpu)),
        ("1,7.09,0.1,5\n", Some(Cpu)),
        ("1,16.667,0.1,5\n", Some(Display)),
        ("-1,16.667,0.1,5\n", None),
        ("-1,16.667,14,5\n", None),
        ("-1,21,0.1,5\n-1,23,0.1,5\n-1,25,0.1,5\n", Some(Cpu)),
        ("0,10,0.1,0\n", None),
        ("NA,10,5,5\n", None),
        ("NA,10,0.1,2\n", None),
    ] {
        let text = format!(
            "SyncInterval,MsBetweenPresents,MsInPresentAPI,MsGPUBusy\n{}",
            rows.repeat(9)
        );
        assert_eq!(read(text).series[0].summary.bottleneck, expected, "{rows}");
    }
}

#[test]
fn a_present_call_that_was_not_timed_is_not_blamed() {
    let text = format!(
        "SyncInterval,MsBetweenPresents,MsCPUBusy,MsGPUBusy\n{}",
        "0,16,10,8\n".repeat(9)
    );
    assert_eq!(
        log(&read(text).series[0]).verdict,
        "Not GPU-bound: the GPU idles 50% of the usual frame."
    );
}

#[test]
fn a_short_first_interval_leaves_the_rate_steady() {
    let text = format!(
        "SyncInterval,MsBetweenPresents\n1,5\n{}",
        "1,16\n".repeat(9)
    );
    assert_eq!(
        read(text).series[0].summary.bottleneck,
        Some(Bottleneck::Display)
    );
}

#[test]
fn a_row_of_totals_is_no_series() {
    for row in [
        "Total,,,,400,,,",
        ",,,,400,,,",
        "Summe,,,,400,,,",
        "TOTAL,280,0,0,400,1,1,1",
    ] {
        let error = refusal(format!("{}{row}\n", presentmon(40)));
        assert!(
            error.starts_with("line 42: this row is no process's frame"),
            "{row}: {error}"
        );
    }
}

#[test]
fn a_sample_counts_for_the_frames_that_it_stands_for() {
    // 15 s at 200 fps and 15 s at 20 are 3,000 short frames and 300 long ones.
    let row = |row: u64| {
        let fps = if row <= 150 { 200 } else { 20 };
        format!("{fps},{},{}\n", 1000 / fps, row * 100_000_000)
    };
    let rows: String = (1..=300).map(row).collect();
    let Series {
        summary, profile, ..
    } = read(format!("fps,frametime,elapsed\n{rows}"))
        .series
        .remove(0);
    assert_alike(summary.fps, Some(110.0), |_| 1e-9);
    assert_eq!(
        [900, 950].map(|share| profile.percentile_ms(share)),
        [Some(5.0), Some(50.0)]
    );
    assert_eq!(
        (summary.wall_ms, profile.frame_ms.buckets()[149].at_ms),
        (30e3, 15e3)
    );
}

#[test]
fn mangohud_is_read_in_either_unit_and_its_samples_give_no_lows() {
    for (unit_ms, step_ms) in [
        (1.0, 8.0),
        (1e-3, 8.0),
        (1.0, 100.0),
        (1e-3, 100.0),
        (1.0, 2.0),
    ] {
        let capture = read(mangohud(unit_ms, step_ms));
        assert_eq!(
            (capture.format, capture.fact(&["gpu"])),
            (Format::MangoHud, Some("Radeon"))
        );
        let Series {
            summary, profile, ..
        } = &capture.series[0];
        let low = Some(125.0).filter(|_| step_ms == 8.0);
        assert_eq!(
            (summary.fps, summary.one_percent_low_fps),
            (Some(125.0), low)
        );
        assert_eq!(profile.one_percent_of_time_low_fps(), low);
        assert_eq!(
            log(&capture.series[0]).sample_interval_ms,
            Some(step_ms).filter(|_| low.is_none())
        );
    }
    let paused = mangohud(1.0, 8.0) + "125,8,1,1,9000000000\n";
    assert_eq!(
        read(paused).series[0].summary.one_percent_low_fps,
        Some(125.0)
    );
}

#[test]
fn a_replay_takes_the_games_busy_times_and_says_so() -> Result<(), LoadError> {
    let costs = [(9.0, 4.0), (9.0, 6.0), (14.0, 5.0)];
    // The v1 columns give no CPU time for a swapchain's first frame.
    for (text, first) in RECORDING.into_iter().zip([0, 1, 0]) {
        let replay = read_replay(text.as_bytes(), &ReplayOptions::default())?;
        assert_eq!(replay.costs, costs[first..]);
        assert!(replay.notes[0].contains("includes waits") && replay.notes[2].contains("game.exe"));
    }
    let chosen = |process: &str| {
        let options = ReplayOptions {
            process: Some(process.into()),
            cpu_share_percent: 20.0,
        };
        read_replay(RECORDING[0].as_bytes(), &options)
    };
    assert_eq!(chosen("DWM")?.costs, [(3.0, 1.0)]);
    assert!(chosen("9").is_err());

    let stalled = read_replay(
        &b"MsCPUBusy,MsCPUWait,MsGPUBusy\n9000,1,9000\n"[..],
        &ReplayOptions::default(),
    )?;
    assert_eq!(stalled.costs, [(1000.0, 500.0)]);
    assert!(stalled.notes[2].starts_with("Frames cut down"));
    for (text, missing) in [
        (
            "MsBetweenPresents,MsInPresentAPI\n1,1\n",
            "no column MsGPUBusy",
        ),
        ("MsBetweenPresents,MsGPUBusy\n1,1\n", "no column MsCPUBusy"),
        (&mangohud(1.0, 8.0), "cpu_ms and gpu_ms"),
    ] {
        assert!(read_load(text.as_bytes()).is_err_and(|error| error.to_string().contains(missing)));
    }
    Ok(())
}
