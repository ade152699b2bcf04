//! Checks the order of a module's instructions, and that each id is defined where it is used.

use super::module::{Module, id, word};
use anyhow::{Context as _, Result, ensure};
use rspirv::dr::{Instruction, Operand};
use rspirv::grammar::reflect::{is_block_terminator, is_location_debug};
use rspirv::spirv::{Capability, Decoration, Op};
use std::collections::HashSet;

/// The parts of a module, in their order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Section {
    Capabilities,
    Extensions,
    Imports,
    MemoryModel,
    EntryPoints,
    ExecutionModes,
    Debug,
    Annotations,
    Declarations,
    Functions,
}

/// Where an instruction stands among the functions.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Position {
    Outside,
    Parameters,
    InBlock,
    BetweenBlocks,
}

pub fn check(module: &Module) -> Result<()> {
    ensure!(
        module.all(Op::MemoryModel).count() == 1,
        "it does not have exactly one OpMemoryModel"
    );
    ensure!(
        module.capabilities().any(|own| own == Capability::Shader),
        "it lacks the capability Shader, so it was not compiled for Vulkan"
    );
    let capabilities = implied_capabilities(module);
    let (mut reached, mut position) = (Section::Capabilities, Position::Outside);
    // For each instruction, the place at which its function begins.
    let mut functions = Vec::new();
    let mut function = None;
    for (place, instruction) in module.instructions.iter().enumerate() {
        let op = instruction.class.opcode;
        let needs = instruction.class.capabilities;
        ensure!(
            needs.is_empty() || needs.iter().any(|need| capabilities.contains(need)),
            "Op{} needs a capability that is not declared",
            instruction.class.opname
        );
        let misplaced = || format!("an Op{} is out of place", instruction.class.opname);
        let section = match module.constant_operations.contains(&place) {
            true => Section::Declarations,
            false => section(op, reached),
        };
        ensure!(section >= reached, misplaced());
        reached = section;
        if section == Section::Functions {
            position = advance(position, op).with_context(misplaced)?;
        }
        function = (op == Op::Function).then_some(place).or(function);
        functions.push(function);
    }
    for (place, instruction) in module.instructions.iter().enumerate() {
        check_references(module, place, &functions).with_context(|| describe(instruction))?;
    }
    check_calls(module, &functions)
}

/// Refuses recursion, by striking out the functions that call no other until none is left.
fn check_calls(module: &Module, functions: &[Option<usize>]) -> Result<()> {
    let mut calls = HashSet::new();
    for (instruction, &caller) in module.instructions.iter().zip(functions) {
        if instruction.class.opcode == Op::FunctionCall {
            calls.insert((caller, module.places.get(&word(instruction, 0)?).copied()));
        }
    }
    while !calls.is_empty() {
        let callers: HashSet<_> = calls.iter().map(|&(caller, _)| caller).collect();
        let before = calls.len();
        calls.retain(|(_, callee)| callers.contains(callee));
        ensure!(
            calls.len() < before,
            "a function calls itself, directly or through others"
        );
    }
    Ok(())
}

/// Those that are declared, and those that they include.
fn implied_capabilities(module: &Module) -> HashSet<Capability> {
    let (mut all, mut unvisited) = (HashSet::new(), Vec::from_iter(module.capabilities()));
    while let Some(capability) = unvisited.pop() {
        if all.insert(capability) {
            unvisited.extend(Operand::Capability(capability).required_capabilities());
        }
    }
    all
}

pub(super) fn describe(instruction: &Instruction) -> String {
    match id(instruction) {
        0 => format!("in an Op{}", instruction.class.opname),
        id => format!("in %{id} = Op{}", instruction.class.opname),
    }
}

fn section(op: Op, reached: Section) -> Section {
    match op {
        Op::Capability => Section::Capabilities,
        Op::Extension => Section::Extensions,
        Op::ExtInstImport => Section::Imports,
        Op::MemoryModel => Section::MemoryModel,
        Op::EntryPoint => Section::EntryPoints,
        Op::ExecutionMode | Op::ExecutionModeId => Section::ExecutionModes,
        Op::Variable | Op::Undef | Op::Line | Op::NoLine => reached.max(Section::Declarations),
        Op::ExtInst | Op::ExtInstWithForwardRefsKHR => reached.max(Section::Declarations),
        _ if op.is_debug() => Section::Debug,
        _ if op.is_annotation() => Section::Annotations,
        _ if op.is_type() || op.is_constant() => Section::Declarations,
        _ => Section::Functions,
    }
}

