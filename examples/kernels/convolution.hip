#include <hip/hip_runtime.h>

__constant__ float mask[5][5];

// `padded` has two more pixels than `output` on every side.
extern "C" __global__ void convolve(const float* padded, float* output, uint2 size) {
    const unsigned x = blockIdx.x * blockDim.x + threadIdx.x;
    const unsigned y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= size.x || y >= size.y) return;
    float sum = 0;
    for (unsigned row = 0; row < 5; row++) {
        for (unsigned column = 0; column < 5; column++) {
            sum += mask[row][column] * padded[(y + row) * (size.x + 4) + x + column];
        }
    }
    output[y * size.x + x] = sum;
}
