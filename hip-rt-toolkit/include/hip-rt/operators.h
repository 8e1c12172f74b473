// Arithmetic on `float4` and its kin, which HIP has and CUDA lacks.
#pragma once

namespace __hip_rt {
// Has members only for vector types, which keeps the operators away from all others.
template <class V> struct vector {};
}

#define __HIP_RT_VECTOR(V, count)                                         \
    template <> struct __hip_rt::vector<V> {                              \
        using element = decltype(V::x);                                   \
        static constexpr int size = count;                                \
    };
#define __HIP_RT_FAMILY(name) \
    __HIP_RT_VECTOR(name##1, 1) __HIP_RT_VECTOR(name##2, 2) __HIP_RT_VECTOR(name##3, 3) __HIP_RT_VECTOR(name##4, 4)
// CUDA 13 deprecates `double4` and the other 32-byte vectors, and has macros that hush both nvcc and
// the host's compiler.
#ifdef __NV_SILENCE_DEPRECATION_BEGIN
__NV_SILENCE_DEPRECATION_BEGIN
#endif
__HIP_RT_FAMILY(char) __HIP_RT_FAMILY(short) __HIP_RT_FAMILY(int) __HIP_RT_FAMILY(long) __HIP_RT_FAMILY(longlong)
__HIP_RT_FAMILY(uchar) __HIP_RT_FAMILY(ushort) __HIP_RT_FAMILY(uint) __HIP_RT_FAMILY(ulong) __HIP_RT_FAMILY(ulonglong)
__HIP_RT_FAMILY(float) __HIP_RT_FAMILY(double)
#ifdef __NV_SILENCE_DEPRECATION_END
__NV_SILENCE_DEPRECATION_END
#endif

#define __HIP_RT_FOR_VECTORS \
    template <class V, int N = __hip_rt::vector<V>::size> static __host__ __device__ __forceinline__
#define __HIP_RT_ELEMENT typename __hip_rt::vector<V>::element

__HIP_RT_FOR_VECTORS V __hip_rt_splat(__HIP_RT_ELEMENT value) {
    if constexpr (N == 1) return {value};
    else if constexpr (N == 2) return {value, value};
    else if constexpr (N == 3) return {value, value, value};
    else return {value, value, value, value};
}

#define __HIP_RT_OPERATOR(op)                                                                      \
    __HIP_RT_FOR_VECTORS V& operator op##=(V& a, const V& b) {                                     \
        a.x op##= b.x;                                                                             \
        if constexpr (N > 1) a.y op##= b.y;                                                        \
        if constexpr (N > 2) a.z op##= b.z;                                                        \
        if constexpr (N > 3) a.w op##= b.w;                                                        \
        return a;                                                                                  \
    }                                                                                              \
    __HIP_RT_FOR_VECTORS V& operator op##=(V& a, __HIP_RT_ELEMENT b) { return a op##= __hip_rt_splat<V>(b); } \
    __HIP_RT_FOR_VECTORS V operator op(V a, V b) { return a op##= b; }                             \
    __HIP_RT_FOR_VECTORS V operator op(V a, __HIP_RT_ELEMENT b) { return a op##= b; }              \
    __HIP_RT_FOR_VECTORS V operator op(__HIP_RT_ELEMENT a, V b) { return __hip_rt_splat<V>(a) op b; }

__HIP_RT_OPERATOR(+)
__HIP_RT_OPERATOR(-)
__HIP_RT_OPERATOR(*)
__HIP_RT_OPERATOR(/)

__HIP_RT_FOR_VECTORS V operator-(V a) { return a * -1; }
__HIP_RT_FOR_VECTORS bool operator==(V a, V b) {
    bool equal = a.x == b.x;
    if constexpr (N > 1) equal &= a.y == b.y;
    if constexpr (N > 2) equal &= a.z == b.z;
    if constexpr (N > 3) equal &= a.w == b.w;
    return equal;
}
__HIP_RT_FOR_VECTORS bool operator!=(V a, V b) { return !(a == b); }
