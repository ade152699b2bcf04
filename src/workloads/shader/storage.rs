//! A buffer or an image of a user's shader, and its first contents.

use super::spirv::Field;
use super::supply::{Supply, Usage};
use super::values::{Moment, Value};
use crate::engine::vulkan::{Binding, Buffer, Commands, Gpu, Image};
use anyhow::Result;
use ash::vk;
use std::sync::Arc;

/// A seeded array repeats after at most this many bytes, so that a large one is quick to seed.
const PERIOD_BYTES: u64 = 16 << 20;

enum Object {
    Buffer(Buffer),
    Image(Image),
}

pub struct Storage {
    object: Object,
    /// The first contents, or their first period.
    seed: Buffer,
    /// The bytes at the start that are not repeated.
    head_bytes: usize,
    pub bytes: usize,
}

/// The bytes that the CPU writes to seed a supply.
pub fn seed_bytes(supply: &Supply, extent: [u32; 3]) -> u64 {
    match (&supply.block.array, supply.usage, &supply.data) {
        (Some(array), Usage::Buffer, None) => {
            let period = (PERIOD_BYTES / array.stride).max(1);
            supply.block.bytes_with(supply.elements(extent).min(period))
        }
        _ => supply.bytes(extent),
    }
}

impl Storage {
    pub fn new(gpu: &Arc<Gpu>, supply: &Supply, extent: [u32; 3]) -> Result<Self> {
        let (name, bytes) = (supply.name(), supply.bytes(extent) as usize);
        let mut seed = Buffer::staging(gpu, name, seed_bytes(supply, extent) as usize)?;
        write_contents(supply, extent, seed.bytes_mut()?)?;
        Ok(Self {
            object: match supply.usage {
                Usage::Image(format, dimensions) => {
                    Object::Image(Image::storage(gpu, name, format, &extent[..dimensions])?)
                }
                _ => Object::Buffer(Buffer::storage(gpu, name, bytes)?),
            },
            seed,
            head_bytes: supply.block.bytes as usize,
            bytes,
        })
    }

    pub fn binding(&self) -> Binding<'_> {
        match &self.object {
            Object::Buffer(buffer) => Binding::Storage(buffer),
            Object::Image(image) => Binding::StorageImage(image),
        }
    }

    pub fn buffer(&self) -> Option<&Buffer> {
        match &self.object {
            Object::Buffer(buffer) => Some(buffer),
            Object::Image(_) => None,
        }
    }

    pub fn reset(&self, commands: &Commands) {
        if let Object::Image(image) = &self.object {
            commands.transition(image, vk::ImageLayout::UNDEFINED, vk::ImageLayout::GENERAL);
        }
        self.load(commands, (&self.seed, 0));
        let (Some(buffer), mut filled) = (self.buffer(), self.seed.size()) else {
            return;
        };
        while filled < self.bytes {
            let repeated = filled - self.head_bytes;
            commands.barrier();
            commands.copy_part((buffer, self.head_bytes), (buffer, filled), repeated);
            filled += repeated;
        }
    }

    /// Replaces the contents with those of a buffer, from an offset.
    pub fn load(&self, commands: &Commands, from: (&Buffer, usize)) {
        match &self.object {
            Object::Buffer(buffer) => commands.copy_part(from, (buffer, 0), self.bytes),
            Object::Image(image) => commands.write_image(from, image),
        }
    }

    /// Copies the contents into a buffer, at an offset.
    pub fn store(&self, commands: &Commands, to: (&Buffer, usize)) {
        match &self.object {
            Object::Buffer(buffer) => commands.copy_part((buffer, 0), to, self.bytes),
            Object::Image(image) => commands.read_image(image, 0..image.depth, to),
        }
    }

    /// As [`Self::store`], but of a 3D image only the middle slice.
    pub fn store_slice(&self, commands: &Commands, to: &Buffer) {
        match &self.object {
            Object::Image(image) => {
                commands.read_image(image, image.depth / 2..image.depth / 2 + 1, (to, 0))
            }
            Object::Buffer(_) => self.store(commands, (to, 0)),
        }
    }

    /// Passes the contents to `take` piece by piece. No frame may be in flight.
    pub fn read_back(&self, gpu: &Arc<Gpu>, mut take: impl FnMut(&[u8])) -> Result<()> {
        if let Some(buffer) = self.buffer() {
            return buffer.read_back(take);
        }
        let copy = Buffer::readback(gpu, "a copy for the CPU", self.bytes)?;
        gpu.run_once(|commands| self.store(commands, (&copy, 0)))?;
        take(copy.bytes()?);
        Ok(())
    }
}

/// Writes a supply's first contents, as far as `target` reaches.
pub fn write_contents(supply: &Supply, extent: [u32; 3], target: &mut [u8]) -> Result<()> {
    target.fill(0);
    if let Some(file) = &supply.data {
        file.read_into(target)?;
    } else {
        let (head, elements) = target.split_at_mut(supply.block.bytes as usize);
        let mut noise =
            Noise(u64::from(supply.resource.set) << 48 | u64::from(supply.resource.binding) << 32);
        // Integers outside the open array are counters more often than data, so they start at zero.
        let floats = supply
            .block
            .fields
            .iter()
            .filter(|field| !field.number.is_integer());
        for field in floats.filter(|_| supply.fill.is_none()) {
            noise.fill(field, 0, head);
        }
        if let Some(array) = &supply.block.array {
            for field in &array.fields {
                let given = supply
                    .fill
                    .as_ref()
                    .map(|text| Value::parse(text, field))
                    .transpose()?;
                let bound = (supply.elements(extent)).min(*field.number.range().end() as u64);
                for element in elements.chunks_exact_mut(array.stride as usize) {
                    match &given {
                        Some(value) => value.write(field, extent, Moment::default(), element),
                        None => noise.fill(field, bound, element),
                    }
                }
            }
        }
    }
    supply.values.write(extent, target);
    Ok(())
}

/// The SplitMix64 generator.
struct Noise(u64);

impl Noise {
    /// From 0 to just under 1, in steps that an `f32` holds exactly.
    fn next(&mut self) -> f64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let bits = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        (bits >> (64 - f32::MANTISSA_DIGITS)) as f64 / f64::from(1u32 << f32::MANTISSA_DIGITS)
    }

    /// Integers stay under `bound`, so that they can serve as indices.
    fn fill(&mut self, field: &Field, bound: u64, target: &mut [u8]) {
        let scale = if field.number.is_integer() {
            bound as f64
        } else {
            1.0
        };
        for index in 0..field.count() {
            let bits = field.number.bits(self.next() * scale);
            field
                .number
                .write(bits, &mut target[field.offset_of(index)..]);
        }
    }
}
