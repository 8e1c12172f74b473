// Instructions that move values between lanes, against models that go through shared memory.
#include "twin.h"

#define LANES                                                                                      \
    const u32 x = t.own.w[0], y = t.own.w[1], lane = t.lane();                                     \
    const u32 *xs = publish(t, x)

#if GFX == 0
#elif WAVE == 64
#define BALLOT(condition) __builtin_amdgcn_uicmp((condition), 0, 33)
#else
#define BALLOT(condition) (u32) __builtin_amdgcn_uicmp((condition), 0, 33)
#endif

// The lanes that take the divergent branches below.
DEVICE bool chosen(u32 x) { return x % 3 != 0; }

// The same value, in disguise. LLVM miscompiles some cross-lane operations that it has seen before.
DEVICE u32 afresh(u32 x) {
#ifdef __HIP__
    asm volatile("" : "+v"(x));
#endif
    return x;
}

DEVICE u64 mask_of(const u32 *xs, bool (*test)(u32)) {
    u64 mask = 0;
    for (u32 lane = 0; lane < WAVE; lane++) mask |= (u64)test(xs[lane]) << lane;
    return mask;
}

KERNEL(votes_and_single_lanes) {
    LANES;
    u64 active = ON_GPU(0, mask_of(xs, chosen)), odd = ON_GPU(0, mask_of(xs, [](u32 x) { return x % 2 != 0; }));
    u32 some_lane = t.common.w[2] % WAVE;
    MODEL(BALLOT(x % 2), odd);
    MODEL(__builtin_amdgcn_readlane(x, some_lane), xs[some_lane]);
    MODEL(__builtin_amdgcn_readlane(x, WAVE - 1), xs[WAVE - 1]);
    MODEL(__builtin_amdgcn_mbcnt_hi(~0u, __builtin_amdgcn_mbcnt_lo(~0u, 0)), lane);
    u64 mask = t.common.w[3] & ~0ull >> (64 - WAVE);
    MODEL(__builtin_amdgcn_mbcnt_hi(mask >> 32, __builtin_amdgcn_mbcnt_lo(mask, y)),
          y + __builtin_popcountll(mask & ((1ull << lane) - 1)));
    if (chosen(x)) {
        MODEL(BALLOT(1), active);
        MODEL(BALLOT(afresh(x) % 2), active & odd);
        MODEL(__builtin_amdgcn_readfirstlane(x), xs[__builtin_ctzll(active)]);
    }
}

// gfx10 and gfx11 permute each half of a wave of 64 by itself.
KERNEL(permutes) {
    LANES;
    u32 half = lane & 32, from = half | y % 32;
    MODEL(__builtin_amdgcn_ds_bpermute(from * 4, x), xs[from]);
    MODEL(__builtin_amdgcn_ds_bpermute((half | y % 16) * 4 + 20, x), xs[(half | y % 16) + 5]);
    MODEL(__builtin_amdgcn_ds_permute((half | (lane + 5) % 32) * 4, x), xs[half | (lane + 27) % 32]);
#if GFX == 103 || GFX == 110
    SAME(xs[y % WAVE]);
#else
    MODEL(__builtin_amdgcn_ds_bpermute(y % WAVE * 4, x), xs[y % WAVE]);
#endif
    MODEL(__builtin_amdgcn_ds_swizzle(x, 0x801b), xs[lane ^ 3]);
    MODEL(__builtin_amdgcn_ds_swizzle(x, 0x80a0), xs[lane & ~1]);
    MODEL(__builtin_amdgcn_ds_swizzle(x, 0x401f), xs[lane ^ 16]);
    MODEL(__builtin_amdgcn_ds_swizzle(x, 0x0078), xs[lane & ~7 | 3]);
    MODEL(__builtin_amdgcn_ds_swizzle(x, 0x1c1f), xs[lane ^ 7]);
    if (chosen(x)) MODEL(__builtin_amdgcn_ds_bpermute(from * 4, afresh(x)), chosen(xs[from]) ? xs[from] : 0);
}

// `from` is negative where a lane has no source.
DEVICE u32 moved(const u32 *xs, u32 lane, int from, u32 old, u32 rows, u32 banks, bool zero) {
    if (!(rows >> lane / 16 & banks >> lane / 4 % 4 & 1)) return old;
    return from >= 0 ? xs[from] : zero ? 0 : old;
}

