//! What does the work on a device: a vendor's library, or host code.

use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::{fmt, ptr};

use hip_rt::library::{Call, Lent, Resource};
use hip_rt::{Backend, Device, LaunchTarget, Result};

/// One checked call, as plain values and addresses that every backend reads.
pub(crate) trait Work: Copy + PartialEq + Send + Sync + 'static {
    #[cfg(feature = "emulator")]
    fn emulate(&self, memory: &hip_rt::library::Memory<'_>) -> Result<()>;
}

/// A handle or a plan of a vendor's library, which does work of the kind `W`.
#[allow(unsafe_code)]
pub(crate) trait Vendor<W>: Send + Sync {
    /// Whether it keeps state on the device, so that its calls must take turns.
    fn is_exclusive(&self) -> bool {
        false
    }

    /// The bytes of scratch memory that `work` needs.
    fn workspace(&self, device: &Device, work: &W) -> Result<usize>;

    /// # Safety
    /// All that `work` addresses must be lent, with the workspace that it needs.
    unsafe fn queue(&self, work: &W, lent: &Lent<'_>) -> Result<()>;
}

pub(crate) type Opened<W> = Result<Box<dyn Vendor<W>>>;

pub(crate) enum Engine<W> {
    Vendor(Resource<Box<dyn Vendor<W>>>),
    #[cfg(feature = "emulator")]
    Host,
}

impl<W: Work> Engine<W> {
    /// `what` names the work in the error for a device that cannot do it.
    pub(crate) fn open(
        device: &Device,
        what: &str,
        rocm: impl FnOnce() -> Opened<W>,
        cuda: impl FnOnce() -> Opened<W>,
    ) -> Result<Self> {
        let vendor = match device.backend() {
            Backend::Rocm => rocm(),
            Backend::Cuda => cuda(),
            #[cfg(feature = "emulator")]
            Backend::Emulator => return Ok(Self::Host),
            _ => Err(unsupported(device, what)),
        };
        Resource::new(device, vendor?).map(Self::Vendor)
    }

    /// # Safety
    /// `call` must name all that `work` addresses, and write what it writes.
    #[allow(unsafe_code)]
    #[inline]
    pub(crate) unsafe fn submit<'a, T: LaunchTarget>(
        &'a self,
        target: &T,
        call: Call<'a>,
        work: W,
    ) -> Result<T::Output> {
        let call = call.identity(&work);
        match self {
            Self::Vendor(vendor) => {
                let bytes = vendor.workspace(vendor.device(), &work)?;
                let call = match vendor.is_exclusive() {
                    true => call.locks(vendor),
                    false => call.uses(vendor),
                };
                // SAFETY: the workspace is the size asked for, and the rest is the caller's.
                let queue = |lent: &Lent<'_>| unsafe { vendor.queue(&work, lent) };
                call.workspace(bytes).lend(target, queue)
            }
            #[cfg(feature = "emulator")]
            Self::Host => call.emulate(target, move |memory| work.emulate(memory)),
        }
    }
}

/// The error for a device that has neither a vendor's libraries nor host code.
pub(crate) fn unsupported(device: &Device, what: &str) -> hip_rt::Error {
    match device.backend() {
        Backend::Emulator => {
            device.unsupported(format!("{what} without hip-rt-libs's feature `emulator`"))
        }
        _ => device.unsupported(format!("{what}, whose library runs only on a local device")),
    }
}

/// What `cell` holds, which is made first if need be. A failure is not remembered.
pub(crate) fn get_or_make<T>(cell: &OnceLock<T>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    match cell.get() {
        Some(value) => Ok(value),
        None => make().map(|value| cell.get_or_init(|| value)),
    }
}

/// Nothing that we guard is left half changed by a panic.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A device address, as a library takes it.
pub(crate) fn pointer<T>(address: u64) -> *mut T {
    ptr::with_exposed_provenance_mut(address as usize)
}

/// Text that is written only if a trace asks for it.
pub(crate) fn lazily(write: impl Fn(&mut fmt::Formatter<'_>) -> fmt::Result) -> impl fmt::Display {
    struct Lazy<F>(F);

    impl<F: Fn(&mut fmt::Formatter<'_>) -> fmt::Result> fmt::Display for Lazy<F> {
        fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            self.0(f)
        }
    }
    Lazy(write)
}

/// A library's opaque pointer, which any thread may use while no other does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Handle(usize);

impl Handle {
    /// Has `create` fill in a new one.
    pub(crate) fn new<T>(create: impl FnOnce(*mut *mut T) -> Result<()>) -> Result<Self> {
        let mut handle = ptr::null_mut();
        create(&raw mut handle)?;
        Ok(Self::of(handle))
    }

    pub(crate) fn of<T>(handle: *mut T) -> Self {
        Self(handle.expose_provenance())
    }

    pub(crate) fn get<T>(self) -> *mut T {
        ptr::with_exposed_provenance_mut(self.0)
    }
}
