//! The parts of a driver for memory of two or three dimensions.

use super::{Place, RawStream};
use crate::types::{Addressing, Filter, Format, Result, Sampler};

/// Rows of memory. Both numbers are below 2³¹, and no less than what a copy takes of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Rows {
    pub start: Place,
    /// Bytes from one row to the next.
    pub pitch: usize,
    pub per_layer: usize,
}

impl Rows {
    /// Where each row of a box starts.
    pub(super) fn starts(self, [_, height, depth]: [usize; 3]) -> impl Iterator<Item = Place> {
        (0..depth).flat_map(move |z| (0..height).map(move |y| self.start_of(y, z)))
    }

    /// The bytes from the first of a box to its last.
    pub(super) fn span(self, [bytes, height, depth]: [usize; 3]) -> usize {
        (self.start_of(height - 1, depth - 1).address - self.start.address) as usize + bytes
    }

    /// A box as few runs of evenly spaced rows: where each starts, and how many rows it has.
    pub(super) fn runs(
        self,
        [_, height, depth]: [usize; 3],
    ) -> impl Iterator<Item = (Place, usize)> {
        let (runs, rows) = match height == self.per_layer {
            true => (1, height * depth),
            false => (depth, height),
        };
        (0..runs).map(move |z| (self.start_of(0, z), rows))
    }

    fn start_of(self, y: usize, z: usize) -> Place {
        self.start.offset((z * self.per_layer + y) * self.pitch)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct RowCopy {
    pub from: Rows,
    pub to: Rows,
    pub extent: [usize; 3],
}

/// Copies and fills rectangles and boxes.
///
/// An extent is bytes in a row, rows and layers, none of them zero.
pub(crate) trait PitchedDriver {
    /// # Safety
    /// As for [`MemoryDriver::copy`](super::MemoryDriver::copy), and both ends must be local.
    unsafe fn copy_rows(&self, stream: &RawStream, copy: RowCopy) -> Result<()>;
    /// Whether [`PitchedDriver::fill_rows`] takes this box of the device's own memory.
    fn can_fill_rows(&self, _to: Rows, _extent: [usize; 3]) -> bool {
        true
    }
    /// # Safety
    /// As for [`MemoryDriver::copy`](super::MemoryDriver::copy), and it must take the box.
    unsafe fn fill_rows(
        &self,
        stream: &RawStream,
        to: Rows,
        extent: [usize; 3],
        byte: u8,
    ) -> Result<()>;
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct RawArray(pub(super) usize);

/// What a texture reads. Addresses and pitches have the alignment that the device asks for.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Backing {
    Array(RawArray),
    Linear {
        address: u64,
        len: usize,
    },
    Rows {
        address: u64,
        width: usize,
        height: usize,
        pitch: usize,
    },
}

/// A copy of a box, with an array at one end or both. Sizes count elements.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ArrayCopy {
    pub from: ArrayEnd,
    pub to: ArrayEnd,
    pub extent: [usize; 3],
    pub element_size: usize,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum ArrayEnd {
    /// With where the box starts.
    Array(RawArray, [usize; 3]),
    Memory(Rows),
}

// HIP and CUDA number these alike.

impl Addressing {
    pub(super) fn number(self) -> u32 {
        match self {
            Self::Wrap => 0,
            Self::Clamp => 1,
            Self::Mirror => 2,
            Self::Border => 3,
        }
    }
}

impl Filter {
    pub(super) fn number(self) -> u32 {
        match self {
            Self::Nearest => 0,
            Self::Linear => 1,
        }
    }
}

/// Makes arrays, textures and surfaces.
///
/// Textures and surfaces are the numbers that kernels are given.
pub(crate) trait TextureDriver {
    /// `extent` is within the device's limits, and zero along the axes that the array lacks.
    /// If it `is_layered`, the third axis counts 2D layers.
    fn create_array(
        &self,
        format: Format,
        extent: [usize; 3],
        is_layered: bool,
    ) -> Result<RawArray>;
    /// # Safety
    /// Nothing may use it any more: no work, texture or surface.
    unsafe fn destroy_array(&self, array: RawArray) -> Result<()>;
    /// # Safety
    /// As for [`MemoryDriver::copy`](super::MemoryDriver::copy).
    unsafe fn copy_array(&self, stream: &RawStream, copy: ArrayCopy) -> Result<()>;

    /// # Safety
    /// `backing` must be this device's, have that format, and outlive the texture.
    unsafe fn create_texture(
        &self,
        backing: Backing,
        format: Format,
        sampler: Sampler,
    ) -> Result<u64>;
    /// # Safety
    /// No work that uses it may be in flight, and none may follow. It was made of these two.
    unsafe fn destroy_texture(
        &self,
        texture: u64,
        backing: Backing,
        sampler: Sampler,
    ) -> Result<()>;
    /// # Safety
    /// `array` must outlive the surface.
    unsafe fn create_surface(&self, array: RawArray) -> Result<u64>;
    /// # Safety
    /// No work that uses it may be in flight, and none may follow.
    unsafe fn destroy_surface(&self, surface: u64) -> Result<()>;
}
