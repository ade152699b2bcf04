//! One series of a capture, ours or another tool's.

use crate::capture::{Capture, Format, Log, Series, Subject};
use crate::metrics::{self, Source, Unit};
use crate::report::summary::{self, TIMES_HEAD, joined, times_cells};
use crate::report::{Drawn, LoadFile, Origin, Outcome, Page, Run, Table};
use crate::report::{printable, sections, shortened};
use crate::timing::AnnotatedSummary;
use anyhow::Result;
use ash::vk;
use serde_json::{Value, json};

/// The most characters of a name, and of all that is said of a series in one line.
const NAME_CHARACTERS: usize = 48;
const SUBJECT_CHARACTERS: usize = 300;

pub struct Entry {
    /// Its place among all entries.
    pub index: usize,
    pub source: String,
    /// The shortest end of the path that no other file shares.
    pub file_name: String,
    pub format: Format,
    /// For another tool's log, only the origin, the notes, the summary and the profile mean anything.
    pub run: Run,
    pub log: Option<Log>,
}

impl<'a> From<&'a Entry> for Source<'a> {
    fn from(entry: &'a Entry) -> Self {
        Self {
            log: entry.log.as_ref(),
            ..Self::from(&entry.run)
        }
    }
}

impl Entry {
    /// The first gets the index `first`.
    pub fn all(source: &str, file_name: &str, mut capture: Capture, first: usize) -> Vec<Self> {
        let entries = (first..).zip(std::mem::take(&mut capture.series));
        let entry = |(index, series): (usize, Series)| {
            let summary = series.summary;
            let (details, log) = match series.subject {
                Subject::Setting(details) => (details, None),
                Subject::Swapchain(log) => (Default::default(), Some(log)),
            };
            let load_file =
                (details.load_file).and_then(|number| LoadFile::of_capture(&capture, number));
            let notes = (log.iter().flat_map(|log| caveats(log, &summary)))
                .chain(load_file.iter().flat_map(|file| file.notes.clone()));
            let run = Run {
                origin: Origin::of_capture(&capture),
                settings: summary.settings.unwrap_or_default(),
                drawn: details.resolution.map(|[width, height]| Drawn {
                    extent: vk::Extent2D { width, height },
                    workload_size: details.size,
                }),
                load_file: load_file.as_ref().map(|file| file.name.clone()),
                cpu_work: Default::default(),
                notes: capture.notes.iter().cloned().chain(notes).collect(),
                summary,
                profile: series.profile,
                checksum: details.checksum,
                validation_errors: None,
                quit: false,
            };
            Self {
                index,
                source: source.into(),
                file_name: shortened(&printable(file_name), NAME_CHARACTERS),
                format: capture.format,
                run,
                log,
            }
        };
        entries.map(entry).collect()
    }

    pub fn is_ours(&self) -> bool {
        self.log.is_none()
    }

    /// How tables and charts refer to it.
    pub fn tag(&self) -> String {
        format!("[{}]", self.index + 1)
    }

    /// Its program or its mode.
    pub fn name(&self) -> String {
        match &self.log {
            Some(log) => {
                let program = (log.owner.application.as_deref()).map_or_else(
                    || self.file_name.clone(),
                    |name| shortened(&printable(name), NAME_CHARACTERS),
                );
                program
                    + &log
                        .owner
                        .run
                        .map_or(String::new(), |run| format!(", run {run}"))
            }
            None => self.run.settings.strategy_name(),
        }
    }

    /// What distinguishes it from the other series of its file.
    pub fn subject(&self) -> String {
        match &self.log {
            Some(log) if log.owner == Default::default() => self.file_name.clone(),
            Some(log) => shortened(&printable(&log.owner.to_string()), SUBJECT_CHARACTERS),
            None => format!("{}; {}", self.run.setting(), self.run.load()),
        }
    }

    /// Its file's format, and where that was made.
    pub fn about(&self) -> String {
        match &self.run.origin.device[..] {
            "" => self.format.label().into(),
            _ => format!("{}; {}", self.format.label(), self.run.origin),
        }
    }

    /// Its rate and its hitches, in a sentence.
    pub fn gist(&self) -> String {
        let (rate, profile) = (summary::rate(self.into()), self.run.profile.leading());
        let range = self.log.as_ref().and_then(|log| log.sampled_fps_range);
        match profile.hitch_count {
            _ if let Some([least, most]) =
                range.map(|range| range.map(|fps| Unit::Fps.show(fps))) =>
            {
                format!("No frame rate: the samples run from {least} to {most}.")
            }
            _ if profile.sampled => {
                format!("About {rate}, by {} samples.", self.run.summary.frames)
            }
            0 => format!("{rate}, with no hitch."),
            1 => format!("{rate}, with one hitch."),
            count => format!("{rate}, with {count} hitches."),
        }
    }

