//! `--fail-on`: whether later captures are worse than the first by more than a limit and their noise.

mod noise;
#[cfg(test)]
mod tests;

use super::{Analyzed, Entry, figures};
use crate::engine::BadInput;
use crate::metrics::{ANALYZE_ROWS, Better, Metric, Unit};
use crate::report::{Outcome, Page, printable};
use noise::Noise;
use serde_json::{Value, json};
use std::fmt;

/// A change this close to the limit is at the limit, and not past it.
const ROUNDING: f64 = 1e-9;
/// A measured setting, such as a refresh rate, counts as the same within this share.
const SAME_SETTING: f64 = 0.005;

/// One `--fail-on`.
#[derive(Clone, Copy)]
pub struct Limit {
    metric: Metric,
    /// How much worse the metric may get.
    share: f64,
}

impl std::str::FromStr for Limit {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (key, percent) = text
            .split_once(':')
            .ok_or("expected KEY:PERCENT, such as frame_p99_ms:5")?;
        let known = (ANALYZE_ROWS.iter())
            .filter(|metric| figures::has_difference(metric) && metric.better.is_some());
        let metric = *known
            .clone()
            .find(|metric| metric.key == key)
            .ok_or_else(|| {
                let keys: Vec<_> = known.map(|metric| metric.key).collect();
                format!("expected one of the keys {}", keys.join(", "))
            })?;
        let percent = percent.trim_end_matches('%').parse::<f64>().ok();
        let percent = percent.filter(|percent| percent.is_finite() && *percent >= 0.0);
        let share = percent.ok_or("expected a percentage of 0 or more after the colon")? / 100.0;
        Ok(Self { metric, share })
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Finding {
    Passed,
    Regressed,
    /// With the frames that each capture needs.
    TooShort(u64),
    TooNoisy,
    /// One of the two captures does not have the metric.
    Unknown,
}

/// One limit, applied to one series and its baseline.
struct Check<'a> {
    limit: Limit,
    entry: &'a Entry,
    baseline: &'a Entry,
    /// As a share of the baseline's figure. An improvement is negative.
    worsening: Option<f64>,
    /// The worsening that chance alone could give, if that can be judged.
    noise: Option<f64>,
    finding: Finding,
}

impl<'a> Check<'a> {
    fn new(limit: Limit, entry: &'a Entry, baseline: &'a Entry) -> Self {
        let metric = &limit.metric;
        let sign = if metric.better == Some(Better::Higher) {
            -1.0
        } else {
            1.0
        };
        // Converts the logarithm of a ratio, in the worse direction, to a share of the baseline.
        let as_share = |logarithm: f64| sign * (sign * logarithm).exp_m1();
        let change = figures::difference(metric, entry, baseline);
        let [new, base] = [entry, baseline].map(|own| Noise::of(metric, own.into()));
        let (overstated, understated) =
            (new.better.hypot(base.worse), new.worse.hypot(base.better));
        let worsening = change.map(|change| sign * change);
        let finding = match (
            worsening.zip(change),
            new.frames_needed.max(base.frames_needed),
        ) {
            (Some((worse, _)), _) if worse > limit.share.max(as_share(overstated)) + ROUNDING => {
                Finding::Regressed
            }
            (None, _)
                if [entry, baseline]
                    .iter()
                    .all(|own| own.run.summary.frames > 1) =>
            {
                Finding::Unknown
            }
            (_, Some(frames)) => Finding::TooShort(frames),
            (None, None) => Finding::Unknown,
            (Some((worse, change)), None) => {
                // The gate is meant to catch a regression of twice its limit.
                let could_hide = as_share(understated) > limit.share + ROUNDING
                    && as_share(sign * change.ln_1p() + understated) > 2.0 * limit.share + ROUNDING;
                match worse > limit.share + ROUNDING || could_hide {
                    true => Finding::TooNoisy,
                    false => Finding::Passed,
                }
            }
        };
        let noise = if worsening > Some(limit.share) {
            overstated
        } else {
            overstated.max(understated)
        };
        Self {
            limit,
            entry,
            baseline,
            worsening,
            noise: noise.is_finite().then(|| as_share(noise)),
            finding,
        }
    }

    fn result(&self) -> &'static str {
        match self.finding {
            Finding::Passed => "passed",
            Finding::Regressed => "regressed",
            Finding::TooShort(_) => "too short to tell",
            Finding::TooNoisy => "too noisy to tell",
            Finding::Unknown => "not measured",
        }
    }

    fn json(&self) -> Value {
        json!({
            "key": self.limit.metric.key,
            "limit": self.limit.share,
            "worse_by": self.worsening,
            "noise": self.noise,
            "result": self.result(),
        })
    }
}

impl fmt::Display for Check<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Limit { metric, share } = self.limit;
        let [new, base] =
            [self.entry, self.baseline].map(|own| format!("{} in {}", metric.show(own), own.tag()));
        write!(f, "{}: {}. {new} against {base}", metric.key, self.result())?;
        if let Some(worsening) = self.worsening {
            let direction = if worsening < 0.0 { "better" } else { "worse" };
            let [by, limit, noise] = [Some(worsening.abs()), Some(share), self.noise]
                .map(|own| Unit::FineShare.show(own));
            write!(f, " is {by} {direction} (limit {limit}, noise {noise})")?;
        }
        match self.finding {
            Finding::TooShort(frames) => {
                write!(f, ". Each capture needs at least {frames} frames.")
            }
            Finding::TooNoisy => write!(f, ". Record more frames, or on a quieter machine."),
            _ => write!(f, "."),
        }
    }
}

