// The C and C++ names of the maths functions. One that is missing here does not compile.
#pragma once

#include <hip-rt/special.h>

// Defines `name` for float, double and integers, `name` + f, and `std::name`.
#define __HIP_RT_UNARY(name, for_float, for_double)                                            \
    __HIP_RT_INLINE float name##f(float x) { return for_float(x); }                            \
    __HIP_RT_INLINE float name(float x) { return for_float(x); }                               \
    __HIP_RT_INLINE double name(double x) { return for_double(x); }                            \
    template <class T> __HIP_RT_INLINE __hip_rt::if_number<T, double> name(T x) { return for_double(x); } \
    namespace std { using ::name; using ::name##f; }
#define __HIP_RT_BINARY(name, for_float, for_double)                                           \
    __HIP_RT_INLINE float name##f(float x, float y) { return for_float(x, y); }                \
    __HIP_RT_INLINE float name(float x, float y) { return for_float(x, y); }                   \
    __HIP_RT_INLINE double name(double x, double y) { return for_double(x, y); }               \
    template <class A, class B>                                                                \
    __HIP_RT_INLINE __hip_rt::if_number<A, double> name(A x, B y) { return for_double(x, y); } \
    namespace std { using ::name; using ::name##f; }

// Both vendors have instructions for some functions. The rest come from AMD's device library
// where there is one, and are otherwise computed in double precision.
#define __HIP_RT_NATIVE(arity, name) __HIP_RT_##arity(name, __builtin_##name##f, __builtin_##name)
#ifdef __HIP_RT_DEVICE_LIBRARIES
#define __HIP_RT_TAKES_UNARY(T) T
#define __HIP_RT_TAKES_BINARY(T) T, T
#define __HIP_RT_RENAMED(arity, name, ocml)                                    \
    extern "C" __device__ float __ocml_##ocml##_f32(__HIP_RT_TAKES_##arity(float));   \
    extern "C" __device__ double __ocml_##ocml##_f64(__HIP_RT_TAKES_##arity(double)); \
    __HIP_RT_##arity(name, __ocml_##ocml##_f32, __ocml_##ocml##_f64)
#else
#define __HIP_RT_RENAMED(arity, name, ocml) __HIP_RT_##arity(name, __hip_rt::name, __hip_rt::name)
#endif
#define __HIP_RT_OWN(arity, name) __HIP_RT_RENAMED(arity, name, name)

__HIP_RT_NATIVE(UNARY, ceil) __HIP_RT_NATIVE(UNARY, fabs) __HIP_RT_NATIVE(UNARY, floor)
__HIP_RT_NATIVE(UNARY, nearbyint) __HIP_RT_NATIVE(UNARY, rint) __HIP_RT_NATIVE(UNARY, round)
__HIP_RT_NATIVE(UNARY, sqrt) __HIP_RT_NATIVE(UNARY, trunc)
__HIP_RT_NATIVE(BINARY, copysign) __HIP_RT_NATIVE(BINARY, fmax) __HIP_RT_NATIVE(BINARY, fmin)

__HIP_RT_OWN(UNARY, acos) __HIP_RT_OWN(UNARY, acosh) __HIP_RT_OWN(UNARY, asin) __HIP_RT_OWN(UNARY, asinh)
__HIP_RT_OWN(UNARY, atan) __HIP_RT_OWN(UNARY, atanh) __HIP_RT_OWN(UNARY, cbrt) __HIP_RT_OWN(UNARY, cos)
__HIP_RT_OWN(UNARY, cosh) __HIP_RT_OWN(UNARY, erf) __HIP_RT_OWN(UNARY, exp) __HIP_RT_OWN(UNARY, exp10)
__HIP_RT_OWN(UNARY, exp2) __HIP_RT_OWN(UNARY, expm1) __HIP_RT_OWN(UNARY, log) __HIP_RT_OWN(UNARY, log10)
__HIP_RT_OWN(UNARY, log1p) __HIP_RT_OWN(UNARY, log2) __HIP_RT_OWN(UNARY, rsqrt) __HIP_RT_OWN(UNARY, sin)
__HIP_RT_OWN(UNARY, sinh) __HIP_RT_OWN(UNARY, tan) __HIP_RT_OWN(UNARY, tanh)
__HIP_RT_OWN(UNARY, cospi) __HIP_RT_OWN(UNARY, erfc) __HIP_RT_OWN(UNARY, erfcinv) __HIP_RT_OWN(UNARY, erfinv)
__HIP_RT_OWN(UNARY, lgamma) __HIP_RT_OWN(UNARY, rcbrt) __HIP_RT_OWN(UNARY, sinpi) __HIP_RT_OWN(UNARY, tgamma)
__HIP_RT_RENAMED(UNARY, normcdf, ncdf) __HIP_RT_RENAMED(UNARY, normcdfinv, ncdfinv)
__HIP_RT_OWN(BINARY, remainder) __HIP_RT_OWN(BINARY, rhypot) __HIP_RT_OWN(UNARY, logb)
__HIP_RT_BINARY(nextafter, (__hip_rt::nextafter<int, float>), (__hip_rt::nextafter<long long, double>))
__HIP_RT_OWN(BINARY, atan2) __HIP_RT_OWN(BINARY, fmod) __HIP_RT_OWN(BINARY, hypot) __HIP_RT_OWN(BINARY, pow)

#define __HIP_RT_FOR_TYPE(T, f)                                                                \
    __HIP_RT_INLINE T fma##f(T x, T y, T z) { return __builtin_fma##f(x, y, z); }              \
    __HIP_RT_INLINE T ldexp##f(T x, int n) { return __hip_rt::ldexp(x, n); }                   \
    __HIP_RT_INLINE T frexp##f(T x, int* n) { return __hip_rt::frexp(x, n); }                  \
    __HIP_RT_INLINE void sincos##f(T x, T* sine, T* cosine) { *sine = sin(x), *cosine = cos(x); } \
    __HIP_RT_INLINE void sincospi##f(T x, T* sine, T* cosine) { *sine = sinpi(x), *cosine = cospi(x); } \
    __HIP_RT_INLINE T scalbn##f(T x, int n) { return ldexp##f(x, n); }                         \
    __HIP_RT_INLINE T fdim##f(T x, T y) { return x <= y ? 0 : x - y; }                         \
    __HIP_RT_INLINE T modf##f(T x, T* whole) {                                                 \
        *whole = trunc(x);                                                                     \
        return copysign(__builtin_isinf(x) ? 0 : x - *whole, x);                               \
    }                                                                                          \
    __HIP_RT_INLINE T nan##f(const char*) { return __builtin_nan##f(""); }                     \
    __HIP_RT_INLINE T norm3d##f(T x, T y, T z) { return hypot(hypot(double(x), y), z); }       \
    __HIP_RT_INLINE T norm4d##f(T x, T y, T z, T w) { return hypot(hypot(double(x), y), hypot(double(z), w)); } \
    __HIP_RT_INLINE T rnorm3d##f(T x, T y, T z) { return rhypot(hypot(double(x), y), z); }     \
    __HIP_RT_INLINE T rnorm4d##f(T x, T y, T z, T w) { return rhypot(hypot(double(x), y), hypot(double(z), w)); } \
    __HIP_RT_INLINE int ilogb##f(T x) { return x != x ? -1 - __INT_MAX__ : __hip_rt::saturated<int>(logb(x)); } \
    __HIP_RT_INLINE long lrint##f(T x) { return rint(x); }                                     \
    __HIP_RT_INLINE long lround##f(T x) { return round(x); }                                   \
    __HIP_RT_INLINE long long llrint##f(T x) { return rint(x); }                               \
    __HIP_RT_INLINE long long llround##f(T x) { return round(x); }                             \
    __HIP_RT_INLINE T abs(T x) { return fabs(x); }                                             \
    __HIP_RT_INLINE bool isnan(T x) { return __builtin_isnan(x); }                             \
    __HIP_RT_INLINE bool isinf(T x) { return __builtin_isinf(x); }                             \
    __HIP_RT_INLINE bool isfinite(T x) { return __builtin_isfinite(x); }                       \
    __HIP_RT_INLINE bool signbit(T x) { return __builtin_signbit(x); }
__HIP_RT_FOR_TYPE(float, f)
__HIP_RT_FOR_TYPE(double, )
__HIP_RT_INLINE float fma(float x, float y, float z) { return fmaf(x, y, z); }
__HIP_RT_INLINE void sincos(float x, float* sine, float* cosine) { sincosf(x, sine, cosine); }
__HIP_RT_INLINE float modf(float x, float* whole) { return modff(x, whole); }
__HIP_RT_INLINE int abs(int x) { return x < 0 ? -x : x; }
__HIP_RT_INLINE long abs(long x) { return x < 0 ? -x : x; }
__HIP_RT_INLINE long long abs(long long x) { return x < 0 ? -x : x; }

namespace std {
using ::abs, ::fma, ::fmaf, ::frexp, ::ldexp, ::modf, ::ilogb, ::isfinite, ::isinf, ::isnan, ::signbit;
}

#define __HIP_RT_EXTREME(name, beats)                                                          \
    template <class A, class B, class T = __hip_rt::if_number<decltype(A() + B()), decltype(A() + B())>> \
    __HIP_RT_ANYWHERE T name(A a, B b) {                                                       \
        if constexpr (__is_same(T, float)) return __builtin_f##name##f(a, b);                  \
        else if constexpr (__is_floating_point(T)) return __builtin_f##name(a, b);             \
        else return T(b) beats T(a) ? b : a;                                                   \
    }
__HIP_RT_EXTREME(min, <)
__HIP_RT_EXTREME(max, >)

// The fast forms may be less exact than these, but need not be.
__HIP_RT_INLINE float __cosf(float x) { return cosf(x); }
__HIP_RT_INLINE float __expf(float x) { return expf(x); }
__HIP_RT_INLINE float __exp10f(float x) { return exp10f(x); }
__HIP_RT_INLINE float __fdividef(float x, float y) { return x / y; }
__HIP_RT_INLINE float __logf(float x) { return logf(x); }
__HIP_RT_INLINE float __log2f(float x) { return log2f(x); }
__HIP_RT_INLINE float __log10f(float x) { return log10f(x); }
__HIP_RT_INLINE float __powf(float x, float y) { return powf(x, y); }
__HIP_RT_INLINE float __saturatef(float x) { return fminf(fmaxf(x, 0), 1); }
__HIP_RT_INLINE float __sinf(float x) { return sinf(x); }
__HIP_RT_INLINE void __sincosf(float x, float* sine, float* cosine) { sincosf(x, sine, cosine); }
__HIP_RT_INLINE float __tanf(float x) { return tanf(x); }

// Single operations, rounded to nearest and never fused with their neighbours.
#define __HIP_RT_ROUNDED(T, letter)                                                            \
    __HIP_RT_INLINE T __##letter##add_rn(T x, T y) { _Pragma("clang fp contract(off)") return x + y; } \
    __HIP_RT_INLINE T __##letter##sub_rn(T x, T y) { _Pragma("clang fp contract(off)") return x - y; } \
    __HIP_RT_INLINE T __##letter##mul_rn(T x, T y) { _Pragma("clang fp contract(off)") return x * y; } \
    __HIP_RT_INLINE T __##letter##div_rn(T x, T y) { return x / y; }                           \
    __HIP_RT_INLINE T __##letter##rcp_rn(T x) { return 1 / x; }                                \
    __HIP_RT_INLINE T __##letter##sqrt_rn(T x) { return sqrt(x); }
__HIP_RT_ROUNDED(float, f)
__HIP_RT_ROUNDED(double, d)
__HIP_RT_INLINE float __fmaf_rn(float x, float y, float z) { return fma(x, y, z); }
__HIP_RT_INLINE double __fma_rn(double x, double y, double z) { return fma(x, y, z); }

#define __HIP_RT_TO_INTEGER(name, From, To)                                            \
    __HIP_RT_INLINE To name##_rn(From x) { return __hip_rt::saturated<To>(rint(x)); }  \
    __HIP_RT_INLINE To name##_rz(From x) { return __hip_rt::saturated<To>(x); }        \
    __HIP_RT_INLINE To name##_rd(From x) { return __hip_rt::saturated<To>(floor(x)); } \
    __HIP_RT_INLINE To name##_ru(From x) { return __hip_rt::saturated<To>(ceil(x)); }
__HIP_RT_TO_INTEGER(__float2int, float, int)
__HIP_RT_TO_INTEGER(__float2uint, float, unsigned)
__HIP_RT_TO_INTEGER(__double2int, double, int)
__HIP_RT_INLINE float __int2float_rn(int x) { return x; }
__HIP_RT_INLINE float __uint2float_rn(unsigned x) { return x; }
__HIP_RT_INLINE float __double2float_rn(double x) { return x; }

// HIP's header brings in `M_PI`, `INFINITY` and their kin, and programs rely on that.
#if __has_include(<cmath>)
#include <cmath>
#endif
