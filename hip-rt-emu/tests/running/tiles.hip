// What matrix kernels use on gfx950. Each is sound if `flaw` is 0.
#include <hip/hip_runtime.h>

#define KERNEL(name) extern "C" __global__ void name(int* data, int* out, int flaw)
#define T threadIdx.x
#define OFFSET(pointer) ((unsigned)(size_t)(pointer))
#define ASM(text) asm volatile(text ::: "memory")
#define BUFFER(pointer) __builtin_amdgcn_make_buffer_rsrc(pointer, 0, 1 << 20, 0x20000)

// Each wave loads its 64 words of `tile`.
__device__ void load_into(int* tile, const int* from) {
    const unsigned first = __builtin_amdgcn_readfirstlane(OFFSET(tile + T));
    asm volatile("s_mov_b32 m0, %0\ns_nop 0\nglobal_load_lds_dword %1, off" :: "s"(first), "v"(from + T) : "memory");
}

KERNEL(direct_loads) {
    __shared__ int tiles[2][128];
    load_into(tiles[0], data);
    load_into(tiles[1], data + 128);
    if (flaw != 1 && flaw != 2) ASM("s_waitcnt vmcnt(1)");
    if (flaw != 3) ASM("s_barrier");
    if (flaw == 2) ASM("s_waitcnt vmcnt(1)");
    int value;
    asm volatile("ds_read_b32 %0, %1\ns_waitcnt lgkmcnt(0)"
                 : "=v"(value) : "v"(OFFSET(&tiles[flaw == 4][127 - T])) : "memory");
    ASM("s_waitcnt vmcnt(0)");
    out[T] = value;
}

KERNEL(buffers) {
    const int value = __builtin_amdgcn_raw_buffer_load_b32(BUFFER(data), (127 - T + (flaw == 2) * 256) * 4, 0, 0);
    __builtin_amdgcn_raw_buffer_store_b32(value, BUFFER(out), (flaw == 1 ? T % 64 : T) * 4, 0, 0);
}

typedef _Float16 Halves __attribute__((ext_vector_type(4)));
typedef float Floats __attribute__((ext_vector_type(4)));

// The last row of A is never written, and only the last row of the product depends on it.
KERNEL(padded_product) {
    __shared__ Halves a[64];
    if (T < 64 && T % 16 != 15) a[T] = 1;
    __syncthreads();
    const Floats sums = __builtin_amdgcn_mfma_f32_16x16x16f16(a[T % 64], Halves(2), Floats(0), 0, 0, 0);
    if (T < 48 + flaw) out[T] = sums[3];
}

// Lane 3 of every 16 gets the column that is never written.
KERNEL(padded_transposition) {
    __shared__ Halves rows[128];
    for (int column = 0; column < (T % 4 ? 4 : 3); ++column) ((_Float16*)&rows[T])[column] = 5;
    __syncthreads();
    Halves column;
    asm volatile("ds_read_b64_tr_b16 %0, %1\ns_waitcnt lgkmcnt(0)" : "=v"(column) : "v"(OFFSET(&rows[T])) : "memory");
    if (T % 16 != 3 || flaw) out[T] = column[0] + column[2];
}
