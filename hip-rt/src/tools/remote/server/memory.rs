//! The client's memory, by address.

use std::collections::BTreeMap;

use super::invalid;
use crate::api::memory::Region;
use crate::api::{Device, DeviceBuffer, Global, Stream};
use crate::driver::MemoryKind;
use crate::driver::remote::protocol::Memory;
use crate::order::Use;
use crate::types::{Mode, Result};

#[derive(Default)]
pub(super) struct Allocations(BTreeMap<u64, Allocation>);

enum Allocation {
    Buffer(DeviceBuffer<u8>),
    Variable { module: u64, variable: Global<[u8]> },
}

impl Allocations {
    pub(super) fn allocate(
        &mut self,
        device: &Device,
        memory: Memory,
        bytes: usize,
    ) -> Result<u64> {
        if bytes == 0 {
            return Err(invalid("an allocation is empty"));
        }
        let kind = match memory {
            Memory::Device => MemoryKind::Device,
            Memory::Pinned(flags) => MemoryKind::Pinned(flags),
            Memory::Managed => MemoryKind::Managed,
        };
        let buffer = DeviceBuffer::new(Region::allocate::<u8>(device, kind, bytes, None)?);
        let address = buffer.address();
        self.0.insert(address, Allocation::Buffer(buffer));
        Ok(address)
    }

    pub(super) fn free(&mut self, address: u64) -> Result<()> {
        let Some(Allocation::Buffer(buffer)) = self.0.remove(&address) else {
            return Err(invalid(format_args!(
                "nothing is allocated at {address:#x}"
            )));
        };
        let device = buffer.device().clone();
        drop(buffer);
        // The client frees only what its own cache gives up. A failed device is reported elsewhere.
        _ = device.trim();
        Ok(())
    }

    pub(super) fn add_variable(&mut self, module: u64, variable: Global<[u8]>) {
        if variable.size() != 0 {
            self.0.insert(
                variable.address(),
                Allocation::Variable { module, variable },
            );
        }
    }

    pub(super) fn forget_variables_of(&mut self, unloaded: u64) {
        self.0.retain(|_, allocation| match allocation {
            Allocation::Variable { module, .. } => *module != unloaded,
            Allocation::Buffer(_) => true,
        });
    }

    /// The bytes at `address`, which must lie within one allocation.
    pub(super) fn resolve(
        &self,
        stream: &Stream,
        address: u64,
        bytes: usize,
        mode: Mode,
    ) -> Result<Use<'_>> {
        let outside = || {
            invalid(format_args!(
                "{bytes} bytes at {address:#x} are not within an allocation"
            ))
        };
        let (&base, allocation) = self.0.range(..=address).next_back().ok_or_else(outside)?;
        let whole = match allocation {
            Allocation::Buffer(buffer) => Use::read(buffer).with_mode(mode),
            Allocation::Variable { variable, .. } => variable.memory(stream)?,
        };
        let start = usize::try_from(address - base).map_err(|_| outside())?;
        let end = start
            .checked_add(bytes)
            .filter(|&end| end <= whole.byte_len())
            .ok_or_else(outside)?;
        Ok(whole.part(start..end))
    }
}
