//! The part of a driver that makes arrays, textures and surfaces.

use super::{RawStream, Rows};
use crate::types::{Addressing, Filter, Format, Result, Sampler};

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
