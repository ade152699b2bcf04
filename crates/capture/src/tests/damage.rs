//! Files as people save them, files that are cut or wrong, and noise.

use super::*;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use std::io::Read as _;

fn figures(text: impl AsRef<[u8]>) -> Vec<inflight_scenario::AnnotatedSummary> {
    read(text)
        .series
        .into_iter()
        .map(|series| series.summary)
        .collect()
}

fn samples() -> [String; 6] {
    let [ocat, fraps, unreal] = [formats::ocat("Board"), formats::fraps(), formats::unreal()];
    [
        csv(&paced(10)),
        presentmon(40),
        mangohud(1.0, 8.0),
        ocat,
        fraps,
        unreal,
    ]
}

fn saved_forms(clean: &str) -> Vec<Vec<u8>> {
    let quoted = |line: &str| format!("\"{}\"\r\n", line.replace(',', "\",\""));
    let utf16 = format!("\u{feff}{}", clean.replace(',', "\t"));
    let texts = [
        format!("\u{feff}{}", clean.replace('\n', "\r\n")),
        clean.replace('\n', "\r"),
        clean.replace(',', ";").replace('.', ","),
        clean.replace(',', "\t").replace('.', ","),
        clean.replace(',', ", "),
        clean.to_uppercase(),
        clean.replace('\n', ",\n\n,,,\n"),
        format!("sep=,\nMy \"run, 3 May\n\n{clean}"),
        clean.trim_end().into(),
        clean.lines().map(quoted).collect(),
    ];
    let bytes = texts.into_iter().map(String::into_bytes);
    bytes
        .chain([utf16.encode_utf16().flat_map(u16::to_le_bytes).collect()])
        .collect()
}

#[test]
fn files_as_people_save_them_give_the_clean_result() {
    // The last spans several blocks.
    for clean in samples().into_iter().chain([presentmon(11_000)]) {
        let mut expected = figures(&clean);
        for (form, saved) in saved_forms(&clean).into_iter().enumerate() {
            let mut found = figures(saved);
            // A workload's name keeps its letter case.
            for settings in expected
                .iter_mut()
                .chain(&mut found)
                .flat_map(|summary| &mut summary.settings)
            {
                settings.workload = "";
            }
            assert_eq!(found, expected, "form {form}");
        }
    }
}

#[test]
fn a_last_row_that_is_cut_anywhere_is_left_out_with_a_note() {
    for clean in [csv(&paced(10)), presentmon(40)] {
        let start = clean.trim_end().rfind('\n').expect("rows") + 1;
        let (expected, line) = (figures(&clean[..start]), clean.lines().count());
        for end in start + 1..clean.len() - 1 {
            let capture = read(&clean[..end]);
            assert_eq!(
                capture.series[0].summary,
                expected[0],
                "{}",
                &clean[start..end]
            );
            assert_eq!(
                capture.notes,
                [format!(
                    "The last row, line {line}, is cut short and left out."
                )]
            );
        }
    }
}

#[test]
fn a_fault_is_named_with_its_line() {
    let ours = csv(&paced(1));
    let rows: Vec<_> = ours.lines().collect();
    for (file, message) in [
        ("", "line 1: expected a header"),
        ("{\"Runs\": []}", "this JSON has no Runs with frames"),
        (
            "Application,Runtime\na,b\n",
            "line 1: no column gives frame times",
        ),
        ("title\nMsBetweenPresents\n", "line 2: no rows"),
        (
            "MsBetweenPresents\nNA\n",
            "line 1: no row below the header has a frame time",
        ),
        (
            "MsBetweenPresents,msBetweenPresents\n1,1\n",
            "line 1: the header has the column MsBetweenPresents twice",
        ),
        (
            "MsBetweenPresents\n4\n\nfast\n4\n",
            "line 4: column 1 (MsBetweenPresents): expected a number",
        ),
        ("MsBetweenPresents\n4\n-4\n", "line 3: column 1"),
        ("MsBetweenPresents\n4\ninf\n", "line 3: column 1"),
        ("MsBetweenPresents\n4\nNaN\n", "line 3: column 1"),
        (
            "MsBetweenPresents,x\n4,1\n4\n4,1\n",
            "line 3: only 1 cells under 2",
        ),
        ("x,MsBetweenPresents\n1,16,7\n", "line 2: 3 cells under 2"),
        (
            "x,MsBetweenPresents\n1,4\n\"1,4\n1,4\n",
            "line 3: a quote is never closed",
        ),
        (
            "MsBetweenPresents\n4,5\n4,5\n1.250\n",
            "line 4: column 1 (MsBetweenPresents): expected the decimal mark ','",
        ),
        (
            "frametime,cpu_load,gpu_load\n11100,1,1\n11100,1,1\n",
            "line 1: frametime may be in milliseconds or in microseconds",
        ),
        (
            "1% Min FPS,Average FPS\n9.4,94.3",
            "line 1: this is MangoHud's summary",
        ),
        ("done_ms\n4\n8\n6\n", "line 4: its time is before"),
        (
            &ours.replace("version: 1", "version: 2"),
            "line 1: format version \"2\" needs a newer inflight",
        ),
        (
            &ours.replace("late-latch", "fast"),
            "line 4: column 2 (mode): expected one of wait-idle",
        ),
        (
            &[rows[2], rows[9], rows[8], ""].join("\n"),
            "line 3: frame 5 follows frame 6",
        ),
    ] {
        let error = refusal(file);
        assert!(error.starts_with(message), "{file:?} gave {error:?}");
    }
}

