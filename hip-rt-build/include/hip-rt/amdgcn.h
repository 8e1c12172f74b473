// What differs on AMD GPUs, written over clang's builtins so that no device library is needed.
#pragma once

#define __HIP_RT_THREAD(axis) __builtin_amdgcn_workitem_id_##axis()
#define __HIP_RT_BLOCK(axis) __builtin_amdgcn_workgroup_id_##axis()
#define __HIP_RT_BLOCK_DIM(axis) __builtin_amdgcn_workgroup_size_##axis()
#define __HIP_RT_GRID_DIM(axis) __builtin_amdgcn_grid_size_##axis() / __HIP_RT_BLOCK_DIM(axis)
__HIP_RT_COORDINATES(threadIdx, __HIP_RT_THREAD)
__HIP_RT_COORDINATES(blockIdx, __HIP_RT_BLOCK)
__HIP_RT_COORDINATES(blockDim, __HIP_RT_BLOCK_DIM)
__HIP_RT_COORDINATES(gridDim, __HIP_RT_GRID_DIM)

#if defined(__GFX7__) || defined(__GFX8__) || defined(__GFX9__)
static constexpr int warpSize = 64;
#else
static constexpr int warpSize = 32;
#endif

__HIP_RT_INLINE void __threadfence_block() { __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "workgroup"); }
__HIP_RT_INLINE void __threadfence() { __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "agent"); }
__HIP_RT_INLINE void __threadfence_system() { __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, ""); }

__HIP_RT_INLINE void __syncthreads() {
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
    __builtin_amdgcn_s_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

__HIP_RT_INLINE void __syncwarp(unsigned long long = ~0ull) {
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
    __builtin_amdgcn_wave_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
}

__HIP_RT_INLINE unsigned __lane_id() {
    return __builtin_amdgcn_mbcnt_hi(~0u, __builtin_amdgcn_mbcnt_lo(~0u, 0));
}

__HIP_RT_INLINE unsigned long long __ballot(int predicate) {
    constexpr int not_equal = 33;
    return __builtin_amdgcn_uicmp(predicate, 0, not_equal);
}

__HIP_RT_INLINE unsigned long long __activemask() { return __ballot(1); }
__HIP_RT_INLINE long long clock64() { return __builtin_readcyclecounter(); }

namespace __hip_rt {
// The word that `lane` passes. The lanes of a wave run in step, so none has to be waited for.
__HIP_RT_INLINE int read_lane(unsigned long long, int word, int lane) {
    return __builtin_amdgcn_ds_bpermute(lane * 4, word);
}
}

__device__ int printf(const char*, ...)
    __attribute__((unavailable("printf needs ROCm's headers and device libraries for this target")));

#if __has_include(<assert.h>)
#include <assert.h>
extern "C" __device__ inline void __assert_fail(const char*, const char*, unsigned, const char*) {
    __builtin_trap();
}
#endif