/// Captures side by side, and what the limits make of them.
pub struct Gate<'a> {
    analyzed: &'a Analyzed,
    checks: Vec<Check<'a>>,
    /// Why a comparison may mislead, or was left out.
    warnings: Vec<String>,
}

impl<'a> Gate<'a> {
    /// A limit that could never fail, because no capture has its metric, is refused.
    pub fn new(analyzed: &'a Analyzed, limits: &[Limit]) -> Result<Self, BadInput> {
        let is_later = |entry: &&Entry| {
            analyzed
                .files
                .first()
                .is_some_and(|first| !first.contains(&entry.index))
        };
        let later = analyzed.main_entries().into_iter().filter(is_later);
        let pairs: Vec<_> = later
            .filter_map(|entry| Some((entry, analyzed.baseline(entry)?)))
            .collect();
        let has_twin =
            |&(entry, baseline): &(&Entry, &Entry)| changed_settings(entry, baseline).is_empty();
        let (mut checks, mut warnings) = (Vec::new(), Vec::new());
        for pair @ &(entry, baseline) in &pairs {
            let (new, base) = (entry.tag(), baseline.tag());
            // A setting that was added to a sweep has nothing to regress from.
            if !has_twin(pair)
                && pairs
                    .iter()
                    .any(|other| other.0.source == entry.source && has_twin(other))
            {
                warnings.push(format!(
                    "{new} is not judged, since the first file has no series with its settings."
                ));
                continue;
            }
            let device = |own: &Entry| {
                (&own.run.origin.device, &own.run.origin.driver)
                    == (&entry.run.origin.device, &entry.run.origin.driver)
            };
            if !device(baseline) {
                let (ours, theirs) = (&entry.run.origin, &baseline.run.origin);
                warnings.push(format!("{new} and {base} come from different devices or drivers: {ours} against {theirs}."));
            }
            if !has_twin(pair) {
                let changed = changed_settings(entry, baseline).join(", ");
                warnings.push(printable(&format!(
                    "{new} and {base} have different settings: {changed}."
                )));
            }
            checks.extend(
                limits
                    .iter()
                    .map(|&limit| Check::new(limit, entry, baseline)),
            );
        }
        for Limit { metric, .. } in limits {
            if !checks
                .iter()
                .any(|check| check.limit.metric == *metric && check.finding != Finding::Unknown)
            {
                return Err(BadInput(format!(
                    "--fail-on {} cannot be judged: these captures do not both have it, or it is zero in the first",
                    metric.key
                )));
            }
        }
        Ok(Self {
            analyzed,
            checks,
            warnings,
        })
    }

    /// A line for each regression.
    pub fn regressions(&self) -> Vec<String> {
        let regressed = self
            .checks
            .iter()
            .filter(|check| check.finding == Finding::Regressed);
        regressed.map(Check::to_string).collect()
    }

    fn lines(&self) -> impl Iterator<Item = String> {
        (self.warnings.iter().cloned()).chain(self.checks.iter().map(Check::to_string))
    }
}

/// Each setting that differs, as "steps 4 against 1".
fn changed_settings(entry: &Entry, baseline: &Entry) -> Vec<String> {
    let [new, base] = [entry, baseline].map(|own| match own.is_ours() {
        true => own.run.settings_json(),
        false => json!({"application": own.log.as_ref().map(|log| &log.owner.application)}),
    });
    let is_same = |a: &Value, b: &Value| match a.as_f64().zip(b.as_f64()).filter(|_| a.is_f64()) {
        Some((a, b)) => (a - b).abs() <= SAME_SETTING * b.abs(),
        None => a == b,
    };
    if entry.is_ours() != baseline.is_ours() {
        return vec![format!(
            "{} against {}",
            entry.format.label(),
            baseline.format.label()
        )];
    }
    let changed = new
        .as_object()
        .into_iter()
        .flatten()
        .filter(|&(key, value)| !is_same(value, &base[key]));
    changed
        .map(|(key, value)| format!("{key} {value} against {}", base[key]))
        .collect()
}

impl Outcome for Gate<'_> {
    fn json(&self) -> Value {
        let mut all = self.analyzed.json();
        for (index, series) in all.as_array_mut().into_iter().flatten().enumerate() {
            let own = self
                .checks
                .iter()
                .filter(|check| check.entry.index == index);
            series["gate"] = own.map(Check::json).collect();
        }
        all
    }

    fn notes(&self) -> Vec<String> {
        let undecided = (self.checks.iter())
            .filter(|check| ![Finding::Passed, Finding::Regressed].contains(&check.finding));
        let notes = self
            .analyzed
            .notes()
            .into_iter()
            .chain(self.warnings.iter().cloned());
        notes.chain(undecided.map(Check::to_string)).collect()
    }

    fn page(&self) -> anyhow::Result<Page> {
        let mut page = self.analyzed.page()?;
        page.lead_with(&self.lines().collect::<Vec<_>>().join("\n"));
        Ok(page)
    }
}

impl fmt::Display for Gate<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}\n\nGate:", self.analyzed)?;
        self.lines().try_for_each(|line| write!(f, "\n{line}"))
    }
}
