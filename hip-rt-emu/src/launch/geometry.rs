//! The shape of a dispatch, and the order of its workgroups.

use std::array;

use hip_rt_codeobj::Kernel;

use crate::gpu::Family;
use crate::{Dispatch, Gpu};

/// The most waves of a cooperative dispatch, which all stay in memory: several real GPUs' worth.
const MAX_RESIDENT_WAVES: u64 = 32 << 10;

pub(crate) struct Geometry {
    grid: [u32; 3],
    workgroup: [u32; 3],
    /// Workgroups along each axis.
    counts: [u32; 3],
    pub workgroups: u64,
    pub lds_size: usize,
    /// The workgroup at position `p` of the order is number `(p * stride + first) % workgroups`.
    stride: u64,
    first: u64,
}

impl Geometry {
    /// Fails, with the reason, if hardware could not run the dispatch.
    pub fn new(
        gpu: &Gpu,
        kernel: &Kernel,
        dispatch: &Dispatch<'_>,
        wave_size: u32,
    ) -> Result<Self, String> {
        let Dispatch {
            grid,
            workgroup,
            seed,
            ..
        } = *dispatch;
        let size = product(workgroup);
        let most = gpu.max_workgroup_size.min(kernel.max_flat_workgroup_size);
        let lds_size = u64::from(kernel.group_segment_size) + u64::from(dispatch.dynamic_lds);
        if size == 0 || grid.contains(&0) {
            return Err(format!(
                "a grid of {grid:?} work-items in workgroups of {workgroup:?} is empty"
            ));
        } else if size > most.into() {
            return Err(format!(
                "a workgroup of {workgroup:?} is larger than the {most} work-items that it allows"
            ));
        } else if lds_size > gpu.lds_size.into() {
            return Err(format!(
                "it needs {lds_size} bytes of LDS, but {} has {}",
                gpu.name, gpu.lds_size
            ));
        }

        let counts: [u32; 3] = array::from_fn(|axis| grid[axis].div_ceil(workgroup[axis]));
        let workgroups = product(counts);
        let waves = workgroups.saturating_mul(size.div_ceil(wave_size.into()));
        // gfx12 passes a workgroup's Y and Z in 16 bits each.
        let too_deep = gpu.family == Family::Rdna4 && counts[1].max(counts[2]) > 1 << 16;
        if waves == u64::MAX || too_deep {
            return Err(format!("a grid of {grid:?} work-items is too large"));
        } else if dispatch.cooperative && waves > MAX_RESIDENT_WAVES {
            return Err(format!(
                "its {waves} waves cannot all be resident; a cooperative grid has at most {MAX_RESIDENT_WAVES}"
            ));
        }
        let (first, stride) = match seed {
            0 => (0, 1),
            _ => {
                let coprime =
                    (mix(seed, 1) % workgroups..).find(|&stride| gcd(stride, workgroups) == 1);
                (mix(seed, 0) % workgroups, coprime.unwrap_or(1))
            }
        };
        Ok(Self {
            grid,
            workgroup,
            counts,
            workgroups,
            lds_size: lds_size as usize,
            stride,
            first,
        })
    }

    pub fn work_items(&self) -> u64 {
        product(self.grid)
    }

    /// The index and the size of the workgroup at `position` in the order of execution.
    pub fn workgroup_at(&self, position: u64) -> ([u32; 3], [u32; 3]) {
        let mut number = match (self.first, self.stride) {
            (0, 1) => position,
            (first, stride) => {
                ((u128::from(position) * u128::from(stride) + u128::from(first))
                    % u128::from(self.workgroups)) as u64
            }
        };
        let index = self.counts.map(|count| {
            let along = number % u64::from(count);
            number /= u64::from(count);
            along as u32
        });
        (
            index,
            array::from_fn(|axis| {
                self.workgroup[axis].min(self.grid[axis] - index[axis] * self.workgroup[axis])
            }),
        )
    }
}

/// The index of the work-item with this `number` in a workgroup of the given size.
pub(crate) fn thread_index([width, height, _]: [u32; 3], number: usize) -> [u32; 3] {
    let number = number as u32;
    [
        number % width,
        number / width % height,
        number / width / height,
    ]
}

fn product(sizes: [u32; 3]) -> u64 {
    sizes
        .into_iter()
        .fold(1, |product, size| product.saturating_mul(size.into()))
}

fn gcd(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { gcd(b, a % b) }
}

/// Number `index` of the pseudo-random sequence of `seed` (SplitMix64).
pub(crate) fn mix(seed: u64, index: u64) -> u64 {
    let state = seed.wrapping_add(index.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15));
    let state = (state ^ state >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let state = (state ^ state >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    state ^ state >> 31
}
