//! Allocating, copying and filling pitched memory, on every backend.

#![allow(unsafe_code)]

use std::ops::{Deref, DerefMut};

use bytemuck::Pod;

use super::check_lengths;
use crate::driver::{ALIGNMENT, Rows};
use crate::memory::{Layout, Use};
use crate::ordering::{Borrows, Mark};
use crate::trace::{What, traced};
use crate::{DeviceBuffer, DeviceSlice, Error, Extent, Pitched, Result, Stream};

impl Stream {
    /// New zeros in rows that each start on a boundary of 256 bytes, which suits kernels and
    /// textures.
    ///
    /// # Errors
    /// Fails if memory runs out.
    #[doc(alias("hipMallocPitch", "hipMemAllocPitch", "hipMalloc3D"))]
    pub fn zeros_pitched<T: Pod>(&self, extent: impl Extent) -> Result<Pitched<DeviceBuffer<T>>> {
        let [width, height, depth] = extent.padded(1);
        let step = ALIGNMENT >> size_of::<T>().trailing_zeros().min(ALIGNMENT.ilog2());
        let too_large = || Error::OutOfMemory { bytes: None };
        let pitch = width.checked_next_multiple_of(step).ok_or_else(too_large)?;
        let len = [height, depth]
            .into_iter()
            .try_fold(pitch, usize::checked_mul);
        Pitched::new(self.zeros(len.ok_or_else(too_large)?)?, extent, pitch)
    }

    /// Queues a copy between two grids, of any kind of memory and any device. Gaps are left alone.
    ///
    /// # Errors
    /// Fails, with nothing copied, if the extents differ.
    #[doc(alias("hipMemcpy2DAsync", "hipMemcpy3DAsync", "hipMemcpy3DPeerAsync"))]
    pub fn copy_pitched<T: Pod>(
        &self,
        from: &Pitched<impl Deref<Target = DeviceSlice<T>>>,
        to: &mut Pitched<impl DerefMut<Target = DeviceSlice<T>>>,
    ) -> Result<()> {
        let (source, target) = (from.extent(), to.extent());
        if source != target {
            let reason =
                format!("it is from {source:?} into {target:?}; take a window of one side");
            return Err(Error::invalid("copy_pitched", reason));
        }
        let (from, to) = (from.view(), to.view_mut());
        let from = Grid::new(Use::read(from.as_slice()), &from);
        let to = Grid::new(Use::write(to.as_slice()), &to);
        let bytes = 0..to.layout.len() * size_of::<T>();
        let [source, target] = [from, to].map(|grid| Some(grid.memory.part(bytes.clone())));
        traced(
            self,
            || self.copy_grid(from, to),
            |_| What::copy("copy_pitched", source, target),
        )
    }

    /// Copies `host`, which has no gaps, into `to`, as [`Stream::upload`] does.
    ///
    /// # Errors
    /// Fails, with nothing copied, if the numbers of elements differ or memory runs out.
    #[doc(alias("hipMemcpy2D", "hipMemcpy3D"))]
    pub fn upload_pitched<T: Pod>(
        &self,
        host: &[T],
        to: &mut Pitched<impl DerefMut<Target = DeviceSlice<T>>>,
    ) -> Result<()> {
        check_lengths("upload_pitched", host.len(), to.layout().len())?;
        self.copy_pitched(&Pitched::packed(self.upload(host)?, to.extent())?, to)
    }

    /// Waits for the elements of `from`, and returns them without the gaps.
    ///
    /// # Errors
    /// Fails if memory runs out, or a kernel faulted.
    pub fn download_pitched<T: Pod>(
        &self,
        from: &Pitched<impl Deref<Target = DeviceSlice<T>>>,
    ) -> Result<Vec<T>> {
        let mut packed = Pitched::packed(self.alloc(from.layout().len())?, from.extent())?;
        self.copy_pitched(from, &mut packed)?;
        self.download(packed.as_slice())
    }

    /// Sets every element of `to` to `value`. Gaps are left alone.
    ///
    /// # Errors
    /// Fails if memory runs out.
    #[doc(alias("hipMemset2DAsync", "hipMemset3DAsync", "hipMemset2D", "hipMemset3D"))]
    pub fn fill_pitched<T: Pod>(
        &self,
        to: &mut Pitched<impl DerefMut<Target = DeviceSlice<T>>>,
        value: T,
    ) -> Result<()> {
        // The vendors' own fills take few kinds of value, and HIP 5.2's overruns short rows.
        let mut values = self.alloc(to.layout().len())?;
        self.fill(&mut values, value)?;
        self.copy_pitched(&Pitched::packed(values, to.extent())?, to)
    }

    fn copy_grid(&self, from: Grid<'_>, to: Grid<'_>) -> Result<()> {
        if to.memory.byte_len() == 0 || !(from.layout.has_gaps() || to.layout.has_gaps()) {
            return self.copy_anywhere(from.memory, to.memory);
        }
        let uses = [from.memory, to.memory];
        let is_local = uses
            .iter()
            .filter_map(Use::lease)
            .all(|lease| lease.is_local_to(&self.device));
        let is_native = is_local
            && self
                .device
                .context()
                .offers(|driver| driver.pitched().is_some());
        let [width, height, depth] = to.layout.extent;
        let extent = [width * to.element_size, height, depth];
        let Some((source, target)) = from.rows().zip(to.rows()).filter(|_| is_native) else {
            let mut rows = (0..depth).flat_map(|z| (0..height).map(move |y| (y, z)));
            return rows.try_for_each(|(y, z)| self.copy_anywhere(from.row(y, z), to.row(y, z)));
        };
        self.enqueue(
            uses.iter(),
            Borrows::Held,
            Mark::Always,
            |driver, stream| {
                // SAFETY: the rows lie within the two spans, which are local and entered in their
                // ledgers. `to` is borrowed exclusively, so they are disjoint.
                driver.pitched().map_or(Ok(()), |driver| unsafe {
                    driver.copy_rows(stream, source, target, extent)
                })
            },
        )
    }
}

/// The untyped form of a [`Pitched`].
#[derive(Clone, Copy)]
pub(crate) struct Grid<'a> {
    /// Exactly its span.
    pub memory: Use<'a>,
    layout: Layout,
    element_size: usize,
}

impl<'a> Grid<'a> {
    pub(crate) fn new<T>(
        memory: Use<'a>,
        view: &Pitched<impl Deref<Target = DeviceSlice<T>>>,
    ) -> Self {
        Self {
            memory,
            layout: view.layout(),
            element_size: size_of::<T>(),
        }
    }

    /// `None` if the runtimes' 32-bit fields cannot describe it.
    pub(crate) fn rows(&self) -> Option<Rows> {
        let pitch = self.layout.pitch.checked_mul(self.element_size)?;
        let per_layer = self.layout.rows_per_layer;
        let largest = pitch.max(per_layer).max(self.layout.extent[2]);
        i32::try_from(largest).is_ok().then(|| Rows {
            start: self.memory.place(),
            pitch,
            per_layer,
        })
    }

    fn row(&self, y: usize, z: usize) -> Use<'a> {
        let start = self.layout.index([0, y, z]) * self.element_size;
        self.memory
            .part(start..start + self.layout.extent[0] * self.element_size)
    }
}
