// One source, built for a GPU and for the host, whose results must agree.
//
//     KERNEL(sums) { SAME(t.own.w[0] + t.own.w[1]); }
//
// A source that needs HIP's API defines WITH_HIP first. The others compile ten times sooner.
#pragma once

typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;
typedef signed char i8;
typedef short i16;
typedef int i32;
typedef long long i64;
typedef _Float16 f16;
typedef float f32;
typedef double f64;
template <class T, int N> using vec = T __attribute__((ext_vector_type(N)));

// The same as in twin.rs and inputs.rs.
constexpr u32 BLOCKS = 2, BLOCK = 128, THREADS = BLOCKS * BLOCK, WORK_BYTES = 1 << 17;
struct Inputs {
    u64 w[4];
    f64 d[4];
    f32 f[4];
    f16 h[4];
};

#ifdef __HIP__
#include "device.h"
#else
#include "host.h"
#endif

#define NOINLINE DEVICE __attribute__((noinline))

template <class To, class From> DEVICE To as(From value) { return __builtin_bit_cast(To, value); }

// What is compared. All NaNs are equal, since neither C++ nor LLVM says which one results.
template <class T> DEVICE u64 bits(T value) { return (u64)value; }
DEVICE u64 bits(f16 value) { return value != value ? 0x7e00 : as<u16>(value); }
DEVICE u64 bits(f32 value) { return value != value ? 0x7fc00000 : as<u32>(value); }
DEVICE u64 bits(f64 value) { return value != value ? 0x7ff8ull << 48 : as<u64>(value); }
template <class T, int N> DEVICE u64 bits(vec<T, N> value) {
    u64 mixed = 0;
    for (int i = 0; i < N; i++) mixed = (mixed << 16 | mixed >> 48) ^ bits((T)value[i]);
    return mixed;
}

// Numbers the floats in order, so that a difference counts units in the last place.
template <class T> DEVICE u64 ordinal(T value) {
    u64 sign = 1ull << (sizeof(T) * 8 - 1), magnitude = bits(value) & ~sign;
    return (1ull << 63) + (bits(value) & sign ? -magnitude : magnitude);
}

struct Thread {
    const Inputs *all; // One for each thread of the grid.
    u64 *out;
    u8 *work; // WORK_BYTES of global memory for this block, zero at first.
    u32 id, block;
    const Inputs &own = all[block * BLOCK + id];
    const Inputs &common = all[block]; // Uniform, so scalar instructions compute with it.
    u32 slot = 0;

    MEMBER u32 lane() const { return id % WAVE; }

    MEMBER void put(u64 value, u32 line, u32 tolerance) {
        record(out, slot++ * THREADS + block * BLOCK + id, value, line, tolerance);
    }
};

// Both builds give the same bits.
#define SAME(...) t.put(bits(__VA_ARGS__), __LINE__, 0)
// The GPU's `actual` has the bits of the host's `model`.
#define MODEL(actual, model) SAME((decltype(model))ON_GPU(actual, model))
// The GPU's `actual` is within `ulps` of the host's `model`, rounded to T.
#define NEAR(T, ulps, actual, model) t.put(ordinal((T)ON_GPU(actual, model)), __LINE__, ulps)

#define KERNEL(name)                                                                               \
    DEVICE __attribute__((always_inline)) void name##_body(Thread &t);                             \
    ENTRY(name, name##_body)                                                                       \
    DEVICE void name##_body(Thread &t)

// Every thread of the block calls this, and gets the values of its own wave by lane.
template <class T> DEVICE const T *publish(Thread &t, T value) {
    SHARED T values[BLOCK];
    barrier();
    values[t.id] = value;
    barrier();
    return values + (t.id - t.lane());
}
