// What the threads of a warp do together. In CUDA source a warp is 32 lanes on every GPU.
#pragma once

__HIP_RT_INLINE int __any(int predicate) { return __ballot(predicate) != 0; }
__HIP_RT_INLINE int __all(int predicate) { return __ballot(!predicate) == 0; }

namespace __hip_rt {
// The value that the lane `source` passes. With a negative `source`, a lane keeps its own.
template <class T> __HIP_RT_INLINE T shuffle(lane_mask lanes, T value, int source) {
    if (source < 0) source = __lane_id();
    int words[(sizeof(T) + 3) / 4] = {};
    __builtin_memcpy(words, &value, sizeof(T));
    for (int& word : words) word = read_lane(lanes, word, source);
    __builtin_memcpy(&value, words, sizeof(T));
    return value;
}

// A mask of 32 bits shows that its source takes a warp to be 32 lanes.
template <class Mask> using if_too_short = typename only_if<sizeof(Mask) * 8 < warpSize, int>::type;
}

#define __HIP_RT_WIDER                                                                             \
    "this GPU's warps have 64 lanes, and the mask has 32; give a mask of 64 bits or a shuffle's "  \
    "width, or compile it as CUDA source, whose warps have 32 lanes everywhere"
#define __HIP_RT_SHORT_MASK [[deprecated(__HIP_RT_WIDER)]] __HIP_RT_INLINE
#define __HIP_RT_CHECKED(lanes) \
    __attribute__((diagnose_if(warpSize > 32 && lanes == 0xffffffff, __HIP_RT_WIDER, "warning")))

// `source` is for `lane`, whose group of `width` lanes starts at `first`.
#define __HIP_RT_SHUFFLE(name, source)                                                             \
    template <class T> __HIP_RT_INLINE T name##_sync(__hip_rt::lane_mask lanes, T value, int n, int width) { \
        int lane = __lane_id(), first = lane & -width;                                             \
        return __hip_rt::shuffle(lanes, value, source);                                            \
    }                                                                                              \
    template <class T> __HIP_RT_INLINE T name##_sync(__hip_rt::lane_mask lanes, T value, int n)    \
        __HIP_RT_CHECKED(lanes) { return name##_sync(lanes, value, n, warpSize); }                 \
    template <class T, class Mask, __hip_rt::if_too_short<Mask> = 0>                               \
    __HIP_RT_SHORT_MASK T name##_sync(Mask lanes, T value, int n) { return name##_sync(lanes, value, n, warpSize); } \
    template <class T> __HIP_RT_INLINE T name(T value, int n, int width = warpSize) {              \
        return name##_sync(-1, value, n, width);                                                   \
    }
__HIP_RT_SHUFFLE(__shfl, first + (n & (width - 1)))
__HIP_RT_SHUFFLE(__shfl_up, unsigned(n) <= unsigned(lane - first) ? lane - n : -1)
__HIP_RT_SHUFFLE(__shfl_down, unsigned(n) < unsigned(first + width - lane) ? lane + n : -1)
__HIP_RT_SHUFFLE(__shfl_xor, (lane ^ n) < first + width ? lane ^ n : -1)

#define __HIP_RT_VOTE(Result, name, result)                                                        \
    template <class = void> __HIP_RT_INLINE Result name(__hip_rt::lane_mask lanes, int predicate)  \
        __HIP_RT_CHECKED(lanes) { return result; }                                                 \
    template <class Mask, __hip_rt::if_too_short<Mask> = 0>                                        \
    __HIP_RT_SHORT_MASK Result name(Mask lanes, int predicate) { return result; }
__HIP_RT_VOTE(__hip_rt::lane_mask, __ballot_sync, __hip_rt::vote(lanes, predicate))
__HIP_RT_VOTE(int, __any_sync, __hip_rt::vote(lanes, predicate) != 0)
__HIP_RT_VOTE(int, __all_sync, __hip_rt::vote(lanes, !predicate) == 0)
