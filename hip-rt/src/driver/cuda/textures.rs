//! Arrays, textures and surfaces on CUDA.

use std::ptr;

use super::Cuda;
use super::call::call;
use super::descriptors::{ArrayDescription, Resource, Sampling};
use super::parameters::{Copy3d, CopyEnd};
use crate::driver::{ArrayCopy, ArrayEnd, Backing, RawArray, RawStream, TextureDriver};
use crate::types::{Channel, Format, Result, Sampler};

const MEMORY_ARRAY: u32 = 3;
const LAYERED: u32 = 1;
const SURFACE_LOAD_STORE: u32 = 2;
const READ_AS_INTEGER: u32 = 1;
const NORMALIZED_COORDINATES: u32 = 2;
const RESOURCE_ARRAY: u32 = 0;
const RESOURCE_LINEAR: u32 = 2;
const RESOURCE_ROWS: u32 = 3;

impl TextureDriver for Cuda {
    fn create_array(
        &self,
        format: Format,
        extent: [usize; 3],
        is_layered: bool,
    ) -> Result<RawArray> {
        let _current = self.make_current()?;
        let _relaxed = self.ignore_captures()?;
        let description = ArrayDescription {
            extent,
            format: number(format),
            channels: format.channels.into(),
            flags: SURFACE_LOAD_STORE | if is_layered { LAYERED } else { 0 },
        };
        let mut array = 0;
        // SAFETY: `array` is valid for a write.
        unsafe { call!(self.api, cuArray3DCreate_v2(&mut array, &description)) }?;
        Ok(RawArray(array))
    }

    unsafe fn destroy_array(&self, array: RawArray) -> Result<()> {
        let _current = self.make_current()?;
        let _relaxed = self.ignore_captures()?;
        // SAFETY: passed on to the caller.
        unsafe { call!(self.api, cuArrayDestroy(array.0)) }
    }

    unsafe fn copy_array(&self, stream: &RawStream, copy: ArrayCopy) -> Result<()> {
        let end = |end| match end {
            ArrayEnd::Array(array, [x, y, z]) => CopyEnd {
                memory_type: MEMORY_ARRAY,
                array: array.0,
                x_bytes: x * copy.element_size,
                y,
                z,
                ..CopyEnd::default()
            },
            ArrayEnd::Memory(rows) => rows.into(),
        };
        let [width, height, depth] = copy.extent;
        let copy = Copy3d {
            from: end(copy.from),
            to: end(copy.to),
            width_bytes: width * copy.element_size,
            height,
            depth,
        };
        // SAFETY: passed on to the caller.
        unsafe { self.copy_box(stream, &copy) }
    }

    unsafe fn create_texture(
        &self,
        backing: Backing,
        format: Format,
        sampler: Sampler,
    ) -> Result<u64> {
        let _current = self.make_current()?;
        let _relaxed = self.ignore_captures()?;
        let is_integer = format.channel != Channel::Float && !sampler.has_normalized_values;
        let flag = |is_set, flag| if is_set { flag } else { 0 };
        let sampling = Sampling {
            addressing: [sampler.addressing.number(); 3],
            filter: sampler.filter.number(),
            flags: flag(is_integer, READ_AS_INTEGER)
                | flag(sampler.has_normalized_coordinates, NORMALIZED_COORDINATES),
            ..Sampling::default()
        };
        let (mut texture, resource) = (0, resource(backing, format));
        // SAFETY: `texture` is valid for a write; the rest is the caller's.
        unsafe {
            call!(
                self.api,
                cuTexObjectCreate(&mut texture, &resource, &sampling, ptr::null())
            )
        }?;
        Ok(texture)
    }

    unsafe fn destroy_texture(&self, texture: u64, _: Backing, _: Sampler) -> Result<()> {
        let _current = self.make_current()?;
        let _relaxed = self.ignore_captures()?;
        // SAFETY: passed on to the caller.
        unsafe { call!(self.api, cuTexObjectDestroy(texture)) }
    }

    unsafe fn create_surface(&self, array: RawArray) -> Result<u64> {
        let _current = self.make_current()?;
        let _relaxed = self.ignore_captures()?;
        let mut surface = 0;
        // SAFETY: `surface` is valid for a write; the rest is the caller's.
        unsafe {
            call!(
                self.api,
                cuSurfObjectCreate(&mut surface, &array_resource(array))
            )
        }?;
        Ok(surface)
    }

    unsafe fn destroy_surface(&self, surface: u64) -> Result<()> {
        let _current = self.make_current()?;
        let _relaxed = self.ignore_captures()?;
        // SAFETY: passed on to the caller.
        unsafe { call!(self.api, cuSurfObjectDestroy(surface)) }
    }
}

/// `CUarray_format`.
fn number(format: Format) -> u32 {
    let doublings = (format.bits / 8).ilog2();
    match format.channel {
        Channel::Unsigned => 0x01 + doublings,
        Channel::Signed => 0x08 + doublings,
        Channel::Float => format.bits.into(),
    }
}

fn array_resource(array: RawArray) -> Resource {
    Resource {
        kind: RESOURCE_ARRAY,
        address: array.0 as u64,
        ..Resource::default()
    }
}

fn resource(backing: Backing, format: Format) -> Resource {
    let typed = Resource {
        format: number(format),
        channels: format.channels.into(),
        ..Resource::default()
    };
    match backing {
        Backing::Array(array) => array_resource(array),
        Backing::Linear { address, len } => Resource {
            kind: RESOURCE_LINEAR,
            address,
            width: len * format.size(),
            ..typed
        },
        Backing::Rows {
            address,
            width,
            height,
            pitch,
        } => Resource {
            kind: RESOURCE_ROWS,
            address,
            width,
            height,
            pitch,
            ..typed
        },
    }
}
