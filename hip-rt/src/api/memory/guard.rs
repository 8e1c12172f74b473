//! The host's access to pinned and managed memory.

#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;
use std::{fmt, slice};

use bytemuck::Pod;

use super::Region;
use crate::base::process;
use crate::types::{Mode, Result};
use crate::work::trace::{What, traced};

/// A whole host-visible block, lent to the host: no conflicting work is in flight or can start.
struct Loan<'a> {
    region: &'a Region,
    mode: Mode,
}

impl<'a> Loan<'a> {
    fn begin<T>(region: &'a Region, mode: Mode) -> Result<Self> {
        let context = region.lease.device().context();
        context.check()?;
        let begin = || region.lease.block().ledger.begin_host_access(mode);
        let call = if mode == Mode::Read {
            "host read"
        } else {
            "host write"
        };
        traced(region.lease.device(), begin, |_| What::Synchronize(call))?;
        let loan = Self { region, mode };
        if let Some(checker) = context.checker() {
            let bytes = (region.len * size_of::<T>()) as u64;
            let checked = checker.host_access(region.address(), bytes, mode);
            checked.map_err(|race| context.poison(race))?;
        }
        Ok(loan)
    }

    /// Only an empty block has no host address.
    fn first<T>(&self) -> NonNull<T> {
        self.region
            .lease
            .block()
            .memory
            .host
            .map_or(NonNull::dangling(), NonNull::cast)
    }
}

impl Drop for Loan<'_> {
    fn drop(&mut self) {
        if !process::is_forked() {
            self.region.lease.block().ledger.end_host_access(self.mode);
        }
    }
}

/// Lets the host read a pinned or managed buffer as a `[T]`. Devices may read it meanwhile.
pub struct ReadGuard<'a, T> {
    loan: Loan<'a>,
    borrow: PhantomData<&'a [T]>,
}

impl<'a, T: Pod> ReadGuard<'a, T> {
    /// `region` is all of a host-visible buffer of `T`.
    pub(super) fn new(region: &'a Region) -> Result<Self> {
        Ok(Self {
            loan: Loan::begin::<T>(region, Mode::Read)?,
            borrow: PhantomData,
        })
    }
}

impl<T> Deref for ReadGuard<'_, T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: the block holds `len` aligned elements, and any bytes make a `Pod`. The loan
        // waited for earlier writes; it and the borrow of the buffer keep out later ones.
        unsafe { slice::from_raw_parts(self.loan.first().as_ptr(), self.loan.region.len) }
    }
}

/// Lets the host read and write a pinned or managed buffer as a `[T]`.
pub struct WriteGuard<'a, T> {
    reader: ReadGuard<'a, T>,
    borrow: PhantomData<&'a mut [T]>,
}

impl<'a, T: Pod> WriteGuard<'a, T> {
    /// `region` is all of a host-visible buffer of `T`.
    pub(super) fn new(region: &'a mut Region) -> Result<Self> {
        let reader = ReadGuard {
            loan: Loan::begin::<T>(region, Mode::Write)?,
            borrow: PhantomData,
        };
        Ok(Self {
            reader,
            borrow: PhantomData,
        })
    }
}

impl<T> Deref for WriteGuard<'_, T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.reader
    }
}

impl<T> DerefMut for WriteGuard<'_, T> {
    fn deref_mut(&mut self) -> &mut [T] {
        let loan = &self.reader.loan;
        // SAFETY: as for reading, and this loan waited for reads too and keeps out all other use.
        unsafe { slice::from_raw_parts_mut(loan.first().as_ptr(), loan.region.len) }
    }
}

impl<T: fmt::Debug> fmt::Debug for ReadGuard<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}

impl<T: fmt::Debug> fmt::Debug for WriteGuard<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}
