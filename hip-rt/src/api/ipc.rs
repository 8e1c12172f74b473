//! Memory and events that processes on one machine share.
//!
//! All of this needs [`Feature::Ipc`]. Streams order only the work of their own process, so sharing
//! memory is `unsafe`; an [`IpcEvent`] orders work between processes.

#![allow(unsafe_code)]

use std::sync::Arc;

use bytemuck::Pod;

use crate::api::memory::{bytes_of, len_of};
use crate::api::{Device, DeviceBuffer, Stream};
use crate::driver::{Driver, IpcDriver, MemoryKind, RawEvent, Token};
use crate::order::{Handle, Use};
use crate::types::placement::Coherence;
use crate::types::{Error, Feature, Mode, Result};
use crate::work::trace::{What, traced};
use crate::work::{Call, Op};

/// Runtimes pack smaller allocations into pages of this size, and export whole pages.
const PAGE: usize = 2 << 20;

/// Names a buffer or an event to another process. Send it as [bytes](Self::to_bytes).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[doc(alias("hipIpcMemHandle_t", "hipIpcEventHandle_t"))]
pub struct IpcHandle {
    vendor: u8,
    /// The size of the buffer, or 0 for an event.
    bytes: u64,
    token: Token,
}

impl IpcHandle {
    /// The size of a handle in bytes.
    pub const SIZE: usize = 80;

    /// The last byte is the format's version.
    const MAGIC: [u8; 7] = *b"hiprtI\x01";

    /// The bytes to send to another process, which reads them with [`IpcHandle::from_bytes`].
    pub fn to_bytes(&self) -> [u8; Self::SIZE] {
        let parts = [
            &Self::MAGIC[..],
            &[self.vendor],
            &self.bytes.to_le_bytes(),
            &self.token,
        ];
        parts.concat().try_into().expect("the parts have this size")
    }

    /// Reads what [`IpcHandle::to_bytes`] gave.
    ///
    /// # Errors
    /// Fails if the bytes do not have the form of a handle. Not every change to them can be
    /// noticed.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let parse = || {
            let (&vendor, rest) = bytes.strip_prefix(&Self::MAGIC)?.split_first()?;
            let (&size, token) = rest.split_first_chunk()?;
            Some(Self {
                vendor,
                bytes: u64::from_le_bytes(size),
                token: token.try_into().ok()?,
            })
        };
        parse().ok_or_else(|| {
            refusal("these bytes are not all of one from `to_bytes`, or are another release's")
        })
    }

    fn new(device: &Device, bytes: usize, token: Token) -> Self {
        Self {
            vendor: vendor(device).unwrap_or_default(),
            bytes: bytes as u64,
            token,
        }
    }

    fn check(&self, device: &Device, wants_event: bool) -> Result<()> {
        device.require(Feature::Ipc)?;
        match (self.bytes == 0, wants_event) {
            _ if Some(self.vendor) != vendor(device) => Err(refusal("it is from another backend")),
            (true, false) => Err(refusal("it names an event; use `IpcEvent::open`")),
            (false, true) => Err(refusal("it names memory; use `DeviceBuffer::open_shared`")),
            _ => device.retired().release_finished(device.context()),
        }
    }
}

fn vendor(device: &Device) -> Option<u8> {
    (device.context()).offers(|driver| driver.ipc().map(|ipc| ipc.vendor()))
}

fn refusal(reason: &str) -> Error {
    Error::Import {
        what: "IPC handle",
        reason: reason.to_owned(),
    }
}

fn ipc<'a>(device: &Device, driver: &'a dyn Driver) -> Result<&'a dyn IpcDriver> {
    device.need(Feature::Ipc, driver.ipc())
}

impl<T: Pod> DeviceBuffer<T> {
    /// A new buffer of `len` zeros, and the handle by which other processes open it. No other
    /// buffer can be shared, since a handle exposes a whole allocation. It waits for `stream`.
    ///
    /// # Errors
    /// Fails if the device lacks [`Feature::Ipc`], if the buffer would be empty, or if memory runs
    /// out.
    ///
    /// # Safety
    /// Work that conflicts with another process's must be ordered with it, and the buffer must not
    /// be dropped while another process has it open.
    #[doc(alias = "hipIpcGetMemHandle")]
    pub unsafe fn new_shared(stream: &Stream, len: usize) -> Result<(Self, IpcHandle)> {
        Self::share(stream, len, None)
    }

    /// Like [`DeviceBuffer::new_shared`], with memory through which the running kernels of several
    /// processes can talk.
    ///
    /// # Errors
    /// Also fails if the device lacks the feature that `coherence` needs.
    ///
    /// # Safety
    /// As for [`DeviceBuffer::new_shared`].
    pub unsafe fn new_shared_coherent(
        stream: &Stream,
        len: usize,
        coherence: Coherence,
    ) -> Result<(Self, IpcHandle)> {
        Self::share(stream, len, Some(coherence))
    }

