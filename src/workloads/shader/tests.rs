//! Users' shaders against the CPU, on a real device under the validation layer.

use super::spirv::Module;
use super::{ShaderFile, ShaderOptions};
use crate::engine::Trial;
use crate::engine::vulkan::Gpu;
use crate::workloads::Options;
use crate::workloads::tests::{assert_close, buffer, trial, validated};
use anyhow::{Context as _, Result};
use std::path::Path;
use std::sync::{Arc, Mutex};

fn kernel(gpu: &Arc<Gpu>, name: &str, size: u32, for_shader: ShaderOptions) -> Result<Trial> {
    let file = ShaderFile::read(&Path::new("tests/kernels").join(name))?;
    let options = Options {
        shader: Some(Arc::new(Mutex::new(file))),
        frozen_shader: true,
        for_shader,
        ..Options::default()
    };
    trial(gpu, "shader", size, options)
}

fn setting(values: &[(&str, &str)]) -> ShaderOptions {
    let set = values
        .iter()
        .map(|&(name, value)| (name.into(), value.into()))
        .collect();
    ShaderOptions {
        set,
        ..ShaderOptions::default()
    }
}

#[test]
fn saxpy_from_glslc_matches_the_cpu() -> Result<()> {
    validated(
        |_| (),
        |gpu| {
            // The largest is longer than the seed's period.
            for size in [1, 1027, (1 << 20) + 77] {
                let mut trial = kernel(gpu, "saxpy.spv", size, setting(&[("a", "-0.25")]))?;
                let (x, y) = (buffer::<f32>(&trial, 0)?, buffer::<f32>(&trial, 1)?);
                assert!(x.len() == 4 * size as usize && x != y);
                assert!(x.iter().all(|x| (0.0..1.0).contains(x)) && x[x.len() - 1] > 0.0);
                trial.work.steps = 3;
                trial.frame(0.0)?;
                let expected = x.iter().zip(y).map(|(&x, y)| f64::from(y - 0.75 * x));
                assert_close(&buffer(&trial, 1)?, expected, "y");
            }
            Ok(())
        },
    )
}

#[test]
fn a_product_from_slang_matches_the_cpu() -> Result<()> {
    const SIDE: usize = 13;
    validated(
        |_| (),
        |gpu| {
            let options = ShaderOptions {
                entry: Some("multiply".into()),
                ..setting(&[("tuning.scale", "7,0.5")])
            };
            let mut trial = kernel(gpu, "product.spv", (SIDE * SIDE) as u32, options)?;
            trial.frame(0.0)?;
            let (left, right) = (buffer::<f32>(&trial, 0)?, buffer::<f32>(&trial, 1)?);
            let expected = (0..SIDE * SIDE).map(|at| {
                let terms =
                    (0..SIDE).map(|k| left[at / SIDE * SIDE + k] * right[k * SIDE + at % SIDE]);
                0.5 * f64::from(terms.sum::<f32>())
            });
            assert_close(&buffer(&trial, 2)?, expected, "the product");
            Ok(())
        },
    )
}

#[test]
fn swapped_bodies_from_naga_match_the_cpu() -> Result<()> {
    validated(
        |_| (),
        |gpu| {
            for (file, [dt, gravity], pair) in [
                (
                    "bodies-named.spv",
                    ["dt", "params.gravity"],
                    ["source", "moved"],
                ),
                ("bodies.spv", ["0.0@0", "0.0@16"], ["0.1", "0.2"]),
            ] {
                let options = ShaderOptions {
                    entry: Some("advance".into()),
                    swap: vec![pair.map(Into::into)],
                    ..setting(&[(dt, "0.5"), (gravity, "0,-2,1")])
                };
                let mut trial = kernel(gpu, file, 100, options)?;
                let mut bodies = buffer::<[f32; 8]>(&trial, 0)?;
                trial.work.steps = 3;
                (0..2).try_for_each(|_| trial.frame(0.0).map(drop))?;
                for body in &mut bodies {
                    for (axis, pull) in [0.0, -2.0, 1.0].into_iter().enumerate().cycle().take(6 * 3)
                    {
                        body[axis + 4] += 0.5 * pull;
                        body[axis] += 0.5 * body[axis + 4];
                    }
                }
                // The eighth float is padding.
                let unpadded = |bodies: Vec<[f32; 8]>| {
                    bodies
                        .iter()
                        .flat_map(|body| &body[..7])
                        .copied()
                        .collect::<Vec<_>>()
                };
                let expected = unpadded(bodies).into_iter().map(f64::from);
                assert_close(&unpadded(buffer(&trial, 1)?), expected, file);
            }
            Ok(())
        },
    )
}

