//! Joins what a shader needs with the user's options, into what each binding is supplied with.

use super::data::DataFile;
use super::spirv::{self, Kernel, Module};
use super::supply::{Supply, Usage};
use super::values::{Value, Values};
use super::{ShaderOptions, grid};
use anyhow::{Context as _, Result, bail, ensure};
use std::collections::HashMap;

/// The value of `--show` that leaves the picture out.
const NO_PICTURE: &str = "none";

pub struct Plan {
    pub entry: String,
    pub local_size: [u32; 3],
    pub shared_bytes: u64,
    /// The ids and bytes of the specialization constants that were given.
    pub constants: Vec<(u32, Vec<u8>)>,
    pub supplies: Vec<Supply>,
    pub push: Values,
    pub push_bytes: u64,
    /// Whether set 0 is the engine's own, with the camera and the cursor.
    pub has_engine_uniforms: bool,
    pub is_grid: bool,
    /// The supply that the picture shows.
    pub shown: Option<usize>,
    pub extent: Option<[u32; 3]>,
    pub groups: Option<[u32; 3]>,
}

impl Plan {
    pub fn new(module: &Module, options: &ShaderOptions) -> Result<Self> {
        let (mut constants, mut specialized, mut others) = (Vec::new(), HashMap::new(), Vec::new());
        let known = spirv::constants(module);
        let label = |id| format!("constant.{id}");
        for (name, text) in &options.set {
            let Some(constant) = known
                .iter()
                .find(|own| own.name.as_ref() == Some(name) || label(own.id) == *name)
            else {
                others.push((name, text));
                continue;
            };
            let bits = constant
                .number
                .parse(text)
                .with_context(|| format!("--set {name}"))?;
            specialized.insert(constant.id, bits);
            constants.retain(|(id, _)| *id != constant.id);
            constants.push((
                constant.id,
                bits.to_le_bytes()[..constant.number.bytes].to_vec(),
            ));
        }
        let kernel = Kernel::reflect(module, options.entry.as_deref(), &specialized)?;
        let mut plan = Self {
            constants,
            extent: options.extent,
            groups: options.groups,
            ..Self::of_kernel(kernel)?
        };
        plan.apply(options)?;
        for (name, text) in others {
            if !plan
                .set(name, text)
                .with_context(|| format!("--set {name}"))?
            {
                let blocks = plan
                    .supplies
                    .iter()
                    .map(|own| &own.values)
                    .chain([&plan.push]);
                let names: Vec<_> = (blocks.flat_map(Values::labels))
                    .chain(
                        known
                            .iter()
                            .map(|own| own.name.clone().unwrap_or(label(own.id))),
                    )
                    .chain(plan.storages().map(|own| own.name().into()))
                    .collect();
                bail!(
                    "--set {name} is none of its values, which are {}",
                    names.join(", ")
                );
            }
        }
        Ok(plan)
    }

    fn of_kernel(mut kernel: Kernel) -> Result<Self> {
        let interface = grid::Interface::new()?;
        let (has_engine_uniforms, is_grid) = (
            interface.has_uniforms(&kernel),
            interface.adopt(&mut kernel),
        );
        kernel
            .resources
            .retain(|own| !has_engine_uniforms || own.set != grid::UNIFORMS.0);
        let push = kernel.push.unwrap_or_default();
        let supplies = kernel
            .resources
            .into_iter()
            .map(Supply::new)
            .collect::<Result<Vec<_>>>()?;
        let shown = supplies.iter().rposition(|own| own.resource.is_written);
        ensure!(
            shown.is_some(),
            "it writes to no buffer and no image, so a driver may skip all its work"
        );
        let mut plan = Self {
            entry: kernel.entry,
            local_size: kernel.local_size,
            shared_bytes: kernel.shared_bytes,
            constants: Vec::new(),
            supplies,
            push: Values::new(&["push".into()], &push, true),
            push_bytes: push.bytes.saturating_add(3) / 4 * 4,
            has_engine_uniforms,
            is_grid,
            shown,
            extent: None,
            groups: None,
        };
        if is_grid {
            let pair =
                [grid::PREVIOUS, grid::NEXT].map(|(set, binding)| format!("{set}.{binding}"));
            let [previous, next] = plan.swap(&pair)?;
            (plan.supplies[previous].fill, plan.shown) = (Some("0".into()), Some(next));
        }
        Ok(plan)
    }

