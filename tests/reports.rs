//! HTML reports, as a real browser lays them out.
#![cfg(feature = "app")]

mod common;

use common::{SMALL, Stack, scratch};
use serde_json::Value;
use std::fs;
use std::io::Result;
use std::path::Path;
use std::process::Command;

const NAME: &str = "<img src=x onerror=alert(1)>&amp;'\u{1b}[2J";
const SHOWN: &str = "<img src=x onerror=alert(1)>&amp;'?[2J";

/// Opens each report in a frame, and describes it in its own body.
const PROBE: &str = r#"<script>onload = () => document.body.textContent = encodeURIComponent(JSON.stringify(
  [...document.querySelectorAll("iframe")].map(frame => {
    const page = frame.contentDocument, all = query => [...page.querySelectorAll(query)];
    all("details").forEach(fold => fold.open = true);
    const top = query => all(query)[0].getBoundingClientRect().top;
    const sticksOut = text => {
      const own = text.getBoundingClientRect(), chart = text.closest("svg").getBoundingClientRect();
      return own.width > 0 && (own.left < chart.left - 1 || own.right > chart.right + 1);
    };
    return {
      conclusion: all(".conclusion")[0].innerText,
      in_order: top(".conclusion") < top("table") && top("table") < top("svg"),
      charts: all("figure").filter(figure => figure.querySelector("svg").getBBox().height > 0).map(figure => figure.querySelector("b").innerText),
      cut_labels: all("svg text").filter(sticksOut).map(text => text.textContent),
      wrapped: all(".figure").filter(figure => figure.getClientRects().length > 1).length,
      best: all(".best td:first-child").map(cell => cell.innerText),
      too_wide: page.documentElement.scrollWidth > frame.clientWidth,
      active: all("script, img, link, iframe, [src], [href], [onerror]").length,
      text: page.body.innerText,
    };
  })))</script>"#;

fn in_chromium(folder: &Path, reports: &[&str]) -> Result<Vec<Value>> {
    let frames: String = reports
        .iter()
        .map(|name| format!("<iframe width=1100 src={name}></iframe>"))
        .collect();
    fs::write(folder.join("probe.html"), format!("{PROBE}{frames}"))?;
    let output = Command::new("chromium")
        .args([
            "--headless",
            "--no-sandbox",
            "--disable-gpu",
            "--disable-background-networking",
        ])
        .args(["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND"])
        .args(["--allow-file-access-from-files", "--dump-dom"])
        .arg(format!(
            "--user-data-dir={}",
            folder.join("profile").display()
        ))
        .arg(folder.join("probe.html"))
        .output()
        .expect("chromium is installed");
    let dom = String::from_utf8_lossy(&output.stdout);
    let body = dom
        .split_once("<body>")
        .and_then(|(_, rest)| rest.split_once("</body>"));
    let mut pieces = body.unwrap_or_else(|| panic!("{output:?}")).0.split('%');
    let mut bytes = pieces.next().unwrap_or_default().as_bytes().to_vec();
    for piece in pieces {
        bytes.push(u8::from_str_radix(&piece[..2], 16).expect("an escape"));
        bytes.extend(piece[2..].bytes());
    }
    Ok(serde_json::from_slice(&bytes)?)
}

/// What the command prints.
fn report(folder: &Path, command: &str, files: &[&str], name: &str) -> Result<String> {
    let mut command = Stack::System.inflight(command);
    let output = command
        .args(files)
        .args(["--report", name])
        .current_dir(folder)
        .output()?;
    assert!(output.status.success(), "{output:?}");
    Ok(String::from_utf8_lossy(&output.stdout).into())
}

/// A game with one hitch, in PresentMon's columns.
fn game(name: &str, process: u32, frames: usize) -> String {
    let row = |frame: usize| {
        let ms = if frame == frames * 7 / 9 {
            90.0
        } else {
            8.0 + (frame * 37 % 101) as f64 / 50.0
        };
        format!("{name},{process},0,{ms},{ms},0,1,5,17\n")
    };
    (0..frames).map(row).collect()
}

