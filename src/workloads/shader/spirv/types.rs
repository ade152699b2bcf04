//! Checks that the operands and results of the common instructions have types that fit.

use super::module::{Module, id, word};
use super::structure::describe;
use anyhow::{Context as _, Result, bail, ensure};
use rspirv::dr::{Instruction, Operand};
use rspirv::grammar::GLSL_STD_450_INSTRUCTION_TABLE;
use rspirv::spirv::{GlslStd450Op as Glsl, Op};

/// A scalar or vector type: its kind of scalar, its bits and its components.
type Numeric = (Op, u32, u32);

pub fn check(module: &Module) -> Result<()> {
    let mut function = None;
    for instruction in &module.instructions {
        if instruction.class.opcode == Op::Function {
            function = Some(instruction);
        }
        let rules = Rules {
            module,
            instruction,
            function,
        };
        let fits = rules.fits().with_context(|| describe(instruction))?;
        ensure!(fits, "the types do not fit {}", describe(instruction));
    }
    Ok(())
}

struct Rules<'a> {
    module: &'a Module,
    instruction: &'a Instruction,
    function: Option<&'a Instruction>,
}

impl<'a> Rules<'a> {
    fn fits(&self) -> Result<bool> {
        let (module, instruction) = (self.module, self.instruction);
        let (op, count) = (instruction.class.opcode, instruction.operands.len());
        let result = instruction.result_type.unwrap_or(0);
        let returns = self.function.and_then(|function| function.result_type);
        Ok(match op {
            _ if op.is_type() => self.declares_a_type()?,
            Op::Constant | Op::SpecConstant => {
                matches!(
                    self.numeric(result)?,
                    Some((Op::TypeInt | Op::TypeFloat, _, 1))
                )
            }
            Op::ConstantTrue | Op::ConstantFalse => {
                module.get(result)?.class.opcode == Op::TypeBool
            }
            Op::Variable => {
                let pointee = self.pointee(result)?;
                module.get(result)?.operands[0] == instruction.operands[0]
                    && (count == 1 || self.operand_type(1)? == pointee)
            }
            Op::Load => self.pointee(self.operand_type(0)?)? == result,
            Op::Store => self.pointee(self.operand_type(0)?)? == self.operand_type(1)?,
            Op::AccessChain | Op::InBoundsAccessChain => self.access_chain_fits(result)?,
            Op::CompositeExtract => self.part_at(self.operand_type(0)?, 1)? == result,
            Op::CompositeInsert => {
                self.operand_type(1)? == result
                    && self.part_at(result, 2)? == self.operand_type(0)?
            }
            Op::CompositeConstruct | Op::ConstantComposite | Op::SpecConstantComposite => {
                self.constituents_fit(result)?
            }
            Op::VectorShuffle => self.shuffle_fits(result)?,
            Op::Function => word(module.operand(instruction, 1)?, 0)? == result,
            Op::FunctionCall => {
                let signature = module.operand(module.operand(instruction, 0)?, 1)?;
                let arguments = (1..count).map(|index| self.operand_type(index).ok());
                let declared = signature.operands.iter().map(Operand::id_ref_any);
                [Some(result)].into_iter().chain(arguments).eq(declared)
            }
            Op::Return => module.get(returns.unwrap_or(0))?.class.opcode == Op::TypeVoid,
            Op::ReturnValue => Some(self.operand_type(0)?) == returns,
            Op::BranchConditional => {
                module.get(self.operand_type(0)?)?.class.opcode == Op::TypeBool
            }
            Op::Phi => self.all_are(result, (0..count).step_by(2)),
            Op::Select => self.all_are(result, 1..count),
            Op::ExtInst => self.extended_fits(result)?,
            Op::All | Op::Any => matches!(
                self.numeric(self.operand_type(0)?)?,
                Some((Op::TypeBool, _, 2..))
            ),
            Op::CopyObject => self.all_are(result, 0..count),
            Op::Dot => {
                self.all_are(self.operand_type(0)?, 1..count)
                    && self.part(self.operand_type(0)?, 0)? == result
            }
            Op::VectorTimesScalar => {
                self.operand_type(0)? == result && self.part(result, 0)? == self.operand_type(1)?
            }
            Op::MatrixTimesVector => self.column(0)? == result,
            Op::VectorTimesMatrix => self.column(1)? == self.operand_type(0)?,
            Op::Bitcast => match (self.numeric(result)?, self.numeric(self.operand_type(0)?)?) {
                (Some(to), Some(from)) => to.1 * to.2 == from.1 * from.2,
                _ => true,
            },
            Op::ImageRead | Op::ImageWrite => {
                let texel = if op == Op::ImageRead {
                    result
                } else {
                    self.operand_type(2)?
                };
                module.get(self.operand_type(0)?)?.class.opcode == Op::TypeImage
                    && matches!(
                        self.numeric(self.operand_type(1)?)?,
                        Some((Op::TypeInt, ..))
                    )
                    && self.numeric(texel)?.is_some()
            }
            _ if instruction.class.opname.starts_with("Atomic") => {
                self.pointee(self.operand_type(0)?)?
                    == instruction
                        .result_type
                        .map_or_else(|| self.operand_type(count - 1), Ok)?
            }
            _ => self.arithmetic_fits(result)?,
        })
    }

