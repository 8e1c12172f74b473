#include <hip/hip_runtime.h>

// One step of heat diffusion on `n` cells in rows of `width`, each of which is a ring.
// `from` also has the row above them and the row below.
extern "C" __global__ void diffuse(const float* from, float* to, unsigned width, unsigned n) {
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    const unsigned column = i % width;
    const float* row = from + width + (i - column);
    const float sideways = row[(column + width - 1) % width] + row[(column + 1) % width];
    to[i] = (sideways + (from[i] + from[i + 2 * width])) / 4;
}
