#include <hip/hip_runtime.h>

#include <cassert>

extern "C" __global__ void add(uint32_t *x, uint32_t amount) {
    x[blockIdx.x * blockDim.x + threadIdx.x] += amount;
}

// Reverses a block through dynamic shared memory, which must not overlap the static part.
extern "C" __global__ void reverse(uint32_t *x, uint32_t amount) {
    __shared__ volatile uint32_t fixed[64];
    extern __shared__ uint32_t dynamic[];
    fixed[threadIdx.x] = amount;
    dynamic[threadIdx.x] = x[threadIdx.x];
    __syncthreads();
    x[threadIdx.x] = dynamic[63 - threadIdx.x] + fixed[63 - threadIdx.x];
}

// A volatile array lives in scratch memory.
extern "C" __global__ void lookup(uint32_t *x, uint32_t factor) {
    volatile uint32_t table[200];
    for (uint32_t i = 0; i < 200; i++) table[i] = i * factor + threadIdx.x;
    x[threadIdx.x] = table[x[threadIdx.x]];
}

__device__ uint32_t total = 40;

extern "C" __global__ void accumulate(uint32_t *x, uint32_t amount) {
    *x = total += amount;
}

// Ends only if all blocks are resident at once.
extern "C" __global__ void meet(uint32_t *x, uint32_t blocks) {
    atomicAdd(x, 1u);
    while (atomicAdd(x, 0u) < blocks) {}
}

extern "C" __global__ void say(uint32_t *x, uint32_t number) {
    printf("the kernel says %u and %u\n", *x, number);
}

extern "C" __global__ void insist(uint32_t *x, uint32_t number) { assert(*x == number); }

extern "C" __global__ void borrow(uint32_t *x, uint32_t number) {
    volatile uint32_t *heap = (uint32_t *)malloc(64);
    heap[15] = number + threadIdx.x;
    x[threadIdx.x] = heap[15];
    free((void *)heap);
}
