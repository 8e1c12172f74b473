// Every atomic operation, on LDS, global and flat addresses.
// options: -munsafe-fp-atomics
#include "defined.h"

#define RELAXED __ATOMIC_RELAXED

template <class T> DEVICE T swap_if(T *cell, T expected, T value) {
    __atomic_compare_exchange(cell, &expected, &value, false, RELAXED, RELAXED);
    return expected;
}

// An update through a loop of compare-and-swap, as people write by hand.
template <class T> DEVICE void multiply(T *cell, T factor) {
    T old = __atomic_load_n(cell, RELAXED);
    while (!__atomic_compare_exchange_n(cell, &old, (T)((u64)old * factor), true, __ATOMIC_ACQ_REL, RELAXED)) {}
}

#ifdef __HIP__
#define FETCH(operation, cell, value) __hip_atomic_fetch_##operation(cell, value, RELAXED, __HIP_MEMORY_SCOPE_AGENT)
#else
#define FETCH(operation, cell, value) ATOMIC(operation, cell, value)
#endif

// `cells` has one element for each thread.
#define ALONE(start, ...)                                                                          \
    cells[t.id] = start;                                                                           \
    SAME(__VA_ARGS__);                                                                             \
    SAME(cells[t.id])
#define TOGETHER(start, ...)                                                                       \
    cells[t.id] = start;                                                                           \
    barrier();                                                                                     \
    __VA_ARGS__;                                                                                   \
    barrier();                                                                                     \
    SAME(cells[t.id])
#define INLINE DEVICE __attribute__((always_inline))

template <class T> INLINE void integers(Thread &t, T *cells) {
    T a = t.own.w[0], b = t.own.w[1], *own = cells + t.id, *crowded = cells + t.own.w[2] % 5;
    ALONE(a, FETCH(add, own, b));
    ALONE(a, ATOMIC(sub, own, b));
    ALONE(a, FETCH(and, own, b));
    ALONE(a, FETCH(or, own, b));
    ALONE(a, FETCH(xor, own, b));
    ALONE(a, FETCH(min, own, b));
    ALONE(a, FETCH(max, own, b));
    ALONE(a, __atomic_exchange_n(own, b, __ATOMIC_SEQ_CST));
    ALONE(a, swap_if(own, b % 2 ? a : b, (T)~b));
    TOGETHER(a, FETCH(add, crowded, b); FETCH(add, cells + 7, b); FETCH(add, cells + 8, (T)1));
    TOGETHER(a, FETCH(min, crowded, b); FETCH(max, cells + 7, b); FETCH(xor, cells + 8, b));
    TOGETHER(a, multiply(crowded, (T)(b | 1)));
}

template <class T> INLINE void floats(Thread &t, T *cells) {
    // Sums of these are exact in any order, and never denormal, which some atomics flush.
    T a = (i16)t.own.w[0] * (T)0.25, b = (i8)t.own.w[1] + (T)0.5, *own = cells + t.id;
    ALONE(a, FETCH(add, own, b));
    TOGETHER(a, FETCH(add, cells + t.own.w[2] % 5, b); FETCH(add, cells + 7, b));
#if __clang_major__ >= 19
    ALONE(a, FETCH(min, own, b));
    TOGETHER(a, FETCH(max, cells + t.own.w[2] % 5, b));
#else
    ALONE(a, (*own = minimum(a, b), a));
    T *crowded = cells + t.own.w[2] % 5;
    TOGETHER(a, for (T old = 1e9, seen; (seen = swap_if(crowded, old, maximum(old, b))) != old;) old = seen);
#endif
}

INLINE void counters(Thread &t, u32 *cells) {
    u32 a = t.own.w[0] % 5, limit = t.own.w[1] % 5, *own = cells + t.id;
    ALONE(a, ON_GPU(__builtin_amdgcn_atomic_inc32(own, limit, RELAXED, "agent"), (*own = a >= limit ? 0 : a + 1, a)));
    ALONE(a, ON_GPU(__builtin_amdgcn_atomic_dec32(own, limit, RELAXED, "agent"), (*own = a == 0 || a > limit ? limit : a - 1, a)));
}

// Each thread's ticket is its own, and together they are 0, 1, 2 and so on.
INLINE void tickets(Thread &t, u32 *cells) {
    TOGETHER(0, u32 ticket = FETCH(add, cells, 1u); if (ticket != 0) cells[ticket] = ticket);
}

// The compiler cannot tell which memory the third pointer is in.
#define EVERYWHERE(name, test, T)                                                                  \
    KERNEL(name) {                                                                                 \
        SHARED T shared[BLOCK];                                                                    \
        test(t, shared);                                                                           \
        test(t, (T *)t.work);                                                                      \
        test(t, t.block ? shared : (T *)t.work);                                                   \
    }

EVERYWHERE(of_u32, integers, u32)
EVERYWHERE(of_i32, integers, i32)
EVERYWHERE(of_u64, integers, u64)
EVERYWHERE(of_i64, integers, i64)
EVERYWHERE(of_f32, floats, f32)
EVERYWHERE(of_f64, floats, f64)
EVERYWHERE(wrapping, counters, u32)
EVERYWHERE(in_turn, tickets, u32)