    fn apply(&mut self, options: &ShaderOptions) -> Result<()> {
        for (name, length) in &options.length {
            let index = self.find("--length", name)?;
            let supply = &mut self.supplies[index];
            ensure!(
                supply.usage == Usage::Buffer && supply.block.array.is_some(),
                "--length {name} needs a buffer that ends in an array without a length"
            );
            supply.length = Some(*length);
        }
        for (name, path) in &options.data {
            let index = self.find("--data", name)?;
            let supply = &mut self.supplies[index];
            supply.data = Some(DataFile::open(path)?);
            supply.values = Values::new(&supply.resource.names, &supply.block, false);
        }
        for name in &options.upload {
            let index = self.find_storage("--upload", name)?;
            self.supplies[index].is_uploaded = true;
        }
        for name in &options.readback {
            let index = self.find_storage("--readback", name)?;
            self.supplies[index].is_read_back = true;
        }
        options
            .swap
            .iter()
            .try_for_each(|pair| self.swap(pair).map(drop))?;
        self.shown = match options.show.as_deref() {
            Some(NO_PICTURE) => None,
            Some(name) => Some(self.find_storage("--show", name)?),
            None => self.shown,
        };
        Ok(())
    }

    /// Returns whether anything has that name.
    fn set(&mut self, name: &str, text: &str) -> Result<bool> {
        let mut found = self.push.set(name, text)?;
        for supply in &mut self.supplies {
            if supply.values.set(name, text)? {
                found = true;
            } else if supply.resource.names.iter().any(|own| own == name) {
                let Supply { block, values, .. } = supply;
                for (field, value) in &mut values.fields {
                    *value = Some(Value::parse(text, field)?);
                }
                for field in block.array.iter().flat_map(|array| &array.fields) {
                    Value::parse(text, field)?;
                }
                ensure!(supply.data.is_none(), "--data gives its contents too");
                (supply.fill, found) = (Some(text.into()), true);
            }
        }
        Ok(found)
    }

    fn swap(&mut self, [first, second]: &[String; 2]) -> Result<[usize; 2]> {
        let (a, b) = (
            self.find_storage("--swap", first)?,
            self.find_storage("--swap", second)?,
        );
        let shape = |index: usize| {
            let Supply {
                usage,
                block,
                length,
                ..
            } = &self.supplies[index];
            (*usage, block.bytes, block.bytes_with(1), *length)
        };
        ensure!(
            a != b && shape(a) == shape(b),
            "--swap needs two bindings of the same kind and size, which {first} and {second} are not"
        );
        for (own, other) in [(a, b), (b, a)] {
            let earlier = self.supplies[own].partner.replace(other);
            ensure!(
                earlier.is_none_or(|earlier| earlier == other),
                "--swap names a binding twice"
            );
        }
        Ok([a, b])
    }

    fn find(&self, option: &str, name: &str) -> Result<usize> {
        let is_named = |&index: &usize| {
            self.supplies[index]
                .resource
                .names
                .iter()
                .any(|own| own == name)
        };
        if let [only] = (0..self.supplies.len())
            .filter(is_named)
            .collect::<Vec<_>>()[..]
        {
            return Ok(only);
        }
        let names: Vec<_> = self.supplies.iter().map(Supply::name).collect();
        bail!(
            "{option} {name} has to name one of the bindings that it uses: {}",
            names.join(", ")
        )
    }

    fn find_storage(&self, option: &str, name: &str) -> Result<usize> {
        let index = self.find(option, name)?;
        let is_storage = self.supplies[index].usage != Usage::Uniform;
        ensure!(
            is_storage,
            "{option} takes a buffer or an image, and {name} is a uniform block"
        );
        Ok(index)
    }

    pub fn storages(&self) -> impl Iterator<Item = &Supply> {
        self.supplies
            .iter()
            .filter(|own| own.usage != Usage::Uniform)
    }

    /// The supply whose buffer or image is bound in the place of `index` during `step`.
    pub fn bound_at(&self, index: usize, step: u64) -> usize {
        self.supplies[index]
            .partner
            .filter(|_| step % 2 == 1)
            .unwrap_or(index)
    }

    /// The size that the first data file implies.
    pub fn size_of_data(&self) -> Option<u32> {
        let mut sized = self.supplies.iter().filter(|own| own.length.is_none());
        let elements = sized.find_map(Supply::elements_in_file)?;
        Some(elements.clamp(1, u32::MAX.into()) as u32)
    }

    pub fn check_files(&self, extent: [u32; 3]) -> Result<()> {
        self.supplies
            .iter()
            .try_for_each(|supply| supply.check_file(extent))
    }

    /// The values that were not given, as `--set` would take them.
    pub fn assumed(&self, extent: [u32; 3]) -> Vec<String> {
        let push = Some(&self.push).filter(|_| !self.is_grid);
        let blocks = self.supplies.iter().map(|own| &own.values).chain(push);
        blocks.flat_map(|values| values.assumed(extent)).collect()
    }
}
