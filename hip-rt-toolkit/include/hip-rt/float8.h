// Floats of 8 bits, under HIP's names or CUDA's. They are converted in software, since a byte
// means one value to gfx942's instructions and another to gfx950's. It is included with:
//   __HIP_RT_FP8(name)     a name with the vendor's prefix
//   __HIP_RT_EXPLICIT      whether the classes convert only when asked to
#pragma once

namespace __hip_rt {
// Bit 0 of a format chooses E5M2 over E4M3. Bit 1 is FNUZ: no infinity, and 0x80 is the one NaN.
struct float8 {
    int format;
    __HIP_RT_MEMBER constexpr bool is_fnuz() const { return format & 2; }
    __HIP_RT_MEMBER constexpr bool has_infinity() const { return format == 1; }
    __HIP_RT_MEMBER constexpr int fraction_bits() const { return format & 1 ? 2 : 3; }
    __HIP_RT_MEMBER constexpr int bias() const { return (format & 1 ? 15 : 7) + is_fnuz(); }
    __HIP_RT_MEMBER constexpr int largest() const { return is_fnuz() ? 0x7f : has_infinity() ? 0x7b : 0x7e; }
    __HIP_RT_ANYWHERE float two_to_the(int n) { return __builtin_bit_cast(float, (127 + n) << 23); }

    template <class T> __HIP_RT_MEMBER unsigned char encode(T number, bool saturate) const {
        auto x = number * 1.0f, size = x < 0 ? -x : x;
        int bits = __builtin_bit_cast(int, float(x)), sign = bits >> 24 & 0x80;
        if (x != x) return is_fnuz() ? 0x80 : 0x7f;
        int code = 256;
        if (size < 0x1p17f) {
            int exponent = (bits >> 23 & 255) - 127;
            if (exponent < 1 - bias()) exponent = 1 - bias();
            code = ((exponent + bias() - 1) << fraction_bits()) + int(rint(size * two_to_the(fraction_bits() - exponent)));
        }
#ifndef __HIP_RT_CUDA
        // Unlike CUDA, HIP saturates only what is finite.
        saturate &= !__builtin_isinf(x);
#endif
        if (code > largest()) code = largest() + !saturate;
        return code == 0 && is_fnuz() ? 0 : sign | code;
    }

    __HIP_RT_MEMBER float decode(unsigned char byte) const {
        int code = byte & 0x7f, exponent = code >> fraction_bits(), one = 1 << fraction_bits();
        int significand = code % one + (exponent ? one : 0);
        float size = significand * two_to_the((exponent ? exponent : 1) - bias() - fraction_bits());
        if (code > largest()) size = has_infinity() && code == 0x7c ? __builtin_inff() : __builtin_nanf("");
        if (is_fnuz() && byte == 0x80) size = __builtin_nanf("");
        return byte & 0x80 ? -size : size;
    }
};
}

using __HIP_RT_FP8(fp8_storage_t) = unsigned char;
using __HIP_RT_FP8(fp8x2_storage_t) = unsigned short;
using __HIP_RT_FP8(fp8x4_storage_t) = unsigned;

#define __HIP_RT_ENCODER(name, Result, From, result)                                               \
    __HIP_RT_YIELDING Result __HIP_RT_FP8(name)(From v, __HIP_RT_FP8(saturation_t) saturate,       \
                                                __HIP_RT_FP8(fp8_interpretation_t) format) {       \
        auto encode = [=](auto x) { return __hip_rt::float8{format}.encode(x, saturate); };        \
        return result;                                                                             \
    }
