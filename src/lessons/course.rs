//! A lesson in progress: the step that the user is at, and what has been measured.

use super::model::Model;
use super::{LESSONS, Lesson, Need, Position, Step};
use crate::auto_load::Costs;
use crate::timing::AnnotatedSummary;
use std::sync::Arc;

/// A step's figures count once they cover this much.
const FEWEST_FRAMES: u64 = 12;
const SHORTEST_MS: f64 = 700.0;
/// A scene that takes more of a refresh than this leaves no room for a light load.
const LIGHT_SCENE: f64 = 0.6;

#[derive(Clone)]
pub struct Course {
    pub position: Position,
    /// The latest figures of each of the lesson's steps, on this machine.
    pub measured: Vec<Option<AnnotatedSummary>>,
    /// Why this machine cannot show the lesson, and the simulation that does.
    pub stand_in: Option<(&'static str, Arc<Model>)>,
}

impl Course {
    pub fn new(position: Position) -> Self {
        Self {
            position,
            measured: vec![None; LESSONS[position.lesson].steps.len()],
            stand_in: None,
        }
    }

    pub fn lesson(&self) -> &'static Lesson {
        &LESSONS[self.position.lesson]
    }

    /// Goes to another step. Figures are kept within a lesson.
    pub fn go_to(&mut self, position: Position) {
        match position.lesson == self.position.lesson {
            true => self.position = position,
            false => *self = Self::new(position),
        }
    }

    /// The index of the step whose settings should be in force. An earlier step that was passed too
    /// quickly is measured first, since the later ones are compared with it.
    pub fn running(&self) -> usize {
        let earlier = &self.measured[..self.position.step];
        earlier
            .iter()
            .position(Option::is_none)
            .unwrap_or(self.position.step)
    }

    pub fn running_step(&self) -> &'static Step {
        &self.lesson().steps[self.running()]
    }

    /// Whether the user's step has its figures.
    pub fn is_measured(&self) -> bool {
        self.measured[self.position.step].is_some()
    }

    /// Takes the latest figures of the running step.
    pub fn observe(&mut self, summary: &AnnotatedSummary, costs: Costs, present_holds_queue: bool) {
        if summary.frames < FEWEST_FRAMES || summary.wall_ms < SHORTEST_MS {
            return;
        }
        let running = self.running();
        self.measured[running] = Some(summary.clone());
        let needs = |need| self.lesson().needs.contains(&need);
        let obstacle = match () {
            () if summary.latency_ms.is_none() => "this GPU's clock cannot be placed",
            () if needs(Need::FreeQueue) && present_holds_queue => {
                "this driver's present waits for the GPU"
            }
            () if needs(Need::Vsync) && summary.displayed.is_none() => {
                "this display reports no refreshes"
            }
            () if needs(Need::Vsync) && costs.gpu_ms > LIGHT_SCENE * costs.period_ms => {
                "this GPU is too slow for a light load"
            }
            () => return,
        };
        if self.stand_in.is_none() {
            let hz = (1e3 / costs.period_ms).round();
            self.stand_in = Some((obstacle, Arc::new(Model::of(self.lesson(), hz))));
        }
    }

    /// Whether this machine's figures contradict the lesson.
    pub fn is_contradicted(&self) -> bool {
        (self.lesson().claims.iter()).any(|claim| claim.holds(&self.measured) == Some(false))
    }

    /// This machine's figures, on one line.
    pub fn report(&self) -> String {
        let lesson = self.lesson();
        let labels: Vec<_> = lesson.steps.iter().map(|step| step.label).collect();
        let figures = lesson.figures.iter().map(|metric| {
            let each = self.measured.iter().flatten().map(|step| metric.show(step));
            format!(
                "; {} {}",
                metric.label,
                each.collect::<Vec<_>>().join(" / ")
            )
        });
        let caveat = match &self.stand_in {
            Some((why, _)) => format!(" Shown on the simulator, because {why}."),
            None if self.is_contradicted() => {
                " These figures differ from what the lesson expects.".into()
            }
            None => String::new(),
        };
        format!(
            "Lesson {}, {}: {}{}.{caveat}",
            self.position.lesson + 1,
            lesson.title,
            labels.join(" / "),
            figures.collect::<String>()
        )
    }
}
