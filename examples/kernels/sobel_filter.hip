#include <hip/hip_runtime.h>

extern "C" __global__ void sobel(const unsigned char* image, unsigned char* edges, int width, int height) {
    const int x = blockIdx.x * blockDim.x + threadIdx.x;
    const int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height) return;
    int strength = 0;
    if (x > 0 && y > 0 && x < width - 1 && y < height - 1) {
        const auto at = [=](int dx, int dy) -> int { return image[(y + dy) * width + x + dx]; };
        const int gx = at(1, -1) + 2 * at(1, 0) + at(1, 1) - at(-1, -1) - 2 * at(-1, 0) - at(-1, 1);
        const int gy = at(-1, 1) + 2 * at(0, 1) + at(1, 1) - at(-1, -1) - 2 * at(0, -1) - at(1, -1);
        strength = min(abs(gx) + abs(gy), 255);
    }
    edges[y * width + x] = strength;
}
