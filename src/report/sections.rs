//! The sections of a page that show frames over time: charts, timelines and hitches.

use super::chart::{self, Axis, Chart, Line};
use super::{Page, Run, Table};
use crate::metrics::{self, Latency, Unit};
use crate::timing::{Downsampled, Profile};
use anyhow::Result;

/// The most points of a line in a chart of one series, and in a chart of many.
pub const FINE: usize = 1024;
pub const COARSE: usize = 256;
/// The most series of a page that get charts of their own, which keeps it under 2 MB.
pub const MOST_DETAILED: usize = 10;
/// Series whose lengths differ by more than this factor do not share a time axis.
const UNEQUAL_LENGTHS: f64 = 5.0;
/// A chart whose peak is this many times its usual value gets a logarithmic axis.
const TALL_PEAK: f64 = 25.0;

/// The most points of a line where `series` series each have their own charts.
pub fn detail(series: usize) -> usize {
    (6 * FINE / series.clamp(1, MOST_DETAILED)).min(FINE)
}

/// The x axis of charts over time.
#[derive(Clone, Copy)]
pub struct TimeAxis {
    /// Whether each series is stretched to the full width, so that a long one leaves a short one room.
    pub in_percent: bool,
    /// The most points of a line.
    pub points: usize,
}

pub fn lengths_differ<'a>(runs: impl IntoIterator<Item = &'a Run>) -> bool {
    let lengths = runs.into_iter().filter_map(|run| length_ms(&run.profile));
    let (shortest, longest) =
        lengths.fold((f64::INFINITY, 0.0), |(a, b), ms| (ms.min(a), ms.max(b)));
    longest > UNEQUAL_LENGTHS * shortest
}

fn length_ms(profile: &Profile) -> Option<f64> {
    profile.frame_ms.buckets().last().map(|last| last.at_ms)
}

impl TimeAxis {
    /// A line through the means of `times`, in a band from the least to the most.
    fn line(self, name: &str, profile: &Profile, times: &Downsampled) -> Line {
        let unit_ms = (length_ms(profile).filter(|_| self.in_percent)).map_or(1e3, |ms| ms / 100.0);
        let mut times = times.clone();
        while times.buckets().len() > self.points {
            times.halve();
        }
        let placed = (times.buckets().iter()).map(|bucket| (bucket.at_ms / unit_ms, bucket));
        let mut line = Line::new(name, placed.clone().map(|(x, bucket)| (x, bucket.mean())));
        if times.values_per_bucket() > 1 {
            line.band = placed
                .map(|(x, bucket)| (x, bucket.min, bucket.max))
                .collect();
        }
        line
    }

    /// Each line has a name, a series, and the times of that series which it shows. The line at
    /// `on_top` is drawn last.
    fn chart(
        self,
        title: &str,
        lines: &[(&str, &Profile, &Downsampled)],
        on_top: Option<usize>,
    ) -> Chart {
        let (mut peak, mut usual) = (0.0, f64::INFINITY);
        for buckets in lines.iter().map(|(.., times)| times.buckets()) {
            peak = buckets.iter().map(|bucket| bucket.max).fold(peak, f64::max);
            let least: f64 = buckets.iter().map(|bucket| bucket.min).sum();
            usual = usual.min(least / buckets.len() as f64);
        }
        let x = match self.in_percent {
            true => Axis::new("percent of each series' length", Unit::Count),
            false => Axis::new("seconds", Unit::Count),
        };
        let y = Axis::of(Unit::Ms).log_if(usual > 0.0 && peak > TALL_PEAK * usual);
        let lines = (0..)
            .zip(lines)
            .map(|(index, (name, profile, times))| Line {
                on_top: on_top == Some(index),
                ..self.line(name, profile, times)
            });
        Chart::lines(title, x, y, lines)
    }
}

