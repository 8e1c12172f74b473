//! A record of every call, as Chrome trace JSON that [Perfetto](https://ui.perfetto.dev) opens.
//!
//! Setting `HIP_RT_TRACE` to a path traces a whole program, with no rebuild. [`Trace`] traces part
//! of one, and [`range`] names a stretch of it. `hip-rt trace FILE` sums a trace up.
//!
//! ```
//! use hip_rt::trace::{self, Trace};
//!
//! # let stream = hip_rt::Device::new(0)?.stream()?;
//! # let folder = tempfile::tempdir().unwrap();
//! # let path = folder.path().join("trace.json");
//! let trace = Trace::start(path)?;
//! {
//!     let _setup = trace::range("setup");
//!     stream.upload(&[1, 2, 3])?;
//! }
//! stream.synchronize()?;
//! trace.finish()?;
//! # Ok::<(), hip_rt::Error>(())
//! ```
//!
//! With the feature `tracing`, each call is also a `DEBUG` event of the `tracing` crate with the
//! target `hip_rt`, and each range a span, whether or not a file is being written. A subscriber
//! that uses a device gets [`Error::InCallback`].

mod arguments;
#[cfg(feature = "tracing")]
mod bridge;
mod call;
mod chrome;
mod clock;
mod file;
mod json;
mod range;
mod record;
mod roctx;
mod sink;
mod writer;

use std::env;
use std::path::{Path, PathBuf};
use std::sync::Once;

pub(crate) use call::{Current, Site, is_on, observed, observes, traced, unobserved};
pub use range::{Range, range};
pub(crate) use record::{Origin, What};

use crate::base::process;
use crate::base::variables::{enabling_variable, is_off};
use crate::types::{Error, Result};

/// A trace that is being written, of all threads and devices. Only one can exist at a time.
///
/// The file is written as the program runs. Dropping this finishes it too, and reports a failure
/// on standard error. That waits two seconds at most, and the rest is written by the time of exit.
#[derive(Debug)]
#[must_use = "the trace ends when this is dropped"]
pub struct Trace {
    /// `None` once it is finished.
    session: Option<sink::SessionId>,
}

impl Trace {
    /// Starts a trace with host and device times, replacing the file at `path`.
    ///
    /// # Errors
    /// Fails if the file cannot be created, or a trace is being written already.
    pub fn start(path: impl AsRef<Path>) -> Result<Self> {
        Self::start_with(path.as_ref(), true)
    }

    /// Starts a trace with host times only, which spares two events for each launch and copy.
    ///
    /// # Errors
    /// Fails as [`Trace::start`] does.
    pub fn start_host_only(path: impl AsRef<Path>) -> Result<Self> {
        Self::start_with(path.as_ref(), false)
    }

    fn start_with(path: &Path, device_times: bool) -> Result<Self> {
        process::check()?;
        start_from_env();
        sink::start(path, device_times).map(|session| Self {
            session: Some(session),
        })
    }

    /// Ends the trace and closes its file. Work that has not finished gets no device times.
    ///
    /// # Errors
    /// Fails if any of the file could not be written.
    pub fn finish(mut self) -> Result<()> {
        sink::finish(self.session.take())
    }
}

impl Drop for Trace {
    fn drop(&mut self) {
        self.session.into_iter().for_each(sink::finish_or_abandon);
    }
}

/// Starts the trace that `HIP_RT_TRACE` asks for, the first time that there may be calls to trace.
pub(crate) fn start_from_env() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        let Some(path) = enabling_variable("HIP_RT_TRACE") else {
            return;
        };
        let path = match path.to_str() {
            Some(text) => PathBuf::from(text.replace("%p", &std::process::id().to_string())),
            None => PathBuf::from(path),
        };
        if let Err(error) = wants_device_times().and_then(|wanted| sink::start(&path, wanted)) {
            process::warn(format_args!("{error}; the program goes on without a trace"));
        }
    });
}

fn wants_device_times() -> Result<bool> {
    let name = "HIP_RT_TRACE_TIMES";
    let value = env::var(name).unwrap_or_default();
    match &*value.trim().to_lowercase() {
        "" | "all" => Ok(true),
        word if word == "host" || is_off(word) => Ok(false),
        _ => Err(Error::Variable {
            name,
            value,
            expected: "`host` or `all`".to_owned(),
        }),
    }
}
