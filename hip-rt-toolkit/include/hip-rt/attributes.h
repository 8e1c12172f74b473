// HIP's keywords, as clang's attributes.
#pragma once

#define __HIP_RT_OWN_HEADERS 1

#define __host__ __attribute__((host))
#define __device__ __attribute__((device))
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define __forceinline__ inline __attribute__((always_inline))
// Later clangs have this keyword. Empty, it is also harmless in `__attribute__((__noinline__))`.
#if __is_identifier(__noinline__)
#define __noinline__
#endif
#define __align__(bytes) __attribute__((aligned(bytes)))

#ifdef __AMDGCN__
#define __HIP_PLATFORM_AMD__ 1
#define __managed__ __attribute__((managed))
#define __hip_rt_first(first, ...) first
#define __launch_bounds__(...) \
    __attribute__((amdgpu_flat_work_group_size(1, __hip_rt_first(__VA_ARGS__, 0))))
#else
#define __HIP_PLATFORM_NVIDIA__ 1
#define __HIP_DEVICE_COMPILE__ 1
// Clang has no managed variables in CUDA. The host reaches globals by copying, so these do.
#define __managed__ __attribute__((device))
#define __launch_bounds__(...) __attribute__((launch_bounds(__VA_ARGS__)))
#endif

#define __HIP_RT_INLINE static __device__ __forceinline__
