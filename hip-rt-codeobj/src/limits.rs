//! The most that the reader accepts. Each lies well above what real libraries need.
//!
//! A file itself may have any size, since only the parts asked for are read.

use crate::{Error, Result};

/// Bytes from a pipe, which unlike a file is read whole.
pub const PIPED_SIZE: u64 = 1 << 30;

/// Bytes in one code object.
pub const CODE_OBJECT_SIZE: u64 = 8 << 30;

/// Bytes that one code object takes in device memory, zeroed variables included.
pub const LOADED_SIZE: u64 = 64 << 30;

/// Bytes in one compressed bundle, once decompressed.
pub const DECOMPRESSED_SIZE: u64 = 16 << 30;

/// How many times their own size compressed bundles may grow, alone or together, past
/// [`DECOMPRESSED_FREELY`].
pub const COMPRESSION_RATIO: u64 = 2048;

/// Bytes that compressed bundles may grow to, however small they are.
pub const DECOMPRESSED_FREELY: u64 = 256 << 20;

/// Entries in one bundle.
pub const BUNDLE_ENTRIES: u64 = 4096;

/// Bytes in the id of a bundle's entry.
pub const BUNDLE_ID_SIZE: u64 = 1024;

/// Bytes in one metadata note.
pub const METADATA_SIZE: u64 = 512 << 20;

/// Levels of nesting in metadata and in C++ types.
pub const NESTING: u64 = 64;

/// The work spent on a mangled name, in bytes for each byte of the name. Past that, the types stay
/// unknown.
pub const DEMANGLING_RATIO: u64 = 512;

/// Bytes in a kernel's argument block.
pub const KERNARG_SIZE: u64 = 64 << 10;

pub(crate) fn check(what: &'static str, found: u64, limit: u64) -> Result<()> {
    if found > limit {
        return Err(Error::Limit { what, found, limit });
    }
    Ok(())
}
