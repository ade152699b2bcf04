//! A figure over time, in bounded memory and with every extreme kept.

/// Neighbours are merged when there are this many, which leaves about one to a pixel.
const MOST_BUCKETS: usize = 1024;

/// Some successive values.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bucket {
    /// When the largest came.
    pub at_ms: f64,
    /// The smallest.
    pub min: f64,
    /// The largest.
    pub max: f64,
    sum: f64,
    count: u64,
}

impl Bucket {
    /// Their mean.
    pub fn mean(&self) -> f64 {
        self.sum / self.count as f64
    }

    fn merge(&mut self, next: &Self) {
        if next.max > self.max {
            (self.at_ms, self.max) = (next.at_ms, next.max);
        }
        self.min = self.min.min(next.min);
        self.sum += next.sum;
        self.count += next.count;
    }
}

/// Any number of values, as at most 1,024 [`Bucket`]s of equally many.
#[derive(Clone, Debug, Default)]
pub struct Downsampled {
    buckets: Vec<Bucket>,
    halvings: u32,
}

impl Downsampled {
    /// Adds the next value.
    pub fn push(&mut self, at_ms: f64, value: f64) {
        let one = Bucket {
            at_ms,
            min: value,
            max: value,
            sum: value,
            count: 1,
        };
        let full = self.values_per_bucket();
        if let Some(last) = self.buckets.last_mut().filter(|last| last.count < full) {
            return last.merge(&one);
        }
        if self.buckets.len() == MOST_BUCKETS {
            self.halve();
        }
        self.buckets.push(one);
    }

    /// Merges each two buckets into one.
    pub fn halve(&mut self) {
        let merged = self.buckets.chunks(2).map(|pair| {
            let mut first = pair[0];
            pair[1..].iter().for_each(|second| first.merge(second));
            first
        });
        self.buckets = merged.collect();
        self.halvings += 1;
    }

    /// Puts the values `step_ms` apart.
    pub(super) fn space_evenly(&mut self, step_ms: f64) {
        let mut values = 0;
        for bucket in &mut self.buckets {
            values += bucket.count;
            bucket.at_ms = values as f64 * step_ms;
        }
    }

    /// Oldest first.
    pub fn buckets(&self) -> &[Bucket] {
        &self.buckets
    }

    /// How many values each bucket but the last holds.
    pub fn values_per_bucket(&self) -> u64 {
        1 << self.halvings
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_spike_in_a_million_keeps_its_height_and_its_time() {
        let mut series = Downsampled::default();
        for index in 0..1_000_000 {
            let value = if index == 777_777 { 90.0 } else { 4.0 };
            series.push(f64::from(index), value);
        }
        let buckets = series.buckets();
        assert!((512..=1024).contains(&buckets.len()));
        assert_eq!(
            buckets.iter().map(|bucket| bucket.count).sum::<u64>(),
            1_000_000
        );
        let spikes: Vec<_> = buckets.iter().filter(|bucket| bucket.max > 4.0).collect();
        assert_eq!(spikes.len(), 1);
        assert_eq!(
            (spikes[0].at_ms, spikes[0].min, spikes[0].max),
            (777_777.0, 4.0, 90.0)
        );
    }
}
