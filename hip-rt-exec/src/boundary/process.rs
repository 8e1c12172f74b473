//! Living in a process that is not Rust's.

use std::mem::MaybeUninit;
use std::ptr;

pub fn at_exit(handler: extern "C" fn()) {
    // SAFETY: the handler is in this library, which is never unloaded.
    unsafe { libc::atexit(handler) };
}

/// Writes out what the program has printed through C's buffer.
pub fn flush_standard_output() {
    unsafe extern "C" {
        static mut stdout: *mut libc::FILE;
    }
    // SAFETY: the C library defines the stream, and locks it.
    unsafe { libc::fflush(stdout) };
}

/// Threads that `start` creates get no `SIGPIPE`. A C++ program does not ignore it, as Rust's do,
/// so writing to a server that has died would end the program without a word.
pub fn without_sigpipe<T>(start: impl FnOnce() -> T) -> T {
    let (mut pipe, mut before) = (MaybeUninit::uninit(), MaybeUninit::uninit());
    // SAFETY: each set is initialised by the first call that is given it.
    unsafe {
        libc::sigemptyset(pipe.as_mut_ptr());
        libc::sigaddset(pipe.as_mut_ptr(), libc::SIGPIPE);
        libc::pthread_sigmask(libc::SIG_BLOCK, pipe.as_ptr(), before.as_mut_ptr());
    }
    let started = start();
    // SAFETY: `before` was written above.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, before.as_ptr(), ptr::null_mut()) };
    started
}
