//! What can go wrong, apart from the details of a kernel's fault.

use crate::{Fault, Gpu};

/// The result of a call into the emulator.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why the emulator refused or stopped.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The processor cannot be emulated.
    #[error("cannot emulate `{name}`; choose one of {}", known_gpus())]
    UnknownGpu {
        /// The name that was asked for.
        name: String,
    },

    /// The host could not provide the memory.
    #[error("cannot allocate {size} bytes of emulated memory")]
    OutOfMemory {
        /// The size that was asked for.
        size: u64,
    },

    /// A range is not within one live allocation.
    #[error("the {size} bytes at {address:#x} are not within one live allocation")]
    OutOfRange {
        /// The start of the range.
        address: u64,
        /// Its size in bytes.
        size: u64,
    },

    /// No allocation starts at the address that was to be freed.
    #[error("no live allocation starts at {address:#x}")]
    NotAllocated {
        /// That address.
        address: u64,
    },

    /// Host memory cannot appear at the chosen address.
    #[error(
        "cannot map {size} bytes at {address:#x}: the range is in use, or aligned unlike the host's"
    )]
    CannotMap {
        /// The chosen address.
        address: u64,
        /// The size in bytes.
        size: u64,
    },

    /// A code object cannot be loaded.
    #[error("cannot load the code object: {reason}")]
    Load {
        /// What is wrong with it.
        reason: String,
    },

    /// A dispatch names an address that is not a loaded kernel's descriptor.
    #[error("no loaded kernel has its descriptor at {address:#x}; was its module unloaded?")]
    UnknownKernel {
        /// That address.
        address: u64,
    },

    /// A dispatch was refused before any of it ran.
    #[error("cannot run `{kernel}`: {reason}")]
    Dispatch {
        /// The kernel's name.
        kernel: String,
        /// What is wrong with the dispatch.
        reason: String,
    },

    /// A kernel stopped part of the way through.
    #[error(transparent)]
    Fault(Box<Fault>),
}

fn known_gpus() -> String {
    Gpu::all()
        .map(|gpu| gpu.name)
        .collect::<Vec<_>>()
        .join(", ")
}
