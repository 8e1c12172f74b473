// The maths of hip-rt-build's own headers, which serve where there is no device library.
// build.toolchain = standalone
#include <hip/hip_runtime.h>

// Row `i` of `out` gets every function of `x[i]` and `y[i]`.
extern "C" __global__ void evaluate(const double* x, const double* y, double* out, unsigned n) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    double a = x[i], b = y[i];
    double row[] = {
        acos(a), acosh(a), asin(a),  asinh(a), atan(a),     atanh(a),   cbrt(a),     cos(a),    cosh(a),
        exp(a),  exp2(a),  expm1(a), log(a),   log10(a),    log1p(a),   log2(a),     sin(a),    sinh(a),
        tan(a),  tanh(a),  erf(a),   exp10(a), atan2(a, b), fmod(a, b), hypot(a, b), pow(a, b),
    };
    memcpy(out + i * (sizeof row / sizeof(double)), row, sizeof row);
}
