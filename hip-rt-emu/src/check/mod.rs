//! The checker: every access of a kernel to global memory goes through here.

mod gather;
mod races;
mod ranges;
mod report;
mod watched;

use std::ops::Range;
use std::sync::Arc;

pub(crate) use races::{Attempt, BlockOrder, Inspection, Kind, Races, Refused, Watcher};
pub(crate) use ranges::RangeSet;

use crate::decode::SliceSet;
use crate::launch::{Launch, Turn};
use crate::memory::{Region, contains};
use crate::{Access, FaultKind, MemoryKind, Slice};

const CACHED_WINDOWS: usize = 16;

/// What stands in for the size of an element where that is unknown.
const UNKNOWN_ELEMENT: u64 = 256;

type Checked<T = ()> = Result<T, Box<FaultKind>>;

/// Addresses that the kernel may access, all in one region.
struct Window {
    range: Range<u64>,
    region: Arc<Region>,
    writable: bool,
    /// Whether accesses belong in the dispatch's footprint.
    recorded: bool,
    /// The pointers that lead to it.
    pointers: SliceSet,
    /// Whether nothing that the kernel does can change it.
    constant: bool,
}

impl Window {
    #[inline(always)]
    fn allows(&self, origin: SliceSet, address: u64, size: usize, write: bool) -> bool {
        contains(&self.range, address, size as u64)
            && self.pointers.meets(origin)
            && (self.writable || !write)
            && !self.region.is_freed()
    }
}

/// One thread's view of global memory during a dispatch.
pub(crate) struct Checker<'a> {
    launch: &'a Launch<'a>,
    pub turn: Turn<'a>,
    /// That of the instruction which is making its accesses.
    pub code_address: u64,
    /// Lately used, so that most accesses need no lock and no search.
    windows: Vec<Window>,
    next_evicted: usize,
    pub reads: RangeSet,
    pub writes: RangeSet,
}

impl<'a> Checker<'a> {
    pub fn new(launch: &'a Launch<'a>, turn: Turn<'a>) -> Self {
        let (reads, writes) = Default::default();
        Self {
            launch,
            turn,
            code_address: 0,
            windows: Vec::new(),
            next_evicted: 0,
            reads,
            writes,
        }
    }

    /// Reads into `bytes`, or writes them.
    #[inline(always)]
    pub fn access(&mut self, address: u64, bytes: &mut [u8], write: bool) -> Checked {
        if write {
            return self.write(address, bytes);
        }
        match self.launch.arguments.constant(address, bytes.len()) {
            Some(constant) => bytes.copy_from_slice(constant),
            None => self.read(address, bytes)?,
        }
        Ok(())
    }

    #[inline(never)]
    fn read(&mut self, address: u64, bytes: &mut [u8]) -> Checked {
        let index = self.window(address, bytes.len(), false)?;
        self.note_read(index, address, bytes.len())?;
        self.windows[index].region.read(address, bytes);
        Ok(())
    }

    #[inline(never)]
    fn write(&mut self, address: u64, bytes: &[u8]) -> Checked {
        let index = self.window(address, bytes.len(), true)?;
        self.note_write(index, address, bytes.len());
        self.windows[index].region.write(address, bytes);
        Ok(())
    }

    /// An atomic operation. It waits for all earlier workgroups, which makes its result the same
    /// in every run.
    pub fn update(
        &mut self,
        address: u64,
        size: usize,
        reads: bool,
        change: &dyn Fn(u64) -> u64,
    ) -> Checked<u64> {
        let index = self.admit_atomic(address, size, reads)?;
        Ok(self.windows[index].region.update(address, size, change))
    }

    #[inline(always)]
    fn admit_atomic(&mut self, address: u64, size: usize, reads: bool) -> Checked<usize> {
        self.turn.wait();
        let index = self.window(address, size, true)?;
        if !address.is_multiple_of(size as u64) {
            let access = self.describe(address, size, true);
            return Err(Box::new(FaultKind::Misaligned(access)));
        }
        if reads {
            self.note_read(index, address, size)?;
        }
        self.note_write(index, address, size);
        Ok(index)
    }

    /// The size of the elements of the slice at `address`, if that is known.
    pub fn element_size(&self, address: u64) -> Option<u64> {
        self.typed_slice(address).map(|slice| slice.element_size)
    }

