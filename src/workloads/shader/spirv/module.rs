//! A SPIR-V module, parsed and indexed by id.

use super::{structure, types};
use anyhow::{Context as _, Result, bail, ensure};
use rspirv::binary::{Consumer, ParseAction};
use rspirv::dr::{Instruction, ModuleHeader, Operand};
use rspirv::spirv::{Capability, Decoration, Op, Word};
use std::collections::{HashMap, HashSet};

/// The newest SPIR-V that Vulkan 1.2 takes.
const NEWEST_VERSION: u32 = 0x1_05_00;
const OLDEST_VERSION: u32 = 0x1_00_00;
const HEADER_WORDS: usize = 5;
/// The specification's limit on ids. Drivers allocate a table of the size that a module declares.
const MAX_ID_BOUND: u32 = 0x3f_ffff;
/// The last word of every whole module.
const FUNCTION_END: u32 = 1 << 16 | Op::FunctionEnd as u32;

/// An id, or a member of the structure with that id.
pub(super) type Target = (Word, Option<u32>);

pub struct Module {
    /// What the driver gets.
    pub words: Vec<u32>,
    pub(super) instructions: Vec<Instruction>,
    /// The places of the `OpSpecConstantOp`s. Each appears as the operation that it applies.
    pub(super) constant_operations: HashSet<usize>,
    /// The place of the instruction that defines each id.
    pub(super) places: HashMap<Word, usize>,
    names: HashMap<Target, String>,
    decorations: HashMap<(Target, Decoration), Option<Operand>>,
}

impl Module {
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let words = ash::util::read_spv(&mut std::io::Cursor::new(bytes));
        let words = words.context("it is not SPIR-V")?;
        ensure!(
            words.len() > HEADER_WORDS && words.last() == Some(&FUNCTION_END),
            "its SPIR-V is cut short"
        );
        ensure!(
            words[1] <= NEWEST_VERSION,
            "its SPIR-V is newer than 1.5; compile it for Vulkan 1.2, as with glslc's --target-env=vulkan1.2"
        );
        Self::validated(words).context("its SPIR-V is not valid")
    }

    fn validated(words: Vec<u32>) -> Result<Self> {
        let (version, bound, schema) = (words[1], words[3], words[4]);
        ensure!(
            version >= OLDEST_VERSION
                && version & 0xff == 0
                && bound <= MAX_ID_BOUND
                && schema == 0,
            "its header is damaged"
        );
        let (header, body) = words.split_at(HEADER_WORDS);
        let mut instructions = split(body)?;
        instructions.retain(|own| !is_needless(own));
        let (plain, constant_operations) = unwrap_constant_operations(&instructions)?;
        let mut parsed = Instructions(Vec::new());
        rspirv::binary::parse_words([header, &plain].concat(), &mut parsed)?;
        let mut module = Self {
            words: [header, &instructions.concat()].concat(),
            instructions: parsed.0,
            constant_operations,
            places: HashMap::new(),
            names: HashMap::new(),
            decorations: HashMap::new(),
        };
        module.index(bound)?;
        structure::check(&module)?;
        types::check(&module)?;
        Ok(module)
    }

    fn index(&mut self, bound: Word) -> Result<()> {
        for (place, instruction) in self.instructions.iter().enumerate() {
            if let Some(id) = instruction.result_id {
                ensure!((1..bound).contains(&id), "%{id} is past the header's bound");
                let earlier = self.places.insert(id, place);
                ensure!(earlier.is_none(), "%{id} is defined twice");
            }
            let member = match instruction.class.opcode {
                Op::Name | Op::Decorate => None,
                Op::MemberName | Op::MemberDecorate => Some(word(instruction, 1)?),
                _ => continue,
            };
            let target = (word(instruction, 0)?, member);
            match &instruction.operands[1 + usize::from(member.is_some())..] {
                [Operand::LiteralString(name)] if !name.is_empty() => {
                    self.names.insert(target, crate::printable::printable(name));
                }
                [Operand::Decoration(kind), values @ ..] => {
                    (self.decorations).insert((target, *kind), values.first().cloned());
                }
                _ => {}
            }
        }
        Ok(())
    }

    pub fn capabilities(&self) -> impl Iterator<Item = Capability> {
        (self.all(Op::Capability)).filter_map(|declared| match declared.operands[..] {
            [Operand::Capability(capability)] => Some(capability),
            _ => None,
        })
    }

    pub fn extensions(&self) -> impl Iterator<Item = &str> {
        (self.all(Op::Extension)).filter_map(|declared| text(declared, 0))
    }

    pub(super) fn all(&self, op: Op) -> impl Iterator<Item = &Instruction> {
        (self.instructions.iter()).filter(move |instruction| instruction.class.opcode == op)
    }

    pub(super) fn get(&self, id: Word) -> Result<&Instruction> {
        let place = self.places.get(&id);
        Ok(&self.instructions[*place.with_context(|| format!("%{id} is never defined"))?])
    }

    /// The instruction that defines the id in this operand of `instruction`.
    pub(super) fn operand(&self, instruction: &Instruction, index: usize) -> Result<&Instruction> {
        self.get(word(instruction, index)?)
    }

    pub(super) fn type_of(&self, value: &Instruction) -> Result<&Instruction> {
        let missing = || format!("Op{} is used as a value", value.class.opname);
        self.get(value.result_type.with_context(missing)?)
    }

    pub(super) fn name(&self, target: Target) -> Option<&str> {
        self.names.get(&target).map(String::as_str)
    }

    pub(super) fn has(&self, target: Target, kind: Decoration) -> bool {
        self.decorations.contains_key(&(target, kind))
    }

    pub(super) fn decoration(&self, target: Target, kind: Decoration) -> Option<&Operand> {
        self.decorations.get(&(target, kind))?.as_ref()
    }

    /// The number in a decoration that has to be there.
    pub(super) fn number(&self, target: Target, kind: Decoration) -> Result<u32> {
        match self.decoration(target, kind) {
            Some(&Operand::LiteralBit32(number)) => Ok(number),
            _ => bail!("%{} lacks its {kind:?} decoration", target.0),
        }
    }
}

