//! Everything that can go wrong.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use hip_rt_codeobj::Mismatch;

use super::{Backend, Feature, GeometryError};
use crate::base::process::Refusal;

/// The result of a call into hip-rt.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed.
///
/// [`Error::kind`] sorts the variants by what a program can do about them. Unless
/// [`Error::is_device_lost`], the device works as before.
///
/// `Debug` prints the message, as `Display` does, so that `unwrap` and `main` show the remedy.
#[derive(Clone, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// No backend has a device.
    #[error("found no GPU. Tried:{}", Attempts(.attempts))]
    #[non_exhaustive]
    NoBackend {
        /// Why each backend was of no use, in the order tried.
        attempts: Vec<Error>,
    },

    /// A backend cannot be used on this machine, or by this build.
    #[error("{backend}: {reason}")]
    #[non_exhaustive]
    BackendUnavailable {
        /// The backend.
        backend: Backend,
        /// The cause and the remedy.
        reason: String,
    },

    /// An environment variable has a value that means nothing.
    #[error("{name} is {value:?}; set it to {expected}")]
    #[non_exhaustive]
    Variable {
        /// The variable.
        name: &'static str,
        /// Its value.
        value: String,
        /// The values that it takes.
        expected: String,
    },

    /// An ordinal is past the last device.
    #[error("there is no device {ordinal}: {backend} has {count}, numbered from 0{}", .backend.hiding())]
    #[non_exhaustive]
    NoSuchDevice {
        /// The backend that was asked.
        backend: Backend,
        /// The ordinal that was asked for.
        ordinal: usize,
        /// How many devices there are.
        count: usize,
    },

    /// The installed runtime lacks a function.
    #[error("the installed runtime has no `{symbol}`; install a newer release")]
    #[non_exhaustive]
    MissingSymbol {
        /// The function's C name.
        symbol: &'static str,
    },

    /// A vendor's library is not installed, or cannot be used with this runtime.
    #[error("cannot load a library; install {package}. Tried:{tried}")]
    #[non_exhaustive]
    MissingLibrary {
        /// What has it.
        package: String,
        /// A line for each file, with the reason.
        tried: String,
    },

    /// Another process or device did not answer in time.
    #[error("`{call}` gave up on {peer} after {limit:?}; see whether it runs, or allow longer")]
    #[non_exhaustive]
    TimedOut {
        /// The method.
        call: &'static str,
        /// What it waited for.
        peer: String,
        /// How long it waited.
        limit: std::time::Duration,
    },

    /// The vendor's runtime, or one of its libraries, refused a call.
    #[error("`{call}` failed with {name} ({code})")]
    #[non_exhaustive]
    #[doc(alias("hipError_t", "hipGetErrorName"))]
    Driver {
        /// The function's C name.
        call: &'static str,
        /// The vendor's result code.
        code: u32,
        /// The vendor's name for the code.
        name: String,
    },

    /// A kernel faulted, or a wait failed, so nobody knows what the device still touches.
    ///
    /// Every later call on the device gives this error, and its memory is never freed.
    #[error("{device} has failed and cannot be used again: {cause}")]
    #[non_exhaustive]
    DeviceFailed {
        /// The device.
        device: String,
        /// The first failure.
        cause: Arc<Error>,
    },

    /// The emulator stopped work that went wrong. Waits give this as the cause of
    /// [`Error::DeviceFailed`].
    #[error("{report}")]
    #[non_exhaustive]
    Fault {
        /// What went wrong and where: for a kernel, its block, thread, argument and source line.
        report: String,
    },

    /// The device or its backend cannot do this.
    #[error("{device} does not support {feature}")]
    #[non_exhaustive]
    Unsupported {
        /// The device.
        device: String,
        /// What it lacks.
        feature: String,
        /// The same, if [`Device::supports`](crate::Device::supports) can tell beforehand.
        missing: Option<Feature>,
    },

    /// Memory ran out, even after the caches were emptied.
    #[error("out of memory{}; drop buffers or ask for less", Requested(*.bytes))]
    #[non_exhaustive]
    OutOfMemory {
        /// The size of the request, if it was for a buffer.
        bytes: Option<u128>,
    },

    /// An image cannot be loaded, or lacks the kernel or variable asked for.
    #[error("{}{cause}{advice}", InFile(.path, .cause))]
    #[non_exhaustive]
    Image {
        /// Its file, if it came from one.
        path: Option<PathBuf>,
        /// What is wrong.
        cause: Arc<hip_rt_codeobj::Error>,
        /// What this machine offers besides the cause's own remedy, as the end of the message.
        #[doc(hidden)]
        advice: Box<str>,
    },

    /// A compiler rejected source, or the driver PTX.
    #[error("compiling for {target} failed:\n{log}")]
    #[non_exhaustive]
    Compile {
        /// What the code was for.
        target: String,
        /// The compiler's messages.
        log: String,
    },

    /// There is no run-time compiler for the device, or it would crash on what it was asked.
    #[error("cannot compile at run time: {reason}")]
    #[non_exhaustive]
    CannotCompile {
        /// The cause and the remedy.
        reason: String,
    },

    /// A valid kernel that the runtime would crash on.
    #[error("cannot launch `{kernel}`: {reason}")]
    #[non_exhaustive]
    Unlaunchable {
        /// The kernel.
        kernel: String,
        /// The cause and the remedy.
        reason: String,
    },

    /// A launch configuration that the kernel or the device cannot run.
    #[error("cannot launch{}: {problem}", Named(.kernel))]
    #[non_exhaustive]
    Geometry {
        /// The kernel, unless the configuration was refused on its own.
        kernel: Option<String>,
        /// What is wrong.
        problem: GeometryError,
    },

    /// The arguments of a launch, or the parameters of a declaration, are not the kernel's.
    #[error("wrong arguments for `{kernel}`:{}\nthe kernel is `{signature}`", Lines(.mismatches))]
    #[non_exhaustive]
    Arguments {
        /// The kernel.
        kernel: String,
        /// Its real signature, as far as the image tells.
        signature: String,
        /// Each difference, in order.
        mismatches: Vec<Mismatch>,
    },

    /// A launch would break its kernel's contract.
    #[error("cannot launch `{kernel}`: `{clause}` {problem}{}{remedy}", Values(.values))]
    #[non_exhaustive]
    Contract {
        /// The kernel, as it is declared.
        kernel: String,
        /// The clause of `#[requires]`, or the default of a `safe fn`.
        clause: String,
        /// What went wrong in evaluating it.
        problem: &'static str,
        /// The name and the value of each of its operands.
        values: Vec<(&'static str, i128)>,
        /// How to lift the clause, if it is a default.
        remedy: String,
    },

    /// A declared `static` does not have the type of the module's variable.
    #[error("{mismatch}")]
    #[non_exhaustive]
    GlobalType {
        /// The difference.
        mismatch: Box<Mismatch>,
    },

    /// A module's variable is not the size of the type that it was asked for as.
    #[error(
        "the variable `{name}` is {expected} bytes, but `{given_type}` is {given}; use a type of its size"
    )]
    #[non_exhaustive]
    GlobalSize {
        /// The variable.
        name: String,
        /// The Rust type.
        given_type: &'static str,
        /// The size of the Rust type.
        given: usize,
        /// The size of the variable.
        expected: usize,
    },

    /// A handle of one device was used with another.
    #[error("{what} belongs to {owner}, but is used on {user}; {remedy}")]
    #[non_exhaustive]
    WrongDevice {
        /// The handle, and the call that it was passed to.
        what: String,
        /// The device that it belongs to.
        owner: String,
        /// The device that it was used on.
        user: String,
        /// What to do instead.
        remedy: &'static str,
    },

    /// The two sides of a copy differ in length.
    #[error(
        "`{call}` from {from} elements into {to}; slice one side so that the lengths are equal"
    )]
    #[non_exhaustive]
    LengthMismatch {
        /// The method.
        call: &'static str,
        /// The length of the source.
        from: usize,
        /// The length of the destination.
        to: usize,
    },

    /// A call was given a size, a position or a setting that it cannot take.
    #[error("`{call}` was refused: {reason}")]
    #[non_exhaustive]
    Invalid {
        /// The method.
        call: &'static str,
        /// The cause and the remedy.
        reason: String,
    },

    /// Memory cannot be taken as elements of a type.
    #[error("cannot use this memory as `{element}`: {reason}")]
    #[non_exhaustive]
    ElementLayout {
        /// The element type.
        element: &'static str,
        /// The size or alignment that does not fit.
        reason: String,
    },

    /// A file cannot be read or written.
    #[error("cannot {action} {}: {cause}", .path.display())]
    #[non_exhaustive]
    Io {
        /// What was being done.
        action: &'static str,
        /// The file or folder.
        path: PathBuf,
        /// What the system said.
        cause: Arc<std::io::Error>,
    },

    /// A remote server failed, refused a call, or cannot be reached.
    #[error("remote: {reason}")]
    #[non_exhaustive]
    Remote {
        /// The cause and the remedy.
        reason: String,
    },

    /// A second trace was started.
    #[error("a trace is being written already; finish it first, or unset HIP_RT_TRACE")]
    AlreadyTracing,

    /// A recorded launch cannot be read or run.
    #[error("cannot replay {}: {reason}", .path.as_deref().unwrap_or("the launch".as_ref()).display())]
    #[non_exhaustive]
    Recording {
        /// Its file, if reading that failed.
        path: Option<PathBuf>,
        /// The cause and the remedy.
        reason: String,
    },

    /// A graph cannot be built or changed like this.
    #[error("{reason}")]
    #[non_exhaustive]
    Graph {
        /// The cause and the remedy.
        reason: &'static str,
    },

    /// One of the launches of a [`MultiLaunch`](crate::MultiLaunch) failed.
    #[error("only the first {queued} of {total} launches were queued: {cause}")]
    #[non_exhaustive]
    MultiLaunch {
        /// How many run, in the order that they were added. This is the index of the failed one.
        queued: usize,
        /// How many there were.
        total: usize,
        /// Why the next failed.
        cause: Arc<Error>,
    },

    /// Something of another library's cannot be used.
    #[error("cannot use this {what}: {reason}")]
    #[non_exhaustive]
    Import {
        /// `"stream"`, `"memory"`, `"tensor"` or `"IPC handle"`.
        what: &'static str,
        /// The cause and the remedy.
        reason: String,
    },

    /// A raw stream cannot be given back yet.
    #[error("the stream is still in use; drop its other handles and the tensors exported to it")]
    #[non_exhaustive]
    StreamInUse {},

    /// Work conflicts with a guard through which the host is using the same memory.
    #[error("the host is using this memory; drop the guard from `read()` or `write()` first")]
    #[non_exhaustive]
    HostAccess {},

    /// A host callback, or the closure of [`Stream::lend`](crate::Stream::lend), tried to use a
    /// device, which could deadlock.
    #[error(
        "a host callback cannot use a device, nor can the closure of `lend`; do that afterwards, \
         or on another thread"
    )]
    InCallback,

    /// A child process tried to use a device.
    #[error("devices do not survive `fork`; open them only in the child, or `exec` a new program")]
    Forked,

    /// The process has begun to exit, and the runtime may be gone.
    #[error("the process is exiting; join threads that use a device before `main` returns")]
    Exiting,
}

