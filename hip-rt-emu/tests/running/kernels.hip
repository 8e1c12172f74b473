#include <hip/hip_runtime.h>
#include <cassert>

#define KERNEL extern "C" __global__ void
#define ID (blockIdx.x * blockDim.x + threadIdx.x)

extern "C" __device__ void __ockl_grid_sync();

// Each of these is right or wrong depending on what it is given.

KERNEL copy(const int* from, int* to, long from_shift, long to_shift) {
    const int value = from[ID + from_shift];
    to[ID + to_shift] = value;
}

KERNEL first(const int* from, int* to, long index) { to[ID] = from[index]; }

KERNEL count(unsigned* counter) { atomicAdd(counter, 1); }

KERNEL reverse(int* data) {
    extern __shared__ int tile[];
    tile[threadIdx.x] = data[threadIdx.x];
    __syncthreads();
    data[threadIdx.x] = tile[blockDim.x - 1 - threadIdx.x];
}

KERNEL local_array(int* out, int index) {
    volatile int local[8];
    for (int i = 0; i < 8; ++i) local[i] = i;
    out[ID] = local[index];
}

struct Padded {
    char tag;
    alignas(16) double value;
    alignas(32) short tail;
};

KERNEL make_padded(Padded* out) {
    out[ID].tag = 1;
    out[ID].value = 2;
    out[ID].tail = 3;
}

KERNEL copy_padded(const Padded* from, Padded* to) { to[ID] = from[ID]; }

KERNEL wait_for(volatile int* flag) {
    while (*flag == 0) {}
}

KERNEL wait_before_barrier(volatile int* flag) {
    if (threadIdx.x >= 64)
        while (*flag == 0) {}
    __syncthreads();
    *flag = 1;
}

__device__ int total;
extern __device__ const int primes[4] = {2, 3, 5, 7};

KERNEL poke_global(int constant) { *(volatile int*)(constant ? &primes[1] : &total) = 9; }

KERNEL call(void (*function)()) { function(); }

KERNEL cube_map() { asm volatile("v_cubeid_f32 v0, v0, v0, v0" ::: "v0"); }

// Scheduling.

KERNEL indices(unsigned* out, unsigned width, unsigned height, uint3 block) {
    const unsigned x = blockIdx.x * block.x + threadIdx.x, y = blockIdx.y * block.y + threadIdx.y,
                   z = blockIdx.z * block.z + threadIdx.z;
    out[(z * height + y) * width + x] = x | y << 8 | z << 16;
}

KERNEL tickets(unsigned* next, unsigned* out, unsigned work) {
    unsigned noise = ID;
    for (unsigned i = 0; i < work * (blockIdx.x % 3); ++i) noise = noise * 1664525 + i;
    out[ID] = atomicAdd(next, noise == 12345 ? 2 : 1);
}

KERNEL early_exit(int* data, int n) {
    __shared__ int tile[256];
    if (threadIdx.x >= n) return;
    tile[threadIdx.x] = threadIdx.x;
    __syncthreads();
    data[threadIdx.x] = tile[n - 1 - threadIdx.x];
}

KERNEL hand_over(int* out) {
    __shared__ int flag;
    if (threadIdx.x == 0) flag = 0;
    __syncthreads();
    if (threadIdx.x == 64) atomicExch(&flag, 7);
    if (threadIdx.x == 0) {
        while (atomicAdd(&flag, 0) == 0) {}
        *out = flag;
    }
}

// Each block waits for the one before it, or after it, to publish a running total.
KERNEL chain(unsigned* totals, int step) {
    const unsigned other = blockIdx.x + step;
    if (threadIdx.x == 0) {
        unsigned before = 0;
        while (other < gridDim.x && (before = atomicAdd(&totals[other], 0)) == 0) {}
        atomicExch(&totals[blockIdx.x], before + 1);
    }
    __syncthreads();
}

KERNEL rotate(int* data, int rounds, unsigned leaver) {
    if (blockIdx.x == leaver) return;
    for (int round = 0; round < rounds; ++round) {
        const int next = data[(ID + blockDim.x) % (gridDim.x * blockDim.x)];
        __ockl_grid_sync();
        data[ID] = next;
        __ockl_grid_sync();
    }
}

// The host's services.

KERNEL greet(int* lengths) {
    lengths[ID] = printf("%s %u of a line long enough to need several packets: %5.2f %lld%c\n",
                         ID % 2 ? "odd" : "even", ID, ID / 4.0, -(1LL << 40), '!');
}

KERNEL insist(unsigned limit) { assert(ID < limit); }

#if HIP_VERSION_MAJOR >= 6
KERNEL allocate(int* out, int count) {
    volatile int* block = (int*)malloc(count * sizeof(int));
    block[0] = ID;
    block[count - 1] = count;
    __syncthreads();
    out[ID] = block[0];
    free((void*)block);
}
#endif

// Where addresses come from.

KERNEL gather(const int* from, const int* indices, int* to, unsigned n) {
    for (unsigned i = ID; i < n; i += gridDim.x * blockDim.x) to[i] = from[indices[i]];
}

struct Views {
    const int* from;
    long count;
    int* to;
};

KERNEL copy_views(Views views) {
    if (ID < views.count) views.to[ID] = views.from[ID];
}

KERNEL either(const int* even, const int* odd, const int* const* table, int* to) {
    const int* from = even;
    if (ID % 2) {
        asm volatile("");
        from = ID % 4 == 1 ? odd : *table;
    }
    to[ID] = from[ID];
}

KERNEL same_place(const char* from, char* to, int wanted) {
    const char* at = from + ID;
    while (*at != wanted) ++at;
    to[at - from] = 1;
}

KERNEL through_table(const int* const* table, int* to) { to[ID] = (*table)[ID]; }
