#include <hip/hip_runtime.h>

__device__ int offset = 1;

extern "C" __global__ void scale(int factor, int *data) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    data[i] = data[i] * factor + offset + i;
}
