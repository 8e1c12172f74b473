// The intrinsics that CUDA has beyond our part of HIP.
#pragma once

using uint = unsigned;
using ushort = unsigned short;

#define __HIP_RT_EXTREMES(prefix, T)                                   \
    __HIP_RT_ANYWHERE T prefix##min(T a, T b) { return min(a, b); }    \
    __HIP_RT_ANYWHERE T prefix##max(T a, T b) { return max(a, b); }
__HIP_RT_EXTREMES(u, unsigned) __HIP_RT_EXTREMES(ll, long long) __HIP_RT_EXTREMES(ull, unsigned long long)
__HIP_RT_INLINE long labs(long x) { return abs(x); }
__HIP_RT_INLINE long long llabs(long long x) { return abs(x); }

// Host code calls it under `#ifdef __CUDA_ARCH__`, which nvcc lets pass.
__HIP_RT_ANYWHERE void __trap() { __builtin_trap(); }
__HIP_RT_INLINE void __nanosleep(unsigned) {}
__HIP_RT_INLINE float __frsqrt_rn(float x) { return rsqrt(double(x)); }
__HIP_RT_INLINE float __tanhf(float x) { return tanhf(x); }
__HIP_RT_INLINE float fdividef(float x, float y) { return x / y; }
__HIP_RT_INLINE bool __isnanf(float x) { return isnan(x); }
__HIP_RT_INLINE bool __isinff(float x) { return isinf(x); }
__HIP_RT_TO_INTEGER(__float2ll, float, long long) __HIP_RT_TO_INTEGER(__float2ull, float, unsigned long long)
__HIP_RT_TO_INTEGER(__double2ll, double, long long) __HIP_RT_TO_INTEGER(__double2ull, double, unsigned long long)
__HIP_RT_TO_INTEGER(__double2uint, double, unsigned)
__HIP_RT_INLINE float __ll2float_rn(long long x) { return x; }
__HIP_RT_INLINE float __ull2float_rn(unsigned long long x) { return x; }
__HIP_RT_INLINE double __int2double_rn(int x) { return x; }
__HIP_RT_INLINE double __uint2double_rn(unsigned x) { return x; }
__HIP_RT_INLINE double __ll2double_rn(long long x) { return x; }
__HIP_RT_INLINE int __double2loint(double x) { return __double_as_longlong(x); }
__HIP_RT_INLINE int __double2hiint(double x) { return __double_as_longlong(x) >> 32; }

namespace __hip_rt {
__HIP_RT_INLINE unsigned long long join(unsigned low, unsigned high) { return (unsigned long long)high << 32 | low; }
}
__HIP_RT_INLINE double __hiloint2double(int high, int low) { return __longlong_as_double(__hip_rt::join(low, high)); }
__HIP_RT_INLINE unsigned __funnelshift_l(unsigned low, unsigned high, unsigned n) { return __hip_rt::join(low, high) << (n & 31) >> 32; }
__HIP_RT_INLINE unsigned __funnelshift_lc(unsigned low, unsigned high, unsigned n) { return __hip_rt::join(low, high) << min(n, 32u) >> 32; }
__HIP_RT_INLINE unsigned __funnelshift_r(unsigned low, unsigned high, unsigned n) { return __hip_rt::join(low, high) >> (n & 31); }
__HIP_RT_INLINE unsigned __funnelshift_rc(unsigned low, unsigned high, unsigned n) { return __hip_rt::join(low, high) >> min(n, 32u); }
__HIP_RT_INLINE unsigned __byte_perm(unsigned low, unsigned high, unsigned selector) {
    unsigned result = 0;
    for (int n = 0; n < 4; n++) result |= (__hip_rt::join(low, high) >> 8 * (selector >> 4 * n & 7) & 255) << 8 * n;
    return result;
}
__HIP_RT_INLINE unsigned __sad(int a, int b, unsigned c) { return unsigned(max(a, b)) - min(a, b) + c; }
__HIP_RT_INLINE unsigned __usad(unsigned a, unsigned b, unsigned c) { return max(a, b) - min(a, b) + c; }
__HIP_RT_INLINE int __hadd(int a, int b) { return (0ll + a + b) >> 1; }
__HIP_RT_INLINE int __rhadd(int a, int b) { return (1ll + a + b) >> 1; }
__HIP_RT_INLINE unsigned __uhadd(unsigned a, unsigned b) { return (0ull + a + b) >> 1; }
__HIP_RT_INLINE unsigned __urhadd(unsigned a, unsigned b) { return (1ull + a + b) >> 1; }

