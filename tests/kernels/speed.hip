// What `benches/emulator` times, for waves of 64 lanes and of 32.
// build.targets = gfx90a gfx1100
// build.toolchain = clang
#include <hip/hip_runtime.h>

extern "C" __global__ void saxpy(const float* x, float* y, unsigned n, float a) {
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = a * x[i] + y[i];
}

constexpr unsigned TILE = 16;

// Square matrices, whose size is a multiple of the tile's.
extern "C" __global__ void sgemm(const float* a, const float* b, float* c, unsigned n) {
    __shared__ float a_tile[TILE][TILE], b_tile[TILE][TILE];
    const unsigned x = threadIdx.x, y = threadIdx.y;
    const unsigned row = blockIdx.y * TILE + y, column = blockIdx.x * TILE + x;
    float sum = 0;
    for (unsigned first = 0; first < n; first += TILE) {
        a_tile[y][x] = a[row * n + first + x];
        b_tile[y][x] = b[(first + y) * n + column];
        __syncthreads();
        for (unsigned k = 0; k < TILE; ++k) sum += a_tile[y][k] * b_tile[k][x];
        __syncthreads();
    }
    c[row * n + column] = sum;
}

// One sum for each block of 256 threads.
extern "C" __global__ void reduce(const float* x, float* sums, unsigned n) {
    __shared__ float partial[256];
    const unsigned t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
    partial[t] = i < n ? x[i] : 0;
    __syncthreads();
    for (unsigned half = blockDim.x / 2; half > 0; half /= 2) {
        if (t < half) partial[t] += partial[t + half];
        __syncthreads();
    }
    if (t == 0) sums[blockIdx.x] = partial[0];
}

// Each thread walks a row of `a` and a column of `b` by itself.
extern "C" __global__ void naive(const float* a, const float* b, float* c, unsigned n) {
    const unsigned row = blockIdx.y * TILE + threadIdx.y, column = blockIdx.x * TILE + threadIdx.x;
    float sum = 0;
    for (unsigned k = 0; k < n; ++k) sum += a[row * n + k] * b[k * n + column];
    c[row * n + column] = sum;
}

template <class T, unsigned N>
using Vector = T __attribute__((ext_vector_type(N)));

// How one instruction lays its square of sums over a wave's lanes.
#ifdef __GFX11__
constexpr unsigned WAVE = 32, SIDE = 16, DEPTH = 16, FACTORS = 16;
#define MULTIPLY __builtin_amdgcn_wmma_f32_16x16x16_f16_w32
#define ROW(item, lane) (item * 2 + lane / 16)
#else
constexpr unsigned WAVE = 64, SIDE = 32, DEPTH = 8, FACTORS = 4;
#define MULTIPLY(a, b, sums) __builtin_amdgcn_mfma_f32_32x32x8f16(a, b, sums, 0, 0, 0)
#define ROW(item, lane) (item / 4 * 8 + lane / 32 * 4 + item % 4)
#endif

// `b` is given transposed. A block of 256 threads makes 64 by 64 of `c`, 32 terms at a time.
extern "C" __global__ void hgemm(const _Float16* a, const _Float16* b, float* c, unsigned n) {
    using Factors = Vector<_Float16, FACTORS>;
    using Loaded = Vector<_Float16, 8>;
    constexpr unsigned ITEMS = SIDE * SIDE / WAVE, SQUARES = 32 / SIDE;
    __shared__ __attribute__((aligned(32))) _Float16 a_tile[64][32], b_tile[64][32];
    const unsigned t = threadIdx.x, lane = t % WAVE;
    const unsigned top = t / WAVE / 2 * SIDE, left = t / WAVE % 2 * 32;
    Vector<float, ITEMS> sums[SQUARES] = {};
    for (unsigned first = 0; first < n; first += 32) {
        const unsigned row = t / 4, term = t % 4 * 8;
        *(Loaded*)&a_tile[row][term] = *(const Loaded*)&a[(blockIdx.y * 64 + row) * n + first + term];
        *(Loaded*)&b_tile[row][term] = *(const Loaded*)&b[(blockIdx.x * 64 + row) * n + first + term];
        __syncthreads();
        for (unsigned step = 0; step < 32 / DEPTH; ++step) {
            const unsigned k = step * DEPTH + lane / SIDE * FACTORS % DEPTH;
            for (unsigned square = 0; square < SQUARES; ++square) {
                const Factors a_part = *(Factors*)&a_tile[top + lane % SIDE][k];
                const Factors b_part = *(Factors*)&b_tile[left + square * SIDE + lane % SIDE][k];
                sums[square] = MULTIPLY(a_part, b_part, sums[square]);
            }
        }
        __syncthreads();
    }
    for (unsigned square = 0; square < SQUARES; ++square) {
        for (unsigned item = 0; item < ITEMS; ++item) {
            const unsigned row = blockIdx.y * 64 + top + ROW(item, lane);
            c[row * n + blockIdx.x * 64 + left + square * SIDE + lane % SIDE] = sums[square][item];
        }
    }
}
