//! The columns `phases` and `gpu_intervals`, for frames that the other columns cannot describe.
//!
//! The other columns give each phase's total, and one interval for each queue. That is all there is
//! to a frame whose phases come once each in the usual order, so its cells here stay empty.

use super::decimal::push_ms;
use inflight_core::timing::{FrameRecord, GpuInterval, Phase, Queue};

const COMPOSE: &str = "compose";
const UNKNOWN: &str = "NA";
/// As for any other time in a row.
const MAX_MS: f64 = 1e12;

/// Each phase's name and length, such as `work 0.1 acquire 15.2 work 1.3 submit 0.02`.
pub fn write_phases(record: &FrameRecord, out: &mut Vec<u8>) {
    let phases = record.phases();
    let is_usual =
        phases.is_sorted_by(|a, b| a.0 < b.0) && record.phase_ms(Phase::BetweenFrames) == 0.0;
    if !is_usual {
        for &(phase, ms) in phases {
            push_entry(out, phase.name(), [Some(ms)]);
        }
        out.pop();
    }
}

/// Each interval's queue, begin and length, such as `graphics 12.5 1.2 graphics 14 0.3`.
pub fn write_gpu(record: &FrameRecord, out: &mut Vec<u8>) {
    let name = |interval: &GpuInterval| match interval.is_compose {
        true => COMPOSE,
        false => interval.queue.name(),
    };
    let all = record.gpu();
    if (1..all.len()).any(|end| all[..end].iter().any(|own| name(own) == name(&all[end]))) {
        for interval in all {
            push_entry(out, name(interval), [interval.begin_ms, Some(interval.ms)]);
        }
        out.pop();
    }
}

fn push_entry<const N: usize>(out: &mut Vec<u8>, name: &str, times: [Option<f64>; N]) {
    out.extend_from_slice(name.as_bytes());
    for ms in times {
        out.push(b' ');
        match ms {
            Some(ms) => push_ms(out, ms),
            None => out.extend_from_slice(UNKNOWN.as_bytes()),
        }
    }
    out.push(b' ');
}

/// Adds the phases in `text` to `record`. `None` if it is not such a list.
pub fn read_phases(text: &str, record: &mut FrameRecord) -> Option<()> {
    let mut words = text.split_ascii_whitespace();
    while let Some(name) = words.next() {
        let phase = Phase::ALL
            .into_iter()
            .find(|phase| phase.name().eq_ignore_ascii_case(name))?;
        record.add_phase(phase, time(words.next()?, 0.0)?);
    }
    Some(())
}

/// Adds the GPU intervals in `text` to `record`. `None` if it is not such a list.
pub fn read_gpu(text: &str, record: &mut FrameRecord) -> Option<()> {
    let mut words = text.split_ascii_whitespace();
    while let Some(name) = words.next() {
        let begin_ms = match words.next()? {
            word if word.eq_ignore_ascii_case(UNKNOWN) => None,
            word => Some(time(word, -MAX_MS)?),
        };
        let ms = time(words.next()?, 0.0)?;
        let queue = Queue::ALL
            .into_iter()
            .find(|queue| queue.name().eq_ignore_ascii_case(name));
        record.add_gpu(match name.eq_ignore_ascii_case(COMPOSE) {
            true => GpuInterval::compose(begin_ms, ms),
            false => GpuInterval::new(queue?, begin_ms, ms),
        });
    }
    Some(())
}

fn time(word: &str, least_ms: f64) -> Option<f64> {
    word.parse()
        .ok()
        .filter(|ms| (least_ms..=MAX_MS).contains(ms))
}
