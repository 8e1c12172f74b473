// Encodings that compilers choose only now and then, written out.
#include "defined.h"

// `result` starts as `c`, which shows whether the rest of a register is kept.
#define ASSEMBLY(text, model)                                                                      \
    {                                                                                              \
        u32 result = c;                                                                            \
        asm volatile(text "\n s_nop 2" : "+v"(result) : "v"(a), "v"(b), "s"(uniform));             \
        SAME(result);                                                                              \
    }
#define PORTABLY(text, model) SAME((u32)(model))
#if GFX != 0 && GFX <= 103
#define UP_TO_GFX10 ASSEMBLY
#else
#define UP_TO_GFX10 PORTABLY
#endif
#define ANYWHERE(text, model) ON_GPU(({ASSEMBLY(text, model)}), PORTABLY(text, model))

#define WORDS const u32 a = t.own.w[0], b = t.own.w[1], c = t.own.w[2], uniform = t.common.w[0]

DEVICE u32 halves(u16 low, u16 high) { return low | (u32)high << 16; }
DEVICE u32 halves_of(f16 low, f16 high) { return halves(as<u16>(low), as<u16>(high)); }

KERNEL(sdwa) {
    WORDS;
    UP_TO_GFX10("v_xor_b32_sdwa %0, %1, %2 dst_sel:BYTE_1 dst_unused:UNUSED_PRESERVE src0_sel:BYTE_3 src1_sel:WORD_1",
                c & ~0xff00 | (u8)(a >> 24 ^ b >> 16) << 8);
    UP_TO_GFX10("v_or_b32_sdwa %0, %1, %2 dst_sel:BYTE_2 dst_unused:UNUSED_SEXT src0_sel:BYTE_0 src1_sel:BYTE_1",
                (u32)(i8)(a | b >> 8) << 16);
    UP_TO_GFX10("v_max_i32_sdwa %0, sext(%3), sext(%2) dst_sel:WORD_1 dst_unused:UNUSED_PAD src0_sel:BYTE_2 src1_sel:WORD_0",
                (u32)greater<i32>((i8)(uniform >> 16), (i16)b) << 16);
    UP_TO_GFX10("v_cvt_f32_i32_sdwa %0, sext(%1) dst_sel:DWORD src0_sel:WORD_1", as<u32>((f32)(i16)(a >> 16)));
}

KERNEL(packed_integers) {
    WORDS;
    ANYWHERE("v_pk_sub_u16 %0, %1, %2 op_sel:[1,0] op_sel_hi:[0,0]", halves((a >> 16) - b, a - b));
    ANYWHERE("v_pk_add_i16 %0, %1, %3 clamp", halves(saturating_sum<i16>(a, uniform), saturating_sum<i16>(a >> 16, uniform >> 16)));
    ANYWHERE("v_pk_mad_u16 %0, %1, 3, %2 op_sel_hi:[1,0,1]", halves(a * 3 + b, (a >> 16) * 3 + (b >> 16)));
    ANYWHERE("v_pk_ashrrev_i16 %0, %1, %2", halves((i16)b >> a % 16, (i32)b >> 16 >> (a >> 16) % 16));
    ANYWHERE("v_mad_u32_u16 %0, %1, %2, %3 op_sel:[1,0,0,0]", (a >> 16) * (u16)b + uniform);
}

KERNEL(packed_halves) {
    // Small, so that no result is a NaN.
    const f16 w = (i8)t.own.w[0] / 7.0f, x = (i8)t.own.w[1] / 99.0f, y = (i8)t.own.w[2] / 5.0f, z = (i8)t.own.w[3] / 99.0f;
    const u32 a = halves_of(w, x), b = halves_of(y, z), c = t.own.w[3], uniform = 0;
    auto unit = [](f16 value) { return minimum(maximum(value, (f16)0), (f16)1); };
    ANYWHERE("v_pk_mul_f16 %0, %1, %2 op_sel:[0,1] op_sel_hi:[1,0] neg_lo:[1,0]", halves_of(-w * z, x * y));
    ANYWHERE("v_pk_add_f16 %0, %1, %2 neg_hi:[0,1] clamp", halves_of(unit(w + y), unit(x - z)));
    ANYWHERE("v_fma_mixhi_f16 %0, |%1|, -%2, %1 op_sel:[0,1,1] op_sel_hi:[1,1,1]",
             halves(c, as<u16>((f16)fused((f32)magnitude(w), -(f32)z, (f32)x))));
}

// Each half of a dual instruction reads its sources before the other writes.
KERNEL(dual_issue) {
    u32 a = t.own.w[0], b = t.own.w[1];
#if GFX >= 110 && WAVE == 32
    asm volatile("v_dual_mov_b32 v0, v1 :: v_dual_add_nc_u32 v1, v0, v1" : "+{v0}"(a), "+{v1}"(b));
#else
    b += a, a = b - a;
#endif
    SAME(a);
    SAME(b);
}

// The halves of registers, which gfx11's assembler names from clang 22 on.
KERNEL(true16) {
    u32 a = t.own.w[0], b = t.own.w[1];
#if GFX == 110 && __clang_major__ >= 22
    asm volatile("v_mov_b16_e32 v0.h, v1.l\n v_sub_nc_u16 v1.l, v0.l, v1.h\n v_cvt_f16_i16_e32 v1.h, v0.h" : "+{v0}"(a), "+{v1}"(b));
#else
    a = halves(a, b), b = halves(a - (b >> 16), as<u16>((f16)(i16)b));
#endif
    SAME(a);
    SAME(b);
}
