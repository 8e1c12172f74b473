//! Rows of lanes, and running loops over them with the host's widest instructions.

use std::ops::{Deref, DerefMut, Range};

/// The most lanes that a wave has.
pub(crate) const LANES: usize = 64;
pub(crate) const HALF: usize = 32;

/// One 32-bit value for each lane, as in a vector register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C, align(64))]
pub(crate) struct Row(pub [u32; LANES]);

// SAFETY: a row is 64 words, whose size is a multiple of its alignment, so it has no padding.
#[allow(unsafe_code)]
unsafe impl bytemuck::Zeroable for Row {}
// SAFETY: as above, and any bits are a word.
#[allow(unsafe_code)]
unsafe impl bytemuck::Pod for Row {}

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

/// The top bit of each value, by instructions that the compiler does not find by itself.
#[cfg(target_arch = "x86_64")]
#[allow(unsafe_code)]
#[inline(always)]
pub(crate) fn sign_bits(values: [u32; HALF]) -> u32 {
    use std::arch::x86_64::{__m128i, _mm_movemask_epi8, _mm_packs_epi16, _mm_packs_epi32};
    let [a, b, c, d, e, f, g, h]: [__m128i; 8] = bytemuck::cast(values);
    // SAFETY: these need only SSE2, which every x86-64 has.
    let (low, high) = unsafe {
        (
            _mm_movemask_epi8(_mm_packs_epi16(
                _mm_packs_epi32(a, b),
                _mm_packs_epi32(c, d),
            )),
            _mm_movemask_epi8(_mm_packs_epi16(
                _mm_packs_epi32(e, f),
                _mm_packs_epi32(g, h),
            )),
        )
    };
    low as u32 | (high as u32) << 16
}

#[cfg(not(target_arch = "x86_64"))]
#[inline(always)]
pub(crate) fn sign_bits(values: [u32; HALF]) -> u32 {
    (0..HALF).fold(0, |bits, index| bits | values[index] >> 31 << index)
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

/// The least and the greatest value in `lanes`, of which there must be some.
#[inline(always)]
pub(crate) fn extremes(lanes: u64, values: &Row) -> (u32, u32) {
    let (mut least, mut most) = (u32::MAX, 0);
    each_lane(lanes, |lane| {
        let active = u32::from(has_lane(lanes, lane)).wrapping_neg();
        least = least.min(values[lane] | !active);
        most = most.max(values[lane] & active);
    });
    (least, most)
}

/// Neighbouring lanes whose accesses follow each other in memory.
#[derive(Clone, Copy)]
pub(crate) struct Run {
    pub first: usize,
    pub count: usize,
}

impl Run {
    #[inline(always)]
    pub fn lanes(self) -> u64 {
        low_bits(self.count as u32) << self.first
    }

    /// Where its lanes are, among `size` bytes for each lane of a wave.
    #[inline(always)]
    pub fn bytes(self, size: usize) -> Range<usize> {
        self.first * size..(self.first + self.count) * size
    }

    /// The address of each lane's `size` bytes.
    pub fn addresses(self, start: u64, size: usize) -> impl Iterator<Item = u64> {
        (0..self.count).map(move |index| start.wrapping_add((index * size) as u64))
    }
}

/// Divides `lanes` into runs, given that each accesses `size` bytes at its index.
#[inline(always)]
pub(crate) fn runs(mut lanes: u64, indices: &Row, size: usize) -> impl Iterator<Item = Run> {
    std::iter::from_fn(
        #[inline(always)]
        move || {
            let run = (lanes != 0).then(|| first_run(lanes, indices, size))?;
            lanes &= !low_bits((run.first + run.count) as u32);
            Some(run)
        },
    )
}

#[inline(always)]
pub(crate) fn first_run(lanes: u64, indices: &Row, size: usize) -> Run {
    let first = lanes.trailing_zeros() as usize % LANES;
    let (start, stride) = (indices[first], size as u32);
    let mut count = 1;
    if indices[(first + 1) % LANES] == start.wrapping_add(stride) && start < u32::MAX - 1024 {
        let origin = start.wrapping_sub(first as u32 * stride);
        let in_line = select_lanes(lanes, |lane| {
            indices[lane] == origin.wrapping_add((lane as u32).wrapping_mul(stride))
        });
        count = (in_line >> first).trailing_ones() as usize;
    }
    Run { first, count }
}

/// Whether each of `lanes` holds `step` more than the lane before it would, without wrapping round.
#[inline(always)]
pub(crate) fn steps_by(lanes: u64, values: &Row, step: u32) -> bool {
    let first = lanes.trailing_zeros() % LANES as u32;
    let start = values[first as usize];
    let origin = start.wrapping_sub(first * step);
    let error = |lane: usize| values[lane] ^ origin.wrapping_add(lane as u32 * step);
    let mut any = 0;
    if lanes == u64::MAX || lanes == u32::MAX.into() {
        each_lane(lanes, |lane| any |= error(lane));
    } else {
        let active = |lane| u32::from(has_lane(lanes, lane)).wrapping_neg();
        each_lane(lanes, |lane| any |= error(lane) & active(lane));
    }
    any == 0 && start.checked_add(LANES as u32 * step).is_some()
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
