// A `__managed__` variable on two devices, and `-fgpu-default-stream=per-thread`.
#include "common.h"

__managed__ int total[2] = {100, 7};

__global__ void add_own(int amount) { total[0] += amount; }
__global__ void add(int *to, int amount) { *to += amount + total[1]; }

int main() {
    total[0] += 1;
    for (int device = 0; device < 2; device++) {
        MUST(hipSetDevice(device));
        add_own<<<1, 1>>>(10);
        add<<<1, 1>>>(total, 1000);
        MUST(hipDeviceSynchronize());
        total[1] += 1;
    }
    int copy;
    MUST(hipMemcpyFromSymbol(&copy, HIP_SYMBOL(total), 4));
    printf("%d %d %d\n", total[0], total[1], copy);

    // The true null stream cannot be captured.
    SHOW(hipStreamBeginCapture(0, hipStreamCaptureModeRelaxed));
}
