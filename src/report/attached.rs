//! The summary of a program that ran under the layer.

use super::summary::joined;
use super::{Origin, Outcome, Page, Run, Table, printable, sections, wrapped};
use crate::attach::{Loop, advice};
use crate::capture::Series;
use crate::metrics::{self, Latency, Unit};
use crate::printable::shown;
use anyhow::Result;
use inflight_layer::protocol::{FramesAt, Obstacle, Pace, Site, Status};
use serde_json::{Value, json};
use std::fmt;

const LINE_WIDTH: usize = 100;
/// A wait that takes less of a frame is left out of the table.
const LEAST_WAIT_MS: f64 = 0.0005;
/// If more of the frames than this ran under another setup, the summary says so.
const NOTABLE_SHARE: f64 = 0.1;

pub struct Attached {
    status: Status,
    /// In a comparison, the unpaced frames.
    run: Run,
    /// In a comparison, the paced ones.
    paced: Option<Run>,
    advice: Vec<String>,
    notes: Vec<String>,
}

impl Attached {
    /// Describes the main loop: one that presents, and among those the longest. `None` without any.
    pub fn new(mut loops: Vec<Loop>, pace: Pace) -> Option<Self> {
        loops.sort_by_key(|own| {
            (
                own.status.frames_at == FramesAt::Presents,
                own.status.frames,
            )
        });
        let mut main = loops.pop()?;
        let origin = Origin::of_capture(&main.capture);
        let mut all = std::mem::take(&mut main.capture.series);
        if all.iter().any(|own| {
            own.summary
                .settings
                .is_some_and(|own| own.present_mode.is_some())
        }) {
            all.retain(|own| {
                own.summary
                    .settings
                    .is_some_and(|own| own.present_mode.is_some())
            });
        }
        all.sort_by_key(|own| own.summary.frames);
        let frames: u64 = all.iter().map(|own| own.summary.frames).sum();
        let is_paced = |own: &Series| {
            own.summary
                .settings
                .is_some_and(|own| own.active_pacer().is_some())
        };
        let can_compare = pace == Pace::Alternately && !all.iter().all(is_paced);
        let paced =
            (all.iter().rposition(is_paced).filter(|_| can_compare)).map(|index| all.remove(index));
        all.retain(|own| paced.is_none() || !is_paced(own));
        let run = |series: Series| Run {
            origin: origin.clone(),
            settings: series.summary.settings.unwrap_or_default(),
            drawn: None,
            load_file: None,
            cpu_work: Default::default(),
            notes: Vec::new(),
            summary: series.summary,
            profile: series.profile,
            checksum: None,
            validation_errors: None,
            quit: false,
        };
        let (run, paced) = (run(all.pop()?), paced.map(run));

        let covered = run.summary.frames + paced.as_ref().map_or(0, |paced| paced.summary.frames);
        let mut notes = [main.capture.notes, main.status.notes.clone()].concat();
        notes.extend(
            main.status
                .obstacle
                .map(|obstacle| why_unpaced(obstacle).into()),
        );
        if pace == Pace::Alternately && paced.is_none() && main.status.obstacle.is_none() {
            notes.push("It ended before a paced stretch had been measured, so there is nothing to compare.".into());
        }
        if (frames - covered) as f64 > NOTABLE_SHARE * frames as f64 {
            notes.push(format!(
                "Its setup changed while it ran. These figures cover the {covered} of its {frames} frames that had the \
                 most usual one; `inflight analyze` of a capture gives each."
            ));
        }
        if let Some(path) = main.csv.filter(|_| !loops.is_empty()) {
            notes.push(format!("Its capture is {}.", shown(&path)));
        }
        notes.extend(loops.iter().map(other_loop));
        let advice = (main.status.habits.iter())
            .flat_map(|habits| advice::advise(habits, &run.summary, &main.costs));
        Some(Self {
            advice: advice.collect(),
            status: main.status,
            run,
            paced,
            notes,
        })
    }

    /// What a frame is taken to be.
    fn frames(&self) -> String {
        let (end, last_call) = match self.status.frames_at {
            FramesAt::Presents => ("at its presents", "the present"),
            FramesAt::FrameBoundaries => (
                "at its frame boundaries (VK_EXT_frame_boundary)",
                "the submit",
            ),
            FramesAt::WaitedSubmits => (
                "at the submits that it waits for, since it presents nothing",
                "the submit",
            ),
        };
        let call = |site| match site {
            Site::PreviousFrame => format!("{last_call} of the frame before"),
            Site::GpuWait => "its wait for the GPU".into(),
            Site::Acquire => "its acquire".into(),
            Site::Marker => "its VK_AMD_anti_lag marker".into(),
        };
        let held = (self.status.held_at).map_or(String::new(), |site| {
            format!(" They are held after {}.", call(site))
        });
        format!(
            "Frames end {end}. Input is taken to be read after {}.{held}",
            call(self.status.start)
        )
    }

