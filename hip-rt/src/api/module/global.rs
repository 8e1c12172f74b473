//! One variable of a loaded module.

#![allow(unsafe_code)]

use std::any::type_name;
use std::fmt;
use std::marker::PhantomData;

use bytemuck::Pod;

use crate::api::memory::Region;
use crate::api::{Device, DeviceBuffer, DeviceSlice, Module, Stream};
use crate::order::Use;
use crate::types::{Error, Mode, Result};

/// A `__device__`, `__constant__` or `__managed__` variable. It keeps its module loaded.
///
/// Uploads and downloads are ordered with all of the module's launches, on any stream.
pub struct Global<T: ?Sized> {
    module: Module,
    address: u64,
    size: usize,
    value: PhantomData<fn() -> Box<T>>,
}

impl Module {
    /// Finds a variable of type `T` by name. A `static` in a [`kernels`](crate::kernels) block
    /// does this safely.
    ///
    /// # Errors
    /// Fails if there is no such variable, or it is not the size of `T`.
    ///
    /// # Safety
    /// The module's kernels must stay sound whatever is uploaded to it. That may not hold if it is
    /// a pointer or an index.
    #[doc(alias("hipModuleGetGlobal", "hipGetSymbolAddress"))]
    pub unsafe fn global<T: Pod>(&self, name: &str) -> Result<Global<T>> {
        let global = self.find_global(name)?;
        if global.size != size_of::<T>() {
            let (given_type, given, expected) = (type_name::<T>(), size_of::<T>(), global.size);
            return Err(Error::GlobalSize {
                name: name.to_owned(),
                given_type,
                given,
                expected,
            });
        }
        Ok(global)
    }

    /// Finds a variable by name, as bytes of whatever size it has.
    ///
    /// # Errors
    /// Fails if there is no such variable.
    ///
    /// # Safety
    /// As for [`Module::global`].
    pub unsafe fn global_bytes(&self, name: &str) -> Result<Global<[u8]>> {
        self.find_global(name)
    }

    fn find_global<T: ?Sized>(&self, name: &str) -> Result<Global<T>> {
        let context = self.device().context();
        context.check()?;
        let (code_object, global) = self.program().find_global(name)?;
        let module = self.0.instance.module(code_object);
        let (address, size) = context.call(|driver| driver.global(&module, global))?;
        Ok(Global {
            module: self.clone(),
            address,
            size,
            value: PhantomData,
        })
    }
}

impl<T: ?Sized> Global<T> {
    /// The variable's address on the device. Work that uses this number is not ordered.
    pub fn address(&self) -> u64 {
        self.address
    }

    /// Its size in bytes.
    #[doc(alias = "hipGetSymbolSize")]
    pub fn size(&self) -> usize {
        self.size
    }

    /// The variable's bytes as a buffer, for copies and fills of any part of it.
    ///
    /// # Safety
    /// The module must stay loaded for as long as work is submitted with the buffer.
    pub unsafe fn alias(&self) -> DeviceBuffer<u8> {
        let globals = self.module.0.globals.clone();
        let globals = globals.expect("a module with a variable has a ledger for it");
        DeviceBuffer::new(Region::at(globals, self.address as usize, self.size))
    }

    pub(crate) fn module(&self) -> &Module {
        &self.module
    }

    pub(crate) fn memory(&self, stream: &Stream) -> Result<Use<'_>> {
        self.memory_on(self.device_of(stream)?)
    }

    /// That of a stream which is about to copy this variable. If it only records, the node must
    /// keep the module loaded.
    fn device_of<'a>(&self, stream: &'a Stream) -> Result<&'a Device> {
        if let Some(recorder) = stream.recorder() {
            recorder.expect_variable_of(&self.module.0)?;
        }
        Ok(stream.device())
    }

    /// As one end of a copy on `device`, whose other end is `other`.
    pub(crate) fn copied_with(
        &self,
        call: &'static str,
        device: &Device,
        other: Use<'_>,
    ) -> Result<Use<'_>> {
        let (own, other) = (self.size, other.byte_len());
        if own != other {
            let reason = format!(
                "the variable is {own} bytes, but the slice is {other}; pass one of its size"
            );
            return Err(Error::invalid(call, reason));
        }
        self.memory_on(device)
    }

    /// Counts as a write even for a download, since a launch may write a variable undeclared.
    fn memory_on(&self, device: &Device) -> Result<Use<'_>> {
        let owner = self.module.device();
        if device != owner {
            let what = "the module's variable".to_owned();
            return Err(device.foreign(what, owner, "use a stream of its own device"));
        }
        let of_globals = |globals| Use::new(globals, self.address as usize, self.size, Mode::Write);
        Ok(self.module.0.globals.as_ref().map_or(Use::NONE, of_globals))
    }
}

