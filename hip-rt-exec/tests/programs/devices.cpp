// Two devices, their properties, the module API, and the names of errors.
// Its arguments are files of module.hip.
#include <hip/hip_ext.h>

#include "common.h"

__device__ int own = 1;

__global__ void add_own(int *data) { data[threadIdx.x] += own; }

void properties() {
    hipDeviceProp_t is;
    int count, value, version;
    char name[256];
    SHOW(hipInit(0));
    MUST(hipRuntimeGetVersion(&version));
    VALUE(version / 10000000);
    MUST(hipGetDeviceCount(&count));
    VALUE(count);
    SHOW(hipGetDeviceProperties(&is, 1));
    printf("%.6s %d.%d, warps of %d, %d threads, %zu shared, grid %d\n", is.gcnArchName, is.major,
           is.minor, is.warpSize, is.maxThreadsPerBlock, is.sharedMemPerBlock, is.maxGridSize[0]);
    VALUE(is.totalGlobalMem > 0 && is.arch.hasDoubles && is.canMapHostMemory);
    MUST(hipDeviceGetAttribute(&value, hipDeviceAttributeMultiprocessorCount, 1));
    VALUE(value == is.multiProcessorCount);
    MUST(hipDeviceGetAttribute(&value, hipDeviceAttributeMaxBlockDimY, 0));
    VALUE(value);
    MUST(hipDeviceGetName(name, 256, 1));
    VALUE(strcmp(name, is.name));
    MUST(hipDeviceGetPCIBusId(name, 256, 1));
    MUST(hipDeviceGetByPCIBusId(&value, name));
    VALUE(value);
    SHOW(hipDeviceGetByPCIBusId(&value, "00ff:ee:1d.0"));
#if HIP_VERSION_MAJOR > 6
    VALUE(is.maxBlocksPerMultiProcessor);
#endif
    SHOW(hipSetDeviceFlags(hipDeviceScheduleYield));
    for (int code : {0, 1, 2, 9, 13, 98, 101, 209, 400, 500, 600, 700, 719, 801, 900, 999, 12345}) {
        printf("%s: %s\n", hipGetErrorName(hipError_t(code)), hipGetErrorString(hipError_t(code)));
    }
}

void two_devices() {
    int *first = zeros<int>(4), host[] = {1, 2, 3, 4}, fifty = 50, can;
    SHOW(hipSetDevice(1));
    int *second = zeros<int>(4);
    MUST(hipMemcpyToSymbol(HIP_SYMBOL(own), &fifty, 4));
    SHOW(hipMemcpy(first, host, 16, hipMemcpyHostToDevice));
    SHOW(hipMemcpyPeer(second, 1, first, 0, 16));
    add_own<<<1, 4>>>(second);
    download("second", second, 4);
    MUST(hipSetDevice(0));
    SHOW(hipMemcpy(first, second, 8, hipMemcpyDeviceToDevice));
    add_own<<<1, 4>>>(first);
    download("first", first, 4);

    SHOW(hipDeviceCanAccessPeer(&can, 0, 1));
    VALUE(can);
    SHOW(hipDeviceEnablePeerAccess(1, 0));
    SHOW(hipDeviceEnablePeerAccess(1, 0));
    add_own<<<1, 4>>>(second);
    MUST(hipDeviceSynchronize());
    download("through a peer", second, 4);
    SHOW(hipDeviceDisablePeerAccess(1));
    SHOW(hipDeviceDisablePeerAccess(1));
}

void use(hipModule_t module) {
    hipFunction_t scale;
    hipDeviceptr_t offset;
    size_t size;
    int *data = zeros<int>(8), factor = 3, hundred = 100, value;
    MUST(hipModuleGetFunction(&scale, module, "scale"));
    MUST(hipModuleGetGlobal(&offset, &size, module, "offset"));
    VALUE(size);
    MUST(hipFuncGetAttribute(&value, HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, scale));
    VALUE(value);

    void *each[] = {&factor, &data};
    struct {
        int factor, *data;
    } block = {2, data};
    size = sizeof block;
    void *extra[] = {HIP_LAUNCH_PARAM_BUFFER_POINTER, &block, HIP_LAUNCH_PARAM_BUFFER_SIZE, &size,
                     HIP_LAUNCH_PARAM_END};
    SHOW(hipModuleLaunchKernel(scale, 2, 1, 1, 4, 1, 1, 0, 0, each, nullptr));
    MUST(hipMemcpyHtoD(offset, &hundred, 4));
    SHOW(hipModuleLaunchKernel(scale, 1, 1, 1, 4, 1, 1, 0, 0, nullptr, extra));
    SHOW(hipExtModuleLaunchKernel(scale, 6, 1, 1, 2, 1, 1, 0, 0, nullptr, extra));
    download("scaled", data, 8);
    SHOW(hipModuleUnload(module));
}

int main(int count, char **files) {
    properties();
    two_devices();
    hipModule_t module;
    static char image[1 << 16];
    MUST(hipModuleLoad(&module, files[1]));
    use(module);
    for (int i = 1; i < count; i++) {
        if (!fread(image, 1, sizeof image, fopen(files[i], "rb"))) return 1;
        MUST(hipModuleLoadData(&module, image));
        use(module);
    }
    SHOW(hipDeviceReset());
    download("after a reset", zeros<int>(2), 2);
}
