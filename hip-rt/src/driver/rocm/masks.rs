//! Streams with a mask of compute units on HIP.

use std::ptr;

use super::Rocm;
use super::call::{call, pointer};
use crate::driver::{MaskDriver, RawStream};
use crate::types::Result;

impl MaskDriver for Rocm {
    fn create_masked_stream(&self, mask: &[u32]) -> Result<RawStream> {
        let _current = self.make_current()?;
        let (mut stream, words) = (ptr::null_mut(), mask.len() as u32);
        // SAFETY: `stream` is valid for a write, and the mask has that many words.
        unsafe {
            call!(
                self.hip,
                hipExtStreamCreateWithCUMask(&mut stream, words, mask.as_ptr())
            )
        }?;
        Ok(RawStream(stream.expose_provenance()))
    }

    fn read_mask(&self, stream: &RawStream, mask: &mut [u32]) -> Result<()> {
        let _current = self.make_current()?;
        // HIP writes all the words that it has, whatever it is told, and a stream that someone
        // else made may have more than ours.
        let mut room = vec![0; mask.len() + 64];
        // SAFETY: the stream is live, and there is room for every compute unit.
        unsafe {
            call!(
                self.hip,
                hipExtStreamGetCUMask(pointer(stream.0), room.len() as u32, room.as_mut_ptr())
            )
        }?;
        mask.copy_from_slice(&room[..mask.len()]);
        Ok(())
    }
}
