//! Captures side by side.

mod entry;
mod figures;
pub mod gate;

use super::chart::{Bar, Chart};
use super::sections::{self, TimeAxis};
use super::{Outcome, Page, Table, printable, shortened, summary, work};
use crate::capture::Capture;
use crate::metrics::{self, Latency, Unit};
use anyhow::Result;
use entry::Entry;
use serde_json::{Value, json};
use std::fmt;
use std::ops::Range;
use std::path::{Path, PathBuf};

/// The series in one table, in a terminal and on a page.
const TERMINAL_COLUMNS: usize = 4;
const PAGE_COLUMNS: usize = 5;
/// The most series that a page shows, and that share one chart.
const MOST_ON_PAGE: usize = 24;
const MOST_IN_CHART: usize = 8;
/// The most characters above a column of a page.
const HEADING_CHARACTERS: usize = 28;

pub struct Analyzed {
    entries: Vec<Entry>,
    /// Each file's entries.
    files: Vec<Range<usize>>,
}

impl Analyzed {
    /// Takes each capture with the name of its file.
    pub fn new(captures: Vec<(String, Capture)>) -> Self {
        let (mut entries, mut files) = (Vec::new(), Vec::new());
        let sources: Vec<PathBuf> = captures.iter().map(|(source, _)| source.into()).collect();
        for (source, capture) in captures {
            let file_name = distinct_end(source.as_ref(), &sources);
            let (file_name, first) = (file_name.to_string_lossy(), entries.len());
            entries.extend(Entry::all(&source, &file_name, capture, first));
            files.push(first..entries.len());
        }
        Self { entries, files }
    }

    /// What an entry is compared with: the most similar series of the first file, or else that
    /// file's main series. Within the first file, only runs are compared.
    fn baseline(&self, entry: &Entry) -> Option<&Entry> {
        let first = self.files.first()?;
        if first.contains(&entry.index) {
            return (self.entries.first()).filter(|_| entry.is_run() && entry.index > 0);
        }
        let candidates = self.entries[first.clone()].iter().rev();
        candidates.max_by_key(|other| (other.likeness(entry), other.weight()))
    }

    /// All runs, and the main swapchain of each other tool's log.
    fn main_entries(&self) -> Vec<&Entry> {
        let of_file = |file: &Range<usize>| {
            let entries = &self.entries[file.clone()];
            let main = entries.iter().rev().max_by_key(|entry| entry.weight());
            (entries.iter()).filter(move |entry| {
                entry.is_run() || main.is_some_and(|main| main.index == entry.index)
            })
        };
        self.files.iter().flat_map(of_file).collect()
    }

    /// Its tag and name, with its file if another file has a series of that name.
    fn name(&self, entry: &Entry) -> String {
        let (tag, name, file) = (entry.tag(), entry.name(), &entry.file_name);
        let own = self.files.iter().find(|file| file.contains(&entry.index));
        let own = own.cloned().unwrap_or_default();
        let is_namesake = |other: &Entry| !own.contains(&other.index) && other.name() == name;
        match (self.entries.iter().any(is_namesake), own.len()) {
            (false, _) => format!("{tag} {name}"),
            (true, 1) => format!("{tag} {file}"),
            (true, _) => format!("{tag} {name} in {file}"),
        }
    }

    fn conclusion(&self) -> String {
        let mut main = self.main_entries();
        if let [only] = main[..] {
            return match self.entries.len() {
                1 => format!("{}\n{}", only.gist(), only.verdict()),
                _ => format!("{}: {}\n{}", self.name(only), only.gist(), only.verdict()),
            };
        }
        main.retain(|entry| entry.run.settings.mode.is_correct());
        let latency = Latency::headline(main.iter().map(|entry| &entry.run.summary));
        let mut figures = vec![
            metrics::DISPLAYED_FPS,
            metrics::DISPLAYED_LOW,
            metrics::RENDERED_FPS,
        ];
        // Presents say less than the display, so they count only if some series has nothing else.
        let has_only_presents = |entry: &&Entry| {
            entry.run.summary.displayed.is_none() && entry.run.summary.fps.is_some()
        };
        if main.iter().any(has_only_presents) {
            figures.extend([metrics::FPS, metrics::LOW]);
        }
        let by_work = work::conclude(&main, |entry| &entry.run, |entry| self.name(entry));
        if by_work.is_some() {
            figures.clear();
        }
        let by_metric = (figures.iter().chain([&latency.metric]))
            .filter_map(|metric| figures::conclude(metric, &main, |entry| self.name(entry)));
        let lines: Vec<_> = by_work.into_iter().chain(by_metric).collect();
        match lines.is_empty() {
            true => "There is too little to compare.".into(),
            false => lines.join("\n"),
        }
    }

