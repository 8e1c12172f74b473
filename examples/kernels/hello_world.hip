#include <hip/hip_runtime.h>

__device__ void introduce() { printf("Hello from thread %u of block %u.\n", unsigned(threadIdx.x), unsigned(blockIdx.x)); }

extern "C" __global__ void hello(unsigned* greetings) {
    introduce();
    atomicAdd(greetings, 1u);
}
