//! What a loader needs: segments, symbols and relocations.

use std::sync::Arc;

use crate::Result;
use crate::bytes::{self, AlignedBytes};

/// How an AMD code object lies in memory. Addresses count from the start of the loaded object.
///
/// Everything here has been validated: segments ascend without overlap, and every defined
/// symbol and every relocation lies inside one.
#[derive(Debug)]
#[non_exhaustive]
pub struct Layout {
    /// The loadable segments.
    pub segments: Vec<Segment>,
    /// The dynamic symbols that are defined.
    pub symbols: Vec<Symbol>,
    /// The places to patch once the load address is known.
    pub relocations: Vec<Relocation>,
    /// The ELF header's `e_flags`.
    pub flags: u32,
    pub(crate) file: Arc<AlignedBytes>,
}

impl Layout {
    /// Bytes of memory that the loaded object takes.
    pub fn size(&self) -> u64 {
        self.segments
            .last()
            .map_or(0, |last| last.address + last.size)
    }

    /// The contents of memory once the object is loaded at `base`, with relocations applied.
    ///
    /// # Errors
    /// Fails if [`size`](Self::size) bytes cannot be allocated.
    pub fn link(&self, base: u64) -> Result<Vec<u8>> {
        let mut memory = bytes::zeroed(self.size())?;
        let mut write = |address: u64, data: &[u8]| {
            memory[address as usize..][..data.len()].copy_from_slice(data);
        };
        for segment in &self.segments {
            let data = bytes::slice(&self.file, segment.file_offset, segment.file_size);
            write(segment.address, data.unwrap_or_default());
        }
        for relocation in &self.relocations {
            let value = relocation.value(base).to_le_bytes();
            write(relocation.address, &value[..relocation.kind.size()]);
        }
        Ok(memory)
    }
}

/// A part of the file that is loaded into memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Segment {
    /// Where it starts in memory.
    pub address: u64,
    /// Its size in memory. What lies past `file_size` is zero.
    pub size: u64,
    /// Where its bytes start in [`CodeObject::bytes`](crate::CodeObject::bytes).
    pub file_offset: u64,
    /// How many bytes the file holds.
    pub file_size: u64,
    /// Whether kernels may write it.
    pub writable: bool,
    /// Whether it holds machine code.
    pub executable: bool,
}

/// A symbol that the code object exports.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Symbol {
    /// Its linker name.
    pub name: String,
    /// Where it lies.
    pub address: u64,
    /// Its size in bytes.
    pub size: u64,
    /// What it names.
    pub kind: SymbolKind,
}

/// What a symbol names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SymbolKind {
    /// A variable or a kernel descriptor.
    Object,
    /// Machine code.
    Function,
}

/// A place that holds an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Relocation {
    /// The place.
    pub address: u64,
    /// Which bits of the address it holds.
    pub kind: RelocationKind,
    /// What it points at, with symbol and addend resolved.
    pub target: u64,
    /// Whether the load address is added to `target`. It is not added for an absolute symbol.
    pub relative: bool,
}

impl Relocation {
    /// The value to store, in [`RelocationKind::size`] bytes, for an object loaded at `base`.
    pub fn value(&self, base: u64) -> u64 {
        let address = self
            .target
            .wrapping_add(if self.relative { base } else { 0 });
        match self.kind {
            RelocationKind::Whole => address,
            RelocationKind::Low32 => address & 0xffff_ffff,
            RelocationKind::High32 => address >> 32,
        }
    }
}

/// Which bits of an address a relocation stores.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RelocationKind {
    /// All 64.
    Whole,
    /// The low 32.
    Low32,
    /// The high 32.
    High32,
}

impl RelocationKind {
    /// Bytes stored.
    pub fn size(self) -> usize {
        match self {
            Self::Whole => 8,
            Self::Low32 | Self::High32 => 4,
        }
    }
}
