//! Compiles GLSL to SPIR-V with shaderc.

use anyhow::{Context as _, Result, anyhow};
use shaderc::{
    CompileOptions, Compiler, EnvVersion, GlslProfile, ResolvedInclude, ShaderKind, TargetEnv,
};
use std::path::{Path, PathBuf};

type Compiled = Vec<(String, Vec<u8>)>;

/// Compiles each `.comp`, `.vert` and `.frag` file in `folder`. Returns the names of their
/// SPIR-V files, in order, with the contents.
pub fn compile_folder(folder: &Path) -> Result<Vec<(String, Vec<u8>)>> {
    compile_folder_for(folder, EnvVersion::Vulkan1_2)
}

/// Each folder of this repository's committed SPIR-V, with what its sources compile to.
#[doc(hidden)]
pub fn compile_own(root: &Path) -> Result<Vec<(PathBuf, Compiled)>> {
    // The HUD also runs in programs that ask only for Vulkan 1.0.
    let hud = compile_folder_for(&root.join("crates/hud/shaders"), EnvVersion::Vulkan1_0)?;
    Ok(vec![
        (
            root.join("assets/spirv"),
            compile_folder(&root.join("shaders"))?,
        ),
        (root.join("crates/hud/spirv"), hud),
    ])
}

fn compile_folder_for(folder: &Path, version: EnvVersion) -> Result<Compiled> {
    let read = |name: &str| {
        std::fs::read_to_string(folder.join(name)).with_context(|| format!("cannot read {name}"))
    };
    let mut compiled = Vec::new();
    for entry in folder
        .read_dir()
        .with_context(|| format!("cannot read {}", folder.display()))?
    {
        let name = entry?.file_name().to_string_lossy().into_owned();
        let kind = match name.rsplit('.').next() {
            Some("comp") => ShaderKind::Compute,
            Some("vert") => ShaderKind::Vertex,
            Some("frag") => ShaderKind::Fragment,
            _ => continue,
        };
        let (spirv, warnings) = compile_for(version, kind, (&name, &read(&name)?), |name, _| {
            Ok((name.into(), read(name)?))
        })?;
        anyhow::ensure!(warnings.is_empty(), warnings);
        compiled.push((format!("{name}.spv"), spirv));
    }
    compiled.sort();
    Ok(compiled)
}

/// Compiles a source, given with its name. `include` gets an included name and that of the
/// including file, and gives the same for the included one. Returns the SPIR-V and any warnings.
#[cfg(feature = "app")]
pub(crate) fn compile(
    kind: ShaderKind,
    source: (&str, &str),
    include: impl Fn(&str, &str) -> Result<(String, String)>,
) -> Result<(Vec<u8>, String)> {
    compile_for(EnvVersion::Vulkan1_2, kind, source, include)
}

fn compile_for(
    version: EnvVersion,
    kind: ShaderKind,
    (name, source): (&str, &str),
    include: impl Fn(&str, &str) -> Result<(String, String)>,
) -> Result<(Vec<u8>, String)> {
    /// Deeper than this, a file includes itself.
    const DEEPEST: usize = 32;
    let mut options = CompileOptions::new()?;
    options.set_target_env(TargetEnv::Vulkan, version as u32);
    if !source.contains("#version 450") {
        // Under an old version, or none, the compiler prints all its built-ins and names no file.
        options.set_forced_version_profile(460, GlslProfile::Core);
    }
    options.set_include_callback(|name, _, from, depth| {
        if depth > DEEPEST {
            return Err(format!("includes nest more than {DEEPEST} deep"));
        }
        let (resolved_name, content) = include(name, from).map_err(|error| format!("{error:#}"))?;
        Ok(ResolvedInclude {
            resolved_name,
            content,
        })
    });
    match Compiler::new()?.compile_into_spirv(source, kind, name, "main", Some(&options)) {
        Ok(spirv) => Ok((spirv.as_binary_u8().to_vec(), spirv.get_warning_messages())),
        Err(shaderc::Error::CompilationError(_, messages)) => {
            // The first line is all that the window has room for, so it has to be an error.
            let errors: Vec<_> = messages
                .lines()
                .filter(|line| !line.contains(": warning: "))
                .collect();
            Err(anyhow!("{}", errors.join("\n")))
        }
        Err(error) => Err(error.into()),
    }
}
