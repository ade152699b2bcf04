//! Parsers for option values. Each refusal names what is valid.

use crate::engine::vulkan::Extension;
use ash::vk;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use std::fmt::Display;
use std::ops::RangeInclusive;
use std::str::FromStr;

const SIDES: RangeInclusive<u32> = 1..=8192;

pub fn within<T>(range: RangeInclusive<T>) -> impl Fn(&str) -> Result<T, String> + Clone
where
    T: FromStr + PartialOrd + Display + Clone,
{
    move |text| {
        let value = text.parse().ok().filter(|value| range.contains(value));
        let kind = if "0.5".parse::<T>().is_ok() {
            "number"
        } else {
            "whole number"
        };
        value.ok_or_else(|| {
            format!(
                "expected a {kind} in the range {} to {}",
                range.start(),
                range.end()
            )
        })
    }
}

pub fn one_of<T, const N: usize>(
    choices: [T; N],
    name: fn(T) -> &'static str,
) -> impl TypedValueParser<Value = T>
where
    T: Copy + Send + Sync + 'static,
{
    PossibleValuesParser::new(choices.map(name)).try_map(move |text| {
        choices
            .into_iter()
            .find(|&choice| name(choice) == text)
            .ok_or("not a choice")
    })
}

pub fn resolution(text: &str) -> Result<vk::Extent2D, String> {
    let side = |text| within(SIDES)(text).ok();
    let extent = text
        .split_once(['x', 'X'])
        .and_then(|(width, height)| side(width).zip(side(height)));
    extent
        .map(|(width, height)| vk::Extent2D { width, height })
        .ok_or_else(|| {
            format!(
                "expected WIDTHxHEIGHT, each in the range {} to {}",
                SIDES.start(),
                SIDES.end()
            )
        })
}

/// With or without its prefix, since the same extension goes by both `EXT` and `KHR`.
pub fn extension(text: &str) -> Result<Extension, String> {
    let bare = |name: &str| {
        let name = name.to_lowercase().replace('-', "_");
        name.trim_start_matches("vk_")
            .trim_start_matches("ext_")
            .trim_start_matches("khr_")
            .to_owned()
    };
    let found = Extension::ALL
        .into_iter()
        .find(|extension| bare(extension.name()) == bare(text));
    found.ok_or_else(|| {
        format!(
            "expected one of {}",
            Extension::ALL.map(Extension::name).join(", ")
        )
    })
}
