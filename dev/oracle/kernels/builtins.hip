// Instructions that mostly builtins reach, against models in plain C++.
#include "defined.h"

#define WORDS const u32 a = t.own.w[0], b = t.own.w[1], c = t.own.w[2]
#define AMD(name) __builtin_amdgcn_##name
#define PORTABLY(actual, model) SAME(model)

#if GFX != 0 && GFX <= 103
#define UP_TO_GFX10 MODEL
#else
#define UP_TO_GFX10 PORTABLY
#endif
#if GFX >= 110
#define FROM_GFX11 MODEL
#else
#define FROM_GFX11 PORTABLY
#endif

DEVICE i64 field(u32 word, int at, int width, bool is_signed) {
    u64 top = (u64)word << (64 - at - width);
    return is_signed ? (i64)top >> (64 - width) : top >> (64 - width);
}

// The sum of `term` over the pairs of fields of two words.
template <class F> DEVICE i64 over_fields(u32 a, bool a_signed, u32 b, bool b_signed, int width, F term) {
    i64 sum = 0;
    for (int at = 0; at < 32; at += width) sum += term(field(a, at, width, a_signed), field(b, at, width, b_signed), at);
    return sum;
}

template <class T> DEVICE T dot(u32 a, bool a_signed, u32 b, bool b_signed, int width, T c, bool clamp) {
    i64 sum = c + over_fields(a, a_signed, b, b_signed, width, [](i64 a, i64 b, int) { return a * b; });
    return clamp ? lesser<i64>(greater<i64>(sum, LEAST<T>), GREATEST<T>) : sum;
}

#define DOTS(clamp)                                                                                \
    MODEL(AMD(udot4)(a, b, c, clamp), dot(a, 0, b, 0, 8, c, clamp));                               \
    MODEL(AMD(udot8)(a, b, c, clamp), dot(a, 0, b, 0, 4, c, clamp));                               \
    UP_TO_GFX10(AMD(sdot4)(a, b, c, clamp), dot(a, 1, b, 1, 8, (i32)c, clamp));                    \
    UP_TO_GFX10(AMD(sdot8)(a, b, c, clamp), dot(a, 1, b, 1, 4, (i32)c, clamp));                    \
    UP_TO_GFX10(AMD(udot2)(as<vec<u16, 2>>(a), as<vec<u16, 2>>(b), c, clamp), dot(a, 0, b, 0, 16, c, clamp)); \
    UP_TO_GFX10(AMD(sdot2)(as<vec<i16, 2>>(a), as<vec<i16, 2>>(b), c, clamp), dot(a, 1, b, 1, 16, (i32)c, clamp)); \
    FROM_GFX11(AMD(sudot4)(true, a, false, b, c, clamp), dot(a, 1, b, 0, 8, (i32)c, clamp));       \
    FROM_GFX11(AMD(sudot4)(true, a, true, b, c, clamp), dot(a, 1, b, 1, 8, (i32)c, clamp));        \
    FROM_GFX11(AMD(sudot8)(false, a, true, b, c, clamp), dot(a, 0, b, 1, 4, (i32)c, clamp))

KERNEL(dot_products) {
    WORDS;
    DOTS(false);
    DOTS(true);
    // These are exact, so the order of rounding does not show.
    vec<f16, 2> x{(f16)(i8)a, (f16)(i8)(a >> 8)}, y{(f16)(i8)b, (f16)(i8)(b >> 8)};
    f32 z = (i16)c + 0.5f;
    MODEL(AMD(fdot2)(x, y, z, false), (f32)x.x * y.x + (f32)x.y * y.y + z);
    MODEL(AMD(fdot2)(-x, y.yx, z, false), -(f32)x.x * y.y - (f32)x.y * y.x + z);
    MODEL(AMD(fdot2)(x, (vec<f16, 2>)3, z, false), (f32)x.x * 3 + (f32)x.y * 3 + z);
}

DEVICE u32 distances(u32 a, u32 b, int width, bool masked = false) {
    return over_fields(a, 0, b, 0, width, [=](i64 a, i64 b, int) { return masked && b == 0 ? 0 : distance(a, b); });
}

DEVICE u32 permuted(u64 bytes, u32 selectors) {
    return over_fields(selectors, 0, 0, 0, 8, [=](i64 selector, i64, int at) {
        u64 sign = bytes >> (selector % 4 * 16 + 15) & 1;
        return (selector < 8 ? bytes >> selector * 8 & 255 : selector < 12 ? sign * 255 : selector == 12 ? 0 : 255) << at;
    });
}

