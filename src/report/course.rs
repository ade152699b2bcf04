//! The parts of a report that show how frames went: charts, timelines and hitches.

use super::Page;
use super::chart::{Axis, Histogram, Line, Lines, Timeline};
use crate::timing::figures::ms;
use crate::timing::{Profile, Thinned};
use anyhow::Result;

/// The most buckets of a line in a chart of one series, and in a chart of many.
pub const FINE: usize = 1024;
pub const COARSE: usize = 256;
/// The most series of a page that get charts of their own, which keeps it under 2 MB.
pub const MOST_DETAILED: usize = 10;

/// The most buckets of a line where `series` series each have their own charts.
pub fn detail(series: usize) -> usize {
    (6 * FINE / series.clamp(1, MOST_DETAILED)).min(FINE)
}

/// What runs along the x axis of a page's shared charts.
#[derive(Clone, Copy)]
pub enum Along {
    Seconds,
    Percent,
}

impl Along {
    /// Takes the series of each chart. On one clock, a long one would leave a short one no room.
    pub fn of<'a>(charts: impl IntoIterator<Item = impl Iterator<Item = &'a Profile>>) -> Self {
        let mut lengths = charts
            .into_iter()
            .map(|series| series.filter_map(length_ms).collect::<Vec<_>>());
        let is_unequal = |all: Vec<f64>| {
            all.iter()
                .any(|long| all.iter().any(|short| *long > 5.0 * short))
        };
        if lengths.any(is_unequal) {
            Self::Percent
        } else {
            Self::Seconds
        }
    }

    fn axis(self) -> Axis {
        Axis::linear(match self {
            Self::Seconds => "seconds",
            Self::Percent => "percent of each series' length",
        })
    }

    fn unit_ms(self, profile: &Profile) -> f64 {
        match (self, length_ms(profile)) {
            (Self::Percent, Some(ms)) => ms / 100.0,
            _ => 1e3,
        }
    }
}

fn length_ms(profile: &Profile) -> Option<f64> {
    profile.frame_ms.buckets().last().map(|last| last.at_ms)
}

/// A line through the means, in a band from the least to the most. `unit_ms` is that of its x.
fn line(name: &str, course: &Thinned, buckets: usize, unit_ms: f64) -> Line {
    let mut course = course.clone();
    while course.buckets().len() > buckets {
        course.halve();
    }
    let placed = || {
        course
            .buckets()
            .iter()
            .map(|bucket| (bucket.at_ms / unit_ms, bucket))
    };
    let bands = placed().filter(|_| course.values_per_bucket() > 1);
    Line::new(name, placed().map(|(x, bucket)| (x, bucket.mean())))
        .spread(bands.map(|(x, bucket)| (x, bucket.min, bucket.max)))
}

/// Each line has a name, a series, and which of that series' courses it shows.
fn over_time(
    title: &str,
    courses: &[(&str, &Profile, &Thinned)],
    along: Along,
    buckets: usize,
) -> Lines {
    let all = || courses.iter().flat_map(|(.., course)| course.buckets());
    let most = all().map(|bucket| bucket.max).fold(0.0, f64::max);
    let usual = courses.iter().map(|(.., course)| {
        let least = course.buckets().iter().map(|bucket| bucket.min);
        least.sum::<f64>() / course.buckets().len() as f64
    });
    let usual = usual.fold(f64::INFINITY, f64::min);
    // One long stall, or one slow series, would flatten everything else.
    let y = if usual > 0.0 && most > 25.0 * usual {
        Axis::log("ms, log scale")
    } else {
        Axis::linear("ms")
    };
    let lines = (courses.iter())
        .map(|(name, profile, course)| line(name, course, buckets, along.unit_ms(profile)));
    Lines {
        title: title.into(),
        x: along.axis(),
        y,
        lines: lines.collect(),
    }
}

/// Frame times and latencies of several series, a line each. That of the `best` is on top.
pub fn side_by_side(
    page: &mut Page,
    series: &[(String, &Profile)],
    best: Option<usize>,
    along: Along,
    buckets: usize,
) -> Result<()> {
    let mut chart = |title, course: &dyn Fn(&Profile) -> &Thinned| {
        let courses =
            (series.iter()).map(|(name, profile)| (name.as_str(), *profile, course(profile)));
        let mut chart = over_time(title, &courses.collect::<Vec<_>>(), along, buckets);
        if let Some(line) = best.and_then(|best| chart.lines.get_mut(best)) {
            line.on_top = true;
        }
        page.chart(&chart).map(drop)
    };
    chart("Frame time", &|profile| &profile.frame_ms)?;
    if (series.iter()).all(|(_, profile)| !profile.latencies_ms[1].buckets().is_empty()) {
        chart("Latency to the display", &|profile| {
            &profile.latencies_ms[1]
        })
    } else {
        chart("Latency to the GPU's end", &|profile| {
            &profile.latencies_ms[0]
        })
    }
}

/// Frame times and latencies of one series.
pub fn alone(page: &mut Page, profile: &Profile, buckets: usize) -> Result<()> {
    let [to_gpu, to_display] = &profile.latencies_ms;
    let latencies = [
        ("to the GPU's end", profile, to_gpu),
        ("to the display", profile, to_display),
    ];
    for (title, courses) in [
        ("Frame time", &[("", profile, &profile.frame_ms)][..]),
        ("Latency", &latencies),
    ] {
        page.chart(&over_time(title, courses, Along::Seconds, buckets))?;
    }
    Ok(())
}

/// The histogram, the timelines and the hitches of one series.
pub fn close_up(page: &mut Page, profile: &Profile) -> Result<()> {
    page.chart(&Histogram {
        title: "Histogram of frame times".into(),
        values: profile.frame_times().collect(),
    })?;
    page.chart(&Timeline {
        title: "Timeline of a few frames".into(),
        frames: &profile.excerpt,
    })?;
    let Some((_, worst)) = profile.hitches.first() else {
        return Ok(());
    };
    page.chart(&Timeline {
        title: format!("Timeline of the worst hitch, frame {}", worst.frame),
        frames: &profile.hitch_excerpt,
    })?;
    let title = match profile.hitch_count {
        count if count > profile.hitches.len() as u64 => format!("The worst of {count} hitches"),
        _ => "Hitches".into(),
    };
    let mut rows = vec![vec![
        title,
        "at".into(),
        "frame time".into(),
        "what grew".into(),
        "its time".into(),
    ]];
    rows.extend(profile.hitches.iter().map(|(at_ms, hitch)| {
        vec![
            format!("frame {}", hitch.frame),
            format!("{:.2} s", at_ms / 1e3),
            ms(Some(hitch.ms)),
            hitch
                .cause
                .map_or("unexplained", |cause| cause.label)
                .into(),
            hitch
                .cause
                .map(|cause| ms(Some(cause.ms)))
                .unwrap_or_default(),
        ]
    }));
    page.table(&rows);
    Ok(())
}

/// How to read the figures and the charts.
pub fn key(page: &mut Page) {
    page.heading("Definitions")
        .note(super::summary::LOW_DEFINITION)
        .note("A hitch is a frame time over twice the median of the 15 before it, and at least 2 ms more.")
        .note(
            "Where a chart has more frames than points, its line is their mean and its pale band runs from the \
             least to the most, so every hitch keeps its height.",
        )
        .note("On a timeline a frame keeps its colour and number across the lanes. Pale blocks are waits.");
}
