//! Frame records as trace events in JSON, which Perfetto and `chrome://tracing` open.

use super::decimal::{nanoseconds, push_fixed, push_integer};
use inflight_core::timing::{Activity, FrameId, Lane, Span, Timed};
use inflight_scenario::{AnnotatedRecord, Settings};
use serde_json::{Map, Value, json};
use std::io::{self, BufWriter, Write};

/// A stretch of one track, in nanoseconds.
#[derive(Clone, Copy)]
struct Slice {
    track: usize,
    begin: i64,
    end: i64,
}

/// A frame that is on the display, and so has no end yet.
struct Shown {
    frame: FrameId,
    flow: u64,
    since_ms: f64,
    period_ms: f64,
}

/// Writes a track for the CPU, each GPU queue and the display, and a flow through each frame.
///
/// The file is whole JSON only after [`Self::finish`].
pub struct TraceWriter<W: Write> {
    out: BufWriter<W>,
    events: Vec<u8>,
    /// Where each [`Lane`]'s track ends so far, once it has one.
    ends: [Option<i64>; Lane::ALL.len()],
    settings: Option<Settings>,
    shown: Option<Shown>,
    frames: u64,
    /// When the last frame began, and how far the trace's clock is ahead of the records'.
    last_begin_ms: f64,
    offset: i64,
}

impl<W: Write> TraceWriter<W> {
    /// The `facts` become the trace's metadata.
    pub fn new(out: W, facts: &[(&str, &str)]) -> io::Result<Self> {
        let mut out = super::buffered(out);
        let facts: Map<_, _> = (facts.iter())
            .map(|&(key, value)| (key.into(), value.into()))
            .collect();
        let name = match facts.get("device").and_then(Value::as_str) {
            Some(device) => format!("inflight on {device}"),
            None => "inflight".into(),
        };
        let process =
            json!({"ph": "M", "pid": 1, "tid": 0, "name": "process_name", "args": {"name": name}});
        write!(
            out,
            "{{\"displayTimeUnit\":\"ms\",\"otherData\":{},\"traceEvents\":[\n{process}",
            Value::Object(facts)
        )?;
        Ok(Self {
            out,
            events: Vec::new(),
            ends: Default::default(),
            settings: None,
            shown: None,
            frames: 0,
            last_begin_ms: f64::MIN,
            offset: 0,
        })
    }

    /// Adds the events of a `FrameRecord`, or of an [`AnnotatedRecord`].
    pub fn write(&mut self, record: &(impl Into<AnnotatedRecord> + Copy)) -> io::Result<()> {
        let record = &(*record).into();
        self.frames += 1;
        // Simulated runs each begin at 0.
        if record.begin_ms < std::mem::replace(&mut self.last_begin_ms, record.begin_ms) {
            self.end_shown(None)?;
            self.offset = self.ends.into_iter().flatten().max().unwrap_or(0);
        }
        if self.settings.replace(record.settings) != Some(record.settings) {
            self.mark_settings(record)?;
        }
        let mut flow = Vec::new();
        let mut parts = record.parts();
        parts.sort_by_key(|part| track(part.lane));
        for part in parts {
            let Some(span) = part.span() else { continue };
            let slice = self.place(part.lane, span)?;
            let category = match part.activity {
                Activity::Wait => "wait",
                _ if record.warmup => "warmup",
                _ => "work",
            };
            self.push_slice(slice, part.label, category, record.frame);
            if part.lane != Lane::Cpu || span.begin_ms == record.start_ms() {
                flow.push(slice);
            }
        }
        // The compose pass need not wait for a download.
        flow.sort_by_key(|slice| slice.begin);
        let steps = flow.len() + usize::from(record.displayed_ms.is_some());
        for (step, slice) in flow.iter().enumerate().filter(|_| steps > 1) {
            let phase = match step {
                0 => "s",
                _ if step + 1 == steps => "f",
                _ => "t",
            };
            self.push_flow(*slice, phase, self.frames);
        }
        if let Some(since_ms) = record.displayed_ms {
            self.end_shown(Some(since_ms))?;
            self.shown = Some(Shown {
                frame: record.frame,
                flow: if flow.is_empty() { 0 } else { self.frames },
                since_ms,
                period_ms: record.refresh.map_or(0.0, |refresh| refresh.period_ms()),
            });
        }
        self.out.write_all(&self.events)?;
        self.events.clear();
        Ok(())
    }