// Four sums of distances from `b`, at each byte offset into `bytes`.
DEVICE u64 sliding_distances(u64 bytes, u32 b, u64 sums, bool masked) {
    vec<u16, 4> each = as<vec<u16, 4>>(sums);
    for (int i = 0; i < 4; i++) each[i] += distances(bytes >> i * 8, b, 8, masked);
    return as<u64>(each);
}

KERNEL(bits_and_bytes) {
    WORDS;
    u64 both = (u64)a << 32 | b;
    u32 at = b % 16, width = c % 16 + 1;
    MODEL(AMD(ubfe)(a, at, width), (u32)field(a, at, width, false));
    MODEL(AMD(sbfe)(a, at, width), (u32)field(a, at, width, true));
    MODEL(AMD(alignbit)(a, b, c), (u32)(both >> c % 32));
    MODEL(AMD(alignbyte)(a, b, c % 4), (u32)(both >> c % 4 * 8));
    MODEL(AMD(perm)(a, b, c & 0x0f0f0f8f), permuted(both, c & 0x0f0f0f8f));
    MODEL(AMD(sad_u8)(a, b, c), distances(a, b, 8) + c);
    MODEL(AMD(msad_u8)(a, b, c), distances(a, b, 8, true) + c);
    MODEL(AMD(sad_hi_u8)(a, b, c), (distances(a, b, 8) << 16) + c);
    MODEL(AMD(sad_u16)(a, b, c), distances(a, b, 16) + c);
    u64 sums = t.own.w[3] & 0x7fff7fff7fff7fff;
    MODEL(AMD(qsad_pk_u16_u8)(both, c, sums), sliding_distances(both, c, sums, false));
    MODEL(AMD(mqsad_pk_u16_u8)(both, c, sums), sliding_distances(both, c, sums, true));
    auto mean = [=](i64 a, i64 b, int at) { return (a + b + (c >> at & 1)) / 2 << at; };
    MODEL(AMD(lerp)(a, b, c), (u32)over_fields(a, 0, b, 0, 8, mean));
}

DEVICE f16 toward_zero(f32 value) {
    f16 near = value;
    return magnitude((f32)near) > magnitude(value) ? as<f16>((u16)(as<u16>(near) - 1)) : near;
}

template <class T> DEVICE T within(T value, T least, T most) { return lesser(greater(value, least), most); }

template <class T> DEVICE bool is_tiny(T value, T least_normal) { return value != 0 && magnitude(value) < least_normal; }

KERNEL(float_helpers) {
    WORDS;
    f32 x = number(t.own.f[0]), y = number(t.own.f[1]), z = number(t.own.f[2]);
    f64 d = number(t.own.d[0]);
    f16 h = t.own.h[0];
    int exponent;
    MODEL(AMD(fmed3f)(x, y, z) + 0, maximum(minimum(x, y), minimum(maximum(x, y), z)));
    MODEL(AMD(frexp_mantf)(x), __builtin_frexpf(x, &exponent));
    MODEL(AMD(frexp_expf)(x), (int)exponent);
    MODEL(AMD(frexp_mant)(d), __builtin_frexp(d, &exponent));
    MODEL(AMD(frexp_exp)(d), (int)exponent);
    MODEL(AMD(frexp_manth)(h), (f16)__builtin_frexp(h, &exponent));
    MODEL(AMD(frexp_exph)(h), (i16)exponent);
    MODEL(AMD(fractf)(x), __builtin_isinf(x) ? x - x : minimum(x - down(x), 0x1.fffffep-1f));
    MODEL(AMD(classf)(x, 0x090), is_tiny(x, 0x1p-126f));
    MODEL(AMD(class)(d, 0x03c), (bool)__builtin_signbit(d));
    MODEL(AMD(classh)(h, 0x207), h != h || __builtin_isinf(h));
    MODEL(as<u32>(AMD(cvt_pkrtz)(x, y)), as<u32>(vec<f16, 2>{toward_zero(x), toward_zero(y)}));
    MODEL(as<u32>(AMD(cvt_pk_u16)(a, b)), lesser(a, 0xffffu) | lesser(b, 0xffffu) << 16);
    MODEL(AMD(cvt_pk_i16)(a, b).y, (i16)within<i32>(b, -32768, 32767));
    MODEL(AMD(cvt_pknorm_u16)(x, y).x, (u16)nearest(within<f64>(x, 0, 1) * 65535));
    MODEL(AMD(cvt_pknorm_i16)(x, y).y, (i16)nearest(within<f64>(y, -1, 1) * 32767));
    MODEL(AMD(cvt_pk_u8_f32)((i16)a >> 6, 1, c), c & ~0xff00 | within((i16)a >> 6, 0, 255) << 8);
}

