//! Allocating, copying and filling pitched memory, on every backend.

#![allow(unsafe_code)]

use std::ops::{Deref, DerefMut};

use bytemuck::Pod;

use super::check_lengths;
use crate::api::memory::Layout;
use crate::api::{Device, DeviceBuffer, DeviceSlice, Extent, Pitched, Stream};
use crate::driver::{ALIGNMENT, Driver, MemoryKind, RowCopy, Rows, StreamCommand};
use crate::order::{Lease, Use};
use crate::types::{Error, Result};
use crate::work::Op;
use crate::work::trace::{What, traced};

impl Stream {
    /// A new grid of zeros, in rows that each start on a boundary of 256 bytes, which suits kernels
    /// and textures.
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
    /// Fails, with nothing copied, if the extents differ or memory runs out.
    #[doc(alias("hipMemcpy2DAsync", "hipMemcpy3DAsync", "hipMemcpy3DPeerAsync"))]
    pub fn copy_pitched<T: Pod>(
        &self,
        from: &Pitched<impl Deref<Target = DeviceSlice<T>>>,
        to: &mut Pitched<impl DerefMut<Target = DeviceSlice<T>>>,
    ) -> Result<()> {
        Grid::with_pair(from, to, |from, to| {
            let bytes = 0..to.byte_len();
            let [source, target] = [from, to].map(|grid| Some(grid.memory.part(bytes.clone())));
            traced(
                self,
                || self.copy_grid(from, to),
                |_| What::copy("copy_pitched", source, target),
            )
        })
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
        self.check_runs("download_pitched")?;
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
        let mut view = to.view_mut();
        let grid = Grid::new(Use::write(view.as_slice()), &view);
        if grid.byte_len() == 0 {
            return self.check_usable("fill_pitched");
        }
        if let Some((rows, byte)) = self.as_row_fill(grid, bytemuck::bytes_of(&value)) {
            let (fill, uses) = (
                StreamCommand::FillRows(rows, grid.byte_extent(), byte),
                [grid.memory],
            );
            // SAFETY: the driver takes these rows, which lie within the span.
            return self.submit_local(&unsafe { Op::stream_command("fill_pitched", fill, &uses) });
        }
        if !grid.has_gaps() && grid.is_local_to(&self.device) {
            return self.fill(view.as_mut_slice(), value);
        }
        let mut values = self.alloc(view.layout().len())?;
        self.fill(&mut values, value)?;
        self.copy_pitched(&Pitched::packed(values, view.extent())?, &mut view)
    }

    /// What the driver's own fill is given, if it can do the job. It repeats only a byte.
    fn as_row_fill(&self, to: Grid<'_>, value: &[u8]) -> Option<(Rows, u8)> {
        let (rows, &byte) = (to.rows()?, value.first()?);
        let takes_it = |driver: &dyn Driver| {
            (driver.pitched()).is_some_and(|driver| driver.can_fill_rows(rows, to.byte_extent()))
        };
        let suits = to.has_gaps()
            && value.iter().all(|&other| other == byte)
            && rows.start.kind == MemoryKind::Device
            && to.is_local_to(&self.device)
            && self.device.context().offers(takes_it);
        suits.then_some((rows, byte))
    }

    fn copy_grid(&self, from: Grid<'_>, to: Grid<'_>) -> Result<()> {
        if from.is_packed_with(to) {
            self.copy_anywhere(from.memory, to.memory)
        } else if from.is_local_to(&self.device) && to.is_local_to(&self.device) {
            from.plan_copy(to, &self.device, |op| self.submit(op))
        } else {
            self.copy_packed(from, to)
        }
    }

