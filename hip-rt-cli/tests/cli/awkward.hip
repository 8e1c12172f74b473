// Names and types that are awkward in Rust.
#include <hip/hip_runtime.h>

struct Option { char tag; double value; short count; };
struct alignas(32) Self { float v[3]; };
struct Empty {};
struct Base : Empty { double weight; char kind; Base() = default; protected: char hidden; };
struct Derived : Base { char kind; Empty nothing; bool type; };
struct Node { Node* next; const float* data; Option cells[2][3]; };
struct __attribute__((packed)) Packed { char c; int i; double d; };
struct __attribute__((packed)) Record { bool live; Record* next; };
#pragma pack(push, 1)
struct Tight { int a, b; };
#pragma pack(pop)
struct Flags { unsigned low : 3, high : 20; };
struct Mixed { union { int i; float f; }; struct { short x, y; }; float4 wide; _Float16 h; };
struct OnePointer { float* p; };
struct Plain { float x, y; };
enum class Axis : unsigned char { X, Y };
enum Mode { Slow, Fast };
namespace a { struct Point { int x; }; __global__ void twin(Point p, Point* q) {} }
namespace b { struct Point { float x, y; }; __global__ void twin(Point p, Point* q) {} }
template <class T> struct Span { T* data; unsigned len; };
typedef float native3 __attribute__((ext_vector_type(3)));
typedef float native8 __attribute__((ext_vector_type(8)));

__device__ bool ready;
__device__ Node head;
__device__ Record last;
__device__ float* cursor;
__constant__ float lookupTable[100];
__managed__ Plain type;
namespace a { __device__ int twice; }
namespace b { __device__ long twice; }

extern "C" {
__global__ void load(int self, int fn, int stream, int config, int target, int _, int, int Match, int match) {}
__global__ void bind(const float* in, float* __restrict__ out, const void* any, const bool* mask, float** rows) {}
__global__ void vectorAdd(float4 v, const float3* p, native3 n3, native8 n8, _Float16 h, const _Float16* hs) {}
__global__ void vector_add(char c, __int128 big, bool flag, Axis axis, Mode mode, const Mode* modes, float (*grid)[4]) {}
__global__ void crate(char c, Option o, Self s, Empty e, Derived d, Node n, Flags f, Mixed m, OnePointer p) {}
__global__ void größe(char c, Packed p, char d, Tight t, const Packed* ps) {}
__global__ void __(const Option* o, Self* s, Derived* d, Node* n, Flags* f, Mixed* m, Plain* p, Plain q, Empty* e) {}
__global__ void fill(short* out, short v) {}
}
__global__ void fill(long* out, long v) {}
__global__ void fill(long long* out, long long v) {}
__global__ void fill(Span<float> s, Span<const int> t) {}
__global__ void quoted(int) __asm__("3 \"odd\"\\name */ {}");
__global__ void quoted(int) {}

template <class T, int N> __global__ void scale(const T* in, T* out) {}
template <class F> __global__ void apply(F f, float* out) { *out = f(); }
static __global__ void local() {}
namespace { __global__ void hidden(int) {} }

void instantiate(float x) {
    scale<float, -2><<<1, 1>>>(0, 0);
    scale<float, 2><<<1, 1>>>(0, 0);
    scale<Plain, 2><<<1, 1>>>(0, 0);
    apply<<<1, 1>>>([=] __device__() { return x; }, 0);
    apply<<<1, 1>>>([] __device__() { return 1.0f; }, 0);
    local<<<1, 1>>>();
    hidden<<<1, 1>>>(0);
}
