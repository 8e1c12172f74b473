// Bit operations, and what the threads of a block do together.
#pragma once

#define __HIP_RT_CAST(name, From, To) \
    __HIP_RT_INLINE To name(From value) { return __builtin_bit_cast(To, value); }
__HIP_RT_CAST(__float_as_int, float, int)
__HIP_RT_CAST(__float_as_uint, float, unsigned)
__HIP_RT_CAST(__int_as_float, int, float)
__HIP_RT_CAST(__uint_as_float, unsigned, float)
__HIP_RT_CAST(__double_as_longlong, double, long long)
__HIP_RT_CAST(__longlong_as_double, long long, double)

__HIP_RT_INLINE unsigned __popc(unsigned x) { return __builtin_popcount(x); }
__HIP_RT_INLINE unsigned __popcll(unsigned long long x) { return __builtin_popcountll(x); }
__HIP_RT_INLINE int __clz(int x) { return x ? __builtin_clz(x) : 32; }
__HIP_RT_INLINE int __clzll(long long x) { return x ? __builtin_clzll(x) : 64; }
__HIP_RT_INLINE unsigned __ffs(int x) { return __builtin_ffs(x); }
__HIP_RT_INLINE unsigned __ffsll(long long x) { return __builtin_ffsll(x); }
__HIP_RT_INLINE unsigned __brev(unsigned x) { return __builtin_bitreverse32(x); }
__HIP_RT_INLINE unsigned long long __brevll(unsigned long long x) { return __builtin_bitreverse64(x); }
__HIP_RT_INLINE int __mul24(int a, int b) { return unsigned(a << 8 >> 8) * unsigned(b << 8 >> 8); }
__HIP_RT_INLINE unsigned __umul24(unsigned a, unsigned b) { return (a & 0xffffff) * (b & 0xffffff); }
__HIP_RT_INLINE int __mulhi(int a, int b) { return (long long)a * b >> 32; }
__HIP_RT_INLINE unsigned __umulhi(unsigned a, unsigned b) { return (unsigned long long)a * b >> 32; }
__HIP_RT_INLINE long long __mul64hi(long long a, long long b) { return (__int128)a * b >> 64; }
__HIP_RT_INLINE unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
    return (unsigned __int128)a * b >> 64;
}
__HIP_RT_INLINE unsigned __bitextract_u32(unsigned x, unsigned offset, unsigned width) {
    return x >> (offset & 31) & ((1u << (width & 31)) - 1);
}

template <class T> __HIP_RT_INLINE T __ldg(const T* p) { return *p; }
__HIP_RT_INLINE void* memcpy(void* to, const void* from, size_t n) { return __builtin_memcpy(to, from, n); }
__HIP_RT_INLINE void* memset(void* to, int byte, size_t n) { return __builtin_memset(to, byte, n); }
__HIP_RT_INLINE void abort() { __builtin_trap(); }

__HIP_RT_INLINE int __syncthreads_count(int predicate) {
    __shared__ int count;
    if (threadIdx.x + threadIdx.y + threadIdx.z == 0) count = 0;
    __syncthreads();
    if (predicate) atomicAdd(&count, 1);
    __syncthreads();
    int result = count;
    __syncthreads();
    return result;
}
__HIP_RT_INLINE int __syncthreads_or(int predicate) { return __syncthreads_count(predicate) != 0; }
__HIP_RT_INLINE int __syncthreads_and(int predicate) { return __syncthreads_count(!predicate) == 0; }
