//! The display model, on a simulated window whose display it has to find out about.

use super::*;
use crate::fixtures::summarize;
use crate::{Length, Load, Mode};
use inflight_core::pacing::{Aim, VirtualBehavior};
use inflight_core::timing::{Bottleneck, PresentMode, RefreshSource, Summary};

/// What a source says of a frame, from the GPU's end and the true display time.
type Source = fn(f64, f64) -> Option<f64>;

const TRUE: Source = |_, shown_ms| Some(shown_ms);
/// A thread that wakes up to 0.4 ms late.
const NOISY: Source = |ready_ms, shown_ms| Some(shown_ms + 0.4 * (ready_ms * 997.0).fract());
const SILENT: Source = |_, _| None;

struct Window {
    simulator: Simulator,
    source: Source,
    step: u64,
}

impl Window {
    fn new(mode: Mode, hz: f64, behavior: VirtualBehavior, source: Source) -> Self {
        let settings = Settings {
            mode,
            present_mode: Some(PresentMode::Fifo),
            ..Settings::default()
        };
        let mut simulator = Simulator::new(settings).expect("valid settings");
        simulator.display = Some(VirtualDisplay::new(hz, settings.images, behavior));
        (simulator.tracker).set_display_time_source(Some(DisplayTimeSource::PresentWait));
        Self {
            simulator,
            source,
            step: 0,
        }
        .with_load(1.0, 1.5)
    }

    fn fixed(mode: Mode, hz: f64, source: Source) -> Self {
        Self::new(mode, hz, VirtualBehavior::default(), source)
    }

    fn with_load(mut self, cpu_ms: f64, gpu_ms: f64) -> Self {
        self.simulator.settings.load = Load {
            cpu_ms,
            gpu_ms,
            jitter_percent: 10.0,
        };
        self
    }

    fn with_cap(mut self, fps: f64) -> Self {
        let simulator = &mut self.simulator;
        simulator.settings.fps_cap = Some(fps);
        (simulator.tracker.restart(simulator.settings.loop_config())).expect("a valid cap");
        self
    }

    fn display(&mut self) -> &mut VirtualDisplay {
        self.simulator.display.as_mut().expect("a display")
    }

    /// The figures of the next `seconds`, and the true mean latency to the display.
    fn run(&mut self, seconds: f64) -> (Summary, f64) {
        let (simulator, script) = (&mut self.simulator, Script::new(Length::Unlimited));
        let end_ms = simulator.machine.now_ms + seconds * 1e3;
        let (mut records, mut latencies_ms) = (Vec::new(), Vec::new());
        let mut truth = std::collections::BTreeMap::new();
        while simulator.machine.now_ms < end_ms {
            let Ok(()) = simulator.frame(self.step, &script);
            let frame = (simulator.machine.in_flight.back_mut()).expect("a frame in flight");
            let shown_ms = frame.displayed_ms.expect("a display time");
            truth.insert(frame.frame, shown_ms);
            frame.displayed_ms = (self.source)(frame.end_ms, shown_ms);
            (simulator.tracker).presented(frame.frame, Some(simulator.machine.now_ms));
            let _ = simulator.emit_finished(&mut |record| {
                latencies_ms.extend(truth.get(&record.frame).map(|ms| ms - record.input_ms));
                records.push_mut(*record).warmup = false;
                ControlFlow::Continue(())
            });
            self.step += 1;
        }
        let latency_ms = latencies_ms.iter().sum::<f64>() / latencies_ms.len() as f64;
        (summarize(&records).times, latency_ms)
    }

    /// As [`Self::run`], after a second to settle.
    fn settled(&mut self, seconds: f64) -> (Summary, f64) {
        self.run(1.0);
        self.run(seconds)
    }
}

#[track_caller]
fn assert_measured(summary: &Summary, hz: f64, variable: Option<bool>) {
    let refresh = summary.refresh.expect("a refresh");
    assert!((refresh.hz / hz - 1.0).abs() < 0.002, "{hz}: {refresh:?}");
    assert_eq!(
        (refresh.source, refresh.variable),
        (RefreshSource::Measured, variable)
    );
}

#[test]
fn the_rate_is_measured_whatever_the_monitor_says() {
    for hz in [30.0, 59.94, 75.0, 144.0, 240.0] {
        for (monitor_hz, source) in [(None, TRUE), (Some(60.0), NOISY), (Some(165.0), TRUE)] {
            let latencies_ms = [Mode::Fences, Mode::Paced].map(|mode| {
                let mut window = Window::fixed(mode, hz, source);
                window.simulator.tracker.set_monitor_hz(monitor_hz);
                let (summary, latency_ms) = window.settled(5.0);
                assert_measured(&summary, hz, Some(false));
                assert_eq!(summary.bottleneck, Some(Bottleneck::Display), "{hz}");
                latency_ms
            });
            assert!(
                latencies_ms[1] < latencies_ms[0] / 3.0,
                "{hz}: {latencies_ms:?}"
            );
        }
    }
}

