// Half precision.
#pragma once

#include <hip/hip_runtime.h>

#if defined(__NVCC__) || defined(__CUDACC_RTC__)
#include <cuda_fp16.h>
#else

struct __half_raw { unsigned short x; };
struct alignas(4) __half2_raw { unsigned short x, y; };

struct __half {
    __fp16 value;
    __half() = default;
    template <class T, class = __hip_rt::if_number<T>> __HIP_RT_MEMBER constexpr __half(T x) : value(x) {}
    template <class T, __hip_rt::if_narrow<T>* = nullptr> __HIP_RT_MEMBER explicit __half(T x) : value(float(x)) {}
    __HIP_RT_MEMBER __half(__half_raw raw) { __builtin_memcpy(&value, &raw, 2); }
    __HIP_RT_MEMBER constexpr operator float() const { return value; }
    __HIP_RT_MEMBER operator __half_raw() const { return __builtin_bit_cast(__half_raw, *this); }
};
__HIP_RT_NARROW(__half)

struct alignas(4) __half2 {
    __half x, y;
    __half2() = default;
    __HIP_RT_MEMBER constexpr __half2(__half x, __half y) : x(x), y(y) {}
    __HIP_RT_MEMBER __half2(__half2_raw raw) : x(__half_raw{raw.x}), y(__half_raw{raw.y}) {}
    __HIP_RT_MEMBER operator __half2_raw() const { return __builtin_bit_cast(__half2_raw, *this); }
};
using half = __half;
using half2 = __half2;

namespace __hip_rt {
__HIP_RT_YIELDING __half fused(__half a, __half b, __half c) {
#ifdef __AMDGCN__
    return float(__builtin_fmaf16(a.value, b.value, c.value));
#else
    return double(a.value) * b.value + c.value;
#endif
}
}

__HIP_RT_YIELDING __half2 __half2half2(__half x) { return {x, x}; }

#define __HIP_RT_T __half
#define __HIP_RT_T2 __half2
#define __HIP_RT_NAME(before, after) before##half##after
#include <hip-rt/float16.h>

#endif
