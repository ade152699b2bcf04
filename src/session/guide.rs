//! Chooses settings on the user's behalf: the automatic load, and the steps of the lessons.

use crate::auto_load::{CostTracker, Costs, Shape};
use crate::engine::ports::Setup;
use crate::lessons::{Course, Position};
use crate::overlay::Action;
use crate::timing::{AnnotatedSummary, Settings};
use std::time::{Duration, Instant};

/// How often the figures are looked at.
const LOOK: Duration = Duration::from_millis(100);

/// How a run begins.
#[derive(Clone, Copy, Default)]
pub struct Guidance {
    pub automatic_load: bool,
    pub lesson: Option<Position>,
    /// How long to stay at each step, if the lessons are to play by themselves.
    pub stay: Option<Duration>,
}

struct Lessons {
    course: Course,
    /// What leaving restores.
    users: Settings,
    /// When the running step began. `None` until its settings have been asked for.
    since: Option<Instant>,
}

pub struct Guide {
    tracker: CostTracker,
    pub automatic_load: bool,
    lessons: Option<Lessons>,
    stay: Option<Duration>,
    last_look: Option<Instant>,
}

impl Guide {
    /// Gives `settings` their first automatic load, if they are to have one.
    pub fn new(guidance: Guidance, first_guess: Costs, settings: &mut Settings) -> Self {
        if guidance.automatic_load {
            settings.load = Shape::BALANCED.fit(first_guess, settings.load);
        }
        Self {
            tracker: CostTracker::new(first_guess),
            automatic_load: guidance.automatic_load,
            lessons: guidance
                .lesson
                .map(|position| Lessons::new(position, *settings)),
            stay: guidance.stay,
            last_look: None,
        }
    }

    pub fn course(&self) -> Option<&Course> {
        Some(&self.lessons.as_ref()?.course)
    }

    /// Carries out an action on `settings`. One that changes a setting ends the lessons first.
    pub fn act(&mut self, action: Action, settings: &mut Settings, setup: &Setup) {
        let position = self.course().map(|course| course.position);
        match action {
            Action::NextStep => self.go_to(
                position.map_or(Some(Position::default()), Position::next),
                settings,
            ),
            Action::PreviousStep => {
                self.go_to(position.map(|own| own.previous().unwrap_or(own)), settings)
            }
            Action::LeaveLessons => self.go_to(None, settings),
            _ => {
                self.go_to(None, settings);
                self.automatic_load = match action {
                    Action::AutomaticLoad => !self.automatic_load,
                    Action::CpuLoad(_) | Action::GpuLoad(_) => false,
                    _ => self.automatic_load,
                };
                *settings = action.apply(*settings, setup);
            }
        }
        self.apply(settings, setup, Instant::now());
    }

    /// Whether it wants to [`Self::observe`].
    pub fn is_due(&self, now: Instant) -> bool {
        (self.automatic_load || self.lessons.is_some())
            && self.last_look.is_none_or(|last| now - last >= LOOK)
    }

    /// Takes the figures of the frames under `setup`, and changes `settings` if it has to. Returns the
    /// report of a lesson that has played to its end.
    pub fn observe(
        &mut self,
        (setup, summary): (&Setup, &AnnotatedSummary),
        monitor_hz: Option<f64>,
        settings: &mut Settings,
        now: Instant,
    ) -> Option<String> {
        self.last_look = Some(now);
        let is_current = setup.asked == *settings;
        let nominal_hz = settings.refresh_hz.or(monitor_hz);
        let mut is_outdated = is_current && self.tracker.observe(summary, nominal_hz, now);
        let mut report = None;
        if let Some(Lessons { course, since, .. }) = &mut self.lessons {
            let (running, position) = (course.running(), course.position);
            if is_current && since.is_some() {
                course.observe(summary, self.tracker.costs, setup.present_holds_queue);
            }
            let has_stayed = since
                .zip(self.stay)
                .is_some_and(|(since, stay)| now - since >= stay);
            if has_stayed && course.is_measured() {
                let next = position.next().unwrap_or_default();
                report = (next.step == 0).then(|| course.report());
                course.go_to(next);
            }
            if (running, position) != (course.running(), course.position) {
                *since = None;
            }
            is_outdated |= since.is_none();
        }
        if is_outdated {
            self.apply(settings, setup, now);
        }
        report
    }

