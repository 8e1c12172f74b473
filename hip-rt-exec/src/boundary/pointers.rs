//! The program's pointers, by what it promises of each.

use std::ffi::{CStr, OsStr, c_char, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::ptr::{self, NonNull};
use std::slice;

use crate::error::{Error, Result, require};

/// Null, or a place for a result.
#[repr(transparent)]
pub struct Out<T>(*mut T);

/// Null, or a value to read. It may be the first of an array.
#[repr(transparent)]
pub struct In<T>(*const T);

/// Null, or a C string.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Text(*const c_char);

/// A pointer to memory of any kind, or to none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[repr(transparent)]
pub struct Address(pub u64);

/// Host memory that the program has named, and leaves alone while its call uses it.
pub struct HostBytes(NonNull<[u8]>);

macro_rules! copy_for_any_pointee {
    ($($pointer:ident)*) => {$(
        impl<T> Copy for $pointer<T> {}

        impl<T> Clone for $pointer<T> {
            fn clone(&self) -> Self {
                *self
            }
        }
    )*};
}
copy_for_any_pointee!(Out In);

impl<T: Copy> Out<T> {
    pub fn is_null(self) -> bool {
        self.0.is_null()
    }

    /// Fails before `make` has any effect, if there is nowhere to put what it makes.
    pub fn make(self, make: impl FnOnce() -> Result<T>) -> Result {
        require(!self.is_null(), Error::InvalidValue)?;
        self.write(make()?)
    }

    pub fn write(self, value: T) -> Result {
        self.write_all([value])
    }

    /// For a result that the program need not ask for.
    pub fn offer(self, value: T) {
        _ = self.write(value);
    }

    /// For an array that the program says has room for `values`.
    pub fn write_all(self, values: impl IntoIterator<Item = T>) -> Result {
        require(!self.is_null(), Error::InvalidValue)?;
        for (index, value) in values.into_iter().enumerate() {
            // SAFETY: it is not null, so the program has room there.
            unsafe { self.0.add(index).write_unaligned(value) };
        }
        Ok(())
    }

    /// For a parameter that is both read and written.
    pub fn read(self) -> Result<T> {
        In(self.0).read()
    }

    /// For a result whose type another argument decides.
    pub fn cast<U>(self) -> Out<U> {
        Out(self.0.cast())
    }
}

impl<T: Copy> In<T> {
    pub fn is_null(self) -> bool {
        self.0.is_null()
    }

    pub fn read(self) -> Result<T> {
        self.at(0)
    }

    /// For an array that HIP's rules say is longer than `index`.
    #[inline]
    pub fn at(self, index: usize) -> Result<T> {
        require(!self.is_null(), Error::InvalidValue)?;
        // SAFETY: it is not null, so the program has a value there.
        Ok(unsafe { self.0.add(index).read_unaligned() })
    }

    /// For a pointer whose type another argument decides.
    pub fn cast<U>(self) -> In<U> {
        In(self.0.cast())
    }

    pub fn address(self) -> Address {
        Address::of(self.0)
    }
}

impl In<u8> {
    /// For a value that the kernel's metadata says is as large as `place`.
    #[inline]
    pub fn read_into(self, place: &mut [u8]) -> Result {
        require(!self.is_null(), Error::InvalidValue)?;
        // SAFETY: it is not null, so the program has that many bytes there.
        unsafe { (self.0).copy_to_nonoverlapping(place.as_mut_ptr(), place.len()) };
        Ok(())
    }
}

impl Text {
    pub fn name(self) -> Result<String> {
        Ok(self.path()?.to_string_lossy().into_owned())
    }

    pub fn path(self) -> Result<PathBuf> {
        require(!self.0.is_null(), Error::InvalidValue)?;
        // SAFETY: it is not null, so it is a C string.
        Ok(OsStr::from_bytes(unsafe { CStr::from_ptr(self.0) }.to_bytes()).into())
    }
}

impl Address {
    pub const NULL: Self = Self(0);

    pub fn of<T>(pointer: *const T) -> Self {
        Self(pointer.expose_provenance() as u64)
    }

    pub fn as_ptr(self) -> *mut c_void {
        ptr::with_exposed_provenance_mut(self.0 as usize)
    }

    pub fn is_null(self) -> bool {
        self == Self::NULL
    }

    /// Past the last address it stays there, where there is no memory.
    pub fn plus(self, bytes: usize) -> Self {
        Self(self.0.saturating_add(bytes as u64))
    }

    /// Fails where nothing is mapped, as at a device address that was freed.
    pub fn on_host(self, len: usize) -> Result<HostBytes> {
        const PAGE: usize = 4096;
        let start = NonNull::new(self.as_ptr().cast::<u8>()).ok_or(Error::InvalidValue)?;
        let into_page = self.0 as usize % PAGE;
        require(len <= isize::MAX as usize, Error::InvalidValue)?;
        let page = self.as_ptr().wrapping_byte_sub(into_page);
        // SAFETY: on Linux this flag does nothing but check that the pages are mapped.
        let is_mapped = unsafe { libc::msync(page, into_page + len, libc::MS_ASYNC) } == 0;
        require(is_mapped, Error::InvalidValue)?;
        Ok(HostBytes(NonNull::slice_from_raw_parts(start, len)))
    }
}

impl HostBytes {
    pub fn get(&self) -> &[u8] {
        // SAFETY: the bytes are mapped, and the program leaves them alone.
        unsafe { slice::from_raw_parts(self.0.as_ptr().cast(), self.0.len()) }
    }

    pub fn get_mut(&mut self) -> &mut [u8] {
        // SAFETY: likewise, and the program named them as a place to write.
        unsafe { self.0.as_mut() }
    }

    /// Writes the bytes of `now` that differ from `before`. Other threads may be using the rest.
    pub fn write_changes(&mut self, before: &[u8], now: &[u8]) {
        for (index, (before, &now)) in before.iter().zip(now).enumerate().take(self.0.len()) {
            if *before != now {
                // SAFETY: the byte is mapped, and the program gave it to a kernel to write.
                unsafe { self.0.cast::<u8>().add(index).write(now) };
            }
        }
    }

    /// The two are of one length, and may overlap.
    pub fn copy_from(&mut self, source: &Self) {
        assert_eq!(self.0.len(), source.0.len());
        // SAFETY: as for `get` and `get_mut`.
        unsafe { (self.0.cast::<u8>()).copy_from(source.0.cast(), self.0.len()) };
    }

    pub(super) fn as_raw(&self) -> NonNull<[u8]> {
        self.0
    }
}
