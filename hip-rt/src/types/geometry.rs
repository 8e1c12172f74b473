//! Checking a launch's shape. HIP wraps large sizes silently, and never adds up shared memory.

use std::fmt;

use hip_rt_codeobj::Kernel;

use super::Properties;

/// The sizes of a launch, none of them negative.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Geometry {
    pub grid: [u64; 3],
    pub block: [u64; 3],
    pub shared_bytes: u64,
}

impl Geometry {
    /// Whether it covers no items, and so launches nothing.
    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        matches!(self.grid, [0, _, _] | [_, 0, _] | [_, _, 0])
    }

    /// After this, every size fits `u32`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn check(&self, kernel: &Kernel, device: &Properties) -> Result<(), GeometryError> {
        self.check_axis(Axis::X, device)?;
        self.check_axis(Axis::Y, device)?;
        self.check_axis(Axis::Z, device)?;

        let threads = self.block.into_iter().fold(1, u64::saturating_mul);
        let limit = kernel
            .max_flat_workgroup_size
            .min(device.max_threads_per_block);
        if threads > limit.into() {
            return Err(GeometryError::BlockTooLarge { threads, limit });
        }
        if let Some(required) = kernel.required_workgroup_size
            && required.map(u64::from) != self.block
        {
            return Err(GeometryError::RequiredBlock {
                given: self.block,
                required,
            });
        }

        let (fixed, limit) = (kernel.group_segment_size, device.max_shared_bytes);
        if self.shared_bytes.saturating_add(fixed.into()) > limit.into() {
            return Err(GeometryError::SharedMemory {
                dynamic: self.shared_bytes,
                fixed,
                limit,
            });
        }
        Ok(())
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn check_axis(&self, axis: Axis, device: &Properties) -> Result<(), GeometryError> {
        let index = axis as usize;
        let (grid, block) = (self.grid[index], self.block[index]);
        // Any device takes this, and a launcher usually knows it while compiling.
        if (grid, block) == (1, 1) {
            return Ok(());
        }
        let (threads, limit) = (
            u128::from(grid) * u128::from(block),
            device.max_threads_per_axis,
        );
        if threads > limit.into() {
            return Err(GeometryError::TooManyThreads {
                axis,
                threads,
                limit,
            });
        }
        let within = |what, size: u64, limit: u32| {
            if size > limit.into() {
                return Err(GeometryError::TooLarge {
                    what,
                    axis,
                    size,
                    limit,
                });
            }
            Ok(())
        };
        within("block", block, device.max_block[index])?;
        within("grid", grid, device.max_grid[index])
    }
}

/// One of the three axes of a grid or block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Axis {
    /// The first, along which neighbouring threads lie.
    X,
    /// The second.
    Y,
    /// The third.
    Z,
}

impl Axis {
    pub(crate) const ALL: [Self; 3] = [Self::X, Self::Y, Self::Z];
}

impl fmt::Display for Axis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

/// What is wrong with a [`LaunchConfig`](crate::LaunchConfig).
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum GeometryError {
    /// A size is zero or negative.
    #[error(
        "the {what} is {size} along {axis}, but must be at least 1; `LaunchConfig::cover` takes zero items"
    )]
    #[non_exhaustive]
    NotPositive {
        /// `"grid"` or `"block"`.
        what: &'static str,
        /// The axis.
        axis: Axis,
        /// The size along it.
        size: i64,
    },
    /// A size is past the device's limit.
    #[error(
        "the {what} is {size} along {axis}, but the device's limit is {limit}; make it smaller"
    )]
    #[non_exhaustive]
    TooLarge {
        /// `"grid"` or `"block"`.
        what: &'static str,
        /// The axis.
        axis: Axis,
        /// The size along it.
        size: u64,
        /// The device's limit.
        limit: u32,
    },
    /// Grid × block is past the device's limit.
    #[error(
        "grid × block is {threads} threads along {axis}, but the device's limit is {limit}; \
         split the launch, or loop in the kernel"
    )]
    #[non_exhaustive]
    TooManyThreads {
        /// The axis.
        axis: Axis,
        /// The product along it.
        threads: u128,
        /// The device's limit.
        limit: u64,
    },
    /// A block has more threads than the device or the kernel's `__launch_bounds__` allow.
    #[error(
        "a block has {threads} threads, but the kernel's limit is {limit}; use a smaller block"
    )]
    #[non_exhaustive]
    BlockTooLarge {
        /// The threads in a block.
        threads: u64,
        /// The lower of the two limits.
        limit: u32,
    },
    /// The kernel was compiled for another block.
    #[error("the block is {given:?}, but the kernel requires {required:?}; use that block")]
    #[non_exhaustive]
    RequiredBlock {
        /// The block that was given.
        given: [u64; 3],
        /// The one that the kernel takes.
        required: [u32; 3],
    },
    /// A block needs more shared memory than the device has.
    #[error(
        "a block needs {dynamic} bytes of dynamic shared memory and {fixed} of static, but the \
         device's limit is {limit}; ask for less"
    )]
    #[non_exhaustive]
    SharedMemory {
        /// What the configuration asks for.
        dynamic: u64,
        /// What the kernel declares.
        fixed: u32,
        /// The device's limit on their sum.
        limit: u32,
    },
    /// The blocks of a cooperative launch do not all fit the device at once.
    #[error(
        "the {blocks} blocks of a cooperative launch do not fit the device at once; use fewer, and \
         loop in the kernel"
    )]
    #[non_exhaustive]
    NotResident {
        /// The blocks in the grid.
        blocks: u64,
    },
    /// [`LaunchConfig::exact`](crate::LaunchConfig::exact) got items that leave a partial block.
    #[error(
        "{items} items along {axis} are no whole number of blocks of {block}; pad them, or use `LaunchConfig::cover`"
    )]
    #[non_exhaustive]
    Inexact {
        /// The axis.
        axis: Axis,
        /// The items along it.
        items: i64,
        /// The block's size along it.
        block: i64,
    },
}
