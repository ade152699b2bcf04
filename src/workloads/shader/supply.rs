//! What one binding of a user's shader is supplied with.

use super::data::DataFile;
use super::format;
use super::spirv::{Block, Resource, ResourceKind};
use super::values::Values;
use crate::printable::shown;
use anyhow::{Result, bail, ensure};
use ash::vk;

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
    pub fn new(resource: Resource) -> Result<Self> {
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
    pub fn elements_in_file(&self) -> Option<u64> {
        let after_fields = self.data.as_ref()?.bytes.checked_sub(self.block.bytes)?;
        Some(after_fields / self.block.array.as_ref()?.stride)
    }

    pub fn check_file(&self, extent: [u32; 3]) -> Result<()> {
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
