// Kernels of benches/overhead.
#include <hip/hip_runtime.h>

extern "C" __global__ void triad(float* out, const float* x, const float* y, unsigned n) {
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[i] = x[i] + 3.0f * y[i];
}

// Runs until the host opens the gate.
extern "C" __global__ void wait_at(const volatile unsigned* gate) {
    while (*gate == 0) {}
}
