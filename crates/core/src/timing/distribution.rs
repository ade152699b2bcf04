//! Percentiles in bounded memory.

/// Bins in each power of two, as a number of mantissa bits: a bin is at most 0.05% wide.
const BIN_BITS: u32 = 11;
/// Bins are made in pages of this many, so that a stray value costs little.
const PAGE: usize = 64;
const MANTISSA_BITS: u32 = f64::MANTISSA_DIGITS - 1;

/// The figures that describe a set of times.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Distribution {
    /// The arithmetic mean.
    pub mean: f64,
    /// The median, by nearest rank.
    pub p50: f64,
    /// The 99th percentile, by nearest rank.
    pub p99: f64,
    /// The largest value.
    pub max: f64,
}

#[derive(Clone, Copy, Debug, Default)]
struct Bin {
    count: u64,
    sum: f64,
}

type Octave = [Option<Box<[Bin; PAGE]>>; (1 << BIN_BITS) / PAGE];

/// Collects any number of values without keeping them.
///
/// Mean and maximum are exact. A percentile is the mean of its bin, so it is within 0.05%.
#[derive(Clone, Debug, Default)]
pub struct Samples {
    /// Bins by sign and exponent, in order, made on first use.
    octaves: Vec<(u16, Octave)>,
    /// Where an octave was last found, by its key's remainder. A search would cost more than all the rest.
    hints: [u16; 31],
    count: u64,
    sum: f64,
    max: Option<f64>,
}

impl Samples {
    /// Adds a value.
    #[inline]
    pub fn push(&mut self, value: f64) {
        // Flipping these bits makes the integers sort as the floats do.
        let bits = value.to_bits();
        let rank = if value.is_sign_negative() {
            !bits
        } else {
            bits | 1 << 63
        };
        let key = (rank >> MANTISSA_BITS) as u16;
        let hint = usize::from(key) % self.hints.len();
        let octave = match self.octaves.get_mut(usize::from(self.hints[hint])) {
            Some((own, octave)) if *own == key => octave,
            _ => self.find_octave(key, hint),
        };
        let index = (rank >> (MANTISSA_BITS - BIN_BITS)) as usize % (1 << BIN_BITS);
        let page = octave[index / PAGE].get_or_insert_with(|| [Bin::default(); PAGE].into());
        let bin = &mut page[index % PAGE];
        bin.count += 1;
        bin.sum += value;
        self.count += 1;
        self.sum += value;
        self.max = Some(self.max.map_or(value, |max| max.max(value)));
    }

    #[cold]
    fn find_octave(&mut self, key: u16, hint: usize) -> &mut Octave {
        let place = self.octaves.partition_point(|&(own, _)| own < key);
        if self.octaves.get(place).is_none_or(|&(own, _)| own != key) {
            self.octaves.insert(place, (key, Octave::default()));
        }
        self.hints[hint] = place as u16;
        &mut self.octaves[place].1
    }

    /// The frames behind frame times that were sampled every `step_ms`. A sample stands for as
    /// many frames as fit into its step, so a short one counts for more.
    pub fn sampled_frames(mut self, step_ms: f64) -> Self {
        /// Leaves room to count in thousandths.
        const MOST_FRAMES: f64 = 1e15;
        let per_ms: f64 = self.bins().map(|(count, ms)| count as f64 / ms).sum();
        let (step_ms, mean) = (
            step_ms.min(MOST_FRAMES / per_ms),
            self.count as f64 / per_ms,
        );
        let pages = (self.octaves.iter_mut()).flat_map(|(_, octave)| octave.iter_mut().flatten());
        let (mut exact, mut whole) = (0.0, 0);
        for bin in pages
            .flat_map(|page| page.iter_mut())
            .filter(|bin| bin.count > 0)
        {
            let ms = bin.sum / bin.count as f64;
            exact += bin.count as f64 * step_ms / ms;
            bin.count = exact.ceil() as u64 - whole;
            bin.sum = bin.count as f64 * ms;
            whole += bin.count;
        }
        (self.count, self.sum) = (whole, whole as f64 * mean);
        self
    }

    /// The sum of all values.
    pub fn sum(&self) -> f64 {
        self.sum
    }

    /// The number and the sum of the values up to `most`.
    pub fn up_to(&self, most: f64) -> (u64, f64) {
        if self.max.is_none_or(|max| max <= most) {
            return (self.count, self.sum);
        }
        let bins = self.bins().take_while(|&(_, mean)| mean <= most);
        bins.fold((0, 0.0), |(all, sum), (count, mean)| {
            (all + count, sum + mean * count as f64)
        })
    }

