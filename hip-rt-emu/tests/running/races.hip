// Kernels that are sound with `ordered` set, and race without it. Tests find lines by their marks.
#include <hip/hip_runtime.h>

#define KERNEL(name) extern "C" __global__ void name(int* data, int* out, int* flags, int ordered)
#define T threadIdx.x
#define ID (blockIdx.x * blockDim.x + threadIdx.x)
#define AGENT __HIP_MEMORY_SCOPE_AGENT

// Keeps the compiler from moving accesses across it, and orders nothing.
#define PIN asm volatile("" ::: "memory")
#define SYNC_IF(condition) PIN; if (condition) __syncthreads(); PIN
#define FENCE_IF(condition) PIN; if (condition) __threadfence(); PIN

extern "C" __device__ void __ockl_grid_sync();

// In LDS.

KERNEL(read_after_write) {
    __shared__ int tile[128];
    tile[T] = data[T];  // fill
    SYNC_IF(ordered);
    out[T] = tile[127 - T];  // mirror
}

// In rising order of waves, this gives the right result even without its barrier.
KERNEL(lucky) {
    __shared__ int first;
    if (T == 3) first = data[0];  // lucky write
    SYNC_IF(ordered);
    if (T == 70) out[0] = first;  // lucky read
}

KERNEL(write_after_read) {
    __shared__ int tile[128];
    int sum = 0;
    for (int round = 0; round < 2; ++round) {
        tile[T] = 1;
        PIN;
        __syncthreads();
        sum += tile[127 - T];
        SYNC_IF(ordered);
    }
    out[T] = sum;
}

KERNEL(write_after_write) {
    __shared__ int last;
    if (T == 0) last = 1;
    SYNC_IF(ordered);
    if (T == 64) last = 2;
    __syncthreads();
    out[T] = last;
}

// Neighbouring bytes of one word belong to different waves.
KERNEL(bytes) {
    __shared__ char tile[128];
    tile[T % 64 * 2 + T / 64] = T;
    __syncthreads();
    tile[T % 64 * 2 + T / 64] += ordered ? 1 : tile[T];
    __syncthreads();
    out[T] = tile[T];
}

struct Triple { int x, y, z; };

KERNEL(triples) {
    __shared__ Triple tile[128];
    tile[T] = ((Triple*)data)[T];
    SYNC_IF(ordered);
    if (T == 5) out[0] = tile[101].z;
}

KERNEL(histogram) {
    __shared__ int bins[16];
    if (T < 16) bins[T] = 0;
    SYNC_IF(ordered);
    atomicAdd(&bins[data[T] % 16], 1);
    __syncthreads();
    if (T < 16) atomicAdd(&out[T], bins[T]);
}

// A loop that only reads is not waiting for anything, even if its reads are volatile.
#ifdef __OPTIMIZE__
typedef volatile int Summand;
#else
typedef int Summand;  // On the stack, a sum cannot be told from a flag that is tested.
#endif

KERNEL(volatile_sum) {
    __shared__ int tile[128];
    tile[T] = T;
    SYNC_IF(ordered);
    int sum = 0;
    for (unsigned at = 0; at < blockDim.x; ++at) sum += ((Summand*)tile)[at];
    out[T] = sum;
}

KERNEL(search) {
    __shared__ int tile[128];
    tile[T] = T;
    SYNC_IF(ordered);
    unsigned at = T ^ 64;
    while (at < 127 && tile[at] < data[100]) ++at;
    out[T] = at;
}

KERNEL(flag_in_lds) {
    __shared__ int value, flag;
    if (T == 0) flag = value = 0;
    __syncthreads();
    if (T == 64) {
        value = 7;
        __threadfence_block();
        atomicExch(&flag, 1);
    } else if (T == 0) {
        while (ordered && atomicAdd(&flag, 0) == 0) {}
        __threadfence_block();
        out[0] = value;
    }
}

// In global memory.

KERNEL(between_waves) {
    data[T] = T + 1;
    SYNC_IF(ordered);
    out[T] = data[127 - T];
}

KERNEL(between_blocks) {
    if (T == 9) out[ordered ? blockIdx.x : 5] = blockIdx.x;  // own or shared
}

