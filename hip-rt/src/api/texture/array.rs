//! Memory in the layout that texture units prefer, and copies to and from it.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use super::{Texel, create};
use crate::api::memory::{Region, fits};
use crate::api::stream::{Grid, check_lengths};
use crate::api::{Device, DeviceBuffer, DeviceSlice, Extent, Pitched, Stream};
use crate::driver::{ArrayCopy, ArrayEnd, RawArray, StreamCommand};
use crate::order::{Handle, Use};
use crate::types::{Attribute, Error, Feature, Mode, Result};
use crate::work::Op;

/// What every GPU of both vendors takes.
const MAX_LAYERS: usize = 2048;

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

        let limits: &[Attribute] = match E::RANK {
            1 => &[MaxArray1d],
            2 => &[MaxArray2dWidth, MaxArray2dHeight],
            _ => &[MaxArray3dWidth, MaxArray3dHeight, MaxArray3dDepth],
        };
        Self::create(device, "Array::new", extent.padded(0), limits, false)
    }

    /// A stack of 2D images for `tex2DLayered`, which never blends one with the next. `extent` is
    /// their width, their height and their number, and copies take a layer for Z.
    ///
    /// # Errors
    /// Fails as [`Array::new`] does, or unless there are from 1 to 2,048 layers.
    #[doc(alias = "hipArrayLayered")]
    pub fn layered(device: &Device, extent: impl Extent) -> Result<Self> {
        const NAME: &str = "Array::layered";
        let sizes @ [.., layers] = extent.padded(1);
        if !(1..=MAX_LAYERS).contains(&layers) {
            let reason = format!("there are {layers} layers, but must be from 1 to {MAX_LAYERS}");
            return Err(Error::invalid(NAME, reason));
        }
        let limits = [Attribute::MaxArray2dWidth, Attribute::MaxArray2dHeight];
        Self::create(device, NAME, sizes, &limits, true)
    }

    /// `sizes` are zero along the axes that it lacks.
    fn create(
        device: &Device,
        name: &'static str,
        sizes: [usize; 3],
        limits: &[Attribute],
        is_layered: bool,
    ) -> Result<Self> {
        device.require(Feature::Textures)?;
        for ((size, &limit), axis) in sizes
            .into_iter()
            .zip(limits)
            .zip(["width", "height", "depth"])
        {
            let limit = device.attribute(limit)?;
            if !(1..=limit).contains(&(size as u64)) {
                let reason = format!("the {axis} is {size}, but must be from 1 to {limit}");
                return Err(Error::invalid(name, reason));
            }
        }
        let (raw, handle) = create(
            device,
            name,
            |driver| driver.create_array(T::FORMAT, sizes, is_layered),
            // SAFETY: work, textures and surfaces all keep the handle.
            |driver, raw| unsafe { driver.destroy_array(raw) },
        )?;
        Ok(Self {
            raw,
            handle,
            extent: sizes.map(|size| size.max(1)),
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
        Device::of(self.handle.core())
    }

    fn end(
        &self,
        name: &'static str,
        mode: Mode,
        origin: impl Extent,
        extent: [usize; 3],
    ) -> Result<End<'_>> {
        let (origin, whole) = (origin.padded(0), self.extent);
        if !fits(origin, extent, whole) {
            let reason =
                format!("{extent:?} at {origin:?} is out of range for an array of {whole:?}");
            return Err(Error::invalid(name, reason));
        }
        Ok((
            Some(ArrayEnd::Array(self.raw, origin)),
            self.handle.usage(mode),
        ))
    }
}

/// One end of a copy, unless it is too wide for a driver, with what that uses.
type End<'a> = (Option<ArrayEnd>, Use<'a>);

fn end_of(grid: Grid<'_>) -> End<'_> {
    (grid.rows().map(ArrayEnd::Memory), grid.memory)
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
        const NAME: &str = "Stream::copy_to_array";
        let from = from.view();
        if needs_staging(&from) {
            let mut staged = self.packed_like(&from)?;
            self.copy_pitched(&from, &mut staged)?;
            return self.copy_to_array::<T>(&staged, array, origin.padded(0));
        }
        let source = end_of(Grid::new(Use::read(from.as_slice()), &from));
        let target = array.end(NAME, Mode::Write, origin, from.extent())?;
        self.copy_box::<T>(NAME, source, target, from.extent())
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
        const NAME: &str = "Stream::copy_from_array";
        let mut to = to.view_mut();
        if needs_staging(&to) {
            let mut staged = self.packed_like(&to)?;
            self.copy_from_array::<T>(array, origin.padded(0), &mut staged)?;
            return self.copy_pitched(&staged, &mut to);
        }
        let source = array.end(NAME, Mode::Read, origin, to.extent())?;
        let target = end_of(Grid::new(Use::write(to.as_slice()), &to));
        self.copy_box::<T>(NAME, source, target, to.extent())
    }

    /// Queues a copy of a box of size `extent`, from an origin in one array to one in another.
    ///
    /// # Errors
    /// Fails if it is out of range for either, or either is another device's.
    #[doc(alias("hipMemcpy2DArrayToArray", "hipMemcpyAtoA"))]
    pub fn copy_between_arrays<T: Texel>(
        &self,
        from: &Array<T>,
        from_origin: impl Extent,
        to: &mut Array<T>,
        to_origin: impl Extent,
        extent: impl Extent,
    ) -> Result<()> {
        const NAME: &str = "Stream::copy_between_arrays";
        let extent = extent.padded(1);
        let source = from.end(NAME, Mode::Read, from_origin, extent)?;
        let target = to.end(NAME, Mode::Write, to_origin, extent)?;
        self.copy_box::<T>(NAME, source, target, extent)
    }

    fn packed_like<T: Texel>(
        &self,
        grid: &Pitched<impl Deref<Target = DeviceSlice<T>>>,
    ) -> Result<Pitched<DeviceBuffer<T>>> {
        let region = Region::allocate_at_start::<T>(self, grid.layout().len())?;
        Pitched::packed(DeviceBuffer::new(region), grid.extent())
    }

    fn copy_box<T>(
        &self,
        name: &'static str,
        (from, read): End<'_>,
        (to, written): End<'_>,
        extent: [usize; 3],
    ) -> Result<()> {
        if extent.contains(&0) {
            return self.device().context().check();
        }
        let (Some(from), Some(to)) = (from, to) else {
            return Err(Error::invalid(
                name,
                "a row must be below 2 GiB, and a layer below 4",
            ));
        };
        let copy = ArrayCopy {
            from,
            to,
            extent,
            element_size: size_of::<T>(),
        };
        let (copy, uses) = (StreamCommand::CopyArray(copy), [read, written]);
        // SAFETY: the box lies within both ends.
        self.submit_local(&unsafe { Op::stream_command(name, copy, &uses) })
    }
}

/// Whether it is anything but packed elements at the start of one of the driver's ordinary
/// allocations. HIP has to be told which kind of memory is at the other end of an array's copy,
/// and 5.2 ignores its pitch.
fn needs_staging<T>(view: &Pitched<impl Deref<Target = DeviceSlice<T>>>) -> bool {
    let slice = view.as_slice();
    Use::read(slice).lease().is_some_and(|lease| {
        let block = lease.block();
        !block.starts_segment()
            || block.memory.address != slice.address()
            || view.layout().has_gaps()
    })
}
