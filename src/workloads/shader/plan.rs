//! Joins what a shader needs with the user's options, into what each binding is supplied with.

use super::data::DataFile;
use super::spirv::{self, Block, Kernel, Module, Resource, ResourceKind};
use super::values::{Value, Values};
use super::{ShaderOptions, format, grid};
use crate::printable::shown;
use anyhow::{Context as _, Result, bail, ensure};
use ash::vk;
use std::collections::HashMap;

/// The value of `--show` that leaves the picture out.
const NO_PICTURE: &str = "none";
/// Tools pad a structure to a multiple of this, so a file that holds one may be that long.
const STRUCTURE_ALIGNMENT: u64 = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Usage {
    Buffer,
    Uniform,
    /// With its format and its number of dimensions.
    Image(vk::Format, usize),
}

/// What one binding gets.
#[derive(Clone, Debug, PartialEq)]
pub struct Supply {
    pub resource: Resource,
    pub usage: Usage,
    /// An image's texels count as an open array.
    pub block: Block,
    pub values: Values,
    /// The elements of its open array, if they do not follow the size.
    pub length: Option<u32>,
    pub data: Option<DataFile>,
    /// The value of every number that is not given one of its own. `None` for seeded numbers.
    pub fill: Option<String>,
    pub is_uploaded: bool,
    pub is_read_back: bool,
    /// The binding whose place it takes in every other step.
    pub partner: Option<usize>,
}

impl Supply {
    fn new(resource: Resource) -> Result<Self> {
        let (usage, block) = match &resource.kind {
            ResourceKind::Buffer(block) => (Usage::Buffer, block.clone()),
            ResourceKind::Uniform(block) => (Usage::Uniform, block.clone()),
            ResourceKind::Image(image) => {
                let (format, block) = format::texels(image)?;
                (Usage::Image(format, image.dimensions), block)
            }
        };
        Ok(Self {
            values: Values::new(&resource.names, &block, usage == Usage::Uniform),
            fill: (!resource.is_read).then(|| "0".into()),
            resource,
            usage,
            block,
            length: None,
            data: None,
            is_uploaded: false,
            is_read_back: false,
            partner: None,
        })
    }

    pub fn name(&self) -> &str {
        &self.resource.names[0]
    }

    /// Whether it can take over the buffer or image of `other`, which a reload has replaced.
    pub fn is_like(&self, other: &Self) -> bool {
        let place = |own: &Self| {
            (
                own.resource.set,
                own.resource.binding,
                own.usage,
                own.length,
            )
        };
        place(self) == place(other) && self.block == other.block
    }

    /// An image has the extent's first dimensions, and as many texels as those hold.
    pub fn elements(&self, extent: [u32; 3]) -> u64 {
        let dimensions = match self.usage {
            Usage::Image(_, dimensions) => dimensions,
            _ => extent.len(),
        };
        let sides = extent[..dimensions].iter().map(|&side| u64::from(side));
        self.length.map_or(sides.product(), u64::from)
    }

    pub fn bytes(&self, extent: [u32; 3]) -> u64 {
        self.block.bytes_with(self.elements(extent))
    }

    /// The number of whole elements in its file.
    fn elements_in_file(&self) -> Option<u64> {
        let after_fields = self.data.as_ref()?.bytes.checked_sub(self.block.bytes)?;
        Some(after_fields / self.block.array.as_ref()?.stride)
    }

    fn check_file(&self, extent: [u32; 3]) -> Result<()> {
        let Some(file) = &self.data else {
            return Ok(());
        };
        let (name, bytes) = (self.name(), self.bytes(extent));
        let (path, has) = (shown(&file.path), file.bytes);
        match &self.block.array {
            None => ensure!(
                (bytes..=bytes.next_multiple_of(STRUCTURE_ALIGNMENT)).contains(&has),
                "{path} has {has} bytes, but {name} takes {bytes}"
            ),
            Some(array) if has != bytes => {
                let whole = (self.elements_in_file())
                    .filter(|&count| count > 0 && self.block.bytes_with(count) == has);
                let advice = match (whole, self.usage) {
                    (Some(count), Usage::Buffer) => {
                        format!("; add --length {name}={count} if the file is right")
                    }
                    (Some(_), _) => "; give the image's sides with --extent".into(),
                    (None, _) => String::new(),
                };
                let (count, stride) = (self.elements(extent), array.stride);
                bail!(
                    "{path} has {has} bytes, but {name} takes {bytes}, for {count} elements of {stride} bytes{advice}"
                );
            }
            Some(_) => {}
        }
        Ok(())
    }
}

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
