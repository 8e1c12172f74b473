//! Memory in the layout that texture units prefer, and copies to and from it.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use super::{Texel, create};
use crate::driver::{ArrayCopy, MemoryKind, RawArray};
use crate::memory::{Handle, Use, fits};
use crate::ordering::Mode;
use crate::stream::{Grid, check_lengths};
use crate::{
    Attribute, Device, DeviceBuffer, DeviceSlice, Error, Extent, Feature, Pitched, Result, Stream,
};

/// A 1D, 2D or 3D grid in a layout of the device's choosing. Kernels read it through a
/// [`Texture`](super::Texture), and write it through a [`Surface`](super::Surface).
///
/// Streams order their work on it as a whole, and dropping it never waits.
#[derive(Debug)]
#[doc(alias("hipArray_t", "hipFreeArray"))]
pub struct Array<T> {
    pub(super) raw: RawArray,
    pub(super) handle: Handle,
    extent: [usize; 3],
    element: PhantomData<T>,
}

impl<T: Texel> Array<T> {
    /// An array with as many dimensions as `extent`, whose values are unspecified, but valid.
    ///
    /// # Errors
    /// Fails without [`Feature::Textures`], if a size is zero or past the device's limit, or if
    /// memory runs out.
    #[doc(alias("hipMalloc3DArray", "hipMallocArray"))]
    pub fn new<E: Extent>(device: &Device, extent: E) -> Result<Self> {
        use Attribute::*;

        device.require(Feature::Textures)?;
        let limits: &[Attribute] = match E::RANK {
            1 => &[MaxArray1d],
            2 => &[MaxArray2dWidth, MaxArray2dHeight],
            _ => &[MaxArray3dWidth, MaxArray3dHeight, MaxArray3dDepth],
        };
        let sizes = extent.padded(0);
        for ((size, &limit), axis) in sizes
            .into_iter()
            .zip(limits)
            .zip(["width", "height", "depth"])
        {
            let limit = device.attribute(limit)?;
            if !(1..=limit).contains(&(size as u64)) {
                let reason = format!("the {axis} is {size}, but must be from 1 to {limit}");
                return Err(Error::invalid("Array::new", reason));
            }
        }
        let (raw, handle) = create(
            device,
            "Array::new",
            |driver| driver.create_array(T::FORMAT, sizes),
            // SAFETY: work, textures and surfaces all keep the handle.
            |driver, raw| unsafe { driver.destroy_array(raw) },
        )?;
        Ok(Self {
            raw,
            handle,
            extent: extent.padded(1),
            element: PhantomData,
        })
    }

    /// Its width, height and depth, which are 1 along the axes that it lacks.
    #[doc(alias = "hipArrayGetInfo")]
    pub fn extent(&self) -> [usize; 3] {
        self.extent
    }

    /// The device that it belongs to.
    pub fn device(&self) -> &Device {
        self.handle.device()
    }
}

impl Stream {
    /// A new array with a copy of `host`, which has no gaps.
    ///
    /// # Errors
    /// Fails as [`Array::new`] does, or if the numbers of elements differ.
    #[doc(alias = "hipMemcpy2DToArray")]
    pub fn upload_array<T: Texel>(&self, host: &[T], extent: impl Extent) -> Result<Array<T>> {
        let mut array = Array::new(self.device(), extent)?;
        check_lengths("upload_array", host.len(), array.extent.iter().product())?;
        self.copy_to_array(
            &Pitched::packed(self.upload(host)?, extent)?,
            &mut array,
            [0],
        )?;
        Ok(array)
    }

    /// Waits for the elements of `array`, and returns them row by row.
    ///
    /// # Errors
    /// Fails if `array` is another device's, memory runs out or a kernel faulted.
    #[doc(alias = "hipMemcpy2DFromArray")]
    pub fn download_array<T: Texel>(&self, array: &Array<T>) -> Result<Vec<T>> {
        let mut packed = Pitched::packed(self.alloc(array.extent.iter().product())?, array.extent)?;
        self.copy_from_array(array, [0], &mut packed)?;
        self.download(packed.as_slice())
    }

