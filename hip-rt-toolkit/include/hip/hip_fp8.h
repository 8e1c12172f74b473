// Floats of 8 bits, over our own headers or a vendor's that lack them.
#pragma once

#include <hip/hip_bf16.h>
#include <hip/hip_fp16.h>

#if defined(__NVCC__) || defined(__CUDACC_RTC__)
#include <cuda_fp8.h>
#define __HIP_RT_ALIAS(name) using __hip_##name = __nv_##name;
__HIP_RT_ALIAS(fp8_e4m3) __HIP_RT_ALIAS(fp8x2_e4m3) __HIP_RT_ALIAS(fp8x4_e4m3)
__HIP_RT_ALIAS(fp8_e5m2) __HIP_RT_ALIAS(fp8x2_e5m2) __HIP_RT_ALIAS(fp8x4_e5m2)
__HIP_RT_ALIAS(fp8_storage_t) __HIP_RT_ALIAS(fp8x2_storage_t) __HIP_RT_ALIAS(fp8x4_storage_t)
__HIP_RT_ALIAS(fp8_interpretation_t) __HIP_RT_ALIAS(saturation_t)
#define __HIP_E4M3 __NV_E4M3
#define __HIP_E5M2 __NV_E5M2
#define __HIP_NOSAT __NV_NOSAT
#define __HIP_SATFINITE __NV_SATFINITE
#define __hip_cvt_float_to_fp8 __nv_cvt_float_to_fp8
#define __hip_cvt_float2_to_fp8x2 __nv_cvt_float2_to_fp8x2
#define __hip_cvt_fp8_to_halfraw __nv_cvt_fp8_to_halfraw
#define __hip_cvt_fp8x2_to_halfraw2 __nv_cvt_fp8x2_to_halfraw2
#else

enum __hip_fp8_interpretation_t { __HIP_E4M3, __HIP_E5M2, __HIP_E4M3_FNUZ, __HIP_E5M2_FNUZ };
enum __hip_saturation_t { __HIP_NOSAT, __HIP_SATFINITE };

#ifndef __HIP_RT_OWN_HEADERS
__HIP_RT_NARROW(__half)
#endif

#define __HIP_RT_FP8(name) __hip_##name
#define __HIP_RT_EXPLICIT
#include <hip-rt/float8.h>
__HIP_RT_FLOAT8(e4m3_fnuz, __HIP_E4M3_FNUZ)
__HIP_RT_FLOAT8(e5m2_fnuz, __HIP_E5M2_FNUZ)

#endif
