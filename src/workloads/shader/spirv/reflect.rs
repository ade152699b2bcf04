//! What a compute entry point needs in order to run.

use super::layout::{Block, number};
use super::module::{Module, id, text, word};
use crate::workloads::shader::number::{Class, Number};
use anyhow::{Context as _, Result, bail, ensure};
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{
    BuiltIn, Decoration, Dim, ExecutionMode, ExecutionModel, ImageFormat, Op, StorageClass, Word,
};
use std::collections::{HashMap, HashSet};

/// The value of `OpTypeImage`'s operand `Sampled` for an image that is used without a sampler.
const STORAGE_IMAGE: u32 = 2;

#[derive(Clone, Debug, PartialEq)]
pub struct ImageType {
    pub dimensions: usize,
    pub format: ImageFormat,
    /// What the shader reads and writes, whatever the format.
    pub class: Class,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ResourceKind {
    Buffer(Block),
    Uniform(Block),
    Image(ImageType),
}

/// What is at one binding.
#[derive(Clone, Debug, PartialEq)]
pub struct Resource {
    pub set: u32,
    pub binding: u32,
    /// All that it may be called, the best first. The last is `SET.BINDING`.
    pub names: Vec<String>,
    pub kind: ResourceKind,
    pub is_read: bool,
    pub is_written: bool,
}

/// A specialization constant.
#[derive(Clone)]
pub struct Constant {
    pub id: u32,
    pub name: Option<String>,
    pub number: Number,
}

#[derive(Clone)]
pub struct Kernel {
    pub entry: String,
    pub local_size: [u32; 3],
    /// Those that the entry point uses, by set and binding.
    pub resources: Vec<Resource>,
    pub push: Option<Block>,
    pub shared_bytes: u64,
}

pub fn constants(module: &Module) -> Vec<Constant> {
    let constant = |instruction: &Instruction| {
        let target = (instruction.result_id?, None);
        Some(Constant {
            id: module.number(target, Decoration::SpecId).ok()?,
            name: module.name(target).map(Into::into),
            // A boolean is specialized as a 32-bit number.
            number: number(module.type_of(instruction).ok()?).unwrap_or(Number::U32),
        })
    };
    module.instructions.iter().filter_map(constant).collect()
}

impl Kernel {
    /// `specialized` has the bits of the specialization constants that were given, by their ids.
    pub fn reflect(
        module: &Module,
        entry: Option<&str>,
        specialized: &HashMap<u32, u64>,
    ) -> Result<Self> {
        let (entry, function) = choose_entry(module, entry)?;
        let (integers, used) = (integers(module, specialized), used_ids(module, function));
        let mut kernel = Self {
            entry: entry.into(),
            local_size: local_size(module, function, &integers)?,
            resources: Vec::new(),
            push: None,
            shared_bytes: 0,
        };
        let mut packed = HashMap::new();
        for variable in module.all(Op::Variable) {
            let (ty, is_used) = (
                module.operand(module.type_of(variable)?, 1)?,
                used.contains(&id(variable)),
            );
            match variable.operands[0] {
                // An unused block still tells which interface the shader was written for.
                Operand::StorageClass(StorageClass::PushConstant)
                    if is_used || kernel.push.is_none() =>
                {
                    kernel.push =
                        Some(Block::of(module, &integers, ty).context("its push constants")?);
                }
                Operand::StorageClass(StorageClass::Workgroup) if is_used => {
                    if packed.is_empty() {
                        packed = packed_sizes(module, &integers);
                    }
                    let bytes = packed.get(&id(ty)).copied().unwrap_or(0);
                    kernel.shared_bytes = kernel.shared_bytes.saturating_add(bytes);
                }
                Operand::StorageClass(
                    class @ (StorageClass::Uniform
                    | StorageClass::UniformConstant
                    | StorageClass::StorageBuffer),
                ) if is_used => kernel.add(resource(module, &integers, (variable, ty), class)?)?,
                _ => {}
            }
        }
        kernel.resources.sort_by_key(|own| (own.set, own.binding));
        Ok(kernel)
    }

