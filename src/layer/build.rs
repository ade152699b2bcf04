//! Links the target `inflight-layer` as a shared library.
//!
//! `cargo install` installs only programs. This way it installs the layer too, and every build has
//! it beside `inflight`.

fn main() {
    let setting =
        |name: &str| std::env::var(format!("CARGO_CFG_TARGET_{name}")).unwrap_or_default();
    let is_static = setting("FEATURE").contains("crt-static");
    let arguments: &[&str] = match (setting("OS").as_str(), setting("ENV").as_str()) {
        // It exports only its entry point, and stays loaded for the sake of its threads and handlers.
        ("linux", "gnu") if !is_static => {
            &["-shared", "-Wl,--exclude-libs,ALL,-Bsymbolic,-z,nodelete"]
        }
        ("windows", "msvc") => &["/DLL", "/EXPORT:vkNegotiateLoaderLayerInterfaceVersion"],
        _ => &[],
    };
    println!("cargo::rerun-if-changed=src/layer/build.rs");
    println!("cargo::rustc-check-cfg=cfg(has_layer)");
    if !arguments.is_empty() {
        println!("cargo::rustc-cfg=has_layer");
    }
    for argument in arguments {
        println!("cargo::rustc-link-arg-bin=inflight-layer={argument}");
    }
}
