//! Each tool's file is read by what is particular to it, or refused by its name.

use super::*;
use inflight_core::timing::Bottleneck;
use serde_json::json;
use std::io::Read as _;

/// 49 frames of 8 ms and one of 108: 100 fps, with a 1% low of 9.26.
fn intervals() -> impl Iterator<Item = u32> {
    (0..50).map(|frame| if frame == 30 { 108 } else { 8 })
}

fn assert_figures(series: &Series) {
    let figures = (series.summary.fps, series.summary.one_percent_low_fps);
    assert_alike(figures, (Some(100.0), Some(1e3 / 108.0)), |_| 1e-6);
    assert_eq!(series.profile.hitch_count, 1);
}

pub fn ocat(board: &str) -> String {
    let mut text = "Application,ProcessID,Runtime,MsBetweenPresents,MsInPresentAPI,Width,Height,Motherboard,OS,GPU\n".to_owned();
    for (frame, ms) in intervals().enumerate() {
        text += &format!("game.exe,7,DXGI,{ms}.000,0.250,1920,1080");
        text.extend((frame == 0).then(|| format!(",{board},Windows,Radeon")));
        text.push('\n');
    }
    text
}

pub fn fraps() -> String {
    let instants = [0].into_iter().chain(intervals()).scan(0, |now, ms| {
        *now += ms;
        Some(*now)
    });
    let rows = (1..)
        .zip(instants)
        .map(|(frame, ms)| format!("{frame:5}, {ms:5}.000\n"));
    ["Frame, Time (ms)\n".into()]
        .into_iter()
        .chain(rows)
        .collect()
}

pub fn unreal() -> String {
    let head = "EVENTS,FrameTime,GameThreadTime,GPUTime";
    let row = |(frame, ms)| format!(",{ms},3,{ms}{}\n", if frame > 9 { ",4" } else { "" });
    let rows: String = intervals().enumerate().map(row).collect();
    format!("{head}\n{rows}{head},Late\n[HasHeaderRowAtEnd],1,[platform],Windows\n")
}

#[test]
fn each_tools_frames_give_the_same_figures() {
    for (text, format, gpu) in [
        (ocat("\"Board, Inc.\""), Format::Ocat, Some("Radeon")),
        (ocat("Board, Inc."), Format::Ocat, None),
        (fraps(), Format::Fraps, None),
        (unreal(), Format::Unreal, None),
    ] {
        let capture = read(&text);
        assert_eq!((capture.format, capture.fact(&["GPU"])), (format, gpu));
        assert_eq!((capture.series.len(), capture.notes.len()), (1, 0));
        assert_figures(&capture.series[0]);
    }
    assert!(refusal(unreal() + "Total,500,150,500\n").contains("remove totals"));
    let shifted = ocat("Board")
        .replace(".000", ",000")
        .replace(".250", ",250");
    assert!(refusal(shifted).contains("with decimal commas"));
}

#[test]
fn capframexs_runs_are_series_of_their_own() {
    let times: Vec<_> = intervals().collect();
    let run = json!({"CaptureData": {
        "MsBetweenPresents": times, "GpuActive": times, "CpuActive": vec![2.5; 50], "PcLatency": null,
        "MsInPresentAPI": vec!["NaN"; 50], "MsBetweenDisplayChange": vec![0; 50], "Dropped": vec![false; 50],
    }, "SensorData2": {"Load": {"Values": [1, 2]}}});
    let slower = json!({"CaptureData": {"MsBetweenPresents": [20, 20.0, 20]}});
    let file =
        json!({"Runs": [run, slower], "Info": {"ProcessName": "a \"b\", c", "GPU": "RTX\n5"}});
    let pretty = format!("\u{feff}{file:#}").replace('\n', "\r\n");
    let utf16 = pretty.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in [file.to_string().into_bytes(), pretty.into_bytes(), utf16] {
        let capture = read(&saved);
        assert_eq!(
            (capture.format, capture.fact(&["GPU"])),
            (Format::CapFrameX, Some("RTX 5"))
        );
        let [first, second] = &capture.series[..] else {
            panic!("not two runs")
        };
        assert_figures(first);
        assert_eq!(first.summary.bottleneck, Some(Bottleneck::Gpu));
        assert!(first.profile.displayed.is_none() && log(first).in_present_ms.is_none());
        assert_eq!(log(second).owner.to_string(), "a \"b\", c, run 2");
        assert_eq!(
            (second.summary.fps, second.summary.gpu_ms),
            (Some(50.0), None)
        );
        assert_eq!(
            read_load(&saved[..]).map(|costs| costs.len()).ok(),
            Some(50)
        );
    }
}

