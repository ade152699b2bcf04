//! The ring's slots against the target's images, over the timeline's stretch of time.

use crate::engine::ports::Setup;
use crate::timing::{AnnotatedRecord, Phase, Span};
use egui::{Color32, Painter, Rect, vec2};
use inflight_hud::area::{take_bottom, take_left, take_top};
use inflight_hud::theme::{self, DIM, GREEN, ORANGE, RULE, SKY, SMALL};
use inflight_hud::timeline::Timeline;

const RECORDING: Color32 = SKY;
const QUEUED: Color32 = ORANGE;
const RUNNING: Color32 = GREEN;

pub fn show(painter: &Painter, area: Rect, setup: &Setup, timeline: &Timeline) {
    let (slots, images) = (setup.settings.depth(), setup.settings.images);
    let mebibytes = |count: u32, bytes: usize| f64::from(count) * bytes as f64 / f64::from(1 << 20);
    let image_bytes = setup.extent.width as usize * setup.extent.height as usize * 4;
    let remark = format!(
        "{:.1} MiB and {:.1} MiB",
        mebibytes(slots, setup.slot_bytes),
        mebibytes(images, image_bytes)
    );
    let mut rest = theme::panel(painter, area, "Slots and images", &remark);
    let legend = [
        ("recording", RECORDING),
        ("queued", QUEUED),
        ("running", RUNNING),
        ("free", DIM),
    ];
    theme::line(
        painter,
        take_bottom(&mut rest, 16.0).with_min_x(rest.left() + 50.0),
        SMALL,
        legend,
    );

    let height = (rest.height() / (slots + images) as f32).min(20.0);
    let rows = (0..slots)
        .map(|slot| ("slot", slot))
        .chain((0..images).map(|image| ("image", image)));
    for (row, (kind, index)) in (0..).zip(rows) {
        let mut lane = take_top(&mut rest, height).shrink2(vec2(0.0, height * 0.12));
        let label = take_left(&mut lane, 50.0);
        if height >= 10.0 || index == 0 {
            theme::line(
                painter,
                label,
                theme::TINY,
                [(format!("{kind} {index}").as_str(), DIM)],
            );
        }
        theme::block(painter, lane, RULE);
        for frame in timeline.visible() {
            let states = match row < slots {
                true if frame.slot == index => slot_states(frame),
                false if frame.image == Some(index) => image_states(frame),
                _ => continue,
            };
            for (span, color) in states.into_iter().zip([RECORDING, QUEUED, RUNNING]) {
                if let Some(area) = span.and_then(|span| timeline.place(lane, span)) {
                    theme::block(painter, area, color);
                }
            }
        }
    }
}

fn slot_states(frame: &AnnotatedRecord) -> [Option<Span>; 3] {
    let gpu = frame.gpu_spans().reduce(Span::hull);
    states(Span::new(frame.start_ms(), frame.submit_ms()), gpu)
}

fn image_states(frame: &AnnotatedRecord) -> [Option<Span>; 3] {
    let recording = frame.spans(Phase::Compose).last();
    let running = frame.compose().and_then(|compose| compose.span());
    recording.map_or([None; 3], |recording| states(recording, running))
}

fn states(recording: Span, running: Option<Span>) -> [Option<Span>; 3] {
    [
        Some(recording),
        running.map(|running| Span::new(recording.end_ms, running.begin_ms)),
        running,
    ]
}
