// Calls that are wrong, or on the edge, and the code that each release has for them. Each `#if`
// leaves out what a release of AMD's runtime lacks, or may crash on.
// Its argument is a file of module.hip.
#include <hip/hip_ext.h>

#include "common.h"

__device__ int table[4];

__global__ void __launch_bounds__(64) bounded(int *) {}
__global__ void touch(int *) {}
void no_kernel() {}

int *x, host[64], value;
void *out, *arguments[] = {&x}, *kernel = (void *)touch;
size_t size;
unsigned flags;
hipStream_t stream;

void launches() {
    SHOW(hipLaunchKernel(kernel, 0, 8, arguments, 0, 0));
    SHOW(hipLaunchKernel(kernel, 1, 0, arguments, 0, 0));
    SHOW(hipLaunchKernel(kernel, 1, 2048, arguments, 0, 0));
    SHOW(hipLaunchKernel(kernel, 1, dim3(64, 64), arguments, 0, 0));
    SHOW(hipLaunchKernel(kernel, 1 << 30, 8, arguments, 0, 0));
    SHOW(hipLaunchKernel(kernel, 1, 8, arguments, 1 << 20, 0));
    SHOW(hipLaunchKernel((void *)bounded, 1, 128, arguments, 0, 0));
#if HIP_VERSION_MAJOR < 7
    SHOW(hipLaunchKernel((void *)no_kernel, 1, 8, arguments, 0, 0));
#endif
    SHOW(hipLaunchKernel(nullptr, 1, 8, arguments, 0, 0));
#if HIP_VERSION_MAJOR > 5
    SHOW(hipLaunchKernel(kernel, 1, 8, nullptr, 0, 0));
#endif
    SHOW(hipLaunchCooperativeKernel(kernel, 1 << 20, 8, arguments, 0, 0));
    SHOW(hipLaunchCooperativeKernel(kernel, 0, 8, arguments, 0, 0));

    hipFuncAttributes attributes;
    SHOW(hipFuncGetAttributes(&attributes, (void *)no_kernel));
    SHOW(hipFuncGetAttributes(nullptr, kernel));
    SHOW(hipFuncSetAttribute(kernel, hipFuncAttributeMaxDynamicSharedMemorySize, 1 << 20));
    SHOW(hipFuncSetCacheConfig(kernel, hipFuncCachePreferL1));
    SHOW(hipOccupancyMaxActiveBlocksPerMultiprocessor(&value, kernel, 0, 0));
    SHOW(hipOccupancyMaxActiveBlocksPerMultiprocessor(&value, kernel, 2048, 0));
    SHOW(hipOccupancyMaxActiveBlocksPerMultiprocessor(&value, (void *)no_kernel, 64, 0));
    SHOW(hipOccupancyMaxActiveBlocksPerMultiprocessor(nullptr, kernel, 64, 0));
}

void last_error() {
    (void)hipGetLastError();
    touch<<<1, 2048>>>(x);
    SHOW(hipPeekAtLastError());
    SHOW(hipGetLastError());
    SHOW(hipGetLastError());
    // Before HIP 7, a call that succeeds clears it.
    SHOW(hipSetDevice(99));
    SHOW(hipGetDevice(&value));
#if HIP_VERSION_MAJOR > 5
    SHOW(hipExtGetLastError());
#endif
    SHOW(hipGetLastError());
}

void symbols() {
    SHOW(hipMemcpyToSymbol(HIP_SYMBOL(table), host, 8, 12));
    SHOW(hipMemcpyToSymbol(HIP_SYMBOL(table), host, 8, 0, hipMemcpyDeviceToHost));
    SHOW(hipMemcpyToSymbol(HIP_SYMBOL(table), host, 8, 0, hipMemcpyDefault));
    SHOW(hipMemcpyToSymbol(HIP_SYMBOL(table), nullptr, 8));
    SHOW(hipMemcpyFromSymbol(host, HIP_SYMBOL(table), 20));
    SHOW(hipMemcpyFromSymbol(host, (const void *)host, 4));
    SHOW(hipGetSymbolSize(&size, (const void *)host));
    SHOW(hipGetSymbolAddress(&out, (const void *)host));
#if HIP_VERSION_MAJOR > 5
    SHOW(hipGetSymbolAddress(nullptr, HIP_SYMBOL(table)));
#endif
}

