//! Everything else that libamdhip64 5.2 to 7.2 exports. A test compares the lists.

use std::ffi::{c_char, c_int};

use hip_sys::{hipChannelFormatDesc, hipChannelFormatKind};

use crate::boundary::{exports_without_status, refusals, refuse};

// Graphs that are built, read or changed node by node.
refusals! {
    hipDeviceGetGraphMemAttribute hipDeviceGraphMemTrim hipDeviceSetGraphMemAttribute
    hipDrvGraphAddMemFreeNode hipDrvGraphAddMemcpyNode hipDrvGraphAddMemsetNode
    hipDrvGraphExecMemcpyNodeSetParams hipDrvGraphExecMemsetNodeSetParams
    hipDrvGraphMemcpyNodeGetParams hipDrvGraphMemcpyNodeSetParams hipGraphAddBatchMemOpNode
    hipGraphAddChildGraphNode hipGraphAddDependencies hipGraphAddEmptyNode
    hipGraphAddEventRecordNode hipGraphAddEventWaitNode hipGraphAddExternalSemaphoresSignalNode
    hipGraphAddExternalSemaphoresWaitNode hipGraphAddHostNode hipGraphAddKernelNode
    hipGraphAddMemAllocNode hipGraphAddMemFreeNode hipGraphAddMemcpyNode hipGraphAddMemcpyNode1D
    hipGraphAddMemcpyNodeFromSymbol hipGraphAddMemcpyNodeToSymbol hipGraphAddMemsetNode
    hipGraphAddNode hipGraphBatchMemOpNodeGetParams hipGraphBatchMemOpNodeSetParams
    hipGraphChildGraphNodeGetGraph hipGraphDebugDotPrint hipGraphDestroyNode
    hipGraphEventRecordNodeGetEvent hipGraphEventRecordNodeSetEvent hipGraphEventWaitNodeGetEvent
    hipGraphEventWaitNodeSetEvent hipGraphExecBatchMemOpNodeSetParams
    hipGraphExecChildGraphNodeSetParams hipGraphExecEventRecordNodeSetEvent
    hipGraphExecEventWaitNodeSetEvent hipGraphExecExternalSemaphoresSignalNodeSetParams
    hipGraphExecExternalSemaphoresWaitNodeSetParams hipGraphExecGetFlags
    hipGraphExecHostNodeSetParams hipGraphExecKernelNodeSetParams hipGraphExecMemcpyNodeSetParams
    hipGraphExecMemcpyNodeSetParams1D hipGraphExecMemcpyNodeSetParamsFromSymbol
    hipGraphExecMemcpyNodeSetParamsToSymbol hipGraphExecMemsetNodeSetParams
    hipGraphExecNodeSetParams hipGraphExternalSemaphoresSignalNodeGetParams
    hipGraphExternalSemaphoresSignalNodeSetParams hipGraphExternalSemaphoresWaitNodeGetParams
    hipGraphExternalSemaphoresWaitNodeSetParams hipGraphGetEdges hipGraphGetRootNodes
    hipGraphHostNodeGetParams hipGraphHostNodeSetParams hipGraphInstantiateWithParams
    hipGraphKernelNodeCopyAttributes hipGraphKernelNodeGetAttribute hipGraphKernelNodeGetParams
    hipGraphKernelNodeSetAttribute hipGraphKernelNodeSetParams hipGraphMemAllocNodeGetParams
    hipGraphMemFreeNodeGetParams hipGraphMemcpyNodeGetParams hipGraphMemcpyNodeSetParams
    hipGraphMemcpyNodeSetParams1D hipGraphMemcpyNodeSetParamsFromSymbol
    hipGraphMemcpyNodeSetParamsToSymbol hipGraphMemsetNodeGetParams hipGraphMemsetNodeSetParams
    hipGraphNodeFindInClone hipGraphNodeGetDependencies hipGraphNodeGetDependentNodes
    hipGraphNodeGetEnabled hipGraphNodeGetType hipGraphNodeSetEnabled hipGraphNodeSetParams
    hipGraphReleaseUserObject hipGraphRemoveDependencies hipGraphRetainUserObject
    hipStreamBeginCaptureToGraph hipStreamGetCaptureInfo_v2 hipStreamGetCaptureInfo_v2_spt
    hipStreamUpdateCaptureDependencies hipUserObjectCreate hipUserObjectRelease hipUserObjectRetain
}

