// What nvcc gives a `.cu` file before its first line.
#pragma once

#define __HIP_RT_CUDA 1
#include <hip/hip_runtime.h>
#include <hip-rt/cuda_host.h>
#include <hip-rt/cuda_intrinsics.h>

#include <limits.h>
#if __has_include(<stdio.h>)
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#endif

// A source that serves both vendors must take its CUDA branches, whose warps have 32 lanes.
#undef __HIPCC__
#undef __HIPCC_RTC__
#undef __HIP_DEVICE_COMPILE__
#undef __HIP_PLATFORM_AMD__
#undef __HIP_PLATFORM_NVIDIA__

#define __CUDACC__ 1
#define __CUDACC_VER_MAJOR__ 12
#define __CUDACC_VER_MINOR__ 4
#define __CUDACC_VER_BUILD__ 0
#define CUDA_VERSION 12040
#define CUDART_VERSION 12040
// The first with fp8, and the last before thread block clusters.
#ifndef __CUDA_ARCH__
#define __CUDA_ARCH__ 890
#endif

#define __grid_constant__
#define __builtin_align__ __align__
