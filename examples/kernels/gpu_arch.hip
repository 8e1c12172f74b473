// build.targets = gfx90a gfx942 gfx1030 gfx1100 gfx1201 ptx
// build.toolchain = standalone
#include <hip/hip_runtime.h>

// The file is compiled once for each target, with that target's macros.
#if defined(__GFX10__) || defined(__GFX11__) || defined(__GFX12__)
constexpr bool is_rdna = true;
#else
constexpr bool is_rdna = false;
#endif

extern "C" __global__ void transpose(const float* input, float* output, unsigned width, unsigned* ran_as_rdna) {
    const unsigned x = blockIdx.x * blockDim.x + threadIdx.x;
    const unsigned y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= width) return;
    if (x == 0 && y == 0) *ran_as_rdna = is_rdna;
    if (is_rdna) output[y * width + x] = input[x * width + y];
    else output[x * width + y] = input[y * width + x];
}
