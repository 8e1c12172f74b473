// CUDA as its users write it. nvcc and NVRTC compile this file too.
#include "cuda_bf16.h"
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include <cuda/std/limits>
#include <cuda_fp8.h>
#include <cuda_pipeline.h>
#include <stdint.h>

#ifdef USE_ROCM
#include <hip/hip_runtime.h>
#endif

#define NAME(name) __nv_##name
#define CONSTANT(name) __NV_##name
#include "narrow.h"

namespace cg = cooperative_groups;

template <class T, int N> __device__ void put_row(T* out, const T (&row)[N]) {
    for (int n = 0; n < N; n++) out[(blockIdx.x * blockDim.x + threadIdx.x) * N + n] = row[n];
}

#if __CUDA_ARCH__ >= 800
extern "C" __global__ void scale(__nv_bfloat16* x, float factor) { x[threadIdx.x] *= __float2bfloat16(factor); }
#endif

extern "C" __global__ void warps(unsigned* out) {
    const unsigned all = 0xffffffff, i = threadIdx.x;
    unsigned sum = i;
    for (int step = 16; step > 0; step /= 2) sum += __shfl_down_sync(all, sum, step);
    auto tile = cg::tiled_partition<16>(cg::this_thread_block());
    unsigned among_odd = 0;
    if (i % 2) among_odd = __ballot_sync(0xaaaaaaaa, i % 3 == 0);
    put_row<unsigned>(out, {
        __shfl_sync(all, sum, 0), __shfl_sync(all, i, 33), __shfl_up_sync(all, i, 3),
        __shfl_xor_sync(all, i, 8, 8), unsigned(float(__shfl_xor_sync(all, __half(i), 16))),
        __ballot_sync(all, i % 5 == 0), among_odd,
        unsigned(__any_sync(all, i == 40)), unsigned(__all_sync(all, i != 70)),
        __match_any_sync(all, i / 12), __reduce_max_sync(all, i), unsigned(warpSize), tile.ballot(i % 7 == 0),
        cg::reduce(tile, +i, cg::greater<unsigned>()), cg::inclusive_scan(tile, +i), cg::exclusive_scan(tile, +i),
    });
}

extern "C" __global__ void sums(__half* halves, __nv_bfloat16* brains) {
    atomicAdd(halves, __half(1));
    atomicAdd(halves + 1, __half(0.5));
    atomicAdd(reinterpret_cast<__half2*>(halves + 2), __floats2half2_rn(2, -1));
    atomicAdd(brains + threadIdx.x % 3, __nv_bfloat16(1));
}

extern "C" __global__ void words(const unsigned* x, unsigned* out) {
    __shared__ unsigned staged[128];
    __pipeline_memcpy_async(staged + threadIdx.x, x + threadIdx.x, 4);
    __pipeline_commit();
    __pipeline_wait_prior(0);
    unsigned a = staged[threadIdx.x], b = x[threadIdx.x + 1];
    put_row<unsigned>(out, {
        unsigned(__dp4a(int(a), int(b), 5)), __dp4a(a, b, 5u), __vsubss4(a, b), __vaddus2(a, b), __vcmpgtu4(a, b),
        __vsub4(a, b), __byte_perm(a, b, 0x7025), __funnelshift_l(a, b, 7),
    });
}

// `x` holds values that both types have exactly.
extern "C" __global__ void sixteen(const float* x, float* out) {
    __half a = x[threadIdx.x], b = x[threadIdx.x + 1];
    __nv_bfloat162 pair = __floats2bfloat162_rn(a, b);
    put_row<float>(out, {
        __hfma(a, b, a), __hmax(a, b), -__habs(a), hfloor(a), float(a < b), float(__half2int_rd(a)),
        __high2float(__hmul2(pair, __lowhigh2highlow(pair))), __low2float(__hsub2(pair, __high2bfloat162(pair))),
        __float2half_rz(x[threadIdx.x] * 1.0001f), float(__hisnan(__hmax_nan(a, __ushort_as_half(0x7fff)))),
        cuda::std::numeric_limits<__half>::lowest(),
    });
}

extern "C" __global__ void special(const double* x, double* out) {
    double a = x[threadIdx.x];
    put_row<double>(out, {
        erfc(a), tgamma(a), lgamma(a), normcdf(a), sinpi(a), cospi(a),
        erfinv(erf(a / 8)), erfcinv(erfc(fabs(a))), normcdfinv(normcdf(-fabs(a))),
        norm3d(a, 2 * a, 2 * a), rnorm4d(a, a, a, a), double(ilogb(a * 1e9)),
    });
}

extern "C" __global__ void exact(const double* x, double* out) {
    double a = x[threadIdx.x / 11], b = x[threadIdx.x % 11];
    put_row<double>(out, {nextafter(a, b), nextafterf(a, b), remainder(a, b), logb(a)});
}

#ifndef __CUDACC_RTC__
template <int N> __global__ void put(int* x) { *x = N; }

// Only this launcher asks for the template's instance.
extern "C" const char* launch(int* x, cudaStream_t stream) {
    cudaFuncSetAttribute(put<7>, cudaFuncAttributeMaxDynamicSharedMemorySize, min(4, 8));
    put<7><<<dim3(1), 1, 0, stream>>>(x);
    return cudaGetErrorString(cudaGetLastError());
}
#endif
