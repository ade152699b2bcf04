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
    has_display_times: bool,
}

impl Course {
    pub fn new(position: Position) -> Self {
        Self {
            position,
            measured: vec![None; LESSONS[position.lesson].steps.len()],
            stand_in: None,
            has_display_times: false,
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
        // After a new swapchain, display times take a while to be believed.
        self.has_display_times |= summary.displayed.is_some();
        let (lesson, hz) = (self.lesson(), (1e3 / costs.period_ms).round());
        let needs = |need| lesson.needs.contains(&need);
        let obstacle = match () {
            () if summary.latency_ms.is_none() => Some("this GPU's clock cannot be placed"),
            () if needs(Need::FreeQueue) && present_holds_queue => {
                Some("this driver's present waits for the GPU")
            }
            () if !needs(Need::Vsync) => None,
            () if !self.has_display_times => Some("this display reports no refreshes"),
            () => (costs.gpu_ms > LIGHT_SCENE * costs.period_ms)
                .then_some("this GPU is too slow for a light load"),
        };
        let model = self.stand_in.take().map(|(_, model)| model);
        self.stand_in = obstacle.map(|why| {
            (
                why,
                model.unwrap_or_else(|| Arc::new(Model::of(lesson, hz))),
            )
        });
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lessons::model::summarize;
    use crate::timing::{Load, Settings};

    #[test]
    fn the_simulator_stands_in_only_until_display_times_come() {
        let load = Load {
            cpu_ms: 3.0,
            gpu_ms: 7.0,
            ..Load::default()
        };
        let [unknown, displayed] = [None, Some(60.0)].map(|refresh_hz| {
            summarize(Settings {
                load,
                refresh_hz,
                ..Settings::default()
            })
        });
        let mut course = Course::new(Position { lesson: 5, step: 0 });
        let stands_in = [&unknown, &displayed, &unknown].map(|summary| {
            course.observe(summary, Costs::free(60.0), false);
            course.stand_in.is_some()
        });
        assert_eq!(stands_in, [true, false, false]);
    }
}
