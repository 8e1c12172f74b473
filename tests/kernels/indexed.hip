// Kernels that follow indices which they read from memory.
#include <hip/hip_runtime.h>

extern "C" __global__ void embed(const unsigned* ids, const float* table, float* out, unsigned width) {
    out[blockIdx.x * width + threadIdx.x] = table[ids[blockIdx.x] * width + threadIdx.x];
}

// y = A x, for a matrix of compressed rows.
extern "C" __global__ void sparse(const int* starts, const short* columns, const int* values, const int* x,
                                  int* y, unsigned rows) {
    const unsigned row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= rows) return;
    int sum = 0;
    for (int at = starts[row]; at < starts[row + 1]; at++) sum += values[at] * x[columns[at]];
    y[row] = sum;
}
