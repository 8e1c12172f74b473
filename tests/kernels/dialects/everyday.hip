// What an ordinary kernel takes for granted. Its build defines `T` as `float`.
#include <hip/hip_runtime.h>

#include <assert.h>
#include <float.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cassert>
#include <cfloat>
#include <climits>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>

struct Pair { int8_t first; int64_t second; };

// `x` holds -4 and -9.
extern "C" __global__ void everyday(const T* x, double* out) {
    assert(x != NULL);
    T largest = -INFINITY;
    for (std::size_t n = 0; n < 2; n++) largest = std::fmax(largest, x[n]);
    uint32_t bits;
    memcpy(&bits, x, sizeof bits);
    double row[] = {
        largest, std::sqrt(std::abs(x[1])), double(bits), double(std::isnan(NAN * x[0])),
        double(offsetof(Pair, second)), double(std::uint8_t(bits >> 23)), double(int16_t(bits >> 16)),
        M_PI, FLT_MAX, FLT_MIN, FLT_EPSILON, DBL_MAX, DBL_MIN, DBL_EPSILON,
        INT_MIN, UINT16_MAX, double(INT64_MIN), double(SIZE_MAX), double(UINT64_C(1) << 40),
    };
    for (double value : row) *out++ = value;
}
