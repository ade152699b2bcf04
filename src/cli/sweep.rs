//! The lists of settings that `compare` sweeps.

use super::device_options::DeviceOptions;
use super::options::Options;
use crate::engine::BadInput;
use crate::timing::Settings;

const MAX_SETTINGS: usize = 1000;

/// One setting to try.
#[derive(Clone, Copy)]
pub struct Candidate {
    pub settings: Settings,
    pub size: Option<u32>,
}

/// Each list is sorted and has no value twice. Only those of sizes and budgets may be empty.
pub struct Lists {
    sizes: Vec<u32>,
    steps: Vec<u32>,
    depths: Vec<u32>,
    images: Vec<u32>,
    budgets: Vec<f64>,
}

impl Lists {
    /// Leaves the largest value of each list in the options. The run then starts with the most
    /// demanding setting, so one that the device cannot take is refused before any is measured.
    pub fn take(options: &mut Options, device: &mut DeviceOptions) -> Self {
        Self {
            sizes: take_list(&mut device.size),
            steps: take_list(&mut device.steps),
            depths: take_list(&mut options.frames_in_flight),
            images: take_list(&mut options.images),
            budgets: take_list(&mut options.budget),
        }
    }

    fn lengths(&self) -> [usize; 5] {
        [
            self.sizes.len(),
            self.steps.len(),
            self.depths.len(),
            self.images.len(),
            self.budgets.len(),
        ]
    }

    pub fn is_sweep(&self) -> bool {
        self.lengths().iter().any(|&length| length > 1)
    }

    pub fn check(&self, strategies: &[Settings]) -> Result<(), BadInput> {
        let lengths = self.lengths().into_iter().chain([strategies.len()]);
        let factors: Vec<_> = lengths.filter(|&length| length > 1).collect();
        let count = factors.iter().copied().fold(1, usize::saturating_mul);
        if count <= MAX_SETTINGS {
            return Ok(());
        }
        let factors: Vec<_> = factors.iter().map(usize::to_string).collect();
        Err(BadInput(format!(
            "the lists make {count} settings ({}), and a sweep takes at most {MAX_SETTINGS}; shorten them",
            factors.join(" x ")
        )))
    }

    /// Every combination. Sizes change least often, since each change makes the workload again.
    pub fn candidates(&self, strategies: &[Settings]) -> Vec<Candidate> {
        let mut all = strategies.to_vec();
        all = vary(all, &self.steps, |settings, steps| settings.steps = steps);
        all = vary(all, &self.depths, |settings, depth| {
            settings.frames_in_flight = depth
        });
        all = vary(all, &self.images, |settings, images| {
            settings.images = images
        });
        all = vary(all, &self.budgets, |settings, percent| {
            settings.budget_percent = percent
        });
        let mut distinct: Vec<Settings> = Vec::new();
        for settings in all {
            if !self.is_sweep()
                || distinct
                    .iter()
                    .all(|known| effect(known) != effect(&settings))
            {
                distinct.push(settings);
            }
        }
        let sizes = self.sizes.iter().copied().map(Some);
        (sizes.chain(self.sizes.is_empty().then_some(None)))
            .flat_map(|size| {
                distinct
                    .iter()
                    .map(move |&settings| Candidate { settings, size })
            })
            .collect()
    }
}

/// What settings come to. A mode may ignore the depth or the budget that was asked for.
fn effect(settings: &Settings) -> impl PartialEq {
    let pacing = (settings.active_pacer(), settings.active_budget_percent());
    (
        settings.mode,
        settings.steps,
        settings.depth(),
        settings.images,
        pacing,
    )
}

fn vary<T: Copy>(all: Vec<Settings>, values: &[T], set: fn(&mut Settings, T)) -> Vec<Settings> {
    let with = |mut settings: Settings, value: T| {
        set(&mut settings, value);
        settings
    };
    match values {
        [] => all,
        _ => (all.into_iter())
            .flat_map(|settings| values.iter().map(move |&value| with(settings, value)))
            .collect(),
    }
}

fn take_list<T: Copy + Into<f64> + PartialEq>(option: &mut Vec<T>) -> Vec<T> {
    let mut list = std::mem::take(option);
    list.sort_by(|&a, &b| a.into().total_cmp(&b.into()));
    list.dedup();
    option.extend(list.last());
    list
}

/// Fails if one of these options, each with its number of values, has a list.
pub fn refuse_lists<const N: usize>(options: [(&str, usize); N]) -> Result<(), BadInput> {
    match options.iter().find(|&&(_, values)| values > 1) {
        Some((name, _)) => Err(BadInput(format!(
            "only `compare` takes more than one value for {name}"
        ))),
        None => Ok(()),
    }
}
