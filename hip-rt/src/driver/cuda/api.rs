//! The part of CUDA's driver API that we use, declared from `cuda.h` of CUDA 13.
//!
//! Handles and device addresses are integers here, which are passed just as pointers are. Names
//! keep the version suffix that the header's macros would add.

use std::ffi::{c_char, c_int, c_uint, c_void};

use super::descriptors::{
    AllocationProperties, ArrayDescription, ImportedRange, IpcHandle, MemoryAccess, MemoryImport,
    PoolProperties, Resource, Sampling, SemaphoreImport, SemaphoreValue,
};
use super::parameters::{Copy3d, GridLaunch, HostNode, KernelNode, MemsetNode};
use crate::driver::functions::functions;

pub(super) type Status = u32;
pub(super) type Device = c_int;
pub(super) type Context = usize;
pub(super) type Stream = usize;
pub(super) type Event = usize;
pub(super) type Module = usize;
pub(super) type Function = usize;
pub(super) type Graph = usize;
pub(super) type GraphNode = usize;
pub(super) type Executable = usize;
pub(super) type Array = usize;
pub(super) type Linker = usize;
pub(super) type Pool = usize;
pub(super) type External = usize;
pub(super) type Semaphore = usize;
pub(super) type Address = u64;
pub(super) type StreamCallback = unsafe extern "C" fn(Stream, Status, *mut c_void);

pub(super) mod status {
    pub const SUCCESS: u32 = 0;
    pub const INVALID_VALUE: u32 = 1;
    pub const OUT_OF_MEMORY: u32 = 2;
    pub const NOT_READY: u32 = 600;
    pub const PEER_ACCESS_ALREADY_ENABLED: u32 = 704;
    pub const NOT_SUPPORTED: u32 = 801;
    pub const GRAPH_UPDATE_FAILURE: u32 = 910;
}

pub(super) mod flag {
    pub const STREAM_NON_BLOCKING: u32 = 1;
    pub const EVENT_DISABLE_TIMING: u32 = 2;
    /// These two serve `cuMemHostRegister` as well as `cuMemHostAlloc`.
    pub const HOST_PORTABLE: u32 = 1;
    pub const HOST_MAPPED: u32 = 2;
    pub const HOST_WRITE_COMBINED: u32 = 4;
    pub const ATTACH_GLOBAL: u32 = 1;
}