void memory() {
    int *gone = zeros<int>(4), *pinned;
    MUST(hipHostMalloc(&pinned, 16));
    SHOW(hipFree(gone));
    SHOW(hipFree(gone));
    SHOW(hipMemcpy(gone, host, 4, hipMemcpyHostToDevice));
    SHOW(hipMemcpy(host, gone, 4, hipMemcpyDeviceToHost));
    SHOW(hipFree(host));
    SHOW(hipHostFree(host));
    SHOW(hipHostFree(nullptr));
    SHOW(hipFreeAsync(nullptr, stream));
    SHOW(hipMalloc(nullptr, 4));
    SHOW(hipMalloc(&out, size_t(1) << 50));
    SHOW(hipMalloc(&out, ~size_t(0)));
    SHOW(hipHostMalloc(&out, 0));
    SHOW(hipHostMalloc(&out, size_t(1) << 50));
    SHOW(hipHostMalloc(&out, 4, hipHostMallocCoherent | hipHostMallocNonCoherent));
    SHOW(hipMallocManaged(&out, 0));
    SHOW(hipMallocManaged(&out, 4, 0));
#if HIP_VERSION_MAJOR > 5
    SHOW(hipMallocPitch(&out, nullptr, 4, 4));
#endif
    SHOW(hipMallocPitch(&out, &size, 0, 4));
    SHOW(hipExtMallocWithFlags(&out, 4, 99));
    SHOW(hipHostGetFlags(&flags, x));
    SHOW(hipHostGetFlags(&flags, host));
    SHOW(hipHostGetDevicePointer(&out, host, 0));
    SHOW(hipHostGetDevicePointer(&out, pinned, 1));
    SHOW(hipHostRegister(nullptr, 16, 0));
    SHOW(hipHostRegister(host, 0, 0));
    SHOW(hipHostUnregister(host));
    SHOW(hipHostUnregister(nullptr));
    SHOW(hipMemGetAddressRange(&out, &size, host));
    SHOW(hipMemPtrGetInfo(host, &size));
    hipPointerAttribute_t attributes;
    SHOW(hipPointerGetAttributes(&attributes, nullptr));
    SHOW(hipPointerGetAttributes(nullptr, x));

    SHOW(hipMemcpy(x, host, 68, hipMemcpyHostToDevice));
    SHOW(hipMemcpy(host, x + 15, 8, hipMemcpyDeviceToHost));
    SHOW(hipMemcpy(x, pinned, 20, hipMemcpyHostToDevice));
    SHOW(hipMemcpy(nullptr, host, 4, hipMemcpyHostToDevice));
    SHOW(hipMemcpy(x, nullptr, 4, hipMemcpyHostToDevice));
    SHOW(hipMemcpy(nullptr, nullptr, 0, hipMemcpyHostToDevice));
    SHOW(hipMemcpy(host, host + 1, 4, hipMemcpyHostToDevice));
    SHOW(hipMemcpy(x, host, 4, hipMemcpyDeviceToHost));
    SHOW(hipMemcpy(x, host, 4, hipMemcpyKind(7)));
    SHOW(hipMemcpy(x, x, 4, hipMemcpyDeviceToDevice));
    SHOW(hipMemcpy2D(x, 16, host, 8, 12, 4, hipMemcpyHostToDevice));
    SHOW(hipMemcpy2D(x, 16, host, 12, 12, 5, hipMemcpyHostToDevice));
    SHOW(hipMemcpy2D(nullptr, 16, host, 12, 12, 2, hipMemcpyHostToDevice));
    SHOW(hipMemcpy2D(x, 16, host, 12, 0, 2, hipMemcpyHostToDevice));
    SHOW(hipMemcpy3D(nullptr));
    SHOW(hipMemcpyPeer(x, 2, x + 4, 0, 4));
    SHOW(hipMemset(x, 0, 65));
    SHOW(hipMemset(nullptr, 0, 4));
    SHOW(hipMemset(nullptr, 0, 0));
    SHOW(hipMemset(host, 0, 4));
    SHOW(hipMemset2D(x, 16, 0, 16, 5));
    SHOW(hipMemsetD32(x, 0, 17));
}

