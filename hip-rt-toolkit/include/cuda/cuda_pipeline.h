// Copies into shared memory that CUDA may finish later. These finish at once, so no wait is needed.
#pragma once

__HIP_RT_INLINE void __pipeline_memcpy_async(void* to, const void* from, size_t bytes, size_t zeros = 0) {
    __builtin_memcpy(to, from, bytes - zeros);
    __builtin_memset((char*)to + bytes - zeros, 0, zeros);
}
__HIP_RT_INLINE void __pipeline_commit() {}
__HIP_RT_INLINE void __pipeline_wait_prior(size_t) {}
