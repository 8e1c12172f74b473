//! Launches saved as files, and run again elsewhere.

mod capture;
mod format;
mod pointers;

use std::fmt;
use std::fs::File;
use std::io::{self, BufReader};
use std::path::Path;

pub(crate) use capture::{is_on, record, start_from_env};
use hip_rt_codeobj::{Scalar, demangle};
pub(crate) use pointers::possible_pointers;

use crate::types::{Error, LaunchConfig, Result};

/// One launch, saved with all that it needs: code, geometry, arguments, and the memory before and
/// after.
///
/// A program run with `HIP_RT_RECORD=folder` saves one for each launch. `hip-rt replay` runs one.
pub struct Recording {
    /// The symbol.
    pub(crate) kernel: String,
    /// Of the device that ran it.
    pub(crate) target: String,
    /// The one code object that holds the kernel.
    pub(crate) code: Vec<u8>,
    pub(crate) grid: [u32; 3],
    pub(crate) block: [u32; 3],
    pub(crate) shared_bytes: u32,
    pub(crate) cooperative: bool,
    pub(crate) unchecked_pointers: bool,
    pub(crate) kernarg: Vec<u8>,
    pub(crate) pointers: Vec<Pointer>,
    pub(crate) areas: Vec<Area>,
    pub(crate) outcome: Outcome,
}

/// A non-null slice or pointer among the arguments.
#[derive(Debug, PartialEq)]
pub(crate) struct Pointer {
    pub(crate) argument: usize,
    pub(crate) kernarg_offset: usize,
    /// `None` if it is to memory that hip-rt knows nothing of.
    pub(crate) target: Option<Target>,
}

#[derive(Debug, PartialEq)]
pub(crate) struct Target {
    pub(crate) area: usize,
    /// Where in the area it points.
    pub(crate) offset: usize,
    /// The slice that it was made from, within the area.
    pub(crate) start: usize,
    pub(crate) bytes: usize,
    pub(crate) writable: bool,
    pub(crate) element: Option<Scalar>,
}

/// Memory that the kernel could touch. Slices that overlap share one.
#[derive(Debug, PartialEq)]
pub(crate) struct Area {
    /// The linker name, if it is one of the module's variables.
    pub(crate) variable: Option<String>,
    /// How far past a 256-byte boundary it began.
    pub(crate) misalignment: u8,
    pub(crate) before: Vec<u8>,
    /// `None` if it did not change, or the launch did not finish.
    pub(crate) after: Option<Vec<u8>>,
}

#[derive(Debug, PartialEq)]
pub(crate) enum Outcome {
    /// The process ended first, as it does on a GPU fault before ROCm 7.
    Unknown,
    Finished,
    Failed(String),
}

impl Recording {
    /// Reads a recording.
    ///
    /// # Errors
    /// Fails if the file is missing, damaged, or from a newer release of hip-rt.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let unreadable = |cause| Error::io("read the recording", path, cause);
        let invalid = |reason| Error::Recording {
            path: Some(path.to_owned()),
            reason,
        };
        if path.is_dir() {
            return Err(invalid(
                "it is a folder; name one of the `.launch` files in it".to_owned(),
            ));
        }
        let file = File::open(path).map_err(unreadable)?;
        format::decode(BufReader::new(file)).map_err(|error| match error.kind() {
            io::ErrorKind::InvalidData => invalid(error.to_string()),
            _ => unreadable(error),
        })
    }

    /// The kernel's name, demangled.
    pub fn kernel(&self) -> String {
        demangle(&self.kernel)
    }

    /// The target of the device that it was recorded on, such as `gfx90a:sramecc+:xnack-`.
    pub fn target(&self) -> &str {
        &self.target
    }

    /// The launch's grid, block and shared memory.
    pub fn config(&self) -> LaunchConfig {
        LaunchConfig::from_raw(self.grid, self.block, self.shared_bytes, self.cooperative)
    }
}

impl fmt::Debug for Recording {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Recording")
            .field("kernel", &self.kernel)
            .field("target", &self.target)
            .field("config", &self.config())
            .finish_non_exhaustive()
    }
}
