// Operations with one defined result for every operand, from which random kernels are made.
#pragma once
#include "twin.h"

template <class T> constexpr u32 WIDTH = sizeof(T) * 8;
template <class T> constexpr bool SIGNED = (T)-1 < 0;
template <class T> constexpr T GREATEST = (T)(~0ull >> (64 - WIDTH<T> + SIGNED<T>));
template <class T> constexpr T LEAST = (T)~GREATEST<T>;

template <class T> DEVICE u64 zero_extended(T a) { return (u64)a & ~0ull >> (64 - WIDTH<T>); }
template <class T> DEVICE T lesser(T a, T b) { return a < b ? a : b; }
template <class T> DEVICE T greater(T a, T b) { return a > b ? a : b; }
template <class T> DEVICE T distance(T a, T b) { return a > b ? (u64)a - b : (u64)b - a; }
template <class T> DEVICE T divisor(T b) { return b == 0 || (SIGNED<T> && b == (T)-1) ? 3 : b; }

// Before LLVM 20, an unsigned division takes an operand that was sign-extended for a small one.
template <class T> DEVICE T opaque(T a) {
#if __clang_major__ < 20
    if constexpr (!SIGNED<T> && WIDTH<T> >= 32) asm("" : "+v"(a));
#endif
    return a;
}

template <class T> DEVICE T quotient(T a, T b) { return opaque(a) / divisor(b); }
template <class T> DEVICE T modulo(T a, T b) { return opaque(a) % divisor(b); }

template <class T> DEVICE T high_product(T a, T b) {
    if constexpr (WIDTH<T> == 64) return (unsigned __int128)a * (unsigned __int128)b >> 64;
    else return (u64)a * (u64)b >> WIDTH<T>;
}

template <class T> DEVICE T saturating_sum(T a, T b) {
    return __builtin_elementwise_add_sat((vec<T, 1>)a, (vec<T, 1>)b)[0];
}

template <class T> DEVICE T saturating_difference(T a, T b) {
    return __builtin_elementwise_sub_sat((vec<T, 1>)a, (vec<T, 1>)b)[0];
}

template <class T> DEVICE bool sum_overflows(T a, T b) { return __builtin_add_overflow(a, b, &a); }
template <class T> DEVICE bool difference_overflows(T a, T b) { return __builtin_sub_overflow(a, b, &a); }
template <class T> DEVICE bool product_overflows(T a, T b) { return __builtin_mul_overflow(a, b, &a); }

template <class T> DEVICE T funnel(T high, T low, u32 count) {
    count %= WIDTH<T>;
    return count ? zero_extended(high) << (WIDTH<T> - count) | zero_extended(low) >> count : low;
}

template <class T> DEVICE T blend(T mask, T a, T b) { return (mask & a) | (~mask & b); }
template <class T> DEVICE T ones(T a) { return __builtin_popcountll(zero_extended(a)); }
template <class T> DEVICE T reversed(T a) { return __builtin_bitreverse64(a) >> (64 - WIDTH<T>); }
template <class T> DEVICE T byte_swapped(T a) { return __builtin_bswap64(a) >> (64 - WIDTH<T>); }

template <class T> DEVICE T leading_zeros(T a) {
    return a == 0 ? -1 : WIDTH<T> == 64 ? __builtin_clzll(a) : __builtin_clz(zero_extended(a));
}

template <class T> DEVICE T trailing_zeros(T a) {
    return a == 0 ? -1 : WIDTH<T> == 64 ? __builtin_ctzll(a) : __builtin_ctz(a);
}

template <class Byte> DEVICE u32 byte_dot(u32 a, u32 b, u32 sum) {
    for (int at = 0; at < 32; at += 8) sum += (Byte)(a >> at) * (Byte)(b >> at);
    return sum;
}

#define FOR_EACH_FLOAT(define, ...)                                                                \
    define(f16, f16, __VA_ARGS__) define(f32, f, __VA_ARGS__) define(f64, , __VA_ARGS__)
