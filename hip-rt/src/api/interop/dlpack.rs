//! Tensors that go to and come from other frameworks, without a copy.

#![allow(unsafe_code)]

use std::any::type_name;
use std::mem::{self, ManuallyDrop};
use std::ptr::{self, NonNull};
use std::slice;

use bytemuck::Pod;
use dlpk::sys::{DLDevice, DLManagedTensorVersioned, DLPackVersion, DLTensor};
use dlpk::{DLPackTensor, GetDLPackDataType};

use crate::api::{DeviceBuffer, Stream};
use crate::base::process;
use crate::driver::Driver;
use crate::order::Use;
use crate::types::{Error, Rejected, Result};
use crate::work::{self, Op};

impl Stream {
    /// Gives `buffer` away as a row-major tensor of `shape`, for use on this stream.
    ///
    /// Call this on the stream that the consumer names, by [`Stream::from_raw`]: work that it
    /// queues there follows all of ours on the buffer. When the tensor is deleted, the memory
    /// returns to the device's cache, behind that work.
    ///
    /// ```
    /// # let stream = hip_rt::Device::new(0)?.stream()?;
    /// let matrix = stream.upload(&[1.0f32, 2.0, 3.0, 4.0, 5.0, 6.0])?;
    /// let tensor = stream.export_dlpack(matrix, &[2, 3])?;
    /// assert_eq!(tensor.strides(), Some(&[3, 1][..]));
    /// # Ok::<(), hip_rt::Error>(())
    /// ```
    ///
    /// # Errors
    /// Fails if the device lacks [`Feature::ForeignMemory`](crate::Feature::ForeignMemory), if
    /// `shape` does not have as many elements as `buffer`, or if the buffer is another device's.
    /// The error gives the buffer back.
    pub fn export_dlpack<T: Pod + GetDLPackDataType>(
        &self,
        buffer: DeviceBuffer<T>,
        shape: &[usize],
    ) -> Result<DLPackTensor, Rejected<DeviceBuffer<T>>> {
        (self.export(&buffer, shape)).map_err(|error| Rejected::new(error, buffer))
    }

    /// The tensor keeps the memory, and the caller gives up `buffer`.
    fn export<T: Pod + GetDLPackDataType>(
        &self,
        buffer: &DeviceBuffer<T>,
        shape: &[usize],
    ) -> Result<DLPackTensor> {
        let device = self.dlpack_device()?;
        self.device()
            .check_local("export_dlpack", Use::write(buffer))?;
        let layout = Layout::row_major(shape).filter(|layout| layout.len == buffer.len());
        let mut layout = layout.ok_or_else(|| Error::ElementLayout {
            element: type_name::<T>(),
            reason: format!("{} elements do not have the shape {shape:?}", buffer.len()),
        })?;
        self.claim(Use::write(buffer))?;

        let address = if buffer.is_empty() {
            0
        } else {
            buffer.address()
        };
        let managed = DLManagedTensorVersioned {
            version: DLPackVersion::current(),
            manager_ctx: ptr::null_mut(),
            deleter: Some(delete),
            flags: 0,
            dl_tensor: DLTensor {
                data: ptr::with_exposed_provenance_mut(address as usize),
                device,
                ndim: layout.rank,
                dtype: T::get_dlpack_data_type(),
                shape: layout.shape.as_mut_ptr(),
                strides: layout.strides.as_mut_ptr(),
                byte_offset: 0,
            },
        };
        let export = Box::new(Export {
            managed,
            _layout: layout,
            loan: Loan {
                stream: self.clone(),
                buffer: buffer.retain(),
            },
        });
        // SAFETY: an `Export` starts with its tensor, whose pointers it keeps valid until `delete`.
        Ok(unsafe { DLPackTensor::from_raw(NonNull::from(Box::leak(export)).cast()) })
    }

    /// Takes a contiguous, row-major tensor as a buffer, and gives its shape too.
    ///
    /// Call this on the stream that the producer was told of, by [`Stream::as_raw`]. The tensor is
    /// deleted once the buffer is dropped and its work has finished, like the owner in
    /// [`DeviceBuffer::from_raw_parts`].
    ///
    /// # Errors
    /// Fails if the device lacks [`Feature::ForeignMemory`](crate::Feature::ForeignMemory), or if
    /// the tensor is on another device, of another type or not contiguous.
    ///
    /// # Safety
    /// The producer's later work on the memory must be ordered with ours, and its deleter must run
    /// on any thread. A read-only tensor must not be written.
    pub unsafe fn import_dlpack<T: Pod + GetDLPackDataType>(
        &self,
        tensor: DLPackTensor,
    ) -> Result<(DeviceBuffer<T>, Vec<usize>)> {
        let refuse = |reason| Error::Import {
            what: "tensor",
            reason,
        };
        let (raw, device, element) = (
            tensor.as_dltensor(),
            self.dlpack_device()?,
            T::get_dlpack_data_type(),
        );
        if raw.device != device {
            let (found, own) = (raw.device, self.device());
            return Err(refuse(format!(
                "it is on {found}, but {own} is {device}; move it there first"
            )));
        }
        if raw.dtype != element {
            let found = raw.dtype;
            return Err(refuse(format!(
                "its elements are {found}, not {element}; convert it, or ask for that type"
            )));
        }
        let (shape, len) = contiguous_shape(raw).map_err(refuse)?;
        let address = (raw.data.expose_provenance() as u64).saturating_add(raw.byte_offset);
        // SAFETY: the tensor keeps its memory, and the rest is passed on to the caller.
        let buffer = unsafe { DeviceBuffer::from_raw_parts(self, address, len, Imported(tensor)) }?;
        Ok((buffer, shape))
    }

