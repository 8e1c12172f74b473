// Sound kernels in the ways that people write them. `data` starts as 0, 1, 2..., the others as zeros.
#include <hip/hip_runtime.h>

#define KERNEL(name) extern "C" __global__ void name(int* data, int* out, int* flags, int one)
#define T threadIdx.x
#define ID (blockIdx.x * blockDim.x + threadIdx.x)
#define ALL (gridDim.x * blockDim.x)
#define AGENT __HIP_MEMORY_SCOPE_AGENT
#define SLEEP __builtin_amdgcn_s_sleep(1)

typedef unsigned long long Word;

extern "C" __device__ void __ockl_grid_sync();

// Scans in one pass, in which each block looks back at what those before it have published.

enum { NOTHING, OWN_SUM, WHOLE_SUM };

__device__ int scan_block(int value) {
    __shared__ int tile[128];
    for (unsigned distance = 1; distance < 128; distance *= 2) {
        tile[T] = value;
        __syncthreads();
        if (T >= distance) value += tile[T - distance];
        __syncthreads();
    }
    return value;
}

// `look_back` runs in every thread, and returns the sum of earlier tiles in the last.
template <class LookBack>
__device__ void scan(int* data, int* out, int* tickets, LookBack look_back) {
    __shared__ int tile, before;
    if (T == 0) tile = atomicAdd(tickets, 1);
    __syncthreads();
    const int own = scan_block(data[tile * 128 + T]), found = look_back(tile, own);
    if (T == 127) before = found;
    __syncthreads();
    out[tile * 128 + T] = before + own;
}

// The last wave reads a tile with each lane.
KERNEL(scan_by_waves) {
    Word* states = (Word*)flags + 1;
    scan(data, out, flags, [=](int tile, int own) {
        const auto publish = [=](Word status, unsigned sum) {
            if (T == 127) __hip_atomic_store(&states[tile], status << 32 | sum, __ATOMIC_RELAXED, AGENT);
        };
        if (T < 128 - warpSize) return 0;
        publish(OWN_SUM, own);
        const int lane = 127 - T;
        Word state;
        do {
            state = lane < tile ? __hip_atomic_load(&states[tile - 1 - lane], __ATOMIC_RELAXED, AGENT)
                                : (Word)WHOLE_SUM << 32;
        } while (__any(state >> 32 == NOTHING));
        const int nearest = 63 - __clzll(__ballot(state >> 32 == WHOLE_SUM));
        int sum = 0;
        for (int from = nearest; from < warpSize; ++from) sum += __builtin_amdgcn_readlane((int)state, from);
        publish(WHOLE_SUM, sum + own);
        return sum;
    });
}

KERNEL(scan_with_fences) {
    volatile int* status = flags + 1;
    int* sums = flags + 64;
    scan(data, out, flags, [=](int tile, int own) {
        const auto publish = [=](int kind, int sum) {
            sums[kind * 64 + tile] = sum;
            __threadfence();
            status[tile] = kind;
        };
        if (T != 127) return 0;
        publish(OWN_SUM, own);
        int sum = 0, kind = NOTHING;
        for (int other = tile - 1; other >= 0 && kind != WHOLE_SUM; --other) {
            while ((kind = status[other]) == NOTHING) {}
            __threadfence();
            sum += sums[kind * 64 + other];
        }
        publish(WHOLE_SUM, sum + own);
        return sum;
    });
}

// A status and its sum are one word, so they need no fence.
KERNEL(scan_with_volatile_words) {
    volatile Word* states = (Word*)flags + 1;
    scan(data, out, flags, [=](int tile, int own) {
        if (T != 127) return 0;
        states[tile] = (Word)OWN_SUM << 32 | own;
        int sum = 0;
        for (int other = tile - 1; other >= 0;) {
            const Word state = states[other];
            if (state >> 32 == NOTHING) continue;
            sum += (int)state;
            if (state >> 32 == WHOLE_SUM) break;
            --other;
        }
        states[tile] = (Word)WHOLE_SUM << 32 | (sum + own);
        return sum;
    });
}

// Three rounds, in each of which every element moves one block down and grows by one.

template <class Barrier>
__device__ void rotate(int* from, int* to, int rounds, Barrier barrier) {
    for (int round = 0; round < rounds; ++round) {
        to[ID] = from[(ID + 128) % ALL] + 1;
        barrier(round);
        int* other = from;
        from = to, to = other;
    }
}

KERNEL(rotate_with_grid_sync) {
    rotate(data, out, 3 * one, [](int) { __ockl_grid_sync(); });
}

KERNEL(rotate_with_a_counter) {
    rotate(data, out, 3 * one, [=](int round) {
        __syncthreads();
        if (T == 0) {
            __threadfence();
            atomicAdd(flags, 1);
            while (*(volatile int*)flags < (round + 1) * (int)gridDim.x) SLEEP;
            __threadfence();
        }
        __syncthreads();
    });
}

