#include <hip/hip_runtime.h>
#include <hip/hip_cooperative_groups.h>

namespace cg = cooperative_groups;

// The sum of `value` over any group whose size is a power of two. `scratch` is the group's own.
template <class Group> __device__ unsigned sum(const Group& group, unsigned* scratch, unsigned value) {
    const unsigned rank = group.thread_rank();
    scratch[rank] = value;
    for (unsigned half = group.size() / 2; half > 0; half /= 2) {
        group.sync();
        if (rank < half) scratch[rank] += scratch[rank + half];
    }
    group.sync();
    return scratch[0];
}

extern "C" __global__ void sums(const unsigned* input, unsigned* of_block, unsigned* of_tiles) {
    __shared__ unsigned block_scratch[64], tile_scratch[4][16];
    const cg::thread_block block = cg::this_thread_block();
    const auto tile = cg::tiled_partition<16>(block);
    const unsigned rank = block.thread_rank();

    const unsigned block_sum = sum(block, block_scratch, input[rank]);
    const unsigned tile_sum = sum(tile, tile_scratch[rank / 16], input[rank]);
    if (rank == 0) *of_block = block_sum;
    if (tile.thread_rank() == 0) of_tiles[rank / 16] = tile_sum;
}
