//! Checks by reflection that a shader fits `shaders/inflight.glsl` and the device.

use crate::engine::spirv;
use anyhow::{Context as _, Result, anyhow, bail, ensure};
use ash::vk;
use spirq::prelude::*;
use spirq::spirv::{Capability, ExecutionMode, Op, StorageClass};
use spirq::ty::StructMember;

/// The newest SPIR-V that Vulkan 1.2 takes.
const NEWEST_VERSION: u32 = 0x1_05_00;
const HEADER_WORDS: usize = 5;
/// The last word of every whole module.
const FUNCTION_END: u32 = 1 << 16 | Op::FunctionEnd as u32;
/// What every device has without a feature being enabled.
const CAPABILITIES: [Capability; 3] = [
    Capability::Matrix,
    Capability::Shader,
    Capability::GroupNonUniform,
];

struct Reflection {
    main: EntryPoint,
    shared_bytes: u64,
}

/// Returns the workgroup's width and height.
pub fn check(spirv: &[u8], limits: &vk::PhysicalDeviceLimits) -> Result<[u32; 2]> {
    let (theirs, ours) = (
        reflect(spirv, true)?,
        reflect(spirv!("interface.comp"), true)?,
    );
    for variable in &theirs.main.vars {
        check_variable(variable, &ours.main.vars)?;
    }
    let writes = |variable: &Variable| place(variable).as_deref() == Some("set 1, binding 1");
    ensure!(
        reflect(spirv, false)?.main.vars.iter().any(writes),
        "it never uses the buffer `next` at set 1, binding 1, so it would leave every cell zero"
    );

    let most = limits.max_compute_shared_memory_size;
    ensure!(
        theirs.shared_bytes <= most.into(),
        "its {} bytes of shared memory are past this device's maxComputeSharedMemorySize, {most}",
        theirs.shared_bytes
    );
    local_size(&theirs.main, limits)
}

fn reflect(spirv: &[u8], unused_too: bool) -> Result<Reflection> {
    let words =
        ash::util::read_spv(&mut std::io::Cursor::new(spirv)).context("it is not SPIR-V")?;
    ensure!(
        words.len() > HEADER_WORDS && words.last() == Some(&FUNCTION_END),
        "its SPIR-V is cut short"
    );
    ensure!(
        words[1] <= NEWEST_VERSION,
        "its SPIR-V is too new; compile it with --target-env=vulkan1.2"
    );
    let binary = SpirvBinary::from(words);
    let mut instructions = binary.instrs()?;
    while let Some(instruction) = instructions
        .next()?
        .filter(|instruction| instruction.opcode() == Op::Capability as u32)
    {
        let number = instruction.operands().read_u32()?;
        if !CAPABILITIES
            .iter()
            .any(|&capability| capability as u32 == number)
        {
            let name = Capability::from_u32(number)
                .map_or(number.to_string(), |capability| format!("{capability:?}"));
            bail!("it needs the SPIR-V capability {name}, which is not enabled here");
        }
    }

    let mut shared_bytes = None;
    let entries = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
        ReflectConfig::new()
            .spv(binary)
            .ref_all_rscs(unused_too)
            .reflect_inspect_by(|module, _| {
                let shared = module
                    .var_reg
                    .iter()
                    .filter(|(_, variable)| variable.store_cls == StorageClass::Workgroup);
                shared_bytes.get_or_insert_with(|| {
                    shared
                        .map(|(_, variable)| bytes_of(&variable.ptr_ty.pointee_ty))
                        .fold(0, u64::saturating_add)
                });
            })
    }));
    let entries = entries
        .map_err(|_| anyhow!("its SPIR-V is damaged"))?
        .context("its SPIR-V is damaged")?;
    let main = entries
        .into_iter()
        .find(|entry| entry.name == "main" && entry.exec_model == ExecutionModel::GLCompute);
    Ok(Reflection {
        main: main.context("it has no compute entry point `main`")?,
        shared_bytes: shared_bytes.unwrap_or(0),
    })
}

/// Shared memory has no declared layout, so this is its size when packed.
fn bytes_of(ty: &Type) -> u64 {
    match ty {
        Type::Array(array) => {
            bytes_of(&array.element_ty).saturating_mul(array.nelement.unwrap_or(0).into())
        }
        Type::Struct(fields) => fields
            .members
            .iter()
            .map(|member| bytes_of(&member.ty))
            .fold(0, u64::saturating_add),
        Type::Matrix(matrix) => 4 * u64::from(matrix.nvector * matrix.vector_ty.nscalar),
        _ => ty.nbyte().unwrap_or(4) as u64,
    }
}

