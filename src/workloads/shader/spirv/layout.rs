//! Where the numbers of a buffer, a uniform block or the push constants lie.

use super::module::{Module, id, word};
use crate::workloads::shader::number::{Class, Number};
use anyhow::{Context as _, Result, bail, ensure};
use rspirv::dr::Instruction;
use rspirv::spirv::{Decoration, Op, Word};
use std::collections::HashMap;

/// Far more than any real block has. They bound the work that a damaged module can cause.
const MAX_DEPTH: usize = 32;
const MAX_MEMBERS: usize = 1 << 16;

/// A scalar, a vector or a matrix, or an array of one of them.
#[derive(Clone, Debug, PartialEq)]
pub struct Field {
    /// The names of the members that lead to it. It is empty if the compiler kept none.
    pub path: Vec<String>,
    pub offset: u64,
    pub number: Number,
    /// The count and the stride in bytes of each dimension, the outermost first.
    pub dimensions: Vec<(u64, u64)>,
    /// The columns and rows, if it is a matrix.
    pub matrix: Option<(u64, u64)>,
}

impl Field {
    /// How many numbers it holds.
    pub fn count(&self) -> u64 {
        self.dimensions.iter().map(|&(count, _)| count).product()
    }

    /// The offset of its `index`th number. A matrix counts column by column.
    pub fn offset_of(&self, mut index: u64) -> usize {
        let mut offset = self.offset;
        for &(count, stride) in self.dimensions.iter().rev() {
            offset += index % count * stride;
            index /= count;
        }
        offset as usize
    }

    /// Whether it has the same place and type, whatever its name.
    pub fn lies_as(&self, other: &Self) -> bool {
        (self.offset, self.number, &self.dimensions)
            == (other.offset, other.number, &other.dimensions)
    }

    fn end(&self) -> u64 {
        let spans =
            (self.dimensions.iter()).map(|&(count, stride)| (count - 1).saturating_mul(stride));
        spans.fold(self.offset + self.number.bytes as u64, u64::saturating_add)
    }
}

/// The array at a buffer's end, whose length the shader leaves open.
#[derive(Clone, Debug, PartialEq)]
pub struct OpenArray {
    pub name: Option<String>,
    pub stride: u64,
    /// The fields of one element, with offsets from its start.
    pub fields: Vec<Field>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Block {
    pub fields: Vec<Field>,
    /// The bytes before the open array, or of the whole block if there is none.
    pub bytes: u64,
    pub array: Option<OpenArray>,
}

impl Block {
    /// `integers` has the values of the constants that arrays take their lengths from.
    pub(super) fn of(
        module: &Module,
        integers: &HashMap<Word, u64>,
        ty: &Instruction,
    ) -> Result<Self> {
        let mut walk = Walk {
            module,
            integers,
            block: Self::default(),
            visited: 0,
        };
        walk.visit(ty, Place::default())?;
        let ends = walk.block.fields.iter().map(Field::end);
        let bytes = ends.fold(walk.block.bytes, u64::max);
        ensure!(
            walk.block.array.is_none() || bytes == walk.block.bytes,
            "a member lies past the start of its open array"
        );
        Ok(Self {
            bytes,
            ..walk.block
        })
    }

    /// Its size with this many elements in its open array.
    pub fn bytes_with(&self, elements: u64) -> u64 {
        let stride = self.array.as_ref().map_or(0, |array| array.stride);
        self.bytes.saturating_add(elements.saturating_mul(stride))
    }
}

/// What the enclosing types say about the one that is being visited.
#[derive(Clone, Default)]
struct Place {
    path: Vec<String>,
    offset: u64,
    dimensions: Vec<(u64, u64)>,
    matrix: Option<(u64, u64)>,
    /// The member whose decorations give a matrix's layout.
    member: (Word, Option<u32>),
    depth: usize,
}

struct Walk<'a> {
    module: &'a Module,
    integers: &'a HashMap<Word, u64>,
    block: Block,
    visited: usize,
}

