// The device side of HIP, for compilers that have no HIP headers of their own.
#pragma once

#if defined(__NVCC__) || defined(__CUDACC_RTC__)
#include <hip-rt/cuda_toolkit.h>
#else

#include <hip-rt/attributes.h>
#include <hip-rt/traits.h>
#include <stddef.h>
#include <stdint.h>

#include <hip-rt/vectors.h>
#ifdef __AMDGCN__
#include <hip-rt/amdgcn.h>
#else
#include <hip-rt/nvptx.h>
#endif
#include <hip-rt/atomics.h>
#include <hip-rt/intrinsics.h>
#include <hip-rt/math.h>
#include <hip-rt/warps.h>

#endif

// CUDA source brings its own operators for vectors.
#ifndef __HIP_RT_CUDA
#include <hip-rt/operators.h>
#endif

#define HIP_DYNAMIC_SHARED(type, name) extern __shared__ type name[];
#define hipThreadIdx_x threadIdx.x
#define hipThreadIdx_y threadIdx.y
#define hipThreadIdx_z threadIdx.z
#define hipBlockIdx_x blockIdx.x
#define hipBlockIdx_y blockIdx.y
#define hipBlockIdx_z blockIdx.z
#define hipBlockDim_x blockDim.x
#define hipBlockDim_y blockDim.y
#define hipBlockDim_z blockDim.z
#define hipGridDim_x gridDim.x
#define hipGridDim_y gridDim.y
#define hipGridDim_z gridDim.z
