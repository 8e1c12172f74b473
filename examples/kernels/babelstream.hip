#include <hip/hip_runtime.h>

constexpr double scalar = 0.4;
constexpr unsigned dot_block = 1024;

__device__ inline size_t first() { return size_t(blockIdx.x) * blockDim.x + threadIdx.x; }
__device__ inline size_t stride() { return size_t(gridDim.x) * blockDim.x; }

namespace stream {

template <class T> __global__ void copy(const T* a, T* c, size_t n) {
    for (size_t i = first(); i < n; i += stride()) c[i] = a[i];
}

template <class T> __global__ void mul(T* b, const T* c, size_t n) {
    for (size_t i = first(); i < n; i += stride()) b[i] = T(scalar) * c[i];
}

template <class T> __global__ void add(const T* a, const T* b, T* c, size_t n) {
    for (size_t i = first(); i < n; i += stride()) c[i] = a[i] + b[i];
}

template <class T> __global__ void triad(T* a, const T* b, const T* c, size_t n) {
    for (size_t i = first(); i < n; i += stride()) a[i] = b[i] + T(scalar) * c[i];
}

template <class T> __global__ void nstream(T* a, const T* b, const T* c, size_t n) {
    for (size_t i = first(); i < n; i += stride()) a[i] += b[i] + T(scalar) * c[i];
}

// Leaves one sum for each block.
template <class T> __global__ void dot(const T* a, const T* b, T* sums, size_t n) {
    __shared__ T partial[dot_block];
    T sum = 0;
    for (size_t i = first(); i < n; i += stride()) sum += a[i] * b[i];
    partial[threadIdx.x] = sum;
    for (unsigned half = dot_block / 2; half > 0; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half) partial[threadIdx.x] += partial[threadIdx.x + half];
    }
    if (threadIdx.x == 0) sums[blockIdx.x] = partial[0];
}

#define INSTANTIATE(T)                                                \
    template __global__ void copy(const T*, T*, size_t);              \
    template __global__ void mul(T*, const T*, size_t);               \
    template __global__ void add(const T*, const T*, T*, size_t);     \
    template __global__ void triad(T*, const T*, const T*, size_t);   \
    template __global__ void nstream(T*, const T*, const T*, size_t); \
    template __global__ void dot(const T*, const T*, T*, size_t);
INSTANTIATE(float)
INSTANTIATE(double)

}