    /// Several views of one buffer become one resource, with the layout that needs most room.
    fn add(&mut self, mut new: Resource) -> Result<()> {
        let mut resources = self.resources.iter_mut();
        let Some(known) = resources.find(|own| (own.set, own.binding) == (new.set, new.binding))
        else {
            self.resources.push(new);
            return Ok(());
        };
        match (&known.kind, &new.kind) {
            (ResourceKind::Buffer(old), ResourceKind::Buffer(block)) => {
                if block.bytes_with(1) > old.bytes_with(1) {
                    std::mem::swap(known, &mut new);
                }
            }
            (old, kind) => ensure!(
                old == kind,
                "{} and {} are both at set {}, binding {}; give each a binding of its own",
                known.names[0],
                new.names[0],
                new.set,
                new.binding
            ),
        }
        known.is_read |= new.is_read;
        known.is_written |= new.is_written;
        known.names.splice(1..1, new.names);
        Ok(())
    }
}

fn choose_entry<'a>(module: &'a Module, wanted: Option<&str>) -> Result<(&'a str, Word)> {
    let is_compute = |entry: &&Instruction| {
        entry.operands[0] == Operand::ExecutionModel(ExecutionModel::GLCompute)
    };
    let entries: Vec<_> = (module.all(Op::EntryPoint).filter(is_compute))
        .filter_map(|entry| Some((text(entry, 2)?, word(entry, 1).ok()?)))
        .collect();
    ensure!(!entries.is_empty(), "it has no compute entry point");
    // Slang exports an only entry point as `main`, but keeps the function's own name.
    let named = |name| {
        let mut entries = entries.iter();
        entries.find(|&&(own, function)| own == name || module.name((function, None)) == Some(name))
    };
    let found = match (wanted, &entries[..]) {
        (None, [only]) => Some(only),
        _ => named(wanted.unwrap_or("main")),
    };
    found.copied().with_context(|| {
        let names: Vec<_> = entries
            .iter()
            .map(|(name, _)| crate::printable::printable(name))
            .collect();
        format!(
            "choose one of its entry points with --entry: {}",
            names.join(", ")
        )
    })
}

/// Every id that `function`, or a function that it calls, refers to.
fn used_ids(module: &Module, function: Word) -> HashSet<Word> {
    let (mut used, mut unvisited) = (HashSet::from([function]), vec![function]);
    while let Some(function) = unvisited.pop() {
        let body = module.instructions[module.places[&function]..].iter();
        for instruction in body.take_while(|own| own.class.opcode != Op::FunctionEnd) {
            let ids = instruction.operands.iter().filter_map(Operand::id_ref_any);
            for (index, id) in ids.enumerate() {
                let is_callee = index == 0 && instruction.class.opcode == Op::FunctionCall;
                if used.insert(id) && is_callee {
                    unvisited.push(id);
                }
            }
        }
    }
    used
}

/// The values of the integer constants, and of those that are computed from them.
fn integers(module: &Module, specialized: &HashMap<u32, u64>) -> HashMap<Word, u64> {
    let mut values = HashMap::new();
    let declarations =
        (module.instructions.iter()).take_while(|own| own.class.opcode != Op::Function);
    for instruction in declarations {
        let operand = |index| values.get(&word(instruction, index).ok()?).copied();
        let binary = |apply: fn(u64, u64) -> Option<u64>| apply(operand(0)?, operand(1)?);
        let spec_id = module
            .number((id(instruction), None), Decoration::SpecId)
            .ok();
        let given = spec_id.and_then(|spec_id| specialized.get(&spec_id).copied());
        let value = given.or_else(
            || match (instruction.class.opcode, &instruction.operands[..]) {
                (Op::Constant | Op::SpecConstant, &[Operand::LiteralBit32(value)]) => {
                    Some(value.into())
                }
                (Op::Constant | Op::SpecConstant, &[Operand::LiteralBit64(value)]) => Some(value),
                (Op::UConvert | Op::SConvert, _) => operand(0),
                (Op::IAdd, _) => binary(u64::checked_add),
                (Op::ISub, _) => binary(u64::checked_sub),
                (Op::IMul, _) => binary(u64::checked_mul),
                (Op::UDiv | Op::SDiv, _) => binary(u64::checked_div),
                (Op::UMod | Op::SMod | Op::SRem, _) => binary(u64::checked_rem),
                (Op::ShiftLeftLogical, _) => binary(|a, b| a.checked_shl(b as u32)),
                (Op::ShiftRightLogical | Op::ShiftRightArithmetic, _) => {
                    binary(|a, b| a.checked_shr(b as u32))
                }
                (Op::CompositeExtract, &[_, Operand::LiteralBit32(index)]) => {
                    let composite = module.operand(instruction, 0).ok()?;
                    values.get(&word(composite, index as usize).ok()?).copied()
                }
                _ => None,
            },
        );
        values.extend(value.map(|value| (id(instruction), value)));
    }
    values
}

/// The size of each type without padding. Shared memory has no declared layout.
fn packed_sizes(module: &Module, integers: &HashMap<Word, u64>) -> HashMap<Word, u64> {
    let mut sizes = HashMap::<Word, u64>::new();
    for ty in module
        .instructions
        .iter()
        .filter(|own| own.class.opcode.is_type())
    {
        let operand = |index| word(ty, index).unwrap_or(0);
        let size = |index| sizes.get(&operand(index)).copied().unwrap_or(0);
        let bytes = match ty.class.opcode {
            Op::TypeStruct => (0..ty.operands.len())
                .map(size)
                .fold(0, u64::saturating_add),
            Op::TypeArray => {
                size(0).saturating_mul(integers.get(&operand(1)).copied().unwrap_or(1))
            }
            Op::TypeVector | Op::TypeMatrix => size(0) * u64::from(operand(1)),
            _ => number(ty).unwrap_or(Number::U32).bytes as u64,
        };
        sizes.insert(id(ty), bytes);
    }
    sizes
}

