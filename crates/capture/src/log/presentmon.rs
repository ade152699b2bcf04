//! PresentMon's three sets of columns, which CapFrameX, OCAT and FrameView write too.

use super::Logged;
use crate::reader::{Facts, facts};
use crate::table::{Column, Head, Row, Table};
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

/// Columns that show a `FrameTime` beside them to be PresentMon's.
const BESIDE_FRAME_TIME: &[&str] = &[
    "ProcessID",
    "SwapChainAddress",
    "PresentRuntime",
    "CPUStartTime",
    "CPUStartQPC",
    "CPUBusy",
    "GPUBusy",
    "DisplayedTime",
];
/// The first of the columns that OCAT fills only in its first row.
const OCAT_SYSTEM: &str = "Motherboard";
/// FrameView's readings of each GPU's use.
const GPU_LOADS: [&str; 2] = ["GPU0Util(%)", "GPU1Util(%)"];
/// The values of `FrameType` for a frame that nobody generated.
const NOT_GENERATED: [&[u8]; 7] = [
    b"Application",
    b"",
    b"NA",
    b"NotSet",
    b"Unspecified",
    b"Unknown",
    b"Repeated",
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
    display_interval: Column,
    displayed_time: Column,
    gpu_loads: [Column; 2],
    /// FrameView's number of frames that are shown for each rendered one.
    multiplier: Column,
    ocat_system: Column,
}

impl Columns {
    /// `None` if no column gives frame times.
    pub fn find(head: &Head) -> Result<Option<Self>, LoadError> {
        let cpu_busy = head.any_of(&["MsCPUBusy", "CPUBusy"])?;
        let in_present = head.any_of(&["MsInPresentAPI", "MsCPUWait", "CPUWait"])?;
        // `FrameTime` runs from one frame's start to the next, so it comes after what gives presents.
        let from_parts = cpu_busy.exists() && in_present.exists();
        let names = ["MsBetweenPresents", "MsBetweenAppStart", "FrameTime"];
        let names = match from_parts {
            true => &names[..1],
            false if head.has_any(BESIDE_FRAME_TIME) => &names,
            false => &names[..2],
        };
        let columns = Self {
            interval: head.any_of(names)?,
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
            display_interval: head.column("MsBetweenDisplayChange")?,
            displayed_time: head.column("DisplayedTime")?,
            gpu_loads: [head.column(GPU_LOADS[0])?, head.column(GPU_LOADS[1])?],
            multiplier: head.column("Frame Gen Multiplier")?,
            ocat_system: head.column(OCAT_SYSTEM)?,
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
        let is_shown = !is_dropped(row, self.dropped);
        let shown_for = |column| row.duration(column).filter(|&ms| ms > 0.0 && is_shown);
        let kind = row.raw(self.frame_type).trim_ascii();
        let generated = !(NOT_GENERATED.iter()).any(|own| kind.eq_ignore_ascii_case(own));
        // On a laptop with two GPUs, the busier one draws the game.
        let gpu_load = (self.gpu_loads.iter())
            .filter_map(|&column| {
                Some(row.instant(column).filter(|&percent| percent >= 0.0)? / 100.0)
            })
            .reduce(f64::max);
        // OCAT's rows may have any length, so only this shows cells that decimal commas have shifted.
        if self.ocat_system.exists() && row.is_number(self.ocat_system) {
            row.refuse::<()>(
                self.ocat_system,
                "a name; with decimal commas, separate cells by semicolons".into(),
            );
        }
        Logged {
            generated,
            generated_share: match row.raw(self.multiplier).trim_ascii() {
                _ if generated => 1.0,
                &[digit @ b'2'..=b'9', ..] => 1.0 - 1.0 / f64::from(digit - b'0'),
                _ => 0.0,
            },
            // PresentMon writes -1 where it does not know, as for OpenGL and Vulkan.
            vsync: (row.instant(self.sync_interval))
                .filter(|&interval| interval >= 0.0)
                .map(|interval| interval > 0.0),
            interval_ms: row.duration(self.interval),
            cpu_busy_ms,
            in_present_ms: row.duration(self.in_present),
            gpu_busy_ms: row.duration(self.gpu_busy),
            gpu_begin_ms,
            gpu_end_ms: told(self.gpu_end).or_else(|| Some(gpu_begin_ms? + gpu_time?)),
            displayed_ms: displayed_ms.filter(|_| is_shown),
            display_interval_ms: shown_for(self.display_interval),
            on_display_ms: shown_for(self.displayed_time),
            tells_display_intervals: self.display_interval.exists() || self.displayed_time.exists(),
            gpu_load,
            ..Logged::default()
        }
    }
}

/// PresentMon 1 writes "Error" for a present that failed.
fn is_dropped(row: &Row, column: Column) -> bool {
    row.raw(column).eq_ignore_ascii_case(b"Error") || row.flag(column)
}

/// How many cells every row has, if the columns after those are ones that rows may lack.
///
/// OCAT writes the system only in its first row, where a comma in a name may add cells.
pub fn cells_before_extras(head: &Head) -> Option<usize> {
    let interval = head.place("MsBetweenPresents")?;
    let ocat = (head.place(OCAT_SYSTEM))
        .map(|system| head.place("Width").map_or(system, |own| own.min(system)));
    ocat.filter(|&cells| cells > interval)
}

/// The same for FrameView, whose rows end in as many sensors as the machine has.
pub fn cells_before_sensors(head: &Head) -> Option<usize> {
    let cells = head.place(GPU_LOADS[0])? + 1;
    (cells > head.place("MsBetweenPresents")?).then_some(cells)
}

/// The format, and what the file says of the machine.
pub fn preamble(table: &Table) -> Result<(Format, Facts), LoadError> {
    let head = &table.head;
    let mut facts = facts(head, "//", '=');
    let is_capframex = !facts.is_empty();
    for name in ["GPU", "Base Driver Version"] {
        let (column, mut first) = (head.column(name)?, None);
        // In a row with more cells than names, the values may stand under the wrong ones.
        table.sample(|row| {
            _ = first.get_or_insert_with(|| (row.text(column).into_owned(), row.is_overlong()))
        });
        if let Some((value, false)) = first.filter(|_| column.exists()) {
            facts.push((name.into(), value));
        }
    }
    let format = if is_capframex {
        Format::CapFrameX
    } else if head.has_any(&GPU_LOADS) {
        Format::FrameView
    } else if head.has(OCAT_SYSTEM) {
        Format::Ocat
    } else if head.has("CPUBusy") || head.has("FrameTime") {
        Format::PresentMonV2
    } else if head.has("Dropped") || head.has("Runtime") {
        Format::PresentMonV1
    } else {
        Format::PresentMon
    };
    Ok((format, facts))
}
