#include <hip/hip_runtime.h>

extern "C" __global__ void hello(unsigned* is_nvidia) {
#ifdef __HIP_PLATFORM_NVIDIA__
    printf("Hello from the PTX.\n");
    *is_nvidia = 1;
#else
    printf("Hello from the AMD code object.\n");
    *is_nvidia = 0;
#endif
}
