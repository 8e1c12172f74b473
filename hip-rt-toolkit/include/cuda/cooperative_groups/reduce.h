// Reductions over a tile.
#pragma once

#include <hip/hip_cooperative_groups.h>

namespace cooperative_groups {

#define __HIP_RT_COMBINER(name, result) \
    template <class T> struct name { __device__ T operator()(T a, T b) const { return result; } };
__HIP_RT_COMBINER(plus, a + b) __HIP_RT_COMBINER(less, b < a ? b : a) __HIP_RT_COMBINER(greater, a < b ? b : a)
__HIP_RT_COMBINER(bit_and, a & b) __HIP_RT_COMBINER(bit_or, a | b) __HIP_RT_COMBINER(bit_xor, a ^ b)

template <unsigned Size, class Parent, class T, class Combine>
__HIP_RT_INLINE T reduce(const thread_block_tile<Size, Parent>& tile, T value, Combine combine) {
    for (int step = Size / 2; step > 0; step /= 2) value = combine(value, tile.shfl_xor(value, step));
    return value;
}

}
