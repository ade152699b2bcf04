//! Each workload against the CPU, on a real device under the validation layer.

use super::{Options, factory, fft::Transform};
use crate::engine::Trial;
use crate::engine::vulkan::{Buffer, Gpu, Instance};
use crate::timing::Settings;
use anyhow::{Context as _, Result};
use ash::vk;
use bytemuck::Pod;
use rustfft::{FftPlanner, num_complex::Complex};
use std::f64::consts::TAU;
use std::sync::Arc;

/// One element, a ragged end, and with [`small_bindings`] several parts.
const SIZES: [u32; 3] = [1, 1027, 40_003];

fn small_bindings(limits: &mut vk::PhysicalDeviceLimits) {
    limits.max_storage_buffer_range = 1 << 16;
}

/// Runs `test` on a device that claims lower limits than it has.
pub(super) fn validated(
    lower: fn(&mut vk::PhysicalDeviceLimits),
    test: impl FnOnce(&Arc<Gpu>) -> Result<()>,
) -> Result<()> {
    let instance = Instance::new(None, true, &[])?;
    let (mut gpu, _) = Gpu::new(&instance, None, None)?;
    lower(
        &mut Arc::get_mut(&mut gpu)
            .context("the device is shared")?
            .adapter
            .limits,
    );
    test(&gpu)?;
    drop(gpu);
    assert_eq!(
        instance.validation_errors().map(|errors| errors.count()),
        Some(0)
    );
    Ok(())
}

pub(super) fn trial(
    gpu: &Arc<Gpu>,
    workload: &'static str,
    size: u32,
    options: Options,
) -> Result<Trial> {
    let options = Options {
        size: super::SharedSize::new(Some(size)),
        ..options
    };
    let workloads = factory(
        options,
        &Settings {
            workload,
            ..Settings::default()
        },
    );
    Trial::new(gpu, |pass| workloads.make(workload, gpu, pass))
}

fn contents<T: Pod>(buffer: &Buffer) -> Result<Vec<T>> {
    let mut bytes = buffer.bytes().unwrap_or_default().to_vec();
    if bytes.is_empty() {
        buffer.read_back(|piece| bytes.extend(piece))?;
    }
    Ok(bytes
        .chunks_exact(size_of::<T>())
        .map(bytemuck::pod_read_unaligned)
        .collect())
}

pub(super) fn buffer<T: Pod>(trial: &Trial, index: usize) -> Result<Vec<T>> {
    contents(trial.buffers()[index])
}

pub(super) fn assert_close(got: &[f32], expected: impl IntoIterator<Item = f64>, what: &str) {
    assert!(
        got.iter().any(|value| value.abs() > 1e-3),
        "{what} is all zero"
    );
    for (index, (&got, expected)) in got.iter().zip(expected).enumerate() {
        assert!(
            (f64::from(got) - expected).abs() < 1e-4,
            "{what}[{index}] is {got}, not {expected}"
        );
    }
}

#[test]
fn saxpy_matches_the_cpu() -> Result<()> {
    validated(small_bindings, |gpu| {
        for size in SIZES {
            let mut trial = trial(gpu, "saxpy", size, Options::default())?;
            let (x, y) = (buffer::<f32>(&trial, 0)?, buffer::<f32>(&trial, 1)?);
            assert!(x.len() >= size as usize && x[x.len() * 9 / 10] != 0.0);
            trial.work.steps = 3;
            let mut a = 0.0;
            for seconds in [0.0, 0.5] {
                trial.frame(seconds)?;
                a += 3.0 * Trial::DT_SECONDS * (seconds * TAU / 6.0).cos();
            }
            let expected = x
                .iter()
                .zip(y)
                .map(|(&x, y)| a * f64::from(x) + f64::from(y));
            assert_close(&buffer(&trial, 1)?, expected, "y");
        }
        Ok(())
    })
}

#[test]
fn particles_match_the_cpu() -> Result<()> {
    validated(small_bindings, |gpu| {
        for size in [1, 5003] {
            let mut trial = trial(gpu, "particles", size, Options::default())?;
            let mut stars: Vec<_> = buffer::<[f32; 8]>(&trial, 0)?
                .into_iter()
                .map(|star| star.map(f64::from))
                .collect();
            assert!(
                stars.iter().all(|star| star[3] > 0.0),
                "every star is seeded"
            );
            trial.work.steps = 2;
            for seconds in [0.0, 3.0, 7.0] {
                trial.frame(seconds)?;
                let dt = Trial::DT_SECONDS * (1.0 + 0.15 * (seconds * TAU / 20.0).sin());
                for star in &mut stars {
                    for axis in [0, 1, 2, 0, 1, 2] {
                        let halfway = star[axis] + 0.5 * dt * star[axis + 4];
                        star[axis + 4] -= dt * star[3] * star[3] * halfway;
                        star[axis] = halfway + 0.5 * dt * star[axis + 4];
                    }
                }
            }
            assert_close(
                &buffer(&trial, 0)?,
                stars.into_iter().flatten(),
                "the stars",
            );
        }
        Ok(())
    })
}

