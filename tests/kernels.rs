//! `--shader` with SPIR-V from several compilers. `scripts/test-kernels` remakes the files.
#![cfg(feature = "app")]

mod common;

use common::{Stack, assert_fails, json_of, picture, scratch};
use std::fs;
use std::process::Command;

const SMALL: &str = "--resolution 64x48 --frames 3";

fn run(options: &str) -> Command {
    Stack::Newer.inflight(&format!("run --headless {SMALL} --shader {options}"))
}

/// The one checksum that these modes give under validation.
fn checksum(modes: &str, options: &str) -> String {
    let common = "--steps 3 --cpu-ms 0 --repeats 1 --frames-in-flight 3 --validate";
    let runs = Stack::Newer.json(&format!(
        "compare --modes {modes} {SMALL} {common} --shader {options}"
    ));
    let runs = runs.as_array().expect("a list of runs");
    assert_eq!(runs.len(), modes.split(',').count());
    for run in runs {
        assert_eq!(
            (&run["checksum"], &run["validation_errors"]),
            (&runs[0]["checksum"], &0.into()),
            "{options}"
        );
    }
    runs[0]["checksum"].as_str().expect("a checksum").into()
}

#[test]
fn each_compilers_kernels_run_clean_with_one_checksum() {
    for options in [
        "saxpy.spv --size 300",
        "saxpy.spv --size 300 --readback y --show none",
        "saxpy-debug.spv --size 300 --upload 0.0",
        "wide.spv --size 301 --upload weights --readback sums",
        "blur.spv --extent 33x9 --swap before,after --readback after",
        "bodies.spv --size 300 --entry count",
        "bodies-named.spv --size 300 --entry advance --swap source,moved",
        "halves.spv --size 301",
        "product.spv --size 400",
        "volume.spv --size 300 --show density --upload words,density",
    ] {
        checksum(
            "wait-idle,fences,async-compute",
            &format!("tests/kernels/{options}"),
        );
    }
}

#[test]
fn the_shared_cases_run_clean_with_one_checksum_in_every_correct_mode() {
    let Some(folder) = common::shared("cases/shaders") else {
        return;
    };
    let modes = "wait-idle,per-image,fences,timeline,paced,late-latch,async-compute";
    for name in ["grid.spv", "three-buffers.spv"] {
        checksum(
            modes,
            &format!("{} --size 1000", folder.join(name).display()),
        );
    }
}

#[test]
fn the_seed_is_the_same_each_time_and_the_checksum_follows_the_result() {
    let of = |options| {
        checksum(
            "fences",
            &format!("tests/kernels/saxpy.spv --size 64 {options}"),
        )
    };
    let plain = of("");
    assert_eq!(of("--set a=1 --set n=64"), plain);
    assert_ne!(of("--set a=2"), plain);
}

#[test]
fn a_grid_from_naga_and_an_image_are_the_picture() -> std::io::Result<()> {
    let folder = scratch();
    let (shot, texels) = (folder.path().join("a.png"), folder.path().join("texels"));
    fs::write(&texels, [10, 200, 90, 255].repeat(25))?;
    let blur = format!("blur.spv --data before={}", texels.display());
    for (options, color) in [
        ("fade.spv --size 300 --steps 3", [99, 98, 0]),
        (&blur, [10, 200, 90]),
    ] {
        let options = format!(
            "tests/kernels/{options} --overlay off --json --screenshot {}",
            shot.display()
        );
        json_of(&run(&options).output()?);
        assert_eq!(picture(&shot).1[(20 * 64 + 32) * 3..][..3], color);
    }
    Ok(())
}

#[test]
fn a_buffer_is_charted_from_its_least_value_to_its_greatest() -> std::io::Result<()> {
    let folder = scratch();
    let (shot, sums) = (folder.path().join("a.png"), folder.path().join("sums"));
    fs::write(&sums, [1f64, 1e3].map(f64::to_le_bytes).concat())?;
    // The only invocation raises the first double to about 2^33, far above the second.
    let options = format!(
        "tests/kernels/wide.spv --data sums={} --groups 1 --set constant.0=1 --overlay off --json --screenshot {}",
        sums.display(),
        shot.display()
    );
    json_of(&run(&options).output()?);
    let pixels = picture(&shot).1;
    let is_bar = |x: usize| pixels[(12 * 64 + x) * 3 + 2] > 128;
    assert_eq!([is_bar(16), is_bar(48)], [true, false]);
    Ok(())
}

#[test]
fn what_cannot_be_supplied_is_refused_with_the_cause() -> std::io::Result<()> {
    let folder = scratch();
    let write = |name: &str, bytes: &[u8]| {
        let path = folder.path().join(name);
        fs::write(&path, bytes).map(|()| path.display().to_string())
    };
    let (ragged, whole) = (write("ragged", &[0; 100])?, write("whole", &[0; 160])?);
    let numpy = write("x.npy", &[b"\x93NUMPY".as_slice(), &[0; 154]].concat())?;
    for (options, message) in [
        (
            "sampled.spv",
            "(photo) cannot be supplied: it is a sampled image",
        ),
        ("bodies.spv", "with --entry: advance, count"),
        (
            "bodies.wgsl",
            "Run `naga -g tests/kernels/bodies.wgsl tests/kernels/bodies.spv`",
        ),
        ("product.slang", "Run `slangc "),
        ("volume.hlsl", "Run `dxc -spirv "),
        (
            "saxpy.spv --size 4000000000",
            "; the range of --size is 1 to ",
        ),
        ("saxpy.spv --length x=4000000000", "maxStorageBufferRange"),
        (
            "saxpy.spv --set b=1",
            "none of its values, which are a, n, step, x, y",
        ),
        ("saxpy.spv --set n=-1", "\"-1\" is not a value of type u32"),
        ("saxpy.spv --set a=1,2", "not 2"),
        (
            "saxpy.spv --upload z",
            "has to name one of the bindings that it uses: x, y",
        ),
        ("wide.spv --swap weights,sums", "the same kind and size"),
        (
            "wide.spv --set constant.0=100000",
            "maxComputeWorkGroupSize",
        ),
        (
            &format!("saxpy.spv --data x={ragged}"),
            "has 100 bytes, but x takes 96",
        ),
        (
            &format!("saxpy.spv --data x={whole} --size 20"),
            "add --length x=10",
        ),
        (
            &format!("saxpy.spv --data x={numpy}"),
            "raw little-endian bytes",
        ),
        (
            &format!("saxpy.spv --data x={whole} --csv {whole}"),
            "whole",
        ),
    ] {
        assert_fails(&mut run(&format!("tests/kernels/{options}")), 2, message);
    }
    assert_fails(
        &mut Stack::Newer.inflight("run --headless --set a=1"),
        2,
        "--shader",
    );

    let spirv = fs::read("tests/kernels/saxpy.spv")?;
    // OpFAdd becomes OpIAdd, which takes the same number of operands.
    let float_add = spirv
        .chunks(4)
        .position(|word| word == [129, 0, 5, 0])
        .expect("an OpFAdd");
    let mut mistyped = spirv.clone();
    mistyped[4 * float_add] = 128;
    let gapped = [&spirv[..4 * float_add], &spirv[4 * (float_add + 5)..]].concat();
    for (bytes, message) in [
        (&spirv[..spirv.len() / 8 * 4], "cut short"),
        (b"text", "not SPIR-V"),
        (&mistyped, "not valid: the types do not fit"),
        (&gapped, "is never defined"),
    ] {
        assert_fails(&mut run(&write("a.spv", bytes)?), 2, message);
    }
    Ok(())
}
