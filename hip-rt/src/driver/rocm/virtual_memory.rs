//! Virtual memory on HIP.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::c_void;
use std::{mem, ptr};

use hip_sys::{
    hipError_t, hipMemAccessDesc, hipMemAccessFlags, hipMemAllocationGranularity_flags,
    hipMemAllocationProp, hipMemAllocationType, hipMemLocation, hipMemLocationType,
};

use super::Rocm;
use super::call::{call, pointer};
use super::memory::locate;
use crate::base::sync::Mutex;
use crate::driver::{Audience, Mapping, Place, VirtualMemoryDriver};
use crate::types::{Error, Result};

/// Where each mapping of any device ends, by its start.
static MAPPINGS: Mutex<BTreeMap<u64, u64>> = Mutex::new(BTreeMap::new());

/// Where each reservation of any device starts.
static RESERVATIONS: Mutex<BTreeSet<u64>> = Mutex::new(BTreeSet::new());

/// The end of the mapping that holds `place`, if that is virtual memory.
pub(super) fn end_of_mapping(place: Place) -> Option<u64> {
    let (_, &end) = MAPPINGS.lock().range(..=place.address).next_back()?;
    Some(end).filter(|&end| place.address < end)
}

/// Whether a range runs from one mapping into the next, which HIP refuses in a copy or a fill.
pub(super) fn crosses_mappings(start: Place, bytes: usize) -> bool {
    end_of_mapping(start).is_some_and(|end| end - start.address < bytes as u64)
}

impl Rocm {
    pub(super) fn location(&self) -> hipMemLocation {
        hipMemLocation {
            type_: hipMemLocationType::hipMemLocationTypeDevice,
            id: self.ordinal,
        }
    }

    /// Never empty, since it has this device.
    pub(super) fn access_for(&self, audience: Audience) -> Result<Vec<hipMemAccessDesc>> {
        let mut ordinals = vec![self.ordinal];
        if audience == Audience::Peers {
            let mut count = 0;
            // SAFETY: `count` is valid for a write.
            unsafe { call!(self.hip, hipGetDeviceCount(&mut count)) }?;
            for peer in (0..count).filter(|&peer| peer != self.ordinal) {
                if self.has_path(peer, self.ordinal)? {
                    ordinals.push(peer);
                }
            }
        }
        let access = |id| hipMemAccessDesc {
            location: hipMemLocation {
                id,
                ..self.location()
            },
            flags: hipMemAccessFlags::hipMemAccessFlagsProtReadWrite,
        };
        Ok(ordinals.into_iter().map(access).collect())
    }

    /// Queues a copy or a fill through `queue`: whole or, once that is refused, a mapping at a time.
    #[inline]
    pub(super) fn across_mappings<const N: usize>(
        &self,
        places: [Place; N],
        bytes: usize,
        queue: impl Fn([*mut c_void; N], usize) -> Result<()>,
    ) -> Result<()> {
        match queue(places.map(locate), bytes) {
            Err(Error::Driver { code, .. }) if code == hipError_t::hipErrorInvalidValue.0 => {}
            result => return result,
        }
        let mut done = 0;
        while done < bytes {
            let starts = places.map(|place| place.offset(done));
            let room = |&start: &Place| Some((end_of_mapping(start)? - start.address) as usize);
            let piece = starts
                .iter()
                .filter_map(room)
                .fold(bytes - done, usize::min);
            queue(starts.map(locate), piece)?;
            done += piece;
        }
        Ok(())
    }