impl Error {
    /// An [`Error::Driver`], for the wrapper of a library.
    #[cold]
    pub fn driver(call: &'static str, code: u32, name: impl Into<String>) -> Self {
        let name = name.into();
        Self::Driver { call, code, name }
    }

    /// An [`Error::MissingSymbol`], for the wrapper of a library.
    #[cold]
    pub fn missing_symbol(symbol: &'static str) -> Self {
        Self::MissingSymbol { symbol }
    }

    /// An [`Error::TimedOut`], for the wrapper of a library.
    #[cold]
    pub fn timed_out(
        call: &'static str,
        peer: impl Into<String>,
        limit: std::time::Duration,
    ) -> Self {
        let peer = peer.into();
        Self::TimedOut { call, peer, limit }
    }

    /// An [`Error::Invalid`]. `reason` gives the cause and the remedy.
    #[cold]
    pub fn invalid(call: &'static str, reason: impl Into<String>) -> Self {
        Self::Invalid {
            call,
            reason: reason.into(),
        }
    }

    /// The error for lacking something that is no [`Feature`].
    #[cold]
    pub(crate) fn unsupported(device: impl ToString, what: impl Into<String>) -> Self {
        Self::Unsupported {
            device: device.to_string(),
            feature: what.into(),
            missing: None,
        }
    }

