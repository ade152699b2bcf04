//! The kinds of number that buffers and images hold.

use anyhow::{Context as _, Result};
use std::fmt;

/// Mirrors `shaders/number.glsl`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Float,
    Unsigned,
    Signed,
    /// An image's integer that stands for 0 to 1.
    Unorm,
    /// An image's integer that stands for -1 to 1.
    Snorm,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Number {
    pub class: Class,
    pub bytes: usize,
}

impl Number {
    pub const U32: Self = Self::new(Class::Unsigned, 4);

    pub const fn new(class: Class, bytes: usize) -> Self {
        Self { class, bytes }
    }

    pub fn is_integer(self) -> bool {
        matches!(self.class, Class::Unsigned | Class::Signed)
    }

    /// The one word in which `shaders/number.glsl` takes it.
    pub fn code(self) -> u32 {
        (self.bytes as u32) << 8 | self.class as u32
    }

    /// The range of its bits, read as an integer.
    pub fn range(self) -> std::ops::RangeInclusive<i128> {
        let values = 1i128 << (8 * self.bytes);
        match self.class {
            Class::Signed | Class::Snorm => -values / 2..=values / 2 - 1,
            _ => 0..=values - 1,
        }
    }

    /// The bits of the nearest value that it can hold.
    pub fn bits(self, value: f64) -> u64 {
        let (least, most) = self.range().into_inner();
        let whole = |value: f64| (value as i128).clamp(least, most) as u64;
        match (self.class, self.bytes) {
            (Class::Float, 2) => half::f16::from_f64(value).to_bits().into(),
            (Class::Float, 4) => (value as f32).to_bits().into(),
            (Class::Float, _) => value.to_bits(),
            (Class::Unsigned | Class::Signed, _) => whole(value),
            (Class::Unorm | Class::Snorm, _) => whole((value * most as f64).round()),
        }
    }

    /// The bits of a value that a user has typed.
    pub fn parse(self, text: &str) -> Result<u64> {
        let bits = match text.trim() {
            "true" => Some(self.bits(1.0)),
            "false" => Some(0),
            text if self.is_integer() => (text.parse().ok())
                .filter(|whole| self.range().contains(whole))
                .map(|whole: i128| whole as u64),
            text => text.parse().ok().map(|value| self.bits(value)),
        };
        bits.with_context(|| format!("{text:?} is not a value of type {self}"))
    }

    pub fn write(self, bits: u64, target: &mut [u8]) {
        target[..self.bytes].copy_from_slice(&bits.to_le_bytes()[..self.bytes]);
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let class = match self.class {
            Class::Float => "f",
            Class::Unsigned => "u",
            Class::Signed => "i",
            Class::Unorm => "unorm",
            Class::Snorm => "snorm",
        };
        write!(f, "{class}{}", 8 * self.bytes)
    }
}
