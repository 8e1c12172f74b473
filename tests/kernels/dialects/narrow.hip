// HIP's bfloat16 and fp8.
#include <hip/hip_bf16.h>
#include <hip/hip_fp16.h>
#include <hip/hip_fp8.h>

#define NAME(name) __hip_##name
#define CONSTANT(name) __HIP_##name
#include "narrow.h"

#ifndef __HIP_PLATFORM_NVIDIA__
extern "C" __global__ void fnuz(const float* x, float* out) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    __hip_fp8_e4m3_fnuz four = x[i];
    __hip_fp8_e5m2_fnuz five = x[i];
    float row[] = {float(four.__x), four, float(five.__x), five};
    for (int n = 0; n < 4; n++) out[4 * i + n] = row[n];
}
#endif