const HEAD: &str = "Application,ProcessID,SyncInterval,MsBetweenPresents,MsCPUBusy,MsCPUWait,MsRenderPresentLatency,MsGPUBusy,MsUntilDisplayed\n";

#[test]
fn each_commands_report_has_its_conclusion_first_and_names_as_text() -> Result<()> {
    let scratch = scratch();
    let (folder, file) = (scratch.path(), format!("{NAME}.csv"));
    fs::write(folder.join(&file), format!("{HEAD}{}", game(NAME, 1, 200)))?;
    let commands = [
        (
            format!("run --headless {SMALL} --frames 40 --csv run.csv"),
            vec![],
            "run.html",
        ),
        (
            "simulate --refresh 60 --load".into(),
            vec![&file[..]],
            "simulate.html",
        ),
        (
            "compare --simulate --load".into(),
            vec![&file],
            "compare.html",
        ),
        ("analyze".into(), vec![&file], "one.html"),
        ("analyze run.csv".into(), vec![&file], "two.html"),
    ];
    let mut printed = Vec::new();
    for (command, files, name) in &commands {
        printed.push(report(folder, command, files, name)?);
    }
    let pages = in_chromium(folder, &commands.each_ref().map(|(.., name)| *name))?;
    for (((command, files, _), page), printed) in commands.iter().zip(pages).zip(printed) {
        let conclusion = page["conclusion"]
            .as_str()
            .and_then(|text| text.lines().next());
        assert!(
            conclusion.is_some_and(|line| printed.contains(line)),
            "{command}: {page}"
        );
        assert_eq!(page["in_order"], true, "{command}");
        assert_eq!(page["wrapped"], 0, "{command}");
        for chart in ["Frame time", "Latency", "Histogram", "Timeline"] {
            assert!(
                page["charts"].to_string().contains(chart),
                "{command}: {}",
                page["charts"]
            );
        }
        assert_eq!(page["cut_labels"], Value::Array(Vec::new()), "{command}");
        assert_eq!(
            (&page["too_wide"], &page["active"]),
            (&false.into(), &0.into()),
            "{command}"
        );
        for text in [page["text"].as_str().unwrap_or_default(), &printed] {
            assert!(
                !text.contains('\u{1b}') && (files.is_empty() || text.contains(SHOWN)),
                "{text}"
            );
        }
    }
    let output = Stack::System
        .inflight("analyze --json")
        .arg(&file)
        .current_dir(folder)
        .output()?;
    let series = &common::json_of(&output)[0];
    assert_eq!(
        (&series["application"], &series["source"]),
        (&NAME.into(), &file.into())
    );
    Ok(())
}

#[test]
fn a_long_capture_keeps_its_hitch_in_a_small_report() -> Result<()> {
    let scratch = scratch();
    let folder = scratch.path();
    let many = |count, frames| {
        (0..count)
            .map(|process| game("game.exe", process, frames))
            .collect()
    };
    for rows in [many(30, 1228), many(6, 2048), game("game.exe", 1, 200_000)] {
        fs::write(folder.join("long.csv"), format!("{HEAD}{rows}"))?;
        report(folder, "analyze long.csv", &[], "long.html")?;
        assert!(fs::metadata(folder.join("long.html"))?.len() < 2_000_000);
    }
    let html = fs::read_to_string(folder.join("long.html"))?;
    // The axis follows what is drawn, so without the hitch it would end near 10 ms.
    let frame_times = html.split("<svg").nth(1).unwrap_or_default();
    assert!(frame_times.contains(">\n90\n<") && html.contains("frame 155555"));
    Ok(())
}

/// The text of each chart with this title, legend included.
fn charts<'a>(html: &'a str, title: &str) -> Vec<&'a str> {
    let figures = html
        .split("<figure>")
        .filter_map(|rest| Some(rest.split_once("</figure>")?.0));
    figures
        .filter(|figure| figure.contains(&format!("<b>{title}")))
        .collect()
}

