#include <hip/hip_runtime.h>

// Transposes a square matrix, with a thread for each element.
extern "C" __global__ void transpose(const float* input, float* output, unsigned width) {
    const unsigned x = blockIdx.x * blockDim.x + threadIdx.x;
    const unsigned y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < width && y < width) output[y * width + x] = input[x * width + y];
}
