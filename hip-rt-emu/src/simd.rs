//! Rows of lanes, and running loops over them with the host's widest instructions.

use std::ops::{Deref, DerefMut};

/// The most lanes that a wave has.
pub(crate) const LANES: usize = 64;
const HALF: usize = 32;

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
    pub fn splat(&mut self, active: u64, value: u32) {
        self.0[..if active >> HALF == 0 { HALF } else { LANES }].fill(value);
    }

    /// Copies every lane that [`each_lane`] visits.
    #[inline(always)]
    pub fn copy_from(&mut self, active: u64, from: &Self) {
        self.0[..HALF].copy_from_slice(&from[..HALF]);
        if active >> HALF != 0 {
            self.0[HALF..].copy_from_slice(&from[HALF..]);
        }
    }

    /// Copies the `active` lanes of `from`, and keeps the others.
    #[inline(always)]
    pub fn blend(&mut self, active: u64, from: &Self) {
        if active == u64::MAX || active == u32::MAX.into() {
            self.copy_from(active, from);
        } else {
            each_lane(active, |lane| {
                let take = u32::from(has_lane(active, lane)).wrapping_neg();
                self.0[lane] = from[lane] & take | self.0[lane] & !take;
            });
        }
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

/// Whether `lane` is in `mask`, in a form that vectorises with 32-bit elements.
#[inline(always)]
pub(crate) fn has_lane(mask: u64, lane: usize) -> bool {
    let half = if lane < HALF {
        mask as u32
    } else {
        (mask >> HALF) as u32
    };
    half & 1 << (lane % HALF) != 0
}

/// Visits lanes 0 to 31, and 32 to 63 too if any of those is active, in a loop that vectorises.
#[inline(always)]
pub(crate) fn each_lane(active: u64, mut visit: impl FnMut(usize)) {
    select_lanes(
        active,
        #[inline(always)]
        |lane| {
            visit(lane);
            false
        },
    );
}

/// Visits lanes as [`each_lane`] does, and returns the active ones for which `test` holds.
#[inline(always)]
pub(crate) fn select_lanes(active: u64, mut test: impl FnMut(usize) -> bool) -> u64 {
    let mut mask = 0;
    for half in 0..if active >> HALF == 0 { 1 } else { 2 } {
        let (first, mut bits) = (half % 2 * HALF, 0u32);
        for index in 0..HALF {
            bits |= u32::from(test(first | index)).wrapping_neg() & 1 << index;
        }
        mask |= u64::from(bits) << first;
    }
    mask & active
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

/// Calls `$function`, compiled for AVX2 and FMA if the host has them. That reaches what is inlined
/// into it and the closures that it makes. Other x86 hosts call `$fallback`.
macro_rules! widest {
    ($function:ident($($argument:expr),*), else $fallback:expr) => {{
        #[cfg(target_arch = "x86_64")]
        #[allow(unsafe_code)]
        let result = if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") {
            // SAFETY: the host has the two features that `$function` is compiled for.
            unsafe { $function($($argument),*) }
        } else {
            $crate::simd::rarely(|| $fallback)
        };
        #[cfg(not(target_arch = "x86_64"))]
        let result = $function($($argument),*);
        result
    }};
}

pub(crate) use widest;

/// Keeps `work` out of its caller's code.
#[cfg(target_arch = "x86_64")]
#[cold]
#[inline(never)]
pub(crate) fn rarely<T>(work: impl FnOnce() -> T) -> T {
    work()
}
