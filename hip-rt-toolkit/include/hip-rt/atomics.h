// Atomics. As in HIP they are relaxed, and span the device unless their name ends in `_block` or `_system`.
#pragma once

#ifdef __AMDGCN__
#define __HIP_RT_RMW(op, p, v, scope) __hip_atomic_##op(p, v, __ATOMIC_RELAXED, scope)
#define __HIP_RT_EXCHANGE(p, v, scope) __HIP_RT_RMW(exchange, p, v, scope)
#define __HIP_RT_CAS(p, old, v, scope) \
    __hip_atomic_compare_exchange_strong(p, old, v, __ATOMIC_RELAXED, __ATOMIC_RELAXED, scope)
#else
#define __HIP_RT_RMW(op, p, v, scope) __atomic_##op(p, v, __ATOMIC_RELAXED)
#define __HIP_RT_EXCHANGE(p, v, scope) __HIP_RT_RMW(exchange_n, p, v, scope)
#define __HIP_RT_CAS(p, old, v, scope) \
    __atomic_compare_exchange_n(p, old, v, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED)
#endif

namespace __hip_rt {
template <class T> struct same { using type = T; };

// The unsigned integer that has the size of T.
template <unsigned Bytes> struct word;
template <> struct word<1> { using type = unsigned char; };
template <> struct word<2> { using type = unsigned short; };
template <> struct word<4> { using type = unsigned; };
template <> struct word<8> { using type = unsigned long long; };
template <class T> using bits = typename word<sizeof(T)>::type;

// Where a value lies in the word that hardware can swap. LLVM 15's own swap of 16 bits can succeed
// and say that it failed.
template <class T> struct place {
    using Word = decltype(bits<T>() + 0u);
    Word* word;
    unsigned shift;
    __device__ explicit place(T* p) {
        unsigned offset = sizeof(T) < 4 ? (size_t)p % 4 : 0;
        word = (Word*)((char*)p - offset), shift = 8 * offset;
    }
    __device__ T in(Word old) const { return __builtin_bit_cast(T, bits<T>(old >> shift)); }
    __device__ Word with(Word old, T value) const {
        return old ^ Word(bits<T>(old >> shift) ^ __builtin_bit_cast(bits<T>, value)) << shift;
    }
};
}

// Keeps the value out of template deduction, so that `atomicAdd(&a_float, 1)` works.
#define __HIP_RT_S typename __hip_rt::same<T>::type
#define __HIP_RT_ATOMIC template <class T> __HIP_RT_INLINE T
#define __HIP_RT_ATOMICS(suffix, scope)                                                          \
    __HIP_RT_ATOMIC atomicAnd##suffix(T* p, __HIP_RT_S v) { return __HIP_RT_RMW(fetch_and, p, v, scope); } \
    __HIP_RT_ATOMIC atomicOr##suffix(T* p, __HIP_RT_S v) { return __HIP_RT_RMW(fetch_or, p, v, scope); }   \
    __HIP_RT_ATOMIC atomicXor##suffix(T* p, __HIP_RT_S v) { return __HIP_RT_RMW(fetch_xor, p, v, scope); } \
    __HIP_RT_ATOMIC atomicExch##suffix(T* p, __HIP_RT_S v) {                                     \
        using B = __hip_rt::bits<T>;                                                             \
        return __builtin_bit_cast(T, __HIP_RT_EXCHANGE((B*)p, __builtin_bit_cast(B, v), scope)); \
    }                                                                                            \
    __HIP_RT_ATOMIC atomicCAS##suffix(T* p, __HIP_RT_S expected, __HIP_RT_S v) {                 \
        using B = __hip_rt::bits<T>;                                                             \
        B old = __builtin_bit_cast(B, expected);                                                 \
        __HIP_RT_CAS((B*)p, &old, __builtin_bit_cast(B, v), scope);                              \
        return __builtin_bit_cast(T, old);                                                       \
    }                                                                                            \
    template <class T, class F> __HIP_RT_INLINE T __hip_rt_update##suffix(T* p, F next) {        \
        __hip_rt::place<T> place(p);                                                             \
        auto old = __atomic_load_n(place.word, __ATOMIC_RELAXED);                                \
        while (!__HIP_RT_CAS(place.word, &old, place.with(old, next(place.in(old))), scope)) {}  \
        return place.in(old);                                                                    \
    }                                                                                            \
    __HIP_RT_ATOMIC atomicAdd##suffix(T* p, __HIP_RT_S v) {                                      \
        if constexpr (!__is_class(T)) return __HIP_RT_RMW(fetch_add, p, v, scope);               \
        else return __hip_rt_update##suffix(p, [=](T old) { return old + v; });                  \
    }                                                                                            \
    __HIP_RT_ATOMIC atomicSub##suffix(T* p, __HIP_RT_S v) { return atomicAdd##suffix(p, -v); }   \
    __HIP_RT_ATOMIC atomicMin##suffix(T* p, __HIP_RT_S v) {                                      \
        if constexpr (__is_integral(T)) return __HIP_RT_RMW(fetch_min, p, v, scope);             \
        else return __hip_rt_update##suffix(p, [=](T old) { return v < old ? v : old; });        \
    }                                                                                            \
    __HIP_RT_ATOMIC atomicMax##suffix(T* p, __HIP_RT_S v) {                                      \
        if constexpr (__is_integral(T)) return __HIP_RT_RMW(fetch_max, p, v, scope);             \
        else return __hip_rt_update##suffix(p, [=](T old) { return v > old ? v : old; });        \
    }

__HIP_RT_ATOMICS(, __HIP_MEMORY_SCOPE_AGENT)
__HIP_RT_ATOMICS(_block, __HIP_MEMORY_SCOPE_WORKGROUP)
__HIP_RT_ATOMICS(_system, __HIP_MEMORY_SCOPE_SYSTEM)

__HIP_RT_ATOMIC unsafeAtomicAdd(T* p, __HIP_RT_S v) { return atomicAdd(p, v); }

__HIP_RT_INLINE unsigned atomicInc(unsigned* p, unsigned limit) {
    return __hip_rt_update(p, [=](unsigned old) { return old >= limit ? 0 : old + 1; });
}
__HIP_RT_INLINE unsigned atomicDec(unsigned* p, unsigned limit) {
    return __hip_rt_update(p, [=](unsigned old) { return old == 0 || old > limit ? limit : old - 1; });
}
