#include <hip/hip_runtime.h>

__device__ int square(int value) { return value * value; }
