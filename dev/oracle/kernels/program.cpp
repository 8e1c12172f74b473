// A HIP program as people write them, which checks its own results.
// usage: PROGRAM DEVICE
#include <hip/hip_runtime.h>

#include <hip/hip_cooperative_groups.h>
#include <hip/hip_fp16.h>
#include <stdio.h>
#include <stdlib.h>

namespace cg = cooperative_groups;

#define REQUIRE(condition) if (!(condition)) fprintf(stderr, "line %d: %s\n", __LINE__, #condition), exit(1)
#define CHECK(call) REQUIRE((call) == hipSuccess)

constexpr int BLOCKS = 4, BLOCK = 128, COUNT = BLOCKS * BLOCK;

// A scan across the whole grid, which is right only if every block waits for the others.
__global__ void scan(int *values) {
    cg::grid_group grid = cg::this_grid();
    int at = grid.thread_rank();
    for (int stride = 1; stride < grid.size(); stride *= 2) {
        int before = at >= stride ? values[at - stride] : 0;
        grid.sync();
        values[at] += before;
        grid.sync();
    }
}

__global__ void sum_tiles(int *values) {
    auto tile = cg::tiled_partition<16>(cg::this_thread_block());
    int at = blockIdx.x * blockDim.x + threadIdx.x, sum = values[at];
    for (int offset = 8; offset > 0; offset /= 2) sum += tile.shfl_xor(sum, offset);
    values[at] = sum;
}

__global__ void halves(int *values) {
    int at = blockIdx.x * blockDim.x + threadIdx.x;
    __half2 pair = __hfma2(__floats2half2_rn(values[at], -3), __float2half2_rn(0.5f), __floats2half2_rn(0, 9.5f));
    values[at] = __half2int_rz(__hmul(__low2half(pair), __high2half(pair)));
}

// Mirrors each block of 8 x 4 x 4 through dynamic shared memory.
__global__ void mirror(int *values) {
    extern __shared__ int staged[];
    int id = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
    values += (blockIdx.z * gridDim.y + blockIdx.y) * BLOCK;
    staged[id] = values[id];
    __syncthreads();
    values[id] = staged[BLOCK - 1 - id];
}

// Launches on the numbers from 0 up.
template <class Launch> void check(const char *name, Launch launch, int (*expected)(int)) {
    int host[COUNT], *values;
    for (int at = 0; at < COUNT; at++) host[at] = at;
    CHECK(hipMalloc(&values, sizeof host));
    CHECK(hipMemcpy(values, host, sizeof host, hipMemcpyHostToDevice));
    launch(values);
    CHECK(hipGetLastError());
    CHECK(hipDeviceSynchronize());
    CHECK(hipMemcpy(host, values, sizeof host, hipMemcpyDeviceToHost));
    CHECK(hipFree(values));
    for (int at = 0; at < COUNT; at++) REQUIRE(host[at] == expected(at));
    puts(name);
}

int main(int, char **arguments) {
    CHECK(hipSetDevice(atoi(arguments[1])));
    auto cooperatively = [](int *values) {
        void *parameters[] = {&values};
        CHECK(hipLaunchCooperativeKernel((const void *)scan, BLOCKS, BLOCK, parameters, 0, nullptr));
    };
    check("scan", cooperatively, [](int at) { return at * (at + 1) / 2; });
    check("tiles", [](int *values) { sum_tiles<<<BLOCKS, BLOCK>>>(values); }, [](int at) { return (at & ~15) * 16 + 120; });
    check("halves", [](int *values) { halves<<<BLOCKS, BLOCK>>>(values); }, [](int at) { return at * 4; });
    check("mirror", [](int *values) { mirror<<<dim3(1, 2, 2), dim3(8, 4, 4), BLOCK * 4>>>(values); }, [](int at) { return at ^ (BLOCK - 1); });
}