    fn declares_a_type(&self) -> Result<bool> {
        let (module, instruction) = (self.module, self.instruction);
        let kind = |index| anyhow::Ok(module.operand(instruction, index)?.class.opcode);
        let holds = |index| {
            kind(index).is_ok_and(|op| op.is_type() && op != Op::TypeVoid && op != Op::TypeFunction)
        };
        Ok(match instruction.class.opcode {
            Op::TypeInt => {
                [8, 16, 32, 64].contains(&word(instruction, 0)?) && word(instruction, 1)? <= 1
            }
            Op::TypeFloat => [8, 16, 32, 64].contains(&word(instruction, 0)?),
            Op::TypeVector => {
                matches!(kind(0)?, Op::TypeInt | Op::TypeFloat | Op::TypeBool)
                    && (2..=4).contains(&word(instruction, 1)?)
            }
            Op::TypeMatrix => {
                kind(0)? == Op::TypeVector && (2..=4).contains(&word(instruction, 1)?)
            }
            Op::TypeArray => {
                let length = self.numeric(self.operand_type(1)?)?;
                holds(0) && kind(1)? != Op::Variable && matches!(length, Some((Op::TypeInt, _, 1)))
            }
            Op::TypeRuntimeArray => holds(0),
            Op::TypeStruct => (0..instruction.operands.len()).all(holds),
            Op::TypePointer => kind(1)?.is_type(),
            Op::TypeFunction => kind(0)?.is_type() && (1..instruction.operands.len()).all(holds),
            Op::TypeImage => {
                // Whether it has depth, layers, several samples and a sampler.
                let flags = [(2, 2), (3, 1), (4, 1), (5, 2)];
                matches!(kind(0)?, Op::TypeInt | Op::TypeFloat | Op::TypeVoid)
                    && flags.iter().all(|&(index, most)| {
                        word(instruction, index).is_ok_and(|flag| flag <= most)
                    })
            }
            _ => true,
        })
    }

    fn arithmetic_fits(&self, result: u32) -> Result<bool> {
        use Op::{TypeBool as Bool, TypeFloat as Float, TypeInt as Int};
        let opcode = self.instruction.class.opcode as u32;
        let within = |first: Op, last: Op| (first as u32..=last as u32).contains(&opcode);
        // The kinds of the operands and of the result, and whether all have the same bits.
        let (from, to, same_bits) = match self.instruction.class.opcode {
            Op::FNegate | Op::FAdd | Op::FSub | Op::FMul | Op::FDiv | Op::FRem | Op::FMod => {
                (Float, Float, true)
            }
            Op::SNegate | Op::IAdd | Op::ISub | Op::IMul | Op::UDiv | Op::SDiv => (Int, Int, true),
            Op::UMod | Op::SRem | Op::SMod => (Int, Int, true),
            _ if within(Op::BitwiseOr, Op::Not) => (Int, Int, true),
            _ if within(Op::ShiftRightLogical, Op::ShiftLeftLogical) => (Int, Int, false),
            _ if within(Op::LogicalEqual, Op::LogicalNot) => (Bool, Bool, true),
            _ if within(Op::IEqual, Op::SLessThanEqual) => (Int, Bool, false),
            _ if within(Op::FOrdEqual, Op::FUnordGreaterThanEqual) => (Float, Bool, false),
            Op::ConvertFToU | Op::ConvertFToS => (Float, Int, false),
            Op::ConvertSToF | Op::ConvertUToF => (Int, Float, false),
            Op::UConvert | Op::SConvert => (Int, Int, false),
            Op::FConvert => (Float, Float, false),
            _ => return Ok(true),
        };
        let Some((kind, bits, components)) = self.numeric(result)? else {
            return Ok(self.module.get(result)?.class.opcode == Op::TypeCooperativeMatrixKHR);
        };
        let fits = |index| {
            let operand = self.operand_type(index).and_then(|ty| self.numeric(ty));
            matches!(operand, Ok(Some(own))
                if own.0 == from && own.2 == components && (!same_bits || own.1 == bits))
        };
        Ok(kind == to && (0..self.instruction.operands.len()).all(fits))
    }

    fn access_chain_fits(&self, result: u32) -> Result<bool> {
        let (module, base) = (self.module, self.operand_type(0)?);
        let mut ty = self.pointee(base)?;
        for index in 1..self.instruction.operands.len() {
            if !matches!(
                self.numeric(self.operand_type(index)?)?,
                Some((Op::TypeInt, _, 1))
            ) {
                return Ok(false);
            }
            let value = module.operand(self.instruction, index)?;
            let is_struct = module.get(ty)?.class.opcode == Op::TypeStruct;
            if is_struct && value.class.opcode != Op::Constant {
                return Ok(false);
            }
            ty = self.part(ty, if is_struct { word(value, 0)? } else { 0 })?;
        }
        Ok(self.pointee(result)? == ty
            && module.get(result)?.operands[0] == module.get(base)?.operands[0])
    }

