// The functions of a 16-bit float and of its pair. It is included once for each type, with:
//   __HIP_RT_T, __HIP_RT_T2        the two types
//   __HIP_RT_NAME(before, after)   a name with `half` or `bfloat16` in the middle
// Arithmetic goes through `float`, which rounds a single operation correctly.

#define __HIP_RT_F __HIP_RT_YIELDING

__HIP_RT_F __HIP_RT_T __HIP_RT_NAME(__float2, )(float x) { return x; }
__HIP_RT_F __HIP_RT_T __HIP_RT_NAME(__double2, )(double x) { return x; }
__HIP_RT_F float __HIP_RT_NAME(__, 2float)(__HIP_RT_T x) { return x; }
__HIP_RT_F unsigned short __HIP_RT_NAME(__, _as_ushort)(__HIP_RT_T x) { return __builtin_bit_cast(unsigned short, x); }
__HIP_RT_F short __HIP_RT_NAME(__, _as_short)(__HIP_RT_T x) { return __builtin_bit_cast(short, x); }
__HIP_RT_F __HIP_RT_T __HIP_RT_NAME(__ushort_as_, )(unsigned short x) { return __builtin_bit_cast(__HIP_RT_T, x); }
__HIP_RT_F __HIP_RT_T __HIP_RT_NAME(__short_as_, )(short x) { return __builtin_bit_cast(__HIP_RT_T, x); }

// Rounds `x` to a neighbour that is further from zero, or nearer to it.
template <class From> __HIP_RT_ANYWHERE __HIP_RT_T __HIP_RT_NAME(__hip_rt_round_to_, )(From x, bool outwards) {
    __HIP_RT_T nearest = x;
    double size = __builtin_fabs(x), rounded = __builtin_fabs(float(nearest));
    unsigned short bits = __builtin_bit_cast(unsigned short, nearest);
    bits += outwards ? rounded < size : -(rounded > size);
    return __builtin_bit_cast(__HIP_RT_T, bits);
}
#define __HIP_RT_FROM(stem, From)                                                                  \
    __HIP_RT_F __HIP_RT_T __HIP_RT_NAME(stem, _rn)(From x) { return x; }                           \
    __HIP_RT_F __HIP_RT_T __HIP_RT_NAME(stem, _rz)(From x) { return __HIP_RT_NAME(__hip_rt_round_to_, )(x, false); } \
    __HIP_RT_F __HIP_RT_T __HIP_RT_NAME(stem, _rd)(From x) { return __HIP_RT_NAME(__hip_rt_round_to_, )(x, x < 0); } \
    __HIP_RT_F __HIP_RT_T __HIP_RT_NAME(stem, _ru)(From x) { return __HIP_RT_NAME(__hip_rt_round_to_, )(x, x > 0); }
__HIP_RT_FROM(__float2, float)
__HIP_RT_FROM(__short2, short) __HIP_RT_FROM(__ushort2, unsigned short)
__HIP_RT_FROM(__int2, int) __HIP_RT_FROM(__uint2, unsigned)
#undef __HIP_RT_FROM