void streams() {
    hipStream_t gone;
    MUST(hipStreamCreate(&gone));
    SHOW(hipStreamDestroy(gone));
#if HIP_VERSION_MAJOR < 7
    SHOW(hipStreamSynchronize(gone));
    SHOW(hipStreamQuery(gone));
    SHOW(hipStreamGetFlags(gone, &flags));
    SHOW(hipStreamDestroy(gone));
#endif
    SHOW(hipStreamDestroy(nullptr));
    SHOW(hipStreamDestroy(hipStreamPerThread));
    SHOW(hipStreamCreateWithFlags(&gone, 8));
    SHOW(hipStreamCreate(nullptr));
    SHOW(hipStreamGetFlags(nullptr, &flags));
    SHOW(hipStreamGetPriority(nullptr, &value));
    SHOW(hipStreamAddCallback(stream, nullptr, nullptr, 0));

    hipEvent_t event;
    float millis;
    SHOW(hipEventCreateWithFlags(&event, 0x100));
    SHOW(hipEventCreate(nullptr));
    MUST(hipEventCreate(&event));
    SHOW(hipEventRecord(nullptr, stream));
    SHOW(hipEventQuery(nullptr));
    SHOW(hipEventSynchronize(nullptr));
    SHOW(hipEventElapsedTime(&millis, nullptr, event));
    SHOW(hipEventElapsedTime(nullptr, event, event));
    SHOW(hipStreamWaitEvent(stream, nullptr, 0));
    SHOW(hipStreamWaitEvent(stream, event, 5));
    MUST(hipSetDevice(1));
    SHOW(hipEventRecord(event, 0));
    MUST(hipSetDevice(0));
    SHOW(hipEventDestroy(nullptr));
    SHOW(hipEventDestroy(event));
#if HIP_VERSION_MAJOR > 5
    SHOW(hipEventDestroy(event));
#endif
}

// Prints a call's status during a capture, and then that of ending the capture.
#define CAPTURING(...)                                                   \
    MUST(hipStreamCreate(&stream));                                      \
    MUST(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));     \
    MUST(hipMemsetAsync(x, 0, 4, stream));                               \
    SHOW(__VA_ARGS__);                                                   \
    SHOW(hipStreamEndCapture(stream, &graph))

