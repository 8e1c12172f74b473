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

// In CUDA source, each half of a wave of 64 is a warp.
#if (defined(__GFX7__) || defined(__GFX8__) || defined(__GFX9__)) && !defined(__HIP_RT_CUDA)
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

namespace __hip_rt {
__HIP_RT_INLINE unsigned lane_in_wave() { return __builtin_amdgcn_mbcnt_hi(~0u, __builtin_amdgcn_mbcnt_lo(~0u, 0)); }

#ifdef __HIP_RT_CUDA
using lane_mask = unsigned;
__HIP_RT_INLINE unsigned start_of_warp() { return lane_in_wave() & 32; }
#else
using lane_mask = unsigned long long;
__HIP_RT_INLINE unsigned start_of_warp() { return 0; }
#endif

// The lanes of a wave run in step, so neither of these has to wait for `lanes`.
__HIP_RT_INLINE lane_mask vote(lane_mask lanes, int predicate) {
    constexpr int not_equal = 33;
    return __builtin_amdgcn_uicmp(predicate, 0, not_equal) >> start_of_warp() & lanes;
}
__HIP_RT_INLINE int read_lane(lane_mask, int word, int lane) {
    return __builtin_amdgcn_ds_bpermute((start_of_warp() + lane) * 4, word);
}
}

__HIP_RT_INLINE unsigned __lane_id() { return __hip_rt::lane_in_wave() - __hip_rt::start_of_warp(); }
__HIP_RT_INLINE __hip_rt::lane_mask __ballot(int predicate) { return __hip_rt::vote(-1, predicate); }
__HIP_RT_INLINE __hip_rt::lane_mask __activemask() { return __ballot(1); }
__HIP_RT_INLINE long long clock64() { return __builtin_readcyclecounter(); }

#ifdef __HIP_RT_DEVICE_LIBRARIES
extern "C" __device__ int printf(const char*, ...);
#else
__device__ int printf(const char*, ...)
    __attribute__((unavailable("printf needs ROCm's headers and device libraries for this target")));
#endif

#if __has_include(<assert.h>)
#include <assert.h>
extern "C" __device__ inline void __assert_fail(const char*, const char*, unsigned, const char*) {
    __builtin_trap();
}
#endif
