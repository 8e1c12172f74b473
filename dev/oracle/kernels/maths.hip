// The device maths library, against the host's in a wider format.
// The bounds, in units in the last place, are those that OpenCL sets and OCML is written to meet.
#define WITH_HIP
#include "defined.h"

#ifndef __HIP__
#include <math.h>
#endif

#define FLOAT(ulps, name, ...) NEAR(f32, ulps, name##f(__VA_ARGS__), name##l(__VA_ARGS__))
#define DOUBLE(ulps, name, ...) NEAR(f64, ulps, name(__VA_ARGS__), name##l(__VA_ARGS__))
#define ONE(ulps, name) FLOAT(ulps, name, x); DOUBLE(ulps, name, a)
#define TWO(ulps, name) FLOAT(ulps, name, x, y); DOUBLE(ulps, name, a, b)
#define OPERANDS f32 x = t.own.f[0], y = t.own.f[1]; f64 a = t.own.d[0], b = t.own.d[1]

KERNEL(trigonometry) {
    OPERANDS;
    ONE(4, sin);
    ONE(4, cos);
    ONE(5, tan);
    ONE(4, asin);
    ONE(4, acos);
    ONE(5, atan);
    TWO(6, atan2);
    TWO(4, hypot);
}

KERNEL(hyperbolic) {
    OPERANDS;
    ONE(4, sinh);
    ONE(4, cosh);
    ONE(5, tanh);
    ONE(4, asinh);
    ONE(4, acosh);
    ONE(5, atanh);
}

KERNEL(powers) {
    OPERANDS;
    ONE(3, exp);
    ONE(3, exp2);
    ONE(3, exp10);
    ONE(3, expm1);
    ONE(3, log);
    ONE(3, log2);
    ONE(3, log10);
    ONE(2, log1p);
    ONE(2, cbrt);
    ONE(1, sqrt);
    TWO(16, pow);
    NEAR(f32, 2, rsqrtf(x), 1 / sqrtl(x));
    NEAR(f64, 2, rsqrt(a), 1 / sqrtl(a));
}

KERNEL(special_functions) {
    OPERANDS;
    ONE(16, erf);
    ONE(16, erfc);
    // Their errors are unbounded near their zeros and poles.
    x = 2.5f + t.own.w[0] % 3000 / 100.0f, a = x;
    ONE(16, tgamma);
    ONE(16, lgamma);
    x /= 20, a = x;
    ONE(16, j0);
    ONE(16, j1);
    ONE(16, y1);
}

KERNEL(exact_functions) {
    OPERANDS;
    ONE(0, round);
    ONE(0, nearbyint);
    ONE(0, logb);
    TWO(0, fmod);
    TWO(0, remainder);
    SAME(fdimf(x, y));
    SAME(fdim(a, b));
    SAME(nextafterf(x, y) + 0);
    SAME(nextafter(a, b) + 0);
    SAME(scalbnf(x, (i8)t.own.w[0]));
    SAME(ldexp(a, (i16)t.own.w[0] / 16));
    SAME(modff(x, &y));
    SAME(modf(a, &b));
    SAME(y + b);
    SAME(magnitude(x) < 1e18f ? llrintf(x) : 0);
    SAME(magnitude(a) < 1e18 ? llround(a) : 0);
}
