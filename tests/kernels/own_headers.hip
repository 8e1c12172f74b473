// hip-rt-build's own headers, which serve where there are none of ROCm's or CUDA's.
// build.toolchain = standalone
#include <hip/hip_cooperative_groups.h>
#include <hip/hip_fp16.h>
#include <hip/hip_runtime.h>

namespace cg = cooperative_groups;

template <class T, size_t N> __device__ void put_row(T* out, unsigned index, const T (&row)[N]) {
    for (size_t column = 0; column < N; column++) out[index * N + column] = row[column];
}

extern "C" __global__ void maths(const double* x, const double* y, double* out, unsigned n) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    double a = x[i], b = y[i];
    put_row(out, i, {
        acos(a), acosh(a), asin(a),  asinh(a), atan(a),     atanh(a),   cbrt(a),     cos(a),  cosh(a),
        exp(a),  exp2(a),  expm1(a), log(a),   log10(a),    log1p(a),   log2(a),     sin(a),  sinh(a),
        tan(a),  tanh(a),  erf(a),   exp10(a), atan2(a, b), fmod(a, b), hypot(a, b), pow(a, b),
    });
}

// Each thread passes its own number to every operation.
extern "C" __global__ void together(long long* out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    auto tile = cg::tiled_partition<8>(cg::this_thread_block());
    float4 v = 2 * make_float4(0, 1, 2, i) - 1;
    put_row<long long>(out, i, {
        __shfl(i, 3),
        __shfl_up(i, 2),
        __shfl_down(i, 5, 16),
        __shfl_xor((long long)i << 33, 1),
        tile.shfl(i, 7),
        tile.meta_group_rank(),
        __popcll(__ballot(i % 4 == 0)),
        __syncthreads_count(i % 3 == 0),
        gridDim.x,
        (long long)v.w,
        (long long)__half2float(__hfma(__float2half(i), __float2half(3), __float2half(1))),
    });
}

extern "C" __global__ void atomics(unsigned* counters, double* reals) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    atomicAdd(&counters[0], i);
    atomicMax(&counters[1], i);
    atomicInc(&counters[2], 99);
    atomicOr(&counters[3], 1u << i % 7);
    atomicAdd(&reals[0], 0.5);
    atomicMin(&reals[1], -1.0 * i);
}

#ifdef __HIP_PLATFORM_NVIDIA__
// In each round, every block reads what its neighbour wrote in the round before.
extern "C" __global__ void pass_along(unsigned* values, unsigned rounds) {
    for (unsigned round = 0; round < rounds; round++) {
        unsigned next = ((volatile unsigned*)values)[(blockIdx.x + 1) % gridDim.x];
        cg::this_grid().sync();
        values[blockIdx.x] = next;
        cg::this_grid().sync();
    }
}

struct alignas(64) Wide { unsigned value; };

extern "C" __global__ void over_aligned(char first, Wide wide, unsigned* out) { *out = first + wide.value; }

extern "C" __global__ void greet(int n, float x) { printf("%d and %.1f from %s\n", n, x, "the device"); }
#endif
