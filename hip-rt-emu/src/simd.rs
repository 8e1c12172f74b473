//! Rows of lanes, and running loops over them with the host's widest instructions.

use std::ops::{Deref, DerefMut};

/// The most lanes that a wave has.
pub(crate) const LANES: usize = 64;

/// One 32-bit value for each lane, as in a vector register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(align(64))]
pub(crate) struct Row(pub [u32; LANES]);

impl Row {
    pub const ZERO: Self = Self([0; LANES]);

    /// Each lane's own index.
    pub const LANE_IDS: Self = {
        let mut row = Self::ZERO;
        let mut lane = 0;
        while lane < LANES {
            row.0[lane] = lane as u32;
            lane += 1;
        }
        row
    };

    /// Sets every lane that [`each_lane`] visits.
    #[inline(always)]
    pub fn set(&mut self, active: u64, value: impl Fn(usize) -> u32) {
        each_lane(active, |lane| self.0[lane] = value(lane));
    }

    /// Copies the `active` lanes of `from`, and keeps the others.
    #[inline(always)]
    pub fn blend(&mut self, active: u64, from: &[u32; LANES]) {
        if active == u64::MAX {
            self.0 = *from;
        } else if active == u64::from(u32::MAX) {
            self.0[..32].copy_from_slice(&from[..32]);
        } else {
            each_lane(active, |lane| {
                let take = spread(active, lane);
                self.0[lane] = from[lane] & take | self.0[lane] & !take;
            });
        }
    }

    /// Gathers lanes of all ones or all zeros into a mask, in which inactive lanes are 0.
    #[inline(always)]
    pub fn to_mask(&self, active: u64) -> u64 {
        let half = |lanes: &[u32]| {
            lanes
                .iter()
                .zip(BITS)
                .fold(0, |mask, (lane, bit)| mask | lane & bit)
        };
        let high = if active >> 32 == 0 {
            0
        } else {
            half(&self.0[32..])
        };
        (u64::from(half(&self.0[..32])) | u64::from(high) << 32) & active
    }
}

impl Default for Row {
    fn default() -> Self {
        Self::ZERO
    }
}

impl Deref for Row {
    type Target = [u32; LANES];

    #[inline(always)]
    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl DerefMut for Row {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

const BITS: [u32; 32] = {
    let mut bits = [0; 32];
    let mut index = 0;
    while index < 32 {
        bits[index] = 1 << index;
        index += 1;
    }
    bits
};

/// All ones if `lane` is in `mask`, otherwise zero.
#[inline(always)]
pub(crate) fn spread(mask: u64, lane: usize) -> u32 {
    let half = if lane < 32 {
        mask as u32
    } else {
        (mask >> 32) as u32
    };
    (half >> (lane % 32) & 1).wrapping_neg()
}

/// Visits lanes 0 to 31, and 32 to 63 too if any of those is active, in a loop that vectorises.
#[inline(always)]
pub(crate) fn each_lane(active: u64, visit: impl FnMut(usize)) {
    (0..if active >> 32 == 0 { 32 } else { LANES }).for_each(visit);
}

/// The indices of the lanes in `mask`, rising.
#[inline(always)]
pub(crate) fn lanes_in(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize % LANES);
        mask &= mask.wrapping_sub(1);
        lane
    })
}

/// A mask of the lowest `count` bits, for counts up to 64.
#[inline(always)]
pub(crate) fn low_bits(count: u32) -> u64 {
    u64::MAX.checked_shr(64 - count).unwrap_or(0)
}

/// Runs `work`, compiled for AVX2 and FMA if the host has them. That reaches only what is
/// inlined into `work`.
#[inline(always)]
#[allow(unsafe_code)]
pub(crate) fn widest<T>(work: impl FnOnce() -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    {
        #[target_feature(enable = "avx2,fma")]
        fn with_avx2<T>(work: impl FnOnce() -> T) -> T {
            work()
        }

        #[cold]
        #[inline(never)]
        fn baseline<T>(work: impl FnOnce() -> T) -> T {
            work()
        }

        if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") {
            // SAFETY: the host has both features, as was just checked.
            unsafe { with_avx2(work) }
        } else {
            baseline(work)
        }
    }
    #[cfg(not(target_arch = "x86_64"))]
    work()
}
