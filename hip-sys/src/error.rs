//! What can go wrong while loading a library or calling into it.

use std::error::Error;
use std::fmt;

use crate::hipError_t;

/// The loaded library does not export a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct MissingSymbol {
    /// The function's C name.
    pub name: &'static str,
}

impl fmt::Display for MissingSymbol {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "the loaded HIP library has no `{}`; install a newer ROCm",
            self.name
        )
    }
}

impl Error for MissingSymbol {}

/// One of this crate's safe helpers failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CallError {
    /// The library lacks the function.
    Missing(MissingSymbol),
    /// The function reported a failure.
    #[non_exhaustive]
    Failed {
        /// The function's C name.
        function: &'static str,
        /// What it returned.
        status: hipError_t,
    },
}

impl CallError {
    pub(crate) fn check(function: &'static str, status: hipError_t) -> Result<(), Self> {
        match status {
            hipError_t::hipSuccess => Ok(()),
            _ => Err(Self::Failed { function, status }),
        }
    }
}

impl From<MissingSymbol> for CallError {
    fn from(missing: MissingSymbol) -> Self {
        Self::Missing(missing)
    }
}

impl fmt::Display for CallError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Missing(missing) => missing.fmt(f),
            Self::Failed { function, status } => {
                write!(f, "`{function}` failed with HIP error {}", status.0)
            }
        }
    }
}

impl Error for CallError {}

/// No usable library was found. The message has a line for each place that was tried.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LoadError {
    /// The library's name, without version or extension.
    pub library: &'static str,
    /// The places tried, in order.
    pub attempts: Vec<Attempt>,
}

/// A place that did not yield the library.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Attempt {
    /// A file, a folder or a variable.
    pub place: String,
    /// Why the library was not loaded from there.
    pub reason: String,
}

impl fmt::Display for LoadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "cannot load {}; install ROCm, set ROCM_PATH to its folder, or set HIP_RT_LIBRARY \
             to the path of its amdhip64 library. Tried:",
            self.library
        )?;
        self.attempts
            .iter()
            .try_for_each(|Attempt { place, reason }| write!(f, "\n  {place}: {reason}"))
    }
}

impl Error for LoadError {}