    /// Packs the rows on one device and unpacks them on the other, so that they cross in one copy.
    fn copy_packed(&self, from: Grid<'_>, to: Grid<'_>) -> Result<()> {
        let [source, target] =
            [from, to].map(|end| end.memory.lease().map_or(&self.device, Lease::device));
        if to.is_local_to(source) {
            return self.on(source, |stream| stream.copy_grid(from, to));
        }
        self.on(source, |reader| {
            let sent = reader.alloc::<u8>(to.byte_len())?;
            reader.copy_grid(from, from.packed_in(Use::write(&sent)))?;
            reader.on(target, |writer| {
                let received = writer.alloc::<u8>(to.byte_len())?;
                writer.copy_anywhere(Use::read(&sent), Use::write(&received))?;
                writer.copy_grid(to.packed_in(Use::read(&received)), to)
            })
        })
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
        let depth = self.layout.extent[2];
        let layer = if depth > 1 {
            pitch.checked_mul(per_layer)?
        } else {
            0
        };
        let fits =
            i32::try_from(pitch.max(per_layer).max(depth)).is_ok() && u32::try_from(layer).is_ok();
        fits.then(|| Rows {
            start: self.memory.place(),
            pitch,
            per_layer,
        })
    }

    /// Calls `copy` with the two ends of a copy, if their extents are equal.
    pub(crate) fn with_pair<T, R>(
        from: &Pitched<impl Deref<Target = DeviceSlice<T>>>,
        to: &mut Pitched<impl DerefMut<Target = DeviceSlice<T>>>,
        copy: impl FnOnce(Grid<'_>, Grid<'_>) -> Result<R>,
    ) -> Result<R> {
        let (source, target) = (from.extent(), to.extent());
        if source != target {
            let reason =
                format!("it is from {source:?} into {target:?}; take a window of one side");
            return Err(Error::invalid("copy_pitched", reason));
        }
        let (from, to) = (from.view(), to.view_mut());
        copy(
            Grid::new(Use::read(from.as_slice()), &from),
            Grid::new(Use::write(to.as_slice()), &to),
        )
    }

    /// Whether a copy to `to` is one of their whole spans.
    pub(crate) fn is_packed_with(self, to: Grid<'_>) -> bool {
        to.byte_len() == 0 || !(self.has_gaps() || to.has_gaps())
    }

    /// Gives `each` the operations of any other copy, between ends that `device` reaches.
    pub(crate) fn plan_copy(
        self,
        to: Grid<'_>,
        device: &Device,
        mut each: impl FnMut(&Op<'_>) -> Result<()>,
    ) -> Result<()> {
        let is_native = self.is_local_to(device)
            && to.is_local_to(device)
            && device.context().offers(|driver| driver.pitched().is_some());
        let (ends, extent) = ([self.memory, to.memory], to.byte_extent());
        if let (Some(from), Some(to), true) = (self.rows(), to.rows(), is_native) {
            // SAFETY: the device copies rows, and these lie within the two spans, which are local.
            return each(&unsafe {
                Op::copy_rows(device.core(), RowCopy { from, to, extent }, &ends)
            }?);
        }
        let mut rows = self.each_row().zip(to.each_row());
        rows.try_for_each(|(from, to)| each(&Op::copy(device.core(), &[from, to])?))
    }

    fn each_row(self) -> impl Iterator<Item = Use<'a>> {
        let [bytes, height, depth] = self.byte_extent();
        let row = move |y, z| {
            let start = self.layout.index([0, y, z]) * self.element_size;
            self.memory.part(start..start + bytes)
        };
        (0..depth).flat_map(move |z| (0..height).map(move |y| row(y, z)))
    }

    /// The same extent without gaps, in `memory` of just that size.
    fn packed_in<'b>(self, memory: Use<'b>) -> Grid<'b> {
        let extent @ [pitch, rows_per_layer, _] = self.layout.extent;
        Grid {
            memory,
            layout: Layout {
                extent,
                pitch,
                rows_per_layer,
            },
            element_size: self.element_size,
        }
    }

    /// Without the gaps.
    pub(crate) fn byte_len(&self) -> usize {
        self.layout.len() * self.element_size
    }

    /// It must not be empty.
    fn byte_extent(&self) -> [usize; 3] {
        let [width, height, depth] = self.layout.extent;
        [width * self.element_size, height, depth]
    }

    fn has_gaps(&self) -> bool {
        self.layout.has_gaps()
    }

    fn is_local_to(&self, device: &Device) -> bool {
        (self.memory.lease()).is_none_or(|lease| lease.is_local_to(device.core()))
    }
}
