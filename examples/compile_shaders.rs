//! Rewrites the committed SPIR-V from its GLSL. `scripts/shaders` runs it with shaderc set up.

use std::{fs, path::Path};

fn main() -> anyhow::Result<()> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    for (folder, compiled) in inflight::glsl::compile_own(root)? {
        fs::remove_dir_all(&folder)?;
        fs::create_dir(&folder)?;
        for (name, spirv) in compiled {
            fs::write(folder.join(&name), spirv)?;
            println!("{name}");
        }
    }
    Ok(())
}
