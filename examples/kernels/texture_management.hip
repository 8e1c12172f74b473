#include <hip/hip_runtime.h>

extern "C" __global__ void histogram(hipTextureObject_t image, unsigned width, unsigned* bins) {
// GPUs with no texture units cannot compile `tex2D`.
#if !__HIP_NO_IMAGE_SUPPORT
    const unsigned x = blockIdx.x * blockDim.x + threadIdx.x;
    const unsigned y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= width) return;
    const unsigned char pixel = tex2D<unsigned char>(image, (x + 0.5f) / width + 0.5f, (y + 0.5f) / width + 0.5f);
    atomicAdd(&bins[pixel / 37], 1u);
#endif
}
