// Half precision. Arithmetic goes through `float`, which rounds a single operation correctly.
#pragma once

#include <hip/hip_runtime.h>

#if defined(__NVCC__) || defined(__CUDACC_RTC__)
#include <cuda_fp16.h>
#else

struct __half {
    __fp16 value;
    __half() = default;
    template <class T, class = __hip_rt::if_number<T, void>> __device__ __half(T x) : value(x) {}
    __device__ operator float() const { return value; }
};
struct alignas(4) __half2 { __half x, y; };
using half = __half;
using half2 = __half2;

__HIP_RT_INLINE __half __float2half(float x) { return x; }
__HIP_RT_INLINE __half __float2half_rn(float x) { return x; }
__HIP_RT_INLINE float __half2float(__half x) { return x; }
__HIP_RT_INLINE __half2 __floats2half2_rn(float x, float y) { return {x, y}; }
__HIP_RT_INLINE __half2 __float2half2_rn(float x) { return {x, x}; }
__HIP_RT_INLINE __half2 __halves2half2(__half x, __half y) { return {x, y}; }
__HIP_RT_INLINE float2 __half22float2(__half2 v) { return {v.x, v.y}; }
__HIP_RT_INLINE float __low2float(__half2 v) { return v.x; }
__HIP_RT_INLINE float __high2float(__half2 v) { return v.y; }
__HIP_RT_CAST(__half_as_ushort, __half, unsigned short)
__HIP_RT_CAST(__ushort_as_half, unsigned short, __half)

#define __HIP_RT_HALF(op, name, name2)                                                           \
    __HIP_RT_INLINE __half name(__half a, __half b) { return float(a) op float(b); }             \
    __HIP_RT_INLINE __half2 name2(__half2 a, __half2 b) { return {name(a.x, b.x), name(a.y, b.y)}; } \
    __HIP_RT_INLINE __half operator op(__half a, __half b) { return name(a, b); }                \
    __HIP_RT_INLINE __half2 operator op(__half2 a, __half2 b) { return name2(a, b); }            \
    __HIP_RT_INLINE __half& operator op##=(__half& a, __half b) { return a = name(a, b); }       \
    __HIP_RT_INLINE __half2& operator op##=(__half2& a, __half2 b) { return a = name2(a, b); }
__HIP_RT_HALF(+, __hadd, __hadd2)
__HIP_RT_HALF(-, __hsub, __hsub2)
__HIP_RT_HALF(*, __hmul, __hmul2)
__HIP_RT_HALF(/, __hdiv, __h2div)

__HIP_RT_INLINE __half __hfma(__half a, __half b, __half c) {
    return double(a.value) * b.value + c.value;
}
__HIP_RT_INLINE __half2 __hfma2(__half2 a, __half2 b, __half2 c) {
    return {__hfma(a.x, b.x, c.x), __hfma(a.y, b.y, c.y)};
}

#endif
