//! Arrays, textures and surfaces on CUDA.

use std::ptr;

use super::Cuda;
use super::api::*;
use super::call::call;
use super::pitched::{CopyEnd, box_copy};
use crate::driver::{ArrayCopy, ArrayEnd, Backing, RawArray, RawStream, TextureDriver};
use crate::types::{Channel, Format, Result, Sampler};

impl TextureDriver for Cuda {
    fn create_array(
        &self,
        format: Format,
        extent: [usize; 3],
        is_layered: bool,
    ) -> Result<RawArray> {
        let _current = self.make_current()?;
        let _relaxed = self.ignore_captures()?;
        let description = CUDA_ARRAY3D_DESCRIPTOR {
            Width: extent[0],
            Height: extent[1],
            Depth: extent[2],
            Format: number(format),
            NumChannels: format.channels.into(),
            Flags: CUDA_ARRAY3D_SURFACE_LDST | if is_layered { CUDA_ARRAY3D_LAYERED } else { 0 },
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
                memory_type: CU_MEMORYTYPE_ARRAY,
                array: array.0,
                origin: [x * copy.element_size, y, z],
                ..CopyEnd::default()
            },
            ArrayEnd::Memory(rows) => rows.into(),
        };
        let [width, height, depth] = copy.extent;
        let extent = [width * copy.element_size, height, depth];
        let copy = box_copy(end(copy.from), end(copy.to), extent);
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
        let sampling = CUDA_TEXTURE_DESC {
            addressMode: [sampler.addressing.number(); 3],
            filterMode: sampler.filter.number(),
            flags: flag(is_integer, CU_TRSF_READ_AS_INTEGER)
                | flag(
                    sampler.has_normalized_coordinates,
                    CU_TRSF_NORMALIZED_COORDINATES,
                ),
            ..Default::default()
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

fn number(format: Format) -> CUarray_format {
    let doublings = (format.bits / 8).ilog2();
    match format.channel {
        Channel::Unsigned => CU_AD_FORMAT_UNSIGNED_INT8 + doublings,
        Channel::Signed => CU_AD_FORMAT_SIGNED_INT8 + doublings,
        Channel::Float if format.bits == 16 => CU_AD_FORMAT_HALF,
        Channel::Float => CU_AD_FORMAT_FLOAT,
    }
}

fn array_resource(array: RawArray) -> CUDA_RESOURCE_DESC {
    let mut resource = CUDA_RESOURCE_DESC {
        resType: CU_RESOURCE_TYPE_ARRAY,
        ..Default::default()
    };
    resource.res.array.hArray = array.0;
    resource
}

fn resource(backing: Backing, format: Format) -> CUDA_RESOURCE_DESC {
    let mut resource = CUDA_RESOURCE_DESC::default();
    match backing {
        Backing::Array(array) => return array_resource(array),
        Backing::Linear { address, len } => {
            resource.resType = CU_RESOURCE_TYPE_LINEAR;
            resource.res.linear.devPtr = address;
            resource.res.linear.format = number(format);
            resource.res.linear.numChannels = format.channels.into();
            resource.res.linear.sizeInBytes = len * format.size();
        }
        Backing::Rows {
            address,
            width,
            height,
            pitch,
        } => {
            resource.resType = CU_RESOURCE_TYPE_PITCH2D;
            resource.res.pitch2D.devPtr = address;
            resource.res.pitch2D.format = number(format);
            resource.res.pitch2D.numChannels = format.channels.into();
            resource.res.pitch2D.width = width;
            resource.res.pitch2D.height = height;
            resource.res.pitch2D.pitchInBytes = pitch;
        }
    }
    resource
}
