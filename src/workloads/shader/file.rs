//! A user's shader on disk, and the SPIR-V that it comes to.

use super::spirv::Module;
use crate::engine::BadInput;
use crate::printable::shown;
use anyhow::{Context as _, Result, anyhow, ensure};
use std::cell::RefCell;
use std::io::{Read as _, Write as _};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::SystemTime;

/// Far more than any shader, and little enough to refuse a wrong file at once.
const MAX_BYTES: u64 = 16 << 20;

/// What says that a file has changed: its time and length, if it is there.
type Stamp = Option<(SystemTime, u64)>;

fn stamp(path: &Path) -> Stamp {
    let found = path.metadata().ok()?;
    Some((found.modified().ok()?, found.len()))
}

/// Every file that an attempt tried to read, with its stamp from just before.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Sources(Vec<(PathBuf, Stamp)>);

impl Sources {
    /// The same files as they are now.
    pub fn restamped(&self) -> Self {
        Self(
            self.0
                .iter()
                .map(|(path, _)| (path.clone(), stamp(path)))
                .collect(),
        )
    }

    fn read(&mut self, path: &Path) -> Result<Vec<u8>> {
        self.0.push((path.to_owned(), stamp(path)));
        let (mut bytes, name) = (Vec::new(), shown(path));
        std::fs::File::open(path)
            .and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes))
            .with_context(|| format!("cannot read {name}"))?;
        ensure!(
            bytes.len() as u64 <= MAX_BYTES,
            "{name} is larger than {} MiB",
            MAX_BYTES >> 20
        );
        Ok(bytes)
    }
}

#[derive(Clone)]
pub struct ShaderFile {
    pub(super) path: PathBuf,
    pub(super) name: String,
    pub(super) module: Arc<Module>,
    pub(super) sources: Sources,
}

impl ShaderFile {
    /// SPIR-V if it is named `.spv`, and else GLSL.
    pub fn read(path: &Path) -> Result<Self> {
        Self::attempt(path).0
    }

    /// Also gives the files to watch, whether or not it worked.
    pub(super) fn attempt(path: &Path) -> (Result<Self>, Sources) {
        let sources = RefCell::new(Sources::default());
        let read = |path: &Path| sources.borrow_mut().read(path);
        let (name, extension) = (
            shown(path),
            path.extension().map(|own| own.to_ascii_lowercase()),
        );
        let module = match extension.as_ref().and_then(|own| own.to_str()) {
            Some("spv") => read(path).and_then(|bytes| validate(&bytes).context(name.clone())),
            other => match other.and_then(|extension| foreign_compiler(extension, path)) {
                Some(advice) => read(path).and(Err(anyhow!(advice))),
                None => compile(path, read)
                    .and_then(|bytes| Module::parse(&bytes).context(name.clone())),
            },
        };
        let sources = sources.into_inner();
        let file = module.map(|module| Self {
            path: path.to_owned(),
            name,
            module: Arc::new(module),
            sources: sources.clone(),
        });
        // Compilers quote the source, whose control characters must not reach a terminal.
        let clean =
            |error| format!("{error:#}").replace(|c: char| c.is_control() && c != '\n', "?");
        (file.map_err(|error| BadInput(clean(error)).into()), sources)
    }
}

/// Our own checks cover a module's structure and its common instructions. Khronos's validator
/// covers every rule, but it is C++, so it runs only where the user has installed it.
fn validate(bytes: &[u8]) -> Result<Module> {
    let module = Module::parse(bytes)?;
    let started = Command::new("spirv-val")
        .args(["--target-env", "vulkan1.2", "--scalar-block-layout", "-"])
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn();
    let Ok(mut validator) = started else {
        return Ok(module);
    };
    // If it stops reading, its exit status says why.
    let _ = validator
        .stdin
        .take()
        .map(|mut input| input.write_all(bytemuck::cast_slice(&module.words)));
    let output = validator.wait_with_output()?;
    ensure!(
        output.status.success(),
        "its SPIR-V is not valid, says spirv-val: {}",
        String::from_utf8_lossy(&output.stderr).trim()
    );
    Ok(module)
}

/// What to do with a source in a language that we do not compile, if `extension` is of one.
fn foreign_compiler(extension: &str, path: &Path) -> Option<String> {
    let (source, spirv) = (shown(path), shown(&path.with_extension("spv")));
    let (language, command) = match extension {
        "wgsl" => ("WGSL", format!("naga -g {source} {spirv}")),
        "hlsl" => (
            "HLSL",
            format!("dxc -spirv -T cs_6_0 -E main -fspv-target-env=vulkan1.2 {source} -Fo {spirv}"),
        ),
        "slang" => ("Slang", format!("slangc {source} -target spirv -o {spirv}")),
        "spvasm" => (
            "SPIR-V assembly",
            format!("spirv-as --target-env vulkan1.2 {source} -o {spirv}"),
        ),
        "cu" | "cl" | "metal" => {
            return Some(format!(
                "{source} is in a language that Vulkan does not run; give SPIR-V from GLSL, HLSL, Slang or WGSL"
            ));
        }
        _ => return None,
    };
    Some(format!(
        "{source} is {language}, which inflight does not compile. Run `{command}`, and give --shader {spirv}"
    ))
}

#[cfg(feature = "glsl")]
fn compile(path: &Path, read: impl Fn(&Path) -> Result<Vec<u8>>) -> Result<Vec<u8>> {
    let text = |path: &Path| -> Result<String> {
        let text = encoding_rs::UTF_8.decode(&read(path)?).0.into_owned();
        ensure!(
            !text.contains('\0'),
            "{} is not text; SPIR-V has to be named .spv",
            shown(path)
        );
        Ok(text)
    };
    let include = |name: &str, from: &str| {
        Ok(match name {
            "inflight.glsl" => (
                name.into(),
                include_str!("../../../shaders/inflight.glsl").into(),
            ),
            "uniforms.glsl" if from == "inflight.glsl" => (
                name.into(),
                include_str!("../../../shaders/uniforms.glsl").into(),
            ),
            _ => {
                let path = Path::new(from).with_file_name(name);
                (shown(&path), text(&path)?)
            }
        })
    };
    let (spirv, warnings) = crate::glsl::compile(
        shaderc::ShaderKind::Compute,
        (&shown(path), &text(path)?),
        include,
    )?;
    // The version was forced by us, not by the user.
    for warning in warnings
        .lines()
        .filter(|line| !line.contains("forced to be"))
    {
        eprintln!("{}", crate::printable::printable(warning));
    }
    Ok(spirv)
}

#[cfg(not(feature = "glsl"))]
fn compile(path: &Path, read: impl Fn(&Path) -> Result<Vec<u8>>) -> Result<Vec<u8>> {
    read(path)?;
    anyhow::bail!(
        "{0} is not named .spv, and this build cannot compile GLSL. Run `glslc -fshader-stage=compute --target-env=vulkan1.2 {0} -o {1}` \
         and give --shader {1}, or build with `--features glsl`, as scripts/run does for --shader",
        shown(path),
        shown(&path.with_extension("spv"))
    )
}
