//! Streams that use only some of a device's compute units.

use crate::api::{Device, Stream};
use crate::types::{Error, Feature, Priority, Result};

impl Device {
    /// A new stream whose kernels run only on these compute units, which are numbered from 0.
    ///
    /// It has a hardware queue of its own, and HIP orders it against its default stream.
    ///
    /// # Errors
    /// Fails if the device lacks [`Feature::ComputeUnitMasks`], if no compute unit is given, or if
    /// one does not exist.
    #[doc(alias = "hipExtStreamCreateWithCUMask")]
    pub fn stream_on_compute_units(&self, units: impl IntoIterator<Item = u32>) -> Result<Stream> {
        self.require(Feature::ComputeUnitMasks)?;
        let refuse = |reason| Err(Error::invalid("stream_on_compute_units", reason));
        let (count, mut mask) = (self.properties().compute_units, self.empty_mask());
        for unit in units {
            if unit >= count {
                return refuse(format!(
                    "there is no compute unit {unit}: {self} has {count}, numbered from 0"
                ));
            }
            mask[unit as usize / 32] |= 1 << (unit % 32);
        }
        if mask.iter().all(|&word| word == 0) {
            return refuse("no compute unit is given; name at least one".to_owned());
        }
        self.make_first_stream()?;
        self.streams().destroy_single_use(self.context())?;
        let raw = self.context().call(|driver| {
            self.need(Feature::ComputeUnitMasks, driver.masks())?
                .create_masked_stream(&mask)
        })?;
        let queue = self.streams().add_single_use(self.context(), raw);
        let mut stream = Stream::new(self.clone(), queue, Priority::Normal);
        stream.pooled = None;
        Ok(stream)
    }

    fn empty_mask(&self) -> Vec<u32> {
        vec![0; self.properties().compute_units.div_ceil(32) as usize]
    }
}

impl Stream {
    /// The compute units that its kernels may run on, in ascending order.
    ///
    /// # Errors
    /// Fails if the device lacks [`Feature::ComputeUnitMasks`].
    #[doc(alias = "hipExtStreamGetCUMask")]
    pub fn compute_units(&self) -> Result<Vec<u32>> {
        self.check_runs("compute_units")?;
        let (device, mut mask) = (&self.device, self.device.empty_mask());
        device.context().call(|driver| {
            device
                .need(Feature::ComputeUnitMasks, driver.masks())?
                .read_mask(self.queue.stream(), &mut mask)
        })?;
        let is_set = |&unit: &u32| mask[unit as usize / 32] >> (unit % 32) & 1 != 0;
        Ok((0..device.properties().compute_units)
            .filter(is_set)
            .collect())
    }
}
