//! The untyped form in which launches and copies name their memory.

use std::ops::Range;
use std::ptr::{self, NonNull};

use super::{Access, Block, Landlord, Lease};
use crate::driver::{MemoryKind, Place, Span, Spans};
use crate::types::{Mode, Result};

/// A range of bytes that one submission reads or writes.
#[doc(hidden)]
#[derive(Clone, Copy, Debug)]
pub struct Use<'a> {
    /// `None` if there are no bytes.
    lease: Option<&'a Lease>,
    offset: usize,
    bytes: usize,
    mode: Mode,
    argument: u32,
    /// 0 if unknown or larger.
    element_size: u16,
}

impl<'a> Use<'a> {
    /// Touches nothing.
    pub const NONE: Self = Self {
        lease: None,
        offset: 0,
        bytes: 0,
        mode: Mode::Read,
        argument: 0,
        element_size: 0,
    };

    #[inline]
    pub(crate) fn new(lease: &'a Lease, offset: usize, bytes: usize, mode: Mode) -> Self {
        Self {
            lease: Some(lease).filter(|_| bytes != 0),
            offset,
            bytes,
            mode,
            argument: 0,
            element_size: 0,
        }
    }

    /// Says which of a kernel's arguments this is, from 0.
    #[inline]
    #[must_use]
    pub fn argument(self, index: usize) -> Self {
        Self {
            argument: index as u32,
            ..self
        }
    }

    /// The size of the range.
    #[inline]
    pub fn byte_len(&self) -> usize {
        self.bytes
    }

    pub(crate) fn argument_index(&self) -> usize {
        self.argument as usize
    }

    #[inline]
    pub(crate) fn lease(&self) -> Option<&'a Lease> {
        self.lease
    }

    /// `range` counts from the start of this use, and lies within it.
    pub(crate) fn part(self, range: Range<usize>) -> Self {
        assert!(range.start <= range.end && range.end <= self.bytes);
        let lease = self.lease.filter(|_| !range.is_empty());
        Self {
            lease,
            offset: self.offset + range.start,
            bytes: range.len(),
            ..self
        }
    }

    pub(crate) fn mode(&self) -> Mode {
        self.mode
    }

    /// Both as one, if `next` starts within this use or at its end, in the same block.
    pub(crate) fn merged_with(self, next: Self) -> Option<Self> {
        let starts_within = (self.offset..=self.offset + self.bytes).contains(&next.offset);
        (std::ptr::eq(self.lease?.block(), next.lease?.block()) && starts_within).then(|| Self {
            bytes: self.bytes.max(next.offset + next.bytes - self.offset),
            mode: self.mode.max(next.mode),
            ..self
        })
    }

    /// Whether they share a byte that either writes.
    pub(crate) fn conflicts_with(&self, other: &Self) -> bool {
        let Some((one, other)) = self.access().zip(other.access()) else {
            return false;
        };
        ptr::eq(one.ledger, other.ledger)
            && one.range.start.max(other.range.start) < one.range.end.min(other.range.end)
            && one.mode.must_follow(other.mode)
    }

    #[inline]
    pub(crate) fn of_elements(self, size: usize) -> Self {
        let element_size = size.try_into().unwrap_or(0);
        Self {
            element_size,
            ..self
        }
    }

    #[inline]
    pub(crate) fn with_mode(self, mode: Mode) -> Self {
        Self { mode, ..self }
    }

    pub(crate) fn place(&self) -> Place {
        match self.lease.map(Lease::block) {
            Some(block) => Place {
                address: block.memory.address + self.offset as u64,
                host: block
                    .memory
                    .host
                    .map(|host| host.as_ptr().expose_provenance() + self.offset),
                kind: block.kind,
            },
            None => Place {
                address: 0,
                host: None,
                kind: MemoryKind::Device,
            },
        }
    }

    pub(crate) fn span(&self) -> Span {
        Span {
            place: self.place(),
            bytes: self.bytes,
            mode: self.mode,
            argument: self.argument_index(),
            element_size: self.element_size,
        }
    }

    /// Where the host finds it, unless it is device memory or empty.
    pub(crate) fn host_address(&self) -> Option<NonNull<u8>> {
        let start = self.lease?.block().memory.host?;
        NonNull::new(start.as_ptr().wrapping_add(self.offset))
    }

    pub(crate) fn retain(&self) -> OwnedUse {
        OwnedUse {
            lease: self.lease.cloned(),
            rest: Use {
                lease: None,
                ..*self
            },
        }
    }

    /// The same accesses as `uses`, with those of one block and mode joined where they meet.
    pub(crate) fn join(mut uses: Vec<Self>) -> Vec<Self> {
        uses.retain(|memory| memory.lease.is_some());
        uses.sort_unstable_by_key(|memory| (memory.group(), memory.offset));
        uses.dedup_by(|next, kept| {
            let meets = next.group() == kept.group() && next.offset <= kept.offset + kept.bytes;
            if meets {
                kept.bytes = kept.bytes.max(next.offset + next.bytes - kept.offset);
            }
            meets
        });
        uses
    }

    /// Fails if a host guard conflicts with any of `uses` just now.
    pub(crate) fn check_host(uses: &[Self]) -> Result<()> {
        let mut accesses = uses.iter().filter_map(Use::access);
        accesses.try_for_each(|access| access.check_host())
    }

    fn group(&self) -> (Option<*const Block>, Mode) {
        (
            self.lease.map(|lease| ptr::from_ref(lease.block())),
            self.mode,
        )
    }

    #[inline]
    pub(crate) fn access(&self) -> Option<Access<'a>> {
        let ledger = &self.lease?.block().ledger;
        Some(Access {
            ledger,
            range: self.offset..self.offset + self.bytes,
            mode: self.mode,
        })
    }
}

/// Equal uses are the same access to the same bytes, whichever arguments they are.
impl PartialEq for Use<'_> {
    fn eq(&self, other: &Self) -> bool {
        (self.group(), self.offset, self.bytes) == (other.group(), other.offset, other.bytes)
    }
}

/// A [`Use`] that keeps its memory alive, for work that is submitted later. It is no borrow.
#[derive(Debug)]
pub(crate) struct OwnedUse {
    lease: Option<Lease>,
    rest: Use<'static>,
}

impl OwnedUse {
    pub(crate) fn leave(&mut self, landlord: &Landlord) {
        self.lease
            .iter_mut()
            .for_each(|lease| lease.leave(landlord));
    }

    pub(crate) fn as_use(&self) -> Use<'_> {
        Use {
            lease: self.lease.as_ref(),
            ..self.rest
        }
    }
}

impl Spans for &[Use<'_>] {
    fn spans(&self) -> Vec<Span> {
        self.iter()
            .filter(|memory| memory.bytes != 0)
            .map(Use::span)
            .collect()
    }
}

impl Spans for Vec<OwnedUse> {
    fn spans(&self) -> Vec<Span> {
        self.iter()
            .map(OwnedUse::as_use)
            .collect::<Vec<_>>()
            .as_slice()
            .spans()
    }
}