/// Frame times and latencies of several series, a line each. That of the `best` is on top.
pub fn side_by_side(
    page: &mut Page,
    series: &[(String, &Run)],
    best: Option<usize>,
    axis: TimeAxis,
) -> Result<()> {
    let latency = Latency::headline(series.iter().map(|(_, run)| &run.summary));
    let to_display = usize::from(latency.metric == metrics::DISPLAY_LATENCY);
    let (mut frames, mut latencies) = (Vec::new(), Vec::new());
    let frame_time = metrics::FRAME_TIME.leading(series.iter().map(|(_, run)| &run.summary));
    for (name, Run { profile, .. }) in series {
        let shown = match frame_time == metrics::FRAME_TIME {
            true => profile,
            false => profile.leading(),
        };
        frames.push((name.as_str(), shown, &shown.frame_ms));
        latencies.push((name.as_str(), profile, &profile.latencies_ms[to_display]));
    }
    page.chart(&axis.chart(&frame_time.title(), &frames, best))?;
    page.chart(&axis.chart(&format!("Latency to the {}", latency.end), &latencies, best))
}

/// Frame times and latencies of one series, with at most `points` in a line.
pub fn over_time(page: &mut Page, profile: &Profile, points: usize) -> Result<()> {
    let in_percent = false;
    let (axis, [to_gpu, to_display]) = (TimeAxis { in_percent, points }, &profile.latencies_ms);
    let latencies = [
        ("to the GPU's end", profile, to_gpu),
        ("to the display", profile, to_display),
    ];
    if let Some(displayed) = profile.displayed.as_deref() {
        let title = metrics::DISPLAYED_FRAME_TIME.title();
        page.chart(&axis.chart(&title, &[("", displayed, &displayed.frame_ms)], None))?;
    }
    page.chart(&axis.chart("Frame time", &[("", profile, &profile.frame_ms)], None))?;
    page.chart(&axis.chart("Latency", &latencies, None))
}

/// The histogram, the timelines and the hitches of one series, on the display if that is known.
pub fn details(page: &mut Page, profile: &Profile) -> Result<()> {
    let displayed = profile.displayed.as_ref().map_or("", |_| "displayed ");
    let profile = profile.leading();
    let times: Vec<_> = profile.frame_times().collect();
    page.figure(
        &format!("Histogram of {displayed}frame times"),
        &[],
        chart::histogram(&times)?,
    );
    page.figure(
        "Timeline of a few frames",
        &[],
        chart::timeline(&profile.excerpt)?,
    );
    let Some((_, worst)) = profile.hitches.first() else {
        return Ok(());
    };
    let title = format!("Timeline of the worst hitch, frame {}", worst.frame);
    page.figure(&title, &[], chart::timeline(&profile.hitch_excerpt)?);
    let title = match profile.hitch_count {
        count if count > profile.hitches.len() as u64 => {
            format!("The worst of {count} {displayed}hitches")
        }
        _ if displayed.is_empty() => metrics::HITCH_COUNT.title(),
        _ => metrics::DISPLAYED_HITCH_COUNT.title(),
    };
    let mut table = Table::new([&title, "at", "frame time", "what grew", "its time"]);
    for (at_ms, hitch) in &profile.hitches {
        let (cause, time) = match hitch.cause {
            Some(cause) => (cause.label, Unit::Ms.show(cause.ms)),
            None => ("unexplained", String::new()),
        };
        let (at, length) = (format!("{:.2} s", at_ms / 1e3), Unit::Ms.show(hitch.ms));
        table.push(
            format!("frame {}", hitch.frame),
            [at, length, cause.into(), time],
        );
    }
    page.table(&table);
    Ok(())
}

/// How to read the figures and the charts.
pub fn definitions(page: &mut Page) {
    page.heading("Definitions")
        .note(metrics::LOW.meaning)
        .note(metrics::HITCH_COUNT.meaning)
        .note(metrics::DISPLAYED_FPS.meaning)
        .note(metrics::DISPLAYED_HITCH_COUNT.meaning)
        .note(
            "Where a chart has more frames than points, its line is their mean and its pale band runs from the \
             least to the most, so every hitch keeps its height.",
        )
        .note("On a timeline a frame keeps its colour and number across the lanes. Pale blocks are waits.");
}
