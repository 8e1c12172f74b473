// Enough of CUDA's runtime for a file's launchers to parse. No host code is ever generated.
#pragma once

enum cudaError {
    cudaSuccess, cudaErrorInvalidValue, cudaErrorMemoryAllocation, cudaErrorInitializationError,
    cudaErrorInvalidConfiguration = 9, cudaErrorInvalidDeviceFunction = 98, cudaErrorNoDevice = 100,
    cudaErrorInvalidDevice, cudaErrorNotReady = 600, cudaErrorLaunchOutOfResources = 701,
    cudaErrorLaunchFailure = 719, cudaErrorNotSupported = 801, cudaErrorUnknown = 999,
};
enum cudaMemcpyKind {
    cudaMemcpyHostToHost, cudaMemcpyHostToDevice, cudaMemcpyDeviceToHost, cudaMemcpyDeviceToDevice, cudaMemcpyDefault,
};
enum cudaFuncAttribute {
    cudaFuncAttributeMaxDynamicSharedMemorySize = 8, cudaFuncAttributePreferredSharedMemoryCarveout,
};
enum cudaDeviceAttr {
    cudaDevAttrMaxThreadsPerBlock = 1, cudaDevAttrMaxSharedMemoryPerBlock = 8, cudaDevAttrWarpSize = 10,
    cudaDevAttrMultiProcessorCount = 16, cudaDevAttrMaxThreadsPerMultiProcessor = 39,
    cudaDevAttrComputeCapabilityMajor = 75, cudaDevAttrComputeCapabilityMinor,
    cudaDevAttrMaxSharedMemoryPerMultiprocessor = 81, cudaDevAttrMaxSharedMemoryPerBlockOptin = 97,
};
struct cudaDeviceProp {
    char name[256];
    size_t totalGlobalMem, sharedMemPerBlock, sharedMemPerBlockOptin, sharedMemPerMultiprocessor, totalConstMem;
    int major, minor, multiProcessorCount, warpSize, regsPerBlock, l2CacheSize, clockRate, integrated;
    int maxThreadsPerBlock, maxThreadsPerMultiProcessor, maxThreadsDim[3], maxGridSize[3];
};
struct cudaFuncAttributes {
    size_t sharedSizeBytes, constSizeBytes, localSizeBytes;
    int maxThreadsPerBlock, numRegs, maxDynamicSharedSizeBytes;
};
using cudaError_t = cudaError;
using cudaStream_t = struct CUstream_st*;
using cudaEvent_t = struct CUevent_st*;
using CUstream = cudaStream_t;
constexpr unsigned cudaStreamDefault = 0, cudaStreamNonBlocking = 1, cudaEventDisableTiming = 2;

// Clang calls one of these for `<<<...>>>`, by its language and its options.
extern "C" int __hipPushCallConfiguration(dim3, dim3, size_t = 0, cudaStream_t = nullptr);
extern "C" int hipConfigureCall(dim3, dim3, size_t = 0, cudaStream_t = nullptr);
extern "C" int __cudaPushCallConfiguration(dim3, dim3, size_t = 0, cudaStream_t = nullptr);
extern "C" int cudaConfigureCall(dim3, dim3, size_t = 0, cudaStream_t = nullptr);

const char* cudaGetErrorName(cudaError_t);
const char* cudaGetErrorString(cudaError_t);

#define __HIP_RT_CALL(name) template <class... Arguments> cudaError_t cuda##name(Arguments&&...);
__HIP_RT_CALL(GetLastError) __HIP_RT_CALL(PeekAtLastError)
__HIP_RT_CALL(GetDevice) __HIP_RT_CALL(SetDevice) __HIP_RT_CALL(GetDeviceCount) __HIP_RT_CALL(GetDeviceProperties)
__HIP_RT_CALL(DeviceGetAttribute) __HIP_RT_CALL(DeviceSynchronize) __HIP_RT_CALL(DeviceReset)
__HIP_RT_CALL(Malloc) __HIP_RT_CALL(MallocAsync) __HIP_RT_CALL(MallocHost) __HIP_RT_CALL(MallocManaged)
__HIP_RT_CALL(MallocPitch) __HIP_RT_CALL(Free) __HIP_RT_CALL(FreeAsync) __HIP_RT_CALL(FreeHost) __HIP_RT_CALL(MemGetInfo)
__HIP_RT_CALL(Memcpy) __HIP_RT_CALL(MemcpyAsync) __HIP_RT_CALL(Memcpy2D) __HIP_RT_CALL(Memcpy2DAsync)
__HIP_RT_CALL(MemcpyToSymbol) __HIP_RT_CALL(MemcpyToSymbolAsync) __HIP_RT_CALL(MemcpyFromSymbol)
__HIP_RT_CALL(Memset) __HIP_RT_CALL(MemsetAsync)
__HIP_RT_CALL(StreamCreate) __HIP_RT_CALL(StreamCreateWithFlags) __HIP_RT_CALL(StreamDestroy)
__HIP_RT_CALL(StreamSynchronize) __HIP_RT_CALL(StreamWaitEvent)
__HIP_RT_CALL(EventCreate) __HIP_RT_CALL(EventCreateWithFlags) __HIP_RT_CALL(EventDestroy) __HIP_RT_CALL(EventRecord)
__HIP_RT_CALL(EventSynchronize) __HIP_RT_CALL(EventElapsedTime)
__HIP_RT_CALL(FuncSetAttribute) __HIP_RT_CALL(FuncGetAttributes) __HIP_RT_CALL(LaunchKernel) __HIP_RT_CALL(LaunchCooperativeKernel)
__HIP_RT_CALL(OccupancyMaxActiveBlocksPerMultiprocessor) __HIP_RT_CALL(OccupancyMaxPotentialBlockSize)
