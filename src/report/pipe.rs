//! Opens and writes outputs so that a pipe whose reader is absent, or has stopped, cannot keep the
//! user from quitting.

use crate::session::quitting;
use std::fs::File;
use std::io::{self, ErrorKind, Write as _};
use std::path::Path;
use std::time::{Duration, Instant};

const RETRY: Duration = Duration::from_millis(1);
/// How long a reader may take nothing once the user has quit.
const PATIENCE: Duration = Duration::from_millis(500);

/// As `File::create`. A named pipe waits for its reader.
pub fn create(path: &Path) -> io::Result<File> {
    #[cfg(unix)]
    {
        use std::os::unix::fs::{FileTypeExt as _, OpenOptionsExt as _};
        if path
            .metadata()
            .is_ok_and(|found| found.file_type().is_fifo())
        {
            let mut options = File::options();
            options.write(true).custom_flags(libc::O_NONBLOCK);
            return patiently(|| match options.open(path) {
                Err(error) if error.raw_os_error() == Some(libc::ENXIO) => {
                    Err(ErrorKind::WouldBlock.into())
                }
                opened => opened,
            });
        }
    }
    File::create(path)
}

/// As `Write::write_all`, for a file from [`create`].
pub fn write_all(file: &mut File, mut bytes: &[u8]) -> io::Result<()> {
    while !bytes.is_empty() {
        match patiently(|| file.write(bytes))? {
            0 => return Err(ErrorKind::WriteZero.into()),
            written => bytes = &bytes[written..],
        }
    }
    Ok(())
}

fn patiently<T>(mut attempt: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    let began = Instant::now();
    loop {
        match attempt() {
            Err(error)
                if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {}
            done => return done,
        }
        if quitting() && began.elapsed() >= PATIENCE {
            return Err(io::Error::other("nothing is reading the pipe"));
        }
        std::thread::sleep(RETRY);
    }
}