#[test]
fn a_heavy_load_or_a_cap_does_not_hide_the_rate() {
    for monitor_hz in [None, Some(60.0)] {
        let window = || Window::fixed(Mode::Fences, 59.8, TRUE);
        for mut window in [
            window().with_load(2.0, 21.0),
            window().with_load(38.0, 2.0),
            window().with_cap(45.0),
        ] {
            window.simulator.tracker.set_monitor_hz(monitor_hz);
            assert_measured(&window.settled(5.0).0, 59.8, Some(false));
        }
    }
}

#[test]
fn a_change_of_rate_is_followed_within_a_second() {
    for mode in [Mode::Fences, Mode::Paced] {
        let mut window = Window::fixed(mode, 60.0, NOISY);
        window.run(2.0);
        for hz in [144.0, 60.0, 75.0, 165.0, 120.0, 60.0] {
            window.display().set_refresh_hz(hz);
            let refresh = window.run(1.0).0.refresh.expect("a refresh");
            assert!(
                (refresh.hz / hz - 1.0).abs() < 0.005,
                "{mode}, {hz}: {refresh:?}"
            );
            window.run(3.0);
        }
        // Frames paced to 60 Hz lie on the grid of 120 Hz too, so only the monitor can tell.
        window.simulator.tracker.set_monitor_hz(Some(60.0));
        window.display().set_refresh_hz(120.0);
        window.simulator.tracker.set_monitor_hz(Some(120.0));
        assert_measured(&window.run(1.0).0, 120.0, Some(false));
    }
}

#[test]
fn a_source_that_misleads_gives_no_figure_and_pacing_still_drains_the_queue() {
    let sources: [Source; 6] = [
        SILENT,
        |ready_ms, _| Some(ready_ms + 0.05),
        |ready_ms, _| Some(ready_ms + 1.0),
        |_, shown_ms| Some((shown_ms * 0.144).ceil() / 0.144),
        |_, shown_ms| Some((shown_ms * 0.075).ceil() / 0.075),
        |_, shown_ms| Some((shown_ms * 0.030).ceil() / 0.030),
    ];
    for (index, source) in sources.into_iter().enumerate() {
        let [unpaced, paced] = [Mode::Fences, Mode::Paced].map(|mode| {
            let mut window = Window::fixed(mode, 60.0, source);
            let (first, (summary, latency_ms)) = (window.run(1.0).0, window.run(10.0));
            assert_measured(&summary, 60.0, None);
            for own in [first, summary.clone()] {
                let figures = (own.display_latency_ms, own.display_time_source);
                assert_eq!(figures, (None, None), "source {index}");
            }
            assert!(summary.fps > Some(59.3) && summary.bottleneck == Some(Bottleneck::Display));
            latency_ms
        });
        assert!(
            paced < unpaced / 3.0,
            "source {index}: {paced} of {unpaced}"
        );
    }
}

#[test]
fn variable_refresh_is_recognised_and_capped_evenly() {
    let variable = VirtualBehavior {
        variable: true,
        ..VirtualBehavior::default()
    };
    for mode in [Mode::Fences, Mode::Paced] {
        let mut window = Window::new(mode, 144.0, variable, TRUE);
        window.run(1.0);
        let mut window = window.with_cap(100.0);
        let (capped, latency_ms) = window.settled(2.0);
        assert_measured(&capped, 144.0, Some(true));
        let frame_ms = capped.frame_ms.expect("frames");
        assert!(frame_ms.max < 10.3 && capped.missed_refreshes.is_none() && latency_ms < 2.6);

        let (light, latency_ms) = window.with_cap(1000.0).settled(2.0);
        assert_measured(&light, 144.0, Some(true));
        if mode == Mode::Paced {
            let aim = light.forecast.map(|forecast| forecast.aim);
            assert!(aim == Some(Aim::UnderRefresh) && light.fps > Some(142.0) && latency_ms < 3.0);
        }
    }
}

#[test]
fn latency_is_back_to_normal_two_seconds_after_dropped_refreshes() {
    for (hz, lead_ms, source) in [(60.0, 0.0, TRUE), (60.0, 2.4, NOISY), (144.0, 1.0, TRUE)] {
        let hiccups = VirtualBehavior {
            lead_ms,
            hiccup_seconds: Some(10.0),
            variable: false,
        };
        let mut window = Window::new(Mode::Paced, hz, hiccups, source);
        window.run(7.0);
        let normal_ms = window.run(2.9).1;
        for _ in 0..5 {
            assert!(window.run(2.1).0.missed_refreshes > Some(0.01));
            let after_ms = window.run(1.0).1;
            assert!(
                after_ms < normal_ms + 1.0,
                "{hz}: {normal_ms}, then {after_ms}"
            );
            window.run(6.88);
        }
    }
}
