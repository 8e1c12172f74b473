#include <hip/hip_runtime.h>

// Keeps a compute unit busy, by stepping a random number generator from the block's index.
extern "C" __global__ void spin(unsigned* states, unsigned turns) {
    unsigned state = blockIdx.x + 1 + threadIdx.x;
    for (unsigned turn = 0; turn < turns; turn++) state = (state ^ state >> 15) * 747796405u;
    if (threadIdx.x == 0) states[blockIdx.x] = state;
}
