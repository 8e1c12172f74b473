//! What the source cannot tell: where each family has run, and why a function has no wrapper.
//!
//! A function belongs to the first row that has a pattern for it.

use Ran::{Lacking, Never, Yes};

#[derive(Clone, Copy)]
pub enum Ran {
    Yes,
    /// It is written for that stack, but no test has taken it there.
    Never,
    Lacking,
}

pub struct Family {
    pub name: &'static str,
    /// On the emulator, libamdhip64 5.2, its later releases and an NVIDIA GPU.
    pub has_run: [Ran; 4],
    pub patterns: &'static str,
    pub limits: &'static str,
}

/// Patterns are separated by spaces, and leave out the `hip`. A `*` at either end is any text.
pub fn matches(patterns: &str, function: &str) -> bool {
    let name = function.strip_prefix("hip").unwrap_or(function);
    patterns.split_whitespace().any(|pattern| {
        let text = pattern.trim_matches('*');
        match (pattern.starts_with('*'), pattern.ends_with('*')) {
            (true, true) => name.contains(text),
            (true, false) => name.ends_with(text),
            (false, true) => name.starts_with(text),
            (false, false) => name == text,
        }
    })
}

const fn family(
    name: &'static str,
    has_run: [Ran; 4],
    patterns: &'static str,
    limits: &'static str,
) -> Family {
    Family {
        name,
        has_run,
        patterns,
        limits,
    }
}

#[rustfmt::skip]
pub const FAMILIES: &[Family] = &[
    family("Run-time linking", [Lacking, Lacking, Yes, Yes], "rtcLink* rtcGetBitcode*", ""),
    family("Run-time compilation", [Yes, Yes, Yes, Yes], "rtc*", ""),
    family("Pitched copies and barriers in graphs", [Yes, Yes, Yes, Yes], "GraphAddMemcpyNode GraphExecMemcpyNodeSetParams GraphAddEmptyNode", ""),
    family("Graphs", [Yes, Yes, Yes, Yes], "Graph*", ""),
    family("Stream capture", [Lacking, Lacking, Yes, Yes], "*Captur*", ""),
    family("Cooperative launches", [Yes, Lacking, Yes, Yes], "*CooperativeKernel", ""),
    family("Cooperative launches across devices", [Lacking, Lacking, Yes, Never], "*MultiDevice", ""),
    family("Occupancy", [Yes, Yes, Yes, Yes], "*Occupancy*", ""),
    family("Timed launches", [Yes, Yes, Yes, Yes], "ExtModuleLaunchKernel", "On 5.2 two plain events do the job."),
    family("Device attributes", [Yes, Yes, Yes, Yes], "DeviceGetAttribute", ""),
    family("Identity and links", [Lacking, Yes, Yes, Yes], "*Uuid *PCIBusId *P2P* ExtGetLink*", "Links have not run on NVIDIA."),
    family("Limits and cache settings", [Lacking, Yes, Yes, Yes], "*Limit *CacheConfig", "5.2 sets no limit."),
    family("Wait modes", [Lacking, Yes, Yes, Yes], "*DeviceFlags", ""),
    family("Masks of compute units", [Lacking, Yes, Yes, Lacking], "*CUMask", "The stand-in keeps to no mask."),
    family("Stream waits and writes", [Yes, Yes, Yes, Yes], "*Value32 *Value64", ""),
    family("Batched copies", [Yes, Yes, Yes, Yes], "MemcpyBatchAsync", "One call on 7.2, and plain copies elsewhere."),
    family("Pitched copies", [Yes, Yes, Yes, Yes], "Memcpy2DAsync Memcpy3DAsync", ""),
    family("Pitched fills", [Yes, Yes, Yes, Yes], "Memset2DAsync", "5.2's overruns, so there a copy does the job."),
    family("Arrays, textures and surfaces", [Lacking, Yes, Yes, Yes], "*Array *TextureObject *SurfaceObject",
        "On libamdhip64 they are made, copied and passed, but **never sampled**. 5.2 has no surfaces."),
    family("Advice and prefetches", [Lacking, Yes, Yes, Yes], "MemAdvise MemPrefetch* MemRange*",
        "The stand-in has no HMM, so libamdhip64 ignores the hints, and `hipMemRangeGetAttribute` has **never run**."),
    family("Fine-grained memory", [Yes, Yes, Yes, Yes], "ExtMallocWithFlags",
        "Only the allocation is tested, not its coherence. 5.2 and CUDA have no uncached memory."),
    family("Memory pools", [Lacking, Lacking, Yes, Yes], "*Pool* FreeAsync", "Peers have not run on NVIDIA."),
    family("Virtual memory", [Yes, Lacking, Yes, Yes],
        "MemAddress* MemCreate MemRelease MemMap MemUnmap MemSetAccess *Granularity", "Peers have not run on NVIDIA."),
    family("IPC", [Lacking, Yes, Yes, Yes], "Ipc*", ""),
    family("External memory", [Lacking, Yes, Yes, Never], "*ExternalMemory*", "The stand-in takes a file for a DMA buffer."),
    family("External semaphores", [Lacking, Lacking, Lacking, Never], "*ExternalSemaphore*",
        "Written for CUDA alone, and **never run on libamdhip64**."),
    family("Foreign streams and memory", [Yes, Yes, Yes, Yes],
        "Pointer* MemGetAddressRange GetStreamDeviceId StreamGet*", "The emulator has no raw streams."),
    family("Modules and launches", [Yes, Yes, Yes, Yes], "Module*", ""),
    family("Streams and events", [Yes, Yes, Yes, Yes], "Stream* Event* *PriorityRange LaunchHostFunc", ""),
    family("Memory, copies and fills", [Yes, Yes, Yes, Yes], "Malloc* Free Host* Mem*", ""),
    family("Devices", [Yes, Yes, Yes, Yes], "*Device* *Version GetError* GetLastError", "Peer access has not run on NVIDIA."),
];