#[derive(Clone, Copy)]
#[repr(C)]
pub(super) enum DeviceAttribute {
    MaxThreadsPerBlock = 1,
    MaxBlockX = 2,
    MaxBlockY = 3,
    MaxBlockZ = 4,
    MaxGridX = 5,
    MaxGridY = 6,
    MaxGridZ = 7,
    TotalConstantMemory = 9,
    WarpSize = 10,
    MaxRegistersPerBlock = 12,
    ClockRate = 13,
    TextureAlignment = 14,
    MultiprocessorCount = 16,
    KernelExecTimeout = 17,
    Integrated = 18,
    MaxTexture2dWidth = 22,
    MaxTexture2dHeight = 23,
    MaxTexture3dWidth = 24,
    MaxTexture3dHeight = 25,
    MaxTexture3dDepth = 26,
    EccEnabled = 32,
    MemoryClockRate = 36,
    MemoryBusWidth = 37,
    L2CacheSize = 38,
    MaxThreadsPerMultiprocessor = 39,
    TexturePitchAlignment = 51,
    MaxSurface1dWidth = 55,
    ComputeCapabilityMajor = 75,
    ComputeCapabilityMinor = 76,
    MaxSharedPerMultiprocessor = 81,
    PageableMemoryAccess = 88,
    ConcurrentManagedAccess = 89,
    CooperativeLaunch = 95,
    CooperativeMultiDeviceLaunch = 96,
    MaxSharedPerBlockOptIn = 97,
    VirtualMemory = 102,
    MemoryPools = 115,
    WideStreamMemoryOperations = 122,
    IpcEvents = 125,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub(super) enum FunctionAttribute {
    MaxThreadsPerBlock = 0,
    SharedBytes = 1,
    LocalBytes = 3,
    Registers = 4,
    MaxDynamicSharedBytes = 8,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub(super) enum JitOption {
    ErrorLog = 5,
    ErrorLogSize = 6,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub(super) enum PointerAttribute {
    MemoryType = 2,
    DeviceOrdinal = 9,
    RangeStart = 11,
    RangeSize = 12,
}

functions! {
    /// `libcuda`, which comes with NVIDIA's display driver.
    pub(super) struct Api;

    fn cuInit(flags: c_uint) -> Status;
    fn cuDriverGetVersion(version: *mut c_int) -> Status;
    fn cuGetErrorName(status: Status, name: *mut *const c_char) -> Status;

    fn cuDeviceGetCount(count: *mut c_int) -> Status;
    fn cuDeviceGet(device: *mut Device, ordinal: c_int) -> Status;
    fn cuDeviceGetName(name: *mut c_char, size: c_int, device: Device) -> Status;
    fn cuDeviceGetAttribute(value: *mut c_int, attribute: DeviceAttribute, device: Device) -> Status;
    fn cuDeviceTotalMem_v2(bytes: *mut usize, device: Device) -> Status;
    fn cuDeviceCanAccessPeer(can: *mut c_int, device: Device, peer: Device) -> Status;

    fn cuDevicePrimaryCtxRetain(context: *mut Context, device: Device) -> Status;
    fn cuDevicePrimaryCtxGetState(device: Device, flags: *mut c_uint, is_active: *mut c_int) -> Status;
    fn cuDevicePrimaryCtxSetFlags_v2(device: Device, flags: c_uint) -> Status;
    fn cuCtxGetCurrent(context: *mut Context) -> Status;
    fn cuCtxPushCurrent_v2(context: Context) -> Status;
    fn cuCtxPopCurrent_v2(context: *mut Context) -> Status;
    fn cuCtxEnablePeerAccess(peer: Context, flags: c_uint) -> Status;
    fn cuCtxGetStreamPriorityRange(lowest: *mut c_int, highest: *mut c_int) -> Status;

    fn cuMemGetInfo_v2(free: *mut usize, total: *mut usize) -> Status;
    fn cuMemAlloc_v2(address: *mut Address, bytes: usize) -> Status;
    fn cuMemAllocManaged(address: *mut Address, bytes: usize, flags: c_uint) -> Status;
    fn cuMemFree_v2(address: Address) -> Status;
    fn cuMemHostAlloc(host: *mut *mut u8, bytes: usize, flags: c_uint) -> Status;
    fn cuMemFreeHost(host: *mut u8) -> Status;
    fn cuMemHostRegister_v2(host: *mut u8, bytes: usize, flags: c_uint) -> Status;
    fn cuMemHostUnregister(host: *mut u8) -> Status;
    fn cuMemHostGetDevicePointer_v2(address: *mut Address, host: *mut u8, flags: c_uint) -> Status;
    fn cuMemcpyAsync(to: Address, from: Address, bytes: usize, stream: Stream) -> Status;
    fn cuMemsetD8Async(to: Address, value: u8, count: usize, stream: Stream) -> Status;
    fn cuMemsetD16Async(to: Address, value: u16, count: usize, stream: Stream) -> Status;
    fn cuMemsetD32Async(to: Address, value: u32, count: usize, stream: Stream) -> Status;

    fn cuStreamCreateWithPriority(stream: *mut Stream, flags: c_uint, priority: c_int) -> Status;
    fn cuStreamDestroy_v2(stream: Stream) -> Status;
    fn cuStreamSynchronize(stream: Stream) -> Status;
    fn cuStreamWaitEvent(stream: Stream, event: Event, flags: c_uint) -> Status;
    fn cuStreamAddCallback(stream: Stream, callback: StreamCallback, data: *mut c_void, flags: c_uint) -> Status;

    fn cuEventCreate(event: *mut Event, flags: c_uint) -> Status;
    fn cuEventDestroy_v2(event: Event) -> Status;
    fn cuEventRecord(event: Event, stream: Stream) -> Status;
    fn cuEventQuery(event: Event) -> Status;
    fn cuEventElapsedTime(milliseconds: *mut f32, start: Event, end: Event) -> Status;

    fn cuLinkCreate_v2(count: c_uint, options: *mut JitOption, values: *mut *mut c_void, linker: *mut Linker) -> Status;
    fn cuLinkAddData_v2(
        linker: Linker, kind: c_uint, data: *const u8, size: usize, name: *const c_char,
        count: c_uint, options: *mut JitOption, values: *mut *mut c_void,
    ) -> Status;
    fn cuLinkComplete(linker: Linker, cubin: *mut *const u8, size: *mut usize) -> Status;
    fn cuLinkDestroy(linker: Linker) -> Status;

    fn cuModuleLoadDataEx(
        module: *mut Module, image: *const u8, count: c_uint, options: *mut JitOption,
        values: *mut *mut c_void,
    ) -> Status;
    fn cuModuleUnload(module: Module) -> Status;
    fn cuModuleGetFunction(function: *mut Function, module: Module, name: *const c_char) -> Status;
    fn cuModuleGetGlobal_v2(address: *mut Address, size: *mut usize, module: Module, name: *const c_char) -> Status;
    fn cuFuncGetAttribute(value: *mut c_int, attribute: FunctionAttribute, function: Function) -> Status;
    fn cuFuncSetAttribute(function: Function, attribute: FunctionAttribute, value: c_int) -> Status;
    fn cuFuncGetParamInfo(function: Function, index: usize, offset: *mut usize, size: *mut usize) -> Status;
    fn cuLaunchKernel(
        function: Function, gx: c_uint, gy: c_uint, gz: c_uint, bx: c_uint, by: c_uint, bz: c_uint,
        shared_bytes: c_uint, stream: Stream, parameters: *mut *const u8, extra: *mut *mut c_void,
    ) -> Status;
    fn cuLaunchCooperativeKernel(
        function: Function, gx: c_uint, gy: c_uint, gz: c_uint, bx: c_uint, by: c_uint, bz: c_uint,
        shared_bytes: c_uint, stream: Stream, parameters: *mut *const u8,
    ) -> Status;
    fn cuLaunchCooperativeKernelMultiDevice(launches: *mut GridLaunch, count: c_uint, flags: c_uint) -> Status;

    fn cuGraphCreate(graph: *mut Graph, flags: c_uint) -> Status;
    fn cuGraphClone(clone: *mut Graph, graph: Graph) -> Status;
    fn cuGraphDestroy(graph: Graph) -> Status;
    fn cuGraphGetNodes(graph: Graph, nodes: *mut GraphNode, count: *mut usize) -> Status;
    fn cuGraphAddKernelNode_v2(
        node: *mut GraphNode, graph: Graph, after: *const GraphNode, count: usize,
        kernel: *const KernelNode,
    ) -> Status;
    fn cuGraphAddMemcpyNode(
        node: *mut GraphNode, graph: Graph, after: *const GraphNode, count: usize,
        copy: *const Copy3d, context: Context,
    ) -> Status;
    fn cuGraphAddMemsetNode(
        node: *mut GraphNode, graph: Graph, after: *const GraphNode, count: usize,
        fill: *const MemsetNode, context: Context,
    ) -> Status;
    fn cuGraphAddEmptyNode(node: *mut GraphNode, graph: Graph, after: *const GraphNode, count: usize) -> Status;
    fn cuGraphAddHostNode(
        node: *mut GraphNode, graph: Graph, after: *const GraphNode, count: usize,
        host: *const HostNode,
    ) -> Status;
    fn cuGraphAddChildGraphNode(
        node: *mut GraphNode, graph: Graph, after: *const GraphNode, count: usize,
        child: Graph,
    ) -> Status;
    fn cuGraphInstantiateWithFlags(executable: *mut Executable, graph: Graph, flags: u64) -> Status;
    fn cuGraphExecDestroy(executable: Executable) -> Status;
    fn cuGraphExecKernelNodeSetParams_v2(executable: Executable, node: GraphNode, kernel: *const KernelNode) -> Status;
    fn cuGraphExecMemcpyNodeSetParams(executable: Executable, node: GraphNode, copy: *const Copy3d, context: Context) -> Status;
    fn cuGraphExecMemsetNodeSetParams(executable: Executable, node: GraphNode, fill: *const MemsetNode, context: Context) -> Status;
    fn cuGraphExecHostNodeSetParams(executable: Executable, node: GraphNode, host: *const HostNode) -> Status;
    fn cuGraphNodeSetEnabled(executable: Executable, node: GraphNode, enabled: c_uint) -> Status;
    fn cuGraphUpload(executable: Executable, stream: Stream) -> Status;
    fn cuGraphLaunch(executable: Executable, stream: Stream) -> Status;

    fn cuStreamBeginCapture_v2(stream: Stream, mode: c_uint) -> Status;
    fn cuStreamEndCapture(stream: Stream, graph: *mut Graph) -> Status;
    fn cuStreamIsCapturing(stream: Stream, status: *mut c_uint) -> Status;
    fn cuThreadExchangeStreamCaptureMode(mode: *mut c_uint) -> Status;
    fn cuStreamGetCtx(stream: Stream, context: *mut Context) -> Status;
    fn cuStreamGetPriority(stream: Stream, priority: *mut c_int) -> Status;
    fn cuPointerGetAttributes(
        count: c_uint, attributes: *mut PointerAttribute, values: *mut *mut c_void, address: Address,
    ) -> Status;

    fn cuDeviceGetUuid_v2(uuid: *mut [u8; 16], device: Device) -> Status;
    fn cuDeviceGetPCIBusId(address: *mut c_char, size: c_int, device: Device) -> Status;
    fn cuDeviceGetP2PAttribute(value: *mut c_int, attribute: c_uint, from: Device, to: Device) -> Status;
    fn cuCtxGetLimit(bytes: *mut usize, limit: c_uint) -> Status;
    fn cuCtxSetLimit(limit: c_uint, bytes: usize) -> Status;
    fn cuCtxGetCacheConfig(split: *mut c_uint) -> Status;
    fn cuCtxSetCacheConfig(split: c_uint) -> Status;
    fn cuFuncSetCacheConfig(function: Function, split: c_uint) -> Status;
    fn cuOccupancyMaxActiveBlocksPerMultiprocessor(count: *mut c_int, function: Function, threads: c_int, shared_bytes: usize) -> Status;
    fn cuOccupancyMaxPotentialBlockSize(
        grid: *mut c_int, threads: *mut c_int, function: Function,
        shared_bytes_for: Option<unsafe extern "C" fn(c_int) -> usize>, shared_bytes: usize, limit: c_int,
    ) -> Status;
    fn cuStreamWriteValue32_v2(stream: Stream, to: Address, value: u32, flags: c_uint) -> Status;
    fn cuStreamWriteValue64_v2(stream: Stream, to: Address, value: u64, flags: c_uint) -> Status;
    fn cuStreamWaitValue32_v2(stream: Stream, at: Address, value: u32, test: c_uint) -> Status;
    fn cuStreamWaitValue64_v2(stream: Stream, at: Address, value: u64, test: c_uint) -> Status;

    fn cuMemcpy3DAsync_v2(copy: *const Copy3d, stream: Stream) -> Status;
    fn cuMemsetD2D8Async(to: Address, pitch: usize, value: u8, width: usize, height: usize, stream: Stream) -> Status;
    fn cuArray3DCreate_v2(array: *mut Array, description: *const ArrayDescription) -> Status;
    fn cuArrayDestroy(array: Array) -> Status;
    fn cuTexObjectCreate(texture: *mut u64, resource: *const Resource, sampling: *const Sampling, view: *const c_void) -> Status;
    fn cuTexObjectDestroy(texture: u64) -> Status;
    fn cuSurfObjectCreate(surface: *mut u64, resource: *const Resource) -> Status;
    fn cuSurfObjectDestroy(surface: u64) -> Status;

    fn cuMemAdvise(address: Address, bytes: usize, advice: c_uint, device: Device) -> Status;
    fn cuMemPrefetchAsync(address: Address, bytes: usize, to: Device, stream: Stream) -> Status;
    fn cuMemRangeGetAttribute(value: *mut c_int, size: usize, attribute: c_uint, address: Address, bytes: usize) -> Status;

    fn cuMemPoolCreate(pool: *mut Pool, properties: *const PoolProperties) -> Status;
    fn cuDeviceGetDefaultMemPool(pool: *mut Pool, device: Device) -> Status;
    fn cuMemPoolSetAccess(pool: Pool, access: *const MemoryAccess, count: usize) -> Status;
    fn cuMemPoolDestroy(pool: Pool) -> Status;
    fn cuMemPoolTrimTo(pool: Pool, kept: usize) -> Status;
    fn cuMemPoolGetAttribute(pool: Pool, attribute: c_uint, value: *mut u64) -> Status;
    fn cuMemPoolSetAttribute(pool: Pool, attribute: c_uint, value: *mut u64) -> Status;
    fn cuMemAllocFromPoolAsync(address: *mut Address, bytes: usize, pool: Pool, stream: Stream) -> Status;
    fn cuMemFreeAsync(address: Address, stream: Stream) -> Status;

    fn cuMemGetAllocationGranularity(bytes: *mut usize, properties: *const AllocationProperties, which: c_uint) -> Status;
    fn cuMemAddressReserve(address: *mut Address, bytes: usize, alignment: usize, hint: Address, flags: u64) -> Status;
    fn cuMemAddressFree(address: Address, bytes: usize) -> Status;
    fn cuMemCreate(handle: *mut u64, bytes: usize, properties: *const AllocationProperties, flags: u64) -> Status;
    fn cuMemRelease(handle: u64) -> Status;
    fn cuMemMap(address: Address, bytes: usize, offset: usize, handle: u64, flags: u64) -> Status;
    fn cuMemUnmap(address: Address, bytes: usize) -> Status;
    fn cuMemSetAccess(address: Address, bytes: usize, access: *const MemoryAccess, count: usize) -> Status;

    fn cuIpcGetMemHandle(handle: *mut IpcHandle, address: Address) -> Status;
    fn cuIpcOpenMemHandle_v2(address: *mut Address, handle: IpcHandle, flags: c_uint) -> Status;
    fn cuIpcCloseMemHandle(address: Address) -> Status;
    fn cuIpcGetEventHandle(handle: *mut IpcHandle, event: Event) -> Status;
    fn cuIpcOpenEventHandle(event: *mut Event, handle: IpcHandle) -> Status;

    fn cuImportExternalMemory(memory: *mut External, import: *const MemoryImport) -> Status;
    fn cuExternalMemoryGetMappedBuffer(address: *mut Address, memory: External, range: *const ImportedRange) -> Status;
    fn cuDestroyExternalMemory(memory: External) -> Status;
    fn cuImportExternalSemaphore(semaphore: *mut Semaphore, import: *const SemaphoreImport) -> Status;
    fn cuSignalExternalSemaphoresAsync(semaphores: *const Semaphore, values: *const SemaphoreValue, count: c_uint, stream: Stream) -> Status;
    fn cuWaitExternalSemaphoresAsync(semaphores: *const Semaphore, values: *const SemaphoreValue, count: c_uint, stream: Stream) -> Status;
    fn cuDestroyExternalSemaphore(semaphore: Semaphore) -> Status;
}
