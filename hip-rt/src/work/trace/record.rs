//! What is noted about a call. Turning it into text is left to the writer's thread.

use std::sync::Arc;
use std::time::Instant;

use hip_rt_codeobj::Kernel;

use crate::driver::{Command, MemoryKind};
use crate::order::{DeviceCore, Lease, PooledEvent, Timeline, Use};
use crate::types::{Backend, Mode, Parameters};
use crate::work::Op;

pub(super) enum Record {
    Call(Call),
    /// Comes before the call that it belongs to.
    Timer(Timer),
    /// Comes before the thread's first call.
    Thread {
        number: u32,
        name: String,
    },
}

pub(super) struct Call {
    pub id: u64,
    pub thread: u32,
    pub start: Instant,
    pub end: Instant,
    pub origin: Origin,
    pub what: What,
    pub error: Option<Box<str>>,
}

/// The device and stream that a call was made on, as far as it has them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Origin {
    pub(super) device: Option<(Backend, usize)>,
    pub(super) stream: Option<u64>,
}

impl Origin {
    #[inline]
    pub(crate) fn new(device: &DeviceCore, stream: Option<&Arc<Timeline>>) -> Self {
        Self {
            stream: stream.map(|timeline| timeline.id()),
            device: Some((device.backend, device.ordinal)),
        }
    }
}

/// Events around one piece of device work. A large copy has several pieces.
pub(super) struct Timer {
    pub call: u64,
    pub origin: Origin,
    /// The work began no earlier.
    pub submitted: Instant,
    pub start: PooledEvent,
    pub end: PooledEvent,
    pub timeline: Arc<Timeline>,
    pub bytes_written: usize,
}

impl Timer {
    /// Work on a failed device counts as finished, and has no times.
    pub(super) fn is_finished(&self) -> bool {
        (self.timeline.hold_stream()).is_none_or(|_stream| self.end.query().unwrap_or(true))
    }
}