KERNEL(rotate_with_a_generation) {
    rotate(data, out, 3 * one, [=](int round) {
        __threadfence();
        __syncthreads();
        if (T == 0 && atomicAdd(flags, 1) == gridDim.x - 1) {
            *flags = 0;
            __hip_atomic_store(&flags[1], round + 1, __ATOMIC_RELEASE, AGENT);
        } else if (T == 0) {
            while (__hip_atomic_load(&flags[1], __ATOMIC_ACQUIRE, AGENT) == round) SLEEP;
        }
        __syncthreads();
        __threadfence();
    });
}

// Each block has a flag, and the first block's threads gather them.
KERNEL(rotate_with_a_flag_each) {
    volatile int *arrived = flags, *released = flags + 64;
    rotate(data, out, 3 * one, [=](int round) {
        __threadfence();
        __syncthreads();
        if (T == 0) arrived[blockIdx.x] = round + 1;
        if (blockIdx.x == 0) {
            if (T < gridDim.x) while (arrived[T] != round + 1) SLEEP;
            __syncthreads();
            if (T < gridDim.x) released[T] = round + 1;
        }
        if (T == 0) while (released[blockIdx.x] != round + 1) SLEEP;
        __syncthreads();
        __threadfence();
    });
}

// Each of these adds up the blocks' data, element by element.

KERNEL(sum_under_a_lock) {
    if (T == 0) while (*(volatile int*)flags != 0 || atomicCAS(flags, 0, 1) != 0) {}
    __syncthreads();
    __threadfence();
    out[T] += data[ID];
    __threadfence();
    __syncthreads();
    if (T == 0) atomicExch(flags, 0);
}

KERNEL(sum_by_ticket) {
    int ticket;
    if (T == 0) {
        ticket = atomicAdd(flags, 1);
        while (__hip_atomic_load(&flags[1], __ATOMIC_ACQUIRE, AGENT) != ticket) {}
    }
    __syncthreads();
    out[T] += data[ID];
    __syncthreads();
    if (T == 0) __hip_atomic_store(&flags[1], ticket + 1, __ATOMIC_RELEASE, AGENT);
}

// Lanes of one wave compete for a lock, so none may wait for it outside the loop.
KERNEL(sum_with_many_locks) {
    for (bool done = false; __any(!done);) {
        if (!done && atomicExch(&flags[T % 16], 1) == 0) {
            __threadfence();
            out[T] += data[ID];
            __threadfence();
            __hip_atomic_store(&flags[T % 16], 0, __ATOMIC_RELAXED, AGENT);
            done = true;
        }
    }
}

KERNEL(sum_from_a_queue) {
    __shared__ int job;
    for (;;) {
        if (T == 0) job = atomicAdd(flags, 1);
        __syncthreads();
        if (job >= gridDim.x) return;
        atomicAdd(&out[T], data[job * 128 + T]);
        __syncthreads();
    }
}

// Each of these reverses a block's data.

KERNEL(reverse_with_a_counter_in_lds) {
    __shared__ int tile[128], arrived;
    if (T == 0) arrived = 0;
    __syncthreads();
    int value = data[ID];
    for (int round = 1; round <= 3 * one; ++round) {
        for (int half = 0; half < 2; ++half) {
            if (half == 0) tile[T] = value; else value = tile[127 - T];
            __threadfence_block();
            atomicAdd(&arrived, 1);
            while (*(volatile int*)&arrived < (2 * round - 1 + half) * 128) {}
            __threadfence_block();
        }
    }
    out[ID] = value;
}

// One half of the block feeds the other.
KERNEL(reverse_through_a_mailbox) {
    __shared__ int box[64], full[2];
    volatile int* flag = &full[T % 64 / warpSize];
    if (T < 2) full[T] = 0;
    __syncthreads();
    for (int first = 0; first < 128 * one; first += 64) {
        const int at = first + T % 64;
        while (*flag != (T >= 64)) SLEEP;
        __threadfence_block();
        if (T < 64) box[T] = data[blockIdx.x * 128 + 127 - at]; else out[blockIdx.x * 128 + at] = box[T - 64];
        __threadfence_block();
        *flag = T < 64;
    }
}

// The first lane of each wave takes a lock, to choose whose share the wave moves.
KERNEL(reverse_under_a_lock_in_lds) {
    __shared__ int lock, count, order[4];
    if (T == 0) lock = count = 0;
    __syncthreads();
    if (T % warpSize == 0) {
        while (atomicCAS(&lock, 0, 1) != 0) {}
        __threadfence_block();
        order[count++] = T;
        __threadfence_block();
        atomicExch(&lock, 0);
    }
    __syncthreads();
    const int at = order[T / warpSize] + T % warpSize;
    out[blockIdx.x * 128 + at] = data[blockIdx.x * 128 + 127 - at];
}

