//! The files of Unreal Engine's CSV profiler.

use super::Logged;
use crate::LoadError;
use crate::table::{Column, Head, Row};

/// Names that mark a header, beside `FrameTime`.
pub const NAMES: &[&str] = &["GameThreadTime", "RenderThreadTime", "RHIThreadTime"];

#[derive(Clone)]
pub struct Columns {
    interval: Column,
    gpu_busy: Column,
}

pub fn wrote(head: &Head) -> bool {
    head.has("FrameTime") && head.has_any(NAMES)
}

impl Columns {
    pub fn new(head: &Head) -> Result<Self, LoadError> {
        Ok(Self {
            interval: head.column("FrameTime")?,
            gpu_busy: head.column("GPUTime")?,
        })
    }

    /// Below the frames come the header once more, and a row of `[key],value` pairs.
    pub fn is_footer(&self, row: &Row) -> bool {
        let first = row.raw(Column::FIRST).trim_ascii();
        (first.starts_with(b"[") && first.ends_with(b"]"))
            || row.text(self.interval).eq_ignore_ascii_case("FrameTime")
    }

    pub fn parse(&self, row: &Row) -> Logged {
        if super::labels_a_total(&row.text(Column::FIRST)) {
            row.refuse::<()>(Column::FIRST, "a frame (remove totals and averages)".into());
        }
        Logged {
            interval_ms: row.duration(self.interval),
            gpu_busy_ms: row.duration(self.gpu_busy),
            ..Logged::default()
        }
    }
}
