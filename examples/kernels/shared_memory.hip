#include <hip/hip_runtime.h>

// Transposes through a tile, so that neighbouring threads both read and write neighbouring elements.
template <unsigned Tile> __global__ void transpose(const float* input, float* output, unsigned width) {
    // The spare column spreads a column's elements over the memory's banks.
    __shared__ float tile[Tile][Tile + 1];
    const unsigned x = threadIdx.x, y = threadIdx.y, left = blockIdx.x * Tile, top = blockIdx.y * Tile;

    if (left + x < width && top + y < width) tile[y][x] = input[(top + y) * width + left + x];
    __syncthreads();
    if (top + x < width && left + y < width) output[(left + y) * width + top + x] = tile[x][y];
}

template __global__ void transpose<16>(const float*, float*, unsigned);
