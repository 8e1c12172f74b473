#include <hip/hip_runtime.h>

__device__ float through_a_register(float value) {
    float moved;
#ifdef __HIP_PLATFORM_AMD__
    asm volatile("v_mov_b32 %0, %1" : "=v"(moved) : "v"(value));
#else
    asm volatile("mov.f32 %0, %1;" : "=f"(moved) : "f"(value));
#endif
    return moved;
}

extern "C" __global__ void transpose(const float* input, float* output, unsigned width) {
    const unsigned x = blockIdx.x * blockDim.x + threadIdx.x;
    const unsigned y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < width && y < width) output[y * width + x] = through_a_register(input[x * width + y]);
}