// The host's C library has no functions of halves, but floats give the same results.
#define UNARY(T, suffix, name, builtin)                                                            \
    DEVICE T name(T a) { return ON_GPU(__builtin_##builtin##suffix(a), __builtin_##builtin(a)); }
// Adding zero hides the one thing left open: which of two zeros is the lesser.
#define EXTREME(T, suffix, name, builtin)                                                          \
    DEVICE T name(T a, T b) {                                                                      \
        return (T)ON_GPU(__builtin_##builtin##suffix(a, b), __builtin_##builtin(a, b)) + (T)0;     \
    }
FOR_EACH_FLOAT(UNARY, magnitude, fabs)
FOR_EACH_FLOAT(UNARY, down, floor)
FOR_EACH_FLOAT(UNARY, up, ceil)
FOR_EACH_FLOAT(UNARY, inward, trunc)
FOR_EACH_FLOAT(UNARY, nearest, rint)
FOR_EACH_FLOAT(EXTREME, minimum, fmin)
FOR_EACH_FLOAT(EXTREME, maximum, fmax)

DEVICE f16 fused(f16 a, f16 b, f16 c) { return ON_GPU(__builtin_fmaf16(a, b, c), (f64)a * b + c); }
DEVICE f32 fused(f32 a, f32 b, f32 c) { return __builtin_fmaf(a, b, c); }
DEVICE f64 fused(f64 a, f64 b, f64 c) { return __builtin_fma(a, b, c); }

template <class T, int N> DEVICE vec<T, N> fused(vec<T, N> a, vec<T, N> b, vec<T, N> c) {
#if defined(__HIP__) && __has_builtin(__builtin_elementwise_fma)
    return __builtin_elementwise_fma(a, b, c);
#else
    if constexpr (N == 2) return {fused((T)a.x, (T)b.x, (T)c.x), fused((T)a.y, (T)b.y, (T)c.y)};
    else return __builtin_shufflevector(fused<T, 2>(a.lo, b.lo, c.lo), fused<T, 2>(a.hi, b.hi, c.hi), 0, 1, 2, 3);
#endif
}

// Old compilers make the builtin a bare approximation; the library's root is always exact.
extern "C" MEMBER f32 __ocml_sqrt_f32(f32);
extern "C" MEMBER f64 __ocml_sqrt_f64(f64);
DEVICE f16 root(f16 a) { return ON_GPU(__builtin_sqrtf16(a), __builtin_sqrt(a)); }
DEVICE f32 root(f32 a) { return ON_GPU(__ocml_sqrt_f32(a), __builtin_sqrtf(a)); }
DEVICE f64 root(f64 a) { return ON_GPU(__ocml_sqrt_f64(a), __builtin_sqrt(a)); }

// Before LLVM 20, a quotient of halves is not always the nearest one.
template <class T> DEVICE T ratio(T a, T b) { return a / b; }
#if __clang_major__ < 20
DEVICE f16 ratio(f16 a, f16 b) { return (f32)((f64)a / (f64)b); }
#endif

DEVICE f16 scaled(f16 a, i16 n) { return ON_GPU(__builtin_amdgcn_ldexph(a, n), __builtin_ldexp(a, n)); }
DEVICE f32 scaled(f32 a, i16 n) { return ON_GPU(__builtin_amdgcn_ldexpf(a, n), __builtin_ldexpf(a, n)); }
DEVICE f64 scaled(f64 a, i16 n) { return ON_GPU(__builtin_amdgcn_ldexp(a, n), __builtin_ldexp(a, n)); }

// Hides what is unspecified of a NaN: its sign, and whether it signals.
template <class T> DEVICE T number(T a) { return a != a ? (T)1.5 : a; }

DEVICE f16 with_sign(f16 a, f16 b) { return ON_GPU(__builtin_copysignf16(a, number(b)), __builtin_copysign(a, number(b))); }
DEVICE f32 with_sign(f32 a, f32 b) { return __builtin_copysignf(a, number(b)); }
DEVICE f64 with_sign(f64 a, f64 b) { return __builtin_copysign(a, number(b)); }

template <class To, class From> DEVICE To truncated(From a) {
    f64 wide = a;
    return wide > (f64)LEAST<To> - 1 && wide < (f64)GREATEST<To> + 1 ? (To)a : (To)7;
}

// What atomic operations on T are done in. LLVM 15 has none narrower than 32 bits.
#if __clang_major__ < 19
template <class T> using Cell = decltype(+T());
#else
template <class T> using Cell = T;
#endif

// Commutative, so that the order of threads does not show.
#define ATOMIC(operation, place, value) __atomic_fetch_##operation(place, value, __ATOMIC_RELAXED)
