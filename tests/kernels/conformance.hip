// Kernels of the conformance suite, which every backend runs.
#include <hip/hip_runtime.h>

__device__ inline unsigned thread_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

extern "C" __global__ void saxpy(float a, const float* x, float* y, unsigned n) {
    const unsigned i = thread_index();
    if (i < n) y[i] += a * x[i];
}

extern "C" __global__ void add_scalar(const unsigned* from, unsigned* to, unsigned value, unsigned n) {
    const unsigned i = thread_index();
    if (i < n) to[i] = from[i] + value;
}

extern "C" __global__ void increment(unsigned* data, unsigned n) {
    const unsigned i = thread_index();
    if (i < n) data[i] += 1;
}

extern "C" __global__ void nothing() {}

// Every argument needs padding before or after it, and the last ends on an odd byte.
extern "C" __global__ void mixed(signed char a, double b, short c, double* out, float d, unsigned char e) {
    out[0] = a;
    out[1] = b;
    out[2] = c;
    out[3] = d;
    out[4] = e;
}

// Each thread writes its block and thread indices, a nibble each, at its place in the grid.
extern "C" __global__ void coordinates(unsigned* out) {
    const unsigned block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
    const unsigned thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
    out[block * blockDim.x * blockDim.y * blockDim.z + thread] =
        blockIdx.z << 20 | blockIdx.y << 16 | blockIdx.x << 12 | threadIdx.z << 8 | threadIdx.y << 4 | threadIdx.x;
}

// Reverses one block's elements, through static shared memory and then dynamic.
extern "C" __global__ void __launch_bounds__(128) reverse(unsigned* data) {
    __shared__ unsigned fixed[128];
    extern __shared__ unsigned dynamic[];
    fixed[threadIdx.x] = data[threadIdx.x];
    __syncthreads();
    dynamic[blockDim.x - 1 - threadIdx.x] = fixed[(threadIdx.x + 1) % blockDim.x];
    __syncthreads();
    data[threadIdx.x] = dynamic[(threadIdx.x + 1) % blockDim.x];
}