    /// Queues a copy of all of `from` into `array`, starting at `origin` there.
    ///
    /// # Errors
    /// Fails if it does not fit, or either is another device's.
    #[doc(alias = "hipMemcpy2DToArrayAsync")]
    pub fn copy_to_array<T: Texel>(
        &self,
        from: &Pitched<impl Deref<Target = DeviceSlice<T>>>,
        array: &mut Array<T>,
        origin: impl Extent,
    ) -> Result<()> {
        let from = from.view();
        if needs_staging(&from) {
            let mut staged = self.packed_like(&from)?;
            self.copy_pitched(&from, &mut staged)?;
            return self.copy_to_array::<T>(&staged, array, origin.padded(0));
        }
        let grid = Grid::new(Use::read(from.as_slice()), &from);
        self.copy_array(
            "Stream::copy_to_array",
            array,
            Mode::Write,
            [origin.padded(0), from.extent()],
            grid,
        )
    }

    /// Queues a copy that fills `to` from `array`, starting at `origin` there.
    ///
    /// # Errors
    /// Fails if that is out of range, or either is another device's.
    #[doc(alias = "hipMemcpy2DFromArrayAsync")]
    pub fn copy_from_array<T: Texel>(
        &self,
        array: &Array<T>,
        origin: impl Extent,
        to: &mut Pitched<impl DerefMut<Target = DeviceSlice<T>>>,
    ) -> Result<()> {
        let mut to = to.view_mut();
        if needs_staging(&to) {
            let mut staged = self.packed_like(&to)?;
            self.copy_from_array::<T>(array, origin.padded(0), &mut staged)?;
            return self.copy_pitched(&staged, &mut to);
        }
        let grid = Grid::new(Use::write(to.as_slice()), &to);
        self.copy_array(
            "Stream::copy_from_array",
            array,
            Mode::Read,
            [origin.padded(0), to.extent()],
            grid,
        )
    }

    fn packed_like<T: Texel>(
        &self,
        grid: &Pitched<impl Deref<Target = DeviceSlice<T>>>,
    ) -> Result<Pitched<DeviceBuffer<T>>> {
        Pitched::packed(self.alloc(grid.layout().len())?, grid.extent())
    }

    /// `mode` is what it does to the array.
    fn copy_array<T>(
        &self,
        name: &'static str,
        array: &Array<T>,
        mode: Mode,
        [origin, extent]: [[usize; 3]; 2],
        grid: Grid<'_>,
    ) -> Result<()> {
        if !fits(origin, extent, array.extent) {
            let whole = array.extent;
            let reason =
                format!("{extent:?} at {origin:?} is out of range for an array of {whole:?}");
            return Err(Error::invalid(name, reason));
        }
        if extent.contains(&0) {
            return self.device().context().check();
        }
        let rows = grid
            .rows()
            .ok_or_else(|| Error::invalid(name, "the pitch must be below 2 GiB"))?;
        let copy = ArrayCopy {
            array: array.raw,
            origin,
            extent,
            element_size: size_of::<T>(),
            rows,
            is_into_array: mode == Mode::Write,
        };
        self.enqueue_call(
            name,
            &[array.handle.usage(mode), grid.memory],
            |driver, stream| {
                // SAFETY: the box lies within both, which are this device's and entered in their ledgers.
                unsafe {
                    self.device()
                        .need(Feature::Textures, driver.textures())?
                        .copy_array(stream, copy)
                }
            },
        )
    }
}

/// Whether it is anything but packed elements at the start of some device memory. HIP has to be
/// told which kind is at the other end of an array's copy, and 5.2 ignores its pitch.
fn needs_staging<T>(view: &Pitched<impl Deref<Target = DeviceSlice<T>>>) -> bool {
    let slice = view.as_slice();
    Use::read(slice).lease().is_some_and(|lease| {
        let block = lease.block();
        block.kind != MemoryKind::Device
            || block.memory.address != slice.address()
            || view.layout().has_gaps()
    })
}
