//! Recognises a capture by its content, and says what its frames come to.

use super::columns::COLUMNS;
use super::log::{self, Log, capframex, unsupported};
use super::table::{Head, Table};
use super::{LoadError, RunDetails, own};
use encoding_rs_io::DecodeReaderBytesBuilder;
use inflight_core::timing::Profile;
use inflight_scenario::{AnnotatedRecord, AnnotatedSummary};
use std::io::{Cursor, Read};

/// The most settings or swapchains in one file.
pub(super) const MAX_SERIES: usize = 5000;

/// How much of a file's start shows whether it is JSON, or a log of a kind that is refused.
const OPENING_BYTES: u64 = 2048;

/// Keys and values.
pub(super) type Facts = Vec<(String, String)>;

/// Who wrote a capture.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// This program, in this version of its format. Captures that name none have 0.
    Inflight(u32),
    /// PresentMon, in its current columns.
    PresentMon,
    /// PresentMon 1, or a later one with `--v1_metrics`.
    PresentMonV1,
    /// PresentMon 2.0 to 2.3.0, or a later one with `--v2_metrics`.
    PresentMonV2,
    /// CapFrameX, as CSV or as JSON.
    CapFrameX,
    /// AMD's OCAT.
    Ocat,
    /// NVIDIA's FrameView.
    FrameView,
    /// The frame times of FRAPS.
    Fraps,
    /// Unreal Engine's CSV profiler.
    Unreal,
    /// MangoHud.
    MangoHud,
}

impl Format {
    /// The name in JSON.
    pub fn name(self) -> &'static str {
        match self {
            Self::Inflight(_) => "inflight",
            Self::PresentMon => "presentmon",
            Self::PresentMonV1 => "presentmon-v1",
            Self::PresentMonV2 => "presentmon-v2",
            Self::CapFrameX => "capframex",
            Self::Ocat => "ocat",
            Self::FrameView => "frameview",
            Self::Fraps => "fraps",
            Self::Unreal => "unreal",
            Self::MangoHud => "mangohud",
        }
    }

    /// A few words for people.
    pub fn label(self) -> &'static str {
        match self {
            Self::Inflight(_) => "inflight capture",
            Self::PresentMon => "PresentMon capture",
            Self::PresentMonV1 => "PresentMon capture, v1 columns",
            Self::PresentMonV2 => "PresentMon capture, v2 columns",
            Self::CapFrameX => "CapFrameX capture",
            Self::Ocat => "OCAT capture",
            Self::FrameView => "FrameView log",
            Self::Fraps => "FRAPS frame times",
            Self::Unreal => "Unreal Engine profile",
            Self::MangoHud => "MangoHud log",
        }
    }
}

/// Whose frames a series holds.
#[derive(Clone, Debug)]
#[expect(
    clippy::large_enum_variant,
    reason = "a series is far larger than either"
)]
pub enum Subject {
    /// One of our settings, which the summary has. The details are those of its last row.
    Setting(RunDetails),
    /// A swapchain in another tool's log.
    Swapchain(Log),
}

/// The frames of one setting or swapchain.
#[derive(Clone, Debug)]
pub struct Series {
    /// Whose they are.
    pub subject: Subject,
    /// What they come to.
    pub summary: AnnotatedSummary,
    /// How they went.
    pub profile: Profile,
}

/// What a file of frames holds.
#[derive(Clone, Debug)]
pub struct Capture {
    /// Who wrote it.
    pub format: Format,
    /// What it says above its header, as keys and values.
    pub facts: Vec<(String, String)>,
    /// In the order of their first rows. There is at least one.
    pub series: Vec<Series>,
    /// What was left out or could not be known, in sentences.
    pub notes: Vec<String>,
}

impl Capture {
    /// The first of these facts that has a value, in any letter case.
    pub fn fact(&self, keys: &[&str]) -> Option<&str> {
        keys.iter().find_map(|key| fact(&self.facts, key))
    }
}

pub(super) fn fact<'a>(facts: &'a [(String, String)], key: &str) -> Option<&'a str> {
    let found = facts.iter().find(|(own, _)| own.eq_ignore_ascii_case(key));
    found
        .map(|(_, value)| value.as_str())
        .filter(|value| !value.is_empty())
}

/// The lines above the header that are `prefix`, a key, `separator` and a value.
pub(super) fn facts(head: &Head, prefix: &str, separator: char) -> Facts {
    let pairs =
        (head.above.iter()).filter_map(|line| line.strip_prefix(prefix)?.split_once(separator));
    pairs
        .map(|(key, value)| (key.trim().into(), value.trim().into()))
        .collect()
}

/// Reads a file of any [`Format`].
///
/// Memory does not grow with the number of rows, except for CapFrameX's JSON, which takes up to
/// 128 MiB. Each record of our own CSV also goes to `each`, whose error ends the reading.
pub fn read_capture(
    input: impl Read,
    mut each: impl FnMut(&AnnotatedRecord) -> Result<(), String>,
) -> Result<Capture, LoadError> {
    read_capture_with_details(input, |record, _| each(record))
}

/// As [`read_capture`], but `each` also gets what the row says about its run.
pub fn read_capture_with_details(
    input: impl Read,
    each: impl FnMut(&AnnotatedRecord, &RunDetails) -> Result<(), String>,
) -> Result<Capture, LoadError> {
    let table = open(
        input,
        &format!(
            "a header with frame times, as written by inflight, {}",
            log::TOOLS
        ),
    )?;
    if own::is_whole(&table.head) {
        own::read(table, each)
    } else {
        let (parser, format, facts) = log::Parser::new(&table)?;
        let (series, notes) = log::analyze(table, &parser)?;
        Ok(Capture {
            format,
            facts,
            series,
            notes,
        })
    }
}

/// Finds the header of any kind of file that is read.
pub(super) fn open<'a>(input: impl Read + 'a, expected: &str) -> Result<Table<'a>, LoadError> {
    let knows = |name: &str| {
        let own = COLUMNS.iter().map(|(name, _)| name);
        (own.chain(log::NAMES.into_iter().flatten())).any(|known| known.eq_ignore_ascii_case(name))
            || crate::load::parts::number(name).is_some()
    };
    let mut text = DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build(input);
    let mut opening = Vec::new();
    (text.by_ref().take(OPENING_BYTES)).read_to_end(&mut opening)?;
    let is_json = capframex::is_json(&opening);
    if !is_json {
        unsupported::refuse(&opening)?;
    }
    let text = Cursor::new(opening).chain(text);
    let mut table = match is_json {
        true => Table::open(capframex::as_csv(text)?, knows, expected),
        false => Table::open(text, knows, expected),
    }?;
    log::allow_uneven_rows(&mut table.head);
    Ok(table)
}
