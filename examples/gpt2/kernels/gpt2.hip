// All of GPT-2 but its matrix products. Sums are made in `float`, whatever is stored.
#include <hip/hip_fp16.h>
#include <hip/hip_runtime.h>

constexpr unsigned THREADS = 512;

// Combines the values of all the block's threads, and gives each the result.
template <class T, class Combine> __device__ T across_block(T value, Combine combine) {
    __shared__ T of_warp[THREADS / 32];
    for (int lanes = warpSize / 2; lanes > 0; lanes /= 2) value = combine(value, __shfl_xor(value, lanes));
    __syncthreads();
    if (threadIdx.x % warpSize == 0) of_warp[threadIdx.x / warpSize] = value;
    __syncthreads();
    value = of_warp[0];
    for (unsigned warp = 1; warp < THREADS / warpSize; warp++) value = combine(value, of_warp[warp]);
    return value;
}

__device__ float block_sum(float value) {
    return across_block(value, [](float a, float b) { return a + b; });
}

__device__ float block_max(float value) {
    return across_block(value, [](float a, float b) { return fmaxf(a, b); });
}

// One block for each token, of which `past` came before.
template <class T> __global__ void __launch_bounds__(THREADS)
embed(const unsigned* tokens, const T* words, const T* places, T* out, unsigned width, unsigned past) {
    const T *word = words + tokens[blockIdx.x] * width, *place = places + (past + blockIdx.x) * width;
    for (unsigned i = threadIdx.x; i < width; i += THREADS) {
        out[blockIdx.x * width + i] = T(float(word[i]) + float(place[i]));
    }
}

// One block for each row.
template <class T> __global__ void __launch_bounds__(THREADS)
normalise(const T* x, const T* gain, const T* bias, T* out, unsigned width, float epsilon) {
    x += blockIdx.x * width;
    float sum = 0, squares = 0;
    for (unsigned i = threadIdx.x; i < width; i += THREADS) sum += float(x[i]);
    const float mean = block_sum(sum) / width;
    for (unsigned i = threadIdx.x; i < width; i += THREADS) squares += (float(x[i]) - mean) * (float(x[i]) - mean);
    const float scale = rsqrtf(block_sum(squares) / width + epsilon);
    for (unsigned i = threadIdx.x; i < width; i += THREADS) {
        out[blockIdx.x * width + i] = T((float(x[i]) - mean) * scale * float(gain[i]) + float(bias[i]));
    }
}

// One block for each head (x) of each token (y). A row of `qkv` has a token's queries, keys and
// values, and the last two are appended to `cache`, which has `past` such rows.
template <class T> __global__ void __launch_bounds__(THREADS)
attend(const T* qkv, T* cache, T* out, unsigned size, unsigned past) {
    extern __shared__ float weights[];
    __shared__ float scratch[THREADS];
    const unsigned width = gridDim.x * size, head = blockIdx.x * size, own = past + blockIdx.y;
    // Other blocks are only now writing the cache's new rows.
    const auto key = [&](unsigned token) -> const T* {
        return head + (token < past ? cache + 2 * width * token : qkv + 3 * width * (token - past) + width);
    };
    if (threadIdx.x < size) {
        scratch[threadIdx.x] = float(qkv[3 * width * blockIdx.y + head + threadIdx.x]) * rsqrtf(size);
        for (unsigned i = threadIdx.x; i < 2 * width; i += width) cache[2 * width * own + head + i] = key(own)[i];
    }
    __syncthreads();

    float most = -INFINITY, total = 0;
    for (unsigned token = threadIdx.x; token <= own; token += THREADS) {
        float score = 0;
#pragma unroll 16
        for (unsigned i = 0; i < size; i++) score += scratch[i] * float(key(token)[i]);
        most = fmaxf(most, weights[token] = score);
    }
    most = block_max(most);
    for (unsigned token = threadIdx.x; token <= own; token += THREADS) {
        total += weights[token] = __expf(weights[token] - most);
    }
    total = block_sum(total);

    // Each team of `size` threads adds up a share of the values.
    const unsigned teams = THREADS / size, team = threadIdx.x / size;
    float sum = 0;
    if (team < teams) {
#pragma unroll 8
        for (unsigned token = team; token <= own; token += teams) {
            sum += weights[token] * float(key(token)[width + threadIdx.x % size]);
        }
    }
    scratch[threadIdx.x] = sum;
    __syncthreads();
    if (team == 0) {
        for (unsigned other = 1; other < teams; other++) sum += scratch[other * size + threadIdx.x];
        out[width * blockIdx.y + head + threadIdx.x] = T(sum / total);
    }
}

// The first position of the largest value.
extern "C" __global__ void __launch_bounds__(THREADS) argmax(const float* x, unsigned* out, unsigned n) {
    float most = -INFINITY;
    unsigned at = 0;
#pragma unroll 16
    for (unsigned i = threadIdx.x; i < n; i += THREADS) {
        if (x[i] > most) most = x[i], at = i;
    }
    at = across_block(most == block_max(most) ? at : n, [](unsigned a, unsigned b) { return a < b ? a : b; });
    if (threadIdx.x == 0) *out = at;
}

#define INSTANCES(T)                                                                              \
    template __global__ void embed(const unsigned*, const T*, const T*, T*, unsigned, unsigned); \
    template __global__ void normalise(const T*, const T*, const T*, T*, unsigned, float);       \
    template __global__ void attend(const T*, T*, T*, unsigned, unsigned);
INSTANCES(float)
INSTANCES(__half)
