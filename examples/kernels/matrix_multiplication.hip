#include <hip/hip_runtime.h>

// c = a b, with a thread for each element of c. The grid gives the size of c.
template <unsigned Tile> __global__ void multiply(const float* a, const float* b, float* c, unsigned inner) {
    __shared__ float a_tile[Tile][Tile], b_tile[Tile][Tile];
    const unsigned x = threadIdx.x, y = threadIdx.y;
    const unsigned row = blockIdx.y * Tile + y, column = blockIdx.x * Tile + x, columns = gridDim.x * Tile;

    float sum = 0;
    for (unsigned start = 0; start < inner; start += Tile) {
        a_tile[y][x] = a[row * inner + start + x];
        b_tile[y][x] = b[(start + y) * columns + column];
        __syncthreads();
        for (unsigned k = 0; k < Tile; k++) sum += a_tile[y][k] * b_tile[k][x];
        __syncthreads();
    }
    c[row * columns + column] = sum;
}

template __global__ void multiply<16>(const float*, const float*, float*, unsigned);
