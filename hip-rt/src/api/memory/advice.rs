//! Hints on where managed memory should be.

#![allow(unsafe_code)]

use crate::api::{Device, DeviceSlice, Stream};
use crate::driver::{AdviceDriver, MemoryKind, StreamCommand};
use crate::order::Use;
use crate::types::placement::{Advice, Location, Placement};
use crate::types::{Error, Feature, Result};
use crate::work::Op;
use crate::work::trace::{What, traced};

impl<T> DeviceSlice<T> {
    /// Gives advice for the pages of this part of a [`ManagedBuffer`](crate::ManagedBuffer).
    ///
    /// The advice stays with the memory, even in the cache, until [`Device::trim`].
    ///
    /// # Errors
    /// Fails if the device lacks [`Feature::MemoryAdvice`], if the memory is not managed, or if the
    /// location names no device.
    #[doc(alias = "hipMemAdvise")]
    pub fn advise(&self, advice: Advice) -> Result<()> {
        const NAME: &str = "DeviceSlice::advise";
        let device = self.device();
        if let Advice::PreferredLocation(Some(at))
        | Advice::AccessedBy(at)
        | Advice::NotAccessedBy(at) = advice
        {
            check_location(device, at)?;
        }
        let advise = || {
            self.ask(NAME, |driver| {
                driver.advise(self.address(), self.byte_len(), advice)
            })
        };
        traced(device, advise, |_| What::Other(NAME))
    }

    /// The hints in force for this part of a [`ManagedBuffer`](crate::ManagedBuffer).
    ///
    /// # Errors
    /// Fails if the device lacks [`Feature::MemoryAdvice`], or if the memory is not managed.
    #[doc(alias("hipMemRangeGetAttribute", "hipMemRangeGetAttributes"))]
    pub fn placement(&self) -> Result<Placement> {
        self.ask("DeviceSlice::placement", |driver| {
            driver.placement(self.address(), self.byte_len())
        })
    }

    fn ask<R: Default>(
        &self,
        name: &'static str,
        ask: impl FnOnce(&dyn AdviceDriver) -> Result<R>,
    ) -> Result<R> {
        let device = self.device();
        if !self.has_managed_bytes(name)? {
            return Ok(R::default());
        }
        device
            .context()
            .call(|driver| ask(device.need(Feature::MemoryAdvice, driver.advice())?))
    }

    fn has_managed_bytes(&self, name: &'static str) -> Result<bool> {
        self.device().require(Feature::MemoryAdvice)?;
        if self.region().lease.block().kind != MemoryKind::Managed {
            return Err(Error::invalid(
                name,
                "this memory does not move; use a `ManagedBuffer`",
            ));
        }
        Ok(self.byte_len() != 0)
    }
}

impl Stream {
    /// Queues a move of part of a [`ManagedBuffer`](crate::ManagedBuffer), ahead of its use.
    ///
    /// # Errors
    /// Fails if the device lacks [`Feature::MemoryAdvice`], if the memory is not managed, or if the
    /// location names no device.
    #[doc(alias = "hipMemPrefetchAsync")]
    pub fn prefetch<T>(&self, slice: &DeviceSlice<T>, to: Location) -> Result<()> {
        const NAME: &str = "Stream::prefetch";
        check_location(slice.device(), to)?;
        if !slice.has_managed_bytes(NAME)? {
            return Ok(());
        }
        let uses = [Use::read(slice)];
        let prefetch = StreamCommand::Prefetch(uses[0].span(), to);
        // SAFETY: it moves only `uses`, which is managed memory.
        self.submit_local(&unsafe { Op::stream_command(NAME, prefetch, &uses) })
    }
}

fn check_location(device: &Device, location: Location) -> Result<()> {
    let (backend, count) = (device.backend(), device.family_size());
    match location {
        Location::Device(ordinal) if ordinal >= count => Err(Error::NoSuchDevice {
            backend,
            ordinal,
            count,
        }),
        _ => Ok(()),
    }
}
