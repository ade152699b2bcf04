//! A frame as another tool logged it.

use inflight_core::timing::{Activity, FrameId, Lane, Part, Timed};

pub const NANOSECOND_MS: f64 = 1e-6;

/// What is unknown is `None`. Instants count from the frame's present call.
#[derive(Clone, Copy, Debug, Default)]
pub struct Logged {
    /// Its place in its series, from 0.
    pub number: u64,
    /// When its present call began, by the intervals so far.
    pub presented_ms: f64,
    pub warmup: bool,
    /// Whether a driver or a library made it, and not the application.
    pub generated: bool,
    /// How much of it counts as generated. Where a log gives only a multiplier, each frame has a share.
    pub generated_share: f64,
    pub vsync: Option<bool>,
    /// Since the previous frame.
    pub interval_ms: Option<f64>,
    /// The log's own clock, if it has one.
    pub clock_ms: Option<f64>,
    /// Whether the interval is the clock's step.
    pub timed_by_clock: bool,
    /// From the previous present's return to this one's call, waits included.
    pub cpu_busy_ms: Option<f64>,
    pub in_present_ms: Option<f64>,
    pub gpu_busy_ms: Option<f64>,
    /// What the GPU's sensor read, from 0 to 1.
    pub gpu_load: Option<f64>,
    pub gpu_begin_ms: Option<f64>,
    pub gpu_end_ms: Option<f64>,
    pub displayed_ms: Option<f64>,
    /// Since the previous frame reached the display.
    pub display_interval_ms: Option<f64>,
    /// Until the next frame reached the display. PresentMon's v2 columns give this instead.
    pub on_display_ms: Option<f64>,
    /// Whether the log has a column for one of these two.
    pub tells_display_intervals: bool,
}

/// Works out what a row leaves to be taken from the row before it.
#[derive(Default)]
pub struct Chain {
    frames: u64,
    presented_ms: f64,
    in_present_ms: Option<f64>,
    clock_ms: Option<f64>,
    displayed_ms: Option<f64>,
    on_display_ms: Option<f64>,
}

impl Chain {
    /// Says that another series' rows came between. Their time is no step of this one's clock.
    pub fn resume(&mut self) {
        self.clock_ms = None;
    }

    pub fn follow(&mut self, row: &Logged) -> Result<Logged, String> {
        let mut frame = *row;
        // A generated frame has no times of its own in PresentMon's v2 columns.
        let is_timed = !row.generated || row.interval_ms.is_some() || row.cpu_busy_ms > Some(0.0);
        if row.timed_by_clock {
            let last_ms = std::mem::replace(&mut self.clock_ms, row.clock_ms);
            frame.interval_ms = row.clock_ms.zip(last_ms).map(|(now, last)| now - last);
            if frame.interval_ms.is_some_and(|ms| ms < 0.0) && !row.warmup {
                return Err("its time is before that of the row above".into());
            }
        } else if is_timed {
            let waited_ms = std::mem::replace(&mut self.in_present_ms, row.in_present_ms);
            match (row.interval_ms, row.cpu_busy_ms, waited_ms) {
                (None, Some(busy), Some(waited)) => frame.interval_ms = Some(waited + busy),
                (Some(ms), None, Some(waited)) => frame.cpu_busy_ms = Some((ms - waited).max(0.0)),
                _ => {}
            }
        } else {
            (frame.cpu_busy_ms, frame.in_present_ms, frame.gpu_busy_ms) = (None, None, None);
        }
        // Tools write 0 for a swapchain's first frame, and for one that shares another's present.
        frame.interval_ms = frame.interval_ms.filter(|&ms| ms >= NANOSECOND_MS);
        self.presented_ms += frame.interval_ms.unwrap_or(0.0);
        (frame.number, frame.presented_ms) = (self.frames, self.presented_ms);
        self.frames += 1;
        if row.on_display_ms.is_some() {
            let last_ms = std::mem::replace(&mut self.on_display_ms, row.on_display_ms);
            frame.display_interval_ms = row.display_interval_ms.or(last_ms);
        } else if !row.tells_display_intervals
            && let Some(now_ms) = frame.displayed_ms()
        {
            let last_ms = self.displayed_ms.replace(now_ms);
            frame.display_interval_ms = last_ms
                .map(|last_ms| now_ms - last_ms)
                .filter(|&ms| ms >= NANOSECOND_MS);
        }
        Ok(frame)
    }
}

impl Timed for Logged {
    fn id(&self) -> FrameId {
        FrameId(self.number)
    }

    fn is_warmup(&self) -> bool {
        self.warmup
    }

    fn is_like(&self, _: &Self) -> bool {
        true
    }

    /// Unknown, but what most games have.
    fn depth(&self) -> u32 {
        2
    }

    fn parts(&self) -> Vec<Part> {
        let part = |lane, label, activity, begin_ms: Option<f64>, ms: Option<f64>| Part {
            lane,
            label,
            activity,
            begin_ms: begin_ms.map(|ms| self.presented_ms + ms),
            ms: ms.unwrap_or(0.0),
        };
        let (busy_ms, gpu) = (self.cpu_busy_ms, Lane::Gpu(None));
        // Where in its span the GPU worked is unknown, and so a span with gaps is drawn whole.
        let span_ms = self
            .gpu_end_ms
            .zip(self.gpu_begin_ms)
            .map(|(end, begin)| end - begin);
        vec![
            part(
                Lane::Cpu,
                "CPU busy (work or waits)",
                Activity::WorkOrWait,
                busy_ms.map(|ms| -ms),
                busy_ms,
            ),
            part(
                Lane::Cpu,
                "present",
                Activity::Wait,
                Some(0.0),
                self.in_present_ms,
            ),
            part(gpu, "GPU work", Activity::Work, None, self.gpu_busy_ms),
            part(
                gpu,
                "GPU time (work and gaps)",
                Activity::Extent,
                self.gpu_begin_ms,
                span_ms,
            ),
        ]
    }

    /// A frame time ends where the present call begins.
    fn can_delay(&self, part: &Part) -> bool {
        part.activity != Activity::Wait
    }

    fn displayed_ms(&self) -> Option<f64> {
        Some(self.presented_ms + self.displayed_ms?)
    }

    fn latencies_ms(&self) -> [Option<f64>; 2] {
        [self.gpu_end_ms, self.displayed_ms].map(|end_ms| Some(self.cpu_busy_ms? + end_ms?))
    }
}