#define __HIP_RT_ROUNDED_TO(name, To, round) \
    __HIP_RT_F To __HIP_RT_NAME(__, name)(__HIP_RT_T x) { return __hip_rt::saturated<To>(__builtin_##round(x)); }
#define __HIP_RT_TO(stem, To)                                                          \
    __HIP_RT_ROUNDED_TO(stem##_rn, To, rintf) __HIP_RT_ROUNDED_TO(stem##_rz, To, truncf) \
    __HIP_RT_ROUNDED_TO(stem##_rd, To, floorf) __HIP_RT_ROUNDED_TO(stem##_ru, To, ceilf)
__HIP_RT_TO(2short, short) __HIP_RT_TO(2ushort, unsigned short) __HIP_RT_TO(2int, int) __HIP_RT_TO(2uint, unsigned)
__HIP_RT_TO(2ll, long long) __HIP_RT_TO(2ull, unsigned long long)
#undef __HIP_RT_TO
#undef __HIP_RT_ROUNDED_TO

__HIP_RT_F __HIP_RT_T2 __HIP_RT_NAME(make_, 2)(__HIP_RT_T x, __HIP_RT_T y) { return {x, y}; }
__HIP_RT_F __HIP_RT_T2 __HIP_RT_NAME(__halves2, 2)(__HIP_RT_T x, __HIP_RT_T y) { return {x, y}; }
__HIP_RT_F __HIP_RT_T2 __HIP_RT_NAME(__floats2, 2_rn)(float x, float y) { return {x, y}; }
__HIP_RT_F __HIP_RT_T2 __HIP_RT_NAME(__float2, 2_rn)(float x) { return {x, x}; }
__HIP_RT_F __HIP_RT_T2 __HIP_RT_NAME(__float22, 2_rn)(float2 v) { return {float(v.x), float(v.y)}; }
__HIP_RT_F float2 __HIP_RT_NAME(__, 22float2)(__HIP_RT_T2 v) { return make_float2(v.x, v.y); }
__HIP_RT_F float __low2float(__HIP_RT_T2 v) { return v.x; }
__HIP_RT_F float __high2float(__HIP_RT_T2 v) { return v.y; }
__HIP_RT_F __HIP_RT_T __HIP_RT_NAME(__low2, )(__HIP_RT_T2 v) { return v.x; }
__HIP_RT_F __HIP_RT_T __HIP_RT_NAME(__high2, )(__HIP_RT_T2 v) { return v.y; }
__HIP_RT_F __HIP_RT_T2 __HIP_RT_NAME(__low2, 2)(__HIP_RT_T2 v) { return {v.x, v.x}; }
__HIP_RT_F __HIP_RT_T2 __HIP_RT_NAME(__high2, 2)(__HIP_RT_T2 v) { return {v.y, v.y}; }
__HIP_RT_F __HIP_RT_T2 __HIP_RT_NAME(__lows2, 2)(__HIP_RT_T2 a, __HIP_RT_T2 b) { return {a.x, b.x}; }
__HIP_RT_F __HIP_RT_T2 __HIP_RT_NAME(__highs2, 2)(__HIP_RT_T2 a, __HIP_RT_T2 b) { return {a.y, b.y}; }
__HIP_RT_F __HIP_RT_T2 __lowhigh2highlow(__HIP_RT_T2 v) { return {v.y, v.x}; }

// Each of these defines `name` of floats `a`, `b` and `c`, and `pair` for each half of a pair.
#define __HIP_RT_OF_ONE(name, pair, result)                                        \
    __HIP_RT_F __HIP_RT_T name(__HIP_RT_T x) { float a = x; return result; }       \
    __HIP_RT_F __HIP_RT_T2 pair(__HIP_RT_T2 v) { return {name(v.x), name(v.y)}; }
#define __HIP_RT_OF_TWO(name, pair, result)                                                        \
    __HIP_RT_F __HIP_RT_T name(__HIP_RT_T x, __HIP_RT_T y) { float a = x, b = y; return result; }  \
    __HIP_RT_F __HIP_RT_T2 pair(__HIP_RT_T2 v, __HIP_RT_T2 w) { return {name(v.x, w.x), name(v.y, w.y)}; }
#define __HIP_RT_OF_THREE(name, pair, result)                                                      \
    __HIP_RT_F __HIP_RT_T name(__HIP_RT_T a, __HIP_RT_T b, __HIP_RT_T c) { return result; }        \
    __HIP_RT_F __HIP_RT_T2 pair(__HIP_RT_T2 u, __HIP_RT_T2 v, __HIP_RT_T2 w) {                     \
        return {name(u.x, v.x, w.x), name(u.y, v.y, w.y)};                                         \
    }
#define __HIP_RT_CLAMPED(x) __builtin_fminf(__builtin_fmaxf(x, 0), 1)

__HIP_RT_OF_ONE(__habs, __habs2, __builtin_fabsf(a)) __HIP_RT_OF_ONE(__hneg, __hneg2, -a)
__HIP_RT_OF_ONE(hrcp, h2rcp, 1 / a)
#define __HIP_RT_MATH16(name) __HIP_RT_OF_ONE(h##name, h2##name, name##f(a))
__HIP_RT_MATH16(ceil) __HIP_RT_MATH16(floor) __HIP_RT_MATH16(rint) __HIP_RT_MATH16(trunc)
__HIP_RT_MATH16(sqrt) __HIP_RT_MATH16(rsqrt) __HIP_RT_MATH16(sin) __HIP_RT_MATH16(cos) __HIP_RT_MATH16(tanh)
__HIP_RT_MATH16(exp) __HIP_RT_MATH16(exp2) __HIP_RT_MATH16(exp10)
__HIP_RT_MATH16(log) __HIP_RT_MATH16(log2) __HIP_RT_MATH16(log10)
#undef __HIP_RT_MATH16

__HIP_RT_OF_TWO(__hmax, __hmax2, __builtin_fmaxf(a, b)) __HIP_RT_OF_TWO(__hmin, __hmin2, __builtin_fminf(a, b))
__HIP_RT_OF_TWO(__hmax_nan, __hmax2_nan, a != a || b != b ? a + b : __builtin_fmaxf(a, b))
__HIP_RT_OF_TWO(__hmin_nan, __hmin2_nan, a != a || b != b ? a + b : __builtin_fminf(a, b))
__HIP_RT_OF_THREE(__hfma, __hfma2, __hip_rt::fused(a, b, c))
__HIP_RT_OF_THREE(__hfma_sat, __hfma2_sat, __HIP_RT_CLAMPED(__hfma(a, b, c)))
__HIP_RT_OF_THREE(__hfma_relu, __hfma2_relu, __hmax_nan(__hfma(a, b, c), __HIP_RT_T(0)))

#define __HIP_RT_ARITHMETIC(op, name, pair)                                                        \
    __HIP_RT_OF_TWO(name, pair, a op b)                                                            \
    __HIP_RT_OF_TWO(name##_sat, pair##_sat, __HIP_RT_CLAMPED(a op b))                              \
    __HIP_RT_OF_TWO(name##_rn, pair##_rn, ({ _Pragma("clang fp contract(off)") a op b; }))         \
    __HIP_RT_F __HIP_RT_T operator op(__HIP_RT_T a, __HIP_RT_T b) { return name(a, b); }           \
    __HIP_RT_F __HIP_RT_T2 operator op(__HIP_RT_T2 a, __HIP_RT_T2 b) { return pair(a, b); }        \
    __HIP_RT_F __HIP_RT_T& operator op##=(__HIP_RT_T& a, __HIP_RT_T b) { return a = name(a, b); }  \
    __HIP_RT_F __HIP_RT_T2& operator op##=(__HIP_RT_T2& a, __HIP_RT_T2 b) { return a = pair(a, b); } \
    template <class N, class = __hip_rt::if_number<N>>                                             \
    __HIP_RT_ANYWHERE auto operator op(__HIP_RT_T a, N b) { return float(a) op b; }                \
    template <class N, class = __hip_rt::if_number<N>>                                             \
    __HIP_RT_ANYWHERE auto operator op(N a, __HIP_RT_T b) { return a op float(b); }
__HIP_RT_ARITHMETIC(+, __hadd, __hadd2)
__HIP_RT_ARITHMETIC(-, __hsub, __hsub2)
__HIP_RT_ARITHMETIC(*, __hmul, __hmul2)
__HIP_RT_ARITHMETIC(/, __hdiv, __h2div)
__HIP_RT_F __HIP_RT_T operator+(__HIP_RT_T a) { return a; }
__HIP_RT_F __HIP_RT_T operator-(__HIP_RT_T a) { return __hneg(a); }
__HIP_RT_F __HIP_RT_T2 operator-(__HIP_RT_T2 a) { return __hneg2(a); }
__HIP_RT_F __HIP_RT_T& operator++(__HIP_RT_T& a) { return a = a + 1; }
__HIP_RT_F __HIP_RT_T& operator--(__HIP_RT_T& a) { return a = a - 1; }
__HIP_RT_F __HIP_RT_T operator++(__HIP_RT_T& a, int) { __HIP_RT_T old = a; ++a; return old; }
__HIP_RT_F __HIP_RT_T operator--(__HIP_RT_T& a, int) { __HIP_RT_T old = a; --a; return old; }

// Single values compare as floats. The forms that end in `u` are also true for a NaN.
#define __HIP_RT_TEST(name, result)                                                                \
    __HIP_RT_F bool __h##name(__HIP_RT_T x, __HIP_RT_T y) { float a = x, b = y; return result; }   \
    __HIP_RT_F bool __hb##name##2(__HIP_RT_T2 v, __HIP_RT_T2 w) { return __h##name(v.x, w.x) && __h##name(v.y, w.y); } \
    __HIP_RT_F __HIP_RT_T2 __h##name##2(__HIP_RT_T2 v, __HIP_RT_T2 w) { return {__h##name(v.x, w.x), __h##name(v.y, w.y)}; } \
    __HIP_RT_F unsigned __h##name##2_mask(__HIP_RT_T2 v, __HIP_RT_T2 w) {                          \
        return 0xffffu * __h##name(v.x, w.x) | 0xffff0000u * __h##name(v.y, w.y);                  \
    }
#define __HIP_RT_TESTS(name, result) __HIP_RT_TEST(name, result) __HIP_RT_TEST(name##u, a != a || b != b || result)
__HIP_RT_TESTS(eq, a == b) __HIP_RT_TESTS(ne, a < b || a > b)
__HIP_RT_TESTS(lt, a < b) __HIP_RT_TESTS(le, a <= b) __HIP_RT_TESTS(gt, a > b) __HIP_RT_TESTS(ge, a >= b)
#define __HIP_RT_COMPARISON(op, name) __HIP_RT_F bool operator op(__HIP_RT_T2 v, __HIP_RT_T2 w) { return name(v, w); }
__HIP_RT_COMPARISON(==, __hbeq2) __HIP_RT_COMPARISON(!=, __hbneu2) __HIP_RT_COMPARISON(<, __hblt2)
__HIP_RT_COMPARISON(<=, __hble2) __HIP_RT_COMPARISON(>, __hbgt2) __HIP_RT_COMPARISON(>=, __hbge2)
__HIP_RT_F bool __hisnan(__HIP_RT_T x) { return __builtin_isnan(float(x)); }
__HIP_RT_F __HIP_RT_T2 __hisnan2(__HIP_RT_T2 v) { return {__hisnan(v.x), __hisnan(v.y)}; }
__HIP_RT_F int __hisinf(__HIP_RT_T x) { return !__builtin_isinf(float(x)) ? 0 : float(x) < 0 ? -1 : 1; }

#undef __HIP_RT_COMPARISON
#undef __HIP_RT_TESTS
#undef __HIP_RT_TEST
#undef __HIP_RT_ARITHMETIC
#undef __HIP_RT_CLAMPED
#undef __HIP_RT_OF_THREE
#undef __HIP_RT_OF_TWO
#undef __HIP_RT_OF_ONE
#undef __HIP_RT_F
#undef __HIP_RT_NAME
#undef __HIP_RT_T2
#undef __HIP_RT_T