#[test]
fn a_fault_in_json_is_named_with_its_line() {
    let file =
        |data: &str| format!("{{\"Runs\": [{{\"CaptureData\":\n{{\"MsBetweenPresents\": {data}");
    for (data, message) in [
        ("[4, 4", "is cut short"),
        (
            "[4, \"slow\"]}}]}",
            "expected a number in MsBetweenPresents",
        ),
        ("[4, -4]}}]}", "negative time"),
        ("4}}]}", "to be an array"),
        (
            "[4, 4], \"GpuActive\": [1]}}]}",
            "2 frames but 1 values of GpuActive",
        ),
    ] {
        let error = refusal(file(data));
        assert!(
            error.starts_with("line 2: ") && error.contains(message),
            "{error}"
        );
    }
}

#[test]
fn endless_json_is_refused_at_the_limit_of_memory() {
    struct Endless;
    impl std::io::Read for Endless {
        fn read(&mut self, out: &mut [u8]) -> std::io::Result<usize> {
            let whole = out.len() / 2 * 2;
            out[..whole].copy_from_slice(&b"4,".repeat(whole / 2));
            out[whole..].fill(b' ');
            Ok(out.len())
        }
    }
    let start = &br#"{"Runs": [{"CaptureData": {"MsBetweenPresents": ["#[..];
    let error = read_capture(start.chain(Endless), |_| Ok(())).expect_err("no end");
    assert!(error.to_string().contains("more than 128 MiB"), "{error}");
}

#[test]
fn a_log_without_frames_is_refused_by_its_name() {
    for (text, name) in [
        (
            "Timestamp (Elapsed time in seconds),PID,FPS\n0,7,60\n",
            "NVIDIA app",
        ),
        (
            "device, format, fps, frame_timing(us)\n0, 0, 60.00, 500000\n",
            "Mesa's overlay",
        ),
        (
            "00, 01-02-2026 10:00:00, Hardware monitoring log v1.5\n02, x, Frametime\n",
            "Afterburner",
        ),
        (
            "Frames, Time (ms), Min, Max, Avg\n600, 10000, 59, 61, 60\n",
            "summary of FRAPS",
        ),
        (
            "TimeStamp,Application,Avg FPS,Min FPS,Max FPS\n1,a,60,59,61\n",
            "FrameView",
        ),
        (
            "File,Application Name,Average FPS (Application)\na,b,60\n",
            "OCAT's summary",
        ),
        // One common column names no format.
        ("FPS\n60\n60\n", "many tools"),
        ("Time,FrameTime\n1,16\n2,16\n", "many tools"),
        ("Time,FPS,FrameTime\n1,60,16.7\n2,60,16.7\n", "many tools"),
        ("time,fps,cpu_load,gpu_load\n1,60,5,5\n", "many tools"),
    ] {
        for saved in [text.into(), text.replace(',', ";").to_uppercase()] {
            assert!(
                refusal(&saved).contains(name),
                "{saved}: {}",
                refusal(&saved)
            );
        }
    }
}