    /// With `None` it leaves the lessons.
    fn go_to(&mut self, position: Option<Position>, settings: &mut Settings) {
        match (position, &mut self.lessons) {
            (Some(position), Some(lessons)) => {
                lessons.course.go_to(position);
                lessons.since = None;
            }
            (Some(position), None) => self.lessons = Some(Lessons::new(position, *settings)),
            (None, _) => *settings = self.lessons.take().map_or(*settings, |own| own.users),
        }
    }

    fn apply(&mut self, settings: &mut Settings, setup: &Setup, now: Instant) {
        let costs = self.tracker.costs;
        if let Some(Lessons {
            course,
            users,
            since,
        }) = &mut self.lessons
        {
            *settings = (course.lesson()).settings(
                course.running_step(),
                users,
                costs,
                &setup.present_modes,
            );
            since.get_or_insert(now);
        } else if self.automatic_load {
            settings.load = Shape::BALANCED.fit(costs, settings.load);
        }
    }
}

impl Lessons {
    fn new(position: Position, users: Settings) -> Self {
        Self {
            course: Course::new(position),
            users,
            since: None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lessons::model::summarize;
    use crate::overlay::{Step, setup};
    use crate::timing::{Load, Mode};

    /// A guide with the simulator as its engine.
    struct Bench {
        guide: Guide,
        settings: Settings,
        now: Instant,
    }

    impl Bench {
        fn new(guidance: Guidance, mut settings: Settings) -> Self {
            Self {
                guide: Guide::new(guidance, Costs::free(60.0), &mut settings),
                now: Instant::now(),
                settings,
            }
        }

        fn press(&mut self, action: Action) {
            let setup = setup(self.settings);
            self.guide.act(action, &mut self.settings, &setup);
        }

        fn run(&mut self) {
            let (setup, summary) = (setup(self.settings), summarize(self.settings));
            self.now += Duration::from_secs(2);
            (self.guide).observe((&setup, &summary), None, &mut self.settings, self.now);
        }
    }

    #[test]
    fn every_way_out_of_the_lessons_restores_the_users_settings() {
        let users = Settings {
            mode: Mode::Timeline,
            images: 5,
            fps_cap: Some(30.0),
            load: Load {
                cpu_ms: 1.0,
                gpu_ms: 2.0,
                jitter_percent: 10.0,
            },
            ..Settings::default()
        };
        let mut bench = Bench::new(Guidance::default(), users);
        bench.press(Action::NextStep);
        assert_eq!(
            (bench.settings.mode, bench.settings.fps_cap),
            (Mode::WaitIdle, None)
        );
        bench.press(Action::LeaveLessons);
        assert_eq!(bench.settings, users);

        bench.press(Action::NextStep);
        while bench.guide.course().is_some() {
            bench.run();
            bench.press(Action::NextStep);
        }
        assert_eq!(bench.settings, users);

        bench.press(Action::NextStep);
        bench.press(Action::Mode(Mode::Paced));
        assert_eq!(
            bench.settings,
            Settings {
                mode: Mode::Paced,
                ..users
            }
        );
    }

    #[test]
    fn a_later_step_first_measures_those_before_it() {
        let lesson = Some(Position { lesson: 1, step: 2 });
        let mut bench = Bench::new(
            Guidance {
                lesson,
                ..Guidance::default()
            },
            Settings::default(),
        );
        let modes = [(); 4].map(|()| {
            bench.run();
            bench.settings.mode
        });
        assert_eq!(
            modes,
            [
                Mode::WaitIdle,
                Mode::SharedUniform,
                Mode::Fences,
                Mode::Fences
            ]
        );
        let course = bench.guide.course().expect("the lesson goes on");
        assert!(course.is_measured() && !course.is_contradicted() && course.stand_in.is_none());
    }

    #[test]
    fn the_load_adapts_until_the_user_takes_over() {
        let guidance = Guidance {
            automatic_load: true,
            ..Guidance::default()
        };
        let mut bench = Bench::new(
            guidance,
            Settings {
                refresh_hz: Some(240.0),
                ..Settings::default()
            },
        );
        bench.run();
        assert_eq!(bench.settings.load.gpu_ms, 2.75);
        bench.press(Action::GpuLoad(Step::Up));
        bench.settings.refresh_hz = Some(120.0);
        bench.run();
        assert_eq!(bench.settings.load.gpu_ms, 3.0);
        bench.press(Action::AutomaticLoad);
        assert_eq!(bench.settings.load.gpu_ms, 5.5);
    }
}
