#include <hip/hip_runtime.h>

// Below the line above, this is a CUDA kernel as it stands.
template <class T> __global__ void square(const T* input, T* output, size_t n) {
    const size_t stride = size_t(gridDim.x) * blockDim.x;
    for (size_t i = size_t(blockIdx.x) * blockDim.x + threadIdx.x; i < n; i += stride) {
        output[i] = input[i] * input[i];
    }
}

// No C++ launches it, so the instance has to be asked for.
template __global__ void square(const float*, float*, size_t);
