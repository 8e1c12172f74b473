#include <hip/hip_runtime.h>

extern "C" __global__ void bits_8_to_11(const unsigned* input, unsigned* output, size_t n) {
    const size_t stride = size_t(gridDim.x) * blockDim.x;
    for (size_t i = size_t(blockIdx.x) * blockDim.x + threadIdx.x; i < n; i += stride) {
        output[i] = __bitextract_u32(input[i], 8, 4);
    }
}
