#include <hip/hip_runtime.h>

// Transposes a square matrix by square tiles, which are as large as the block.
extern "C" __global__ void transpose(const float* input, float* output) {
    extern __shared__ float tile[];
    const unsigned side = blockDim.x, width = gridDim.x * side;
    const unsigned left = blockIdx.x * side, top = blockIdx.y * side;

    tile[threadIdx.y * side + threadIdx.x] = input[(top + threadIdx.y) * width + left + threadIdx.x];
    __syncthreads();
    output[(left + threadIdx.y) * width + top + threadIdx.x] = tile[threadIdx.x * side + threadIdx.y];
}