    fn comparison(&self) -> Option<(String, Table)> {
        let (unpaced, paced) = (&self.run, self.paced.as_ref()?);
        let latency = Latency::headline([&unpaced.summary, &paced.summary]).metric;
        let rate = paced
            .summary
            .fps
            .zip(unpaced.summary.fps)
            .map(|(paced, unpaced)| paced / unpaced);
        let sentence = format!(
            "Paced, the {} is {} instead of {}, at {} of the rate.",
            latency.label,
            latency.show(paced),
            latency.show(unpaced),
            Unit::FineShare.show(rate),
        );
        let columns = [&[metrics::FRAMES], metrics::COMPARE_COLUMNS].concat();
        let mut table = Table::new(
            [""].into_iter()
                .chain(columns.iter().map(|metric| metric.label)),
        );
        for (name, run) in [("unpaced", unpaced), ("paced", paced)] {
            table.push(name, columns.iter().map(|metric| metric.show(run)));
        }
        table.drop_unknown_columns();
        Some((sentence, table))
    }

    fn waits(&self) -> Option<Table> {
        let frames = self.status.frames.max(1) as f64;
        let mut waits: Vec<_> = (self.status.waits.iter())
            .filter(|wait| wait.ms / frames >= LEAST_WAIT_MS)
            .collect();
        waits.sort_by(|a, b| b.ms.total_cmp(&a.ms));
        let mut table = Table::new(["time in", "thread", "a frame", "calls a frame"]);
        for wait in &waits {
            let calls = format!("{:.2}", wait.calls as f64 / frames);
            table.push(
                &wait.function,
                [
                    printable(&wait.thread),
                    Unit::Ms.show(wait.ms / frames),
                    calls,
                ],
            );
        }
        (!waits.is_empty()).then_some(table)
    }
}

fn why_unpaced(obstacle: Obstacle) -> &'static str {
    match obstacle {
        Obstacle::UnknownThread => {
            "It is not paced: the thread that reads its input is not known, and a wait on another would add latency."
        }
        Obstacle::SeveralWindows => {
            "It is not paced: it presents to several windows, and a wait after the wrong one would add latency."
        }
        Obstacle::ThreadsOverlap => {
            "It is not held back: its threads would then take turns, and it has no time to spare for that."
        }
    }
}

fn other_loop(other: &Loop) -> String {
    let Status {
        program,
        process_id,
        frames,
        ..
    } = &other.status;
    let capture = (other.csv.as_ref()).map_or(String::new(), |path| {
        format!(", which are in {}", shown(path))
    });
    format!("Another device, in {program} (process {process_id}), ran {frames} frames{capture}.")
}

impl Outcome for Attached {
    fn json(&self) -> Value {
        let status = &self.status;
        let own = json!({
            "application": status.program,
            "process_id": status.process_id,
            "frames_end_at": status.frames_at,
            "frames_start_after": status.start,
            "frames_held_after": status.held_at,
            "not_paced": status.obstacle,
            "synchronization": status.habits,
            "advice": self.advice,
            "waits": status.waits,
            "paced": self.paced.as_ref().map(Run::json),
            "stale_uniform_reads": null,
            "notes": self.notes,
        });
        joined([self.run.json(), own])
    }

    fn notes(&self) -> Vec<String> {
        self.notes.clone()
    }

    fn page(&self) -> Result<Page> {
        let comparison = self.comparison();
        let first = comparison
            .as_ref()
            .map_or(self.run.conclusion(), |(sentence, _)| sentence.clone());
        let title = format!("inflight attach: {}", self.status.program);
        let mut page = Page::new(&title, &format!("{first}\n{}", self.advice.join(" ")));
        page.notes(&self.notes);
        if let Some((_, table)) = &comparison {
            page.table(table)
                .heading("Unpaced")
                .paragraph(&self.run.conclusion());
        }
        self.run.describe(&mut page)?;
        if let Some(paced) = &self.paced {
            page.heading("Paced").paragraph(&paced.conclusion());
            paced.describe(&mut page)?;
        }
        page.heading("Frames and waits").paragraph(&self.frames());
        if let Some(waits) = self.waits() {
            page.table(&waits);
        }
        page.note("The gains that the advice names come from replaying the program's costs in the simulator.");
        sections::definitions(&mut page);
        Ok(page)
    }
}

impl fmt::Display for Attached {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let line = |f: &mut fmt::Formatter, text: &str| {
            writeln!(f, "{}", wrapped(&printable(text), LINE_WIDTH))
        };
        line(
            f,
            &format!("inflight: {}. {}", self.status.program, self.frames()),
        )?;
        writeln!(f, "{}", self.run.to_string().trim_end())?;
        if let Some(waits) = self.waits() {
            writeln!(f, "\n{}", waits.to_string().trim_end())?;
        }
        if let Some((sentence, table)) = self.comparison() {
            writeln!(f, "\n{table}")?;
            line(f, &sentence)?;
        }
        writeln!(f)?;
        let advice = Some(self.advice.join(" ")).filter(|advice| !advice.is_empty());
        advice
            .iter()
            .chain(&self.notes)
            .try_for_each(|text| line(f, text))
    }
}
