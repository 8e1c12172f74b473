// `float4` and its kin, with HIP's or CUDA's sizes and alignments.
#pragma once

template <class T, unsigned N> struct HIP_vector_type;
template <class T> struct HIP_vector_type<T, 1> { T x; };
template <class T> struct alignas(2 * sizeof(T)) HIP_vector_type<T, 2> { T x, y; };
template <class T> struct HIP_vector_type<T, 3> { T x, y, z; };
#ifdef __HIP_RT_CUDA
template <class T> struct alignas(sizeof(T) < 4 ? 4 * sizeof(T) : 16) HIP_vector_type<T, 4> { T x, y, z, w; };
#else
template <class T> struct alignas(4 * sizeof(T)) HIP_vector_type<T, 4> { T x, y, z, w; };
#endif

#define __HIP_RT_VECTORS(name, T)                                                  \
    using name##1 = HIP_vector_type<T, 1>;                                         \
    using name##2 = HIP_vector_type<T, 2>;                                         \
    using name##3 = HIP_vector_type<T, 3>;                                         \
    using name##4 = HIP_vector_type<T, 4>;                                         \
    __HIP_RT_ANYWHERE name##1 make_##name##1(T x) { return {x}; }                  \
    __HIP_RT_ANYWHERE name##2 make_##name##2(T x, T y) { return {x, y}; }          \
    __HIP_RT_ANYWHERE name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; }  \
    __HIP_RT_ANYWHERE name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }

__HIP_RT_VECTORS(char, char)
__HIP_RT_VECTORS(uchar, unsigned char)
__HIP_RT_VECTORS(short, short)
__HIP_RT_VECTORS(ushort, unsigned short)
__HIP_RT_VECTORS(int, int)
__HIP_RT_VECTORS(uint, unsigned)
__HIP_RT_VECTORS(long, long)
__HIP_RT_VECTORS(ulong, unsigned long)
__HIP_RT_VECTORS(longlong, long long)
__HIP_RT_VECTORS(ulonglong, unsigned long long)
__HIP_RT_VECTORS(float, float)
__HIP_RT_VECTORS(double, double)

struct dim3 {
    unsigned x, y, z;
    __host__ __device__ constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1)
        : x(x), y(y), z(z) {}
    __host__ __device__ constexpr operator uint3() const { return {x, y, z}; }
};

// Declares `threadIdx` or one of its kin, whose members are read from registers when used.
#define __HIP_RT_COORDINATES(name, read)                                         \
    struct __hip_rt_##name {                                                     \
        __HIP_RT_INLINE unsigned get_x() { return read(x); }                     \
        __HIP_RT_INLINE unsigned get_y() { return read(y); }                     \
        __HIP_RT_INLINE unsigned get_z() { return read(z); }                     \
        __declspec(property(get = get_x)) unsigned x;                            \
        __declspec(property(get = get_y)) unsigned y;                            \
        __declspec(property(get = get_z)) unsigned z;                            \
        __device__ operator dim3() const { return {get_x(), get_y(), get_z()}; } \
        __device__ operator uint3() const { return {get_x(), get_y(), get_z()}; } \
    };                                                                           \
    static constexpr __hip_rt_##name name{};
