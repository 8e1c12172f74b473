//! The structs of CUDA's textures, pools, virtual memory and imports, from `cuda.h` of CUDA 13.

use std::ffi::{c_int, c_uint};

use super::api::Address;

/// `CUDA_ARRAY3D_DESCRIPTOR_v2`.
#[repr(C)]
pub(super) struct ArrayDescription {
    pub extent: [usize; 3],
    pub format: c_uint,
    pub channels: c_uint,
    pub flags: c_uint,
}

/// `CUDA_RESOURCE_DESC_v1`, whose union is laid out as its member for rows. The others are
/// prefixes of that one.
#[derive(Default)]
#[repr(C)]
pub(super) struct Resource {
    pub kind: c_uint,
    /// Or the array.
    pub address: Address,
    pub format: c_uint,
    pub channels: c_uint,
    /// Or the bytes of linear memory.
    pub width: usize,
    pub height: usize,
    pub pitch: usize,
    pub reserved: [c_uint; 22],
    pub flags: c_uint,
}

/// `CUDA_TEXTURE_DESC_v1`.
#[derive(Default)]
#[repr(C)]
pub(super) struct Sampling {
    pub addressing: [c_uint; 3],
    pub filter: c_uint,
    pub flags: c_uint,
    /// Anisotropy, mipmaps, the border's colour and what is reserved.
    pub rest: [c_uint; 21],
}

/// `CUmemLocation_v1`.
#[derive(Default)]
#[repr(C)]
pub(super) struct MemoryLocation {
    pub kind: c_uint,
    pub id: c_int,
}

/// `CUmemAllocationProp_v1` if `Rest` has 8 bytes, and `CUmemPoolProps_v1` if it has 64.
#[derive(Default)]
#[repr(C)]
pub(super) struct MemoryProperties<Rest> {
    pub kind: c_uint,
    pub handle_types: c_uint,
    pub location: MemoryLocation,
    pub win32: usize,
    pub rest: Rest,
}

pub(super) type AllocationProperties = MemoryProperties<u64>;
pub(super) type PoolProperties = MemoryProperties<[u64; 8]>;

/// `CUmemAccessDesc_v1`.
#[repr(C)]
pub(super) struct MemoryAccess {
    pub location: MemoryLocation,
    pub flags: c_uint,
}

/// `CUipcMemHandle_v1` and `CUipcEventHandle_v1`, which are passed by value.
#[repr(C)]
pub(super) struct IpcHandle(pub [u8; 64]);

/// The union that names an imported object, as its member for file descriptors.
#[derive(Default)]
#[repr(C, align(8))]
pub(super) struct Descriptor {
    pub fd: c_int,
    pub rest: [c_int; 3],
}

/// `CUDA_EXTERNAL_MEMORY_HANDLE_DESC_v1`.
#[derive(Default)]
#[repr(C)]
pub(super) struct MemoryImport {
    pub kind: c_uint,
    pub handle: Descriptor,
    pub size: u64,
    pub flags: c_uint,
    pub reserved: [c_uint; 16],
}

/// `CUDA_EXTERNAL_MEMORY_BUFFER_DESC_v1`.
#[derive(Default)]
#[repr(C)]
pub(super) struct ImportedRange {
    pub offset: u64,
    pub size: u64,
    pub flags: c_uint,
    pub reserved: [c_uint; 16],
}

/// `CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC_v1`.
#[derive(Default)]
#[repr(C)]
pub(super) struct SemaphoreImport {
    pub kind: c_uint,
    pub handle: Descriptor,
    pub flags: c_uint,
    pub reserved: [c_uint; 16],
}

/// `CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS_v1`, and `WAIT_PARAMS` too.
#[derive(Default)]
#[repr(C)]
pub(super) struct SemaphoreValue {
    pub value: u64,
    pub rest: [u64; 17],
}

// As a C compiler has them.
#[cfg(target_pointer_width = "64")]
const _: () = {
    use std::mem::offset_of;

    assert!(size_of::<ArrayDescription>() == 40 && size_of::<Sampling>() == 104);
    assert!(size_of::<Resource>() == 144 && offset_of!(Resource, flags) == 136);
    assert!(size_of::<AllocationProperties>() == 32 && size_of::<PoolProperties>() == 88);
    assert!(size_of::<MemoryImport>() == 104 && offset_of!(MemoryImport, size) == 24);
    assert!(size_of::<SemaphoreImport>() == 96 && offset_of!(SemaphoreImport, flags) == 24);
    assert!(size_of::<ImportedRange>() == 88 && size_of::<SemaphoreValue>() == 144);
};
