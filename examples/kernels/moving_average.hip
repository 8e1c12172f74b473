#include <hip/hip_runtime.h>

// Writes the mean of each of the n - Window + 1 whole windows.
template <unsigned Block, unsigned Window> __global__ void average(const unsigned* input, unsigned* output, unsigned n) {
    constexpr unsigned span = Block + Window - 1;
    __shared__ unsigned staged[span];
    const unsigned first = blockIdx.x * Block;
    for (unsigned j = threadIdx.x; j < span && first + j < n; j += Block) staged[j] = input[first + j];
    __syncthreads();

    if (first + threadIdx.x + Window > n) return;
    unsigned sum = 0;
    for (unsigned j = 0; j < Window; j++) sum += staged[threadIdx.x + j];
    output[first + threadIdx.x] = sum / Window;
}

template __global__ void average<256, 97>(const unsigned*, unsigned*, unsigned);
