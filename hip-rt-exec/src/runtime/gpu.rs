//! The devices, which open at the first call that needs one.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::c_int;
use std::sync::atomic::AtomicU32;
use std::sync::{Arc, Mutex, OnceLock};

use hip_rt::{Backend, Device, Priority, Stream};

use super::backend;
use super::queue::{NullOrder, Queue, Role};
use crate::boundary::{process, thread, without_unwinding};
use crate::error::{Error, Result};

pub struct Gpu {
    pub device: Device,
    pub order: NullOrder,
    /// Whether a kernel's `printf` would overtake what the program has left in C's buffer.
    pub prints_past_c: bool,
    /// From `hipSetDeviceFlags`.
    pub flags: AtomicU32,
    /// The ordinals that the program has enabled access to.
    pub peers: Mutex<BTreeSet<usize>>,
    /// What the program has set by `hipLimit_t`, where the backend has no such settings.
    pub limits: Mutex<BTreeMap<u32, usize>>,
    null: OnceLock<Arc<Queue>>,
    side: OnceLock<Stream>,
}

static GPUS: OnceLock<Result<Vec<Gpu>>> = OnceLock::new();

impl Gpu {
    #[inline]
    pub fn all() -> Result<&'static [Self]> {
        let open = || match process::without_sigpipe(backend::open) {
            Ok(devices) => Ok(devices.into_iter().map(Self::new).collect()),
            Err(error) => Err(Error::NoDevice.because(error)),
        };
        GPUS.get_or_init(open).as_deref().map_err(|&error| error)
    }

    pub fn at(ordinal: c_int) -> Result<&'static Self> {
        (Self::all()?.get(ordinal as usize)).ok_or(Error::InvalidDevice)
    }

    #[inline]
    pub fn current() -> Result<&'static Self> {
        Ok(&Self::all()?[thread::with(|thread| thread.device.get())])
    }

    fn new(device: Device) -> Self {
        Self {
            prints_past_c: device.backend() != Backend::Rocm,
            device,
            order: NullOrder::default(),
            flags: AtomicU32::new(0),
            peers: Mutex::default(),
            limits: Mutex::default(),
            null: OnceLock::new(),
            side: OnceLock::new(),
        }
    }

    #[inline]
    pub fn ordinal(&self) -> usize {
        self.device.ordinal()
    }

    pub fn is_remote(&self) -> bool {
        self.device.backend() == Backend::Remote
    }

    /// The null stream, which is made before any other.
    #[inline]
    pub fn null(&'static self) -> Result<&'static Arc<Queue>> {
        if let Some(null) = self.null.get() {
            return Ok(null);
        }
        let null = Queue::new(self, Role::Null, Priority::Normal)?;
        // Exit handlers run newest first, and by now hip-rt and its driver have added theirs.
        process::at_exit(finish_work);
        Ok(self.null.get_or_init(|| null))
    }

    /// For allocating, which must not wait for the program's work.
    pub fn side_stream(&'static self) -> Result<&'static Stream> {
        if let Some(side) = self.side.get() {
            return Ok(side);
        }
        self.null()?;
        let side = self.device.stream()?;
        Ok(self.side.get_or_init(|| side))
    }

    pub fn synchronize(&self) -> Result {
        waited(self.device.synchronize())
    }
}

/// Waits for every device, as each free must: any of them may be using the memory.
pub fn synchronize_all() -> Result {
    let opened = GPUS.get().into_iter().flatten().flatten();
    opened.map(Gpu::synchronize).fold(Ok(()), Result::and)
}

/// The destructors of static objects may still wait and free once [`finish_work`] has run.
pub fn waited(result: hip_rt::Result<()>) -> Result {
    match result {
        Err(hip_rt::Error::Exiting) => Ok(()),
        result => Ok(result?),
    }
}

/// A kernel that nobody waited for still prints, and has its fault reported.
extern "C" fn finish_work() {
    without_unwinding(|| {
        for gpu in GPUS.get().into_iter().flatten().flatten() {
            if let Err(fault @ hip_rt::Error::DeviceFailed { .. }) = gpu.device.synchronize() {
                _ = Error::from(fault);
            }
        }
    });
}
