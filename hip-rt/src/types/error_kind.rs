//! The usual questions about an error.

use super::{Error, Feature};

/// The kind of an [`Error`], by what a program can do about it.
///
/// ```
/// use hip_rt::ErrorKind;
///
/// # let stream = hip_rt::Device::new(0)?.stream()?;
/// let buffer = match stream.alloc::<u8>(1 << 50) {
///     Err(error) if error.kind() == ErrorKind::OutOfMemory => stream.alloc(1 << 20),
///     other => other,
/// }?;
/// # Ok::<(), hip_rt::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// This machine has no such backend, device, library or compiler.
    Unavailable,
    /// The device or its runtime cannot do this. [`Error::missing_feature`] may say what.
    Unsupported,
    /// Memory ran out. The call may succeed once buffers have been dropped.
    OutOfMemory,
    /// An argument, a configuration or an environment variable is wrong.
    InvalidInput,
    /// Source, an image or a recording is damaged, or does not suit the device.
    InvalidCode,
    /// The call cannot be made just now: what it needs is in use, or it came from a callback.
    Busy,
    /// A file, or the way to a remote server, failed.
    Io,
    /// Another process or device did not answer in time.
    TimedOut,
    /// The vendor's runtime, or one of its libraries, refused a call.
    Driver,
    /// The device can never be used again: it has failed, or the process has forked or is exiting.
    DeviceLost,
}

impl Error {
    /// What kind of error it is. That of a [`MultiLaunch`](Error::MultiLaunch) is its cause's.
    pub fn kind(&self) -> ErrorKind {
        use Error::*;
        match self {
            MultiLaunch { cause, .. } => cause.kind(),
            NoBackend { .. }
            | BackendUnavailable { .. }
            | NoSuchDevice { .. }
            | MissingLibrary { .. }
            | CannotCompile { .. } => ErrorKind::Unavailable,
            Unsupported { .. } | MissingSymbol { .. } => ErrorKind::Unsupported,
            OutOfMemory { .. } => ErrorKind::OutOfMemory,
            Variable { .. }
            | Unlaunchable { .. }
            | Geometry { .. }
            | Arguments { .. }
            | Contract { .. }
            | GlobalType { .. }
            | GlobalSize { .. }
            | WrongDevice { .. }
            | LengthMismatch { .. }
            | Invalid { .. }
            | ElementLayout { .. }
            | Graph { .. }
            | Import { .. } => ErrorKind::InvalidInput,
            Image { cause, .. } if matches!(**cause, hip_rt_codeobj::Error::Io { .. }) => {
                ErrorKind::Io
            }
            Image { .. } | Compile { .. } | Recording { .. } => ErrorKind::InvalidCode,
            AlreadyTracing | StreamInUse { .. } | HostAccess { .. } | InCallback => ErrorKind::Busy,
            Io { .. } | Remote { .. } => ErrorKind::Io,
            TimedOut { .. } => ErrorKind::TimedOut,
            Driver { .. } => ErrorKind::Driver,
            DeviceFailed { .. } | Fault { .. } | Forked | Exiting => ErrorKind::DeviceLost,
        }
    }

    /// The [`Feature`] whose lack is the cause, if one is.
    pub fn missing_feature(&self) -> Option<Feature> {
        match self {
            Self::Unsupported { missing, .. } => *missing,
            Self::MultiLaunch { cause, .. } => cause.missing_feature(),
            _ => None,
        }
    }

    /// Whether every later call on the device will fail too.
    pub fn is_device_lost(&self) -> bool {
        self.kind() == ErrorKind::DeviceLost
    }
}
