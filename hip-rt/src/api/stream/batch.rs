//! Many copies in one call.

#![allow(unsafe_code)]

use std::ops::{Deref, DerefMut};

use bytemuck::Pod;

use super::check_lengths;
use super::copy::has_direct_path;
use crate::api::{DeviceSlice, Stream};
use crate::order::Use;
use crate::types::Result;
use crate::work::{Call, Op, trace};

impl Stream {
    /// Queues a copy from the first slice of each pair to the second, in no particular order.
    ///
    /// It does what [`copy`](Self::copy) would do for each, but is ordered against other streams
    /// once, and is one call to a runtime that has batches. In a trace, each copy has its record.
    ///
    /// ```
    /// # let stream = hip_rt::Device::new(0)?.stream()?;
    /// let pages = stream.upload(&[0, 0, 1, 1, 2, 2])?;
    /// let mut gathered = stream.zeros::<i32>(4)?;
    /// let wanted = [2, 0].map(|page| pages.slice(2 * page..2 * page + 2));
    /// stream.copy_batch(wanted.into_iter().zip(gathered.chunks_mut(2)))?;
    /// assert_eq!(stream.download(&gathered)?, [2, 2, 0, 0]);
    /// # Ok::<(), hip_rt::Error>(())
    /// ```
    ///
    /// # Errors
    /// Fails, with nothing copied, if the lengths of any pair differ.
    #[doc(alias = "hipMemcpyBatchAsync")]
    pub fn copy_batch<T, From, To>(&self, pairs: impl IntoIterator<Item = (From, To)>) -> Result<()>
    where
        T: Pod,
        From: Deref<Target = DeviceSlice<T>>,
        To: DerefMut<Target = DeviceSlice<T>>,
    {
        // All are borrowed at once, so no target overlaps another slice.
        let mut pairs: Vec<_> = pairs.into_iter().collect();
        let ends = pairs.iter_mut().map(|(from, to)| {
            let (from, to) = (From::deref(from), To::deref_mut(to));
            check_lengths("copy_batch", from.len(), to.len())?;
            Ok([Use::read(from), Use::write(to)])
        });
        self.copy_disjoint(ends.collect::<Result<_>>()?)
    }

    fn copy_disjoint(&self, ends: Vec<[Use<'_>; 2]>) -> Result<()> {
        let (mut copies, mut uses) = (Vec::new(), Vec::new());
        let is_one_call = !trace::is_on() && self.recorder().is_none();
        for [from, to] in ends {
            match from.lease().zip(to.lease()) {
                Some((source, target))
                    if is_one_call && has_direct_path(&self.device, source, target)? =>
                {
                    source.device().context().check()?;
                    target.device().context().check()?;
                    copies.push((from.place(), to.place(), to.byte_len()));
                    uses.extend([from, to]);
                }
                _ => self.copy_bytes(from, to)?,
            }
        }
        if copies.is_empty() {
            return self.check_usable("copy_batch");
        }
        // SAFETY: the ranges are disjoint, within reach of this device, and all among `uses`.
        let queue: Call<'_> = &|driver, raw| unsafe { driver.copy_batch(raw, &copies) };
        self.submit(&Op::nothing(&Use::join(uses)).through(queue))
    }
}