    /// Hands every event so far to the underlying writer.
    pub fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }

    /// Ends the JSON. Nothing may be written after it.
    pub fn finish(&mut self) -> io::Result<()> {
        self.end_shown(None)?;
        self.events.extend_from_slice(b"\n]}\n");
        self.out.write_all(&self.events)?;
        self.flush()
    }

    /// With no frame after it, a frame stays for one refresh.
    fn end_shown(&mut self, next_ms: Option<f64>) -> io::Result<()> {
        if let Some(Shown {
            frame,
            flow,
            since_ms,
            period_ms,
        }) = self.shown.take()
        {
            let end_ms = next_ms.unwrap_or(since_ms + period_ms);
            let slice = self.place(Lane::Display, Span::new(since_ms, end_ms))?;
            self.push_slice(slice, "on display", "display", frame);
            if flow > 0 {
                self.push_flow(slice, "f", flow);
            }
        }
        Ok(())
    }

    fn mark_settings(&mut self, record: &AnnotatedRecord) -> io::Result<()> {
        let settings = &record.settings;
        let event = json!({
            "ph": "i", "s": "p", "pid": 1, "tid": 0, "cat": "settings",
            "ts": self.ticks(record.begin_ms) as f64 / 1e3,
            "name": format!("{}, {} in flight", settings.strategy_name(), settings.depth()),
            "args": {"workload": settings.workload, "load": settings.load.to_string(), "images": settings.images},
        });
        write!(self.events, ",\n{event}")
    }

    fn ticks(&self, ms: f64) -> i64 {
        // A year is well inside what can be added up.
        nanoseconds(ms.clamp(0.0, 3e10))
            .saturating_add(self.offset)
            .min(i64::MAX / 4)
    }

    /// Readers drop a slice that overlaps the one before, as a new calibration can make it do.
    fn place(&mut self, lane: Lane, span: Span) -> io::Result<Slice> {
        let track = track(lane);
        if self.ends[track].is_none() {
            let is_virtual = self
                .settings
                .and_then(|settings| settings.loop_config().virtual_refresh_hz());
            let name = match (lane, is_virtual) {
                (Lane::Display, Some(hz)) => format!("Display (virtual, {hz} Hz)"),
                _ => lane.label(),
            };
            for (key, args) in [
                ("thread_name", json!({"name": name})),
                ("thread_sort_index", json!({"sort_index": track})),
            ] {
                let event =
                    json!({"ph": "M", "pid": 1, "tid": track + 1, "name": key, "args": args});
                write!(self.events, ",\n{event}")?;
            }
        }
        let begin = self.ticks(span.begin_ms).max(self.ends[track].unwrap_or(0));
        let end = self.ticks(span.end_ms).max(begin + 1);
        self.ends[track] = Some(end);
        Ok(Slice { track, begin, end })
    }

    /// `name` and `category` are our own, and need no escaping.
    fn push_slice(&mut self, slice: Slice, name: &str, category: &str, frame: FrameId) {
        self.push_head("X", slice.track, slice.begin, name, category);
        self.events.extend_from_slice(b",\"dur\":");
        push_fixed::<3>(&mut self.events, slice.end - slice.begin);
        self.events.extend_from_slice(b",\"args\":{\"frame\":");
        push_integer(&mut self.events, frame.0);
        self.events.extend_from_slice(b"}}");
    }

    /// A flow event belongs to the slice around it. Just inside its begin, they stay in order.
    fn push_flow(&mut self, slice: Slice, phase: &str, id: u64) {
        let inside = ((slice.end - slice.begin) / 2).min(10);
        self.push_head(phase, slice.track, slice.begin + inside, "frame", "flow");
        self.events.extend_from_slice(b",\"bp\":\"e\",\"id\":");
        push_integer(&mut self.events, id);
        self.events.push(b'}');
    }

    fn push_head(&mut self, phase: &str, track: usize, at: i64, name: &str, category: &str) {
        for text in [
            ",\n{\"ph\":\"",
            phase,
            "\",\"name\":\"",
            name,
            "\",\"cat\":\"",
            category,
        ] {
            self.events.extend_from_slice(text.as_bytes());
        }
        self.events.extend_from_slice(b"\",\"pid\":1,\"tid\":");
        push_integer(&mut self.events, track + 1);
        self.events.extend_from_slice(b",\"ts\":");
        push_fixed::<3>(&mut self.events, at);
    }
}

fn track(lane: Lane) -> usize {
    Lane::ALL.iter().take_while(|&&other| other != lane).count()
}