#[test]
fn lines_are_counted_across_blocks() {
    let faulty = presentmon(11_000) + "game.exe,7,0x00AB,0,x,0,0,0\n" + &presentmon(9);
    for saved in [
        faulty.replace('\n', "\r\n"),
        faulty.replace('\n', "\r"),
        faulty.replace("game.exe", "\"a,b\""),
        faulty,
    ] {
        assert!(refusal(saved).starts_with("line 11002: column 5"));
    }
}

#[test]
fn limits_are_met_without_reading_on() {
    for (start, line) in [
        ("", 1),
        ("MsBetweenPresents\n4\n", 3),
        ("MsBetweenPresents\n4\n\"", 3),
    ] {
        let mut endless = start.as_bytes().chain(std::io::repeat(b'7')).take(1 << 30);
        let error = read_capture(&mut endless, |_| Ok(())).expect_err("a line without end");
        assert!(
            error
                .to_string()
                .starts_with(&format!("line {line}: it is longer than 256 KiB")),
            "{error}"
        );
        assert!(endless.limit() > (1 << 30) - (8 << 20));
    }
    let chains: String = (0..6000).map(|process| format!("{process},4\n")).collect();
    let error = refusal(format!("ProcessID,MsBetweenPresents\n{chains}"));
    assert_eq!(error, "line 5002: the file has more than 5000 swapchains");
}

/// What is put in, in place of a few bytes or of a whole cell.
const NOISE: &[&str] = &[
    "",
    ",",
    ";",
    "\t",
    "\n",
    "\r",
    "\"",
    "\"\"",
    "#",
    "-",
    ".",
    "0",
    "NA",
    "1e12",
    "-1e12",
    "1e-320",
    "1e999",
    "4294967296",
    "\0",
    "\u{feff}",
    "é",
    "0x",
    "fps",
    "frame",
    "FrameTime",
    "per-image",
    "true",
];

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn noise_gives_figures_or_a_line_and_never_a_panic(
        (sample, form) in (select(samples().to_vec()), any::<Index>()),
        edits in prop::collection::vec((any::<Index>(), 0..9usize, select(NOISE), any::<bool>()), 1..6),
    ) {
        let forms = saved_forms(&sample);
        let mut bytes = form.get(&forms).clone();
        for (place, length, noise, whole_cell) in edits {
            let mut start = place.index(bytes.len());
            let mut end = bytes.len().min(start + length);
            if whole_cell {
                let parts = |byte: &u8| b",;\t\r\n".contains(byte);
                start = bytes[..start].iter().rposition(parts).map_or(0, |at| at + 1);
                end = bytes[start..].iter().position(parts).map_or(bytes.len(), |at| start + at);
            }
            bytes.splice(start..end, noise.bytes());
        }
        let (mut trace, mut presents) = (TraceWriter::new(Vec::new(), &[])?, PresentMonWriter::new(Vec::new(), 0)?);
        let export = |record: &AnnotatedRecord| trace.write(record).and(presents.write(record)).map_err(|error| error.to_string());
        let lines = bytes.iter().filter(|byte| b"\r\n".contains(byte)).count() as u64 + 1;
        match read_capture(&bytes[..], export) {
            Ok(capture) => {
                prop_assert!(capture.series.iter().map(|series| series.summary.frames).sum::<u64>() < lines);
                prop_assert!(capture.series.iter().filter_map(|series| series.summary.fps).all(|fps| fps > 0.0 && fps.is_finite()));
            }
            Err(LoadError::Line { line, .. }) => prop_assert!((1..=lines).contains(&line)),
            Err(error) => prop_assert!(false, "{error}"),
        }
        if let Ok(costs) = read_load(&bytes[..]) {
            prop_assert!(costs.iter().all(|(cpu, gpu)| Load::CPU_MS.contains(cpu) && Load::GPU_MS.contains(gpu)));
        }
    }
}
