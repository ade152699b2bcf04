//! Bad input. The options are read from the help, so a new one is covered without being named here.

use crate::common::Stack;
use crate::common::faults::Faulty;
use crate::{for_each, help};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;

/// What a command needs besides the option under test.
const NEEDS: [(&str, &str); 3] = [
    ("run", "--headless"),
    ("study", "all --quick"),
    ("analyze", "frames.csv"),
];
/// What the help's name for a value contains, if that value is no plain number.
const TEXTS: [&str; 5] = ["FILE", "EXT", "NAME", "KEY", "["];
const INPUTS: [&str; 2] = ["--load", "--shader"];

struct Flag {
    command: String,
    name: String,
    value: String,
}

/// Every option of every command that takes a value and lists no choices.
fn flags() -> Vec<Flag> {
    let overview = help("");
    let commands = overview.lines().skip_while(|line| *line != "Commands:");
    let commands = commands.skip(1).take_while(|line| !line.is_empty());
    let commands = commands.filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    let mut flags = Vec::new();
    for command in commands.filter(|name| !["", "help"].contains(name)) {
        let needs = NEEDS.iter().find(|(name, _)| *name == command);
        for entry in help(command).split("\n      --").skip(1) {
            let words: Vec<_> = entry.split_whitespace().collect();
            let value = words[1]
                .strip_prefix('<')
                .and_then(|rest| rest.split_once('>'));
            let has_choices = words.join(" ").to_lowercase().contains("possible values");
            flags.extend(value.filter(|_| !has_choices).map(|(value, _)| Flag {
                command: format!("{command} {}", needs.map_or("", |(_, needs)| needs)),
                name: format!("--{}", words[0]),
                value: value.into(),
            }));
        }
    }
    flags
}

/// The message of a refusal, which has to come before Vulkan is even loaded.
fn refusal(flag: &Flag, value: &str) -> (String, u64) {
    let faulty = Faulty::new("");
    faulty.write("frames.csv", "frame,mode\n");
    let program = if flag.command.starts_with("attach") {
        "-- true"
    } else {
        ""
    };
    let arguments = format!("{} {} {value} {program}", flag.command, flag.name);
    let (began, output) = (
        Instant::now(),
        faulty.command(Stack::System, &arguments).output(),
    );
    let (output, ms) = (
        output.expect("it starts"),
        began.elapsed().as_millis() as u64,
    );
    let errors = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(2), "{arguments}: {errors}");
    assert!(
        output.stdout.is_empty() && faulty.report().is_null(),
        "{arguments}"
    );
    (errors.into(), ms)
}

#[test]
fn every_number_out_of_range_gets_exit_2_and_the_range() {
    let mut numbers = flags();
    numbers.retain(|flag| !TEXTS.iter().any(|text| flag.value.contains(text)));
    assert!(numbers.len() > 30, "the help was not understood");
    let (usage, slowest_ms) = (include_str!("../../docs/usage.md"), AtomicU64::new(0));
    for_each(numbers, |flag| {
        let refuse = |value: &str| {
            let size = format!("{value}x64");
            let (message, ms) = refusal(&flag, if flag.value == "WxH" { &size } else { value });
            slowest_ms.fetch_max(ms, Relaxed);
            let range = message.split_once("in the range ").map(|(_, rest)| rest);
            let words: Vec<_> = range.unwrap_or_default().split_whitespace().collect();
            let end = |index: usize| words.get(index)?.parse::<f64>().ok();
            let range = end(0).zip(end(2));
            range.unwrap_or_else(|| panic!("{} {value} names no range: {message}", flag.name))
        };
        let (least, most) = refuse("-1");
        let mut values = vec![
            "NaN",
            "inf",
            "-inf",
            "1e300",
            "99999999999999999999",
            "many",
        ];
        let above = (most + 1.0).to_string();
        values.extend(Some("0").filter(|_| least > 0.0));
        values.push(&above);
        for value in values {
            assert_eq!(refuse(value), (least, most));
        }
        assert!(usage.contains(&flag.name), "the docs lack {}", flag.name);
    });
    println!("the slowest refusal took {slowest_ms:?} ms");
}

#[test]
fn every_missing_input_and_unwritable_output_gets_exit_2_and_its_name() {
    let mut files = flags();
    files.retain(|flag| flag.value == "FILE");
    assert!(files.len() > 8, "the help was not understood");
    for_each(files, |flag| {
        let is_input = INPUTS.contains(&flag.name.as_str());
        for path in ["no/such/folder/file", "/tmp"] {
            let (message, _) = refusal(&flag, path);
            let fits = is_input || message.contains("cannot write");
            assert!(fits && message.contains(path), "{}: {message}", flag.name);
        }
    });
}
