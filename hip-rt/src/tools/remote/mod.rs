//! Devices in another machine, reached through a command such as `ssh gpu-box hip-rt serve`.
//!
//! `HIP_RT_BACKEND=remote HIP_RT_REMOTE="ssh gpu-box hip-rt serve"` sends an unchanged program's
//! work there. The two sides speak only over the command's standard input and output, so it is the
//! command that authenticates and encrypts, and no port is opened.

#![allow(unsafe_code)]

mod server;
#[cfg(all(test, feature = "emulator"))]
mod tests;

use std::io::{self, Write};
use std::process::Command;

use crate::api::Device;
use crate::base::process;
use crate::driver;
use crate::driver::remote::error;
use crate::types::{Backend, Result};

/// Starts `command`, which must lead to a `hip-rt serve`, and gives that server's devices.
///
/// The connection closes when the devices and everything made from them have been dropped.
///
/// ```no_run
/// use std::process::Command;
///
/// let devices = hip_rt::remote::connect(Command::new("ssh").args(["gpu-box", "hip-rt", "serve"]))?;
/// println!("{}", devices[0].properties().name);
/// # Ok::<(), hip_rt::Error>(())
/// ```
///
/// # Errors
/// Fails if the command does not start, ends, prints anything but the server's greeting or stays
/// silent, or if the server has another protocol version or no device.
pub fn connect(command: &mut Command) -> Result<Vec<Device>> {
    process::check()?;
    Device::open_together(driver::remote::start(command)?)
}

/// Serves the [selected backend](Backend::selected)'s devices on standard input and output, as
/// `hip-rt serve` does. When the client closes the connection, all that it made is dropped.
///
/// On Unix, whatever else the process prints from now on, such as a kernel's `printf`, goes to
/// standard error.
///
/// # Errors
/// Fails if there is no device, or the client breaks the protocol. The client is told too.
///
/// # Safety
/// The server checks every handle, address and size, but it runs the client's kernels, which can
/// write to this process's memory. Trust the client as you would with a shell.
pub unsafe fn serve() -> Result<()> {
    let output = take_stdout()
        .map_err(|cause| error(format_args!("cannot use standard output: {cause}")))?;
    let offer =
        || Backend::selected().and_then(|backend| Ok((backend.describe()?, backend.devices()?)));
    // SAFETY: passed on to the caller.
    unsafe { server::serve(offer, Box::new(io::stdin()), output) }
}

#[cfg(unix)]
fn take_stdout() -> io::Result<Box<dyn Write + Send>> {
    use std::os::fd::AsFd;
    let private = io::stdout().as_fd().try_clone_to_owned()?;
    // SAFETY: both descriptors stay open, which is all that std relies on.
    if unsafe { libc::dup2(libc::STDERR_FILENO, libc::STDOUT_FILENO) } < 0 {
        return Err(io::Error::last_os_error());
    }
    Ok(Box::new(std::fs::File::from(private)))
}

#[cfg(not(unix))]
fn take_stdout() -> io::Result<Box<dyn Write + Send>> {
    Ok(Box::new(io::stdout()))
}
