// Every kind of allocation, copy and fill.
#include "common.h"

__global__ void add(int *data, int amount) { data[threadIdx.x] += amount; }
__global__ void keep(int **slot, int *pointer) { *slot = pointer; }
__global__ void add_through(int **slot) { (*slot)[threadIdx.x] += 1000; }

int numbers[256];

void describe(const char *name, void *pointer) {
    hipPointerAttribute_t is = {};
    hipError_t status = hipPointerGetAttributes(&is, pointer);
#if HIP_VERSION_MAJOR < 6
    int type = is.memoryType;
#else
    int type = is.type;
#endif
    printf("%s: %s, type %d, device %d, managed %d, host %d, on device %d\n", name,
           hipGetErrorName(status), type, is.device, is.isManaged, is.hostPointer == pointer,
           is.devicePointer != nullptr);
}

void linear() {
    int *x = zeros<int>(16), *y = zeros<int>(16), host[4];
    SHOW(hipMemcpy(x, numbers, 64, hipMemcpyHostToDevice));
    SHOW(hipMemcpy(x + 8, x + 1, 16, hipMemcpyDeviceToDevice));
    SHOW(hipMemcpyAsync(y + 1, x + 7, 20, hipMemcpyDefault, 0));
    SHOW(hipMemcpyHtoD(y + 8, numbers + 50, 8));
    SHOW(hipMemset((char *)(y + 10) + 1, 1, 7));
    SHOW(hipMemsetD16(y + 12, 2, 3));
    SHOW(hipMemsetD32Async(y + 14, -7, 2, 0));
    download("y", y, 16);
    SHOW(hipMemcpy(host, numbers + 9, 16, hipMemcpyHostToHost));
    print("host", host, 4);
    SHOW(hipMemcpy(x, x + 2, 24, hipMemcpyDeviceToDevice));
    download("shifted", x, 8);

    void *start;
    size_t size, before, after, total;
    SHOW(hipMemGetAddressRange(&start, &size, x + 3));
    VALUE(start == x && size == 64);
    describe("device", x + 3);
    describe("pageable", host);

    SHOW(hipFree(nullptr));
    SHOW(hipFree(y));
    SHOW(hipMalloc(&start, 0));
    VALUE(start == nullptr);
    SHOW(hipMemGetInfo(&before, &total));
    MUST(hipMalloc(&start, 64 << 20));
    MUST(hipMemGetInfo(&after, &total));
    VALUE(before <= total && before - after >= 64 << 20);
    MUST(hipFree(start));

    hipStream_t stream;
    MUST(hipStreamCreate(&stream));
    for (int round = 0; round < 3; round++) {
        MUST(hipMallocAsync((void **)&y, 16, stream));
        MUST(hipMemcpyAsync(y, x, 16, hipMemcpyDeviceToDevice, stream));
        add<<<1, 4, 0, stream>>>(y, 10);
        MUST(hipMemcpyAsync(x, y, 16, hipMemcpyDeviceToDevice, stream));
        MUST(hipFreeAsync(y, stream));
    }
    download("pooled", x, 4);
}

void pitched() {
    int *grid, host[24] = {};
    size_t pitch;
    SHOW(hipMallocPitch((void **)&grid, &pitch, 20, 4));
    VALUE(pitch >= 20);
    SHOW(hipMemset2D(grid, pitch, 0, 20, 4));
    SHOW(hipMemcpy2D(grid, pitch, numbers, 40, 12, 4, hipMemcpyHostToDevice));
    SHOW(hipMemcpy2DAsync(grid + 3, pitch, grid + 1, pitch, 4, 4, hipMemcpyDeviceToDevice, 0));
    SHOW(hipMemset2DAsync(grid + 4, pitch, 0xff, 4, 3, 0));
    SHOW(hipMemcpy2D(host, 24, grid, pitch, 20, 4, hipMemcpyDeviceToHost));
    print("grid", host, 24);

    hipPitchedPtr box;
    SHOW(hipMalloc3D(&box, make_hipExtent(12, 3, 2)));
    SHOW(hipMemset3D(box, 0, make_hipExtent(12, 3, 2)));
    hipMemcpy3DParms copy = {};
    copy.srcPtr = make_hipPitchedPtr(numbers, 16, 16, 4);
    copy.srcPos = make_hipPos(4, 1, 1);
    copy.dstPtr = box;
    copy.dstPos = make_hipPos(4, 1, 0);
    copy.extent = make_hipExtent(8, 2, 2);
    copy.kind = hipMemcpyHostToDevice;
    SHOW(hipMemcpy3D(&copy));
    copy = {};
    copy.srcPtr = box;
    copy.dstPtr = make_hipPitchedPtr(host, 12, 12, 3);
    copy.extent = make_hipExtent(12, 3, 2);
    copy.kind = hipMemcpyDeviceToHost;
    SHOW(hipMemcpy3D(&copy));
    print("box", host, 18);
}

void on_the_host() {
    int *x = zeros<int>(4), *pinned, *managed, *mapped;
    unsigned flags;
    SHOW(hipHostMalloc(&pinned, 32, hipHostMallocMapped));
    SHOW(hipHostGetFlags(&flags, pinned));
    VALUE(flags);
    describe("pinned", pinned + 1);
    memcpy(pinned, numbers, 32);
    SHOW(hipMemcpyAsync(x, pinned + 4, 16, hipMemcpyHostToDevice, 0));
    add<<<1, 4>>>(x, 10);
    SHOW(hipMemcpyAsync(pinned, x, 16, hipMemcpyDeviceToHost, 0));
    add<<<1, 4>>>(pinned + 2, 100);
    SHOW(hipStreamSynchronize(0));
    print("pinned", pinned, 8);

    // A kernel keeps a pointer to host memory, and another follows it after the host has written.
    int **slot = zeros<int *>(1);
    keep<<<1, 1>>>(slot, pinned);
    MUST(hipDeviceSynchronize());
    pinned[0] = 1;
    add_through<<<1, 2>>>(slot);
    MUST(hipDeviceSynchronize());
    print("kept", pinned, 3);
    SHOW(hipHostFree(pinned));

    SHOW(hipMallocManaged(&managed, 16));
    describe("managed", managed);
#if HIP_VERSION_MAJOR > 5
    SHOW(hipMemAdvise(managed, 16, hipMemAdviseSetReadMostly, hipInvalidDeviceId));
#endif
    memcpy(managed, numbers, 16);
    add<<<1, 4>>>(managed, 5);
    MUST(hipDeviceSynchronize());
    print("managed", managed, 4);
    SHOW(hipFree(managed));

    alignas(4096) static int own[1024] = {7, 8};
    SHOW(hipHostRegister(own, sizeof own, hipHostRegisterMapped));
    SHOW(hipHostGetDevicePointer((void **)&mapped, own + 1, 0));
    add<<<1, 2>>>(mapped, 1);
    MUST(hipDeviceSynchronize());
    print("registered", own, 4);
    SHOW(hipHostUnregister(own));
    SHOW(hipHostUnregister(own));
}

int main() {
    for (int i = 0; i < 256; i++) numbers[i] = i;
    linear();
    pitched();
    on_the_host();
}