void captures() {
    hipGraph_t graph;
    hipGraphExec_t executable;
    hipStreamCaptureStatus status;
    SHOW(hipStreamEndCapture(stream, &graph));
    SHOW(hipStreamEndCapture(0, &graph));
    SHOW(hipStreamBeginCapture(0, hipStreamCaptureModeGlobal));
    SHOW(hipStreamBeginCapture(stream, hipStreamCaptureMode(3)));
    SHOW(hipGraphInstantiate(&executable, nullptr, nullptr, nullptr, 0));
    SHOW(hipGraphLaunch(nullptr, stream));
    SHOW(hipGraphDestroy(nullptr));
    SHOW(hipGraphExecDestroy(nullptr));
    CAPTURING(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
    CAPTURING(hipStreamIsCapturing(0, &status));
    CAPTURING(hipLaunchKernel(kernel, 1, 2048, arguments, 0, stream));
    CAPTURING(hipMalloc(&out, 4));
    CAPTURING(hipMemcpy(host, x, 4, hipMemcpyDeviceToHost));
    CAPTURING(hipStreamSynchronize(stream));
    CAPTURING(hipStreamQuery(stream));
    CAPTURING(hipDeviceSynchronize());
}

void modules(const char *file) {
    hipModule_t module;
    hipFunction_t scale;
    static char junk[4096] = "This is no code object.";
    void *each[] = {&value, &x}, *extra[] = {HIP_LAUNCH_PARAM_END, 0, 0, 0, 0};
    SHOW(hipModuleLoad(&module, "absent.co"));
    SHOW(hipModuleLoad(&module, nullptr));
    SHOW(hipModuleLoad(nullptr, file));
    SHOW(hipModuleLoadData(&module, nullptr));
    SHOW(hipModuleLoadData(&module, junk));
    MUST(hipModuleLoad(&module, file));
    SHOW(hipModuleGetFunction(&scale, module, "absent"));
    SHOW(hipModuleGetFunction(&scale, module, nullptr));
    SHOW(hipModuleGetFunction(&scale, nullptr, "scale"));
    SHOW(hipModuleGetGlobal(&out, &size, module, "absent"));
    SHOW(hipModuleGetGlobal(&out, &size, nullptr, "offset"));
    MUST(hipModuleGetFunction(&scale, module, "scale"));
    SHOW(hipModuleLaunchKernel(nullptr, 1, 1, 1, 4, 1, 1, 0, 0, each, nullptr));
    SHOW(hipModuleLaunchKernel(scale, 1, 1, 1, 4, 1, 1, 0, 0, each, extra));
    SHOW(hipModuleLaunchKernel(scale, 1, 1, 1, 4, 1, 1, 0, 0, nullptr, extra));
    SHOW(hipModuleLaunchKernel(scale, 0, 1, 1, 4, 1, 1, 0, 0, each, nullptr));
    SHOW(hipModuleLaunchKernel(scale, 1, 1, 1, 0, 1, 1, 0, 0, each, nullptr));
    SHOW(hipModuleLaunchKernel(scale, 1, 1, 1, 2048, 1, 1, 0, 0, each, nullptr));
    SHOW(hipModuleLaunchKernel(scale, 1 << 30, 1, 1, 8, 1, 1, 0, 0, each, nullptr));
    SHOW(hipModuleLaunchKernel(scale, 1, 1, 1, 4, 1, 1, 1 << 20, 0, each, nullptr));
    SHOW(hipModuleUnload(nullptr));
    SHOW(hipModuleUnload(module));
    SHOW(hipModuleUnload(module));
}

void devices() {
    hipDeviceProp_t properties;
    SHOW(hipInit(1));
    SHOW(hipSetDevice(-1));
    SHOW(hipGetDevice(nullptr));
    SHOW(hipGetDeviceCount(nullptr));
    SHOW(hipDeviceGet(&value, 2));
    SHOW(hipGetDeviceProperties(&properties, 2));
    SHOW(hipGetDeviceProperties(nullptr, 0));
    SHOW(hipDeviceGetAttribute(&value, hipDeviceAttribute_t(5000), 0));
    SHOW(hipDeviceGetAttribute(&value, hipDeviceAttributeWarpSize, -1));
    SHOW(hipSetDeviceFlags(0x1000));
    SHOW(hipDeviceGetLimit(&size, hipLimitMallocHeapSize));
    SHOW(hipDeviceGetLimit(&size, hipLimitPrintfFifoSize));
    SHOW(hipDeviceSetCacheConfig(hipFuncCachePreferShared));
    SHOW(hipDeviceCanAccessPeer(&value, 0, 2));
    SHOW(hipDeviceEnablePeerAccess(0, 0));
    SHOW(hipDeviceEnablePeerAccess(1, 1));
    SHOW(hipDeviceDisablePeerAccess(1));
}

int main(int, char **files) {
    x = zeros<int>(16);
    MUST(hipStreamCreate(&stream));
    launches();
    last_error();
    symbols();
    memory();
    streams();
    modules(files[1]);
    devices();
    captures();
}
