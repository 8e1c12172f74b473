#include <hip/hip_runtime.h>

__device__ float offset;
__device__ float table[16];

extern "C" __global__ void add_globals(const float* input, float* output, unsigned n) {
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) output[i] = input[i] + offset + table[i % 16];
}