    fn dlpack_device(&self) -> Result<DLDevice> {
        Ok(DLDevice {
            device_type: self
                .device()
                .pointers(|driver| Ok(driver.dlpack_device()))?,
            device_id: self.device().ordinal() as i32,
        })
    }
}

/// The shape and the number of elements, or else why the tensor is no slice.
fn contiguous_shape(tensor: &DLTensor) -> Result<(Vec<usize>, usize), String> {
    let read = |numbers: *mut i64| match usize::try_from(tensor.ndim) {
        Ok(0) => Some(&[][..]),
        // SAFETY: in a live tensor, an array that is not null has a number for each dimension.
        Ok(rank) if !numbers.is_null() => Some(unsafe { slice::from_raw_parts(numbers, rank) }),
        _ => None,
    };
    let damaged = || "its shape is missing, negative or too large".to_owned();
    let sizes = read(tensor.shape).ok_or_else(damaged)?.iter();
    let shape: Option<Vec<_>> = sizes.map(|&size| size.try_into().ok()).collect();
    let shape = shape.ok_or_else(damaged)?;
    let layout = Layout::row_major(&shape).ok_or_else(damaged)?;
    // No strides mean row-major ones, and a stride that is never taken may be anything.
    let strides = read(tensor.strides).unwrap_or(&layout.strides);
    let is_wrong = |axis: usize| shape[axis] > 1 && strides[axis] != layout.strides[axis];
    if layout.len != 0 && (0..shape.len()).any(is_wrong) {
        return Err(format!(
            "its strides are {strides:?} for the shape {shape:?}; make it contiguous first"
        ));
    }
    Ok((shape, layout.len))
}

struct Layout {
    rank: i32,
    shape: Vec<i64>,
    /// In elements.
    strides: Vec<i64>,
    len: usize,
}

impl Layout {
    /// `None` if a number does not fit DLPack's.
    fn row_major(shape: &[usize]) -> Option<Self> {
        let sizes = shape.iter().map(|&size| size.try_into().ok());
        let shape: Vec<i64> = sizes.collect::<Option<_>>()?;
        let (mut strides, mut len) = (vec![0; shape.len()], 1i64);
        for (stride, &size) in strides.iter_mut().zip(&shape).rev() {
            *stride = len;
            len = len.checked_mul(size)?;
        }
        Some(Self {
            rank: shape.len().try_into().ok()?,
            len: len.try_into().ok()?,
            shape,
            strides,
        })
    }
}

#[repr(C)]
struct Export {
    managed: DLManagedTensorVersioned,
    _layout: Layout,
    loan: Loan,
}

struct Loan {
    stream: Stream,
    buffer: DeviceBuffer<u8>,
}

unsafe extern "C" fn delete(tensor: *mut DLManagedTensorVersioned) {
    // SAFETY: DLPack calls this once, with the pointer to the box that was leaked for it.
    let loan = unsafe { Box::from_raw(tensor.cast::<Export>()) }.loan;
    match process::check() {
        Err(process::Refusal::InCallback) => {
            let device = loan.stream.device().clone();
            // Dropping the buffer without `end` would hand it out while it may be in use.
            let loan = ManuallyDrop::new(loan);
            let end = |_: &dyn Driver| ManuallyDrop::into_inner(loan).end();
            device.retired().add(Vec::new(), end);
        }
        _ => _ = loan.end(),
    }
}

impl Loan {
    /// A consumer deletes a tensor as soon as it has queued its last work on it.
    fn end(self) -> Result<()> {
        let (device, uses) = (self.stream.device().core(), [Use::write(&self.buffer)]);
        // It takes no detour, since a release may run while a graph's recorder is locked.
        let claimed = work::submit(device, self.stream.queue(), &Op::nothing(&uses));
        claimed.inspect_err(|_| mem::forget(self.buffer))
    }
}

struct Imported(#[expect(dead_code, reason = "it is kept for its deleter")] DLPackTensor);

// SAFETY: it is only dropped, and the caller of `import_dlpack` lets any thread do that.
unsafe impl Send for Imported {}
