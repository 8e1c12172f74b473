// Cooperative groups: the block, tiles of a warp, and the grid.
#pragma once

#include <hip/hip_runtime.h>

#ifdef __NVCC__
#include <cooperative_groups.h>
#else

#ifdef __HIP_RT_DEVICE_LIBRARIES
extern "C" __device__ int __ockl_grid_is_valid();
extern "C" __device__ void __ockl_grid_sync();
#endif

namespace cooperative_groups {

// A block, or consecutive threads of one warp.
class thread_group {
public:
    __device__ unsigned size() const { return threads; }
    __device__ unsigned num_threads() const { return threads; }
    __device__ unsigned thread_rank() const { return rank_in_block() % threads; }
    __device__ bool is_valid() const { return true; }
    __device__ void sync() const {
        if (is_block) __syncthreads();
        else __syncwarp(lanes());
    }

protected:
    __device__ thread_group(unsigned threads, bool is_block) : threads(threads), is_block(is_block) {}
    __HIP_RT_INLINE unsigned block_size() { return blockDim.x * blockDim.y * blockDim.z; }
    __HIP_RT_INLINE unsigned rank_in_block() {
        return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
    }
    __device__ unsigned long long lanes() const { return ~0ull >> (64 - threads) << (__lane_id() & -threads); }

private:
    unsigned threads;
    bool is_block;
    friend __device__ thread_group tiled_partition(const thread_group&, unsigned);
};

struct thread_block : thread_group {
    __device__ thread_block() : thread_group(block_size(), true) {}
    __HIP_RT_INLINE unsigned thread_rank() { return rank_in_block(); }
    __HIP_RT_INLINE dim3 group_index() { return blockIdx; }
    __HIP_RT_INLINE dim3 thread_index() { return threadIdx; }
    __HIP_RT_INLINE dim3 group_dim() { return blockDim; }
};

template <unsigned Size, class Parent = void> struct thread_block_tile : thread_group {
    static_assert(Size <= warpSize && (Size & (Size - 1)) == 0, "a tile is a power of two, up to a warp");
    __device__ explicit thread_block_tile(thread_group parent) : thread_group(Size, false), parent(parent) {}
    __device__ unsigned meta_group_rank() const { return parent.thread_rank() / Size; }
    __device__ unsigned meta_group_size() const { return (parent.size() + Size - 1) / Size; }
    template <class T> __device__ T shfl(T v, int rank) const { return __shfl_sync(lanes(), v, rank, Size); }
    template <class T> __device__ T shfl_up(T v, int n) const { return __shfl_up_sync(lanes(), v, n, Size); }
    template <class T> __device__ T shfl_down(T v, int n) const { return __shfl_down_sync(lanes(), v, n, Size); }
    template <class T> __device__ T shfl_xor(T v, int n) const { return __shfl_xor_sync(lanes(), v, n, Size); }
    __device__ __hip_rt::lane_mask ballot(int predicate) const {
        return __hip_rt::vote(lanes(), predicate) >> (__lane_id() & -Size);
    }
    __device__ int any(int predicate) const { return ballot(predicate) != 0; }
    __device__ int all(int predicate) const { return ballot(!predicate) == 0; }

private:
    thread_group parent;
};

struct grid_group {
    __HIP_RT_INLINE unsigned long long num_blocks() { return 1ull * gridDim.x * gridDim.y * gridDim.z; }
    __HIP_RT_INLINE unsigned long long block_rank() {
        return (1ull * blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
    }
    __HIP_RT_INLINE unsigned long long size() { return num_blocks() * thread_block().size(); }
    __HIP_RT_INLINE unsigned long long num_threads() { return size(); }
    __HIP_RT_INLINE unsigned long long thread_rank() {
        return block_rank() * thread_block().size() + thread_block::thread_rank();
    }

#if defined(__HIP_RT_DEVICE_LIBRARIES)
    __HIP_RT_INLINE bool is_valid() { return __ockl_grid_is_valid(); }
    __HIP_RT_INLINE void sync() { __ockl_grid_sync(); }
#elif defined(__AMDGCN__)
    static __device__ void sync()
        __attribute__((unavailable("this needs ROCm's headers and device libraries for this target")));
#else
    __HIP_RT_INLINE bool is_valid() { return workspace() != nullptr; }

    // The blocks' arrivals add up to 2^31, so the last one flips the counter's top bit.
    __HIP_RT_INLINE void sync() {
        if (!is_valid()) __builtin_trap();
        __syncthreads();
        if (thread_block::thread_rank() == 0) {
            unsigned* counter = workspace() + 1;
            unsigned share = block_rank() == 0 ? 0x80000000u - (num_blocks() - 1) : 1;
            __threadfence();
            unsigned before = atomicAdd(counter, share);
            while (((before ^ *(volatile unsigned*)counter) >> 31) == 0) {}
            __threadfence();
        }
        __syncthreads();
    }

private:
    // The driver passes this address to cooperative launches only.
    __HIP_RT_INLINE unsigned* workspace() {
        unsigned high, low;
        asm("mov.u32 %0, %%envreg1; mov.u32 %1, %%envreg2;" : "=r"(high), "=r"(low));
        return (unsigned*)((unsigned long long)high << 32 | low);
    }
#endif
};

__HIP_RT_INLINE thread_block this_thread_block() { return {}; }
__HIP_RT_INLINE grid_group this_grid() { return {}; }
inline __device__ thread_group tiled_partition(const thread_group&, unsigned size) { return {size, false}; }
template <unsigned Size> __HIP_RT_INLINE thread_block_tile<Size> tiled_partition(const thread_group& parent) {
    return thread_block_tile<Size>(parent);
}
template <class Group> __HIP_RT_INLINE void sync(const Group& group) { group.sync(); }

}

#endif
