//! Rewrites `assets/spirv` from `shaders`. `scripts/shaders` runs it with shaderc set up.

use std::path::Path;

fn main() -> anyhow::Result<()> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    for (name, spirv) in inflight::glsl::compile_folder(&root.join("shaders"))? {
        std::fs::write(root.join("assets/spirv").join(&name), spirv)?;
        println!("{name}");
    }
    Ok(())
}
