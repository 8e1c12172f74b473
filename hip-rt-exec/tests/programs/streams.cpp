// Streams and events: the order that they promise, callbacks, threads and capture.
#include <atomic>
#include <thread>

#include "common.h"

// Any other order of steps gives other digits.
__global__ void step(int *digits, int digit) { *digits = *digits * 10 + digit; }

std::atomic<bool> is_open;

void gate(hipStream_t, hipError_t, void *) {
    while (!is_open) std::this_thread::yield();
}

void set_to_nine(hipStream_t, hipError_t status, void *place) { *(int *)place = 9 + status; }

void ordering(hipStream_t a, hipStream_t b, hipStream_t apart) {
    int *digits = zeros<int>(1);
    hipEvent_t event;
    MUST(hipEventCreateWithFlags(&event, hipEventDisableTiming));
    // Nothing can run until all is queued.
    is_open = false;
    MUST(hipStreamAddCallback(a, gate, nullptr, 0));
    step<<<1, 1, 0, a>>>(digits, 1);
    step<<<1, 1>>>(digits, 2);
    step<<<1, 1, 0, b>>>(digits, 3);
    MUST(hipEventRecord(event, b));
    MUST(hipStreamWaitEvent(apart, event, 0));
    step<<<1, 1, 0, apart>>>(digits, 4);
    MUST(hipEventRecord(event, apart));
    MUST(hipStreamWaitEvent(0, event, 0));
    step<<<1, 1>>>(digits, 5);
    step<<<1, 1, 0, a>>>(digits, 6);
    SHOW(hipStreamQuery(a));
    SHOW(hipEventQuery(event));
    is_open = true;
    download("ordered", digits, 1);
    MUST(hipStreamSynchronize(a));
    SHOW(hipStreamQuery(a));

    int *pinned;
    MUST(hipHostMalloc(&pinned, 4));
    *pinned = 0;
    MUST(hipStreamAddCallback(a, set_to_nine, pinned, 0));
    MUST(hipMemcpyAsync(digits, pinned, 4, hipMemcpyHostToDevice, a));
    download("after a callback", digits, 1);
}

void events(hipStream_t stream) {
    hipEvent_t start, stop, untimed;
    float millis = -1;
    MUST(hipEventCreate(&start));
    MUST(hipEventCreate(&stop));
    MUST(hipEventCreateWithFlags(&untimed, hipEventDisableTiming));
    SHOW(hipEventQuery(start));
    SHOW(hipEventSynchronize(start));
    SHOW(hipStreamWaitEvent(stream, start, 0));
    SHOW(hipEventElapsedTime(&millis, start, stop));
    MUST(hipEventRecord(start, stream));
    MUST(hipEventRecord(untimed, stream));
    MUST(hipEventRecord(stop, stream));
    MUST(hipEventSynchronize(stop));
    SHOW(hipEventElapsedTime(&millis, start, stop));
    VALUE(millis >= 0);
    SHOW(hipEventElapsedTime(&millis, start, untimed));
    SHOW(hipEventDestroy(start));
}

void handles() {
    hipStream_t stream;
    int least, greatest, priority;
    unsigned flags;
    SHOW(hipDeviceGetStreamPriorityRange(&least, &greatest));
    SHOW(hipStreamCreateWithPriority(&stream, hipStreamNonBlocking, greatest - 5));
    MUST(hipStreamGetPriority(stream, &priority));
    MUST(hipStreamGetFlags(stream, &flags));
    printf("%d to %d: %d, flags %u\n", least, greatest, priority, flags);
    SHOW(hipStreamDestroy(stream));
}

void threads() {
    int *digits = zeros<int>(4);
    std::thread workers[4];
    for (int i = 0; i < 4; i++) {
        workers[i] = std::thread([=] {
            for (int round = 1; round < 6; round++) {
                step<<<1, 1, 0, hipStreamPerThread>>>(digits + i, round + i);
            }
            MUST(hipStreamSynchronize(hipStreamPerThread));
        });
    }
    for (auto &worker : workers) worker.join();
    download("threads", digits, 4);
}

void capture(hipStream_t a, hipStream_t b) {
    int *digits = zeros<int>(3), *pinned;
    hipGraph_t graph;
    hipGraphExec_t executable;
    hipStreamCaptureStatus status;
    hipEvent_t fork, join;
    size_t nodes;
    MUST(hipHostMalloc(&pinned, 12));
    MUST(hipEventCreate(&fork));
    MUST(hipEventCreate(&join));

    SHOW(hipStreamBeginCapture(a, hipStreamCaptureModeGlobal));
    MUST(hipMemsetAsync(digits + 2, 0, 4, a));
    MUST(hipEventRecord(fork, a));
    MUST(hipStreamWaitEvent(b, fork, 0));
    step<<<1, 1, 0, a>>>(digits, 1);
    step<<<1, 1, 0, b>>>(digits + 1, 2);
    MUST(hipStreamIsCapturing(b, &status));
    VALUE(status);
    MUST(hipEventRecord(join, b));
    MUST(hipStreamWaitEvent(a, join, 0));
    step<<<1, 1, 0, a>>>(digits + 2, 3);
    MUST(hipMemcpyAsync(pinned, digits, 12, hipMemcpyDeviceToHost, a));
    SHOW(hipStreamEndCapture(b, &graph));
    SHOW(hipStreamEndCapture(a, &graph));
    MUST(hipStreamIsCapturing(a, &status));
    VALUE(status);
    MUST(hipGraphGetNodes(graph, nullptr, &nodes));
    VALUE(nodes);
    download("captured", digits, 3);

    SHOW(hipGraphInstantiate(&executable, graph, nullptr, nullptr, 0));
    for (int replay = 0; replay < 3; replay++) {
        MUST(hipGraphLaunch(executable, a));
        MUST(hipStreamSynchronize(a));
    }
    print("replayed", pinned, 3);
    SHOW(hipGraphExecDestroy(executable));
    SHOW(hipGraphDestroy(graph));

#if HIP_VERSION_MAJOR >= 6
    MUST(hipStreamBeginCapture(a, hipStreamCaptureModeGlobal));
    MUST(hipLaunchHostFunc(a, [](void *count) { ++*(int *)count; }, pinned));
    MUST(hipStreamEndCapture(a, &graph));
    MUST(hipGraphInstantiateWithFlags(&executable, graph, 0));
    MUST(hipGraphLaunch(executable, b));
    MUST(hipGraphLaunch(executable, b));
    MUST(hipStreamSynchronize(b));
    print("host node", pinned, 1);
#endif
}

int main() {
    hipStream_t a, b, apart;
    MUST(hipStreamCreate(&a));
    MUST(hipStreamCreate(&b));
    MUST(hipStreamCreateWithFlags(&apart, hipStreamNonBlocking));
    ordering(a, b, apart);
    events(a);
    handles();
    threads();
    capture(a, b);
}
