// Two kernels that share a variable. They are apart from `graphs.hip`, because a graph never lets
// the kernels of such a module overlap.
#include <hip/hip_runtime.h>

__device__ unsigned mailbox;

extern "C" __global__ void post(unsigned value) { mailbox = value; }

extern "C" __global__ void collect(unsigned* out) { *out = mailbox; }
