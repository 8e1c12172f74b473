// Launches of every form, their arguments, variables, and what a kernel needs.
#include <hip/hip_ext.h>

#include "common.h"

struct Job {
    char tag;
    const int *in;
    short scale;
    int *out;
};

__device__ int counter = 5;
__constant__ int table[4] = {1, 2, 3, 4};

__global__ void mixed(char a, double b, short c, int4 d, bool e, int *out) {
    out[threadIdx.x] = a + int(b) + c + d.x * d.w + e + threadIdx.x;
}

__global__ void scaled(Job job) {
    job.out[threadIdx.x] = job.in[threadIdx.x] * job.scale + job.tag;
}

template <int N> __global__ void place(int *out) {
    int block = blockIdx.x + gridDim.x * (blockIdx.y + gridDim.y * blockIdx.z);
    out[block * 4 + threadIdx.y * 2 + threadIdx.x] = N * block + threadIdx.y;
}

__global__ void reverse(int *data) {
    extern __shared__ int staged[];
    staged[threadIdx.x] = data[threadIdx.x];
    __syncthreads();
    data[threadIdx.x] = staged[blockDim.x - 1 - threadIdx.x];
}

__global__ void __launch_bounds__(64) count() {
    __shared__ int sum[4];
    sum[threadIdx.x] = table[threadIdx.x];
    __syncthreads();
    atomicAdd(&counter, sum[3 - threadIdx.x]);
}

__global__ void speak(int number) { printf("the kernel says %d\n", number); }

int *nested(int *out) {
    place<7><<<1, dim3(2, 2)>>>(out);
    return out;
}

void launches(int *x, int *y) {
    mixed<<<1, 8>>>(1, 20.5, 300, make_int4(4, 0, 0, 1000), true, x);
    download("mixed", x, 8);
    hipLaunchKernelGGL(scaled, 1, 8, 0, 0, Job{3, x, 2, y});
    download("scaled", y, 8);
    void *arguments[] = {&x};
    SHOW(hipLaunchKernel((void *)place<10>, dim3(2, 2, 2), dim3(2, 2), arguments, 0, 0));
    download("place", x, 32);
    reverse<<<1, 8, 32>>>(nested(x));
    download("nested", x, 8);

    hipEvent_t start, stop;
    MUST(hipEventCreate(&start));
    MUST(hipEventCreate(&stop));
    hipExtLaunchKernelGGL(reverse, 1, 8, 32, 0, start, stop, 0, y);
    SHOW(hipEventSynchronize(stop));
    download("timed", y, 8);
    SHOW(hipLaunchCooperativeKernel((void *)reverse, 1, 8, arguments, 32, 0));
    download("cooperative", x, 8);
}

void variables(int *x) {
    int value = 0, pair[] = {30, 40}, *address;
    size_t size;
    count<<<1, 4>>>();
    SHOW(hipMemcpyFromSymbol(&value, HIP_SYMBOL(counter), 4));
    VALUE(value);
    SHOW(hipMemcpyToSymbol(HIP_SYMBOL(table), pair, 8, 8));
    SHOW(hipGetSymbolAddress((void **)&address, HIP_SYMBOL(counter)));
    SHOW(hipMemset(address, 0, 4));
    count<<<1, 4>>>();
    download("counter", address, 1);
    SHOW(hipMemcpyFromSymbolAsync(x, HIP_SYMBOL(table), 12, 4, hipMemcpyDeviceToDevice, 0));
    download("table", x, 3);
    SHOW(hipGetSymbolSize(&size, HIP_SYMBOL(table)));
    VALUE(size);
}

void queries() {
    hipFuncAttributes attributes;
    int blocks, grid, block;
    SHOW(hipFuncGetAttributes(&attributes, (void *)count));
    VALUE(attributes.sharedSizeBytes);
    VALUE(attributes.maxThreadsPerBlock);
    VALUE(attributes.maxDynamicSharedSizeBytes);
    SHOW(hipFuncSetAttribute((void *)reverse, hipFuncAttributeMaxDynamicSharedMemorySize, 1024));
    SHOW(hipOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, reverse, 256, 0));
    VALUE(blocks);
    SHOW(hipOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, reverse, 256, 20000));
    VALUE(blocks);
    SHOW(hipOccupancyMaxPotentialBlockSize(&grid, &block, reverse, 0, 0));
    VALUE(block);
    SHOW(hipOccupancyMaxPotentialBlockSize(&grid, &block, reverse, 0, 128));
    VALUE(block);
    VALUE(grid > 0);
}

int main() {
    int *x = zeros<int>(32), *y = zeros<int>(32);
    launches(x, y);
    variables(x);
    queries();
    speak<<<1, 1>>>(42);
    return hipDeviceSynchronize();
}
