//! The structs that CUDA's driver API takes, as `cuda.h` of CUDA 13 lays them out.

use std::ffi::{c_uint, c_void};

use super::api::{Address, Context, Function, Stream};

/// `CU_MEMORYTYPE_DEVICE`.
pub(super) const MEMORY_DEVICE: c_uint = 2;
/// `CU_MEMORYTYPE_UNIFIED`: CUDA tells the kind from the address.
pub(super) const MEMORY_UNIFIED: c_uint = 4;

/// `CUDA_KERNEL_NODE_PARAMS_v2`.
#[repr(C)]
pub(super) struct KernelNode {
    pub function: Function,
    pub grid: [c_uint; 3],
    pub block: [c_uint; 3],
    pub shared_bytes: c_uint,
    pub parameters: *mut *const u8,
    pub extra: *mut *mut c_void,
    /// This and `context` are read only if `function` is null.
    pub kernel: usize,
    pub context: Context,
}

/// `CUDA_MEMSET_NODE_PARAMS_v1`.
#[repr(C)]
pub(super) struct MemsetNode {
    pub to: Address,
    /// Unused for one row.
    pub pitch: usize,
    pub value: c_uint,
    pub element_size: c_uint,
    /// In elements.
    pub width: usize,
    pub height: usize,
}

/// `CUDA_HOST_NODE_PARAMS_v1`.
#[repr(C)]
pub(super) struct HostNode {
    pub function: unsafe extern "C" fn(*mut c_void),
    pub data: *mut c_void,
}

/// `CUDA_MEMCPY3D_v2`.
#[repr(C)]
pub(super) struct Copy3d {
    pub from: CopyEnd,
    pub to: CopyEnd,
    pub width_bytes: usize,
    pub height: usize,
    pub depth: usize,
}

/// The fields of a [`Copy3d`] that begin with `src`, or those that begin with `dst`.
#[derive(Default)]
#[repr(C)]
pub(super) struct CopyEnd {
    pub x_bytes: usize,
    pub y: usize,
    pub z: usize,
    pub level: usize,
    pub memory_type: c_uint,
    pub host: usize,
    pub device: Address,
    pub array: usize,
    pub reserved: usize,
    pub pitch: usize,
    pub height: usize,
}

/// `CUDA_LAUNCH_PARAMS_v1`.
#[repr(C)]
pub(super) struct GridLaunch {
    pub function: Function,
    pub grid: [c_uint; 3],
    pub block: [c_uint; 3],
    pub shared_bytes: c_uint,
    pub stream: Stream,
    pub parameters: *mut *const u8,
}

// As a C compiler has them.
#[cfg(target_pointer_width = "64")]
const _: () = {
    use std::mem::offset_of;

    assert!(size_of::<KernelNode>() == 72 && offset_of!(KernelNode, parameters) == 40);
    assert!(size_of::<MemsetNode>() == 40 && offset_of!(MemsetNode, width) == 24);
    assert!(size_of::<Copy3d>() == 200 && offset_of!(Copy3d, to.device) == 136);
    assert!(size_of::<GridLaunch>() == 56 && offset_of!(GridLaunch, stream) == 40);
};
