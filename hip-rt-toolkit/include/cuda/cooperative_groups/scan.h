// Running sums over a tile.
#pragma once

#include <cooperative_groups/reduce.h>

namespace cooperative_groups {

template <unsigned Size, class Parent, class T, class Combine = plus<T>>
__HIP_RT_INLINE T inclusive_scan(const thread_block_tile<Size, Parent>& tile, T value, Combine combine = {}) {
    for (unsigned step = 1; step < Size; step *= 2) {
        T before = tile.shfl_up(value, step);
        if (tile.thread_rank() >= step) value = combine(before, value);
    }
    return value;
}

template <unsigned Size, class Parent, class T, class Combine = plus<T>>
__HIP_RT_INLINE T exclusive_scan(const thread_block_tile<Size, Parent>& tile, T value, Combine combine = {}) {
    T before = tile.shfl_up(inclusive_scan(tile, value, combine), 1);
    return tile.thread_rank() == 0 ? T{} : before;
}

}
