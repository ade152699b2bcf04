//! PresentMon's three sets of columns, which CapFrameX's CSV has too.

use super::Logged;
use crate::reader::{Facts, facts};
use crate::table::{Column, Head, Row};
use crate::{Format, LoadError};

/// Names that mark a header.
pub const NAMES: &[&str] = &[
    "Application",
    "ProcessID",
    "SwapChainAddress",
    "MsBetweenPresents",
    "MsBetweenAppStart",
    "FrameTime",
    "MsCPUBusy",
    "CPUBusy",
    "MsGPUBusy",
    "GPUBusy",
];

#[derive(Clone)]
pub struct Columns {
    interval: Column,
    cpu_busy: Column,
    in_present: Column,
    gpu_busy: Column,
    gpu_time: Column,
    /// From the frame's start, and from its present call.
    gpu_begin: [Column; 2],
    displayed: [Column; 2],
    gpu_end: Column,
    dropped: Column,
    sync_interval: Column,
    frame_type: Column,
}

impl Columns {
    /// `None` if no column gives frame times.
    pub fn find(head: &Head) -> Result<Option<Self>, LoadError> {
        let cpu_busy = head.any_of(&["MsCPUBusy", "CPUBusy"])?;
        let in_present = head.any_of(&["MsInPresentAPI", "MsCPUWait", "CPUWait"])?;
        // `FrameTime` runs from one frame's start to the next, so it comes after what gives presents.
        let from_parts = cpu_busy.exists() && in_present.exists();
        let names = ["MsBetweenPresents", "MsBetweenAppStart", "FrameTime"];
        let columns = Self {
            interval: head.any_of(if from_parts { &names[..1] } else { &names })?,
            cpu_busy,
            in_present,
            gpu_busy: head.any_of(&["MsGPUBusy", "GPUBusy", "msGPUActive", "GpuActive"])?,
            gpu_time: head.any_of(&["MsGPUTime", "GPUTime"])?,
            gpu_begin: [
                head.any_of(&["MsGPULatency", "GPULatency"])?,
                head.column("msUntilRenderStart")?,
            ],
            displayed: [
                head.column("DisplayLatency")?,
                head.column("MsUntilDisplayed")?,
            ],
            gpu_end: head.any_of(&["MsRenderPresentLatency", "msUntilRenderComplete"])?,
            dropped: head.column("Dropped")?,
            sync_interval: head.column("SyncInterval")?,
            frame_type: head.column("FrameType")?,
        };
        Ok((from_parts || columns.interval.exists()).then_some(columns))
    }

    /// The columns that a replay needs and the table lacks.
    pub fn missing_costs(&self) -> Vec<&'static str> {
        let has_cpu = self.cpu_busy.exists() || self.in_present.exists();
        let needs = [
            (has_cpu, "MsCPUBusy (or CPUBusy, or msInPresentAPI)"),
            (
                self.gpu_busy.exists(),
                "MsGPUBusy (or GPUBusy, or msGPUActive)",
            ),
        ];
        needs
            .into_iter()
            .filter(|(has, _)| !has)
            .map(|(_, name)| name)
            .collect()
    }

    pub fn parse(&self, row: &Row) -> Logged {
        let cpu_busy_ms = row.duration(self.cpu_busy);
        // The v1 columns have 0 for what is unknown.
        let told = |column| row.instant(column).filter(|&ms| ms != 0.0);
        let gpu_time = row.duration(self.gpu_time).filter(|&ms| ms > 0.0);
        let gpu_begin_ms = told(self.gpu_begin[1]).or_else(|| {
            Some(row.instant(self.gpu_begin[0])? - cpu_busy_ms?).filter(|_| gpu_time.is_some())
        });
        let displayed_ms =
            told(self.displayed[1]).or_else(|| Some(told(self.displayed[0])? - cpu_busy_ms?));
        let is_own = |kind: &[u8]| {
            let own: [&[u8]; 7] = [
                b"Application",
                b"",
                b"NA",
                b"NotSet",
                b"Unspecified",
                b"Unknown",
                b"Repeated",
            ];
            own.iter().any(|own| kind.eq_ignore_ascii_case(own))
        };
        Logged {
            generated: !is_own(row.raw(self.frame_type).trim_ascii()),
            // -1 leaves it to the driver, whose default is to wait.
            vsync: row
                .instant(self.sync_interval)
                .map(|interval| interval != 0.0),
            interval_ms: row.duration(self.interval),
            cpu_busy_ms,
            in_present_ms: row.duration(self.in_present),
            gpu_busy_ms: row.duration(self.gpu_busy),
            gpu_begin_ms,
            gpu_end_ms: told(self.gpu_end).or_else(|| Some(gpu_begin_ms? + gpu_time?)),
            displayed_ms: displayed_ms.filter(|_| !is_dropped(row, self.dropped)),
            ..Logged::default()
        }
    }
}

/// PresentMon 1 writes "Error" for a present that failed.
fn is_dropped(row: &Row, column: Column) -> bool {
    row.raw(column).eq_ignore_ascii_case(b"Error") || row.flag(column)
}

/// The format, and CapFrameX's facts.
pub fn preamble(head: &Head) -> (Format, Facts) {
    let facts = facts(head, "//", '=');
    let format = if !facts.is_empty() {
        Format::CapFrameX
    } else if head.has("CPUBusy") || head.has("FrameTime") {
        Format::PresentMonV2
    } else if head.has("Dropped") || head.has("Runtime") {
        Format::PresentMonV1
    } else {
        Format::PresentMon
    };
    (format, facts)
}
