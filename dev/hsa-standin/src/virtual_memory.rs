//! Virtual memory. A reservation has its bytes from the start, so a handle holds none: mapping one
//! at two addresses does not make them the same memory.

use std::collections::BTreeMap;
use std::slice;
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;

use crate::abi::{Out, Status, give};
use crate::agent::Agent;
use crate::memory::{Region, forget, memory, remember};
use crate::pool::{CAPACITY, Pool};
use crate::sync::lock;

static HANDLES: Mutex<BTreeMap<u64, Region>> = Mutex::new(BTreeMap::new());

/// The permissions of each mapping and agent. They are reported, but kernels are not held to them.
static ACCESS: Mutex<BTreeMap<(u64, u64), u32>> = Mutex::new(BTreeMap::new());

/// `hsa_amd_memory_access_desc_t`.
#[repr(C)]
struct Access {
    permissions: u32,
    agent: Agent,
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_vmem_address_reserve(
    out: Out<u64>,
    size: u64,
    _hint: u64,
    _flags: u64,
) -> Status {
    reserve(size).map_or(Status::OUT_OF_RESOURCES, |address| give(out, address))
}

/// Refuses an alignment that an ordinary reservation does not happen to have.
#[unsafe(no_mangle)]
extern "C" fn hsa_amd_vmem_address_reserve_align(
    out: Out<u64>,
    size: u64,
    _hint: u64,
    alignment: u64,
    _flags: u64,
) -> Status {
    match reserve(size) {
        Some(address) if address.is_multiple_of(alignment.max(1)) => give(out, address),
        Some(address) => {
            hsa_amd_vmem_address_free(address, size);
            Status::OUT_OF_RESOURCES
        }
        None => Status::OUT_OF_RESOURCES,
    }
}

fn reserve(size: u64) -> Option<u64> {
    /// A process has 47 bits of addresses, and other uses for some.
    const LARGEST: u64 = 1 << 46;
    // No more than a GPU's memory can ever be mapped.
    (size <= LARGEST).then(|| memory().allocate(size.min(CAPACITY)).ok())?
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_vmem_address_free(address: u64, _size: u64) -> Status {
    (memory().free(address)).map_or(Status::INVALID_ARGUMENT, |()| Status::SUCCESS)
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_vmem_handle_create(
    pool: Pool,
    size: u64,
    _kind: u32,
    _flags: u64,
    out: Out<u64>,
) -> Status {
    let fits = |used: u64| used.checked_add(size).filter(|&total| total <= CAPACITY);
    let charged = pool
        .owner()
        .device()
        .map(|device| device.used_bytes.fetch_update(Relaxed, Relaxed, fits));
    if !matches!(charged, Some(Ok(_))) {
        return Status::OUT_OF_RESOURCES;
    }
    let mut handles = lock(&HANDLES);
    // libamdhip64 files a handle among its pointers, so these lie far from any address in use.
    let last = handles.last_key_value();
    let handle = last.map_or(1 << 56, |(handle, region)| handle + region.size);
    handles.insert(
        handle,
        Region {
            size,
            pool,
            pinned: None,
        },
    );
    give(out, handle)
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_vmem_handle_release(handle: u64) -> Status {
    let Some(region) = lock(&HANDLES).remove(&handle) else {
        return Status::INVALID_ARGUMENT;
    };
    if let Some(device) = region.pool.owner().device() {
        device.used_bytes.fetch_sub(region.size, Relaxed);
    }
    Status::SUCCESS
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_vmem_map(
    address: u64,
    size: u64,
    _offset: u64,
    handle: u64,
    _flags: u64,
) -> Status {
    let Some(&region) = lock(&HANDLES)
        .get(&handle)
        .filter(|region| size <= region.size)
    else {
        return Status::INVALID_ARGUMENT;
    };
    remember(address, Region { size, ..region });
    Status::SUCCESS
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_vmem_unmap(address: u64, _size: u64) -> Status {
    lock(&ACCESS).retain(|&(mapping, _), _| mapping != address);
    forget(address).map_or(Status::INVALID_ARGUMENT, |_| Status::SUCCESS)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hsa_amd_vmem_set_access(
    address: u64,
    _size: u64,
    list: *const Access,
    count: usize,
) -> Status {
    // SAFETY: HSA's caller passes that many.
    let list = unsafe { slice::from_raw_parts(list, count) };
    let entries = list
        .iter()
        .map(|access| ((address, access.agent.0), access.permissions));
    lock(&ACCESS).extend(entries);
    Status::SUCCESS
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_vmem_get_access(address: u64, out: Out<u32>, agent: Agent) -> Status {
    give(
        out,
        lock(&ACCESS).get(&(address, agent.0)).copied().unwrap_or(0),
    )
}
