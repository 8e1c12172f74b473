//! Memory seen as rows and layers.

use std::ops::{Deref, DerefMut};

use crate::api::{DeviceSlice, DeviceView, DeviceViewMut};
use crate::types::{Error, Result};

/// A size or a position in elements: any integer, or a pair, a triple or an array of them.
#[doc(alias("hipExtent", "hipPos"))]
pub trait Extent: sealed::Axes {}

impl<T: sealed::Axes> Extent for T {}

mod sealed {
    pub trait Axes: Copy {
        const RANK: usize;

        /// With `missing` along the axes that it lacks.
        fn padded(self, missing: usize) -> [usize; 3];
    }

    pub trait Integer: Copy + TryInto<usize> {
        /// A negative number becomes one that is out of every range.
        fn saturate(self) -> usize {
            self.try_into().unwrap_or(usize::MAX)
        }
    }

    macro_rules! integers {
        ($($type:ty)*) => {$(impl Integer for $type {})*};
    }
    integers!(u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize);

    macro_rules! shapes {
        ($(<$($integer:ident),*> $shape:ty = $pattern:pat => $($size:ident)*;)*) => {$(
            impl<$($integer: Integer),*> Axes for $shape {
                const RANK: usize = [$(stringify!($size)),*].len();

                fn padded(self, missing: usize) -> [usize; 3] {
                    let $pattern = self;
                    let sizes = [$($size.saturate()),*];
                    std::array::from_fn(|axis| sizes.get(axis).copied().unwrap_or(missing))
                }
            }
        )*};
    }
    shapes! {
        <X> X = x => x;
        <X, Y> (X, Y) = (x, y) => x y;
        <X, Y, Z> (X, Y, Z) = (x, y, z) => x y z;
        <X> [X; 1] = [x] => x;
        <X> [X; 2] = [x, y] => x y;
        <X> [X; 3] = [x, y, z] => x y z;
    }
}

/// A buffer or a view as a 2D or 3D grid, whose rows may have gaps between them.
///
/// Element `[x, y, z]` is at index `(z * rows_per_layer + y) * pitch + x` of
/// [`as_slice`](Self::as_slice), which is what a kernel is given along with the pitch. Work is
/// ordered by the whole span from the first element to the last.
///
/// ```
/// # let stream = hip_rt::Device::new(0)?.stream()?;
/// let mut image = stream.zeros_pitched::<u8>([3, 2])?;
/// stream.fill_pitched(&mut image.window_mut([1, 0], [1, 2]), 7)?;
/// assert_eq!(stream.download_pitched(&image)?, [0, 7, 0, 0, 7, 0]);
/// # Ok::<(), hip_rt::Error>(())
/// ```
#[derive(Clone, Debug)]
#[doc(alias = "hipPitchedPtr")]
pub struct Pitched<S> {
    storage: S,
    layout: Layout,
}

/// In elements. Its span fits `usize`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Layout {
    pub extent: [usize; 3],
    pub pitch: usize,
    pub rows_per_layer: usize,
}

impl Layout {
    pub(crate) fn is_empty(&self) -> bool {
        self.extent.contains(&0)
    }

    pub(crate) fn len(&self) -> usize {
        if self.is_empty() {
            0
        } else {
            self.extent.iter().product()
        }
    }

    pub(crate) fn has_gaps(&self) -> bool {
        self.span() != self.len()
    }

    pub(crate) fn index(&self, [x, y, z]: [usize; 3]) -> usize {
        (z * self.rows_per_layer + y) * self.pitch + x
    }

    /// From the first element to the last.
    fn span(&self) -> usize {
        if self.is_empty() {
            0
        } else {
            self.index(self.extent.map(|size| size - 1)) + 1
        }
    }

    #[track_caller]
    fn window(&self, origin: [usize; 3], extent: [usize; 3]) -> (usize, Self) {
        assert!(
            fits(origin, extent, self.extent),
            "a window of {extent:?} at {origin:?} is out of range for an extent of {:?}",
            self.extent
        );
        let window = Self { extent, ..*self };
        (
            if window.is_empty() {
                0
            } else {
                self.index(origin)
            },
            window,
        )
    }
}

