//! Arrays, textures and surfaces on HIP.

use std::ffi::c_int;
use std::{mem, ptr};

use hip_sys::{
    hipChannelFormatDesc, hipChannelFormatKind, hipMemcpyKind, hipPos, hipResourceDesc,
    hipResourceType, hipTextureAddressMode, hipTextureDesc, hipTextureFilterMode,
    hipTextureReadMode,
};

use super::Rocm;
use super::call::{call, pointer};
use super::pitched::{copy_of, extent_of, pitched};
use super::release::Ability;
use crate::driver::{ArrayCopy, ArrayEnd, Backing, RawArray, RawStream, TextureDriver};
use crate::types::{Channel, Format, Result, Sampler};

impl TextureDriver for Rocm {
    fn create_array(
        &self,
        format: Format,
        extent: [usize; 3],
        is_layered: bool,
    ) -> Result<RawArray> {
        let _current = self.make_current()?;
        let _relaxed = self.ignore_captures()?;
        let (mut array, format) = (ptr::null_mut(), channels(format));
        let flags = if is_layered {
            hip_sys::hipArrayLayered
        } else {
            hip_sys::hipArrayDefault
        };
        // SAFETY: `array` is valid for a write.
        unsafe {
            call!(
                self.hip,
                hipMalloc3DArray(&mut array, &format, extent_of(extent), flags)
            )
        }?;
        Ok(RawArray(array.expose_provenance()))
    }

    unsafe fn destroy_array(&self, array: RawArray) -> Result<()> {
        let _current = self.make_current()?;
        let _relaxed = self.ignore_captures()?;
        // SAFETY: passed on to the caller.
        unsafe { call!(self.hip, hipFreeArray(pointer(array.0))) }
    }

    unsafe fn copy_array(&self, stream: &RawStream, what: ArrayCopy) -> Result<()> {
        let _current = self.make_current()?;
        let mut copy = copy_of(what.extent, hipMemcpyKind::hipMemcpyDeviceToDevice);
        let ends = [
            (
                what.from,
                &mut copy.srcArray,
                &mut copy.srcPos,
                &mut copy.srcPtr,
            ),
            (
                what.to,
                &mut copy.dstArray,
                &mut copy.dstPos,
                &mut copy.dstPtr,
            ),
        ];
        for (end, array, origin, memory) in ends {
            match end {
                ArrayEnd::Array(raw, [x, y, z]) => {
                    (*array, *origin) = (pointer(raw.0), hipPos { x, y, z })
                }
                ArrayEnd::Memory(rows) => *memory = pitched(rows),
            }
        }
        // SAFETY: passed on to the caller. With an array at one end, HIP counts in elements.
        unsafe { call!(self.hip, hipMemcpy3DAsync(&copy, pointer(stream.0))) }
    }

    unsafe fn create_texture(
        &self,
        backing: Backing,
        format: Format,
        sampler: Sampler,
    ) -> Result<u64> {
        let _current = self.make_current()?;
        let _relaxed = self.ignore_captures()?;
        let sampling = hipTextureDesc {
            addressMode: [hipTextureAddressMode(sampler.addressing.number()); 3],
            filterMode: hipTextureFilterMode(sampler.filter.number()),
            readMode: hipTextureReadMode(sampler.has_normalized_values.into()),
            normalizedCoords: sampler.has_normalized_coordinates.into(),
            // SAFETY: the struct holds only numbers.
            ..unsafe { mem::zeroed() }
        };
        let (mut texture, resource) = (ptr::null_mut(), resource(backing, format));
        // SAFETY: `texture` is valid for a write; the rest is the caller's.
        unsafe {
            call!(
                self.hip,
                hipCreateTextureObject(&mut texture, &resource, &sampling, ptr::null())
            )
        }?;
        Ok(texture.expose_provenance() as u64)
    }

    unsafe fn destroy_texture(
        &self,
        texture: u64,
        backing: Backing,
        sampler: Sampler,
    ) -> Result<()> {
        let _current = self.make_current()?;
        let _relaxed = self.ignore_captures()?;
        let texture = pointer(texture as usize);
        // Such a texture has no image of its own, so there is only the object to free.
        let shares_image = matches!(backing, Backing::Array(_)) && !sampler.has_normalized_values;
        // SAFETY: passed on to the caller.
        unsafe {
            if shares_image && !self.release.has(Ability::SharedImages) {
                return call!(self.hip, hipFree(texture));
            }
            call!(self.hip, hipDestroyTextureObject(texture.cast()))
        }
    }

    unsafe fn create_surface(&self, array: RawArray) -> Result<u64> {
        let _current = self.make_current()?;
        let _relaxed = self.ignore_captures()?;
        let (mut surface, resource) = (ptr::null_mut(), array_resource(array));
        // SAFETY: `surface` is valid for a write; the rest is the caller's.
        unsafe { call!(self.hip, hipCreateSurfaceObject(&mut surface, &resource)) }?;
        Ok(surface.expose_provenance() as u64)
    }

    unsafe fn destroy_surface(&self, surface: u64) -> Result<()> {
        let _current = self.make_current()?;
        let _relaxed = self.ignore_captures()?;
        // SAFETY: passed on to the caller.
        unsafe { call!(self.hip, hipDestroySurfaceObject(pointer(surface as usize))) }
    }
}

fn channels(format: Format) -> hipChannelFormatDesc {
    let bits = |channel| {
        if channel < format.channels {
            c_int::from(format.bits)
        } else {
            0
        }
    };
    let f = match format.channel {
        Channel::Signed => hipChannelFormatKind::hipChannelFormatKindSigned,
        Channel::Unsigned => hipChannelFormatKind::hipChannelFormatKindUnsigned,
        Channel::Float => hipChannelFormatKind::hipChannelFormatKindFloat,
    };
    let [x, y, z, w] = [0, 1, 2, 3].map(bits);
    hipChannelFormatDesc { x, y, z, w, f }
}

fn empty_resource(kind: hipResourceType) -> hipResourceDesc {
    // SAFETY: the struct holds only integers and raw pointers.
    hipResourceDesc {
        resType: kind,
        ..unsafe { mem::zeroed() }
    }
}

fn array_resource(array: RawArray) -> hipResourceDesc {
    let mut resource = empty_resource(hipResourceType::hipResourceTypeArray);
    resource.res.array.array = pointer(array.0);
    resource
}

fn resource(backing: Backing, format: Format) -> hipResourceDesc {
    match backing {
        Backing::Array(array) => array_resource(array),
        Backing::Linear { address, len } => {
            let mut resource = empty_resource(hipResourceType::hipResourceTypeLinear);
            resource.res.linear.devPtr = pointer(address as usize);
            resource.res.linear.desc = channels(format);
            resource.res.linear.sizeInBytes = len * format.size();
            resource
        }
        Backing::Rows {
            address,
            width,
            height,
            pitch,
        } => {
            let mut resource = empty_resource(hipResourceType::hipResourceTypePitch2D);
            resource.res.pitch2D.devPtr = pointer(address as usize);
            resource.res.pitch2D.desc = channels(format);
            resource.res.pitch2D.width = width;
            resource.res.pitch2D.height = height;
            resource.res.pitch2D.pitchInBytes = pitch;
            resource
        }
    }
}
