#include <hip/hip_runtime.h>

// Scans each group of 2 * blockDim.x values by itself, and writes its total.
extern "C" __global__ void scan_groups(float* values, float* totals, unsigned n) {
    extern __shared__ float tree[];
    const unsigned group = 2 * blockDim.x, first = blockIdx.x * group;
    for (unsigned j = threadIdx.x; j < group; j += blockDim.x) tree[j] = first + j < n ? values[first + j] : 0;

    for (unsigned span = 1; span < group; span *= 2) {
        const unsigned j = (threadIdx.x + 1) * 2 * span - 1;
        __syncthreads();
        if (j < group) tree[j] += tree[j - span];
    }
    for (unsigned span = group / 4; span > 0; span /= 2) {
        const unsigned j = (threadIdx.x + 1) * 2 * span - 1;
        __syncthreads();
        if (j + span < group) tree[j + span] += tree[j];
    }
    __syncthreads();

    for (unsigned j = threadIdx.x; j < group && first + j < n; j += blockDim.x) values[first + j] = tree[j];
    if (threadIdx.x == 0) totals[blockIdx.x] = tree[group - 1];
}

// Adds to each block of values the scanned total of the blocks before it.
extern "C" __global__ void add_carries(float* values, const float* totals, unsigned n) {
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (blockIdx.x > 0 && i < n) values[i] += totals[blockIdx.x - 1];
}