/// Whether a box lies within `whole`.
pub(crate) fn fits(origin: [usize; 3], extent: [usize; 3], whole: [usize; 3]) -> bool {
    (0..3).all(|axis| {
        origin[axis]
            .checked_add(extent[axis])
            .is_some_and(|end| end <= whole[axis])
    })
}

impl<T, S: Deref<Target = DeviceSlice<T>>> Pitched<S> {
    /// Sees `storage` as rows that start `pitch` elements apart.
    ///
    /// # Errors
    /// Fails if the rows overlap, or do not all lie in `storage`.
    pub fn new(storage: S, extent: impl Extent, pitch: usize) -> Result<Self> {
        let extent @ [width, height, depth] = extent.padded(1);
        let layout = Layout {
            extent,
            pitch,
            rows_per_layer: height,
        };
        let is_countable = (pitch.checked_mul(height))
            .and_then(|layer| layer.checked_mul(depth))
            .is_some();
        let reason = if pitch < width {
            format!("rows of {width} elements cannot be {pitch} apart; the pitch counts elements")
        } else if !is_countable || layout.span() > storage.len() {
            let len = storage.len();
            format!(
                "{extent:?} with a pitch of {pitch} does not fit in {len} elements; the pitch counts elements"
            )
        } else {
            return Ok(Self { storage, layout });
        };
        Err(Error::invalid("Pitched::new", reason))
    }

    /// Sees `storage` as rows with no gaps between them.
    ///
    /// # Errors
    /// Fails if the rows do not all lie in `storage`.
    pub fn packed(storage: S, extent: impl Extent) -> Result<Self> {
        Self::new(storage, extent, extent.padded(1)[0])
    }

    /// The width, height and depth, in elements.
    pub fn extent(&self) -> [usize; 3] {
        self.layout.extent
    }

    /// The elements from the start of one row to that of the next.
    pub fn pitch(&self) -> usize {
        self.layout.pitch
    }

    /// The rows from the start of one layer to that of the next.
    pub fn rows_per_layer(&self) -> usize {
        self.layout.rows_per_layer
    }

    /// The memory, gaps included.
    pub fn as_slice(&self) -> &DeviceSlice<T> {
        &self.storage
    }

    /// The buffer or view that the grid was made from.
    pub fn into_inner(self) -> S {
        self.storage
    }

    /// A view of the box of size `extent` that starts at `origin`.
    ///
    /// # Panics
    /// Panics if the box does not lie within the grid.
    #[track_caller]
    pub fn window<E: Extent>(&self, origin: E, extent: E) -> Pitched<DeviceView<'_, T>> {
        let (start, layout) = self.layout.window(origin.padded(0), extent.padded(1));
        Pitched {
            storage: self.storage.slice(start..start + layout.span()),
            layout,
        }
    }

    /// Exactly its span. `S` is anyone's type, so this is where bounds are checked.
    pub(crate) fn view(&self) -> Pitched<DeviceView<'_, T>> {
        self.window([0; 3], self.extent())
    }

    pub(crate) fn layout(&self) -> Layout {
        self.layout
    }
}

impl<T, S: DerefMut<Target = DeviceSlice<T>>> Pitched<S> {
    /// The memory, gaps included.
    pub fn as_mut_slice(&mut self) -> &mut DeviceSlice<T> {
        &mut self.storage
    }

    /// A writable view of the box of size `extent` that starts at `origin`.
    ///
    /// # Panics
    /// Panics if the box does not lie within the grid.
    #[track_caller]
    pub fn window_mut<E: Extent>(&mut self, origin: E, extent: E) -> Pitched<DeviceViewMut<'_, T>> {
        let (start, layout) = self.layout.window(origin.padded(0), extent.padded(1));
        Pitched {
            storage: self.storage.slice_mut(start..start + layout.span()),
            layout,
        }
    }

    /// As [`Pitched::view`].
    pub(crate) fn view_mut(&mut self) -> Pitched<DeviceViewMut<'_, T>> {
        self.window_mut([0; 3], self.extent())
    }
}
