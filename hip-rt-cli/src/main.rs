//! The `hip-rt` command.

mod bindgen;
mod exec;
mod info;
mod inspect;
mod replay;
mod run;
mod text;
mod trace;

use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use clap::Parser;
use hip_rt::codeobj;

type Error = Box<dyn std::error::Error>;
type Result<T, E = Error> = std::result::Result<T, E>;

/// Inspect, bind and run GPU kernels
#[derive(Parser)]
#[command(name = "hip-rt", version)]
enum Command {
    /// Show the backends tried, their libraries and devices, and what to fix
    Info,
    /// List a file's targets, kernels, argument layouts and globals
    Inspect(inspect::Options),
    /// Print a #[kernels] block for a file
    Bindgen(bindgen::Options),
    /// Launch one kernel, with buffers that come from files and go to files
    Run(run::Options),
    /// Sum up a trace, or list its calls
    Trace(trace::Options),
    /// Run recorded launches, and compare their outputs
    Replay(replay::Options),
    /// Run a HIP program, in C++ too, on any backend and with any of these tools
    Exec(exec::Options),
    /// Serve this machine's devices on standard input and output, for HIP_RT_REMOTE
    Serve,
}

impl Command {
    fn run(self, out: &mut dyn Write) -> Result<()> {
        match self {
            Self::Info => info::run(out),
            Self::Inspect(options) => inspect::run(&options, out),
            Self::Bindgen(options) => bindgen::run(&options, out),
            Self::Run(options) => run::run(&options),
            Self::Trace(options) => trace::run(&options, out),
            Self::Replay(options) => replay::run(&options, out),
            Self::Exec(options) => exec::run(&options),
            #[allow(unsafe_code)]
            // SAFETY: the client started this command, so it could run any code here anyway.
            Self::Serve => Ok(unsafe { hip_rt::remote::serve() }?),
        }
    }
}

fn main() -> ExitCode {
    hip_rt::Backend::allow_emulator();
    let mut out = io::BufWriter::new(Stdout);
    let result = Command::parse().run(&mut out);
    let flushed = out.flush();
    match result.and_then(|()| Ok(flushed?)) {
        Ok(()) => ExitCode::SUCCESS,
        // A reader such as `head` has seen enough.
        Err(error) if is_broken_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            let message = error.to_string();
            let lines: Vec<_> = message.lines().map(text::printable).collect();
            _ = writeln!(io::stderr(), "error: {}", lines.join("\n"));
            ExitCode::FAILURE
        }
    }
}

/// Standard output, with errors that name it.
struct Stdout;

impl Write for Stdout {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        io::stdout().write(bytes).map_err(name_stdout)
    }

    fn flush(&mut self) -> io::Result<()> {
        io::stdout().flush().map_err(name_stdout)
    }
}

fn name_stdout(error: io::Error) -> io::Error {
    let message = format!("cannot write to standard output: {error}");
    io::Error::new(error.kind(), message)
}

fn blame_temporary_file(error: io::Error) -> io::Error {
    io::Error::other(format!(
        "cannot write a temporary file in {}: {error}; set TMPDIR to a folder with room",
        std::env::temp_dir().display()
    ))
}

fn is_broken_pipe(error: &Error) -> bool {
    error
        .downcast_ref::<io::Error>()
        .is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}

/// Opens the image at `path` and hands it to `read`, naming the file in any error.
fn with_image<T>(
    path: &Path,
    read: impl FnOnce(codeobj::Image) -> codeobj::Result<T>,
) -> Result<T> {
    codeobj::Image::open(path)
        .and_then(read)
        .map_err(|error| match error {
            codeobj::Error::Io { .. } => error.into(),
            _ => format!("{}: {error}", path.display()).into(),
        })
}