KERNEL(reverse_by_sorting) {
    __shared__ short tile[128];
    tile[T] = data[ID];
    for (unsigned size = 2; size <= 128; size *= 2) {
        for (unsigned distance = size / 2; distance > 0; distance /= 2) {
            __syncthreads();
            const unsigned other = T ^ distance;
            if (other > T && (tile[T] < tile[other]) == ((T & size) == 0)) {
                const short own = tile[T];
                tile[T] = tile[other], tile[other] = own;
            }
        }
    }
    __syncthreads();
    out[ID] = tile[T];
}

// For gfx11, the device library's reductions compile only when optimised.
#if defined(__OPTIMIZE__) || !defined(__GFX11__)
KERNEL(reverse_by_counting) {
    const int value = data[ID];
    int place = 0;
    for (unsigned other = 0; other < 128; other += 32) {
        const int greater = __syncthreads_count(value > data[blockIdx.x * 128 + other]);
        if (T / 32 == other / 32) place = greater - T % 32;
    }
    if (__syncthreads_and(place >= 0)) out[blockIdx.x * 128 + place] = value;
}
#endif

// Each of these copies `data` to `out`.

KERNEL(copy_by_bytes) {
    for (unsigned at = T * gridDim.x + blockIdx.x; at < ALL * 4; at += ALL) ((char*)out)[at] = ((char*)data)[at];
}

KERNEL(copy_into_a_hash_table) {
    const int key = data[ID] + 1;
    int slot = key * 7 % 300;
    while (flags[slot] != 0 || atomicCAS(&flags[slot], 0, key) != 0) slot += 5;
    flags[2048 + slot] = key - 1;
    out[ID] = flags[2048 + slot];
}

KERNEL(copy_backwards_from_the_end) {
    const int *first = data + blockIdx.x * 128, *at = first + 128 * one;
    if (T == 0) while (at != first) --at, out[at - data] = *at;
}

KERNEL(copy_by_a_distance) {
    const size_t distance = (size_t)out - (size_t)data;
    *(int*)((size_t)&data[ID] + distance) = data[ID];
}

KERNEL(copy_after_aligning) {
    const int* from = (int*)(((size_t)data + 15) & ~(size_t)15);
    int* to = (int*)(((size_t)out + 12 * one - 1) / (4 * one) * (4 * one)) - 2;
    to[ID] = from[ID];
}

KERNEL(copy_after_swapping_bits) {
    size_t a = (size_t)data, b = (size_t)out;
    const size_t mask = (a ^ b) & -(size_t)one;
    ((int*)(a ^ mask))[ID] = ((int*)(b ^ mask))[ID];
}

KERNEL(copy_by_the_lesser_and_the_greater) {
    int *low = data < out ? data : out, *high = data < out ? out : data;
    const int sum = low[ID] + high[ID];
    (T % 2 && low == out ? low : out)[ID] = sum;
}

KERNEL(copy_by_a_local_table) {
    int* table[] = {flags, data, out, flags + 1};
    table[one + 1][ID] = table[T % 2 * (one - 1) + one][ID];
}

KERNEL(copy_by_pointers_in_lds) {
    __shared__ int* table[2];
    if (T < 2) table[T] = T ? out : data;
    __syncthreads();
    (T % 2 ? table[1] : out)[ID] = (T % 3 ? data : table[0])[ID];
}

KERNEL(copy_by_pointers_from_other_lanes) {
    const Word own = (Word)(T % 2 ? data : out), other = __shfl_xor(own, 1);
    ((int*)(T % 2 ? other : own))[ID] = ((int*)__shfl(own, 1))[ID];
}

KERNEL(copy_by_a_tagged_pointer) {
    Word* slots = (Word*)flags;
    slots[ID] = (Word)out << 16 | 5;
    const int value = data[ID];
    asm volatile("" ::: "memory");
    (value < 0 ? data : (int*)((long)slots[ID] >> 16))[ID] = value;
}

__device__ int spare[1024];

KERNEL(copy_through_any_memory) {
    __shared__ int tile[128];
    int own[2];
    int* const stop = T % 4 == 0 ? &tile[T] : T % 4 == 1 ? &spare[ID] : T % 4 == 2 ? &own[one] : &flags[ID];
    *stop = data[ID];
    asm volatile("" ::: "memory");
    out[ID] = *stop;
}

__device__ __attribute__((noinline)) int* other_of(int* a, int* b, int depth) {
    return depth == 0 ? a : other_of(b, a, depth - 1);
}

KERNEL(copy_with_calls) {
    other_of(data, out, one)[ID] = other_of(out, data, 3 * one)[ID];
}

// Lanes leave the loop at different times, each with its own pointers.
KERNEL(copy_after_a_divergent_loop) {
    int *a = data, *b = out, *c = flags;
    for (unsigned turn = 0; turn < T % 7; ++turn) {
        asm volatile("");
        int* first = a;
        a = b, b = c, c = first;
    }
    if (T % 7 % 3 == 0) b[ID] = a[ID];
    asm volatile("");
    if (T % 7 % 3 == 1) a[ID] = c[ID];
    asm volatile("");
    if (T % 7 % 3 == 2) c[ID] = b[ID];
}