impl Stream {
    /// Queues a copy of the bytes of `from` into a module's variable.
    ///
    /// # Errors
    /// Fails if their sizes differ, or the variable is another device's.
    pub fn copy_to_global<T: Pod>(
        &self,
        from: &DeviceSlice<T>,
        to: &Global<impl ?Sized>,
    ) -> Result<()> {
        let from = Use::read(from);
        self.copy_bytes(
            from,
            to.copied_with("copy_to_global", to.device_of(self)?, from)?,
        )
    }

    /// Queues a copy of the bytes of a module's variable into `to`, and returns without waiting.
    ///
    /// # Errors
    /// Fails if their sizes differ, or the variable is another device's.
    pub fn copy_from_global<T: Pod>(
        &self,
        from: &Global<impl ?Sized>,
        to: &mut DeviceSlice<T>,
    ) -> Result<()> {
        let to = Use::write(to);
        self.copy_bytes(
            from.copied_with("copy_from_global", from.device_of(self)?, to)?,
            to,
        )
    }
}

impl<T: Pod> Global<T> {
    /// Sets the variable to `value`, for launches submitted after this call.
    ///
    /// # Errors
    /// Fails if `stream` is another device's.
    #[doc(alias("hipMemcpyToSymbol", "hipMemcpyToSymbolAsync"))]
    pub fn upload(&self, stream: &Stream, value: &T) -> Result<()> {
        stream.upload_bytes(bytemuck::bytes_of(value), self.memory(stream)?)
    }

    /// Waits for the launches submitted before this call, and reads the variable. The result is on
    /// the stack, so for a large one use [`download_boxed`](Self::download_boxed).
    ///
    /// # Errors
    /// Fails if `stream` is another device's, or a kernel faulted.
    #[doc(alias("hipMemcpyFromSymbol", "hipMemcpyFromSymbolAsync"))]
    pub fn download(&self, stream: &Stream) -> Result<T> {
        let mut value = T::zeroed();
        self.download_into(stream, &mut value)?;
        Ok(value)
    }

    /// Like [`download`](Self::download), but overwrites `value`.
    ///
    /// # Errors
    /// Fails as [`download`](Self::download) does.
    pub fn download_into(&self, stream: &Stream, value: &mut T) -> Result<()> {
        stream.download_bytes(self.memory(stream)?, bytemuck::bytes_of_mut(value))
    }

    /// Like [`download`](Self::download), but the value is never on the stack.
    ///
    /// # Errors
    /// Fails as [`download`](Self::download) does, or if the host's memory runs out.
    pub fn download_boxed(&self, stream: &Stream) -> Result<Box<T>> {
        let one: Vec<T> = stream.download_vec(self.memory(stream)?, 1)?;
        // SAFETY: the slice has one element, and so the layout of a `T`.
        Ok(unsafe { Box::from_raw(Box::into_raw(one.into_boxed_slice()).cast()) })
    }
}

impl Global<[u8]> {
    /// The same variable as a `T`, whose size the caller has checked.
    pub(crate) fn retype<T>(self) -> Global<T> {
        assert_eq!(self.size, size_of::<T>());
        Global {
            module: self.module,
            address: self.address,
            size: self.size,
            value: PhantomData,
        }
    }

    /// Sets the variable to `bytes`, for launches submitted after this call.
    ///
    /// # Errors
    /// Fails if `bytes` is not its size, or `stream` is another device's.
    pub fn upload_bytes(&self, stream: &Stream, bytes: &[u8]) -> Result<()> {
        if bytes.len() != self.size {
            return Err(Error::LengthMismatch {
                call: "upload_bytes",
                from: bytes.len(),
                to: self.size,
            });
        }
        stream.upload_bytes(bytes, self.memory(stream)?)
    }

    /// Waits for the launches submitted before this call, and reads the variable.
    ///
    /// # Errors
    /// Fails if `stream` is another device's, or a kernel faulted.
    pub fn download_bytes(&self, stream: &Stream) -> Result<Vec<u8>> {
        stream.download_vec(self.memory(stream)?, self.size)
    }
}

impl<T: ?Sized> Clone for Global<T> {
    fn clone(&self) -> Self {
        Self {
            module: self.module.clone(),
            ..*self
        }
    }
}

impl<T: ?Sized> fmt::Debug for Global<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Global")
            .field("address", &format_args!("{:#x}", self.address))
            .field("size", &self.size)
            .finish()
    }
}
