//! Opening a trace's file, which two processes must not share.

use std::fs::File;
use std::io;
use std::path::Path;

/// Replaces the file at `path`, unless another process is writing its trace there.
pub(super) fn create(path: &Path) -> io::Result<File> {
    let file = (File::options().write(true).create(true).truncate(false)).open(path)?;
    // Pipes and devices have no contents to replace.
    if file.metadata()?.is_file() {
        if !claim(&file) {
            return Err(io::Error::new(
                io::ErrorKind::ResourceBusy,
                "another process is writing it; give each its own, as `%p` in HIP_RT_TRACE does",
            ));
        }
        file.set_len(0)?;
    }
    Ok(file)
}

/// Locks the file until it is closed. Unlike `flock`'s, this lock does not pass to a forked child.
#[cfg(unix)]
#[allow(unsafe_code)]
fn claim(file: &File) -> bool {
    use std::os::fd::AsRawFd;
    // SAFETY: the descriptor is open, and the call touches no memory.
    let is_locked = unsafe { libc::lockf(file.as_raw_fd(), libc::F_TLOCK, 0) } == 0;
    // Any other failure means that the file system has no locks.
    is_locked
        || !matches!(
            io::Error::last_os_error().raw_os_error(),
            Some(libc::EACCES | libc::EAGAIN)
        )
}

#[cfg(not(unix))]
fn claim(_: &File) -> bool {
    true
}
