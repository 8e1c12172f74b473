#include <hip/hip_runtime.h>

// Shortens every path that gains by passing through node `k`. Row and column `k` never gain, so
// threads read nothing that another writes.
extern "C" __global__ void relax(unsigned* distance, unsigned* via, unsigned nodes, unsigned k) {
    const unsigned to = blockIdx.x * blockDim.x + threadIdx.x;
    const unsigned from = blockIdx.y * blockDim.y + threadIdx.y;
    if (from >= nodes || to >= nodes) return;
    const unsigned detour = distance[from * nodes + k] + distance[k * nodes + to];
    if (detour < distance[from * nodes + to]) {
        distance[from * nodes + to] = detour;
        via[from * nodes + to] = k;
    }
}