    /// One table for every `columns` entries. `title` gives a column's heading.
    fn tables(
        &self,
        entries: &[&Entry],
        columns: usize,
        title: impl Fn(&Entry) -> String,
    ) -> Vec<Table> {
        let pairs: Vec<_> = (entries.iter().map(|&entry| (entry, self.baseline(entry)))).collect();
        (pairs
            .chunks(columns)
            .map(|pairs| figures::table(pairs, &title)))
        .collect()
    }

    /// Each note once, with the series that it is about unless that is all of them.
    fn notes_on(&self, entries: &[&Entry]) -> Vec<String> {
        let mut notes: Vec<(&String, Vec<String>)> = Vec::new();
        for entry in entries {
            for note in &entry.run.notes {
                match notes.iter_mut().find(|(known, _)| *known == note) {
                    Some((_, tags)) => tags.push(entry.tag()),
                    None => notes.push((note, vec![entry.tag()])),
                }
            }
        }
        let sentence = |(note, tags): (&String, Vec<String>)| match tags.len() == entries.len() {
            true => printable(note),
            false => format!("{}: {}", tags.join(", "), printable(note)),
        };
        notes.into_iter().map(sentence).collect()
    }

    fn compare_on(&self, page: &mut Page, shown: &[&Entry]) -> Result<()> {
        let mut series = Table::new(["series", "file", "format", "frames"]);
        for &entry in shown {
            let (file, format) = (entry.file_name.clone(), entry.format.label().into());
            let name = format!("{} {}", entry.tag(), entry.subject());
            series.push(name, [file, format, metrics::FRAMES.show(entry)]);
        }
        page.table(&series);
        let title = |entry: &Entry| shortened(&self.name(entry), HEADING_CHARACTERS);
        for table in self.tables(shown, PAGE_COLUMNS, title) {
            page.table(&table);
        }
        page.note(&lows().join(" ")).notes(self.notes_on(shown));
        // The compositor presents only when the desktop changes. Its long pauses would flatten the rest.
        let mut charted = shown.to_vec();
        if shown.iter().any(|entry| !entry.is_compositor()) {
            charted.retain(|entry| !entry.is_compositor());
        }
        if charted.len() < shown.len() {
            page.note("The shared charts leave out dwm.exe, Windows's compositor.");
        }
        let [rate, low] = [metrics::FPS, metrics::LOW]
            .map(|metric| metric.leading(charted.iter().map(|entry| &entry.run.summary)));
        let title = format!("{}, with a whisker down to the 1% low", rate.title());
        let bars = charted.iter().enumerate().filter_map(|(color, &entry)| {
            let rate = rate.value(entry)?;
            let range = low.value(entry).map(|low| (low, rate));
            Some(Bar::new(self.name(entry), rate, range, color))
        });
        page.chart(&Chart::bars(&title, Unit::Fps, bars))?;
        let lines: Vec<_> = (charted.iter().take(MOST_IN_CHART))
            .map(|entry| (self.name(entry), &entry.run))
            .collect();
        let axis = TimeAxis {
            in_percent: sections::lengths_differ(lines.iter().map(|&(_, run)| run)),
            points: sections::COARSE,
        };
        sections::side_by_side(page, &lines, None, axis)?;
        page.heading("Each series");
        let first = self.main_entries().first().map(|entry| entry.index);
        for entry in shown.iter().take(sections::MOST_DETAILED) {
            page.foldable(&self.name(entry), first == Some(entry.index), |page| {
                page.paragraph(&format!("{} {}", entry.gist(), entry.verdict()));
                page.note(&entry.about());
                sections::over_time(page, &entry.run.profile, sections::detail(shown.len()))?;
                sections::details(page, &entry.run.profile)
            })?;
        }
        Ok(())
    }
}

