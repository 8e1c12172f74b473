//! Failures, as HIP reports them.

mod codes;

use std::fmt::Display;
use std::io::{self, Write};
use std::sync::Once;

pub use codes::Error;
use hip_rt::codeobj::Error as ImageError;

use crate::boundary::Release;

pub type Result<T = ()> = std::result::Result<T, Error>;

impl Error {
    /// Tells the person running the program what the code alone would not.
    pub fn because(self, reason: impl Display) -> Self {
        warn(reason);
        self
    }

    /// Where HIP 5 had another code for the same mistake.
    pub fn or_in_hip_5(self, old: Self) -> Self {
        Release::choose([old, self, self])
    }
}

/// One write, so that the lines of several threads stay whole.
pub fn warn(message: impl Display) {
    _ = io::stderr().write_all(format!("hip-rt: {message}\n").as_bytes());
}

pub fn require(condition: bool, otherwise: Error) -> Result {
    if condition { Ok(()) } else { Err(otherwise) }
}

/// For a harmless mistake that HIP 5 lets pass, so that its programs may make it.
pub fn require_since_hip_6(condition: bool, otherwise: Error) -> Result {
    require(condition || Release::get() == Release::Hip5, otherwise)
}

impl From<hip_rt::Error> for Error {
    #[cold]
    fn from(error: hip_rt::Error) -> Self {
        use hip_rt::Error::*;
        let code = match &error {
            // A program expects these, so they get no message.
            OutOfMemory { .. } => return Self::OutOfMemory,
            WrongDevice { .. } => return Self::InvalidHandle,
            ElementLayout { .. } => return Self::InvalidValue,
            Exiting => return Self::Deinitialized,
            Driver { code, .. } => return Self::from_code(*code),
            // Every later call fails in the same way.
            DeviceFailed { .. } | Fault { .. } | Remote { .. } => {
                static FIRST: Once = Once::new();
                FIRST.call_once(|| warn(&error));
                return Self::LaunchFailure;
            }
            Image { cause, .. } => match **cause {
                ImageError::NotFound { .. } => return Self::NotFound,
                ImageError::WrongTarget { .. } => Self::NoBinaryForGpu,
                _ => Self::InvalidImage,
            },
            Invalid { .. } | Geometry { .. } => Self::InvalidValue,
            Unlaunchable { .. } => Self::InvalidDeviceFunction,
            Unsupported { .. } | MissingSymbol { .. } | InCallback => Self::NotSupported,
            Forked => Self::NotInitialized,
            _ => Self::Unknown,
        };
        code.because(error)
    }
}
