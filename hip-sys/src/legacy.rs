//! Layouts and numbers of older releases, for the types that changed while their functions kept
//! their names.
//!
//! Compare [`Hip::version`](crate::Hip::version) with the release that an item names, and cast a
//! pointer to the old struct to the type in the signature. Device properties need none of this:
//! see [`Hip::device_properties`](crate::Hip::device_properties).
//!
//! Before 7.0, `hipDrvGraphAddMemsetNode` and `hipDrvGraphExecMemsetNodeSetParams` take
//! [`HIP_MEMSET_NODE_PARAMS`].
#![allow(nonstandard_style)]

use std::ffi::{c_uchar, c_uint, c_ushort, c_void};

use crate::{
    Version, hipArray_t, hipDeviceAttribute_t, hipDeviceptr_t, hipGraphNodeType,
    hipMemAllocationHandleType, hipMemAllocationType, hipMemLocation, hipMemoryType,
};

/// `hipDeviceAttributePciChipId` before 7.1.
pub const hipDeviceAttributePciChipId: hipDeviceAttribute_t = hipDeviceAttribute_t(10019);

/// The memory types of HIP 5, where each one's number is its index.
const MEMORY_TYPES_5: [hipMemoryType; 5] = [
    hipMemoryType::hipMemoryTypeHost,
    hipMemoryType::hipMemoryTypeDevice,
    hipMemoryType::hipMemoryTypeArray,
    hipMemoryType::hipMemoryTypeUnified,
    hipMemoryType::hipMemoryTypeManaged,
];

/// The node types of HIP 5.2, where each one's number is its index plus one. Its 1D copy is
/// a plain copy in later releases.
const NODE_TYPES_5_2: [hipGraphNodeType; 11] = [
    hipGraphNodeType::hipGraphNodeTypeKernel,
    hipGraphNodeType::hipGraphNodeTypeMemcpy,
    hipGraphNodeType::hipGraphNodeTypeMemset,
    hipGraphNodeType::hipGraphNodeTypeHost,
    hipGraphNodeType::hipGraphNodeTypeGraph,
    hipGraphNodeType::hipGraphNodeTypeEmpty,
    hipGraphNodeType::hipGraphNodeTypeWaitEvent,
    hipGraphNodeType::hipGraphNodeTypeEventRecord,
    hipGraphNodeType::hipGraphNodeTypeMemcpy,
    hipGraphNodeType::hipGraphNodeTypeMemcpyFromSymbol,
    hipGraphNodeType::hipGraphNodeTypeMemcpyToSymbol,
];

/// The number that `runtime` expects for a memory type, as in `hip_Memcpy2D`. `None` if that
/// release has no such type.
pub fn memory_type_for(runtime: Version, kind: hipMemoryType) -> Option<hipMemoryType> {
    if runtime >= Version::new(6, 0) {
        return Some(kind);
    }
    let (number, _) = (0..).zip(MEMORY_TYPES_5).find(|pair| pair.1 == kind)?;
    Some(hipMemoryType(number))
}

/// The meaning of a memory type that `runtime` reported, as in `hipPointerAttribute_t`.
pub fn memory_type_from(runtime: Version, reported: hipMemoryType) -> Option<hipMemoryType> {
    if runtime >= Version::new(6, 0) {
        return Some(reported);
    }
    MEMORY_TYPES_5.get(reported.0 as usize).copied()
}

/// The meaning of a node type that `runtime` reported from `hipGraphNodeGetType`.
pub fn node_type_from(runtime: Version, reported: hipGraphNodeType) -> Option<hipGraphNodeType> {
    if runtime >= Version::new(5, 3) {
        return Some(reported);
    }
    let index = reported.0.checked_sub(1)?;
    NODE_TYPES_5_2.get(index as usize).copied()
}

/// [`crate::HIP_MEMCPY3D`] before 6.0. Its memory types come from [`memory_type_for`].
#[repr(C)]
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct HIP_MEMCPY3D {
    pub srcXInBytes: c_uint,
    pub srcY: c_uint,
    pub srcZ: c_uint,
    pub srcLOD: c_uint,
    pub srcMemoryType: hipMemoryType,
    pub srcHost: *const c_void,
    pub srcDevice: hipDeviceptr_t,
    pub srcArray: hipArray_t,
    pub srcPitch: c_uint,
    pub srcHeight: c_uint,
    pub dstXInBytes: c_uint,
    pub dstY: c_uint,
    pub dstZ: c_uint,
    pub dstLOD: c_uint,
    pub dstMemoryType: hipMemoryType,
    pub dstHost: *mut c_void,
    pub dstDevice: hipDeviceptr_t,
    pub dstArray: hipArray_t,
    pub dstPitch: c_uint,
    pub dstHeight: c_uint,
    pub WidthInBytes: c_uint,
    pub Height: c_uint,
    pub Depth: c_uint,
}

/// [`crate::hipMemAllocationProp`] in 5.2.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct hipMemAllocationProp {
    pub compressionType: c_uchar,
    pub location: hipMemLocation,
    pub requestedHandleType: hipMemAllocationHandleType,
    pub type_: hipMemAllocationType,
    pub usage: c_ushort,
    pub win32HandleMetaData: *mut c_void,
}

/// [`crate::hipExternalSemaphoreSignalParams`] in 5.2.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
#[allow(missing_docs)]
pub struct hipExternalSemaphoreSignalParams {
    pub params: SemaphoreValues,
    pub flags: c_uint,
    pub reserved: [c_uint; 16],
}

/// [`crate::hipExternalSemaphoreWaitParams`] in 5.2.
pub type hipExternalSemaphoreWaitParams = hipExternalSemaphoreSignalParams;

/// The nested structs of 5.2's semaphore parameters, flattened. Only a wait has the timeout.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
#[allow(missing_docs)]
pub struct SemaphoreValues {
    pub fenceValue: u64,
    pub keyedMutexKey: u64,
    pub keyedMutexTimeoutMs: c_uint,
    pub reserved: [c_uint; 11],
}

/// What HIP 6's driver-style memset nodes take in place of [`crate::hipMemsetParams`].
#[repr(C)]
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct HIP_MEMSET_NODE_PARAMS {
    pub dst: hipDeviceptr_t,
    pub pitch: usize,
    pub value: c_uint,
    pub elementSize: c_uint,
    pub width: usize,
    pub height: usize,
}