// Arrays, textures and surfaces.
refusals! {
    hipArray3DCreate hipArray3DGetDescriptor hipArrayCreate hipArrayDestroy hipArrayGetDescriptor
    hipArrayGetInfo hipBindTexture hipBindTexture2D hipBindTextureToArray
    hipBindTextureToMipmappedArray hipCreateSurfaceObject hipCreateTextureObject
    hipDestroySurfaceObject hipDestroyTextureObject hipDeviceGetTexture1DLinearMaxWidth hipFreeArray
    hipFreeMipmappedArray hipGetChannelDesc hipGetMipmappedArrayLevel hipGetTextureAlignmentOffset
    hipGetTextureObjectResourceDesc hipGetTextureObjectResourceViewDesc
    hipGetTextureObjectTextureDesc hipGetTextureReference hipGraphicsSubResourceGetMappedArray
    hipMalloc3DArray hipMallocArray hipMallocMipmappedArray hipMemMapArrayAsync
    hipMemcpy2DArrayToArray hipMemcpy2DFromArray hipMemcpy2DFromArrayAsync
    hipMemcpy2DFromArrayAsync_spt hipMemcpy2DFromArray_spt hipMemcpy2DToArray
    hipMemcpy2DToArrayAsync hipMemcpy2DToArrayAsync_spt hipMemcpy2DToArray_spt hipMemcpyAtoA
    hipMemcpyAtoD hipMemcpyAtoH hipMemcpyAtoHAsync hipMemcpyDtoA hipMemcpyFromArray
    hipMemcpyFromArray_spt hipMemcpyHtoA hipMemcpyHtoAAsync hipMemcpyToArray hipMipmappedArrayCreate
    hipMipmappedArrayDestroy hipMipmappedArrayGetLevel hipModuleGetTexRef hipTexObjectCreate
    hipTexObjectDestroy hipTexObjectGetResourceDesc hipTexObjectGetResourceViewDesc
    hipTexObjectGetTextureDesc hipTexRefGetAddress hipTexRefGetAddressMode hipTexRefGetArray
    hipTexRefGetBorderColor hipTexRefGetFilterMode hipTexRefGetFlags hipTexRefGetFormat
    hipTexRefGetMaxAnisotropy hipTexRefGetMipMappedArray hipTexRefGetMipmapFilterMode
    hipTexRefGetMipmapLevelBias hipTexRefGetMipmapLevelClamp hipTexRefSetAddress
    hipTexRefSetAddress2D hipTexRefSetAddressMode hipTexRefSetArray hipTexRefSetBorderColor
    hipTexRefSetFilterMode hipTexRefSetFlags hipTexRefSetFormat hipTexRefSetMaxAnisotropy
    hipTexRefSetMipmapFilterMode hipTexRefSetMipmapLevelBias hipTexRefSetMipmapLevelClamp
    hipTexRefSetMipmappedArray hipUnbindTexture
    _Z22hipCreateSurfaceObjectPP13__hip_surfacePK15hipResourceDesc
    _Z23hipDestroySurfaceObjectP13__hip_surface
}

// Other processes and other APIs.
refusals! {
    hipDestroyExternalMemory hipDestroyExternalSemaphore hipExternalMemoryGetMappedBuffer
    hipGLGetDevices hipGraphicsGLRegisterBuffer hipGraphicsGLRegisterImage hipGraphicsMapResources
    hipGraphicsResourceGetMappedPointer hipGraphicsUnmapResources hipGraphicsUnregisterResource
    hipImportExternalMemory hipImportExternalSemaphore hipIpcCloseMemHandle hipIpcGetEventHandle
    hipIpcGetMemHandle hipIpcOpenEventHandle hipIpcOpenMemHandle hipSignalExternalSemaphoresAsync
    hipWaitExternalSemaphoresAsync
    _ZN8hip_impl22hipLaunchKernelGGLImplEmRK4dim3S2_jP12ihipStream_tPPv
}

