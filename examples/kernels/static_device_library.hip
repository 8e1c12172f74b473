// build.link = library/square.hip
#include <hip/hip_runtime.h>

__device__ int square(int value);

extern "C" __global__ void square_all(int* values, unsigned n) {
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) values[i] = square(values[i]);
}