// Hints for the caches, which change no result.
#define __HIP_RT_LOAD(name) template <class T> __HIP_RT_INLINE T name(const T* p) { return *p; }
#define __HIP_RT_STORE(name) template <class T> __HIP_RT_INLINE void name(T* p, __HIP_RT_S value) { *p = value; }
__HIP_RT_LOAD(__ldca) __HIP_RT_LOAD(__ldcs) __HIP_RT_LOAD(__ldlu) __HIP_RT_STORE(__stwb) __HIP_RT_STORE(__stcs)
// These pass the compute unit's own cache, and programs count on that to see other blocks' writes.
template <class T> __HIP_RT_INLINE T __ldcg(const T* p) {
    using Word = typename __hip_rt::word<(alignof(T) < 8 ? alignof(T) : 8)>::type;
    Word words[sizeof(T) / sizeof(Word)];
    for (unsigned n = 0; n < sizeof(T) / sizeof(Word); n++) words[n] = ((const volatile Word*)p)[n];
    return __builtin_bit_cast(T, words);
}
template <class T> __HIP_RT_INLINE T __ldcv(const T* p) { return __ldcg(p); }
__HIP_RT_STORE(__stcg) __HIP_RT_STORE(__stwt)

// Dot products of bytes. Clang turns these sums into one instruction where the GPU has it.
#define __HIP_RT_DOT(Sum, Byte, Bytes)                                                             \
    __HIP_RT_INLINE Sum __dp4a(Sum a, Sum b, Sum c) {                                              \
        unsigned sum = c;                                                                          \
        for (int shift = 0; shift < 32; shift += 8) sum += Byte(a >> shift) * Byte(b >> shift);    \
        return sum;                                                                                \
    }                                                                                              \
    __HIP_RT_INLINE Sum __dp4a(Bytes a, Bytes b, Sum c) {                                          \
        return __dp4a(__builtin_bit_cast(Sum, a), __builtin_bit_cast(Sum, b), c);                  \
    }
__HIP_RT_DOT(int, int8_t, char4)
__HIP_RT_DOT(unsigned, uint8_t, uchar4)

// One operation on each of the two or four parts of a word. `a` and `b` are parts, as ints.
#define __HIP_RT_PARTS(name, Part, result)                                                         \
    __HIP_RT_INLINE unsigned name(unsigned x, unsigned y) {                                        \
        constexpr int bits = 8 * sizeof(Part), all = (1 << bits) - 1;                              \
        [[maybe_unused]] constexpr int least = Part(-1) < 0 ? -1 - all / 2 : 0, most = least + all; \
        unsigned word = 0;                                                                         \
        for (int shift = 0; shift < 32; shift += bits) {                                           \
            int a = Part(x >> shift), b = Part(y >> shift);                                        \
            word |= unsigned((result) & all) << shift;                                             \
        }                                                                                          \
        return word;                                                                               \
    }