// A barrier does nothing for other blocks.
KERNEL(in_place) {
    const int next = data[(ID + 128) % (gridDim.x * 128)];
    __syncthreads();
    (ordered ? out : data)[ID] = next + 1;
}

KERNEL(increment) {
    if (T != 0) return;
    if (ordered) atomicAdd(out, 1); else *out += 1;
}

KERNEL(peek_at_total) {
    if (T == 0) atomicAdd(flags, 1);
    PIN;
    if (T == 1) out[blockIdx.x] = flags[ordered];
}

KERNEL(reset_total) {
    if (ID == 0) flags[ordered] = 0;
    PIN;
    if (T == 0) atomicAdd(flags, 1);
}

__device__ int shared_by_all;

KERNEL(global_variable) {
    if (T == 0 && (blockIdx.x == 0 || !ordered)) shared_by_all = blockIdx.x;
}

// The last block to take a ticket adds up what all have left.
KERNEL(last_block) {
    __shared__ bool last;
    data[ID] = 1;
    FENCE_IF(ordered);
    __syncthreads();
    if (T == 0) last = atomicAdd(flags, 1) == gridDim.x - 1;
    __syncthreads();
    if (!last) return;
    int sum = 0;
    for (unsigned block = 0; block < gridDim.x; ++block) sum += data[block * 128 + T];
    out[T] = sum;
    if (T == 64) *flags = 0;
}

// Each block waits for the one before it, and reads what the first one left.
KERNEL(relay) {
    if (T != 0) return;
    while (blockIdx.x != 0 && atomicAdd(&flags[blockIdx.x - 1], 0) == 0) {}
    FENCE_IF(ordered);
    data[blockIdx.x] = blockIdx.x == 0 ? 5 : data[0] + 1;
    FENCE_IF(ordered);
    atomicExch(&flags[blockIdx.x], 1);
}

KERNEL(release_and_acquire) {
    if (ID == 0) {
        data[0] = 5;
        __hip_atomic_store(flags, 1, __ATOMIC_RELEASE, AGENT);
        if (!ordered) data[1] = 6;
    } else if (T == 0) {
        while (__hip_atomic_load(flags, __ATOMIC_ACQUIRE, AGENT) == 0) {}
        out[blockIdx.x] = data[0] + data[1];
    }
}

// Fences and atomics order nothing unless the atomics are on one address.
KERNEL(two_locks) {
    if (T != 0) return;
    int* lock = &flags[ordered ? 0 : blockIdx.x % 2];
    while (atomicCAS(lock, 0, 1) != 0) {}
    __threadfence();
    *out += 1;
    __threadfence();
    atomicExch(lock, 0);
}

KERNEL(volatile_flag) {
    if (ID == 0) {
        data[0] = 5;
        FENCE_IF(ordered);
        *(volatile int*)flags = 1;
    } else if (T == 0) {
        while (*(volatile int*)flags == 0) {}
        FENCE_IF(ordered);
        out[blockIdx.x] = data[0];
    }
}

KERNEL(across_the_grid) {
    data[ID] = ID + 1;
    PIN;
    if (ordered) __ockl_grid_sync();
    PIN;
    out[ID] = data[(ID + 128) % (gridDim.x * 128)];
}

// Other faults.

KERNEL(one_store) {
    if (T == 2 || T == 7) out[1] = ordered ? 4 : T;
}

KERNEL(one_store_to_lds) {
    __shared__ int winner;
    if (T < 8) winner = ordered ? 4 : T;
    __syncthreads();
    out[T] = winner;
}

#define PARTLY_FILLED                        \
    __shared__ int tile[128];                \
    if (T < 100 || ordered) tile[T] = T + 1; \
    __syncthreads();                         \
    PIN

KERNEL(unwritten_value) {
    PARTLY_FILLED;
    const int value = tile[T];  // garbage
    out[T] = value * 3 + 1;  // result
}

KERNEL(unwritten_branch) {
    PARTLY_FILLED;
    if (tile[T] != 0) out[T] = 1;
}

KERNEL(unwritten_address) {
    PARTLY_FILLED;
    out[T] = data[tile[T] & 127];
}

KERNEL(unwritten_maximum) {
    PARTLY_FILLED;
    if (T < 64) tile[T] = max(tile[T], tile[T + 64]);
    __syncthreads();
    if (T == 0) out[0] = __shfl(tile[50], 0);
}

