// bfloat16, over our own headers or a vendor's that lack it.
#pragma once

#include <hip/hip_runtime.h>

#if defined(__NVCC__) || defined(__CUDACC_RTC__)
#include <cuda_bf16.h>
using __hip_bfloat16 = __nv_bfloat16;
using __hip_bfloat162 = __nv_bfloat162;
using __hip_bfloat16_raw = __nv_bfloat16_raw;
using __hip_bfloat162_raw = __nv_bfloat162_raw;
#else

#include <hip-rt/traits.h>

// Kernels' mangled names have the structs' names in them, so an alias would not do.
#ifdef __HIP_RT_CUDA
#define __hip_bfloat16 __nv_bfloat16
#define __hip_bfloat162 __nv_bfloat162
#define __hip_bfloat16_raw __nv_bfloat16_raw
#define __hip_bfloat162_raw __nv_bfloat162_raw
#endif

namespace __hip_rt {
__HIP_RT_ANYWHERE constexpr unsigned short bfloat16_bits(float x) {
    unsigned bits = __builtin_bit_cast(unsigned, x);
    return x != x ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

// An inexact `float` on the way gets an odd last bit, which keeps it from looking like a tie.
__HIP_RT_ANYWHERE constexpr unsigned short bfloat16_bits(double x) {
    float nearest = x;
    unsigned bits = __builtin_bit_cast(unsigned, nearest) - (x < 0 ? nearest < x : nearest > x);
    return bfloat16_bits(__builtin_bit_cast(float, bits | (nearest != x)));
}

template <class T> __HIP_RT_ANYWHERE constexpr unsigned short bfloat16_bits(T x) {
    return sizeof(T) < 4 ? bfloat16_bits(float(x)) : bfloat16_bits(double(x));
}
}

struct __hip_bfloat16_raw { unsigned short x; };
struct alignas(4) __hip_bfloat162_raw { unsigned short x, y; };

struct __hip_bfloat16 {
    unsigned short __x;
    __hip_bfloat16() = default;
    template <class T, class = __hip_rt::if_number<T>>
    __HIP_RT_MEMBER constexpr __hip_bfloat16(T x) : __x(__hip_rt::bfloat16_bits(x)) {}
    template <class T, __hip_rt::if_narrow<T>* = nullptr>
    __HIP_RT_MEMBER explicit __hip_bfloat16(T x) : __hip_bfloat16(float(x)) {}
    __HIP_RT_MEMBER constexpr __hip_bfloat16(__hip_bfloat16_raw raw) : __x(raw.x) {}
    __HIP_RT_MEMBER constexpr operator float() const { return __builtin_bit_cast(float, unsigned(__x) << 16); }
    __HIP_RT_MEMBER constexpr operator __hip_bfloat16_raw() const { return {__x}; }
};
__HIP_RT_NARROW(__hip_bfloat16)

struct alignas(4) __hip_bfloat162 {
    __hip_bfloat16 x, y;
    __hip_bfloat162() = default;
    __HIP_RT_MEMBER constexpr __hip_bfloat162(__hip_bfloat16 x, __hip_bfloat16 y) : x(x), y(y) {}
    __HIP_RT_MEMBER constexpr __hip_bfloat162(__hip_bfloat162_raw raw)
        : x(__hip_bfloat16_raw{raw.x}), y(__hip_bfloat16_raw{raw.y}) {}
    __HIP_RT_MEMBER constexpr operator __hip_bfloat162_raw() const { return {x.__x, y.__x}; }
};

namespace __hip_rt {
__HIP_RT_YIELDING __hip_bfloat16 fused(__hip_bfloat16 a, __hip_bfloat16 b, __hip_bfloat16 c) {
    return __builtin_fma(float(a), float(b), float(c));
}
}

__HIP_RT_YIELDING __hip_bfloat162 __bfloat162bfloat162(__hip_bfloat16 x) { return {x, x}; }

#define __HIP_RT_T __hip_bfloat16
#define __HIP_RT_T2 __hip_bfloat162
#define __HIP_RT_NAME(before, after) before##bfloat16##after
#include <hip-rt/float16.h>

#endif