#[test]
fn frameview_gives_the_gpus_use_and_the_rendered_rate() {
    let head = "Application,GPU,MsBetweenPresents,MsBetweenDisplayChange,Frame Gen Multiplier,GPU0Util(%),GPU1Util(%),CPUUtil(%)\n";
    let rows = format!(
        "a,RTX,19.7,5,4,3,99,20\n{}",
        "a,RTX,0.1,5,4,3,99\n".repeat(3)
    );
    let capture = read(format!("{head}{}", rows.repeat(20)));
    let series = &capture.series[0];
    assert_eq!(
        (capture.format, series.summary.bottleneck),
        (Format::FrameView, Some(Bottleneck::Gpu))
    );
    assert_alike(log(series).rendered_fps, Some(50.0), |_| 1e-9);
    assert_eq!(
        (
            log(series).generated_frames,
            series.profile.leading().hitch_count
        ),
        (60, 0)
    );
}

#[test]
fn generated_frames_are_displayed_but_not_rendered() {
    for text in [
        "FrameType,MsBetweenPresents,MsBetweenDisplayChange\nAMD AFMF,16,8\nApplication,0,8\n",
        "FrameType,MsBetweenPresents,MsBetweenDisplayChange\nApplication,16,8\nAMD AFMF,NA,8\n",
        "FrameType,ProcessID,FrameTime,DisplayedTime\nApplication,7,16,8\nIntel XeSS-FG,7,0,8\n",
    ] {
        let (head, rows) = text.split_once('\n').expect("a header");
        let series = read(format!("{head}\n{}", rows.repeat(20)))
            .series
            .remove(0);
        assert_eq!(log(&series).rendered_fps, Some(62.5), "{text}");
        assert_eq!(
            series.profile.leading().frame_times().collect::<Vec<_>>(),
            [(40, 8.0)],
            "{text}"
        );
    }
}

/// MangoHud's log of frames that take these times in turn. A row has the last finished frame.
fn sampled(frames_ms: &[f64], step_ms: f64, clock_unit_ms: f64) -> Series {
    let mut text = "fps,frametime,elapsed\n".to_owned();
    let (mut end_ms, mut due_ms, mut last_ms) = (frames_ms[0], step_ms, frames_ms[0]);
    for &ms in frames_ms.iter().cycle().skip(1).take(6000) {
        end_ms += ms;
        while due_ms < end_ms {
            text += &format!(
                "{},{last_ms},{:.0}\n",
                1e3 / last_ms,
                due_ms / clock_unit_ms
            );
            due_ms += step_ms;
        }
        last_ms = ms;
    }
    read(text).series.remove(0)
}

#[test]
fn samples_give_the_true_rate_or_a_range_around_it() {
    let mut one_pause = vec![10.0; 6000];
    one_pause[3000] = 400.0;
    for (frames_ms, gives_rate) in [
        (&[10.0][..], true),
        (&[9.0, 10.5, 11.0, 9.5, 10.3], true),
        (&one_pause, true),
        (&[1.0, 32.0], false),
        (&[5.0, 15.0], false),
        (&[2.0, 2.0, 2.0, 40.0], false),
    ] {
        let truth = 1e3 * frames_ms.len() as f64 / frames_ms.iter().sum::<f64>();
        for clock_unit_ms in [1e-6, 1e-3] {
            let series = sampled(frames_ms, 100.7, clock_unit_ms);
            assert_eq!(
                (series.summary.fps.is_some(), series.profile.sampled),
                (gives_rate, true)
            );
            match log(&series).sampled_fps_range {
                Some([least, most]) => assert!((least..most).contains(&truth)),
                None => assert_alike(series.summary.fps, Some(truth), |fps| fps * 0.02),
            }
        }
    }
}

#[test]
fn a_time_that_the_logs_length_contradicts_is_unknown() {
    let with_first = |row: &str| mangohud(1.0, 8.0).replacen("125,8,12.5,40,8000000", row, 1);
    let presents = |frames| format!("MsBetweenPresents\n2000\n{}", "8\n".repeat(frames));
    for (text, fps) in [
        (with_first("0.2,5000,1,1,8000000"), 125.0),
        (with_first("0,1.8e13,1,1,8000000"), 125.0),
        (with_first("inf,0,1,1,8000000"), 125.0),
        (presents(100), 125.0),
        (presents(499), 1e3 * 500.0 / 5992.0),
    ] {
        assert_alike(read(text).series[0].summary.fps, Some(fps), |_| 1e-9);
    }
}
