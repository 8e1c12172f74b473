#include <hip/hip_runtime.h>

enum class Axis : unsigned char { X, Y, Z };

// A field's change from one cell to its neighbour.
struct Difference {
    const float* field;
    Axis axis;
};

struct Step {
    unsigned width;
    float courant;
    bool forward;
};

// Fields are zero outside the cube.
__device__ float change(Difference d, Step step, uint3 cell, unsigned i) {
    const unsigned along = d.axis == Axis::X ? cell.x : d.axis == Axis::Y ? cell.y : cell.z;
    const unsigned stride = d.axis == Axis::X ? 1 : d.axis == Axis::Y ? step.width : step.width * step.width;
    const bool is_edge = along == (step.forward ? step.width - 1 : 0);
    return (is_edge ? 0 : d.field[step.forward ? i + stride : i - stride]) - d.field[i];
}

// Advances one component of one field by the curl of the other. `decay` may be null.
extern "C" __global__ void advance(float* field, const float* decay, Difference plus, Difference minus, Step step) {
    const uint3 cell = make_uint3(blockIdx.x * blockDim.x + threadIdx.x, blockIdx.y * blockDim.y + threadIdx.y,
                                  blockIdx.z * blockDim.z + threadIdx.z);
    if (cell.x >= step.width || cell.y >= step.width || cell.z >= step.width) return;
    const unsigned i = (cell.z * step.width + cell.y) * step.width + cell.x;
    const float curl = change(plus, step, cell, i) - change(minus, step, cell, i);
    field[i] = (field[i] - step.courant * curl) * (decay ? decay[i] : 1);
}
