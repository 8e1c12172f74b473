// The fixed-width integers, and their limits.
#pragma once

#include <hip-rt/integers.h>

#ifdef __HIP_RT_BESIDE_CCCL
#include <cuda/std/cstdint>
#else

#define __HIP_RT_GLOBAL(name) using std::name##_t; using std::u##name##_t;
#define __HIP_RT_SAME(name, bits)                                                              \
    namespace std { using name##_t = int##bits##_t; using u##name##_t = uint##bits##_t; }      \
    __HIP_RT_GLOBAL(name)
#define __HIP_RT_WIDTH(bits) __HIP_RT_GLOBAL(int##bits) __HIP_RT_SAME(int_least##bits, bits)
__HIP_RT_WIDTH(8) __HIP_RT_WIDTH(16) __HIP_RT_WIDTH(32) __HIP_RT_WIDTH(64) __HIP_RT_GLOBAL(intptr)
__HIP_RT_SAME(int_fast8, 8) __HIP_RT_SAME(int_fast16, 64) __HIP_RT_SAME(int_fast32, 64)
__HIP_RT_SAME(int_fast64, 64) __HIP_RT_SAME(intmax, 64)

#define INT8_MIN (-INT8_MAX - 1)
#define INT8_MAX 0x7f
#define UINT8_MAX 0xff
#define INT8_C(x) x
#define UINT8_C(x) x
#define INT16_MIN (-INT16_MAX - 1)
#define INT16_MAX 0x7fff
#define UINT16_MAX 0xffff
#define INT16_C(x) x
#define UINT16_C(x) x
#define INT32_MIN (-INT32_MAX - 1)
#define INT32_MAX 0x7fffffff
#define UINT32_MAX 0xffffffffu
#define INT32_C(x) x
#define UINT32_C(x) x##u
#define INT64_MIN (-INT64_MAX - 1)
#define INT64_MAX 0x7fffffffffffffffll
#define UINT64_MAX 0xffffffffffffffffull
#define INT64_C(x) x##ll
#define UINT64_C(x) x##ull
#define INTPTR_MAX INT64_MAX
#define UINTPTR_MAX UINT64_MAX
#define PTRDIFF_MAX INT64_MAX
#define SIZE_MAX UINT64_MAX

#endif
