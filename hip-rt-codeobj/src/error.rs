//! What can go wrong while reading an image or looking something up in it.

use std::fmt::{self, Display};
use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use crate::Target;

/// The result of reading an image.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an image was refused, or a name was not found in it.
///
/// Only [`Error::Io`] names the file; a caller that knows the path adds it to the others.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Error {
    /// The file could not be read.
    #[non_exhaustive]
    Io {
        /// The file.
        path: PathBuf,
        /// What the operating system said.
        cause: Arc<io::Error>,
    },
    /// The input is not GPU code, or is of a kind that cannot be loaded.
    Unsupported(String),
    /// The input is damaged or cut off. The text names the faulty part.
    Invalid(String),
    /// The input is past one of the [`limits`](crate::limits).
    #[non_exhaustive]
    Limit {
        /// The quantity that is too large.
        what: &'static str,
        /// Its value.
        found: u64,
        /// The most that is accepted.
        limit: u64,
    },
    /// The text is not the name of a target.
    BadTarget(String),
    /// The image has no code that the device can run.
    #[non_exhaustive]
    WrongTarget {
        /// The device's target.
        device: Target,
        /// The targets in the image.
        available: Vec<Target>,
    },
    /// The image has a kernel that runs when it is loaded or unloaded.
    #[non_exhaustive]
    Constructor {
        /// The kernel's name.
        kernel: String,
    },
    /// The kernel is in the image, but a launch of it would go wrong. The others can be used.
    #[non_exhaustive]
    UnusableKernel {
        /// The kernel's name.
        kernel: String,
        /// What is wrong with it.
        fault: String,
    },
    /// No kernel or global has the name.
    #[non_exhaustive]
    NotFound {
        /// `"kernel"` or `"global"`.
        what: &'static str,
        /// The name asked for.
        name: String,
        /// Names that may have been meant, best first.
        suggestions: Vec<String>,
        /// The names that exist.
        available: Vec<String>,
        /// Translation units that were not searched, as they have no code for the target.
        skipped_units: Vec<usize>,
    },
    /// The name is overloaded, and no overload takes the declared arguments.
    #[non_exhaustive]
    NoOverload {
        /// The name asked for.
        name: String,
        /// A description of each overload.
        candidates: Vec<String>,
    },
    /// The name exists, but not with these template arguments or parameters.
    #[non_exhaustive]
    MissingInstance {
        /// The instance asked for.
        name: String,
        /// The instances that exist.
        instances: Vec<String>,
    },
    /// Several kernels or globals have the name.
    #[non_exhaustive]
    Ambiguous {
        /// `"kernel"` or `"global"`.
        what: &'static str,
        /// The name asked for.
        name: String,
        /// A description of each match.
        candidates: Vec<String>,
    },
}

/// Makes an [`Error::Invalid`] from a format string.
macro_rules! invalid {
    ($($text:tt)*) => { $crate::Error::Invalid(format!($($text)*)) };
}

/// Returns an [`Error::Invalid`] unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($text:tt)*) => {
        if !$condition {
            return Err($crate::error::invalid!($($text)*));
        }
    };
}

pub(crate) use {ensure, invalid};

impl Error {
    /// Says in which part of the input a fault lies.
    pub(crate) fn within(self, part: impl Display) -> Self {
        match self {
            Self::Invalid(fault) => Self::Invalid(format!("{part}: {fault}")),
            Self::Unsupported(reason) => Self::Unsupported(format!("{part}: {reason}")),
            other => other,
        }
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Io { path, cause } => write!(f, "cannot read `{}`: {cause}", path.display()),
            Self::Unsupported(reason) => f.write_str(reason),
            Self::Invalid(fault) => {
                write!(
                    f,
                    "invalid code object: {fault}; rebuild it or fetch it again"
                )
            }
            Self::Limit { what, found, limit } => {
                write!(f, "{what} is {found}, above the limit of {limit}")
            }
            Self::BadTarget(text) => write!(
                f,
                "`{text}` is not a GPU target; write one like `gfx1100`, `gfx90a:xnack-` or `sm_90`"
            ),
            Self::WrongTarget { device, available } if device.is_nvidia() => write!(
                f,
                "the device is {device}, but the image has code only for {}; \
                 add the target `ptx` in hip-rt-build, or build it with `nvcc -arch={}`",
                List(available),
                device.processor()
            ),
            Self::WrongTarget { device, available } => write!(
                f,
                "the device is {device}, but the image has code only for {}; \
                 rebuild it with `--offload-arch={}`",
                List(available),
                device.processor()
            ),
            Self::Constructor { kernel } => write!(
                f,
                "kernel `{kernel}` is a device constructor or destructor, which runs when the \
                 image is loaded or unloaded; only the `unsafe` loader takes such an image"
            ),
            Self::UnusableKernel { kernel, fault } => write!(
                f,
                "kernel `{kernel}` cannot be launched: {fault}; correct its metadata and rebuild it"
            ),
            Self::NotFound {
                what,
                name,
                suggestions,
                available,
                skipped_units,
            } => {
                write!(f, "the image has no {what} named `{name}`")?;
                if !skipped_units.is_empty() {
                    let units = List(skipped_units);
                    write!(
                        f,
                        " for this target, which translation unit {units} was not built for"
                    )?;
                }
                match (suggestions.as_slice(), available.as_slice()) {
                    ([], []) => write!(f, "; it has no {what}s at all"),
                    ([], names) => write!(f, "; it has {}", List(&quoted(names))),
                    (names, _) => write!(f, "; did you mean {}?", quoted(names).join(" or ")),
                }
            }
            Self::NoOverload { name, candidates } => write!(
                f,
                "no overload of `{name}` takes these arguments; the image has {}",
                List(candidates)
            ),
            Self::MissingInstance { name, instances } => write!(
                f,
                "the image has no instance `{name}`, only {}; instantiate it in the C++ source",
                List(&quoted(instances))
            ),
            Self::Ambiguous {
                what,
                name,
                candidates,
            } => write!(
                f,
                "the {what} name `{name}` is ambiguous; name one of {}",
                List(candidates)
            ),
        }
    }
}

impl std::error::Error for Error {}

fn quoted(names: &[String]) -> Vec<String> {
    names.iter().map(|name| format!("`{name}`")).collect()
}

/// Items with commas between them, cut short where there are too many to read.
struct List<'a, T>(&'a [T]);

impl<T: Display> Display for List<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN: usize = 32;
        for (index, item) in self.0.iter().take(SHOWN).enumerate() {
            write!(f, "{}{item}", if index == 0 { "" } else { ", " })?;
        }
        match self.0.len().saturating_sub(SHOWN) {
            0 => Ok(()),
            more => write!(f, " and {more} more"),
        }
    }
}
