#include <hip/hip_runtime.h>

// Images are square. The kernels interpolate for themselves, as AMD's recent data-centre GPUs have
// no texture units.

struct Pixel {
    unsigned x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    __device__ bool is_within(unsigned width) const { return x < width && y < width; }
    __device__ unsigned index(unsigned width) const { return y * width + x; }
};

template <class T> __device__ T clamped(const T* image, int width, int x, int y) {
    return image[min(max(y, 0), width - 1) * width + min(max(x, 0), width - 1)];
}

// Stays inside the image for any coordinates, NaN included.
template <class T> __device__ T bilinear(const T* image, int width, float x, float y) {
    x = fminf(fmaxf(x, 0), width - 1);
    y = fminf(fmaxf(y, 0), width - 1);
    const int left = x, top = y;
    const auto row = [=](int at) {
        return clamped(image, width, left, at) * (left + 1 - x) + clamped(image, width, left + 1, at) * (x - left);
    };
    return row(top) * (top + 1 - y) + row(top + 1) * (y - top);
}

extern "C" __global__ void halve(const float* fine, float* coarse, unsigned coarse_width) {
    const Pixel p;
    if (!p.is_within(coarse_width)) return;
    coarse[p.index(coarse_width)] = bilinear(fine, 2 * coarse_width, 2 * p.x + 0.5f, 2 * p.y + 0.5f);
}

extern "C" __global__ void enlarge(const float2* coarse, float2* fine, unsigned coarse_width) {
    const Pixel p;
    if (!p.is_within(2 * coarse_width)) return;
    fine[p.index(2 * coarse_width)] = bilinear(coarse, coarse_width, p.x / 2.0f - 0.25f, p.y / 2.0f - 0.25f) * 2.0f;
}

// Near `flow`, a pixel keeps its brightness if its motion (u, v) has line.x u + line.y v + line.z = 0.
extern "C" __global__ void linearise(const float* before, const float* after, const float2* flow, float3* lines,
                                     unsigned width) {
    const Pixel p;
    if (!p.is_within(width)) return;
    const unsigned i = p.index(width);
    const float u = flow[i].x, v = flow[i].y, x = p.x + u, y = p.y + v;
    const auto moved = [=](float dx, float dy) { return bilinear(after, width, x + dx, y + dy); };
    const float ix = (moved(1, 0) - moved(-1, 0)) / 2, iy = (moved(0, 1) - moved(0, -1)) / 2;
    const bool is_visible = x >= 0 && y >= 0 && x <= width - 1 && y <= width - 1;
    lines[i] = is_visible ? make_float3(ix, iy, moved(0, 0) - before[i] - ix * u - iy * v) : make_float3(0, 0, 0);
}

// One Jacobi sweep: moves the mean of the neighbours' motions towards the pixel's line.
extern "C" __global__ void sweep(const float3* lines, const float2* flow, float2* next, unsigned width,
                                 float smoothness) {
    const Pixel p;
    if (!p.is_within(width)) return;
    const auto near = [=](int dx, int dy) { return clamped(flow, width, int(p.x) + dx, int(p.y) + dy); };
    const float2 mean = (near(-1, 0) + near(1, 0) + near(0, -1) + near(0, 1)) * 0.25f;
    const float3 line = lines[p.index(width)];
    const float miss = (line.x * mean.x + line.y * mean.y + line.z) / (line.x * line.x + line.y * line.y + smoothness);
    next[p.index(width)] = make_float2(mean.x - line.x * miss, mean.y - line.y * miss);
}
