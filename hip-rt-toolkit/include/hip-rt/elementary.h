// Elementary functions in double precision, for targets with no device library.
// Each reduces its argument to a short interval, and sums a Taylor series there.
#pragma once

// Not forced inline, since the larger ones would swell every caller.
#define __HIP_RT_MATH static __device__ inline

namespace __hip_rt {

constexpr double infinity = __builtin_inf(), not_a_number = __builtin_nan("");

// A number to twice the precision: the sum of `high` and a much smaller `low`.
struct wide { double high, low; };
constexpr wide ln2{0x1.62e42fefa39efp-1, 0x1.abc9e3b39803fp-56};
constexpr wide half_pi{0x1.921fb54442d18p+0, 0x1.1a62633145c07p-54};

__HIP_RT_MATH wide add(wide a, wide b) {
    double sum = a.high + b.high, part = sum - a.high;
    double low = (a.high - (sum - part)) + (b.high - part) + a.low + b.low;
    return {sum + low, low - ((sum + low) - sum)};
}

__HIP_RT_MATH wide multiply(wide a, wide b) {
    // A plain product might be fused into a later sum, which would count its error twice.
    double high = __builtin_fma(a.high, b.high, 0.0);
    return {high, __builtin_fma(a.high, b.high, -high) + (a.high * b.low + a.low * b.high)};
}

__HIP_RT_MATH double power_of_two(int n) { return __builtin_bit_cast(double, (1023ll + n) << 52); }

__HIP_RT_MATH double frexp(double x, int* exponent) {
    *exponent = 0;
    if (x == 0 || !__builtin_isfinite(x)) return x;
    int shift = __builtin_fabs(x) < 0x1p-1022 ? 64 : 0;
    auto bits = __builtin_bit_cast(unsigned long long, x * power_of_two(shift));
    *exponent = int(bits >> 52 & 2047) - 1022 - shift;
    return __builtin_bit_cast(double, (bits & ~(2047ull << 52)) | 1022ull << 52);
}

__HIP_RT_MATH double ldexp(double x, int n) {
    int own;
    x = frexp(x, &own);
    long long total = (long long)own + n;
    n = total < -1100 ? -1100 : total > 1100 ? 1100 : total;
    return x * power_of_two(n / 2) * power_of_two(n - n / 2);
}

// e^x - 1 for |x| up to ln 2 / 2.
__HIP_RT_MATH double expm1_series(double x) {
    double sum = 1;
#pragma unroll
    for (int n = 14; n > 2; n--) sum = __builtin_fma(x * (1.0 / n), sum, 1.0);
    return __builtin_fma(0.5 * x * x, sum, x);
}

__HIP_RT_MATH double exp_wide(wide x) {
    if (!(__builtin_fabs(x.high) < 750)) return x.high < 0 ? 0 : x.high * infinity;
    double k = __builtin_rint(x.high / ln2.high);
    double rest = __builtin_fma(-k, ln2.high, x.high) + __builtin_fma(-k, ln2.low, x.low);
    return ldexp(1 + expm1_series(rest), int(k));
}

// ln x for finite x > 0, as 2 atanh((m - 1) / (m + 1)) of its mantissa m.
__HIP_RT_MATH wide log_wide(double x) {
    int exponent;
    double m = frexp(x, &exponent);
    if (m < 0.7071) m *= 2, exponent--;
    wide divisor = add({m, 0}, {1, 0});
    double q = (m - 1) / divisor.high;
    wide s{q, (__builtin_fma(-q, divisor.high, m - 1) - q * divisor.low) / divisor.high};
    double tail = 0;
#pragma unroll
    for (int n = 27; n > 3; n -= 2) tail = (tail + 1.0 / n) * (q * q);
    wide third_and_tail = add({1.0 / 3, 0x1.5555555555555p-56}, {tail, 0});
    wide atanh = add(s, multiply(multiply(multiply(s, s), s), third_and_tail));
    return add(multiply({double(exponent), 0}, ln2), {2 * atanh.high, 2 * atanh.low});
}

__HIP_RT_MATH double scaled_log(double x, wide factor) {
    if (!(x > 0 && x < infinity)) return x == 0 ? -infinity : x < 0 ? not_a_number : x;
    wide product = multiply(log_wide(x), factor);
    return product.high + product.low;
}

__HIP_RT_MATH double log(double x) { return scaled_log(x, {1, 0}); }
__HIP_RT_MATH double log2(double x) { return scaled_log(x, {0x1.71547652b82fep+0, 0x1.777d0ffda0d24p-56}); }
__HIP_RT_MATH double log10(double x) { return scaled_log(x, {0x1.bcb7b1526e50ep-2, 0x1.95355baaafad3p-57}); }
__HIP_RT_MATH double exp(double x) { return exp_wide({x, 0}); }
__HIP_RT_MATH double exp2(double x) { return exp_wide(multiply({x, 0}, ln2)); }
__HIP_RT_MATH double expm1(double x) {
    return __builtin_fabs(x) < 0.35 ? __builtin_copysign(expm1_series(x), x) : exp(x) - 1;
}

__HIP_RT_MATH double log1p(double x) {
    double sum = 1 + x;
    return sum == 1 || x == infinity ? x : log(sum) * (x / (sum - 1));
}

__HIP_RT_MATH double pow(double x, double y) {
    if (y == 0 || x == 1) return 1;
    if (x != x || y != y) return x + y;
    double size = __builtin_fabs(x);
    bool is_whole = __builtin_trunc(y) == y, is_odd = is_whole && __builtin_trunc(y / 2) != y / 2;
    if (x < 0 && x > -infinity && !is_whole) return not_a_number;
    double result = size == 1 ? 1
        : size == 0 || size == infinity ? ((size > 1) == (y > 0) ? infinity : 0)
        : exp_wide(multiply(log_wide(size), {y, 0}));
    return is_odd ? __builtin_copysign(result, x) : result;
}
__HIP_RT_MATH double exp10(double x) { return pow(10, x); }

// Splits finite x >= 0 into a count of quarter turns and the angle that is left.
__HIP_RT_MATH double reduce_angle(double x, int* quarters) {
    if (x < 0x1p30) {
        double k = __builtin_rint(x / half_pi.high);
        *quarters = int(k);
        double rest = __builtin_fma(-k, half_pi.low, __builtin_fma(-k, half_pi.high, x));
        return __builtin_fma(k, 0x1.f1976b7ed8fbcp-110, rest);
    }
    // Payne and Hanek: only 192 bits of 2 / pi matter, since earlier ones give whole turns.
    static constexpr unsigned long long two_over_pi[] = {
        0x0000000000000000, 0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041,
        0xfe5163abdebbc561, 0xb7246e3a424dd2e0, 0x06492eea09d1921c, 0xfe1deb1cb129a73e,
        0xe88235f52ebb4484, 0xe99c7026b45f7e41, 0x3991d639835339f4, 0x9c845f8bbdf9283b,
        0x1ff897ffde05980f, 0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7, 0x4f463f669e5fea2d,
        0x7527bac7ebe5f17b, 0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b6bab,
    };
    int exponent;
    unsigned long long mantissa = frexp(x, &exponent) * 0x1p53, window[3];
    int word = (exponent + 9) / 64, shift = (exponent + 9) % 64;
    for (int i = 0; i < 3; i++) {
        window[i] = two_over_pi[word + i] << shift | two_over_pi[word + i + 1] >> 1 >> (63 - shift);
    }
    using u128 = unsigned __int128;
    u128 turns = (u128(mantissa * window[0]) << 64) + u128(mantissa) * window[1]
        + (u128(mantissa) * window[2] >> 64);
    *quarters = (turns + (u128(1) << 125)) >> 126;
    double fraction = (long long)(turns >> 62) * 0x1p-64 + (unsigned long long)(turns << 2) * 0x1p-128;
    return __builtin_fma(fraction, half_pi.high, fraction * half_pi.low);
}

// sin(x + quarters * pi / 2) for x >= 0.
__HIP_RT_MATH double shifted_sin(double x, int quarters) {
    if (!(x < infinity)) return not_a_number;
    int own;
    double angle = reduce_angle(x, &own), square = angle * angle, sum = 1;
    bool is_cos = (quarters + own) & 1;
#pragma unroll
    for (int n = 18; n > 0; n -= 2) {
        sum = __builtin_fma(square * (is_cos ? -1.0 / (n * (n - 1)) : -1.0 / (n * (n + 1))), sum, 1.0);
    }
    double value = is_cos ? sum : sum * angle;
    return (quarters + own) & 2 ? -value : value;
}

__HIP_RT_MATH double sin(double x) { return __builtin_copysign(1.0, x) * shifted_sin(__builtin_fabs(x), 0); }
__HIP_RT_MATH double cos(double x) { return shifted_sin(__builtin_fabs(x), 1); }
__HIP_RT_MATH double tan(double x) { return sin(x) / cos(x); }

__HIP_RT_MATH double atan(double x) {
    double t = __builtin_fabs(x), eighths = t > 2.4142 ? 2 : t > 0.4142 ? 1 : 0;
    t = eighths == 2 ? -1 / t : eighths == 1 ? (t - 1) / (t + 1) : t;
    double sum = 0;
#pragma unroll
    for (int n = 43; n > 1; n -= 2) sum = (1.0 / n - sum) * (t * t);
    double small = __builtin_fma(-t, sum, t) + eighths / 2 * half_pi.low;
    return __builtin_copysign(small + eighths / 2 * half_pi.high, x);
}

__HIP_RT_MATH double atan2(double y, double x) {
    if (x != x || y != y) return x + y;
    double across = __builtin_fabs(x), up = __builtin_fabs(y);
    double angle = up == 0 ? 0 : atan(up == across ? 1 : up / across);
    if (__builtin_signbit(x)) angle = 2 * half_pi.high - (angle - 2 * half_pi.low);
    return __builtin_copysign(angle, y);
}

__HIP_RT_MATH double asin(double x) { return atan2(x, __builtin_sqrt((1 - x) * (1 + x))); }
__HIP_RT_MATH double acos(double x) { return atan2(__builtin_sqrt((1 - x) * (1 + x)), x); }

__HIP_RT_MATH double cosh(double x) {
    double size = __builtin_fabs(x), root = exp(size / 2), e = exp(size);
    return size > 20 ? root / 2 * root : (e + 1 / e) / 2;
}
__HIP_RT_MATH double sinh(double x) {
    double size = __builtin_fabs(x), e = expm1(size);
    return __builtin_copysign(size > 20 ? cosh(x) : (e + e / (e + 1)) / 2, x);
}
__HIP_RT_MATH double tanh(double x) {
    double size = __builtin_fabs(x), e = expm1(2 * size);
    return __builtin_copysign(size > 20 ? 1 : e / (e + 2), x);
}
__HIP_RT_MATH double asinh(double x) {
    double t = __builtin_fabs(x), root = __builtin_sqrt(t * t + 1);
    return __builtin_copysign(t > 0x1p28 ? log(t) + ln2.high : log1p(t + t * t / (1 + root)), x);
}
__HIP_RT_MATH double acosh(double x) {
    if (x < 1) return not_a_number;
    return x > 0x1p28 ? log(x) + ln2.high : log1p(x - 1 + __builtin_sqrt((x - 1) * (x + 1)));
}
__HIP_RT_MATH double atanh(double x) {
    double t = __builtin_fabs(x);
    return t > 1 ? not_a_number : __builtin_copysign(log1p(2 * t / (1 - t)) / 2, x);
}

__HIP_RT_MATH double cbrt(double x) {
    if (x == 0 || !__builtin_isfinite(x)) return x;
    wide third{1.0 / 3, 0x1.5555555555555p-56};
    return __builtin_copysign(exp_wide(multiply(log_wide(__builtin_fabs(x)), third)), x);
}

__HIP_RT_MATH double hypot(double x, double y) {
    if (__builtin_isinf(x) || __builtin_isinf(y)) return infinity;
    int scale;
    frexp(__builtin_fmax(__builtin_fabs(x), __builtin_fabs(y)), &scale);
    x = ldexp(x, -scale), y = ldexp(y, -scale);
    return ldexp(__builtin_sqrt(x * x + y * y), scale);
}

// Long division, in which every subtraction is exact.
__HIP_RT_MATH double fmod(double x, double y) {
    if (y == 0 || y != y || !__builtin_isfinite(x)) return not_a_number;
    double rest = __builtin_fabs(x), divisor = __builtin_fabs(y);
    int own, exponent;
    double mantissa = frexp(divisor, &own);
    while (rest >= divisor) {
        bool fits = frexp(rest, &exponent) >= mantissa;
        rest -= ldexp(mantissa, fits ? exponent : exponent - 1);
    }
    return __builtin_copysign(rest, x);
}

__HIP_RT_MATH double erf(double x) {
    double size = __builtin_fabs(x);
    if (!(size < 6)) return x != x ? x : __builtin_copysign(1.0, x);
    double slope = 0x1.20dd750429b6dp+0 * exp_wide(multiply({-x, 0}, {x, 0}));
    if (size > 2) {
        // The continued fraction of 1 - erf x.
        double divisor = size;
        for (int n = 60; n > 0; n--) divisor = size + n / (2 * divisor);
        return __builtin_copysign(1 - slope / (2 * divisor), x);
    }
    double term = 1, sum = 1;
    for (int n = 3; term > 0x1p-56 * sum; n += 2) sum += term *= 2 * x * x / n;
    return x * (slope * sum);
}

__HIP_RT_MATH double rsqrt(double x) { return 1 / __builtin_sqrt(x); }

}
