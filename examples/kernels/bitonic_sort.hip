#include <hip/hip_runtime.h>

// Each thread orders one pair. `step` builds runs of 2 << step keys, which alternate in direction.
extern "C" __global__ void order_pairs(unsigned* keys, unsigned step, unsigned stage, bool ascending) {
    const unsigned thread = blockIdx.x * blockDim.x + threadIdx.x;
    const unsigned distance = 1u << (step - stage);
    const unsigned left = thread / distance * 2 * distance + thread % distance;
    const unsigned a = keys[left], b = keys[left + distance];
    const bool is_odd_run = (thread >> step) % 2;
    if ((a > b) == (ascending != is_odd_run)) {
        keys[left] = b;
        keys[left + distance] = a;
    }
}
