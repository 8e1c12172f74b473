//! Copies from ordinary host memory.

use bytemuck::Pod;

use super::check_lengths;
use super::staging::{CHUNK_BYTES, share_out};
use crate::api::graph::check_turn;
use crate::api::{DeviceBuffer, DeviceSlice, Stream};
use crate::order::Use;
use crate::types::Result;
use crate::work::trace::{What, traced};

impl Stream {
    /// A new buffer with a copy of `host`.
    ///
    /// `host` has been read when this returns, though the data may still be on its way.
    ///
    /// # Errors
    /// Fails if memory runs out.
    #[doc(alias("hipMemcpy", "hipMemcpyHtoD"))]
    pub fn upload<T: Pod>(&self, host: &[T]) -> Result<DeviceBuffer<T>> {
        let mut buffer = self.alloc(host.len())?;
        self.upload_into(host, &mut buffer)?;
        Ok(buffer)
    }

    /// Copies `host` into `to`, as [`Stream::upload`] does.
    ///
    /// # Errors
    /// Fails, with nothing copied, if the lengths differ or `to` is another device's.
    #[doc(alias = "hipMemcpyHtoDAsync")]
    pub fn upload_into<T: Pod>(&self, host: &[T], to: &mut DeviceSlice<T>) -> Result<()> {
        check_lengths("upload_into", host.len(), to.len())?;
        self.upload_bytes(bytemuck::cast_slice(host), Use::write(to))
    }

    pub(crate) fn upload_bytes(&self, host: &[u8], to: Use<'_>) -> Result<()> {
        traced(
            self,
            || self.upload_in_chunks(host, to),
            |_| What::copy("upload", None, Some(to)),
        )
    }

    fn upload_in_chunks(&self, host: &[u8], to: Use<'_>) -> Result<()> {
        self.device.check_local("upload", to)?;
        if let Some(recorder) = self.recorder() {
            return recorder.upload(host, to);
        }
        check_turn("upload", &[to])?;
        share_out(host.chunks(CHUNK_BYTES).enumerate(), |chunks| {
            for (index, chunk) in chunks {
                let (start, bytes) = (index * CHUNK_BYTES, chunk.len());
                let mut staged = self.staging_buffer(bytes)?;
                // Through the caches, unlike a download: the device then reads it from there.
                staged.write_now()?[..bytes].copy_from_slice(chunk);
                self.copy_directly(
                    Use::read(&staged).part(0..bytes),
                    to.part(start..start + bytes),
                )?;
            }
            Ok(())
        })
    }
}
