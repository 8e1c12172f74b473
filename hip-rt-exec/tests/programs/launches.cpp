// For the benchmark. `bursts` prints the calling thread's nanoseconds for a launch, and `remote`
// the milliseconds from the first of 10,000 launches to their result.
#include <dlfcn.h>
#include <time.h>

#include <algorithm>

#include "common.h"

__global__ void saxpy(float a, const float *x, float *y, unsigned n) {
    if (threadIdx.x < n) y[threadIdx.x] += a * x[threadIdx.x] + 1;
}

double now(clockid_t clock) {
    timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * 1e9 + time.tv_nsec;
}

// Kernels then complete without running. This is the start of `hip_rt_testkit`'s `Controls`.
void retire_kernels() {
    struct Controls {
        void *others[3];
        void (*set_mode)(char);
    };
    const char retire = 1;
    ((Controls * (*)()) dlsym(RTLD_DEFAULT, "hsa_standin_controls"))()->set_mode(retire);
}

int main(int, char **arguments) {
    float *x = zeros<float>(64), *y = zeros<float>(64), result;
    hipStream_t stream = nullptr;
    if (!strcmp(arguments[2], "created")) MUST(hipStreamCreate(&stream));

    if (!strcmp(arguments[1], "remote")) {
        double start = now(CLOCK_MONOTONIC);
        for (int i = 0; i < 10000; i++) saxpy<<<1, 64, 0, stream>>>(1, x, y, 64);
        MUST(hipMemcpy(&result, y, 4, hipMemcpyDeviceToHost));
        printf("%f\n", (now(CLOCK_MONOTONIC) - start) / 1e6);
        return result != 10000;
    }

    retire_kernels();
    double bursts[41];
    for (double &burst : bursts) {
        double start = now(CLOCK_THREAD_CPUTIME_ID);
        for (int i = 0; i < 1024; i++) saxpy<<<1, 64, 0, stream>>>(1, x, y, 64);
        burst = (now(CLOCK_THREAD_CPUTIME_ID) - start) / 1024;
        MUST(hipGetLastError());
        MUST(hipStreamSynchronize(stream));
    }
    std::sort(bursts, bursts + 41);
    printf("%f\n", bursts[20]);
}
