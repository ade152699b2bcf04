//! Compiles GLSL to SPIR-V with shaderc.

use anyhow::{Context as _, Result};
use shaderc::{CompileOptions, Compiler, EnvVersion, ResolvedInclude, ShaderKind, TargetEnv};
use std::path::Path;

/// Compiles each `.comp`, `.vert` and `.frag` file in `folder`. Returns the names of their
/// SPIR-V files, in order, with the contents.
pub fn compile_folder(folder: &Path) -> Result<Vec<(String, Vec<u8>)>> {
    let compiler = Compiler::new()?;
    let mut options = CompileOptions::new()?;
    options.set_target_env(TargetEnv::Vulkan, EnvVersion::Vulkan1_2 as u32);
    options.set_warnings_as_errors();
    options.set_include_callback(|name, _, _, _| {
        let content =
            std::fs::read_to_string(folder.join(name)).map_err(|error| error.to_string())?;
        Ok(ResolvedInclude {
            resolved_name: name.into(),
            content,
        })
    });
    let mut compiled = Vec::new();
    for entry in folder
        .read_dir()
        .with_context(|| format!("cannot read {}", folder.display()))?
    {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        let kind = match name.rsplit('.').next() {
            Some("comp") => ShaderKind::Compute,
            Some("vert") => ShaderKind::Vertex,
            Some("frag") => ShaderKind::Fragment,
            _ => continue,
        };
        let source =
            std::fs::read_to_string(entry.path()).with_context(|| format!("cannot read {name}"))?;
        let spirv = compiler.compile_into_spirv(&source, kind, &name, "main", Some(&options))?;
        compiled.push((format!("{name}.spv"), spirv.as_binary_u8().to_vec()));
    }
    compiled.sort();
    Ok(compiled)
}