pub(crate) enum What {
    Launch(Launched),
    Copy {
        call: &'static str,
        bytes: usize,
        from: Side,
        to: Side,
        is_between_devices: bool,
    },
    Fill {
        bytes: usize,
    },
    Allocate(Memory),
    Free(Memory),
    Synchronize(&'static str),
    /// One that ordering inserted before the call `before`.
    Wait {
        before: u64,
        on_stream: u64,
        buffer: Memory,
    },
    Range(Box<str>),
    /// A library's call, with its shape.
    Library(&'static str, Box<str>),
    /// A call with nothing to say but its name.
    Other(&'static str),
}

impl What {
    pub(crate) fn of(op: &Op<'_>) -> Self {
        let name = op.name.unwrap_or_default();
        match (&op.command, op.code, op.uses) {
            (Command::Launch(launch), Some(code), uses) => Self::Launch(Launched {
                kernel: Arc::clone(&code.kernel.kernel),
                parameters: code.parameters.clone(),
                grid: launch.grid,
                block: launch.block,
                shared_bytes: launch.shared_bytes,
                cooperative: launch.cooperative,
                values: Values::new(launch.kernarg, uses.iter().map(Use::byte_len)),
            }),
            (Command::Copy { .. }, _, &[from, to]) => Self::copy(name, Some(from), Some(to)),
            (Command::CopyRows(rows), _, &[from, to]) => {
                let [from, to] = [from, to].map(|end| end.part(0..rows.extent.iter().product()));
                Self::copy(name, Some(from), Some(to))
            }
            (&Command::Fill { bytes, .. }, ..) => Self::Fill { bytes },
            (Command::Emulated(work), ..) => Self::Library(name, work.shape.as_str().into()),
            _ => Self::Other(name),
        }
    }

    /// `None` stands for ordinary host memory.
    pub(crate) fn copy(call: &'static str, from: Option<Use<'_>>, to: Option<Use<'_>>) -> Self {
        let side =
            |memory: Option<Use<'_>>| memory.map_or(Side::Pageable, |at| at.place().kind.into());
        let [source, target] = [from, to].map(|memory| Some(Arc::as_ptr(memory?.lease()?.core())));
        Self::Copy {
            call,
            bytes: from.or(to).map_or(0, |memory| memory.byte_len()),
            from: side(from),
            to: side(to),
            is_between_devices: source != target,
        }
    }

    /// The record of allocating `bytes`, which gave `lease` unless it failed. Its free gets one too.
    #[cold]
    pub(crate) fn allocate(lease: Option<&Lease>, bytes: usize) -> Self {
        let memory = lease.map_or(Use::NONE, |lease| {
            lease.observe_free(bytes, super::call::freed);
            Use::new(lease, 0, bytes, Mode::Write)
        });
        Self::Allocate(memory.into())
    }

    pub(super) fn category(&self) -> &'static str {
        match self {
            Self::Launch(_) => "launch",
            Self::Copy { .. } => "copy",
            Self::Fill { .. } => "fill",
            Self::Allocate(_) => "allocate",
            Self::Free(_) => "free",
            Self::Synchronize(_) => "synchronize",
            Self::Wait { .. } => "wait",
            Self::Range(_) => "range",
            Self::Library(..) => "library",
            Self::Other(_) => "other",
        }
    }

    pub(super) fn name(&self) -> String {
        match self {
            Self::Launch(launch) => launch.kernel.signature().instance_name(),
            Self::Range(name) => name.to_string(),
            Self::Copy { call, .. }
            | Self::Synchronize(call)
            | Self::Library(call, _)
            | Self::Other(call) => call.to_string(),
            Self::Fill { .. } | Self::Allocate(_) | Self::Free(_) | Self::Wait { .. } => {
                self.category().to_owned()
            }
        }
    }
}

pub(crate) struct Launched {
    pub(super) kernel: Arc<Kernel>,
    pub(super) parameters: Parameters,
    pub(super) grid: [u32; 3],
    pub(super) block: [u32; 3],
    pub(super) shared_bytes: u32,
    pub(super) cooperative: bool,
    pub(super) values: Values,
}

/// A kernarg block, followed by the size of each slice in it. Most fit without an allocation.
pub(super) enum Values {
    Inline([u8; Self::INLINE]),
    Boxed(Box<[u8]>),
}

impl Values {
    const INLINE: usize = 96;
    const LENGTH: usize = size_of::<usize>();

    fn new(kernarg: &[u8], lengths: impl ExactSizeIterator<Item = usize>) -> Self {
        let size = kernarg.len() + lengths.len() * Self::LENGTH;
        let mut values = match size {
            ..=Self::INLINE => Self::Inline([0; Self::INLINE]),
            _ => Self::Boxed(vec![0; size].into()),
        };
        let bytes = match &mut values {
            Self::Inline(bytes) => bytes.as_mut_slice(),
            Self::Boxed(bytes) => bytes,
        };
        let (block, rest) = bytes.split_at_mut(kernarg.len());
        block.copy_from_slice(kernarg);
        for (slot, length) in rest.as_chunks_mut().0.iter_mut().zip(lengths) {
            *slot = length.to_ne_bytes();
        }
        values
    }

    pub(super) fn split(&self, kernarg_size: usize) -> (&[u8], impl Iterator<Item = usize>) {
        let (block, rest) = match self {
            Self::Inline(bytes) => bytes.split_at(kernarg_size),
            Self::Boxed(bytes) => bytes.split_at(kernarg_size),
        };
        (
            block,
            rest.as_chunks().0.iter().copied().map(usize::from_ne_bytes),
        )
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Memory {
    pub(super) address: u64,
    pub(super) bytes: usize,
    pub(super) side: Side,
}

impl From<Use<'_>> for Memory {
    fn from(memory: Use<'_>) -> Self {
        let place = memory.place();
        Self {
            address: place.address,
            bytes: memory.byte_len(),
            side: place.kind.into(),
        }
    }
}

/// A kind of memory, as users know them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Side {
    Pageable,
    Pinned,
    Managed,
    Device,
}

impl Side {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Pageable => "pageable",
            Self::Pinned => "pinned",
            Self::Managed => "managed",
            Self::Device => "device",
        }
    }

    pub(super) fn is_host(self) -> bool {
        matches!(self, Self::Pageable | Self::Pinned)
    }
}

impl From<MemoryKind> for Side {
    fn from(kind: MemoryKind) -> Self {
        match kind {
            MemoryKind::Pinned(_) | MemoryKind::Registered => Self::Pinned,
            MemoryKind::Managed => Self::Managed,
            _ => Self::Device,
        }
    }
}
