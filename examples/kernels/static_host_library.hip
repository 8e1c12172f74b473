// build.targets = gfx90a gfx942 gfx1030 gfx1100 gfx1201 ptx
// build.toolchain = standalone
#include <hip/hip_runtime.h>

extern "C" __global__ void reverse(const unsigned* input, unsigned* output, unsigned n) {
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) output[i] = input[n - 1 - i];
}
