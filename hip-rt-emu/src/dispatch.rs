//! The description of one kernel launch.

use std::fmt;
use std::ops::Range;
use std::time::Duration;

use crate::Allocation;

/// One launch of a kernel. Make it with [`Dispatch::new`], then set any other fields.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Dispatch<'a> {
    /// The address of the kernel's descriptor, from [`Module::kernel`](crate::Module::kernel).
    pub kernel: u64,
    /// The size of the grid in work-items. The last workgroup along an axis may be partial.
    pub grid: [u32; 3],
    /// The size of a workgroup in work-items.
    pub workgroup: [u32; 3],
    /// The kernel's arguments.
    pub arguments: Arguments<'a>,
    /// Bytes of LDS, beyond those that the kernel declares.
    pub dynamic_lds: u32,
    /// The slices among the arguments, by which reports name memory.
    pub slices: &'a [Slice<'a>],
    /// Whether the kernel may touch only `slices` and its module's globals, and write only the
    /// writable ones. An address that is computed from one slice must then stay in that one.
    /// Otherwise, the default, it may touch any live allocation.
    pub confined: bool,
    /// Says how much of each allocation a kernel that is not confined may touch, for callers whose
    /// allocator rounds sizes up or keeps freed memory. By default, all of it. For a confined
    /// kernel it only words the reports.
    pub usable: Option<&'a (dyn Fn(Allocation) -> Usable + Sync)>,
    /// Narrows an allocation to the part that an access at an address meant, for callers whose
    /// allocator makes several buffers of one. [`usable`](Self::usable) is asked about that part.
    pub part: Option<&'a (dyn Fn(Allocation, u64) -> Allocation + Sync)>,
    /// Whether reading device memory that was never written is a fault. It is by default.
    pub check_unwritten: bool,
    /// Whether an access past the end of LDS is a fault. It is by default; on hardware such a read
    /// gives zero and such a write does nothing, and AMD's libraries count on that.
    pub check_lds: bool,
    /// Whether races inside the kernel are faults, as are results that depend on unwritten LDS and
    /// registers that are used before the wait for their load. By default they are not looked for.
    pub check_races: bool,
    /// Whether all workgroups start at once, and may use the grid-wide barrier.
    pub cooperative: bool,
    /// How long the kernel may run without a workgroup ending, [`Dispatch::DEFAULT_TIME_LIMIT`] by default.
    pub time_limit: Duration,
    /// Chooses the order of workgroups and waves. With 0, the default, they run in rising order.
    ///
    /// Atomic operations take effect in that order however many threads run, so a kernel without
    /// data races gives the same result for the same seed.
    pub seed: u64,
    /// The most host threads to use, the caller's included. With 0, the default, one for each core.
    pub threads: usize,
    /// Whether to fill in the [`Footprint`] that the dispatch returns.
    pub footprint: bool,
    /// Receives what the kernel prints, in place of the process's own streams.
    pub output: Option<&'a OutputSink<'a>>,
    /// Called when a wave interrupts the host, as it does after ringing a hostcall doorbell.
    /// Only for [`Arguments::Prepared`].
    pub on_interrupt: Option<&'a (dyn Fn() + Sync)>,
}

/// How much of an allocation a kernel may touch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Usable {
    /// This many bytes from its start.
    Bytes(u64),
    /// None, as it counts as freed.
    Freed,
    /// None, as the kernel's device does not reach it.
    OtherDevice,
}

/// A receiver of the text of each `printf`.
pub type OutputSink<'a> = dyn Fn(OutputStream, &[u8]) + Sync + 'a;

/// Where a kernel's text is meant to go.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum OutputStream {
    /// Standard output: `printf`.
    Stdout,
    /// Standard error: a failed `assert`.
    Stderr,
}

impl<'a> Dispatch<'a> {
    /// How long a workgroup may run before it counts as an endless loop.
    pub const DEFAULT_TIME_LIMIT: Duration = Duration::from_secs(45);

    /// A launch of `kernel` over `grid` work-items, in workgroups of `workgroup`.
    pub fn new(kernel: u64, grid: [u32; 3], workgroup: [u32; 3], arguments: Arguments<'a>) -> Self {
        Self {
            kernel,
            grid,
            workgroup,
            arguments,
            dynamic_lds: 0,
            slices: &[],
            confined: false,
            usable: None,
            part: None,
            check_unwritten: true,
            check_lds: true,
            check_races: false,
            cooperative: false,
            time_limit: Self::DEFAULT_TIME_LIMIT,
            seed: 0,
            threads: 0,
            footprint: false,
            output: None,
            on_interrupt: None,
        }
    }

    pub(crate) fn part_at(&self, allocation: Allocation, address: u64) -> Allocation {
        self.part
            .map_or(allocation, |part| part(allocation, address))
    }

    pub(crate) fn usable_part(&self, allocation: Allocation) -> Usable {
        let whole = Usable::Bytes(allocation.size);
        self.usable.map_or(whole, |usable| usable(allocation))
    }

    /// The addresses that the kernel may touch, unless there are none.
    pub(crate) fn usable_range(&self, allocation: Allocation) -> Option<Range<u64>> {
        match self.usable_part(allocation) {
            Usable::Bytes(size) => {
                Some(allocation.address..allocation.address + size.min(allocation.size))
            }
            Usable::Freed | Usable::OtherDevice => None,
        }
    }
}

impl fmt::Debug for Dispatch<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Dispatch")
            .field("kernel", &format_args!("{:#x}", self.kernel))
            .field("grid", &self.grid)
            .field("workgroup", &self.workgroup)
            .field("arguments", &self.arguments)
            .finish_non_exhaustive()
    }
}

/// How a kernel gets its arguments.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Arguments<'a> {
    /// The bytes of the arguments that the kernel declares. The emulator adds the hidden ones,
    /// and serves `printf` and `assert`.
    Explicit(&'a [u8]),
    /// Addresses of what a runtime has prepared, hidden arguments included.
    Prepared {
        /// The kernarg block.
        kernarg: u64,
        /// The AQL dispatch packet, or 0 to have one made.
        packet: u64,
        /// The `amd_queue_t`, or 0 to have one made. It must hold the apertures of
        /// [`Gpu`](crate::Gpu).
        queue: u64,
    },
}

/// Memory that a kernel was given.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Slice<'a> {
    /// The address of its first byte.
    pub address: u64,
    /// Its size in bytes.
    pub size: u64,
    /// Whether the kernel may write it.
    pub writable: bool,
    /// The index of the argument that holds it. Reports otherwise look for an argument that
    /// points to it.
    pub argument: Option<usize>,
    /// Its name in reports. They otherwise use the code object's, if it has one.
    pub name: Option<&'a str>,
    /// The size of its elements, or 0 if unknown. An element counts as written once any part of
    /// it is, so that copying padding is no fault; 256 bytes stand in for an unknown size.
    pub element_size: u64,
}

impl Slice<'_> {
    /// The `size` bytes at `address`, with no name and no element size.
    pub fn new(address: u64, size: u64, writable: bool) -> Self {
        Self {
            address,
            size,
            writable,
            argument: None,
            name: None,
            element_size: 0,
        }
    }

    pub(crate) fn range(&self) -> Range<u64> {
        self.address..self.address.saturating_add(self.size)
    }
}

/// The memory that a dispatch really touched, if [`Dispatch::footprint`] asked for it.
///
/// Each list is sorted, and its ranges neither overlap nor touch. An atomic operation is in both.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Footprint {
    /// The addresses that were read.
    pub reads: Vec<Range<u64>>,
    /// The addresses that were written.
    pub writes: Vec<Range<u64>>,
}
