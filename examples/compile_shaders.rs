//! Rewrites `assets/spirv` from `shaders`. `scripts/shaders` runs it with shaderc set up.

use std::{fs, path::Path};

fn main() -> anyhow::Result<()> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let (compiled, folder) = (
        inflight::glsl::compile_folder(&root.join("shaders"))?,
        root.join("assets/spirv"),
    );
    fs::remove_dir_all(&folder)?;
    fs::create_dir(&folder)?;
    for (name, spirv) in compiled {
        fs::write(folder.join(&name), spirv)?;
        println!("{name}");
    }
    Ok(())
}
