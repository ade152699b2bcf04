//! Programs of several styles, on a model of one queue with no overheads.

use super::*;
use crate::protocol::{Obstacle, Pace};
use inflight_core::pacing::RefreshClaim;
use inflight_core::timing::{DisplayTimeSource, PresentMode, Statistics, Summary};
use std::collections::VecDeque;

const MAIN: ThreadId = ThreadId(1);
const OTHER: ThreadId = ThreadId(2);
const GRAPHICS: QueueId = QueueId {
    index: 0,
    kind: QueueKind::Graphics,
};
const FRAMES: u64 = 1500;
const TIMELINE: u64 = 100;

struct Program {
    frames: FrameLoop,
    now_ms: f64,
    gpu_free_ms: f64,
    in_flight: VecDeque<(Ticket, Span)>,
    /// When each signal comes.
    signalled: Vec<(Signal, f64)>,
    records: Vec<FrameRecord>,
    /// Frames with when the display will show them.
    unshown: VecDeque<(FrameId, f64)>,
    input_ms: f64,
    /// From the program's own input to the end of the GPU's work.
    latencies_ms: Vec<f64>,
}

fn fence(slot: u64) -> Signal {
    Signal {
        object: slot + 1,
        value: 0,
    }
}

fn point(value: u64) -> Signal {
    Signal {
        object: TIMELINE,
        value,
    }
}

impl Program {
    fn run(pace: Pace, has_window: bool, mut frame: impl FnMut(&mut Self, u64)) -> Self {
        let options = Options {
            pace,
            budget_percent: 1.0,
            ..Options::default()
        };
        let mut own = Self {
            frames: FrameLoop::new(&options, MAIN).expect("valid options"),
            now_ms: 0.0,
            gpu_free_ms: 0.0,
            in_flight: VecDeque::new(),
            signalled: Vec::new(),
            records: Vec::new(),
            unshown: VecDeque::new(),
            input_ms: 0.0,
            latencies_ms: Vec::new(),
        };
        if has_window {
            own.frames.set_window(Window {
                images: 3,
                present_mode: PresentMode::Immediate,
                display_times: None,
            });
        }
        (0..FRAMES).for_each(|number| frame(&mut own, number));
        own.pass_until(own.gpu_free_ms);
        own.frames.finish(own.now_ms);
        own.pass_until(own.now_ms);
        own
    }

    fn pass_until(&mut self, at_ms: f64) {
        self.now_ms = self.now_ms.max(at_ms);
        while let Some((ticket, span)) = self
            .in_flight
            .pop_front_if(|own| own.1.end_ms <= self.now_ms)
        {
            let timed = Timed {
                begin_ms: Some(span.begin_ms),
                ms: span.ms(),
                clock_error_ms: None,
            };
            self.frames.gpu_finished(ticket, Some(timed));
        }
        while let Some((frame, at_ms)) = self.unshown.pop_front_if(|own| own.1 <= self.now_ms) {
            self.frames
                .displayed(frame, Some((at_ms, RefreshClaim::default())));
        }
        self.records
            .extend(std::iter::from_fn(|| self.frames.pop(self.now_ms)));
    }

    fn call(&mut self, thread: ThreadId, until_ms: f64) -> Call {
        let begin_ms = self.now_ms;
        self.pass_until(until_ms);
        Call {
            function: "a function",
            thread,
            span: Span::new(begin_ms, self.now_ms),
        }
    }

    fn hold_if(&mut self, holds: bool) {
        while holds
            && let hold @ (Hold::Until(_) | Hold::Nap(_) | Hold::ForPresent) =
                self.frames.hold(self.now_ms)
        {
            let next_end_ms = self.in_flight.front().map_or(f64::MAX, |own| own.1.end_ms);
            self.pass_until(match hold {
                Hold::Until(deadline_ms) | Hold::Nap(deadline_ms) => deadline_ms.min(next_end_ms),
                _ => self.now_ms + 0.05,
            });
        }
    }

    fn wait(&mut self, thread: ThreadId, until_ms: f64, wait: Wait) {
        self.frames.entering(thread, self.now_ms);
        let call = self.call(thread, until_ms);
        let holds = self.frames.waited(call, wait);
        self.hold_if(holds);
    }

    fn wait_for(&mut self, signal: Signal) {
        let found = self.signalled.iter().rfind(|own| own.0 == signal);
        self.wait(
            MAIN,
            found.map_or(0.0, |own| own.1),
            Wait::Reached(&[signal]),
        );
    }

