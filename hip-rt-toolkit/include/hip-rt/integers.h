// Which types the fixed-width integers are, for run-time compilers.
#pragma once

// CUDA source may include NVIDIA's C++ library, which under NVRTC defines C's types and limits.
#if defined(__CUDACC_RTC__) && !defined(__HIP_PLATFORM_NVIDIA__) && __has_include(<cuda/std/cstdint>)
#define __HIP_RT_BESIDE_CCCL
#endif

namespace std {
using int8_t = signed char;
using int16_t = short;
using int32_t = int;
using uint8_t = unsigned char;
using uint16_t = unsigned short;
using uint32_t = unsigned;

#ifdef __HIP_RT_BESIDE_CCCL
using intptr_t = long long;
using uintptr_t = unsigned long long;
#else
using intptr_t = decltype(static_cast<char*>(nullptr) - static_cast<char*>(nullptr));
using uintptr_t = decltype(sizeof 0);
#endif

// Before HIP 7, hiprtc's own header has these two.
#if !defined(__HIPCC_RTC__) || HIP_VERSION_MAJOR >= 7 || defined(__HIP_RT_OWN_HEADERS)
using int64_t = intptr_t;
using uint64_t = uintptr_t;
#endif
}
