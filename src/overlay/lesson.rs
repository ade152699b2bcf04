//! A lesson's text, and its figures step by step.

use super::Action;
use super::header::buttons;
use crate::lessons::{Course, LESSONS};
use crate::metrics::STALE_SHARE;
use crate::timing::AnnotatedSummary;
use egui::{Align2, Rect, Ui, vec2};
use inflight_hud::area::{take_bottom, take_left, take_top};
use inflight_hud::explain;
use inflight_hud::theme::{
    self, ALARM, BODY, DIM, HEADLINE, LEAD, NOTE, RULE, SKY, SMALL, TEXT, YELLOW,
};

const NAME_WIDTH: f32 = 128.0;
const RULE_HEIGHT: f32 = 42.0;
const HEAD_HEIGHT: f32 = 22.0;
const TALLEST_ROW: f32 = 46.0;

pub fn text(ui: &mut Ui, mut area: Rect, course: &Course, actions: &mut Vec<Action>) {
    let (lesson, position) = (course.lesson(), course.position);
    take_top(&mut area, 6.0);
    let mut head = take_top(&mut area, 26.0);
    let next = match position.next() {
        Some(next) if next.step > 0 => "next step",
        Some(_) => "next lesson",
        None => "finish",
    };
    let row = [
        ("K", "back", false, Action::PreviousStep),
        ("L", next, course.is_measured(), Action::NextStep),
        ("X", "leave", false, Action::LeaveLessons),
    ];
    buttons(ui, &mut head, &row, actions);
    let title = format!("{}. {}", position.lesson + 1, lesson.title);
    let title = theme::text(
        ui.painter(),
        head.left_center(),
        Align2::LEFT_CENTER,
        title,
        HEADLINE,
        TEXT,
    );
    let place = format!(
        "lesson {} of {}, step {} of {}",
        position.lesson + 1,
        LESSONS.len(),
        position.step + 1,
        lesson.steps.len()
    );
    theme::line(
        ui.painter(),
        head.with_min_x(title.right() + 12.0),
        BODY,
        [(place.as_str(), DIM)],
    );
    let piece = match course.running() == position.step {
        true => (course.running_step().text.into(), TEXT),
        false => (
            format!(
                "Measuring \"{}\" first, for comparison…",
                course.running_step().label
            ),
            DIM,
        ),
    };
    theme::paragraph(
        ui.painter(),
        area,
        &[LEAD, 15.0, BODY],
        &[(&piece.0, piece.1)],
    );
}

/// A row for each figure and a column for each step. Beside a simulated figure stands the measured one.
pub fn results(ui: &Ui, mut area: Rect, course: &Course) {
    let (lesson, painter) = (course.lesson(), ui.painter());
    let model = course.stand_in.as_ref().map(|(_, model)| model);
    let is_last = course.running() + 1 == lesson.steps.len();
    let below = take_bottom(&mut area, RULE_HEIGHT);
    let mut head = take_top(&mut area, HEAD_HEIGHT);
    theme::horizontal_rule(painter, head.x_range(), head.bottom(), RULE);
    let source = match model {
        Some(_) => ("Simulated", SKY),
        None => ("Measured here", TEXT),
    };
    let source_area = take_left(&mut head, NAME_WIDTH);
    theme::line(painter, source_area, BODY, [source]);
    let width = head.width() / lesson.steps.len() as f32;
    let centre = |row: Rect, step: usize| {
        egui::pos2(head.left() + width * (step as f32 + 0.5), row.center().y)
    };
    for (index, step) in lesson.steps.iter().enumerate() {
        let color = if index == course.running() {
            YELLOW
        } else {
            DIM
        };
        theme::text(
            painter,
            centre(head, index),
            Align2::CENTER_CENTER,
            step.label,
            BODY,
            color,
        );
    }
    let height = (area.height() / lesson.figures.len() as f32).min(TALLEST_ROW);
    for metric in lesson.figures {
        let row = take_top(&mut area, height);
        theme::line(painter, row, BODY, [(metric.title().as_str(), DIM)]);
        explain::on_hover(ui, row, &metric.title(), metric.meaning);
        for (step, measured) in course.measured.iter().enumerate() {
            let mut at = centre(row, step);
            let shown = |figures: &Option<AnnotatedSummary>| {
                figures.as_ref().map_or("…".into(), |own| metric.show(own))
            };
            let leading = match model.filter(|_| step <= course.running() || measured.is_some()) {
                Some(model) => {
                    let here = format!("here {}", shown(measured));
                    theme::text(
                        painter,
                        at + vec2(0.0, 8.0),
                        Align2::CENTER_CENTER,
                        here,
                        SMALL,
                        DIM,
                    );
                    at.y -= 6.0;
                    &model.figures[step]
                }
                None => measured,
            };
            let is_wrong = *metric == STALE_SHARE
                && leading
                    .as_ref()
                    .is_some_and(|own| own.stale_uniform_reads > 0);
            let size = if model.is_none() && height > 30.0 {
                HEADLINE
            } else {
                LEAD
            };
            theme::text(
                painter,
                at,
                Align2::CENTER_CENTER,
                shown(leading),
                size,
                if is_wrong { ALARM } else { TEXT },
            );
        }
    }
    if is_last {
        let differs = model.is_none() && course.is_contradicted();
        let caveat = if differs {
            "This machine's figures differ from the ideal."
        } else {
            ""
        };
        let room = below.with_min_y(area.top().max(below.top() - RULE_HEIGHT));
        theme::paragraph(
            painter,
            room,
            &[LEAD, 15.0, BODY, NOTE, SMALL],
            &[(lesson.rule, YELLOW), (caveat, DIM)],
        );
    } else if model.is_some() {
        let note = "The text describes the simulation. The picture and the figures marked \"here\" are this machine's own, and may differ.";
        theme::paragraph(painter, below, &[NOTE], &[(note, SKY)]);
    }
}