    pub(crate) fn io(action: &'static str, path: &std::path::Path, cause: std::io::Error) -> Self {
        Self::Io {
            action,
            path: path.to_owned(),
            cause: Arc::new(cause),
        }
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl From<Refusal> for Error {
    #[cold]
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::InCallback => Self::InCallback,
            Refusal::Exiting => Self::Exiting,
            Refusal::Forked => Self::Forked,
        }
    }
}

impl From<hip_rt_codeobj::Error> for Error {
    fn from(cause: hip_rt_codeobj::Error) -> Self {
        Self::Image {
            path: None,
            cause: Arc::new(cause),
            advice: Box::default(),
        }
    }
}

struct Attempts<'a>(&'a [Error]);

impl fmt::Display for Attempts<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let indented = |attempt: &Error| attempt.to_string().replace('\n', "\n  ");
        self.0
            .iter()
            .try_for_each(|attempt| write!(f, "\n  {}", indented(attempt)))
    }
}

struct Lines<'a>(&'a [Mismatch]);

impl fmt::Display for Lines<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|line| write!(f, "\n  {line}"))
    }
}

struct Values<'a>(&'a [(&'static str, i128)]);

impl fmt::Display for Values<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0
            .iter()
            .enumerate()
            .try_for_each(|(index, (name, value))| {
                let separator = if index == 0 { " with" } else { "," };
                write!(f, "{separator} {name} = {value}")
            })
    }
}

struct Requested(Option<u128>);

impl fmt::Display for Requested {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0
            .map_or(Ok(()), |bytes| write!(f, " allocating {bytes} bytes"))
    }
}

struct Named<'a>(&'a Option<String>);

impl fmt::Display for Named<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0
            .as_ref()
            .map_or(Ok(()), |name| write!(f, " `{name}`"))
    }
}

struct InFile<'a>(&'a Option<PathBuf>, &'a hip_rt_codeobj::Error);

impl fmt::Display for InFile<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            // That message has the path already.
            Self(_, hip_rt_codeobj::Error::Io { .. }) | Self(None, _) => Ok(()),
            Self(Some(path), _) => write!(f, "{}: ", path.display()),
        }
    }
}