#[test]
fn files_side_by_side_can_be_told_apart_and_read() -> Result<()> {
    let scratch = scratch();
    let folder = scratch.path();
    let rows = [game("game.exe", 1, 1171), game("dwm.exe", 2, 20)];
    for (name, rows) in [
        ("old/logs", rows.concat()),
        ("new/logs", game(&"原神".repeat(24), 1, 900)),
    ] {
        fs::create_dir_all(folder.join(name))?;
        fs::write(folder.join(name).join("a.csv"), format!("{HEAD}{rows}"))?;
    }
    report(
        folder,
        "analyze ./old/logs/a.csv ./new/logs/a.csv",
        &[],
        "a.html",
    )?;
    let html = fs::read_to_string(folder.join("a.html"))?;
    assert!(html.contains(">old/logs/a.csv<") && html.contains(">new/logs/a.csv<"));
    let frame_times = charts(&html, "Displayed frame time");
    assert!(!frame_times[0].contains("dwm.exe") && frame_times[0].contains("seconds"));
    let points = |line: &str| {
        line.split("/>")
            .next()
            .unwrap_or_default()
            .matches(',')
            .count()
    };
    assert_eq!(
        frame_times[1].rsplit("<polyline").next().map(points),
        Some(585)
    );
    // Such a character is as wide as the type is high, whatever fonts this machine has.
    let label = charts(&html, "Displayed rate")[0]
        .split("<text x=\"")
        .find(|text| text.contains('原'));
    let (right, text) = label
        .and_then(|label| label.split_once('"'))
        .expect("a label");
    assert!(
        right
            .parse::<usize>()
            .is_ok_and(|right| right > 25 * text.matches(['原', '神']).count())
    );
    Ok(())
}

#[test]
fn a_comparison_shows_its_winner_and_keeps_to_one_x_axis() -> Result<()> {
    let scratch = scratch();
    let folder = scratch.path();
    report(
        folder,
        "compare --simulate --modes wait-idle,paced,fences --cpu-ms 1 --gpu-ms 4",
        &[],
        "a.html",
    )?;
    assert_eq!(
        in_chromium(folder, &["a.html"])?[0]["best"],
        serde_json::json!(["paced"])
    );
    let html = fs::read_to_string(folder.join("a.html"))?;
    assert!(html.contains("<details open><summary>paced:"));
    let top_line = charts(&html, "Frame time")[0].rsplit("<polyline").next();
    assert!(
        top_line.is_some_and(|line| line.contains("#E69F00")),
        "the second colour"
    );

    // Only the short series has latencies, so the two charts would choose differently.
    fs::write(
        folder.join("short.csv"),
        format!("{HEAD}{}", game("game.exe", 1, 50)),
    )?;
    fs::write(
        folder.join("long.csv"),
        format!("MsBetweenPresents\n{}", "9\n".repeat(900)),
    )?;
    report(folder, "analyze short.csv long.csv", &[], "b.html")?;
    let html = fs::read_to_string(folder.join("b.html"))?;
    for title in ["Frame time", "Latency"] {
        assert!(
            charts(&html, title)[0].contains("percent of each"),
            "{title}"
        );
    }
    Ok(())
}

#[test]
fn extreme_figures_still_give_a_report() -> Result<()> {
    let scratch = scratch();
    for rows in [
        "1,0,0,0\n",
        "1e12,1e12,-1e12,1e12\n1e-6,0,1e12,0\n",
        "4,4,-4,1e-300\n",
        "1e12,0,1e-9,1e-9\n1e-6,1e-9,1e-9,1e-9\n",
    ] {
        for count in [1, 40] {
            let head = "MsBetweenPresents,MsCPUBusy,MsRenderPresentLatency,MsUntilDisplayed\n";
            fs::write(
                scratch.path().join("odd.csv"),
                format!("{head}{}", rows.repeat(count)),
            )?;
            report(scratch.path(), "analyze odd.csv", &[], "one.html")?;
            report(scratch.path(), "analyze odd.csv odd.csv", &[], "two.html")?;
        }
    }
    Ok(())
}
