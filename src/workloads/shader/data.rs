//! A file with a binding's first contents.

use crate::printable::shown;
use anyhow::{Context as _, Result, ensure};
use std::fs::File;
use std::io::Read as _;
use std::path::{Path, PathBuf};

/// The start of a file that NumPy's `save` wrote.
const NUMPY_MAGIC: &[u8] = b"\x93NUMPY";
const TEXT_EXTENSIONS: [&str; 4] = ["csv", "tsv", "txt", "json"];

#[derive(Clone, Debug, PartialEq)]
pub struct DataFile {
    pub path: PathBuf,
    pub bytes: u64,
}

impl DataFile {
    /// Reads no more than its first bytes.
    pub fn open(path: &Path) -> Result<Self> {
        let name = shown(path);
        let found = path
            .metadata()
            .with_context(|| format!("cannot read {name}"))?;
        ensure!(found.is_file(), "{name} is not a regular file");
        let file = Self {
            path: path.into(),
            bytes: found.len(),
        };
        let mut start = [0; NUMPY_MAGIC.len()];
        file.read_into(&mut start)?;
        let is_named = |text: &&str| {
            path.extension()
                .is_some_and(|own| own.eq_ignore_ascii_case(text))
        };
        ensure!(
            start != NUMPY_MAGIC && !TEXT_EXTENSIONS.iter().any(is_named),
            "{name} is text or has a header. It has to be raw little-endian bytes, as NumPy's tofile writes them"
        );
        Ok(file)
    }

    /// Fills `target` from the start of the file, or as much of it as the file covers.
    pub fn read_into(&self, target: &mut [u8]) -> Result<()> {
        let length = self.bytes.min(target.len() as u64) as usize;
        File::open(&self.path)
            .and_then(|mut file| file.read_exact(&mut target[..length]))
            .with_context(|| format!("cannot read {}", shown(&self.path)))
    }
}
