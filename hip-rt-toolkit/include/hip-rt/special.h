// Special functions in double precision, for targets with no device library.
#pragma once

#include <hip-rt/elementary.h>

namespace __hip_rt {

constexpr double pi = 2 * half_pi.high, root_of_two = 0x1.6a09e667f3bcdp+0;

__HIP_RT_MATH double erf_slope(double x) { return 0x1.20dd750429b6dp+0 * exp_wide(multiply({-x, 0}, {x, 0})); }

// Past 1, a continued fraction.
__HIP_RT_MATH double erfc(double x) {
    if (!(x > 1)) return 1 - erf(x);
    if (x > 28) return 0;
    double divisor = x;
    for (int n = x > 2 ? 60 : 220; n > 0; n--) divisor = x + n / (2 * divisor);
    return erf_slope(x) / (2 * divisor);
}

// Newton's method on the logarithm, which is nearly a parabola.
__HIP_RT_MATH double erfc_tail_inverse(double y) {
    if (!(y > 0)) return y == 0 ? infinity : not_a_number;
    double x = __builtin_sqrt(-log(y));
    for (int step = 0; step < 6; step++) {
        double value = erfc(x);
        if (value > 0) x += log(value / y) * value / erf_slope(x);
    }
    return x;
}

__HIP_RT_MATH double erfinv(double y) {
    double size = __builtin_fabs(y), x = size;
    if (size > 0.5) x = erfc_tail_inverse(1 - size);
    else for (int step = 0; step < 5; step++) x -= (erf(x) - size) / erf_slope(x);
    return __builtin_copysign(x, y);
}

__HIP_RT_MATH double erfcinv(double y) { return y < 0.5 ? erfc_tail_inverse(y) : erfinv(1 - y); }
__HIP_RT_MATH double normcdf(double x) { return 0.5 * erfc(-x / root_of_two); }
__HIP_RT_MATH double normcdfinv(double y) { return -root_of_two * erfcinv(2 * y); }
__HIP_RT_MATH double rcbrt(double x) { return 1 / cbrt(x); }
__HIP_RT_MATH double rhypot(double x, double y) { return 1 / hypot(x, y); }

__HIP_RT_MATH double logb(double x) {
    int exponent;
    frexp(x, &exponent);
    return x == 0 ? -infinity : __builtin_isfinite(x) ? exponent - 1 : x * x;
}

// Each subtraction is exact. A tie goes to the even quotient.
__HIP_RT_MATH double remainder(double x, double y) {
    double size = __builtin_fabs(y), rest = fmod(__builtin_fabs(x), 2 * size);
    if (rest > size - rest) {
        rest -= size;
        if (rest >= size - rest) rest -= size;
    }
    return __builtin_signbit(x) ? -rest : rest;
}

template <class Bits, class T> __HIP_RT_MATH T nextafter(T x, T y) {
    if (x != x || y != y) return x + y;
    if (x == y) return y;
    if (x == 0) return __builtin_bit_cast(T, Bits(1)) * (y < 0 ? -1 : 1);
    return __builtin_bit_cast(T, __builtin_bit_cast(Bits, x) + ((x < y) == (x > 0) ? 1 : -1));
}

// sin(pi x), `quarters` of a turn further on.
__HIP_RT_MATH double shifted_sinpi(double x, int quarters) {
    if (!__builtin_isfinite(x)) return not_a_number;
    double turn = fmod(x, 2), steps = __builtin_rint(2 * turn), angle = pi * (turn - steps / 2);
    quarters += int(steps);
    double value = quarters & 1 ? cos(angle) : sin(angle);
    return quarters & 2 ? 0 - value : value;
}
__HIP_RT_MATH double sinpi(double x) { return shifted_sinpi(x, 0); }
__HIP_RT_MATH double cospi(double x) { return shifted_sinpi(x, 1); }

// The logarithm of what Stirling's formula leaves out, from 16 up.
__HIP_RT_MATH double stirling_series(double x) {
    double r = 1 / (x * x);
    return (1.0 / 12 - r * (1.0 / 360 - r * (1.0 / 1260 - r * (1.0 / 1680 - r * (1.0 / 1188 - r * 691 / 360360))))) / x;
}

__HIP_RT_MATH double gamma_of_positive(double x) {
    if (x > 172) return infinity;
    double product = 1;
    if (x == __builtin_trunc(x) && x < 24) {
        while (--x > 1) product *= x;
        return product;
    }
    for (; x < 16; x++) product *= x;
    double root = pow(x, x / 2 - 0.25);
    return __builtin_sqrt(2 * pi) * exp(stirling_series(x)) * (root * exp(-x)) * root / product;
}

__HIP_RT_MATH double tgamma(double x) {
    if (x == 0) return 1 / x;
    if (!(x < 0)) return gamma_of_positive(x);
    return x == __builtin_trunc(x) ? not_a_number : pi / (sinpi(x) * -x * gamma_of_positive(-x));
}

__HIP_RT_MATH double lgamma(double x) {
    double size = __builtin_fabs(x);
    if (size == infinity || (x <= 0 && x == __builtin_trunc(x))) return infinity;
    if (size < 0x1p-60) return -log(size);
    if (size < 16) return log(__builtin_fabs(tgamma(x)));
    double value = (size - 0.5) * (log(size) - 1) + (log(2 * pi) - 1) / 2 + stirling_series(size);
    return x > 0 ? value : log(pi / __builtin_fabs(x * sinpi(x))) - value;
}

}