/// These have an alias, on an item that the ROCm driver does not offer.
pub const CUDA_ONLY: &str = "*ExternalSemaphore*";

#[rustfmt::skip]
pub const REASONS: &[(&str, &str)] = &[
    ("A duplicate for the per-thread default stream; every stream here is explicit", "*_spt"),
    ("Deprecated: contexts", "Ctx* DevicePrimaryCtx*"),
    ("Deprecated: texture references", "TexRef* *BindTexture* UnbindTexture *GetTexRef GetTextureReference GetTextureAlignmentOffset"),
    ("Deprecated: other", "Profiler* MemAllocHost FreeHost MemcpyToArray MemcpyFromArray DeviceComputeCapability *SharedMemConfig"),
    ("Graphics only", "Graphics* MemMapArrayAsync"),
    ("Takes a kernel that a C++ compiler registered, which a module's function is not",
        "ConfigureCall SetupArgument LaunchByPtr LaunchKernelExC *KernelMultiDevice FuncSetAttribute \
         GetFuncBySymbol KernelNameRefByPtr"),
    ("Errors are returned by the call that fails, with their names", "*LastError *GetError* ApiName"),
    ("Would free what live handles refer to, or change state that other code relies on",
        "DeviceReset *DisablePeerAccess SetValidDevices DeviceSetMemPool PointerSetAttribute"),
    ("Gives a pool that another library may destroy; `MemoryPool::default_of` gives the lasting one", "DeviceGetMemPool"),
    ("Finds functions, which `hip-sys` does", "GetProcAddress GetDriverEntryPoint"),
    ("Mipmaps, which HIP 5.2 and 6.3 refuse on Linux with `hipErrorNotSupported`", "*Mipmapped*"),
    ("Semaphores, which HIP 7.1 still documents as unsupported on Linux, so `ExternalSemaphore` works only on CUDA", CUDA_ONLY),
    ("Loads or links code that no reader has checked; `Module` and `Source::link` do the same jobs", "Link* Library* ModuleLoadFatBinary"),
    ("A newer spelling of a wrapped call, or of a loop over one",
        "*BatchMemOp* Memcpy3DBatchAsync StreamSetAttribute StreamGetAttribute DrvLaunchKernelEx EventRecordWithFlags \
         DeviceGetTexture1DLinearMaxWidth MemsetD2D* MemAdvise_v2 MemPrefetchAsync_v2 Memcpy3DPeer"),
    ("Exports a DMA buffer, which only a real kernel driver can make, so nothing here could test it", "MemGetHandleForAddressRange"),
    ("Another way to share memory between processes, by file descriptors; `ipc` does it with plain bytes",
        "*ShareableHandle MemPoolExportPointer MemPoolImportPointer MemRetainAllocationHandle"),
    ("Graph nodes that allocate; a graph owns its buffers, so its replays allocate nothing",
        "*MemAllocNode* *MemFreeNode* *GraphMemAttribute *GraphMemTrim"),
    ("Graph nodes for events; a replay is ordered with streams by its memory, and a trace times each node",
        "*EventRecordNode* *EventWaitNode*"),
    ("Graphs derive their edges, own their resources and are changed through `Graph::update`",
        "*Graph* UserObject* *CaptureInfo* StreamUpdateCaptureDependencies"),
    ("Ties managed memory to one stream; here every stream may use it, in order", "StreamAttachMemAsync"),
    ("A duplicate of a wrapped call: blocking, older, with flags or in the driver's style",
        "Memcpy* Memset* Drv* ArrayCreate Array3DCreate ArrayDestroy TexObjectCreate TexObjectDestroy *WithFlags \
         ModuleLoad* PointerGetAttribute MemPtrGetInfo"),
    ("Takes bitcode from outside, on which LLVM may end the process; `Source::link` takes source",
        "rtcLinkAddFile"),
    ("Asks what a handle or `Properties` already holds, or what follows from them",
        "DeviceGet DeviceGetName DeviceTotalMem DeviceGetByPCIBusId ChooseDevice* *Version HostGetFlags Array* \
         GetChannelDesc GetTextureObject* TexObjectGet* MemGetAllocationPropertiesFromHandle *GetAccess \
         ModuleGetFunctionCount KernelNameRef StreamGet*"),
];

pub const LIBRARIES: &str = "
## The vendors' libraries

These are [`hip-rt-libs`](libraries.md)'s. AMD's are those of ROCm 7.2, on libamdhip64 7 over the stand-in.

| Part | Emulator | AMD's libraries | NVIDIA GPU | Limits |
|---|---|---|---|---|
| Vectors, `gemv`, `trsm` and `gemm` | yes | gfx90a, gfx1100 | yes | |
| A fused bias and activation | yes | gfx90a, gfx1100 | yes | |
| Products of fp8 | yes | **never** | yes | Neither of those two targets has fp8. |
| FFTs | yes | gfx90a, gfx1100 | yes | rocFFT has run only a few small shapes. |
| Random numbers | yes | gfx90a, gfx1100 | yes | |
| Collectives in one process | yes | two gfx90a | one rank | **Never between real GPUs.** |
| Collectives between processes | – | two gfx90a | **never** | **Never between machines.** |
";
