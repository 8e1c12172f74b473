// What ordinary kernels use, all of which every toolchain must compile.
#include <hip/hip_runtime.h>
#include <hip/hip_cooperative_groups.h>
#include <hip/hip_fp16.h>
#include <hip/hip_vector_types.h>

#include <algorithm>
#include <cassert>
#include <cmath>
#include <cstdint>
#include <cstdio>

namespace cg = cooperative_groups;

__constant__ float table[4];
__device__ int counter;

__device__ __noinline__ float rounded(float x) {
    float whole;
    return __fadd_rn(modff(x, &whole), __float2int_rn(whole)) + lroundf(x) + __mul24(x, 3);
}

template <class T>
__global__ void __launch_bounds__(256) features(T* x, float4* v, unsigned* u, uint2 size) {
    extern __shared__ char bytes[];
    assert(size.x > 0);
    dim3 thread = threadIdx;
    auto block = cg::this_thread_block();
    auto tile = cg::tiled_partition<16>(block);
    block.sync();

    T sum = sin(x[0]) + std::exp(x[1]) + pow(x[2], 2) + std::sqrt(x[3]) + round(x[4]) * M_PI;
    sum += min(x[5], x[6]) + std::max(x[7], x[8]) + std::abs(x[9]) + isnan(x[10]);
    x[thread.x] = __shfl_down(sum, 1) + tile.shfl(sum, 2);
    v[0] = v[1] * 2 + make_float4(1, 2, 3, table[size.y]);

    __half h = __float2half(rounded(v[2].x));
    v[3].x = __half2float(__hfma(h, h, h + h));

    atomicAdd(x, 1);
    atomicMax(u, 3);
    atomicInc(u, 4);
    atomicCAS(u, 5, __popc(u[1]));
    counter = __syncthreads_count(size.y) + __ballot(size.y) + __any(size.x) + bytes[gridDim.x];

#ifdef __HIP_PLATFORM_NVIDIA__
    printf("%u %f\n", size.x, x[0]);
    cg::this_grid().sync();
    v[2] = tex2D<float4>(hipTextureObject_t(u), 1, 2);
#endif
}

template __global__ void features(float*, float4*, unsigned*, uint2);
template __global__ void features(double*, float4*, unsigned*, uint2);
