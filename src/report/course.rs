//! The parts of a report that show how frames went: charts, timelines and hitches.

use super::Page;
use super::chart::{Axis, Histogram, Line, Lines, Timeline};
use crate::timing::figures::ms;
use crate::timing::{Profile, Thinned};
use anyhow::Result;

/// The most buckets of a line on a page with one series, and on a page with many.
pub const FINE: usize = 1024;
pub const COARSE: usize = 256;
/// The most series of a page that get charts of their own, which keeps it under 2 MB.
pub const MOST_DETAILED: usize = 10;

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

fn over_time(
    page: &mut Page,
    title: &str,
    courses: &[(&str, &Thinned)],
    buckets: usize,
) -> Result<()> {
    let all = || courses.iter().flat_map(|(_, course)| course.buckets());
    let most = all().map(|bucket| bucket.max).fold(0.0, f64::max);
    let usual = all().map(|bucket| bucket.min).sum::<f64>() / all().count() as f64;
    // One long stall would flatten everything else.
    let y = if usual > 0.0 && most > 25.0 * usual {
        Axis::log("ms, log scale")
    } else {
        Axis::linear("ms")
    };
    // On one clock, a long series would leave a short one no room.
    let length_ms = |course: &Thinned| course.buckets().last().map(|last| last.at_ms);
    let lengths = || courses.iter().filter_map(|(_, course)| length_ms(course));
    let unequal = lengths().any(|long| lengths().any(|short| long > 5.0 * short));
    let lines = courses.iter().map(|(name, course)| {
        let percent_ms = length_ms(course).filter(|_| unequal).map(|ms| ms / 100.0);
        line(name, course, buckets, percent_ms.unwrap_or(1e3))
    });
    page.chart(&Lines {
        title: title.into(),
        x: Axis::linear(if unequal {
            "percent of each series' length"
        } else {
            "seconds"
        }),
        y,
        lines: lines.collect(),
    })?;
    Ok(())
}

/// Frame times and latencies of several series, a line each.
pub fn side_by_side(page: &mut Page, series: &[(String, &Profile)], buckets: usize) -> Result<()> {
    let pick = |course: &dyn Fn(&Profile) -> &Thinned| -> Vec<_> {
        (series.iter())
            .map(|(name, profile)| (name.as_str(), course(profile)))
            .collect()
    };
    over_time(
        page,
        "Frame time",
        &pick(&|profile| &profile.frame_ms),
        buckets,
    )?;
    let all_displayed = series
        .iter()
        .all(|(_, profile)| !profile.latencies_ms[1].buckets().is_empty());
    let title = if all_displayed {
        "Latency to the display"
    } else {
        "Latency to the GPU's end"
    };
    over_time(
        page,
        title,
        &pick(&|profile| &profile.latencies_ms[usize::from(all_displayed)]),
        buckets,
    )
}

/// Frame times and latencies of one series.
pub fn alone(page: &mut Page, profile: &Profile, buckets: usize) -> Result<()> {
    over_time(page, "Frame time", &[("", &profile.frame_ms)], buckets)?;
    let [to_gpu, to_display] = &profile.latencies_ms;
    let latencies = [("to the GPU's end", to_gpu), ("to the display", to_display)];
    over_time(page, "Latency", &latencies, buckets)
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
        "to".into(),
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
