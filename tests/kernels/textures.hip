// Kernels for the tests of textures and surfaces.
#include <hip/hip_runtime.h>

// Samples at each of `n` points, which are pairs of coordinates.
extern "C" __global__ void sample_2d(hipTextureObject_t texture, const float* points, float* out, unsigned n) {
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[i] = tex2D<float>(texture, points[2 * i], points[2 * i + 1]);
}

extern "C" __global__ void sample_3d(hipTextureObject_t texture, float x, float y, float z, int* out) {
    *out = tex3D<int>(texture, x, y, z);
}

extern "C" __global__ void sample_layer(hipTextureObject_t texture, float x, float y, int layer, float* out) {
    *out = tex2DLayered<float>(texture, x, y, layer);
}

extern "C" __global__ void fetch_pairs(hipTextureObject_t texture, unsigned* sums, unsigned n) {
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    const uint2 pair = tex1Dfetch<uint2>(texture, i);
    sums[i] = pair.x + pair.y;
}

// Adds 100 y + x to the element at each thread's position.
extern "C" __global__ void paint(hipSurfaceObject_t surface) {
    const int x = threadIdx.x, y = threadIdx.y;
    float value;
    surf2Dread(&value, surface, x * sizeof(float), y);
    surf2Dwrite(value + 100 * y + x, surface, x * sizeof(float), y);
}
