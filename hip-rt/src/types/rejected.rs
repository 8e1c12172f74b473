//! The failure of a call that would have taken ownership of something.

use std::{error, fmt};

use super::Error;

/// An [`Error`], with the value that the call did not take. `?` turns it into the error alone.
pub struct Rejected<T>(Box<(Error, T)>);

impl<T> Rejected<T> {
    pub(crate) fn new(error: Error, value: T) -> Self {
        Self(Box::new((error, value)))
    }

    /// Why the call failed.
    pub fn error(&self) -> &Error {
        &self.0.0
    }

    /// The value, unchanged.
    pub fn into_inner(self) -> T {
        self.0.1
    }
}

impl<T> From<Rejected<T>> for Error {
    fn from(rejected: Rejected<T>) -> Self {
        rejected.0.0
    }
}

impl<T> fmt::Display for Rejected<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.error().fmt(f)
    }
}

impl<T> fmt::Debug for Rejected<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self}")
    }
}

impl<T> error::Error for Rejected<T> {}
