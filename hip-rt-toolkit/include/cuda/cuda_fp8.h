// Floats of 8 bits, in the two formats of the Open Compute Project.
#pragma once

#include <cuda_bf16.h>

enum __nv_fp8_interpretation_t { __NV_E4M3, __NV_E5M2 };
enum __nv_saturation_t { __NV_NOSAT, __NV_SATFINITE };

#define __HIP_RT_FP8(name) __nv_##name
#define __HIP_RT_EXPLICIT explicit
#include <hip-rt/float8.h>
