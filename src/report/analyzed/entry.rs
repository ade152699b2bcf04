//! One series of a capture, ours or another tool's.

use crate::capture::{Capture, Format, Log, Series, Subject};
use crate::report::summary::{self, distribution, joined, times_row};
use crate::report::{Drawn, LoadFile, Origin, Outcome, Page, Run, course, printable, shortened};
use crate::timing::figures::{fps, ms};
use crate::timing::{Profile, Summary};
use anyhow::Result;
use ash::vk;
use serde_json::{Value, json};

pub struct Entry {
    /// Its place among all entries, and that of the one that it is held against.
    pub index: usize,
    pub baseline: Option<usize>,
    pub source: String,
    /// As much of the source's end as tells it from the other files.
    file_name: String,
    pub format: Format,
    /// For another tool's log, only the origin, the notes, the summary and the profile mean anything.
    run: Run,
    pub log: Option<Log>,
}

impl Entry {
    /// The first gets the index `first`.
    pub fn all(source: &str, file_name: &str, mut capture: Capture, first: usize) -> Vec<Self> {
        let entries = (first..).zip(std::mem::take(&mut capture.series));
        let entry = |(
            index,
            Series {
                subject,
                summary,
                profile,
            },
        )| {
            let (details, log) = match subject {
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
                notes: capture.notes.iter().cloned().chain(notes).collect(),
                summary,
                profile,
                checksum: details.checksum,
                validation_errors: None,
                quit: false,
            };
            Self {
                index,
                baseline: None,
                source: source.into(),
                file_name: shortened(&printable(file_name), 48),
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

    pub fn run(&self) -> Option<&Run> {
        self.is_ours().then_some(&self.run)
    }

    pub fn summary(&self) -> &Summary {
        &self.run.summary
    }

    pub fn profile(&self) -> &Profile {
        &self.run.profile
    }

    pub fn notes(&self) -> &[String] {
        &self.run.notes
    }

    /// How tables and charts refer to it.
    pub fn tag(&self) -> String {
        format!("[{}]", self.index + 1)
    }

    pub fn file_name(&self) -> String {
        self.file_name.clone()
    }

    /// Its program or its mode.
    pub fn name(&self) -> String {
        match &self.log {
            Some(log) => (log.owner.application.as_deref())
                .map_or_else(|| self.file_name(), |name| shortened(&printable(name), 48)),
            None => self.run.settings.strategy_name(),
        }
    }

    /// All that tells it from the other series of its file.
    pub fn subject(&self) -> String {
        match &self.log {
            Some(log) if log.owner == Default::default() => self.file_name(),
            Some(log) => shortened(&printable(&log.owner.to_string()), 300),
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

    /// Its rate and its worst hitch, in a sentence.
    pub fn gist(&self) -> String {
        let (rate, profile) = (fps(self.summary().fps), self.profile());
        match (
            profile.hitch_count,
            ms(profile.hitches.first().map(|(_, worst)| worst.ms)),
        ) {
            _ if profile.sampled => format!("About {rate}, by samples."),
            (0, _) => format!("{rate}, with no hitch."),
            (1, worst) => format!("{rate}, with one hitch of {worst}."),
            (count, worst) => format!("{rate}, with {count} hitches of up to {worst}."),
        }
    }

    pub fn verdict(&self) -> String {
        match &self.log {
            Some(log) => log.verdict.clone(),
            None => self.run.conclusion(),
        }
    }

    pub fn is_compositor(&self) -> bool {
        (self.log.as_ref()).is_some_and(|log| log.owner.is_compositor())
    }

    /// The greatest of a file's series is what the file is about.
    pub fn weight(&self) -> (bool, u64) {
        (!self.is_compositor(), self.summary().frames)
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
                (a == b, a.mode == b.mode)
            }
            _ => (false, false),
        }
    }

    /// A run's keys, with what is unknown of another tool's frames as `null`.
    pub fn json(&self) -> Value {
        let (log, mut run) = (self.log.as_ref(), self.run.json());
        if let Some(log) = log {
            let mut keys = self.run.settings_json();
            keys.as_object_mut()
                .into_iter()
                .flatten()
                .for_each(|(_, value)| *value = Value::Null);
            let own = json!({"verdict": log.verdict, "stale_uniform_reads": null});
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
        });
        let tail = json!({
            "cpu_busy_ms": distribution(log.and_then(|log| log.cpu_busy_ms)),
            "in_present_ms": distribution(log.and_then(|log| log.in_present_ms)),
            "dropped": log.and_then(|log| log.dropped),
            "sampled": self.profile().sampled,
            "one_percent_low_definition": summary::LOW_DEFINITION,
        });
        joined([head, run, tail])
    }

    /// A page's body, if it has no other series.
    pub fn describe(&self, page: &mut Page) -> Result<()> {
        let Some(log) = &self.log else {
            return self.run.describe(page);
        };
        let (summary, profile) = (self.summary(), self.profile());
        page.figures(&summary::headline(summary, profile));
        page.facts(&[
            ("File", self.about()),
            ("Series", self.subject()),
            (
                "Length",
                format!(
                    "{} frames in {:.1} s",
                    summary.frames,
                    summary.wall_ms / 1e3
                ),
            ),
        ]);
        self.notes().iter().for_each(|note| _ = page.note(note));
        let times = [
            ("frame time", summary.frame_ms),
            ("CPU busy, waits included", log.cpu_busy_ms),
            ("in the present call", log.in_present_ms),
            ("GPU busy", summary.gpu_ms),
            ("latency", summary.latency_ms),
            ("display latency", summary.display_latency_ms),
        ];
        let known = times.into_iter().filter(|(_, times)| times.is_some());
        let mut rows = vec![["", "mean", "p50", "p99", "max"].map(String::from).to_vec()];
        rows.extend(known.map(|(name, times)| times_row(name, times)));
        page.table(&rows);
        course::alone(page, profile, course::FINE)?;
        course::close_up(page, profile)
    }
}

/// What has to be known to read a log's figures rightly.
fn caveats(log: &Log, summary: &Summary) -> Vec<String> {
    let caveats = [
        log.sample_interval_ms.map(|interval_ms| {
            format!(
                "The rows are samples, one every {}, and not frames. The worst frames may fall between them, so \
                 there are no lows and no hitches, and the rate and percentiles are estimates, in which a sample \
                 counts for as many frames as fit between two. Log with log_interval=0 for every frame.",
                ms(Some(interval_ms))
            )
        }),
        (summary.latency_ms.or(summary.display_latency_ms).or(log.cpu_busy_ms)).map(|_| {
            "CPU busy is all the time outside the present call, waits included, so it is not CPU work. Latencies count from its start.".into()
        }),
        (log.generated_frames > 0).then(|| format!("The frames include {} generated ones.", log.generated_frames)),
    ];
    caveats.into_iter().flatten().collect()
}
