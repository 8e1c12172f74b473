// What the other headers share. It stands on any compiler's own, ours or a vendor's.
#pragma once

#define __HIP_RT_ANYWHERE static __host__ __device__ __forceinline__
#define __HIP_RT_MEMBER __host__ __device__ __forceinline__
// A template, so that it gives way to a source's own function of the same signature.
#define __HIP_RT_YIELDING template <class = void> __HIP_RT_ANYWHERE

namespace __hip_rt {
template <bool, class T> struct only_if {};
template <class T> struct only_if<true, T> { using type = T; };
// libstdc++ has a struct of this builtin's name, which a template's argument would be taken for.
template <class T> constexpr bool is_number = __is_arithmetic(T);
template <class T, class Result = void> using if_number = typename only_if<is_number<T>, Result>::type;

// `x` as a `T`. An integer takes the nearest value that it can hold, and 0 for a NaN.
template <class T, class From> __HIP_RT_ANYWHERE T saturated(From x) {
    if constexpr (__is_integral(T) && !__is_same(T, bool)) {
        constexpr T most = ~0ull >> (64 - 8 * sizeof(T) + __is_signed(T)), least = ~most;
        return x != x ? 0 : x <= From(least) ? least : x >= From(most) ? most : T(x);
    } else {
        return T(x);
    }
}

// The classes that hold a float of 8 or 16 bits, each of which converts to the others.
template <class T> struct narrow {};
template <class T> using if_narrow = typename narrow<T>::type;
}
#define __HIP_RT_NARROW(T) template <> struct __hip_rt::narrow<T> { using type = void; };
