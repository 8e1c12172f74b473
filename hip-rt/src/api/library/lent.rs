//! What the code of a call is given: a raw stream on a GPU, and memory on the emulator.

#![allow(unsafe_code)]

use std::ffi::c_void;
use std::{fmt, ptr};

use bytemuck::Pod;

use crate::api::Device;
use crate::driver::{Driver, HostMemory, Pattern, Place, RawStream, Span};
use crate::order::Use;
use crate::types::{Error, Mode, Result};

/// The stream and the workspace of one [`Call::lend`](super::Call::lend).
pub struct Lent<'a> {
    pub(super) device: &'a Device,
    pub(super) driver: &'a dyn Driver,
    pub(super) stream: &'a RawStream,
    pub(super) uses: &'a [Use<'a>],
    pub(super) workspace: (u64, usize),
    pub(super) is_recording: bool,
}

impl Lent<'_> {
    /// The device, which is current.
    #[inline]
    pub fn device(&self) -> &Device {
        self.device
    }

    /// The `hipStream_t` or `CUstream` to which the work must go.
    #[inline]
    pub fn stream(&self) -> *mut c_void {
        self.stream.as_ptr()
    }

    /// Whether the stream records for a graph. Then it must not be waited for, and is destroyed
    /// after this call.
    #[inline]
    pub fn is_recording(&self) -> bool {
        self.is_recording
    }

    /// The address and the size of the [workspace](super::Call::workspace), aligned to 256 bytes.
    #[inline]
    pub fn workspace(&self) -> (*mut c_void, usize) {
        let (address, bytes) = self.workspace;
        (ptr::with_exposed_provenance_mut(address as usize), bytes)
    }

    /// Queues a copy between two addresses, such as from the workspace to an output.
    ///
    /// # Errors
    /// Fails unless the ranges are apart, and each lies within one that the call was lent.
    pub fn copy(&self, from: u64, to: u64, bytes: usize) -> Result<()> {
        let call = "Lent::copy";
        if bytes == 0 {
            return Ok(());
        } else if from.abs_diff(to) < bytes as u64 {
            return Err(Error::invalid(call, "its ends overlap"));
        }
        let from = self.place(call, from, bytes, Mode::Read)?;
        let to = self.place(call, to, bytes, Mode::Write)?;
        // SAFETY: both are disjoint parts of this submission's uses, which the device reaches.
        unsafe { self.driver.copy(self.stream, from, to, bytes) }
    }

    /// Queues the zeroing of some bytes.
    ///
    /// # Errors
    /// Fails unless they start at a multiple of 8, and lie within a range that the call writes.
    pub fn zero(&self, address: u64, bytes: usize) -> Result<()> {
        let call = "Lent::zero";
        if bytes == 0 {
            return Ok(());
        } else if !address.is_multiple_of(8) {
            return Err(Error::invalid(call, "its address is no multiple of 8"));
        }
        let to = self.place(call, address, bytes, Mode::Write)?;
        // SAFETY: it is an aligned part of what this submission writes.
        unsafe { self.driver.fill(self.stream, to, Pattern::U8(0), bytes) }
    }

    fn place(&self, call: &'static str, address: u64, bytes: usize, mode: Mode) -> Result<Place> {
        let part = |memory: &Use<'_>| {
            let start = offset_in(&memory.span(), address, bytes, mode)?;
            Some(memory.part(start..start + bytes).place())
        };
        let mut memory = self
            .uses
            .iter()
            .filter(|memory| super::call::is_memory(memory));
        (memory.find_map(part)).ok_or_else(|| not_lent(call, address, bytes, mode))
    }
}

/// The memory of one [`Call::emulate`](super::Call::emulate), by the addresses that
/// [`DeviceSlice::address`](crate::DeviceSlice::address) gives.
pub struct Memory<'a> {
    pub(super) raw: &'a dyn HostMemory,
    pub(super) spans: &'a [Span],
}

impl Memory<'_> {
    /// Fills `values` from `address`.
    ///
    /// # Errors
    /// Fails unless they lie within one slice that the call names.
    pub fn read<T: Pod>(&self, address: u64, values: &mut [T]) -> Result<()> {
        self.check("Memory::read", address, size_of_val(values), Mode::Read)?;
        self.raw.read(address, bytemuck::cast_slice_mut(values))
    }

    /// Stores `values` at `address`.
    ///
    /// # Errors
    /// Fails unless they lie within one slice that the call writes.
    pub fn write<T: Pod>(&self, address: u64, values: &[T]) -> Result<()> {
        self.check("Memory::write", address, size_of_val(values), Mode::Write)?;
        self.raw.write(address, bytemuck::cast_slice(values))
    }

    fn check(&self, call: &'static str, address: u64, bytes: usize, mode: Mode) -> Result<()> {
        let holds = |span| offset_in(span, address, bytes, mode).is_some();
        match bytes == 0 || self.spans.iter().any(holds) {
            true => Ok(()),
            false => Err(not_lent(call, address, bytes, mode)),
        }
    }
}

/// Where some bytes start in `span`, if it holds them and allows `mode`.
fn offset_in(span: &Span, address: u64, bytes: usize, mode: Mode) -> Option<usize> {
    let start = usize::try_from(address.checked_sub(span.place.address)?).ok()?;
    (start.checked_add(bytes)? <= span.bytes && mode <= span.mode).then_some(start)
}

#[cold]
fn not_lent(call: &'static str, address: u64, bytes: usize, mode: Mode) -> Error {
    let method = if mode == Mode::Write {
        "writes"
    } else {
        "reads"
    };
    let reason = format!("{bytes} bytes at {address:#x} are in no slice given to `Call::{method}`");
    Error::invalid(call, reason)
}

impl fmt::Debug for Lent<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("Lent").field("device", self.device)).finish_non_exhaustive()
    }
}

impl fmt::Debug for Memory<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Memory").finish_non_exhaustive()
    }
}