    /// The mean of the values up to `most`, if there are any.
    pub(super) fn mean_up_to(&self, most: f64) -> Option<f64> {
        let (count, sum) = self.up_to(most);
        (count > 0).then(|| sum / count as f64)
    }

    /// The number of values.
    pub fn count(&self) -> u64 {
        self.count
    }

    /// `None` while there are no values.
    pub fn distribution(&self) -> Option<Distribution> {
        Some(Distribution {
            mean: self.sum / self.count as f64,
            p50: self.percentile(500)?,
            p99: self.percentile(990)?,
            max: self.max?,
        })
    }

    /// The mean of the largest 1% of the values, their number rounded up.
    pub fn worst_percent_mean(&self) -> Option<f64> {
        self.worst_mean(100)
    }

    /// The mean of the largest values, one in every `one_in`, their number rounded up.
    pub(super) fn worst_mean(&self, one_in: u64) -> Option<f64> {
        let wanted = self.count.div_ceil(one_in);
        let (mut left, mut sum) = (wanted, 0.0);
        for (count, mean) in self.bins().rev() {
            sum += mean * count.min(left) as f64;
            left = left.saturating_sub(count);
            if left == 0 {
                return Some(sum / wanted as f64);
            }
        }
        None
    }

    /// The value at which the largest ones reach 1% of the sum.
    pub(super) fn worst_percent_of_sum(&self) -> Option<f64> {
        let mut sum = 0.0;
        self.bins().rev().find_map(|(count, mean)| {
            sum += mean * count as f64;
            (sum >= self.sum / 100.0).then_some(mean)
        })
    }

    pub(super) fn percentile(&self, thousandths: u64) -> Option<f64> {
        let rank = (self.count * thousandths).div_ceil(1000);
        let mut seen = 0;
        self.bins().find_map(|(count, mean)| {
            seen += count;
            (seen >= rank).then_some(mean.min(self.max?))
        })
    }

    /// The count and mean of each bin in use, smallest first.
    pub(super) fn bins(&self) -> impl DoubleEndedIterator<Item = (u64, f64)> {
        let pages = self
            .octaves
            .iter()
            .flat_map(|(_, octave)| octave.iter().flatten());
        let used = pages
            .flat_map(|page| page.iter())
            .filter(|bin| bin.count > 0);
        used.map(|bin| (bin.count, bin.sum / bin.count as f64))
    }
}

impl Extend<f64> for Samples {
    fn extend<I: IntoIterator<Item = f64>>(&mut self, values: I) {
        values.into_iter().for_each(|value| self.push(value));
    }
}

impl FromIterator<f64> for Samples {
    fn from_iter<I: IntoIterator<Item = f64>>(values: I) -> Self {
        let mut samples = Self::default();
        samples.extend(values);
        samples
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn one_to_two_hundred() {
        let samples: Samples = (1..=200).rev().map(f64::from).collect();
        let expected = Distribution {
            mean: 100.5,
            p50: 100.0,
            p99: 198.0,
            max: 200.0,
        };
        assert_eq!(samples.distribution(), Some(expected));
        assert_eq!(samples.worst_percent_mean(), Some(199.5));
    }

    #[test]
    fn the_worst_percent_rounds_up() {
        let samples: Samples = [1.0; 99].into_iter().chain([10.0, 20.0]).collect();
        assert_eq!(samples.worst_percent_mean(), Some(15.0));
    }

    #[test]
    fn nothing_is_unknown_rather_than_zero() {
        assert_eq!(Samples::default().distribution(), None);
        assert_eq!(Samples::default().worst_percent_mean(), None);
    }

    #[test]
    fn memory_does_not_grow_with_the_count() {
        let samples: Samples = (0..1_000_000).map(|i| 4.0 + f64::from(i) * 1e-5).collect();
        assert_eq!(samples.octaves.len(), 2);
    }

    proptest! {
        #[test]
        fn percentiles_agree_with_sorting(mut values in prop::collection::vec(-1.0..8.0f64, 1..3000)) {
            let found = values.iter().copied().collect::<Samples>().distribution().expect("values");
            values.sort_by(f64::total_cmp);
            for (found, percent) in [(found.p50, 50.0), (found.p99, 99.0), (found.max, 100.0)] {
                let exact = values[(values.len() as f64 * percent / 100.0).ceil() as usize - 1];
                prop_assert!((found - exact).abs() <= exact.abs() * 0.0005, "{found} for {exact}");
            }
        }
    }
}