#[test]
fn wide_types_take_their_data_from_a_file_and_their_constants_from_options() -> Result<()> {
    let weights = [1.5, -2.0, 0.25].map(|weight| half::f16::from_f32(weight).to_bits());
    let file = tempfile::NamedTempFile::new()?;
    std::fs::write(&file, bytemuck::cast_slice(&weights))?;
    validated(
        |_| (),
        |gpu| {
            let options = ShaderOptions {
                data: vec![("weights".into(), file.path().into())],
                ..setting(&[("GAIN", "4"), ("constant.0", "2")])
            };
            let mut trial = kernel(gpu, "wide.spv", 3, options)?;
            trial.frame(0.0)?;
            let expected = [6.0, -8.0, 1.0].map(|product| product + (2u64 << 33) as f64);
            assert_eq!(buffer::<f64>(&trial, 1)?, expected);
            Ok(())
        },
    )
}

#[test]
fn an_uploaded_buffer_starts_each_frame_afresh() -> Result<()> {
    validated(
        |_| (),
        |gpu| {
            let options = ShaderOptions {
                upload: vec!["y".into()],
                readback: vec!["y".into()],
                ..setting(&[("x", "2"), ("y", "1,2,3,4")])
            };
            let mut trial = kernel(gpu, "saxpy.spv", 5, options)?;
            (0..3).try_for_each(|_| trial.frame(0.0).map(drop))?;
            let (_, returned) = trial.work.transfers().download.context("no download")?;
            assert_eq!(
                returned.bytes()?,
                bytemuck::cast_slice::<_, u8>(&[[3f32, 4.0, 5.0, 6.0]; 5])
            );
            Ok(())
        },
    )
}

#[test]
fn a_feature_that_the_device_lacks_is_named() -> Result<()> {
    validated(
        |_| (),
        |gpu| {
            let module = Module::parse(include_bytes!("../../../tests/kernels/wide.spv"))?;
            let refusal = super::device::check_features(gpu, &Default::default(), &module);
            let refusal = refusal.err().context("it was accepted")?.to_string();
            assert!(
                refusal.contains("Float64 needs shaderFloat64, which"),
                "{refusal}"
            );
            Ok(())
        },
    )
}

#[test]
fn every_compilers_output_is_valid() -> Result<()> {
    let mut checked = 0;
    for entry in Path::new("assets/spirv")
        .read_dir()?
        .chain(Path::new("tests/kernels").read_dir()?)
    {
        let path = entry?.path();
        if path.extension().is_some_and(|extension| extension == "spv") {
            Module::parse(&std::fs::read(&path)?).context(path.display().to_string())?;
            checked += 1;
        }
    }
    assert!(checked > 40);
    Ok(())
}

#[test]
fn recursion_is_refused() -> Result<()> {
    // OpFunction, and an OpFunctionCall without arguments.
    const FUNCTION: u32 = 5 << 16 | 54;
    const CALL: u32 = 4 << 16 | 57;
    let mut words = Module::parse(include_bytes!("../../../tests/kernels/saxpy.spv"))?.words;
    let main = words
        .iter()
        .position(|&word| word == FUNCTION)
        .context("no function")?;
    let (call, before_return) = (
        [CALL, words[main + 1], words[3], words[main + 2]],
        words.len() - 2,
    );
    words.splice(before_return..before_return, call);
    words[3] += 1;
    let refusal = Module::parse(bytemuck::cast_slice(&words))
        .err()
        .context("it was accepted")?;
    assert!(
        format!("{refusal:#}").contains("calls itself"),
        "{refusal:#}"
    );
    Ok(())
}

#[test]
fn no_damaged_word_causes_a_panic_and_most_are_refused() -> Result<()> {
    let words = Module::parse(include_bytes!("../../../tests/kernels/bodies.spv"))?.words;
    let options = ShaderOptions {
        entry: Some("advance".into()),
        ..ShaderOptions::default()
    };
    let (mut tried, mut refused) = (0, 0);
    for index in 0..words.len() {
        for damaged in [0, u32::MAX, words[index] + 1] {
            let mut words = words.clone();
            if std::mem::replace(&mut words[index], damaged) != damaged {
                let module = Module::parse(bytemuck::cast_slice(&words));
                let plan = module.and_then(|module| super::plan::Plan::new(&module, &options));
                (tried, refused) = (tried + 1, refused + usize::from(plan.is_err()));
            }
        }
    }
    // The rest are mostly still valid, with another constant, name or offset.
    assert!(refused * 10 > tried * 9, "{refused} of {tried}");
    Ok(())
}