KERNEL(unwritten_counter) {
    PARTLY_FILLED;
    atomicAdd(&tile[120], 1);
    __syncthreads();
    if (T == 0) atomicAdd(out, tile[120]);
}

#if defined(__GFX12__)
#define LOAD "global_load_b32"
#define WAIT "s_wait_loadcnt 0"
#define WAIT_FOR_ALL_BUT_ONE "s_wait_loadcnt 1"
#define READ_LDS "ds_load_b32"
#define WAIT_FOR_LDS "s_wait_dscnt 0"
#else
#define LOAD "global_load_dword"
#define WAIT "s_waitcnt vmcnt(0)"
#define WAIT_FOR_ALL_BUT_ONE "s_waitcnt vmcnt(1)"
#define READ_LDS "ds_read_b32"
#define WAIT_FOR_LDS "s_waitcnt lgkmcnt(0)"
#endif

#define TWO_LOADS(used)                                                                       \
    asm volatile(LOAD " v20, %1, off\n" LOAD " v21, %1, off offset:4\n" WAIT_FOR_ALL_BUT_ONE \
                      "\nv_mov_b32 %0, " used "\n" WAIT                                       \
                 : "=v"(value) : "v"(data + T) : "v20", "v21")

KERNEL(early_use) {
    int value;
    if (ordered) TWO_LOADS("v20"); else TWO_LOADS("v21");
    out[T] = value;
}

#define FROM_LDS(wait)                                                             \
    asm volatile(READ_LDS " v21, %1\n" wait "\nv_mov_b32 %0, v21\n" WAIT_FOR_LDS \
                 : "=v"(value) : "v"((unsigned)(size_t)&tile[T]) : "v21", "memory")

KERNEL(early_use_of_lds) {
    __shared__ int tile[128];
    int value;
    tile[T] = T;
    if (ordered) FROM_LDS(WAIT_FOR_LDS); else FROM_LDS(WAIT);
    out[T] = value;
}

// These are sound either way.

KERNEL(atomics) {
    __shared__ int count;
    if (T == 0) count = 0;
    __syncthreads();
    atomicMax(&out[0], atomicAdd(&count, 1));
    atomicAdd(&out[1], 1);
    if (T == 0) data[64 + blockIdx.x] = atomicExch(&flags[1], blockIdx.x);
    if (ID == 0) __hip_atomic_store(&flags[0], 1, __ATOMIC_RELAXED, AGENT);
    if (T == 64) data[blockIdx.x] = __hip_atomic_load(&flags[0], __ATOMIC_RELAXED, AGENT);
}

KERNEL(same_value) {
    __shared__ int found;
    found = 7;
    *out = 7;
    PIN;
    data[ID] = found + *out;
}

KERNEL(within_a_wave) {
    __shared__ int tile[128];
    tile[T] = data[ID];
    for (int distance = 16; distance > 0; distance /= 2) {
        __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "wavefront");
        if (T % 32 < distance) tile[T] += tile[T + distance];
    }
    out[ID] = tile[T];
}

KERNEL(compare_and_swap) {
    int seen = *out, expected;
    do {
        expected = seen;
        seen = atomicCAS(out, expected, expected + 2);
    } while (seen != expected);
    atomicAdd((float*)&out[1 + T % 2], 1.0f);
    // Most threads find that they have nothing to do.
    for (seen = out[3]; seen < (int)T;) seen = atomicCAS(&out[3], seen, T);
}

KERNEL(masked_garbage) {
    __shared__ int tile[128];
    if (T < 100) tile[T] = T;
    __syncthreads();
    int value = tile[T];
    asm volatile("" : "+v"(value));
    __syncthreads();
    tile[127 - T] = value + 1;
    __syncthreads();
    value = tile[127 - T];
    asm volatile("" : "+v"(value));
    out[ID] = T < 100 ? value : 0;
}

struct alignas(8) Padded { char tag; int value; };

KERNEL(padding) {
    __shared__ Padded tile[128];
    tile[T].tag = 1;
    tile[T].value = 2;
    __syncthreads();
    ((long*)out)[ID] = ((long*)tile)[127 - T];
}

KERNEL(printing) {
    if (T % 64 == 0) out[ID] = printf("%d", 0);
}
