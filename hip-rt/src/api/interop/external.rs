//! Memory and semaphores that another API, such as Vulkan, exports as file descriptors.

#![allow(unsafe_code)]

use std::mem;
use std::os::fd::{AsRawFd, OwnedFd};

use bytemuck::Pod;

use crate::api::memory::len_of;
use crate::api::{Device, DeviceBuffer, Stream};
use crate::driver::{Driver, RawSemaphore, StreamCommand};
use crate::order::Handle;
use crate::types::{Error, Feature, Mode, Result};
use crate::work::Op;
use crate::work::trace::{What, traced};

/// An allocation that another API has exported.
#[derive(Debug)]
#[doc(alias = "hipExternalMemoryHandleDesc")]
pub struct ExternalMemory {
    fd: OwnedFd,
    bytes: usize,
    is_dedicated: bool,
}

impl ExternalMemory {
    /// The allocation of `bytes` that an opaque file descriptor stands for.
    pub fn from_fd(fd: OwnedFd, bytes: usize) -> Self {
        Self {
            fd,
            bytes,
            is_dedicated: false,
        }
    }

    /// Marks the memory as a dedicated allocation, made for one buffer or image alone. Such memory
    /// must be marked before it is imported.
    #[must_use]
    pub fn dedicated(self) -> Self {
        Self {
            is_dedicated: true,
            ..self
        }
    }

    /// Imports the whole allocation as a buffer, which keeps it allocated.
    ///
    /// # Errors
    /// Fails if the device lacks [`Feature::ExternalMemory`], if the size is zero or not a whole
    /// number of `T`s, or if the runtime refuses it.
    ///
    /// # Safety
    /// It must be memory of `device`, of that size. The other API's work that conflicts with ours
    /// must be ordered with it, as an [`ExternalSemaphore`] does.
    #[doc(alias(
        "hipImportExternalMemory",
        "hipExternalMemoryGetMappedBuffer",
        "hipDestroyExternalMemory"
    ))]
    pub unsafe fn import<T: Pod>(self, device: &Device) -> Result<DeviceBuffer<T>> {
        const NAME: &str = "ExternalMemory::import";
        device.require(Feature::ExternalMemory)?;
        let Self {
            fd,
            bytes,
            is_dedicated,
        } = self;
        let len = len_of::<T>(bytes)?;
        if len == 0 {
            return Err(Error::invalid(
                NAME,
                "its size is 0; give that of the whole allocation",
            ));
        }
        device.retired().release_finished(device.context())?;
        // SAFETY: passed on to the caller. An import that cannot be mapped has not been used.
        let import = |driver: &dyn Driver| unsafe {
            let driver = device.need(Feature::ExternalMemory, driver.external_memory())?;
            let raw = driver.import_memory(fd.as_raw_fd(), bytes, is_dedicated)?;
            let mut fd = Some(fd);
            mem::forget(fd.take_if(|_| driver.takes_descriptors()));
            match driver.map_external(raw, bytes) {
                Ok(address) => Ok((raw, address, fd)),
                Err(error) => driver.release_external(raw, None).and(Err(error)),
            }
        };
        let (raw, address, fd) = traced(
            device,
            || device.context().call(import),
            |_| What::Other(NAME),
        )?;
        Ok(DeviceBuffer::uncached(
            device,
            address,
            len,
            move |driver| {
                let _closed_afterwards = fd;
                // SAFETY: this runs once, after the buffer's last use.
                driver.external_memory().map_or(Ok(()), |driver| unsafe {
                    driver.release_external(raw, Some(address))
                })
            },
        ))
    }
}

/// How an [`ExternalSemaphore`] counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum SemaphoreKind {
    /// Each signal ends one wait, and values are ignored.
    Binary,
    /// A signal raises the semaphore's value, and a wait ends once that has reached the value
    /// waited for.
    Timeline,
}

/// A semaphore of another API, by which its work and a stream's wait for each other.
#[derive(Debug)]
#[doc(alias("hipExternalSemaphore_t", "hipDestroyExternalSemaphore"))]
pub struct ExternalSemaphore {
    raw: RawSemaphore,
    life: Handle,
}

impl ExternalSemaphore {
    /// Imports the semaphore that an opaque file descriptor stands for.
    ///
    /// # Errors
    /// Fails if the device lacks [`Feature::ExternalSemaphores`], or if the runtime refuses it.
    ///
    /// # Safety
    /// It must be a semaphore of that kind, made on `device`, and be used by its own API's rules:
    /// a binary one is waited for only once its signal has been submitted.
    #[doc(alias = "hipImportExternalSemaphore")]
    pub unsafe fn import(device: &Device, fd: OwnedFd, kind: SemaphoreKind) -> Result<Self> {
        device.retired().release_finished(device.context())?;
        // SAFETY: passed on to the caller.
        let raw = device.context().call(|driver| unsafe {
            device
                .need(Feature::ExternalSemaphores, driver.semaphores())?
                .import_semaphore(fd.as_raw_fd(), kind == SemaphoreKind::Timeline)
        })?;
        mem::forget(fd);
        let life = Handle::new(device.core(), move |driver| {
            // SAFETY: this runs once, after its last signal and wait.
            driver
                .semaphores()
                .map_or(Ok(()), |driver| unsafe { driver.destroy_semaphore(raw) })
        });
        Ok(Self { raw, life })
    }

    /// Signals the semaphore once the work submitted to `stream` so far has finished.
    ///
    /// # Errors
    /// Fails if `stream` is another device's.
    #[doc(alias = "hipSignalExternalSemaphoresAsync")]
    pub fn signal(&self, stream: &Stream, value: u64) -> Result<()> {
        let signal = StreamCommand::SignalSemaphore(self.raw, value);
        self.submit(stream, "ExternalSemaphore::signal", signal)
    }

    /// Makes later work on `stream` wait for the semaphore.
    ///
    /// # Errors
    /// Fails if `stream` is another device's.
    #[doc(alias = "hipWaitExternalSemaphoresAsync")]
    pub fn wait(&self, stream: &Stream, value: u64) -> Result<()> {
        let wait = StreamCommand::WaitSemaphore(self.raw, value);
        self.submit(stream, "ExternalSemaphore::wait", wait)
    }

    fn submit(&self, stream: &Stream, name: &'static str, command: StreamCommand) -> Result<()> {
        let uses = [self.life.usage(Mode::Read)];
        // SAFETY: `command` is on this semaphore, which `uses` keeps.
        stream.submit_local(&unsafe { Op::stream_command(name, command, &uses) })
    }
}
