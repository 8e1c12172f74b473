// Kernels of the random programs. No two launches commute, so a wrong order gives a wrong result.
#include <hip/hip_runtime.h>

extern "C" __global__ void mix(const unsigned* from, unsigned* to, unsigned salt, unsigned n) {
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) to[i] = to[i] * 31 + (from[i] ^ salt);
}

extern "C" __global__ void scramble(unsigned* data, unsigned salt, unsigned n) {
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) data[i] = data[i] * 33 ^ salt;
}