#define DPP(control, from, rows, banks, zero)                                                      \
    __builtin_amdgcn_update_dpp(y, afresh(x), control, rows, banks, zero)
#define DPP_MODEL(control, from, rows, banks, zero) moved(xs, lane, from, y, rows, banks, zero)
// The last two are forms that LLVM folds into the instruction that uses the value.
#define CHECK_DPP(dpp, control, from)                                                              \
    MODEL(dpp(control, from, 15, 15, false), DPP_MODEL(control, from, 15, 15, false));             \
    MODEL(dpp(control, from, 5, 14, true), DPP_MODEL(control, from, 5, 14, true));                 \
    MODEL(dpp(control, from, 15, 15, true) + y, DPP_MODEL(control, from, 15, 15, true) + y);       \
    MODEL(t.own.f[0] - as<f32>(dpp(control, from, 15, 15, true)),                                  \
          t.own.f[0] - as<f32>(DPP_MODEL(control, from, 15, 15, true)))

#if GFX >= 103
#define CDNA_DPP DPP_MODEL
#define RDNA_DPP DPP
#define ON_RDNA(actual, model) MODEL(actual, model)
#else
#define CDNA_DPP DPP
#define RDNA_DPP DPP_MODEL
#define ON_RDNA(actual, model) SAME(model)
#endif

KERNEL(dpp) {
    LANES;
    const int at = lane, row = at & ~15, column = at & 15;
    CHECK_DPP(DPP, 0xb1, at ^ 1);
    CHECK_DPP(DPP, 0x39, at & ~3 | (at + 1) & 3);
    CHECK_DPP(DPP, 0x103, column < 13 ? at + 3 : -1);
    CHECK_DPP(DPP, 0x111, column >= 1 ? at - 1 : -1);
    CHECK_DPP(DPP, 0x118, column >= 8 ? at - 8 : -1);
    CHECK_DPP(DPP, 0x125, row | (column + 11) % 16);
    CHECK_DPP(DPP, 0x140, row | 15 - column);
    CHECK_DPP(DPP, 0x141, at & ~7 | 7 - at % 8);
    CHECK_DPP(RDNA_DPP, 0x156, row | 6);
    CHECK_DPP(RDNA_DPP, 0x16a, at ^ 10);
    CHECK_DPP(CDNA_DPP, 0x130, at + 1 < WAVE ? at + 1 : -1);
    CHECK_DPP(CDNA_DPP, 0x134, (at + 1) % WAVE);
    CHECK_DPP(CDNA_DPP, 0x138, at - 1);
    CHECK_DPP(CDNA_DPP, 0x13c, (at + WAVE - 1) % WAVE);
    MODEL(CDNA_DPP(0x142, row - 1, 10, 15, false), DPP_MODEL(0x142, row - 1, 10, 15, false));
    MODEL(CDNA_DPP(0x143, 31, 12, 15, false), DPP_MODEL(0x143, 31, 12, 15, false));
    ON_RDNA(__builtin_amdgcn_mov_dpp8(x, 001234567), xs[lane ^ 7]);
    if (chosen(x)) {
        CHECK_DPP(DPP, 0xb1, chosen(xs[at ^ 1]) ? at ^ 1 : -1);
    }
}

KERNEL(permlane) {
    LANES;
    u64 selectors = t.common.w[0] * 0x9e3779b97f4a7c15;
    u32 from = lane & ~15 | selectors >> lane % 16 * 4 & 15;
    ON_RDNA(__builtin_amdgcn_permlane16(y, x, selectors, selectors >> 32, false, false), xs[from]);
    ON_RDNA(__builtin_amdgcn_permlanex16(y, x, selectors, selectors >> 32, false, false), xs[from ^ 16]);
    ON_RDNA(__builtin_amdgcn_permlanex16(y, x, -1, -1, true, true), xs[(lane | 15) ^ 16]);
#if GFX >= 110 && WAVE == 64
    SAME((u32)__builtin_amdgcn_permlane64(x));
#else
    SAME(xs[(lane + 32) % WAVE]);
#endif
#if GFX == 120
    SAME((u32)__builtin_amdgcn_permlanex16_var(0, x, y % 16, false, false));
#else
    SAME(xs[(lane & ~15 | y % 16) ^ 16]);
#endif
}
