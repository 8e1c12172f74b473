// What differs on NVIDIA GPUs, written over clang's builtins so that no CUDA toolkit is needed.
#pragma once

#define __HIP_RT_THREAD(axis) __nvvm_read_ptx_sreg_tid_##axis()
#define __HIP_RT_BLOCK(axis) __nvvm_read_ptx_sreg_ctaid_##axis()
#define __HIP_RT_BLOCK_DIM(axis) __nvvm_read_ptx_sreg_ntid_##axis()
#define __HIP_RT_GRID_DIM(axis) __nvvm_read_ptx_sreg_nctaid_##axis()
__HIP_RT_COORDINATES(threadIdx, __HIP_RT_THREAD)
__HIP_RT_COORDINATES(blockIdx, __HIP_RT_BLOCK)
__HIP_RT_COORDINATES(blockDim, __HIP_RT_BLOCK_DIM)
__HIP_RT_COORDINATES(gridDim, __HIP_RT_GRID_DIM)

static constexpr int warpSize = 32;

// `__syncthreads` is one of clang's builtins.
__HIP_RT_INLINE void __threadfence_block() { __nvvm_membar_cta(); }
__HIP_RT_INLINE void __threadfence() { __nvvm_membar_gl(); }
__HIP_RT_INLINE void __threadfence_system() { __nvvm_membar_sys(); }
__HIP_RT_INLINE void __syncwarp(unsigned long long lanes = ~0ull) { __nvvm_bar_warp_sync(lanes); }
__HIP_RT_INLINE unsigned __lane_id() { return __nvvm_read_ptx_sreg_laneid(); }

namespace __hip_rt {
#ifdef __HIP_RT_CUDA
using lane_mask = unsigned;
#else
using lane_mask = unsigned long long;
#endif

// Both wait until all of `lanes` have arrived.
__HIP_RT_INLINE lane_mask vote(lane_mask lanes, int predicate) { return __nvvm_vote_ballot_sync(lanes, predicate); }
__HIP_RT_INLINE int read_lane(lane_mask lanes, int word, int lane) {
    return __nvvm_shfl_sync_idx_i32(lanes, word, lane, warpSize - 1);
}
}

__HIP_RT_INLINE __hip_rt::lane_mask __activemask() {
    unsigned lanes;
    asm volatile("activemask.b32 %0;" : "=r"(lanes));
    return lanes;
}

// As in HIP's own NVIDIA headers, every lane that has not returned must take part.
__HIP_RT_INLINE __hip_rt::lane_mask __ballot(int predicate) { return __hip_rt::vote(-1, predicate); }

__HIP_RT_INLINE long long clock64() { return __nvvm_read_ptx_sreg_clock64(); }

// The driver supplies these. Clang turns a call of `printf` into one of `vprintf`.
extern "C" {
__device__ int printf(const char*, ...);
__device__ int vprintf(const char*, const char*);
__device__ void* malloc(size_t);
__device__ void free(void*);
__device__ void __assertfail(const char*, const char*, unsigned, const char*, size_t);
}

#if __has_include(<assert.h>)
#include <assert.h>
extern "C" __device__ inline void __assert_fail(const char* condition, const char* file,
                                                unsigned line, const char* function) {
    __assertfail(condition, file, line, function, sizeof(char));
}
#endif

using hipTextureObject_t = unsigned long long;
using hipSurfaceObject_t = unsigned long long;

namespace __hip_rt {
// A fetch gives four 32-bit channels, of which the element type takes the first few.
template <class T> struct texel {
    __HIP_RT_INLINE T from(uint4 channels) {
        if constexpr (__is_same(T, float)) return __builtin_bit_cast(float, channels.x);
        else return T(channels.x);
    }
};
template <class T, unsigned N> struct texel<HIP_vector_type<T, N>> {
    __HIP_RT_INLINE HIP_vector_type<T, N> from(uint4 channels) {
        HIP_vector_type<T, N> value{texel<T>::from(channels)};
        if constexpr (N > 1) value.y = texel<T>::from({channels.y});
        if constexpr (N > 2) value.z = texel<T>::from({channels.z});
        if constexpr (N > 3) value.w = texel<T>::from({channels.w});
        return value;
    }
};
template <class T> constexpr bool is_float = __is_same(T, float);
template <class T, unsigned N> constexpr bool is_float<HIP_vector_type<T, N>> = is_float<T>;
}

#define __HIP_RT_TEX(shape, channel, coordinate, operands, ...)                               \
    asm volatile("tex." shape ".v4." channel "." coordinate " {%0, %1, %2, %3}, [%4, " operands "];" \
                 : "=r"(c.x), "=r"(c.y), "=r"(c.z), "=r"(c.w) : "l"(texture), __VA_ARGS__)
#define __HIP_RT_FETCH(shape, ...)                                                    \
    uint4 c;                                                                          \
    if constexpr (__hip_rt::is_float<T>) __HIP_RT_TEX(shape, "f32", __VA_ARGS__);     \
    else __HIP_RT_TEX(shape, "u32", __VA_ARGS__);                                     \
    return __hip_rt::texel<T>::from(c);

template <class T> __HIP_RT_INLINE T tex1Dfetch(hipTextureObject_t texture, int x) {
    __HIP_RT_FETCH("1d", "s32", "{%5}", "r"(x))
}
template <class T> __HIP_RT_INLINE T tex1D(hipTextureObject_t texture, float x) {
    __HIP_RT_FETCH("1d", "f32", "{%5}", "f"(x))
}
template <class T> __HIP_RT_INLINE T tex2D(hipTextureObject_t texture, float x, float y) {
    __HIP_RT_FETCH("2d", "f32", "{%5, %6}", "f"(x), "f"(y))
}
template <class T> __HIP_RT_INLINE T tex2DLayered(hipTextureObject_t texture, float x, float y, int layer) {
    __HIP_RT_FETCH("a2d", "f32", "{%5, %6, %7, %7}", "r"(layer), "f"(x), "f"(y))
}
template <class T> __HIP_RT_INLINE T tex3D(hipTextureObject_t texture, float x, float y, float z) {
    __HIP_RT_FETCH("3d", "f32", "{%5, %6, %7, %7}", "f"(x), "f"(y), "f"(z))
}

// Surfaces of 32-bit elements. `x` counts bytes.
template <class T> __HIP_RT_INLINE void surf2Dwrite(T value, hipSurfaceObject_t surface, int x, int y) {
    asm volatile("sust.b.2d.b32.trap [%0, {%1, %2}], {%3};"
                 :: "l"(surface), "r"(x), "r"(y), "r"(__builtin_bit_cast(unsigned, value)) : "memory");
}
template <class T> __HIP_RT_INLINE void surf2Dread(T* value, hipSurfaceObject_t surface, int x, int y) {
    unsigned word;
    asm volatile("suld.b.2d.b32.trap {%0}, [%1, {%2, %3}];"
                 : "=r"(word) : "l"(surface), "r"(x), "r"(y) : "memory");
    *value = __builtin_bit_cast(T, word);
}