// The hardware's approximations, on operands that keep them clear of denormals.
KERNEL(approximations) {
    f32 x = (t.own.w[0] % 99999 + 1) / 1000.0f, u = (t.common.w[0] % 99999 + 1) / 1000.0f;
    f16 h = x;
    NEAR(f32, 1, AMD(rcpf)(x), 1.0 / x);
    NEAR(f32, 1, AMD(rsqf)(x), 1 / __builtin_sqrt(x));
    NEAR(f32, 1, AMD(sqrtf)(x), __builtin_sqrt(x));
    NEAR(f32, 1, AMD(rcpf)(u), 1.0 / u);
    NEAR(f32, 1, AMD(sqrtf)(u), __builtin_sqrt(u));
    NEAR(f32, 1, AMD(sinf)(x / 256), __builtin_sin(x / 256 * 6.283185307179586));
    NEAR(f32, 1, AMD(cosf)(x / 512), __builtin_cos(x / 512 * 6.283185307179586));
    NEAR(f16, 1, AMD(rcph)(h), 1.0 / h);
    NEAR(f16, 1, AMD(rsqh)(h), 1 / __builtin_sqrt(h));
    NEAR(f16, 1, __builtin_log2f16(h), __builtin_log2(h));
    NEAR(f16, 1, __builtin_exp2f16(-h), __builtin_exp2(-h));
}

// bfloat16 has no arithmetic of its own, so compilers round through integers.
KERNEL(bfloats) {
    f32 x = number(t.own.f[0]);
    u32 rounded = (as<u32>(x) + 0x7fff + (as<u32>(x) >> 16 & 1)) >> 16;
#if __clang_major__ >= 19
    MODEL(as<u16>((__bf16)x), (u16)rounded);
#else
    SAME(rounded);
#endif
}

// A float of eight bits, with `fraction` of them after the point.
DEVICE f32 from_fp8(u8 byte, int fraction, int bias) {
    int exponent = (byte & 127) >> fraction, units = byte & ((1 << fraction) - 1);
    f32 size = scaled((f32)(exponent ? units | 1 << fraction : units), greater(exponent, 1) - bias - fraction);
    return byte & 128 ? -size : size;
}

// The code of the nearest such float, with ties to even.
DEVICE u32 to_fp8(f32 value, int fraction, int bias) {
    u32 code = 0;
    for (;; code++) {
        f32 middle = (from_fp8(code, fraction, bias) + from_fp8(code + 1, fraction, bias)) / 2;
        if (value < middle || (value == middle && code % 2 == 0)) return code;
    }
}

#if defined(__gfx942__) || GFX == 95 || GFX == 120
#define WITH_FP8 MODEL
#else
#define WITH_FP8 PORTABLY
#endif
// gfx942's formats have a bias that is one greater.
#define FP8_SCALE (GFX == 94 ? 2.0f : 1.0f)

KERNEL(eight_bit_floats) {
    u32 bytes = t.own.w[0] & 0xbfbfbfbf | 0x01010101, old = t.own.w[1];
    WITH_FP8(AMD(cvt_f32_fp8)(bytes, 0) * FP8_SCALE, from_fp8(bytes, 3, 7));
    WITH_FP8(AMD(cvt_f32_fp8)(bytes, 1) * FP8_SCALE, from_fp8(bytes >> 8, 3, 7));
    WITH_FP8(AMD(cvt_f32_bf8)(bytes, 2) * FP8_SCALE, from_fp8(bytes >> 16, 2, 15));
    WITH_FP8(AMD(cvt_pk_f32_fp8)(bytes, true)[1] * FP8_SCALE, from_fp8(bytes >> 24, 3, 7));
    WITH_FP8(AMD(cvt_pk_f32_bf8)(bytes, false)[0] * FP8_SCALE, from_fp8(bytes, 2, 15));
    f32 x = t.own.w[2] % 6400 / 16.0f, y = t.own.w[3] % 1000 / 4096.0f;
    WITH_FP8(AMD(cvt_pk_fp8_f32)(x / FP8_SCALE, y / FP8_SCALE, old, false), old & ~0xffff | to_fp8(x, 3, 7) | to_fp8(y, 3, 7) << 8);
    WITH_FP8(AMD(cvt_pk_bf8_f32)(x / FP8_SCALE, y / FP8_SCALE, old, true), old & 0xffff | to_fp8(x, 2, 15) << 16 | to_fp8(y, 2, 15) << 24);
}
