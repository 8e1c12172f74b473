//! Copies between slices of any kind and device.

use bytemuck::Pod;

use super::{check_lengths, staging};
use crate::api::{Device, DeviceSlice, Stream};
use crate::order::{Lease, Use};
use crate::types::{Error, Result};
use crate::work::Op;
use crate::work::trace::{What, traced};

impl Stream {
    /// Queues a copy between two slices, of any kind of memory and any device.
    ///
    /// Between devices it takes the direct path if there is one, and goes through pinned memory
    /// otherwise. Between backends it also waits for the source.
    ///
    /// # Errors
    /// Fails, with nothing copied, if the lengths differ.
    #[doc(alias("hipMemcpyAsync", "hipMemcpyDtoDAsync", "hipMemcpyPeerAsync"))]
    pub fn copy<T: Pod>(&self, from: &DeviceSlice<T>, to: &mut DeviceSlice<T>) -> Result<()> {
        check_lengths("copy", from.len(), to.len())?;
        self.copy_bytes(Use::read(from), Use::write(to))
    }

    /// The two must be of one length. It fails if they overlap.
    pub(crate) fn copy_bytes(&self, from: Use<'_>, to: Use<'_>) -> Result<()> {
        traced(
            self,
            || self.copy_anywhere(from, to),
            |_| What::copy("copy", Some(from), Some(to)),
        )
    }

    pub(super) fn copy_anywhere(&self, from: Use<'_>, to: Use<'_>) -> Result<()> {
        let (Some(source), Some(target)) = (from.lease(), to.lease()) else {
            return self.check_usable("copy");
        };
        let devices = [&self.device, source.device(), target.device()];
        devices
            .iter()
            .try_for_each(|device| device.context().check())?;
        for device in devices {
            if has_direct_path(device, source, target)? {
                return self.on(device, |stream| stream.copy_directly(from, to));
            }
        }
        self.on(source.device(), |reader| {
            self.on(target.device(), |writer| relay(reader, from, writer, to))
        })
    }

    /// Runs `work` on a stream of `device`, as though it were part of this one.
    pub(super) fn on(&self, device: &Device, work: impl FnOnce(&Self) -> Result<()>) -> Result<()> {
        if *device == self.device {
            return work(self);
        }
        if self.recorder().is_some() {
            let reason = "a graph copies only between memory that its own device reaches; enable \
                          peer access, or copy on an ordinary stream";
            return Err(Error::Graph { reason });
        }
        let side = device.stream()?;
        side.follow(&self.device, &self.latest())?;
        work(&side)?;
        self.follow(device, &side.latest())
    }

    /// The two must be of one length and not empty, with a direct path from this stream's device.
    pub(super) fn copy_directly(&self, from: Use<'_>, to: Use<'_>) -> Result<()> {
        self.submit(&Op::copy(self.device.core(), &[from, to])?)
    }
}

pub(super) fn has_direct_path(device: &Device, source: &Lease, target: &Lease) -> Result<bool> {
    let on_devices = [source, target]
        .iter()
        .all(|lease| lease.block().is_open_to_peers());
    match (
        source.is_local_to(device.core()),
        target.is_local_to(device.core()),
    ) {
        (true, true) => Ok(true),
        (true, false) if on_devices => device.can_access_peer(target.device()),
        (false, true) if on_devices => device.can_access_peer(source.device()),
        _ => Ok(false),
    }
}

/// Copies through pinned memory, a chunk at a time.
fn relay(reader: &Stream, from: Use<'_>, writer: &Stream, to: Use<'_>) -> Result<()> {
    for range in staging::chunks(from.byte_len()) {
        let (from, to) = (from.part(range.clone()), to.part(range.clone()));
        let chunk = reader.stage_out(from)?;
        if reader.device.is_related_to(&writer.device) {
            writer.copy_directly(Use::read(&chunk).part(0..range.len()), to)?;
        } else {
            writer.upload_bytes(&chunk.read()?[..range.len()], to)?;
        }
    }
    Ok(())
}
