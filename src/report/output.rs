//! Output files: checked before a run, and written so that a failure never harms an earlier file.

mod claim;

use super::pipe;
use crate::engine::BadInput;
use anyhow::{Context as _, Result};
use std::ffi::OsString;
use std::fs::{self, File, OpenOptions};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

pub use crate::printable::shown;
pub use claim::release_claims;

/// Fails now for an output that could not be written later, or whose file has another use.
/// The outputs are then reserved for this process until [`release_claims`].
pub fn check<'a>(
    inputs: impl IntoIterator<Item = &'a PathBuf>,
    outputs: impl IntoIterator<Item = &'a PathBuf>,
) -> Result<(), BadInput> {
    let mut used: Vec<_> = inputs
        .into_iter()
        .filter_map(|path| Identity::of(path).ok())
        .collect();
    let (printed, mut partials) = (Identity::of_standard_streams(), Vec::new());
    for output in outputs {
        let name = shown(output);
        let tried =
            writable(output).map_err(|error| BadInput(format!("cannot write {name}: {error}")))?;
        let Some((file, partial)) = tried else {
            continue;
        };
        if printed.contains(&file) {
            return Err(BadInput(format!(
                "cannot write {name}: standard output or standard error goes to the same file"
            )));
        } else if used.contains(&file) {
            return Err(BadInput(format!(
                "two arguments name the same file, {name}"
            )));
        }
        used.push(file);
        partials.extend(partial.map(|partial| (partial, name)));
    }
    for (partial, name) in partials {
        if used.contains(&Identity::Name(partial.clone())) {
            return Err(BadInput(format!(
                "cannot write {}: the new {name} grows in the same file until it is complete",
                shown(&partial)
            )));
        }
    }
    Ok(())
}

/// What is the same under all of a file's names.
#[derive(PartialEq)]
enum Identity {
    /// Its device and inode.
    #[cfg(unix)]
    Inode(u64, u64),
    /// Its real name, where it does not exist yet or has no inode.
    Name(PathBuf),
}

#[cfg(unix)]
impl Identity {
    fn of(path: &Path) -> io::Result<Self> {
        path.metadata().map(Self::inode)
    }

    fn of_standard_streams() -> Vec<Self> {
        use std::os::fd::AsFd as _;
        let streams =
            [io::stdout().as_fd(), io::stderr().as_fd()].map(|fd| fd.try_clone_to_owned());
        let found = streams
            .into_iter()
            .flat_map(|fd| File::from(fd?).metadata());
        found.map(Self::inode).collect()
    }

    fn inode(file: fs::Metadata) -> Self {
        use std::os::unix::fs::MetadataExt as _;
        Self::Inode(file.dev(), file.ino())
    }
}

#[cfg(not(unix))]
impl Identity {
    fn of(path: &Path) -> io::Result<Self> {
        path.canonicalize().map(Self::Name)
    }

    fn of_standard_streams() -> Vec<Self> {
        Vec::new()
    }
}

/// Tries `path` without changing what is there. Returns its file, unless it is a pipe or a device,
/// and the name under which a new one would grow beside that.
fn writable(path: &Path) -> io::Result<Option<(Identity, Option<PathBuf>)>> {
    // Opening and closing a pipe would end its reader.
    if (path.metadata()).is_ok_and(|found| !found.is_file() && !found.is_dir()) {
        return Ok(None);
    }
    claim::claim(path)?;
    let existing = path.metadata().ok();
    OpenOptions::new().append(true).create(true).open(path)?;
    let real = path.canonicalize()?;
    Ok(Some(match existing {
        None => {
            fs::remove_file(&real)?;
            (Identity::Name(real), None)
        }
        Some(found) if found.len() > 0 => {
            let partial = create_beside(&real)?.0;
            fs::remove_file(&partial)?;
            (Identity::of(&real)?, Some(partial))
        }
        Some(_) => (Identity::of(&real)?, None),
    }))
}

/// Writes a whole file, or else leaves what was there. The result of a run that was not `complete`
/// goes beside an earlier file.
pub fn write_if(complete: bool, path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    let (output, mut file) = Output::create(path)?;
    let written = pipe::write_all(&mut file, bytes.as_ref());
    drop(file);
    if let Err(error) = written {
        output.discard();
        return Err(error).with_context(|| cannot_write(path));
    }
    output.close(complete)
}

pub fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", shown(path))
}

/// A file that is being written. Where an earlier file has its name, it grows beside that one, as
/// `NAME.partial.EXT`, until it is complete.
pub struct Output {
    path: PathBuf,
    /// The file beside the earlier one, and the earlier one's real name.
    beside: Option<(PathBuf, PathBuf)>,
    is_new: bool,
}

impl Output {
    pub fn create(path: &Path) -> Result<(Self, File)> {
        let existing = path.metadata().ok();
        let is_new = path.symlink_metadata().is_err();
        let create = || match existing.filter(|found| found.is_file() && found.len() > 0) {
            Some(earlier) => {
                let real = path.canonicalize()?;
                let (partial, file) = create_beside(&real)?;
                // Some file systems have no permissions to set.
                let _ = file.set_permissions(earlier.permissions());
                io::Result::Ok((Some((partial, real)), file))
            }
            None => Ok((None, pipe::create(path)?)),
        };
        let (beside, file) = create().with_context(|| cannot_write(path))?;
        let path = path.into();
        Ok((
            Self {
                path,
                beside,
                is_new,
            },
            file,
        ))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Lets a `complete` file take the earlier one's place. Otherwise both stay, and it says so.
    pub fn close(self, complete: bool) -> Result<()> {
        match self.beside {
            Some((partial, real)) if complete => {
                fs::rename(partial, real).with_context(|| cannot_write(&self.path))?;
            }
            Some((partial, _)) => eprintln!(
                "note: the earlier {} is as it was; this run's is {}",
                shown(&self.path),
                shown(&partial)
            ),
            None => {}
        }
        Ok(())
    }

    fn discard(self) {
        let partial = self.beside.map(|(partial, _)| partial);
        if let Some(path) = partial.or(self.is_new.then_some(self.path)) {
            let _ = fs::remove_file(path);
        }
    }
}

fn create_beside(path: &Path) -> io::Result<(PathBuf, File)> {
    create_new(|number| {
        let mut extension = OsString::from(match number {
            1 => "partial".into(),
            _ => format!("partial-{number}"),
        });
        if let Some(own) = path.extension() {
            extension.extend([".".as_ref(), own]);
        }
        path.with_extension(extension)
    })
}

/// Makes the first file of `name(1)`, `name(2)` and so on that is not there yet.
pub fn create_new(name: impl Fn(u32) -> PathBuf) -> io::Result<(PathBuf, File)> {
    let mut number = 0;
    loop {
        number += 1;
        let path = name(number);
        match File::create_new(&path) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
            file => return Ok((path, file?)),
        }
    }
}
