// Kernels that touch one element, for tests of what the emulator's driver allows and reports.
// build.targets = gfx90a gfx1100
#include <hip/hip_runtime.h>

extern "C" __global__ void store(unsigned* target, unsigned index, unsigned value) {
    target[index] = value;
}

extern "C" __global__ void load(const unsigned* source, unsigned index, unsigned* out) {
    *out = source[index];
}

extern "C" __global__ void follow(const unsigned* const* table, unsigned* out) { *out = **table; }

extern "C" __global__ void wait_for(const unsigned* flag) {
    while (!__atomic_load_n(flag, __ATOMIC_ACQUIRE)) {}
}

extern "C" __global__ void greet(int number) { printf("hello %d\n", number); }
