// The GPU's side of twin.h.
#pragma once

#if defined(WITH_HIP) && !defined(__HIPCC_RTC__)
#include <hip/hip_runtime.h>
#endif

#define MEMBER __attribute__((device))
#define DEVICE static inline MEMBER
#define SHARED __attribute__((shared))
#define GLOBAL __attribute__((device))
#define CONSTANT __attribute__((constant))

#define ON_GPU(actual, model) (actual)
#if defined(__gfx90a__)
#define GFX 90
#elif defined(__gfx942__) || defined(__gfx9_4_generic__)
#define GFX 94
#elif defined(__gfx950__)
#define GFX 95
#elif defined(__gfx1030__) || defined(__GFX10__)
#define GFX 103
#elif defined(__GFX11__)
#define GFX 110
#else
#define GFX 120
#endif

DEVICE void barrier() {
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
    __builtin_amdgcn_s_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

DEVICE void record(u64 *out, u32 index, u64 value, u32, u32) { out[index] = value; }

#define ENTRY(name, body)                                                                          \
    extern "C" __attribute__((global)) void name(const Inputs *__restrict all,                     \
                                                 u64 *__restrict out, u8 *__restrict work) {       \
        u32 block = __builtin_amdgcn_workgroup_id_x();                                             \
        Thread t{all, out, work + block * WORK_BYTES, __builtin_amdgcn_workitem_id_x(), block};    \
        body(t);                                                                                   \
    }