fn advance(position: Position, op: Op) -> Option<Position> {
    use Position::{BetweenBlocks, InBlock, Outside, Parameters};
    match (position, op) {
        _ if is_location_debug(op) => Some(position),
        (Outside, Op::Function) | (Parameters, Op::FunctionParameter) => Some(Parameters),
        (Parameters | BetweenBlocks, Op::Label) => Some(InBlock),
        (BetweenBlocks, Op::FunctionEnd) => Some(Outside),
        // Debug information may stand between functions and between blocks.
        (_, Op::ExtInst) => Some(position),
        (_, Op::Function | Op::FunctionParameter | Op::Label | Op::FunctionEnd) => None,
        (InBlock, _) if is_block_terminator(op) => Some(BetweenBlocks),
        (InBlock, _) => Some(InBlock),
        _ => None,
    }
}

fn check_references(module: &Module, place: usize, functions: &[Option<usize>]) -> Result<()> {
    let instruction = &module.instructions[place];
    let op = instruction.class.opcode;
    if let Some(ty) = instruction.result_type {
        ensure!(
            module.get(ty)?.class.opcode.is_type() && module.places[&ty] < place,
            "%{ty} is not a type"
        );
    }
    let describes = section(op, Section::Declarations) < Section::Declarations;
    let is_extended = matches!(op, Op::ExtInst | Op::ExtInstWithForwardRefsKHR);
    let is_debug_info = is_extended
        && super::module::text(module.operand(instruction, 0)?, 0)
            .context("its set of instructions is not imported")?
            .starts_with("NonSemantic.");
    for (index, operand) in instruction.operands.iter().enumerate() {
        let Some(used) = operand.id_ref_any() else {
            continue;
        };
        let (definition, defined_at) = (module.get(used)?, module.places[&used]);
        if describes || is_debug_info || is_location_debug(op) || (is_extended && index == 0) {
            continue;
        }
        let kind = definition.class.opcode;
        let wanted = wanted_operand(instruction, index);
        let fits = match wanted {
            Some(wanted) => kind == wanted,
            None if op.is_type() || op == Op::CooperativeMatrixLengthKHR => {
                kind.is_type() || definition.result_type.is_some()
            }
            None => definition.result_type.is_some() && kind != Op::Function,
        };
        ensure!(fits, "%{used} is an Op{}", definition.class.opname);
        let may_come_later = matches!(wanted, Some(Op::Label | Op::Function)) || op == Op::Phi;
        ensure!(
            may_come_later
                || defined_at < place
                || (op.is_type() && is_forward_pointer(module, used)),
            "%{used} is used before it is defined"
        );
        ensure!(
            kind == Op::Function || [None, functions[place]].contains(&functions[defined_at]),
            "%{used} belongs to another function"
        );
    }
    check_description(module, instruction)
}

fn is_forward_pointer(module: &Module, ty: u32) -> bool {
    let is_pointer = module
        .get(ty)
        .is_ok_and(|ty| ty.class.opcode == Op::TypePointer);
    is_pointer
        && module
            .all(Op::TypeForwardPointer)
            .any(|own| own.operands[0] == Operand::IdRef(ty))
}

/// The instruction that has to define an operand which is not a value.
fn wanted_operand(instruction: &Instruction, index: usize) -> Option<Op> {
    match (instruction.class.opcode, index) {
        (Op::Branch | Op::SelectionMerge | Op::LoopMerge, _)
        | (Op::BranchConditional | Op::Switch, 1..) => Some(Op::Label),
        (Op::Phi, _) if index % 2 == 1 => Some(Op::Label),
        (Op::FunctionCall, 0) => Some(Op::Function),
        (Op::Function, _) => Some(Op::TypeFunction),
        _ => None,
    }
}

/// Checks that an entry point, a name or a decoration is about the right kind of thing.
fn check_description(module: &Module, instruction: &Instruction) -> Result<()> {
    let is =
        |index, op| Ok::<_, anyhow::Error>(module.operand(instruction, index)?.class.opcode == op);
    let fits = match instruction.class.opcode {
        Op::EntryPoint => {
            let mut variables = 3..instruction.operands.len();
            is(1, Op::Function)? && variables.all(|index| is(index, Op::Variable).unwrap_or(false))
        }
        Op::ExecutionMode | Op::ExecutionModeId => is(0, Op::Function)?,
        Op::MemberName | Op::MemberDecorate => {
            let members = module.operand(instruction, 0)?.operands.len();
            is(0, Op::TypeStruct)? && (word(instruction, 1)? as usize) < members
        }
        Op::Decorate => {
            use Decoration::{Binding, Block, BufferBlock, BuiltIn, DescriptorSet};
            match instruction.operands[1] {
                Operand::Decoration(Block | BufferBlock) => is(0, Op::TypeStruct)?,
                Operand::Decoration(Binding | DescriptorSet) => is(0, Op::Variable)?,
                Operand::Decoration(BuiltIn) => {
                    is(0, Op::Variable)?
                        || module.operand(instruction, 0)?.class.opcode.is_constant()
                }
                _ => true,
            }
        }
        _ => true,
    };
    ensure!(fits, "it applies to the wrong kind of id");
    Ok(())
}
