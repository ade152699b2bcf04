//! Keeps two runs from writing to one name.
//!
//! An output may not exist until the first frame, and is replaced at the end, so it cannot carry a
//! lock itself. A hidden file beside it does. The system drops the lock when its holder dies.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// As many symbolic links as Linux follows.
const MOST_LINKS: usize = 40;
/// Each further attempt needs another run to have ended in the same instant.
const ATTEMPTS: usize = 5;

/// The lock files that this process holds, with their paths.
fn held() -> MutexGuard<'static, Vec<(PathBuf, File)>> {
    static HELD: Mutex<Vec<(PathBuf, File)>> = Mutex::new(Vec::new());
    HELD.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Reserves `output` until [`release_claims`]. Fails if another process has reserved it.
pub fn claim(output: &Path) -> io::Result<()> {
    let mut held = held();
    let Some(path) = lock_path(output).filter(|path| held.iter().all(|(own, _)| own != path))
    else {
        return Ok(());
    };
    for _ in 0..ATTEMPTS {
        // Where no lock can be had, the output may still be writable, and trying it tells.
        let Ok(file) = File::create_new(&path).or_else(|_| File::open(&path)) else {
            return Ok(());
        };
        if let Err(TryLockError::WouldBlock) = file.try_lock() {
            return Err(io::Error::other(
                "another run of inflight is writing to it; wait for that run, or give another name",
            ));
        }
        // The last holder may have removed the file between our opening and our locking it.
        if is_at(&file, &path) {
            held.push((path, file));
            break;
        }
    }
    Ok(())
}

/// Frees the names of all outputs for other runs.
pub fn release_claims() {
    for (path, _locked) in held().drain(..) {
        let _ = fs::remove_file(path);
    }
}

/// `.NAME.lock` beside the file that `output` leads to, which need not exist yet.
fn lock_path(output: &Path) -> Option<PathBuf> {
    let follow = |link: &PathBuf| Some(link.parent()?.join(link.read_link().ok()?));
    let start = std::path::absolute(output).ok();
    let real = std::iter::successors(start, follow)
        .take(MOST_LINKS)
        .last()?;
    // `a.partial.csv` shares the lock of `a.csv`, since that may be growing in it.
    let name = real.file_name()?.to_string_lossy();
    let is_partial = |part: &&str| *part == "partial" || part.starts_with("partial-");
    let parts = name.split('.').enumerate();
    let kept = parts.filter(|(place, part)| *place == 0 || !is_partial(part));
    let name: String = kept
        .flat_map(|(_, part)| [".", part])
        .chain([".lock"])
        .collect();
    Some(real.parent()?.canonicalize().ok()?.join(name))
}

#[cfg(unix)]
fn is_at(file: &File, path: &Path) -> bool {
    use super::Identity;
    file.metadata().map(Identity::inode).ok() == Identity::of(path).ok()
}

#[cfg(not(unix))]
fn is_at(_: &File, path: &Path) -> bool {
    path.exists()
}
