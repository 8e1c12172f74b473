#include <hip/hip_runtime.h>

// `extern "C"` keeps the name as it is written, for `Module::function` to find.
extern "C" __global__ void square(float* out, const float* in, unsigned n) {
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[i] = in[i] * in[i];
}
