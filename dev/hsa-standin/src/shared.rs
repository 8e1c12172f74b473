//! Device memory that is a mapped file: for other processes, and from other APIs.

use std::collections::BTreeMap;
use std::fs::File;
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd};
use std::os::unix::fs::FileExt;
use std::ptr::{self, NonNull};
use std::sync::Mutex;
use std::{process, slice};

use crate::abi::{Out, Status, give};
use crate::agent::Agent;
use crate::memory::{Region, find, forget, memory, remember};
use crate::pool::Pool;
use crate::sync::lock;

/// By device address.
static MAPPINGS: Mutex<BTreeMap<u64, Mapping>> = Mutex::new(BTreeMap::new());

struct Mapping {
    file: File,
    host: usize,
    size: usize,
}

/// `hsa_amd_ipc_memory_t`, in which we put a process id and one of its file descriptors.
type IpcHandle = [u32; 8];

/// Makes all of `file` device memory, at `address` or anywhere. Gives the address and the size.
fn map(file: File, address: Option<u64>) -> Option<(u64, u64)> {
    let size = file.metadata().ok()?.len() as usize;
    let access = libc::PROT_READ | libc::PROT_WRITE;
    // SAFETY: it makes a new mapping, wherever there is room.
    let host = unsafe {
        libc::mmap(
            ptr::null_mut(),
            size,
            access,
            libc::MAP_SHARED,
            file.as_raw_fd(),
            0,
        )
    };
    let start = NonNull::new(host.cast()).filter(|_| host != libc::MAP_FAILED)?;
    // SAFETY: the mapping stays until `release`, which follows the emulator's free.
    let address = unsafe { memory().map_host(start, size, address) }.ok()?;
    let host = host.expose_provenance();
    lock(&MAPPINGS).insert(address, Mapping { file, host, size });
    Some((address, size as u64))
}

/// Closes the file behind memory that the emulator has freed, if there is one.
pub fn release(address: u64) {
    if let Some(Mapping { host, size, .. }) = lock(&MAPPINGS).remove(&address) {
        // SAFETY: this is a whole mapping of ours, which nothing refers to any more.
        unsafe { libc::munmap(ptr::with_exposed_provenance_mut(host), size) };
    }
}

/// Moves an allocation's bytes to a file, keeping its address. No work may be using it.
fn move_to_file(address: u64, size: u64) -> Option<()> {
    // SAFETY: the name is a C string.
    let fd = unsafe { libc::memfd_create(c"hsa-standin".as_ptr(), libc::MFD_CLOEXEC) };
    // SAFETY: the descriptor is new, and ours.
    let file = (fd >= 0).then(|| unsafe { File::from_raw_fd(fd) })?;
    let mut bytes = vec![0; size as usize];
    memory().read(address, &mut bytes).ok()?;
    file.write_all_at(&bytes, 0).ok()?;
    memory().free(address).ok()?;
    map(file, Some(address)).map(drop)
}

fn attach(file: File, agent: Agent) -> Option<(u64, u64)> {
    let (address, size) = map(file, None)?;
    remember(
        address,
        Region {
            size,
            pool: Pool::of(agent),
            pinned: None,
        },
    );
    Some((address, size))
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_ipc_memory_create(address: u64, _size: u64, out: Out<IpcHandle>) -> Status {
    let fd = || {
        lock(&MAPPINGS)
            .get(&address)
            .map(|mapping| mapping.file.as_raw_fd())
    };
    let exported = fd().or_else(|| {
        let (_, region) = find(address).filter(|&(start, _)| start == address)?;
        move_to_file(address, region.size).and_then(|()| fd())
    });
    exported.map_or(Status::INVALID_ARGUMENT, |fd| {
        give(out, [process::id(), fd as u32, 0, 0, 0, 0, 0, 0])
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hsa_amd_ipc_memory_attach(
    &[process, fd, ..]: &IpcHandle,
    _size: u64,
    count: u32,
    agents: *const Agent,
    out: Out<u64>,
) -> Status {
    // SAFETY: HSA's caller passes that many agents.
    let agents = unsafe { slice::from_raw_parts(agents, count as usize) };
    let file = File::options()
        .read(true)
        .write(true)
        .open(format!("/proc/{process}/fd/{fd}"));
    let attached = file
        .ok()
        .zip(agents.first())
        .and_then(|(file, &agent)| attach(file, agent));
    attached.map_or(Status::INVALID_ARGUMENT, |(address, _)| give(out, address))
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_ipc_memory_detach(address: u64) -> Status {
    if forget(address).is_none() || memory().free(address).is_err() {
        return Status::INVALID_ARGUMENT;
    }
    release(address);
    Status::SUCCESS
}

/// Any file stands for a DMA buffer.
#[unsafe(no_mangle)]
extern "C" fn hsa_amd_interop_map_buffer(
    _count: u32,
    &agent: &Agent,
    fd: BorrowedFd<'_>,
    _flags: u32,
    size_out: Out<u64>,
    address_out: Out<u64>,
    metadata_size: Option<Out<u64>>,
    metadata: Option<Out<u64>>,
) -> Status {
    let file = fd.try_clone_to_owned().ok().map(File::from);
    let Some((address, size)) = file.and_then(|file| attach(file, agent)) else {
        return Status::INVALID_ARGUMENT;
    };
    for nothing in [metadata_size, metadata].into_iter().flatten() {
        nothing.write(0);
    }
    size_out.write(size);
    give(address_out, address)
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_interop_unmap_buffer(address: u64) -> Status {
    hsa_amd_ipc_memory_detach(address)
}