    fn share(
        stream: &Stream,
        len: usize,
        coherence: Option<Coherence>,
    ) -> Result<(Self, IpcHandle)> {
        const NAME: &str = "DeviceBuffer::new_shared";
        let device = stream.device();
        device.require(Feature::Ipc)?;
        let bytes = bytes_of::<T>(len)?;
        if bytes == 0 {
            return Err(Error::invalid(
                NAME,
                "there are no bytes to share; ask for at least one",
            ));
        }
        let make = || {
            let memory = device.allocate_apart(bytes.next_multiple_of(PAGE), coherence)?;
            let buffer = Self::uncached(device, memory.address, len, move |driver| {
                // SAFETY: this runs once, after our last use; the caller answers for the others'.
                unsafe { driver.free(MemoryKind::Device, memory) }
            });
            stream.fill_bytes(Use::write(&buffer), &[0])?;
            stream.synchronize()?;
            let token = device
                .context()
                .call(|driver| ipc(device, driver)?.export_memory(memory.address))?;
            Ok((buffer, IpcHandle::new(device, bytes, token)))
        };
        traced(stream, make, |_| What::Other(NAME))
    }

    /// Opens the buffer that another process made with [`DeviceBuffer::new_shared`].
    ///
    /// Once it is dropped and its work has finished, a later call closes it: at the latest
    /// [`Device::synchronize`].
    ///
    /// # Errors
    /// Fails if the device lacks [`Feature::Ipc`], if `handle` does not name memory of this
    /// backend, or if its bytes are not a whole number of `T`s.
    ///
    /// # Safety
    /// `handle` must be unaltered, not yet open here, and its buffer live until this one is closed.
    /// Work that conflicts with another process's must be ordered with it.
    #[doc(alias("hipIpcOpenMemHandle", "hipIpcCloseMemHandle"))]
    pub unsafe fn open_shared(device: &Device, handle: &IpcHandle) -> Result<Self> {
        handle.check(device, false)?;
        let len = len_of::<T>(handle.bytes as usize)?;
        // SAFETY: passed on to the caller.
        let open = |driver: &dyn Driver| unsafe { ipc(device, driver)?.open_memory(handle.token) };
        let address = traced(
            device,
            || device.context().call(open),
            |_| What::Other("DeviceBuffer::open_shared"),
        )?;
        Ok(Self::uncached(device, address, len, move |driver| {
            // SAFETY: this runs once, after the buffer's last use.
            driver
                .ipc()
                .map_or(Ok(()), |driver| unsafe { driver.close_memory(address) })
        }))
    }
}

/// An event that several processes record and wait for.
///
/// Unlike an [`Event`](crate::Event) it can be recorded again, and a wait is for the latest
/// recording. So tell the other process after recording it, and have that one wait only then.
#[derive(Debug)]
pub struct IpcEvent {
    /// Dropped before `life`, whose release then has the only other reference.
    raw: Arc<RawEvent>,
    life: Handle,
    handle: IpcHandle,
}

impl IpcEvent {
    /// A new event, which counts as finished until it is recorded.
    ///
    /// # Errors
    /// Fails if the device lacks [`Feature::Ipc`].
    #[doc(alias = "hipIpcGetEventHandle")]
    pub fn new(device: &Device) -> Result<Self> {
        device.retired().release_finished(device.context())?;
        let (raw, token) = device.context().call(|driver| {
            let ipc = ipc(device, driver)?;
            let raw = ipc.create_shared_event()?;
            match ipc.export_event(&raw) {
                Ok(token) => Ok((raw, token)),
                Err(error) => driver.destroy_event(raw).and(Err(error)),
            }
        })?;
        Ok(Self::own(device, raw, IpcHandle::new(device, 0, token)))
    }

    /// Opens the event that another process made.
    ///
    /// # Errors
    /// Fails if the device lacks [`Feature::Ipc`], or if `handle` does not name an event of this
    /// backend.
    ///
    /// # Safety
    /// `handle` must be unaltered, and its event live for as long as this one is used.
    #[doc(alias = "hipIpcOpenEventHandle")]
    pub unsafe fn open(device: &Device, handle: &IpcHandle) -> Result<Self> {
        handle.check(device, true)?;
        // SAFETY: passed on to the caller.
        let raw = device
            .context()
            .call(|driver| unsafe { ipc(device, driver)?.open_event(handle.token) })?;
        Ok(Self::own(device, raw, *handle))
    }

    /// The handle by which another process opens this event.
    pub fn handle(&self) -> IpcHandle {
        self.handle
    }

    /// Records the event, which then stands for all the work submitted to `stream` so far.
    ///
    /// # Errors
    /// Fails if `stream` is another device's.
    pub fn record(&self, stream: &Stream) -> Result<()> {
        self.submit(stream, "IpcEvent::record", &|driver, stream| {
            driver.record_event(&self.raw, stream)
        })
    }

    /// Makes later work on `stream` wait for its latest recording, by any process.
    ///
    /// # Errors
    /// Fails if `stream` is another device's.
    pub fn wait(&self, stream: &Stream) -> Result<()> {
        self.submit(stream, "IpcEvent::wait", &|driver, stream| {
            driver.wait_event(stream, &self.raw)
        })
    }

    fn submit(&self, stream: &Stream, name: &'static str, call: Call<'_>) -> Result<()> {
        stream.submit_local(
            &Op::nothing(&[self.life.usage(Mode::Read)])
                .named(name)
                .through(call),
        )
    }

    fn own(device: &Device, raw: RawEvent, handle: IpcHandle) -> Self {
        let raw = Arc::new(raw);
        let last = Arc::clone(&raw);
        let life = Handle::new(device.core(), |driver| {
            Arc::into_inner(last).map_or(Ok(()), |raw| driver.destroy_event(raw))
        });
        Self { raw, life, handle }
    }
}