    fn read_input_and_work(&mut self, ms: f64) {
        self.input_ms = self.now_ms;
        self.pass_until(self.now_ms + ms);
    }

    fn submit(&mut self, thread: ThreadId, gpu_ms: f64, signals: &[Signal]) {
        let begin_ms = self.gpu_free_ms.max(self.now_ms);
        self.gpu_free_ms = begin_ms + gpu_ms;
        self.signalled
            .extend(signals.iter().map(|&own| (own, self.gpu_free_ms)));
        self.latencies_ms.push(self.gpu_free_ms - self.input_ms);
        let submit = Submit {
            queue: GRAPHICS,
            timed_batches: 1,
            untimed_batches: 0,
            signals,
            has_fence: signals.first().is_some_and(|first| first.value == 0),
            is_boundary: false,
        };
        let call = self.call(thread, 0.0);
        let (ticket, holds) = self.frames.submitted(call, submit);
        self.in_flight
            .push_back((ticket, Span::new(begin_ms, self.gpu_free_ms)));
        self.hold_if(holds);
    }

    fn present(&mut self, thread: ThreadId, image: u64) {
        let ticket = self
            .frames
            .frame_to_present(thread, self.now_ms, image as u32, None);
        self.frames.presenting(ticket, 0);
        let call = self.call(thread, 0.0);
        let holds = self.frames.presented(call, ticket.frame, true);
        self.hold_if(holds);
    }

    fn status(&self) -> Status {
        let mut status = Status::default();
        self.frames
            .describe(&mut status, |thread| thread.0.to_string());
        status
    }

    fn summary(&self) -> Summary {
        Statistics::from_iter(&self.records).summary()
    }

    /// The mean of the later half, by the program's own clock.
    fn latency_ms(&self) -> f64 {
        let later = &self.latencies_ms[self.latencies_ms.len() / 2..];
        later.iter().sum::<f64>() / later.len() as f64
    }
}

