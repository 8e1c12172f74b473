//! A copy or a fill on its way to any [`LaunchTarget`](super::LaunchTarget).

use bytemuck::Pod;

use crate::api::stream::check_lengths;
use crate::api::{DeviceSlice, Stream};
use crate::order::Use;
use crate::types::Result;

/// A copy or a fill, whose slices are borrowed as it needs them.
#[doc(hidden)]
#[derive(Clone, Copy, Debug)]
pub struct Transfer<'a> {
    pub(crate) from: Source<'a>,
    pub(crate) to: Use<'a>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Source<'a> {
    /// As long as the target.
    Memory(Use<'a>),
    /// The bytes of one element of the target.
    Value(&'a [u8]),
}

impl<'a> Transfer<'a> {
    pub(crate) fn copy<T>(from: &'a DeviceSlice<T>, to: &'a mut DeviceSlice<T>) -> Result<Self> {
        check_lengths("copy", from.len(), to.len())?;
        let (from, to) = (Source::Memory(Use::read(from)), Use::write(to));
        Ok(Self { from, to })
    }

    pub(crate) fn fill<T: Pod>(to: &'a mut DeviceSlice<T>, value: &'a T) -> Self {
        let (from, to) = (Source::Value(bytemuck::bytes_of(value)), Use::write(to));
        Self { from, to }
    }

    pub(super) fn submit(self, stream: &Stream) -> Result<()> {
        match self.from {
            Source::Memory(from) => stream.copy_bytes(from, self.to),
            Source::Value(value) => stream.fill_bytes(self.to, value),
        }
    }

    pub(super) fn uses(self) -> [Use<'a>; 2] {
        match self.from {
            Source::Memory(from) => [from, self.to],
            Source::Value(_) => [Use::NONE, self.to],
        }
    }
}