    fn typed_slice(&self, address: u64) -> Option<&Slice<'_>> {
        let mut slices = self.launch.dispatch.slices.iter();
        slices.find(|slice| slice.element_size != 0 && slice.range().contains(&address))
    }

    /// The pointers from which the instruction may have computed its address.
    #[inline(always)]
    fn origin(&self) -> SliceSet {
        self.launch.pointers.used_at(self.code_address)
    }

    #[cold]
    fn describe(&self, address: u64, size: usize, write: bool) -> Access {
        report::describe(self.launch, self.origin(), address, size, write)
    }

    #[inline(always)]
    fn note_read(&mut self, index: usize, address: u64, size: usize) -> Checked {
        let window = &self.windows[index];
        if window.recorded {
            self.reads.insert(address..address + size as u64);
        }
        if self.launch.dispatch.check_unwritten && !window.region.all_written(address, size) {
            return self.check_elements(&window.region, address, size);
        }
        Ok(())
    }

    #[inline(always)]
    fn note_write(&mut self, index: usize, address: u64, size: usize) {
        if self.windows[index].recorded {
            self.writes.insert(address..address + size as u64);
        }
    }

    /// Fails if the access touches an element of which no part was ever written.
    #[cold]
    fn check_elements(&self, region: &Region, address: u64, size: usize) -> Checked {
        let typed = self.typed_slice(address);
        let whole = region.allocation.range();
        let (origin, element) = typed.map_or((whole.start, UNKNOWN_ELEMENT), |slice| {
            (slice.address, slice.element_size)
        });
        let mut start = address - (address - origin) % element;
        while start < address + size as u64 {
            let end = start.saturating_add(element).min(whole.end);
            start = start.max(whole.start);
            if !region.any_written(start, (end - start) as usize) {
                let access = self.describe(address, size, false);
                return Err(Box::new(FaultKind::NeverWritten(access)));
            }
            start = end;
        }
        Ok(())
    }

    /// The index of a window that allows the access.
    #[inline(always)]
    fn window(&mut self, address: u64, size: usize, write: bool) -> Checked<usize> {
        if self.launch.host.owns(address) {
            // Workgroups share one hostcall packet.
            self.turn.wait();
        }
        let origin = self.origin();
        let allows = |window: &Window| window.allows(origin, address, size, write);
        match self.windows.iter().position(allows) {
            Some(index) => Ok(index),
            None => self.open(address, size, write),
        }
    }

    #[cold]
    fn open(&mut self, address: u64, size: usize, write: bool) -> Checked<usize> {
        let Some(window) = self.find(address, size as u64, write) else {
            let readable = self.launch.arguments.constant(address, size).is_some()
                || write && self.find(address, size as u64, false).is_some();
            return Err(Box::new(report::refusal(
                self.launch,
                self.origin(),
                address,
                size,
                write,
                readable,
            )));
        };
        if self.windows.len() < CACHED_WINDOWS {
            self.windows.push(window);
            return Ok(self.windows.len() - 1);
        }
        self.next_evicted = (self.next_evicted + 1) % CACHED_WINDOWS;
        self.windows[self.next_evicted] = window;
        Ok(self.next_evicted)
    }

    /// The rules: what this dispatch may read and write.
    fn find(&self, address: u64, size: u64, write: bool) -> Option<Window> {
        let Launch {
            dispatch,
            module,
            arguments,
            host,
            ..
        } = self.launch;
        if let Some(region) = host.memory().filter(|region| region.covers(address, size)) {
            let range = region.allocation.range();
            return Some(Window {
                range,
                region: Arc::clone(region),
                writable: true,
                recorded: false,
                pointers: SliceSet::ANY,
                constant: false,
            });
        }

        let region = self.launch.memory().region(address, size).ok()?;
        let whole = region.allocation.range();
        let holds = |range: &Range<u64>| contains(range, address, size);
        let (mut pointers, mut constant) = (SliceSet::ANY, false);
        let (range, writable) = if Arc::ptr_eq(&region, &module.image) {
            if write {
                (module.writable().find(holds)?, true)
            } else {
                (whole, false)
            }
        } else if !dispatch.confined || region.allocation.kind == MemoryKind::Heap {
            let usable = dispatch.usable_range(dispatch.part_at(region.allocation, address));
            (usable.filter(holds)?, true)
        } else if !write
            && arguments
                .pointers()
                .iter()
                .any(|pointer| whole.contains(pointer))
        {
            (whole, false)
        } else {
            let (index, slice) = dispatch.slices.iter().enumerate().find(|&(index, slice)| {
                holds(&slice.range())
                    && (slice.writable || !write)
                    && self.launch.pointers.to_slice(index).meets(self.origin())
            })?;
            let range = slice.range().start.max(whole.start)..slice.range().end.min(whole.end);
            let overlaps = |other: Range<u64>| other.start < range.end && range.start < other.end;
            pointers = self.launch.pointers.to_slice(index);
            constant = !(dispatch.slices.iter()).any(|it| it.writable && overlaps(it.range()));
            (range, slice.writable)
        };
        Some(Window {
            // The state of `malloc` is shared by design, through atomic operations.
            recorded: dispatch.footprint && region.allocation.kind != MemoryKind::Heap,
            range,
            region,
            writable,
            pointers,
            constant,
        })
    }
}
