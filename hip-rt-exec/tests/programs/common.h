// Each program prints only what must be the same on AMD's runtime and under `hip-rt exec`.
#pragma once
#include <hip/hip_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

// Prints a call's status.
#define SHOW(...) printf("%s: %s\n", #__VA_ARGS__, hipGetErrorName(__VA_ARGS__))

// Ends the program unless a call succeeds.
#define MUST(...)                                                                  \
    if (hipError_t failure = (__VA_ARGS__)) {                                      \
        printf("line %d failed with %s\n", __LINE__, hipGetErrorName(failure));    \
        exit(1);                                                                   \
    }

#define VALUE(...) printf("%s = %lld\n", #__VA_ARGS__, (long long)(__VA_ARGS__))

template <class T> T *zeros(size_t count) {
    T *memory;
    MUST(hipMalloc(&memory, count * sizeof(T)));
    MUST(hipMemset(memory, 0, count * sizeof(T)));
    MUST(hipDeviceSynchronize());
    return memory;
}

inline void print(const char *name, const int *host, int count) {
    printf("%s:", name);
    for (int i = 0; i < count; i++) printf(" %d", host[i]);
    printf("\n");
}

inline void download(const char *name, const int *device, int count) {
    int host[256];
    MUST(hipMemcpy(host, device, count * sizeof(int), hipMemcpyDeviceToHost));
    print(name, host, count);
}
