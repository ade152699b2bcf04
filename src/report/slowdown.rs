//! Says when a GPU lowered its clock during a comparison.

use super::Run;
use crate::engine::NOTABLE_SLOWDOWN;
use crate::timing::AnnotatedSummary;
use crate::timing::figures::ms;

/// A note on the run whose added load took longest, if that was much longer than was asked for.
pub fn note<'a>(runs: impl Iterator<Item = &'a Run>) -> Option<String> {
    // A software device has no clock to lower, and a load file asks for another time in each frame.
    let steady = runs.filter(|run| !run.origin.software && run.load_file.is_none());
    slowest(steady.map(|run| &run.summary))
}

fn slowest<'a>(summaries: impl Iterator<Item = &'a AnnotatedSummary>) -> Option<String> {
    let timed = summaries.filter_map(|summary| {
        let settings = summary.settings.filter(|own| own.load.gpu_ms > 0.0)?;
        Some((summary.gpu_load_ms?.p50 / settings.load.gpu_ms, settings))
    });
    let (factor, settings) = timed.max_by(|a, b| a.0.total_cmp(&b.0))?;
    (factor >= NOTABLE_SLOWDOWN).then(|| {
        format!(
            "The GPU slowed down under {}: the added load of {} ms took {}. Every mode did the same work.",
            settings.mode,
            settings.load.gpu_ms,
            ms(Some(factor * settings.load.gpu_ms))
        )
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lessons::model::summarize;
    use crate::timing::{Load, Mode, Settings};

    #[test]
    fn only_a_load_that_took_much_longer_than_asked_gets_a_note() {
        let run = |mode, took_ms| {
            let with = |gpu_ms| Settings {
                mode,
                load: Load {
                    gpu_ms,
                    ..Load::default()
                },
                ..Settings::default()
            };
            AnnotatedSummary {
                settings: Some(with(2.0)),
                ..summarize(with(took_ms))
            }
        };
        let runs = [run(Mode::Fences, 2.1), run(Mode::Paced, 6.3)];
        assert_eq!(slowest(runs[..1].iter()), None);
        assert!(
            slowest(runs.iter())
                .is_some_and(|note| note.contains("paced: the added load of 2 ms took 6.3"))
        );
    }
}
