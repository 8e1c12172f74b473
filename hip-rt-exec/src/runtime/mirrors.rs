//! Host memory that kernels can reach only as a copy on their device.
//!
//! That is all of it on a remote device, and a `__managed__` variable everywhere, since each module
//! has its own. A kernel may have kept a pointer, so every launch on the device brings all of its
//! mirrors up to date, waits, and takes back what changed.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex, MutexGuard};

use hip_rt::{DeviceBuffer, DevicePtr, Stream};

use super::allocations::{Allocation, Place};
use super::gpu::Gpu;
use super::table::lock;
use crate::boundary::{Address, HostBytes};
use crate::error::Result;

static MIRRORS: Mutex<Vec<Mirror>> = Mutex::new(Vec::new());
static HAS_ANY: AtomicBool = AtomicBool::new(false);

struct Mirror {
    home: Arc<Allocation>,
    copy: DeviceBuffer<u8>,
    /// What `copy` holds, or nothing if that is not known.
    known: Vec<u8>,
}

/// The mirrors, held for one launch.
pub struct Mirrors {
    all: MutexGuard<'static, Vec<Mirror>>,
    gpu: &'static Gpu,
}

pub fn add(home: Arc<Allocation>, copy: DeviceBuffer<u8>) {
    let mut all = lock(&MIRRORS);
    all.push(Mirror {
        home,
        copy,
        known: Vec::new(),
    });
    HAS_ANY.store(true, SeqCst);
}

pub fn forget(home: &Arc<Allocation>) {
    let mut all = lock(&MIRRORS);
    all.retain(|mirror| !Arc::ptr_eq(&mirror.home, home));
    HAS_ANY.store(!all.is_empty(), SeqCst);
}

/// `None` if the launch can do without, and so need not be waited for.
#[inline]
pub fn for_launch(gpu: &'static Gpu, stream: &Stream, arguments: &[u8]) -> Result<Option<Mirrors>> {
    let words = arguments.as_chunks().0.iter().filter(|_| gpu.is_remote());
    let mut homes = words.filter_map(|&word| host_place(word)).peekable();
    if !HAS_ANY.load(SeqCst) && homes.peek().is_none() {
        return Ok(None);
    }
    let mut mirrors = Mirrors {
        all: lock(&MIRRORS),
        gpu,
    };
    for Place {
        allocation: home, ..
    } in homes
    {
        if mirrors.of(&home).is_none() {
            let copy = stream.alloc(home.buffer.len())?;
            mirrors.all.push(Mirror {
                home,
                copy,
                known: Vec::new(),
            });
            HAS_ANY.store(true, SeqCst);
        }
    }
    let is_needed = mirrors.on_device().next().is_some();
    Ok(is_needed.then_some(mirrors))
}

fn host_place(word: [u8; 8]) -> Option<Place> {
    Place::of_pointer(Address(u64::from_le_bytes(word)))
        .filter(|place| place.allocation.host.is_some())
}

impl Mirrors {
    /// Updates the copies, and returns `arguments` with their pointers led there.
    pub fn send(&mut self, stream: &Stream, arguments: &[u8]) -> Result<Vec<u8>> {
        // Earlier copies and callbacks may write the host's side.
        stream.synchronize()?;
        for mirror in self.on_device_mut() {
            let host = mirror.host()?;
            if mirror.known != host.get() {
                mirror.known = host.get().to_vec();
                stream.upload_into(&mirror.known, &mut mirror.copy)?;
            }
        }
        let mut arguments = arguments.to_vec();
        for word in arguments.as_chunks_mut().0 {
            if let Some(place) = host_place(*word)
                && let Some(mirror) = self.of(&place.allocation)
            {
                *word = (mirror.copy.address() + place.offset as u64).to_le_bytes();
            }
        }
        Ok(arguments)
    }

    /// Waits for the launch. Only the bytes that it changed come back, since other threads may be
    /// writing the rest.
    pub fn receive(&mut self, stream: &Stream) -> Result {
        let downloads = self.on_device_mut().map(|mirror| {
            let now = stream.download(&mirror.copy)?;
            mirror.host()?.write_changes(&mirror.known, &now);
            mirror.known = now;
            Ok(())
        });
        downloads.collect()
    }

    pub fn memory_at(&self, address: u64) -> Option<DevicePtr<u8>> {
        let mut copies = self.on_device().map(|mirror| &mirror.copy);
        let copy = copies.find(|copy| address.wrapping_sub(copy.address()) <= copy.len() as u64)?;
        Some(copy.as_ptr())
    }

    fn of(&self, home: &Arc<Allocation>) -> Option<&Mirror> {
        (self.on_device()).find(|mirror| Arc::ptr_eq(&mirror.home, home))
    }

    fn on_device(&self) -> impl Iterator<Item = &Mirror> {
        (self.all.iter()).filter(|mirror| *mirror.copy.device() == self.gpu.device)
    }

    fn on_device_mut(&mut self) -> impl Iterator<Item = &mut Mirror> {
        (self.all.iter_mut()).filter(|mirror| *mirror.copy.device() == self.gpu.device)
    }
}

impl Mirror {
    fn host(&self) -> Result<HostBytes> {
        self.home.address().on_host(self.copy.len())
    }
}
