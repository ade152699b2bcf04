//! The program's streams, variables, signals and exit status stay its own.

use crate::common::{Running, Stack, assert_fails, eventually, json_of, rows, scratch};
use crate::{Attached, subject};
use std::os::unix::fs::PermissionsExt as _;
use std::os::unix::process::ExitStatusExt as _;

fn shell(script: &str) -> Attached {
    let mut command =
        Stack::System.inflight("attach --csv frames.csv --summary summary.json -- sh -c");
    command
        .arg(script)
        .env("XDG_DATA_DIRS", "/usr/share:/own")
        .env_remove("LP_NUM_THREADS");
    Attached::of(&mut command, scratch().path())
}

#[test]
fn a_program_without_vulkan_keeps_its_status_and_is_named() {
    let attached =
        shell("echo ${XDG_DATA_DIRS#*:} $LP_NUM_THREADS; grep SigBlk /proc/self/status; exit 7");
    assert_eq!(attached.status.code(), Some(7));
    assert_eq!(
        attached.output,
        "/usr/share:/own\nSigBlk:\t0000000000000000\n"
    );
    assert!(
        attached.errors.contains("sh never used Vulkan"),
        "{}",
        attached.errors
    );
    assert_eq!(shell("kill -SEGV $$").status.signal(), Some(libc::SIGSEGV));
}

#[test]
fn a_program_that_cannot_start_gets_exit_2() {
    assert_fails(
        &mut Stack::System.inflight("attach -- ./no-such-program"),
        2,
        "cannot start ./no-such-program",
    );
}

#[cfg(target_arch = "x86_64")]
#[test]
fn a_32_bit_program_is_named_as_one() {
    const BASE: u32 = 0x0804_8000;
    const HEADERS: u32 = 84;
    // `exit(0)`, through interrupt 0x80.
    const CODE: [u8; 7] = [0x31, 0xc0, 0x40, 0x31, 0xdb, 0xcd, 0x80];
    let size = HEADERS + CODE.len() as u32;
    let file_header = [
        0x464c_457f,
        0x01_0101,
        0,
        0,
        0x3_0002,
        1,
        BASE + HEADERS,
        52,
        0,
        0,
        0x20_0034,
        1,
        0,
    ];
    let segment = [1, 0, BASE, BASE, size, size, 5, 0x1000];
    let words = file_header
        .into_iter()
        .chain(segment)
        .flat_map(u32::to_le_bytes);
    let folder = scratch();
    let path = folder.path().join("old");
    std::fs::write(&path, words.chain(CODE).collect::<Vec<_>>()).expect("a new file");
    std::fs::set_permissions(&path, std::fs::Permissions::from_mode(0o755)).expect("its own file");
    let attached = Attached::run(&mut Stack::System.inflight(""), folder.path(), "", "./old");
    assert!(
        attached.errors.contains("./old is a 32-bit program"),
        "{}",
        attached.errors
    );
}

#[test]
fn a_signal_reaches_the_program_and_any_end_leaves_a_capture_that_opens() {
    for (signal, number, to_program) in [
        ("TERM", libc::SIGTERM, false),
        ("INT", libc::SIGINT, false),
        ("KILL", libc::SIGKILL, true),
    ] {
        let folder = scratch();
        // Tests that a script starts in the background inherit an ignored SIGINT.
        let mut command = Stack::System.command("env", "--default-signal");
        command.arg(env!("CARGO_BIN_EXE_inflight"));
        command.args("attach --csv frames.csv -- sh -c".split(' '));
        command.arg(format!(
            "echo $$ >pid; exec {} compute frames=1e9",
            subject()
        ));
        let mut running = Running::start(command.current_dir(folder.path()));
        eventually("frames", || {
            (rows(&folder.path().join("frames.csv")).len() > 50).then_some(())
        });
        if to_program {
            let mut kill = Stack::System.command("sh", "-c");
            let killed = kill
                .arg(format!("kill -{signal} $(cat pid)"))
                .current_dir(folder.path())
                .status();
            assert!(killed.is_ok_and(|status| status.success()));
        } else {
            running.signal(signal);
        }
        assert_eq!(running.wait().signal(), Some(number));
        let mut analyze = Stack::System.inflight("analyze --json frames.csv");
        let analyzed = json_of(
            &analyze
                .current_dir(folder.path())
                .output()
                .expect("it starts"),
        );
        assert!(analyzed[0]["frames"].as_u64() > Some(0), "{analyzed}");
    }
}

#[test]
fn children_are_followed_and_a_probe_does_not_take_the_capture() {
    let program = subject();
    let attached = shell(&format!(
        "{program} compute frames=3; {program} fork frames=70; {program} compute frames=40"
    ));
    attached.assert_clean();
    assert_eq!(attached.rows.len(), 70);
    let notes = attached.summary["notes"].to_string();
    assert!(
        notes.contains("ran 40 frames, which are in frames-2.csv"),
        "{notes}"
    );
}

#[test]
fn a_full_disk_costs_only_the_file() {
    let arguments = format!("attach --csv /dev/full -- {} compute frames=200", subject());
    let attached = Attached::of(&mut Stack::System.inflight(&arguments), scratch().path());
    attached.assert_clean();
    assert_eq!(
        attached.errors.matches("cannot write /dev/full").count(),
        1,
        "{}",
        attached.errors
    );
    assert!(
        attached.errors.contains("170 frames"),
        "{}",
        attached.errors
    );
}

#[test]
fn a_program_outlives_the_command() {
    let folder = scratch();
    let mut command = Stack::System.inflight("attach --csv frames.csv -- sh -c");
    command.arg(format!(
        "{} compute frames=1500 cpu_ms=1 >result 2>errors; echo $? >status",
        subject()
    ));
    let running = Running::start(
        command
            .current_dir(folder.path())
            .env("TMPDIR", folder.path()),
    );
    eventually("frames", || {
        (!rows(&folder.path().join("frames.csv")).is_empty()).then_some(())
    });
    drop(running);
    let read = |name| std::fs::read_to_string(folder.path().join(name)).ok();
    assert_eq!(
        eventually("its end", || read("status").filter(|text| !text.is_empty())),
        "0\n"
    );
    assert_eq!(
        read("errors").map(|text| text.matches("the layer is off").count()),
        Some(1)
    );
}
