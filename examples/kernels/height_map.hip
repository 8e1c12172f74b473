#include <hip/hip_runtime.h>

// A wave over [-1, 1) x [-1, 1).
extern "C" __global__ void wave(float* heights, unsigned width, float time) {
    const unsigned x = blockIdx.x * blockDim.x + threadIdx.x;
    const unsigned y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= width) return;
    const float u = 2.0f * x / width - 1, v = 2.0f * y / width - 1;
    heights[y * width + x] = sinf(10 * u + time) * cosf(10 * v + time);
}