#[test]
fn histogram_matches_the_cpu_at_any_contention() -> Result<()> {
    validated(small_bindings, |gpu| {
        for (size, contention_percent) in SIZES
            .into_iter()
            .zip([0.0; 3])
            .chain([(40_003, 50.0), (40_003, 100.0)])
        {
            let mut trial = trial(
                gpu,
                "histogram",
                size,
                Options {
                    contention_percent,
                    ..Options::default()
                },
            )?;
            (0..3).try_for_each(|_| trial.frame(0.0).map(drop))?;
            let mut expected = vec![0u32; 256];
            for value in &buffer::<u32>(&trial, 0)?[..size as usize] {
                expected[(*value as usize + 2) % 256] += 1;
            }
            assert_eq!(buffer::<u32>(&trial, 1)?, expected);
            let crowded_percent = 100.0 * expected[130] as f32 / size as f32;
            assert!(
                size == 1 || (crowded_percent - contention_percent).abs() < 2.0,
                "{crowded_percent}"
            );
        }
        Ok(())
    })
}

#[test]
fn stream_returns_what_the_cpu_would_filter() -> Result<()> {
    validated(small_bindings, |gpu| {
        for size in SIZES {
            let mut trial = trial(gpu, "stream", size, Options::default())?;
            trial.frame(0.0)?;
            let first = buffer::<f32>(&trial, 0)?;
            trial.frame(0.0)?;
            let sent = buffer::<f32>(&trial, 0)?;
            assert_eq!(sent[0], first[1], "each frame sends new samples");
            let expected = sent[..size as usize].chunks(1024).flat_map(|block| {
                (0..block.len()).map(|index| {
                    let tap = |offset: isize| {
                        let sample =
                            block[index.saturating_add_signed(offset).min(block.len() - 1)];
                        (8 - offset.abs()) as f64 * f64::from(sample) / 64.0
                    };
                    (-7..8).map(tap).sum()
                })
            });
            assert_close(&buffer(&trial, 1)?, expected, "the result");
        }
        Ok(())
    })
}

/// The error's energy as a share of the spectrum's, both as roots.
fn fft_error(points: u32, signal: &[[f32; 2]], spectrum: &[[f32; 2]]) -> f64 {
    let complex = |&[re, im]: &[f32; 2]| Complex::new(f64::from(re), f64::from(im));
    let mut expected: Vec<_> = signal.iter().map(complex).collect();
    FftPlanner::new()
        .plan_fft_forward(points as usize)
        .process(&mut expected);
    let error: f64 = expected
        .iter()
        .zip(spectrum)
        .map(|(expected, got)| (expected - complex(got)).norm_sqr())
        .sum();
    (error / expected.iter().map(Complex::norm_sqr).sum::<f64>()).sqrt()
}

fn check_transforms(gpu: &Arc<Gpu>, sizes: impl IntoIterator<Item = (u32, u32)>) -> Result<()> {
    for (log_points, batch) in sizes {
        let count = batch << log_points;
        let noise = |index: u32| {
            (index
                .wrapping_mul(index ^ 0x9e37_79b9)
                .wrapping_mul(0x85eb_ca6b)
                >> 8) as f32
                / 8e6
                - 1.0
        };
        let signal: Vec<_> = (0..count)
            .map(|index| [noise(2 * index), noise(2 * index + 1)])
            .collect();
        let bytes = size_of_val(signal.as_slice());
        let (mut staged, from, to) = (
            Buffer::staging(gpu, "a", bytes)?,
            Buffer::storage(gpu, "b", bytes)?,
            Buffer::storage(gpu, "c", bytes)?,
        );
        staged.write(0, bytemuck::cast_slice(&signal))?;
        let transform = Transform::new(gpu, 1 << log_points, batch, &from, &to)?;
        gpu.run_once(|commands| {
            commands.copy_buffer(&staged, &from);
            commands.barrier();
            transform.record(commands);
        })?;
        let error = fft_error(1 << log_points, &signal, &contents(&to)?);
        assert!(
            error < 2e-6,
            "{batch} of 2^{log_points} points are off by {error}"
        );
    }
    Ok(())
}

#[test]
fn fft_matches_rustfft_at_every_size() -> Result<()> {
    // Batches that fill no whole workgroup, and one that fills several.
    let small = (1..=16)
        .map(|log_points| (log_points, 3))
        .chain([(3, 1001)]);
    validated(
        |_| (),
        |gpu| {
            check_transforms(
                gpu,
                small.chain((17..=22).map(|log_points| (log_points, 1))),
            )
        },
    )
}

#[test]
fn fft_fits_the_least_that_vulkan_promises() -> Result<()> {
    let least = |limits: &mut vk::PhysicalDeviceLimits| {
        (
            limits.max_compute_shared_memory_size,
            limits.max_compute_work_group_invocations,
        ) = (16 << 10, 128);
    };
    validated(least, |gpu| {
        check_transforms(gpu, [(11, 2), (12, 2), (19, 1)])
    })
}

#[test]
fn the_fft_workload_transforms_its_own_signal() -> Result<()> {
    validated(
        |_| (),
        |gpu| {
            let mut trial = trial(gpu, "fft", 64, Options::default())?;
            trial.frame(1.0)?;
            let signal = buffer(&trial, 0)?;
            trial.frame(2.0)?;
            assert!(fft_error(64, &signal, &buffer(&trial, 1)?) < 2e-6);
            assert_ne!(
                signal,
                buffer::<[f32; 2]>(&trial, 0)?,
                "the signal moves on"
            );
            Ok(())
        },
    )
}

#[test]
fn a_size_that_cannot_be_split_is_refused_with_the_limit() -> Result<()> {
    validated(small_bindings, |gpu| {
        let refusal = trial(gpu, "fft", 1 << 14, Options::default())
            .err()
            .context("it ran")?
            .to_string();
        assert!(
            refusal.contains("maxStorageBufferRange") && refusal.ends_with("from 2 to 8192"),
            "{refusal}"
        );
        Ok(())
    })
}