    fn constituents_fit(&self, result: u32) -> Result<bool> {
        let (ty, count) = (self.module.get(result)?, self.instruction.operands.len());
        if let Some((kind, bits, components)) = self.numeric(result)? {
            let given = (0..count).map(|index| {
                let own = self.numeric(self.operand_type(index).ok()?).ok()??;
                ((own.0, own.1) == (kind, bits)).then_some(own.2)
            });
            return Ok(given.sum::<Option<u32>>() == Some(components));
        }
        for index in 0..count {
            if self.part(result, index as u32)? != self.operand_type(index)? {
                return Ok(false);
            }
        }
        Ok(ty.class.opcode != Op::TypeStruct || count == ty.operands.len())
    }

    fn shuffle_fits(&self, result: u32) -> Result<bool> {
        let numeric = |ty| self.numeric(ty)?.context("an operand is not a vector");
        let (first, second) = (
            numeric(self.operand_type(0)?)?,
            numeric(self.operand_type(1)?)?,
        );
        let (result, mut picks) = (numeric(result)?, 2..self.instruction.operands.len());
        // All ones stands for an undefined component.
        let exists = |pick| pick < first.2 + second.2 || pick == u32::MAX;
        Ok([first, second]
            .iter()
            .all(|own| (own.0, own.1) == (result.0, result.1))
            && picks.len() == result.2 as usize
            && picks.all(|index| word(self.instruction, index).is_ok_and(exists)))
    }

    fn extended_fits(&self, result: u32) -> Result<bool> {
        let set = super::module::text(self.module.operand(self.instruction, 0)?, 0);
        Ok(match (set, &self.instruction.operands[1..]) {
            (Some("GLSL.std.450"), [Operand::LiteralExtInstInteger(number), arguments @ ..]) => {
                let known = GLSL_STD_450_INSTRUCTION_TABLE.lookup_opcode(*number);
                let within =
                    |first: Glsl, last: Glsl| (first as u32..=last as u32).contains(number);
                // These take floats of the result's own type.
                let is_uniform = within(Glsl::Round, Glsl::FAbs)
                    || within(Glsl::Floor, Glsl::InverseSqrt)
                    || within(Glsl::Step, Glsl::Fma)
                    || [Glsl::FMin, Glsl::FMax, Glsl::FClamp, Glsl::FMix]
                        .iter()
                        .any(|&own| within(own, own));
                known.is_some_and(|known| known.operands.len() == arguments.len())
                    && (!is_uniform || self.all_are(result, 2..self.instruction.operands.len()))
            }
            (set, _) => set.is_some_and(|name| name.starts_with("NonSemantic.")),
        })
    }

    fn operand_type(&self, index: usize) -> Result<u32> {
        let value = self.module.operand(self.instruction, index)?;
        Ok(id(self.module.type_of(value)?))
    }

    /// The type of a column of the matrix in this operand.
    fn column(&self, index: usize) -> Result<u32> {
        let ty = self.module.get(self.operand_type(index)?)?;
        ensure!(
            ty.class.opcode == Op::TypeMatrix,
            "an operand is not a matrix"
        );
        word(ty, 0)
    }

    fn all_are(&self, ty: u32, mut operands: impl Iterator<Item = usize>) -> bool {
        operands.all(|index| self.operand_type(index).ok() == Some(ty))
    }

    fn pointee(&self, pointer: u32) -> Result<u32> {
        let ty = self.module.get(pointer)?;
        ensure!(
            ty.class.opcode == Op::TypePointer,
            "%{pointer} is not a pointer"
        );
        word(ty, 1)
    }

    fn numeric(&self, ty: u32) -> Result<Option<Numeric>> {
        let ty = self.module.get(ty)?;
        let (scalar, components) = match ty.class.opcode {
            Op::TypeVector => (self.module.operand(ty, 0)?, word(ty, 1)?),
            _ => (ty, 1),
        };
        Ok(match scalar.class.opcode {
            Op::TypeBool => Some((Op::TypeBool, 1, components)),
            kind @ (Op::TypeInt | Op::TypeFloat) => Some((kind, word(scalar, 0)?, components)),
            _ => None,
        })
    }

    /// The type of a member, an element, a column or a component.
    fn part(&self, whole: u32, index: u32) -> Result<u32> {
        let ty: &'a Instruction = self.module.get(whole)?;
        match ty.class.opcode {
            Op::TypeStruct if (index as usize) < ty.operands.len() => word(ty, index as usize),
            Op::TypeVector | Op::TypeMatrix if index < word(ty, 1)? => word(ty, 0),
            Op::TypeArray | Op::TypeRuntimeArray | Op::TypeCooperativeMatrixKHR => word(ty, 0),
            _ => bail!("%{whole} has no part {index}"),
        }
    }

    /// The type that the literal indices, from operand `first` on, lead to.
    fn part_at(&self, whole: u32, first: usize) -> Result<u32> {
        (first..self.instruction.operands.len()).try_fold(whole, |ty, index| {
            self.part(ty, word(self.instruction, index)?)
        })
    }
}
