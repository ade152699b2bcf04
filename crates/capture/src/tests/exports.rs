//! Traces, and PresentMon's columns.

use super::*;
use inflight_core::timing::{GpuInterval, Phase, PresentMode, Queue};
use inflight_scenario::fixtures::pipeline;
use serde_json::Value;
use std::collections::{BTreeMap, HashMap};
use std::io;

/// Frames that pass through every queue and reach a display.
fn staged() -> Vec<AnnotatedRecord> {
    let mut records = paced(10);
    for record in &mut records {
        let scene = record.scene().expect("the model knows");
        let quarter_ms = scene.ms() / 4.0;
        record.clear_gpu();
        for (index, queue) in (0..).zip(Queue::ALL) {
            let begin_ms = scene.begin_ms + f64::from(index) * quarter_ms;
            record.add_gpu(GpuInterval::new(queue, Some(begin_ms), quarter_ms));
        }
    }
    records
}

#[test]
fn a_trace_has_a_track_for_each_lane_and_a_flow_through_each_frame() -> io::Result<()> {
    let mut bytes = Vec::new();
    let mut writer = TraceWriter::new(&mut bytes, &[("device", "\"a\\b\"")])?;
    // Twice, as a comparison on the simulator has it.
    let records = [staged(), staged()].concat();
    records.iter().try_for_each(|record| writer.write(record))?;
    writer.finish()?;
    drop(writer);
    let trace: Value = serde_json::from_slice(&bytes)?;
    assert_eq!(trace["otherData"]["device"], "\"a\\b\"");
    let events = trace["traceEvents"].as_array().expect("events");
    let of = |phases: &'static str| {
        events
            .iter()
            .filter(move |event| event["ph"].as_str().is_some_and(|own| phases.contains(own)))
    };
    let ns = |time: &Value| (time.as_f64().expect("a time") * 1e3).round() as i64;

    let named = of("M").filter(|event| event["name"] == "thread_name");
    let tracks: HashMap<_, _> = named
        .map(|event| {
            (
                &event["tid"],
                event["args"]["name"].as_str().expect("a name"),
            )
        })
        .collect();
    let mut ends = HashMap::new();
    for slice in of("X") {
        let end = ends.insert(&slice["tid"], ns(&slice["ts"]) + ns(&slice["dur"]));
        assert!(
            end <= Some(ns(&slice["ts"])),
            "{slice} overlaps the one before"
        );
    }
    assert!(of("X").any(|slice| slice["name"] == "pace wait" && slice["cat"] == "wait"));

    let mut flows = BTreeMap::<_, Vec<_>>::new();
    for step in of("stf") {
        let holds = |slice: &&Value| {
            slice["tid"] == step["tid"]
                && (0..ns(&slice["dur"])).contains(&(ns(&step["ts"]) - ns(&slice["ts"])))
        };
        let frame = of("X")
            .find(holds)
            .and_then(|slice| slice["args"]["frame"].as_u64());
        flows.entry(step["id"].as_u64()).or_default().push((
            step["ph"].as_str(),
            tracks[&step["tid"]],
            frame,
        ));
    }
    assert_eq!(flows.len(), records.len());
    for (flow, record) in flows.into_values().zip(records) {
        let expected = [
            ("s", "CPU"),
            ("t", "GPU upload queue"),
            ("t", "GPU compute queue"),
            ("t", "GPU graphics queue"),
            ("t", "GPU download queue"),
            ("f", "Display (virtual, 143.9 Hz)"),
        ];
        assert_eq!(
            flow,
            expected.map(|(phase, track)| (Some(phase), track, Some(record.frame.0)))
        );
    }
    Ok(())
}

#[test]
fn presentmons_columns_have_presentmons_meanings() -> io::Result<()> {
    // CPU work at 0, 1 and, after a wait for the slot, 5. GPU work at 1, 5 and 9.
    let mut records = pipeline(2, &[(1.0, 4.0); 3]);
    for (record, displayed_ms) in records.iter_mut().zip([8.0, 16.0, 24.0]) {
        record.settings.present_mode = Some(PresentMode::Fifo);
        (record.presented_ms, record.displayed_ms) = (Some(record.end_ms()), Some(displayed_ms));
    }
    records[0].warmup = true;
    records[2].add_phase(Phase::PresentWait, 0.5);
    records[2].add_gpu(GpuInterval::compose(Some(14.0), 1.0));
    let mut bytes = Vec::new();
    let mut writer = PresentMonWriter::new(&mut bytes, 7)?;
    records.iter().try_for_each(|record| writer.write(record))?;
    drop(writer);

    let rows: Vec<HashMap<String, String>> = csv::Reader::from_reader(&bytes[..])
        .deserialize()
        .collect::<Result<_, _>>()?;
    assert_eq!(rows.len(), 2);
    let expected = "ProcessID=7 SyncInterval=1 TimeInQPC=60000 CPUStartQPC=20000 MsBetweenPresents=4 MsBetweenAppStart=4.5 \
        MsCPUBusy=4 MsCPUWait=0.5 MsInPresentAPI=0.5 MsGPULatency=7 MsGPUTime=6 MsGPUBusy=5 MsGPUWait=1 MsRenderPresentLatency=9 \
        MsUntilDisplayed=18 MsBetweenDisplayChange=8 MsAnimationError=-4 MsPCLatency=NA MsClickToPhotonLatency=NA";
    for (column, value) in expected
        .split_whitespace()
        .filter_map(|pair| pair.split_once('='))
    {
        assert_eq!(rows[1][column], value, "{column}");
    }
    assert_eq!(read(&bytes).format, Format::PresentMon);
    Ok(())
}
