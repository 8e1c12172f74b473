// What only `hip-rt exec` does, or AMD's runtime cannot do over the stand-in. The first argument
// names a scenario.
#include <hip/hiprtc.h>
#include <signal.h>

#include <string>
#include <thread>

#include "common.h"

__global__ void add(int *data, int amount) { data[threadIdx.x] += amount; }

// The pointers are at offsets 1 and 9, and the second is to the end of its allocation.
struct __attribute__((packed)) Span {
    char scale;
    const int *begin, *end;
};

__global__ void sum(Span span, float offset, int *out) {
    int total = offset;
    for (const int *at = span.begin; at != span.end; at++) total += *at * span.scale;
    *out = total;
}

__global__ void add_through(int **slot) { **slot += 1; }

__global__ void swap_waves(int *data) {
    __shared__ int staged[128];
    staged[threadIdx.x] = data[threadIdx.x] + threadIdx.x;
    data[threadIdx.x] = staged[threadIdx.x ^ 64];
}

// Its destructor runs after hip-rt has closed for the exit.
struct Owner {
    int *memory = nullptr;
    ~Owner() {
        if (memory) SHOW(hipDeviceSynchronize()), SHOW(hipFree(memory));
    }
} owner;

void observed() {
    int host[] = {1, 2, 3, 4, 5, 6}, *in = zeros<int>(6), *out = zeros<int>(2);
    MUST(hipMemcpy(in, host, sizeof host, hipMemcpyHostToDevice));
    hipLaunchKernelGGL(sum, dim3(1, 1, 1), dim3(1), 0, 0, Span{10, in + 2, in + 6}, 2.5f, out + 1);
    hipLaunchKernelGGL(add, dim3(1), dim3(2, 1, 1), 16, 0, out, -3);
    download("out", out, 2);
}

void two_streams(int second_start) {
    int *data = zeros<int>(8);
    hipStream_t a, b;
    MUST(hipStreamCreate(&a));
    MUST(hipStreamCreate(&b));
    add<<<1, 4, 0, a>>>(data, 1);
    add<<<1, 4, 0, b>>>(data + second_start, 2);
}

void stored_host_pointer() {
    int *pinned, **slot = zeros<int *>(1);
    MUST(hipHostMalloc(&pinned, 4));
    MUST(hipMemcpy(slot, &pinned, 8, hipMemcpyHostToDevice));
    add_through<<<1, 1>>>(slot);
}

void stale_handles() {
    int *data = zeros<int>(1), *gone = zeros<int>(1);
    hipStream_t stream;
    hipEvent_t event;
    MUST(hipStreamCreate(&stream));
    MUST(hipEventCreate(&event));
    MUST(hipStreamDestroy(stream));
    MUST(hipFree(gone));
    SHOW(hipMemsetAsync(data, 0, 4, stream));
    SHOW(hipStreamQuery((hipStream_t)event));
    SHOW(hipEventQuery((hipEvent_t)data));
    SHOW(hipMemcpy(data, gone, 4, hipMemcpyDeviceToDevice));
    SHOW(hipLaunchKernel((void *)observed, 1, 1, nullptr, 0, 0));
}

// The null stream orders each thread's steps, while other threads use it and come and go.
void crowd() {
    auto work = [] {
        for (int round = 0; round < 25; round++) {
            int *data, result;
            hipStream_t stream;
            MUST(hipStreamCreate(&stream));
            MUST(hipMalloc(&data, 4));
            MUST(hipMemset(data, 0, 4));
            add<<<1, 1, 0, stream>>>(data, 1);
            add<<<1, 1>>>(data, 2);
            MUST(hipMemcpyWithStream(&result, data, 4, hipMemcpyDeviceToHost, stream));
            MUST(hipStreamDestroy(stream));
            MUST(hipFree(data));
            if (result != 3) exit(1);
        }
    };
    std::thread threads[4];
    for (auto &thread : threads) thread = std::thread(work);
    for (auto &thread : threads) thread.join();
}

void captured_allocation() {
    int *out = zeros<int>(1), *temporary;
    hipStream_t stream;
    hipGraph_t graph;
    hipGraphExec_t executable;
    MUST(hipStreamCreate(&stream));
    MUST(hipGraphCreate(&graph, 0));
    MUST(hipGraphDestroy(graph));
    MUST(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
    MUST(hipMallocAsync((void **)&temporary, 4, stream));
    MUST(hipMemcpyAsync(temporary, out, 4, hipMemcpyDeviceToDevice, stream));
    add<<<1, 1, 0, stream>>>(temporary, 5);
    MUST(hipMemcpyAsync(out, temporary, 4, hipMemcpyDeviceToDevice, stream));
    MUST(hipFreeAsync(temporary, stream));
    MUST(hipStreamEndCapture(stream, &graph));
    MUST(hipGraphInstantiate(&executable, graph, nullptr, nullptr, 0));
    MUST(hipGraphDestroy(graph));
    MUST(hipGraphLaunch(executable, stream));
    MUST(hipGraphLaunch(executable, stream));
    MUST(hipGraphExecDestroy(executable));
    download("out", out, 1);
    puts(hipGetErrorName(hipFree(temporary)));
}

void compiled(bool names_target) {
    const char *source = "extern \"C\" __global__ void set(int *x) { *x = 77; }";
    const char *options[] = {"--offload-arch=gfx90a"};
    hiprtcProgram program;
    hipModule_t module;
    hipFunction_t set;
    size_t size;
    if (hiprtcCreateProgram(&program, source, "set.hip", 0, nullptr, nullptr) ||
        hiprtcCompileProgram(program, names_target, options) || hiprtcGetCodeSize(program, &size)) {
        exit(1);
    }
    std::string code(size, 0);
    hiprtcGetCode(program, code.data());
    int *x = zeros<int>(1);
    void *arguments[] = {&x};
    MUST(hipModuleLoadData(&module, code.data()));
    MUST(hipModuleGetFunction(&set, module, "set"));
    MUST(hipModuleLaunchKernel(set, 1, 1, 1, 1, 1, 1, 0, 0, arguments, nullptr));
    download("compiled", x, 1);
}

int main(int, char **arguments) {
    std::string scenario = arguments[1];
    hipIpcMemHandle_t shared;
    int *data;
    if (scenario == "observed") observed();
    if (scenario == "overrun") add<<<1, 5>>>(zeros<int>(4), 1);
    if (scenario == "freed") (void)hipFree(data = zeros<int>(4)), add<<<1, 4>>>(data, 1);
    if (scenario == "tall grid") add<<<dim3(1, 70000), 1>>>(zeros<int>(1), 0);
    if (scenario == "halves") two_streams(4);
    if (scenario == "stream race") two_streams(3);
    if (scenario == "wave race") swap_waves<<<1, 128>>>(zeros<int>(128));
    if (scenario == "stored host pointer") stored_host_pointer();
    if (scenario == "stale handles") stale_handles();
    if (scenario == "crowd") crowd();
    if (scenario == "captured allocation") captured_allocation();
    if (scenario == "compiled") compiled(true);
    if (scenario == "compiled for the device") compiled(false);
    if (scenario == "static owner") owner.memory = zeros<int>(1);
    if (scenario == "refused") SHOW(hipIpcGetMemHandle(&shared, nullptr)), SHOW(hipGetLastError());
    if (scenario == "unawaited") return add<<<1, 5>>>(zeros<int>(4), 1), 0;
    if (scenario == "status") return zeros<int>(1), getchar();
    if (scenario == "signal") zeros<int>(1), raise(SIGUSR1);
    puts(hipGetErrorName(hipDeviceSynchronize()));
}