fn local_size(module: &Module, function: Word, integers: &HashMap<Word, u64>) -> Result<[u32; 3]> {
    // A constant that is marked as the workgroup's size overrides the execution mode.
    let built_in = module.instructions.iter().find(|own| {
        let decoration = module.decoration((id(own), None), Decoration::BuiltIn);
        decoration == Some(&Operand::BuiltIn(BuiltIn::WorkgroupSize))
    });
    let mode = [
        Operand::IdRef(function),
        Operand::ExecutionMode(ExecutionMode::LocalSize),
    ];
    let declared = (module.all(Op::ExecutionMode)).find(|own| own.operands.starts_with(&mode));
    let side = |axis: usize| match built_in {
        Some(constant) => u32::try_from(*integers.get(&word(constant, axis).ok()?)?).ok(),
        None => word(declared?, mode.len() + axis).ok(),
    };
    match [0, 1, 2].map(side) {
        [Some(x @ 1..), Some(y @ 1..), Some(z @ 1..)] => Ok([x, y, z]),
        _ => bail!("its workgroup has no size that Vulkan 1.2 can use, or one of 0"),
    }
}

fn resource(
    module: &Module,
    integers: &HashMap<Word, u64>,
    (variable, ty): (&Instruction, &Instruction),
    class: StorageClass,
) -> Result<Resource> {
    let (target, of_type) = ((id(variable), None), (id(ty), None));
    let set = module.number(target, Decoration::DescriptorSet)?;
    let binding = module.number(target, Decoration::Binding)?;
    let kind = match ty.class.opcode {
        Op::TypeStruct => Block::of(module, integers, ty).and_then(|block| {
            ensure!(block.bytes_with(1) > 0, "it is empty");
            let is_old_buffer = module.has(of_type, Decoration::BufferBlock);
            ensure!(
                is_old_buffer || module.has(of_type, Decoration::Block),
                "it is not a block"
            );
            Ok(
                match is_old_buffer || class == StorageClass::StorageBuffer {
                    true => ResourceKind::Buffer(block),
                    false => ResourceKind::Uniform(block),
                },
            )
        }),
        _ => image_type(module, ty).map(ResourceKind::Image),
    };
    let named = module
        .name(target)
        .map(|name| format!(" ({name})"))
        .unwrap_or_default();
    let kind =
        kind.with_context(|| format!("set {set}, binding {binding}{named} cannot be supplied"))?;
    let content = match &kind {
        ResourceKind::Buffer(Block {
            array: Some(array), ..
        }) => array.name.as_deref(),
        ResourceKind::Buffer(_) if ty.operands.len() == 1 => module.name((id(ty), Some(0))),
        _ => None,
    };
    let names = [module.name(target), content, module.name(of_type)]
        .into_iter()
        .flatten();
    let is_marked = |decoration| {
        let mut members = (0..ty.operands.len() as u32).map(|index| (id(ty), Some(index)));
        module.has(target, decoration) || members.all(|member| module.has(member, decoration))
    };
    Ok(Resource {
        set,
        binding,
        names: names
            .map(Into::into)
            .chain([format!("{set}.{binding}")])
            .collect(),
        is_read: !is_marked(Decoration::NonReadable),
        is_written: !is_marked(Decoration::NonWritable)
            && !matches!(kind, ResourceKind::Uniform(_)),
        kind,
    })
}

fn image_type(module: &Module, ty: &Instruction) -> Result<ImageType> {
    use Operand::LiteralBit32 as Literal;
    let what = match (ty.class.opcode, &ty.operands[..]) {
        (
            Op::TypeImage,
            &[
                _,
                Operand::Dim(dim),
                _,
                Literal(layered),
                Literal(multisampled),
                Literal(usage),
                Operand::ImageFormat(format),
                ..,
            ],
        ) => {
            let dimensions = [Dim::Dim1D, Dim::Dim2D, Dim::Dim3D]
                .iter()
                .position(|&own| own == dim);
            match (dimensions, layered | multisampled, usage) {
                (Some(index), 0, STORAGE_IMAGE) => {
                    return Ok(ImageType {
                        dimensions: index + 1,
                        format,
                        class: number(module.operand(ty, 0)?)?.class,
                    });
                }
                _ if dim == Dim::DimBuffer => "a texel buffer",
                (_, _, STORAGE_IMAGE) => "a cube, layered or multisampled image",
                _ => "a sampled image",
            }
        }
        (Op::TypeSampledImage, _) => "a sampled image",
        (Op::TypeSampler, _) => "a sampler",
        (Op::TypeArray | Op::TypeRuntimeArray, _) => "an array of descriptors",
        _ => ty.class.opname,
    };
    bail!(
        "it is {what}, and inflight supplies only storage buffers, uniform blocks and plain storage images"
    )
}