    pub fn verdict(&self) -> String {
        match &self.log {
            Some(log) => summary::with_stalls(&log.verdict, &self.run.profile),
            None => self.run.conclusion(),
        }
    }

    /// Whether it is a run of its own, and not one of several swapchains that ran at once.
    pub fn is_run(&self) -> bool {
        self.log.as_ref().is_none_or(|log| log.owner.run.is_some())
    }

    pub fn is_compositor(&self) -> bool {
        (self.log.as_ref()).is_some_and(|log| log.owner.is_compositor())
    }

    /// The series with the greatest weight is its file's main one.
    pub fn weight(&self) -> (bool, u64) {
        (!self.is_compositor(), self.run.summary.frames)
    }

    /// Whether it is the same swapchain or setting, and the same program or mode.
    pub fn likeness(&self, other: &Self) -> (bool, bool) {
        match (&self.log, &other.log) {
            (Some(a), Some(b)) => (
                a.owner == b.owner,
                a.owner.application == b.owner.application,
            ),
            (None, None) => {
                let (a, b) = (self.run.settings, other.run.settings);
                (
                    a == b && self.run.size() == other.run.size(),
                    a.mode == b.mode,
                )
            }
            _ => (false, false),
        }
    }

    /// A run's keys, with what is unknown of another tool's frames as `null`.
    pub fn json(&self) -> Value {
        let (log, mut run) = (self.log.as_ref(), self.run.json());
        if log.is_some() {
            let mut keys = self.run.settings_json();
            let values = keys.as_object_mut().into_iter().flatten();
            values.for_each(|(_, value)| *value = Value::Null);
            let own = json!({"verdict": self.verdict(), "stale_uniform_reads": null});
            run = joined([run, keys, own]);
        }
        let version = match self.format {
            Format::Inflight(version) => Some(version),
            _ => None,
        };
        let head = json!({
            "source": self.source,
            "format": self.format.name(),
            "format_version": version,
            "application": log.and_then(|log| log.owner.application.as_ref()),
            "process_id": log.and_then(|log| log.owner.process_id),
            "swapchain": log.and_then(|log| log.owner.swapchain.as_ref()),
            "run": log.and_then(|log| log.owner.run),
        });
        let tail = json!({
            "sampled": self.run.profile.sampled,
            "one_percent_low_definition": metrics::LOW.meaning,
        });
        joined([head, run, metrics::json(metrics::LOG, self.into()), tail])
    }

    /// A page's body, if it has no other series.
    pub fn describe(&self, page: &mut Page) -> Result<()> {
        if self.is_ours() {
            return self.run.describe(page);
        }
        let (summary, profile) = (&self.run.summary, &self.run.profile);
        let length = format!(
            "{} {} in {:.1} s",
            summary.frames,
            if profile.sampled { "samples" } else { "frames" },
            summary.wall_ms / 1e3
        );
        page.headline(&summary::headline(self.into()));
        page.facts(&[
            ("File", self.about()),
            ("Series", self.subject()),
            ("Length", length),
        ]);
        let mut table = Table::new(TIMES_HEAD);
        for metric in metrics::LOG_ROWS {
            if let times @ Some(_) = metric.times(self) {
                table.push(metric.label, times_cells(times));
            }
        }
        page.notes(&self.run.notes).table(&table);
        sections::over_time(page, profile, sections::FINE)?;
        sections::details(page, profile)
    }
}

/// What has to be known to read a log's figures rightly.
fn caveats(log: &Log, summary: &AnnotatedSummary) -> Vec<String> {
    let caveats = [
        log.sample_interval_ms.map(|interval_ms| {
            let rate = match log.sampled_fps_range.map(|range| range.map(|fps| Unit::Fps.show(fps))) {
                Some([least, most]) => format!("They jump between {least} and {most}, so they cannot show the frame rate either."),
                None => "The rate and the percentiles are estimates.".into(),
            };
            format!(
                "The rows are samples, one every {}, so they show no lows and no hitches. {rate} Set log_interval=0 \
                 in MangoHud to log every frame.",
                Unit::Ms.show(interval_ms)
            )
        }),
        (summary.latency_ms.or(summary.display_latency_ms).or(log.cpu_busy_ms)).map(|_| {
            "CPU busy is all the time outside the present call, waits included, so it is not CPU work. Latencies count from its start.".into()
        }),
    ];
    caveats.into_iter().flatten().collect()
}
