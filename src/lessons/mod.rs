//! Guided lessons: each step sets the frame loop up, says where to look, and is measured.

mod case;
mod claim;
mod course;
pub mod model;
mod table;

pub use case::{Case, MANY_IMAGES};
pub use claim::Claim;
pub use course::Course;
pub use table::LESSONS;

use crate::auto_load::{Costs, Shape};
use crate::metrics::Metric;
use crate::timing::{PresentMode, Settings};
use crate::workloads;
use inflight_hud::timeline::Focus;
use std::str::FromStr;

pub struct Lesson {
    pub title: &'static str,
    /// Whether presents wait for the refresh.
    pub vsync: bool,
    /// Where one of these is missing, the simulator stands in.
    pub needs: &'static [Need],
    pub steps: &'static [Step],
    /// What is measured at each step.
    pub figures: &'static [Metric],
    /// What those figures should do.
    pub claims: &'static [Claim],
    /// What to remember. It is shown at the last step.
    pub rule: &'static str,
}

pub struct Step {
    /// The heading of its figures.
    pub label: &'static str,
    pub case: Case,
    pub load: Shape,
    pub focus: Focus,
    pub text: &'static str,
}

/// What a machine must have to show a lesson.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Need {
    /// A display that reports its refreshes, and a GPU that is well ahead of them.
    Vsync,
    /// A present that lets several frames queue.
    FreeQueue,
}

impl Lesson {
    /// The settings of `step`. Only the kind of display comes from the `users` own.
    pub fn settings(
        &self,
        step: &Step,
        users: &Settings,
        costs: Costs,
        present_modes: &[PresentMode],
    ) -> Settings {
        let unsynced = [PresentMode::Immediate, PresentMode::Mailbox]
            .into_iter()
            .find(|mode| !self.vsync && present_modes.contains(mode));
        let virtual_hz = users.refresh_hz.unwrap_or((1e3 / costs.period_ms).round());
        let plain = Settings::default();
        step.case.on(Settings {
            workload: workloads::default_name(),
            load: step.load.fit(costs, plain.load),
            present_mode: (users.present_mode).map(|_| unsynced.unwrap_or(PresentMode::Fifo)),
            refresh_hz: match users.present_mode {
                Some(_) => users.refresh_hz,
                None => self.vsync.then_some(virtual_hz),
            },
            ..plain
        })
    }
}

/// A step of a lesson. Both count from 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Position {
    pub lesson: usize,
    pub step: usize,
}

impl Position {
    fn all() -> impl DoubleEndedIterator<Item = Self> {
        let steps = |(lesson, own): (usize, &Lesson)| {
            (0..own.steps.len()).map(move |step| Self { lesson, step })
        };
        LESSONS.iter().enumerate().flat_map(steps)
    }

    pub fn next(self) -> Option<Self> {
        Self::all().skip_while(|&own| own != self).nth(1)
    }

    pub fn previous(self) -> Option<Self> {
        Self::all().rev().skip_while(|&own| own != self).nth(1)
    }
}

/// A lesson's number from 1, perhaps with a step's after a dot.
impl FromStr for Position {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (lesson, step) = text.split_once('.').unwrap_or((text, "1"));
        let index = |number: &str| number.parse::<usize>().ok()?.checked_sub(1);
        let asked = index(lesson).zip(index(step));
        Self::all()
            .find(|own| Some((own.lesson, own.step)) == asked)
            .ok_or_else(|| {
                let titles = (1..).zip(LESSONS).map(|(number, lesson)| {
                    format!(
                        "\n  {number}  {} ({} steps)",
                        lesson.title,
                        lesson.steps.len()
                    )
                });
                let titles: String = titles.collect();
                format!(
                    "expected a lesson from 1 to {}, or a step such as 2.3:{titles}",
                    LESSONS.len()
                )
            })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_position_is_a_lesson_or_one_of_its_steps() {
        assert_eq!("1".parse(), Ok(Position::default()));
        assert_eq!("2.3".parse(), Ok(Position { lesson: 1, step: 2 }));
        for wrong in ["0", "8", "1.3", "1.0", "-1", "", "1.", "two"] {
            assert!(wrong.parse::<Position>().is_err(), "{wrong}");
        }
    }
}
