//! Virtual memory in the emulator: a reservation is an allocation that is paid for as it is mapped.

use super::{Emulated, failed};
use crate::driver::{Audience, Mapping, MemoryDriver, MemoryKind, RawMemory, VirtualMemoryDriver};
use crate::types::Result;

impl VirtualMemoryDriver for Emulated {
    fn granularity(&self) -> Result<usize> {
        Ok(64 << 10)
    }

    fn reserve(&self, bytes: usize) -> Result<u64> {
        self.admit("reserve")?;
        // No more than the device's memory can ever be mapped.
        let bytes = (bytes as u64).min(
            self.machine
                .settings
                .memory
                .next_multiple_of(self.granularity()? as u64),
        );
        let address = self
            .machine
            .emulator
            .memory()
            .allocate(bytes)
            .map_err(failed)?;
        self.add_block(MemoryKind::Device, address, bytes);
        Ok(address)
    }

    unsafe fn unreserve(&self, address: u64, _: usize) -> Result<()> {
        // SAFETY: passed on to the caller. This kind of memory is not refunded.
        unsafe {
            self.free(
                MemoryKind::Registered,
                RawMemory {
                    address,
                    host: None,
                },
            )
        }
    }

    unsafe fn map(&self, address: u64, bytes: usize, _: Audience) -> Result<Mapping> {
        self.admit("map")?;
        self.charge(bytes as u64, || {
            Ok(Mapping {
                address,
                bytes,
                handle: 0,
            })
        })
    }

    unsafe fn unmap(&self, mapping: Mapping) -> Result<()> {
        self.admit("unmap")?;
        self.refund(mapping.bytes as u64);
        Ok(())
    }
}
