#include <hip/hip_runtime.h>

// A point's coordinates are fractions of 2^32.

// SplitMix64, which can jump straight to its i-th number.
extern "C" __global__ void pseudo_random(uint2* points, unsigned n, uint64_t seed) {
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    uint64_t z = seed + (i + 1ull) * 0x9e3779b97f4a7c15;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    z ^= z >> 31;
    if (i < n) points[i] = make_uint2(z >> 32, z);
}

// Hammersley's points: even steps along X, and the index's bits in reverse along Y.
extern "C" __global__ void quasi_random(uint2* points, unsigned n) {
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) points[i] = make_uint2((uint64_t(i) << 32) / n, __brev(i));
}

// Adds to `hits` the number of points inside the unit circle.
extern "C" __global__ void count_hits(const uint2* points, unsigned n, unsigned* hits) {
    unsigned count = 0;
    for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
        const float x = points[i].x * 0x1p-32f, y = points[i].y * 0x1p-32f;
        count += x * x + y * y < 1;
    }
    for (unsigned distance = warpSize / 2; distance > 0; distance /= 2) count += __shfl_down(count, distance);
    if (threadIdx.x % warpSize == 0) atomicAdd(hits, count);
}
