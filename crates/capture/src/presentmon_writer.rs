//! Frame records in PresentMon's current columns, with PresentMon's meanings.

use super::columns::{RunDetails, Work};
use super::decimal::{nanoseconds, push_integer, push_ms};
use inflight_core::timing::{Phase, PresentMode, Span};
use inflight_scenario::{AnnotatedRecord, Settings};
use std::io::{self, BufWriter, Write};

const HEADER: &str = "Application,ProcessID,SwapChainAddress,PresentRuntime,SyncInterval,PresentFlags,\
    AllowsTearing,PresentMode,FrameType,TimeInQPC,MsBetweenSimulationStart,MsBetweenPresents,\
    MsBetweenDisplayChange,MsInPresentAPI,MsRenderPresentLatency,MsUntilDisplayed,MsPCLatency,\
    CPUStartQPC,MsBetweenAppStart,MsCPUBusy,MsCPUWait,MsGPULatency,MsGPUTime,MsGPUBusy,MsGPUWait,\
    MsVideoBusy,MsAnimationError,AnimationTime,MsFlipDelay,MsAllInputToPhotonLatency,\
    MsClickToPhotonLatency,MsInstrumentedLatency";
/// Windows's performance counter runs at 10 MHz.
const NANOSECONDS_PER_TICK: i64 = 100;

/// Writes a row for each present after the warm-up. What is unknown is `NA`.
///
/// Each setting, size and load file gets a swapchain address of its own, so that other tools keep
/// them apart. A frame without a window presents, in no time, just after its last submit.
pub struct PresentMonWriter<W: Write> {
    out: BufWriter<W>,
    row: Vec<u8>,
    process_id: u32,
    /// What the next rows' run is.
    pub details: RunDetails,
    chains: Vec<(Settings, Work)>,
    /// The place in `chains` of the last row.
    chain: usize,
    /// The cells before the times, which change only with the settings.
    prefix: String,
    previous: Option<AnnotatedRecord>,
    /// The last frame that reached the display: when, and what it was animated to.
    shown_ms: Option<(f64, f64)>,
}

impl<W: Write> PresentMonWriter<W> {
    /// Writes the header.
    pub fn new(out: W, process_id: u32) -> io::Result<Self> {
        let mut out = super::buffered(out);
        writeln!(out, "{HEADER}")?;
        Ok(Self {
            out,
            row: Vec::new(),
            process_id,
            details: RunDetails::default(),
            chains: Vec::new(),
            chain: 0,
            prefix: String::new(),
            previous: None,
            shown_ms: None,
        })
    }

    /// Adds the row of a `FrameRecord`, or of an [`AnnotatedRecord`].
    pub fn write(&mut self, record: &(impl Into<AnnotatedRecord> + Copy)) -> io::Result<()> {
        let record = &(*record).into();
        if record.settings.present_mode.is_some() && record.presented_ms.is_none() {
            return Ok(());
        }
        let key = (record.settings, self.details.work());
        let previous = (self.previous.replace(*record))
            .filter(|last| self.chains.get(self.chain) == Some(&key) && last.frame < record.frame);
        if previous.is_none() {
            self.begin_chain(key);
        }
        let shown = record.displayed_ms.map(|ms| (ms, record.animation_ms));
        let last_shown = shown.and_then(|shown| self.shown_ms.replace(shown));
        if record.warmup {
            return Ok(());
        }

        let call = present_call(record);
        let last_call = previous.map(|last| present_call(&last));
        let cpu_start = last_call.map_or(record.begin_ms, |last| last.end_ms);
        let gpu = record.gpu_spans().reduce(Span::hull);
        let gpu_busy = match gpu {
            Some(_) => Some(union_ms(record.gpu_spans().collect())),
            None => {
                (record.gpu_ms().zip(record.compose_ms())).map(|(scene, compose)| scene + compose)
            }
        };
        // How far the display and the animation have moved since the last frame on the display.
        let moved = (shown.zip(last_shown)).map(|(now, last)| (now.0 - last.0, now.1 - last.1));
        let since = |ms: f64| record.displayed_ms.map(|displayed| displayed - ms);

        self.row.clear();
        self.row.extend_from_slice(self.prefix.as_bytes());
        self.push_cells(
            call.begin_ms,
            [
                previous.map(|last| record.start_ms() - last.start_ms()),
                last_call.map(|last| call.begin_ms - last.begin_ms),
                moved.map(|(display, _)| display),
                Some(call.ms()),
                gpu.map(|gpu| gpu.end_ms - call.begin_ms),
                since(call.begin_ms),
                None,
            ],
        );
        self.push_cells(
            cpu_start,
            [
                Some(call.end_ms - cpu_start),
                Some(call.begin_ms - cpu_start),
                Some(call.ms()),
                gpu.map(|gpu| gpu.begin_ms - cpu_start),
                gpu.map(Span::ms),
                gpu_busy,
                gpu.zip(gpu_busy).map(|(gpu, busy)| gpu.ms() - busy),
                None,
                moved.map(|(display, animation)| animation - display),
                Some(record.animation_ms),
                None,
                None,
                None,
                since(record.start_ms()),
            ],
        );
        self.row.push(b'\n');
        self.out.write_all(&self.row)
    }

    /// Hands every row so far to the underlying writer.
    pub fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }

    fn begin_chain(&mut self, key @ (settings, _): (Settings, Work)) {
        self.chain = self.chains.iter().take_while(|&&own| own != key).count();
        if self.chain == self.chains.len() {
            self.chains.push(key);
        }
        let (sync, tearing, mode) = match settings.present_mode {
            Some(mode) => {
                let tears = matches!(mode, PresentMode::Immediate | PresentMode::FifoRelaxed);
                (mode.waits_for_refresh(), tears, "NA")
            }
            None if settings.refresh_hz.is_some() => (true, false, "Virtual display"),
            None => (false, false, "NA"),
        };
        self.prefix = format!(
            "inflight,{},{:#X},Other,{},0,{},{mode},Application",
            self.process_id,
            self.chain + 1,
            u8::from(sync),
            u8::from(tearing)
        );
        self.shown_ms = None;
    }

    /// An instant in ticks, then times.
    fn push_cells<const N: usize>(&mut self, at_ms: f64, times: [Option<f64>; N]) {
        self.row.push(b',');
        push_integer(&mut self.row, nanoseconds(at_ms) / NANOSECONDS_PER_TICK);
        for ms in times {
            self.row.push(b',');
            match ms {
                Some(ms) => push_ms(&mut self.row, ms),
                None => self.row.extend_from_slice(b"NA"),
            }
        }
    }
}

/// A frame that makes no present call on its own thread presents in no time, at its end.
fn present_call(record: &AnnotatedRecord) -> Span {
    let call = record.spans(Phase::PresentWait).last();
    call.unwrap_or(Span::new(record.end_ms(), record.end_ms()))
}

/// The time in at least one of the spans.
fn union_ms(mut spans: Vec<Span>) -> f64 {
    spans.sort_by(|a, b| a.begin_ms.total_cmp(&b.begin_ms));
    let mut covered_ms = f64::MIN;
    let fresh = spans.iter().map(|span| {
        let begin_ms = span.begin_ms.max(covered_ms);
        covered_ms = span.end_ms.max(begin_ms);
        covered_ms - begin_ms
    });
    fresh.sum()
}
