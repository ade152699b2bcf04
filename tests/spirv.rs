//! The committed SPIR-V is what the committed GLSL compiles to.
#![cfg(feature = "glsl")]

use std::path::Path;

#[test]
fn the_spirv_is_not_stale() -> anyhow::Result<()> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    for (folder, compiled) in inflight::glsl::compile_own(root)? {
        assert_eq!(
            compiled.len(),
            folder.read_dir()?.count(),
            "run scripts/shaders"
        );
        for (name, spirv) in compiled {
            assert!(
                std::fs::read(folder.join(&name))? == spirv,
                "{name} is stale: run scripts/shaders"
            );
        }
    }
    Ok(())
}
