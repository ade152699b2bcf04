//! `--shader`, with the compiler built in.
#![cfg(all(feature = "app", feature = "glsl"))]

mod common;

use common::{Stack, assert_fails, eventually, json_of, picture, scratch};
use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

const SMALL: &str = "--resolution 64x48 --size 300 --overlay off";

/// A shader that sets each cell to `color`, after these declarations.
fn painting(declarations: &str, color: &str) -> String {
    format!(
        "#version 450\n#include \"inflight.glsl\"\n{declarations}\nvoid main() {{\n\
         if (any(greaterThanEqual(gl_GlobalInvocationID.xy, grid.size))) return;\n\
         uint cell = gl_GlobalInvocationID.y * grid.size.x + gl_GlobalInvocationID.x;\n\
         next[cell] = {color};\n}}\n"
    )
}

fn run(folder: &Path, options: &str) -> Command {
    let mut command = Stack::Newer.inflight(&format!("run --headless {options}"));
    command.current_dir(folder);
    command
}

fn middle_pixel(path: &Path) -> Vec<u8> {
    picture(path).1[(20 * 64 + 32) * 3..][..3].to_vec()
}

#[test]
fn the_example_gives_one_checksum_in_every_correct_mode() {
    let options = "--resolution 64x48 --size 3000 --steps 3 --cpu-ms 0 --frames 5 --repeats 1 --frames-in-flight 3 --validate";
    let runs = Stack::Newer.json(&format!("compare --shader examples/ripple.comp {options}"));
    for mode in 0..7 {
        assert_eq!(
            (&runs[mode]["checksum"], &runs[mode]["workload"]),
            (&runs[0]["checksum"], &"shader".into())
        );
    }
}

#[test]
fn each_step_reads_what_the_one_before_wrote() -> std::io::Result<()> {
    let folder = scratch();
    let counting = painting(
        "layout(local_size_x = 7, local_size_y = 3) in;",
        "vec4(previous[cell].r + 1.0 / 255.0, grid.step / 255.0, 0, 1)",
    );
    // As Notepad saves it.
    fs::write(
        folder.path().join("a.comp"),
        format!("\u{feff}{}", counting.replace('\n', "\r\n")),
    )?;
    for (steps, mode) in [(1, "fences"), (2, "async-compute"), (3, "async-compute")] {
        let options = format!(
            "--shader a.comp {SMALL} --frames 3 --steps {steps} --mode {mode} --screenshot a.png --validate --json"
        );
        json_of(&run(folder.path(), &options).output()?);
        assert_eq!(
            middle_pixel(&folder.path().join("a.png")),
            [33 * steps, 33 * steps - 1, 0]
        );
    }
    Ok(())
}

#[test]
fn a_shader_that_does_not_fit_is_refused_with_the_cause() -> std::io::Result<()> {
    let folder = scratch();
    let bare = |declarations: &str| format!("#version 450\n{declarations}\nvoid main() {{}}\n");
    let slow =
        "vec4 slow(vec4 v) { for (int i = 0; i < 60000; i++) v = sin(v) + cos(v.yzwx); return v; }";
    let all_pairs = "vec4 all_pairs() { vec4 v = vec4(0); for (uint i = 0; i < grid.size.x * grid.size.y; i++) v = sin(v + previous[i]); return v; }";
    for (source, message) in [
        (
            painting(
                &format!("layout(local_size_x = 8) in; {all_pairs}"),
                "all_pairs()",
            ),
            "Windows resets a GPU",
        ),
        (painting("", "vec4(oops)"), "a.comp:7: error: 'oops'"),
        (
            painting("#include \"gone.glsl\"", "vec4(1)"),
            "cannot read gone.glsl",
        ),
        (painting("#include \"a.comp\"", "vec4(1)"), "a.comp"),
        (String::new(), "a.comp"),
        ("not a shader".into(), "a.comp:1: error"),
        (bare("#include \"inflight.glsl\""), "it writes to no buffer"),
        (
            painting(
                "layout(set = 2, binding = 0) buffer B { float b; } many[2];",
                "vec4(many[1].b)",
            ),
            "set 2, binding 0 (many) cannot be supplied: it is an array of descriptors",
        ),
        (
            painting(
                "layout(set = 40, binding = 0) buffer B { float b; };",
                "vec4(b)",
            ),
            "maxBoundDescriptorSets",
        ),
        (
            painting("layout(set = 1, binding = 1) uniform B { vec4 b; };", "b"),
            "are both at set 1, binding 1",
        ),
        (
            painting(
                "layout(local_size_x = 1024, local_size_y = 2) in;",
                "vec4(1)",
            ),
            "maxComputeWorkGroupInvocations",
        ),
        (
            painting("layout(local_size_x = 4096) in;", "vec4(1)"),
            "ComputeWorkGroupSize",
        ),
        (
            painting("shared vec4 tile[99999];", "tile[cell]"),
            "maxComputeSharedMemorySize",
        ),
        (
            painting(
                &format!("layout(local_size_x = 8) in; {slow}"),
                "slow(previous[cell])",
            ),
            "Windows resets a GPU",
        ),
    ] {
        fs::write(folder.path().join("a.comp"), source)?;
        assert_fails(&mut run(folder.path(), "--shader a.comp"), 2, message);
    }
    Ok(())
}

#[test]
fn a_save_reloads_and_an_error_leaves_the_last_good_shader_running() -> std::io::Result<()> {
    let folder = scratch();
    let file = |name| folder.path().join(name);
    fs::write(file("a.comp"), painting("#include \"color.glsl\"", "COLOR"))?;
    fs::write(file("color.glsl"), "const vec4 COLOR = vec4(1, 0, 0, 1);")?;
    let options = format!(
        "--shader a.comp {SMALL} --mode async-compute --seconds 500 --fps-cap 200 --csv a.csv --screenshot a.png --validate --json"
    );
    let mut running = common::Running::start(
        run(folder.path(), &options).stderr(Stdio::from(fs::File::create(file("log"))?)),
    );
    let frames = || common::rows(&file("a.csv")).len();
    let logged = |text: &str| {
        eventually(text, || {
            fs::read_to_string(file("log"))
                .ok()
                .filter(|log| log.contains(text))
        })
    };
    eventually("frames", || (frames() > 0).then_some(()));

    // As editors do that write a new file and rename it.
    fs::write(file("new"), "const vec4 COLOR = vec4(0, 1, 0, 1.0);")?;
    fs::rename(file("new"), file("color.glsl"))?;
    logged("Reloaded a.comp");
    // A new binding gets a buffer, and the cells keep theirs.
    let with_buffer = "layout(set = 2, binding = 0) buffer Extra { float extra[]; };\n\
        #define COLOR vec4(0, previous[cell].g + 0 * extra[cell], 1, 1)";
    fs::write(file("color.glsl"), with_buffer)?;
    logged("Reloaded a.comp\nReloaded a.comp");
    fs::write(file("color.glsl"), "\nconst vec4 COLOR = blue;")?;
    logged("color.glsl:2: error: 'blue'");
    let before = frames();
    eventually("more frames", || (frames() > before + 20).then_some(()));

    running.signal("INT");
    assert_eq!(running.finish().1["validation_errors"], 0);
    assert_eq!(middle_pixel(&file("a.png")), [0, 255, 255]);
    Ok(())
}
