// Kernels whose launches are traced and recorded.
#include <hip/hip_runtime.h>

__device__ unsigned launches;
__constant__ float offset;
__device__ unsigned* counter = &launches;

struct Window {
    const float* data;
    float2 weights;
};

namespace filter {
template <int Step> __global__ void blend(Window window, float* out, unsigned n) {
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i == 0) ++*counter;
    if (i < n) out[i] = window.weights.x * window.data[i] + window.weights.y * window.data[i + Step] + offset;
}
template __global__ void blend<1>(Window, float*, unsigned);
}

// `from` and `to` may be one buffer.
extern "C" __global__ void shift(const int* from, int* to) { to[0] = from[0] + to[1]; }

// Differs from run to run, as addresses do.
extern "C" __global__ void own_address(unsigned long long* out) { out[1] = (unsigned long long)out; }
