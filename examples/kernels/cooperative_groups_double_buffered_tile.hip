#include <hip/hip_runtime.h>
#include <hip/hip_cooperative_groups.h>

constexpr unsigned tile = 256;

// Fetches each tile while it works on the one before, so one barrier for each tile is enough.
extern "C" __global__ void scale_tiles(const float* input, float* output, unsigned tiles) {
    __shared__ float buffers[2][tile];
    const auto block = cooperative_groups::this_thread_block();
    const unsigned rank = block.thread_rank();
    // A thread uses what another fetched, as it would in a stencil or a matrix product.
    const unsigned mirrored = tile - 1 - rank;

    if (tiles > 0) buffers[0][rank] = input[rank];
    for (unsigned t = 0; t < tiles; t++) {
        block.sync();
        if (t + 1 < tiles) buffers[(t + 1) % 2][rank] = input[(t + 1) * tile + rank];
        output[t * tile + mirrored] = 2 * buffers[t % 2][mirrored] + 3;
    }
}