/// What each of the three lows means.
fn lows() -> [&'static str; 3] {
    [metrics::LOW, metrics::POINT_ONE_LOW, metrics::LOW_BY_TIME].map(|low| low.meaning)
}

/// A file's name, with as many of its folders as it needs to differ from the rest of `all`.
fn distinct_end(path: &Path, all: &[PathBuf]) -> PathBuf {
    let parts: Vec<_> = path.components().collect();
    let mut ends = (0..parts.len())
        .rev()
        .map(|start| PathBuf::from_iter(&parts[start..]));
    let is_distinct = |end: &PathBuf| {
        all.iter()
            .all(|other| other == path || !other.ends_with(end))
    };
    ends.find(is_distinct).unwrap_or_else(|| path.into())
}

impl Outcome for Analyzed {
    fn json(&self) -> Value {
        let objects = self.entries.iter().map(|entry| {
            let differences = self
                .baseline(entry)
                .map(|base| figures::differences(entry, base));
            summary::joined([entry.json(), json!({"differences": differences})])
        });
        objects.collect()
    }

    fn notes(&self) -> Vec<String> {
        self.notes_on(&self.entries.iter().collect::<Vec<_>>())
    }

    fn page(&self) -> Result<Page> {
        let title = match &self.files[..] {
            [file] => format!("inflight analyze: {}", self.entries[file.start].file_name),
            files => format!("inflight analyze: {} files", files.len()),
        };
        let mut page = Page::new(&title, &self.conclusion());
        if let [only] = &self.entries[..] {
            only.describe(&mut page)?;
        } else {
            let mut shown: Vec<_> = self.entries.iter().collect();
            if shown.len() > MOST_ON_PAGE {
                shown.sort_by_key(|entry| std::cmp::Reverse(entry.weight()));
                shown.truncate(MOST_ON_PAGE);
                page.note(&format!(
                    "These are the {MOST_ON_PAGE} longest of {} series.",
                    self.entries.len()
                ));
            }
            self.compare_on(&mut page, &shown)?;
        }
        sections::definitions(&mut page);
        Ok(page)
    }
}

impl fmt::Display for Analyzed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let [only] = &self.entries[..]
            && only.is_ours()
        {
            writeln!(f, "{}: {}", printable(&only.source), only.format.label())?;
            return write!(f, "{}\n\n{}", only.run, metrics::LOW.meaning);
        }
        for file in &self.files {
            let (entries, first) = (&self.entries[file.clone()], &self.entries[file.start]);
            writeln!(f, "{}: {}", printable(&first.source), first.about())?;
            for entry in entries {
                let (tag, hitches) = (entry.tag(), summary::hitch_lines(&entry.run.profile));
                write!(
                    f,
                    "{tag} {}\n  {}\n  {}",
                    entry.subject(),
                    entry.gist(),
                    entry.verdict()
                )?;
                match entry.run.profile.leading().hitch_count {
                    0 => writeln!(f)?,
                    _ => writeln!(f, "\n  Worst hitches:{}", hitches.replace('\n', "\n  "))?,
                }
            }
            writeln!(f)?;
        }
        let all: Vec<_> = self.entries.iter().collect();
        for table in self.tables(&all, TERMINAL_COLUMNS, Entry::tag) {
            writeln!(f, "{table}")?;
        }
        for note in self.notes() {
            writeln!(f, "{note}")?;
        }
        f.write_str(&lows().join("\n"))?;
        match self.main_entries().len() {
            ..=1 => Ok(()),
            _ => write!(f, "\n\n{}", self.conclusion()),
        }
    }
}
