#include <hip/hip_runtime.h>

// Transposes a 4 x 4 matrix in registers: each lane takes the value of its mirror image.
extern "C" __global__ void transpose(const float* input, float* output) {
    const unsigned lane = threadIdx.x;
    output[lane] = __shfl(input[lane], lane % 4 * 4 + lane / 4);
}
