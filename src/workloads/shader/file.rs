//! A user's shader on disk, and the SPIR-V that it comes to.

use crate::engine::BadInput;
use crate::printable::shown;
use anyhow::{Context as _, Result, ensure};
use std::cell::RefCell;
use std::io::Read as _;
use std::path::{Path, PathBuf};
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
    pub(super) spirv: Vec<u8>,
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
        let spirv = match path.extension() {
            Some(extension) if extension.eq_ignore_ascii_case("spv") => read(path),
            _ => compile(path, read),
        };
        let sources = sources.into_inner();
        let file = spirv.map(|spirv| Self {
            path: path.to_owned(),
            name: shown(path),
            spirv,
            sources: sources.clone(),
        });
        // Compilers quote the source, whose control characters must not reach a terminal.
        let clean =
            |error| format!("{error:#}").replace(|c: char| c.is_control() && c != '\n', "?");
        (file.map_err(|error| BadInput(clean(error)).into()), sources)
    }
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
        "{} is not named .spv, and this build cannot compile GLSL. Build with `--features glsl`, as scripts/run does for --shader, or give SPIR-V",
        shown(path)
    )
}
