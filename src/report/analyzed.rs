//! Captures side by side.

mod entry;
mod figures;

use super::chart::{Axis, Bar, Bars};
use super::course::Along;
use super::summary::{self, LOW_DEFINITION, OTHER_LOWS};
use super::{Outcome, Page, course, printable, shortened, table};
use crate::capture::Capture;
use crate::timing::figures::fps;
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

pub struct Analyzed {
    entries: Vec<Entry>,
    /// Each file's entries.
    files: Vec<Range<usize>>,
}

impl Analyzed {
    /// Takes each capture with the name of its file.
    pub fn new(captures: Vec<(String, Capture)>) -> Self {
        let (mut entries, mut files) = (Vec::new(), Vec::new());
        let sources: Vec<_> = captures
            .iter()
            .map(|(source, _)| PathBuf::from(source))
            .collect();
        for (source, capture) in captures {
            let file_name = distinct_end(source.as_ref(), &sources);
            let first = entries.len();
            entries.extend(Entry::all(
                &source,
                &file_name.to_string_lossy(),
                capture,
                first,
            ));
            files.push(first..entries.len());
        }
        let mut analyzed = Self { entries, files };
        for index in 0..analyzed.entries.len() {
            analyzed.entries[index].baseline = analyzed.baseline(index);
        }
        analyzed
    }

    /// What an entry is held against: its like in the first file, or else that file's main series.
    /// Within the first file, only our own settings can be compared.
    fn baseline(&self, index: usize) -> Option<usize> {
        let (entry, first) = (&self.entries[index], self.files.first()?);
        if first.contains(&index) {
            return (entry.is_ours() && index > 0).then_some(0);
        }
        let closest = self.entries[first.clone()].iter().rev();
        let closest = closest.max_by_key(|other| (other.likeness(entry), other.weight()));
        closest.map(|other| other.index)
    }

    fn against(&self, entry: &Entry) -> Option<&Entry> {
        self.entries.get(entry.baseline?)
    }

    /// What the files are about: all our own settings, and one swapchain of each other file.
    fn main_entries(&self) -> Vec<&Entry> {
        let of_file = |file: &Range<usize>| {
            let entries = &self.entries[file.clone()];
            let main = entries.iter().rev().max_by_key(|entry| entry.weight());
            (entries.iter()).filter(move |entry| {
                entry.is_ours() || main.is_some_and(|main| main.index == entry.index)
            })
        };
        self.files.iter().flat_map(of_file).collect()
    }

    /// As short as tells it from the series of the other files.
    fn name(&self, entry: &Entry) -> String {
        let (tag, name) = (entry.tag(), entry.name());
        let has_namesake = |file: &Range<usize>| {
            !file.contains(&entry.index)
                && self.entries[file.clone()]
                    .iter()
                    .any(|other| other.name() == name)
        };
        let is_alone = |file: &Range<usize>| file.len() == 1 && file.contains(&entry.index);
        match (
            self.files.iter().any(has_namesake),
            self.files.iter().any(is_alone),
        ) {
            (false, _) => format!("{tag} {name}"),
            (true, true) => format!("{tag} {}", entry.file_name()),
            (true, false) => format!("{tag} {name} in {}", entry.file_name()),
        }
    }

    fn conclusion(&self) -> String {
        let main = self.main_entries();
        if let [only] = main[..] {
            return match self.entries.len() {
                1 if only.summary().bottleneck.is_some() => only.verdict(),
                1 => format!("{}\n{}", only.gist(), only.verdict()),
                _ => format!("{}: {}\n{}", self.name(only), only.gist(), only.verdict()),
            };
        }
        let lines = figures::DECIDING
            .iter()
            .filter_map(|figure| figure.conclude(&main, |entry| self.name(entry)));
        let lines: Vec<_> = lines.collect();
        match lines.is_empty() {
            true => "There is too little to compare.".into(),
            false => lines.join("\n"),
        }
    }

    /// `head` gives a column's title.
    fn tables(
        &self,
        entries: &[&Entry],
        columns: usize,
        head: impl Fn(&Entry) -> String,
    ) -> impl Iterator<Item = Vec<Vec<String>>> {
        entries.chunks(columns).map(move |entries| {
            let columns: Vec<_> = entries
                .iter()
                .map(|&entry| (entry, self.against(entry)))
                .collect();
            figures::rows(&columns, &head)
        })
    }