#define __HIP_RT_UNSIGNED(name, result) __HIP_RT_PARTS(name##2, uint16_t, result) __HIP_RT_PARTS(name##4, uint8_t, result)
#define __HIP_RT_SIGNED(name, result) __HIP_RT_PARTS(name##2, int16_t, result) __HIP_RT_PARTS(name##4, int8_t, result)
#define __HIP_RT_BOTH(name, end, result) __HIP_RT_UNSIGNED(name##u##end, result) __HIP_RT_SIGNED(name##s##end, result)
#define __HIP_RT_ORDER(name, op) __HIP_RT_BOTH(__vcmp##name, , -(a op b)) __HIP_RT_BOTH(__vset##name, , a op b)
__HIP_RT_UNSIGNED(__vadd, a + b) __HIP_RT_UNSIGNED(__vsub, a - b)
__HIP_RT_BOTH(__vadd, s, min(max(a + b, least), most)) __HIP_RT_BOTH(__vsub, s, min(max(a - b, least), most))
__HIP_RT_BOTH(__vmax, , max(a, b)) __HIP_RT_BOTH(__vmin, , min(a, b)) __HIP_RT_BOTH(__vabsdiff, , abs(a - b))
__HIP_RT_UNSIGNED(__vavgu, (a + b + 1) / 2) __HIP_RT_UNSIGNED(__vhaddu, (a + b) / 2)
__HIP_RT_UNSIGNED(__vcmpeq, -(a == b)) __HIP_RT_UNSIGNED(__vcmpne, -(a != b))
__HIP_RT_UNSIGNED(__vseteq, a == b) __HIP_RT_UNSIGNED(__vsetne, a != b)
__HIP_RT_ORDER(lt, <) __HIP_RT_ORDER(le, <=) __HIP_RT_ORDER(gt, >) __HIP_RT_ORDER(ge, >=)
__HIP_RT_INLINE unsigned __vneg2(unsigned x) { return __vsub2(0, x); }
__HIP_RT_INLINE unsigned __vneg4(unsigned x) { return __vsub4(0, x); }
__HIP_RT_INLINE unsigned __vabs2(unsigned x) { return __vabsdiffs2(x, 0); }
__HIP_RT_INLINE unsigned __vabs4(unsigned x) { return __vabsdiffs4(x, 0); }

namespace __hip_rt {
// Calls `visit` with the number and the value of each of `lanes` that has not returned.
template <class T, class Visit> __HIP_RT_INLINE void each_lane(unsigned lanes, T value, Visit visit) {
    unsigned present = vote(lanes, 1);
    for (int lane = 0; lane < 32; lane++) {
        T other = shuffle(lanes, value, lane);
        if (present >> lane & 1) visit(lane, other);
    }
}
}

template <class T> __HIP_RT_INLINE unsigned __match_any_sync(unsigned lanes, T value) {
    unsigned same = 0;
    auto bits = __builtin_bit_cast(__hip_rt::bits<T>, value);
    __hip_rt::each_lane(lanes, bits, [&](int lane, auto other) { same |= unsigned(other == bits) << lane; });
    return same;
}
template <class T> __HIP_RT_INLINE unsigned __match_all_sync(unsigned lanes, T value, int* are_equal) {
    *are_equal = __match_any_sync(lanes, value) == __hip_rt::vote(lanes, 1);
    return *are_equal ? lanes : 0;
}
__HIP_RT_INLINE int __uni_sync(unsigned lanes, int predicate) {
    return __all_sync(lanes, predicate) | !__any_sync(lanes, predicate);
}

#define __HIP_RT_REDUCE(name, T, start, next)                                      \
    __HIP_RT_INLINE T __reduce_##name##_sync(unsigned lanes, T value) {            \
        T a = start;                                                               \
        __hip_rt::each_lane(lanes, value, [&](int, T b) { a = next; });            \
        return a;                                                                  \
    }
__HIP_RT_REDUCE(add, unsigned, 0, a + b) __HIP_RT_REDUCE(add, int, 0, unsigned(a) + b)
__HIP_RT_REDUCE(min, unsigned, value, min(a, b)) __HIP_RT_REDUCE(min, int, value, min(a, b))
__HIP_RT_REDUCE(max, unsigned, value, max(a, b)) __HIP_RT_REDUCE(max, int, value, max(a, b))
__HIP_RT_REDUCE(and, unsigned, value, a & b) __HIP_RT_REDUCE(or, unsigned, 0, a | b) __HIP_RT_REDUCE(xor, unsigned, 0, a ^ b)