// `one` is the number that a `One` holds, and `two` the vector of a `Two`.
#define __HIP_RT_ENCODERS(stem, One, Two, one, two)                        \
    __HIP_RT_ENCODER(cvt_##stem##_to_fp8, unsigned char, One, encode(one)) \
    __HIP_RT_ENCODER(cvt_##stem##2_to_fp8x2, unsigned short, Two, encode(+two.x) | encode(+two.y) << 8)
__HIP_RT_ENCODERS(float, float, float2, v, v)
__HIP_RT_ENCODERS(double, double, double2, v, v)
__HIP_RT_ENCODERS(halfraw, __half_raw, __half2_raw, __half2float(v), __half22float2(v))
__HIP_RT_ENCODERS(bfloat16raw, __hip_bfloat16_raw, __hip_bfloat162_raw, __bfloat162float(v), __bfloat1622float2(v))

__HIP_RT_YIELDING __half_raw __HIP_RT_FP8(cvt_fp8_to_halfraw)(unsigned char x, __HIP_RT_FP8(fp8_interpretation_t) format) {
    return __builtin_bit_cast(__half_raw, __half(__hip_rt::float8{format}.decode(x)));
}
__HIP_RT_YIELDING __half2_raw __HIP_RT_FP8(cvt_fp8x2_to_halfraw2)(unsigned short x, __HIP_RT_FP8(fp8_interpretation_t) format) {
    __hip_rt::float8 kind{format};
    return __builtin_bit_cast(__half2_raw, __floats2half2_rn(kind.decode(x), kind.decode(x >> 8)));
}

// The classes of one, two and four values of a format. Their constructors saturate.
#define __HIP_RT_FLOAT8S(One, Two, Four, format)                                                   \
    struct One {                                                                                   \
        unsigned char __x;                                                                         \
        One() = default;                                                                           \
        template <class T, class = __hip_rt::if_number<T>>                                         \
        __HIP_RT_MEMBER __HIP_RT_EXPLICIT One(T x) : __x(__hip_rt::float8{format}.encode(x, true)) {} \
        template <class T, __hip_rt::if_narrow<T>* = nullptr>                                      \
        __HIP_RT_MEMBER __HIP_RT_EXPLICIT One(T x) : One(float(x)) {}                              \
        __HIP_RT_MEMBER __HIP_RT_EXPLICIT operator float() const { return __hip_rt::float8{format}.decode(__x); } \
        template <class T, class = __hip_rt::if_number<T>>                                         \
        __HIP_RT_MEMBER explicit operator T() const { return __hip_rt::saturated<T>(float(*this)); } \
    };                                                                                             \
    __HIP_RT_NARROW(One)                                                                           \
    struct Two {                                                                                   \
        unsigned short __x;                                                                        \
        Two() = default;                                                                           \
        template <class V, class = decltype(V::y)> __HIP_RT_MEMBER __HIP_RT_EXPLICIT Two(V v)      \
            : __x(One(+v.x).__x | One(+v.y).__x << 8) {}                                           \
        __HIP_RT_MEMBER __HIP_RT_EXPLICIT operator float2() const {                                \
            __hip_rt::float8 kind{format};                                                         \
            return make_float2(kind.decode(__x), kind.decode(__x >> 8));                           \
        }                                                                                          \
        __HIP_RT_MEMBER __HIP_RT_EXPLICIT operator __half2() const { return __float22half2_rn(operator float2()); } \
    };                                                                                             \
    struct Four {                                                                                  \
        unsigned __x;                                                                              \
        Four() = default;                                                                          \
        template <class V> __HIP_RT_MEMBER Four(V low, V high) : __x(Two(low).__x | unsigned(Two(high).__x) << 16) {} \
        template <class V, class = decltype(V::w)> __HIP_RT_MEMBER __HIP_RT_EXPLICIT Four(V v)     \
            : __x(Two(v).__x | One(+v.z).__x << 16 | unsigned(One(+v.w).__x) << 24) {}             \
        __HIP_RT_MEMBER __HIP_RT_EXPLICIT operator float4() const {                                \
            __hip_rt::float8 kind{format};                                                         \
            return make_float4(kind.decode(__x), kind.decode(__x >> 8), kind.decode(__x >> 16), kind.decode(__x >> 24)); \
        }                                                                                          \
    };
#define __HIP_RT_FLOAT8(name, format) \
    __HIP_RT_FLOAT8S(__HIP_RT_FP8(fp8_##name), __HIP_RT_FP8(fp8x2_##name), __HIP_RT_FP8(fp8x4_##name), format)
__HIP_RT_FLOAT8(e4m3, 0)
__HIP_RT_FLOAT8(e5m2, 1)
