// HIP's own device functions, as its headers define them.
#define WITH_HIP
#include "defined.h"

KERNEL(shuffles) {
    const u32 lane = t.lane(), group = lane & ~7, from = t.own.w[1] % 8;
    const f64 x = t.own.d[0], *xs = publish(t, x);
    // HIP's shuffles cannot cross the middle of a wave of 64 on gfx10 and gfx11.
    const int width = GFX == 103 || GFX == 110 ? 32 : WAVE;
    const u32 mirror = lane ^ (WAVE - 1);
    MODEL(width < WAVE ? xs[mirror] : __shfl(x, mirror), (f64)xs[mirror]);
    MODEL(__shfl(x, from, 8), (f64)xs[group | from]);
    MODEL(__shfl_up(x, 3, 8), (f64)xs[lane % 8 >= 3 ? lane - 3 : lane]);
    MODEL(__shfl_down((f32)x, 5, 16), (f32)xs[lane % 16 < 11 ? lane + 5 : lane]);
    MODEL(__shfl_xor(x, 9, 32), (f64)xs[lane ^ 9]);
    MODEL(__lane_id(), (u32)lane);
}

KERNEL(votes) {
    const bool vote = t.id < 64 ? t.own.w[0] % 2 : t.block, *votes = publish(t, vote), *block = votes - (t.id - t.lane());
    u64 ballot = 0;
    u32 count = 0;
    for (u32 lane = 0; lane < WAVE; lane++) ballot |= (u64)votes[lane] << lane;
    for (u32 id = 0; id < BLOCK; id++) count += block[id];
    MODEL(__ballot(vote), (u64)ballot);
    MODEL(__any(vote), ballot != 0);
    MODEL(__all(vote), ballot == ~0ull >> (64 - WAVE));
    // Unoptimised, the device library keeps gfx9 code that LLVM 15 and 22 refuse on later targets.
#if defined(__OPTIMIZE__) || __clang_major__ == 19 || GFX < 103
    MODEL(__syncthreads_count(vote), (u32)count);
    MODEL(__syncthreads_or(vote), count != 0);
    MODEL(__syncthreads_and(vote), count == BLOCK);
#else
    SAME(count);
    SAME(count != 0);
    SAME(count == BLOCK);
#endif
}

KERNEL(integers) {
    const u64 a = t.own.w[0], b = t.own.w[1];
    const u32 x = a, y = b, z = t.own.w[2];
    MODEL(__popcll(a), (u32)ones(a));
    MODEL(__clz(x), x ? leading_zeros(x) : 32);
    MODEL(__ffsll(a), (u32)trailing_zeros(a) + 1);
    MODEL(__brev(x), reversed(x));
    MODEL(__umul64hi(a, b), high_product(a, b));
    MODEL(__mulhi(x, y), high_product<i32>(x, y));
    MODEL(__umul24(x, y), (x & 0xffffff) * (y & 0xffffff));
    MODEL(__usad(x, y, z), distance(x, y) + z);
    MODEL(__funnelshift_r(x, y, z), funnel(y, x, z));
    MODEL(__byte_perm(x, y, 0x5072), (x >> 16 & 0xff) | (y >> 24) << 8 | (x & 0xff) << 16 | (y >> 8) << 24);
    MODEL(__bitextract_u32(x, 8, 4), x >> 8 & 15);
}

KERNEL(fast_floats) {
    const f32 x = 1.25f + t.own.w[0] % 1000 / 4000.0f, y = number(t.own.f[0]);
    NEAR(f32, 16, __sinf(x), __builtin_sin(x));
    NEAR(f32, 16, __cosf(x / 2), __builtin_cos(x / 2));
    NEAR(f32, 16, __expf(x), __builtin_exp(x));
    NEAR(f32, 16, __logf(x), __builtin_log(x));
    NEAR(f32, 16, __powf(x, 2.5f), __builtin_pow(x, 2.5));
    NEAR(f32, 2, __fdividef(3, x), 3.0 / x);
    MODEL(__saturatef(y) + 0, minimum(maximum(y, 0.0f), 1.0f));
    MODEL(__float2int_rn(x * 999), (i32)nearest(x * 999));
    MODEL(__double2hiint(y), (i32)(bits((f64)y) >> 32));
}

KERNEL(atomics) {
    struct Cells {
        u32 count, greatest, wrapped;
        f32 sum;
        f64 wide_sum;
        u64 flags;
    } *cells = (Cells *)t.work;
    const u32 x = t.own.w[0];
    ON_GPU(atomicAdd(&cells->count, x), cells->count += x);
    ON_GPU(atomicMax(&cells->greatest, x / 3), cells->greatest = greater(cells->greatest, x / 3));
    ON_GPU(atomicInc(&cells->wrapped, 10), cells->wrapped = (cells->wrapped + 1) % 11);
    ON_GPU(atomicAdd(&cells->sum, (f32)(u8)x), cells->sum += (u8)x);
    ON_GPU(atomicAdd(&cells->wide_sum, (f64)x), cells->wide_sum += x);
    ON_GPU(atomicXor(&cells->flags, t.own.w[1]), cells->flags ^= t.own.w[1]);
    ON_GPU((__threadfence_block(), __threadfence(), __threadfence_system(), __syncthreads()), barrier());
    SAME(((u32 *)cells)[t.id % 8]);
}

KERNEL(geometry_and_clocks) {
    MODEL(threadIdx.x + blockDim.x * blockIdx.x, t.id + BLOCK * t.block);
    MODEL(gridDim.x * gridDim.y * gridDim.z * blockDim.y * blockDim.z, +BLOCKS);
    MODEL(clock64() >= 0 && __smid() < 1024, true);
}
