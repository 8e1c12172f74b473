// Kernels for the tests of graphs, and of launches that cooperate.
#include <hip/hip_runtime.h>
// HIP 5.2 needs this to come second.
#include <hip/hip_cooperative_groups.h>

namespace cg = cooperative_groups;

// Reads its inputs at once, and writes only after `delay` rounds of busy work. So a kernel that
// fails to wait for this one finds the old value.
extern "C" __global__ void gather(
    const unsigned* a, const unsigned* b, const unsigned* c, unsigned* out, unsigned salt, unsigned delay) {
    const unsigned value = salt + (a ? 3 * *a : 0) + (b ? 5 * *b : 0) + (c ? 7 * *c : 0);
    unsigned noise = value | 1;
    for (unsigned round = 0; round < delay; round++) noise = noise * noise * 3;
    // `noise` is odd, which the compiler cannot tell.
    *out = noise == 2 ? 0 : value;
}

// Each round moves every element one block down, in place.
extern "C" __global__ void rotate_blocks(unsigned* data, unsigned rounds) {
    const cg::grid_group grid = cg::this_grid();
    const unsigned own = blockIdx.x * blockDim.x + threadIdx.x;
    for (unsigned round = 0; round < rounds; round++) {
        const unsigned next = data[(own + blockDim.x) % (gridDim.x * blockDim.x)];
        grid.sync();
        data[own] = next;
        grid.sync();
    }
}

// Each device puts `value` in its own slot, and after all have done so adds the slots up.
extern "C" __global__ void sum_across_devices(
    volatile unsigned* slots, unsigned* sum, unsigned rank, unsigned ranks, unsigned value) {
    const bool is_first = blockIdx.x == 0 && threadIdx.x == 0;
    if (is_first) slots[rank] = value;
#ifdef __HIP_PLATFORM_AMD__
    cg::this_multi_grid().sync();
#else
    // Our headers for PTX have no barrier across devices. No slot is meant to stay zero.
    __threadfence_system();
    for (unsigned other = 0; is_first && other < ranks; other++) {
        while (slots[other] == 0) {}
    }
#endif
    if (!is_first) return;
    *sum = 0;
    for (unsigned other = 0; other < ranks; other++) *sum += slots[other];
}
