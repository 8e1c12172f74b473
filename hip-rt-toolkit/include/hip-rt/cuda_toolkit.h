// HIP's spellings of what nvcc and NVRTC already provide.
#pragma once

#define __HIP_PLATFORM_NVIDIA__ 1
#ifdef __CUDA_ARCH__
#define __HIP_DEVICE_COMPILE__ 1
#endif

#ifdef __CUDACC_RTC__
#define __HIP_RT_INLINE static __device__ __forceinline__
#define __builtin_trap __trap
namespace __hip_rt {
using lane_mask = unsigned long long;
__HIP_RT_INLINE lane_mask vote(lane_mask lanes, int predicate) { return __ballot_sync(lanes, predicate); }
}
#else
#include <assert.h>
#include <stdint.h>
#include <stdio.h>
#endif

using hipTextureObject_t = unsigned long long;
using hipSurfaceObject_t = unsigned long long;

// As in HIP's own NVIDIA headers, every lane that has not returned must take part.
#define __shfl(...) __shfl_sync(~0u, __VA_ARGS__)
#define __shfl_up(...) __shfl_up_sync(~0u, __VA_ARGS__)
#define __shfl_down(...) __shfl_down_sync(~0u, __VA_ARGS__)
#define __shfl_xor(...) __shfl_xor_sync(~0u, __VA_ARGS__)
#define __ballot(predicate) static_cast<unsigned long long>(__ballot_sync(~0u, predicate))

// CUDA's headers use these two names for other things, so they cannot be macros.
template <class T> __device__ __forceinline__ int __any(T predicate) { return __any_sync(~0u, predicate != 0); }
template <class T> __device__ __forceinline__ int __all(T predicate) { return __all_sync(~0u, predicate != 0); }

static __device__ __forceinline__ unsigned __lane_id() {
    unsigned lane;
    asm("mov.u32 %0, %%laneid;" : "=r"(lane));
    return lane;
}

static __device__ __forceinline__ unsigned __bitextract_u32(unsigned x, unsigned offset, unsigned width) {
    unsigned field;
    asm("bfe.u32 %0, %1, %2, %3;" : "=r"(field) : "r"(x), "r"(offset & 31), "r"(width & 31));
    return field;
}