/// An operand that is an id or a 32-bit number.
pub(super) fn word(instruction: &Instruction, index: usize) -> Result<u32> {
    match instruction.operands.get(index) {
        Some(&Operand::LiteralBit32(number)) => Some(number),
        operand => operand.and_then(Operand::id_ref_any),
    }
    .with_context(|| format!("Op{} lacks an operand", instruction.class.opname))
}

pub(super) fn text(instruction: &Instruction, index: usize) -> Option<&str> {
    match instruction.operands.get(index)? {
        Operand::LiteralString(text) => Some(text),
        _ => None,
    }
}

/// The id that an instruction defines, or 0, which no id is.
pub(super) fn id(instruction: &Instruction) -> Word {
    instruction.result_id.unwrap_or(0)
}

fn is(instruction: &[u32], op: Op) -> bool {
    instruction[0] & 0xffff == op as u32
}

/// Whether an instruction means nothing to a compute shader, but could get it refused. Older drivers
/// and validators refuse a source language that they do not know, such as Slang. naga declares 16-bit
/// inputs and outputs with any use of `f16`, and many devices lack them.
fn is_needless(instruction: &[u32]) -> bool {
    let is_16_bit_interface = instruction[1..] == [Capability::StorageInputOutput16 as u32];
    is(instruction, Op::Source)
        || is(instruction, Op::SourceContinued)
        || (is(instruction, Op::Capability) && is_16_bit_interface)
}

/// The words of each instruction. rspirv panics on one that runs past the end.
fn split(mut rest: &[u32]) -> Result<Vec<&[u32]>> {
    let mut instructions = Vec::new();
    while let Some(length) = rest.first().map(|first| (first >> 16) as usize) {
        let parts = rest.split_at_checked(length).filter(|_| length > 0);
        let (instruction, after) = parts.context("an instruction has an impossible length")?;
        instructions.push(instruction);
        rest = after;
    }
    Ok(instructions)
}

/// Rewrites each `OpSpecConstantOp` as its operation, and returns their places. rspirv cannot parse
/// those with a list of operands.
fn unwrap_constant_operations(instructions: &[&[u32]]) -> Result<(Vec<u32>, HashSet<usize>)> {
    let (mut plain, mut places) = (Vec::new(), HashSet::new());
    for (place, &instruction) in instructions.iter().enumerate() {
        match instruction {
            _ if !is(instruction, Op::SpecConstantOp) => plain.extend(instruction),
            &[_, ty, id, operation, ref operands @ ..]
                if Op::from_u32(operation).is_some_and(|op| !op.is_constant()) =>
            {
                plain.extend([(instruction.len() as u32 - 1) << 16 | operation, ty, id]);
                plain.extend(operands);
                places.insert(place);
            }
            _ => bail!("an OpSpecConstantOp has no operation"),
        }
    }
    Ok((plain, places))
}

/// rspirv's own loader refuses the debug information that compilers put outside functions.
struct Instructions(Vec<Instruction>);

impl Consumer for Instructions {
    fn initialize(&mut self) -> ParseAction {
        ParseAction::Continue
    }

    fn finalize(&mut self) -> ParseAction {
        ParseAction::Continue
    }

    fn consume_header(&mut self, _: ModuleHeader) -> ParseAction {
        ParseAction::Continue
    }

    fn consume_instruction(&mut self, instruction: Instruction) -> ParseAction {
        self.0.push(instruction);
        ParseAction::Continue
    }
}