    /// Opens the newest mapping of a reservation.
    fn set_access(&self, address: u64, bytes: usize, access: &[hipMemAccessDesc]) -> Result<()> {
        let set_from = |start: u64| {
            let (bytes, start) = ((address - start) as usize + bytes, pointer(start as usize));
            // SAFETY: HIP checks the range, and reads as many entries as there are.
            unsafe {
                call!(
                    self.hip,
                    hipMemSetAccess(start, bytes, access.as_ptr(), access.len())
                )
            }
        };
        // HIP 7.2 wants the size to be a sum of the reservation's mappings, taken in an order of
        // its own. Only all of them together are sure to pass.
        set_from(address).or_else(|refusal| {
            let first = RESERVATIONS.lock().range(..=address).next_back().copied();
            first
                .filter(|&first| first != address)
                .map_or(Err(refusal), set_from)
        })
    }

    fn own_memory(&self) -> hipMemAllocationProp {
        hipMemAllocationProp {
            type_: hipMemAllocationType::hipMemAllocationTypePinned,
            location: self.location(),
            // SAFETY: the struct holds only integers and a raw pointer.
            ..unsafe { mem::zeroed() }
        }
    }
}

impl VirtualMemoryDriver for Rocm {
    fn granularity(&self) -> Result<usize> {
        let _current = self.make_current()?;
        let (mut bytes, which) = (
            0,
            hipMemAllocationGranularity_flags::hipMemAllocationGranularityRecommended,
        );
        // SAFETY: `bytes` is valid for a write.
        unsafe {
            call!(
                self.hip,
                hipMemGetAllocationGranularity(&mut bytes, &self.own_memory(), which)
            )
        }?;
        Ok(bytes)
    }

    fn reserve(&self, bytes: usize) -> Result<u64> {
        let _current = self.make_current()?;
        let mut start = ptr::null_mut();
        // SAFETY: `start` is valid for a write.
        unsafe {
            call!(
                self.hip,
                hipMemAddressReserve(&mut start, bytes, 0, ptr::null_mut(), 0)
            )
        }?;
        // Some releases report success when addresses ran out.
        match start.expose_provenance() {
            0 => Err(Error::OutOfMemory { bytes: None }),
            address => {
                RESERVATIONS.lock().insert(address as u64);
                Ok(address as u64)
            }
        }
    }

    unsafe fn unreserve(&self, address: u64, bytes: usize) -> Result<()> {
        let _current = self.make_current()?;
        RESERVATIONS.lock().remove(&address);
        // SAFETY: passed on to the caller.
        unsafe {
            call!(
                self.hip,
                hipMemAddressFree(pointer(address as usize), bytes)
            )
        }
    }

    unsafe fn map(&self, address: u64, bytes: usize, audience: Audience) -> Result<Mapping> {
        let _current = self.make_current()?;
        let _relaxed = self.ignore_captures()?;
        let (hip, start, mut handle) = (self.hip, pointer(address as usize), ptr::null_mut());
        let access = self.access_for(audience)?;
        // SAFETY: `handle` is valid for a write, and the range is the caller's to map. What a
        // failure undoes has not been used.
        unsafe {
            call!(hip, hipMemCreate(&mut handle, bytes, &self.own_memory(), 0))?;
            if let Err(error) = call!(hip, hipMemMap(start, bytes, 0, handle, 0)) {
                return call!(hip, hipMemRelease(handle)).and(Err(error));
            }
            MAPPINGS.lock().insert(address, address + bytes as u64);
            let mapping = Mapping {
                address,
                bytes,
                handle: handle.expose_provenance() as u64,
            };
            match self.set_access(address, bytes, &access) {
                Ok(()) => Ok(mapping),
                Err(error) => self.unmap(mapping).and(Err(error)),
            }
        }
    }

    unsafe fn unmap(&self, mapping: Mapping) -> Result<()> {
        let _current = self.make_current()?;
        let _relaxed = self.ignore_captures()?;
        MAPPINGS.lock().remove(&mapping.address);
        // SAFETY: the mapping is given up here; the rest is the caller's.
        unsafe {
            call!(
                self.hip,
                hipMemUnmap(pointer(mapping.address as usize), mapping.bytes)
            )?;
            call!(self.hip, hipMemRelease(pointer(mapping.handle as usize)))
        }
    }
}
