//! What each release of HIP gets right. The rest of this driver asks here, and compares no versions.

use std::ops::Range;

use hip_sys::Version;

/// The first release that is newer than any that the conformance suite has passed on.
const UNTESTED: Version = Version::new(7, 3);

const FIRST: Version = Version::new(0, 0);
const LAST: Version = Version::new(u32::MAX, 0);

/// Something that only some releases can be trusted with.
#[derive(Clone, Copy, Debug)]
pub(super) enum Ability {
    /// Earlier releases load only version 4, and name no cause when they refuse.
    NewerCodeObjects,
    /// Earlier ones crash on the argument `hidden_completion_action`.
    UnoptimisedKernels,
    /// 5.2 runs a captured kernel at once, and reports success.
    Capture,
    Linking,
    /// In 5, an event that a launch was bound to reads its stream even when that is destroyed.
    TimedLaunches,
    /// Pools, virtual memory and uncached memory, which 5 exports before they work.
    NewerMemory,
    /// The flag that opening another process's memory requires was 0 during some of 5.
    SettledIpcFlag,
    /// A mapping of external memory holds a reference of its own. Before, it goes with the import.
    CountedMappings,
    /// 5.2 overruns short rows.
    RowFills,
    /// Earlier releases destroy an array's image along with a texture that shares it.
    SharedImages,
    /// In 5.2, a thread that waits for a stream makes it forget what other threads queued
    /// meanwhile, and their `hipStreamSynchronize` then returns early.
    StreamWaits,
    /// In 5.2, a recording that finishes before `hipEventRecord` returns is read once more when its
    /// stream comes round to the same signal, even if the event has let go of it by then.
    EventReuse,
    /// Later sources take entry `i` of a launch across devices only on device `i`, and find that
    /// out after starting the others, which then wait for ever.
    GridsOnAnyDevices,
    /// 7.1 has the call too, and later releases run it in another way. Neither has been tested.
    BatchedCopies,

    /// Replays are reported to corrupt results on the early builds of 7.2.
    Graphs,
    /// 5.2 goes on while the function runs.
    HostNodes,
    /// 7.0 keeps the pattern in memory that later launches reuse.
    FillNodes,
    /// 6.4 fills host memory when the graph is instantiated, and never again.
    HostFillNodes,
    /// Before 6.3.3 edges between branches get lost, and 6.4 crashes. On 7.2 only the first root
    /// waits for the stream, and destroying such a graph can deadlock the thread of callbacks.
    Branches,
    /// Later releases keep a graph's packets in batches, which go stale when a node is disabled,
    /// or when a copy or a fill changes.
    AnyNodeUpdate,
    /// 7.2 schedules a graph of 16 short segments in another way than its children, whose kernels
    /// then go to a stream from outside its array.
    ManyChildNodes,
}

impl Ability {
    /// A shortcut that some release has broken ends at [`UNTESTED`] or before. What HIP only had
    /// to learn once has no end.
    #[rustfmt::skip]
    #[inline]
    const fn releases(self) -> [Option<Range<Version>>; 2] {
        const fn v(major: u32, minor: u32) -> Version { Version::new(major, minor) }
        const fn build(major: u32, minor: u32, patch: u32) -> Version { Version { major, minor, patch } }
        const fn one(range: Range<Version>) -> [Option<Range<Version>>; 2] { [Some(range), None] }
        match self {
            Self::NewerCodeObjects | Self::Capture => one(v(5, 3)..LAST),
            Self::UnoptimisedKernels => one(v(5, 7)..LAST),
            Self::Linking | Self::TimedLaunches | Self::NewerMemory => one(v(6, 0)..LAST),
            Self::SettledIpcFlag | Self::CountedMappings => one(v(6, 0)..LAST),
            Self::RowFills | Self::SharedImages | Self::StreamWaits => one(v(6, 3)..LAST),
            Self::EventReuse => one(v(6, 3)..LAST),
            Self::GridsOnAnyDevices | Self::ManyChildNodes => one(FIRST..v(7, 0)),
            Self::BatchedCopies => one(v(7, 2)..UNTESTED),
            Self::Graphs => [Some(FIRST..v(7, 2)), Some(build(7, 2, 53211)..UNTESTED)],
            Self::HostNodes => one(v(5, 5)..UNTESTED),
            Self::FillNodes => [Some(FIRST..v(7, 0)), Some(v(7, 2)..UNTESTED)],
            Self::HostFillNodes | Self::AnyNodeUpdate => one(FIRST..v(6, 4)),
            Self::Branches => one(build(6, 3, 42134)..v(6, 4)),
        }
    }
}

/// The release that is loaded.
#[derive(Clone, Copy)]
pub(super) struct Release(pub Version);

impl Release {
    #[inline]
    pub(super) fn has(self, ability: Ability) -> bool {
        (ability.releases().iter().flatten()).any(|range| range.contains(&self.0))
    }

    pub(super) fn is_untested(self) -> bool {
        self.0 >= UNTESTED
    }
}
