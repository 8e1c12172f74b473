//! Allocations and pinned memory, all in the emulator's one address space.

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::ptr::{self, NonNull};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{LazyLock, Mutex};

use hip_rt_emu::{Emulator, Memory};
use hip_rt_testkit::standin::Location;

use crate::abi::{Out, Status, give};
use crate::agent::Agent;
use crate::pool::{CAPACITY, Pool};
use crate::shared;
use crate::sync::lock;

pub static EMULATOR: LazyLock<Emulator> = LazyLock::new(Emulator::new);

/// What HSA knows of each range beyond its bytes, by the address that kernels use.
static REGIONS: Mutex<BTreeMap<u64, Region>> = Mutex::new(BTreeMap::new());

/// The pinned ranges that start at each host address.
static PINS: Mutex<BTreeMap<u64, Pins>> = Mutex::new(BTreeMap::new());

#[derive(Clone, Copy)]
pub struct Region {
    pub size: u64,
    pub pool: Pool,
    /// The host's address for it, if it is pinned memory.
    pub pinned: Option<u64>,
}

/// An unlock does not say which lock it undoes, so every alias lasts until the last one.
#[derive(Default)]
struct Pins {
    count: usize,
    aliases: Vec<u64>,
}

pub fn memory() -> &'static Memory {
    EMULATOR.memory()
}

pub fn remember(address: u64, region: Region) {
    lock(&REGIONS).insert(address, region);
}

pub fn forget(address: u64) -> Option<Region> {
    lock(&REGIONS).remove(&address)
}

/// The region that holds `address`, and where it starts.
pub fn find(address: u64) -> Option<(u64, Region)> {
    let (&start, &region) = lock(&REGIONS).range(..=address).next_back()?;
    (address - start < region.size).then_some((start, region))
}

pub fn location(address: u64) -> Location {
    let device = find(address).and_then(|(_, region)| region.pool.owner().device());
    device.map_or(Location::Host, |device| Location::Device(device.ordinal))
}

/// Lets kernels reach one of the stand-in's own structures at its host address.
///
/// # Safety
/// The bytes must stay valid until they are freed from [`memory`], and change only atomically.
pub unsafe fn share(start: NonNull<u8>, size: usize) {
    let address = start.as_ptr().expose_provenance() as u64;
    // SAFETY: passed on to the caller.
    unsafe { memory().map_host(start, size, Some(address)) }.expect("the range is unshared");
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_memory_pool_allocate(
    pool: Pool,
    size: u64,
    _flags: u32,
    out: Out<u64>,
) -> Status {
    if size == 0 {
        return Status::INVALID_ARGUMENT;
    }
    let Some(address) = allocate(pool, size) else {
        return Status::OUT_OF_RESOURCES;
    };
    let pinned = None;
    remember(address, Region { size, pool, pinned });
    give(out, address)
}

fn allocate(pool: Pool, size: u64) -> Option<u64> {
    let fits = |used: u64| used.checked_add(size).filter(|&total| total <= CAPACITY);
    let Some(device) = pool.owner().device() else {
        return memory().allocate_host(fits(0)?).ok();
    };
    device
        .used_bytes
        .fetch_update(Relaxed, Relaxed, fits)
        .ok()?;
    let address = memory().allocate(size).ok();
    if address.is_none() {
        device.used_bytes.fetch_sub(size, Relaxed);
    }
    address
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_memory_pool_free(address: u64) -> Status {
    if address == 0 {
        return Status::SUCCESS;
    }
    let Some(region) = forget(address) else {
        return Status::INVALID_ARGUMENT;
    };
    if let Some(device) = region.pool.owner().device() {
        device.used_bytes.fetch_sub(region.size, Relaxed);
    }
    let freed = memory().free(address);
    shared::release(address);
    freed.map_or(Status::INVALID_ARGUMENT, |()| Status::SUCCESS)
}

/// Gives pinned memory a second address. 5.2 aborts later if it gets the host's own back.
#[unsafe(no_mangle)]
unsafe extern "C" fn hsa_amd_memory_lock_to_pool(
    host: Option<NonNull<u8>>,
    size: u64,
    _agents: *const Agent,
    _agent_count: i32,
    pool: Pool,
    _flags: u32,
    out: Out<u64>,
) -> Status {
    let Some(host) = host else {
        return Status::INVALID_ARGUMENT;
    };
    // SAFETY: HSA's caller keeps the memory valid until it unlocks it.
    let Ok(alias) = (unsafe { memory().map_host(host, size as usize, None) }) else {
        return Status::OUT_OF_RESOURCES;
    };
    let host = host.as_ptr() as u64;
    let pinned = Some(host);
    remember(alias, Region { size, pool, pinned });

    let mut all = lock(&PINS);
    let pins = all.entry(host).or_default();
    pins.count += 1;
    pins.aliases.push(alias);
    give(out, alias)
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_memory_unlock(host: u64) -> Status {
    let mut all = lock(&PINS);
    let Some(pins) = all.get_mut(&host) else {
        return Status::INVALID_ARGUMENT;
    };
    pins.count -= 1;
    if pins.count == 0 {
        for alias in all.remove(&host).unwrap_or_default().aliases {
            forget(alias);
            memory().free(alias).expect("the alias is mapped");
        }
    }
    Status::SUCCESS
}

/// The start of `hsa_amd_pointer_info_t`, which grows with each release.
#[repr(C)]
#[derive(Default)]
struct PointerInfo {
    struct_size: u32,
    kind: u32,
    agent_address: u64,
    host_address: u64,
    size: u64,
    user_data: u64,
    owner: u64,
    global_flags: u32,
    registered: u32,
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hsa_amd_pointer_info(
    address: u64,
    out: *mut PointerInfo,
    _allocator: *const c_void,
    agent_count: Option<Out<u32>>,
    _agents: *mut c_void,
) -> Status {
    const ALLOCATED: u32 = 1;
    const LOCKED: u32 = 2;

    let mut info = find(address).map_or_else(PointerInfo::default, |(start, region)| PointerInfo {
        kind: region.pinned.map_or(ALLOCATED, |_| LOCKED),
        agent_address: start,
        host_address: region.pinned.unwrap_or(start),
        size: region.size,
        owner: region.pool.owner().0,
        global_flags: region.pool.flags(),
        ..PointerInfo::default()
    });
    // SAFETY: HSA's caller puts the size of its struct in the first field.
    let room = unsafe { out.cast::<u32>().read() };
    info.struct_size = room.min(size_of::<PointerInfo>() as u32);
    let source = (&raw const info).cast::<u8>();
    // SAFETY: both structs have at least this size.
    unsafe { ptr::copy_nonoverlapping(source, out.cast(), info.struct_size as usize) };
    agent_count.map_or(Status::SUCCESS, |count| give(count, 0))
}
