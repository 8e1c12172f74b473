//! The part of a driver that makes arrays, textures and surfaces.

use super::{RawStream, Rows};
use crate::Result;
use crate::texture::{Format, Sampler};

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

/// A copy between a box within an array and device memory. Sizes count elements.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ArrayCopy {
    pub array: RawArray,
    pub origin: [usize; 3],
    pub extent: [usize; 3],
    pub element_size: usize,
    pub rows: Rows,
    pub is_into_array: bool,
}

/// Textures and surfaces are the numbers that kernels are given.
pub(crate) trait TextureDriver {
    /// `extent` is within the device's limits, and zero along the axes that the array lacks.
    fn create_array(&self, format: Format, extent: [usize; 3]) -> Result<RawArray>;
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
    /// No work that uses it may be in flight, and none may follow.
    unsafe fn destroy_texture(&self, texture: u64) -> Result<()>;
    /// # Safety
    /// `array` must outlive the surface.
    unsafe fn create_surface(&self, array: RawArray) -> Result<u64>;
    /// # Safety
    /// No work that uses it may be in flight, and none may follow.
    unsafe fn destroy_surface(&self, surface: u64) -> Result<()>;
}
