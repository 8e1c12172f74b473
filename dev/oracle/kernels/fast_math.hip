// What compilers emit once they may contract and approximate.
// options: -ffast-math -ffp-contract=fast -fgpu-flush-denormals-to-zero
#define WITH_HIP
#include "defined.h"

#ifndef __HIP__
#include <math.h>
#endif

// From 1 to 2, where none of these functions is ill-conditioned.
template <class T> DEVICE T operand(u64 word) { return (1024 + word % 1024) / 1024.0; }

template <class T> DEVICE void arithmetic(Thread &t, const Inputs &inputs) {
    T a = operand<T>(inputs.w[0]), b = operand<T>(inputs.w[1]), c = operand<T>(inputs.w[2]);
    NEAR(T, 1, a * b + c, (f64)a * b + c);
    NEAR(T, 1, a * (T)1.75 + c, a * 1.75 + c);
    NEAR(T, 1, a * b + (T)7.5, (f64)a * b + 7.5);
    NEAR(T, 3, a / b, (f64)a / b);
    NEAR(T, 4, (T)1 / root(c), 1 / sqrt((f64)c));
    NEAR(T, 1, (a + b) * (T)0.5, ((f64)a + b) / 2);
    NEAR(T, 1, a * c * (T)4, (f64)a * c * 4);
    SAME(lesser(greater((T)(a - b), (T)0), (T)1));
    SAME(lesser(greater(a, b), c));
    SAME(a * 8 - down((T)(a * 8)));
}

KERNEL(halves) { arithmetic<f16>(t, t.own), arithmetic<f16>(t, t.common); }
KERNEL(floats) { arithmetic<f32>(t, t.own), arithmetic<f32>(t, t.common); }
KERNEL(doubles) { arithmetic<f64>(t, t.own), arithmetic<f64>(t, t.common); }

KERNEL(mixed_precision) {
    f16 a = operand<f16>(t.own.w[0]), b = operand<f16>(t.own.w[1]);
    f32 x = operand<f32>(t.own.w[2]);
    NEAR(f32, 1, (f32)a * b + x, (f64)a * b + x);
    NEAR(f16, 1, (f32)a * x + b, (f64)a * x + b);
    vec<f16, 2> u{a, b}, v{(f16)x, a};
    NEAR(f32, 2, (f32)u.x * v.x + ((f32)u.y * v.y + x), (f64)u.x * v.x + (f64)u.y * v.y + x);
}

KERNEL(functions) {
    f32 x = operand<f32>(t.own.w[0]), y = operand<f32>(t.common.w[0]);
    NEAR(f32, 8, sinf(x), sin(x));
    NEAR(f32, 8, cosf(x / 2), cos(x / 2.0));
    NEAR(f32, 8, expf(x) * expf(y), exp((f64)x + y));
    NEAR(f32, 8, logf(x + 1) + logf(y + 1), log((x + 1.0) * (y + 1.0)));
    NEAR(f32, 16, powf(x, y), pow((f64)x, (f64)y));
    NEAR(f32, 8, tanhf(x), tanh((f64)x));
}
