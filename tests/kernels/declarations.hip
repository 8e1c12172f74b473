// Kernels for the tests of `#[kernels]`.
#include <hip/hip_runtime.h>

// Contracts are checked on the host, so their kernels need not do anything.
extern "C" __global__ void integers(long long a, unsigned long long b) {}
extern "C" __global__ void sized(const float* x, int n, unsigned m) {}

extern "C" __global__ void add(const int* a, const int* b, int* sum) {
    const unsigned i = threadIdx.x;
    sum[i] = a[i] + (b ? b[i] : 100);
}

enum class Edge : unsigned char { Clamp, Wrap = 200 };
template <class T> struct Span { const T* data; unsigned len; };
struct Gather { Edge edge; Span<int> from; int* to; uint2 range; };

extern "C" __global__ void gather(Gather g) {
    const unsigned i = g.range.x + threadIdx.x, last = g.from.len - 1;
    g.to[threadIdx.x] = g.from.data[i <= last ? i : g.edge == Edge::Wrap ? i - g.from.len : last];
}

struct Padded { char tag; double value; short count; };

extern "C" __global__ void padded_bytes(char before, Padded p, unsigned char* out) {
    __builtin_memcpy(out, &p, sizeof p);
}

struct Page { unsigned words[1000]; };

extern "C" __global__ void page(Page p, unsigned* out) { out[threadIdx.x] = p.words[999 - threadIdx.x]; }

namespace maths {
template <class T> __global__ void twice(T* x) { x[threadIdx.x] += x[threadIdx.x]; }
template __global__ void twice<unsigned char>(unsigned char*);
template __global__ void twice<long long>(long long*);
template __global__ void twice<float>(float*);

template <class T, int Step> __global__ void ramp(T* x, T start) { x[threadIdx.x] = start + Step * (int)threadIdx.x; }
template __global__ void ramp<float, -1>(float*, float);
template __global__ void ramp<float, 10>(float*, float);
template __global__ void ramp<long long, -1>(long long*, long long);
template __global__ void ramp<long long, 10>(long long*, long long);
template __global__ void ramp<unsigned char, -1>(unsigned char*, unsigned char);
template __global__ void ramp<unsigned char, 10>(unsigned char*, unsigned char);

__device__ short level = 2;
}

__global__ void set(int* out, int value) { *out = value; }
__global__ void set(float* out, float value) { *out = -value; }

__constant__ int weights[4] = {1, 2, 3, 4};
__device__ int total;

extern "C" __global__ void weigh() { total += maths::level * (weights[0] + weights[3]); }
