#include <hip/hip_runtime.h>
#include <hip/hip_cooperative_groups.h>

namespace cg = cooperative_groups;

#if defined(__GFX9__) || __AMDGCN_WAVEFRONT_SIZE == 64
constexpr unsigned widest_tile = 64;
#else
constexpr unsigned widest_tile = 32;
#endif

template <unsigned Warp> __global__ void scan_warps(const unsigned* input, unsigned* inclusive, unsigned* exclusive) {
    // Every target must have every instance, even one that it cannot run.
    if constexpr (Warp > widest_tile) {
        __builtin_trap();
    } else {
        const auto warp = cg::tiled_partition<Warp>(cg::this_thread_block());
        const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
        unsigned sum = input[i];
        for (unsigned distance = 1; distance < Warp; distance *= 2) {
            const unsigned earlier = warp.shfl_up(sum, distance);
            if (warp.thread_rank() >= distance) sum += earlier;
        }
        inclusive[i] = sum;
        exclusive[i] = sum - input[i];
    }
}

template __global__ void scan_warps<32>(const unsigned*, unsigned*, unsigned*);
template __global__ void scan_warps<64>(const unsigned*, unsigned*, unsigned*);