/// Each costs 1 ms of CPU and 4 ms of GPU, with two frames in flight.
type Style = (&'static str, bool, fn(&mut Program, u64));

const STYLES: [Style; 7] = [
    ("in parts", true, |own, number| {
        own.wait_for(fence(number % 2));
        own.read_input_and_work(0.5);
        own.submit(MAIN, 2.5, &[]);
        own.latencies_ms.pop();
        own.pass_until(own.now_ms + 0.5);
        own.submit(MAIN, 1.5, &[fence(number % 2)]);
        own.present(MAIN, number % 3);
    }),
    ("fence first", true, |own, number| {
        own.wait_for(fence(number % 2));
        own.read_input_and_work(1.0);
        own.wait(MAIN, 0.0, Wait::Acquire(Some(number as u32 % 3)));
        own.submit(MAIN, 4.0, &[fence(number % 2)]);
        own.present(MAIN, number % 3);
    }),
    ("work first", true, |own, number| {
        own.read_input_and_work(1.0);
        own.wait_for(fence(number % 2));
        own.submit(MAIN, 4.0, &[fence(number % 2)]);
        own.present(MAIN, number % 3);
    }),
    ("a thread for submits", true, |own, number| {
        own.wait_for(fence(number % 2));
        own.read_input_and_work(1.0);
        own.wait(MAIN, 0.0, Wait::Acquire(Some(number as u32 % 3)));
        own.submit(OTHER, 4.0, &[fence(number % 2)]);
        own.present(OTHER, number % 3);
    }),
    ("compute", false, |own, number| {
        own.wait_for(fence(number % 2));
        own.read_input_and_work(1.0);
        own.submit(MAIN, 4.0, &[fence(number % 2)]);
    }),
    ("compute, work first", false, |own, number| {
        own.read_input_and_work(1.0);
        own.wait_for(fence(number % 2));
        own.submit(MAIN, 4.0, &[fence(number % 2)]);
    }),
    ("compute on a timeline", false, |own, number| {
        own.wait_for(point(number.saturating_sub(1)));
        own.read_input_and_work(1.0);
        own.submit(MAIN, 4.0, &[point(number + 1)]);
    }),
];

#[test]
fn each_style_is_measured_as_its_own_clock_has_it() {
    for (name, has_window, frame) in STYLES {
        let program = Program::run(Pace::Never, has_window, frame);
        let (summary, habits) = (program.summary(), program.status().habits);
        let means = [summary.cpu_ms, summary.gpu_ms, summary.input_latency_ms]
            .map(|own| own.map(|own| own.mean));
        assert_eq!(means, [1.0, 4.0, program.latency_ms()].map(Some), "{name}");
        assert_eq!(program.records.len() as u64, FRAMES, "{name}");
        assert_eq!(
            habits.map(|own| (own.depth, own.depth_is_bounded)),
            Some((2, true)),
            "{name}"
        );
    }
}

#[test]
fn each_style_loses_its_queue_and_keeps_its_rate() {
    for (name, has_window, frame) in STYLES {
        let program = Program::run(Pace::Always, has_window, frame);
        let (latency_ms, fps) = (program.latency_ms(), program.summary().fps);
        assert!(
            latency_ms < 5.3 && fps > Some(0.985 * 250.0),
            "{name}: {latency_ms} ms at {fps:?} fps"
        );
    }
}

#[test]
fn under_vsync_the_queue_of_images_goes_wherever_the_program_blocks() {
    const PERIOD_MS: f64 = 10.0;
    const IMAGES: u64 = 3;
    const SILENT_FRAMES: u64 = 80;
    let run = |pace, acquires_first, submitter| {
        let (mut shown_ms, mut latencies_ms) = (Vec::<f64>::new(), Vec::new());
        Program::run(pace, false, |own, number| {
            own.frames.set_window(Window {
                images: IMAGES as u32,
                present_mode: PresentMode::Fifo,
                display_times: Some(DisplayTimeSource::PresentTiming),
            });
            let free_ms = number
                .checked_sub(IMAGES - 1)
                .map_or(0.0, |next| shown_ms[next as usize]);
            let acquire = Wait::Acquire(Some((number % IMAGES) as u32));
            own.wait_for(fence(number % 2));
            if acquires_first {
                own.wait(MAIN, free_ms, acquire);
            }
            own.read_input_and_work(1.0);
            if !acquires_first {
                own.wait(MAIN, free_ms, acquire);
            }
            own.submit(submitter, 2.0, &[fence(number % 2)]);
            let next_ms = shown_ms.last().map_or(0.0, |last_ms| last_ms + PERIOD_MS);
            let at_ms = next_ms.max((own.gpu_free_ms / PERIOD_MS).ceil() * PERIOD_MS);
            shown_ms.push(at_ms);
            latencies_ms.push(at_ms - own.input_ms);
            // Display times may take a while to come.
            let is_silent = number < SILENT_FRAMES;
            own.unshown
                .extend((!is_silent).then_some((FrameId(number), at_ms)));
            own.present(submitter, number % IMAGES);
            if is_silent {
                own.frames.displayed(FrameId(number), None);
            }
        });
        let half = FRAMES as usize / 2;
        let period_ms = (shown_ms[2 * half - 1] - shown_ms[half - 1]) / half as f64;
        (
            latencies_ms[half..].iter().sum::<f64>() / half as f64,
            period_ms,
        )
    };
    for (acquires_first, submitter) in [(true, MAIN), (false, MAIN), (true, OTHER), (false, OTHER)]
    {
        let [(unpaced_ms, _), (paced_ms, period_ms)] =
            [Pace::Never, Pace::Always].map(|pace| run(pace, acquires_first, submitter));
        assert!(
            paced_ms < unpaced_ms / 3.0 && period_ms < 1.01 * PERIOD_MS,
            "{acquires_first}, {submitter:?}: {paced_ms} ms for {unpaced_ms}, at {period_ms} ms a frame"
        );
    }
}

#[test]
fn a_comparison_has_frames_of_both_kinds() {
    let (_, has_window, frame) = STYLES[0];
    let program = Program::run(Pace::Alternately, has_window, frame);
    for (is_paced, expected_ms) in [(false, 8.0), (true, 5.0)] {
        let own =
            (program.records.iter()).filter(|own| own.config.pacing.rule.is_some() == is_paced);
        let summary = Statistics::from_iter(own).summary();
        let latency_ms = summary.input_latency_ms.map(|own| own.mean.round());
        assert!(
            summary.frames > FRAMES / 4 && latency_ms == Some(expected_ms),
            "{summary:?}"
        );
    }
}

#[test]
fn frames_end_at_the_submits_that_are_waited_for() {
    let program = Program::run(Pace::Never, false, |own, number| {
        own.wait_for(point(3 * number.saturating_sub(1)));
        own.read_input_and_work(1.0);
        (1..=3).for_each(|part| own.submit(MAIN, 1.5, &[point(3 * number + part)]));
    });
    let last = program.records.last().expect("frames");
    assert_eq!(
        (last.gpu().len(), last.gpu_ms(), last.config.depth),
        (3, Some(4.5), 2)
    );
}

#[test]
fn ways_of_taking_turns_are_told_apart() {
    let habits = |frame: fn(&mut Program, u64)| {
        let program = Program::run(Pace::Never, false, frame);
        assert_eq!(program.summary().fps, Some(200.0));
        let habits = program.status().habits.expect("it has learnt");
        (habits.depth, habits.idles, habits.waits_for_latest)
    };
    let waiting = habits(|own, _| {
        own.read_input_and_work(1.0);
        own.submit(MAIN, 4.0, &[fence(0)]);
        own.wait_for(fence(0));
    });
    let idling = habits(|own, _| {
        own.read_input_and_work(1.0);
        own.submit(MAIN, 4.0, &[]);
        own.wait(
            MAIN,
            own.gpu_free_ms,
            Wait::Idle(Idle::Queue, Some(GRAPHICS)),
        );
    });
    assert_eq!(
        (waiting, idling),
        ((1, None, true), (1, Some(Idle::Queue), false))
    );
}

#[test]
fn a_fence_for_each_image_is_noticed() {
    let program = Program::run(Pace::Never, true, |own, number| {
        own.wait(MAIN, 0.0, Wait::Acquire(Some(number as u32 % 3)));
        own.wait_for(fence(number % 3));
        own.read_input_and_work(1.0);
        own.submit(MAIN, 4.0, &[fence(number % 3)]);
        own.present(MAIN, number % 3);
    });
    let habits = program.status().habits;
    assert_eq!(
        habits.map(|own| (own.depth, own.waits_by_image)),
        Some((3, true))
    );
}

#[test]
fn a_thread_that_only_presents_is_never_held() {
    let program = Program::run(Pace::Always, true, |own, number| {
        own.pass_until(own.gpu_free_ms - 3.0);
        own.wait(OTHER, 0.0, Wait::Acquire(Some(number as u32 % 3)));
        own.submit(OTHER, 4.0, &[]);
        own.present(OTHER, number % 3);
    });
    assert_eq!(program.status().obstacle, Some(Obstacle::UnknownThread));
    assert_eq!(program.summary().pace_wait_ms, Some(0.0));
}

#[test]
fn threads_with_no_time_to_spare_are_left_alone() {
    let program = Program::run(Pace::Always, true, |own, number| {
        own.wait_for(fence(number % 2));
        own.read_input_and_work(4.0);
        own.submit(OTHER, 1.0, &[fence(number % 2)]);
        own.present(OTHER, number % 3);
    });
    assert_eq!(program.status().obstacle, Some(Obstacle::ThreadsOverlap));
}

#[test]
fn a_thread_that_starts_its_next_frame_before_the_submit_keeps_its_work() {
    let program = Program::run(Pace::Never, true, |own, number| {
        own.read_input_and_work(5.0);
        let refresh_ms = 10.0 * (number + 1) as f64;
        own.wait(MAIN, refresh_ms, Wait::Acquire(Some(number as u32 % 3)));
        own.wait_for(fence((number + 1) % 2));
        own.pass_until(own.now_ms + 0.05);
        own.submit(OTHER, 1.0, &[fence(number % 2)]);
        own.present(OTHER, number % 3);
    });
    for record in program.records.iter().filter(|own| !own.warmup) {
        let started_ms = 10.0 * record.frame.0 as f64;
        assert!((record.input_ms - started_ms).abs() < 0.1, "{record:?}");
        assert!(record.phase_ms(Phase::Work) > 4.9, "{record:?}");
    }
}

#[test]
fn a_batch_that_never_ends_costs_only_gpu_times() {
    let program = Program::run(Pace::Always, true, |own, number| {
        own.read_input_and_work(1.0);
        own.submit(MAIN, 0.5, &[]);
        if number == 100 {
            own.in_flight.pop_back();
        }
        own.present(MAIN, number % 3);
    });
    let unknown = program.records.iter().filter(|own| own.gpu_ms().is_none());
    assert_eq!(unknown.map(|own| own.frame.0).collect::<Vec<_>>(), [100]);
    assert_eq!(program.records.len() as u64, FRAMES);
}

#[test]
fn very_many_submits_keep_their_sum_and_their_end() {
    let program = Program::run(Pace::Never, true, |own, number| {
        for _ in 0..100 {
            own.read_input_and_work(0.5);
            own.submit(MAIN, 0.25, &[]);
        }
        own.present(MAIN, number % 3);
    });
    let last = program.records.last().expect("frames");
    assert_eq!(
        (last.gpu_ms(), last.gpu_end_ms()),
        (Some(25.0), Some(program.gpu_free_ms))
    );
}
