//! The program's memory, by address.

use std::sync::{Arc, Mutex};

use hip_rt::{Backend, DeviceBuffer, DevicePtr, DeviceSlice, Event};

use super::gpu::{self, Gpu};
use super::mirrors;
use super::table::{Table, lock};
use crate::boundary::{Address, trusted};
use crate::error::{Error, Result, require};

/// Two tables, since a server's addresses have nothing to do with this process's.
static ON_DEVICES: Table<Allocation> = Table::new();
static ON_HOST: Table<Allocation> = Table::new();

/// What `hipFreeAsync` has freed, each with the moment at which its stream gets there.
static LEAVING: Mutex<Vec<(Event, Arc<Allocation>)>> = Mutex::new(Vec::new());

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Device,
    /// It belongs to a module.
    Variable,
    Pinned,
    Managed,
    Registered,
}

pub struct Allocation {
    pub kind: Kind,
    pub flags: u32,
    pub buffer: DeviceBuffer<u8>,
    /// Unless it is a device's own memory.
    pub host: Option<Address>,
}

/// A byte of an allocation.
pub struct Place {
    pub allocation: Arc<Allocation>,
    pub offset: usize,
}

impl Allocation {
    /// Makes it known, and ready for kernels, which no ledger orders after its earlier owners.
    pub fn add(
        kind: Kind,
        flags: u32,
        memory: &DeviceSlice<u8>,
        host: Option<Address>,
    ) -> Result<Arc<Self>> {
        if kind != Kind::Variable {
            memory.synchronize()?;
        }
        let buffer = trusted::alias(memory);
        let allocation = Arc::new(Self {
            kind,
            flags,
            buffer,
            host,
        });
        for (table, address) in allocation.entries() {
            table.add_at(address, Arc::clone(&allocation));
        }
        Ok(allocation)
    }

    /// Makes it unknown. The memory goes with the last reference.
    pub fn remove(self: &Arc<Self>) {
        for (table, address) in self.entries() {
            table.remove(address);
        }
        mirrors::forget(self);
    }

    /// What the program was given.
    pub fn address(&self) -> Address {
        self.host.unwrap_or(Address(self.buffer.address()))
    }

    /// What the program is to give kernels. It never learns a server's address for host memory,
    /// through which it would reach stale bytes.
    pub fn address_for_kernels(&self) -> Address {
        match self.buffer.device().backend() {
            Backend::Remote => self.address(),
            _ => Address(self.buffer.address()),
        }
    }

    pub fn ordinal(&self) -> usize {
        self.buffer.device().ordinal()
    }

    fn entries(&self) -> impl Iterator<Item = (&'static Table<Self>, Address)> {
        let on_device = Some(self.address_for_kernels()).filter(|&at| Some(at) != self.host);
        let entries = [(&ON_DEVICES, on_device), (&ON_HOST, self.host)].into_iter();
        entries.filter_map(|(table, address)| Some((table, address?)))
    }
}

impl Place {
    pub fn of(address: Address) -> Option<Self> {
        Self::in_table(&ON_DEVICES, address).or_else(|| Self::on_host(address))
    }

    pub fn on_host(address: Address) -> Option<Self> {
        Self::in_table(&ON_HOST, address)
    }

    /// Also takes the address just past an allocation, as loops do for their end.
    pub fn of_pointer(address: Address) -> Option<Self> {
        Self::of(address).or_else(|| {
            let last = Self::of(Address(address.0.checked_sub(1)?))?;
            Some(Self {
                offset: last.offset + 1,
                ..last
            })
        })
    }

    fn in_table(table: &Table<Allocation>, address: Address) -> Option<Self> {
        let (start, allocation) = table.at_or_below(address)?;
        let offset = (address.0 - start.0) as usize;
        (offset < allocation.buffer.len()).then_some(Self { allocation, offset })
    }

    /// The ordinal, unless the memory is the host's.
    pub fn device_of_its_own(&self) -> Option<usize> {
        (self.allocation.host.is_none()).then(|| self.allocation.ordinal())
    }

    /// The bytes from here on, if the allocation has that many.
    pub fn bytes(&self, len: usize) -> Result<DeviceBuffer<u8>> {
        let rest = self.allocation.buffer.slice(self.offset..);
        Ok(trusted::alias(&rest.get(..len).ok_or(Error::InvalidValue)?))
    }
}

/// For a recording, the allocation that a kernel's argument may point into.
pub fn memory_at(address: u64) -> Option<DevicePtr<u8>> {
    Some(
        Place::of_pointer(Address(address))?
            .allocation
            .buffer
            .as_ptr(),
    )
}

pub fn overlaps_host_memory(start: Address, bytes: usize) -> bool {
    let last = ON_HOST.at_or_below(start.plus(bytes - 1));
    last.is_some_and(|(other, allocation)| start < other.plus(allocation.buffer.len()))
}

/// The allocation that starts at `address`, if the program may free it.
pub fn freeable(address: Address) -> Result<Arc<Allocation>> {
    let Place { allocation, offset } = Place::of(address).ok_or(Error::InvalidValue)?;
    let is_allocated = !matches!(allocation.kind, Kind::Variable | Kind::Registered);
    require(offset == 0 && is_allocated, Error::InvalidValue)?;
    Ok(allocation)
}

pub fn free(allocation: Arc<Allocation>) -> Result {
    gpu::synchronize_all()?;
    allocation.remove();
    Ok(())
}

pub fn free_after(event: Event, allocation: Arc<Allocation>) {
    allocation.remove();
    lock(&LEAVING).push((event, allocation));
}

/// Lets hip-rt reuse what streams have finished with. If `must_wait`, that is all of it.
pub fn collect(must_wait: bool) {
    lock(&LEAVING).retain(|(event, _)| match must_wait {
        true => event.synchronize().is_err(),
        false => !event.is_finished().unwrap_or(false),
    });
}

pub fn free_all_of(gpu: &Gpu) -> Result {
    gpu::synchronize_all()?;
    let all = ON_DEVICES.all().into_iter().chain(ON_HOST.all());
    let is_own = |allocation: &Arc<Allocation>| {
        allocation.ordinal() == gpu.ordinal()
            && matches!(allocation.kind, Kind::Device | Kind::Pinned)
    };
    all.filter(is_own)
        .for_each(|allocation| allocation.remove());
    Ok(())
}

/// Memory that a graph allocates and frees.
pub struct Temporary(pub Arc<Allocation>);

impl Drop for Temporary {
    fn drop(&mut self) {
        _ = free(Arc::clone(&self.0));
    }
}
