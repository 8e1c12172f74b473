//! The shape of a launch.

use super::{Axis, Error, Geometry, GeometryError, Result};

/// The grid and block of a launch, with its dynamic shared memory.
///
/// Sizes are any integer, or a pair or triple of them. A size that is out of range, or zero, is an
/// error at the launch.
///
/// ```
/// use hip_rt::LaunchConfig;
///
/// assert_eq!(LaunchConfig::cover(1000, 256), LaunchConfig::new(4, 256));
/// let tiles = LaunchConfig::cover((1920, 1080), (16, 16)).shared_bytes(1024);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[must_use]
#[doc(alias = "dim3")]
pub struct LaunchConfig {
    grid: [i64; 3],
    block: [i64; 3],
    shared_bytes: usize,
    cooperative: bool,
    /// It covers no items, as opposed to having a grid of zero by mistake.
    empty: bool,
}

impl LaunchConfig {
    /// `grid` blocks of `block` threads each.
    #[inline]
    pub fn new(grid: impl Dimensions, block: impl Dimensions) -> Self {
        Self {
            grid: grid.axes(),
            block: block.axes(),
            shared_bytes: 0,
            cooperative: false,
            empty: false,
        }
    }

    /// Enough blocks for one thread for each of `items`, rounding up. With no items, the launch
    /// does nothing.
    #[inline]
    pub fn cover(items: impl Dimensions, block: impl Dimensions) -> Self {
        let mut config = Self::new(items, block);
        config.empty = config.grid.contains(&0) && config.grid.iter().all(|&items| items >= 0);
        for (grid, block) in config.grid.iter_mut().zip(config.block) {
            if *grid > 0 && block > 0 {
                *grid = (*grid - 1) / block + 1;
            }
        }
        config
    }

    /// Exactly one thread for each of `items`, for a kernel that has no bounds test.
    ///
    /// # Errors
    /// Fails unless `items` are a whole number of blocks along each axis.
    pub fn exact(items: impl Dimensions, block: impl Dimensions) -> Result<Self> {
        let (items, block) = (items.axes(), block.axes());
        let refuse = |problem| Error::Geometry {
            kernel: None,
            problem,
        };
        let config = Self::cover(items, block);
        config.geometry().map_err(refuse)?;
        for ((axis, items), block) in Axis::ALL.into_iter().zip(items).zip(block) {
            if !config.empty && items % block != 0 {
                return Err(refuse(GeometryError::Inexact { axis, items, block }));
            }
        }
        Ok(config)
    }

    /// Gives each block `bytes` of dynamic shared memory, for its `extern __shared__` array.
    #[inline]
    pub fn shared_bytes(self, bytes: usize) -> Self {
        Self {
            shared_bytes: bytes,
            ..self
        }
    }

    /// Runs all blocks at once, so that the kernel can synchronise the whole grid. The launch
    /// fails if they do not fit the device together.
    #[doc(alias("hipModuleLaunchCooperativeKernel", "hipLaunchCooperativeKernel"))]
    pub fn cooperative(self) -> Self {
        Self {
            cooperative: true,
            ..self
        }
    }

    /// The blocks along each axis. Sizes are as they were given, so a bad one may be negative.
    ///
    /// ```
    /// let tiles = hip_rt::LaunchConfig::cover((1920, 1080), (16, 16));
    /// assert_eq!((tiles.grid(), tiles.block()), ([120, 68, 1], [16, 16, 1]));
    /// ```
    pub fn grid(&self) -> [i64; 3] {
        self.grid
    }

    /// The threads of a block along each axis.
    pub fn block(&self) -> [i64; 3] {
        self.block
    }

    /// What [`shared_bytes`](Self::shared_bytes) has set, or else zero.
    pub fn dynamic_shared_bytes(&self) -> usize {
        self.shared_bytes
    }

    /// Whether it is [`cooperative`](Self::cooperative).
    #[inline]
    pub fn is_cooperative(&self) -> bool {
        self.cooperative
    }

    /// The configuration that a driver was given these numbers for.
    pub(crate) fn from_raw(
        grid: [u32; 3],
        block: [u32; 3],
        shared_bytes: u32,
        cooperative: bool,
    ) -> Self {
        Self {
            cooperative,
            ..Self::new(grid, block).shared_bytes(shared_bytes as usize)
        }
    }

    /// The sizes, if there is something to launch. This costs less than knowing why there is not.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn positive_geometry(&self) -> Option<Geometry> {
        let positive = |[x, y, z]: [i64; 3]| {
            (x > 0 && y > 0 && z > 0).then_some([x as u64, y as u64, z as u64])
        };
        Some(Geometry {
            grid: positive(self.grid)?,
            block: positive(self.block)?,
            shared_bytes: self.shared_bytes as u64,
        })
    }

    /// The sizes, if they mean anything. Only a configuration that covers no items has a zero.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn geometry(&self) -> Result<Geometry, GeometryError> {
        if !self.empty {
            for (what, sizes) in [("block", self.block), ("grid", self.grid)] {
                if let Some(index) = sizes.iter().position(|&size| size <= 0) {
                    let (axis, size) = (Axis::ALL[index], sizes[index]);
                    return Err(GeometryError::NotPositive { what, axis, size });
                }
            }
        }
        Ok(Geometry {
            grid: self.grid.map(i64::unsigned_abs),
            block: self.block.map(|size| size.max(1).unsigned_abs()),
            shared_bytes: self.shared_bytes as u64,
        })
    }
}

/// A size along up to three axes: any integer, or a pair, a triple or an array of them.
pub trait Dimensions: sealed::Axes {}

impl<T: sealed::Axes> Dimensions for T {}

mod sealed {
    pub trait Axes {
        fn axes(self) -> [i64; 3];
    }

    pub trait Integer {
        /// Anything that saturates is far beyond every device's limits.
        fn saturate(self) -> i64;
    }

    macro_rules! integers {
        ($($type:ty)*) => {$(
            impl Integer for $type {
                #[inline]
                fn saturate(self) -> i64 {
                    i64::try_from(self).unwrap_or(if self > 0 { i64::MAX } else { i64::MIN })
                }
            }
        )*};
    }
    integers!(u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize);

    impl<X: Integer> Axes for X {
        #[inline]
        fn axes(self) -> [i64; 3] {
            (self, 1, 1).axes()
        }
    }

    impl<X: Integer, Y: Integer> Axes for (X, Y) {
        #[inline]
        fn axes(self) -> [i64; 3] {
            (self.0, self.1, 1).axes()
        }
    }

    impl<X: Integer, Y: Integer, Z: Integer> Axes for (X, Y, Z) {
        #[inline]
        fn axes(self) -> [i64; 3] {
            [self.0.saturate(), self.1.saturate(), self.2.saturate()]
        }
    }

    impl<X: Integer> Axes for [X; 2] {
        #[inline]
        fn axes(self) -> [i64; 3] {
            <(X, X)>::from(self).axes()
        }
    }

    impl<X: Integer> Axes for [X; 3] {
        #[inline]
        fn axes(self) -> [i64; 3] {
            self.map(X::saturate)
        }
    }
}