impl Walk<'_> {
    fn visit(&mut self, ty: &Instruction, mut place: Place) -> Result<()> {
        let module = self.module;
        (self.visited, place.depth) = (self.visited + 1, place.depth + 1);
        ensure!(
            self.visited <= MAX_MEMBERS && place.depth <= MAX_DEPTH,
            "it has too many members"
        );
        let stride = || module.number((id(ty), None), Decoration::ArrayStride);
        match ty.class.opcode {
            Op::TypeStruct => return self.visit_members(ty, &place),
            Op::TypeRuntimeArray => return self.visit_open_array(ty, stride()?.into(), place),
            Op::TypeArray => {
                let length = self
                    .integers
                    .get(&word(ty, 1)?)
                    .filter(|&&length| length > 0);
                let length = *length.context("an array's length cannot be worked out")?;
                place.dimensions.push((length, stride()?.into()));
            }
            Op::TypeVector => {
                let bytes = number(module.operand(ty, 0)?)?.bytes;
                place.dimensions.push((word(ty, 1)?.into(), bytes as u64));
            }
            Op::TypeMatrix => {
                let column = module.operand(ty, 0)?;
                let scalar = module.operand(column, 0)?;
                let (columns, rows) = (word(ty, 1)?.into(), word(column, 1)?.into());
                let major = module
                    .number(place.member, Decoration::MatrixStride)?
                    .into();
                let minor = number(scalar)?.bytes as u64;
                place
                    .dimensions
                    .extend(match module.has(place.member, Decoration::RowMajor) {
                        true => [(columns, minor), (rows, major)],
                        false => [(columns, major), (rows, minor)],
                    });
                place.matrix = Some((columns, rows));
                return self.visit(scalar, place);
            }
            _ => return self.add(number(ty)?, place),
        }
        self.visit(module.operand(ty, 0)?, place)
    }

    fn add(&mut self, number: Number, place: Place) -> Result<()> {
        let field = self.block.fields.push_mut(Field {
            path: place.path,
            offset: place.offset,
            number,
            dimensions: place.dimensions,
            matrix: place.matrix,
        });
        let mut distances = field
            .dimensions
            .iter()
            .map(|&(_, stride)| stride)
            .chain([field.offset]);
        ensure!(
            distances.all(|bytes| bytes.is_multiple_of(number.bytes as u64)),
            "a member is not aligned"
        );
        let counts = field.dimensions.iter().map(|&(count, _)| count);
        let packed = counts.fold(number.bytes as u64, u64::saturating_mul);
        ensure!(
            packed <= field.end() - field.offset,
            "the elements of an array overlap"
        );
        Ok(())
    }

    fn visit_members(&mut self, ty: &Instruction, place: &Place) -> Result<()> {
        let module = self.module;
        // Slang wraps arrays and matrices in structures of its own.
        let is_wrapper = (module.name((id(ty), None)))
            .is_some_and(|name| name.starts_with("_Array_") || name.starts_with("_MatrixStorage_"));
        for index in 0..ty.operands.len() {
            let (member, mut place) = ((id(ty), Some(index as u32)), place.clone());
            let is_users =
                |name: &&str| !is_wrapper && !name.starts_with("__") && !name.starts_with('@');
            place
                .path
                .extend(module.name(member).filter(is_users).map(Into::into));
            place.offset += u64::from(module.number(member, Decoration::Offset)?);
            place.member = member;
            self.visit(module.operand(ty, index)?, place)?;
        }
        Ok(())
    }

    fn visit_open_array(&mut self, ty: &Instruction, stride: u64, place: Place) -> Result<()> {
        ensure!(
            place.dimensions.is_empty() && self.block.array.is_none(),
            "an open array is not at its end"
        );
        let outer = std::mem::take(&mut self.block);
        let element = Place {
            member: place.member,
            depth: place.depth,
            ..Place::default()
        };
        self.visit(self.module.operand(ty, 0)?, element)?;
        let Block { fields, array, .. } = std::mem::replace(&mut self.block, outer);
        ensure!(
            array.is_none()
                && !fields.is_empty()
                && fields.iter().all(|field| field.end() <= stride
                    && stride.is_multiple_of(field.number.bytes as u64)),
            "the elements of its open array overlap or are not aligned"
        );
        self.block.bytes = place.offset;
        self.block.array = Some(OpenArray {
            name: place.path.last().cloned(),
            stride,
            fields,
        });
        Ok(())
    }
}

pub(super) fn number(ty: &Instruction) -> Result<Number> {
    let class = match ty.class.opcode {
        Op::TypeFloat => Class::Float,
        Op::TypeInt if word(ty, 1)? == 1 => Class::Signed,
        Op::TypeInt => Class::Unsigned,
        _ => bail!("it holds an Op{}, which is not a number", ty.class.opname),
    };
    Ok(Number::new(class, word(ty, 0)? as usize / 8))
}