/// Where a variable is bound, if it is.
fn place(variable: &Variable) -> Option<String> {
    match variable {
        Variable::Descriptor { desc_bind, .. } => Some(format!(
            "set {}, binding {}",
            desc_bind.set(),
            desc_bind.bind()
        )),
        Variable::PushConstant { .. } => Some("the push constants".into()),
        _ => None,
    }
}

fn members(variable: &Variable) -> &[StructMember] {
    variable
        .ty()
        .as_struct()
        .map_or(&[], |fields| &fields.members)
}

fn check_variable(theirs: &Variable, interface: &[Variable]) -> Result<()> {
    let Some(at) = place(theirs) else {
        return Ok(());
    };
    let ours = interface
        .iter()
        .find(|ours| place(ours).as_ref() == Some(&at));
    let ours = ours.with_context(|| {
        format!("nothing is bound at {at}; include \"inflight.glsl\" for what is")
    })?;
    if let (
        Variable::Descriptor {
            desc_ty: kind,
            nbind,
            ..
        },
        Variable::Descriptor {
            desc_ty: expected, ..
        },
    ) = (theirs, ours)
    {
        let fits = match (kind, expected) {
            // Another queue may be drawing those cells.
            (
                DescriptorType::StorageBuffer(access),
                DescriptorType::StorageBuffer(AccessType::ReadOnly),
            ) => *access == AccessType::ReadOnly,
            _ => std::mem::discriminant(kind) == std::mem::discriminant(expected),
        };
        let wanted = match expected {
            DescriptorType::StorageBuffer(AccessType::ReadOnly) => "readonly buffer",
            DescriptorType::StorageBuffer(_) => "buffer",
            _ => "uniform block",
        };
        ensure!(fits && *nbind == 1, "{at} has to be one {wanted}");
    }
    for member in members(theirs) {
        let same_place = members(ours)
            .iter()
            .find(|ours| ours.offset == member.offset);
        // One of our names at another offset means that the shader's layout has shifted.
        let same_name = members(ours).iter().find(|ours| ours.name == member.name);
        if same_place.is_none_or(|ours| ours.ty != member.ty)
            || same_name.is_some_and(|ours| ours.offset != member.offset)
        {
            let describe = |member: &StructMember| {
                format!(
                    "{}: {} at byte {}",
                    member.name.as_deref().unwrap_or("?").escape_debug(),
                    member.ty,
                    member.offset.unwrap_or(0)
                )
            };
            let expected: Vec<_> = members(ours).iter().map(describe).collect();
            bail!(
                "{at} has `{}`, but the interface has `{}`",
                describe(member),
                expected.join("; ")
            );
        }
    }
    Ok(())
}

fn local_size(main: &EntryPoint, limits: &vk::PhysicalDeviceLimits) -> Result<[u32; 2]> {
    let declared = main
        .exec_modes
        .iter()
        .find(|mode| mode.exec_mode == ExecutionMode::LocalSize);
    // One given by specialization constants overrides what is declared.
    let specialized = main
        .vars
        .iter()
        .any(|variable| matches!(variable, Variable::SpecConstant { name: None, .. }));
    let declared = declared.filter(|_| !specialized);
    let side = |constant: &spirq::constant::Constant| match constant.value {
        ConstantValue::U32(side) => side,
        _ => 0,
    };
    let sides: Vec<_> = declared
        .iter()
        .flat_map(|mode| &mode.operands)
        .map(side)
        .collect();
    let &[x @ (1..), y @ (1..), 1] = sides.as_slice() else {
        bail!("its workgroup size has to be given in plain numbers, with local_size_z = 1");
    };
    let ([most_x, most_y, _], most) = (
        limits.max_compute_work_group_size,
        limits.max_compute_work_group_invocations,
    );
    ensure!(
        x <= most_x && y <= most_y,
        "its workgroup of {x} × {y} is past this device's maxComputeWorkGroupSize, {most_x} × {most_y}"
    );
    ensure!(
        u64::from(x) * u64::from(y) <= most.into(),
        "its workgroup of {x} × {y} is past this device's maxComputeWorkGroupInvocations, {most}"
    );
    Ok([x, y])
}