// Pools, virtual memory, and the rarer copies and fills.
refusals! {
    hipCtxGetSharedMemConfig hipCtxSetSharedMemConfig hipDeviceSetMemPool hipDrvMemcpy2DUnaligned
    hipDrvMemcpy3D hipDrvMemcpy3DAsync hipDrvPointerGetAttributes hipMemAddressFree
    hipMemAddressReserve hipMemAdvise_v2 hipMemCreate hipMemExportToShareableHandle hipMemGetAccess
    hipMemGetAllocationGranularity hipMemGetAllocationPropertiesFromHandle
    hipMemGetHandleForAddressRange hipMemImportFromShareableHandle hipMemMap hipMemPoolCreate
    hipMemPoolDestroy hipMemPoolExportPointer hipMemPoolExportToShareableHandle hipMemPoolGetAccess
    hipMemPoolGetAttribute hipMemPoolImportFromShareableHandle hipMemPoolImportPointer
    hipMemPoolSetAccess hipMemPrefetchAsync_v2 hipMemRangeGetAttribute hipMemRangeGetAttributes
    hipMemRelease hipMemRetainAllocationHandle hipMemSetAccess hipMemUnmap hipMemcpy3DBatchAsync
    hipMemcpy3DPeer hipMemcpy3DPeerAsync hipMemcpyBatchAsync hipMemcpyParam2D hipMemcpyParam2DAsync
    hipMemsetD2D16 hipMemsetD2D16Async hipMemsetD2D32 hipMemsetD2D32Async hipMemsetD2D8
    hipMemsetD2D8Async hipOccupancyAvailableDynamicSMemPerBlock hipPointerSetAttribute
    hipStreamBatchMemOp
}

// The rest.
refusals! {
    hipChooseDevice hipChooseDeviceR0000 hipChooseDeviceR0600 hipConfigureCall
    hipCtxDisablePeerAccess hipCtxEnablePeerAccess hipCtxGetApiVersion hipCtxGetCacheConfig
    hipCtxGetFlags hipCtxPopCurrent hipCtxPushCurrent hipCtxSetCacheConfig
    hipDevicePrimaryCtxGetState hipDevicePrimaryCtxReset hipDevicePrimaryCtxSetFlags
    hipDrvLaunchKernelEx hipEnableActivityCallback hipExtGetLinkTypeAndHopCount
    hipExtLaunchMultiKernelMultiDevice hipExtStreamCreateWithCUMask hipExtStreamGetCUMask
    hipGetDriverEntryPoint hipGetDriverEntryPoint_spt hipGetProcAddress hipInitActivityCallback
    hipKernelGetLibrary hipKernelGetName hipLaunchByPtr hipLaunchCooperativeKernelMultiDevice
    hipLaunchKernelExC hipLibraryEnumerateKernels hipLibraryGetKernel hipLibraryGetKernelCount
    hipLibraryLoadData hipLibraryLoadFromFile hipLibraryUnload hipLinkAddData hipLinkAddFile
    hipLinkComplete hipLinkCreate hipLinkDestroy hipModuleLaunchCooperativeKernelMultiDevice
    hipProfilerStart hipProfilerStop hipRegisterActivityCallback hipRegisterApiCallback
    hipRegisterTracerCallback hipRemoveActivityCallback hipRemoveApiCallback hipSetValidDevices
    hipSetupArgument hipStreamCopyAttributes hipStreamGetAttribute hipStreamSetAttribute
    hipStreamWaitValue32 hipStreamWaitValue64 hipStreamWriteValue32 hipStreamWriteValue64
    __hipGetPCH amd_dbgapi_get_build_id
}

/// Refuses functions that return a text and no status.
macro_rules! empty_texts {
    ($($name:ident)*) => {
        exports_without_status!($(
            fn $name() -> *const c_char {
                refuse(stringify!($name));
                c"".as_ptr()
            }
        )*);
    };
}

empty_texts! {
    amd_dbgapi_get_build_name amd_dbgapi_get_git_hash hipApiName hipGetCmdName hipKernelNameRef
    hipKernelNameRefByPtr
}

exports_without_status!(
    /// It only fills a struct, and the constructors of texture references call it before `main`.
    fn hipCreateChannelDesc(
        x: c_int,
        y: c_int,
        z: c_int,
        w: c_int,
        f: hipChannelFormatKind,
    ) -> hipChannelFormatDesc {
        hipChannelFormatDesc { x, y, z, w, f }
    }
);