    /// Each note once, with the series that it is about unless that is all of them.
    fn notes_on(&self, entries: &[&Entry]) -> Vec<String> {
        let mut notes: Vec<(&String, Vec<String>)> = Vec::new();
        for entry in entries {
            for note in entry.notes() {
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
        let head = ["series", "file", "format", "frames"]
            .map(String::from)
            .to_vec();
        let rows = shown.iter().map(|entry| {
            let name = format!("{} {}", entry.tag(), entry.subject());
            vec![
                name,
                entry.file_name(),
                entry.format.label().into(),
                entry.summary().frames.to_string(),
            ]
        });
        page.table(&[head].into_iter().chain(rows).collect::<Vec<_>>());
        for rows in self.tables(shown, PAGE_COLUMNS, |entry| {
            shortened(&self.name(entry), 28)
        }) {
            page.table(&rows);
        }
        page.note(&format!("{LOW_DEFINITION} {OTHER_LOWS}"));
        for note in self.notes_on(shown) {
            page.note(&note);
        }
        // It presents only when the desktop changes, and its long pauses would flatten the rest.
        let mut charted = shown.to_vec();
        if shown.iter().any(|entry| !entry.is_compositor()) {
            charted.retain(|entry| !entry.is_compositor());
        }
        if charted.len() < shown.len() {
            page.note("The shared charts leave out dwm.exe, Windows's compositor.");
        }
        let bars = charted.iter().enumerate().filter_map(|(index, entry)| {
            let (rate, low) = (entry.summary().fps?, entry.summary().one_percent_low_fps);
            let bar = Bar::new(&self.name(entry), rate, &fps(Some(rate))).color(index);
            Some(match low {
                Some(low) => bar.spread(low, rate),
                None => bar,
            })
        });
        page.chart(&Bars {
            title: "Frame rate, with a whisker down to the 1% low".into(),
            axis: Axis::linear("fps"),
            bars: bars.collect(),
        })?;
        let lines = charted.iter().take(MOST_IN_CHART);
        let lines: Vec<_> = lines
            .map(|entry| (self.name(entry), entry.profile()))
            .collect();
        let along = Along::of([lines.iter().map(|&(_, profile)| profile)]);
        course::side_by_side(page, &lines, None, along, course::COARSE)?;
        page.heading("Each series");
        let first = self.main_entries().first().map(|entry| entry.index);
        for entry in shown.iter().take(course::MOST_DETAILED) {
            page.foldable(&self.name(entry), first == Some(entry.index), |page| {
                page.paragraph(&format!("{} {}", entry.gist(), entry.verdict()));
                page.note(&entry.about());
                course::alone(page, entry.profile(), course::detail(shown.len()))?;
                course::close_up(page, entry.profile())
            })?;
        }
        Ok(())
    }
}

/// A file's name, with as many of its folders as tell it from the others among `all`.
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
                .against(entry)
                .map(|baseline| figures::differences(entry, baseline));
            summary::joined([entry.json(), json!({"differences": differences})])
        });
        objects.collect()
    }

    fn notes(&self) -> Vec<String> {
        self.notes_on(&self.entries.iter().collect::<Vec<_>>())
    }

    fn page(&self) -> Result<Page> {
        let title = match &self.files[..] {
            [file] => format!("inflight analyze: {}", self.entries[file.start].file_name()),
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
        course::key(&mut page);
        Ok(page)
    }
}

impl fmt::Display for Analyzed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let [only] = &self.entries[..]
            && let Some(run) = only.run()
        {
            return write!(
                f,
                "{}: {}\n{run}\n\n{LOW_DEFINITION}",
                printable(&only.source),
                only.format.label()
            );
        }
        for file in &self.files {
            let entries = &self.entries[file.clone()];
            writeln!(
                f,
                "{}: {}",
                printable(&entries[0].source),
                entries[0].about()
            )?;
            for entry in entries {
                let (tag, hitches) = (entry.tag(), summary::hitch_lines(entry.profile()));
                write!(f, "{tag} {}\n  {}", entry.subject(), entry.verdict())?;
                match entry.profile().hitch_count {
                    0 => writeln!(f)?,
                    _ => writeln!(f, "\n  Worst hitches:{}", hitches.replace('\n', "\n  "))?,
                }
            }
            writeln!(f)?;
        }
        let all: Vec<_> = self.entries.iter().collect();
        for rows in self.tables(&all, TERMINAL_COLUMNS, Entry::tag) {
            writeln!(f, "{}", table(&rows))?;
        }
        for note in self.notes() {
            writeln!(f, "{note}")?;
        }
        write!(f, "{LOW_DEFINITION}\n{OTHER_LOWS}")?;
        match self.main_entries().len() {
            ..=1 => Ok(()),
            _ => write!(f, "\n\n{}", self.conclusion()),
        }
    }
}
